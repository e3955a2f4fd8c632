//! What the decoder knows before it sees any score, and what it counts as sure.

use std::iter::zip;

use super::softmax::{POINT, WHOLE, exponentiate, share_out};
use crate::Result;
use crate::codebook::{Codebook, Mix};
use crate::evidence::Standard;
use crate::fixed::log2;
use crate::kernels::AMPLITUDE;
use crate::phase::{Phases, Rows};

pub struct Prior {
    /// The logit of each entry.
    pub entries: Vec<i32>,
    /// The logit of a stranger against a member.
    pub absence: i32,
    /// The lead in logits that the error rate asks for.
    pub surprise: i32,
    /// The height that the best of a stranger's scores passes at most at the error rate.
    bar: i32,
    min_score: f64,
}

fn logit_of(part: u64, whole: u64) -> i32 {
    ((log2(part as f64) - log2(whole as f64)) >> 8) as i32
}

impl Prior {
    /// A sixteenth of the prior is spread evenly, since a frozen field may not fit its `counts`.
    pub fn new(counts: &[u64], keys: usize, standard: Standard) -> Self {
        let (total, len) = (counts.iter().sum::<u64>(), counts.len() as u64);
        let even = (total << 12).div_ceil(len).max(1);
        let whole = 15 * (total << 12) + even * len;
        let mut prior = Self {
            entries: counts
                .iter()
                .map(|count| logit_of(15 * (count << 12) + even, whole))
                .collect(),
            absence: 0,
            surprise: (standard.bits_for(0) >> 8) as i32,
            bar: (standard.gaussian_deviations(counts.len()) >> (16 - POINT)) as i32,
            min_score: standard.min_score(),
        };
        let surplus = if total == 0 { 0 } else { (keys as u64).saturating_sub(total) };
        prior.expect_strangers((surplus * WHOLE as u64 / keys as u64) as i32);
        prior
    }

    /// Takes this share of the keys to be strangers, but never rules either kind out.
    pub fn expect_strangers(&mut self, share: i32) {
        let share = share.clamp(WHOLE >> 10, WHOLE - (WHOLE >> 10));
        self.absence = logit_of(share as u64, (WHOLE - share) as u64);
    }

    pub fn stands_out(&self, height: i32, strength: i32) -> bool {
        height > self.bar && f64::from(height) >= self.min_score * f64::from(strength)
    }

    /// How much the likely entries differ in each dimension, where the mean of those that are
    /// kept is 2^16. Doubt about a value shows only there. Two Walsh rows agree in half of all.
    pub fn contrast(&self, book: &Codebook, erased: &[bool]) -> Result<Vec<u32>> {
        let (mut odds, mut shares) = (self.entries.clone(), vec![0; book.count()]);
        let total = exponentiate(&mut odds, self.entries.iter().copied().fold(i32::MIN, i32::max));
        share_out(&odds, total, &mut shares);
        let (mut mean, weight) = (vec![0; 2 * erased.len()], 256);
        let mix = Mix { key: 0, weight, shares: &shares };
        book.combine(&Phases::identity(book.dim())?, &[mix], 0..erased.len(), &mut mean)?;
        let full = (AMPLITUDE * i64::from(weight)).pow(2);
        // The floor covers the rounding of phasors, and a book of one entry.
        let variance = |pair: &[i64]| (full - pair[0].pow(2) - pair[1].pow(2)).max(full >> 7);
        let variances: Vec<_> = mean.chunks(2).map(variance).collect();
        let kept = zip(&variances, erased).filter(|&(_, &lost)| !lost);
        let (total, count) = kept.fold((0, 0), |(total, count), (v, _)| (total + v, count + 1));
        let typical = if count == 0 { full } else { total / count };
        Ok(variances.iter().map(|variance| ((variance << 16) / typical) as u32).collect())
    }
}
