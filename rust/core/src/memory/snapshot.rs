//! A holographic memory as it is stored: its settings, its snapshot, and the replay of its journal.

use std::sync::Arc;

use super::holographic::Sums;
use super::{Change, Holographic, Keys, Kind, OnePage, Settings};
use crate::Result;
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::error::ensure;
use crate::field::Field;
use crate::journal::{Action, Log, Record, RecordSink};
use crate::phase::{Levels, Phases, check_same_dim};
use crate::quantized::Quantized;
use crate::spread::Spread;
use crate::wire::Reader;

/// Flags in the byte that gives the kind of memory.
const SPREAD: u8 = 0x20;
const QUANTIZED: u8 = 0x40;
const SOLVED: u8 = 0x80;

/// The records of a field unless it is all zeros, then of the count of each value, in order.
pub(super) fn snapshot<'a>(
    field: Option<&Field>,
    counts: impl Iterator<Item = (&'a Atom, &'a u64)>,
    emit: RecordSink<'_>,
) -> Result<()> {
    if let Some(field) = field.filter(|field| !field.is_zero()) {
        emit(Record { action: Action::Sums, key: &field.pack(), value: &[], count: 1 })?;
    }
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.into_iter().try_for_each(|(value, &count)| {
        emit(Record { action: Action::Count, key: &[], value: value.bytes(), count })
    })
}

impl OnePage for Holographic {
    fn kind(&self) -> Kind {
        if self.frozen { Kind::Frozen } else { Kind::Holographic }
    }

    fn starts_filled(&self) -> bool {
        self.quantized().is_some()
    }

    fn swap_log(&mut self, log: Option<Log>) -> Option<Log> {
        std::mem::replace(&mut self.log, log)
    }

    fn clear(&mut self) -> Result<()> {
        self.forget_facts();
        Ok(())
    }

    fn pack(&self, out: &mut Vec<u8>) -> u8 {
        self.settings().pack(out);
        let mut flags = if self.solved { SOLVED } else { 0 };
        if self.spread != Spread::FLAT {
            self.spread.pack(out);
            flags |= SPREAD;
        }
        if let Some(quantized) = self.quantized() {
            quantized.pack(out);
            flags |= QUANTIZED;
        }
        out.extend(self.declared().iter().flat_map(|book| book.pack()));
        flags
    }

    fn records(&self, emit: RecordSink<'_>) -> Result<()> {
        let field = if let Sums::Exact(field) = &self.sums { Some(field) } else { None };
        snapshot(field, self.counts.iter(), emit)
    }

    fn replay(&mut self, run: &[Record<'_>]) -> Result<()> {
        let (action, dim) = (run[0].action, self.dim());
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
                let counts = values.into_iter().zip(run.iter().map(|record| record.count));
                self.add_counts(&counts.collect::<Vec<_>>())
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
}

impl Holographic {
    pub(super) fn unpack(mut reader: Reader<'_>, flags: u8, frozen: bool) -> Result<Self> {
        let known = if frozen { SPREAD | QUANTIZED | SOLVED } else { SPREAD };
        ensure!(flags & !known == 0, Damaged, "this kind of memory cannot have the flags {flags}");
        let settings = Settings::unpack(&mut reader)?;
        let spread = if flags & SPREAD != 0 { Spread::unpack(&mut reader)? } else { Spread::FLAT };
        let dim = settings.embedder.dim;
        let quantized = (flags & QUANTIZED != 0).then(|| Quantized::unpack(&mut reader, dim));
        let quantized = quantized.transpose()?;
        let declared = (!reader.is_empty()).then(|| Codebook::unpack(reader.0).map(Arc::new));
        let mut memory = Self::new(settings, declared.transpose()?, spread)?;
        (memory.frozen, memory.solved) = (frozen, flags & SOLVED != 0);
        if let Some(quantized) = quantized {
            memory.sums = Sums::Quantized(Arc::new(quantized));
        }
        Ok(memory)
    }

    fn keys_of(&self, run: &[Record<'_>]) -> Result<Keys> {
        let (keys, dim) = (run.iter().map(|record| record.key), self.dim());
        if matches!(run[0].action, Action::Add | Action::Remove) {
            let keys = keys.map(|key| self.settings().encoder().key_from_bytes(key));
            return keys.collect::<Result<_>>().map(Keys::Plain);
        }
        keys.clone().try_for_each(|phases| check_same_dim(phases.len(), dim))?;
        let copy = |index: usize, out: &mut [u8]| out.copy_from_slice(run[index].key);
        Ok(Keys::Vectors(Phases::build(run.len(), dim, Levels::ALL, copy)?.into()))
    }
}
