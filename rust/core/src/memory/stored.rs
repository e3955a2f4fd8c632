//! A memory as a file sees it: settings, journal entries and pages.

use std::mem::{replace, take};

use super::fetching::{Need, Source};
use super::paging::{Page, PageSink, Scope};
use super::trie::{Filed, ROOT};
use super::{Growing, Holographic, Memory, Settings};
use crate::atom::Atom;
use crate::classify::Classifier;
use crate::coded::Coded;
use crate::error::{damage_in, ensure};
use crate::hash::{Hash, hash};
use crate::journal::{Action, Log, Record, RecordSink, Sink};
use crate::mnemonic::Mnemonics;
use crate::sparse::filter::{Filter, Layout};
use crate::wire::Reader;
use crate::{Error, Result};

/// The low five bits of the first byte of the settings. The others are that kind's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Growing = 1,
    Holographic = 2,
    Frozen = 3,
    Coded = 4,
    Bloom = 5,
    Counting = 6,
    Mnemonic = 7,
    Mnemonics = 8,
    Classifier = 9,
}

/// A structure that keeps no keys. Its one page is the journal that [`OnePage::records`] gives.
pub(crate) trait OnePage {
    fn kind(&self) -> Kind;
    /// Writes the settings, and returns the flags that announce their optional parts.
    fn pack(&self, out: &mut Vec<u8>) -> u8;
    /// A snapshot of the contents.
    fn records(&self, emit: RecordSink<'_>) -> Result<()>;
    /// Applies a run of records that all have one action, and may be damaged.
    fn replay(&mut self, run: &[Record<'_>]) -> Result<()>;
    /// Notes writes in `log` from now on, if there is one, and returns the last.
    fn swap_log(&mut self, log: Option<Log>) -> Option<Log>;
    /// Goes back to what the settings alone describe, with no log.
    fn clear(&mut self) -> Result<()>;

    /// Whether the settings hold contents of their own, which no journal can prove.
    fn starts_filled(&self) -> bool {
        false
    }
}

/// Evaluates one arm: for a memory whose pages are a tree, or for any that has one page.
macro_rules! by_paging {
    ($any:expr, $tree:pat => $of_tree:expr, $page:pat => $of_page:expr) => {
        match $any {
            Memory::Growing($tree) => $of_tree,
            Memory::Holographic($page) => $of_page,
            Memory::Coded($page) => $of_page,
            Memory::Filter($page) => $of_page,
            Memory::Mnemonics($page) => $of_page,
            Memory::Classifier($page) => $of_page,
        }
    };
}

/// Pages that were written, for [`Memory::note_filed`].
pub struct Written {
    pub root: Hash,
    cut: Vec<(u32, Filed)>,
}

impl Memory {
    pub fn kind(&self) -> Kind {
        by_paging!(self, _ => Kind::Growing, page => page.kind())
    }

    pub fn pack_settings(&self) -> Vec<u8> {
        let (mut out, mut flags) = (vec![self.kind() as u8], 0);
        by_paging!(self, tree => tree.settings().pack(&mut out), page => flags = page.pack(&mut out));
        out[0] |= flags;
        out
    }

    pub fn starts_filled(&self) -> bool {
        by_paging!(self, _ => false, page => page.starts_filled())
    }

    /// The memory that stored settings describe, before any entry of its journal.
    pub fn empty(settings: &[u8]) -> Result<Self> {
        let unpack = || {
            let mut reader = Reader(settings);
            let first = reader.byte()?;
            let is = |kind: Kind| first == kind as u8;
            let (kind, flags) = (first & 31, first & !31);
            if is(Kind::Growing) {
                let settings = Settings::unpack(&mut reader)?;
                reader.finish().and_then(|()| Growing::new(settings)).map(Self::Growing)
            } else if is(Kind::Coded) {
                Coded::unpack(reader).map(|store| Self::Coded(store.into()))
            } else if is(Kind::Bloom) || is(Kind::Counting) {
                Layout::unpack(reader, is(Kind::Counting)).and_then(Filter::new).map(Self::Filter)
            } else if is(Kind::Mnemonic) || is(Kind::Mnemonics) {
                Mnemonics::unpack(reader, is(Kind::Mnemonics)).map(Self::Mnemonics)
            } else if kind == Kind::Classifier as u8 {
                Classifier::unpack(reader, flags).map(Self::Classifier)
            } else if kind == Kind::Holographic as u8 || kind == Kind::Frozen as u8 {
                Holographic::unpack(reader, flags, kind == Kind::Frozen as u8)
                    .map(Self::Holographic)
            } else {
                Err(Error::Damaged(format!("{first} is no kind of memory")))
            }
        };
        unpack().map_err(|error| damage_in("the settings", error))
    }

    /// Covers the settings, the contents and the fields, and nothing of their history.
    pub fn digest(&self) -> Result<Hash> {
        let written = self.pages(true, &mut |_| Ok(()))?;
        Ok(hash("digest", &[&hash("settings", &[&self.pack_settings()]), &written.root]))
    }

    /// Emits the journal that rebuilds the present contents from empty.
    pub fn entries(&self, sink: Sink<'_>) -> Result<()> {
        Log::stream(
            |emit| by_paging!(self, tree => tree.records(emit).and_then(|()| tree.upkeep_records(emit)), page => page.records(emit)),
            sink,
        )
    }

    /// Applies an entry without logging it. After an error the memory is not to be used again.
    /// Returns how many records it has, and whether any is part of a snapshot.
    pub fn replay(&mut self, entry: &[u8], place: &str) -> Result<(usize, bool)> {
        let records = Record::read_all(entry).map_err(|error| damage_in(place, error))?;
        let is_foreign =
            self.growing().is_err() && records.iter().any(|one| one.action.is_upkeep());
        ensure!(
            !is_foreign,
            Damaged,
            "cannot read {place}: a record is for another kind of memory"
        );
        let log = self.swap_log(None);
        let mut runs = records.chunk_by(|a, b| a.action == b.action);
        let replayed = runs.try_for_each(
            |run| by_paging!(self, tree => tree.replay(run), page => page.replay(run)),
        );
        self.swap_log(log);
        replayed.map_err(|error| damage_in(place, error))?;
        let keyless = |record: &Record<'_>| matches!(record.action, Action::Sums | Action::Count);
        Ok((records.len(), records.iter().any(keyless)))
    }

    /// Notes writes in `log` from now on, if there is one, and returns the last.
    pub fn swap_log(&mut self, log: Option<Log>) -> Option<Log> {
        by_paging!(self, tree => replace(&mut tree.log, log), page => page.swap_log(log))
    }

    /// Emits every page of a whole memory, or only those that the file lacks. The root is last.
    pub fn pages(&self, changed_only: bool, emit: PageSink<'_>) -> Result<Written> {
        let (body, shards, cut) = match self {
            Self::Growing(memory) => {
                if let Some(page) = memory.trie.page(ROOT).filter(|_| changed_only) {
                    return Ok(Written { root: page.hash, cut: Vec::new() });
                }
                let scope = if changed_only { Scope::Changed } else { Scope::Whole };
                let top = memory.lower_pages(scope, emit)?;
                (top.body, top.shards, top.cut)
            }
            _ => {
                let mut body = Vec::new();
                self.entries(&mut |entry| {
                    let too_large = Error::Allocation((body.len() + entry.len()) as u128);
                    body.try_reserve(entry.len()).map_err(|_| too_large)?;
                    body.extend(entry);
                    Ok(())
                })?;
                (body, vec![(0, 1)], Vec::new())
            }
        };
        let page = Page::new(&body, shards);
        let root = page.hash;
        emit(page).map(|()| Written { root, cut })
    }

    /// The file's pages, besides its root, that the next changed [`Memory::pages`] replace.
    pub fn take_outdated(&mut self) -> Result<Vec<Hash>> {
        let Self::Growing(memory) = self else { return Ok(Vec::new()) };
        // Removals may have left a lower page as the root, and a root is always written afresh.
        let top = memory.trie.node(ROOT).prefix().map(|(bit, _)| bit);
        memory.fetch_where(|bit, _| Some(bit) == top)?;
        memory.trie.outdate(ROOT);
        Ok(take(&mut memory.trie.outdated))
    }

    /// Notes that the file now has what [`Memory::pages`] emitted, with no write in between.
    pub fn note_filed(&mut self, written: Written) {
        if let Self::Growing(memory) = self {
            written.cut.into_iter().for_each(|(id, page)| memory.trie.file(id, page));
        }
    }

    /// Drops the contents for those whose root page is `root`. Other pages are read on demand.
    pub fn attach(&mut self, root: &[u8], source: Source) -> Result<()> {
        by_paging!(self, tree => {
            *tree = Growing::sharing(tree.settings.clone());
            tree.upkeep = None;
            return tree.attach(root, source);
        }, page => page.clear()?);
        self.replay(root, "the root page").map(drop)
    }

    pub fn is_whole(&self) -> bool {
        self.growing().map_or(true, Growing::is_whole)
    }

    pub fn fetch(&mut self, need: Need<'_>) -> Result<()> {
        if let Self::Growing(memory) = self { memory.fetch(need) } else { Ok(()) }
    }

    /// Reads every page that is left, and forgets the file.
    pub fn detach(&mut self) -> Result<()> {
        self.fetch(Need::All)?;
        if let Self::Growing(memory) = self {
            memory.source = None;
            memory.trie.unfile();
        }
        Ok(())
    }
}

/// What an entry did to a key, which may be a vector: whether it added, and which value how many
/// times. An item of a bundle has no value.
pub fn history(
    entry: &[u8],
    key: &[u8],
    is_vector: bool,
) -> Result<Vec<(bool, Option<Atom>, u64)>> {
    let [add, remove] = match is_vector {
        true => [Action::AddVector, Action::RemoveVector],
        false => [Action::Add, Action::Remove],
    };
    let events = Record::read_all(entry)?.into_iter().filter_map(|record| {
        let is_key = [add, remove].contains(&record.action) && record.key == key;
        is_key.then(|| {
            let value = (!record.value.is_empty()).then(|| Atom::from_bytes(record.value));
            Ok((record.action == add, value.transpose()?, record.count))
        })
    });
    events.collect::<Result<_>>().map_err(|error| damage_in("the journal", error))
}
