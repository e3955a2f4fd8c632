//! What vectors have in common with each other, or with a table of weights.

use std::iter::zip;
use std::ops::Range;

use super::Vectors;
use super::index::{Index, Marks, NARROW_DIM, visit};
use super::vectors::{Indices, Shape, on_indices};
use crate::buffer::{lazy_zeros, reserve};
use crate::kernels::{self, BIT_TABLE, vectorised};
use crate::{Error, Result, parallel};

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
        let (overlaps, is_blocked) = (self.overlaps(other)?, self.space.blocks.is_some());
        let sizes = |row| [self.active(row), other.active(row)];
        Ok(scored(
            &overlaps,
            self.width().and(other.width()).is_some(),
            sizes,
            #[inline(always)]
            |shared, [ours, theirs]| {
                let whole = if is_blocked { ours } else { ours + theirs - shared };
                if whole == 0.0 { 1.0 } else { shared / whole }
            },
        ))
    }

    /// The indices that each pair of rows shares.
    pub(super) fn overlaps(&self, other: &Self) -> Result<Vec<i64>> {
        let count = self.paired(other)?;
        let (few, many) = if other.count() == 1 { (other, self) } else { (self, other) };
        if self.space.blocks.is_none()
            && let (1, Indices::Narrow(lone)) = (few.count(), &few.indices)
        {
            let mut bits = vec![0u8; self.space.dim.div_ceil(8)];
            lone.iter().for_each(|index| bits[index.at() / 8] |= 1 << (index % 8));
            return Ok(many.bits_set_in(&bits));
        }
        Ok(parallel::each(0..count, 16 * many.typical_width(), |rows| {
            on_indices!(&few.indices, &many.indices, a, b => {
                let pairs = rows.map(|row| [&a[few.span(row)], &b[many.span(row)]]);
                match self.space.blocks {
                    Some(_) => agreements(pairs),
                    None => intersections(pairs),
                }
            })
        }))
    }

    /// For each plain set, the sum of `weight` of the table's entries at its indices.
    pub(super) fn sums_of<T: Copy + Sync>(
        &self,
        table: &[T],
        weight: impl Fn(T) -> i64 + Copy + Sync,
    ) -> Vec<i64> {
        let (Indices::Narrow(all), Some(width @ 1..)) = (&self.indices, self.width()) else {
            return self.sums(move |index| weight(table[index]));
        };
        parallel::each(0..self.count(), 16 * width, |rows| {
            kernels::row_sums(table, &all[rows.start * width..rows.end * width], width, weight)
        })
    }

    /// For each plain set, how many of its indices are set in `bits`.
    pub(super) fn bits_set_in(&self, bits: &[u8]) -> Vec<i64> {
        if self.total() < self.space.dim / 8 || self.space.dim > NARROW_DIM {
            return self.sums(|index| (bits[index / 8] >> (index % 8) & 1).into());
        }
        if let (Indices::Narrow(all), ..=BIT_TABLE) = (&self.indices, bits.len()) {
            let mut table = [0; BIT_TABLE];
            table[..bits.len()].copy_from_slice(bits);
            if let Some(hits) = kernels::test_bits(&table, all) {
                return self.ones_by_row(&hits);
            }
        }
        // Bytes are read in half the steps of bits.
        let spread = |&byte: &u8| {
            let picked = (u64::from(byte) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
            ((picked + 0x7F7F_7F7F_7F7F_7F7F) >> 7) & 0x0101_0101_0101_0101
        };
        let flags: Vec<_> = bits.iter().map(spread).collect();
        self.sums_of::<u8>(bytemuck::cast_slice(&flags), i64::from)
    }

    /// `hits` has a bit for each index of the batch.
    fn ones_by_row(&self, hits: &[u64]) -> Vec<i64> {
        let mut counts = vec![0; self.count()];
        vectorised(
            #[inline(always)]
            || {
                if self.width() == Some(64) {
                    for (count, word) in zip(&mut counts, hits) {
                        *count = word.count_ones().into();
                    }
                    return;
                }
                for (row, count) in counts.iter_mut().enumerate() {
                    let Range { mut start, end } = self.span(row);
                    while start < end {
                        let len = (64 - start % 64).min(end - start);
                        *count += i64::from(
                            (hits[start / 64] >> (start % 64) << (64 - len)).count_ones(),
                        );
                        start += len;
                    }
                }
            },
        );
        counts
    }

    fn sums(&self, weight: impl Fn(usize) -> i64 + Copy + Sync) -> Vec<i64> {
        parallel::each(0..self.count(), 16 * self.typical_width(), |rows| {
            on_indices!(&self.indices, all => {
                rows.map(|row| sum(&all[self.span(row)], weight)).collect()
            })
        })
    }

    pub fn combine(&self, other: &Self, keep: Keep) -> Result<Self> {
        let (few, many) = if other.count() == 1 { (other, self) } else { (self, other) };
        let count = self.paired(other)?;
        on_indices!(&many.indices, &few.indices, a, b => many.combine_rows(few, [a, b], count, keep))
    }

    fn combine_rows<I: Index>(
        &self,
        other: &Self,
        [a, b]: [&[I]; 2],
        count: usize,
        keep: Keep,
    ) -> Result<Self>
    where
        Indices: From<Vec<I>>,
    {
        let most = |rows: &Self| {
            rows.total() as u128 * if rows.count() == count { 1 } else { count as u128 }
        };
        let room = most(self) + if keep.lone { most(other) } else { 0 };
        let mut all = lazy_zeros(usize::try_from(room).map_err(|_| Error::Allocation(room))?)?;
        let (mut bounds, mut end) = (reserve(count as u128 + 1)?, 0);
        bounds.push(0);
        I::Marks::with(|marks| {
            for row in 0..count {
                let (a, b) = (&a[self.span(row)], &b[other.span(row)]);
                marks.hold_only(b);
                let kept = sift(a, marks, !keep.lone, &mut all[end..]);
                end += kept;
                if keep.lone && (keep.shared || kept == a.len()) {
                    all[end..][..b.len()].copy_from_slice(b);
                    end += b.len();
                } else if keep.lone {
                    marks.hold_only(a);
                    end += sift(b, marks, false, &mut all[end..]);
                }
                bounds.push(end);
            }
        });
        all.truncate(end);
        if end < all.capacity() / 2 {
            all.shrink_to_fit();
        }
        let width = if keep.lone { self.typical_width() + other.typical_width() } else { 0 };
        Ok(Self { space: self.space, indices: all.into(), shape: Shape::of(bounds, width) })
    }
}

