//! `warm.sparse.SparseVector` and `warm.sparse.BlockVector`.

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use warm_core::atom::Atom;
use warm_core::sparse::{Keep, Space, Symbols, Vectors};

use super::field::{BlockField, Term};
use super::vectors::IndexSets;
use crate::arrays::{self, Array};
use crate::error::Raise;
use crate::{batch, scalars};

/// A set of active indices out of `dim`, or a batch of such sets.
///
/// `indices` is an integer array of shape (active,) or (count, active), or a list of rows of any
/// sizes. Vectors never change:
/// `role * filler` binds by the role's permutation, and `bound / role` undoes that. `|`, `&` and
/// `^` work as on sets, and a batch can be indexed and sliced.
#[pyclass(frozen, extends = IndexSets, module = "warm.sparse")]
pub struct SparseVector;

#[pymethods]
impl SparseVector {
    #[new]
    #[pyo3(signature = (indices, dim=16384))]
    fn new(
        indices: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
    ) -> PyResult<PyClassInitializer<Self>> {
        let wanted = "indices are integers (see also from_dense)";
        let read = |rows: &Bound<'_, PyAny>| {
            from_rows(&batch::listed_if_set(rows)?, wanted, |count, width, all| {
                Vectors::from_indices(dim, count, width, all)
            })
        };
        let base = read(indices).or_else(|error| {
            // Rows of different sizes make no array.
            let rows = indices.cast::<PyList>().ok();
            let rows = rows.and_then(|rows| batch::objects(rows, "indices", read).ok());
            let rows = rows
                .filter(|rows| rows.iter().all(|row| row.single) && !rows.is_empty())
                .ok_or(error)?;
            let rows: Vec<_> = rows.iter().map(|row| &*row.vectors).collect();
            Vectors::stack(&rows)
                .raise()
                .map(|all| IndexSets { vectors: all.into(), single: false })
        });
        Ok(PyClassInitializer::from(base?).add_subclass(Self))
    }

    /// Uniform random sets: one vector, or a batch of `count`. With no seed, each call differs.
    #[staticmethod]
    #[pyo3(signature = (count=None, dim=16384, active=64, seed=None))]
    fn random(
        py: Python<'_>,
        count: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::active)] active: usize,
        seed: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<IndexSets>> {
        random(py, count, Space::sparse(dim).raise()?, active, seed)
    }

    /// The vector of a label, on any machine. A bundle with the same settings uses it for the item.
    #[staticmethod]
    #[pyo3(signature = (label, dim=16384, active=64, seed=0))]
    fn symbol(
        label: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::active)] active: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<Py<IndexSets>> {
        symbols(label, true, Space::sparse(dim).raise()?, active, seed)
    }

    /// A batch with the `symbol` of each label.
    #[staticmethod]
    #[pyo3(signature = (labels, dim=16384, active=64, seed=0))]
    fn symbols(
        labels: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::active)] active: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<Py<IndexSets>> {
        symbols(labels, false, Space::sparse(dim).raise()?, active, seed)
    }

    /// From bools, or zeros and ones, of shape (dim,) or (count, dim).
    #[staticmethod]
    fn from_dense(flags: &Bound<'_, PyAny>) -> PyResult<Py<IndexSets>> {
        let array = arrays::to_array(flags)?;
        arrays::check_kind(&array, b"biuf", "from_dense takes bools or numbers")?;
        let (_, dim, single) = layout(&array, "flags have shape (dim,) or (count, dim)")?;
        let ones = array.call_method1("astype", ("bool",))?;
        if ones
            .rich_compare(&array, pyo3::pyclass::CompareOp::Ne)?
            .call_method0("any")?
            .is_truthy()?
        {
            return Err(PyValueError::new_err("flags are 0 or 1; compare them with a threshold"));
        }
        let ones = arrays::contiguous::<u8>(ones.cast()?)?;
        IndexSets::wrap(flags.py(), Vectors::from_dense(dim, ones.as_slice()?).raise()?, single)
    }

    /// At most `active` of the indices, chosen by their context so that alike vectors stay alike.
    ///
    /// `fixed` takes the first in one random order instead. That makes unrelated vectors alike too,
    /// so error rates do not hold for the results.
    #[pyo3(signature = (active, seed=0, *, fixed=false))]
    fn thin(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = scalars::active)] active: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        fixed: bool,
    ) -> PyResult<Py<IndexSets>> {
        let batch = this.as_super().get();
        let thin = || batch.vectors.thin(active, seed, fixed);
        IndexSets::compute(this.py(), 8 * batch.work(), batch.single, thin)
    }

    fn __or__(this: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<Py<IndexSets>> {
        combine(this, other, Keep::ANY)
    }

    fn __and__(this: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<Py<IndexSets>> {
        combine(this, other, Keep::BOTH)
    }

    fn __xor__(this: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<Py<IndexSets>> {
        combine(this, other, Keep::EITHER)
    }
}

/// A block code, or a batch of them: `dim` is cut into blocks, and each has one active position.
///
/// `positions` is an integer array of shape (blocks,) or (count, blocks). `a * b` binds by adding
/// positions round the block, `c / a` unbinds, and `a + b` bundles into a `BlockField`.
#[pyclass(frozen, extends = IndexSets, module = "warm.sparse")]
pub struct BlockVector;

#[pymethods]
impl BlockVector {
    #[new]
    #[pyo3(signature = (positions, dim=16384))]
    fn new(
        positions: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
    ) -> PyResult<PyClassInitializer<Self>> {
        let base = from_rows(positions, "positions are integers", |_, blocks, all| {
            Vectors::from_positions(dim, blocks, all)
        });
        Ok(PyClassInitializer::from(base?).add_subclass(Self))
    }

    /// Uniform random positions: one code, or a batch of `count`. With no seed, each call differs.
    #[staticmethod]
    #[pyo3(signature = (count=None, dim=16384, blocks=64, seed=None))]
    fn random(
        py: Python<'_>,
        count: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::blocks)] blocks: usize,
        seed: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<IndexSets>> {
        random(py, count, Space::blocked(dim, blocks).raise()?, blocks, seed)
    }

    /// The code of a label: the same for the same label and settings, on any machine.
    #[staticmethod]
    #[pyo3(signature = (label, dim=16384, blocks=64, seed=0))]
    fn symbol(
        label: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::blocks)] blocks: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<Py<IndexSets>> {
        symbols(label, true, Space::blocked(dim, blocks).raise()?, blocks, seed)
    }

    /// A batch with the `symbol` of each label.
    #[staticmethod]
    #[pyo3(signature = (labels, dim=16384, blocks=64, seed=0))]
    fn symbols(
        labels: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::blocks)] blocks: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<Py<IndexSets>> {
        symbols(labels, false, Space::blocked(dim, blocks).raise()?, blocks, seed)
    }

    /// The active position in each block, as int64.
    #[getter]
    fn positions(this: &Bound<'_, Self>) -> PyResult<Py<PyAny>> {
        this.as_super().get().positions(this.py())
    }

    #[getter]
    fn blocks(this: &Bound<'_, Self>) -> Option<usize> {
        this.as_super().get().vectors.space().blocks()
    }

    fn __add__(this: &Bound<'_, Self>, other: Term<'_>) -> PyResult<BlockField> {
        BlockField::sum(&Term::Code(this.clone()), &other, 1)
    }

    fn __sub__(this: &Bound<'_, Self>, other: Term<'_>) -> PyResult<BlockField> {
        BlockField::sum(&Term::Code(this.clone()), &other, -1)
    }
}

