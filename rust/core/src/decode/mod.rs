//! Reads all the facts of a field together, by approximate message passing in fixed point.
//!
//! Each round scores every key against what the others leave unexplained, turns the scores into a
//! belief, and subtracts it. Crosstalk falls as beliefs firm up, which firms up the rest.

mod belief;
mod kinship;
mod likeness;
mod prior;
mod residual;
mod softmax;
pub(crate) mod solve;

use std::iter::zip;
use std::rc::Rc;

use crate::buffer::Buffer;
use crate::codebook::{Codebook, Mix};
use crate::error::ensure;
use crate::evidence::{Match, Standard};
use crate::field::Field;
use crate::phase::{Rows, Selected, is_two_level};
use crate::spread::{Place, Spread, by_band};
use crate::{Result, parallel};
use belief::{Belief, NONE, Reasoner, Signal, Variance, Verdict};
use likeness::Likeness;
use prior::Prior;
use residual::Residual;
use softmax::POINT;

/// The most keys times values. A belief takes two bytes for each.
pub const MAX_CANDIDATES: usize = 1 << 28;
/// The most facts that are looked for under one key. It keeps their scores within 32 bits.
pub const MAX_LISTINGS: u32 = 4096;
const MAX_ROUNDS: u32 = 5000;
/// Near the threshold the residual lingers for many rounds before it falls.
const PATIENCE: u32 = 25;
/// A fall in loudness that counts as progress: a hundredth of a bit.
const PROGRESS: i64 = 655;

/// Is called between rounds. An error stops the work.
pub type Watch<'a> = &'a mut dyn FnMut() -> Result<()>;

pub struct Decoded {
    pub answers: Vec<Option<Match>>,
    /// Whether the answers, taken from the field, leave exact zeros.
    pub certified: bool,
    pub rounds: u32,
}

pub(crate) struct Problem<'a> {
    pub field: &'a Field,
    pub book: &'a Codebook,
    /// The facts that each entry is thought to have.
    pub counts: &'a [u64],
    pub spread: Spread,
    pub standard: Standard,
    /// All different, and listed this many times each.
    pub keys: &'a dyn Rows,
    pub listings: &'a [u32],
    /// Whether the keys are hashed symbols, which are never alike.
    pub are_unrelated: bool,
    pub erased: &'a [bool],
}

/// The keys that share a band.
struct Crowd<'a> {
    band: usize,
    members: Vec<usize>,
    likeness: Likeness<'a>,
}

/// A problem, and what stays the same in all its rounds.
struct Decoder<'a> {
    problem: &'a Problem<'a>,
    places: Vec<Place>,
    crowds: Vec<Crowd<'a>>,
    /// Whether all candidates lie on one axis in each dimension, so that noise counts double.
    two_level: bool,
}

struct Outcome {
    /// Those that were drawn from the quietest residual.
    beliefs: Rc<[Belief]>,
    rounds: u32,
    /// Whether they leave exact zeros in every dimension that is not erased.
    is_explained: bool,
}

pub(crate) fn check_size(keys: usize, values: usize) -> Result<()> {
    ensure!(
        keys.saturating_mul(values) <= MAX_CANDIDATES,
        Invalid,
        "{keys} keys times {values} values are over the limit of 2^28; split the facts between \
         memories"
    );
    Ok(())
}

