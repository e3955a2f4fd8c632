//! The native half of `warm.Metabolism`. It has no state of its own: strengths are the memory's.

use std::iter::repeat_n;

use pyo3::prelude::*;
use warm_core::atom::Atom;
use warm_core::encode::{Encoder, Key};
use warm_core::memory::Growing;

use crate::error::{Raise, reserve};
use crate::matches::{Match, Matches};
use crate::memory::Memory;
use crate::work::SLOW;
use crate::{encoder, scalars};

type Pair<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

#[pyclass(frozen, module = "warm._core")]
pub struct Upkeep(Py<Memory>);

#[pymethods]
impl Upkeep {
    #[new]
    fn new(memory: Py<Memory>) -> Self {
        Self(memory)
    }

    fn recall(&self, cue: &Bound<'_, PyAny>, force: bool) -> PyResult<Option<Match>> {
        let (py, cues) = (cue.py(), [encoder::key(self.encoder(), cue)?]);
        let work = self.0.get().core.read(py, 0, |core| core.recall_work());
        let rankings = self.write(py, work, |memory| memory.recall_and_reinforce(&cues, force))?;
        Ok(rankings.into_iter().next().and_then(Match::best))
    }

    fn recall_many(&self, cues: &Bound<'_, PyAny>, force: bool) -> PyResult<Matches> {
        let (py, cues) = (cues.py(), encoder::keys(self.encoder(), cues, "cues")?);
        let rankings = self.write(py, SLOW, |memory| memory.recall_and_reinforce(&cues, force))?;
        Ok(Matches::new(rankings.into_iter().map(Match::best).collect()))
    }

    fn cycle<'py>(
        &self,
        py: Python<'py>,
        capacity: u64,
        half_life: f64,
    ) -> PyResult<Vec<Pair<'py>>> {
        let work = self.0.get().core.read(py, 0, |core| core.total() as usize * 64);
        let facts = self.write(py, work, |memory| memory.cycle(capacity, half_life))?;
        let mut pairs = reserve(facts.iter().map(|fact| fact.count as usize).sum())?;
        for fact in facts {
            let key = encoder::key_to_python(py, self.encoder(), &fact.key)?;
            let pair = (key, scalars::to_python(py, fact.value.view())?);
            pairs.extend(repeat_n(pair, fact.count as usize));
        }
        Ok(pairs)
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
