//! `warm.Codebook`.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyList, PyTuple, PyType};
use warm_core::atom::Atom;
use warm_core::codebook;
use warm_core::evidence::{Ask, Ranking, Standard};
use warm_core::phase::Rows;

use crate::algebra::Operand;
use crate::error::Raise;
use crate::field::Field;
use crate::matches::{Match, Matches};
use crate::scalars::{self, to_levels};
use crate::vector::PhaseVector;
use crate::{batch, work};

/// Labelled vectors, and the search for the one that a noisy vector or a field holds.
///
/// Here each label gets `PhaseVector.symbol(label, dim, seed, levels)`. See also `walsh`, which
/// searches far faster, and `from_vectors`.
#[pyclass(frozen, mapping, module = "warm")]
pub struct Codebook {
    pub inner: Arc<codebook::Codebook>,
    /// The core's index of each label, in the order that the user listed them.
    order: Vec<usize>,
}

#[pymethods]
impl Codebook {
    #[new]
    #[pyo3(signature = (labels, dim=4096, seed=0, levels=256))]
    fn new(
        labels: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<Self> {
        let (py, labels, levels) = (labels.py(), batch::labels(labels)?, to_levels(levels)?);
        Self::listing(py, &labels, || codebook::Codebook::hashed(&labels, dim, seed, levels))
    }

    /// Orthogonal vectors that one fast transform scores all at once.
    ///
    /// Each vector depends on the whole set of labels, though not on their order.
    #[staticmethod]
    #[pyo3(signature = (labels, dim=4096, seed=0, levels=256))]
    fn walsh(
        labels: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        #[pyo3(from_py_with = scalars::levels)] levels: usize,
    ) -> PyResult<Self> {
        let (py, labels, levels) = (labels.py(), batch::labels(labels)?, to_levels(levels)?);
        Self::listing(py, &labels, || codebook::Codebook::walsh(&labels, dim, seed, levels))
    }

    /// A codebook of your own vectors. The labels default to 0, 1, 2 and so on.
    #[staticmethod]
    #[pyo3(signature = (vectors, labels=None))]
    fn from_vectors(
        vectors: &Bound<'_, PyAny>,
        labels: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let (py, vectors) = (vectors.py(), PhaseVector::stack(vectors)?.phases);
        let labels = batch::labels_or_numbers(labels, vectors.count())?;
        Self::listing(py, &labels, || codebook::Codebook::from_vectors(&labels, &vectors))
    }

    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        scalars::list(py, self.order.iter().map(|&index| &self.inner.labels()[index]))
    }

    /// Every label's vector, as a batch in the order of `labels`.
    #[getter]
    fn vectors(&self, py: Python<'_>) -> PyResult<PhaseVector> {
        PhaseVector::compute(py, self.work(), false, || self.inner.vectors(&self.order))
    }

    #[getter]
    fn dim(&self) -> usize {
        self.inner.dim()
    }

    #[getter]
    fn levels(&self) -> usize {
        self.inner.levels().count()
    }

    /// The entry that a vector is most like, or that a field holds most of, as a `Match`.
    ///
    /// It is None unless the score stands out from the noise, which unrelated input does with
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
            return self.cleanup_list(noisy, standard, ask)?.into_py_any(py);
        }
        match Operand::of(noisy)? {
            Operand::Vector(PhaseVector { phases, single: false }) => {
                let rank =
                    |slice| py.detach(|| self.inner.clean_vectors(phases, slice, standard, ask));
                Matches::gather(py, phases.count(), rank)?.into_py_any(py)
            }
            _ => Match::best(self.rank_one(noisy, standard, ask)?).into_py_any(py),
        }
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

    fn __getitem__(&self, label: &Bound<'_, PyAny>) -> PyResult<PhaseVector> {
        let index = self.inner.index(&scalars::atom(label)?);
        let index = index.ok_or_else(|| PyKeyError::new_err(label.clone().unbind()))?;
        Ok(PhaseVector::of(self.inner.vectors(&[index]).raise()?, true))
    }

    fn __contains__(&self, label: &Bound<'_, PyAny>) -> bool {
        scalars::atom(label).is_ok_and(|label| self.inner.index(&label).is_some())
    }

    fn __len__(&self) -> usize {
        self.order.len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.labels(py)?.try_iter()
    }

    fn __repr__(&self) -> String {
        let labels = self.order.iter().map(|&index| self.inner.labels()[index].to_string());
        let (labels, len) = (scalars::first_few(labels), self.order.len());
        let (form, dim, levels) = (self.inner.form_name(), self.dim(), self.levels());
        format!("Codebook({labels}, {len} {form}, dim={dim}, levels={levels})")
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let arguments = (PyBytes::new(py, &self.inner.pack()), self.labels(py)?);
        (py.get_type::<Self>().getattr("_unpack")?, arguments).into_bound_py_any(py)
    }

    #[classmethod]
    fn _unpack(
        _class: &Bound<'_, PyType>,
        packed: &[u8],
        labels: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        Self::listing(labels.py(), &batch::labels(labels)?, || codebook::Codebook::unpack(packed))
    }
}

impl From<Arc<codebook::Codebook>> for Codebook {
    fn from(inner: Arc<codebook::Codebook>) -> Self {
        Self { order: (0..inner.count()).collect(), inner }
    }
}

impl Codebook {
    fn listing(
        py: Python<'_>,
        labels: &[Atom],
        make: impl FnOnce() -> warm_core::Result<codebook::Codebook> + Send,
    ) -> PyResult<Self> {
        let listed = |inner: codebook::Codebook| Self {
            order: labels.iter().filter_map(|label| inner.index(label)).collect(),
            inner: Arc::new(inner),
        };
        work::run(py, labels.len() << 10, || make().map(listed)).raise()
    }

    fn work(&self) -> usize {
        self.order.len() * self.dim()
    }

    /// Fields are searched together, as a batch is.
    fn cleanup_list(
        &self,
        list: &Bound<'_, PyAny>,
        standard: Standard,
        ask: Ask,
    ) -> PyResult<Matches> {
        let (py, items) = (list.py(), batch::objects(list, "noisy", |item| Ok(item.clone()))?);
        let fields = items.iter().map(|item| item.cast::<Field>().ok().map(|field| &field.get().0));
        let Some(fields) = fields.collect::<Option<Vec<_>>>() else {
            let best = |one: &Bound<'_, PyAny>| self.rank_one(one, standard, ask).map(Match::best);
            return batch::objects(list, "noisy", best).map(Matches::new);
        };
        let book = &self.inner;
        Matches::gather(py, fields.len(), |slice| {
            work::run(py, slice.len() * book.search_work(), || {
                book.clean_fields(&fields[slice], standard, ask)
            })
        })
    }

    fn rank_one(
        &self,
        noisy: &Bound<'_, PyAny>,
        standard: Standard,
        ask: Ask,
    ) -> PyResult<Ranking> {
        let (py, book) = (noisy.py(), &self.inner);
        let work = book.search_work();
        let rankings = match Operand::of(noisy)? {
            Operand::Field(field) => {
                work::run(py, work, || book.clean_fields(&[&field.0], standard, ask))
            }
            Operand::Vector(PhaseVector { phases, single: true }) => {
                work::run(py, work, || book.clean_vectors(phases, 0..1, standard, ask))
            }
            Operand::Vector(_) => {
                return Err(PyValueError::new_err("expected one vector, not a batch"));
            }
        };
        Ok(rankings.raise()?.remove(0))
    }
}
