//! Reads a family's wiring out of its fields.
//!
//! Each slot takes the role that scores best in the relation, or the token that scores best in
//! the sum of the procedures. What was found is cancelled, and each slot is read again in the
//! quieter field. Scores only propose: a wiring is certain if it gives the examples' checksum.

use std::cmp::Reverse;
use std::iter::zip;
use std::num::Wrapping;

use foldhash::HashMap;

use super::example::{slot_mark, word_mark};
use super::family::Family;
use super::vocabulary::{Checksum, Tally};
use super::wiring::{Source, Wire, Wiring};
use crate::Result;
use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::field::Field;
use crate::kernels::AMPLITUDE;
use crate::probe::Probe;

/// The score of a role or token that fills its slot in every example.
const ONE: i64 = 1 << 16;
const CANCELLATIONS: usize = 4;
/// Only a rare optional slot has more tokens that are common enough to be its constant.
const MAX_CONSTANTS: usize = 1024;

/// Ways to decide for a constant, given its score and the best role's. Constants are read with
/// far less noise, so they are trusted first. But a role that nearly always has one filler scores
/// nearly 1 as a constant too, and then the later ways succeed.
const IS_CONSTANT: [fn(i64, i64) -> bool; 4] = [
    |token, _| token > ONE * 3 / 4,
    |token, _| token > ONE / 2,
    |token, role| token > role,
    is_constant_without_rival,
];

struct Role<'a> {
    name: &'a Atom,
    tally: Tally,
    inverse: Buffer<u8>,
}

