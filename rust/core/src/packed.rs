//! Unsigned numbers of one width, end to end in bytes that fill from their lowest bit.

use bytemuck::pod_read_unaligned;

use crate::buffer::Buffer;
use crate::error::ensure;
use crate::{Result, kernels};

/// A number is read with the 16 bytes from its first, so it can be up to 121 bits wide.
const WINDOW: usize = 16;
/// A number of this many bits lies within eight bytes.
pub const NARROW: u32 = 57;

#[derive(Clone, Debug)]
pub struct Packed {
    /// The numbers, and then a window of zeros.
    bytes: Buffer<u8>,
    width: usize,
    mask: u128,
}

impl Packed {
    pub fn zeros(len: usize, width: u32) -> Result<Self> {
        assert!(width <= 121);
        let bytes = Buffer::matrix((len * width as usize).div_ceil(8) + WINDOW, 1)?;
        Ok(Self { bytes, width: width as usize, mask: (1 << width) - 1 })
    }

    /// Accepts only as many bytes as [`Packed::bytes`] would give.
    pub fn from_bytes(bytes: &[u8], len: usize, width: u32) -> Result<Self> {
        let (got, wanted) = (bytes.len(), (len as u128 * u128::from(width)).div_ceil(8));
        ensure!(got as u128 == wanted, Damaged, "a table has {got} bytes, where {wanted} belong");
        let mut packed = Self::zeros(len, width)?;
        packed.bytes[..got].copy_from_slice(bytes);
        Ok(packed)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - WINDOW]
    }

    #[inline]
    pub fn reader(&self) -> Numbers<'_> {
        Numbers { bytes: &self.bytes, width: self.width, mask: self.mask }
    }

    /// Sets a number that is still zero, to one that fits the width.
    pub fn put(&mut self, index: usize, number: u128) {
        let bit = index * self.width;
        let window = &mut self.bytes[bit / 8..][..WINDOW];
        let bits = pod_read_unaligned::<u128>(window) | number << (bit % 8);
        window.copy_from_slice(&bits.to_le_bytes());
    }
}

/// A [`Packed`] in a form that a loop can keep in registers.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
    mask: u128,
}

impl Numbers<'_> {
    #[inline(always)]
    pub fn prefetch(self, index: usize) {
        kernels::prefetch(&self.bytes[index * self.width / 8]);
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> u128 {
        let bit = index * self.width;
        (pod_read_unaligned::<u128>(&self.bytes[bit / 8..bit / 8 + WINDOW]) >> (bit % 8))
            & self.mask
    }

    /// The same for a width of at most [`NARROW`].
    #[inline(always)]
    pub fn get_narrow(self, index: usize) -> u64 {
        let bit = index * self.width;
        let window = pod_read_unaligned::<u64>(&self.bytes[bit / 8..bit / 8 + 8]);
        (window >> (bit % 8)) & self.mask as u64
    }
}
