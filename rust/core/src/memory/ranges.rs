//! Cuts a growing memory into ranges of addresses, so that other machines can fold them.

use super::Growing;
use super::address::Address;
use super::paging::{PageSink, Scope};
use super::row::Row;
use crate::Result;
use crate::journal::Log;

impl Growing {
    fn rows(&self) -> Vec<(&Address, &Row)> {
        let leaves = self.trie.leaves().into_iter();
        leaves.flat_map(|leaf| leaf.addresses.iter().zip(&leaf.rows)).collect()
    }

    /// The address of every `step`th row, as bytes that sort in the order of the trie.
    pub fn landmarks(&self, step: usize) -> Vec<Vec<u8>> {
        self.rows().into_iter().step_by(step.max(1)).map(|(at, _)| at.bits(None).1).collect()
    }

    /// Journal entries for the facts before each of the sorted `bounds`, and for the rest.
    pub fn split(&self, bounds: &[Vec<u8>]) -> Result<Vec<Vec<Vec<u8>>>> {
        let (rows, mut parts) = (self.rows(), Vec::new());
        let mut rest = &rows[..];
        for bound in bounds.iter().map(Some).chain([None]) {
            let before =
                |(at, _): &(&Address, _)| bound.is_none_or(|bound| at.bits(None).1 < *bound);
            let (part, later) = rest.split_at(rest.partition_point(before));
            rest = later;
            let mut log = Log::default();
            for (_, row) in part {
                row.records(&self.facts, &mut |record| {
                    log.push(record);
                    Ok(())
                })?;
            }
            parts.push(log.entries);
        }
        Ok(parts)
    }

    /// Emits the pages that this range has in any memory that holds it, and returns the rest.
    /// The rests of all ranges, end to end, read as a root page of the whole.
    pub fn inner_pages(&self, emit: PageSink<'_>) -> Result<Vec<u8>> {
        Ok(self.lower_pages(Scope::Inner, emit)?.body)
    }
}