struct Slot<'a> {
    vector: Buffer<u8>,
    mark: Checksum,
    /// Of the examples that are long enough to have it.
    tally: Tally,
    /// The tokens that may be its constant, with their scores, best first.
    constants: Vec<(&'a Atom, i64)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice<'a> {
    Role(usize),
    Constant(&'a Atom),
}

struct Reading<'a> {
    family: &'a Family,
    roles: Vec<Role<'a>>,
    slots: Vec<Slot<'a>>,
}

pub(super) fn read_wiring(family: &Family) -> Result<Wiring> {
    let reading = Reading::new(family, |examples| examples);
    for is_constant in IS_CONSTANT {
        let mended = reading.mend(&reading.settle(is_constant)?);
        if let Some(wires) = mended.and_then(|choices| reading.wires(&choices)) {
            return Ok(Wiring { wires, is_certain: true });
        }
    }
    guess_wiring(family)
}

/// The wiring of most of the examples.
fn guess_wiring(family: &Family) -> Result<Wiring> {
    let reading = Reading::new(family, |examples| examples / 2 + 1);
    let choices = reading.settle(is_constant_without_rival)?;
    let usual = zip(&reading.slots, choices).take(family.vocabulary.usual_length());
    let wires =
        usual.map(|(slot, choice)| Wire { source: reading.source(slot, choice), when: vec![] });
    Ok(Wiring { wires: wires.collect(), is_certain: false })
}

fn is_constant_without_rival(token: i64, role: i64) -> bool {
    token > ONE / 2 && role < ONE * 3 / 4
}

/// An inner product as a share of what `terms` phasors give.
fn share(probe: &Probe, a: &[u8], b: &[u8], terms: u64) -> i64 {
    let whole = i128::from(terms) * i128::from(AMPLITUDE * AMPLITUDE) * probe.dim() as i128;
    ((i128::from(probe.product(a, b)) << probe.shift) * i128::from(ONE) / whole) as i64
}

impl<'a> Reading<'a> {
    /// `least_uses` is how often a token must occur to be the constant of so many examples.
    fn new(family: &'a Family, least_uses: fn(u64) -> u64) -> Self {
        let (space, vocabulary) = (family.space, &family.vocabulary);
        let roles = vocabulary.roles().map(|(name, tally)| {
            let mut inverse = space.role(name);
            inverse.iter_mut().for_each(|phase| *phase = phase.wrapping_neg());
            Role { name, tally, inverse }
        });
        let mut tokens: Vec<_> = vocabulary.tokens().collect();
        tokens.sort_by_key(|&(_, count)| count);
        let procedures = family.fields()[1].probe_over(0..family.space.dim);
        let longest = vocabulary.lengths().last().map_or(0, |(length, _)| length);
        let slots = (0..longest).map(|index| {
            let longer = vocabulary.lengths().filter(|&(length, _)| length > index);
            let tally = longer.fold(Tally::default(), |sum, (_, tally)| sum.plus(tally));
            let vector = space.slot(index);
            let common =
                &tokens[tokens.partition_point(|&(_, count)| count < least_uses(tally.count))..];
            let scored = common.iter().take(MAX_CONSTANTS).map(|&(token, _)| {
                (token, share(&procedures, &vector, &space.word(token), tally.count))
            });
            let mut constants: Vec<_> = scored.collect();
            constants.sort_by_key(|&(_, score)| Reverse(score));
            Slot { vector, mark: Wrapping(slot_mark(index)), tally, constants }
        });
        Self { family, roles: roles.collect(), slots: slots.collect() }
    }

    /// Reads and cancels in turn, until the choices are right or stay as they are.
    fn settle(&self, is_constant: fn(i64, i64) -> bool) -> Result<Vec<Choice<'a>>> {
        let mut choices = Vec::new();
        for _ in 0..=CANCELLATIONS {
            let again = self.choose(&choices, is_constant)?;
            if again == choices || self.shortfall(&again).0 == 0 {
                return Ok(again);
            }
            choices = again;
        }
        Ok(choices)
    }

    /// The best choice for each slot once `found` is cancelled. It stops at a slot that has none.
    fn choose(
        &self,
        found: &[Choice<'a>],
        is_constant: fn(i64, i64) -> bool,
    ) -> Result<Vec<Choice<'a>>> {
        let residual = self.residual(found)?.probe_over(0..self.family.space.dim);
        let choices = self.slots.iter().enumerate().map_while(|(index, slot)| {
            let terms = slot.tally.count * AMPLITUDE as u64;
            let scores = self.roles.iter().enumerate().map(|(at, role)| {
                let cancelled = if found.get(index) == Some(&Choice::Role(at)) { ONE } else { 0 };
                (Choice::Role(at), share(&residual, &slot.vector, &role.inverse, terms) + cancelled)
            });
            let role = scores.min_by_key(|&(_, score)| Reverse(score));
            let constant = slot
                .constants
                .first()
                .filter(|&&(_, score)| role.is_none_or(|(_, of_role)| is_constant(score, of_role)));
            constant.map(|&(token, _)| Choice::Constant(token)).or(role.map(|(role, _)| role))
        });
        Ok(choices.collect())
    }

    /// The relation without the wires in `found`, and without all that its constants added.
    fn residual(&self, found: &[Choice<'a>]) -> Result<Field> {
        let ([relation, _, situations], space) = (self.family.fields(), self.family.space);
        let (mut residual, mut constants) = (relation.clone(), Vec::new());
        for (index, (slot, &choice)) in zip(&self.slots, found).enumerate() {
            match choice {
                Choice::Role(role) => {
                    let wire = [&*slot.vector, &*self.roles[role].inverse];
                    let times = slot.tally.count as i64 * AMPLITUDE;
                    residual.add_binding(wire, 0..space.dim, -times)?;
                }
                Choice::Constant(_) if self.is_optional(slot) => {}
                Choice::Constant(token) => constants.push((index, token)),
            }
        }
        residual.add(&space.procedure(constants)?.times(situations, true)?, -1).map(|()| residual)
    }

    fn is_optional(&self, slot: &Slot<'_>) -> bool {
        slot.tally.count < self.family.examples()
    }

    /// The checksum that the slot's tokens have if `choice` is right.
    fn content(&self, slot: &Slot<'_>, choice: Choice<'_>) -> Checksum {
        match choice {
            Choice::Role(role) => self.roles[role].tally.content,
            Choice::Constant(token) => slot.tally.presence * Wrapping(word_mark(token)),
        }
    }

    /// The checksum of the procedures, less that of the procedures that `choices` would give.
    fn shortfall(&self, choices: &[Choice<'_>]) -> Checksum {
        let lengths = self.family.vocabulary.lengths();
        let given = zip(&self.slots, choices).map(|(slot, &it)| slot.mark * self.content(slot, it));
        lengths.map(|(_, tally)| tally.content).sum::<Checksum>() - given.sum::<Checksum>()
    }

    /// The choices that give the checksum, if they differ from these in at most two slots.
    fn mend(&self, choices: &[Choice<'a>]) -> Option<Vec<Choice<'a>>> {
        let (shortfall, mut mended) = (self.shortfall(choices), choices.to_vec());
        if shortfall.0 == 0 {
            return Some(mended);
        }
        let mut earlier: HashMap<Checksum, (usize, Choice<'a>)> = HashMap::default();
        for (index, (slot, &choice)) in zip(&self.slots, choices).enumerate() {
            let constants = slot.constants.iter().map(|&(token, _)| Choice::Constant(token));
            let before = self.content(slot, choice);
            for other in (0..self.roles.len()).map(Choice::Role).chain(constants) {
                let gain = slot.mark * (self.content(slot, other) - before);
                let partner = earlier.get(&(shortfall - gain)).filter(|&&(at, _)| at != index);
                if gain == shortfall || partner.is_some() {
                    if let Some(&(at, first)) = partner {
                        mended[at] = first;
                    }
                    mended[index] = other;
                    return Some(mended);
                }
                earlier.insert(gain, (index, other));
            }
        }
        None
    }

    /// `None` if no role tells when an optional slot is there.
    fn wires(&self, choices: &[Choice<'_>]) -> Option<Vec<Wire>> {
        let wires = zip(&self.slots, choices).map(|(slot, &choice)| {
            let is_optional = self.is_optional(slot);
            let when =
                self.roles_with(|tally| is_optional && tally.presence == slot.tally.presence);
            (is_optional != when.is_empty())
                .then(|| Wire { source: self.source(slot, choice), when })
        });
        wires.collect()
    }

    /// A constant that was also some role's filler in every example is taken to be that role.
    fn source(&self, slot: &Slot<'_>, choice: Choice<'_>) -> Source {
        let content = self.content(slot, choice);
        match (choice, self.roles_with(|tally| tally.content == content)) {
            (Choice::Constant(token), roles) if roles.is_empty() => Source::Constant(token.clone()),
            (_, roles) => Source::Roles(roles),
        }
    }

    fn roles_with(&self, wanted: impl Fn(Tally) -> bool) -> Vec<Atom> {
        self.roles.iter().filter(|role| wanted(role.tally)).map(|role| role.name.clone()).collect()
    }
}
