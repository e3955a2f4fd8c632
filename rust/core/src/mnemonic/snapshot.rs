//! Mnemonics as they are stored: their settings, their snapshot, and the replay of their journal.

use std::sync::Arc;

use super::{Design, Example, Family, Label, Lexicon, Mnemonics, Space};
use crate::atom::Atom;
use crate::error::ensure;
use crate::journal::{Action, Log, Record, RecordSink};
use crate::memory::{Kind, OnePage};
use crate::wire::{Reader, put_bytes, put_word};
use crate::{Error, Result};

impl OnePage for Mnemonics {
    fn kind(&self) -> Kind {
        if self.design.is_collection { Kind::Mnemonics } else { Kind::Mnemonic }
    }

    fn pack(&self, out: &mut Vec<u8>) -> u8 {
        let Space { dim, seed, hop } = self.design.space;
        [dim as u64, seed, hop].into_iter().for_each(|word| put_word(out, word));
        self.design.lexicon.iter().for_each(|lexicon| lexicon.pack(out));
        0
    }

    fn swap_log(&mut self, log: Option<Log>) -> Option<Log> {
        std::mem::replace(&mut self.log, log)
    }

    fn clear(&mut self) -> Result<()> {
        *self = Self::new(self.design.clone());
        Ok(())
    }

    fn records(&self, emit: RecordSink<'_>) -> Result<()> {
        self.families.iter().try_for_each(|(label, family)| {
            let (key, value) = (&family.pack(), label_bytes(label));
            emit(Record { action: Action::Sums, key, value, count: 1 })
        })
    }

    fn replay(&mut self, run: &[Record<'_>]) -> Result<()> {
        let (action, space) = (run[0].action, self.design.space);
        let is_single = run.iter().all(|record| record.count == 1);
        ensure!(is_single, Damaged, "a record has a count where none belongs");
        match action {
            Action::Sums => run.iter().try_for_each(|record| {
                let family = Family::unpack(space, Reader(record.key))?;
                self.change(&read_label(record.value)?, &family, true)
            }),
            Action::Add | Action::Remove => {
                run.chunk_by(|a, b| a.value == b.value).try_for_each(|run| {
                    let examples = run.iter().map(|record| {
                        let mut reader = Reader(record.key);
                        Example::unpack(reader.bytes()?, reader.0)
                    });
                    let sum = Family::of(space, &examples.collect::<Result<Vec<_>>>()?)?;
                    self.change(&read_label(run[0].value)?, &sum, action == Action::Add)
                })
            }
            _ => Err(Error::Damaged(format!("a mnemonic has no record of kind {}", action as u8))),
        }
    }
}

impl Mnemonics {
    pub(crate) fn unpack(mut reader: Reader<'_>, is_collection: bool) -> Result<Self> {
        let space = Space::new(reader.size()?, reader.word()?, reader.word()?)?;
        let lexicon = (!reader.is_empty()).then(|| Lexicon::unpack(reader).map(Arc::new));
        Ok(Self::new(Design { space, is_collection, lexicon: lexicon.transpose()? }))
    }

    pub(super) fn note_snapshot(&self, log: &mut Log) {
        let noted = self.records(&mut |record| {
            log.push(record);
            Ok(())
        });
        noted.expect("the sink cannot fail");
    }
}

pub(super) fn note(log: &mut Log, label: &Label, example: &Example, adds: bool) {
    let ([situation, procedure], mut key) = (example.pack(), Vec::new());
    put_bytes(&mut key, &situation);
    key.extend(procedure);
    let action = if adds { Action::Add } else { Action::Remove };
    log.push(Record { action, key: &key, value: label_bytes(label), count: 1 });
}

fn label_bytes(label: &Label) -> &[u8] {
    label.as_ref().map_or(&[], Atom::bytes)
}

fn read_label(bytes: &[u8]) -> Result<Label> {
    (!bytes.is_empty()).then(|| Atom::from_bytes(bytes)).transpose()
}
