//! What the decoder believes of one key, given its scores against the residual.

use std::iter::zip;
use std::ops::AddAssign;

use smallvec::SmallVec;

use super::likeness::Likeness;
use super::prior::Prior;
use super::softmax::{Gauge, POINT, Slope, WHOLE, exponentiate, odds, share_out};
use crate::codebook::{SHARE_BITS, leader};
use crate::kernels::vectorised;

/// The runner-up where there is none. It is far below any score.
pub const NONE: i32 = -(1 << 30);
/// A signal counts for at most this many deviations, which settles any question.
const STRONGEST_BITS: u32 = 6;
/// A signal under a quarter of a deviation says too little to be worth subtracting.
const FAINTEST: i32 = 1 << (POINT - 2);

/// Facts under one key, as entries and their copies.
pub type Held = SmallVec<[(u32, u32); 2]>;

#[derive(Clone, Default)]
pub struct Belief {
    /// The facts that are more likely than not. These are subtracted from the field exactly.
    pub held: Held,
    /// The posterior less `held`, or nothing if that is zero. This is subtracted roughly, so the
    /// error shrinks with the doubt, and a ladder's depth is not limited by rounding.
    pub shares: Vec<i16>,
    /// In units of the noise's, with 20 fractional bits.
    pub variance: Variance,
    /// The probability that the key is a stranger, as a share.
    pub absence: i32,
    /// The facts that are found, and last the best guess at one more.
    pub verdicts: SmallVec<[Verdict; 1]>,
    pub signal: Signal,
}

impl Belief {
    pub fn sure_verdicts(&self) -> Vec<Verdict> {
        self.verdicts.iter().filter(|verdict| verdict.is_sure).copied().collect()
    }
}

/// A posterior's variance: from doubt that the fact is there, and from doubt about its value.
#[derive(Clone, Copy, Default)]
pub struct Variance {
    pub presence: u64,
    pub value: u64,
}

impl AddAssign for Variance {
    fn add_assign(&mut self, other: Self) {
        self.presence += other.presence;
        self.value += other.value;
    }
}

#[derive(Clone, Copy)]
pub struct Verdict {
    pub entry: u32,
    pub copies: u32,
    /// In deviations, as is `runner_up`.
    pub height: i32,
    pub runner_up: i32,
    pub is_sure: bool,
}

/// How a fact of one key would show in its scores.
#[derive(Clone, Copy, Default)]
pub struct Signal {
    /// Its score, with `POINT` fractional bits.
    pub unit: u64,
    pub noise: u64,
}

impl Signal {
    fn assumed_noise(self) -> u64 {
        self.noise.max(self.unit >> (POINT + STRONGEST_BITS)).max(Gauge::LEAST_NOISE)
    }

    /// Its score in deviations.
    pub fn strength(self) -> i32 {
        (self.unit / self.assumed_noise()) as i32
    }
}

/// Updates the beliefs of keys in one band.
pub struct Reasoner<'a> {
    prior: &'a Prior,
    likeness: &'a Likeness<'a>,
    /// Each entry's score in deviations, as if nothing of this key had been subtracted.
    heights: Vec<i32>,
    logits: Vec<i32>,
    shares: Vec<i16>,
}

impl<'a> Reasoner<'a> {
    pub fn new(prior: &'a Prior, likeness: &'a Likeness<'a>) -> Self {
        let len = prior.entries.len();
        Self { prior, likeness, heights: vec![0; len], logits: vec![0; len], shares: vec![0; len] }
    }

    /// A key that is listed `listings` times may hold that many facts.
    pub fn update(
        &mut self,
        old: &Belief,
        scores: &[i32],
        signal: Signal,
        listings: u32,
    ) -> Belief {
        vectorised(
            #[inline(always)]
            || {
                let (gauge, strength) = (Gauge::new(signal.assumed_noise()), signal.strength());
                zip(&mut self.heights, scores).for_each(|(out, &score)| *out = gauge.read(score));
                self.add_back(old, strength, listings > 1 || !self.likeness.is_negligible);
                let mut belief = Belief { signal, ..Belief::default() };
                if listings > 1 {
                    self.take_the_obvious(&mut belief, listings - 1);
                }
                self.weigh(&mut belief);
                belief
            },
        )
    }

    /// Undoes the subtraction of the `old` belief. With `likeness`, that lifts alike entries too.
    #[inline(always)]
    fn add_back(&mut self, old: &Belief, strength: i32, likeness: bool) {
        add_shares(&mut self.heights, &old.shares, strength, 1);
        for &(entry, copies) in &old.held {
            if likeness {
                let row = self.likeness.to(entry as usize);
                add_shares(&mut self.heights, row, strength, copies as i32);
            } else {
                self.heights[entry as usize] += strength * copies as i32;
            }
        }
        if self.likeness.is_negligible {
            return;
        }
        for (entry, &share) in old.shares.iter().enumerate() {
            if i32::from(share).abs() >= WHOLE / 32 {
                let part = (i32::from(share) * strength) >> SHARE_BITS;
                add_shares(&mut self.heights, self.likeness.to(entry), part, 1);
                self.heights[entry] -= part;
            }
        }
    }

