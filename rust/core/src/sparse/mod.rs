//! The sparse substrate: vectors that are sets of indices, and block codes.

mod bind;
mod book;
mod compare;
mod counts;
mod field;
pub mod filter;
mod holders;
mod index;
mod symbols;
#[cfg(test)]
mod tests;
mod vectors;
mod vote;

use std::fmt;

pub use bind::Method;
pub use book::{Book, Noisy};
pub use compare::Keep;
pub use field::BlockField;
pub use symbols::Symbols;
pub use vectors::Vectors;

use crate::Result;
use crate::error::ensure;
use crate::phase;

/// An index fits 32 bits.
pub const MAX_DIM: usize = 1 << 32;
/// The most indices of a vector that is drawn or hashed.
pub const MAX_ACTIVE: usize = 1 << 16;

/// Where vectors live. With `blocks`, each has one index in every block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Space {
    dim: usize,
    blocks: Option<usize>,
}

impl Space {
    pub fn sparse(dim: usize) -> Result<Self> {
        ensure!((2..=MAX_DIM).contains(&dim), Invalid, "dim must be from 2 to 2^32, not {dim}");
        Ok(Self { dim, blocks: None })
    }

    pub fn blocked(dim: usize, blocks: usize) -> Result<Self> {
        phase::check_dim(dim)?;
        ensure!(
            (1..=MAX_ACTIVE).contains(&blocks),
            Invalid,
            "blocks must be from 1 to {MAX_ACTIVE}, not {blocks}"
        );
        ensure!(
            dim.is_multiple_of(blocks) && dim > blocks,
            Invalid,
            "dim {dim} does not cut into {blocks} equal blocks of at least 2 positions"
        );
        Ok(Self { dim, blocks: Some(blocks) })
    }

    pub fn dim(self) -> usize {
        self.dim
    }

    pub fn blocks(self) -> Option<usize> {
        self.blocks
    }

    /// The positions in a block.
    pub fn block_len(self) -> usize {
        self.dim / self.blocks.unwrap_or(1)
    }

    fn check_same(self, other: Self) -> Result<()> {
        ensure!(
            self.blocks.is_some() == other.blocks.is_some(),
            WrongKind,
            "sparse vectors and block codes do not mix; SparseVector(v.indices, v.dim) converts"
        );
        ensure!(self == other, Invalid, "the vectors differ: one has {self}, another {other}");
        Ok(())
    }
}

/// The least number in `low..high` that `is_enough`, or else `high`.
fn first(mut low: u64, mut high: u64, is_enough: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_enough(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dim={}", self.dim)?;
        self.blocks.iter().try_for_each(|blocks| write!(f, ", blocks={blocks}"))
    }
}
