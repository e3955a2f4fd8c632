//! A count for each index, in 16 bits while all of them fit.

use std::iter::zip;
use std::ops::AddAssign;

use super::Vectors;
use crate::Result;
use crate::buffer::Buffer;
use crate::field::Sum;
use crate::kernels::{self, vectorised};
use crate::quick::mix;

/// Their width shows in no result.
#[derive(Clone, Debug)]
pub enum Counts {
    Short(Buffer<i16>),
    Long(Buffer<i64>),
}

const SHORT: u64 = i16::LIMIT;

pub trait Count: Sum + From<u8> + AddAssign {}
impl<C: Sum + From<u8> + AddAssign> Count for C {}

/// Evaluates `$body` on the counts, whatever their width.
macro_rules! on_counts {
    ($counts:expr, $all:ident => $body:expr) => {
        match $counts {
            $crate::sparse::counts::Counts::Short($all) => $body,
            $crate::sparse::counts::Counts::Long($all) => $body,
        }
    };
}
pub(super) use on_counts;

impl Counts {
    /// No count is larger than `bound` in magnitude.
    pub fn new(counts: &[i64], bound: u64) -> Result<Self> {
        let mut narrowed = Self::zeros(counts.len(), bound)?;
        on_counts!(&mut narrowed, all => {
            zip(&mut all[..], counts).for_each(|(out, &count)| *out = Sum::truncated(count));
        });
        Ok(narrowed)
    }

    fn zeros(len: usize, bound: u64) -> Result<Self> {
        Ok(match bound {
            ..=SHORT => Self::Short(Buffer::matrix(1, len)?),
            _ => Self::Long(Buffer::matrix(1, len)?),
        })
    }

    /// How many rows have each index.
    pub fn of(vectors: &Vectors) -> Result<Self> {
        let mut counts = Self::zeros(vectors.space.dim, vectors.count() as u64)?;
        let sets = vectors.unblocked()?;
        on_counts!(&mut counts, all => sets.tally(all));
        Ok(counts)
    }

    pub fn to_vec(&self) -> Vec<i64> {
        on_counts!(self, all => widened(all))
    }

    /// These plus `other` times `sign`, which is 1 or -1. No sum is larger than `bound`.
    pub fn plus(&self, other: &Self, sign: i64, bound: u64) -> Result<Self> {
        let mut sums = Self::zeros(on_counts!(self, all => all.len()), bound)?;
        match (&mut sums, self, other) {
            (Self::Short(sums), Self::Short(a), Self::Short(b)) => {
                kernels::combine(sums, a, b, move |a, b| a + sign as i16 * b);
            }
            (sums, ..) => on_counts!(sums, sums => on_counts!(self, a => on_counts!(other, b => {
                add(sums, a, b, sign);
            }))),
        }
        Ok(sums)
    }
}

fn widened<C: Count>(counts: &[C]) -> Vec<i64> {
    counts.iter().map(|&count| count.into()).collect()
}

fn add<S: Count, A: Count, B: Count>(sums: &mut [S], a: &[A], b: &[B], sign: i64) {
    for (sum, (&a, &b)) in zip(sums, zip(a, b)) {
        *sum = S::truncated(a.into() + sign * b.into());
    }
}

/// A hash of counts, by which their ties are broken.
pub fn salt<C: Count>(counts: &[C]) -> u64 {
    vectorised(
        #[inline(always)]
        || {
            let mut sum = 0u64;
            for (index, &count) in counts.iter().enumerate() {
                sum = sum.wrapping_add(mix(index as u64, 0).wrapping_mul(count.into() as u64));
            }
            sum
        },
    )
}

#[inline(always)]
pub fn highest<C: Count>(counts: &[C]) -> C {
    let mut highest = counts[0];
    for &count in counts {
        highest = highest.max(count);
    }
    highest
}

/// Shows `found` the place of each count that is at least `floor`, where few are.
#[inline(always)]
pub fn find<C: Count>(counts: &[C], floor: C, mut found: impl FnMut(usize)) {
    let (groups, rest) = counts.as_chunks::<64>();
    let mut report = |group: usize, mut bits: u64| {
        while bits != 0 {
            found(64 * group + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    };
    for (at, group) in groups.iter().enumerate() {
        report(at, at_least(group, floor));
    }
    report(groups.len(), at_least(rest, floor));
}

/// A bit for each of up to 64 counts.
#[inline(always)]
fn at_least<C: Count>(counts: &[C], floor: C) -> u64 {
    let mut bits = 0;
    for (at, &count) in counts.iter().enumerate() {
        bits |= u64::from(count >= floor) << at;
    }
    bits
}
