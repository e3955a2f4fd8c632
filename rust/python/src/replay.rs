//! Rebuilds a memory from the rows of a file, as `warm.store` reads them.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use warm_core::journal;

use crate::error::Raise;
use crate::memory::Memory;

#[pyclass(frozen, module = "warm._core")]
pub struct Replay(Mutex<Option<journal::Replay>>);

#[pymethods]
impl Replay {
    #[new]
    fn new(py: Python<'_>, settings: &[u8], hash: &[u8]) -> PyResult<Self> {
        Ok(Self(Mutex::new(Some(py.detach(|| journal::Replay::new(settings, hash)).raise()?))))
    }

    fn entry(&self, py: Python<'_>, entry: &[u8], hash: &[u8]) -> PyResult<()> {
        py.detach(|| self.step(|replay| replay.entry(entry, hash)))
    }

    fn field(&self, field: &[u8], hash: &[u8]) -> PyResult<()> {
        self.step(|replay| replay.field(field, hash))
    }

    fn check_seal(&self, py: Python<'_>, head: &[u8], digest: &[u8]) -> PyResult<()> {
        py.detach(|| self.step(|replay| replay.check_seal(head, digest)))
    }

    fn check_fields(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.step(|replay| replay.check_fields()))
    }

    fn finish(&self) -> PyResult<Memory> {
        let replay = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(replay.ok_or_else(finished).raise()?.finish().into())
    }
}

fn finished() -> warm_core::Error {
    warm_core::Error::Invalid("this replay is already finished".into())
}

impl Replay {
    fn step(
        &self,
        job: impl FnOnce(&mut journal::Replay) -> warm_core::Result<()>,
    ) -> PyResult<()> {
        let mut replay = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        replay.as_mut().ok_or_else(finished).and_then(job).raise()
    }
}
