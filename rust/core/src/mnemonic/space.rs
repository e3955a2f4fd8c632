//! The vectors of roles, slots and words, and the fields that they make.

use std::borrow::Borrow;
use std::fmt;

use crate::Result;
use crate::atom::{Atom, View};
use crate::buffer::Buffer;
use crate::error::ensure;
use crate::field::Field;
use crate::hash::draw;
use crate::phase::{Levels, write_symbol};

pub const MAX_DIM: usize = 1 << 16;
const MAX_HOP: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub dim: usize,
    pub seed: u64,
    /// The slots of one hop are the numbered roles of the next.
    pub hop: u64,
}

impl Space {
    pub fn new(dim: usize, seed: u64, hop: u64) -> Result<Self> {
        ensure!(
            (1..=MAX_DIM).contains(&dim),
            Invalid,
            "dim must be from 1 to {MAX_DIM}, not {dim}"
        );
        ensure!(hop <= MAX_HOP, Invalid, "hop must be from 0 to {MAX_HOP}, not {hop}");
        Ok(Self { dim, seed, hop })
    }

    pub(super) fn next(self) -> Self {
        Self { hop: self.hop + 1, ..self }
    }

    pub(super) fn role(self, role: &Atom) -> Buffer<u8> {
        let mut out = Buffer::scratch(self.dim);
        draw("role", self.seed, &[&self.hop.to_le_bytes(), role.bytes()].concat(), &mut out);
        out
    }

    pub(super) fn slot(self, slot: usize) -> Buffer<u8> {
        self.next().role(&position(slot))
    }

    pub(super) fn word(self, word: &Atom) -> Buffer<u8> {
        let mut out = Buffer::scratch(self.dim);
        write_symbol(word, self.seed, Levels::ALL, &mut out);
        out
    }

    /// The sum of each role bound to its filler.
    pub(super) fn situation<'a>(
        self,
        pairs: impl IntoIterator<Item = (&'a Atom, &'a Atom)>,
    ) -> Result<Field> {
        self.bundle(pairs.into_iter().map(|(role, filler)| (self.role(role), filler)))
    }

    /// The sum of each slot bound to its token.
    pub(super) fn procedure<'a>(
        self,
        tokens: impl IntoIterator<Item = (usize, &'a Atom)>,
    ) -> Result<Field> {
        self.bundle(tokens.into_iter().map(|(slot, token)| (self.slot(slot), token)))
    }

    fn bundle<'a>(self, pairs: impl Iterator<Item = (Buffer<u8>, &'a Atom)>) -> Result<Field> {
        self.sum(pairs.map(|(key, word)| [key, self.word(word)]))
    }

    /// The sum of each two vectors bound together.
    pub(super) fn sum(
        self,
        mut pairs: impl Iterator<Item = [impl Borrow<Buffer<u8>>; 2]>,
    ) -> Result<Field> {
        let mut field = Field::zeros(self.dim);
        pairs.try_for_each(|[a, b]| field.add_binding([a.borrow(), b.borrow()], 0..self.dim, 1))?;
        Ok(field)
    }
}

/// The role that an item of a list has.
pub fn position(index: usize) -> Atom {
    Atom::new(View::Int(index as i128)).expect("a small int is a value")
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(dim={}, seed={}, hop={})", self.dim, self.seed, self.hop)
    }
}
