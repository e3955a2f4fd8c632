//! The memory that keeps its facts and grows: an exact table, and shards for inexact cues.

use std::sync::Arc;

use super::alike::Alike;
use super::facts::{Fact, FactTable, heaviest};
use super::nearby::Nearby;
use super::shard::{MAX_DIM, MAX_ROWS, Shard};
use super::trie::{Leaf, Trie};
use super::{Settings, check_room};
use crate::atom::{Atom, View};
use crate::encode::{Encoder, Key};
use crate::error::ensure;
use crate::evidence::{Ask, Match, Ranking};
use crate::journal::{Kind, Stored};
use crate::kernels::BLOCK;
use crate::wire::{Reader, put_bytes, put_word};
use crate::{Result, parallel};

#[derive(Clone, Debug)]
pub struct Growing {
    settings: Arc<Settings>,
    facts: FactTable,
    index: Index,
}

#[derive(Clone, Debug)]
enum Index {
    /// No symbol is near another, so the table is all there is.
    None,
    Nearby(Nearby),
    Alike(Alike),
}

impl Growing {
    pub fn new(settings: Settings) -> Result<Self> {
        let dim = settings.embedder.dim;
        ensure!(
            (BLOCK..=MAX_DIM).contains(&dim),
            Invalid,
            "a PhaseVectorMemory's dim must be from {BLOCK} to {MAX_DIM}, not {dim}"
        );
        let whole_blocks = dim / BLOCK * BLOCK;
        let index = match settings.encoder() {
            Encoder::Symbol => Index::None,
            Encoder::Text => Index::Alike(Alike::new(whole_blocks)),
            continuous => Index::Nearby(Nearby::new(continuous.axes(), whole_blocks)),
        };
        Ok(Self { settings: Arc::new(settings), facts: FactTable::default(), index })
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// The facts held, counting copies.
    pub fn total(&self) -> u64 {
        self.facts.len()
    }

    /// Adds all of `facts`, or none. Their keys must come from this memory's encoder.
    pub fn insert(&mut self, facts: &[Fact]) -> Result<()> {
        check_room(self.total(), facts.iter().fold(0, |sum, fact| fact.count.saturating_add(sum)))?;
        for fact in facts {
            let is_new_key = self.facts.add(fact);
            match &mut self.index {
                Index::Nearby(nearby) => nearby.add(&self.settings.embedder, fact),
                Index::Alike(alike) if is_new_key => alike.add(&fact.key),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, fact: &Fact) -> Result<()> {
        let Fact { key, value, count } = fact;
        let held = self.facts.get(key).map_or(0, |values| values.count(value));
        ensure!(held >= *count, Missing, "the memory holds no fact {key} -> {value}");
        let key_is_gone = self.facts.subtract(fact);
        match &mut self.index {
            Index::Nearby(nearby) => nearby.subtract(&self.settings.embedder, fact),
            Index::Alike(alike) if key_is_gone => alike.remove(key),
            _ => {}
        }
        Ok(())
    }

    /// Removes every fact with this key. Returns false if there was none.
    pub fn delete(&mut self, key: &Key) -> bool {
        let Some(values) = self.facts.get(key).cloned() else { return false };
        for (value, count) in values.iter() {
            let fact = Fact { key: key.clone(), value: value.clone(), count };
            self.remove(&fact).expect("the fact was just read");
        }
        true
    }

    /// Makes `value` the only value of `key`.
    pub fn set(&mut self, key: Key, value: Atom) -> Result<()> {
        // Only a new key can be refused for want of room, and then nothing was deleted.
        self.delete(&key);
        self.insert(&[Fact { key, value, count: 1 }])
    }

    /// The heaviest value of a stored key.
    pub fn get(&self, key: &Key) -> Option<&Atom> {
        self.facts.get(key).map(|values| heaviest(values, 1)[0].0)
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.facts.get(key).is_some()
    }

    /// Every fact, by key and then by value. Numbers are in numerical order.
    pub fn facts(&self) -> Vec<Fact> {
        let mut entries = self.facts.sorted();
        if self.settings.encoder().axes() > 0 {
            // Bytes put every int before every float. The sort is stable, so exact among ints.
            let magnitude = |part| match part {
                View::Int(int) => Atom::new(View::Float(int as f64)).ok(),
                float => Atom::new(float).ok(),
            };
            entries.sort_by_cached_key(|(key, _)| key.parts().map(magnitude).collect::<Vec<_>>());
        }
        let facts = entries.into_iter().flat_map(|(key, values)| {
            values.iter().map(|(value, count)| Fact {
                key: key.clone(),
                value: value.clone(),
                count,
            })
        });
        facts.collect()
    }

    /// The facts that merging this memory into one with `settings` would add.
    pub fn facts_for(&self, settings: &Settings) -> Result<Vec<Fact>> {
        settings.check_mergeable(&self.settings)?;
        Ok(self.facts())
    }

    /// The answers to each of `cues`: from the table for a stored key, else from the fields.
    pub fn rank(&self, cues: &[Key], ask: Ask) -> Vec<Ranking> {
        let (settings, all) = (&*self.settings, 0..cues.len());
        let dim = settings.embedder.dim;
        match &self.index {
            _ if ask.limit == 0 => vec![Ranking::new(); cues.len()],
            Index::None => {
                cues.iter().map(|cue| self.exact(cue, ask).unwrap_or_default()).collect()
            }
            Index::Nearby(nearby) => parallel::each(all, 4 * dim, |part| {
                nearby.rank(settings, &cues[part], ask, |cue| self.exact(cue, ask))
            }),
            Index::Alike(alike) => {
                let inexact: Vec<_> = cues.iter().filter(|cue| !self.contains(cue)).collect();
                let shards = match inexact[..] {
                    [] => Vec::new(),
                    _ => self.folded(&alike.trie, |leaf| alike.shard(&settings.embedder, leaf)),
                };
                let found =
                    parallel::each(0..inexact.len(), dim * (32 + shards.len() / 4), |part| {
                        alike.rank(settings, &self.facts, &shards, &inexact[part], ask)
                    });
                let mut found = found.into_iter();
                cues.iter()
                    .filter_map(|cue| self.exact(cue, ask).or_else(|| found.next()))
                    .collect()
            }
        }
    }

    fn exact(&self, key: &Key, ask: Ask) -> Option<Ranking> {
        let values = heaviest(self.facts.get(key)?, ask.depth());
        let matches = values.iter().enumerate().take(ask.limit).map(|(rank, &(value, count))| {
            let margin = (count - values.get(rank + 1).map_or(0, |&(_, next)| next)) as f64;
            Match { value: value.clone(), score: count as f64, margin, noise: 0.0, exact: true }
        });
        Some(matches.collect())
    }

    /// Every leaf of `trie` with its shard, after folding those that are out of date.
    fn folded<'a, T: Send + Sync>(
        &self,
        trie: &'a Trie<T>,
        fold: impl Fn(&'a Leaf<T>) -> &'a Shard + Sync,
    ) -> Vec<(&'a Leaf<T>, &'a Shard)> {
        let leaves = trie.leaves();
        let stale: Vec<_> = leaves.iter().filter(|leaf| leaf.shard.get().is_none()).collect();
        parallel::parts(0..stale.len(), 2 * MAX_ROWS * self.settings.embedder.dim, |part| {
            stale[part].iter().for_each(|leaf| _ = fold(leaf));
        });
        leaves.into_iter().map(|leaf| (leaf, fold(leaf))).collect()
    }

    fn shards(&self) -> Vec<&Shard> {
        let embedder = &self.settings.embedder;
        match &self.index {
            Index::None => Vec::new(),
            Index::Nearby(nearby) => {
                let folded = self.folded(&nearby.trie, |leaf| nearby.shard(embedder, leaf));
                folded.into_iter().map(|(_, shard)| shard).collect()
            }
            Index::Alike(alike) => {
                let folded = self.folded(&alike.trie, |leaf| alike.shard(embedder, leaf));
                folded.into_iter().map(|(_, shard)| shard).collect()
            }
        }
    }

    /// The bytes held once every shard is folded.
    pub fn nbytes(&self) -> usize {
        self.shards();
        let index = match &self.index {
            Index::None => 0,
            Index::Nearby(nearby) => nearby.nbytes(),
            Index::Alike(alike) => alike.trie.nbytes(Key::heap_bytes),
        };
        self.settings.embedder.nbytes() + self.facts.nbytes() + index
    }
}

impl Stored for Growing {
    fn kind(&self) -> Kind {
        Kind::Growing
    }

    fn pack_settings(&self, out: &mut Vec<u8>) {
        self.settings.pack(out);
    }

    fn records(&self, emit: &mut dyn FnMut(&[u8])) {
        let mut record = Vec::new();
        for (key, values) in self.facts.sorted() {
            for (value, count) in values.iter() {
                record.clear();
                put_bytes(&mut record, key.bytes());
                put_bytes(&mut record, value.bytes());
                put_word(&mut record, count);
                emit(&record);
            }
        }
    }

    fn replay(&mut self, records: &[u8]) -> Result<()> {
        let mut reader = Reader(records);
        while !reader.is_empty() {
            let key = self.settings.encoder().key_from_bytes(reader.bytes()?)?;
            let (value, count) = (Atom::from_bytes(reader.bytes()?)?, reader.word()?);
            ensure!(count > 0, Damaged, "the fact {key} -> {value} has no copies");
            self.insert(&[Fact { key, value, count }])?;
        }
        Ok(())
    }

    fn fields(&self, emit: &mut dyn FnMut(Vec<u8>)) {
        self.shards().into_iter().for_each(|shard| emit(shard.pack()));
    }
}
