//! The native half of `BloomBundle` and `CountingBundle`.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use numpy::{Element, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use warm_core::Result;
use warm_core::atom::{Atom, View};
use warm_core::memory::Memory as Core;
use warm_core::sparse::Vectors;
use warm_core::sparse::filter::{self, Change, ITEM, Layout};

use super::vectors::IndexSets;
use crate::error::{Raise, reserve};
use crate::stored::Stored;
use crate::work::{self, Shared};
use crate::{arrays, batch, scalars};

#[pyclass(frozen, extends = Stored, module = "warm._core")]
pub struct Filter {
    core: Arc<Shared<Core>>,
    layout: Layout,
    warned: AtomicBool,
}

#[pymethods]
impl Filter {
    #[staticmethod]
    fn create(
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::active)] active: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        error_rate: &Bound<'_, PyAny>,
        counting: bool,
    ) -> PyResult<Py<Stored>> {
        let layout =
            Layout::new(dim, active, seed, scalars::float("error_rate", error_rate)?, counting);
        Stored::view(error_rate.py(), Core::Filter(layout.and_then(filter::Filter::new).raise()?))
    }

    /// The dim and the active indices for so many items.
    #[staticmethod]
    fn sizes_for(
        #[pyo3(from_py_with = scalars::items)] items: u64,
        error_rate: &Bound<'_, PyAny>,
    ) -> PyResult<(usize, usize)> {
        Layout::sizes_for(items, scalars::float("error_rate", error_rate)?).raise()
    }

    /// The dim, active indices, seed and error rate.
    fn settings(&self) -> (usize, usize, u64, f64) {
        let Layout { symbols, error_rate, .. } = self.layout;
        (self.layout.dim(), symbols.active(), symbols.seed(), error_rate)
    }

    /// The share of the cells that are filled, and the false-positive rate.
    fn fullness(&self, py: Python<'_>) -> PyResult<(f64, f64)> {
        self.read(py, 0, |filter| Ok((filter.density(), filter.false_positive_rate())))
    }

    fn cells<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (core, dim) = (self.core.snapshot(py), self.layout.dim());
        let cells = (0..dim).map({
            let filter = core.filter().raise()?;
            |index| filter.cell(index)
        });
        if self.layout.counting {
            array_of(py, cells.map(|count| count as i64))
        } else {
            array_of(py, cells.map(|bit| bit > 0))
        }
    }

    fn add(&self, item: &Bound<'_, PyAny>) -> PyResult<()> {
        self.change_one(item, true)
    }

    fn remove(&self, item: &Bound<'_, PyAny>) -> PyResult<()> {
        self.change_one(item, false)
    }

    fn add_many(&self, items: &Bound<'_, PyAny>) -> PyResult<()> {
        self.change_many(items, true)
    }

    fn remove_many(&self, items: &Bound<'_, PyAny>) -> PyResult<()> {
        self.change_many(items, false)
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let (theirs, work) = (other.core.snapshot(py), self.layout.dim() / 8);
        let theirs = theirs.filter().raise()?;
        self.write(
            py,
            work,
            theirs,
            |ours, theirs| ours.overload_by(theirs),
            |ours, theirs| ours.merge(theirs),
        )
    }

    fn contains(&self, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        if let Some(vectors) = one_vector(item)? {
            return Ok(self.read(item.py(), 0, |filter| filter.holds_vectors(vectors))?[0]);
        }
        let hash = scalars::with_view(item, ITEM, |label| self.layout.hash(label))?;
        self.read(item.py(), 0, |filter| Ok(filter.holds(hash)))
    }

    fn contains_many<'py>(
        &self,
        items: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        self.ask_many(items, filter::Filter::holds, filter::Filter::holds_vectors)
    }

    fn score(&self, item: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let py = item.py();
        if let Ok(batch) = item.cast::<IndexSets>().map(Bound::get) {
            let scores = self.read(py, batch.work(), |filter| filter.score_vectors(&batch.vectors));
            return arrays::one_or_all(py, scores?, batch.single);
        }
        let hash = scalars::with_view(item, ITEM, |label| self.layout.hash(label))?;
        arrays::one_or_all(py, vec![self.read(py, 0, |filter| Ok(filter.score(hash)))?], true)
    }

    fn score_many<'py>(&self, items: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        self.ask_many(items, filter::Filter::score, filter::Filter::score_vectors)
    }
}

impl Filter {
    pub fn over(core: Arc<Shared<Core>>, layout: Layout) -> Self {
        Self { core, layout, warned: AtomicBool::new(false) }
    }

    /// An item as the journal has it, and whether it is a vector.
    pub fn journal_key(&self, item: &Bound<'_, PyAny>) -> PyResult<(Vec<u8>, bool)> {
        if let Some(vectors) = one_vector(item)? {
            self.layout.check(vectors).raise()?;
            return Ok((bytemuck::cast_slice(&vectors.sorted(0)).to_vec(), true));
        }
        let atom = |label: View<'_>| self.layout.hash(label).and_then(|_| Atom::new(label));
        Ok((scalars::with_view(item, ITEM, atom)?.bytes().to_vec(), false))
    }