    /// Whether a fact of this `strength` would tell `entry` from the one most like it.
    fn is_distinct(&self, entry: usize, strength: i32) -> bool {
        let lead = (strength * (WHOLE - self.likeness.nearest(entry))) >> SHARE_BITS;
        Slope::new(strength).logit(lead) >= self.prior.surprise
    }

    /// Holds up to `room` facts that stand out. One softmax would split itself between them.
    fn take_the_obvious(&mut self, belief: &mut Belief, mut room: u32) {
        let strength = belief.signal.strength();
        while room > 0 && strength > 0 {
            let (entry, height) = leader(&self.heights);
            if height < strength / 2 || !self.prior.stands_out(height, strength) {
                return;
            }
            let likeness = self.likeness.to(entry);
            let copies = (((height + strength / 2) / strength) as u32).clamp(1, room);
            let is_sure = self.is_distinct(entry, strength);
            let runner_up = runner_up(&self.heights, entry);
            belief.verdicts.push(Verdict {
                entry: entry as u32,
                copies,
                height,
                runner_up,
                is_sure,
            });
            belief.held.push((entry as u32, copies));
            add_shares(&mut self.heights, likeness, strength, -(copies as i32));
            room -= copies;
        }
    }

    /// The posterior of one fact, which may be absent.
    #[inline(always)]
    fn weigh(&mut self, belief: &mut Belief) {
        let (prior, strength) = (self.prior, belief.signal.strength());
        let (slope, highest) = (Slope::new(strength), leader(&self.heights).1);
        for (logit, (height, prior)) in zip(&mut self.logits, zip(&self.heights, &prior.entries)) {
            *logit = slope.logit(height - highest) + prior;
        }
        // A key may be listed twice only to be looked up twice.
        let absence = if belief.held.is_empty() { prior.absence } else { 0 };
        let absence = slope.logit(strength / 2 - highest) + absence;
        let (entry, best) = leader(&self.logits);
        let height = self.heights[entry];
        let leads = prior.stands_out(height, strength)
            && best - runner_up(&self.logits, entry).max(absence) >= prior.surprise;
        let top = best.max(absence);
        let total = exponentiate(&mut self.logits, top) + u64::from(odds(absence - top));
        let doubt = total - self.logits[entry] as u64;
        let is_sure = leads
            && doubt <= u64::from(odds(-prior.surprise))
            && (self.likeness.is_negligible || self.is_distinct(entry, strength));
        // So faint a signal leaves the prior in charge, but a field may be louder than its facts.
        let guess = if strength < 1 << POINT && !is_sure { leader(&self.heights).0 } else { entry };
        belief.verdicts.push(Verdict {
            entry: guess as u32,
            copies: 1,
            height: self.heights[guess],
            runner_up: runner_up(&self.heights, guess),
            is_sure,
        });
        let absence = ((u64::from(odds(absence - top)) << SHARE_BITS) / total) as i32;
        belief.absence = if belief.held.is_empty() { absence } else { 0 };
        if strength < FAINTEST {
            return;
        }
        share_out(&self.logits, total, &mut self.shares);
        let squares: i32 = self.shares.iter().map(|&share| i32::from(share).pow(2)).sum();
        let present = WHOLE - absence;
        let scaled =
            |part: i32| (part.max(0) as u64 * (strength as u64).pow(2)) >> (2 * SHARE_BITS);
        belief.variance = Variance {
            presence: scaled(present * absence),
            value: scaled(present.pow(2) - squares),
        };
        if i32::from(self.shares[entry]) > WHOLE / 2 {
            self.shares[entry] -= WHOLE as i16;
            belief.held.push((entry as u32, 1));
        }
        if self.shares.iter().fold(0, |bits, share| bits | share) != 0 {
            belief.shares = self.shares.clone();
        }
    }
}

#[inline(always)]
fn add_shares(heights: &mut [i32], shares: &[i16], strength: i32, copies: i32) {
    for (height, &share) in zip(heights, shares) {
        *height += ((i32::from(share) * strength) >> SHARE_BITS) * copies;
    }
}

/// The highest of `scores` but one.
#[inline(always)]
fn runner_up(scores: &[i32], first: usize) -> i32 {
    let skipping =
        zip(scores, 0..).map(|(&score, at)| if at == first as u32 { NONE } else { score });
    skipping.fold(NONE, i32::max)
}