impl Problem<'_> {
    /// The facts found under each key, one for each copy; whether they are certified; the rounds.
    pub fn decode(&self, force: bool, watch: Watch<'_>) -> Result<(Vec<Vec<Match>>, bool, u32)> {
        let (keys, book) = (self.keys, self.book);
        let places = self.spread.places(keys, 0..keys.count());
        let crowds = by_band(&places).into_iter().map(|(band, members)| {
            let likeness = Likeness::new(book, self.spread.dims(band, book.span()), self.erased)?;
            Ok(Crowd { band, members, likeness })
        });
        let mut key = Buffer::zeros(keys.dim());
        let two_level = (book.is_walsh() || book.two_level())
            && (0..keys.count()).all(|index| is_two_level(keys.row(index, &mut key)));
        let decoder =
            Decoder { problem: self, crowds: crowds.collect::<Result<_>>()?, places, two_level };
        let Outcome { beliefs, rounds, is_explained } = decoder.converge(watch)?;
        let mut verdicts: Vec<_> = beliefs.iter().map(Belief::sure_verdicts).collect();
        if !(is_explained || self.are_unrelated) {
            self.doubt_alike_keys(&mut verdicts, watch)?;
        }
        for (verdicts, belief) in zip(&mut verdicts, beliefs.iter()) {
            verdicts.extend(belief.verdicts.first().filter(|_| force && verdicts.is_empty()));
        }
        let facts = verdicts.iter().enumerate().flat_map(|(key, verdicts)| {
            verdicts.iter().map(move |verdict| (key, verdict.entry, -i64::from(verdict.copies)))
        });
        let mut rest = self.field.clone();
        // Only a field that is far from any sum of facts can overflow.
        let certified = decoder.add_facts(&mut rest, facts).is_ok() && rest.is_zero();
        let answers = zip(beliefs.iter(), verdicts).map(|(belief, verdicts)| {
            let copies =
                |v: Verdict| std::iter::repeat_n(self.answer(belief, v), v.copies as usize);
            verdicts.into_iter().flat_map(copies).collect()
        });
        Ok((answers.collect(), certified, rounds))
    }

    fn doubt_alike_keys(&self, verdicts: &mut [Vec<Verdict>], watch: Watch<'_>) -> Result<()> {
        let sure: Vec<_> = (0..verdicts.len()).filter(|&key| !verdicts[key].is_empty()).collect();
        let commonest = self.counts.iter().copied().fold(1, u64::max);
        let share = commonest as f64 / self.counts.iter().sum::<u64>().max(1) as f64;
        let alike = zip(&sure, kinship::are_alike(self.keys, &sure, share, watch)?);
        alike.filter(|&(_, is_alike)| is_alike).for_each(|(&key, _)| verdicts[key].clear());
        Ok(())
    }

    fn answer(&self, belief: &Belief, verdict: Verdict) -> Match {
        let Signal { unit, noise } = belief.signal;
        let score = |height: i32| f64::from(height) / f64::from(belief.signal.strength().max(1));
        let Verdict { entry, height, runner_up, .. } = verdict;
        Match {
            value: self.book.labels()[entry as usize].clone(),
            score: score(height),
            margin: score(height - if runner_up == NONE { height.min(0) } else { runner_up }),
            noise: (noise << POINT) as f64 / unit as f64,
            exact: false,
        }
    }
}

