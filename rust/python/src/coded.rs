//! The native half of `warm.CodedStore`.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyList;
use warm_core::coded;
use warm_core::memory::Memory as Core;

use crate::error::Raise;
use crate::stored::Stored;
use crate::{batch, scalars};

const KEY: &str = "a key of a CodedStore is a str, int or bytes";

#[pyclass(frozen, extends = Stored, module = "warm._core")]
pub struct Coded(pub Arc<coded::Coded>);

#[pymethods]
impl Coded {
    #[staticmethod]
    fn build(
        keys: &Bound<'_, PyAny>,
        values: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        error_rate: &Bound<'_, PyAny>,
    ) -> PyResult<Py<Stored>> {
        let (py, error_rate) = (keys.py(), scalars::float("error_rate", error_rate)?);
        coded::Coded::check_len(keys.len().unwrap_or(0)).raise()?;
        let keys = batch::scalars(keys, "keys", KEY, coded::Coded::key)?;
        let values = batch::atoms(values, "values")?;
        batch::check_paired(keys.len(), values.len())?;
        let store = py.detach(|| coded::Coded::new(&keys, &values, seed, error_rate));
        Stored::view(py, Core::Coded(store.raise()?.into()))
    }

    /// The seed, the error rate, and the bits of a value and of a fingerprint.
    fn settings(&self) -> (u64, f64, u32, u32) {
        (self.0.seed(), self.0.error_rate(), self.0.value_bits(), self.0.fingerprint_bits())
    }

    fn get<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let spot = scalars::with_view(key, KEY, |view| self.0.spot(view))?;
        let mut code = [None];
        self.0.codes(&[spot], &mut code);
        let value = code[0].and_then(|code| self.0.value(code));
        value.map(|value| scalars::to_python(key.py(), value)).transpose()
    }

    fn get_many<'py>(
        &self,
        keys: &Bound<'py, PyAny>,
        default: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, store) = (keys.py(), &*self.0);
        let object = |code| match store.value(code) {
            Some(value) => scalars::to_python(py, value),
            None => Ok(default.clone()),
        };
        // Where values must repeat, each is made only once.
        let is_few = store.last_code() < keys.len().unwrap_or(0) as u64 / 2;
        let made = (0..=store.last_code()).take_while(|_| is_few).map(object);
        let made = made.collect::<PyResult<Vec<_>>>()?;
        let (values, mut codes) = (PyList::empty(py), [None; batch::RUN]);
        batch::scalar_runs(
            keys,
            "keys",
            KEY,
            #[inline(always)]
            |view| store.spot(view),
            |spots| {
                store.codes(spots, &mut codes);
                codes[..spots.len()].iter().try_for_each(|code| match *code {
                    None => values.append(default),
                    Some(code) if is_few => {
                        values.append(made.get(code as usize).unwrap_or(default))
                    }
                    Some(code) => values.append(object(code)?),
                })
            },
        )?;
        Ok(values)
    }
}
