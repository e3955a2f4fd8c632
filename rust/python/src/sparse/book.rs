//! `warm.sparse.SparseCodebook`.

use std::ops::Range;

use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::types::{PyIterator, PyList, PyTuple};
use pyo3::{IntoPyObjectExt, prelude::*};
use warm_core::evidence::{Ask, Ranking, Standard};
use warm_core::parallel;
use warm_core::sparse::{Book, Noisy, Space, Symbols};

use super::field::BlockField;
use super::vectors::IndexSets;
use crate::error::Raise;
use crate::matches::{Match, Matches};
use crate::{batch, scalars, work};

/// Labelled sparse vectors or block codes, and the search for the one that a noisy input holds.
///
/// Here each label gets `SparseVector.symbol(label, dim, active, seed)`. See also `of_blocks` and
/// `from_vectors`.
#[pyclass(frozen, mapping, module = "warm.sparse")]
pub struct SparseCodebook(Book);

#[pymethods]
impl SparseCodebook {
    #[new]
    #[pyo3(signature = (labels, dim=16384, active=64, seed=0))]
    fn new(
        labels: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::active)] active: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<Self> {
        Self::hashed(labels, Space::sparse(dim).and_then(|space| Symbols::new(space, active, seed)))
    }

    /// Each label gets `BlockVector.symbol(label, dim, blocks, seed)`.
    #[staticmethod]
    #[pyo3(signature = (labels, dim=16384, blocks=64, seed=0))]
    fn of_blocks(
        labels: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::blocks)] blocks: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<Self> {
        let space = Space::blocked(dim, blocks);
        Self::hashed(labels, space.and_then(|space| Symbols::new(space, blocks, seed)))
    }

    /// A codebook of your own vectors or codes. The labels default to 0, 1, 2 and so on.
    #[staticmethod]
    #[pyo3(signature = (vectors, labels=None))]
    fn from_vectors(
        vectors: &Bound<'_, PyAny>,
        labels: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let vectors = IndexSets::stacked(vectors)?;
        Book::new(batch::labels_or_numbers(labels, vectors.count())?, vectors).raise().map(Self)
    }

    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        scalars::list(py, self.0.labels())
    }

    /// Every label's vector, as a batch in the order of `labels`.
    #[getter]
    fn vectors(&self, py: Python<'_>) -> PyResult<Py<IndexSets>> {
        IndexSets::wrap(py, self.0.vectors().clone(), false)
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.vectors().space().dim()
    }

    /// The entry that a vector overlaps most, or that a `BlockField` holds most of, as a `Match`.
    ///
    /// It is None unless the overlap stands out from chance, which unrelated input does with
    /// probability at most `error_rate`. `force` guesses anyway. A batch or a list gives `Matches`.
    #[pyo3(signature = (noisy, *, force=false, error_rate=0.001, min_score=0.0))]
    fn cleanup(
        &self,
        noisy: &Bound<'_, PyAny>,
        force: bool,
        #[pyo3(from_py_with = scalars::error_rate)] error_rate: f64,
        #[pyo3(from_py_with = scalars::min_score)] min_score: f64,
    ) -> PyResult<Py<PyAny>> {
        let (py, ask) = (noisy.py(), Ask { limit: 1, force });
        let standard = Standard::new(error_rate, min_score).raise()?;
        if noisy.is_instance_of::<PyList>() || noisy.is_instance_of::<PyTuple>() {
            let best = |one: &Bound<'_, PyAny>| self.rank_one(one, standard, ask).map(Match::best);
            return Matches::new(batch::objects(noisy, "noisy", best)?).into_py_any(py);
        }
        let Ok(IndexSets { vectors, single: false }) = noisy.cast().map(Bound::get) else {
            return Match::best(self.rank_one(noisy, standard, ask)?).into_py_any(py);
        };
        let clean = |row| self.0.clean(Noisy::Vector(vectors, row), standard, ask);
        let rank = |rows: Range<usize>| {
            let each = self.0.work(Noisy::Vector(vectors, 0));
            let rank = || parallel::each(rows.clone(), each, |part| part.map(clean).collect());
            work::run(py, rows.len() * each, rank).into_iter().collect()
        };
        Matches::gather(py, vectors.count(), rank)?.into_py_any(py)
    }

    /// Like `cleanup` for one vector or field, but a list of up to `k` entries, best first.
    #[pyo3(signature = (noisy, k=3, *, force=false, error_rate=0.001, min_score=0.0))]
    fn top(
        &self,
        noisy: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::k)] k: usize,
        force: bool,
        #[pyo3(from_py_with = scalars::error_rate)] error_rate: f64,
        #[pyo3(from_py_with = scalars::min_score)] min_score: f64,
    ) -> PyResult<Vec<Match>> {
        let standard = Standard::new(error_rate, min_score).raise()?;
        self.rank_one(noisy, standard, Ask { limit: k, force }).map(Match::all)
    }

    fn __getitem__(&self, label: &Bound<'_, PyAny>) -> PyResult<Py<IndexSets>> {
        let index = self.0.index(&scalars::atom(label)?);
        let index = index.ok_or_else(|| PyKeyError::new_err(label.clone().unbind()))?;
        IndexSets::wrap(label.py(), self.0.vectors().select(&[index]).raise()?, true)
    }

    fn __contains__(&self, label: &Bound<'_, PyAny>) -> bool {
        scalars::atom(label).is_ok_and(|label| self.0.index(&label).is_some())
    }

    fn __len__(&self) -> usize {
        self.0.labels().len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.labels(py)?.try_iter()
    }

    fn __repr__(&self) -> String {
        let (len, space) = (self.__len__(), self.0.vectors().space());
        format!("SparseCodebook({len} vector{}, {space})", if len == 1 { "" } else { "s" })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let arguments = (self.vectors(py)?, self.labels(py)?);
        (py.get_type::<Self>().getattr("from_vectors")?, arguments).into_bound_py_any(py)
    }
}

impl SparseCodebook {
    fn hashed(labels: &Bound<'_, PyAny>, symbols: warm_core::Result<Symbols>) -> PyResult<Self> {
        let (symbols, labels) = (symbols.raise()?, batch::labels(labels)?);
        let vectors = symbols.vectors(&labels).raise()?;
        Book::new(labels, vectors.into()).raise().map(Self)
    }

    fn rank_one(
        &self,
        noisy: &Bound<'_, PyAny>,
        standard: Standard,
        ask: Ask,
    ) -> PyResult<Ranking> {
        let input = match noisy.cast::<BlockField>() {
            Ok(field) => Noisy::Field(&field.get().0),
            Err(_) => match IndexSets::cast(noisy)? {
                IndexSets { vectors, single: true } => Noisy::Vector(vectors, 0),
                _ => return Err(PyValueError::new_err("expected one vector, not a batch")),
            },
        };
        work::run(noisy.py(), self.0.work(input), || self.0.clean(input, standard, ask)).raise()
    }
}
