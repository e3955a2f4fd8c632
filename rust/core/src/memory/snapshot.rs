//! A holographic memory's records: its snapshot, and the replay of its journal.

use std::sync::Arc;

use super::{Change, Holographic, Keys, Settings};
use crate::Result;
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::error::ensure;
use crate::field::{Bundle, Field};
use crate::journal::{Action, Record, RecordSink};
use crate::phase::{Levels, Phases, check_same_dim};

/// The records of a field unless it is all zeros, then of the count of each value, in order.
pub(super) fn snapshot<'a>(
    field: &Field,
    counts: impl Iterator<Item = (&'a Atom, &'a u64)>,
    emit: RecordSink<'_>,
) -> Result<()> {
    if field.sums().iter().any(|&sum| sum != 0) {
        emit(Record { action: Action::Sums, key: &field.pack(), value: &[], count: 1 })?;
    }
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.into_iter().try_for_each(|(value, &count)| {
        emit(Record { action: Action::Count, key: &[], value: value.bytes(), count })
    })
}

impl Holographic {
    pub(super) fn unpack(settings: Settings, book: &[u8], frozen: bool) -> Result<Self> {
        let declared = (!book.is_empty()).then(|| Codebook::unpack(book).map(Arc::new));
        let mut memory = Self::new(settings, declared.transpose()?)?;
        memory.frozen = frozen;
        Ok(memory)
    }

    pub(super) fn records(&self, emit: RecordSink<'_>) -> Result<()> {
        snapshot(self.field(), self.counts.iter(), emit)
    }

    /// Applies a run of records that all have one action.
    pub(super) fn replay(&mut self, run: &[Record<'_>]) -> Result<()> {
        let (action, dim) = (run[0].action, self.field().dim());
        let single = action == Action::Count || run.iter().all(|record| record.count == 1);
        ensure!(single, Damaged, "a record has a count where none belongs");
        if action == Action::Sums {
            return run.iter().try_for_each(|record| {
                let field = Field::unpack(record.key)?;
                check_same_dim(field.dim(), dim)?;
                self.add(&Change { bundle: field.into(), counts: Vec::new() })
            });
        }
        let values = run.iter().map(|record| Atom::from_bytes(record.value));
        let values = values.collect::<Result<Vec<_>>>()?;
        match action {
            Action::Count => {
                self.vectors_of(&values)?;
                let counts =
                    values.into_iter().zip(run.iter().map(|record| record.count)).collect();
                self.add(&Change { bundle: Bundle::new(dim), counts })
            }
            Action::Add | Action::AddVector => {
                self.add(&self.prepare(&self.keys_of(run)?, &values, 0..run.len())?)
            }
            _ => run
                .chunks(1)
                .zip(values)
                .try_for_each(|(record, value)| self.remove(&self.keys_of(record)?, value)),
        }
    }

    fn keys_of(&self, run: &[Record<'_>]) -> Result<Keys> {
        let (keys, dim) = (run.iter().map(|record| record.key), self.field().dim());
        if matches!(run[0].action, Action::Add | Action::Remove) {
            let keys = keys.map(|key| self.settings().encoder().key_from_bytes(key));
            return keys.collect::<Result<_>>().map(Keys::Plain);
        }
        keys.clone().try_for_each(|phases| check_same_dim(phases.len(), dim))?;
        let copy = |index: usize, out: &mut [u8]| out.copy_from_slice(run[index].key);
        Ok(Keys::Vectors(Phases::build(run.len(), dim, Levels::ALL, copy)?.into()))
    }
}
