//! NumPy arrays in any layout, and whatever can turn itself into one.

use numpy::{
    Element, PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn,
    PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::pyclass::CompareOp;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyTuple};
use pyo3::{IntoPyObjectExt, intern, prelude::*};

use crate::work;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// `object` as a plain array.
pub fn to_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
        return Ok(array.clone());
    }
    let numpy = object.py().import("numpy")?;
    // A plain array would show whatever lies under the mask as data.
    if object.is_instance_of::<PyUntypedArray>()
        && numpy.getattr("ma")?.call_method1("is_masked", (object,))?.is_truthy()?
    {
        return Err(PyValueError::new_err("the array has masked entries; drop or fill them"));
    }
    Ok(numpy.call_method1("asarray", (object,))?.cast_into()?)
}

/// `object` as a plain array, if it is an array, a NumPy scalar, a pandas column or a tensor.
pub fn if_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Array<'py>>> {
    if is_plain_list(object) {
        return Ok(None);
    }
    object.hasattr(intern!(object.py(), "__array__"))?.then(|| to_array(object)).transpose()
}

/// Whether `object` is just a list or a tuple. Finding what else it is not takes far longer.
pub fn is_plain_list(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyList>() || object.is_exact_instance_of::<PyTuple>()
}

/// Whether `table`, such as a DataFrame of ints and floats, may be more exact than its `array`.
pub fn may_have_rounded_ints(table: &Bound<'_, PyAny>, array: &Array<'_>) -> PyResult<bool> {
    if table.is_instance_of::<PyUntypedArray>()
        || !table.hasattr("dtypes")?
        || !table.hasattr("astype")?
    {
        return Ok(false);
    }
    if array.dtype().itemsize() < 8 {
        return Ok(false);
    }
    let large = array.abs()?.rich_compare((1u64 << 53) as f64, CompareOp::Ge)?;
    large.call_method0("any")?.is_truthy()
}

/// NumPy's letter for the kind of element. Floats wider than 64 bits, which would be rounded
/// silently, count as the unknown kind `g`.
pub fn kind(array: &Array<'_>) -> u8 {
    let dtype = array.dtype();
    if dtype.kind() == b'f' && dtype.itemsize() > 8 { b'g' } else { dtype.kind() }
}

pub fn check_kind(array: &Array<'_>, kinds: &[u8], wanted: &str) -> PyResult<()> {
    if kinds.contains(&kind(array)) || array.is_empty() {
        return Ok(());
    }
    Err(PyTypeError::new_err(format!("{wanted}, not {}", array.dtype())))
}

pub fn wrong_shape(wanted: &str, array: &Array<'_>) -> PyErr {
    let shape = array.getattr("shape").map_or_else(|_| "?".into(), |shape| shape.to_string());
    PyValueError::new_err(format!("{wanted}, not {shape}"))
}

/// The elements as `T` in C order, copied only if need be. `as_slice` alone would also accept
/// Fortran order, and read a matrix transposed.
pub fn contiguous<'py, T: Element>(array: &Array<'py>) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
    let py = array.py();
    let ready = match array.cast::<PyArrayDyn<T>>() {
        Ok(typed) if array.is_c_contiguous() && array.is_aligned() => typed.clone(),
        _ => {
            let arguments = (array, numpy::dtype::<T>(py), ["C", "A"]);
            py.import("numpy")?.call_method1("require", arguments)?.cast_into()?
        }
    };
    Ok(ready.try_readonly()?)
}

/// The argument `erased`. Ints are refused, since indices would pass for a mask.
pub fn mask(object: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
    let array = to_array(object)?;
    check_kind(&array, b"b", "erased is a mask of bools, True for each lost dimension")?;
    if array.ndim() != 1 {
        return Err(wrong_shape("erased must have shape (dim,)", &array));
    }
    Ok(contiguous::<u8>(&array)?.as_slice()?.iter().map(|&byte| byte != 0).collect())
}

/// The elements of an integer array as `T`, all of which must fit.
pub fn integers<'py, T: Element + TryFrom<i128>>(
    array: &Array<'py>,
    out_of_range: impl Fn(i128) -> PyErr,
) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
    if !array.is_empty() && !array.dtype().is_equiv_to(&numpy::dtype::<T>(array.py())) {
        for extreme in ["min", "max"] {
            let extreme: i128 = array.call_method0(extreme)?.call_method0("item")?.extract()?;
            T::try_from(extreme).map_err(|_| out_of_range(extreme))?;
        }
    }
    contiguous(array)
}

/// The result for one vector, or an array of them for a batch.
pub fn one_or_all<'py, T: Element + Copy + IntoPyObject<'py>>(
    py: Python<'py>,
    results: Vec<T>,
    single: bool,
) -> PyResult<Py<PyAny>> {
    if single {
        results[0].into_py_any(py)
    } else {
        PyArray1::from_vec(py, results).into_py_any(py)
    }
}

/// A new array. NumPy allocates it, and raises `MemoryError` if it cannot.
pub fn filled<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [T]) + Send,
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let arguments = (PyTuple::new(py, shape)?, numpy::dtype::<T>(py));
    let array =
        EMPTY.import(py, "numpy", "empty")?.call1(arguments)?.cast_into::<PyArrayDyn<T>>()?;
    let mut writable = array.readwrite();
    let out = writable.as_slice_mut()?;
    work::run(py, out.len(), || fill(out));
    drop(writable);
    Ok(array)
}
