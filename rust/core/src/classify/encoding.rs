//! Rows of numbers as phases, whose similarity falls with distance as a Gaussian does.
//!
//! Each phase is a random linear function of the row. Two Walsh transforms stand in for the
//! matrix, so a row costs `dim log features`. Sums wrap at 2^32 on purpose: that is one turn.

use std::iter::zip;

use crate::buffer::Buffer;
use crate::error::ensure;
use crate::fixed::ROUNDER;
use crate::hash::draw;
use crate::kernels::{self, vectorised};
use crate::phase::{Levels, Phases, check_dim};
use crate::{Error, Result};

/// With more, a feature's range would be only a few steps.
const MAX_FEATURES: usize = 1 << 20;
/// A transform of this many multipliers is close to Gaussian, even for one feature.
const MIN_BLOCK: usize = 256;
/// 2^32 / 2 pi, over the deviation of the multipliers.
const STEPS_PER_RADIAN: f64 = 4_624_918.0;
/// The side of a cell, in steps: hundreds of widths, yet far less than the phases take to repeat.
/// Each cell has a random vector of its own, so a far row never passes for a near one.
const CELL: f64 = (1 << 26) as f64;

/// Everything that decides a row's phases.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub dim: usize,
    pub seed: u64,
    /// The kernel's deviation, as a share of every feature's range.
    pub width: f64,
    /// Each feature's low and high. One whose two are equal is ignored.
    pub ranges: Vec<[f64; 2]>,
}

#[derive(Debug)]
pub struct Encoding {
    recipe: Recipe,
    centres: Vec<f64>,
    /// Steps per unit of each feature, with a random sign.
    gains: Vec<f64>,
    /// Odd numbers from -255 to 255, for whole blocks that cover the dimensions.
    multipliers: Buffer<i32>,
    block: usize,
}

impl Encoding {
    pub fn new(mut recipe: Recipe) -> Result<Self> {
        // Adding zero turns -0.0 into 0.0, so that equal ranges have equal bytes.
        recipe.ranges.as_flattened_mut().iter_mut().for_each(|end| *end += 0.0);
        let Recipe { dim, seed, width, ref ranges } = recipe;
        let features = ranges.len();
        check_dim(dim)?;
        ensure!(
            (1..=MAX_FEATURES).contains(&features),
            Invalid,
            "a row must have from 1 to {MAX_FEATURES} features, not {features}"
        );
        ensure!(
            width.is_finite() && width > 0.0,
            Invalid,
            "width must be finite and above 0, not {width}"
        );
        let block = features.next_power_of_two().max(MIN_BLOCK);
        let varying = ranges.iter().filter(|[low, high]| low != high).count();
        let steps_per_range = STEPS_PER_RADIAN / ((block as f64 * varying as f64).sqrt() * width);

        let mut multipliers = Buffer::zeros(dim.next_multiple_of(block));
        let (mut signs, mut bytes) = (vec![0; features], vec![0; multipliers.len()]);
        draw("feature", seed, &[0], &mut signs);
        draw("feature", seed, &[1], &mut bytes);
        zip(&mut *multipliers, bytes).for_each(|(odd, byte)| *odd = 2 * i32::from(byte) - 255);

        let gain = |(feature, (&[low, high], sign)): (usize, (&[f64; 2], u8))| {
            let gain = if low == high { 0.0 } else { steps_per_range / (high - low) };
            ensure!(
                low <= high && (high - low).is_finite() && gain.is_finite(),
                Invalid,
                "feature {feature} cannot be scaled from {low:?} to {high:?} at width {width:?}; \
                 give it a low and a high that are in order, and a moderate distance apart"
            );
            Ok(if sign & 1 == 1 { -gain } else { gain })
        };
        let gains = zip(ranges, signs).enumerate().map(gain).collect::<Result<_>>()?;
        let centres = ranges.iter().map(|[low, high]| low / 2.0 + high / 2.0).collect();
        Ok(Self { recipe, centres, gains, multipliers, block })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub fn features(&self) -> usize {
        self.gains.len()
    }

    pub fn nbytes(&self) -> usize {
        4 * size_of::<f64>() * self.features() + self.multipliers.nbytes()
    }

    /// About how many dimensions could be touched in the time that one row takes.
    pub fn work_each(&self) -> usize {
        8 * (self.block + self.multipliers.len())
    }

    /// The phases of rows that lie end to end.
    pub fn encode(&self, values: &[f64]) -> Result<Phases> {
        let features = self.features();
        ensure!(
            values.len().is_multiple_of(features),
            Invalid,
            "{} values are not whole rows of {features} features",
            values.len()
        );
        values.chunks(features).try_for_each(|row| self.check(row))?;
        let (count, dim) = (values.len() / features, self.recipe.dim);
        Phases::build_heavy(count, dim, Levels::ALL, self.work_each() / dim, |index, phases| {
            self.write(&values[index * features..][..features], phases)
        })
    }

    /// Each value's distance from its centre.
    #[inline(always)]
    fn steps(&self, row: &[f64]) -> impl Iterator<Item = f64> {
        zip(row, zip(&self.centres, &self.gains)).map(|(x, (centre, gain))| (x - centre) * gain)
    }

    fn check(&self, row: &[f64]) -> Result<()> {
        let is_finite = vectorised(
            #[inline(always)]
            || self.steps(row).fold(true, |all, steps| all & steps.is_finite()),
        );
        if !is_finite {
            let feature = self.steps(row).take_while(|steps| steps.is_finite()).count();
            let (value, [low, high]) = (row[feature], self.recipe.ranges[feature]);
            return Err(Error::Invalid(format!(
                "feature {feature} is {value:?}, which has no place on its scale of {low:?} to \
                 {high:?}; drop the row or replace the value"
            )));
        }
        Ok(())
    }

    fn write(&self, row: &[f64], phases: &mut [u8]) {
        let mut scratch = Buffer::<i32>::scratch(2 * self.block);
        let (position, turns) = scratch.split_at_mut(self.block);
        position.fill(0);
        let is_far = vectorised(
            #[inline(always)]
            || {
                let mut is_far = false;
                for (coordinate, steps) in zip(&mut *position, self.steps(row)) {
                    let cell = cell_of(steps);
                    *coordinate = (steps - cell * CELL + ROUNDER).to_bits() as i32;
                    is_far |= cell != 0.0;
                }
                is_far
            },
        );
        if is_far {
            let cells = self.steps(row).flat_map(|steps| (cell_of(steps) + 0.0).to_le_bytes());
            draw("cell", self.recipe.seed, &cells.collect::<Vec<_>>(), phases);
        } else {
            phases.fill(0);
        }
        kernels::walsh(position);
        for (phases, odds) in
            zip(phases.chunks_mut(self.block), self.multipliers.chunks(self.block))
        {
            vectorised(
                #[inline(always)]
                || {
                    for (turn, (&mixed, &odd)) in zip(&mut *turns, zip(&*position, odds)) {
                        *turn = mixed.wrapping_mul(odd);
                    }
                },
            );
            kernels::walsh(turns);
            vectorised(
                #[inline(always)]
                || {
                    for (phase, turn) in zip(phases, &*turns) {
                        *phase = phase.wrapping_add((turn >> 24) as u8);
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn cell_of(steps: f64) -> f64 {
    (steps / CELL).round_ties_even()
}
