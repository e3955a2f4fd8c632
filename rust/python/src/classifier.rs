//! The native half of `warm.learn.PhaseClassifier`. Python hands it rows a slice at a time.

use std::sync::Arc;

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyList;
use warm_core::Result;
use warm_core::atom::Atom;
use warm_core::classify::{self, Recipe, Solver};
use warm_core::field::Field;
use warm_core::kernels::{AMPLITUDE, SMALL_LIMIT};
use warm_core::memory::Memory as Core;

use crate::arrays::{self, Array};
use crate::error::{Raise, reserve};
use crate::stored::Stored;
use crate::work::Shared;
use crate::{batch, scalars};

type Object<'py> = Bound<'py, PyAny>;
type Matrix<'py, T> = Bound<'py, PyArray2<T>>;
type Column<'py, T> = Bound<'py, PyArray1<T>>;
/// The dim, seed and width, each feature's range, and the solver's alpha and landmarks.
type Settings = (usize, u64, f64, Vec<[f64; 2]>, Option<(f64, u64)>);

#[pyclass(frozen, extends = Stored, module = "warm._core")]
pub struct Classifier(pub Arc<Shared<Core>>);

#[pymethods]
impl Classifier {
    /// Weights that are a row's own phasors, at this length, give that row a score of 1.
    #[classattr]
    const UNIT_WEIGHT: i64 = AMPLITUDE << classify::WEIGHT_BITS;

    #[staticmethod]
    fn empty(
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        width: &Object<'_>,
        ranges: Vec<[f64; 2]>,
        names: &Object<'_>,
    ) -> PyResult<Py<Stored>> {
        let recipe = Recipe { dim, seed, width: scalars::float("width", width)?, ranges };
        view(names.py(), classify::Classifier::new(recipe, batch::atoms(names, "names")?))
    }

    #[getter]
    fn dim(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.model(py)?.encoding().recipe().dim)
    }

    fn settings(&self, py: Python<'_>) -> PyResult<Settings> {
        let model = self.model(py)?;
        let Recipe { dim, seed, width, ranges } = model.encoding().recipe().clone();
        Ok((dim, seed, width, ranges, model.solver().map(|how| (how.alpha, how.landmarks))))
    }

    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        scalars::list(py, self.model(py)?.names())
    }

    /// Each label and its number of rows.
    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Object<'py>, u64)>> {
        let pair = |(label, rows): (&Atom, u64)| Ok((scalars::to_python(py, label.view())?, rows));
        self.model(py)?.classes().map(pair).collect()
    }

    fn with_rows(&self, rows: &Array<'_>, labels: &Object<'_>, adds: bool) -> PyResult<Py<Stored>> {
        let (model, labels) = (self.model(rows.py())?, batch::atoms(labels, "labels")?);
        view(rows.py(), Ok(on_rows(rows, |values| model.with_rows(values, &labels, adds))?))
    }

    fn merged(&self, py: Python<'_>, other: &Self) -> PyResult<Py<Stored>> {
        let (model, other) = (self.model(py)?, other.model(py)?);
        view(py, py.detach(|| model.merged(&other)))
    }

    /// `weights` has a field for each class: real and imaginary parts in turn.
    fn solved(&self, alpha: f64, landmarks: u64, weights: &Array<'_>) -> PyResult<Py<Stored>> {
        let (model, sums) = (self.model(weights.py())?, arrays::contiguous::<i64>(weights)?);
        let dim = model.encoding().recipe().dim;
        if weights.shape().get(1..) != Some(&[dim, 2]) {
            return Err(arrays::wrong_shape("weights must have shape (classes, dim, 2)", weights));
        }
        let fields = sums.as_slice()?.chunks(2 * dim).map(Field::from_sums);
        let fields = fields.collect::<Result<_>>().raise()?;
        view(weights.py(), model.solved(Solver { alpha, landmarks }, fields))
    }

    fn scores<'py>(&self, rows: &Array<'py>) -> PyResult<Matrix<'py, f64>> {
        let model = self.model(rows.py())?;
        matrix(rows.py(), on_rows(rows, |values| model.scores(values))?, model.classes().count())
    }

    /// The index of each row's best class, and whether the row is familiar.
    fn verdicts<'py>(&self, rows: &Array<'py>) -> PyResult<(Column<'py, i64>, Column<'py, bool>)> {
        let (py, model) = (rows.py(), self.model(rows.py())?);
        let verdicts = on_rows(rows, |values| model.verdicts(values))?;
        let best = PyArray1::from_iter(py, verdicts.iter().map(|one| one.class as i64));
        Ok((best, PyArray1::from_iter(py, verdicts.iter().map(|one| one.is_familiar))))
    }

    fn landmarks(&self, rows: &Array<'_>) -> PyResult<Landmarks> {
        let encoding = self.model(rows.py())?.encoding().clone();
        on_rows(rows, |values| classify::Landmarks::new(encoding, values)).map(Landmarks)
    }
}

impl Classifier {
    /// A copy, which shares its fields, for long work without the lock.
    fn model(&self, py: Python<'_>) -> PyResult<classify::Classifier> {
        self.0.read(py, 0, |core| core.classifier().cloned()).raise()
    }
}

#[pyclass(frozen, module = "warm._core")]
pub struct Landmarks(classify::Landmarks);

#[pymethods]
impl Landmarks {
    /// The length of a phasor in `planes`.
    #[classattr]
    const AMPLITUDE: u8 = SMALL_LIMIT;

    fn similarities<'py>(&self, rows: &Array<'py>) -> PyResult<Matrix<'py, f32>> {
        matrix(rows.py(), on_rows(rows, |values| self.0.similarities(values))?, self.0.count())
    }

    fn lower_triangle<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, f32>> {
        matrix(py, py.detach(|| self.0.lower_triangle()).raise()?, self.0.count())
    }

    /// The cosines and then the sines of up to `count` landmarks, from `start` on.
    fn planes<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        count: usize,
    ) -> PyResult<Matrix<'py, i8>> {
        let rows: Vec<_> = self.0.planes().skip(start).take(count).collect();
        let width = rows.first().map_or(1, |row| row.len());
        let mut planes = reserve(rows.len() * width)?;
        rows.iter().for_each(|row| planes.extend_from_slice(row));
        matrix(py, planes, width)
    }
}

fn view(py: Python<'_>, model: Result<classify::Classifier>) -> PyResult<Py<Stored>> {
    Stored::view(py, Core::Classifier(model.raise()?))
}

/// Runs `job` on the values of `rows` as doubles, end to end.
fn on_rows<T: Send>(rows: &Array<'_>, job: impl FnOnce(&[f64]) -> Result<T> + Send) -> PyResult<T> {
    let values = arrays::contiguous::<f64>(rows)?;
    let values = values.as_slice()?;
    rows.py().detach(|| job(values)).raise()
}

fn matrix<T: Element>(py: Python<'_>, items: Vec<T>, width: usize) -> PyResult<Matrix<'_, T>> {
    let shape = [items.len() / width, width];
    PyArray1::from_vec(py, items).reshape(shape)
}
