//! `warm.Field`.

use std::ops::Range;

use numpy::{PyArrayDyn, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::PyInt;
use warm_core::phase::{Rows, check_dim, check_same_dim};
use warm_core::{field, parallel};

use crate::error::{Raise, reserve};
use crate::scalars::{self, to_levels};
use crate::vector::PhaseVector;
use crate::{algebra, arrays, work};

/// An exact sum of phase vectors. One vector adds a point at distance 127 to each dimension.
///
/// `sums` is an integer array of shape (dim, 2): the real and imaginary parts. Fields never
/// change: `+` and `-` take fields or vectors, `* n` weights, and `* v` and `/ v` bind and unbind.
#[pyclass(frozen, eq, module = "warm")]
#[derive(PartialEq)]
pub struct Field(pub field::Field);

/// `a + times * b`, or `NotImplemented` unless each is a field or a vector.
fn sum(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>, times: i64) -> PyResult<Py<PyAny>> {
    let is_term = |term: &Bound<'_, PyAny>| {
        term.is_exact_instance_of::<Field>() || term.is_exact_instance_of::<PhaseVector>()
    };
    if !(is_term(a) && is_term(b)) {
        return Ok(a.py().NotImplemented());
    }
    algebra::sum(a, b, times)?.into_py_any(a.py())
}

#[pymethods]
impl Field {
    #[new]
    fn new(sums: &Bound<'_, PyAny>) -> PyResult<Self> {
        let array = arrays::to_array(sums)?;
        arrays::check_kind(&array, b"iu", "a field's sums are integers of up to 64 bits")?;
        let [dim, 2] = *array.shape() else {
            return Err(arrays::wrong_shape("a field has shape (dim, 2)", &array));
        };
        check_dim(dim).raise()?;
        let sums = arrays::integers::<i64>(&array, |sum| {
            PyOverflowError::new_err(format!("a sum of {sum} does not fit a field's 64 bits"))
        })?;
        field::Field::from_sums(sums.as_slice()?).raise().map(Self)
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    /// A copy of the sums: int64, of shape (dim, 2).
    fn to_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<i64>>> {
        arrays::filled(py, &[self.dim(), 2], |out| self.0.write_sums(out))
    }

    /// The vector of the nearest phases. Where the sums cancel, the phase is pseudo-random.
    #[pyo3(signature = (levels=256))]
    fn normalize(
        &self,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<PhaseVector> {
        Ok(PhaseVector::of(self.0.normalize(to_levels(levels)?).raise()?, true))
    }

    /// A new field in which each dimension is scaled by its length over the mean length.
    ///
    /// Without `keep_phase` this is the field's correlation with itself, which erases its facts.
    /// Either way they can no longer be removed exactly.
    #[pyo3(signature = (*, keep_phase=true))]
    fn resonate(&self, keep_phase: bool) -> PyResult<Self> {
        self.0.resonate(keep_phase).raise().map(Self)
    }

    /// A new field with a flat spectrum: every dimension that is not zero gets the mean length.
    fn whiten(&self) -> PyResult<Self> {
        self.0.whiten().raise().map(Self)
    }

    /// Turn each dimension by the key's phase, and round. A batch of keys gives a list of fields.
    fn bind(&self, key: &Bound<'_, PhaseVector>) -> PyResult<Py<PyAny>> {
        self.turned(key.py(), key.get(), false)
    }

    /// Turn each dimension back by the key's phase: the inverse of `bind`, but for rounding.
    fn unbind(&self, key: &Bound<'_, PhaseVector>) -> PyResult<Py<PyAny>> {
        self.turned(key.py(), key.get(), true)
    }

    fn __add__(this: &Bound<'_, Self>, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        sum(this, other, 1)
    }

    fn __radd__(this: &Bound<'_, Self>, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        sum(other, this, 1)
    }

    fn __sub__(this: &Bound<'_, Self>, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        sum(this, other, -1)
    }

    fn __rsub__(this: &Bound<'_, Self>, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        sum(other, this, -1)
    }

    fn __neg__(&self) -> PyResult<Self> {
        self.times(-1)
    }

    fn __mul__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let py = other.py();
        match other.cast::<PhaseVector>() {
            Ok(key) => self.bind(key),
            Err(_) if other.is_instance_of::<PyInt>() || other.hasattr("__index__")? => {
                let too_large = |error: PyErr| match error.is_instance_of::<PyOverflowError>(py) {
                    true => PyOverflowError::new_err("a weight must be an int that fits 64 bits"),
                    false => error,
                };
                self.times(other.extract().map_err(too_large)?)?.into_py_any(py)
            }
            Err(_) => Ok(py.NotImplemented()),
        }
    }

    fn __rmul__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.__mul__(other)
    }

    fn __truediv__(&self, key: &Bound<'_, PhaseVector>) -> PyResult<Py<PyAny>> {
        self.unbind(key)
    }

    fn __repr__(&self) -> String {
        format!("Field(dim={})", self.dim())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        (py.get_type::<Self>(), (self.to_array(py)?,)).into_bound_py_any(py)
    }
}

impl Field {
    fn times(&self, weight: i64) -> PyResult<Self> {
        self.0.scaled(weight).raise().map(Self)
    }

    pub fn turned(
        &self,
        py: Python<'_>,
        keys: &PhaseVector,
        backwards: bool,
    ) -> PyResult<Py<PyAny>> {
        check_same_dim(self.dim(), keys.phases.dim()).raise()?;
        let turn = |index| self.0.rotate(keys.phases.get(index), backwards).map(Self);
        if keys.single {
            return turn(0).raise()?.into_py_any(py);
        }
        // A field takes up to 16 times a key's room. Asking for it at once fails cleanly.
        drop(reserve::<[i64; 2]>(keys.work())?);
        let (count, mut fields) = (keys.phases.count(), Vec::new());
        let work = 8 * self.dim();
        let turn_all = |keys: Range<usize>| {
            let job = || parallel::each(keys.clone(), work, |part| part.map(turn).collect());
            work::run(py, keys.len() * work, job).into_iter().collect::<warm_core::Result<Vec<_>>>()
        };
        work::in_slices(py, count, turn_all, |some| {
            fields.extend(some);
            Ok(())
        })?;
        fields.into_py_any(py)
    }
}
