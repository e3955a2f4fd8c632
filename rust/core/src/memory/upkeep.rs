//! The strengths and pins of a growing memory's facts, on a logical clock.
//!
//! They are in the journal and not in the pages, so they change neither fields nor digest. Their
//! records say what became of each strength, so they replay without the facts.

use foldhash::{HashMap, HashSet};

use crate::atom::Atom;
use crate::encode::{Encoder, Key};
use crate::error::ensure;
use crate::journal::{Action, Record, RecordSink};
use crate::{Error, Result};

/// The strength of a new fact, and what one recall adds.
pub const UNIT: u64 = 1 << 32;
/// The share of a strength that a tick leaves, when it leaves all.
const WHOLE: u64 = 1 << 63;

#[derive(Clone, Debug, Default)]
pub struct Upkeep {
    /// None is zero.
    pub strengths: HashMap<(Key, Atom), u64>,
    /// With no value, a pin holds whatever its key has.
    pub pins: HashSet<(Key, Option<Atom>)>,
    pub clock: u64,
    /// The ticks since the last decay.
    undecayed: u64,
}

pub enum Step {
    Strength(Key, Atom, u64),
    Forget(Key, Atom),
    Pin(Key, Option<Atom>),
    Unpin(Key, Option<Atom>),
    Ticks(u64),
    /// The share that each tick since the last decay leaves.
    Decay(u64),
}

impl Step {
    /// The decay that about halves a strength in so many ticks.
    pub fn decay(half_life: f64) -> Result<Self> {
        ensure!(half_life >= 1.0, Invalid, "half_life must be at least 1 tick, not {half_life}");
        let loss = std::f64::consts::LN_2 / (half_life + std::f64::consts::LN_2 / 2.0);
        Ok(Self::Decay(WHOLE - (loss * WHOLE as f64) as u64))
    }

    pub fn record(&self) -> Record<'_> {
        let (action, key, value, count) = match self {
            Self::Strength(key, value, strength) => {
                (Action::Strength, Some(key), Some(value), *strength)
            }
            Self::Forget(key, value) => (Action::Forget, Some(key), Some(value), 1),
            Self::Pin(key, value) => (Action::Pin, Some(key), value.as_ref(), 1),
            Self::Unpin(key, value) => (Action::Unpin, Some(key), value.as_ref(), 1),
            Self::Ticks(ticks) => (Action::Ticks, None, None, *ticks),
            Self::Decay(share) => (Action::Decay, None, None, *share),
        };
        let (key, value) = (key.map_or(&[][..], Key::bytes), value.map_or(&[][..], Atom::bytes));
        Record { action, key, value, count }
    }

    pub fn read(record: Record<'_>, encoder: &Encoder) -> Result<Self> {
        let (key, value) =
            (|| encoder.key_from_bytes(record.key), || Atom::from_bytes(record.value));
        let any_value = || (!record.value.is_empty()).then(value).transpose();
        let step = match record.action {
            Action::Strength => Self::Strength(key()?, value()?, record.count),
            Action::Forget => Self::Forget(key()?, value()?),
            Action::Pin => Self::Pin(key()?, any_value()?),
            Action::Unpin => Self::Unpin(key()?, any_value()?),
            Action::Ticks => Self::Ticks(record.count),
            Action::Decay => Self::Decay(record.count.min(WHOLE)),
            _ => return Err(Error::Damaged("a record is for another kind of memory".into())),
        };
        ensure!(step.record() == record, Damaged, "a record of upkeep is malformed");
        Ok(step)
    }
}

impl Upkeep {
    pub fn apply(&mut self, step: Step) {
        match step {
            Step::Strength(key, value, strength) => {
                _ = self.strengths.insert((key, value), strength)
            }
            Step::Forget(key, value) => _ = self.strengths.remove(&(key, value)),
            Step::Pin(key, value) => _ = self.pins.insert((key, value)),
            Step::Unpin(key, value) => _ = self.pins.remove(&(key, value)),
            Step::Ticks(ticks) => {
                self.clock = self.clock.saturating_add(ticks);
                self.undecayed = self.undecayed.saturating_add(ticks);
            }
            Step::Decay(share) => {
                let ticks = std::mem::take(&mut self.undecayed);
                let left = (0..u64::BITS).rev().fold(WHOLE, |power, bit| {
                    times(times(power, power), if ticks >> bit & 1 == 1 { share } else { WHOLE })
                });
                self.strengths
                    .values_mut()
                    .for_each(|strength| *strength = times(*strength, left).max(1));
            }
        }
    }

    pub fn is_pinned(&self, key: &Key, value: &Atom) -> bool {
        !self.pins.is_empty()
            && [None, Some(value.clone())]
                .into_iter()
                .any(|value| self.pins.contains(&(key.clone(), value)))
    }

    /// The records that rebuild it from nothing, for the keys and facts that are still `held`.
    pub fn records(
        &self,
        held: impl Fn(&Key, Option<&Atom>) -> bool,
        emit: RecordSink<'_>,
    ) -> Result<()> {
        let decayed = self.clock - self.undecayed;
        if decayed > 0 {
            [Step::Ticks(decayed), Step::Decay(WHOLE)]
                .iter()
                .try_for_each(|step| emit(step.record()))?;
        }
        let mut strengths: Vec<_> = self.strengths.iter().collect();
        let mut pins: Vec<_> = self.pins.iter().collect();
        strengths.retain(|((key, value), _)| held(key, Some(value)));
        pins.retain(|(key, value)| held(key, value.as_ref()));
        strengths.sort_unstable();
        pins.sort_unstable();
        let strengths = strengths
            .into_iter()
            .map(|((key, value), &strength)| Step::Strength(key.clone(), value.clone(), strength));
        let pins = pins.into_iter().map(|(key, value)| Step::Pin(key.clone(), value.clone()));
        let ticks = (self.undecayed > 0).then_some(Step::Ticks(self.undecayed));
        strengths.chain(pins).chain(ticks).try_for_each(|step| emit(step.record()))
    }
}

fn times(number: u64, share: u64) -> u64 {
    ((u128::from(number) * u128::from(share)) >> 63) as u64
}
