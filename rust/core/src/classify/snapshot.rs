//! A classifier as it is stored: its settings, and one record for each class.

use super::{Classifier, Readable, Recipe, Solver};
use crate::Result;
use crate::atom::Atom;
use crate::error::ensure;
use crate::field::Field;
use crate::journal::{Action, Log, Record, RecordSink};
use crate::memory::{Kind, OnePage};
use crate::phase::check_same_dim;
use crate::wire::{Reader, put_bytes, put_word};

const SOLVED: u8 = 0x80;

impl OnePage for Classifier {
    fn kind(&self) -> Kind {
        Kind::Classifier
    }

    fn pack(&self, out: &mut Vec<u8>) -> u8 {
        let Recipe { dim, seed, width, ref ranges } = *self.encoding.recipe();
        let head = [dim as u64, seed, width.to_bits(), ranges.len() as u64];
        let ends = ranges.as_flattened().iter().map(|end| end.to_bits());
        let solver = self.solver.iter().flat_map(|how| [how.alpha.to_bits(), how.landmarks]);
        head.into_iter().chain(ends).chain(solver).for_each(|word| put_word(out, word));
        self.names.iter().for_each(|name| put_bytes(out, name.bytes()));
        if self.solver.is_some() { SOLVED } else { 0 }
    }

    /// A file's classifier takes no writes, so there is nothing to note.
    fn swap_log(&mut self, _: Option<Log>) -> Option<Log> {
        None
    }

    fn clear(&mut self) -> Result<()> {
        self.classes.clear();
        self.total = 0;
        Ok(())
    }

    fn records(&self, emit: RecordSink<'_>) -> Result<()> {
        self.classes.iter().try_for_each(|(label, class)| {
            let mut key = Vec::new();
            class.fields().for_each(|one| put_bytes(&mut key, &one.field.pack()));
            emit(Record {
                action: Action::Sums,
                key: &key,
                value: label.bytes(),
                count: class.rows,
            })
        })
    }

    fn replay(&mut self, run: &[Record<'_>]) -> Result<()> {
        for &Record { action, key, value, count } in run {
            ensure!(action == Action::Sums, Damaged, "a classifier has only records of sums");
            let (label, mut reader, dim) = (Atom::from_bytes(value)?, Reader(key), self.dim());
            let is_next = self.classes.keys().next_back() < Some(&label);
            ensure!(is_next, Damaged, "the class {label} is out of order");
            let mut field = || {
                let field = Field::unpack(reader.bytes()?)?;
                check_same_dim(dim, field.dim()).map(|()| field)
            };
            self.change(&label, &field()?.into(), count, true)?;
            let weights = self.solver.map(|_| field()).transpose()?.map(Readable::new);
            self.classes.entry(label).and_modify(|class| class.weights = weights);
            reader.finish()?;
        }
        Ok(())
    }
}

impl Classifier {
    pub(crate) fn unpack(mut reader: Reader<'_>, flags: u8) -> Result<Self> {
        ensure!(flags & !SOLVED == 0, Damaged, "a classifier has no flags {flags:#x}");
        let float = |reader: &mut Reader<'_>| reader.word().map(f64::from_bits);
        let (dim, seed, width) = (reader.size()?, reader.word()?, float(&mut reader)?);
        let ranges = (0..reader.size()?).map(|_| Ok([float(&mut reader)?, float(&mut reader)?]));
        let recipe = Recipe { dim, seed, width, ranges: ranges.collect::<Result<_>>()? };
        let solver = match flags {
            SOLVED => Some(Solver { alpha: float(&mut reader)?, landmarks: reader.word()? }),
            _ => None,
        };
        let mut names = Vec::new();
        while !reader.is_empty() {
            names.push(Atom::from_bytes(reader.bytes()?)?);
        }
        Ok(Self { solver, ..Self::new(recipe, names)? })
    }
}
