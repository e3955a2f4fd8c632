//! Recall from a growing memory with text keys. The fields shortlist, and the stored keys decide.
//!
//! Among thousands of rows, crosstalk lifts some poor match to the top. So the leaders are
//! scored again, exactly, from their keys.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::zip;

use super::Settings;
use super::facts::{FactTable, heaviest};
use super::layout::Layout;
use super::row::Row;
use super::shard::{Cue, MAX_ROWS, Shard};
use super::trie::Leaf;
use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::encode::Key;
use crate::encode::text::{features, overlap};
use crate::evidence::{Ask, Match, Ranking};

/// Keys scored again for each answer that is asked for.
const SHORTLIST: usize = 32;
/// Cues that share one pass over the shards, and together stay in the nearest cache.
const GROUP: usize = 8;

/// The best rows so far, with the weakest on top. Ties go to the earlier row.
struct Shortlist<'a> {
    rows: BinaryHeap<(Reverse<i64>, usize, &'a Key)>,
    len: usize,
    /// What a row must beat to enter.
    floor: i64,
}

impl<'a> Shortlist<'a> {
    fn offer(&mut self, similarity: i64, order: usize, row: &'a Row) {
        if similarity <= self.floor {
            return;
        }
        let Row::Key(key) = row else { unreachable!("keys are text") };
        if self.rows.len() == self.len {
            self.rows.pop();
        }
        self.rows.push((Reverse(similarity), order, key));
        if let Some(&(Reverse(weakest), ..)) = self.rows.peek()
            && self.rows.len() == self.len
        {
            self.floor = weakest;
        }
    }
}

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
    let mut probes: Vec<_> = cues.iter().take(GROUP).map(|_| Cue::new(dim)).collect();
    let mut rankings = Vec::with_capacity(cues.len());
    for group in cues.chunks(GROUP) {
        let len = SHORTLIST.saturating_mul(ask.limit);
        let mut shortlists = Vec::new();
        for (probe, cue) in zip(&mut probes, group) {
            settings.embedder.write(cue, &mut phases);
            probe.set(&phases);
            shortlists.push(Shortlist { rows: BinaryHeap::new(), len, floor: i64::MIN });
        }
        for (place, (leaf, shard)) in shards.iter().enumerate() {
            for (shortlist, probe) in zip(&mut shortlists, &probes) {
                let products = shard.products(probe);
                for (at, (product, row)) in zip(products, &leaf.rows).enumerate() {
                    shortlist.offer(i64::from(product) * shard.unit, place * MAX_ROWS + at, row);
                }
            }
        }
        for (cue, shortlist) in zip(group, shortlists) {
            let keys = shortlist.rows.into_iter().map(|(.., key)| key);
            rankings.push(decide(facts, cue, keys, ask, settings.standard.min_score()));
        }
    }
    rankings
}

/// A value scores its key's similarity, times its weight over that of the key's heaviest value.
fn decide<'a>(
    facts: &FactTable,
    cue: &Key,
    keys: impl Iterator<Item = &'a Key>,
    ask: Ask,
    min_score: f64,
) -> Ranking {
    let cue = features(cue.text());
    let mut scored: Vec<(f64, u64, &Atom)> = Vec::new();
    for key in keys {
        let (shared, either) = overlap(&cue, &features(key.text()));
        let values = heaviest(facts.get(key).expect("every row is in the table"), ask.depth());
        for &(value, count) in &values {
            scored.push(((shared * count) as f64 / (either * values[0].1) as f64, count, value));
        }
    }
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then(a.2.cmp(b.2)));
    let mut seen = foldhash::HashSet::default();
    let best = scored.into_iter().filter(|&(.., value)| seen.insert(value));
    let best: Vec<_> = best.take(ask.depth()).collect();
    let matches = best.iter().enumerate().take(ask.limit).map(|(rank, &(score, _, value))| {
        let margin = score - best.get(rank + 1).map_or(0.0, |&(next, ..)| next);
        Match { value: value.clone(), score, margin, noise: 0.0, exact: false }
    });
    matches.take_while(|found| ask.force || found.score >= min_score).collect()
}
