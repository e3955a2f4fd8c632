//! Which keys are too like the other keys for the decoder's confidence to hold.
//!
//! Message passing takes keys to be unrelated. Two that are alike can swap their values and both
//! seem sure, and a crowd that is a little alike lends each member its commonest value.

use super::Watch;
use crate::field::{Bundle, Field};
use crate::kernels::{AMPLITUDE, cosine_sum};
use crate::phase::{Levels, Phases, Rows, Selected};
use crate::{Result, parallel};

/// Pairs are screened on this many dimensions.
const SCREEN: usize = 256;
/// Keys between calls of the watch.
const RUN: usize = 256;

/// For each of the `asked` keys, whether it has a near twin among `keys`, or gets half a fact from
/// a value that `top_share` of them have.
pub fn are_alike(
    keys: &dyn Rows,
    asked: &[usize],
    top_share: f64,
    watch: Watch<'_>,
) -> Result<Vec<bool>> {
    let (count, dim) = (keys.count(), keys.dim());
    let mut crowd = Field::zeros(dim);
    crowd.add_bundle(&Bundle::of(keys)?, 1)?;
    let likeness = crowd.similarity(&Selected(keys, asked))?;
    let bar = 1.0 + (5.0 * (count as f64 / dim as f64).sqrt()).max(0.5 / top_share);
    let starts = Phases::build(count, dim.min(SCREEN), Levels::ALL, |key, out| {
        out.copy_from_slice(&keys.row(key, &mut vec![0; dim])[..out.len()]);
    })?;
    let mut alike = Vec::new();
    while alike.len() < asked.len() {
        watch()?;
        let run = alike.len()..asked.len().min(alike.len() + RUN);
        alike.extend(parallel::each(run, count * SCREEN, |part| {
            let (mut ours, mut theirs) = (vec![0; dim], vec![0; dim]);
            let mut has_twin = |key: usize| {
                (0..count).any(|other| {
                    other != key
                        && is_near(starts.get(key), starts.get(other), 2)
                        && is_near(keys.row(key, &mut ours), keys.row(other, &mut theirs), 3)
                })
            };
            part.map(|at| likeness[at] > bar || has_twin(asked[at])).collect()
        }));
    }
    Ok(alike)
}

/// Whether the similarity is over so many `tenths`, and over what chance gives in few dimensions.
fn is_near(a: &[u8], b: &[u8], tenths: i64) -> bool {
    let (sum, dim) = (i64::from(cosine_sum(a, b)), a.len() as i64);
    10 * sum > tenths * AMPLITUDE * dim && sum > (tenths + 1) * AMPLITUDE * dim.isqrt()
}
