//! An exact sum of block codes.

use std::cmp::Reverse;
use std::iter::zip;

use super::vote::salt;
use super::{Space, Vectors};
use crate::error::ensure;
use crate::quick::mix;
use crate::{Error, Result};

/// Keeps a row's sum within 64 bits, and the field's energy within 128.
const MAX_COUNT: u64 = 1 << 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockField {
    space: Space,
    counts: Vec<i64>,
}

impl BlockField {
    pub fn new(blocks: usize, counts: Vec<i64>) -> Result<Self> {
        let space = Space::blocked(counts.len(), blocks)?;
        let peak = counts.iter().map(|count| count.unsigned_abs()).fold(0, u64::max);
        ensure!(peak <= MAX_COUNT, Overflow, "a count of {peak} is over the limit of 2^40");
        Ok(Self { space, counts })
    }

    pub fn of(vectors: &Vectors) -> Result<Self> {
        let Some(blocks) = vectors.space.blocks else {
            return Err(Error::WrongKind(
                "a BlockField sums block codes, not sparse vectors".into(),
            ));
        };
        let mut counts = vec![0; vectors.space.dim];
        vectors.tally(&mut counts);
        Self::new(blocks, counts)
    }

    pub fn space(&self) -> Space {
        self.space
    }

    pub fn counts(&self) -> &[i64] {
        &self.counts
    }

    pub fn blocks(&self) -> usize {
        self.space.dim / self.space.block_len()
    }

    /// This plus `other` times `sign`, which is 1 or -1.
    pub fn plus(&self, other: &Self, sign: i64) -> Result<Self> {
        self.space.check_same(other.space)?;
        let sums = zip(&self.counts, &other.counts).map(|(a, b)| a + sign * b);
        Self::new(self.blocks(), sums.collect())
    }

    /// Every term bound to one row of `keys`, or with it unbound.
    pub fn turned(&self, keys: &Vectors, row: usize, backwards: bool) -> Result<Self> {
        self.space.check_same(keys.space)?;
        let (mut turned, len) = (self.clone(), self.space.block_len());
        for (block, index) in zip(turned.counts.chunks_mut(len), keys.sorted(row)) {
            let position = index as usize % len;
            if backwards { block.rotate_left(position) } else { block.rotate_right(position) }
        }
        Ok(turned)
    }

    pub fn permute(&self, shift: i64) -> Self {
        let (mut moved, steps) = (self.clone(), shift.rem_euclid(self.blocks() as i64) as usize);
        moved.counts.rotate_right(steps * self.space.block_len());
        moved
    }

    /// The code of each block's highest count.
    pub fn normalize(&self) -> Result<Vectors> {
        let (salt, len) = (salt(zip(0.., self.counts.iter().copied())), self.space.block_len());
        Vectors::build(self.space, 1, self.blocks(), |_, row| {
            let rank = |&index: &u32| (Reverse(self.counts[index as usize]), mix(salt, index));
            let starts = (0..self.space.dim as u32).step_by(len);
            row.extend(starts.filter_map(|start| (start..start + len as u32).min_by_key(rank)));
            Ok(())
        })
    }

    /// About how many copies of each vector it holds.
    pub fn similarity(&self, vectors: &Vectors) -> Result<Vec<f64>> {
        self.space.check_same(vectors.space)?;
        let (total, dim) = (self.counts.iter().sum::<i64>(), self.space.dim);
        let sums = vectors.sums_of(&self.counts, i64::from).into_iter();
        Ok(sums.map(|sum| copies(sum, self.blocks(), total, dim)).collect())
    }
}

/// How far `sum`, over `active` of `dim` weights with this `total`, is above chance. One copy of
/// those indices among the weights gives 1.
pub(super) fn copies(sum: i64, active: usize, total: i64, dim: usize) -> f64 {
    let (active, dim) = (active as f64, dim as f64);
    let scale = active * (dim - active);
    if scale == 0.0 { 0.0 } else { (sum as f64 * dim - active * total as f64) / scale }
}
