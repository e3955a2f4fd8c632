//! The primitives of the stored encoding: little-endian words and length-prefixed bytes.

use crate::error::ensure;
use crate::{Error, Result};

pub fn put_word(out: &mut Vec<u8>, word: u64) {
    out.extend(word.to_le_bytes());
}

/// Callers keep `bytes` under 4 GiB.
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// Reads untrusted bytes. It only hands out slices, so a false length allocates nothing.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| Error::Damaged("a record is cut short".into()))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(bytemuck::pod_read_unaligned(self.take(N)?))
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn word(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn size(&mut self) -> Result<usize> {
        Ok(usize::try_from(self.word()?).unwrap_or(usize::MAX))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = u32::from_le_bytes(self.array()?);
        self.take(len as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.is_empty(), Damaged, "a record has {} bytes left over", self.0.len());
        Ok(())
    }
}
