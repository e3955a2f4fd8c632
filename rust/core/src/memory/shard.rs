//! One small field of a growing memory: up to 16 rows, each bound to a Walsh codeword.

use std::array::from_fn;
use std::iter::zip;
use std::sync::LazyLock;

use crate::buffer::Buffer;
use crate::evidence::crosstalk;
use crate::field::Field;
use crate::kernels::{self, AMPLITUDE, BLOCK, vectorised};
use crate::wire::put_word;

pub const MAX_ROWS: usize = 16;
/// Keeps a shard's inner products inside 32 bits.
pub const MAX_DIM: usize = 1 << 16;
/// A finished field is scaled to this peak, then raised by it, so that it fits seven bits.
const PEAK: i32 = 63;
/// Fractional bits in a row's weight, and in a vote.
const WEIGHT_BITS: u32 = 16;
pub const VOTE_BITS: u32 = 64;

#[derive(Clone, Debug)]
pub struct Shard {
    /// All real parts, then all imaginary parts.
    planes: Buffer<u8>,
    /// What the sums were multiplied by, with 24 fractional bits.
    gain: u32,
    /// A row's similarity for each unit of its inner product, with 48 fractional bits.
    pub unit: i64,
    /// The deviation of the inner product with an unrelated cue.
    pub noise: i64,
    /// How many facts' worth each row's unit of power stands for.
    weights: [u64; MAX_ROWS],
}

/// A shard being folded. Every row enters with equal power, or a crowd would drown a lone fact.
pub struct Folder {
    sums: Buffer<i16>,
    phasors: Buffer<i8>,
    weights: [u64; MAX_ROWS],
    rows: usize,
}

impl Folder {
    /// `dim` is a multiple of [`BLOCK`].
    pub fn new(dim: usize) -> Self {
        let (sums, phasors) = (Buffer::zeros(2 * dim), Buffer::zeros(2 * dim));
        Self { sums, phasors, weights: [0; MAX_ROWS], rows: 0 }
    }

    /// Adds a row of `count` facts that all have one vector.
    pub fn add_vector(&mut self, phases: &[u8], count: u64) {
        kernels::phasor_planes(&mut self.phasors, phases);
        add_signed(&mut self.sums, &self.phasors, self.rows);
        self.finish_row(count << WEIGHT_BITS);
    }

    /// Adds a row that is the sum of several vectors.
    pub fn add_sum(&mut self, sum: &Field) {
        let probe = sum.probe_over(0..sum.dim());
        let length = (probe.energy / probe.dim() as u64).isqrt().max(1);
        let gain = (AMPLITUDE << 15) / length as i64;
        // No real sum comes near the clamp. It proves that 16 rows fit 16 bits.
        let scale =
            |part: i16| ((i64::from(part) * gain + (1 << 14)) >> 15).clamp(-2047, 2047) as i16;
        let mut planes = vec![0; probe.pairs.len()];
        let (real, imaginary) = planes.split_at_mut(probe.dim());
        vectorised(
            #[inline(always)]
            || {
                for ((real, imaginary), &[x, y]) in
                    zip(zip(real, imaginary), probe.pairs.as_chunks().0)
                {
                    (*real, *imaginary) = (scale(x), scale(y));
                }
            },
        );
        add_signed(&mut self.sums, &planes, self.rows);
        self.finish_row(((1u128 << (probe.shift + 15 + WEIGHT_BITS)) / gain as u128) as u64);
    }

    fn finish_row(&mut self, weight: u64) {
        self.weights[self.rows] = weight;
        self.rows += 1;
    }

