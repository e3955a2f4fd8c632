//! What a file holds and how it proves itself: settings, a hash-chained journal and the fields.
//!
//! This module makes and checks the bytes. The Python package puts them in SQLite.

use crate::error::ensure;
use crate::hash::{Hash, hash, hasher};
use crate::memory::Memory;
use crate::{Error, Result};

/// An entry is closed once it has this many bytes, so that loading needs little room.
const ENTRY_BYTES: usize = 1 << 20;
/// The first byte of an entry whose records are added to the memory.
const ADD: u8 = 1;

/// The first byte of the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Growing = 1,
    Holographic = 2,
    Frozen = 3,
}

/// Stored bytes and the hash that covers them.
pub type Sealed = (Vec<u8>, Hash);

/// Everything in a file.
#[derive(Clone, Debug)]
pub struct Image {
    pub settings: Sealed,
    pub journal: Vec<Sealed>,
    pub fields: Vec<Sealed>,
    pub head: Hash,
    pub digest: Hash,
}

/// A structure that can be saved. Equal contents must give equal bytes from every method.
pub trait Stored {
    fn kind(&self) -> Kind;
    fn pack_settings(&self, out: &mut Vec<u8>);
    /// The records that rebuild the present contents from empty.
    fn records(&self, emit: &mut dyn FnMut(&[u8]));
    /// Adds the records of one journal entry.
    fn replay(&mut self, records: &[u8]) -> Result<()>;
    fn fields(&self, emit: &mut dyn FnMut(Vec<u8>));

    /// Covers the settings, the contents and the fields, and nothing of their history.
    fn digest(&self) -> Hash {
        digest(&seal_settings(self).1, &contents_hash(self, |_| {}), &field_hashes(self))
    }

    /// The settings and the journal, which are all that it takes to rebuild the structure.
    fn journal(&self) -> (Sealed, Vec<Sealed>, Hash) {
        let mut entries: Vec<Vec<u8>> = Vec::new();
        let contents = contents_hash(self, |record| match entries.last_mut() {
            Some(entry) if entry.len() < ENTRY_BYTES => entry.extend_from_slice(record),
            _ => entries.push([&[ADD], record].concat()),
        });
        let settings = seal_settings(self);
        let mut head = settings.1;
        let chained = entries.into_iter().map(|entry| {
            head = chain(&head, &entry);
            (entry, head)
        });
        (settings, chained.collect(), contents)
    }

    fn image(&self) -> Image {
        let (settings, journal, contents) = self.journal();
        let (mut fields, mut hashes) = (Vec::new(), Vec::new());
        self.fields(&mut |field| {
            hashes.push(field_hash(&field));
            fields.push((field, hashes[hashes.len() - 1]));
        });
        let head = journal.last().unwrap_or(&settings).1;
        Image { digest: digest(&settings.1, &contents, &hashes), head, settings, journal, fields }
    }
}

fn settings_hash(settings: &[u8]) -> Hash {
    hash("settings", &[settings])
}

fn chain(head: &Hash, entry: &[u8]) -> Hash {
    hash("entry", &[head, entry])
}

fn field_hash(field: &[u8]) -> Hash {
    hash("field", &[field])
}

fn digest(settings: &Hash, contents: &Hash, fields: &[Hash]) -> Hash {
    hash("digest", &[settings, contents, fields.as_flattened()])
}

fn seal_settings(stored: &(impl Stored + ?Sized)) -> Sealed {
    let mut settings = vec![stored.kind() as u8];
    stored.pack_settings(&mut settings);
    let hash = settings_hash(&settings);
    (settings, hash)
}

/// Also shows each record to `watch`, since putting records in order is too slow to do twice.
fn contents_hash(stored: &(impl Stored + ?Sized), mut watch: impl FnMut(&[u8])) -> Hash {
    // BLAKE3 is several times faster on long pieces than on single records.
    let (mut hasher, mut pending) = (hasher("contents"), Vec::new());
    stored.records(&mut |record| {
        watch(record);
        pending.extend_from_slice(record);
        if pending.len() >= ENTRY_BYTES {
            hasher.update(&pending);
            pending.clear();
        }
    });
    hasher.update(&pending).finalize().into()
}

fn field_hashes(stored: &(impl Stored + ?Sized)) -> Vec<Hash> {
    let mut hashes = Vec::new();
    stored.fields(&mut |field| hashes.push(field_hash(&field)));
    hashes
}

/// Rebuilds a memory from the pieces of a file, checking each before it is used.
///
/// Stored fields are only ever compared. The memory folds its own from the journal.
pub struct Replay {
    memory: Memory,
    head: Hash,
    entries: usize,
    fields: Vec<Hash>,
}

/// Whatever is wrong with stored bytes is damage, unless the machine is out of memory.
fn damage_in(place: &str, error: Error) -> Error {
    match error {
        Error::Allocation(_) => error,
        _ => Error::Damaged(format!("cannot read {place}: {error}")),
    }
}

impl Replay {
    pub fn new(settings: &[u8], hash: &[u8]) -> Result<Self> {
        let head = settings_hash(settings);
        ensure!(head == hash, Damaged, "the settings do not match their hash");
        let memory = Memory::empty(settings).map_err(|error| damage_in("the settings", error))?;
        Ok(Self { memory, head, entries: 0, fields: Vec::new() })
    }

    pub fn entry(&mut self, entry: &[u8], hash: &[u8]) -> Result<()> {
        self.entries += 1;
        self.head = chain(&self.head, entry);
        let place = format!("journal entry {}", self.entries);
        ensure!(self.head == hash, Damaged, "{place} does not match its hash");
        ensure!(entry.first() == Some(&ADD), Damaged, "{place} is of an unknown kind");
        self.memory.replay(&entry[1..]).map_err(|error| damage_in(&place, error))
    }

    pub fn field(&mut self, field: &[u8], hash: &[u8]) -> Result<()> {
        self.fields.push(field_hash(field));
        let number = self.fields.len();
        ensure!(self.fields[number - 1] == hash, Damaged, "field {number} does not match its hash");
        Ok(())
    }

    /// Checks that no piece was missing.
    pub fn check_seal(&self, head: &[u8], expected: &[u8]) -> Result<()> {
        ensure!(self.head == head, Damaged, "the journal does not end at the recorded head");
        let stored = self.memory.stored();
        let found = digest(&seal_settings(stored).1, &contents_hash(stored, |_| {}), &self.fields);
        ensure!(found == expected, Damaged, "the contents do not match the recorded digest");
        Ok(())
    }

    /// Folds the fields from what the journal gave, and compares them with the stored ones.
    pub fn check_fields(&self) -> Result<()> {
        let folded = field_hashes(self.memory.stored());
        let agree = folded.iter().zip(&self.fields).take_while(|(a, b)| a == b).count();
        ensure!(
            folded == self.fields,
            Damaged,
            "field {} is not what the journal gives",
            agree + 1
        );
        Ok(())
    }

    pub fn finish(self) -> Memory {
        self.memory
    }
}
