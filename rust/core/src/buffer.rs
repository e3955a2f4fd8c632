//! Arrays that start on a cache line, so that no vector load straddles two.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::{Error, Result, kernels};

const LINE: usize = 64;
/// Each thread keeps up to so many freed blocks, of up to so many bytes together. Using one again
/// saves allocating, clearing and mapping it, which can take longer than the arithmetic.
/// A larger block comes straight from the system, which clears its pages as they are touched.
const SPARES: usize = 12;
const SPARE_BYTES: usize = 32 << 20;

thread_local! {
    /// The newest, and so the likeliest to be in cache, is last.
    static SPARE: RefCell<Vec<Box<[u8]>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
pub struct Buffer<T> {
    /// The elements start at its first cache line. The system allocator can align a block itself,
    /// but then it cannot leave the clearing of new pages to the threads that touch them.
    block: Box<[u8]>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Zeros, for lengths that a limit such as `MAX_DIM` keeps small.
    pub fn zeros(len: usize) -> Self {
        Self::matrix(1, len).expect("there is memory for one vector")
    }

    /// The same with any contents, for a caller that writes each element before it reads it.
    pub fn scratch(len: usize) -> Self {
        Self::scratch_matrix(1, len).expect("there is memory for one vector")
    }

    /// `rows` by `width` zeros, for sizes that callers choose: failure is an error, not an abort.
    pub fn matrix(rows: usize, width: usize) -> Result<Self> {
        Self::new(rows, width, Some(0))
    }

    /// The same with any contents.
    pub fn scratch_matrix(rows: usize, width: usize) -> Result<Self> {
        Self::new(rows, width, cfg!(debug_assertions).then_some(0xA5))
    }

    #[inline]
    fn new(rows: usize, width: usize, refill: Option<u8>) -> Result<Self> {
        let bytes = rows as u128 * width as u128 * size_of::<T>() as u128;
        let len = usize::try_from(bytes + LINE as u128).map_err(|_| Error::Allocation(bytes))?;
        let spare = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            spare.iter().rposition(|block| block.len() == len).map(|at| spare.remove(at))
        });
        let block = match spare {
            Ok(Some(mut block)) => {
                refill.inspect(|&byte| block.fill(byte));
                block
            }
            _ => {
                let mut block = lazy_zeros(len).map_err(|_| Error::Allocation(bytes))?;
                kernels::prefer_huge_pages(&mut block);
                block.into()
            }
        };
        Ok(Self { block, element: PhantomData })
    }

    pub fn nbytes(&self) -> usize {
        self.block.len() - LINE
    }

    #[inline(always)]
    fn span(&self) -> std::ops::Range<usize> {
        let start = self.block.as_ptr().addr().wrapping_neg() % LINE;
        start..start + self.nbytes()
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.block.len() > SPARE_BYTES {
            return;
        }
        // This fails only in a thread that is ending, and then the block is freed as usual.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            spare.push(std::mem::take(&mut self.block));
            while spare.len() > SPARES
                || spare.iter().map(|block| block.len()).sum::<usize>() > SPARE_BYTES
            {
                spare.remove(0);
            }
        });
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::scratch(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.block[self.span()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        let span = self.span();
        bytemuck::cast_slice_mut(&mut self.block[span])
    }
}

/// An empty list with room for `len` items, where the caller chose `len`.
pub fn reserve<T>(len: u128) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let reserved = usize::try_from(len).ok().and_then(|len| items.try_reserve_exact(len).ok());
    reserved.map(|()| items).ok_or(Error::Allocation(len.saturating_mul(size_of::<T>() as u128)))
}

/// Zeros that take memory only where they are touched.
pub fn lazy_zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::Allocation(len as u128 * size_of::<T>() as u128))
}
