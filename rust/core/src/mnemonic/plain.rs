//! The plain read: bind the relation to a situation, and take the nearest word in each slot.

use super::example::Situation;
use super::family::Family;
use crate::Result;
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::error::ensure;
use crate::evidence::{Ask, DEFAULT_ERROR_RATE, Standard};
use crate::field::Field;
use crate::phase::{Levels, Phases};

/// Bounds the codebook of all words to about 270 MB.
const MAX_WORD_DIMS: usize = 1 << 27;

/// Passes a situation through each of `hops` as a field, and cleans up only after the last.
pub fn read_plainly(hops: &[&Family], situation: &Situation) -> Result<Option<Vec<Atom>>> {
    for pair in hops.windows(2) {
        let (wanted, found) = (pair[0].space.next(), pair[1].space);
        ensure!(
            wanted == found,
            Invalid,
            "without cleanup, the mnemonic after one with {} needs {wanted}, not {found}",
            pair[0].space
        );
    }
    let (Some(first), Some(last)) = (hops.first(), hops.last()) else { return Ok(None) };
    if hops.iter().any(|hop| hop.examples() == 0) || situation.values().any(Option::is_none) {
        return Ok(None);
    }
    let known = || situation.iter().filter_map(|(role, filler)| Some((role, filler.as_ref()?)));
    let mut field = first.space.situation(known())?;
    for hop in hops {
        field = rounded(&hop.fields()[0])?.times(&rounded(&field)?, false)?;
    }
    let words = hops.iter().flat_map(|hop| hop.vocabulary.words());
    let mut words: Vec<_> = words.chain(known().map(|(_, filler)| filler)).cloned().collect();
    words.sort_unstable();
    words.dedup();
    let (space, length) = (last.space, last.vocabulary.usual_length());
    let most = MAX_WORD_DIMS / space.dim;
    ensure!(
        words.len() <= most,
        Invalid,
        "at this dim the plain read compares at most {most} words, not {}; use the default read",
        words.len()
    );
    let book = Codebook::hashed(&words, space.dim, space.seed, Levels::ALL)?;
    let slots = Phases::build(length, space.dim, Levels::ALL, |slot, out| {
        out.copy_from_slice(&space.slot(slot));
    })?;
    let (standard, guess) =
        (Standard::new(DEFAULT_ERROR_RATE, 0.0)?, Ask { limit: 1, force: true });
    let found = book.read(&book.probe(&field), &slots, 0..length, standard, guess)?;
    Ok(found.iter().map(|ranking| Some(ranking.first()?.value.clone())).collect())
}

/// The field at a scale where no product overflows, however long the chain.
fn rounded(field: &Field) -> Result<Field> {
    Field::from_sums(&field.probe_over(0..field.dim()).pairs)
}
