//! Scores, the best class, and whether a row is like anything that was learned.

use std::cmp::Reverse;

use super::Classifier;
use crate::buffer::Buffer;
use crate::error::ensure;
use crate::evidence::{DEFAULT_ERROR_RATE, Standard, crosstalk};
use crate::kernels::{self, AMPLITUDE};
use crate::phase::{Rows, identity};
use crate::probe::Probe;
use crate::{Result, parallel};

/// The fractional bits of solved weights.
pub const WEIGHT_BITS: u32 = 16;
/// The fractional bits of a cosine.
const COSINE_BITS: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// The index of the class with the highest score. A tie goes to the first.
    pub class: usize,
    /// Whether the row stands above the crosstalk in the sums of some class.
    pub is_familiar: bool,
}

/// What a product with the sums of a class is measured against.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gauge {
    /// The length of the sums' probe times that of a row.
    lengths: i64,
    /// The deviation of the product with an unrelated row.
    noise: i64,
}

impl Gauge {
    fn of(probe: &Probe) -> Self {
        let row_energy = (AMPLITUDE * AMPLITUDE) as u128 * probe.dim() as u128;
        let lengths = (u128::from(probe.energy) * row_energy).isqrt().max(1) as i64;
        Self { lengths, noise: crosstalk(probe.energy, false) }
    }
}

/// One class, ready to score rows.
struct Scorer<'a> {
    sums: &'a Probe,
    weights: Option<&'a Probe>,
    lengths: i64,
    /// What the product of an unrelated row with the sums seldom exceeds.
    threshold: i64,
}

impl Scorer<'_> {
    fn score(&self, row: &[i16]) -> i128 {
        match self.weights {
            Some(weights) => i128::from(product(weights, row)) << weights.shift,
            None => (product(self.sums, row) << COSINE_BITS).div_euclid(self.lengths).into(),
        }
    }

    fn knows(&self, row: &[i16]) -> bool {
        product(self.sums, row) > self.threshold
    }
}

/// The same as [`Probe::product`], from phasors that were looked up once for all the classes.
fn product(probe: &Probe, phasors: &[i16]) -> i64 {
    kernels::inner_product(&probe.pairs, phasors).into()
}

impl Classifier {
    /// Each row's score for each class: a cosine, or if solved about 1 for its own class.
    pub fn scores(&self, values: &[f64]) -> Result<Vec<f64>> {
        let one = match self.solver {
            Some(_) => (AMPLITUDE * AMPLITUDE * self.dim() as i64) << WEIGHT_BITS,
            None => 1 << COSINE_BITS,
        };
        self.read(values, |scorers, row, scores| {
            scores.extend(scorers.iter().map(|scorer| scorer.score(row) as f64 / one as f64))
        })
    }

    pub fn verdicts(&self, values: &[f64]) -> Result<Vec<Verdict>> {
        self.read(values, |scorers, row, verdicts| {
            let best = (0..scorers.len()).min_by_key(|&class| Reverse(scorers[class].score(row)));
            let class = best.expect("there is a scorer");
            // The best class nearly always knows the row, which spares the others.
            let is_familiar = scorers[class].knows(row) || scorers.iter().any(|one| one.knows(row));
            verdicts.push(Verdict { class, is_familiar });
        })
    }

    /// Gathers what `judge` makes of each row's phasors.
    fn read<T: Send>(
        &self,
        values: &[f64],
        judge: impl Fn(&[Scorer<'_>], &[i16], &mut Vec<T>) + Sync,
    ) -> Result<Vec<T>> {
        let (phases, scorers, dim) = (self.encoding.encode(values)?, self.scorers()?, self.dim());
        Ok(parallel::each(0..phases.count(), dim * scorers.len(), |rows| {
            let (mut phasors, mut results) = (Buffer::scratch(2 * dim), Vec::new());
            for row in rows {
                kernels::write_phasors(&mut phasors, phases.get(row), identity(dim));
                judge(&scorers, &phasors, &mut results);
            }
            results
        }))
    }

    fn scorers(&self) -> Result<Vec<Scorer<'_>>> {
        let count = self.classes.len();
        ensure!(count > 0, Invalid, "every row was unlearned; give partial_fit some to learn");
        let standard = Standard::new(DEFAULT_ERROR_RATE, 0.0)?;
        let scorers = self.classes.values().map(|class| {
            let sums = class.sums.field.probe();
            let Gauge { lengths, noise } = *class.sums.gauge.get_or_init(|| Gauge::of(sums));
            let weights = class.weights.as_ref().map(|weights| weights.field.probe());
            Scorer { sums, weights, lengths, threshold: standard.threshold(noise, count) }
        });
        Ok(scorers.collect())
    }
}
