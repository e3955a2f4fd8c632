//! Running the core beside other Python threads, and staying open to Ctrl-C.

use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::sync::RwLockExt;
use warm_core::Result;

use crate::error::{Raise, callback};

/// An amount of work, in dimensions touched, that is sure to release the GIL.
pub const SLOW: usize = 1 << 19;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const FIRST_SLICE: usize = 24;

/// Runs `job`, without the GIL if it is slow. Giving the GIL up for less can cost the caller
/// another thread's whole time slice.
pub fn run<T: Send>(py: Python<'_>, work: usize, job: impl FnOnce() -> T + Send) -> T {
    if work >= SLOW { py.detach(job) } else { job() }
}

/// Runs `job` on slices of `0..count`, and checks for signals between them.
pub fn in_slices<T>(
    py: Python<'_>,
    count: usize,
    mut job: impl FnMut(Range<usize>) -> Result<T>,
    mut keep: impl FnMut(T) -> Result<()>,
) -> PyResult<()> {
    let (mut start, mut len) = (0, FIRST_SLICE);
    loop {
        let end = count.min(start + len);
        let began = (end < count).then(Instant::now);
        job(start..end).and_then(&mut keep).raise()?;
        py.check_signals()?;
        let Some(began) = began else { return Ok(()) };
        // Few slices keep the threads busy, and short ones keep Ctrl-C quick.
        let growth = POLL_INTERVAL.div_duration_f64(began.elapsed()).min(64.0);
        (start, len) = (end, FIRST_SLICE.max((len as f64 * growth) as usize));
    }
}

/// For long work without the GIL: gives a function that now and then checks for Ctrl-C, and
/// passes its argument on to `report`.
pub fn reporter<T>(report: impl Fn(Python<'_>, T) -> PyResult<()>) -> impl FnMut(T) -> Result<()> {
    let mut last = Instant::now();
    move |news| {
        if last.elapsed() < POLL_INTERVAL {
            return Ok(());
        }
        let polled = callback(|py| py.check_signals().and_then(|()| report(py, news)));
        last = Instant::now();
        polled
    }
}

/// The same with nothing to report.
pub fn watch() -> impl FnMut() -> Result<()> {
    let mut poll = reporter(|_, ()| Ok(()));
    move || poll(())
}

pub fn warn_over_capacity(py: Python<'_>, message: String) -> PyResult<()> {
    py.import("warm._warnings")?.call_method1("over_capacity", (message,)).map(drop)
}

/// A value that Python threads share. No thread waits for its lock while it holds the GIL, so
/// the two cannot deadlock. The only Python code that runs under the lock is an open store's
/// reading of a page, and the store refuses to be entered again meanwhile.
pub struct Shared<T>(RwLock<Arc<T>>);

impl<T: Clone + Send + Sync> Shared<T> {
    pub fn new(value: Arc<T>) -> Self {
        Self(RwLock::new(value))
    }

    /// The value as it is now, for long work without the lock. A write meanwhile copies it first.
    pub fn snapshot(&self, py: Python<'_>) -> Arc<T> {
        self.0.read_py_attached(py).unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn read<R: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&T) -> R + Send,
    ) -> R {
        if work >= SLOW {
            return py.detach(|| job(&self.0.read().unwrap_or_else(PoisonError::into_inner)));
        }
        job(&self.0.read_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }

    pub fn write<R: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&mut T) -> R + Send,
    ) -> R {
        let job = |value: &mut Arc<T>| job(Arc::make_mut(value));
        if work >= SLOW {
            return py.detach(|| job(&mut self.0.write().unwrap_or_else(PoisonError::into_inner)));
        }
        job(&mut self.0.write_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }
}
