//! A bundle's cells: a bit each, or counters that widen as they must.

use std::iter::zip;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::buffer::lazy_zeros;
use crate::error::ensure;
use crate::kernels::{self, vectorised};
use crate::sparse::Vectors;
use crate::sparse::index::visit;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Cells {
    /// Little-endian cells, end to end. What follows the last is zero.
    words: Vec<u64>,
    dim: usize,
    /// The bytes of a counter, or 0 for bits.
    width: usize,
    filled: u64,
    /// The sum of the counters.
    mass: u64,
}

trait Counter: Pod + Ord + Sync {
    fn of(count: u64) -> Self;
    fn count(self) -> u64;
}

macro_rules! counters {
    ($($type:ty),+) => {$(
        impl Counter for $type {
            #[inline(always)]
            fn of(count: u64) -> Self {
                count as Self
            }

            #[inline(always)]
            fn count(self) -> u64 {
                self.into()
            }
        }
    )+};
}
counters!(u8, u16, u32, u64);

/// Evaluates `$body` with the type `$C` standing for a counter of `$width` bytes.
macro_rules! by_width {
    ($width:expr, $C:ident => $body:expr) => {
        by_width!(@ $width, $C, $body, 1: u8, 2: u16, 4: u32, _: u64)
    };
    (@ $width:expr, $C:ident, $body:expr, $($size:tt: $type:ty),+) => {
        match $width {
            $($size => {
                type $C = $type;
                $body
            })+
        }
    };
}

/// Keeps every sum of counters within 64 signed bits.
const MAX_MASS: u64 = 1 << 62;

fn width_for(peak: u64) -> usize {
    (peak.max(1).ilog2() as usize / 8 + 1).next_power_of_two()
}

impl Cells {
    pub fn zeros(dim: usize, counting: bool) -> Result<Self> {
        Self::of_width(dim, counting.into())
    }

    fn of_width(dim: usize, width: usize) -> Result<Self> {
        let words = lazy_zeros((dim * (8 * width).max(1)).div_ceil(64))?;
        Ok(Self { words, dim, width, filled: 0, mass: 0 })
    }

