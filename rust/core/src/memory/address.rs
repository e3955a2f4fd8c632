//! Where a row stands in the trie: a string of bits, which is held as whole words.

use std::cmp::Ordering;
use std::iter::zip;

use smallvec::SmallVec;

use crate::Result;
use crate::error::ensure;
use crate::hash::hash;
use crate::wire::{Reader, put_word};

pub type Coordinates = SmallVec<[u128; 1]>;

/// Read as bits: those of the coordinates interleaved from the top (Morton order), then the hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub corner: Coordinates,
    pub hash: u128,
}

/// One bit of an address. Levels from 128 on are in the hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bit {
    pub level: u8,
    pub axis: u8,
}

impl Bit {
    /// Every bit of an address with so many axes, in order.
    fn all(axes: usize) -> impl Iterator<Item = Self> {
        let width = move |level| if level < 128 { axes as u8 } else { 1 };
        (0..=255).flat_map(move |level| (0..width(level)).map(move |axis| Self { level, axis }))
    }

    fn mask(self) -> u128 {
        1 << (127 - self.level % 128)
    }
}

impl Address {
    pub fn new(corner: Coordinates, label: &[u8]) -> Self {
        let digest = hash("row", &[label]);
        Self { corner, hash: u128::from_be_bytes(bytemuck::pod_read_unaligned(&digest[..16])) }
    }

    #[inline]
    pub fn first_difference(&self, other: &Self) -> Option<Bit> {
        let bit = |differing: u128, first_level, axis| {
            (differing != 0)
                .then(|| Bit { level: first_level + differing.leading_zeros() as u8, axis })
        };
        let axes = zip(zip(&self.corner, &other.corner), 0..);
        let in_corner = axes.filter_map(|((a, b), axis)| bit(a ^ b, 0, axis)).min();
        in_corner.or_else(|| bit(self.hash ^ other.hash, 128, 0))
    }

    /// The first difference, if it comes before `bit`.
    #[inline]
    pub fn parts_before(&self, bit: Bit, other: &Self) -> Option<Bit> {
        self.first_difference(other).filter(|&first| first < bit)
    }

    #[inline]
    pub fn side(&self, bit: Bit) -> usize {
        let word = if bit.level < 128 { self.corner[usize::from(bit.axis)] } else { self.hash };
        usize::from(word & bit.mask() != 0)
    }

    /// The bits before `end`, or all of them, as bytes that sort as addresses do.
    pub fn bits(&self, end: Option<Bit>) -> (usize, Vec<u8>) {
        let (mut len, mut bytes) = (0, Vec::new());
        for bit in Bit::all(self.corner.len()).take_while(|&bit| Some(bit) != end) {
            bytes.resize(len / 8 + 1, 0);
            bytes[len / 8] |= (self.side(bit) as u8) << (7 - len % 8);
            len += 1;
        }
        (len, bytes)
    }

    pub fn write_prefix(&self, end: Bit, out: &mut Vec<u8>) {
        let (len, bytes) = self.bits(Some(end));
        put_word(out, len as u64);
        out.extend(bytes);
    }

    /// The bit that follows a stored prefix, and the lowest address that has the prefix.
    pub fn read_prefix(axes: usize, reader: &mut Reader<'_>) -> Result<(Bit, Self)> {
        let len = reader.size()?;
        ensure!(len < 128 * (axes + 1), Damaged, "a prefix of {len} bits is too long");
        let (bytes, mut bits) = (reader.take(len.div_ceil(8))?, Bit::all(axes));
        let mut address = Self { corner: Coordinates::from_elem(0, axes), hash: 0 };
        for (at, bit) in zip(0..len, &mut bits) {
            let word = match bit.level {
                ..128 => &mut address.corner[usize::from(bit.axis)],
                _ => &mut address.hash,
            };
            *word |= bit.mask() * u128::from(bytes[at / 8] >> (7 - at % 8) & 1);
        }
        Ok((bits.next().expect("the length was checked"), address))
    }
}

impl Ord for Address {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        // The axis whose difference has the highest top bit decides.
        let (mut widest, mut order) = (0, self.hash.cmp(&other.hash));
        for (a, b) in zip(&self.corner, &other.corner) {
            let differing = a ^ b;
            if widest < differing && widest < (widest ^ differing) {
                (widest, order) = (differing, a.cmp(b));
            }
        }
        order
    }
}

impl PartialOrd for Address {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
