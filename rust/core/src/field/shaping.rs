//! The operations on a field that round.

use std::iter::zip;

use super::Field;
use super::sums::{Sums, any_width};
use crate::Result;
use crate::buffer::Buffer;
use crate::direction::write_nearest;
use crate::kernels::{self, AMPLITUDE};
use crate::phase::{Levels, Phases, check_same_dim, identity};

/// Turning a pair lengthens a part by at most √2, and a phasor is at most 0.6% too long.
const fn turned_bound(bound: u64) -> u64 {
    bound + bound / 2 + 1
}

/// Turning sums up to this leaves them in 16 bits, and their products in 23.
const SHORT_TURN: u64 = 21_000;

/// `n / 127` to the nearest, for `n` within `±2^23`. Shifts vectorise, where a division does not.
#[inline(always)]
fn over_amplitude(n: i32) -> i32 {
    const RAISED: i32 = 1 << 17;
    // Each round gets seven more bits of 1/127, which is 1/128 + 1/128² + ...
    let m = n + 127 * RAISED + 64;
    (0..3).fold(m >> 7, |quotient, _| (m + quotient) >> 7) - RAISED
}

impl Field {
    /// Turns each pair by a phase, or back by it, and rounds. Exact for quarter turns.
    pub fn rotate(&self, phases: &[u8], backwards: bool) -> Result<Self> {
        check_same_dim(self.dim(), phases.len())?;
        let mut phasors = Buffer::scratch(self.sums.len());
        kernels::write_phasors(&mut phasors, phases, identity(phases.len()));
        let sign = if backwards { -1 } else { 1 };
        let bound = if self.bound > SHORT_TURN { self.peak() } else { self.bound };
        if let Sums::Short(sums) = &self.sums
            && bound <= SHORT_TURN
        {
            // A pair is one 32-bit lane, so nothing moves between lanes.
            let (halves, lanes) =
                (|pair: i32| (pair << 16 >> 16, pair >> 16), bytemuck::cast_slice);
            let mut turned = Buffer::<i16>::scratch(sums.len());
            let out = bytemuck::cast_slice_mut::<_, i32>(&mut turned);
            kernels::combine(
                out,
                lanes(sums),
                lanes(&phasors),
                #[inline(always)]
                |pair, phasor| {
                    let ((x, y), (cos, sin)) = (halves(pair), halves(phasor));
                    let sin = if backwards { -sin } else { sin };
                    over_amplitude(x * cos - y * sin) & 0xFFFF
                        | over_amplitude(x * sin + y * cos) << 16
                },
            );
            return Ok(Self::new(Sums::Short(turned), turned_bound(bound)));
        }
        macro_rules! turned {
            ($int:ty, $pair:expr, $phasor:expr) => {{
                let ([x, y], [cos, sin]) = ($pair.map(|x| x as $int), $phasor.map(|x| x as $int));
                [x * cos - y * sin * sign as $int, x * sin * sign as $int + y * cos]
                    .map(|part| (part + if part < 0 { -63 } else { 63 }) / AMPLITUDE as $int)
            }};
        }
        let (sums, phasors) = (self.sums(), phasors.as_chunks::<2>().0);
        let pairs = sums.as_chunks::<2>().0;
        if bound >= 1 << 23 {
            return Self::from_wide(zip(pairs, phasors).flat_map(|(a, b)| turned!(i128, a, b)));
        }
        let mut turned = Buffer::<i32>::scratch(sums.len());
        let out = turned.as_chunks_mut().0;
        kernels::combine(
            out,
            pairs,
            phasors,
            #[inline(always)]
            |a, b| turned!(i32, a, b),
        );
        Self::from_sums(&turned)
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
                kernels::combine(&mut tied, pairs, out, |[x, y], _| if x | y == 0 { 255u8 } else { 0 });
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
