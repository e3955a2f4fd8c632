//! Recall from a growing memory whose keys are text, records, sequences or embeddings. The
//! fields shortlist, and the stored keys decide.
//!
//! Among thousands of rows, crosstalk lifts some poor match to the top. So the leaders are
//! scored again, exactly, from their keys, and so is any row that crosstalk could have kept
//! from beating them.

use std::iter::zip;

use super::Settings;
use super::facts::FactTable;
use super::layout::Layout;
use super::row::Row;
use super::shard::{Cue, MAX_ROWS, Shard};
use super::trie::Leaf;
use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::encode::embedding::beats_chance;
use crate::encode::{Encoder, Gate, Key, Matcher};
use crate::evidence::{Ask, Match, Ranking};
use crate::kernels::vectorised;

/// Keys scored again for each answer that is asked for.
const SHORTLIST: usize = 32;
/// Cues that share one pass over the shards, and together stay in the nearest cache.
const GROUP: usize = 8;
/// Fractional bits in a rough similarity.
const ROUGH_BITS: u32 = 16;
/// The rough similarity of a place that has no row, or whose row is already scored.
const NONE: i32 = i32::MIN;

/// Keys that show how like a cue is to embeddings in general, and how far they are looked for.
const BACKGROUND: usize = 32;
const BACKGROUND_REACH: usize = 1024;

/// A score, the copies of the fact that earned it, its value and its key.
type Scored<'a> = (f64, u64, &'a Atom, &'a Key);
/// The answers, and the key of the first.
pub type Answer<'a> = (Ranking, Option<&'a Key>);

/// Ranks each of `cues` against `shards`, which pairs every leaf with its field.
pub fn rank<'a>(
    settings: &Settings,
    facts: &'a FactTable,
    shards: &[(&'a Leaf, &Shard)],
    cues: &[&Key],
    ask: Ask,
) -> Vec<Answer<'a>> {
    let dim = Layout::of(settings).dim;
    let len = cues.len().min(GROUP);
    let band = settings.embedder.band().next_multiple_of(GROUP);
    let mut vectors = Buffer::scratch(cues.len().min(band) * dim);
    let mut probes: Vec<_> = (0..len).map(|_| Cue::new(dim)).collect();
    let mut scans = vec![Scan { rows: Vec::new(), highest: Vec::new() }; len];
    let mut rankings = Vec::with_capacity(cues.len());
    for (group, first) in zip(cues.chunks(GROUP), (0..).step_by(GROUP)) {
        if first % band == 0 {
            let keys = cues[first..].iter().take(band).copied();
            settings.embedder.write_each(keys, dim, &mut vectors);
        }
        let vectors = vectors[first % band * dim..].chunks(dim).take(group.len());
        for ((probe, scan), phases) in zip(zip(&mut probes, &mut scans), vectors) {
            probe.set(phases);
            scan.rows.clear();
            scan.highest.clear();
        }
        let (fours, rest) = probes[..group.len()].as_chunks::<4>();
        let (scans_of_fours, scans_of_rest) = scans.split_at_mut(4 * fours.len());
        for (place, &(leaf, shard)) in shards.iter().enumerate() {
            shards.get(place + 1).inspect(|(_, next)| next.prefetch());
            for (probes, scans) in zip(fours, scans_of_fours.chunks_mut(4)) {
                Scan::extend(scans, leaf, shard, probes);
            }
            for (probe, scan) in zip(rest, scans_of_rest.chunks_mut(1)) {
                Scan::extend(scan, leaf, shard, std::array::from_ref(probe));
            }
        }
        for (scan, cue) in zip(&mut scans, group) {
            rankings.push(decide(settings, facts, shards, cue, scan, ask));
        }
    }
    rankings
}

/// One cue's rough similarity to the rows of each shard, and the highest of each shard.
#[derive(Clone)]
struct Scan {
    rows: Vec<[i32; MAX_ROWS]>,
    highest: Vec<i32>,
}

