//! Codewords that one fast Walsh-Hadamard transform scores all at once.

use std::iter::zip;

use crate::Result;
use crate::atom::Atom;
use crate::hash::hasher;
use crate::kernels::{self, BLOCK, vectorised};
use crate::phase::{Levels, Phases, Rows};
use crate::probe::Probe;

#[derive(Debug)]
pub struct Walsh {
    pub seed: u64,
    /// The rows in a block, and so the period of their signs. A power of two.
    period: usize,
    /// One mask for each block of rows.
    masks: Phases,
}

/// Half a turn where the row and the column share an odd number of bits.
const fn sign(row: usize, column: usize) -> u8 {
    ((row & column).count_ones() << 7) as u8
}

static CORNER: [[u8; BLOCK]; BLOCK] = {
    let mut signs = [[0; BLOCK]; BLOCK];
    let mut i = 0;
    while i < BLOCK * BLOCK {
        signs[i / BLOCK][i % BLOCK] = sign(i / BLOCK, i % BLOCK);
        i += 1;
    }
    signs
};

impl Walsh {
    pub fn new(labels: &[Atom], dim: usize, seed: u64, levels: Levels) -> Result<Self> {
        // Rows are orthogonal only over whole periods, so a search skips what is left over.
        // That is nothing if the period divides `dim`, and otherwise under an eighth.
        let longest = 1 << dim.trailing_zeros().max((dim / 8).max(1).ilog2());
        let period = labels.len().next_power_of_two().min(longest);
        // Masks depend on the labels, or two books with one seed would share their vectors.
        let mut name = hasher("labels");
        for label in labels {
            name.update(&(label.bytes().len() as u32).to_le_bytes()).update(label.bytes());
        }
        let name = name.finalize();
        let masks = Phases::build(labels.len().div_ceil(period), dim, levels, |block, out| {
            let label = [&name.as_bytes()[..], &(block as u64).to_le_bytes()].concat();
            levels.draw("mask", seed, &label, out);
        })?;
        Ok(Self { seed, period, masks })
    }

    pub fn period(&self) -> usize {
        self.period
    }

    pub fn mask(&self, block: usize) -> &[u8] {
        self.masks.get(block)
    }

    pub fn span(&self) -> usize {
        self.masks.dim() / self.period * self.period
    }

    pub fn nbytes(&self) -> usize {
        self.masks.bytes().len()
    }

    pub fn write(&self, index: usize, out: &mut [u8]) {
        let (row, mask) = (index % self.period, self.masks.get(index / self.period));
        let (blocks, tail) = out.as_chunks_mut::<BLOCK>();
        let signs = CORNER[row % BLOCK];
        vectorised(
            #[inline(always)]
            || {
                for (at, (out, mask)) in zip(blocks, mask.as_chunks::<BLOCK>().0).enumerate() {
                    let flip = sign(row / BLOCK, at);
                    *out = std::array::from_fn(|d| mask[d] ^ signs[d] ^ flip);
                }
            },
        );
        for (out, d) in zip(tail, mask.len() / BLOCK * BLOCK..) {
            *out = mask[d] ^ sign(row, d);
        }
    }

    /// The length of the working space that [`Walsh::score`] needs.
    pub fn scores_len(&self) -> usize {
        self.masks.count() * self.period + BLOCK
    }

    /// Leaves in `scores[i]` the probe's inner product with entry `i` bound to `key`.
    pub fn score(&self, probe: &Probe, key: &[u8], scores: &mut [i32]) {
        let key = &key[probe.dims()];
        for block in 0..self.masks.count() {
            // The first rows of a longer transform are those of a shorter one.
            let bins = &mut scores[block * self.period..][..self.period.max(BLOCK)];
            kernels::fold_phasors(bins, &probe.pairs, key, &self.mask(block)[probe.dims()]);
            kernels::walsh(bins);
        }
    }
}
