//! Scores, the best class, and whether a row is like anything that was learned.

use std::cmp::Reverse;

use super::{Class, Classifier};
use crate::error::ensure;
use crate::evidence::{DEFAULT_ERROR_RATE, Standard, crosstalk};
use crate::kernels::AMPLITUDE;
use crate::phase::{Rows, identity};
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

/// One class, ready to score rows.
struct Scorer<'a> {
    class: &'a Class,
    /// The length of the sums' probe times that of a row.
    lengths: i64,
    /// What the product of an unrelated row with the sums seldom exceeds.
    threshold: i64,
}

impl Scorer<'_> {
    fn product(&self, row: &[u8]) -> i64 {
        self.class.sums.probe.product(row, identity(row.len())).into()
    }

    fn score(&self, row: &[u8]) -> i128 {
        match &self.class.weights {
            Some(weights) => {
                i128::from(weights.probe.product(row, identity(row.len()))) << weights.probe.shift
            }
            None => (self.product(row) << COSINE_BITS).div_euclid(self.lengths).into(),
        }
    }

    fn knows(&self, row: &[u8]) -> bool {
        self.product(row) > self.threshold
    }
}

impl Classifier {
    /// Each row's score for each class: a cosine, or if solved about 1 for its own class.
    pub fn scores(&self, values: &[f64]) -> Result<Vec<f64>> {
        let (phases, scorers) = (self.encoding.encode(values)?, self.scorers()?);
        let one = match self.solver {
            Some(_) => (AMPLITUDE * AMPLITUDE * self.dim() as i64) << WEIGHT_BITS,
            None => 1 << COSINE_BITS,
        };
        let scores = parallel::each(0..phases.count(), self.dim() * scorers.len(), |rows| {
            let pairs = rows.flat_map(|row| scorers.iter().map(move |scorer| (row, scorer)));
            pairs.map(|(row, scorer)| scorer.score(phases.get(row)) as f64 / one as f64).collect()
        });
        Ok(scores)
    }

    pub fn verdicts(&self, values: &[f64]) -> Result<Vec<Verdict>> {
        let (phases, scorers) = (self.encoding.encode(values)?, self.scorers()?);
        let verdict = |row: &[u8]| {
            let best = (0..scorers.len()).min_by_key(|&class| Reverse(scorers[class].score(row)));
            let class = best.expect("there is a scorer");
            // The best class nearly always knows the row, which spares the others.
            let is_familiar = scorers[class].knows(row) || scorers.iter().any(|one| one.knows(row));
            Verdict { class, is_familiar }
        };
        Ok(parallel::each(0..phases.count(), self.dim() * scorers.len(), |rows| {
            rows.map(|row| verdict(phases.get(row))).collect()
        }))
    }

    fn scorers(&self) -> Result<Vec<Scorer<'_>>> {
        let count = self.classes.len();
        ensure!(count > 0, Invalid, "every row was unlearned; give partial_fit some to learn");
        let standard = Standard::new(DEFAULT_ERROR_RATE, 0.0)?;
        let row_energy = (AMPLITUDE * AMPLITUDE) as u128 * self.dim() as u128;
        let scorers = self.classes.values().map(|class| {
            let energy = class.sums.probe.energy;
            let lengths = (u128::from(energy) * row_energy).isqrt().max(1) as i64;
            Scorer {
                class,
                lengths,
                threshold: standard.threshold(crosstalk(energy, false), count),
            }
        });
        Ok(scorers.collect())
    }
}
