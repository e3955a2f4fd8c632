//! The vectors of embeddings.

use std::iter::zip;

use super::embedding::products;
use crate::Result;
use crate::buffer::Buffer;
use crate::direction::{QUICK_LIMIT, quick_phases};
use crate::hash::draw;
use crate::kernels::{self, PANEL, Step, vectorised};

/// What the entries of the matrix are raised by, to make them unsigned.
const MEAN: i32 = 14;

/// Each phase is the angle of a random complex projection, so vectors have a similarity of about
/// 0.8 of their keys' cosine, and more near 1.
#[derive(Debug)]
pub struct Projection {
    /// For each strip of dimensions, the panel of the real parts and then that of the imaginary.
    panels: Buffer<Step>,
    steps: usize,
}

impl Projection {
    /// Keys that are best written together: they and one panel stay in the nearest cache.
    pub const BAND: usize = 48;

    pub fn new(size: usize, dim: usize, seed: u64) -> Result<Self> {
        let steps = size.div_ceil(4);
        let mut panels = Buffer::<Step>::matrix(2 * dim.div_ceil(PANEL), steps)?;
        let (mut words, mut row) = (vec![[0u8; 2]; 2 * size], vec![[0; 4]; steps]);
        for d in 0..dim {
            draw("embedding", seed, &(d as u64).to_le_bytes(), words.as_flattened_mut());
            let strip = &mut panels[d / PANEL * 2 * steps..];
            for (panel, words) in zip(strip.chunks_mut(steps), words.chunks(size)) {
                // Four digits sum to nearly a Gaussian, which even a key of one component needs.
                let digits = |byte: u8| (byte & 7) + (byte >> 4 & 7);
                let entries = &mut row.as_flattened_mut()[..size];
                kernels::combine(entries, words, words, |[a, b], _| digits(a) + digits(b));
                zip(panel, &row).for_each(|(step, &entries)| step[d % PANEL] = entries);
            }
        }
        Ok(Self { panels, steps })
    }

    pub fn nbytes(&self) -> usize {
        self.panels.nbytes()
    }

    /// Writes the vectors of `keys` end to end, in one pass over the matrix.
    pub fn write(&self, keys: &[&[i8]], out: &mut [u8]) {
        let (count, dim) = (keys.len(), out.len() / keys.len());
        let mut padded = Buffer::<[i8; 4]>::zeros(count * self.steps);
        for (row, key) in zip(padded.chunks_mut(self.steps), keys) {
            row.as_flattened_mut()[..key.len()].copy_from_slice(key);
        }
        let scales: Vec<_> = keys.iter().map(|key| Scale::of(key)).collect();
        let mut sums = Buffer::<[i32; PANEL]>::scratch(count);
        let mut planes = Buffer::<[i16; PANEL]>::scratch(2 * count);
        let mut phases = Buffer::<[u8; PANEL]>::scratch(count);
        for (start, strip) in zip((0..dim).step_by(PANEL), self.panels.chunks(2 * self.steps)) {
            for (plane, panel) in zip(planes.chunks_mut(count), strip.chunks(self.steps)) {
                kernels::panel_products(&mut sums, panel, &padded);
                vectorised(
                    #[inline(always)]
                    || {
                        for (parts, (sums, scale)) in zip(plane, zip(&*sums, &scales)) {
                            *parts = scale.apply(sums);
                        }
                    },
                );
            }
            quick_phases(planes.as_flattened(), phases.as_flattened_mut());
            let len = PANEL.min(dim - start);
            for (out, phases) in zip(out.chunks_mut(dim), &*phases) {
                out[start..][..len].copy_from_slice(&phases[..len]);
            }
        }
    }
}

/// Brings the products of one key within [`QUICK_LIMIT`].
struct Scale {
    /// What each product gains because the matrix is raised.
    offset: i32,
    /// With 16 fractional bits.
    gain: i32,
    /// A larger product reaches the limit anyway, and times the gain it might not fit.
    reach: i32,
}

impl Scale {
    const LIMIT: i32 = QUICK_LIMIT as i32;

    fn of(key: &[i8]) -> Self {
        let total: i32 = vectorised(
            #[inline(always)]
            || key.iter().map(|&part| i32::from(part)).sum(),
        );
        // A product's deviation is 4.6 times the key's length. This brings it to about 2,300.
        let gain = (500 << 16) / products(key, key).1.isqrt();
        Self { offset: MEAN * total, gain, reach: (Self::LIMIT << 16) / gain + 1 }
    }

    #[inline(always)]
    fn apply(&self, sums: &[i32; PANEL]) -> [i16; PANEL] {
        let (&Self { offset, gain, reach }, mut parts) = (self, [0; PANEL]);
        for (part, sum) in zip(&mut parts, sums) {
            let product = (sum - offset).min(reach).max(-reach);
            *part = ((product * gain) >> 16).clamp(-Self::LIMIT, Self::LIMIT) as i16;
        }
        parts
    }
}
