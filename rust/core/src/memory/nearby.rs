//! The fields of a growing memory with continuous keys, and the vote of the facts near a cue.
//!
//! Space is cut into cells no wider, corner to corner, than a resolution. The facts in one cell
//! with one value are summed into a row, so a million samples in one place cost one row.

use std::cmp::Reverse;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Settings;
use super::facts::Fact;
use super::search::{Found, Reach, Search, rows_in};
use super::shard::{Cue, Folder, MAX_ROWS, Shard, VOTE_BITS};
use super::trie::{Address, Coordinates, Leaf, Trie};
use crate::atom::{Atom, heap_bytes};
use crate::buffer::Buffer;
use crate::encode::{Embedder, FRACTION_BITS, Key, Position};
use crate::evidence::{Ask, Match, Ranking};
use crate::field::{Bundle, Field};
use crate::phase::identity;
use crate::tally::Tally;

/// Dimensions for each row of a full shard. Crosstalk is then at most 1/16 of a fact.
const DIMS_PER_ROW: usize = 128;
/// A cue hears the rows within one resolution, where similarity has fallen to 0.04.
const REACH: Reach = Reach::from_square(1 << (2 * FRACTION_BITS));
/// A row with this many distinct keys keeps its sum, so that one more key does not refold it.
const CROWD: usize = 128;
/// Cues that are looked up side by side.
const GROUP: usize = 32;
const FITS: &str = "the sum of 2^40 phasors fits a field";

#[derive(Clone, Debug)]
pub struct Row {
    value: Atom,
    positions: Tally<Position>,
    crowd_sum: OnceLock<Box<Field>>,
}

#[derive(Clone, Debug)]
pub struct Nearby {
    pub trie: Trie<Row>,
    dim: usize,
    /// The width of a cell, less one step.
    cell_mask: u128,
}

/// Working space for one thread's cues.
struct Scratch {
    phases: Buffer<u8>,
    cue: Cue,
}

/// Addresses are unsigned, so positions are moved clear of zero.
fn raised(position: &[i128]) -> impl Iterator<Item = u128> {
    position.iter().map(|coordinate| (coordinate + (1 << 100)) as u128)
}

fn sum_of<'a>(
    embedder: &Embedder,
    dim: usize,
    members: impl Iterator<Item = (&'a Position, u64)>,
) -> Field {
    let (mut sum, mut singles, mut phases) =
        (Field::zeros(dim), Bundle::new(dim), Buffer::zeros(dim));
    for (position, count) in members {
        embedder.write_position(position, &mut phases);
        if count == 1 {
            singles.add(&phases, identity(dim)).expect(FITS);
        } else {
            let mut one = Bundle::new(dim);
            one.add(&phases, identity(dim)).expect(FITS);
            sum.add_bundle(&one, count as i64).expect(FITS);
        }
    }
    sum.add_bundle(&singles, 1).expect(FITS);
    sum
}

impl Row {
    /// Keeps a crowd's sum in step with a change of `copies` at `position`.
    fn adjust_sum(&mut self, embedder: &Embedder, position: &Position, copies: i64) {
        if self.positions.distinct() < CROWD / 2 {
            self.crowd_sum.take();
        } else if let Some(sum) = self.crowd_sum.get_mut() {
            let one = sum_of(embedder, sum.dim(), [(position, 1)].into_iter());
            sum.add(&one, copies).expect(FITS);
        }
    }
}

impl Nearby {
    pub fn new(axes: usize, dim: usize) -> Self {
        // Each halving of the cell makes up for four times the axes.
        let halvings = axes.next_power_of_two().ilog2().div_ceil(2).max(1);
        let trie = Trie::new((dim / DIMS_PER_ROW).clamp(1, MAX_ROWS));
        Self { trie, dim, cell_mask: (1 << (FRACTION_BITS - halvings)) - 1 }
    }

