//! Fits a field to its facts, so that one read of each key gives the right value.
//!
//! This is gradient descent on the softmax loss with the field held at one length, which widens
//! the smallest margins. Every step is in integers, so the result is the same everywhere.

use std::iter::zip;

use super::Watch;
use super::softmax::{Gauge, POINT, Slope, WHOLE, exponentiate, share_out};
use crate::codebook::{Codebook, Mix, leader};
use crate::field::Field;
use crate::kernels::{AMPLITUDE, vectorised};
use crate::phase::Rows;
use crate::probe::Probe;
use crate::{Result, parallel};

const STEPS: i64 = 400;
/// The deviation of the field's sums while it is fitted.
const SCALE: i64 = 1 << 20;

/// One key's part in a step.
struct Pull {
    /// The right entry less the softmax of the scores.
    shares: Vec<i16>,
    score: i32,
    is_right: bool,
}

/// A field in which key `i` reads `entries[i]` of a Walsh book, and how many keys still do not.
/// The right entries score 1 on average.
pub fn solve(
    book: &Codebook,
    keys: &dyn Rows,
    entries: &[usize],
    watch: Watch<'_>,
) -> Result<(Field, usize)> {
    let (mut sums, mut momentum) = (vec![0; 2 * book.dim()], vec![0; 2 * book.dim()]);
    let mut best = (usize::MAX, sums.clone(), 0);
    for step in 0..=STEPS {
        watch()?;
        // A soft start moves all facts. A sharp end spends the last steps on the worst.
        let sharpness = (2 << POINT) + (14 << POINT) * step * step / (STEPS * STEPS);
        let probe = Probe::new(&sums[..2 * book.span()]);
        let pulls = pulls(book, keys, entries, &probe, Slope::new(sharpness as i32))?;
        let wrong = pulls.iter().filter(|pull| !pull.is_right).count();
        if step > 0 && wrong <= best.0 {
            let total: i128 = pulls.iter().map(|pull| i128::from(pull.score)).sum();
            best = (wrong, sums.clone(), total << probe.shift);
        }
        let mix = |(key, pull): (usize, &'_ Pull)| (key, pull.shares.is_empty());
        let pulling = pulls.iter().enumerate().map(mix).filter(|&(_, is_content)| !is_content);
        let mixes: Vec<_> = pulling
            .map(|(key, _)| Mix { key, weight: 1 << 14, shares: &pulls[key].shares })
            .collect();
        if step > 0 && mixes.is_empty() {
            break;
        }
        let mut gradient = vec![0; sums.len()];
        book.combine(keys, &mixes, 0..book.span(), &mut gradient)?;
        rescale(&mut gradient, SCALE * (STEPS + 20 - step) / STEPS / 64);
        for (sum, (momentum, gradient)) in zip(&mut sums, zip(&mut momentum, gradient)) {
            *momentum = *momentum * 7 / 8 + gradient;
            *sum += *momentum;
        }
        rescale(&mut sums, SCALE);
    }
    let (_, mut sums, total) = best;
    let wanted = i128::from(AMPLITUDE.pow(2)) * (book.span() * entries.len()) as i128;
    sums.iter_mut().for_each(|sum| *sum = (i128::from(*sum) * wanted / total.max(1)) as i64);
    let field = Field::from_sums(&sums)?;
    let rounded = pulls(book, keys, entries, &book.probe(&field), Slope::new(0))?;
    Ok((field, rounded.iter().filter(|pull| !pull.is_right).count()))
}

fn pulls(
    book: &Codebook,
    keys: &dyn Rows,
    entries: &[usize],
    probe: &Probe,
    slope: Slope,
) -> Result<Vec<Pull>> {
    let scorer = book.scorer(probe)?;
    let gauge = Gauge::new(scorer.noise(probe.energy, false));
    Ok(parallel::each(0..entries.len(), 4 * book.search_work(), |part| {
        let (mut logits, mut shares) = (vec![0; book.count()], vec![0; book.count()]);
        scorer.map(keys, part, |key, _, scores| {
            vectorised(
                #[inline(always)]
                || {
                    let (entry, (first, highest)) = (entries[key], leader(scores));
                    for (logit, &score) in zip(&mut logits, scores) {
                        *logit = slope.logit(gauge.read(score) - gauge.read(highest));
                    }
                    let total = exponentiate(&mut logits, 0);
                    share_out(&logits, total, &mut shares);
                    shares.iter_mut().for_each(|share| *share = -*share);
                    shares[entry] += WHOLE as i16;
                    // With one value there is nothing to beat, but the field must still hold it.
                    shares[entry] |= i16::from(probe.energy == 0);
                    let shares = if shares[entry] == 0 { Vec::new() } else { shares.clone() };
                    Pull { shares, score: scores[entry], is_right: first == entry }
                },
            )
        })
    }))
}

/// Brings the root mean square of `sums` to `deviation`.
fn rescale(sums: &mut [i64], deviation: i64) {
    let energy: u128 = sums.iter().map(|&sum| i128::from(sum).pow(2) as u128).sum();
    let present = (energy / sums.len() as u128).isqrt().max(1);
    let gain = ((deviation as u128) << 40) / present;
    sums.iter_mut().for_each(|sum| *sum = ((i128::from(*sum) * gain as i128) >> 40) as i64);
}
