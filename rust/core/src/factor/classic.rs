//! The resonator as published: every entry is weighted by its signed score, with no restarts.

use super::problem::Problem;
use super::{Choice, Factorizer};
use crate::Result;
use crate::codebook::leader;
use crate::parallel::Tick;
use crate::phase::Levels;

pub fn search(problem: &mut Problem<'_>, tick: Tick<'_>) -> Result<Option<(Choice, u64)>> {
    let Factorizer { books, dim, max_sweeps, .. } = problem.factorizer;
    let mut estimates = Vec::new();
    for book in books {
        estimates.extend(book.centre()?.iter().map(|&phase| snap(phase, book.levels())));
    }
    let mut choice = Choice::from_elem(0, books.len());
    // A state is kept at each power of two, which catches a cycle of any length (Brent's method).
    let mut kept = estimates.clone();
    for sweep in 1..=*max_sweeps {
        for (at, book) in books.iter().enumerate() {
            let scores = problem.scores(at, &estimates)?;
            // Negating two estimates leaves their product alone, so the sign says nothing.
            let (index, largest) =
                leader(&scores.iter().map(|score| score.abs()).collect::<Vec<_>>());
            let gain = (127 << 32) / i64::from(largest.max(1));
            let weight = |score: i32| ((i64::from(score) * gain + (1 << 31)) >> 32) as i16;
            let weights: Vec<_> = scores.iter().map(|&score| weight(score)).enumerate().collect();
            let estimate = &mut estimates[at * dim..][..*dim];
            book.sketch()?.blend_many(&weights, estimate);
            estimate.iter_mut().for_each(|phase| *phase = snap(*phase, book.levels()));
            choice[at] = index;
        }
        if problem.accepts(&choice) {
            return Ok(Some((choice, sweep)));
        }
        tick(1)?;
        if estimates == kept {
            break;
        }
        if sweep.is_power_of_two() {
            kept.copy_from_slice(&estimates);
        }
    }
    Ok(None)
}

fn snap(phase: u8, levels: Levels) -> u8 {
    phase.wrapping_add(levels.step() / 2) & levels.step().wrapping_neg()
}