    #[inline(always)]
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&filter::Filter) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.core.read(py, work, |core| job(core.filter()?)).raise()
    }

    /// The warning comes first: where warnings are errors, the call then changes nothing.
    #[inline(always)]
    fn write<C: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        mut change: C,
        overload: impl Fn(&filter::Filter, &mut C) -> Result<Option<String>> + Sync,
        apply: impl Fn(&mut filter::Filter, &mut C) -> Result<()> + Sync,
    ) -> PyResult<()> {
        loop {
            let warned = self.warned.load(Relaxed);
            let warning = self.core.write(py, work, |core| {
                let filter = core.filter_mut()?;
                match if warned { None } else { overload(filter, &mut change)? } {
                    None => apply(filter, &mut change).map(|()| None),
                    warning => Ok(warning),
                }
            });
            let Some(warning) = warning.raise()? else { return Ok(()) };
            work::warn_over_capacity(py, warning)?;
            self.warned.store(true, Relaxed);
        }
    }

    #[inline(always)]
    fn start(&self, py: Python<'_>, adds: bool) -> PyResult<Change<'_>> {
        let is_journaled = self.read(py, 0, |filter| Ok(filter.is_journaled()))?;
        Ok(Change::new(&self.layout, adds, is_journaled))
    }

    #[inline(always)]
    fn finish(&self, py: Python<'_>, change: &mut Change<'_>) -> PyResult<()> {
        let work = change.work();
        self.write(
            py,
            work,
            change,
            |filter, change| filter.overload(change),
            |filter, change| filter.apply(change),
        )
    }

    fn change_one(&self, item: &Bound<'_, PyAny>, adds: bool) -> PyResult<()> {
        let mut change = self.start(item.py(), adds)?;
        match one_vector(item)? {
            Some(vectors) => change.push_vectors(vectors).raise()?,
            None => scalars::with_view(item, ITEM, |label| change.push_label(label))?,
        }
        self.finish(item.py(), &mut change)
    }

    fn change_many(&self, items: &Bound<'_, PyAny>, adds: bool) -> PyResult<()> {
        let py = items.py();
        let change = RefCell::new(self.start(py, adds)?);
        walk(
            &batch::listed_if_set(items)?,
            #[inline(always)]
            |label| change.borrow_mut().push_label(label),
            |vectors| {
                let change = &mut *change.borrow_mut();
                work::run(py, vectors.total(), || change.push_vectors(vectors))
            },
        )?;
        // A Ctrl-C from meanwhile would make this call seem to fail, so then it must fail.
        py.check_signals()?;
        self.finish(py, &mut change.into_inner())
    }

    #[inline(always)]
    fn ask_many<'py, T: Element + Send>(
        &self,
        items: &Bound<'py, PyAny>,
        of_hash: impl Fn(&filter::Filter, u128) -> T,
        of_vectors: impl Fn(&filter::Filter, &Vectors) -> Result<Vec<T>> + Sync,
    ) -> PyResult<Bound<'py, PyArray1<T>>> {
        let (py, core) = (items.py(), self.core.snapshot(items.py()));
        let (filter, len) = (core.filter().raise()?, items.len().unwrap_or(0));
        let answers = RefCell::new(reserve(len)?);
        walk(
            items,
            #[inline(always)]
            |label| {
                self.layout.hash(label).map(|hash| answers.borrow_mut().push(of_hash(filter, hash)))
            },
            |vectors| {
                let more = work::run(py, vectors.total(), || of_vectors(filter, vectors))?;
                answers.borrow_mut().extend(more);
                Ok(())
            },
        )?;
        Ok(PyArray1::from_vec(py, answers.into_inner()))
    }
}

#[inline(always)]
fn one_vector<'a>(item: &'a Bound<'_, PyAny>) -> PyResult<Option<&'a Vectors>> {
    // Only the test for an exact type needs no call into Python.
    if item.is_exact_instance_of::<PyString>() {
        return Ok(None);
    }
    match item.cast::<IndexSets>().map(Bound::get) {
        Ok(IndexSets { vectors, single: true }) => Ok(Some(vectors)),
        Ok(_) => Err(PyValueError::new_err(
            "expected one vector; for a batch use update, contains_many or remove_many",
        )),
        Err(_) => Ok(None),
    }
}

/// Shows each of `items`, in order, to the function for its kind.
#[inline(always)]
fn walk(
    items: &Bound<'_, PyAny>,
    of_label: impl Fn(View<'_>) -> Result<()>,
    of_vectors: impl Fn(&Vectors) -> Result<()>,
) -> PyResult<()> {
    if let Ok(batch) = items.cast::<IndexSets>().map(Bound::get) {
        if batch.single {
            return Err(PyValueError::new_err("expected a batch; for one vector use add or in"));
        }
        return of_vectors(&batch.vectors).raise();
    }
    let of_object = |item: &Bound<'_, PyAny>| match one_vector(item)? {
        Some(vectors) => of_vectors(vectors).raise(),
        None => scalars::with_view(item, ITEM, &of_label),
    };
    if items.is_exact_instance_of::<PyList>() {
        return batch::objects(items, "items", of_object).map(drop);
    }
    batch::convert(items, "items", None, |number| of_label(number[0]), of_object).map(drop)
}

fn array_of<'py, T: Element>(
    py: Python<'py>,
    cells: impl ExactSizeIterator<Item = T>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut all = reserve(cells.len())?;
    all.extend(cells);
    Ok(PyArray1::from_vec(py, all).into_any())
}
