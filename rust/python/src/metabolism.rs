//! The native half of `warm.Metabolism`. It has no state of its own: strengths are the memory's.

use std::ops::Range;

use pyo3::prelude::*;
use warm_core::atom::Atom;
use warm_core::encode::{Encoder, Key};
use warm_core::evidence::Ask;
use warm_core::memory::{Growing, Need};

use crate::error::{Raise, reserve};
use crate::matches::{Match, Matches};
use crate::memory::Memory;
use crate::work::{self, SLOW};
use crate::{encoder, scalars};

#[pyclass(frozen, module = "warm._core")]
pub struct Upkeep(Py<Memory>);

#[pymethods]
impl Upkeep {
    #[new]
    fn new(memory: Py<Memory>) -> Self {
        Self(memory)
    }

    fn recall(&self, cue: &Bound<'_, PyAny>, force: bool) -> PyResult<Option<Match>> {
        Ok(self.answer(cue.py(), &[encoder::key(self.encoder(), cue)?], force)?.remove(0))
    }

    fn recall_many(&self, cues: &Bound<'_, PyAny>, force: bool) -> PyResult<Matches> {
        self.answer(cues.py(), &encoder::keys(self.encoder(), cues, "cues")?, force)
            .map(Matches::new)
    }

    fn cycle<'py>(
        &self,
        py: Python<'py>,
        capacity: u64,
        half_life: f64,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let work = self.0.get().core.read(py, 0, |core| core.total() as usize * 64);
        let (before, facts) = self.write(py, work, |memory| {
            let before = (work >= SLOW).then(|| memory.upkeep().cloned()).transpose()?;
            Ok((before, memory.cycle(capacity, half_life)?))
        })?;
        let Some(before) = before else { return self.0.get().pairs(py, &facts) };
        // After a Ctrl-C from meanwhile the caller would never learn what went, so it comes back.
        let pairs =
            self.0.get().pairs(py, &facts).and_then(|pairs| py.check_signals().map(|()| pairs));
        if pairs.is_err() {
            self.write(py, work, |memory| {
                memory.insert(&facts).map(|()| memory.restore_upkeep(before))
            })?;
        }
        pairs
    }

    fn set_pin(
        &self,
        key: &Bound<'_, PyAny>,
        value: Option<&Bound<'_, PyAny>>,
        is_pinned: bool,
    ) -> PyResult<()> {
        let (py, (key, value)) = (key.py(), self.fact(key, value)?);
        self.write(py, 0, |memory| memory.set_pin(key, value, is_pinned))
    }

    /// The strength, and whether it is pinned.
    fn standing(
        &self,
        key: &Bound<'_, PyAny>,
        value: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<(f64, bool)> {
        let (py, (key, value)) = (key.py(), self.fact(key, value)?);
        self.write(py, 0, |memory| memory.standing(key, value))
    }

    fn clock(&self, py: Python<'_>) -> PyResult<u64> {
        self.0.get().core.read(py, 0, |core| core.growing()?.clock()).raise()
    }
}

impl Upkeep {
    /// The slow part only reads, so that a Ctrl-C in it changes nothing.
    fn answer(&self, py: Python<'_>, cues: &[Key], force: bool) -> PyResult<Vec<Option<Match>>> {
        let (core, mut answers, mut facts) = (&self.0.get().core, reserve(cues.len())?, Vec::new());
        core.fetch(py, Need::Cues(cues, Ask { limit: 1, force }))?;
        let work = core.read(py, 0, |core| core.recall_work());
        let trace = |part: Range<usize>| {
            core.read(py, work.saturating_mul(part.len()), |core| {
                Ok(core.growing()?.trace(&cues[part], force))
            })
        };
        work::in_slices(py, cues.len(), trace, |traced| {
            for (ranking, source) in traced {
                facts.extend(source.map(|key| (key, ranking[0].value.clone())));
                answers.push(Match::best(ranking));
            }
            Ok(())
        })?;
        self.write(py, 0, |memory| memory.reinforce(cues.len(), facts)).map(|()| answers)
    }

    fn encoder(&self) -> &Encoder {
        self.0.get().settings.encoder()
    }

    fn fact(
        &self,
        key: &Bound<'_, PyAny>,
        value: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<(Key, Option<Atom>)> {
        Ok((encoder::key(self.encoder(), key)?, value.map(scalars::atom).transpose()?))
    }

    fn write<T: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&mut Growing) -> warm_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.0.get().core.write(py, work, |core| job(core.growing_mut()?)).raise()
    }
}
