//! The verbs, which take vectors and fields alike.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};
use warm_core::field;
use warm_core::phase::Rows;

use crate::error::{Raise, wrong_type};
use crate::field::Field;
use crate::sparse::verbs::{self, is_sparse};
use crate::vector::PhaseVector;
use crate::{arrays, scalars, work};

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Vector(&'a PhaseVector),
    Field(&'a Field),
}

impl<'a> Operand<'a> {
    pub fn of(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(vector) = object.cast::<PhaseVector>() {
            return Ok(Self::Vector(vector.get()));
        }
        let field = object
            .cast::<Field>()
            .map_err(|_| wrong_type("expected a PhaseVector or a Field", object))?;
        Ok(Self::Field(field.get()))
    }

    fn dim(self) -> usize {
        match self {
            Self::Vector(vector) => vector.phases.dim(),
            Self::Field(field) => field.0.dim(),
        }
    }

    fn add_to(self, py: Python<'_>, total: &mut field::Field, times: i64) -> PyResult<()> {
        let added = match self {
            Self::Field(field) => total.add(&field.0, times),
            Self::Vector(vector) => {
                work::run(py, vector.work(), || total.add_vectors(&vector.phases, times))
            }
        };
        added.raise()
    }
}

/// `a + times * b`.
pub fn sum(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>, times: i64) -> PyResult<Field> {
    let (first, second) = (Operand::of(a)?, Operand::of(b)?);
    if [first, second].iter().any(|term| matches!(term, Operand::Vector(vector) if !vector.single))
    {
        return Err(PyValueError::new_err("+ and - take single vectors; use bundle() for a batch"));
    }
    let mut total = match (first, second) {
        (Operand::Field(a), Operand::Field(b)) => return a.0.plus(&b.0, times).raise().map(Field),
        (Operand::Field(field), _) => field.0.clone(),
        (Operand::Vector(vector), _) => field::Field::of_vector(vector.phases.get(0)),
    };
    second.add_to(a.py(), &mut total, times)?;
    Ok(Field(total))
}

fn turn(a: &Bound<'_, PyAny>, key: &Bound<'_, PyAny>, backwards: bool) -> PyResult<Py<PyAny>> {
    let (py, key) = (a.py(), PhaseVector::cast(key)?);
    match Operand::of(a)? {
        Operand::Vector(vector) => vector.turned(py, key, backwards)?.into_py_any(py),
        Operand::Field(field) => field.turned(py, key, backwards),
    }
}

/// Add phases, modulo 256. The result is unlike both; `unbind` gets either back exactly.
///
/// Batches pair up row by row, and one vector pairs with every row. One operand may be a field.
/// For sparse vectors and block codes, see `warm.sparse.bind`.
#[pyfunction]
pub fn bind(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    if is_sparse(a) {
        return verbs::sparse_bind(a, b, None);
    }
    if b.is_instance_of::<Field>() { turn(b, a, false) } else { turn(a, b, false) }
}

/// Undo `bind`: subtract the key's phases. From a field the result is noisy; use `cleanup`.
#[pyfunction]
pub fn unbind(bound: &Bound<'_, PyAny>, key: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    if is_sparse(bound) { verbs::sparse_unbind(bound, key, None) } else { turn(bound, key, true) }
}

/// Move every dimension `shift` places on, round the end, as `numpy.roll` does.
///
/// A block code moves by whole blocks.
#[pyfunction]
#[pyo3(signature = (a, shift=1))]
pub fn permute(
    a: &Bound<'_, PyAny>,
    #[pyo3(from_py_with = scalars::shift)] shift: i64,
) -> PyResult<Py<PyAny>> {
    let py = a.py();
    if is_sparse(a) {
        return verbs::permute(a, shift);
    }
    match Operand::of(a)? {
        Operand::Vector(vector) => {
            PhaseVector::compute(py, vector.work(), vector.single, || vector.phases.permute(shift))?
                .into_py_any(py)
        }
        Operand::Field(field) => Field(field.0.permute(shift)).into_py_any(py),
    }
}

/// The mean cosine of the phase differences: 1.0 for equal vectors, about 0 for unrelated ones.
///
/// Batches pair up as in `bind`, and give an array. Against a field, it is about the number of
/// copies of the vector that the field holds. For sparse vectors it is Jaccard's index, and for
/// block codes the share of the blocks that agree.
#[pyfunction]
pub fn similarity(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    let py = a.py();
    if is_sparse(a) {
        return verbs::similarity(a, b);
    }
    let (scores, single) = match (Operand::of(a)?, Operand::of(b)?) {
        (Operand::Vector(a), Operand::Vector(b)) => (
            work::run(py, a.work().max(b.work()), || a.phases.similarity(&b.phases)),
            a.single && b.single,
        ),
        (Operand::Field(field), Operand::Vector(vector))
        | (Operand::Vector(vector), Operand::Field(field)) => {
            (work::run(py, vector.work(), || field.0.similarity(&*vector.phases)), vector.single)
        }
        _ => return Err(PyTypeError::new_err("to compare two fields, normalize() one or both")),
    };
    arrays::one_or_all(py, scores.raise()?, single)
}

/// The exact sum, as a `Field`, of vectors, batches and fields, given one by one or in a list.
///
/// For sparse vectors and block codes, see `warm.sparse.bundle`.
#[pyfunction]
#[pyo3(signature = (*items))]
pub fn bundle(items: &Bound<'_, PyTuple>) -> PyResult<Py<PyAny>> {
    let (py, mut total) = (items.py(), None);
    let mut terms = terms(items, |item| Operand::of(item).is_ok() || is_sparse(item))?;
    while let Some(item) = terms.next().transpose()? {
        if total.is_none() && is_sparse(&item) {
            let all = std::iter::once(Ok(item)).chain(terms).collect::<PyResult<Vec<_>>>()?;
            return verbs::sparse_bundle(PyTuple::new(py, all)?.as_any(), None, None);
        }
        let term = Operand::of(&item)?;
        term.add_to(py, total.get_or_insert_with(|| field::Field::zeros(term.dim())), 1)?;
        py.check_signals()?;
    }
    total.map(Field).ok_or_else(nothing_to_bundle)?.into_py_any(py)
}

/// The arguments of a `bundle`, which are given one by one or in a list.
pub fn terms<'py>(
    items: &Bound<'py, PyAny>,
    is_term: impl Fn(&Bound<'py, PyAny>) -> bool,
) -> PyResult<Bound<'py, PyIterator>> {
    match items.get_item(0) {
        Ok(only) if items.len()? == 1 && !is_term(&only) => {
            only.try_iter().map_err(|_| wrong_type("expected vectors or fields", &only))
        }
        _ => items.try_iter(),
    }
}

pub fn nothing_to_bundle() -> PyErr {
    PyValueError::new_err("there is nothing to bundle, so no dim")
}
