//! Fractional-power encoding: each dimension's phase is a frequency times the key's position.

use smallvec::SmallVec;

use crate::Result;
use crate::buffer::Buffer;
use crate::hash::draw;
use crate::kernels::{self, LIMB_BLOCK, Term};

/// A position counts steps of one resolution over `2^FRACTION_BITS`.
pub const FRACTION_BITS: u32 = 16;
/// The bits in the magnitude of a coordinate.
pub(super) const POSITION_BITS: u32 = 96;
/// A frequency is a fraction of a turn per step, in this many 16-bit limbs. That is one more
/// than a coordinate has, so no two positions are a whole period apart.
const LIMBS: usize = 7;
/// `2^64 / (0.4 * 2 pi)`: it gives the kernel a deviation of 0.4 resolutions.
const SPREAD: i128 = 0x65DB_F224_F0EA_8D3A;

pub type Position = SmallVec<[i128; 3]>;

#[derive(Debug)]
pub struct Frequencies {
    /// For each axis and limb, most significant first, a row with every dimension's limb.
    limbs: Buffer<u16>,
    stride: usize,
}

impl Frequencies {
    pub fn new(axes: usize, dim: usize, seed: u64) -> Result<Self> {
        let stride = dim.next_multiple_of(LIMB_BLOCK);
        let mut limbs = Buffer::matrix(axes * LIMBS, stride)?;
        let mut lines = vec![[[0u8; 4]; 16]; dim];
        for (axis, rows) in limbs.chunks_mut(LIMBS * stride).enumerate() {
            draw("axis", seed, &(axis as u64).to_le_bytes(), bytemuck::cast_slice_mut(&mut lines));
            for (d, line) in lines.iter().enumerate() {
                let words = line.map(|word| i128::from(u32::from_le_bytes(word)));
                // Twelve uniform draws sum to nearly a Gaussian, with a deviation of 2^32.
                let gaussian = words[..12].iter().sum::<i128>() - 6 * i128::from(u32::MAX);
                let frequency = gaussian * SPREAD + words[12] + (words[13] << 32);
                for limb in 0..LIMBS {
                    rows[limb * stride + d] = (frequency >> (16 * (LIMBS - 1 - limb))) as u16;
                }
            }
        }
        Ok(Self { limbs, stride })
    }

    pub fn nbytes(&self) -> usize {
        self.limbs.nbytes()
    }

    /// Multiplies limb by limb, keeping only the top 16 bits of the fraction of a turn. Zero
    /// digits are skipped, so a key costs what its size needs.
    pub fn write(&self, position: &[i128], out: &mut [u8]) {
        let limbs = |row: usize| &self.limbs[row * self.stride..][..self.stride];
        let mut terms = SmallVec::<[Term<'_>; 8]>::new();
        for (axis, &coordinate) in position.iter().enumerate() {
            let (mut rest, mut row) = (coordinate.unsigned_abs(), axis * LIMBS);
            while rest != 0 {
                let (digit, negative) = (rest as u16, coordinate < 0);
                if digit != 0 {
                    terms.push(Term { high: limbs(row), low: limbs(row + 1), digit, negative });
                }
                (rest, row) = (rest >> 16, row + 1);
            }
        }
        kernels::turns(out, &terms);
    }
}