    fn locate(&self, embedder: &Embedder, fact: &Fact) -> (Position, Address) {
        let position = embedder.encoder.position(&fact.key);
        let corner = raised(&position).map(|coordinate| coordinate & !self.cell_mask).collect();
        (position, Address::new(corner, fact.value.bytes()))
    }

    pub fn add(&mut self, embedder: &Embedder, fact: &Fact) {
        let (position, address) = self.locate(embedder, fact);
        let positions = Tally::One(position, fact.count);
        let row = Row { value: fact.value.clone(), positions, crowd_sum: OnceLock::new() };
        self.trie.upsert(address, row, |row, new| {
            let Tally::One(position, count) = new.positions else { unreachable!("made above") };
            row.adjust_sum(embedder, &position, count as i64);
            row.positions.add(position, count);
        });
    }

    pub fn subtract(&mut self, embedder: &Embedder, fact: &Fact) {
        let (position, address) = self.locate(embedder, fact);
        self.trie.shrink(&address, |row| {
            row.adjust_sum(embedder, &position, -(fact.count as i64));
            row.positions.subtract(&position, fact.count)
        });
    }

    pub fn shard<'a>(&self, embedder: &Embedder, leaf: &'a Leaf<Row>) -> &'a Shard {
        leaf.shard.get_or_init(|| {
            let (mut folder, mut phases) = (Folder::new(self.dim), Buffer::zeros(self.dim));
            for row in &leaf.rows {
                let sum = || sum_of(embedder, self.dim, row.positions.iter());
                if let Tally::One(position, count) = &row.positions {
                    embedder.write_position(position, &mut phases);
                    folder.add_vector(&phases, *count);
                } else if row.positions.distinct() >= CROWD {
                    folder.add_sum(row.crowd_sum.get_or_init(|| Box::new(sum())));
                } else {
                    folder.add_sum(&sum());
                }
            }
            folder.finish()
        })
    }

    pub fn nbytes(&self) -> usize {
        self.trie.nbytes(|row| {
            let sum = row.crowd_sum.get().map_or(0, |sum| sum.nbytes());
            row.value.heap_bytes() + row.positions.heap_bytes(heap_bytes) + sum
        })
    }

    /// Ranks each of `cues` that `known` has no answer for.
    pub fn rank(
        &self,
        settings: &Settings,
        cues: &[Key],
        ask: Ask,
        known: impl Fn(&Key) -> Option<Ranking>,
    ) -> Vec<Ranking> {
        let mut scratch = Scratch { phases: Buffer::zeros(self.dim), cue: Cue::new(self.dim) };
        let mut search = Search::new(&self.trie, self.cell_mask);
        let mut rankings = Vec::with_capacity(cues.len());
        let (mut open, mut points, mut found) = (Vec::new(), Vec::new(), Vec::new());
        for group in cues.chunks(GROUP) {
            for cue in group {
                let ranking = known(cue).unwrap_or_else(|| {
                    let position = settings.encoder().position(cue);
                    points.push(raised(&position).collect::<Coordinates>());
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
                rankings[place] =
                    self.vote(settings, &position, &found[turn], unforced, &mut scratch);
                if ask.force && rankings[place].is_empty() {
                    // Far from every key the fields hold only noise, so guess from the nearest cell.
                    let reach = search.nearest(&points[turn]);
                    search.within(&points[turn..=turn], reach, &mut found[turn..=turn]);
                    rankings[place] =
                        self.vote(settings, &position, &found[turn], ask, &mut scratch);
                }
            }
            points.clear();
        }
        rankings
    }

    fn vote(
        &self,
        settings: &Settings,
        cue: &Position,
        heard: &Found<'_, Row>,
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
            let shard = self.shard(embedder, leaf);
            let (products, threshold) =
                (shard.products(&scratch.cue), standard.threshold(shard.noise, tests));
            for row in rows_in(*rows) {
                if ask.force || i64::from(products[row]) > threshold {
                    let noise = as_score(shard.vote(row, shard.noise));
                    votes.push((
                        &leaf.rows[row].value,
                        shard.vote(row, products[row].into()),
                        noise * noise,
                    ));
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
}
