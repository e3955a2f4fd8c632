//! A resonator whose estimates blend only a few entries, and which starts again when it stalls.
//!
//! Dropping the weak and negative scores removes most of the crosstalk between estimates, which is
//! what limits the classic rule.

use std::iter::zip;

use super::problem::Problem;
use super::{Choice, Factorizer};
use crate::Result;
use crate::buffer::Buffer;
use crate::codebook::{BLEND_WEIGHT, leader};
use crate::kernels::vectorised;
use crate::parallel::Tick;

/// A start that has found nothing after so many sweeps may be in a cycle.
const PATIENCE: u32 = 32;

/// How many entries an estimate blends. More try more combinations at once, but with more
/// crosstalk. These came out best in trials from 256 to 4,096 dimensions.
fn active_entries(books: usize, dim: usize) -> u32 {
    let dims_each = match books {
        2 => 6,
        3 => 64,
        _ => 96,
    };
    (dim / dims_each).clamp(10, 200) as u32
}

/// `round` tells apart the searches of one call.
pub fn search(
    problem: &mut Problem<'_>,
    round: u64,
    tick: Tick<'_>,
) -> Result<Option<(Choice, u64)>> {
    let factorizer = problem.factorizer;
    let Factorizer { books, dim, max_sweeps, seed, .. } = factorizer;
    let (width, active) = (books.len() * dim, active_entries(books.len(), *dim));
    // Several starts make better use of a matrix product, but are wasted on a short search.
    let starts = match factorizer.combinations / (*dim as u128).pow(2) {
        0 => 1,
        1..8 => 4,
        _ => 12,
    };
    let mut estimates = Buffer::matrix(starts, width)?;
    let mut drawn = 0u64;
    let mut restart = |estimates: &mut [u8]| {
        for (book, estimate) in zip(books, estimates.chunks_mut(*dim)) {
            book.levels().draw(
                "start",
                *seed,
                [round, drawn].map(u64::to_le_bytes).as_flattened(),
                estimate,
            );
            drawn += 1;
        }
    };
    for (book, estimate) in zip(books, estimates.chunks_mut(*dim)) {
        estimate.copy_from_slice(book.centre()?);
    }
    estimates.chunks_mut(width).skip(1).for_each(&mut restart);
    let mut choices = vec![Choice::from_elem(usize::MAX, books.len()); starts];
    let (mut ages, mut moved) = (vec![0; starts], vec![false; starts]);
    let (mut sweeps, mut weights, mut sums) = (0, Vec::new(), Buffer::zeros(2 * dim));
    while sweeps < *max_sweeps {
        let live = (max_sweeps - sweeps).min(starts as u64) as usize;
        let estimates = &mut estimates[..live * width];
        for (at, book) in books.iter().enumerate() {
            let sketch = book.sketch()?;
            let scores = problem.scores(at, estimates)?;
            for (start, scores) in scores.chunks(scores.len() / live).enumerate() {
                let index = activate(scores, active, &mut weights);
                moved[start] |= std::mem::replace(&mut choices[start][at], index) != index;
                sketch.blend(
                    &weights,
                    &mut sums,
                    &mut estimates[start * width + at * dim..][..*dim],
                );
            }
        }
        sweeps += live as u64;
        for (start, estimates) in estimates.chunks_mut(width).enumerate() {
            if problem.accepts(&choices[start]) {
                return Ok(Some((choices.swap_remove(start), sweeps)));
            }
            ages[start] += 1;
            if !std::mem::take(&mut moved[start]) || ages[start] == PATIENCE {
                restart(estimates);
                ages[start] = 0;
            }
        }
        tick(live as u64)?;
    }
    Ok(None)
}

/// Weights about `active` of the highest scores, and returns the index of the highest.
fn activate(scores: &[i32], active: u32, weights: &mut Vec<(usize, i16)>) -> usize {
    vectorised(
        #[inline(always)]
        || {
            let (index, best) = leader(scores);
            // Halving finds the threshold in a few vector passes, where selecting would branch.
            let mut threshold = 0;
            for halving in 1..=6 {
                let higher = threshold + (best.max(0) >> halving);
                if scores.iter().map(|&score| u32::from(score > higher)).sum::<u32>() >= active {
                    threshold = higher;
                }
            }
            let total: i64 = scores
                .iter()
                .map(|&score| if score > threshold { i64::from(score) } else { 0 })
                .sum();
            let gain = (i64::from(BLEND_WEIGHT) << 32) / total.max(1);
            weights.clear();
            for (block, first) in zip(scores.chunks(16), (0..).step_by(16)) {
                let mut over = block
                    .iter()
                    .enumerate()
                    .fold(0u32, |over, (i, &score)| over | u32::from(score > threshold) << i);
                while over != 0 {
                    let at = first + over.trailing_zeros() as usize;
                    weights.push((at, ((i64::from(scores[at]) * gain) >> 32) as i16));
                    over &= over - 1;
                }
            }
            weights.retain(|&(_, weight)| weight > 0);
            if weights.is_empty() {
                weights.push((index, BLEND_WEIGHT));
            }
            index
        },
    )
}
