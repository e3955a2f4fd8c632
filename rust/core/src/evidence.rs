//! When a score counts as an answer, and what an answer reports.

use smallvec::SmallVec;

use crate::Result;
use crate::atom::Atom;
use crate::error::ensure;
use crate::fixed::log2;
use crate::kernels::AMPLITUDE;

pub const DEFAULT_ERROR_RATE: f64 = 0.001;
/// With 16 fractional bits.
const TWICE_LN_2: u64 = 90853;

#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    pub value: Atom,
    /// One clean fact scores 1.
    pub score: f64,
    /// The lead over the next value, or over zero if there is none.
    pub margin: f64,
    /// One standard deviation of the crosstalk in the score.
    pub noise: f64,
    /// Whether the fact table gave the answer.
    pub exact: bool,
}

/// The answers to one cue, best first.
pub type Ranking = SmallVec<[Match; 1]>;

/// What a caller wants for each cue.
#[derive(Clone, Copy, Debug)]
pub struct Ask {
    /// At most this many answers.
    pub limit: usize,
    /// Guess, however weak the evidence.
    pub force: bool,
}

impl Ask {
    pub const BEST: Self = Self { limit: 1, force: false };

    /// Candidates to rank: the last answer's margin needs one more.
    pub(crate) fn depth(self) -> usize {
        self.limit.saturating_add(1)
    }
}

/// The evidence that an answer needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standard {
    error_rate: f64,
    min_score: f64,
    /// `-log2(error_rate)`, with 16 fractional bits.
    surprise: u64,
}

impl Standard {
    pub fn new(error_rate: f64, min_score: f64) -> Result<Self> {
        ensure!(
            error_rate > 0.0 && error_rate < 1.0,
            Invalid,
            "error_rate must be above 0 and below 1, not {error_rate}"
        );
        ensure!(
            min_score.is_finite() && min_score >= 0.0,
            Invalid,
            "min_score must be finite and at least 0, not {min_score}"
        );
        Ok(Self { error_rate, min_score: min_score.abs(), surprise: -log2(error_rate) as u64 })
    }

    pub fn error_rate(&self) -> f64 {
        self.error_rate
    }

    pub fn min_score(&self) -> f64 {
        self.min_score
    }

    /// How many deviations the best of `tests` scores must clear, with 16 fractional bits.
    ///
    /// A sum of phasors passes `z` deviations with probability at most `exp(-z^2 / 2)`, whatever
    /// their weights. So `z^2 = 2 ln(tests / error_rate)` holds for damaged fields too.
    pub(crate) fn deviations(&self, tests: usize) -> u64 {
        self.deviations_for(tests.next_power_of_two().ilog2())
    }

    /// The same for `2^test_bits` scores.
    pub(crate) fn deviations_for(&self, test_bits: u32) -> u64 {
        (self.bits_for(test_bits) * TWICE_LN_2).isqrt()
    }

    /// The same for Gaussian scores, whose tail is lighter by a factor of `z sqrt(2 pi)`.
    pub(crate) fn gaussian_deviations(&self, tests: usize) -> u64 {
        let bits = self.bits_for(tests.next_power_of_two().ilog2());
        // Each step lands on the other side of the solution, so two end above it.
        (0..2).fold(self.deviations(tests), |z, _| {
            let lighter = log2((z * 5 / 2).max(1 << 16) as f64) as u64 - (16 << 16);
            (bits.saturating_sub(lighter) * TWICE_LN_2).isqrt()
        })
    }

    /// `log2(2^test_bits / error_rate)`, with 16 fractional bits.
    pub(crate) fn bits_for(&self, test_bits: u32) -> u64 {
        (u64::from(test_bits) << 16) + self.surprise
    }

    /// The inner product that a score must exceed.
    pub(crate) fn threshold(&self, noise: i64, tests: usize) -> i64 {
        self.threshold_for(noise, tests.next_power_of_two().ilog2())
    }

    /// The same for `2^test_bits` scores.
    pub(crate) fn threshold_for(&self, noise: i64, test_bits: u32) -> i64 {
        (noise * self.deviations_for(test_bits) as i64) >> 16
    }
}

/// The deviation of a field's inner product with an unrelated vector, from the field's energy.
pub(crate) fn crosstalk(energy: u64, two_level: bool) -> i64 {
    let variance = energy * (AMPLITUDE * AMPLITUDE) as u64;
    (if two_level { variance } else { variance / 2 }).isqrt() as i64
}