/// Copies the indices that `marks` has, or else those that it lacks, and returns how many.
#[inline(never)]
fn sift<I: Index>(row: &[I], marks: &I::Marks, wanted: bool, out: &mut [I]) -> usize {
    let mut len = 0;
    let mut put = |index: I, is_kept: bool| {
        out[len] = index;
        len += usize::from(is_kept);
    };
    if wanted {
        visit(row, |index| put(index, marks.has(index.at())));
    } else {
        visit(row, |index| put(index, !marks.has(index.at())));
    }
    len
}

/// Turns each row's sum into a score, given the row's `sizes`, which may be the same in all.
pub(super) fn scored<const N: usize>(
    sums: &[i64],
    is_even: bool,
    sizes: impl Fn(usize) -> [usize; N],
    score: impl Fn(f64, [f64; N]) -> f64,
) -> Vec<f64> {
    let sizes = |row| sizes(row).map(|size| size as f64);
    if !is_even || sums.is_empty() {
        return zip(0.., sums).map(|(row, &sum)| score(sum as f64, sizes(row))).collect();
    }
    let (mut scores, sizes) = (vec![0.0; sums.len()], sizes(0));
    vectorised(
        #[inline(always)]
        || {
            for (out, &sum) in zip(&mut scores, sums) {
                *out = score(sum as f64, sizes);
            }
        },
    );
    scores
}

#[inline(always)]
fn sum<I: Index>(row: &[I], weight: impl Fn(usize) -> i64) -> i64 {
    let (groups, rest) = row.as_chunks::<8>();
    let total = |indices: &[I]| indices.iter().map(|index| weight(index.at())).sum::<i64>();
    groups.iter().map(|group| total(group)).sum::<i64>() + total(rest)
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

fn intersections<'a, I: Index>(pairs: impl Iterator<Item = [&'a [I]; 2]>) -> Vec<i64> {
    I::Marks::with(|marks| {
        let mut marked = None;
        let count = |[a, b]: [&'a [I]; 2]| {
            if marked.replace(a).is_none_or(|marked| !std::ptr::eq(a, marked)) {
                marks.hold_only(a);
            }
            sum(b, |index| marks.has(index).into())
        };
        pairs.map(count).collect()
    })
}
