//! How many features two texts share.

use foldhash::HashMap;

use super::text::{GROUP, each_group_of_features};

/// The places of the sieve, which a feature's low bits choose among.
const SIEVE: usize = 2048;

/// Compares one text with many.
pub struct Overlap {
    /// Each feature's repeats, the last comparison that met it, and the repeats that it left.
    features: HashMap<u64, (u32, u64, u32)>,
    /// Whether any feature has this place. It spares most strangers the look-up.
    sieve: Box<[bool; SIEVE]>,
    /// Room for the features of another text that pass the sieve.
    passed: Vec<u64>,
    len: u64,
    comparisons: u64,
}

impl Overlap {
    pub fn new(text: &str) -> Self {
        let mut features: HashMap<_, (u32, _, _)> =
            HashMap::with_capacity_and_hasher(4 * text.len(), Default::default());
        let (mut sieve, mut len) = (Box::new([false; SIEVE]), 0);
        each_group_of_features(text, |group| {
            for &feature in group {
                features.entry(feature).or_default().0 += 1;
                sieve[feature as usize % SIEVE] = true;
            }
            len += group.len() as u64;
        });
        Self { features, sieve, passed: Vec::new(), len, comparisons: 0 }
    }

    /// The features that the two texts share over those that either has, counting repeats. If that
    /// is under `least`, any number under `least` may stand for it.
    pub fn with(&mut self, other: &str, least: f64) -> f64 {
        let ratio = |shared: u64, len: u64| shared as f64 / (self.len + len - shared) as f64;
        let (mut count, mut len) = (0, 0);
        each_group_of_features(
            other,
            #[inline(always)]
            |group| {
                if self.passed.len() < count + GROUP {
                    self.passed.resize(2 * (count + GROUP), 0);
                }
                // Whether a feature passes is hard to predict, so there is no branch on it.
                let (room, sieve, mut more) = (&mut self.passed[count..][..GROUP], &*self.sieve, 0);
                for &feature in group {
                    room[more % GROUP] = feature;
                    more += usize::from(sieve[feature as usize % SIEVE]);
                }
                (count, len) = (count + more, len + group.len() as u64);
            },
        );
        if ratio(self.len.min(count as u64), len) < least {
            return 0.0;
        }
        self.comparisons += 1;
        let mut shared = 0;
        for feature in &self.passed[..count] {
            if let Some((repeats, met, left)) = self.features.get_mut(feature) {
                if *met != self.comparisons {
                    (*met, *left) = (self.comparisons, *repeats);
                }
                shared += u64::from(*left > 0);
                *left = left.saturating_sub(1);
            }
        }
        ratio(shared, len)
    }
}
