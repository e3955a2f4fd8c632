//! A field's sums, held in 16, 32 or 64 bits. Thousands of facts fit the first.

use std::iter::zip;

use bytemuck::Pod;

use crate::buffer::Buffer;
use crate::kernels::{self, vectorised};
use crate::wrapping::Wrapping;

/// One width of sum. Its arithmetic wraps, so callers prove headroom first.
pub trait Sum: Pod + Wrapping + Ord + Into<i64> + Send + Sync {
    /// The largest magnitude. The most negative number is left out, so negation is always safe.
    const LIMIT: u64;

    fn truncated(wide: i64) -> Self;
    /// Divided by `2^shift` and rounded away from zero at a half, which must leave 15 bits.
    fn shrunk(self, shift: u32) -> i16;
    /// The largest of the magnitudes, and their total.
    fn survey(sums: &[Self]) -> (u64, u128);
    /// The fewest bits that hold each, sign included.
    fn bits(sums: &[Self]) -> u32;
    fn scaled(sums: &[Self], times: i64) -> Sums;
}

macro_rules! sum {
    ($($variant:ident($type:ty), totalled in $total:ty);+) => {$(
        impl Sum for $type {
            const LIMIT: u64 = <$type>::MAX as u64;

            #[inline(always)]
            fn truncated(wide: i64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn shrunk(self, shift: u32) -> i16 {
                let size = ((self.unsigned_abs() + ((1 << shift) >> 1)) >> shift) as i16;
                if self < 0 { -size } else { size }
            }

            fn bits(sums: &[Self]) -> u32 {
                let spread = |bits: Self, sum: &Self| bits | (sum ^ (sum >> (Self::BITS - 1)));
                Self::BITS + 1 - sums.iter().fold(0, spread).leading_zeros()
            }

            fn scaled(sums: &[Self], times: i64) -> Sums {
                let mut products = Buffer::scratch(sums.len());
                kernels::map(&mut products, sums, move |sum| sum.times(times as Self));
                Sums::$variant(products)
            }

            fn survey(sums: &[Self]) -> (u64, u128) {
                vectorised(#[inline(always)] || {
                    let (mut peak, mut total) = (0, 0);
                    for run in sums.chunks(1 << 16) {
                        // A run's total is kept in halves, so that it cannot wrap and still vectorises.
                        let (mut high, mut low): ($total, $total) = (0, 0);
                        for size in run.iter().map(|sum| sum.unsigned_abs()) {
                            peak = size.max(peak);
                            high += (u64::from(size) >> 32) as $total;
                            low += <$total>::from(size as u32);
                        }
                        total += (u128::from(high) << 32) + u128::from(low);
                    }
                    (peak.into(), total)
                })
            }
        }
    )+};
}
sum!(Short(i16), totalled in u32; Medium(i32), totalled in u64; Long(i64), totalled in u64);

#[derive(Clone, Debug)]
pub enum Sums {
    Short(Buffer<i16>),
    Medium(Buffer<i32>),
    Long(Buffer<i64>),
}

/// Evaluates `$body` with `$slice` bound to the buffer, whatever its width.
macro_rules! any_width {
    ($sums:expr, $slice:ident => $body:expr) => {
        match $sums {
            Sums::Short($slice) => $body,
            Sums::Medium($slice) => $body,
            Sums::Long($slice) => $body,
        }
    };
}
pub(super) use any_width;

impl Sums {
    /// With any contents, in the narrowest width that holds `bound`.
    pub fn scratch(len: usize, bound: u64) -> Self {
        match bound {
            _ if bound <= i16::LIMIT => Self::Short(Buffer::scratch(len)),
            _ if bound <= i32::LIMIT => Self::Medium(Buffer::scratch(len)),
            _ => Self::Long(Buffer::scratch(len)),
        }
    }

    /// A copy of `sums`, none of which passes `bound`.
    pub fn of<T: Sum>(sums: &[T], bound: u64) -> Self {
        let mut copy = Self::scratch(sums.len(), bound);
        any_width!(&mut copy, copy => convert(sums, copy));
        copy
    }

    /// As many of the same width, with any contents.
    pub fn like(&self) -> Self {
        Self::scratch(self.len(), self.limit())
    }

    /// Little-endian, as is every target that the kernels compile for.
    pub fn bytes(&self) -> &[u8] {
        any_width!(self, sums => bytemuck::cast_slice(sums))
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        any_width!(self, sums => bytemuck::cast_slice_mut(sums))
    }

    pub fn len(&self) -> usize {
        any_width!(self, sums => sums.len())
    }

    pub fn limit(&self) -> u64 {
        match self {
            Self::Short(_) => i16::LIMIT,
            Self::Medium(_) => i32::LIMIT,
            Self::Long(_) => i64::LIMIT,
        }
    }

    pub fn peak(&self) -> u64 {
        any_width!(self, sums => Sum::survey(sums).0)
    }
}

pub fn convert<A: Sum, B: Sum>(from: &[A], to: &mut [B]) {
    kernels::map(to, from, |sum| B::truncated(sum.into()));
}

/// Adds `times` copies of `terms` to the first of `sums`.
pub fn add<S: Sum, T: Sum>(sums: &mut [S], terms: &[T], times: i64) {
    let (pairs, weight) = (zip(sums, terms), S::truncated(times));
    vectorised(
        #[inline(always)]
        move || {
            macro_rules! each {
                ($sum:ident, $term:ident => $new:expr) => {
                    for ($sum, &term) in pairs {
                        let $term = S::truncated(term.into());
                        *$sum = $new;
                    }
                };
            }
            match times {
                // Vectors of wide products are slow, and these two are most of the calls.
                1 => each!(sum, term => sum.plus(term)),
                -1 => each!(sum, term => sum.minus(term)),
                _ => each!(sum, term => sum.plus(term.times(weight))),
            }
        },
    );
}
