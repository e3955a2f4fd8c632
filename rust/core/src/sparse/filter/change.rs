//! Items on their way into or out of a bundle. Nothing changes until all of them have been read.

use smallvec::SmallVec;

use super::Layout;
use super::cells::Cells;
use crate::atom::{Atom, View};
use crate::journal::{Action, Log, Record};
use crate::sparse::Vectors;
use crate::sparse::index::Index;
use crate::sparse::vectors::on_indices;
use crate::{Error, Result};

/// Indices go into the cells this many at a time, which keeps many cache misses in flight.
const RUN: usize = 4096;

pub struct Change<'a> {
    layout: &'a Layout,
    /// A few items are their indices. Once those would take more room than cells, they are cells.
    pub(super) listed: SmallVec<[u32; 64]>,
    pub(super) cells: Option<Cells>,
    pub(super) items: u64,
    pub(super) adds: bool,
    pub(super) log: Option<Log>,
}

impl<'a> Change<'a> {
    pub fn new(layout: &'a Layout, adds: bool, is_journaled: bool) -> Self {
        let log = is_journaled.then(Log::default);
        Self { layout, listed: SmallVec::new(), cells: None, items: 0, adds, log }
    }

    #[inline(always)]
    pub fn push_label(&mut self, label: View<'_>) -> Result<()> {
        let hash = self.layout.hash(label)?;
        if self.log.is_some() {
            self.note([Action::Remove, Action::Add], Atom::new(label)?.bytes());
        }
        self.listed.extend(self.layout.symbols.indices(hash));
        self.items += 1;
        self.make_room()
    }

    pub fn push_vectors(&mut self, vectors: &Vectors) -> Result<()> {
        self.layout.check(vectors)?;
        if self.log.is_some() {
            for row in 0..vectors.count() {
                let indices = vectors.sorted(row);
                self.note(
                    [Action::RemoveVector, Action::AddVector],
                    bytemuck::cast_slice(&indices),
                );
            }
        }
        let (sets, counting) = (vectors.unblocked()?, self.layout.counting);
        if sets.total() * if counting { 2 } else { 4 } >= self.layout.dim() {
            let batch = Cells::of_vectors(&sets, counting)?;
            match &mut self.cells {
                Some(cells) => cells.absorb(&batch, 0)?,
                None => self.cells = Some(batch),
            }
        } else {
            self.make_room()?;
            let bytes = 4 * (self.listed.len() + sets.total()) as u128;
            self.listed.try_reserve(sets.total()).map_err(|_| Error::Allocation(bytes))?;
            on_indices!(&sets.indices, all => {
                self.listed.extend(all.iter().map(|index| index.at() as u32));
            });
        }
        self.items += sets.count() as u64;
        Ok(())
    }

    /// About how many dimensions applying it is worth.
    pub fn work(&self) -> usize {
        self.cells.as_ref().map_or(8 * self.listed.len(), Cells::nbytes)
    }

    /// Leaves the change as a list or as cells, but not both.
    pub(super) fn settle(&mut self) -> Result<()> {
        if let Some(cells) = &mut self.cells {
            cells.hit(&self.listed)?;
            self.listed.clear();
        }
        Ok(())
    }

    #[inline(always)]
    fn make_room(&mut self) -> Result<()> {
        if self.listed.len() < RUN {
            return Ok(());
        }
        let (dim, counting) = (self.layout.dim(), self.layout.counting);
        if self.cells.is_none() && self.listed.len() * if counting { 4 } else { 32 } >= dim {
            self.cells = Some(Cells::zeros(dim, counting)?);
        }
        self.settle()
    }

    fn note(&mut self, actions: [Action; 2], key: &[u8]) {
        let record = Record { action: actions[usize::from(self.adds)], key, value: &[], count: 1 };
        self.log.iter_mut().for_each(|log| log.push(record));
    }
}
