//! Meets in the middle. A clean product is an exact sum, so a few dimensions give it away.
//!
//! The books are split in two. A table holds the sums of one half, and each combination of the
//! other half looks up what it leaves of the input.

use std::ops::ControlFlow;

use super::problem::Problem;
use super::{Choice, Factorizer};
use crate::Result;
use crate::codebook::{SAMPLES, sample};
use crate::direction::write_nearest;
use crate::parallel::Tick;
use crate::phase::{Levels, Rows};

/// The table then takes 72 MB.
const MAX_TABLE: u128 = 1 << 22;
/// Some seconds of look-ups.
const MAX_LOOKUPS: u128 = 1 << 30;
/// Books with many entries alike in the sampled dimensions are left to the resonator.
const MAX_FALSE_HITS: usize = 1 << 16;

/// Phases packed side by side in a word, at as many bits as the levels need.
#[derive(Clone, Copy)]
struct Packing {
    bits: u32,
    /// The top bit of each phase.
    tops: u64,
}

impl Packing {
    fn new(levels: Levels) -> Self {
        let bits = levels.count().ilog2();
        Self { bits, tops: (1..=64 / bits).fold(0, |tops, lane| tops | 1 << (lane * bits - 1)) }
    }

    fn pack(self, phases: [u8; SAMPLES]) -> u64 {
        let lanes = phases.into_iter().take((64 / self.bits) as usize);
        lanes.fold(0, |word, phase| word << self.bits | u64::from(phase >> (8 - self.bits)))
    }

    /// Adds phase by phase: no carry leaves a lane.
    #[inline(always)]
    fn add(self, a: u64, b: u64) -> u64 {
        ((a & !self.tops) + (b & !self.tops)) ^ ((a ^ b) & self.tops)
    }
}

/// Some of the books, by their places, and each entry as a packed word.
struct Half {
    places: Vec<usize>,
    words: Vec<Vec<u64>>,
}

impl Half {
    /// Calls `visit` with the sum of `start` and each combination of all books but the last.
    fn each_prefix<T>(
        &self,
        packing: Packing,
        start: u64,
        mut visit: impl FnMut(usize, u64) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let earlier = &self.words[..self.words.len() - 1];
        (0..earlier.iter().map(Vec::len).product()).try_for_each(|number| {
            let step = |(sum, rest): (u64, usize), words: &Vec<u64>| {
                (packing.add(sum, words[rest % words.len()]), rest / words.len())
            };
            visit(number, earlier.iter().rev().fold((start, number), step).0)
        })
    }

    fn last(&self) -> &[u64] {
        self.words.last().expect("a half has a book")
    }

    /// Writes the entries of combination `number` into `choice`.
    fn choose(&self, mut number: usize, choice: &mut Choice) {
        for (&place, words) in self.places.iter().zip(&self.words).rev() {
            (choice[place], number) = (number % words.len(), number / words.len());
        }
    }
}

pub struct Table {
    levels: Levels,
    stored: Half,
    /// Its words are negated, so that adding them unbinds.
    tried: Half,
    sums: Vec<(u64, usize)>,
    /// A bit for the hash of each sum. It stays in cache, and turns nearly every look-up away.
    filter: Vec<u64>,
    filter_shift: u32,
}

fn spot(sum: u64, shift: u32) -> (usize, u64) {
    let hash = sum.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> shift;
    (hash as usize / 64, 1 << (hash % 64))
}

impl Table {
    /// `None` if no split of the books is small enough.
    pub fn new(factorizer: &Factorizer) -> Option<Self> {
        let books = &factorizer.books;
        let members = |set: u32| (0..books.len()).filter(move |place| set >> place & 1 == 1);
        let size = |set| {
            members(set).fold(1u128, |n, place| n.saturating_mul(books[place].count() as u128))
        };
        let fits = |&set: &u32| size(set) <= MAX_TABLE && size(!set) <= MAX_LOOKUPS;
        // Sorting a sum costs about as much as 16 look-ups.
        let splits = (1..(1 << books.len()) - 1).filter(fits);
        let set = splits.min_by_key(|&set| 16 * size(set) + size(!set))?;

        let levels = books.iter().map(|book| book.levels()).max().expect("there are books");
        let packing = Packing::new(levels);
        let half = |set, sign: u8| {
            let mut places: Vec<_> = members(set).collect();
            places.sort_by_key(|&place| books[place].count());
            let word =
                |phases: &[u8; SAMPLES]| packing.pack(phases.map(|phase| phase.wrapping_mul(sign)));
            let words =
                places.iter().map(|&at| books[at].survey().samples.iter().map(word).collect());
            Half { words: words.collect(), places }
        };
        let (stored, tried) = (half(set, 1), half(!set, 255));
        let mut sums = Vec::with_capacity(size(set) as usize);
        let _ = stored.each_prefix::<()>(packing, 0, |_, prefix| {
            stored
                .last()
                .iter()
                .for_each(|&word| sums.push((packing.add(prefix, word), sums.len())));
            ControlFlow::Continue(())
        });
        // Small tables can afford a sparser filter.
        let bits = (16 * sums.len()).max((256 * sums.len()).min(1 << 18)).next_power_of_two();
        let (mut filter, filter_shift) = (vec![0; bits / 64], 64 - bits.ilog2());
        for &(sum, _) in &sums {
            let (word, bit) = spot(sum, filter_shift);
            filter[word] |= bit;
        }
        crate::parallel::sort(&mut sums, 64);
        Some(Self { levels, stored, tried, sums, filter, filter_shift })
    }

    pub fn search(&self, problem: &mut Problem<'_>, tick: Tick<'_>) -> Result<Option<Choice>> {
        let packing = Packing::new(self.levels);
        let pairs = sample(problem.probe.pairs.as_chunks::<2>().0);
        let mut input = [0; SAMPLES];
        write_nearest(&pairs, self.levels, &mut input);
        let mut choice = Choice::from_elem(0, problem.factorizer.books.len());
        let (last, mut false_hits) = (self.tried.last(), 0);
        let outcome = self.tried.each_prefix(packing, packing.pack(input), |number, prefix| {
            for (index, &word) in last.iter().enumerate() {
                let rest = packing.add(prefix, word);
                let (word, bit) = spot(rest, self.filter_shift);
                if self.filter[word] & bit == 0 {
                    continue;
                }
                let from = &self.sums[self.sums.partition_point(|&(sum, _)| sum < rest)..];
                for &(_, stored) in from.iter().take_while(|&&(sum, _)| sum == rest) {
                    self.stored.choose(stored, &mut choice);
                    self.tried.choose(number * last.len() + index, &mut choice);
                    false_hits += 1;
                    let is_right = problem.accepts(&choice);
                    if is_right || false_hits == MAX_FALSE_HITS {
                        return ControlFlow::Break(Ok(is_right));
                    }
                }
            }
            match if number % 64 == 63 { tick(0) } else { Ok(()) } {
                Ok(()) => ControlFlow::Continue(()),
                Err(error) => ControlFlow::Break(Err(error)),
            }
        });
        Ok(outcome.break_value().transpose()?.unwrap_or(false).then_some(choice))
    }
}
