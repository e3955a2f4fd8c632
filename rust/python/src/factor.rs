//! The native half of `warm.factorize` and `warm.unbundle`.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warm_core::factor::{self, Factors, Input};

use crate::algebra::Operand;
use crate::codebook::Codebook;
use crate::error::{Raise, wrong_type};
use crate::{batch, scalars, work};

#[pyclass(frozen, module = "warm._core")]
pub struct Factorizer(factor::Factorizer);

/// The labels, the score, the sweeps and the method.
type Found<'py> = (Bound<'py, PyTuple>, f64, u64, &'static str);

#[pymethods]
impl Factorizer {
    #[new]
    fn new(
        books: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::error_rate)] error_rate: f64,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        max_sweeps: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let py = books.py();
        let books = batch::objects(books, "books", |book| {
            Ok(book
                .cast::<Codebook>()
                .map_err(|_| wrong_type("books are Codebooks", book))?
                .get()
                .inner
                .clone())
        })?;
        let max_sweeps = max_sweeps.map(scalars::max_sweeps).transpose()?;
        py.detach(|| factor::Factorizer::new(books, error_rate, seed, max_sweeps)).raise().map(Self)
    }

    /// An answer or None for each vector and field in `items`, where a batch counts as its rows.
    fn factorize<'py>(
        &self,
        py: Python<'py>,
        items: Vec<Bound<'py, PyAny>>,
        method: &str,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<Option<Found<'py>>>> {
        let (inputs, method) = (inputs(&items)?, method.parse().raise()?);
        let found = py.detach(|| {
            self.0.factorize(&inputs, method, &mut poller(progress.as_ref(), inputs.len()))
        });
        found
            .raise()?
            .iter()
            .map(|one| one.as_ref().map(|one| to_python(py, one)).transpose())
            .collect()
    }

    /// The products in each vector and field in `items`.
    fn unbundle<'py>(
        &self,
        py: Python<'py>,
        items: Vec<Bound<'py, PyAny>>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<Vec<Found<'py>>>> {
        let inputs = inputs(&items)?;
        let found =
            py.detach(|| self.0.unbundle(&inputs, &mut poller(progress.as_ref(), inputs.len())));
        found
            .raise()?
            .iter()
            .map(|all| all.iter().map(|one| to_python(py, one)).collect())
            .collect()
    }
}

fn inputs<'a>(items: &'a [Bound<'_, PyAny>]) -> PyResult<Vec<Input<'a>>> {
    let mut inputs = Vec::new();
    for item in items {
        match Operand::of(item)? {
            Operand::Vector(vector) => inputs.extend(Input::rows(&vector.phases)),
            Operand::Field(field) => inputs.push(Input::Field(&field.0)),
        }
    }
    Ok(inputs)
}

/// Now and then checks for Ctrl-C, and calls `progress(inputs done, inputs, sweeps)`.
fn poller(
    progress: Option<&Py<PyAny>>,
    total: usize,
) -> impl FnMut(usize, u64) -> warm_core::Result<()> {
    let mut poll = work::reporter(move |py, (done, sweeps)| {
        progress.map_or(Ok(()), |progress| progress.call1(py, (done, total, sweeps)).map(drop))
    });
    move |done, sweeps| poll((done, sweeps))
}

fn to_python<'py>(py: Python<'py>, found: &Factors) -> PyResult<Found<'py>> {
    let labels = scalars::tuple(py, found.labels.iter().map(|label| label.view()))?;
    Ok((labels, found.score, found.sweeps, found.method))
}
