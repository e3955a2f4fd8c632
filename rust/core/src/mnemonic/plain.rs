//! The plain read: bind the relation to a situation, and take the nearest word in each slot.

use super::example::Situation;
use super::family::Family;
use crate::Result;
use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::error::ensure;
use crate::evidence::{Ask, DEFAULT_ERROR_RATE, Standard};
use crate::field::Field;
use crate::phase::{Levels, Phases, Rows};

/// Bounds the codebook of all words to about 400 MB.
const MAX_WORD_DIMS: usize = 1 << 27;

/// What the plain read needs of a family, whatever the situation.
#[derive(Debug)]
pub(super) struct Plain {
    relation: Field,
    slots: Phases,
    words: Codebook,
}

impl Plain {
    pub fn of(family: &Family) -> Result<Self> {
        let (space, vocabulary) = (family.space, &family.vocabulary);
        let mut words: Vec<_> = vocabulary.words().cloned().collect();
        words.sort_unstable();
        words.dedup();
        let most = MAX_WORD_DIMS / space.dim;
        ensure!(
            words.len() <= most,
            Invalid,
            "at this dim the plain read compares at most {most} words, not {}; use the default read",
            words.len()
        );
        let slots =
            Phases::build(vocabulary.usual_length(), space.dim, Levels::ALL, |slot, out| {
                out.copy_from_slice(&space.slot(slot));
            })?;
        // A hashed book would draw the leading words again for each slot of each read.
        let vectors = Phases::build(words.len(), space.dim, Levels::ALL, |index, out| {
            out.copy_from_slice(&space.word(&words[index]));
        })?;
        let words = Codebook::from_vectors(&words, &vectors)?;
        Ok(Self { relation: rounded(&family.fields()[0])?, slots, words })
    }
}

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
    let hops = hops.iter().map(|hop| hop.plain()).collect::<Result<Vec<_>>>()?;
    for hop in &hops {
        field = hop.relation.times(&rounded(&field)?, false)?;
    }
    let (probe, slots) = (field.probe(), &last.plain()?.slots);
    let mut best = vec![None; slots.count()];
    // The highest score wins, and then the first word.
    let mut offer = |slot: usize, score: f64, word: &Atom| {
        if best[slot].as_ref().is_none_or(|(top, own)| (score, own) > (*top, word)) {
            best[slot] = Some((score, word.clone()));
        }
    };
    let (standard, guess) =
        (Standard::new(DEFAULT_ERROR_RATE, 0.0)?, Ask { limit: 1, force: true });
    for hop in hops {
        let rankings = hop.words.read(probe, slots, 0..slots.count(), standard, guess)?;
        for (slot, ranking) in rankings.iter().enumerate() {
            ranking.iter().for_each(|found| offer(slot, found.score, &found.value));
        }
    }
    for (_, filler) in known() {
        let vector = last.space.word(filler);
        for slot in 0..slots.count() {
            offer(slot, probe.score(probe.product(slots.get(slot), &vector).into()), filler);
        }
    }
    Ok(best.into_iter().map(|best| Some(best?.1)).collect())
}

/// The field at a scale where no product overflows, however long the chain.
fn rounded(field: &Field) -> Result<Field> {
    Field::from_sums(&field.probe_over(0..field.dim()).pairs)
}
