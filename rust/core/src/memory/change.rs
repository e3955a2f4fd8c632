//! What a write will add to a holographic memory, worked out before anything changes.

use std::ops::Range;

use super::{Holographic, Keys};
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::encode::Embedder;
use crate::error::ensure;
use crate::field::Bundle;
use crate::phase::{Levels, Rows, check_same_dim, write_symbol};
use crate::spread::Spread;
use crate::{Error, Result};

/// Facts that are encoded and summed, ready to be added or removed in one step.
pub struct Change {
    pub(super) bundle: Bundle,
    /// A value may be listed many times.
    pub(super) counts: Vec<(Atom, u64)>,
}

impl Change {
    pub fn total(&self) -> u64 {
        self.counts.iter().fold(0, |total, &(_, count)| count.saturating_add(total))
    }

    pub fn absorb(&mut self, other: Self) -> Result<()> {
        self.counts.extend(other.counts);
        self.bundle.absorb(&other.bundle, 1)
    }
}

/// The vectors of a batch of values.
pub(super) enum Values<'a> {
    Entries(&'a Codebook, Vec<usize>),
    Symbols(&'a Embedder, &'a [Atom]),
}

impl Rows for Values<'_> {
    fn count(&self) -> usize {
        match self {
            Self::Entries(_, indices) => indices.len(),
            Self::Symbols(_, values) => values.len(),
        }
    }

    fn dim(&self) -> usize {
        match self {
            Self::Entries(book, _) => book.dim(),
            Self::Symbols(embedder, _) => embedder.dim,
        }
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        match self {
            Self::Entries(book, indices) => book.row(indices[index], scratch),
            Self::Symbols(embedder, values) => {
                write_symbol(&values[index], embedder.seed, Levels::ALL, scratch);
                scratch
            }
        }
    }
}

impl Holographic {
    /// Encodes the facts in `range`, changing nothing yet.
    pub fn prepare(&self, keys: &Keys, values: &[Atom], range: Range<usize>) -> Result<Change> {
        assert_eq!(keys.count(), values.len());
        let values = &values[range.clone()];
        let bundle = keys.with_rows(&self.settings().embedder, |keys| {
            check_same_dim(keys.dim(), self.dim())?;
            Bundle::of_bindings(keys, range, Some(&self.vectors_of(values)?), self.spread)
        })?;
        Ok(Change { bundle, counts: values.iter().map(|value| (value.clone(), 1)).collect() })
    }

    pub(super) fn vectors_of<'a>(&'a self, values: &'a [Atom]) -> Result<Values<'a>> {
        let Some(book) = self.declared() else {
            return Ok(Values::Symbols(&self.settings().embedder, values));
        };
        let index = |value| {
            book.index(value).ok_or_else(|| {
                Error::Invalid(format!(
                    "{value} is not a declared value; add it to values=, or leave values= out"
                ))
            })
        };
        Ok(Values::Entries(book, values.iter().map(index).collect::<Result<_>>()?))
    }

    /// All that this memory holds, as a change to `other`.
    pub fn change_for(&self, other: &Self) -> Result<Change> {
        other.settings().check_mergeable(self.settings())?;
        let describe = |spread: Spread| {
            format!("ladder_db={} and coupling={}", spread.ladder_db(), spread.blocks())
        };
        if self.spread != other.spread {
            let (ours, theirs) = (describe(self.spread), describe(other.spread));
            return Err(Error::Invalid(format!(
                "cannot merge a memory with {ours} into one with {theirs}; rebuild it with {theirs}"
            )));
        }
        ensure!(
            self.declared() == other.declared(),
            Invalid,
            "cannot merge memories whose values have different codebooks; give both the same values="
        );
        let counts = self.counts.iter().map(|(value, &count)| (value.clone(), count)).collect();
        Ok(Change { bundle: self.field().into_owned().into(), counts })
    }
}
