//! BLAKE3 under a purpose label, and the streams that all randomness is drawn from.

use crate::kernels::vectorised;

pub type Hash = [u8; 32];

/// A hasher that has taken in `warm/<purpose>` and a zero byte, which keeps purposes apart.
pub fn hasher(purpose: &str) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    hasher.update(b"warm/").update(purpose.as_bytes()).update(&[0]);
    hasher
}

pub fn hash(purpose: &str, parts: &[&[u8]]) -> Hash {
    let mut hasher = hasher(purpose);
    for part in parts {
        hasher.update(part);
    }
    hasher.finalize().into()
}

pub fn hex(hash: &Hash) -> String {
    blake3::Hash::from_bytes(*hash).to_hex().to_string()
}

const LANES: usize = 8;

/// Fills `out` from the stream of `purpose`, `seed` and `label`.
///
/// BLAKE3 seeds eight SFC64 generators, whose outputs are interleaved. They fill a vector in a
/// fraction of the time that BLAKE3's own extended output takes.
pub fn draw(purpose: &str, seed: u64, label: &[u8], out: &mut [u8]) {
    let mut state = [[[0u8; 8]; LANES]; 3];
    let mut hasher = hasher(purpose);
    hasher.update(&seed.to_le_bytes()).update(label);
    hasher.finalize_xof().fill(bytemuck::bytes_of_mut(&mut state));
    let [mut a, mut b, mut c] = state.map(|words| words.map(u64::from_le_bytes));
    let (blocks, tail) = out.as_chunks_mut::<{ 8 * LANES }>();
    let mut last = [[0; 8 * LANES]];
    vectorised(
        #[inline(always)]
        || {
            let mut counter = 0;
            for run in [blocks, &mut last] {
                for block in run {
                    for (lane, bytes) in block.as_chunks_mut().0.iter_mut().enumerate() {
                        let word = a[lane].wrapping_add(b[lane]).wrapping_add(counter);
                        a[lane] = b[lane] ^ (b[lane] >> 11);
                        b[lane] = c[lane].wrapping_add(c[lane] << 3);
                        c[lane] = c[lane].rotate_left(24).wrapping_add(word);
                        *bytes = word.to_le_bytes();
                    }
                    counter += 1;
                }
            }
        },
    );
    tail.copy_from_slice(&last[0][..tail.len()]);
}
