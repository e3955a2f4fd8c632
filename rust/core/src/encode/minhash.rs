//! The vectors of texts.

use std::iter::zip;

use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::hash::draw;
use crate::kernels::vectorised;
use crate::quick::mix;

/// Each dimension ranks features by a hash of its own, and takes its phase from the lowest.
/// Two texts then have the same phase with probability `shared / either` (Broder's MinHash).
#[derive(Debug)]
pub struct MinHash {
    multipliers: Buffer<u32>,
    offsets: Buffer<u32>,
}

impl MinHash {
    pub fn new(dim: usize, seed: u64) -> Self {
        let [multipliers, offsets] = [1, 0].map(|low_bit: u8| {
            let mut words = Buffer::<u32>::zeros(dim);
            draw("text", seed, &[low_bit], bytemuck::cast_slice_mut(&mut words));
            words.iter_mut().for_each(|word| *word = u32::from_le(*word) | u32::from(low_bit));
            words
        });
        Self { multipliers, offsets }
    }

    pub fn nbytes(&self) -> usize {
        self.multipliers.nbytes() + self.offsets.nbytes()
    }

    pub fn write(&self, features: &[u64], out: &mut [u8]) {
        const CHUNK: usize = 512;
        // Each repeat of a feature is a feature of its own.
        let mut tokens = SmallVec::<[u32; 64]>::from_elem(0, features.len());
        let (mut last, mut repeat) = (None, 0);
        for (token, &feature) in zip(&mut tokens, features) {
            repeat = if last.replace(feature) == Some(feature) { repeat + 1 } else { 0 };
            *token = mix(feature, repeat) as u32;
        }
        // Four tokens share each pass over the hashes. A copy of one changes no minimum.
        tokens.resize(tokens.len().next_multiple_of(4), tokens[0]);
        let hashes = zip(self.multipliers.chunks(CHUNK), self.offsets.chunks(CHUNK));
        vectorised(
            #[inline(always)]
            || {
                for (out, (multipliers, offsets)) in zip(out.chunks_mut(CHUNK), hashes) {
                    let mut lowest = [u32::MAX; CHUNK];
                    for &tokens in tokens.as_chunks::<4>().0 {
                        for (lowest, (a, &b)) in zip(&mut lowest, zip(multipliers, offsets)) {
                            for token in tokens {
                                *lowest = a.wrapping_mul(token).wrapping_add(b).min(*lowest);
                            }
                        }
                    }
                    // The lowest rank's top bits are near zero, so spread all its bits upwards.
                    for (phase, lowest) in zip(out, &lowest) {
                        *phase = (lowest.wrapping_mul(0x9E37_79B1) >> 24) as u8;
                    }
                }
            },
        );
    }
}
