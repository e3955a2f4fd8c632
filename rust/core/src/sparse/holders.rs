//! For each index, the entries of a codebook that have it. A cue then meets only those.

use super::Vectors;
use super::index::{Index, NARROW_DIM, visit};
use super::vectors::on_indices;
use crate::Result;
use crate::buffer::{Buffer, lazy_zeros};
use crate::kernels::vectorised;

/// Lists are copied so many entries at a time, whatever their length, and then counted in one
/// loop. A loop for each would end where the CPU cannot predict.
const STEP: usize = 16;
/// The entries that are copied before they are counted.
const RUN: usize = 256;

#[derive(Debug)]
pub struct Holders {
    /// Where each index's list starts, and last where all end.
    starts: Vec<u32>,
    /// The lists, and then a step of padding.
    entries: Vec<u32>,
    count: usize,
}

impl Holders {
    /// Nothing where the table of starts would dwarf the vectors, or there is no room.
    pub fn of(vectors: &Vectors) -> Option<Self> {
        let total = vectors.total();
        if vectors.space.dim > NARROW_DIM.max(total) || u32::try_from(total).is_err() {
            return None;
        }
        let sets = vectors.unblocked().ok()?;
        let mut starts = lazy_zeros::<u32>(sets.space.dim + 1).ok()?;
        let mut entries = lazy_zeros(total + STEP).ok()?;
        sets.tally(&mut starts);
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        on_indices!(&sets.indices, all => for entry in 0..sets.count() {
            for index in &all[sets.span(entry)] {
                starts[index.at()] -= 1;
                entries[starts[index.at()] as usize] = entry as u32;
            }
        });
        Some(Self { starts, entries, count: sets.count() })
    }

    /// The indices that each entry shares with one row of `cues`, and then zeros.
    pub fn overlaps(&self, cues: &Vectors, row: usize) -> Result<Buffer<u32>> {
        let mut counts = Buffer::matrix(1, self.count.next_multiple_of(64))?;
        let len = cues.space.blocks.map_or(0, |_| cues.space.block_len());
        on_indices!(&cues.indices, all => self.tally(&all[cues.span(row)], len, &mut counts));
        Ok(counts)
    }

    /// Each of `cue` counts from `block_len` after the one before.
    fn tally<I: Index>(&self, cue: &[I], block_len: usize, counts: &mut [u32]) {
        let (mut met, mut len) = ([0; RUN + STEP], 0);
        for (block, index) in cue.iter().enumerate() {
            let list = &self.starts[block * block_len + index.at()..][..2];
            let (mut start, end) = (list[0] as usize, list[1] as usize);
            loop {
                met[len..][..STEP].copy_from_slice(&self.entries[start..][..STEP]);
                len += STEP.min(end - start);
                start += STEP;
                if len > RUN {
                    visit(&met[..std::mem::take(&mut len)], |entry| counts[entry as usize] += 1);
                }
                if start >= end {
                    break;
                }
            }
        }
        visit(&met[..len], |entry| counts[entry as usize] += 1);
    }
}

/// The place of the highest count, that count and the next highest, unless the highest is tied.
pub fn clear_winner(counts: &[u32]) -> Option<(usize, [u32; 2])> {
    vectorised(
        #[inline(always)]
        || {
            let (mut best, mut next, mut ties, mut place) = (0, 0, 0u32, 0);
            for &count in counts {
                best = best.max(count);
            }
            for (at, &count) in counts.iter().enumerate() {
                let wins = u32::from(count == best);
                ties += wins;
                place |= at as u32 & wins.wrapping_neg();
                next = next.max(count & wins.wrapping_sub(1));
            }
            (ties == 1).then_some((place as usize, [best, next]))
        },
    )
}
