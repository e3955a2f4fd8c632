//! Float vectors that are alike by their cosine. A key is its direction, in signed bytes.

use std::iter::zip;

use super::Key;
use crate::atom::{BYTES, ShortBytes, View};
use crate::fixed::{ROUNDER, log2};
use crate::kernels::vectorised;
use crate::{Error, Result};

pub const MAX_SIZE: usize = 16384;
const PEAK: i8 = 127;

/// Scales the largest component to 127, and rounds. That moves a cosine by about 0.001.
pub fn key(numbers: &[View<'_>]) -> Result<Key> {
    let float = |number: &View<'_>| match *number {
        View::Float(float) if float.is_finite() => Ok(float),
        View::Int(int) => Ok(int as f64),
        View::Float(_) => Err(Error::Invalid(format!("an embedding is finite, but has {number}"))),
        _ => Err(Error::WrongKind(format!("an embedding holds floats, not {number}"))),
    };
    let floats = numbers.iter().map(float).collect::<Result<Vec<_>>>()?;
    direction(&floats)
        .ok_or_else(|| Error::Invalid("an embedding of all zeros has no direction".into()))
}

/// The same for plain floats. There is none unless all are finite and some are not zero.
pub fn direction<T: Copy + Into<f64>>(floats: &[T]) -> Option<Key> {
    let mut key = ShortBytes::from_elem(BYTES, 1 + floats.len());
    let bytes = &mut key[1..];
    let peak = vectorised(
        #[inline(always)]
        move || {
            let mut peak = 0;
            for &float in floats {
                peak = float.into().abs().to_bits().max(peak);
            }
            let peak = f64::from_bits(peak);
            for (byte, &float) in zip(bytes, floats) {
                *byte = (float.into() / peak * f64::from(PEAK) + ROUNDER).to_bits() as u8;
            }
            peak
        },
    );
    (peak > 0.0 && peak.is_finite()).then_some(Key(key))
}

/// The components of a key's bytes.
pub fn components(key: &[u8]) -> &[i8] {
    bytemuck::cast_slice(&key[1..])
}

pub fn is_canonical(components: &[i8], size: usize) -> bool {
    components.len() == size && components.iter().map(|part| part.unsigned_abs()).max() == Some(127)
}

/// The inner product of `a` and `b`, and that of `b` with itself.
pub fn products(a: &[i8], b: &[i8]) -> (i32, i32) {
    vectorised(
        #[inline(always)]
        || {
            let (mut product, mut energy) = (0, 0);
            for (&a, &b) in zip(a, b) {
                product += i32::from(a) * i32::from(b);
                energy += i32::from(b) * i32::from(b);
            }
            (product, energy)
        },
    )
}

/// Whether a random direction comes within `cosine` of a key with probability at most `2^-bits`,
/// where `bits` has 16 fractional ones. It does so with under `sine^(size - 1)`.
pub fn beats_chance(cosine: f64, size: usize, bits: u64) -> bool {
    let squared_sine = 1.0 - cosine * cosine;
    squared_sine <= 0.0 || -log2(squared_sine) as u64 * (size as u64 - 1) >= 2 * bits
}
