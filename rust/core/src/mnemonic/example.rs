//! Situations and examples, their limits, and their bytes in a journal.

use std::collections::BTreeMap;

use crate::atom::Atom;
use crate::error::ensure;
use crate::hash::hash;
use crate::wire::{Reader, put_bytes};
use crate::{Error, Result};

const MAX_SLOTS: usize = 256;
pub(super) const MAX_ROLES: usize = 256;
const MAX_WORD_BYTES: usize = 1 << 16;

/// Roles and their fillers. An embedding that stands for no token leaves its role with `None`.
pub type Situation = BTreeMap<Atom, Option<Atom>>;

#[derive(Clone, Debug)]
pub struct Example {
    pub(super) situation: BTreeMap<Atom, Atom>,
    pub(super) procedure: Vec<Atom>,
}

impl Example {
    pub fn new(situation: Situation, procedure: Vec<Atom>) -> Result<Self> {
        check_roles(situation.len())?;
        check_slots(procedure.len())?;
        let known = situation.into_iter().map(|(role, filler)| match filler {
            Some(filler) => Ok((role, filler)),
            None => Err(Error::Invalid(format!(
                "the embedding for the role {role} is not clearly nearest to any token; \
                 give the token itself"
            ))),
        });
        let situation: BTreeMap<_, _> = known.collect::<Result<_>>()?;
        situation.keys().chain(situation.values()).chain(&procedure).try_for_each(check_word)?;
        Ok(Self { situation, procedure })
    }

    /// The situation and the procedure.
    pub(super) fn pack(&self) -> [Vec<u8>; 2] {
        let pairs = self.situation.iter().flat_map(|(role, filler)| [role, filler]);
        [pack_words(pairs), pack_words(&self.procedure)]
    }

    pub(super) fn unpack(situation: &[u8], procedure: &[u8]) -> Result<Self> {
        let words = unpack_words(situation)?;
        let (pairs, rest) = words.as_chunks();
        let is_sound = rest.is_empty() && pairs.is_sorted_by(|[a, _], [b, _]| a < b);
        ensure!(is_sound, Damaged, "a situation's roles are cut short or out of order");
        let pairs = pairs.iter().map(|[role, filler]| (role.clone(), Some(filler.clone())));
        Self::new(pairs.collect(), unpack_words(procedure)?)
    }

    /// The example's weight in every checksum.
    pub(super) fn mark(&self) -> u128 {
        let [situation, procedure] = self.pack();
        mark("example", &[&(situation.len() as u64).to_le_bytes(), &situation, &procedure])
    }
}

pub(super) fn word_mark(word: &Atom) -> u128 {
    mark("word", &[word.bytes()])
}

pub(super) fn slot_mark(slot: usize) -> u128 {
    mark("slot", &[&(slot as u64).to_le_bytes()])
}

/// Marks are odd, so that multiplying by one modulo 2^128 loses nothing.
fn mark(purpose: &str, parts: &[&[u8]]) -> u128 {
    u128::from_le_bytes(bytemuck::pod_read_unaligned(&hash(purpose, parts)[..16])) | 1
}

pub fn check_slots(slots: usize) -> Result<()> {
    ensure!(
        slots <= MAX_SLOTS,
        Invalid,
        "a procedure of {slots} tokens or more is over the limit of {MAX_SLOTS}; split it"
    );
    Ok(())
}

pub fn check_roles(roles: usize) -> Result<()> {
    ensure!(
        roles <= MAX_ROLES,
        Invalid,
        "{roles} roles are over the limit of {MAX_ROLES}; leave out those that no procedure uses"
    );
    Ok(())
}

pub(super) fn check_word(word: &Atom) -> Result<()> {
    ensure!(
        word.bytes().len() <= 1 + MAX_WORD_BYTES,
        Invalid,
        "{word} is over the limit of {MAX_WORD_BYTES} bytes; use a name in its place"
    );
    Ok(())
}

pub(super) fn read_word(reader: &mut Reader<'_>) -> Result<Atom> {
    let word = Atom::from_bytes(reader.bytes()?)?;
    check_word(&word).map(|()| word)
}

fn pack_words<'a>(words: impl IntoIterator<Item = &'a Atom>) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    words.into_iter().for_each(|word| put_bytes(&mut out, word.bytes()));
    out
}

fn unpack_words(bytes: &[u8]) -> Result<Vec<Atom>> {
    let (mut reader, mut words) = (Reader(bytes), Vec::new());
    while !reader.is_empty() {
        ensure!(words.len() < MAX_SLOTS.max(2 * MAX_ROLES), Damaged, "an example is too long");
        words.push(read_word(&mut reader)?);
    }
    Ok(words)
}
