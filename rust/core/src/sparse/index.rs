//! The widths of an index, and a scratch set for each.

use std::cell::RefCell;
use std::ops::{BitAnd, BitXor, Shl, Shr};

use bytemuck::Pod;
use foldhash::HashSet;

use crate::quick::mix;
use crate::wrapping::Wrapping;

/// Up to this `dim` indices take 16 bits, and a table of all of them stays in cache.
pub const NARROW_DIM: usize = 1 << 16;

pub trait Index:
    Pod
    + Wrapping
    + Ord
    + Sync
    + Into<u32>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const BITS: u32;
    type Marks: Marks;

    /// The low bits of `number`.
    fn cut(number: u32) -> Self;

    #[inline(always)]
    fn at(self) -> usize {
        self.into() as usize
    }
}

macro_rules! index {
    ($($type:ty: $marks:ty),+) => {$(
        impl Index for $type {
            const BITS: u32 = <$type>::BITS;
            type Marks = $marks;

            #[inline(always)]
            fn cut(number: u32) -> Self {
                number as Self
            }
        }
    )+};
}
index!(u8: Stamps, u16: Stamps, u32: HashSet<usize>);

/// A set of indices that is filled and emptied once for each row.
pub trait Marks {
    /// Lends `job` a set with any contents. It must not ask for another.
    fn with<T>(job: impl FnOnce(&mut Self) -> T) -> T;
    fn empty(&mut self);
    fn mark(&mut self, index: usize);
    fn has(&self, index: usize) -> bool;

    #[inline(always)]
    fn hold_only<I: Index>(&mut self, row: &[I]) {
        self.empty();
        visit(row, |index| self.mark(index.at()));
    }
}

/// An index is in the set if it has the present stamp, so emptying rarely touches the table.
/// No narrow index is outside the table, so none needs a check.
pub struct Stamps {
    table: [u8; NARROW_DIM],
    stamp: u8,
}

impl Marks for Stamps {
    #[inline(always)]
    fn with<T>(job: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static STAMPS: RefCell<Box<Stamps>> =
                RefCell::new(Box::new(Stamps { table: [0; NARROW_DIM], stamp: 1 }));
        }
        STAMPS.with_borrow_mut(|stamps| job(stamps))
    }

    #[inline(always)]
    fn empty(&mut self) {
        if self.stamp == u8::MAX {
            self.table.fill(0);
            self.stamp = 0;
        }
        self.stamp += 1;
    }

    #[inline(always)]
    fn mark(&mut self, index: usize) {
        self.table[index] = self.stamp;
    }

    #[inline(always)]
    fn has(&self, index: usize) -> bool {
        self.table[index] == self.stamp
    }

    #[inline(always)]
    fn hold_only<I: Index>(&mut self, row: &[I]) {
        self.empty();
        // A store of a byte might change the stamp, as far as the compiler knows.
        let (table, stamp) = (&mut self.table, self.stamp);
        visit(row, |index| table[index.at()] = stamp);
    }
}

impl Marks for HashSet<usize> {
    fn with<T>(job: impl FnOnce(&mut Self) -> T) -> T {
        job(&mut Self::default())
    }

    fn empty(&mut self) {
        self.clear();
    }

    fn mark(&mut self, index: usize) {
        self.insert(index);
    }

    fn has(&self, index: usize) -> bool {
        self.contains(&index)
    }
}

/// A loop in steps of eight, for a body so short that the loop's own steps would outweigh it.
#[inline(always)]
pub fn visit<I: Copy>(indices: &[I], mut body: impl FnMut(I)) {
    let (groups, rest) = indices.as_chunks::<8>();
    for group in groups {
        for &index in group {
            body(index);
        }
    }
    for &index in rest {
        body(index);
    }
}

/// Of a set, a hash that does not depend on the order of its indices.
#[inline(always)]
pub fn name_of<I: Index>(indices: &[I]) -> u64 {
    let mut sum = 0u64;
    for &index in indices {
        sum = sum.wrapping_add(mix(0, index.into()));
    }
    sum
}
