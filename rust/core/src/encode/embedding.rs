//! Float vectors that are alike by their cosine. A key is its direction, in signed bytes.

use std::iter::zip;

use super::Key;
use crate::atom::View;
use crate::buffer::Buffer;
use crate::direction::{QUICK_LIMIT, quick_phases};
use crate::error::ensure;
use crate::fixed::log2;
use crate::hash::draw;
use crate::kernels::{self, BLOCK, SMALL_LIMIT, vectorised};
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
    let mut floats = vec![0.0; numbers.len()];
    zip(&mut floats, numbers)
        .try_for_each(|(out, number)| float(number).map(|float| *out = float))?;
    let peak = floats.iter().map(|float| float.abs().to_bits()).fold(0, u64::max);
    ensure!(peak > 0, Invalid, "an embedding of all zeros has no direction");
    let mut bytes = vec![0; floats.len()];
    vectorised(
        #[inline(always)]
        || {
            for (byte, float) in zip(&mut bytes, &floats) {
                let scaled = float / f64::from_bits(peak) * f64::from(PEAK);
                // Adding 1.5 * 2^52 leaves the nearest integer in the low bits.
                *byte = (scaled + 6_755_399_441_055_744.0).to_bits() as u8;
            }
        },
    );
    Key::of([View::Bytes(&bytes)])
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

/// Each phase is the angle of a random complex projection, so vectors have a similarity of about
/// 0.8 of their keys' cosine, and more near 1.
#[derive(Debug)]
pub struct Projection {
    /// For each dimension, the row of the real part and then that of the imaginary part.
    rows: Buffer<i8>,
    /// What each row's product gains because probes are raised to make them unsigned.
    offsets: Vec<i32>,
    width: usize,
}

impl Projection {
    pub fn new(size: usize, dim: usize, seed: u64) -> Result<Self> {
        let width = size.next_multiple_of(BLOCK);
        let (mut rows, mut words) = (Buffer::matrix(2 * dim, width)?, vec![[0u8; 2]; 2 * size]);
        for (index, pair) in rows.chunks_mut(2 * width).enumerate() {
            draw("embedding", seed, &(index as u64).to_le_bytes(), words.as_flattened_mut());
            for (row, words) in zip(pair.chunks_mut(width), words.chunks(size)) {
                // Four digits sum to nearly a Gaussian, which even a key of one component needs.
                let digits = |byte: u8| (byte & 7) + (byte >> 4 & 7);
                zip(row, words)
                    .for_each(|(out, &[a, b])| *out = (digits(a) + digits(b)) as i8 - 14);
            }
        }
        let mut offsets = vec![0; 2 * dim];
        kernels::small_products(&mut offsets, &vec![SMALL_LIMIT; width], &rows, width);
        Ok(Self { rows, offsets, width })
    }

    pub fn nbytes(&self) -> usize {
        self.rows.nbytes() + size_of_val(&self.offsets[..])
    }

    pub fn write(&self, key: &[i8], out: &mut [u8]) {
        // The matrix product takes five bits, so a component goes in as two digits in base 9.
        let (len, mut digits) = (2 * out.len(), Buffer::zeros(2 * self.width));
        let (high, low) = digits.split_at_mut(self.width);
        for ((high, low), &part) in zip(zip(high, low), key) {
            let raised = (i16::from(part) + 10 * i16::from(SMALL_LIMIT)) as u16;
            (*high, *low) = ((raised / 9) as u8, (raised % 9) as u8);
        }
        let (mut products, mut planes) = (vec![0; 2 * len], vec![0; len]);
        kernels::small_products(&mut products, &digits, &self.rows[..len * self.width], self.width);
        // A product's deviation is 4.6 times the key's length. This brings it to about 2,300.
        let gain = (500 << 16) / i64::from(self::products(key, key).1.isqrt());
        let ((high, low), (real, imaginary)) =
            (products.split_at(len), planes.split_at_mut(len / 2));
        let scaled = |high: i32, low: i32, offset: i32| {
            let product = i64::from(9 * high + low - 10 * offset);
            ((product * gain) >> 16).clamp(-QUICK_LIMIT, QUICK_LIMIT) as i16
        };
        let sums = zip(
            zip(high.as_chunks::<2>().0, low.as_chunks::<2>().0),
            self.offsets.as_chunks::<2>().0,
        );
        vectorised(
            #[inline(always)]
            || {
                for ((real, imaginary), ((high, low), offsets)) in zip(zip(real, imaginary), sums) {
                    *real = scaled(high[0], low[0], offsets[0]);
                    *imaginary = scaled(high[1], low[1], offsets[1]);
                }
            },
        );
        quick_phases(&planes, out);
    }
}
