//! The native half of `warm.encode`, and keys to and from Python.

use std::sync::{Arc, Mutex, PoisonError};

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyList, PyTuple};
use warm_core::atom::View;
use warm_core::encode::embedding::direction;
use warm_core::encode::{self, Embedder, Key, Real};

use crate::arrays::Array;
use crate::error::{Raise, wrong_type};
use crate::vector::PhaseVector;
use crate::{arrays, batch, compound, scalars, work};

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

    #[staticmethod]
    fn record(fields: Vec<(String, PyRef<'_, Self>)>) -> PyResult<Self> {
        let fields = fields.into_iter().map(|(name, encoder)| (name, encoder.inner.clone()));
        encode::Encoder::record(fields.collect()).raise().map(Self::from)
    }

    #[staticmethod]
    fn sequence(item: &Self) -> PyResult<Self> {
        encode::Encoder::sequence(item.inner.clone()).raise().map(Self::from)
    }

    /// The name and the arguments. Those of a record are (name, encoder) pairs.
    fn recipe<'py>(&self, py: Python<'py>) -> PyResult<(&'static str, Bound<'py, PyTuple>)> {
        let (name, numbers) = self.inner.recipe();
        let arguments = match &self.inner {
            encode::Encoder::Record(fields) => {
                PyTuple::new(py, fields.iter().map(|(name, one)| (name, Self::from(one.clone()))))
            }
            encode::Encoder::Sequence(item) => PyTuple::new(py, [Self::from((**item).clone())]),
            _ => scalars::tuple(py, numbers.into_iter().map(Real::view)),
        };
        Ok((name, arguments?))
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
        let embedder = self.embedder(py, dim, seed)?;
        let work = keys.len().saturating_mul(embedder.work_each(&keys));
        PhaseVector::compute(py, work, single, || embedder.encode(&keys))
    }
}

impl Encoder {
    pub fn embedder(&self, py: Python<'_>, dim: usize, seed: u64) -> PyResult<Arc<Embedder>> {
        let last = || self.embedder.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(embedder) = last().as_ref().filter(|it| (it.dim, it.seed) == (dim, seed)) {
            return Ok(embedder.clone());
        }
        let work = dim.saturating_mul(Embedder::draws_for_each_dim(&self.inner));
        let embedder = work::run(py, work, || Embedder::new(self.inner.clone(), dim, seed));
        Ok(last().insert(Arc::new(embedder.raise()?)).clone())
    }
}

/// `warm._times`, which knows the calendar types of Python, NumPy and pandas.
fn times(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static TIMES: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(TIMES.get_or_try_init(py, || py.import("warm._times").map(Bound::unbind))?.bind(py))
}

/// The numbers in a key, for the encoders whose keys are sequences.
fn width(encoder: &encode::Encoder) -> Option<usize> {
    use encode::Encoder::{Embedding, Geo, Point};
    matches!(encoder, Point(..) | Geo(_) | Embedding(_)).then(|| encoder.arity())
}

pub fn key(encoder: &encode::Encoder, object: &Bound<'_, PyAny>) -> PyResult<Key> {
    if let Some(key) = plain_embedding(encoder, object) {
        return Ok(key);
    }
    let scalar = |object: &Bound<'_, PyAny>| match scalars::with_view(object, "", |view| {
        Ok(encoder.key(&[view]))
    }) {
        Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => {
            Err(wrong_type(&encoder.wanted(), object))
        }
        key => key?.raise(),
    };
    match encoder {
        encode::Encoder::Time(_) => {
            let py = object.py();
            scalar(&times(py)?.call_method1(pyo3::intern!(py, "nanoseconds"), (object,))?)
        }
        encode::Encoder::Record(fields) => compound::record(encoder, fields, object),
        encode::Encoder::Sequence(item) => compound::sequence(encoder, item, object),
        _ if width(encoder).is_none() => scalar(object),
        _ if batch::is_sequence(object) => {
            encoder.check_arity(object.len()?).raise()?;
            let mut numbers = smallvec::SmallVec::<[_; 3]>::new();
            for number in object.try_iter()?.take(encoder.arity() + 1) {
                let number = number?;
                numbers.push(match plain_float(&number) {
                    Some(float) => View::Float(float),
                    None => scalars::real(&number)?.view(),
                });
            }
            encoder.key(&numbers).raise()
        }
        _ => match arrays::if_array(object)? {
            Some(array) if array.ndim() == 1 => {
                let owned = |number: &[View<'_>]| match number[0] {
                    View::Float(float) => Ok(View::Float(float)),
                    other => Real::from_view(other).map(Real::view),
                };
                let of_object = |number: &Bound<'_, PyAny>| scalars::real(number).map(Real::view);
                encoder.key(&batch::convert(&array, "key", None, owned, of_object)?).raise()
            }
            _ if encoder.arity() == 1 => scalar(object),
            Some(array) => {
                Err(arrays::wrong_shape(&format!("a key has shape ({},)", encoder.arity()), &array))
            }
            None => Err(wrong_type(&encoder.wanted(), object)),
        },
    }
}

