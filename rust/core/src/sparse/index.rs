//! The two widths of an index, and a scratch set for each.

use std::ops::{BitAnd, BitXor, Shl, Shr};

use bytemuck::Pod;
use foldhash::HashSet;

/// Up to this `dim` indices take 16 bits, and a table of all of them stays in cache.
pub const NARROW_DIM: usize = 1 << 16;

pub trait Index:
    Pod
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
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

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

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        }
    )+};
}
index!(u16: Stamps, u32: HashSet<usize>);

/// A set of indices that is filled and emptied once for each row.
pub trait Marks {
    fn new(dim: usize) -> Self;
    fn empty(&mut self);
    fn mark(&mut self, index: usize);
    fn has(&self, index: usize) -> bool;

    #[inline(always)]
    fn hold_only<I: Index>(&mut self, row: &[I]) {
        self.empty();
        row.iter().for_each(|index| self.mark(index.at()));
    }
}

/// An index is in the set if it has the present stamp, so emptying rarely touches the table.
pub struct Stamps {
    table: Vec<u8>,
    stamp: u8,
}

impl Marks for Stamps {
    fn new(dim: usize) -> Self {
        Self { table: vec![0; dim], stamp: 1 }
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
        // A store of a byte might change the fields, as far as the compiler knows.
        let (table, stamp) = (&mut self.table[..], self.stamp);
        row.iter().for_each(|index| table[index.at()] = stamp);
    }
}

impl Marks for HashSet<usize> {
    fn new(_: usize) -> Self {
        Self::default()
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
