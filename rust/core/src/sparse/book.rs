//! Labelled sparse vectors or block codes, and the search for those that a noisy one holds.

use std::f64::consts::LN_2;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::counts::{Count, highest, on_counts};
use super::field::{self, copies};
use super::holders::{Holders, clear_winner};
use super::{BlockField, Vectors};
use crate::Result;
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::error::ensure;
use crate::evidence::{Ask, Match, Ranking, Standard};
use crate::fixed::log2;

#[derive(Debug)]
pub struct Book {
    labels: Vec<Atom>,
    indices: HashMap<Atom, usize>,
    vectors: Arc<Vectors>,
    /// Made by the first search for a vector.
    holders: OnceLock<Option<Holders>>,
}

#[derive(Clone, Copy)]
pub enum Noisy<'a> {
    /// One row of a batch.
    Vector(&'a Vectors, usize),
    Field(&'a BlockField),
}

/// What one index of an unrelated entry would meet.
struct Chance {
    total: i64,
    variance: f64,
    /// The furthest that a weight is above the mean.
    reach: f64,
}

impl Chance {
    fn of_vector(active: usize, dim: usize) -> Self {
        let mean = active as f64 / dim as f64;
        Self { total: active as i64, variance: mean * (1.0 - mean), reach: 1.0 - mean }
    }

    fn of_field<C: Count>(counts: &[C], len: usize) -> Self {
        let (len, dim) = (len as i128, counts.len() as i128);
        let (mut total, mut spread, mut reach) = (0, 0, 0);
        for block in counts.chunks(len as usize) {
            let (sum, peak) = (field::total(block), highest(block).into());
            let energy: i128 = block.iter().map(|&count| i128::from(count.into()).pow(2)).sum();
            total += sum;
            spread += energy * len - i128::from(sum).pow(2);
            reach = reach.max(i128::from(peak) * len - i128::from(sum));
        }
        let (variance, reach) = (spread as f64 / (len * dim) as f64, reach as f64 / len as f64);
        Self { total, variance, reach }
    }

    /// Whether the `surprise` is over `bits`, which has 16 fractional bits. A logarithm that is
    /// quick and too low settles it for most answers.
    fn stands_out(&self, excess: f64, active: f64, bits: u64) -> bool {
        // The bits of a float join the logarithms of the powers of two by straight lines.
        let rough = |value: f64| (value.to_bits() >> 36) as i64 - (1023 << 16) - 2;
        let bar = bits as f64 / 65536.0;
        self.surprise(excess, active, rough) > bar || self.surprise(excess, active, log2) > bar
    }

    /// By Bennett's inequality, `active` weights pass their mean by `excess` with probability at
    /// most 2 to the minus this. A Gaussian's tail would be far too light for small overlaps.
    fn surprise(&self, excess: f64, active: f64, log2: impl Fn(f64) -> i64) -> f64 {
        let variance = active * self.variance;
        if excess <= 0.0 || variance == 0.0 {
            return 0.0;
        }
        let ratio = self.reach * excess / variance;
        let gain = (1.0 + ratio) * (log2(1.0 + ratio) as f64 / 65536.0) - ratio / LN_2;
        variance / (self.reach * self.reach) * gain
    }
}

impl Book {
    pub fn new(labels: Vec<Atom>, vectors: Arc<Vectors>) -> Result<Self> {
        let (len, count) = (labels.len(), vectors.count());
        ensure!(len == count, Invalid, "got {len} labels for {count} vectors");
        Codebook::check_len(len)?;
        let mut indices = HashMap::default();
        for (index, label) in labels.iter().enumerate() {
            let is_new = indices.insert(label.clone(), index).is_none();
            ensure!(is_new, Invalid, "the label {label} is listed twice");
        }
        Ok(Self { labels, indices, vectors, holders: OnceLock::new() })
    }

    pub fn labels(&self) -> &[Atom] {
        &self.labels
    }

    pub fn index(&self, label: &Atom) -> Option<usize> {
        self.indices.get(label).copied()
    }

    pub fn vectors(&self) -> &Arc<Vectors> {
        &self.vectors
    }

    /// About how many dimensions a search is worth.
    pub fn work(&self, noisy: Noisy<'_>) -> usize {
        let (total, dim) = (self.vectors.total(), self.vectors.space.dim);
        match (noisy, self.holders.get()) {
            (Noisy::Vector(cues, _), Some(Some(_))) => {
                16 * (self.labels.len() + cues.typical_width() * (4 + total / dim))
            }
            _ => 8 * total,
        }
    }

    /// The entries that `noisy` holds most of. Ties go to the lower label.
    pub fn clean(&self, noisy: Noisy<'_>, standard: Standard, ask: Ask) -> Result<Ranking> {
        let (entries, dim) = (&*self.vectors, self.vectors.space.dim);
        let (cues, row) = match noisy {
            Noisy::Vector(cues, row) => (cues, row),
            Noisy::Field(field) => {
                field.space().check_same(entries.space)?;
                let len = entries.space.block_len();
                let chance = on_counts!(&field.counts, all => Chance::of_field(all, len));
                return Ok(self.rank(field.sums_over(entries)?, &chance, standard, ask));
            }
        };
        cues.space.check_same(entries.space)?;
        let chance = Chance::of_vector(cues.active(row), dim);
        let Some(holders) = self.holders.get_or_init(|| Holders::of(entries)) else {
            return Ok(self.rank(cues.select(&[row])?.overlaps(entries)?, &chance, standard, ask));
        };
        let overlaps = holders.overlaps(cues, row)?;
        // Among entries of one size, a larger overlap is a higher score.
        if let (1, 2.., Some(active)) = (ask.limit, entries.count(), entries.width())
            && let Some((entry, best)) = clear_winner(&overlaps)
        {
            let [score, next] = best.map(|sum| copies(sum.into(), active, chance.total, dim));
            let answer = self.answer(entry, [score, next], &chance, standard, ask);
            return Ok(answer.map_or_else(Ranking::new, |answer| [answer].into()));
        }
        let sums = overlaps[..entries.count()].iter().map(|&sum| sum.into());
        Ok(self.rank(sums.collect(), &chance, standard, ask))
    }

    fn rank(&self, sums: Vec<i64>, chance: &Chance, standard: Standard, ask: Ask) -> Ranking {
        let (entries, dim) = (&*self.vectors, self.vectors.space.dim);
        let score = |(entry, sum)| (copies(sum, entries.active(entry), chance.total, dim), entry);
        let mut ranked: Vec<_> = sums.into_iter().enumerate().map(score).collect();
        let order = |a: &(f64, usize), b: &(f64, usize)| {
            b.0.total_cmp(&a.0).then_with(|| self.labels[a.1].cmp(&self.labels[b.1]))
        };
        if let Some(floor) = lowest_of_best(&ranked, ask.depth()) {
            ranked.retain(|&(score, _)| score >= floor);
        }
        ranked.sort_unstable_by(order);
        let answer = |(rank, &(score, entry)): (usize, &(f64, usize))| {
            let next = ranked.get(rank + 1).map_or(score.min(0.0), |next| next.0);
            self.answer(entry, [score, next], chance, standard, ask)
        };
        ranked.iter().enumerate().take(ask.limit).map_while(answer).collect()
    }

    /// An entry with this score and the next, if it counts as an answer.
    #[inline(always)]
    fn answer(
        &self,
        entry: usize,
        [score, next]: [f64; 2],
        chance: &Chance,
        standard: Standard,
        ask: Ask,
    ) -> Option<Match> {
        let bits = standard.bits_for(self.labels.len().next_power_of_two().ilog2());
        let active = self.vectors.active(entry) as f64;
        let unit = active * (1.0 - active / self.vectors.space.dim as f64);
        let is_clear = || chance.stands_out(score * unit, active, bits);
        (ask.force || score >= standard.min_score() && is_clear()).then(|| Match {
            value: self.labels[entry].clone(),
            score,
            margin: score - next,
            noise: if unit == 0.0 { 0.0 } else { (active * chance.variance).sqrt() / unit },
            exact: false,
        })
    }
}

/// The last of the `depth` highest scores, if there are more. Overlaps tie so often that ranking
/// all of them by label would take longer than scoring them.
fn lowest_of_best(scored: &[(f64, usize)], depth: usize) -> Option<f64> {
    let mut scores: Vec<_> = scored.iter().map(|&(score, _)| score).collect();
    (depth < scores.len())
        .then(|| *scores.select_nth_unstable_by(depth - 1, |a, b| b.total_cmp(a)).1)
}
