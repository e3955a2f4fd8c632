//! The records of a journal. An entry is a run of them; the Python package chains and stores it.

use crate::wire::{Reader, put_bytes, put_word};
use crate::{Error, Result};

/// An entry is closed once it has this many bytes, so that replaying needs little room.
const ENTRY_BYTES: usize = 1 << 20;

/// Takes finished entries, and may fail.
pub type Sink<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;
pub(crate) type RecordSink<'a> = &'a mut dyn FnMut(Record<'_>) -> Result<()>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Add = 1,
    Remove,
    /// The key is a vector's phases or indices.
    AddVector,
    RemoveVector,
    /// Part of a snapshot: in place of a key, sums to add to the field.
    Sums,
    /// Part of a snapshot: facts with this value, whose keys are not known.
    Count,
    /// The rest are the upkeep of a growing memory.
    Strength,
    Forget,
    Pin,
    Unpin,
    Ticks,
    Decay,
}

impl Action {
    pub fn is_upkeep(self) -> bool {
        self >= Self::Strength
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record<'a> {
    pub action: Action,
    pub key: &'a [u8],
    pub value: &'a [u8],
    pub count: u64,
}

impl<'a> Record<'a> {
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        out.push(self.action as u8);
        put_bytes(out, self.key);
        put_bytes(out, self.value);
        put_word(out, self.count);
    }

    /// The records of an entry, which may be damaged.
    pub fn read_all(entry: &'a [u8]) -> Result<Vec<Self>> {
        use Action::*;
        let (mut reader, mut records) = (Reader(entry), Vec::new());
        while !reader.is_empty() {
            let code = reader.byte()?;
            const KNOWN: [Action; 12] = [
                Add,
                Remove,
                AddVector,
                RemoveVector,
                Sums,
                Count,
                Strength,
                Forget,
                Pin,
                Unpin,
                Ticks,
                Decay,
            ];
            let Some(&action) = KNOWN.get(usize::from(code).wrapping_sub(1)) else {
                return Err(Error::Damaged(format!("{code} is not a kind of record")));
            };
            let (key, value, count) = (reader.bytes()?, reader.bytes()?, reader.word()?);
            if count == 0 {
                return Err(Error::Damaged("a record has a count of zero".into()));
            }
            records.push(Self { action, key, value, count });
        }
        Ok(records)
    }
}

/// Records, cut into entries as they come.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub entries: Vec<Vec<u8>>,
    pub records: usize,
}

impl Log {
    pub(crate) fn push(&mut self, record: Record<'_>) {
        if self.entries.last().is_none_or(|entry| entry.len() >= ENTRY_BYTES) {
            self.entries.push(Vec::new());
        }
        record.write(self.entries.last_mut().expect("one was just made"));
        self.records += 1;
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.records += other.records;
    }

    /// Cuts what `records` emits into entries, and hands each on as soon as it is closed.
    pub(crate) fn stream(
        records: impl FnOnce(RecordSink<'_>) -> Result<()>,
        sink: Sink<'_>,
    ) -> Result<()> {
        let mut log = Self::default();
        records(&mut |record| {
            log.push(record);
            if log.entries.len() > 1 { sink(log.entries.remove(0)) } else { Ok(()) }
        })?;
        log.entries.into_iter().try_for_each(sink)
    }
}
