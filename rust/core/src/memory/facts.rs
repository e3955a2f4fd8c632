//! The exact table of a growing memory: a multiset of (key, value) facts.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::atom::Atom;
use crate::encode::Key;
use crate::tally::Tally;

/// A key with more values than this keeps them ranked, so that no recall reads them all.
const FEW_VALUES: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub key: Key,
    pub value: Atom,
    pub count: u64,
}

#[derive(Clone, Debug, Default)]
pub struct FactTable {
    values: HashMap<Key, Tally<Atom>>,
    ranked: HashMap<Key, BTreeSet<(Reverse<u64>, Atom)>>,
    len: u64,
}

impl FactTable {
    /// The facts, counting copies.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Tally<Atom>)> {
        self.values.iter()
    }

    /// The different keys.
    pub fn keys(&self) -> usize {
        self.values.len()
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
            let values = values.or_insert_with(|| Tally::One(value.clone(), *count));
            if values.distinct() > FEW_VALUES {
                self.rerank(key, value, *count as i64);
            }
        }
        if outgrown {
            // The batch may have repeated a few keys many times.
            self.values.shrink_to_fit();
        }
    }

    /// Takes away copies that are there.
    pub fn subtract(&mut self, Fact { key, value, count }: &Fact) {
        self.len -= count;
        let values = self.values.get_mut(key).expect("callers check the count first");
        if values.subtract(value, *count) {
            self.values.remove(key);
        } else if values.distinct() > FEW_VALUES {
            self.rerank(key, value, -(*count as i64));
        } else {
            self.ranked.remove(key);
        }
    }

    /// Follows a `change` in the count of a value.
    fn rerank(&mut self, key: &Key, value: &Atom, change: i64) {
        let values = &self.values[key];
        let Some(ranked) = self.ranked.get_mut(key) else {
            let all = values.iter().map(|(value, count)| (Reverse(count), value.clone()));
            self.ranked.insert(key.clone(), all.collect());
            return;
        };
        let count = values.count(value);
        ranked.remove(&(Reverse(count.wrapping_add_signed(-change)), value.clone()));
        if count > 0 {
            ranked.insert((Reverse(count), value.clone()));
        }
    }

    /// A key's `depth` heaviest values and their counts. Equal counts go by the order of values.
    pub fn heaviest(&self, key: &Key, depth: usize) -> Option<SmallVec<[(&Atom, u64); 2]>> {
        let values = self.values.get(key)?;
        if values.distinct() > FEW_VALUES {
            let ranked = self.ranked[key].iter().take(depth);
            return Some(ranked.map(|(count, value)| (value, count.0)).collect());
        }
        let mut all: SmallVec<_> = values.iter().collect();
        all.sort_by_key(|&(_, count)| Reverse(count));
        all.truncate(depth);
        Some(all)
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
        // A key's ranking is about as large as its values.
        let ranked = self.ranked.keys().map(|key| self.values[key].heap_bytes(Atom::heap_bytes));
        slots + spilled.chain(ranked).sum::<usize>()
    }
}
