//! The exact table of a growing memory: a multiset of (key, value) facts.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::atom::Atom;
use crate::encode::Key;
use crate::tally::Tally;

#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub key: Key,
    pub value: Atom,
    pub count: u64,
}

#[derive(Clone, Debug, Default)]
pub struct FactTable {
    values: HashMap<Key, Tally<Atom>>,
    len: u64,
}

impl FactTable {
    /// The facts, counting copies.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn get(&self, key: &Key) -> Option<&Tally<Atom>> {
        self.values.get(key)
    }

    pub fn add_all(&mut self, facts: &[Fact]) {
        let outgrown = facts.len() > self.values.capacity();
        if outgrown {
            self.values.reserve(facts.len());
        }
        for Fact { key, value, count } in facts {
            self.len += count;
            let values = self.values.entry(key.clone());
            let values = values.and_modify(|values| values.add(value.clone(), *count));
            values.or_insert_with(|| Tally::One(value.clone(), *count));
        }
        if outgrown {
            // The batch may have repeated a few keys many times.
            self.values.shrink_to_fit();
        }
    }

    /// Takes away copies that are there.
    pub fn subtract(&mut self, fact: &Fact) {
        self.len -= fact.count;
        let values = self.values.get_mut(&fact.key).expect("callers check the count first");
        if values.subtract(&fact.value, fact.count) {
            self.values.remove(&fact.key);
        }
    }

    /// Each key with its values, in the order of the keys' bytes.
    pub fn sorted(&self) -> Vec<(&Key, &Tally<Atom>)> {
        let mut entries: Vec<_> = self.values.iter().collect();
        // A copy of each key's first bytes settles most comparisons without a cache miss.
        let prefix = |key: &Key| {
            let (mut first, len) = ([0; 16], key.bytes().len().min(16));
            first[..len].copy_from_slice(&key.bytes()[..len]);
            u128::from_be_bytes(first)
        };
        entries.sort_by_cached_key(|&(key, _)| (prefix(key), key));
        entries
    }

    pub fn nbytes(&self) -> usize {
        let slots = self.values.capacity() * 8 / 7 * (size_of::<(Key, Tally<Atom>)>() + 1);
        let spilled =
            self.values.iter().map(|(k, v)| k.heap_bytes() + v.heap_bytes(Atom::heap_bytes));
        slots + spilled.sum::<usize>()
    }
}

/// The `depth` heaviest values and their counts. Equal counts go by the order of values.
pub fn heaviest(values: &Tally<Atom>, depth: usize) -> Vec<(&Atom, u64)> {
    let mut all: Vec<_> = values.iter().collect();
    if depth < all.len() {
        all.select_nth_unstable_by_key(depth, |&(value, count)| (Reverse(count), value));
        all.truncate(depth);
    }
    all.sort_unstable_by_key(|&(value, count)| (Reverse(count), value));
    all
}
