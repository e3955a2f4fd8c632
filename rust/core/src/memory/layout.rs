//! How a growing memory's settings cut its facts into rows and shards.

use super::Settings;
use super::address::{Address, Coordinates};
use super::facts::Fact;
use super::row::fold;
use super::shard::{MAX_ROWS, Shard};
use super::trie::Leaf;
use crate::encode::{Embedder, Encoder, FRACTION_BITS, Key};
use crate::kernels::BLOCK;

/// Dimensions for each row of a full shard of continuous keys. Crosstalk is at most 1/16 of a fact.
const DIMS_PER_CELL: usize = 128;
/// Other keys need fewer, because their second pass makes up for them.
const DIMS_PER_KEY: usize = 64;
/// A cue may have only one of a record's fields. That then stands six deviations high.
const DIMS_PER_FIELD: usize = 24;

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub embedder: &'a Embedder,
    /// The dimensions of a shard. Symbols have none, since no symbol is near another.
    pub dim: usize,
    pub axes: usize,
}

/// Addresses are unsigned, so positions are moved clear of zero.
pub fn raised(position: &[i128]) -> Coordinates {
    position.iter().map(|coordinate| (coordinate + (1 << 100)) as u128).collect()
}

impl<'a> Layout<'a> {
    pub fn of(settings: &'a Settings) -> Self {
        let embedder = &settings.embedder;
        let dim = if embedder.encoder == Encoder::Symbol { 0 } else { embedder.dim };
        Self { embedder, dim: dim / BLOCK * BLOCK, axes: embedder.encoder.axes() }
    }

    pub fn rows_per_shard(self) -> usize {
        let dims_per_row = match &self.embedder.encoder {
            Encoder::Symbol => return MAX_ROWS,
            Encoder::Record(fields) => DIMS_PER_KEY.max(DIMS_PER_FIELD * fields.len()),
            encoder if encoder.is_scanned() => DIMS_PER_KEY,
            _ => DIMS_PER_CELL,
        };
        (self.dim / dims_per_row).clamp(1, MAX_ROWS)
    }

    /// The width of a cell, less one step. From corner to corner it is at most a resolution.
    pub fn cell_mask(self) -> u128 {
        // Each halving of the cell makes up for four times the axes.
        let halvings = self.axes.next_power_of_two().ilog2().div_ceil(2).max(1);
        (1 << (FRACTION_BITS - halvings)) - 1
    }

    pub fn point(self, key: &Key) -> Coordinates {
        raised(&self.embedder.encoder.position(key))
    }

    pub fn address(self, fact: &Fact) -> Address {
        let (mut corner, mask) = (self.point(&fact.key), self.cell_mask());
        corner.iter_mut().for_each(|coordinate| *coordinate &= !mask);
        Address::new(corner, if self.axes > 0 { fact.value.bytes() } else { fact.key.bytes() })
    }

    /// The leaf's field, which is folded now if it is out of date.
    pub fn shard(self, leaf: &Leaf) -> &Shard {
        leaf.shard.get_or_init(|| fold(self.embedder, self.dim, &leaf.rows))
    }
}
