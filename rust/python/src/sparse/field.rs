//! `warm.sparse.BlockField`.

use std::borrow::Cow;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::{IntoPyObjectExt, prelude::*};
use warm_core::sparse;

use super::kinds::BlockVector;
use super::vectors::IndexSets;
use crate::arrays;
use crate::error::{Raise, reserve};

/// An exact sum of block codes: a count for each position of each block.
///
/// `counts` is an integer array of shape (blocks, positions). Fields never change: `+` and `-`
/// take fields or codes, and `* code` and `/ code` bind and unbind every term, exactly.
#[pyclass(frozen, eq, module = "warm.sparse")]
#[derive(PartialEq)]
pub struct BlockField(pub sparse::BlockField);

/// What a sum accepts. Anything else makes the operator `NotImplemented`.
pub enum Term<'py> {
    Field(Bound<'py, BlockField>),
    Code(Bound<'py, BlockVector>),
}

// The derived one would make an exception of the first kind's failure.
impl<'a, 'py> FromPyObject<'a, 'py> for Term<'py> {
    type Error = PyErr;

    fn extract(term: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        match term.cast::<BlockField>() {
            Ok(field) => Ok(Self::Field(field.to_owned())),
            Err(_) => Ok(Self::Code(term.cast::<BlockVector>()?.to_owned())),
        }
    }
}

impl Term<'_> {
    fn field(&self) -> PyResult<Cow<'_, sparse::BlockField>> {
        match self {
            Self::Field(field) => Ok(Cow::Borrowed(&field.get().0)),
            Self::Code(code) => match code.as_super().get() {
                IndexSets { vectors, single: true } => {
                    sparse::BlockField::of(vectors).raise().map(Cow::Owned)
                }
                _ => Err(PyValueError::new_err(
                    "+ and - take single codes; use bundle() for a batch",
                )),
            },
        }
    }
}

#[pymethods]
impl BlockField {
    #[new]
    fn new(counts: &Bound<'_, PyAny>) -> PyResult<Self> {
        let array = arrays::to_array(counts)?;
        arrays::check_kind(&array, b"iu", "a field's counts are integers")?;
        let [blocks, len] = *array.shape() else {
            return Err(arrays::wrong_shape("counts have shape (blocks, positions)", &array));
        };
        sparse::Space::blocked(blocks * len, blocks).raise()?;
        let counts = arrays::integers::<i64>(&array, |count| {
            PyOverflowError::new_err(format!("a count of {count} is over the limit of 2^40"))
        })?;
        sparse::BlockField::new(blocks, counts.as_slice()?).raise().map(Self)
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.space().dim()
    }

    #[getter]
    fn blocks(&self) -> usize {
        self.0.blocks()
    }

    /// A copy of the counts: int64, of shape (blocks, positions).
    fn to_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i64>>> {
        PyArray1::from_vec(py, self.0.counts()).reshape([self.blocks(), self.0.space().block_len()])
    }

    /// The code of each block's highest count. Ties are broken pseudo-randomly.
    fn normalize(&self, py: Python<'_>) -> PyResult<Py<IndexSets>> {
        IndexSets::wrap(py, self.0.normalize().raise()?, true)
    }

    fn __add__(this: &Bound<'_, Self>, other: Term<'_>) -> PyResult<Self> {
        Self::sum(&Term::Field(this.clone()), &other, 1)
    }

    fn __sub__(this: &Bound<'_, Self>, other: Term<'_>) -> PyResult<Self> {
        Self::sum(&Term::Field(this.clone()), &other, -1)
    }

    fn __mul__(&self, key: &Bound<'_, IndexSets>) -> PyResult<Py<PyAny>> {
        self.turned(key.py(), key.get(), false)
    }

    fn __rmul__(&self, key: &Bound<'_, IndexSets>) -> PyResult<Py<PyAny>> {
        self.__mul__(key)
    }

    fn __truediv__(&self, key: &Bound<'_, IndexSets>) -> PyResult<Py<PyAny>> {
        self.turned(key.py(), key.get(), true)
    }

    fn __repr__(&self) -> String {
        format!("BlockField({})", self.0.space())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        (py.get_type::<Self>(), (self.to_array(py)?,)).into_bound_py_any(py)
    }
}

impl BlockField {
    /// `a + sign * b`.
    pub fn sum(a: &Term<'_>, b: &Term<'_>, sign: i64) -> PyResult<Self> {
        a.field()?.plus(&*b.field()?, sign).raise().map(Self)
    }

    /// One key gives a field, and a batch of keys a list of them.
    pub fn turned(&self, py: Python<'_>, keys: &IndexSets, backwards: bool) -> PyResult<Py<PyAny>> {
        let turn = |row| self.0.turned(&keys.vectors, row, backwards).raise().map(Self);
        if keys.single {
            return turn(0)?.into_py_any(py);
        }
        // The fields take far more room than the keys. Asking for it at once fails cleanly.
        drop(reserve::<i64>(keys.vectors.count() * self.dim())?);
        let fields =
            (0..keys.vectors.count()).map(|row| py.check_signals().and_then(|()| turn(row)));
        fields.collect::<PyResult<Vec<_>>>()?.into_py_any(py)
    }
}
