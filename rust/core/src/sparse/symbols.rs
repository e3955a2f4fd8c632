//! Where vectors come from: a label's hash, or a seed.

use std::iter::zip;

use super::index::{Index, Marks, NARROW_DIM};
use super::{MAX_ACTIVE, Space, Vectors};
use crate::Result;
use crate::atom::{Atom, View};
use crate::error::ensure;
use crate::quick::{QuickHasher, below};

/// Gives each label `active` indices: one in each of as many stretches of the dimensions. So
/// they differ with no need to check, and a block code is the same thing.
#[derive(Clone, Copy, Debug)]
pub struct Symbols {
    space: Space,
    active: usize,
    seed: u64,
    hasher: QuickHasher,
    /// The length of a stretch, and how many at the start have one more.
    stretch: (usize, usize),
}

impl Symbols {
    pub fn new(space: Space, active: usize, seed: u64) -> Result<Self> {
        let symbols = Self::with_purpose("sparse", space, active, seed)?;
        // Labels meet more often in short stretches, which shows if there are many very short ones.
        let (len, longer) = symbols.stretch;
        ensure!(
            longer == 0 || 4 * active <= len.saturating_pow(5),
            Invalid,
            "with {space}, unrelated labels of {active} indices would be alike; use fewer, or a \
             number that divides dim"
        );
        Ok(symbols)
    }

    fn with_purpose(purpose: &str, space: Space, active: usize, seed: u64) -> Result<Self> {
        let most = MAX_ACTIVE.min(space.dim / 2);
        ensure!(
            (1..=most).contains(&active),
            Invalid,
            "with {space}, active must be from 1 to {most}, not {active}"
        );
        let hasher = QuickHasher::new(purpose, &[&seed.to_le_bytes()]);
        Ok(Self { space, active, seed, hasher, stretch: (space.dim / active, space.dim % active) })
    }

    pub fn space(&self) -> Space {
        self.space
    }

    pub fn active(&self) -> usize {
        self.active
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    #[inline(always)]
    pub fn hash(&self, label: View<'_>) -> Result<u128> {
        self.hasher.hash(label)
    }

    /// In ascending order.
    #[inline(always)]
    pub(super) fn indices(&self, hash: u128) -> impl Iterator<Item = u32> + use<> {
        let ((len, longer), mut start) = (self.stretch, 0);
        zip(0..self.active, words(hash)).map(move |(stretch, word)| {
            let len = len + usize::from(stretch < longer);
            start += len;
            (start - len + below(word, len)) as u32
        })
    }

    pub fn vectors(&self, labels: &[Atom]) -> Result<Vectors> {
        Vectors::build(self.space, labels.len(), self.active, |index, row| {
            row.extend(self.indices(self.hash(labels[index].view())?));
            Ok(())
        })
    }
}

impl Vectors {
    /// Every set of `active` indices, or every block code, is as likely as any other.
    pub fn random(space: Space, count: usize, active: usize, seed: u64) -> Result<Self> {
        let source = Symbols::with_purpose("sparse random", space, active, seed)?;
        let hash = |index: usize| source.hash(View::Int(index as i128));
        if space.blocks.is_some() {
            Self::build(space, count, active, |index, row| {
                hash(index).map(|hash| row.extend(source.indices(hash)))
            })
        } else if space.dim <= NARROW_DIM {
            sample::<u16>(space, count, active, hash)
        } else {
            sample::<u32>(space, count, active, hash)
        }
    }
}

/// Floyd's sampling, which never has to draw again.
fn sample<I: Index>(
    space: Space,
    count: usize,
    active: usize,
    hash: impl Fn(usize) -> Result<u128>,
) -> Result<Vectors> {
    I::Marks::with(|taken| {
        Vectors::build(space, count, active, |index, row| {
            taken.empty();
            let draws = zip(space.dim - active..space.dim, words(hash(index)?));
            row.extend(draws.map(|(top, word)| {
                let drawn = below(word, top + 1);
                let fresh = if taken.has(drawn) { top } else { drawn };
                taken.mark(fresh);
                fresh as u32
            }));
            Ok(())
        })
    })
}

/// Any number of words from one hash. Plain double hashing would give two labels all the same
/// indices far too often for a small filter with a low error rate.
#[inline(always)]
fn words(hash: u128) -> impl Iterator<Item = u64> {
    let step = (hash >> 64) as u64 | 1;
    (0..usize::MAX).map(move |index| {
        let x = (hash as u64).wrapping_add(step.wrapping_mul(index as u64));
        (x ^ (x >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93)
    })
}
