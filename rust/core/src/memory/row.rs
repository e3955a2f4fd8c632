//! What one codeword of a shard stands for, and how rows are folded into a shard.

use std::sync::OnceLock;

use super::facts::{Fact, FactTable};
use super::shard::{Folder, Shard};
use crate::Result;
use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::encode::{Embedder, Key};
use crate::field::Field;
use crate::journal::{Action, Record, RecordSink};
use crate::phase::identity;
use crate::tally::Tally;

/// A row with this many distinct keys keeps its sum, so that one more key does not refold it.
const CROWD: usize = 128;
const FITS: &str = "the sum of 2^40 phasors fits a field";

#[derive(Clone, Debug)]
pub enum Row {
    /// The facts with one value whose continuous keys lie in one cell.
    Cell { value: Atom, keys: Tally<Key>, crowd_sum: OnceLock<Box<Field>> },
    /// A key that is not continuous. Its values are in the fact table.
    Key(Key),
}

impl Row {
    pub fn new(fact: &Fact, continuous: bool) -> Self {
        if !continuous {
            return Self::Key(fact.key.clone());
        }
        let keys = Tally::One(fact.key.clone(), fact.count);
        Self::Cell { value: fact.value.clone(), keys, crowd_sum: OnceLock::new() }
    }

    pub fn add(&mut self, embedder: &Embedder, fact: &Fact) {
        if let Self::Cell { keys, .. } = self {
            keys.add(fact.key.clone(), fact.count);
            self.adjust_sum(embedder, &fact.key, fact.count as i64);
        }
    }

    /// Takes away a fact that has just left `table`. Returns true if the row is then empty.
    pub fn subtract(&mut self, embedder: &Embedder, table: &FactTable, fact: &Fact) -> bool {
        self.adjust_sum(embedder, &fact.key, -(fact.count as i64));
        match self {
            Self::Cell { keys, .. } => keys.subtract(&fact.key, fact.count),
            Self::Key(key) => table.get(key).is_none(),
        }
    }

    fn adjust_sum(&mut self, embedder: &Embedder, key: &Key, copies: i64) {
        let Self::Cell { keys, crowd_sum, .. } = self else { return };
        if keys.distinct() < CROWD / 2 {
            crowd_sum.take();
        } else if let Some(sum) = crowd_sum.get_mut() {
            sum.add(&sum_of(embedder, sum.dim(), [(key, 1)].into_iter()), copies).expect(FITS);
        }
    }

    /// The key of a row that is not continuous.
    pub fn key(&self) -> &Key {
        let Self::Key(key) = self else { unreachable!("keys are not continuous") };
        key
    }

    /// How many facts the row stands for, counting copies.
    pub fn facts(&self, table: &FactTable) -> u64 {
        match self {
            Self::Cell { keys, .. } => keys.total(),
            Self::Key(key) => table.get(key).map_or(0, Tally::total),
        }
    }

    /// The row's facts, by key and then by value.
    pub fn records(&self, table: &FactTable, emit: RecordSink<'_>) -> Result<()> {
        let mut add = |key: &Key, value: &Atom, count| {
            emit(Record { action: Action::Add, key: key.bytes(), value: value.bytes(), count })
        };
        match self {
            Self::Cell { value, keys, .. } => {
                keys.iter().try_for_each(|(key, count)| add(key, value, count))
            }
            Self::Key(key) => {
                let values = table.get(key).expect("every row is in the table");
                values.iter().try_for_each(|(value, count)| add(key, value, count))
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Cell { value, keys, crowd_sum } => {
                let sum = crowd_sum.get().map_or(0, |sum| sum.nbytes());
                value.heap_bytes() + keys.heap_bytes(Key::heap_bytes) + sum
            }
            Self::Key(key) => key.heap_bytes(),
        }
    }
}

/// The field of `rows`, in the first `dim` dimensions of their keys' vectors.
pub fn fold(embedder: &Embedder, dim: usize, rows: &[Row]) -> Shard {
    let mut folder = Folder::new(dim);
    if let [Row::Key(_), ..] = rows {
        let mut vectors = Buffer::scratch(rows.len() * dim);
        embedder.write_each(rows.iter().map(Row::key), dim, &mut vectors);
        vectors.chunks(dim).for_each(|phases| folder.add_vector(phases, 1));
        return folder.finish();
    }
    let mut phases = Buffer::scratch(dim);
    for row in rows {
        let (key, count) = match row {
            Row::Key(key) => (key, 1),
            Row::Cell { keys: Tally::One(key, count), .. } => (key, *count),
            Row::Cell { keys, crowd_sum, .. } => {
                let sum = || sum_of(embedder, dim, keys.iter());
                if keys.distinct() >= CROWD {
                    folder.add_sum(crowd_sum.get_or_init(|| Box::new(sum())));
                } else {
                    folder.add_sum(&sum());
                }
                continue;
            }
        };
        embedder.write(key, &mut phases);
        folder.add_vector(&phases, count);
    }
    folder.finish()
}

fn sum_of<'a>(
    embedder: &Embedder,
    dim: usize,
    members: impl Iterator<Item = (&'a Key, u64)>,
) -> Field {
    let (mut sum, mut phases) = (Field::zeros(dim), Buffer::scratch(dim));
    for (key, count) in members {
        embedder.write(key, &mut phases);
        sum.add_binding([&phases, identity(dim)], 0..dim, count as i64).expect(FITS);
    }
    sum
}
