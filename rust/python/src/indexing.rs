//! Picking from a batch, as NumPy picks from an array of one dimension.

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::{PyIndexError, PyOverflowError};
use pyo3::prelude::*;
use pyo3::types::{PyEllipsis, PyInt, PySlice, PyTuple};

use crate::arrays;

fn outside(index: impl std::fmt::Display, len: usize) -> PyErr {
    PyIndexError::new_err(format!("index {index} is outside a batch of {len}"))
}

/// The rows that `index` picks from a batch of `len`, and whether that is one vector.
pub fn chosen_rows(index: &Bound<'_, PyAny>, len: usize) -> PyResult<(Vec<usize>, bool)> {
    if index.is_exact_instance_of::<PyInt>() {
        return Ok((vec![position(index, len)?], true));
    }
    if let Ok(slice) = index.cast::<PySlice>() {
        return Ok((positions(slice, len)?.collect(), false));
    }
    if index.is_instance_of::<PyEllipsis>() {
        return Ok(((0..len).collect(), false));
    }
    // `numpy.nonzero` gives a tuple with an array for each axis.
    if let Ok(axes) = index.cast::<PyTuple>()
        && axes.len() == 1
        && !axes.get_item(0)?.is_instance_of::<PyTuple>()
    {
        return chosen_rows(&axes.get_item(0)?, len);
    }
    let array = arrays::to_array(index)?;
    match (arrays::kind(&array), array.shape()) {
        _ if index.is_instance_of::<PyTuple>() => {}
        (b'b', &[flags]) if flags == len => {
            let flags = arrays::contiguous::<u8>(&array)?;
            let chosen = flags.as_slice()?.iter().enumerate().filter(|&(_, &flag)| flag != 0);
            return Ok((chosen.map(|(row, _)| row).collect(), false));
        }
        (b'O', []) if index.hasattr("__index__")? => {
            return Ok((vec![position(index, len)?], true));
        }
        (b'i' | b'u', [] | [_]) | (b'b' | b'f', [0]) => {
            let rows = arrays::integers::<i64>(&array, |index| outside(index, len))?;
            let rows = rows.as_slice()?.iter().map(|&index| from_start(index, len));
            return Ok((rows.collect::<PyResult<_>>()?, array.ndim() == 0));
        }
        (_, [_, _, ..]) => return Err(arrays::wrong_shape("an index has shape (n,)", &array)),
        _ => {}
    }
    Err(PyIndexError::new_err(format!(
        "a batch takes an int, a slice, a list of ints or a mask of {len} bools; for single \
         dimensions, index its array"
    )))
}

/// A Python index, which counts from the end if it is negative.
pub fn position(index: &Bound<'_, PyAny>, len: usize) -> PyResult<usize> {
    match index.extract::<i64>() {
        Err(error) if error.is_instance_of::<PyOverflowError>(index.py()) => {
            Err(outside(index, len))
        }
        index => from_start(index?, len),
    }
}

fn from_start(index: i64, len: usize) -> PyResult<usize> {
    let at = if index < 0 { index + len as i64 } else { index };
    usize::try_from(at).ok().filter(|&at| at < len).ok_or_else(|| outside(index, len))
}

pub fn positions(
    slice: &Bound<'_, PySlice>,
    len: usize,
) -> PyResult<impl Iterator<Item = usize> + use<>> {
    let slice = slice.indices(len as isize)?;
    Ok((0..slice.slicelength as isize).map(move |i| (slice.start + i * slice.step) as usize))
}
