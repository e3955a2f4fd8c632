//! What vectors have in common with each other, or with a table of weights.

use std::iter::zip;

use super::Vectors;
use super::index::{Index, Marks};
use super::vectors::{Indices, on_indices};
use crate::kernels::vectorised;
use crate::{Result, parallel};

/// Which indices of two vectors to keep: those that only one has, and those that both have.
#[derive(Clone, Copy)]
pub struct Keep {
    lone: bool,
    shared: bool,
}

impl Keep {
    pub const ANY: Self = Self { lone: true, shared: true };
    pub const BOTH: Self = Self { lone: false, shared: true };
    pub const EITHER: Self = Self { lone: true, shared: false };
}

impl Vectors {
    /// Jaccard's index, or for block codes the share of the blocks that agree.
    pub fn similarity(&self, other: &Self) -> Result<Vec<f64>> {
        let ratio = |(row, shared): (usize, i64)| {
            let (ours, theirs) = (self.active(row) as i64, other.active(row) as i64);
            let whole = if self.space.blocks.is_some() { ours } else { ours + theirs - shared };
            if whole == 0 { 1.0 } else { shared as f64 / whole as f64 }
        };
        Ok(self.overlaps(other)?.into_iter().enumerate().map(ratio).collect())
    }

    /// The indices that each pair of rows shares.
    pub(super) fn overlaps(&self, other: &Self) -> Result<Vec<i64>> {
        let count = self.paired(other)?;
        let (few, many) = if other.count() == 1 { (other, self) } else { (self, other) };
        if self.space.blocks.is_none()
            && let (1, Indices::Narrow(_)) = (few.count(), &few.indices)
        {
            let mut table = vec![0u8; self.space.dim];
            few.flag(&mut table);
            return Ok(many.sums_of(&table));
        }
        Ok(parallel::each(0..count, 16 * many.typical_width(), |rows| {
            on_indices!(&few.indices, &many.indices, a, b => {
                let pairs = rows.map(|row| [&a[few.span(row)], &b[many.span(row)]]);
                match self.space.blocks {
                    Some(_) => agreements(pairs),
                    None => intersections(pairs, self.space.dim),
                }
            })
        }))
    }

    /// For each row, the sum of `table` at its indices.
    pub(super) fn sums_of<T: Copy + Into<i64> + Sync>(&self, table: &[T]) -> Vec<i64> {
        self.sums(move |index| table[index].into())
    }

    /// The same for any `weight` of an index.
    pub(super) fn sums(&self, weight: impl Fn(usize) -> i64 + Copy + Sync) -> Vec<i64> {
        parallel::each(
            0..self.count(),
            16 * self.typical_width(),
            |rows| on_indices!(&self.indices, all => rows.map(|row| sum(&all[self.span(row)], weight)).collect()),
        )
    }

    pub fn combine(&self, other: &Self, keep: Keep) -> Result<Self> {
        on_indices!(&self.indices, &other.indices, a, b => self.combine_rows(other, [a, b], keep))
    }

    fn combine_rows<I: Index>(&self, other: &Self, [a, b]: [&[I]; 2], keep: Keep) -> Result<Self> {
        let (count, mut marks) = (self.paired(other)?, I::Marks::new(self.space.dim));
        let width = if keep.lone { self.typical_width() + other.typical_width() } else { 0 };
        Self::build(self.space, count, width, |index, row| {
            let (a, b) = (&a[self.span(index)], &b[other.span(index)]);
            for (ours, theirs, keep_shared) in [(a, b, keep.shared), (b, a, false)] {
                marks.hold_only(theirs);
                let is_kept = |at: &&I| if marks.has(at.at()) { keep_shared } else { keep.lone };
                row.extend(ours.iter().filter(is_kept).map(|&at| at.into()));
            }
            Ok(())
        })
    }
}

/// Four sums keep the loads from waiting on one another.
#[inline(always)]
fn sum<I: Index>(row: &[I], weight: impl Fn(usize) -> i64) -> i64 {
    let ((groups, rest), mut sums) = (row.as_chunks::<16>(), [0; 4]);
    for group in groups {
        for (lane, index) in group.iter().enumerate() {
            sums[lane % 4] += weight(index.at());
        }
    }
    rest.iter().map(|index| weight(index.at())).chain(sums).sum()
}

fn agreements<'a, I: Index>(pairs: impl Iterator<Item = [&'a [I]; 2]>) -> Vec<i64> {
    let mut counts = Vec::with_capacity(pairs.size_hint().0);
    vectorised(
        #[inline(always)]
        || {
            for [a, b] in pairs {
                let mut agreeing = 0u32;
                for (a, b) in zip(a, b) {
                    agreeing += u32::from(a == b);
                }
                counts.push(agreeing.into());
            }
        },
    );
    counts
}

fn intersections<'a, I: Index>(pairs: impl Iterator<Item = [&'a [I]; 2]>, dim: usize) -> Vec<i64> {
    let (mut marks, mut marked): (_, &[I]) = (I::Marks::new(dim), &[]);
    let count = |[a, b]: [&'a [I]; 2]| {
        if !std::ptr::eq(a, marked) {
            marks.hold_only(a);
            marked = a;
        }
        sum(b, |index| marks.has(index).into())
    };
    pairs.map(count).collect()
}
