//! Batches of keys or values, from lists, iterators and arrays alike.

use std::iter::zip;

use numpy::{Element, PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyFrozenSet, PyList, PySequence, PySet, PyString};
use smallvec::SmallVec;
use warm_core::atom::{Atom, View};

use crate::arrays::{self, Array};
use crate::error::{Raise, reserve, wrong_type};
use crate::scalars;

/// The most items in one of [`scalar_runs`].
pub const RUN: usize = 512;

/// Converts each item of the argument called `name`.
///
/// An item is `width` numbers, or with no `width` a scalar. Arrays of numbers go to `of_numbers`
/// without a Python object being made; anything else goes to `of_object`.
pub fn convert<T>(
    batch: &Bound<'_, PyAny>,
    name: &str,
    width: Option<usize>,
    of_numbers: impl Fn(&[View<'_>]) -> warm_core::Result<T>,
    of_object: impl Fn(&Bound<'_, PyAny>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    let Some(array) = arrays::if_array(batch)? else { return objects(batch, name, of_object) };
    let kind = arrays::kind(&array);
    check_shape(&array, name, width)?;
    if kind == b'f' && arrays::may_have_rounded_ints(batch, &array)? {
        let exact = batch.call_method1("astype", ("object",))?;
        return convert(&exact, name, width, of_numbers, of_object);
    }
    let width = width.unwrap_or(1);
    match kind {
        b'f' => numbers(&array, name, width, View::Float, of_numbers),
        b'i' => numbers(&array, name, width, |int: i64| View::Int(int.into()), of_numbers),
        b'u' => numbers(&array, name, width, |int: u64| View::Int(int.into()), of_numbers),
        b'b' | b'O' | b'S' | b'T' | b'U' => {
            objects(&array.call_method0("tolist")?, name, of_object)
        }
        // `tolist` would turn some of the other kinds, such as times, into plain ints.
        _ => objects(&array, name, of_object),
    }
}

pub fn check_shape(array: &Array<'_>, name: &str, width: Option<usize>) -> PyResult<()> {
    match (array.shape(), width) {
        ([0], _) | ([_], None | Some(1)) => Ok(()),
        ([_], _) if arrays::kind(array) == b'O' => Ok(()),
        ([_, columns], Some(width)) if *columns == width => Ok(()),
        (_, Some(width)) => {
            Err(arrays::wrong_shape(&format!("{name} must have shape (n, {width})"), array))
        }
        (_, None) => Err(arrays::wrong_shape(&format!("{name} must have shape (n,)"), array)),
    }
}

pub fn numbers<E: Element + Copy, T>(
    array: &Array<'_>,
    name: &str,
    width: usize,
    view: impl Fn(E) -> View<'static>,
    convert: impl Fn(&[View<'_>]) -> warm_core::Result<T>,
) -> PyResult<Vec<T>> {
    let elements = arrays::contiguous::<E>(array)?;
    let mut items = reserve(array.len() / width)?;
    let mut views = SmallVec::<[_; 3]>::from_elem(View::Int(0), width);
    for row in elements.as_slice()?.chunks(width) {
        views.iter_mut().zip(row).for_each(|(out, &element)| *out = view(element));
        let item = convert(&views).raise();
        items.push(item.map_err(|error| located(array.py(), error, name, items.len()))?);
        if items.len().is_multiple_of(1 << 12) {
            array.py().check_signals()?;
        }
    }
    Ok(items)
}

pub fn objects<'py, T>(
    batch: &Bound<'py, PyAny>,
    name: &str,
    convert: impl Fn(&Bound<'py, PyAny>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    // One string would be read letter by letter, and a set in an order that changes between runs.
    let misleading = is_string(batch) || is_set(batch);
    let Some(iterator) = batch.try_iter().ok().filter(|_| !misleading) else {
        return Err(wrong_type(&format!("{name} must be a list, an array or an iterator"), batch));
    };
    let mut items = reserve(batch.len().unwrap_or(0))?;
    for object in iterator {
        items.push(
            convert(&object?).map_err(|error| located(batch.py(), error, name, items.len()))?,
        );
        if items.len().is_multiple_of(1 << 12) {
            batch.py().check_signals()?;
        }
    }
    Ok(items)
}

fn is_string(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyBytes>()
        || object.is_instance_of::<PyByteArray>()
}

pub fn is_sequence(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PySequence>() && !is_string(object)
}

fn is_set(batch: &Bound<'_, PyAny>) -> bool {
    batch.is_instance_of::<PySet>() || batch.is_instance_of::<PyFrozenSet>()
}

fn located(py: Python<'_>, error: PyErr, name: &str, index: usize) -> PyErr {
    // Without its note the error is still the one to raise.
    let _ = error.add_note(py, format!("at {name}[{index}]"));
    error
}

/// Converts each of a batch of scalars. `wanted` says what they must be.
pub fn scalars<T>(
    batch: &Bound<'_, PyAny>,
    name: &str,
    wanted: &str,
    of_view: impl Fn(View<'_>) -> warm_core::Result<T>,
) -> PyResult<Vec<T>> {
    let of_object = |object: &Bound<'_, PyAny>| scalars::with_view(object, wanted, &of_view);
    convert(batch, name, None, |numbers| of_view(numbers[0]), of_object)
}

/// The same, handed to `take` a few at a time. For work that takes nanoseconds an item, a list of
/// them all would cost more than the rest.
#[inline(always)]
pub fn scalar_runs<T: Copy + Default>(
    batch: &Bound<'_, PyAny>,
    name: &str,
    wanted: &str,
    of_view: impl Fn(View<'_>) -> warm_core::Result<T>,
    mut take: impl FnMut(&[T]) -> PyResult<()>,
) -> PyResult<()> {
    let (py, mut run) = (batch.py(), [T::default(); RUN]);
    let mut take = |run: &[T]| take(run).and_then(|()| py.check_signals());
    if let Ok(ints) = batch.cast_exact::<PyArray1<i64>>() {
        for ints in arrays::contiguous::<i64>(ints.as_untyped())?.as_slice()?.chunks(RUN) {
            for (item, &int) in zip(&mut run, ints) {
                *item = of_view(View::Int(int.into())).raise()?;
            }
            take(&run[..ints.len()])?;
        }
    } else if let Ok(list) = batch.cast_exact::<PyList>() {
        let len = list.len();
        for start in (0..len).step_by(RUN) {
            for (item, index) in zip(&mut run, start..len) {
                scalars::with_view(
                    &list.get_item(index)?,
                    wanted,
                    #[inline(always)]
                    |view| of_view(view).map(|made| *item = made),
                )
                .map_err(|error| located(py, error, name, index))?;
            }
            take(&run[..RUN.min(len - start)])?;
        }
    } else {
        scalars(batch, name, wanted, of_view)?.chunks(RUN).try_for_each(take)?;
    }
    Ok(())
}

pub fn atoms(batch: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<Atom>> {
    scalars(batch, name, scalars::ATOM, Atom::new)
}

/// The labels of a codebook. No vector depends on their order, so a set will do.
pub fn labels(batch: &Bound<'_, PyAny>) -> PyResult<Vec<Atom>> {
    warm_core::codebook::Codebook::check_len(batch.len().unwrap_or(0)).raise()?;
    if !is_set(batch) {
        return atoms(batch, "labels");
    }
    let mut labels = atoms(&listed_if_set(batch)?, "labels")?;
    labels.sort_unstable();
    Ok(labels)
}

/// The labels of `count` given vectors.
pub fn labels_or_numbers(labels: Option<&Bound<'_, PyAny>>, count: usize) -> PyResult<Vec<Atom>> {
    match labels {
        Some(labels) => atoms(labels, "labels"),
        None => (0..count).map(|number| Atom::new(View::Int(number as i128)).raise()).collect(),
    }
}

/// For a batch whose order does not matter.
pub fn listed_if_set<'py>(batch: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if is_set(batch) { batch.py().get_type::<PyList>().call1((batch,)) } else { Ok(batch.clone()) }
}

pub fn check_paired(keys: usize, values: usize) -> PyResult<()> {
    if keys == values {
        return Ok(());
    }
    Err(PyValueError::new_err(format!("got {keys} keys and {values} values; give one value a key")))
}

/// An iterator over `sequence[0]` to `sequence[len - 1]`.
pub fn by_index<'py>(sequence: &Bound<'py, PyAny>, len: usize) -> PyResult<Bound<'py, PyAny>> {
    let indices = pyo3::types::PyRange::new(sequence.py(), 0, len as isize)?;
    sequence
        .py()
        .import("builtins")?
        .call_method1("map", (sequence.getattr("__getitem__")?, indices))
}
