//! The verbs for sparse vectors, block codes and their fields.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::types::PyList;
use pyo3::{IntoPyObjectExt, prelude::*};
use warm_core::sparse::{self, Method};

use super::field::BlockField;
use super::vectors::IndexSets;
use crate::error::{Raise, wrong_type};
use crate::{arrays, scalars, work};

/// Whether the verbs of the phase algebra should hand `object` over to these.
pub fn is_sparse(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<IndexSets>() || object.is_instance_of::<BlockField>()
}

fn turn(
    filler: &Bound<'_, PyAny>,
    role: &Bound<'_, PyAny>,
    method: Option<&Bound<'_, PyAny>>,
    backwards: bool,
) -> PyResult<Py<PyAny>> {
    let (py, role) = (filler.py(), IndexSets::cast(role)?);
    let method = method.map(|name| {
        name.extract::<&str>().map_err(|_| wrong_type("method is a str", name))?.parse().raise()
    });
    let method: Option<Method> = method.transpose()?;
    if let Ok(field) = filler.cast::<BlockField>() {
        Method::check_none(method).raise()?;
        return field.get().turned(py, role, backwards);
    }
    IndexSets::cast(filler)?.turned(py, role, method, backwards).map(Py::into_any)
}

#[pyfunction]
pub fn sparse_bind(
    role: &Bound<'_, PyAny>,
    filler: &Bound<'_, PyAny>,
    method: Option<&Bound<'_, PyAny>>,
) -> PyResult<Py<PyAny>> {
    if role.is_instance_of::<BlockField>() {
        return turn(role, filler, method, false);
    }
    turn(filler, role, method, false)
}

#[pyfunction]
pub fn sparse_unbind(
    bound: &Bound<'_, PyAny>,
    role: &Bound<'_, PyAny>,
    method: Option<&Bound<'_, PyAny>>,
) -> PyResult<Py<PyAny>> {
    turn(bound, role, method, true)
}

pub fn permute(a: &Bound<'_, PyAny>, shift: i64) -> PyResult<Py<PyAny>> {
    if let Ok(field) = a.cast::<BlockField>() {
        return BlockField(field.get().0.permute(shift)).into_py_any(a.py());
    }
    let batch = IndexSets::cast(a)?;
    IndexSets::compute(a.py(), batch.work(), batch.single, || batch.vectors.permute(shift))
        .map(Py::into_any)
}

pub fn similarity(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    let py = a.py();
    let (a, b) = if b.is_instance_of::<BlockField>() { (b, a) } else { (a, b) };
    if b.is_instance_of::<BlockField>() {
        return Err(PyTypeError::new_err("to compare two fields, normalize() one or both"));
    }
    let b = IndexSets::cast(b)?;
    let (scores, single) = if let Ok(field) = a.cast::<BlockField>().map(Bound::get) {
        (work::run(py, b.work(), || field.0.similarity(&b.vectors)), b.single)
    } else {
        let a = IndexSets::cast(a)?;
        let compare = || a.vectors.similarity(&b.vectors);
        (work::run(py, a.work().max(b.work()), compare), a.single && b.single)
    };
    arrays::one_or_all(py, scores.raise()?, single)
}

/// The majority of sparse vectors, or the exact sum of block codes and their fields.
#[pyfunction]
pub fn sparse_bundle(
    items: &Bound<'_, PyAny>,
    active: Option<&Bound<'_, PyAny>>,
    min_share: Option<&Bound<'_, PyAny>>,
) -> PyResult<Py<PyAny>> {
    let py = items.py();
    let items = crate::algebra::terms(items, is_sparse)?.collect::<PyResult<Vec<_>>>()?;
    let (fields, vectors): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| item.is_instance_of::<BlockField>());
    let vectors = match &vectors[..] {
        [] if fields.is_empty() => return Err(crate::algebra::nothing_to_bundle()),
        [] => None,
        [batch] if is_sparse(batch) => Some(IndexSets::stacked(batch)?),
        _ => Some(IndexSets::stacked(PyList::new(py, vectors)?.as_any())?),
    };
    if let Some(vectors) = vectors.as_ref().filter(|all| all.space().blocks().is_none())
        && fields.is_empty()
    {
        let active = active.map(scalars::active).transpose()?;
        let min_share = min_share.map_or(Ok(0.0), |share| scalars::float("min_share", share))?;
        let vote = || vectors.majority(active, min_share);
        return IndexSets::compute(py, vectors.total(), true, vote).map(Py::into_any);
    }
    if active.is_some() || min_share.is_some() {
        return Err(PyValueError::new_err(
            "block codes sum exactly; leave active and min_share out",
        ));
    }
    let first = vectors.map(|all| work::run(py, all.total(), || sparse::BlockField::of(&all)));
    let mut total = first.transpose().raise()?;
    for field in &fields {
        let field = &field.cast::<BlockField>()?.get().0;
        total = Some(total.map_or_else(|| Ok(field.clone()), |sum| sum.plus(field, 1)).raise()?);
    }
    total.map(BlockField).into_py_any(py)
}
