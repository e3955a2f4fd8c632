//! A field rounded to a few bits a component.

use crate::Result;
use crate::error::ensure;
use crate::field::Field;
use crate::packed::Packed;
use crate::wire::{Reader, put_word};

/// For 1 to 16 bits, the half-range of the even steps that round a Gaussian with the least error,
/// in 64ths of its deviation.
const REACH: [u128; 16] =
    [102, 127, 150, 172, 193, 213, 233, 252, 270, 288, 305, 321, 336, 351, 366, 380];
/// Larger sums are shifted down to this many bits first, so that no product overflows.
const WORKING_BITS: u32 = 40;

#[derive(Debug)]
pub struct Quantized {
    bits: u32,
    dim: usize,
    /// Neighbouring levels lie `step * 2^(shift - 16)` apart, and zero is between two of them.
    step: u64,
    shift: u32,
    /// Each component's level, counted from the lowest.
    levels: Packed,
}

impl Quantized {
    pub fn new(field: &Field, bits: usize) -> Result<Self> {
        let bits = check_bits(bits)?;
        let shift = field.bits().saturating_sub(WORKING_BITS);
        let sums = field.sums();
        let (sums, half) = (sums.iter().map(|sum| sum >> shift), 1i64 << (bits - 1));
        let is_exact = field.bits() <= bits;
        let width = if is_exact { 1 << 16 } else { step_for(sums.clone(), bits) };
        let mut levels = Packed::zeros(sums.len(), bits)?;
        let (mut energy, mut overlap) = (0, 0);
        for (index, sum) in sums.enumerate() {
            let level = (sum << 16).div_euclid(width).clamp(-half, half - 1);
            levels.put(index, (level + half) as u128);
            energy += i128::from(sum).pow(2);
            overlap += i128::from(sum) * i128::from(2 * level + 1);
        }
        // Clipping shrinks every score. This step makes up for it, so a fact still scores 1.
        let step = if is_exact { 1 << 16 } else { ((energy << 17) / overlap) as u64 };
        Ok(Self { bits, dim: field.dim(), step, shift, levels })
    }

    pub fn bits(&self) -> u32 {
        self.bits
    }

    pub fn nbytes(&self) -> usize {
        self.levels.bytes().len()
    }

    pub fn to_field(&self) -> Field {
        let (count, limit) = (1i128 << self.bits, i128::from(i64::MAX));
        let levels = self.levels.reader();
        let sum = |index| {
            let half_steps = 2 * i128::from(levels.get_narrow(index)) + 1 - count;
            (((half_steps * i128::from(self.step)) >> 17) << self.shift).clamp(-limit, limit) as i64
        };
        Field::from_sums(&(0..2 * self.dim).map(sum).collect::<Vec<_>>())
            .expect("the sums were clamped")
    }

    pub(crate) fn pack(&self, out: &mut Vec<u8>) {
        out.extend([self.bits as u8, self.shift as u8]);
        put_word(out, self.step);
        out.extend_from_slice(self.levels.bytes());
    }

    pub(crate) fn unpack(reader: &mut Reader<'_>, dim: usize) -> Result<Self> {
        let (bits, shift) = (check_bits(reader.byte()?.into())?, u32::from(reader.byte()?));
        ensure!(shift <= 64 - WORKING_BITS, Damaged, "a field cannot be shifted by {shift} bits");
        let (step, bytes) = (reader.word()?, reader.take((2 * dim * bits as usize).div_ceil(8))?);
        Ok(Self { bits, dim, step, shift, levels: Packed::from_bytes(bytes, 2 * dim, bits)? })
    }
}

/// How much variance rounding to `bits` adds to a Gaussian field, as a share of its own.
pub fn rounding_noise(bits: u32) -> f64 {
    const SHARES: [f64; 16] = [
        0.571, 0.135, 0.0389, 0.0117, 3.51e-3, 1.04e-3, 3.04e-4, 8.77e-5, 2.49e-5, 6.98e-6,
        1.94e-6, 5.35e-7, 1.46e-7, 3.97e-8, 1.07e-8, 2.88e-9,
    ];
    SHARES[bits as usize - 1]
}

pub fn check_bits(bits: usize) -> Result<u32> {
    ensure!((1..=REACH.len()).contains(&bits), Invalid, "bits must be from 1 to 16, not {bits}");
    Ok(bits as u32)
}

/// The width of a level, with 16 fractional bits. A field of few facts has no Gaussian's tails,
/// and needs no levels past its peak.
fn step_for(sums: impl ExactSizeIterator<Item = i64> + Clone, bits: u32) -> i64 {
    let sizes = sums.map(|sum| u128::from(sum.unsigned_abs()));
    let variance =
        (sizes.clone().map(|size| size * size).sum::<u128>() << 20) / sizes.len() as u128;
    let reach = (variance.isqrt() * REACH[bits as usize - 1]).min(sizes.max().unwrap_or(0) << 16);
    (reach >> (bits - 1)).max(1 << 16) as i64
}
