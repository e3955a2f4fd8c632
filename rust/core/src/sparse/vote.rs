//! Keeping a vector sparse: the majority of several, and the thinning of one.

use std::cmp::Reverse;

use super::Vectors;
use super::index::Index;
use super::vectors::on_indices;
use crate::Result;
use crate::error::ensure;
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
        let mut votes = self.votes();
        // One order for all ties would favour the same indices in every bundle, and make unrelated
        // bundles alike.
        let salt = salt(votes.iter().copied());
        votes.retain(|&(_, count)| count as f64 / self.count() as f64 >= min_share);
        let rank = |&(index, count): &(u32, i64)| (Reverse(count), mix(salt, index));
        keep_lowest(&mut votes, active.unwrap_or_else(largest), rank);
        Self::build(self.space, 1, votes.len(), |_, row| {
            row.extend(votes.iter().map(|&(index, _)| index));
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

    /// Adds to each index's cell of `counts` the rows that have it.
    pub(super) fn tally<T: Copy + From<u8> + std::ops::AddAssign>(&self, counts: &mut [T]) {
        self.visit(move |index| counts[index] += T::from(1));
    }

    /// Sets each index's cell of `flags` to 1.
    pub(super) fn flag(&self, flags: &mut [u8]) {
        self.visit(move |index| flags[index] = 1);
    }

    #[inline(always)]
    fn visit(&self, mut visit: impl FnMut(usize)) {
        on_indices!(&self.indices, all => {
            let (groups, rest) = all.as_chunks::<8>();
            groups.iter().for_each(|group| group.iter().for_each(|index| visit(index.at())));
            rest.iter().for_each(|index| visit(index.at()));
        });
    }

    /// Each index that any row has, and how many do.
    fn votes(&self) -> Vec<(u32, i64)> {
        if self.space.dim <= 16 * self.total() {
            let mut counts = vec![0; self.space.dim];
            self.tally(&mut counts);
            let votes = counts.into_iter().enumerate().filter(|&(_, count)| count > 0);
            return votes.map(|(index, count)| (index as u32, count)).collect();
        }
        let mut all = Vec::with_capacity(self.total());
        (0..self.count()).for_each(|row| self.read(row, &mut all));
        all.sort_unstable();
        all.chunk_by(u32::eq).map(|run| (run[0], run.len() as i64)).collect()
    }
}

/// A hash of counts, by which their ties are broken.
pub(super) fn salt(counts: impl Iterator<Item = (u32, i64)>) -> u64 {
    counts.fold(0, |sum, (index, count)| sum.wrapping_add(mix(0, index).wrapping_mul(count as u64)))
}

fn keep_lowest<T, K: Ord>(items: &mut Vec<T>, count: usize, rank: impl Fn(&T) -> K) {
    if count < items.len() {
        items.select_nth_unstable_by_key(count, rank);
        items.truncate(count);
    }
}
