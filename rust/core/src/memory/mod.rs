//! The two memories, and the settings that they share.

mod address;
mod alike;
mod any;
mod capacity;
mod change;
mod facts;
mod fetching;
mod frozen;
mod growing;
mod holographic;
mod keys;
mod layout;
mod metabolism;
mod nearby;
mod paging;
mod ranges;
mod reading;
mod row;
mod search;
mod shard;
mod snapshot;
mod stored;
#[cfg(test)]
mod tests;
mod trie;
mod upkeep;

pub use any::Memory;
pub use capacity::dims_for_recall;
pub use change::Change;
pub use facts::Fact;
pub use fetching::{Need, Source};
pub use growing::Growing;
pub use holographic::Holographic;
pub use keys::Keys;
pub use paging::Page;
pub(crate) use stored::OnePage;
pub use stored::{Kind, history};

use crate::Result;
use crate::encode::{Embedder, Encoder};
use crate::error::ensure;
use crate::evidence::Standard;
use crate::wire::{Reader, put_bytes, put_word};

/// The most facts a memory holds, counting copies. Weights and sums are sized for it.
pub const MAX_FACTS: u64 = 1 << 40;

pub(crate) fn check_room(held: u64, more: u64) -> Result<()> {
    ensure!(
        held.saturating_add(more) <= MAX_FACTS,
        Overflow,
        "{more} more on top of {held} would pass the limit of 2^40; split them between stores"
    );
    Ok(())
}

/// How full one field is.
pub struct ShardLoad {
    /// The codewords in use.
    pub rows: u64,
    pub facts: u64,
    /// One deviation of crosstalk, where one clean fact is 1.
    pub noise: f64,
}

#[derive(Debug)]
pub struct Settings {
    pub embedder: Embedder,
    pub standard: Standard,
}

impl Settings {
    /// With no `min_score`, the encoder's own default is used.
    pub fn new(
        encoder: Encoder,
        dim: usize,
        seed: u64,
        error_rate: f64,
        min_score: Option<f64>,
    ) -> Result<Self> {
        Self::sharing(Embedder::new(encoder, dim, seed)?, error_rate, min_score)
    }

    /// The same with draws that are already made.
    pub fn sharing(embedder: Embedder, error_rate: f64, min_score: Option<f64>) -> Result<Self> {
        let min_score = min_score.unwrap_or(embedder.encoder.default_min_score());
        Ok(Self { embedder, standard: Standard::new(error_rate, min_score)? })
    }

    pub fn encoder(&self) -> &Encoder {
        &self.embedder.encoder
    }

    fn check_mergeable(&self, other: &Self) -> Result<()> {
        let ((a, b), standards) =
            ((&self.embedder, &other.embedder), self.standard == other.standard);
        if standards && (&a.encoder, a.dim, a.seed) == (&b.encoder, b.dim, b.seed) {
            return Ok(());
        }
        let describe = |settings: &Self| {
            let Self { embedder, standard } = settings;
            [
                format!("encoder {}", embedder.encoder),
                format!("dim {}", embedder.dim),
                format!("seed {}", embedder.seed),
                format!("error_rate {}", standard.error_rate()),
                format!("min_score {}", standard.min_score()),
            ]
        };
        for (ours, theirs) in describe(self).into_iter().zip(describe(other)) {
            ensure!(
                ours == theirs,
                Invalid,
                "cannot merge a memory with {theirs} into one with {ours}; rebuild it with {ours}"
            );
        }
        Ok(())
    }

    fn pack(&self, out: &mut Vec<u8>) {
        put_bytes(out, &self.encoder().pack());
        put_word(out, self.embedder.dim as u64);
        put_word(out, self.embedder.seed);
        put_word(out, self.standard.error_rate().to_bits());
        put_word(out, self.standard.min_score().to_bits());
    }

    fn unpack(reader: &mut Reader<'_>) -> Result<Self> {
        let (encoder, dim, seed) =
            (Encoder::unpack(reader.bytes()?)?, reader.size()?, reader.word()?);
        let (error_rate, min_score) = (reader.word()?, reader.word()?);
        Self::new(encoder, dim, seed, f64::from_bits(error_rate), Some(f64::from_bits(min_score)))
    }
}
