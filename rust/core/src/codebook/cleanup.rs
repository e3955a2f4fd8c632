//! Finds the entries that a field binds to a key, and keeps those that stand out from the noise.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::iter::zip;
use std::ops::Range;

use smallvec::SmallVec;

use super::dense::{Rotor, slack};
use super::{Codebook, Form};
use crate::buffer::Buffer;
use crate::evidence::{Ask, Match, Ranking, Standard, crosstalk};
use crate::field::Field;
use crate::kernels::{self, vectorised};
use crate::phase::{Phases, Rows, check_same_dim, identity, is_two_level};
use crate::probe::Probe;
use crate::{Result, parallel};

/// Inner products and entry indices, best first. Ties go to the lower index.
type Leaders = SmallVec<[(Reverse<i32>, usize); 4]>;

impl Codebook {
    /// `field` as this book reads it.
    pub(crate) fn probe<'a>(&self, field: &'a Field) -> Cow<'a, Probe> {
        match self.span() {
            span if span == self.dim => Cow::Borrowed(field.probe()),
            span => Cow::Owned(field.probe_over(0..span)),
        }
    }

    /// The entries that each of `fields` holds.
    pub fn clean_fields(
        &self,
        fields: &[&Field],
        standard: Standard,
        ask: Ask,
    ) -> Result<Vec<Ranking>> {
        fields.iter().try_for_each(|field| check_same_dim(field.dim(), self.dim))?;
        if self.labels.is_empty() || ask.limit == 0 {
            return Ok(vec![Ranking::new(); fields.len()]);
        }
        let (all, no_key) = (0..fields.len(), identity(self.dim));
        if let Form::Walsh(walsh) = &self.form {
            return Ok(parallel::each(all, self.shared_work(), |part| {
                let mut scores = Buffer::zeros(walsh.scores_len());
                let one = |field: &&Field| {
                    let probe = self.probe(field);
                    walsh.score(&probe, no_key, &mut scores);
                    Search::new(self, &probe, standard, ask)
                        .answers(no_key, &scores[..self.count()])
                };
                fields[part].iter().map(one).collect()
            }));
        }
        let sketch = self.sketch()?;
        Ok(parallel::each(all, self.shared_work(), |part| {
            let write =
                |at: usize, out: &mut [u8]| Rotor::new(fields[at].probe()).unbind(no_key, out);
            sketch.map(part, write, |at, rough| {
                Search::new(self, fields[at].probe(), standard, ask).answers(no_key, rough)
            })
        }))
    }

    /// The entries most like each of `vectors[range]`.
    pub fn clean_vectors(
        &self,
        vectors: &Phases,
        range: Range<usize>,
        standard: Standard,
        ask: Ask,
    ) -> Result<Vec<Ranking>> {
        let probe = self.identity.get_or_init(|| Probe::of_identity(self.span()));
        self.read(probe, &Inverted(vectors), range, standard, ask)
    }

    /// The entries that `probe` binds to each of `keys[range]`.
    pub fn read(
        &self,
        probe: &Probe,
        keys: &dyn Rows,
        range: Range<usize>,
        standard: Standard,
        ask: Ask,
    ) -> Result<Vec<Ranking>> {
        check_same_dim(keys.dim(), self.dim)?;
        if self.labels.is_empty() || ask.limit == 0 {
            return Ok(vec![Ranking::new(); range.len()]);
        }
        let (search, scorer) = (Search::new(self, probe, standard, ask), self.scorer(probe)?);
        Ok(parallel::each(range, self.shared_work(), |part| {
            scorer.map(keys, part, |_, key, scores| search.answers(key, scores))
        }))
    }
}

struct Search<'a> {
    book: &'a Codebook,
    probe: &'a Probe,
    standard: Standard,
    ask: Ask,
    /// The noise and the threshold: for most keys, then for two-level ones.
    bars: [(f64, i64); 2],
}

impl<'a> Search<'a> {
    fn new(book: &'a Codebook, probe: &'a Probe, standard: Standard, ask: Ask) -> Self {
        let bars = [book.two_level(), true].map(|two_level| {
            let noise = crosstalk(probe.energy, two_level);
            (probe.score(noise), standard.threshold(noise, book.count()))
        });
        Self { book, probe, standard, ask, bars }
    }