impl Decoder<'_> {
    fn converge(&self, watch: Watch<'_>) -> Result<Outcome> {
        let Problem { field, book, counts, spread, standard, keys, erased, .. } = *self.problem;
        let (mut exact, mut rough) = (field.clone(), vec![0; 2 * field.dim()]);
        let (mut prior, erased) =
            (Prior::new(counts, keys.count(), standard), &erased[..book.span()]);
        let contrast = prior.contrast(book, erased)?;
        let mut residual = Residual::new(spread, erased, &contrast);
        residual.advance(&exact.sums(), &rough);
        let mut beliefs: Rc<[Belief]> = vec![Belief::default(); keys.count()].into();
        let (mut best, mut least, mut milestone) = (beliefs.clone(), i64::MAX, (i64::MAX, 0));
        for round in 1..=MAX_ROUNDS {
            watch()?;
            let loudness = residual.loudness();
            let next: Rc<[Belief]> = self.rethink(&beliefs, &prior, &mut residual)?.into();
            if loudness <= least {
                (best, least) = (next.clone(), loudness);
            }
            if loudness < milestone.0.saturating_sub(PROGRESS) {
                milestone = (loudness, round);
            }
            let changed = zip(0.., zip(beliefs.iter(), next.iter()));
            let changed = changed.filter(|(_, (old, new))| old.held != new.held);
            let changes = changed.flat_map(|(key, (old, new))| {
                let signed = move |sign| move |&(entry, n)| (key, entry, sign * i64::from(n));
                old.held.iter().map(signed(1)).chain(new.held.iter().map(signed(-1)))
            });
            self.add_facts(&mut exact, changes)?;
            beliefs = next;
            rough.fill(0);
            let sums = exact.sums();
            if residual.is_silent(&sums) {
                // The held facts explain everything, so the doubt about them is void.
                residual.clear();
                let firm = |old: &Belief| Belief { held: old.held.clone(), ..Belief::default() };
                let firm: Vec<_> = beliefs.iter().map(firm).collect();
                let beliefs = self.rethink(&firm, &prior, &mut residual)?.into();
                return Ok(Outcome { beliefs, rounds: round, is_explained: true });
            }
            self.combine(&beliefs, &residual, &mut rough)?;
            if !residual.advance(&sums, &rough) || round >= milestone.1 + PATIENCE {
                return Ok(Outcome { beliefs: best, rounds: round, is_explained: false });
            }
            let absent: u64 = beliefs.iter().map(|belief| belief.absence as u64).sum();
            prior.expect_strangers((absent / keys.count() as u64) as i32);
        }
        Ok(Outcome { beliefs: best, rounds: MAX_ROUNDS, is_explained: false })
    }

    fn rethink(
        &self,
        old: &[Belief],
        prior: &Prior,
        residual: &mut Residual<'_>,
    ) -> Result<Vec<Belief>> {
        let Problem { book, keys, listings, .. } = *self.problem;
        let mut beliefs = vec![Belief::default(); old.len()];
        for Crowd { band, members, likeness } in &self.crowds {
            let hearing = residual.hear(*band);
            let scorer = book.scorer(&hearing.probe)?;
            let (unit, noise) =
                (scorer.unit(hearing.dims), scorer.noise(hearing.energy, self.two_level));
            let fresh = parallel::each(0..members.len(), 4 * book.search_work(), |part| {
                let mut reasoner = Reasoner::new(prior, likeness);
                scorer.map(&Selected(keys, members), part, |member, _, scores| {
                    let key = members[member];
                    let unit = (unit * u128::from(self.places[key].weight)) >> (16 - POINT);
                    let signal = Signal { unit: unit.try_into().unwrap_or(u64::MAX), noise };
                    reasoner.update(&old[key], scores, signal, listings[key])
                })
            });
            let mut variance = Variance::default();
            fresh.iter().for_each(|belief| variance += belief.variance);
            residual.note_echo(&hearing, variance, self.two_level);
            zip(members, fresh).for_each(|(&key, belief)| beliefs[key] = belief);
        }
        Ok(beliefs)
    }

    /// Adds to `rough` the part of the beliefs that is not held.
    fn combine(
        &self,
        beliefs: &[Belief],
        residual: &Residual<'_>,
        rough: &mut [i64],
    ) -> Result<()> {
        self.crowds.iter().try_for_each(|Crowd { band, members, .. }| {
            let unsure = members.iter().filter(|&&key| !beliefs[key].shares.is_empty());
            let mix = |&key: &usize| Mix {
                key,
                weight: self.places[key].weight,
                shares: &beliefs[key].shares,
            };
            let mixes: Vec<_> = unsure.map(mix).collect();
            self.problem.book.combine(self.problem.keys, &mixes, residual.dims(*band), rough)
        })
    }

    /// Adds facts to `field`, each given as a key, an entry and its copies.
    fn add_facts(
        &self,
        field: &mut Field,
        facts: impl Iterator<Item = (usize, u32, i64)>,
    ) -> Result<()> {
        let Problem { book, keys, spread, .. } = *self.problem;
        let (mut key_row, mut entry_row) = (Buffer::zeros(book.dim()), Buffer::zeros(book.dim()));
        facts.into_iter().try_for_each(|(key, entry, copies)| {
            let Place { weight, band } = self.places[key];
            let binding = [keys.row(key, &mut key_row), book.row(entry as usize, &mut entry_row)];
            let times = copies * i64::from(weight);
            field.add_binding(binding, spread.dims(band, book.dim()), times)
        })
    }
}
