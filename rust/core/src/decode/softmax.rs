//! Softmax in fixed point. Logits are in bits, with 8 fractional ones.

use std::iter::zip;

use crate::codebook::SHARE_BITS;
use crate::fixed::exp2;

/// The fractional bits of a number of deviations.
pub const POINT: u32 = 10;

/// All of a posterior, as a share.
pub const WHOLE: i32 = 1 << SHARE_BITS;

/// Turns scores into deviations of their noise.
#[derive(Clone, Copy)]
pub struct Gauge(i32);

impl Gauge {
    /// Less noise would not leave the gain within 32 bits.
    pub const LEAST_NOISE: u64 = 16;

    pub fn new(noise: u64) -> Self {
        Self(((1 << (24 + POINT)) / noise.max(Self::LEAST_NOISE)) as i32)
    }

    #[inline(always)]
    pub fn read(self, score: i32) -> i32 {
        ((i64::from(score) * i64::from(self.0) + (1 << 23)) >> 24) as i32
    }
}

/// How many bits of evidence one deviation is worth.
#[derive(Clone, Copy)]
pub struct Slope {
    gain: i32,
    /// A lag beyond this is worth over a thousand bits, and its product would not fit.
    longest_lag: i32,
}

impl Slope {
    /// For a signal of `strength` deviations, which is under 128.
    pub fn new(strength: i32) -> Self {
        const LOG2_E: i64 = 23637;
        let gain = ((i64::from(strength) * LOG2_E) >> 14) as i32;
        Self { gain, longest_lag: (1 << 30) / gain.max(1) }
    }

    #[inline(always)]
    pub fn logit(self, lead: i32) -> i32 {
        (lead.clamp(-self.longest_lag, self.longest_lag) * self.gain) >> (2 * POINT - 8)
    }
}

/// `2^logit` with 24 fractional bits, for a logit of at most zero.
#[inline(always)]
pub fn odds(logit: i32) -> u32 {
    (exp2(logit as u32 & 255) << 8) >> (-(logit >> 8)).min(31)
}

/// Replaces `logits` by their odds against `top`, which none exceeds, and returns the total.
#[inline(always)]
pub fn exponentiate(logits: &mut [i32], top: i32) -> u64 {
    logits.iter_mut().for_each(|logit| *logit = odds(*logit - top) as i32);
    logits.iter().map(|&odds| u64::from(odds as u32)).sum()
}

/// Writes each of `odds` as a share of `total`, which is at least 1.
#[inline(always)]
pub fn share_out(odds: &[i32], total: u64, shares: &mut [i16]) {
    let inverse = ((1 << (40 + SHARE_BITS)) / total) as u32;
    for (share, &odds) in zip(shares, odds) {
        *share = ((u64::from(odds as u32) * u64::from(inverse) + (1 << 39)) >> 40) as i16;
    }
}
