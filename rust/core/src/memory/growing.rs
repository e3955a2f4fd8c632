//! The memory that keeps its facts and grows: an exact table, and shards for inexact cues.

use std::sync::Arc;

use super::address::Address;
use super::facts::{Fact, FactTable};
use super::fetching::{Need, Source};
use super::layout::Layout;
use super::row::Row;
use super::shard::{MAX_DIM, MAX_ROWS, Shard};
use super::trie::{Leaf, ROOT, Trie};
use super::upkeep::Upkeep;
use super::{Settings, ShardLoad, alike, check_room, nearby};
use crate::atom::{Atom, View};
use crate::encode::{Encoder, Key};
use crate::error::ensure;
use crate::evidence::{Ask, Match, Ranking};
use crate::journal::{Action, Log, Record, RecordSink};
use crate::kernels::{BLOCK, prefetch};
use crate::{Result, parallel};

/// Finding one fact's address costs about as much as touching this many dimensions.
const ADDRESS_WORK: usize = 1024;

/// While it is attached to a file, each read must follow a [`Growing::fetch`] of what it needs.
#[derive(Clone, Debug)]
pub struct Growing {
    pub(super) settings: Arc<Settings>,
    pub(super) facts: FactTable,
    pub(super) trie: Trie,
    /// The facts in pages that are not read yet, and where those pages are.
    pub(super) absent_facts: u64,
    pub(super) source: Option<Source>,
    /// The writes that the file does not have yet.
    pub(super) log: Option<Log>,
    pub(super) upkeep: Option<Upkeep>,
}

impl Growing {
    pub fn new(settings: Settings) -> Result<Self> {
        let dim = settings.embedder.dim;
        ensure!(
            (BLOCK..=MAX_DIM).contains(&dim),
            Invalid,
            "a PhaseVectorMemory's dim must be from {BLOCK} to {MAX_DIM}, not {dim}"
        );
        Ok(Self::sharing(settings.into()))
    }

    pub(super) fn sharing(settings: Arc<Settings>) -> Self {
        let trie = Trie::new(Layout::of(&settings).rows_per_shard());
        Self {
            settings,
            facts: FactTable::default(),
            trie,
            absent_facts: 0,
            source: None,
            log: None,
            upkeep: Some(Upkeep::default()),
        }
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub(super) fn layout(&self) -> Layout<'_> {
        Layout::of(&self.settings)
    }

    /// The facts held, counting copies.
    pub fn total(&self) -> u64 {
        self.facts.len() + self.absent_facts
    }

    /// Adds all of `facts`, or none. Their keys must come from this memory's encoder.
    pub fn insert(&mut self, facts: &[Fact]) -> Result<()> {
        let places = self.locate(facts)?;
        places.iter().try_for_each(|(address, _)| self.fetch_address(address))?;
        self.add_below(ROOT, facts, places)?;
        self.note(Action::Add, facts);
        Ok(())
    }

    /// The address and index of each of `facts`, if there is room for them. They are sorted, so
    /// that filing them keeps to the part of the trie that is in cache.
    pub(super) fn locate(&self, facts: &[Fact]) -> Result<Vec<(Address, usize)>> {
        check_room(self.total(), facts.iter().fold(0, |sum, fact| fact.count.saturating_add(sum)))?;
        let layout = self.layout();
        let mut places = parallel::each(0..facts.len(), ADDRESS_WORK, |part| {
            part.map(|index| (layout.address(&facts[index]), index)).collect()
        });
        parallel::sort(&mut places, ADDRESS_WORK);
        Ok(places)
    }

    pub(super) fn add_below(
        &mut self,
        top: u32,
        facts: &[Fact],
        places: Vec<(Address, usize)>,
    ) -> Result<()> {
        let Layout { embedder, axes, .. } = Layout::of(&self.settings);
        let (table, trie, mut places) = (&mut self.facts, &mut self.trie, places.into_iter());
        let file_rows = || {
            while let Some((address, index)) = places.next() {
                places.as_slice().get(8).inspect(|(_, ahead)| prefetch(&facts[*ahead]));
                let fact = &facts[index];
                let update = |row: &mut Row| row.add(embedder, fact);
                trie.upsert(top, address, || Row::new(fact, axes > 0), update)?;
            }
            Ok(())
        };
        parallel::alongside(facts.len() * ADDRESS_WORK, || table.add_all(facts), file_rows).1
    }

    pub fn remove(&mut self, fact: &Fact) -> Result<()> {
        let address = self.layout().address(fact);
        self.fetch_address(&address)?;
        let Fact { key, value, count } = fact;
        let held = self.facts.get(key).map_or(0, |values| values.count(value));
        let shown = || self.settings.encoder().show(key);
        ensure!(held >= *count, Missing, "the memory holds no fact {} -> {value}", shown());
        self.facts.subtract(fact);
        self.trie.shrink(&address, |row| row.subtract(&self.settings.embedder, &self.facts, fact));
        self.note(Action::Remove, std::slice::from_ref(fact));
        Ok(())
    }

    fn note(&mut self, action: Action, facts: &[Fact]) {
        let Some(log) = &mut self.log else { return };
        for Fact { key, value, count } in facts {
            log.push(Record { action, key: key.bytes(), value: value.bytes(), count: *count });
        }
    }

