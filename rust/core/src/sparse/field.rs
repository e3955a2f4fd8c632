//! An exact sum of block codes.

use std::iter::zip;

use super::counts::{Count, Counts, find, highest, on_counts, salt};
use super::{Space, Vectors};
use crate::Result;
use crate::error::ensure;
use crate::kernels::vectorised;
use crate::quick::mix;

/// Keeps a row's sum within 64 bits, and the field's energy within 128.
const MAX_COUNT: u64 = 1 << 40;

#[derive(Clone, Debug)]
pub struct BlockField {
    space: Space,
    pub(super) counts: Counts,
    /// No count is larger in magnitude. It proves headroom without a pass over the counts.
    bound: u64,
}

impl PartialEq for BlockField {
    fn eq(&self, other: &Self) -> bool {
        self.space == other.space && self.counts() == other.counts()
    }
}

impl BlockField {
    pub fn new(blocks: usize, counts: &[i64]) -> Result<Self> {
        let space = Space::blocked(counts.len(), blocks)?;
        let bound = counts.iter().map(|count| count.unsigned_abs()).fold(0, u64::max);
        ensure!(bound <= MAX_COUNT, Overflow, "a count of {bound} is over the limit of 2^40");
        Ok(Self { space, counts: Counts::new(counts, bound)?, bound })
    }

    pub fn of(vectors: &Vectors) -> Result<Self> {
        let (space, bound) = (vectors.space, vectors.count() as u64);
        ensure!(
            space.blocks.is_some(),
            WrongKind,
            "a BlockField sums block codes, not sparse vectors"
        );
        Ok(Self { space, counts: Counts::of(vectors)?, bound })
    }

    pub fn space(&self) -> Space {
        self.space
    }

    pub fn counts(&self) -> Vec<i64> {
        self.counts.to_vec()
    }

    pub fn blocks(&self) -> usize {
        self.space.dim / self.space.block_len()
    }

    /// This plus `other` times `sign`, which is 1 or -1.
    pub fn plus(&self, other: &Self, sign: i64) -> Result<Self> {
        self.space.check_same(other.space)?;
        let bound = self.bound + other.bound;
        let counts = self.counts.plus(&other.counts, sign, bound)?;
        if bound > MAX_COUNT {
            return Self::new(self.blocks(), &counts.to_vec());
        }
        Ok(Self { space: self.space, counts, bound })
    }

    /// Every term bound to one row of `keys`, or with it unbound.
    pub fn turned(&self, keys: &Vectors, row: usize, backwards: bool) -> Result<Self> {
        self.space.check_same(keys.space)?;
        let (mut turned, len) = (self.clone(), self.space.block_len());
        on_counts!(&mut turned.counts, all => {
            for (block, index) in zip(all.chunks_mut(len), keys.sorted(row)) {
                let position = index as usize % len;
                if backwards { block.rotate_left(position) } else { block.rotate_right(position) }
            }
        });
        Ok(turned)
    }

    pub fn permute(&self, shift: i64) -> Self {
        let (mut moved, steps) = (self.clone(), shift.rem_euclid(self.blocks() as i64) as usize);
        on_counts!(&mut moved.counts, all => all.rotate_right(steps * self.space.block_len()));
        moved
    }

    /// The code of each block's highest count.
    pub fn normalize(&self) -> Result<Vectors> {
        Vectors::build(self.space, 1, self.blocks(), |_, row| {
            row.resize(self.blocks(), 0);
            on_counts!(&self.counts, all => winners(all, row));
            Ok(())
        })
    }

    /// About how many copies of each vector it holds.
    pub fn similarity(&self, vectors: &Vectors) -> Result<Vec<f64>> {
        self.space.check_same(vectors.space)?;
        let (total, dim) = (on_counts!(&self.counts, all => total(all)), self.space.dim);
        let sums = self.sums_over(vectors)?.into_iter();
        Ok(sums.map(|sum| copies(sum, self.blocks(), total, dim)).collect())
    }

    /// For each code, the sum of the counts at its indices.
    pub(super) fn sums_over(&self, codes: &Vectors) -> Result<Vec<i64>> {
        let sets = codes.unblocked()?;
        Ok(on_counts!(&self.counts, all => sets.sums_of(all, i64::from)))
    }
}

pub(super) fn total<C: Count>(counts: &[C]) -> i64 {
    counts.iter().map(|&count| count.into()).sum()
}

/// Writes the index of each block's highest count. Of several, the lowest hash wins.
fn winners<C: Count>(counts: &[C], out: &mut [u32]) {
    let (len, salt) = (counts.len() / out.len(), salt(counts));
    vectorised(
        #[inline(always)]
        || {
            for (at, (block, winner)) in zip(counts.chunks_exact(len), out).enumerate() {
                let mut best = (u64::MAX, 0);
                find(block, highest(block), |position| {
                    let index = (at * len + position) as u32;
                    let rank = mix(salt, index);
                    best = std::hint::select_unpredictable(rank <= best.0, (rank, index), best);
                });
                *winner = best.1;
            }
        },
    );
}

/// How far `sum`, over `active` of `dim` weights with this `total`, is above chance. One copy of
/// those indices among the weights gives 1.
pub(super) fn copies(sum: i64, active: usize, total: i64, dim: usize) -> f64 {
    let (active, dim) = (active as f64, dim as f64);
    let scale = active * (dim - active);
    if scale == 0.0 { 0.0 } else { (sum as f64 * dim - active * total as f64) / scale }
}
