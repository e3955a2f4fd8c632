//! How many facts one field can hold and still answer.

use super::Holographic;
use crate::evidence::Standard;
use crate::phase::{MAX_DIM, Rows};
use crate::quantized::rounding_noise;
use crate::spread::Spread;

/// The dimensions in which recall answers 99% of `facts` facts, out of `values` values.
///
/// Crosstalk is `sqrt(facts / 2 dim)`. A fact scores 1, and must stay 2.5 deviations (99.4%)
/// above both the threshold and `min_score`.
pub fn dims_for_recall(facts: u64, values: usize, standard: Standard) -> u128 {
    const SPARE: u128 = 5 << 15;
    let headroom = ((1.0 - standard.min_score()) * 65536.0).max(1.0) as u128;
    let over_noise = u128::from(standard.deviations(values)) + SPARE;
    let deviations = over_noise.max((SPARE << 16) / headroom);
    u128::from(facts).saturating_mul(deviations.pow(2)).div_ceil(2 << 32)
}

impl Holographic {
    /// The facts, with unrelated keys, up to which recall answers at least 99% of them.
    pub fn capacity(&self, two_level_keys: bool) -> u64 {
        if self.solved {
            return 0;
        }
        let bits = (0..=self.dim().ilog2()).rev();
        bits.fold(0, |facts, bit| {
            facts | u64::from(self.holds(facts | 1 << bit, two_level_keys)) << bit
        })
    }

    fn holds(&self, facts: u64, two_level_keys: bool) -> bool {
        let span = self.declared().map_or(self.dim(), |book| book.span());
        self.dims_needed(facts, two_level_keys) <= span as u128
    }

    fn dims_needed(&self, facts: u64, two_level_keys: bool) -> u128 {
        let (values, two_level) = match self.declared() {
            Some(book) => (book.count(), two_level_keys || book.two_level()),
            None => (facts.min(u32::MAX.into()) as usize, two_level_keys),
        };
        let rounding = self.quantized().map_or(0.0, |field| rounding_noise(field.bits()));
        let crowding = (self.spread.crowding() as f64 * (1.0 + rounding)) as u128;
        let crowd = (u128::from(facts) * crowding).div_ceil(1 << 16) << u32::from(two_level);
        dims_for_recall(crowd.try_into().unwrap_or(u64::MAX), values, self.settings().standard)
    }

    /// What to tell the user if `more` facts would take the memory past its capacity.
    /// A ladder or coupling shows that it is meant to be decoded, far past that.
    pub fn overload(&self, more: u64, two_level_keys: bool) -> Option<String> {
        let (facts, dim) = (self.total() + more, self.dim());
        (self.spread == Spread::FLAT && !self.holds(facts, two_level_keys)).then(|| {
            let remedy = match self.dims_needed(facts, two_level_keys).next_power_of_two() {
                enough if enough > MAX_DIM as u128 => "No dim is enough; use".into(),
                enough => format!("For this many use dim={enough}, or"),
            };
            let capacity = self.capacity(two_level_keys);
            let keys = if two_level_keys { " two-level keys" } else { "" };
            format!(
                "{facts} facts are past this memory's capacity of {capacity}{keys} in {dim} \
                 dimensions, so recall will answer None more often. {remedy} a \
                 PhaseVectorMemory, which grows. If you keep the keys, decode reads many more."
            )
        })
    }
}
