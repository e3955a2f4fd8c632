//! Writes that take effect whole or not at all, even when interrupted.

use std::iter::zip;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use warm_core::atom::Atom;
use warm_core::memory::{Change, Fact, Holographic, Keys, Kind, Need};

use super::Memory;
use crate::error::Raise;
use crate::work::{self, SLOW};

/// Filing one fact costs about as much as touching this many dimensions.
const FACT_WORK: usize = 4096;

impl Memory {
    pub(super) fn add(&self, py: Python<'_>, keys: Keys, values: Vec<Atom>) -> PyResult<()> {
        match keys {
            Keys::Plain(keys) if self.kind == Kind::Growing => {
                let facts = zip(keys, values).map(|(key, value)| Fact { key, value, count: 1 });
                self.add_facts(py, &facts.collect::<Vec<_>>())
            }
            keys => {
                let change = self.prepare(py, &keys, &values)?;
                self.add_change(py, &change, keys.two_level(), |memory| {
                    memory.insert(&keys, &change)
                })
            }
        }
    }

    pub(super) fn take_away(&self, py: Python<'_>, key: Keys, value: Atom) -> PyResult<()> {
        match key {
            Keys::Plain(mut keys) if self.kind == Kind::Growing => {
                let fact = Fact { key: keys.remove(0), value, count: 1 };
                self.core.write(py, 0, |core| core.growing_mut()?.remove(&fact)).raise()
            }
            key => {
                self.core.write(py, 0, |core| core.holographic_mut()?.remove(&key, value)).raise()
            }
        }
    }

    pub(super) fn replace(
        &self,
        py: Python<'_>,
        key: Keys,
        value: Atom,
        old: Option<Atom>,
    ) -> PyResult<()> {
        self.core.write(py, 0, |core| core.holographic_mut()?.correct(&key, value, old)).raise()
    }

    /// The two locks are never held together, so merging both ways at once, or with itself, is safe.
    pub(super) fn add_all_of(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        if self.kind == Kind::Growing {
            let facts =
                other.read(py, Need::All, SLOW, |core| core.growing()?.facts_for(&self.settings));
            return self.add_facts(py, &facts?);
        }
        let change = {
            let ours = self.core.snapshot(py);
            other.one_field(py, |theirs| theirs.change_for(ours.holographic()?))?
        };
        self.add_change(py, &change, false, |memory| memory.merge(&change))
    }

    fn add_facts(&self, py: Python<'_>, facts: &[Fact]) -> PyResult<()> {
        let work = facts.len().saturating_mul(FACT_WORK);
        self.core.write(py, work, |core| core.growing_mut()?.insert(facts)).raise()?;
        // A Ctrl-C from meanwhile would make this call seem to fail, so then it must fail.
        py.check_signals().inspect_err(|_| {
            self.core.write(py, work, |core| {
                for fact in facts {
                    // This only fails if another thread has already removed the fact.
                    let _ = core.growing_mut().and_then(|memory| memory.remove(fact));
                }
            });
        })
    }

    fn prepare(&self, py: Python<'_>, keys: &Keys, values: &[Atom]) -> PyResult<Change> {
        let mut whole: Option<Change> = None;
        let prepare = |slice: std::ops::Range<usize>| {
            self.core.read(py, slice.len() * self.settings.embedder.dim, |core| {
                core.holographic()?.prepare(keys, values, slice)
            })
        };
        work::in_slices(py, values.len(), prepare, |part| match &mut whole {
            Some(whole) => whole.absorb(part),
            None => {
                whole = Some(part);
                Ok(())
            }
        })?;
        Ok(whole.expect("there is always one slice"))
    }

    fn add_change(
        &self,
        py: Python<'_>,
        change: &Change,
        two_level_keys: bool,
        add: impl FnOnce(&mut Holographic) -> warm_core::Result<()> + Send,
    ) -> PyResult<()> {
        // The warning comes first: where warnings are errors, the call then changes nothing.
        if !self.warned.load(Relaxed)
            && let Some(message) = self.core.read(py, 0, |core| {
                core.holographic().ok()?.overload(change.total(), two_level_keys)
            })
        {
            work::warn_over_capacity(py, message)?;
            self.mute();
        }
        self.core.write(py, 0, |core| add(core.holographic_mut()?)).raise()
    }
}
