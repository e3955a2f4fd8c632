//! Bundles that answer whether they hold an item: the OR of its vectors, or their sum.

mod cells;
mod change;
mod layout;
mod snapshot;

use std::iter::zip;

use cells::Cells;
pub use change::Change;
pub use layout::Layout;

use super::Vectors;
use super::compare::scored;
use crate::Result;
use crate::error::ensure;
use crate::journal::Log;
use crate::memory::{OnePage, check_room};

pub const ITEM: &str = "an item is a str, bytes, int, SparseVector or BlockVector";

#[derive(Clone, Debug)]
pub struct Filter {
    layout: Layout,
    cells: Cells,
    /// The items, with copies, if it counts. An OR does not know them.
    items: u64,
    /// The writes that the file does not have yet.
    log: Option<Log>,
}

impl Filter {
    pub fn new(layout: Layout) -> Result<Self> {
        let cells = Cells::zeros(layout.dim(), layout.counting)?;
        Ok(Self { layout, cells, items: 0, log: None })
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn is_journaled(&self) -> bool {
        self.log.is_some()
    }

    /// The items if it counts them, and otherwise an estimate of the different ones.
    pub fn total(&self) -> u64 {
        if self.layout.counting { self.items } else { self.layout.items_for(self.cells.filled()) }
    }

    pub fn nbytes(&self) -> usize {
        self.cells.nbytes()
    }

    pub fn density(&self) -> f64 {
        self.cells.filled() as f64 / self.layout.dim() as f64
    }

    pub fn false_positive_rate(&self) -> f64 {
        self.layout.rate(self.cells.filled())
    }

    pub fn cell(&self, index: usize) -> u64 {
        self.cells.get(index)
    }

    #[inline(always)]
    pub fn holds(&self, hash: u128) -> bool {
        self.cells.are_filled(self.layout.symbols.indices(hash))
    }

    pub fn holds_vectors(&self, vectors: &Vectors) -> Result<Vec<bool>> {
        self.layout.check(vectors)?;
        let filled = self.cells.sums(&*vectors.unblocked()?, |count| (count > 0).into());
        Ok(zip(0.., filled).map(|(row, filled)| filled as usize == vectors.active(row)).collect())
    }

    #[inline(always)]
    pub fn score(&self, hash: u128) -> f64 {
        let cells = self.layout.symbols.indices(hash).map(|index| self.cells.get(index as usize));
        self.scale()(cells.sum::<u64>() as f64, [self.layout.symbols.active() as f64])
    }

    pub fn score_vectors(&self, vectors: &Vectors) -> Result<Vec<f64>> {
        self.layout.check(vectors)?;
        let sums = self.cells.sums(&*vectors.unblocked()?, |count| count as i64);
        Ok(scored(&sums, vectors.width().is_some(), |row| [vectors.active(row)], self.scale()))
    }

    /// Turns the sum of so many cells into a score: the Poisson z-sum, or else the containment.
    #[inline(always)]
    fn scale(&self) -> impl Fn(f64, [f64; 1]) -> f64 + use<> {
        let (dim, counting) = (self.layout.dim() as f64, self.layout.counting);
        let (mean, density) = (self.cells.mass() as f64 / dim, self.density());
        let unit = if counting { mean.sqrt() } else { 1.0 - density };
        #[inline(always)]
        move |sum, [active]| match counting {
            _ if unit == 0.0 => 0.0,
            true => (sum - active * mean) / unit,
            false => ((sum / active - density) / unit).max(0.0),
        }
    }

    /// What to tell the user if `change` would take the bundle past its error rate.
    pub fn overload(&self, change: &mut Change<'_>) -> Result<Option<String>> {
        change.settle()?;
        let most = change.cells.as_ref().map_or(change.listed.len() as u64, Cells::filled);
        if !change.adds || self.has_room_for(most) {
            return Ok(None);
        }
        let mut fresh = change.listed.clone();
        fresh.retain(|index| self.cells.get(*index as usize) == 0);
        fresh.sort_unstable();
        fresh.dedup();
        let in_cells = change.cells.as_ref().map(|cells| self.cells.fresh_in(cells));
        Ok(self.warning(in_cells.unwrap_or(fresh.len() as u64)))
    }

    /// The same for a merge.
    pub fn overload_by(&self, other: &Self) -> Result<Option<String>> {
        self.layout.check_mergeable(&other.layout)?;
        if self.has_room_for(other.cells.filled()) {
            return Ok(None);
        }
        Ok(self.warning(self.cells.fresh_in(&other.cells)))
    }

    /// Whether it would keep to its error rate with so many more cells filled.
    fn has_room_for(&self, fresh: u64) -> bool {
        (self.cells.filled() + fresh).min(self.layout.dim() as u64) <= self.layout.limit
    }

    fn warning(&self, fresh: u64) -> Option<String> {
        let (filled, wanted) = (self.cells.filled() + fresh, self.layout.error_rate);
        (filled > self.layout.limit).then(|| {
            format!(
                "the bundle is past its error_rate of {wanted:?}: `in` now accepts strangers at \
                 a rate of {:.2e}, which rises as it fills. Size it with for_capacity, or if you only use \
                 score, pass error_rate=1",
                self.layout.rate(filled)
            )
        })
    }

    /// Adds or removes all the items of `change`, or fails and changes nothing.
    pub fn apply(&mut self, change: &mut Change<'_>) -> Result<()> {
        change.settle()?;
        if change.adds {
            let items = if self.layout.counting { change.items } else { 0 };
            check_room(self.items, items)?;
            match &change.cells {
                Some(cells) => self.cells.absorb(cells, 0)?,
                None => self.cells.hit(&change.listed)?,
            }
            self.items += items;
        } else {
            self.take_away(change)?;
        }
        if let (Some(log), Some(more)) = (&mut self.log, change.log.take()) {
            log.append(more);
        }
        Ok(())
    }

    fn take_away(&mut self, change: &Change<'_>) -> Result<()> {
        ensure!(self.layout.counting, Invalid, "a BloomBundle cannot remove items");
        let mass = change.cells.as_ref().map_or(change.listed.len() as u64, Cells::mass);
        // Each item that is left has an index, and with none left there is no count.
        let rest = self.items.checked_sub(change.items).zip(self.cells.mass().checked_sub(mass));
        let is_removed = rest
            .is_some_and(|(items, mass)| items <= mass && (items > 0 || mass == 0))
            && match &change.cells {
                Some(cells) => self.cells.release(cells),
                None => self.cells.unhit(&change.listed),
            };
        let what = if change.items == 1 { "this item" } else { "all these items" };
        ensure!(is_removed, Missing, "the bundle does not hold {what}, so nothing was removed");
        self.items -= change.items;
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.layout.check_mergeable(&other.layout)?;
        check_room(self.items, other.items)?;
        let mut more = Log::default();
        if self.log.is_some() {
            other.records(&mut |record| {
                more.push(record);
                Ok(())
            })?;
        }
        self.cells.absorb(&other.cells, 0)?;
        self.items += other.items;
        self.log.iter_mut().for_each(|log| log.append(std::mem::take(&mut more)));
        Ok(())
    }
}
