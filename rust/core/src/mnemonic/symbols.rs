//! The vectors and marks that examples are made of, each worked out once where it repeats.

use std::num::Wrapping;

use foldhash::HashMap;

use super::example::{Example, MAX_ROLES, slot_mark, word_mark};
use super::space::Space;
use super::vocabulary::Checksum;
use crate::atom::Atom;
use crate::buffer::Buffer;

pub(super) struct Symbol {
    pub vector: Buffer<u8>,
    pub mark: Checksum,
}

#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub roles: HashMap<&'a Atom, Buffer<u8>>,
    pub slots: Vec<Symbol>,
    /// Those of the last example only. Most of its tokens are also its fillers.
    pub words: HashMap<&'a Atom, Symbol>,
}

impl<'a> Symbols<'a> {
    /// Gets all that `example` needs.
    pub fn prepare(&mut self, space: Space, example: &'a Example) {
        // So many roles will be refused. Until then, they must not fill the memory.
        if self.roles.len() > MAX_ROLES {
            self.roles.clear();
        }
        for role in example.situation.keys() {
            self.roles.entry(role).or_insert_with(|| space.role(role));
        }
        let slot = |slot| Symbol { vector: space.slot(slot), mark: Wrapping(slot_mark(slot)) };
        self.slots.extend((self.slots.len()..example.procedure.len()).map(slot));
        self.words.clear();
        for word in example.situation.values().chain(&example.procedure) {
            let symbol = || Symbol { vector: space.word(word), mark: Wrapping(word_mark(word)) };
            self.words.entry(word).or_insert_with(symbol);
        }
    }
}
