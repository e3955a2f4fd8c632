//! `warm.Match`, `warm.Matches` and `warm.Decoded`.

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PySlice, PyType};
use warm_core::decode;
use warm_core::evidence::{self, Ranking};

use crate::error::reserve;
use crate::indexing::{position, positions};
use crate::{batch, scalars, work};

/// One answer, and the evidence for it.
#[pyclass(frozen, eq, from_py_object, module = "warm")]
#[derive(Clone, PartialEq)]
pub struct Match(evidence::Match);

type Parts<'py> = (Bound<'py, PyAny>, f64, f64, f64, bool);

#[pymethods]
impl Match {
    #[new]
    fn new(
        value: &Bound<'_, PyAny>,
        score: f64,
        margin: f64,
        noise: f64,
        exact: bool,
    ) -> PyResult<Self> {
        Ok(Self(evidence::Match { value: scalars::atom(value)?, score, margin, noise, exact }))
    }

    /// The value or label that was found, with the type that it was stored with.
    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        scalars::to_python(py, self.0.value.view())
    }

    /// The strength of the evidence, where 1.0 is one clean fact.
    #[getter]
    fn score(&self) -> f64 {
        self.0.score
    }

    /// The lead over the next value, or over zero if there is none.
    #[getter]
    fn margin(&self) -> f64 {
        self.0.margin
    }

    /// One standard deviation of the crosstalk in the score; 0.0 if stored keys gave the score.
    #[getter]
    fn noise(&self) -> f64 {
        self.0.noise
    }

    /// Whether the cue was a stored key, answered from the fact table.
    #[getter]
    fn exact(&self) -> bool {
        self.0.exact
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let evidence::Match { score, margin, noise, exact, .. } = self.0;
        let (value, exact) = (self.value(py)?.repr()?, if exact { "True" } else { "False" });
        Ok(format!(
            "Match(value={value}, score={score:.3}, margin={margin:.3}, noise={noise:.3}, exact={exact})"
        ))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Parts<'py>)> {
        let evidence::Match { score, margin, noise, exact, .. } = self.0;
        Ok((py.get_type::<Self>(), (self.value(py)?, score, margin, noise, exact)))
    }
}

impl Match {
    pub fn best(ranking: Ranking) -> Option<Self> {
        ranking.into_iter().next().map(Self)
    }

    pub fn all(ranking: Ranking) -> Vec<Self> {
        ranking.into_iter().map(Self).collect()
    }
}

/// The answers to a batch of cues. Indexing gives one cue's `Match`, or None.
#[pyclass(frozen, sequence, subclass, module = "warm")]
pub struct Matches {
    answers: Vec<Option<Match>>,
    // Each column is made when it is first read, and only once.
    values: PyOnceLock<Py<PyAny>>,
    scores: PyOnceLock<Py<PyAny>>,
    found: PyOnceLock<Py<PyAny>>,
}

#[pymethods]
impl Matches {
    #[new]
    pub fn new(answers: Vec<Option<Match>>) -> Self {
        Self {
            answers,
            values: PyOnceLock::new(),
            scores: PyOnceLock::new(),
            found: PyOnceLock::new(),
        }
    }

    /// A list of the values, with None where nothing was found.
    #[getter]
    fn values(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.values.get_or_try_init(py, || {
            let values = self
                .answers
                .iter()
                .map(|answer| answer.as_ref().map(|found| found.value(py)).transpose());
            PyList::new(py, values.collect::<PyResult<Vec<_>>>()?)?.into_py_any(py)
        })
    }

    /// An array of the scores, with 0.0 where nothing was found.
    #[getter]
    fn scores(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        let scores = self.answers.iter().map(|answer| answer.as_ref().map_or(0.0, Match::score));
        self.scores.get_or_try_init(py, || PyArray1::from_iter(py, scores).into_py_any(py))
    }

    /// A boolean array: which cues were answered.
    #[getter]
    fn found(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        let found = self.answers.iter().map(Option::is_some);
        self.found.get_or_try_init(py, || PyArray1::from_iter(py, found).into_py_any(py))
    }

    fn __len__(&self) -> usize {
        self.answers.len()
    }

    fn __getitem__(&self, index: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let (py, len) = (index.py(), self.answers.len());
        let Ok(slice) = index.cast::<PySlice>() else {
            return self.answers[position(index, len)?].clone().into_py_any(py);
        };
        Self::new(positions(slice, len)?.map(|at| self.answers[at].clone()).collect())
            .into_py_any(py)
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        batch::by_index(this, this.get().answers.len())
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.answers == other.answers
    }

    fn __repr__(&self) -> String {
        format!("Matches({})", self.tally())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<Option<Match>>,)) {
        (py.get_type::<Self>(), (self.answers.clone(),))
    }
}

impl Matches {
    fn tally(&self) -> String {
        let values = self.answers.iter().map(|answer| match answer {
            Some(found) => found.0.value.to_string(),
            None => "None".into(),
        });
        let found = self.answers.iter().flatten().count();
        format!("{}, {found} of {} found", scalars::first_few(values), self.answers.len())
    }

    /// The best answers to `count` cues, which `rank` takes a slice at a time.
    pub fn gather(
        py: Python<'_>,
        count: usize,
        rank: impl FnMut(std::ops::Range<usize>) -> warm_core::Result<Vec<Ranking>>,
    ) -> PyResult<Self> {
        let mut answers = reserve(count)?;
        work::in_slices(py, count, rank, |rankings| {
            answers.extend(rankings.into_iter().map(Match::best));
            Ok(())
        })?;
        Ok(Self::new(answers))
    }
}

/// The `Matches` of a joint decoding.
#[pyclass(frozen, extends = Matches, module = "warm")]
pub struct Decoded {
    /// Whether the answers, subtracted from the field, leave exact zeros.
    #[pyo3(get)]
    certified: bool,
    /// The rounds of message passing that were run.
    #[pyo3(get)]
    rounds: u32,
}

type DecodedParts = (Vec<Option<Match>>, bool, u32);

#[pymethods]
impl Decoded {
    #[new]
    fn new(answers: Vec<Option<Match>>, certified: bool, rounds: u32) -> PyClassInitializer<Self> {
        PyClassInitializer::from(Matches::new(answers)).add_subclass(Self { certified, rounds })
    }

    fn __repr__(this: &Bound<'_, Self>) -> String {
        let certified = if this.get().certified { "" } else { "not " };
        format!("Decoded({}, {certified}certified)", this.as_super().get().tally())
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> (Bound<'py, PyType>, DecodedParts) {
        let answers = this.as_super().get().answers.clone();
        (this.get_type(), (answers, this.get().certified, this.get().rounds))
    }
}

impl Decoded {
    pub fn of(py: Python<'_>, decoded: decode::Decoded) -> PyResult<Py<Self>> {
        let answers = decoded.answers.into_iter().map(|found| found.map(Match)).collect();
        Py::new(py, Self::new(answers, decoded.certified, decoded.rounds))
    }
}