    /// Removes every fact with this key. Returns false if there was none.
    pub fn delete(&mut self, key: &Key) -> Result<bool> {
        self.fetch(Need::Key(key))?;
        let Some(values) = self.facts.get(key).cloned() else { return Ok(false) };
        for (value, count) in values.iter() {
            self.remove(&Fact { key: key.clone(), value: value.clone(), count })?;
        }
        Ok(true)
    }

    /// Makes `value` the only value of `key`.
    pub fn set(&mut self, key: Key, value: Atom) -> Result<()> {
        // Only a new key can be refused for want of room, and then nothing was deleted.
        self.delete(&key)?;
        self.insert(&[Fact { key, value, count: 1 }])
    }

    /// The heaviest value of a stored key.
    pub fn get(&self, key: &Key) -> Option<&Atom> {
        self.facts.heaviest(key, 1).map(|values| values[0].0)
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
        let (settings, dim) = (&*self.settings, self.settings.embedder.dim);
        match settings.encoder() {
            _ if ask.limit == 0 => vec![Ranking::new(); cues.len()],
            Encoder::Symbol => {
                cues.iter().map(|cue| self.exact(cue, ask).unwrap_or_default()).collect()
            }
            encoder if encoder.is_scanned() => {
                self.scan(cues, ask).into_iter().map(|(ranking, _)| ranking).collect()
            }
            _ => parallel::each(0..cues.len(), 4 * dim, |part| {
                nearby::rank(settings, &self.trie, &cues[part], ask, |cue| self.exact(cue, ask))
            }),
        }
    }

    pub(super) fn scan<'a>(&'a self, cues: &'a [Key], ask: Ask) -> Vec<alike::Answer<'a>> {
        let inexact: Vec<_> = cues.iter().filter(|cue| !self.contains(cue)).collect();
        let shards = if inexact.is_empty() { Vec::new() } else { self.folded() };
        let embedder = &self.settings.embedder;
        let work = embedder.work_each(cues) + embedder.dim * (32 + shards.len() / 4);
        let found = parallel::each(0..inexact.len(), work, |part| {
            alike::rank(&self.settings, &self.facts, &shards, &inexact[part], ask)
        });
        let mut found = found.into_iter();
        let exact = |cue| self.exact(cue, ask).map(|ranking| (ranking, Some(cue)));
        cues.iter().filter_map(|cue| exact(cue).or_else(|| found.next())).collect()
    }

    fn exact(&self, key: &Key, ask: Ask) -> Option<Ranking> {
        let values = self.facts.heaviest(key, ask.depth())?;
        let matches = values.iter().enumerate().take(ask.limit).map(|(rank, &(value, count))| {
            let margin = (count - values.get(rank + 1).map_or(0, |&(_, next)| next)) as f64;
            Match { value: value.clone(), score: count as f64, margin, noise: 0.0, exact: true }
        });
        Some(matches.collect())
    }

    /// Every leaf with its shard, after folding those that are out of date.
    fn folded(&self) -> Vec<(&Leaf, &Shard)> {
        let layout = self.layout();
        let leaves = if layout.dim == 0 { Vec::new() } else { self.trie.leaves() };
        let stale: Vec<_> = leaves.iter().filter(|leaf| leaf.shard.get().is_none()).collect();
        let row_work = match stale.iter().find_map(|leaf| leaf.rows.first()) {
            Some(Row::Key(key)) => layout.embedder.work(key.bytes()),
            _ => 2 * layout.dim,
        };
        parallel::parts(0..stale.len(), MAX_ROWS * row_work, |part| {
            stale[part].iter().for_each(|leaf| _ = layout.shard(leaf));
        });
        leaves.into_iter().map(|leaf| (leaf, layout.shard(leaf))).collect()
    }

    pub fn shards(&self) -> Vec<ShardLoad> {
        let load = |(leaf, shard): (&Leaf, &Shard)| {
            let facts = leaf.rows.iter().map(|row| row.facts(&self.facts)).sum();
            ShardLoad { rows: leaf.rows.len() as u64, facts, noise: shard.noise_in_facts() }
        };
        self.folded().into_iter().map(load).collect()
    }

    /// The bytes held once every shard is folded.
    pub fn nbytes(&self) -> usize {
        self.folded();
        self.settings.embedder.nbytes() + self.facts.nbytes() + self.trie.nbytes()
    }

    /// The records that rebuild the memory from empty, in the order of their addresses.
    pub(super) fn records(&self, emit: RecordSink<'_>) -> Result<()> {
        let mut rows = self.trie.leaves().into_iter().flat_map(|leaf| &leaf.rows);
        rows.try_for_each(|row| row.records(&self.facts, emit))
    }

    pub(super) fn fact_of(&self, record: Record<'_>) -> Result<Fact> {
        let key = self.settings.encoder().key_from_bytes(record.key)?;
        Ok(Fact { key, value: Atom::from_bytes(record.value)?, count: record.count })
    }

    /// Applies a run of records that all have one action.
    pub(super) fn replay(&mut self, run: &[Record<'_>]) -> Result<()> {
        let facts = || run.iter().map(|&record| self.fact_of(record)).collect::<Result<Vec<_>>>();
        match run[0].action {
            Action::Add => self.insert(&facts()?),
            Action::Remove => facts()?.iter().try_for_each(|fact| self.remove(fact)),
            _ => self.replay_upkeep(run),
        }
    }
}
