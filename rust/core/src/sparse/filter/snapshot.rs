//! A bundle as it is stored: its snapshot, and the replay of its journal.

use super::cells::Cells;
use super::{Change, Filter};
use crate::Result;
use crate::atom::Atom;
use crate::error::ensure;
use crate::journal::{Action, Log, Record, RecordSink};
use crate::memory::{Kind, OnePage, check_room};
use crate::sparse::Vectors;
use crate::wire::Reader;

/// The cells in one record of a snapshot.
const PART: usize = 1 << 20;

impl OnePage for Filter {
    fn kind(&self) -> Kind {
        if self.layout.counting { Kind::Counting } else { Kind::Bloom }
    }

    fn pack(&self, out: &mut Vec<u8>) -> u8 {
        self.layout.pack(out);
        0
    }

    fn swap_log(&mut self, log: Option<Log>) -> Option<Log> {
        std::mem::replace(&mut self.log, log)
    }

    fn clear(&mut self) -> Result<()> {
        Self::new(self.layout).map(|empty| *self = empty)
    }

    fn records(&self, emit: RecordSink<'_>) -> Result<()> {
        let dim = self.layout.dim();
        for start in (0..dim).step_by(PART) {
            if let Some(cells) = self.cells.pack(start..dim.min(start + PART))? {
                let value = &(start as u64).to_le_bytes();
                emit(Record { action: Action::Sums, key: &cells, value, count: 1 })?;
            }
        }
        if self.items > 0 {
            emit(Record { action: Action::Count, key: &[], value: &[], count: self.items })?;
        }
        Ok(())
    }

    fn replay(&mut self, run: &[Record<'_>]) -> Result<()> {
        let (action, layout) = (run[0].action, self.layout);
        let adds = matches!(action, Action::Add | Action::AddVector);
        let mut change = Change::new(&layout, adds, false);
        for &Record { key, value, count, .. } in run {
            let is_plain = (action == Action::Count || count == 1)
                && (action == Action::Sums || value.is_empty());
            ensure!(is_plain, Damaged, "a record has a count or a value where none belongs");
            match action {
                Action::Add | Action::Remove => change.push_label(Atom::from_bytes(key)?.view())?,
                Action::AddVector | Action::RemoveVector => {
                    change.push_vectors(&self.vector_of(key)?)?;
                }
                Action::Sums => self.absorb_part(key, Reader(value))?,
                Action::Count => {
                    ensure!(layout.counting && key.is_empty(), Damaged, "a count is out of place");
                    check_room(self.items, count)?;
                    self.items += count;
                }
                _ => unreachable!("upkeep is refused before it comes here"),
            }
        }
        if change.items > 0 { self.apply(&mut change) } else { Ok(()) }
    }
}

impl Filter {
    fn vector_of(&self, key: &[u8]) -> Result<Vectors> {
        let (words, rest) = key.as_chunks();
        let indices: Vec<i64> = words.iter().map(|&word| u32::from_le_bytes(word).into()).collect();
        let is_sound = rest.is_empty() && indices.is_sorted_by(|a, b| a < b);
        ensure!(is_sound, Damaged, "a vector's indices are cut short or out of order");
        Vectors::from_indices(self.layout.dim(), 1, indices.len(), &indices)
    }

    fn absorb_part(&mut self, cells: &[u8], mut place: Reader<'_>) -> Result<()> {
        let (start, dim) = (place.size()?, self.layout.dim());
        place.finish()?;
        ensure!(start < dim && start.is_multiple_of(PART), Damaged, "no part starts at {start}");
        let part = Cells::unpack(cells, PART.min(dim - start), self.layout.counting)?;
        self.cells.absorb(&part, start)
    }
}
