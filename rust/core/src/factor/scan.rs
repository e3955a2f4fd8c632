//! Scores every combination, where there are few enough: the largest book is one side of a
//! matrix product, and the combinations of the others are unbound from the input as the other.

use std::cmp::Reverse;

use super::{Choice, Factorizer};
use crate::Result;
use crate::buffer::Buffer;
use crate::codebook::Rotor;
use crate::parallel::{self, Tick};
use crate::phase::Rows;

/// In dimensions touched: about a tenth of a second.
const MAX_WORK: u128 = 1 << 32;
/// Combinations of the other books in one product, and products in one job.
const GROUP: usize = 48;
const GROUPS: usize = 16;

impl Factorizer {
    /// The place of the largest book, and the number of combinations of the others.
    fn scan_shape(&self) -> (usize, u128) {
        let widest = (0..self.books.len()).max_by_key(|&at| self.books[at].count());
        let widest = widest.expect("there are books");
        (widest, self.combinations / self.books[widest].count() as u128)
    }

    pub(super) fn can_scan(&self) -> bool {
        let (widest, prefixes) = self.scan_shape();
        prefixes.saturating_mul(self.books[widest].product_work() as u128) <= MAX_WORK
    }

    /// The `len` combinations with the highest rough scores, best first.
    pub(super) fn scan(&self, rotor: &Rotor, len: usize, tick: Tick<'_>) -> Result<Vec<Choice>> {
        let (widest, prefixes) = self.scan_shape();
        let (book, prefixes) = (&self.books[widest], prefixes as usize);
        let (sketch, count) = (book.sketch()?, book.count());
        let choice_of = |number: usize| {
            let (mut choice, mut rest) =
                (Choice::from_elem(number % count, self.books.len()), number / count);
            for (at, other) in self.books.iter().enumerate().rev().filter(|&(at, _)| at != widest) {
                (choice[at], rest) = (rest % other.count(), rest / other.count());
            }
            choice
        };
        let trim = |best: &mut Vec<(Reverse<i32>, usize)>| {
            best.sort_unstable();
            best.truncate(len);
        };
        let (job, work) = (GROUP * GROUPS, GROUP * GROUPS * book.product_work());
        let parts =
            parallel::watched(prefixes.div_ceil(job), work, &mut |_, _| tick(0), |part, tick| {
                let (mut key, mut entry) = (Buffer::zeros(self.dim), Buffer::zeros(self.dim));
                let group = GROUP.min(prefixes);
                let (mut unbound, mut rough) =
                    (Buffer::matrix(group, sketch.width)?, Buffer::matrix(group, count)?);
                let (mut best, mut floor) = (Vec::new(), 0);
                for first in (part * job..prefixes.min((part + 1) * job)).step_by(GROUP) {
                    let group = GROUP.min(prefixes - first);
                    for (prefix, out) in
                        (first..first + group).zip(unbound.chunks_mut(sketch.width))
                    {
                        self.bind(&choice_of(prefix * count), Some(widest), &mut key, &mut entry);
                        rotor.unbind(&key, out);
                    }
                    let rough = &mut rough[..group * count];
                    sketch.score(&unbound[..group * sketch.width], rough);
                    for (number, &score) in (first * count..).zip(&*rough) {
                        if score > floor {
                            best.push((Reverse(score), number));
                            if best.len() == 2 * len {
                                trim(&mut best);
                                floor = best[len - 1].0.0;
                            }
                        }
                    }
                    tick(0)?;
                }
                Ok(best)
            });
        let mut best = parts?.concat();
        trim(&mut best);
        Ok(best.into_iter().map(|(_, number)| choice_of(number)).collect())
    }
}
