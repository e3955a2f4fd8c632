//! Single values, labels and whole-number arguments, to and from Python.

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBool, PyBytes, PyFloat, PyInt, PyList, PyString, PyTuple};
use warm_core::atom::{Atom, View};
use warm_core::encode::Real;
use warm_core::phase::Levels;

use crate::arrays;
use crate::error::{Raise, wrong_type};

pub const ATOM: &str = "a value or label is a str, int, float, bool or bytes";

/// Shows `object` to `then`. NumPy scalars count as their Python kind.
#[inline(always)]
pub fn with_view<T>(
    object: &Bound<'_, PyAny>,
    wanted: &str,
    then: impl FnOnce(View<'_>) -> warm_core::Result<T>,
) -> PyResult<T> {
    // Under the stable ABI, only the test for an exact type needs no call into Python.
    if let Ok(text) = object.cast_exact::<PyString>() {
        then(View::Str(text.to_str()?)).raise()
    } else if let Ok(int) = object.cast_exact::<PyInt>()
        && let Ok(small) = int.extract::<i64>()
    {
        then(View::Int(small.into())).raise()
    } else {
        with_any_view(object, wanted, then)
    }
}

#[inline(never)]
fn with_any_view<T>(
    object: &Bound<'_, PyAny>,
    wanted: &str,
    then: impl FnOnce(View<'_>) -> warm_core::Result<T>,
) -> PyResult<T> {
    if let Ok(text) = object.cast::<PyString>() {
        then(View::Str(text.to_str()?)).raise()
    } else if let Ok(flag) = object.cast::<PyBool>() {
        then(View::Bool(flag.is_true())).raise()
    } else if let Ok(int) = object.cast::<PyInt>() {
        match int.extract::<i64>() {
            Ok(small) => then(View::Int(small.into())).raise(),
            Err(_) => then(big_int(int)?.view()).raise(),
        }
    } else if let Ok(float) = object.cast::<PyFloat>() {
        then(View::Float(float.value())).raise()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        then(View::Bytes(bytes.as_bytes())).raise()
    } else {
        match arrays::if_array(object)? {
            Some(array) if array.ndim() == 0 && b"biufUS".contains(&arrays::kind(&array)) => {
                with_any_view(&array.call_method0("item")?, wanted, then)
            }
            _ => Err(wrong_type(wanted, object)),
        }
    }
}

fn big_int(int: &Bound<'_, PyInt>) -> PyResult<Atom> {
    let len = int.call_method0("bit_length")?.extract::<usize>()? / 8 + 1;
    let signed = [("signed", true)].into_py_dict(int.py())?;
    let digits = int.call_method("to_bytes", (len, "big"), Some(&signed))?;
    Atom::new(View::BigInt { negative: int.lt(0)?, digits: digits.extract()? }).raise()
}

pub fn atom(object: &Bound<'_, PyAny>) -> PyResult<Atom> {
    with_view(object, ATOM, Atom::new)
}

pub fn real(object: &Bound<'_, PyAny>) -> PyResult<Real> {
    with_view(object, "expected an int or a float", Real::from_view)
}

pub fn to_python<'py>(py: Python<'py>, view: View<'_>) -> PyResult<Bound<'py, PyAny>> {
    Ok(match view {
        View::Bool(flag) => PyBool::new(py, flag).to_owned().into_any(),
        View::Int(int) => match i64::try_from(int) {
            Ok(small) => small.into_pyobject(py)?.into_any(),
            Err(_) => int.into_pyobject(py)?.into_any(),
        },
        View::BigInt { negative, digits } => {
            let bytes = PyBytes::new(py, &[&[if negative { 0xFF } else { 0 }], digits].concat());
            let signed = [("signed", true)].into_py_dict(py)?;
            py.get_type::<PyInt>().call_method("from_bytes", (bytes, "big"), Some(&signed))?
        }
        View::Float(float) => PyFloat::new(py, float).into_any(),
        View::Str(text) => PyString::new(py, text).into_any(),
        View::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
    })
}

pub fn list<'a, 'py>(
    py: Python<'py>,
    atoms: impl IntoIterator<Item = &'a Atom>,
) -> PyResult<Bound<'py, PyList>> {
    let objects = atoms.into_iter().map(|atom| to_python(py, atom.view()));
    PyList::new(py, objects.collect::<PyResult<Vec<_>>>()?)
}

pub fn tuple<'a, 'py>(
    py: Python<'py>,
    parts: impl Iterator<Item = View<'a>>,
) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, parts.map(|part| to_python(py, part)).collect::<PyResult<Vec<_>>>()?)
}

/// A list for a repr, cut short if it is long.
pub fn first_few(mut items: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = items.by_ref().take(4).collect();
    shown.extend(items.next().map(|_| "...".into()));
    format!("[{}]", shown.join(", "))
}

/// An argument that is an int of up to 64 bits, with an error that names it.
fn whole<T: TryFrom<i128>>(name: &str, object: &Bound<'_, PyAny>) -> PyResult<T> {
    let signed = T::try_from(-1).is_ok();
    let limit = if signed { "must fit 64 bits" } else { "cannot be negative or over 64 bits" };
    let shown = |view: View<'_>| match view {
        View::Int(int) => Ok(Some(T::try_from(int).map_err(|_| view.to_string()))),
        View::BigInt { .. } => Ok(Some(Err(view.to_string()))),
        _ => Ok(None),
    };
    match with_view(object, "", shown) {
        Ok(Some(Ok(value))) => Ok(value),
        Ok(Some(Err(value))) => {
            Err(PyValueError::new_err(format!("{name} {limit}, and is {value}")))
        }
        _ => Err(wrong_type(&format!("{name} must be an int"), object)),
    }
}

macro_rules! whole_arguments {
    ($($name:ident: $type:ty),+) => {$(
        pub fn $name(object: &Bound<'_, PyAny>) -> PyResult<$type> {
            whole(stringify!($name), object)
        }
    )+};
}
whole_arguments!(active: usize, bits: usize, blocks: usize, count: usize, coupling: usize);
whole_arguments!(dim: usize, hop: u64, items: u64, k: usize, levels: usize);
whole_arguments!(max_sweeps: u64, seed: u64, shift: i64);
whole_arguments!(partners: usize, vocab_size: usize, width: usize, window: usize);

pub fn seed_or_random(py: Python<'_>, given: Option<&Bound<'_, PyAny>>) -> PyResult<u64> {
    match given {
        Some(given) => seed(given),
        // The system's source, unlike a generator of our own, also differs after a fork.
        None => Ok(u64::from_le_bytes(py.import("os")?.call_method1("urandom", (8,))?.extract()?)),
    }
}

/// An argument that is a real number, with an error that names it.
pub fn float(name: &str, object: &Bound<'_, PyAny>) -> PyResult<f64> {
    match object.extract() {
        Ok(number) if !object.is_instance_of::<PyBool>() => Ok(number),
        Err(_) if object.is_instance_of::<PyInt>() => {
            Err(PyValueError::new_err(format!("{name} is too large for a float")))
        }
        _ => Err(wrong_type(&format!("{name} must be a number"), object)),
    }
}

pub fn error_rate(object: &Bound<'_, PyAny>) -> PyResult<f64> {
    float("error_rate", object)
}

pub fn min_score(object: &Bound<'_, PyAny>) -> PyResult<f64> {
    float("min_score", object)
}

pub fn to_levels(count: usize) -> PyResult<Levels> {
    Levels::new(count).raise()
}
