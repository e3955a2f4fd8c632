//! Keeping a vector sparse: the majority of several, and the thinning of one.

use super::counts::{Count, Counts, find, highest, on_counts, salt};
use super::index::{Index, name_of, visit};
use super::vectors::on_indices;
use super::{Vectors, first};
use crate::Result;
use crate::error::ensure;
use crate::kernels::vectorised;
use crate::quick::mix;

impl Vectors {
    /// The indices that most rows have: at most `active`, or else as many as the largest row, and
    /// only those in at least `min_share` of the rows.
    pub fn majority(&self, active: Option<usize>, min_share: f64) -> Result<Self> {
        ensure!(
            (0.0..=1.0).contains(&min_share),
            Invalid,
            "min_share must be from 0 to 1, not {min_share}"
        );
        ensure!(self.count() > 0, Invalid, "there is nothing to bundle");
        let largest = || (0..self.count()).map(|row| self.active(row)).fold(0, usize::max);
        let active = active.or(self.width()).unwrap_or_else(largest);
        let rows = self.count() as u64;
        let least = first(1, rows, |count| count as f64 / rows as f64 >= min_share);
        let (counts, listed) = self.votes()?;
        // One order for all ties would favour the same indices in every bundle, and make unrelated
        // bundles alike. Both ways give the same sum.
        let salt = if self.total() < self.space.dim {
            on_indices!(&self.unblocked()?.indices, all => vectorised(#[inline(always)] || name_of(all)))
        } else {
            on_counts!(&counts, all => salt(all))
        };
        let index_at = |at: usize| listed.as_ref().map_or(at as u32, |listed| listed[at]);
        Self::build(self.space, 1, active.min(self.total()), |_, row| {
            let mut ties = Vec::with_capacity(2 * active.min(self.total()));
            on_counts!(&counts, all => leaders(all, active, least, |at, is_tied| {
                let index = index_at(at);
                if is_tied { ties.push((mix(salt, index), index)) } else { row.push(index) }
            }));
            keep_lowest(&mut ties, active - row.len(), |&(rank, _)| rank);
            row.extend(ties.iter().map(|&(_, index)| index));
            Ok(())
        })
    }

    /// Cuts each row to the `active` indices that rank lowest.
    ///
    /// A rank depends on the next index as well, unless the order is `fixed`. One order for
    /// all would crowd every result into the same few indices, and make unrelated ones alike.
    pub fn thin(&self, active: usize, seed: u64, fixed: bool) -> Result<Self> {
        let (salt, context) = (mix(seed, 0), if fixed { 1 } else { 2 });
        Self::build(self.space, self.count(), active.min(self.typical_width()), |index, row| {
            let all = self.sorted(index);
            let rank = |at: usize| (at..at + context).map(|at| all[at % all.len()]).fold(salt, mix);
            let mut ranked: Vec<_> = (0..all.len()).map(|at| (rank(at), all[at])).collect();
            keep_lowest(&mut ranked, active, |&ranked| ranked);
            row.extend(ranked.into_iter().map(|(_, index)| index));
            Ok(())
        })
    }

    /// Adds to each index's cell of `counts` the plain sets that have it.
    pub(super) fn tally<T: Copy + From<u8> + std::ops::AddAssign>(&self, counts: &mut [T]) {
        self.visit(move |index| counts[index] += T::from(1));
    }

    /// Sets each index's cell of `flags` to 1.
    pub(super) fn flag(&self, flags: &mut [u8]) {
        self.visit(move |index| flags[index] = 1);
    }

    #[inline(always)]
    fn visit(&self, mut body: impl FnMut(usize)) {
        on_indices!(&self.indices, all => visit(all, |index| body(index.at())));
    }

    /// How many rows have each index. Where few indices occur, only those are counted and listed.
    fn votes(&self) -> Result<(Counts, Option<Vec<u32>>)> {
        if self.space.dim <= 32 * self.total() {
            return Ok((Counts::of(self)?, None));
        }
        let mut all = Vec::with_capacity(self.total());
        (0..self.count()).for_each(|row| self.read(row, &mut all));
        all.sort_unstable();
        let counts: Vec<_> = all.chunk_by(u32::eq).map(|run| run.len() as i64).collect();
        all.dedup();
        Ok((Counts::new(&counts, self.count() as u64)?, Some(all)))
    }
}

/// Shows `found` the places of the `active` highest counts that are at least `least`, and of any
/// that tie with the last. It tells whether each has that lowest count.
fn leaders<C: Count>(counts: &[C], active: usize, least: u64, mut found: impl FnMut(usize, bool)) {
    if counts.is_empty() {
        return;
    }
    let are_few_over = |floor: u64| {
        vectorised(
            #[inline(always)]
            || {
                let (floor, mut over) = (C::truncated(floor as i64), 0);
                // A narrow sum keeps up with narrow counts.
                for run in counts.chunks(1 << 15) {
                    let mut in_run = 0u16;
                    for &count in run {
                        in_run += u16::from(count > floor);
                    }
                    over += usize::from(in_run);
                }
                over <= active
            },
        )
    };
    vectorised(
        #[inline(always)]
        || {
            let floor =
                C::truncated(first(least, highest(counts).into() as u64, are_few_over) as i64);
            find(counts, floor, |at| found(at, counts[at] == floor));
        },
    );
}

fn keep_lowest<T, K: Ord>(items: &mut Vec<T>, count: usize, rank: impl Fn(&T) -> K) {
    if count < items.len() {
        items.select_nth_unstable_by_key(count, rank);
        items.truncate(count);
    }
}