fn plain_float(object: &Bound<'_, PyAny>) -> Option<f64> {
    Some(object.cast_exact::<PyFloat>().ok()?.value()).filter(|float| float.is_finite())
}

/// The key of a list or an array that is plainly an embedding. Anything else goes the long way,
/// which also says what is wrong with it.
fn plain_embedding(encoder: &encode::Encoder, object: &Bound<'_, PyAny>) -> Option<Key> {
    let &encode::Encoder::Embedding(size) = encoder else { return None };
    let Ok(list) = object.cast_exact::<PyList>() else {
        return plain_embeddings(object, 1, size)?.pop();
    };
    let mut floats = vec![0.0; Some(list.len()).filter(|&len| len == size)?];
    for (float, number) in floats.iter_mut().zip(list) {
        *float = number.cast_exact::<PyFloat>().ok()?.value();
    }
    direction(&floats)
}

/// The same for each row of an array that has `ndim` axes.
fn plain_embeddings(array: &Bound<'_, PyAny>, ndim: usize, size: usize) -> Option<Vec<Key>> {
    fn rows<T: Element + Copy + Into<f64>>(array: &Array<'_>, size: usize) -> Option<Vec<Key>> {
        let (py, floats) = (array.py(), array.cast::<PyArrayDyn<T>>().ok()?.try_readonly().ok()?);
        let floats = floats.as_slice().ok()?;
        work::run(py, floats.len(), || floats.chunks(size).map(direction).collect())
    }
    let array: &Array<'_> = array.cast_exact().ok()?;
    let fits = array.ndim() == ndim && array.shape()[ndim - 1] == size;
    let array = Some(array).filter(|_| fits && array.is_c_contiguous() && array.is_aligned())?;
    rows::<f32>(array, size).or_else(|| rows::<f64>(array, size))
}

pub fn keys(encoder: &encode::Encoder, batch: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<Key>> {
    if let &encode::Encoder::Embedding(size) = encoder
        && let Some(keys) = plain_embeddings(batch, 2, size)
    {
        return Ok(keys);
    }
    let of_numbers = |numbers: &[View<'_>]| encoder.key(numbers);
    if let encode::Encoder::Record(_) | encode::Encoder::Sequence(_) = encoder {
        return batch::objects(&compound::rows(batch, name)?, name, |object| key(encoder, object));
    }
    if !matches!(encoder, encode::Encoder::Time(_)) {
        return batch::convert(batch, name, width(encoder), of_numbers, |object| {
            key(encoder, object)
        });
    }
    match arrays::if_array(batch)? {
        Some(array) if arrays::kind(&array) == b'M' => {
            batch::check_shape(&array, name, None)?;
            let (ticks, tick): (Array<'_>, i128) =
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
    match encoder {
        encode::Encoder::Record(_) | encode::Encoder::Sequence(_) => {
            return compound::to_python(py, encoder, key);
        }
        encode::Encoder::Embedding(_) => {
            return PyTuple::new(py, encode::embedding::components(key.bytes()))
                .map(Bound::into_any);
        }
        _ => {}
    }
    if width(encoder).is_some() {
        return scalars::tuple(py, key.parts()).map(Bound::into_any);
    }
    let only = scalars::to_python(py, key.parts().next().expect("a key has a part"))?;
    match encoder {
        encode::Encoder::Time(_) => times(py)?.call_method1("from_nanoseconds", (only,)),
        _ => Ok(only),
    }
}