impl Scan {
    #[inline]
    fn extend<const N: usize>(scans: &mut [Self], leaf: &Leaf, shard: &Shard, cues: &[Cue; N]) {
        let (products, len) = (shard.products(cues), leaf.rows.len() as i32);
        vectorised(
            #[inline(always)]
            || {
                for (scan, mut rows) in zip(scans, products) {
                    for (row, at) in zip(&mut rows, 0..MAX_ROWS as i32) {
                        let similarity = shard.similarity(*row, ROUGH_BITS);
                        *row = if at < len { similarity } else { NONE };
                    }
                    scan.highest.push(rows.iter().copied().fold(NONE, i32::max));
                    scan.rows.push(rows);
                }
            },
        );
    }

    /// The places of the `len` highest rows. Ties go to the earlier row.
    fn leaders(&self, len: usize) -> Vec<usize> {
        // So many shards have a row this high, which rules out most of the others unread.
        let mut highest = self.highest.clone();
        let floor = match highest.len().checked_sub(len) {
            Some(lower) => *highest.select_nth_unstable(lower).1,
            None => NONE + 1,
        };
        let rows = self.rows.as_flattened();
        // One word a row orders them far quicker than a pair does.
        let rank = |place: usize| (-i64::from(rows[place]) << 32) + place as i64;
        let mut ranks = Vec::with_capacity(MAX_ROWS * highest.len().min(len));
        self.at_least(floor).for_each(|place| ranks.push(rank(place)));
        if len < ranks.len() {
            ranks.select_nth_unstable(len);
            ranks.truncate(len);
        }
        ranks.sort_unstable();
        ranks.into_iter().map(|rank| rank as u32 as usize).collect()
    }

    /// The place of each row that is at least `floor`.
    fn at_least(&self, floor: i32) -> impl Iterator<Item = usize> {
        let shards = (0..self.highest.len()).filter(move |&shard| self.highest[shard] >= floor);
        shards.flat_map(move |shard| {
            // Which rows pass is hard to predict, so they are marked with no branch.
            let passes = zip(self.rows[shard], 0..).map(|(row, at)| u32::from(row >= floor) << at);
            let mut marks: u32 = passes.sum();
            std::iter::from_fn(move || {
                let at = (marks != 0).then_some(marks.trailing_zeros() as usize)?;
                marks &= marks - 1;
                Some(shard * MAX_ROWS + at)
            })
        })
    }
}

