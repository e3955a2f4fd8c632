//! Token embeddings from a text's contexts.

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warm_core::buffer::lazy_zeros;
use warm_core::context::{Contexts, Recipe};

use crate::error::Raise;
use crate::{arrays, scalars, work};

#[pyfunction]
pub fn context_embeddings<'py>(
    token_ids: &Bound<'py, PyAny>,
    #[pyo3(from_py_with = scalars::vocab_size)] vocab_size: usize,
    #[pyo3(from_py_with = scalars::width)] width: usize,
    #[pyo3(from_py_with = scalars::window)] window: usize,
    #[pyo3(from_py_with = scalars::partners)] partners: usize,
    binds: bool,
    #[pyo3(from_py_with = scalars::seed)] seed: u64,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (py, array) = (token_ids.py(), arrays::to_array(token_ids)?);
    arrays::check_kind(&array, b"iu", "token ids are ints")?;
    if array.ndim() != 1 {
        return Err(arrays::wrong_shape("token_ids is one text, of shape (tokens,)", &array));
    }
    let stray = |id| PyValueError::new_err(format!("token id {id} is negative or over 32 bits"));
    // A copy, since another thread could change an id after it was checked.
    let text = arrays::integers::<u32>(&array, stray)?.as_slice()?.to_vec();
    let recipe = Recipe { width, window, partners, binds, seed };
    let contexts = py.detach(|| Contexts::new(&text, vocab_size, recipe)).raise()?;
    let mut rows = lazy_zeros(vocab_size * width).raise()?;
    let write = |tokens: std::ops::Range<usize>| {
        let rows = &mut rows[tokens.start * width..tokens.end * width];
        py.detach(|| contexts.write(tokens.start, rows));
        Ok(())
    };
    work::in_slices(py, vocab_size, write, Ok)?;
    PyArray1::from_vec(py, rows).reshape([vocab_size, width])
}