/// The rows of an array, their length, and whether it is one vector.
fn layout(array: &Array<'_>, wanted: &str) -> PyResult<(usize, usize, bool)> {
    match *array.shape() {
        [width] => Ok((1, width, true)),
        [count, width] => Ok((count, width, false)),
        _ => Err(arrays::wrong_shape(wanted, array)),
    }
}

fn from_rows(
    rows: &Bound<'_, PyAny>,
    wanted: &str,
    make: impl FnOnce(usize, usize, &[i64]) -> warm_core::Result<Vectors>,
) -> PyResult<IndexSets> {
    let array = arrays::to_array(rows)?;
    arrays::check_kind(&array, b"iu", wanted)?;
    let (count, width, single) = layout(&array, "vectors have shape (n,) or (count, n)")?;
    let too_large = |number| PyValueError::new_err(format!("{number} is past every dim"));
    let all = arrays::integers::<i64>(&array, too_large)?;
    Ok(IndexSets { vectors: make(count, width, all.as_slice()?).raise()?.into(), single })
}

fn random(
    py: Python<'_>,
    count: Option<&Bound<'_, PyAny>>,
    space: Space,
    active: usize,
    seed: Option<&Bound<'_, PyAny>>,
) -> PyResult<Py<IndexSets>> {
    let (rows, seed) = (count.map_or(Ok(1), scalars::count)?, scalars::seed_or_random(py, seed)?);
    let draw = || Vectors::random(space, rows, active, seed);
    IndexSets::compute(py, rows.saturating_mul(active).saturating_mul(8), count.is_none(), draw)
}

fn symbols(
    labels: &Bound<'_, PyAny>,
    single: bool,
    space: Space,
    active: usize,
    seed: u64,
) -> PyResult<Py<IndexSets>> {
    let (py, symbols) = (labels.py(), Symbols::new(space, active, seed).raise()?);
    let labels: Vec<Atom> =
        if single { vec![scalars::atom(labels)?] } else { batch::atoms(labels, "labels")? };
    IndexSets::compute(py, 8 * labels.len() * active, single, || symbols.vectors(&labels))
}

fn combine(
    a: &Bound<'_, SparseVector>,
    b: &Bound<'_, SparseVector>,
    keep: Keep,
) -> PyResult<Py<IndexSets>> {
    let (py, a, b) = (a.py(), a.as_super().get(), b.as_super().get());
    let combine = || a.vectors.combine(&b.vectors, keep);
    IndexSets::compute(py, 8 * (a.work() + b.work()), a.single && b.single, combine)
}
