//! `warm.PhaseVector`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use numpy::{Complex32, Complex64, Element, PyArrayDyn, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::types::{PyBytes, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, prelude::*};
use warm_core::phase::{Phases, Rows};

use crate::arrays::{self, Array};
use crate::error::{Raise, wrong_type};
use crate::field::Field;
use crate::indexing::chosen_rows;
use crate::scalars::{self, to_levels};
use crate::{algebra, batch, work};

/// One vector of phases, or a batch of them. A phase is a byte, and a turn is 256 steps.
///
/// `phases` is an integer array of shape (dim,) or (count, dim). With fewer `levels`, each
/// phase is a multiple of `256 // levels`. Vectors never change: `a * b` binds, `c / a`
/// unbinds, `a + b` bundles into a `Field`, and a batch can be indexed and sliced.
#[pyclass(frozen, sequence, module = "warm")]
pub struct PhaseVector {
    pub phases: Arc<Phases>,
    /// One vector, as opposed to a batch that may happen to hold one.
    pub single: bool,
}

#[pymethods]
impl PhaseVector {
    #[new]
    #[pyo3(signature = (phases, levels=256))]
    fn new(
        phases: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<Self> {
        let array = arrays::to_array(phases)?;
        arrays::check_kind(&array, b"iu", "phases are integers (see also from_complex)")?;
        let (dim, single) = layout(&array)?;
        let bytes = arrays::integers::<u8>(&array, |phase| {
            PyValueError::new_err(format!(
                "phases are from 0 to 255, not {phase}; take them mod 256, or for ±1 vectors use \
                 from_complex with levels=2"
            ))
        })?;
        Ok(Self::of(
            Phases::from_bytes(bytes.as_slice()?, dim, to_levels(levels)?).raise()?,
            single,
        ))
    }

    /// Uniform random phases: one vector, or a batch of `count`. With no seed, each call differs.
    #[staticmethod]
    #[pyo3(signature = (count=None, dim=4096, seed=None, levels=256))]
    fn random(
        py: Python<'_>,
        count: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        seed: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<Self> {
        let seed = scalars::seed_or_random(py, seed)?;
        let (rows, levels) = (count.map_or(Ok(1), scalars::count)?, to_levels(levels)?);
        Self::compute(py, rows.saturating_mul(dim), count.is_none(), || {
            Phases::random(rows, dim, seed, levels)
        })
    }

    /// The vector of a label: the same for the same label, dim and seed, on any machine.
    #[staticmethod]
    #[pyo3(signature = (label, dim=4096, seed=0, levels=256))]
    fn symbol(
        label: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<Self> {
        Ok(Self::of(
            Phases::symbol(&scalars::atom(label)?, dim, seed, to_levels(levels)?).raise()?,
            true,
        ))
    }

    /// The nearest phases to complex numbers, such as torchhd's FHRR vectors, or to real ones.
    #[staticmethod]
    #[pyo3(signature = (numbers, levels=256))]
    fn from_complex(
        numbers: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<Self> {
        // A tensor may hold its conjugation as a flag, as torchhd's inverse does.
        let resolved = match if numbers.is_instance_of::<PyUntypedArray>() {
            None
        } else {
            numbers.getattr_opt("resolve_conj")?
        } {
            Some(resolve) => resolve.call0()?,
            None => numbers.clone(),
        };
        let array = arrays::to_array(&resolved)?;
        arrays::check_kind(&array, b"cfiu", "from_complex takes numbers")?;
        let (dim, single) = layout(&array)?;
        let (py, levels) = (array.py(), to_levels(levels)?);
        macro_rules! converted {
            ($complex:ty, $part:ty) => {{
                let numbers = arrays::contiguous::<$complex>(&array)?;
                let pairs: &[[$part; 2]] = bytemuck::cast_slice(numbers.as_slice()?);
                Self::compute(py, 16 * pairs.len(), single, || {
                    Phases::from_complex(pairs, dim, levels)
                })
            }};
        }
        // Singles are widened one at a time, which gives the same phases with no copy.
        if array.is_instance_of::<PyArrayDyn<Complex32>>() {
            converted!(Complex32, f32)
        } else {
            converted!(Complex64, f64)
        }
    }

    /// One batch from several vectors or batches.
    #[staticmethod]
    pub fn stack(vectors: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(batch) = vectors.cast::<Self>() {
            return Ok(Self { phases: batch.get().phases.clone(), single: false });
        }
        let parts =
            batch::objects(vectors, "vectors", |part| Ok(Self::cast(part)?.phases.clone()))?;
        Ok(Self::of(
            Phases::stack(&parts.iter().map(Arc::as_ref).collect::<Vec<_>>()).raise()?,
            false,
        ))
    }

    /// The phases as complex64 numbers on the unit circle.
    fn to_complex<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<Complex32>>> {
        self.export(py, |out| self.phases.to_complex(bytemuck::cast_slice_mut(out)))
    }

    /// A copy of the phases, as uint8.
    #[getter]
    fn phases<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<u8>>> {
        self.export(py, |out| out.copy_from_slice(self.phases.bytes()))
    }

    #[getter]
    fn dim(&self) -> usize {
        self.phases.dim()
    }

    #[getter]
    fn levels(&self) -> usize {
        self.phases.levels().count()
    }

    /// (dim,) for one vector, and (count, dim) for a batch.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &[self.phases.count(), self.dim()][usize::from(self.single)..])
    }

    /// The vector that undoes binding with this one.
    fn inverse(&self, py: Python<'_>) -> PyResult<Self> {
        Self::compute(py, self.work(), self.single, || self.phases.inverse())
    }

    fn __mul__(&self, other: &Bound<'_, Self>) -> PyResult<Self> {
        self.turned(other.py(), other.get(), false)
    }

    fn __truediv__(&self, other: &Bound<'_, Self>) -> PyResult<Self> {
        self.turned(other.py(), other.get(), true)
    }

    fn __add__(this: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<Field> {
        algebra::sum(this, other, 1)
    }

    fn __sub__(this: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<Field> {
        algebra::sum(this, other, -1)
    }

    fn __len__(&self) -> PyResult<usize> {
        if self.single {
            return Err(PyTypeError::new_err("one vector is not a batch; see .dim and .phases"));
        }
        Ok(self.phases.count())
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        batch::by_index(this, this.get().__len__()?)
    }

    fn __bool__(&self) -> bool {
        self.phases.count() > 0
    }

    fn __getitem__(&self, index: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (rows, single) = chosen_rows(index, self.__len__()?)?;
        Ok(Self::of(self.phases.select(&rows).raise()?, single))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.identity().hash(&mut hasher);
        hasher.finish()
    }

    fn __repr__(&self) -> String {
        let count =
            if self.single { String::new() } else { format!("count={}, ", self.phases.count()) };
        format!("PhaseVector({count}dim={}, levels={})", self.dim(), self.levels())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let arguments = (PyBytes::new(py, &self.phases.pack()), self.single);
        (py.get_type::<Self>().getattr("_unpack")?, arguments).into_bound_py_any(py)
    }

    #[classmethod]
    fn _unpack(_class: &Bound<'_, PyType>, packed: &[u8], single: bool) -> PyResult<Self> {
        let phases = Phases::unpack(packed).raise()?;
        let single = single && phases.count() == 1;
        Ok(Self::of(phases, single))
    }
}

impl PhaseVector {
    pub fn of(phases: Phases, single: bool) -> Self {
        Self { phases: Arc::new(phases), single }
    }

    pub fn compute(
        py: Python<'_>,
        work: usize,
        single: bool,
        job: impl FnOnce() -> warm_core::Result<Phases> + Send,
    ) -> PyResult<Self> {
        Ok(Self::of(work::run(py, work, job).raise()?, single))
    }

    pub fn cast<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<&'a Self> {
        Ok(object.cast::<Self>().map_err(|_| wrong_type("expected a PhaseVector", object))?.get())
    }

    pub fn work(&self) -> usize {
        self.phases.bytes().len()
    }

    /// Bound to `other`, or with `other` unbound.
    pub fn turned(&self, py: Python<'_>, other: &Self, backwards: bool) -> PyResult<Self> {
        let op = if backwards { Phases::unbind } else { Phases::bind };
        let work = self.work().max(other.work());
        Self::compute(py, work, self.single && other.single, || op(&self.phases, &other.phases))
    }

    fn identity(&self) -> (bool, usize, &[u8]) {
        (self.single, self.dim(), self.phases.bytes())
    }

    /// A new array of this shape.
    fn export<'py, T: Element>(
        &self,
        py: Python<'py>,
        fill: impl FnOnce(&mut [T]) + Send,
    ) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
        arrays::filled(py, &[self.phases.count(), self.dim()][usize::from(self.single)..], fill)
    }
}

/// The dimension of an array of vectors, and whether it is one vector.
fn layout(array: &Array<'_>) -> PyResult<(usize, bool)> {
    match *array.shape() {
        [dim] => Ok((dim, true)),
        [_, dim] => Ok((dim, false)),
        _ => Err(arrays::wrong_shape("vectors have shape (dim,) or (count, dim)", array)),
    }
}
