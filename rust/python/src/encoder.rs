//! The native half of `warm.encode`, and keys to and from Python.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use warm_core::atom::View;
use warm_core::encode::{self, Embedder, Key, Real};

use crate::error::{Raise, wrong_type};
use crate::vector::PhaseVector;
use crate::{arrays, batch, scalars};

#[pyclass(frozen, module = "warm._core")]
pub struct Encoder {
    pub inner: encode::Encoder,
    /// The draws for the last `dim` and `seed`, which cost far more than encoding one key.
    embedder: Mutex<Option<Arc<Embedder>>>,
}

impl From<encode::Encoder> for Encoder {
    fn from(inner: encode::Encoder) -> Self {
        Self { inner, embedder: Mutex::new(None) }
    }
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(name: &str, arguments: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let arguments = arguments.iter().map(|argument| scalars::real(&argument));
        encode::Encoder::new(name, &arguments.collect::<PyResult<Vec<_>>>()?)
            .raise()
            .map(Self::from)
    }

    fn recipe<'py>(&self, py: Python<'py>) -> PyResult<(&'static str, Bound<'py, PyTuple>)> {
        let (name, arguments) = self.inner.recipe();
        Ok((name, scalars::tuple(py, arguments.into_iter().map(Real::view))?))
    }

    #[getter]
    fn min_score(&self) -> f64 {
        self.inner.default_min_score()
    }

    fn encode(
        &self,
        keys: &Bound<'_, PyAny>,
        single: bool,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
    ) -> PyResult<PhaseVector> {
        let py = keys.py();
        let keys = if single {
            vec![key(&self.inner, keys)?]
        } else {
            self::keys(&self.inner, keys, "keys")?
        };
        let embedder = self.embedder(dim, seed)?;
        PhaseVector::compute(py, keys.len().saturating_mul(dim), single, || embedder.encode(&keys))
    }
}

impl Encoder {
    fn embedder(&self, dim: usize, seed: u64) -> PyResult<Arc<Embedder>> {
        let mut last = self.embedder.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(embedder) = last.as_ref().filter(|last| (last.dim, last.seed) == (dim, seed)) {
            return Ok(embedder.clone());
        }
        Ok(last.insert(Arc::new(Embedder::new(self.inner.clone(), dim, seed).raise()?)).clone())
    }
}

/// `warm._times`, which knows the calendar types of Python, NumPy and pandas.
fn times(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static TIMES: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(TIMES.get_or_try_init(py, || py.import("warm._times").map(Bound::unbind))?.bind(py))
}

/// The numbers in a key, for the encoders whose keys are sequences.
fn width(encoder: &encode::Encoder) -> Option<usize> {
    matches!(encoder, encode::Encoder::Point(..) | encode::Encoder::Geo(_)).then(|| encoder.arity())
}

pub fn key(encoder: &encode::Encoder, object: &Bound<'_, PyAny>) -> PyResult<Key> {
    let scalar = |object, wanted| scalars::with_view(object, wanted, |view| encoder.key(&[view]));
    match encoder {
        encode::Encoder::Symbol => scalar(object, "a key of Symbol is a str, int or bytes"),
        encode::Encoder::Text => scalar(object, "a key of Text is a str"),
        encode::Encoder::Time(_) => {
            let py = object.py();
            scalar(&times(py)?.call_method1(pyo3::intern!(py, "nanoseconds"), (object,))?, "")
        }
        _ if width(encoder).is_none() => {
            scalar(object, "a key of this encoder is an int or a float")
        }
        _ if batch::is_sequence(object) => {
            let numbers = object
                .try_iter()?
                .take(encode::MAX_NDIM + 1)
                .map(|number| Ok(scalars::real(&number?)?.view()));
            encoder.key(&numbers.collect::<PyResult<smallvec::SmallVec<[_; 3]>>>()?).raise()
        }
        _ => match arrays::if_array(object)? {
            Some(array) if numpy::PyUntypedArrayMethods::ndim(&array) == 1 => {
                let numbers =
                    batch::convert(&array, "key", None, |n| Real::from_view(n[0]), scalars::real)?;
                encoder.key(&numbers.into_iter().map(Real::view).collect::<Vec<_>>()).raise()
            }
            _ if encoder.arity() == 1 => scalar(object, "expected an int or a float"),
            Some(array) => {
                Err(arrays::wrong_shape(&format!("a key has shape ({},)", encoder.arity()), &array))
            }
            None => Err(wrong_type(
                &format!("a key of {encoder} is {} numbers", encoder.arity()),
                object,
            )),
        },
    }
}

pub fn keys(encoder: &encode::Encoder, batch: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<Key>> {
    let of_numbers = |numbers: &[View<'_>]| encoder.key(numbers);
    if !matches!(encoder, encode::Encoder::Time(_)) {
        return batch::convert(batch, name, width(encoder), of_numbers, |object| {
            key(encoder, object)
        });
    }
    match arrays::if_array(batch)? {
        Some(array) if arrays::kind(&array) == b'M' => {
            batch::check_shape(&array, name, None)?;
            let (ticks, tick): (arrays::Array<'_>, i128) =
                times(batch.py())?.call_method1("ticks", (array,))?.extract()?;
            batch::numbers(
                &ticks,
                name,
                1,
                |ticks: i64| View::Int(tick * i128::from(ticks)),
                of_numbers,
            )
        }
        _ => batch::objects(batch, name, |object| key(encoder, object)),
    }
}

pub fn key_to_python<'py>(
    py: Python<'py>,
    encoder: &encode::Encoder,
    key: &Key,
) -> PyResult<Bound<'py, PyAny>> {
    if width(encoder).is_some() {
        return scalars::tuple(py, key.parts()).map(Bound::into_any);
    }
    let only = scalars::to_python(py, key.parts().next().expect("a key has a part"))?;
    match encoder {
        encode::Encoder::Time(_) => times(py)?.call_method1("from_nanoseconds", (only,)),
        _ => Ok(only),
    }
}
