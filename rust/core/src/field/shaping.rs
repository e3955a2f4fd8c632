//! The operations on a field that round.

use std::iter::zip;

use super::sums::{Sum, Sums, any_width};
use super::{Field, product};
use crate::Result;
use crate::buffer::Buffer;
use crate::direction::write_nearest;
use crate::kernels::{self, AMPLITUDE, halves};
use crate::phase::{Levels, Phases, check_same_dim, identity};

/// Turning a pair lengthens a part by at most √2, and a phasor is at most 0.6% too long.
const fn turned_bound(bound: u64) -> u64 {
    bound.saturating_add(bound / 2 + 1)
}

/// `n / 127` to the nearest, for `n` within `±2^23`. Shifts vectorise, where a division does not.
#[inline(always)]
fn over_amplitude(n: i32) -> i32 {
    const RAISED: i32 = 1 << 17;
    // Each round gets seven more bits of 1/127, which is 1/128 + 1/128² + ...
    let m = n + 127 * RAISED + 64;
    (0..3).fold(m >> 7, |quotient, _| (m + quotient) >> 7) - RAISED
}

#[inline(always)]
fn turn_short(pair: i32, phasor: [i32; 2]) -> i32 {
    let [real, imaginary] = product(halves(pair), phasor);
    over_amplitude(real) & 0xFFFF | over_amplitude(imaginary) << 16
}

/// Whole multiples of 127 turn with no division, and what is left of the sums is small.
#[inline(always)]
fn turn_medium([x, y]: [i32; 2], phasor: [i32; 2]) -> [i32; 2] {
    let (u, v) = ((x >> 7) + (x >> 14) + (x >> 21), (y >> 7) + (y >> 14) + (y >> 21));
    let (whole, rest) = (product([u, v], phasor), product([x - 127 * u, y - 127 * v], phasor));
    [whole[0] + over_amplitude(rest[0]), whole[1] + over_amplitude(rest[1])]
}

impl Field {
    /// Turns each pair by a phase, or back by it, and rounds. Exact for quarter turns.
    pub fn rotate(&self, phases: &[u8], backwards: bool) -> Result<Self> {
        check_same_dim(self.dim(), phases.len())?;
        let (len, mut phasors) = (self.sums.len(), Buffer::scratch(self.sums.len()));
        kernels::write_phasors(&mut phasors, phases, identity(phases.len()));
        let phasors: &[i32] = bytemuck::cast_slice(&phasors);
        let phasor = move |lane| {
            let [cos, sin] = halves(lane);
            [cos, if backwards { -sin } else { sin }]
        };
        let fits = |bound| turned_bound(bound) <= self.sums.limit().min(i32::LIMIT);
        let bound = turned_bound(if fits(self.bound) { self.bound } else { self.peak() });
        match &self.sums {
            Sums::Short(sums) if bound <= i16::LIMIT => {
                let mut turned = Buffer::<i16>::scratch(len);
                let (out, pairs) =
                    (bytemuck::cast_slice_mut(&mut turned), bytemuck::cast_slice(sums));
                kernels::combine(
                    out,
                    pairs,
                    phasors,
                    #[inline(always)]
                    move |pair, lane| turn_short(pair, phasor(lane)),
                );
                Ok(Self::new(Sums::Short(turned), bound))
            }
            Sums::Medium(sums) if bound <= i32::LIMIT => {
                let mut turned = Buffer::scratch(len);
                let (out, pairs) = (turned.as_chunks_mut().0, sums.as_chunks().0);
                kernels::combine(
                    out,
                    pairs,
                    phasors,
                    #[inline(always)]
                    move |pair, lane| turn_medium(pair, phasor(lane)),
                );
                Ok(Self::new(Sums::Medium(turned), bound))
            }
            sums if bound <= i32::LIMIT => {
                let medium = any_width!(sums, sums => Sums::of(sums, i32::LIMIT));
                Self::new(medium, self.peak()).rotate(phases, backwards)
            }
            _ => {
                let sums = self.sums();
                let products = zip(sums.as_chunks().0, phasors).flat_map(|(pair, &lane)| {
                    product(pair.map(i128::from), phasor(lane).map(i128::from))
                });
                Self::from_wide(products.map(|n| (n + 63 * n.signum()) / i128::from(AMPLITUDE)))
            }
        }
    }

    /// The nearest phase to each pair.
    pub fn normalize(&self, levels: Levels) -> Result<Phases> {
        Phases::build(1, self.dim(), levels, |_, out| {
            if any_width!(&self.sums, sums => write_nearest(sums.as_chunks().0, levels, out)) {
                return;
            }
            // A fixed phase where the sums cancel would make unrelated bundles look alike.
            let (mut tied, mut drawn) = (Buffer::scratch(out.len()), Buffer::scratch(out.len()));
            any_width!(&self.sums, sums => {
                let pairs = sums.as_chunks::<2>().0;
                kernels::map(&mut tied, pairs, |[x, y]| if x | y == 0 { 255u8 } else { 0 });
            });
            levels.draw("tie", 0, out, &mut drawn);
            zip(out, zip(&*tied, &*drawn))
                .for_each(|(phase, (tied, drawn))| *phase |= tied & drawn);
        })
    }

    /// Each dimension times its length over the mean length, so the strong grow. Without
    /// `keep_phase` it is the correlation with itself, which has no phases left.
    pub fn resonate(&self, keep_phase: bool) -> Result<Self> {
        self.rescaled(|[x, y], length, mean| {
            (if keep_phase { [x, y] } else { [length, 0] }).map(|part| part * length / mean)
        })
    }

    /// Each dimension at the mean length, unless it is zero.
    pub fn whiten(&self) -> Result<Self> {
        self.rescaled(|pair, length, mean| pair.map(|part| part * mean / length.max(1)))
    }

    fn rescaled(&self, rule: impl Fn([i128; 2], i128, i128) -> [i128; 2]) -> Result<Self> {
        let sums = self.sums();
        let pairs = sums.as_chunks::<2>().0.iter().map(|pair| pair.map(i128::from));
        let length = |[x, y]: [i128; 2]| (x * x + y * y).isqrt();
        let mean = (pairs.clone().map(length).sum::<i128>() / self.dim() as i128).max(1);
        Self::from_wide(pairs.flat_map(|pair| rule(pair, length(pair), mean)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn shifts_divide_every_product_exactly() {
        for n in -(1i32 << 23)..=1 << 23 {
            assert_eq!(super::over_amplitude(n), (n + if n < 0 { -63 } else { 63 }) / 127);
        }
    }
}
