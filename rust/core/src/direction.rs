//! Between phases and complex numbers: the nearest phase to a direction, and back.

use std::iter::zip;
use std::sync::LazyLock;

use crate::error::ensure;
use crate::fixed::{POINT, cos_sin};
use crate::kernels::vectorised;
use crate::phase::{Levels, Phases, Rows, check_dim};
use crate::{Result, parallel};

/// The smaller component over the larger is taken to this many bits.
const SLOPE_BITS: u32 = 12;

pub(crate) const QUICK_LIMIT: i64 = 14_000;

/// For each slope, the whole half-steps of phase (512 to a turn) that its angle has reached.
static HALF_STEPS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let edges: Vec<_> = (1..64).map(|half_step| cos_sin(half_step << 55)).collect();
    let reached = |slope: i128| {
        edges.partition_point(|&(cos, sin)| slope * cos as i128 >= (sin as i128) << SLOPE_BITS)
    };
    (0..=1 << SLOPE_BITS).map(|slope| reached(slope) as u8).collect()
});

/// Unfolds a slope in the first eighth of the circle, and rounds to the nearest level.
fn unfold(slope: usize, steep: bool, left: bool, below: bool, levels: Levels) -> u8 {
    let mut half_steps = u32::from(HALF_STEPS[slope]);
    for (mirrored, last) in [(steep, 127), (left, 255), (below, 511)] {
        half_steps = if mirrored { last - half_steps } else { half_steps };
    }
    ((half_steps + u32::from(levels.step())) / 2) as u8 & levels.step().wrapping_neg()
}

/// The level nearest in direction to a pair of sums, or `None` if both are zero.
pub(crate) fn nearest_phase(real: i64, imaginary: i64, levels: Levels) -> Option<u8> {
    let (x, y) = (real.unsigned_abs(), imaginary.unsigned_abs());
    let slope = (u128::from(x.min(y)) << SLOPE_BITS).checked_div(x.max(y).into())?;
    Some(unfold(slope as usize, y > x, real < 0, imaginary < 0, levels))
}

/// The direction of each pair to within two steps, by CORDIC, which needs no division.
/// `planes` holds all real parts, then all imaginary parts, each within [`QUICK_LIMIT`] of zero.
pub(crate) fn quick_phases(planes: &[i16], phases: &mut [u8]) {
    /// `atan(2^-i)`, where a turn is 2^16.
    const TURNS: [i16; 6] = [8192, 4836, 2555, 1297, 651, 326];
    let (real, imaginary) = planes.split_at(phases.len());
    vectorised(
        #[inline(always)]
        || {
            for (phase, (&x, &y)) in zip(phases, zip(real, imaginary)) {
                let (mut x, mut y, mut angle) = if x < 0 { (-x, -y, i16::MIN) } else { (x, y, 0) };
                for (i, turn) in TURNS.into_iter().enumerate() {
                    let (across, up) = (y.abs() >> i, x >> i);
                    angle = if y < 0 { angle.wrapping_sub(turn) } else { angle.wrapping_add(turn) };
                    (x, y) = (x + across, if y < 0 { y + up } else { y - up });
                }
                *phase = (angle.wrapping_add(128) >> 8) as u8;
            }
        },
    );
}

impl Phases {
    /// The phases of complex numbers given as (real, imaginary) pairs, `dim` to a vector.
    pub fn from_complex(numbers: &[[f64; 2]], dim: usize, levels: Levels) -> Result<Self> {
        check_dim(dim)?;
        for &[real, imaginary] in numbers {
            ensure!(
                real.is_finite() && imaginary.is_finite() && (real != 0.0 || imaginary != 0.0),
                Invalid,
                "{real}{imaginary:+}j has no phase; give finite numbers that are not zero"
            );
        }
        Self::build(numbers.len() / dim, dim, levels, |index, out| {
            for (phase, &[real, imaginary]) in out.iter_mut().zip(&numbers[index * dim..]) {
                let (x, y) = (real.abs(), imaginary.abs());
                let slope = x.min(y) / x.max(y) * f64::from(1 << SLOPE_BITS);
                *phase = unfold(slope as usize, y > x, real < 0.0, imaginary < 0.0, levels);
            }
        })
    }

    /// Writes each phase as a (real, imaginary) pair on the unit circle.
    pub fn to_complex(&self, out: &mut [[f32; 2]]) {
        static CIRCLE: LazyLock<[[f32; 2]; 256]> = LazyLock::new(|| {
            let part = |fixed: i64| fixed as f32 / (1i64 << POINT) as f32;
            std::array::from_fn(|phase| <[i64; 2]>::from(cos_sin((phase as u64) << 56)).map(part))
        });
        let circle = &*CIRCLE;
        parallel::fill_rows(out, self.dim(), |index, out| {
            for (number, &phase) in out.iter_mut().zip(self.get(index)) {
                *number = circle[usize::from(phase)];
            }
        });
    }
}
