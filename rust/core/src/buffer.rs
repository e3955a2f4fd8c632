//! Arrays that start on a cache line, so that no vector load straddles two.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Clone, Debug)]
pub struct Buffer<T> {
    lines: Vec<Line>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Zeros, for lengths that a limit such as `MAX_DIM` keeps small.
    pub fn zeros(len: usize) -> Self {
        let lines = vec![Line::zeroed(); (len * size_of::<T>()).div_ceil(size_of::<Line>())];
        Self { lines, len, element: PhantomData }
    }

    /// `rows` by `width` zeros, for sizes that callers choose: failure is an error, not an abort.
    pub fn matrix(rows: usize, width: usize) -> Result<Self> {
        let bytes = rows as u128 * width as u128 * size_of::<T>() as u128;
        let failed = Error::Allocation(bytes);
        let Ok(count) = usize::try_from(bytes.div_ceil(size_of::<Line>() as u128)) else {
            return Err(failed);
        };
        let mut lines = Vec::new();
        lines.try_reserve_exact(count).map_err(|_| failed)?;
        lines.resize(count, Line::zeroed());
        Ok(Self { lines, len: rows * width, element: PhantomData })
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(self.lines.as_slice())
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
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