fn decide<'a>(
    settings: &Settings,
    facts: &'a FactTable,
    shards: &[(&'a Leaf, &Shard)],
    cue: &Key,
    scan: &mut Scan,
    ask: Ask,
) -> Answer<'a> {
    let (layout, min_score) = (Layout::of(settings), settings.standard.min_score());
    let bits = settings.standard.bits_for(facts.keys().next_power_of_two().ilog2());
    let is_embedding = matches!(settings.encoder(), Encoder::Embedding(_));
    let gate = Gate { least: (min_score / 0.75).min(0.6), bits };
    let gate = Some(gate).filter(|_| !is_embedding && !ask.force);
    let mut matcher = Matcher::new(settings.encoder(), cue.bytes(), gate);
    let least = matcher.fidelity();
    // An embedding's vector keeps more of a higher cosine.
    let fidelity = |score: f64| if is_embedding { least + score * score / 6.0 } else { least };
    // A score of 0 leaves every margin as it is, so it matters only if it can be an answer.
    let bar = if ask.force || min_score == 0.0 { 0.0 } else { f64::MIN_POSITIVE };
    let mut best = Best { scored: Vec::new(), depth: ask.depth(), bar };
    let mut rescore = |place: usize, best: &mut Best<'a>| {
        let key = shards[place / MAX_ROWS].0.rows[place % MAX_ROWS].key();
        best.offer(facts, key, matcher.similarity_from(key.bytes(), best.bar));
    };
    for place in scan.leaders(SHORTLIST.saturating_mul(ask.limit)) {
        scan.rows.as_flattened_mut()[place] = NONE;
        rescore(place, &mut best);
    }
    let offers = best.trim();
    let last =
        offers.iter().take(ask.limit).rfind(|offer| offer.0 >= min_score).map(|offer| offer.0);
    // Three deviations of a full shard's crosstalk.
    let slack = ((9 * layout.rows_per_shard() as u64) << (2 * ROUGH_BITS - 1)) / layout.dim as u64;
    let (slack, rough) = (slack.isqrt() as i32, |score| {
        (score * fidelity(score) * f64::from(1 << ROUGH_BITS)) as i32
    });
    // A crowd that shares a field or a direction with the cue can keep a better key out of the
    // lead, and so can crosstalk if the cue is a small part of its key.
    let may_be_hidden = *settings.encoder() != Encoder::Text
        && (offers.first().is_some_and(|offer| offer.0 > 0.0) || 2 * rough(1.0) < 3 * slack);
    let floor = last.map(|last| rough(last) - slack);
    if let Some(floor) = floor.or(may_be_hidden.then(|| rough(min_score) - slack / 2)) {
        scan.at_least(floor).for_each(|place| rescore(place, &mut best));
    }
    let best = best.trim();
    let matches = best.iter().enumerate().take(ask.limit).map(|(rank, &(score, _, value, _))| {
        let margin = score - best.get(rank + 1).map_or(0.0, |&(next, ..)| next);
        Match { value: value.clone(), score, margin, noise: 0.0, exact: false }
    });
    let keys = shards.iter().flat_map(|(leaf, _)| &leaf.rows).map(Row::key);
    let mut beats_background = |found: &Match| {
        let Some(size) = settings.encoder().least_embedding() else { return true };
        // How far the score gets from `usual` to 1.
        let stands_out = |usual: f64| {
            let lead = if found.score >= 1.0 { 1.0 } else { (found.score - usual) / (1.0 - usual) };
            lead >= min_score.min(0.5) && (!is_embedding || beats_chance(lead, size, bits))
        };
        let is_other = |key: &&Key| facts.get(key).is_some_and(|all| all.count(&found.value) == 0);
        let mut likeness = |key: &Key| matcher.similarity(key.bytes());
        stands_out(keys.clone().take(BACKGROUND).map(&mut likeness).fold(0.0, f64::max)) || {
            let others = keys.clone().take(BACKGROUND_REACH).filter(is_other).take(BACKGROUND);
            stands_out(usual(others.map(likeness).collect()))
        }
    };
    let mut is_answer = |found: &Match| found.score >= min_score && beats_background(found);
    let ranking: Ranking = matches.take_while(|found| ask.force || is_answer(found)).collect();
    let source = best.first().filter(|_| !ranking.is_empty()).map(|&(.., key)| key);
    (ranking, source)
}

/// Real embeddings share a direction, so that any cue is like every key. This is how like: the
/// median over keys with other values. One alone may be a near twin of the answer's.
fn usual(mut others: Vec<f64>) -> f64 {
    others.sort_unstable_by(f64::total_cmp);
    if others.len() < 2 { 0.0 } else { others[(others.len() - 1) / 2] }
}

/// The values that score best so far.
struct Best<'a> {
    scored: Vec<Scored<'a>>,
    depth: usize,
    /// A lower score cannot be among them.
    bar: f64,
}

impl<'a> Best<'a> {
    /// A value scores its key's similarity, times its weight over that of the key's heaviest value.
    fn offer(&mut self, facts: &'a FactTable, key: &'a Key, similarity: f64) {
        if similarity < self.bar {
            return;
        }
        let values = facts.heaviest(key, self.depth).expect("every row is in the table");
        let score = |count| similarity * (count as f64 / values[0].1 as f64);
        self.scored.extend(values.iter().map(|&(value, count)| (score(count), count, value, key)));
        // An early bar spares most keys the look-up of their values.
        if self.scored.len() / 4 > self.depth || self.scored.len() == self.depth {
            self.trim();
        }
    }

    /// The best `depth` different values, in order.
    fn trim(&mut self) -> &[Scored<'a>] {
        let (scored, mut seen) = (&mut self.scored, foldhash::HashSet::default());
        scored.sort_unstable_by(|a, b| {
            b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then((a.2, a.3).cmp(&(b.2, b.3)))
        });
        scored.retain(|&(_, _, value, _)| seen.len() < self.depth && seen.insert(value));
        self.bar = scored.get(self.depth - 1).map_or(self.bar, |&(score, ..)| score.max(self.bar));
        scored
    }
}
