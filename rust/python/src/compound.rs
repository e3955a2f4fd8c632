//! Records and sequences, to and from Python.

use std::iter::zip;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping};
use warm_core::encode::compound::{Field, MAX_ITEMS, members};
use warm_core::encode::{Encoder, Key};

use crate::arrays::is_plain_list;
use crate::encoder::{key, key_to_python, keys};
use crate::error::{Raise, wrong_type};

pub fn record(encoder: &Encoder, fields: &[Field], object: &Bound<'_, PyAny>) -> PyResult<Key> {
    let (py, mut members) = (object.py(), vec![None; fields.len()]);
    let mut fill = |name: Bound<'_, PyAny>, member: Bound<'_, PyAny>| {
        let text = name.extract::<&str>().ok();
        let found =
            text.and_then(|text| fields.binary_search_by(|(own, _)| own[..].cmp(text)).ok());
        let Some(index) = found else {
            let names: Vec<_> = fields.iter().map(|(name, _)| &name[..]).collect();
            let (name, names) = (name.repr()?.to_string(), names.join(", "));
            return Err(PyValueError::new_err(format!(
                "{name:.60} is not one of the fields: {names}"
            )));
        };
        if !member.is_none() {
            let in_field = |error: &PyErr| _ = error.add_note(py, format!("in the field '{name}'"));
            members[index] = Some(key(&fields[index].1, &member).inspect_err(in_field)?);
        }
        Ok(())
    };
    if let Ok(dict) = object.cast::<PyDict>() {
        // Converting a member may run code that changes the dict.
        dict.iter()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|(name, member)| fill(name, member))?;
    } else if object.hasattr("items")? {
        for pair in object.call_method0("items")?.try_iter()? {
            let (name, member) = pair?.extract()?;
            fill(name, member)?;
        }
    } else {
        return Err(wrong_type(&encoder.wanted(), object));
    }
    encoder.compound_key(&members).raise()
}

pub fn sequence(encoder: &Encoder, item: &Encoder, object: &Bound<'_, PyAny>) -> PyResult<Key> {
    // Only a length refuses a huge one at once, and an iterator would be used up by a retry.
    let is_mapping = !is_plain_list(object) && object.is_instance_of::<PyMapping>();
    let len = object.len().ok().filter(|_| !is_mapping);
    let len = len.ok_or_else(|| wrong_type(&encoder.wanted(), object))?;
    if len > MAX_ITEMS {
        return Err(PyValueError::new_err(format!(
            "a sequence of {len} items is over {MAX_ITEMS}"
        )));
    }
    let items: Vec<_> = keys(item, object, "a sequence")?.into_iter().map(Some).collect();
    encoder.compound_key(&items).raise()
}

/// A batch of compound keys as something to iterate. A table's empty cells are missing fields.
pub fn rows<'py>(batch: &Bound<'py, PyAny>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    if is_plain_list(batch) {
        return Ok(batch.clone());
    }
    if batch.is_instance_of::<PyMapping>() {
        return Err(PyTypeError::new_err(format!("{name} must be a list of keys, not one dict")));
    }
    if !(batch.hasattr("notna")? && batch.hasattr("columns")?) {
        return Ok(batch.clone());
    }
    let py = batch.py();
    if !batch.getattr("columns")?.getattr("is_unique")?.is_truthy()? {
        return Err(PyValueError::new_err(format!("{name} has two columns of one name; drop one")));
    }
    // A gap turns a column of ints into floats, and this turns it back.
    let filled = batch.call_method0("convert_dtypes")?.call_method1("astype", ("object",))?;
    let filled = filled.call_method1("where", (batch.call_method0("notna")?, py.None()))?;
    filled.call_method1("to_dict", ("records",))
}

pub fn to_python<'py>(
    py: Python<'py>,
    encoder: &Encoder,
    key: &Key,
) -> PyResult<Bound<'py, PyAny>> {
    let convert = |encoder, member| key_to_python(py, encoder, &Key::from_checked(member));
    match encoder {
        Encoder::Record(fields) => {
            let record = PyDict::new(py);
            for ((name, encoder), member) in zip(&fields[..], members(key.bytes())) {
                if !member.is_empty() {
                    record.set_item(name, convert(encoder, member)?)?;
                }
            }
            Ok(record.into_any())
        }
        Encoder::Sequence(item) => {
            let items = members(key.bytes()).map(|member| convert(item, member));
            PyList::new(py, items.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
        }
        _ => key_to_python(py, encoder, key),
    }
}
