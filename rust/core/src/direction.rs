//! Between phases and complex numbers: the nearest phase to a direction, and back.

use std::iter::zip;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::fixed::{POINT, cos_sin};
use crate::kernels::{self, vectorised};
use crate::phase::{Levels, Phases, Rows, check_dim};
use crate::{Error, Result, parallel};

/// The smaller component over the larger is taken to this many bits.
const SLOPE_BITS: u32 = 12;

pub(crate) const QUICK_LIMIT: i64 = 14_000;

/// For each slope, the whole half-steps of phase (512 to a turn) that its angle has reached.
/// It is padded, so that any 13 bits index it.
static HALF_STEPS: LazyLock<[u8; 2 << SLOPE_BITS]> = LazyLock::new(|| {
    let edges: Vec<_> = (1..64).map(|half_step| cos_sin(half_step << 55)).collect();
    let reached = |slope: i128| {
        edges.partition_point(|&(cos, sin)| slope * cos as i128 >= (sin as i128) << SLOPE_BITS)
    };
    std::array::from_fn(|slope| reached(slope as i128) as u8)
});

/// Above a slope's bits: whether a pair is steep, whether it points left, and whether down.
const OCTANT: u32 = SLOPE_BITS + 1;
/// No slope has all its bits set.
const NO_DIRECTION: u16 = u16::MAX;

/// One part of a complex number.
pub trait Part: Copy + Sync {
    /// A pair's slope within its octant, and the octant.
    fn heading(pair: [Self; 2]) -> u16;
}

#[inline(always)]
fn heading(slope: u16, octant: [bool; 3], has_direction: bool) -> u16 {
    let [steep, left, below] = octant.map(u16::from);
    if has_direction { slope | (steep | left << 1 | below << 2) << OCTANT } else { NO_DIRECTION }
}

impl Part for f64 {
    #[inline(always)]
    fn heading([real, imaginary]: [Self; 2]) -> u16 {
        let (x, y) = (real.abs(), imaginary.abs());
        let (low, high) = if y > x { (x, y) } else { (y, x) };
        let slope = low / high * f64::from(1 << SLOPE_BITS);
        // Adding 2^52 leaves the nearest integer in the lowest bits. A cast would not vectorise.
        let raised = slope + (1u64 << 52) as f64;
        let floor = raised.to_bits().wrapping_sub(u64::from(raised - (1u64 << 52) as f64 > slope));
        let has_direction = (high > 0.0) & (x <= f64::MAX) & (y <= f64::MAX);
        heading(floor as u16, [y > x, real < 0.0, imaginary < 0.0], has_direction)
    }
}

/// A quotient of 32-bit integers is never so near a whole slope that a double rounds up to it.
macro_rules! exactly_as_double {
    ($($type:ty),+) => {$(
        impl Part for $type {
            #[inline(always)]
            fn heading([real, imaginary]: [Self; 2]) -> u16 {
                f64::heading([real.into(), imaginary.into()])
            }
        }
    )+};
}
exactly_as_double!(f32, i16, i32);

impl Part for i64 {
    #[inline(always)]
    fn heading([real, imaginary]: [Self; 2]) -> u16 {
        let (x, y) = (real.unsigned_abs(), imaginary.unsigned_abs());
        let slope = (u128::from(x.min(y)) << SLOPE_BITS).checked_div(x.max(y).into());
        heading(slope.unwrap_or(0) as u16, [y > x, real < 0, imaginary < 0], slope.is_some())
    }
}

/// Writes the level nearest in direction to each pair, and tells whether all have a direction.
/// One that is zero or not finite gets the phase 0.
pub(crate) fn write_nearest<T: Part>(pairs: &[[T; 2]], levels: Levels, out: &mut [u8]) -> bool {
    const RUN: usize = 512;
    let (table, step, mut all) = (&*HALF_STEPS, u16::from(levels.step()), true);
    let (mut headings, mut half_steps) = ([0; RUN], [0u8; RUN]);
    // The look-up has a loop of its own, so that the two around it vectorise.
    for (pairs, out) in zip(pairs.chunks(RUN), out.chunks_mut(RUN)) {
        let (headings, half_steps) = (&mut headings[..out.len()], &mut half_steps[..out.len()]);
        kernels::map(headings, pairs, T::heading);
        for (half_steps, &heading) in zip(&mut *half_steps, &*headings) {
            *half_steps = table[usize::from(heading) % table.len()];
        }
        kernels::combine(
            out,
            headings,
            half_steps,
            #[inline(always)]
            move |heading, half_steps| {
                // Each mirror takes the half-steps from 127, 255 or 511, which flips their bits.
                let flips =
                    |bit: u32, last: u16| if heading >> (OCTANT + bit) & 1 == 1 { last } else { 0 };
                let half_steps =
                    u16::from(half_steps) ^ flips(0, 127) ^ flips(1, 255) ^ flips(2, 511);
                let phase = ((half_steps + step) / 2) & step.wrapping_neg();
                if heading == NO_DIRECTION { 0 } else { phase as u8 }
            },
        );
        all &= headings.iter().fold(true, |all, &heading| all & (heading != NO_DIRECTION));
    }
    all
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
    pub fn from_complex<T: Part + Into<f64>>(
        numbers: &[[T; 2]],
        dim: usize,
        levels: Levels,
    ) -> Result<Self> {
        check_dim(dim)?;
        let all_point = AtomicBool::new(true);
        let phases = Self::build_heavy(numbers.len() / dim, dim, levels, 16, |index, out| {
            if !write_nearest(&numbers[index * dim..][..dim], levels, out) {
                all_point.store(false, Relaxed);
            }
        });
        if all_point.into_inner() {
            return phases;
        }
        let stray = numbers.iter().find(|&&pair| T::heading(pair) == NO_DIRECTION);
        let [real, imaginary] = stray.map_or([f64::NAN; 2], |pair| pair.map(T::into));
        Err(Error::Invalid(format!(
            "{real}{imaginary:+}j has no phase; give finite numbers that are not zero"
        )))
    }

    /// Writes each phase as a (real, imaginary) pair on the unit circle.
    pub fn to_complex(&self, out: &mut [[f32; 2]]) {
        static CIRCLE: LazyLock<[[f32; 2]; 256]> = LazyLock::new(|| {
            let part = |fixed: i64| fixed as f32 / (1i64 << POINT) as f32;
            std::array::from_fn(|phase| <[i64; 2]>::from(cos_sin((phase as u64) << 56)).map(part))
        });
        let circle = &*CIRCLE;
        parallel::fill_heavy_rows(out, self.dim(), 8, |index, out| {
            for (number, &phase) in out.iter_mut().zip(self.get(index)) {
                *number = circle[usize::from(phase)];
            }
        });
    }
}