    /// From every entry's score under `key`, which is exact for a Walsh book and otherwise rough.
    #[inline]
    fn answers(&self, key: &[u8], scores: &[i32]) -> Ranking {
        if self.book.is_walsh() {
            return self.judge(key, &leaders(scores, self.ask.depth()));
        }
        let (mut shortlist, mut entry) = (self.shortlist(scores), Buffer::scratch(self.book.dim));
        for (product, index) in &mut shortlist {
            *product = Reverse(self.probe.product(key, self.book.row(*index, &mut entry)));
        }
        shortlist.sort_unstable();
        self.judge(key, &shortlist)
    }

    /// The leaders, and any other entry that rounding could have kept from being an answer.
    fn shortlist(&self, rough: &[i32]) -> Leaders {
        let best = leaders(rough, self.ask.depth());
        let [.., (Reverse(last_answer), _), (Reverse(next), _)] = best[..] else { return best };
        let floor = last_answer - slack(self.book.dim);
        if best.len() == rough.len() || next < floor {
            return best;
        }
        zip(rough, 0..)
            .filter(|&(&score, _)| score >= floor)
            .map(|(&s, i)| (Reverse(s), i))
            .collect()
    }

    fn judge(&self, key: &[u8], leaders: &Leaders) -> Ranking {
        let (noise, threshold) = self.bars[usize::from(is_two_level(key))];
        let mut ranking = Ranking::new();
        for (rank, &(Reverse(product), index)) in leaders.iter().enumerate().take(self.ask.limit) {
            let product = i64::from(product);
            let score = self.probe.score(product);
            if !(self.ask.force || product > threshold && score >= self.standard.min_score()) {
                break;
            }
            let next = leaders.get(rank + 1).map_or(product.min(0), |&(next, _)| next.0.into());
            let (value, margin) =
                (self.book.labels[index].clone(), self.probe.score(product - next));
            ranking.push(Match { value, score, margin, noise, exact: false });
        }
        ranking
    }
}

/// The `depth` highest of `scores`, which is not empty.
fn leaders(scores: &[i32], depth: usize) -> Leaders {
    if depth != 2 || scores.len() < 2 {
        let mut all: Leaders = scores.iter().map(|&score| Reverse(score)).zip(0..).collect();
        if depth < all.len() {
            all.select_nth_unstable(depth);
            all.truncate(depth);
        }
        all.sort_unstable();
        return all;
    }
    // Every `recall` wants the best two, and a few vector passes find them fastest.
    vectorised(
        #[inline(always)]
        || {
            let (first, best) = leader(scores);
            let (before, after) = (&scores[..first], &scores[first + 1..]);
            let (earlier, later) = (highest(before), highest(after));
            let second = if earlier >= later && first > 0 {
                (Reverse(earlier), position(before, earlier))
            } else {
                (Reverse(later), first + 1 + position(after, later))
            };
            Leaders::from_slice(&[(Reverse(best), first), second])
        },
    )
}

/// The first of the highest of `scores`, and its score.
#[inline(always)]
pub(crate) fn leader(scores: &[i32]) -> (usize, i32) {
    let best = highest(scores);
    (position(scores, best), best)
}

#[inline(always)]
fn highest(scores: &[i32]) -> i32 {
    scores.iter().copied().fold(i32::MIN, i32::max)
}

/// Where `wanted` first is. Whole blocks are tested without branching, which vectorises.
#[inline(always)]
fn position(scores: &[i32], wanted: i32) -> usize {
    let mut start = 0;
    for block in scores.as_chunks::<32>().0 {
        if block.iter().fold(false, |found, &score| found | (score == wanted)) {
            break;
        }
        start += 32;
    }
    start + scores[start..].iter().take_while(|&&score| score != wanted).count()
}

/// Each vector's inverse. Unbinding that from the identity leaves the vector itself.
struct Inverted<'a>(&'a Phases);

impl Rows for Inverted<'_> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        kernels::combine(scratch, identity(self.dim()), self.0.get(index), u8::wrapping_sub);
        scratch
    }
}
