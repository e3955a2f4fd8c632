//! Hashes for work that takes nanoseconds a key, where one BLAKE3 would cost more than the rest.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::Result;
use crate::atom::{Atom, View};
use crate::hash::hash;

/// XXH3, with a seed for each kind of atom.
#[derive(Clone, Copy, Debug)]
pub struct QuickHasher([u64; 4]);

impl QuickHasher {
    pub fn new(purpose: &str, parts: &[&[u8]]) -> Self {
        Self(bytemuck::cast(hash(purpose, parts)))
    }

    #[inline(always)]
    pub fn hash(&self, atom: View<'_>) -> Result<u128> {
        let [of_int, of_str, of_bytes, of_others] = self.0;
        Ok(match atom {
            View::Int(int) if int == i128::from(int as i64) => {
                xxh3_128_with_seed(&(int as i64).to_le_bytes(), of_int)
            }
            View::Str(text) => xxh3_128_with_seed(text.as_bytes(), of_str),
            View::Bytes(bytes) => xxh3_128_with_seed(bytes, of_bytes),
            _ => hash_rare(atom, of_others)?,
        })
    }
}

#[cold]
fn hash_rare(atom: View<'_>, seed: u64) -> Result<u128> {
    Ok(xxh3_128_with_seed(Atom::new(atom)?.bytes(), seed))
}

/// Folds one more number into a hash, by SplitMix64's finaliser.
#[inline(always)]
pub fn mix(hash: u64, number: u32) -> u64 {
    let mut x = (hash ^ u64::from(number)).wrapping_add(0x9E37_79B9_7F4A_7C15);
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// A uniform `word` as a number below `bound`.
#[inline(always)]
pub fn below(word: u64, bound: usize) -> usize {
    ((u128::from(word) * bound as u128) >> 64) as usize
}
