//! Recall from a growing memory with continuous keys: the vote of the facts near a cue.
//!
//! Space is cut into cells no wider, corner to corner, than a resolution. The facts in one cell
//! with one value are summed into a row, so a million samples in one place cost one row.

use std::cmp::Reverse;
use std::iter::zip;

use smallvec::SmallVec;

use super::Settings;
use super::layout::{Layout, raised};
use super::row::Row;
use super::search::{Found, Reach, Search, rows_in};
use super::shard::{Cue, VOTE_BITS};
use super::trie::Trie;
use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::encode::{FRACTION_BITS, Key, Position};
use crate::evidence::{Ask, Match, Ranking};

/// A cue hears the rows within one resolution, where similarity has fallen to 0.04.
pub const REACH: Reach = Reach::from_square(1 << (2 * FRACTION_BITS));
/// Cues that are looked up side by side.
const GROUP: usize = 32;

/// Working space for one thread's cues.
struct Scratch {
    phases: Buffer<u8>,
    cue: Cue,
}

/// Ranks each of `cues` that `known` has no answer for.
pub fn rank(
    settings: &Settings,
    trie: &Trie,
    cues: &[Key],
    ask: Ask,
    known: impl Fn(&Key) -> Option<Ranking>,
) -> Vec<Ranking> {
    let layout = Layout::of(settings);
    let mut scratch = Scratch { phases: Buffer::zeros(layout.dim), cue: Cue::new(layout.dim) };
    let mut search = Search::new(trie, layout.cell_mask());
    let mut rankings = Vec::with_capacity(cues.len());
    let (mut open, mut points, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for group in cues.chunks(GROUP) {
        for cue in group {
            let ranking = known(cue).unwrap_or_else(|| {
                let position = settings.encoder().position(cue);
                points.push(raised(&position));
                open.push((rankings.len(), position));
                Ranking::new()
            });
            rankings.push(ranking);
        }
        found.resize_with(open.len(), Found::new);
        search.within(&points, REACH, &mut found);
        for (turn, (place, position)) in open.drain(..).enumerate() {
            for (leaf, _) in found.get(turn + 1).into_iter().flatten() {
                leaf.shard.get().inspect(|shard| shard.prefetch());
            }
            let unforced = Ask { force: false, ..ask };
            rankings[place] = vote(settings, &position, &found[turn], unforced, &mut scratch);
            if ask.force && rankings[place].is_empty() {
                // Far from every key the fields hold only noise, so guess from the nearest cell.
                let reach = search.nearest(&points[turn]);
                search.within(&points[turn..=turn], reach, &mut found[turn..=turn]);
                rankings[place] = vote(settings, &position, &found[turn], ask, &mut scratch);
            }
        }
        points.clear();
    }
    rankings
}

/// The key with this `value` that is most like `cue`, of those in reach.
pub fn nearest_key<'a>(
    settings: &Settings,
    trie: &'a Trie,
    cue: &Key,
    value: &Atom,
) -> Option<&'a Key> {
    let (encoder, mut found) = (settings.encoder(), [Found::new()]);
    let position = encoder.position(cue);
    Search::new(trie, Layout::of(settings).cell_mask()).within(
        &[raised(&position)],
        REACH,
        &mut found,
    );
    let rows = found[0].iter().flat_map(|&(leaf, rows)| rows_in(rows).map(|row| &leaf.rows[row]));
    let cells = rows.filter_map(|row| match row {
        Row::Cell { value: own, keys, .. } if own == value => Some(keys),
        _ => None,
    });
    let distance =
        |key| zip(encoder.position(key), &position).map(|(a, b)| (a - b).pow(2)).sum::<i128>();
    cells.flat_map(|keys| keys.iter()).map(|(key, _)| key).min_by_key(|&key| (distance(key), key))
}

fn vote(
    settings: &Settings,
    cue: &Position,
    heard: &Found<'_>,
    ask: Ask,
    scratch: &mut Scratch,
) -> Ranking {
    if heard.is_empty() {
        return Ranking::new();
    }
    let Settings { embedder, standard } = settings;
    embedder.write_position(cue, &mut scratch.phases);
    scratch.cue.set(&scratch.phases);
    let as_score = |vote: i128| vote as f64 / (1u128 << VOTE_BITS) as f64;
    let tests = heard.iter().map(|(_, rows)| rows.count_ones() as usize).sum();
    // For each value, its vote and the variance of that vote.
    let mut votes = SmallVec::<[(&Atom, i128, f64); 8]>::new();
    for (leaf, rows) in heard {
        let shard = Layout::of(settings).shard(leaf);
        let ([products], threshold) = (
            shard.products(std::array::from_ref(&scratch.cue)),
            standard.threshold(shard.noise, tests),
        );
        for row in rows_in(*rows) {
            if ask.force || i64::from(products[row]) > threshold {
                let noise = as_score(shard.vote(row, shard.noise));
                let Row::Cell { value, .. } = &leaf.rows[row] else {
                    unreachable!("keys are continuous")
                };
                votes.push((value, shard.vote(row, products[row].into()), noise * noise));
            }
        }
    }
    // Floats are added in ascending order, so the order of the search does not matter.
    votes.sort_unstable_by_key(|&(value, _, variance)| (value, variance.to_bits()));
    votes.dedup_by(|(value, vote, variance), (kept, total, total_variance)| {
        if value == kept {
            *total += *vote;
            *total_variance += *variance;
        }
        value == kept
    });
    votes.sort_by_key(|&(_, vote, _)| Reverse(vote));
    let matches =
        votes.iter().enumerate().take(ask.limit).map(|(rank, &(value, vote, variance))| {
            let next = votes.get(rank + 1).map_or(vote.min(0), |&(_, next, _)| next);
            let (score, margin) = (as_score(vote), as_score(vote - next));
            Match { value: value.clone(), score, margin, noise: variance.sqrt(), exact: false }
        });
    matches.take_while(|found| ask.force || found.score >= standard.min_score()).collect()
}
