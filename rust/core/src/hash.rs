//! BLAKE3 under a purpose label, and the streams that all randomness is drawn from.

use smallvec::SmallVec;

use crate::kernels::{self, BLOCK};

pub type Hash = [u8; 32];

const PREFIX: &[u8] = b"warm/";

/// A hasher that has taken in `warm/<purpose>` and a zero byte, which keeps purposes apart.
pub fn hasher(purpose: &str) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    hasher.update(PREFIX).update(purpose.as_bytes()).update(&[0]);
    hasher
}

pub fn hash(purpose: &str, parts: &[&[u8]]) -> Hash {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    if len > 1 << 18 {
        let mut hasher = hasher(purpose);
        parts.iter().for_each(|part| _ = hasher.update(part));
        return hasher.finalize().into();
    }
    // Given in one piece, all the chunks of a page are hashed side by side.
    let mut whole = SmallVec::<[u8; 64]>::with_capacity(len + purpose.len() + 6);
    for part in [PREFIX, purpose.as_bytes(), &[0]].iter().chain(parts) {
        whole.extend_from_slice(part);
    }
    blake3::hash(&whole).into()
}

pub fn hex(hash: &Hash) -> String {
    blake3::Hash::from_bytes(*hash).to_hex().to_string()
}

/// Fills `out` from the stream of `purpose`, `seed` and `label`.
///
/// BLAKE3 seeds eight SFC64 generators, whose outputs are interleaved. They fill a vector in a
/// fraction of the time that BLAKE3's own extended output takes.
pub fn draw(purpose: &str, seed: u64, label: &[u8], out: &mut [u8]) {
    // With AVX-512, BLAKE3 gives four blocks in one pass, but three in two.
    let (mut blocks, count) = ([[0; BLOCK]; 4], if kernels::chosen() == "avx512" { 4 } else { 3 });
    let mut hasher = hasher(purpose);
    hasher.update(&seed.to_le_bytes()).update(label);
    hasher.finalize_xof().fill(blocks[..count].as_flattened_mut());
    kernels::generate(out, blocks.first_chunk().expect("there are four"));
}