    pub fn finish(self) -> Shard {
        let mut planes = Buffer::zeros(self.sums.len());
        let (gain, energy) = vectorised(
            #[inline(always)]
            || {
                let peak = self.sums.iter().fold(1, |peak, sum| sum.abs().max(peak));
                let (gain, mut energy) = ((PEAK << 24) / i32::from(peak), 0);
                for (out, &sum) in zip(&mut *planes, &*self.sums) {
                    let part = (i32::from(sum) * gain + (1 << 23)) >> 24;
                    energy += part * part;
                    *out = (part + PEAK) as u8;
                }
                (gain as u32, energy as u64)
            },
        );
        let one_fact =
            (AMPLITUDE * AMPLITUDE) as u128 * (planes.len() / 2) as u128 * u128::from(gain);
        let unit = ((1 << (VOTE_BITS - WEIGHT_BITS + 24)) / one_fact) as i64;
        Shard { planes, gain, unit, noise: crosstalk(energy, false), weights: self.weights }
    }
}

/// Adds `parts` under the signs of Walsh row `row`. Each sign spans the four dimensions that
/// one lane of a byte dot product adds up.
fn add_signed<T: Copy + Into<i16>>(sums: &mut [i16], parts: &[T], row: usize) {
    let signs: [i16; BLOCK] = from_fn(|d| 1 - 2 * ((row & (d / 4)).count_ones() as i16 & 1));
    vectorised(
        #[inline(always)]
        || {
            for (sums, parts) in zip(sums.as_chunks_mut::<BLOCK>().0, parts.as_chunks::<BLOCK>().0)
            {
                for (sum, (&part, sign)) in zip(sums, zip(parts, &signs)) {
                    *sum += part.into() * sign;
                }
            }
        },
    );
}

/// A cue's phasors, ready to be tried against any number of shards.
pub struct Cue {
    planes: Buffer<i8>,
    /// What each product gains because shards are raised to make them unsigned.
    offsets: [i32; MAX_ROWS],
}

impl Cue {
    pub fn new(dim: usize) -> Self {
        Self { planes: Buffer::zeros(2 * dim), offsets: [0; MAX_ROWS] }
    }

    pub fn set(&mut self, phases: &[u8]) {
        static EMPTY: LazyLock<Vec<u8>> = LazyLock::new(|| vec![PEAK as u8; 2 * MAX_DIM]);
        kernels::phasor_planes(&mut self.planes, phases);
        [self.offsets] = kernels::walsh_products(&EMPTY[..self.planes.len()], [&self.planes]);
    }
}

impl Shard {
    /// The inner product of the field with each cue bound to each row's codeword.
    #[inline]
    pub fn products<const N: usize>(&self, cues: &[Cue; N]) -> [[i32; MAX_ROWS]; N] {
        let raised = kernels::walsh_products(&self.planes, cues.each_ref().map(|cue| &*cue.planes));
        from_fn(|cue| from_fn(|row| raised[cue][row] - cues[cue].offsets[row]))
    }

    /// An inner product with a row as a score, with `VOTE_BITS` fractional bits.
    pub fn vote(&self, row: usize, product: i64) -> i128 {
        i128::from(product * self.unit) * i128::from(self.weights[row])
    }

    /// An inner product with a row of one fact as a similarity, with so many fractional bits.
    #[inline(always)]
    pub fn similarity(&self, product: i32, bits: u32) -> i32 {
        ((i64::from(product) * self.unit) >> (VOTE_BITS - WEIGHT_BITS - bits)) as i32
    }

    pub fn prefetch(&self) {
        kernels::prefetch(&*self.planes);
    }

    pub fn nbytes(&self) -> usize {
        self.planes.nbytes()
    }

    /// The deviation of the score of a row that is one fact.
    pub fn noise_in_facts(&self) -> f64 {
        (self.noise * self.unit) as f64 / (1u64 << (VOTE_BITS - WEIGHT_BITS)) as f64
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        put_word(out, self.gain.into());
        self.weights.iter().for_each(|&weight| put_word(out, weight));
        out.extend_from_slice(&self.planes);
    }

    pub fn packed_len(dim: usize) -> usize {
        if dim == 0 { 0 } else { 8 * (1 + MAX_ROWS) + 2 * dim }
    }
}
