//! What `SparseVector` and `BlockVector` have in common: being one vector or a batch.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyList;
use pyo3::{IntoPyObjectExt, prelude::*};
use warm_core::sparse::{Method, Vectors};

use super::kinds::{BlockVector, SparseVector};
use crate::error::{Raise, reserve, wrong_type};
use crate::indexing::chosen_rows;
use crate::{batch, work};

#[pyclass(frozen, sequence, subclass, module = "warm._core")]
pub struct IndexSets {
    pub vectors: Arc<Vectors>,
    /// One vector, as opposed to a batch that may happen to hold one.
    pub single: bool,
}

#[pymethods]
impl IndexSets {
    /// One batch from several vectors or batches.
    #[staticmethod]
    fn stack(vectors: &Bound<'_, PyAny>) -> PyResult<Py<Self>> {
        Self::wrap(vectors.py(), Self::stacked(vectors)?, false)
    }

    #[getter]
    fn dim(&self) -> usize {
        self.vectors.space().dim()
    }

    /// The active indices in order, as int64. A batch gives a row for each vector: a matrix, or a
    /// list of arrays if their sizes differ.
    #[getter]
    pub fn indices(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.export(py, i64::from)
    }

    /// How many indices are active. A batch gives an array.
    #[getter]
    fn active(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let counts = (0..self.vectors.count()).map(|row| self.vectors.active(row) as i64);
        crate::arrays::one_or_all(py, counts.collect(), self.single)
    }

    /// An array of bools, of shape (dim,) or (count, dim).
    fn to_dense<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (count, dim) = (self.vectors.count(), self.dim());
        static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let zeros = ZEROS.import(py, "numpy", "zeros")?.call1(((count, dim), "bool"))?;
        let mut array = zeros.cast::<numpy::PyArray2<bool>>()?.readwrite();
        for (row, flags) in array.as_slice_mut()?.chunks_mut(dim).enumerate() {
            self.vectors.sorted(row).into_iter().for_each(|index| flags[index as usize] = true);
        }
        drop(array);
        if self.single { zeros.get_item(0) } else { Ok(zeros) }
    }

    fn __mul__(&self, filler: &Bound<'_, Self>) -> PyResult<Py<Self>> {
        filler.get().turned(filler.py(), self, None, false)
    }

    fn __truediv__(&self, role: &Bound<'_, Self>) -> PyResult<Py<Self>> {
        self.turned(role.py(), role.get(), None, true)
    }

    fn __len__(&self) -> PyResult<usize> {
        if self.single {
            return Err(PyTypeError::new_err(
                "one vector is not a batch; see .active and .indices",
            ));
        }
        Ok(self.vectors.count())
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        batch::by_index(this, this.get().__len__()?)
    }

    fn __bool__(&self) -> bool {
        self.vectors.count() > 0
    }

    fn __getitem__(&self, index: &Bound<'_, PyAny>) -> PyResult<Py<Self>> {
        let (rows, single) = chosen_rows(index, self.__len__()?)?;
        Self::wrap(index.py(), self.vectors.select(&rows).raise()?, single)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.single == other.single && self.vectors == other.vectors
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.vectors.hash(&mut hasher);
        hasher.finish()
    }

    fn __repr__(&self) -> String {
        let (space, count) = (self.vectors.space(), self.vectors.count());
        let count = if self.single { String::new() } else { format!("count={count}, ") };
        match (space.blocks(), self.vectors.width()) {
            (Some(_), _) => format!("BlockVector({count}{space})"),
            (_, Some(active)) => format!("SparseVector({count}{space}, active={active})"),
            _ => format!("SparseVector({count}{space})"),
        }
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, class, batch) = (this.py(), this.get_type(), this.get());
        if batch.vectors.width().is_none() {
            let rows = py.get_type::<PyList>().call1((this,))?;
            return (class.getattr("stack")?, (rows,)).into_bound_py_any(py);
        }
        (class, (batch.positions(py)?, batch.dim())).into_bound_py_any(py)
    }
}

impl IndexSets {
    /// `vectors` as the subclass for their space.
    #[inline]
    pub fn wrap(
        py: Python<'_>,
        vectors: impl Into<Arc<Vectors>>,
        single: bool,
    ) -> PyResult<Py<Self>> {
        let vectors: Arc<Vectors> = vectors.into();
        let is_blocked = vectors.space().blocks().is_some();
        let base = PyClassInitializer::from(Self { vectors, single });
        Ok(if is_blocked {
            Bound::new(py, base.add_subclass(BlockVector))?.into_super().unbind()
        } else {
            Bound::new(py, base.add_subclass(SparseVector))?.into_super().unbind()
        })
    }

    /// `indices` is about how many the job touches.
    #[inline]
    pub fn compute(
        py: Python<'_>,
        indices: usize,
        single: bool,
        job: impl FnOnce() -> warm_core::Result<Vectors> + Send,
    ) -> PyResult<Py<Self>> {
        Self::wrap(py, work::run(py, indices, job).raise()?, single)
    }

    /// These fillers bound to `role`, or with it unbound.
    pub fn turned(
        &self,
        py: Python<'_>,
        role: &Self,
        method: Option<Method>,
        backwards: bool,
    ) -> PyResult<Py<Self>> {
        let turn = || self.vectors.turned(&role.vectors, method, backwards);
        Self::compute(py, self.work().max(role.work()), self.single && role.single, turn)
    }

    pub fn cast<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<&'a Self> {
        let wrong = |_| wrong_type("expected a SparseVector or a BlockVector", object);
        Ok(object.cast::<Self>().map_err(wrong)?.get())
    }

    pub fn stacked(vectors: &Bound<'_, PyAny>) -> PyResult<Arc<Vectors>> {
        if let Ok(batch) = vectors.cast::<Self>() {
            return Ok(batch.get().vectors.clone());
        }
        let parts =
            batch::objects(vectors, "vectors", |part| Ok(Self::cast(part)?.vectors.clone()))?;
        Vectors::stack(&parts.iter().map(Arc::as_ref).collect::<Vec<_>>()).raise().map(Arc::new)
    }

    pub fn work(&self) -> usize {
        self.vectors.total()
    }

    /// Each index from the start of its block. A sparse vector is one block.
    pub fn positions(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let len = self.vectors.space().block_len() as i64;
        self.export(py, |index| i64::from(index) % len)
    }

    fn export(&self, py: Python<'_>, number: impl Fn(u32) -> i64 + Sync) -> PyResult<Py<PyAny>> {
        let (vectors, rows) = (&*self.vectors, 0..self.vectors.count());
        let row = |row| vectors.sorted(row).into_iter().map(&number);
        let Some(width) = vectors.width() else {
            let arrays = rows.map(|index| PyArray1::from_iter(py, row(index)));
            return PyList::new(py, arrays)?.into_py_any(py);
        };
        let mut all = reserve(vectors.total())?;
        work::run(py, 8 * self.work(), || rows.for_each(|index| all.extend(row(index))));
        let shape = &[vectors.count(), width][usize::from(self.single)..];
        PyArray1::from_vec(py, all).reshape(shape)?.into_py_any(py)
    }
}
