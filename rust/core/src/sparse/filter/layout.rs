//! A bundle's settings, and the false-positive rates that follow from them.
//!
//! Only exactly rounded operations are used, so every machine chooses the same sizes.

use crate::atom::View;
use crate::error::ensure;
use crate::sparse::{MAX_DIM, Space, Symbols, Vectors, first};
use crate::wire::{Reader, put_word};
use crate::{Error, Result};

/// The most indices of a vector that a bundle takes. It bounds a record of the journal.
const MAX_INDICES: usize = 1 << 24;
const LEAST_ERROR_RATE: f64 = 1e-18;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub symbols: Symbols,
    pub counting: bool,
    pub error_rate: f64,
    /// The most cells that are filled at a rate within `error_rate`.
    pub(super) limit: u64,
}

impl Layout {
    pub fn new(
        dim: usize,
        active: usize,
        seed: u64,
        error_rate: f64,
        counting: bool,
    ) -> Result<Self> {
        check_rate(error_rate)?;
        let symbols = Symbols::new(Space::sparse(dim)?, active, seed)?;
        let mut layout = Self { symbols, counting, error_rate, limit: 0 };
        layout.limit = first(1, dim as u64 + 1, |filled| layout.rate(filled) > error_rate) - 1;
        Ok(layout)
    }

    /// The least `dim`, and its `active`, that hold `items` within `error_rate`. The filled share
    /// may run five deviations high, so a bundle that is just full does not warn.
    pub fn sizes_for(items: u64, error_rate: f64) -> Result<(usize, usize)> {
        check_rate(error_rate)?;
        ensure!(items > 0, Invalid, "items must be at least 1");
        let sizes = (1..=64).map(|active: u64| {
            let stretch = first(2, MAX_DIM as u64 + 1, |stretch| {
                let (load, empty) = (items as f64 / stretch as f64, left_empty(stretch, items));
                let variance = empty * (1.0 - (1.0 + load) * empty) / (stretch * active) as f64;
                let share = 1.0 - empty + 5.0 * variance.max(0.0).sqrt();
                power(share.min(load).min(1.0), active) <= error_rate
            });
            ((stretch * active) as usize, active as usize)
        });
        sizes.min().filter(|&(dim, _)| dim <= MAX_DIM).ok_or_else(|| {
            Error::Invalid(format!(
                "{items} items at error_rate {error_rate:?} need over 2^32 cells; split them \
                 between bundles, or allow more errors"
            ))
        })
    }

    pub fn dim(&self) -> usize {
        self.symbols.space().dim()
    }

    /// The chance that a stranger finds all its cells filled.
    pub(super) fn rate(&self, filled: u64) -> f64 {
        power(filled as f64 / self.dim() as f64, self.symbols.active() as u64)
    }

    /// The number of different items that is expected to fill so many cells.
    pub(super) fn items_for(&self, filled: u64) -> u64 {
        let (dim, active) = (self.dim() as f64, self.symbols.active() as f64);
        let empty = (dim - filled as f64).max(0.5) / dim;
        // Half an item's worth of cells rounds to the nearest count.
        let kept = 1.0 - active / dim;
        let items = first(0, 1 << 40, |items| power(kept, items) * kept.sqrt() <= empty);
        items.max((filled > 0).into())
    }

    /// 1, 1.0 and True would be three items here, and are one in a set.
    #[inline(always)]
    pub fn hash(&self, item: View<'_>) -> Result<u128> {
        let is_symbol = !matches!(item, View::Bool(_) | View::Float(_));
        ensure!(is_symbol, WrongKind, "{}, not {item}", super::ITEM);
        self.symbols.hash(item)
    }

    pub fn check(&self, vectors: &Vectors) -> Result<()> {
        let (ours, theirs) = (self.dim(), vectors.space().dim());
        ensure!(ours == theirs, Invalid, "the vector has dim {theirs}, and the bundle {ours}");
        let rows = 0..vectors.width().map_or(vectors.count(), |_| vectors.count().min(1));
        for active in rows.map(|row| vectors.active(row)) {
            ensure!(active > 0, Invalid, "a vector with no active index would be in every bundle");
            ensure!(active <= MAX_INDICES, Invalid, "{active} indices are over 2^24; thin it");
        }
        Ok(())
    }

    pub(super) fn check_mergeable(&self, other: &Self) -> Result<()> {
        let settings = |Self { symbols, error_rate, .. }: &Self| {
            (symbols.space(), symbols.active(), symbols.seed(), *error_rate)
        };
        let describe = |layout| {
            let (space, active, seed, error_rate) = settings(layout);
            format!("{space}, active={active}, seed={seed}, error_rate={error_rate:?}")
        };
        ensure!(
            settings(self) == settings(other) && self.counting == other.counting,
            Invalid,
            "cannot merge a bundle with {} into one with {}; rebuild it with those",
            describe(other),
            describe(self)
        );
        Ok(())
    }

    pub(crate) fn pack(&self, out: &mut Vec<u8>) {
        let (active, rate) = (self.symbols.active() as u64, self.error_rate.to_bits());
        for word in [self.dim() as u64, active, self.symbols.seed(), rate] {
            put_word(out, word);
        }
    }

    pub(crate) fn unpack(mut reader: Reader<'_>, counting: bool) -> Result<Self> {
        let (dim, active) = (reader.size()?, reader.size()?);
        let (seed, error_rate) = (reader.word()?, f64::from_bits(reader.word()?));
        reader.finish().and_then(|()| Self::new(dim, active, seed, error_rate, counting))
    }
}

fn check_rate(error_rate: f64) -> Result<()> {
    ensure!(
        (LEAST_ERROR_RATE..=1.0).contains(&error_rate),
        Invalid,
        "error_rate must be from {LEAST_ERROR_RATE:?} to 1, not {error_rate:?}"
    );
    Ok(())
}

/// The share of `cells` that stays empty when `items` take one each.
fn left_empty(cells: u64, items: u64) -> f64 {
    power(1.0 - 1.0 / cells as f64, items)
}

/// By squaring, from the exponent's top bit down.
fn power(base: f64, exponent: u64) -> f64 {
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1.0, |power, bit| {
        if exponent >> bit & 1 == 1 { power * power * base } else { power * power }
    })
}