    /// The cells of many plain sets. With no counter to watch, each index takes one step.
    pub fn of_vectors(vectors: &Vectors, counting: bool) -> Result<Self> {
        let dim = vectors.space.dim;
        let mut cells =
            Self::of_width(dim, if counting { width_for(vectors.count() as u64) } else { 0 })?;
        if counting {
            by_width!(cells.width, C => vectors.tally(cast_slice_mut::<_, C>(&mut cells.words)));
        } else {
            let mut flags = lazy_zeros::<u64>(dim.div_ceil(8))?;
            vectors.flag(cast_slice_mut(&mut flags));
            let bytes = &mut cast_slice_mut::<_, u8>(&mut cells.words)[..flags.len()];
            let gather = |flags: u64, _| (flags.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
            kernels::combine(bytes, &flags, &flags, gather);
        }
        cells.recount().map(|()| cells)
    }

    /// The cells that are not zero.
    pub fn filled(&self) -> u64 {
        self.filled
    }

    pub fn mass(&self) -> u64 {
        self.mass
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(&self.words[..])
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> u64 {
        match self.width {
            0 => self.words[index / 64] >> (index % 64) & 1,
            width => by_width!(width, C => cast_slice::<_, C>(&self.words)[index].count()),
        }
    }

    /// A stranger nearly always fails within four cells, so a branch there is predictable.
    #[inline(always)]
    pub fn are_filled(&self, indices: impl Iterator<Item = u32>) -> bool {
        let mut are_filled = true;
        for (nth, index) in indices.enumerate() {
            are_filled &= self.get(index as usize) > 0;
            if nth % 4 == 3 && !are_filled {
                break;
            }
        }
        are_filled
    }

    /// For each plain set, the sum of `weight` of its counters, or else how many of its bits are set.
    pub fn sums(&self, vectors: &Vectors, weight: impl Fn(u64) -> i64 + Copy + Sync) -> Vec<i64> {
        match self.width {
            0 => vectors.bits_set_in(cast_slice(&self.words)),
            width => by_width!(width, C => {
                vectors.sums_of(self.counters::<C>(), move |counter| weight(counter.count()))
            }),
        }
    }

    /// Adds one at each of `indices`, or fails and changes nothing.
    pub fn hit(&mut self, indices: &[u32]) -> Result<()> {
        // Counting every bit again can take less than watching for new ones.
        if self.width == 0 && self.words.len() <= 2 * indices.len() {
            let words = &mut self.words[..];
            visit(indices, |index| words[index as usize / 64] |= 1 << (index % 64));
            return self.recount();
        }
        if self.width == 0 {
            let (words, mut fresh) = (&mut self.words[..], 0);
            visit(indices, |index| {
                let (word, bit) = (&mut words[index as usize / 64], 1 << (index % 64));
                fresh += u64::from(*word & bit == 0);
                *word |= bit;
            });
            self.filled += fresh;
            return Ok(());
        }
        self.check_room(indices.len() as u64)?;
        let mut done = self.step(indices, true);
        while done < indices.len() {
            if let Err(error) = self.widen(2 * self.width) {
                self.step(&indices[..done], false);
                return Err(error);
            }
            done += self.step(&indices[done..], true);
        }
        Ok(())
    }

    /// Takes one from each of `indices`, unless a counter would go below zero.
    pub fn unhit(&mut self, indices: &[u32]) -> bool {
        let done = self.step(indices, false);
        if done < indices.len() {
            self.step(&indices[..done], true);
        }
        done == indices.len()
    }

    /// Moves counters by one until one is at its end, and returns how many it moved.
    #[inline(always)]
    fn step(&mut self, indices: &[u32], up: bool) -> usize {
        let (mut done, mut crossed) = (0, 0);
        by_width!(self.width, C => {
            let counters = cast_slice_mut::<_, C>(&mut self.words);
            for &index in indices {
                let old = counters[index as usize];
                let Some(new) = (if up { old.checked_add(1) } else { old.checked_sub(1) }) else {
                    break;
                };
                counters[index as usize] = new;
                (done, crossed) = (done + 1, crossed + u64::from(old.min(new) == 0));
            }
        });
        if up {
            (self.mass, self.filled) = (self.mass + done, self.filled + crossed);
        } else {
            (self.mass, self.filled) = (self.mass - done, self.filled - crossed);
        }
        done as usize
    }

    /// How many cells `other` would fill.
    pub fn fresh_in(&self, other: &Self) -> u64 {
        if self.width == 0 {
            let pairs = zip(&self.words, &other.words);
            return total(pairs, |(ours, theirs)| (theirs & !ours).count_ones().into());
        }
        by_width!(self.width, A => by_width!(other.width, B => {
            let pairs = zip(self.counters::<A>(), other.counters::<B>());
            total(pairs, |(&ours, &theirs)| u64::from((ours == 0) & (theirs != 0)))
        }))
    }

    /// Adds `other` to the cells from `start` on, which is a multiple of 64.
    pub fn absorb(&mut self, other: &Self, start: usize) -> Result<()> {
        let fresh = if self.width == 0 {
            total(zip(&mut self.words[start / 64..], &other.words), |(ours, theirs)| {
                let old = std::mem::replace(ours, *ours | theirs);
                (theirs & !old).count_ones().into()
            })
        } else {
            self.check_room(other.mass)?;
            self.add_counters(other, start)?
        };
        (self.filled, self.mass) = (self.filled + fresh, self.mass + other.mass);
        Ok(())
    }

    /// Returns how many cells it filled. Sums seldom outgrow their width, so it adds them first,
    /// and takes that back if one has wrapped.
    fn add_counters(&mut self, other: &Self, start: usize) -> Result<u64> {
        if other.width > self.width {
            self.widen(width_for(other.peak(0..other.dim)))?;
        }
        loop {
            let fresh = by_width!(self.width, A => by_width!(other.width, B => {
                add(&mut cast_slice_mut::<_, A>(&mut self.words)[start..], other.counters::<B>())
            }));
            if let Some(fresh) = fresh {
                return Ok(fresh);
            }
            self.merge(other, start, u64::wrapping_sub);
            self.widen(2 * self.width)?;
        }
    }

    /// Takes `other` away, unless a counter would go below zero.
    pub fn release(&mut self, other: &Self) -> bool {
        let short = by_width!(self.width, A => by_width!(other.width, B => {
            let pairs = zip(self.counters::<A>(), other.counters::<B>());
            total(pairs, |(ours, theirs)| u64::from(ours.count() < theirs.count()))
        }));
        if short == 0 {
            self.merge(other, 0, u64::wrapping_sub);
            self.recount().expect("the mass only fell");
        }
        short == 0
    }

    /// The cells of `range` in the fewest bytes, or nothing if all are zero.
    pub fn pack(&self, range: Range<usize>) -> Result<Option<Vec<u8>>> {
        if self.width == 0 {
            let bytes = &cast_slice(&self.words)[range.start / 8..range.end.div_ceil(8)];
            return Ok(bytes.iter().any(|&byte: &u8| byte != 0).then(|| bytes.to_vec()));
        }
        let peak = self.peak(range.clone());
        let mut part = Self::of_width(range.len(), width_for(peak))?;
        part.copy_from(self, range.start);
        let bytes = &cast_slice(&part.words)[..part.dim * part.width];
        Ok((peak > 0).then(|| bytes.to_vec()))
    }

    pub fn unpack(bytes: &[u8], dim: usize, counting: bool) -> Result<Self> {
        let width = if counting { bytes.len() / dim } else { 0 };
        let len = (dim * (8 * width).max(1)).div_ceil(8);
        let is_known = !counting || [1, 2, 4, 8].contains(&width);
        ensure!(
            is_known && bytes.len() == len,
            Damaged,
            "{} bytes are not {dim} cells",
            bytes.len()
        );
        let spare = !counting && !dim.is_multiple_of(8) && bytes[len - 1] >> (dim % 8) != 0;
        ensure!(!spare, Damaged, "a bit is set past the last cell");
        let mut cells = Self::of_width(dim, width)?;
        cast_slice_mut(&mut cells.words)[..len].copy_from_slice(bytes);
        cells.recount().map(|()| cells)
    }

    fn counters<C: Counter>(&self) -> &[C] {
        &cast_slice(&self.words)[..self.dim]
    }

    fn check_room(&self, more: u64) -> Result<()> {
        ensure!(
            self.mass.saturating_add(more) <= MAX_MASS,
            Overflow,
            "the counters would sum to over 2^62; split the items between bundles"
        );
        Ok(())
    }

    fn peak(&self, range: Range<usize>) -> u64 {
        by_width!(self.width, C => {
            let counters = &self.counters::<C>()[range];
            vectorised(
                #[inline(always)]
                || {
                    let mut peak = 0;
                    for &counter in counters {
                        peak = peak.max(counter);
                    }
                    C::count(peak)
                },
            )
        })
    }

    fn recount(&mut self) -> Result<()> {
        if self.width == 0 {
            self.filled = total(self.words.iter(), |word| word.count_ones().into());
            return Ok(());
        }
        let (filled, mass) = by_width!(self.width, C => {
            let counters = self.counters::<C>().iter();
            // Only the widest counters can overflow their sum.
            let mass = match self.width {
                8 => counters.clone().try_fold(0u64, |sum, one| sum.checked_add(one.count())),
                _ => Some(total(counters.clone(), |counter| counter.count())),
            };
            (total(counters, |&counter| u64::from(counter != 0)), mass)
        });
        let mass = mass.filter(|&mass| mass <= MAX_MASS);
        self.mass = mass.ok_or_else(|| Error::Overflow("the counters sum to over 2^62".into()))?;
        self.filled = filled;
        Ok(())
    }

    fn widen(&mut self, width: usize) -> Result<()> {
        if width > self.width {
            let mut wider = Self::of_width(self.dim, width)?;
            wider.copy_from(self, 0);
            (self.words, self.width) = (wider.words, width);
        }
        Ok(())
    }

    fn copy_from(&mut self, other: &Self, start: usize) {
        by_width!(self.width, A => by_width!(other.width, B => {
            let ours = &mut cast_slice_mut::<_, A>(&mut self.words)[..self.dim];
            update(ours, &other.counters::<B>()[start..], |_, theirs| theirs);
        }));
    }

    fn merge(&mut self, other: &Self, start: usize, rule: impl Fn(u64, u64) -> u64) {
        by_width!(self.width, A => by_width!(other.width, B => {
            let ours = &mut cast_slice_mut::<_, A>(&mut self.words)[start..];
            update(ours, other.counters::<B>(), rule);
        }));
    }
}

fn total<T>(items: impl Iterator<Item = T>, term: impl Fn(T) -> u64) -> u64 {
    vectorised(
        #[inline(always)]
        || {
            let mut sum = 0;
            for item in items {
                sum += term(item);
            }
            sum
        },
    )
}

/// Adds counts that each fit an `A`. Returns how many zeros it filled, unless a sum has wrapped.
fn add<A: Counter, B: Counter>(ours: &mut [A], theirs: &[B]) -> Option<u64> {
    /// A narrow tally keeps up with narrow counters.
    const RUN: usize = 1 << 15;
    vectorised(
        #[inline(always)]
        || {
            let (mut fresh, mut has_wrapped) = (0, false);
            for (ours, theirs) in zip(ours.chunks_mut(RUN), theirs.chunks(RUN)) {
                let mut in_run = 0u16;
                for (ours, theirs) in zip(ours, theirs) {
                    let sum = A::of(ours.count().wrapping_add(theirs.count()));
                    in_run += u16::from((ours.count() == 0) & (theirs.count() != 0));
                    has_wrapped |= sum < *ours;
                    *ours = sum;
                }
                fresh += u64::from(in_run);
            }
            (!has_wrapped).then_some(fresh)
        },
    )
}

fn update<A: Counter, B: Counter>(ours: &mut [A], theirs: &[B], rule: impl Fn(u64, u64) -> u64) {
    vectorised(
        #[inline(always)]
        || {
            for (ours, theirs) in zip(ours, theirs) {
                *ours = A::of(rule(ours.count(), theirs.count()));
            }
        },
    );
}
