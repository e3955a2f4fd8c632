//! Loops over the indices of sparse vectors.

use std::iter::zip;

use super::vectorised;

/// The bytes of the largest table of bits that registers can search.
pub const BIT_TABLE: usize = 2048;

/// `Vec::extend`, for use under [`vectorised`]: the standard one is compiled apart, for the
/// baseline CPU. Panics unless `out` has the room already.
#[inline(always)]
pub fn extend<T>(out: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) {
    let mut written = 0;
    for (slot, item) in zip(&mut out.spare_capacity_mut()[..items.len()], items) {
        slot.write(item);
        written += 1;
    }
    // SAFETY: the loop wrote so many slots, from the first spare one on.
    unsafe { out.set_len(out.len() + written) };
}

/// For each row of `width` indices, the sum of `weight` of the table's entries there.
/// Panics if an index is outside the table.
pub fn row_sums<T: Copy>(
    table: &[T],
    indices: &[u16],
    width: usize,
    weight: impl Fn(T) -> i64,
) -> Vec<i64> {
    // One check for all. With a check for each, the loop takes two thirds as long again.
    let highest = vectorised(
        #[inline(always)]
        || {
            let mut highest = 0;
            for &index in indices {
                highest = highest.max(index);
            }
            highest
        },
    );
    assert!(usize::from(highest) < table.len());
    // SAFETY: no index is over `highest`, which is inside the table.
    let read = |&index: &u16| weight(unsafe { *table.get_unchecked(usize::from(index)) });
    let sum = |row: &[u16]| {
        // Four sums keep the loads from waiting on one another.
        let ((groups, rest), mut sums) = (row.as_chunks::<16>(), [0; 4]);
        for group in groups {
            zip(0.., group).for_each(|(lane, index)| sums[lane % 4] += read(index));
        }
        rest.iter().map(read).chain(sums).sum::<i64>()
    };
    indices.chunks_exact(width).map(sum).collect()
}
