//! Recall from a growing memory with text keys. The fields shortlist, and the stored keys decide.
//!
//! Among thousands of rows, crosstalk lifts some poor match to the top. So the leaders are
//! scored again, exactly, from their keys, and so is any row that crosstalk could have kept
//! from beating them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::zip;

use super::Settings;
use super::facts::FactTable;
use super::layout::Layout;
use super::row::Row;
use super::shard::{Cue, MAX_ROWS, Shard};
use super::trie::Leaf;
use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::encode::Key;
use crate::encode::text::Overlap;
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

/// A score, the copies of the fact that earned it, and its value.
type Scored<'a> = (f64, u64, &'a Atom);

/// Ranks each of `cues` against `shards`, which pairs every leaf with its field.
pub fn rank(
    settings: &Settings,
    facts: &FactTable,
    shards: &[(&Leaf, &Shard)],
    cues: &[&Key],
    ask: Ask,
) -> Vec<Ranking> {
    let dim = Layout::of(settings).dim;
    let mut phases = Buffer::zeros(dim);
    let room = |_| (Cue::new(dim), vec![[NONE; MAX_ROWS]; shards.len()]);
    let mut scans: Vec<_> = cues.iter().take(GROUP).map(room).collect();
    let mut rankings = Vec::with_capacity(cues.len());
    for group in cues.chunks(GROUP) {
        let scans = &mut scans[..group.len()];
        for ((probe, _), cue) in zip(&mut *scans, group) {
            settings.embedder.write(cue, &mut phases);
            probe.set(&phases);
        }
        for (place, (leaf, shard)) in shards.iter().enumerate() {
            for (probe, rough) in &mut *scans {
                let products = shard.products(probe);
                vectorised(
                    #[inline(always)]
                    || {
                        for (row, (out, product)) in zip(&mut rough[place], products).enumerate() {
                            let similarity = shard.similarity(product, ROUGH_BITS);
                            *out = if row < leaf.rows.len() { similarity } else { NONE };
                        }
                    },
                );
            }
        }
        for ((_, rough), cue) in zip(scans, group) {
            rankings.push(decide(settings, facts, shards, cue, rough, ask));
        }
    }
    rankings
}

fn decide<'a>(
    settings: &Settings,
    facts: &'a FactTable,
    shards: &[(&Leaf, &Shard)],
    cue: &Key,
    rough: &mut [[i32; MAX_ROWS]],
    ask: Ask,
) -> Ranking {
    let (layout, min_score) = (Layout::of(settings), settings.standard.min_score());
    let mut overlap = Overlap::new(cue.text());
    let mut best = Best { scored: Vec::new(), depth: ask.depth(), bar: 0.0 };
    let mut rescore = |place: usize, best: &mut Best<'a>| {
        let row = &shards[place / MAX_ROWS].0.rows[place % MAX_ROWS];
        let Row::Key(key) = row else { unreachable!("keys are text") };
        best.offer(facts, key, overlap.with(key.text()));
    };
    for place in leaders(rough, SHORTLIST.saturating_mul(ask.limit)) {
        rough.as_flattened_mut()[place] = NONE;
        rescore(place, &mut best);
    }
    if let Some(&(last, ..)) =
        best.trim().iter().take(ask.limit).rfind(|found| found.0 >= min_score)
    {
        // Three deviations of a full shard's crosstalk.
        let slack =
            ((9 * layout.rows_per_shard() as u64) << (2 * ROUGH_BITS - 1)) / layout.dim as u64;
        let floor = (last * f64::from(1 << ROUGH_BITS)) as i32 - slack.isqrt() as i32;
        above(rough, floor - 1, |place, _| {
            rescore(place, &mut best);
            floor - 1
        });
    }
    let best = best.trim();
    let matches = best.iter().enumerate().take(ask.limit).map(|(rank, &(score, _, value))| {
        let margin = score - best.get(rank + 1).map_or(0.0, |&(next, ..)| next);
        Match { value: value.clone(), score, margin, noise: 0.0, exact: false }
    });
    matches.take_while(|found| ask.force || found.score >= min_score).collect()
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
    fn offer(&mut self, facts: &'a FactTable, key: &Key, (shared, either): (u64, u64)) {
        if (shared as f64 / either as f64) < self.bar {
            return;
        }
        let values = facts.heaviest(key, self.depth).expect("every row is in the table");
        let score = |count| shared as f64 / either as f64 * (count as f64 / values[0].1 as f64);
        self.scored.extend(values.iter().map(|&(value, count)| (score(count), count, value)));
        if self.scored.len() / 4 > self.depth {
            self.trim();
        }
    }

    /// The best `depth` different values, in order.
    fn trim(&mut self) -> &[Scored<'a>] {
        let (scored, mut seen) = (&mut self.scored, foldhash::HashSet::default());
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then(a.2.cmp(b.2)));
        scored.retain(|&(.., value)| seen.len() < self.depth && seen.insert(value));
        self.bar = scored.get(self.depth - 1).map_or(0.0, |&(score, ..)| score);
        scored
    }
}

/// The places of the `len` highest rows. Ties go to the earlier row.
fn leaders(rough: &[[i32; MAX_ROWS]], len: usize) -> Vec<usize> {
    let mut weakest_first = BinaryHeap::new();
    above(rough, NONE, |place, similarity| {
        if weakest_first.len() == len {
            weakest_first.pop();
        }
        weakest_first.push((Reverse(similarity), place));
        weakest_first.peek().filter(|_| weakest_first.len() == len).map_or(NONE, |row| row.0.0)
    });
    weakest_first.into_sorted_vec().into_iter().map(|(_, place)| place).collect()
}

/// Visits each row that is over `floor`. A visit gives the floor from there on.
fn above(rough: &[[i32; MAX_ROWS]], mut floor: i32, mut visit: impl FnMut(usize, i32) -> i32) {
    for (shard, rows) in rough.iter().enumerate() {
        if rows.iter().fold(false, |any, &similarity| any | (similarity > floor)) {
            for (row, &similarity) in rows.iter().enumerate() {
                if similarity > floor {
                    floor = visit(shard * MAX_ROWS + row, similarity);
                }
            }
        }
    }
}
