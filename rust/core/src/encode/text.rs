//! Text as a bag of short runs of letters. Vectors agree in the share of runs that texts share.

use std::iter::zip;

use caseless::Caseless;
use foldhash::HashMap;
use smallvec::SmallVec;
use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::buffer::Buffer;
use crate::error::ensure;
use crate::hash::draw;
use crate::kernels::vectorised;
use crate::quick::mix;

/// The limit on a canonical text, in UTF-8.
pub const MAX_BYTES: usize = 1 << 16;

/// Sorted hashes, with repeats.
pub type Features = SmallVec<[u64; 64]>;

/// Unicode's compatibility caseless form (definition D146), composed again for display.
pub fn canonical(text: &str) -> Result<String> {
    let check = |len: usize, limit: usize| {
        ensure!(
            len <= limit,
            Invalid,
            "a text key may have {MAX_BYTES} bytes, not {len}; split it"
        );
        Ok(())
    };
    // Folding shrinks no text to under a quarter, so anything longer is refused unread.
    check(text.len(), 4 * MAX_BYTES)?;
    let folded: String = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
    };
    check(folded.len(), MAX_BYTES)?;
    Ok(folded)
}

pub fn features(text: &str) -> Features {
    let mut features = Features::new();
    each_feature(text, |feature| features.push(feature));
    features.sort_unstable();
    features
}

#[inline(always)]
fn each_feature(text: &str, mut visit: impl FnMut(u64)) {
    const EDGE: u32 = 0x11_0000;
    let mut letters = SmallVec::<[u32; 64]>::from_slice(&[EDGE]);
    if text.is_ascii() {
        letters.extend(text.bytes().map(u32::from));
    } else {
        for letter in text.nfd().map(u32::from) {
            match letter {
                // An accent is one feature of its own, so leaving it off costs less than a typo.
                0x300..=0x36F => visit(mix(mix(1, letters[letters.len() - 1]), letter)),
                // An ideograph says as much as a run of letters, so it is also a feature alone.
                0x3400..=0x9FFF | 0x2_0000..=0x3_FFFF => {
                    visit(mix(0, letter));
                    letters.push(letter);
                }
                _ => letters.push(letter),
            }
        }
    }
    letters.push(EDGE);
    for start in 0..letters.len() {
        // Runs are 2 and 3 letters long at first, and grow slowly along the text. Otherwise any
        // two long texts in one language would share most of theirs.
        let shorter = 2 + (1 + start / 32).ilog2() as usize;
        let mut hash = 0;
        for (&letter, len) in zip(&letters[start..], 1..=shorter + 1) {
            hash = mix(hash, letter);
            if len >= shorter {
                visit(hash);
            }
        }
    }
}

/// Compares one text with many.
pub struct Overlap {
    /// Each feature's repeats, the last comparison that met it, and the repeats that it left.
    features: HashMap<u64, (u32, u64, u32)>,
    len: u64,
    comparisons: u64,
}

impl Overlap {
    pub fn new(text: &str) -> Self {
        // Spare room makes most misses end at the first probe.
        let features = HashMap::with_capacity_and_hasher(8 * text.len(), Default::default());
        let mut overlap = Self { features, len: 0, comparisons: 0 };
        each_feature(text, |feature| {
            overlap.features.entry(feature).or_default().0 += 1;
            overlap.len += 1;
        });
        overlap
    }

    /// The features that the two texts share, and those that either has, counting repeats.
    pub fn with(&mut self, other: &str) -> (u64, u64) {
        self.comparisons += 1;
        let (mut shared, mut len) = (0, 0);
        each_feature(other, |feature| {
            len += 1;
            if let Some((repeats, met, left)) = self.features.get_mut(&feature) {
                if *met != self.comparisons {
                    (*met, *left) = (self.comparisons, *repeats);
                }
                shared += u64::from(*left > 0);
                *left = left.saturating_sub(1);
            }
        });
        (shared, self.len + len - shared)
    }
}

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
        let tokens: SmallVec<[u32; 64]> = features
            .chunk_by(u64::eq)
            .flat_map(|same| zip(same, 0..).map(|(&feature, repeat)| mix(feature, repeat) as u32))
            .collect();
        let hashes = zip(self.multipliers.chunks(CHUNK), self.offsets.chunks(CHUNK));
        vectorised(
            #[inline(always)]
            || {
                for (out, (multipliers, offsets)) in zip(out.chunks_mut(CHUNK), hashes) {
                    let mut lowest = [u32::MAX; CHUNK];
                    for &token in &tokens {
                        for (lowest, (a, &b)) in zip(&mut lowest, zip(multipliers, offsets)) {
                            *lowest = a.wrapping_mul(token).wrapping_add(b).min(*lowest);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_those_of_unicode_16() {
        assert_eq!(caseless::UNICODE_VERSION, (16, 0, 0));
        assert_eq!(unicode_normalization::UNICODE_VERSION, (16, 0, 0));
    }

    /// Loading refuses a key that is not canonical, so a second pass must change nothing.
    #[test]
    fn canonical_text_is_left_alone() {
        for letter in ('\0'..'\u{2FA20}').filter(|c| !('\u{3400}'..'\u{A000}').contains(c)) {
            for text in [format!("{letter}"), format!("{letter}\u{345}\u{301}")] {
                let once = canonical(&text).unwrap();
                assert_eq!(canonical(&once).unwrap(), once, "{text:?}");
            }
        }
    }
}
