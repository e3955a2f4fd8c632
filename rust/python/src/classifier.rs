//! The native half of `warm.learn.PhaseClassifier`. Python hands it rows a slice at a time.

use std::ops::Deref;
use std::sync::Arc;

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyList;
use warm_core::Result;
use warm_core::classify::{self, Recipe, Solver};
use warm_core::field::Field;
use warm_core::kernels::{AMPLITUDE, SMALL_LIMIT};
use warm_core::memory::Memory as Core;

use crate::arrays::{self, Array};
use crate::error::{Raise, reserve};
use crate::stored::Stored;
use crate::work::{self, SLOW, Shared};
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
    fn dim(&self, py: Python<'_>) -> usize {
        self.model(py).encoding().recipe().dim
    }

    /// Whether `rows` is a plain array of finite numbers that is just as this model takes them.
    fn takes(&self, rows: &Object<'_>) -> bool {
        let (model, Ok(rows)) = (self.model(rows.py()), rows.cast_exact::<PyUntypedArray>()) else {
            return false;
        };
        let features = model.encoding().features();
        let fits = matches!(*rows.shape(), [count, columns] if count > 0 && columns == features);
        let is_finite = || are_finite::<f64>(rows) || are_finite::<f32>(rows);
        fits && model.names().is_empty() && (b"iu".contains(&arrays::kind(rows)) || is_finite())
    }

    /// The number of rows of each class.
    fn counts<'py>(&self, py: Python<'py>) -> Column<'py, i64> {
        let counts: Vec<_> = self.model(py).classes().map(|(_, rows)| rows as i64).collect();
        PyArray1::from_slice(py, &counts)
    }

    fn settings(&self, py: Python<'_>) -> Settings {
        let model = self.model(py);
        let Recipe { dim, seed, width, ranges } = model.encoding().recipe().clone();
        (dim, seed, width, ranges, model.solver().map(|how| (how.alpha, how.landmarks)))
    }

    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        scalars::list(py, self.model(py).names())
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        scalars::list(py, self.model(py).classes().map(|(label, _)| label))
    }

    fn with_rows(&self, rows: &Array<'_>, labels: &Object<'_>, adds: bool) -> PyResult<Py<Stored>> {
        let (model, labels) = (self.model(rows.py()), batch::atoms(labels, "labels")?);
        view(
            rows.py(),
            Ok(on_rows(rows, model.work_each(), |values| model.with_rows(values, &labels, adds))?),
        )
    }

    fn merged(&self, py: Python<'_>, other: &Self) -> PyResult<Py<Stored>> {
        let (model, other) = (self.model(py), other.model(py));
        view(py, py.detach(|| model.merged(&other)))
    }

    /// `weights` has a field for each class: real and imaginary parts in turn.
    fn solved(&self, alpha: f64, landmarks: u64, weights: &Array<'_>) -> PyResult<Py<Stored>> {
        let (model, sums) = (self.model(weights.py()), arrays::contiguous::<i64>(weights)?);
        let dim = model.encoding().recipe().dim;
        if weights.shape().get(1..) != Some(&[dim, 2]) {
            return Err(arrays::wrong_shape("weights must have shape (classes, dim, 2)", weights));
        }
        let fields = sums.as_slice()?.chunks(2 * dim).map(Field::from_sums);
        let fields = fields.collect::<Result<_>>().raise()?;
        view(weights.py(), model.solved(Solver { alpha, landmarks }, fields))
    }

    fn scores<'py>(&self, rows: &Array<'py>) -> PyResult<Matrix<'py, f64>> {
        let model = self.model(rows.py());
        matrix(
            rows.py(),
            on_rows(rows, model.work_each(), |values| model.scores(values))?,
            model.classes().count(),
        )
    }

    /// The index of each row's best class, and the indices of the rows that are not familiar.
    fn verdicts<'py>(&self, rows: &Array<'py>) -> PyResult<(Column<'py, i64>, Vec<usize>)> {
        let (py, model) = (rows.py(), self.model(rows.py()));
        let verdicts = on_rows(rows, model.work_each(), |values| model.verdicts(values))?;
        let best: Vec<_> = verdicts.iter().map(|one| one.class as i64).collect();
        let strange = (0..verdicts.len()).filter(|&row| !verdicts[row].is_familiar);
        Ok((PyArray1::from_slice(py, &best), strange.collect()))
    }

    fn landmarks(&self, rows: &Array<'_>) -> PyResult<Landmarks> {
        let encoding = self.model(rows.py()).encoding().clone();
        on_rows(rows, SLOW, |values| classify::Landmarks::new(encoding, values)).map(Landmarks)
    }
}

impl Classifier {
    fn model(&self, py: Python<'_>) -> Model {
        Model(self.0.snapshot(py))
    }
}

/// The classifier as it is now, for long work without the lock.
struct Model(Arc<Core>);

impl Deref for Model {
    type Target = classify::Classifier;

    fn deref(&self) -> &Self::Target {
        self.0.classifier().expect("only a classifier is viewed as one")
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
        matrix(
            rows.py(),
            on_rows(rows, SLOW, |values| self.0.similarities(values))?,
            self.0.count(),
        )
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

/// False also if `rows` is not an array of `T` in one piece.
fn are_finite<T: Element + Copy + Into<f64>>(rows: &Array<'_>) -> bool {
    let Some(rows) = rows.cast::<PyArray2<T>>().ok().and_then(|rows| rows.try_readonly().ok())
    else {
        return false;
    };
    let all = |values: &[T]| values.iter().fold(true, |all, &it| all & it.into().is_finite());
    rows.is_aligned() && rows.as_slice().is_ok_and(all)
}

/// Runs `job` on the values of `rows` as doubles, end to end.
fn on_rows<T: Send>(
    rows: &Array<'_>,
    work_each: usize,
    job: impl FnOnce(&[f64]) -> Result<T> + Send,
) -> PyResult<T> {
    let values = arrays::contiguous::<f64>(rows)?;
    let values = values.as_slice()?;
    let work = rows.shape().first().map_or(0, |count| count.saturating_mul(work_each));
    work::run(rows.py(), work, || job(values)).raise()
}

fn matrix<T: Element>(py: Python<'_>, items: Vec<T>, width: usize) -> PyResult<Matrix<'_, T>> {
    let shape = [items.len() / width, width];
    PyArray1::from_vec(py, items).reshape(shape)
}
