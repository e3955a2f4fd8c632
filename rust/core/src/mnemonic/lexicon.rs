//! Tokens with their embeddings, so that a filler may be the embedding of a paraphrase.

use super::example::{check_word, read_word};
use crate::Result;
use crate::atom::Atom;
use crate::encode::embedding::{components, products};
use crate::encode::{Encoder, Key, Real};
use crate::error::ensure;
use crate::wire::{Reader, put_bytes, put_word};

/// Keeps the settings within one value of a file.
const MAX_BYTES: usize = 1 << 28;
/// A cosine of 1.
const ONE: i64 = 1 << 16;
/// Stricter than a memory's: below it, sentence embeddings confuse actions with their opposites.
const DEFAULT_MIN_SCORE: f64 = 0.7;
/// A filler that is about as near to a second token stands for neither.
const MIN_LEAD: i64 = ONE / 10;

#[derive(Debug, PartialEq)]
pub struct Lexicon {
    encoder: Encoder,
    min_score: f64,
    /// In the order of the tokens.
    entries: Vec<(Atom, Key)>,
}

impl Lexicon {
    /// The encoder of `tokens` embeddings of this size, unless they are too many.
    pub fn encoder_for(tokens: usize, size: usize) -> Result<Encoder> {
        check_nbytes(tokens.saturating_mul(size))?;
        Encoder::new("Embedding", &[Real::Int(size as i128)])
    }

    /// The keys are those of `encoder`.
    pub fn new(
        encoder: Encoder,
        mut entries: Vec<(Atom, Key)>,
        min_score: Option<f64>,
    ) -> Result<Self> {
        let min_score = min_score.unwrap_or(DEFAULT_MIN_SCORE);
        let is_cosine = (0.0..=1.0).contains(&min_score);
        ensure!(is_cosine, Invalid, "min_score is a cosine from 0 to 1, not {min_score}");
        entries.sort_unstable();
        entries.iter().try_for_each(|(token, _)| check_word(token))?;
        for pair in entries.windows(2) {
            ensure!(pair[0].0 != pair[1].0, Invalid, "the token {} is listed twice", pair[0].0);
        }
        let lexicon = Self { encoder, min_score: min_score.abs(), entries };
        check_nbytes(lexicon.nbytes()).map(|()| lexicon)
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    pub fn min_score(&self) -> f64 {
        self.min_score
    }

    /// How many components a search multiplies.
    pub fn search_work(&self) -> usize {
        self.entries.len() * self.encoder.arity()
    }

    pub(super) fn nbytes(&self) -> usize {
        self.entries.iter().map(|(token, key)| token.bytes().len() + key.bytes().len()).sum()
    }

    /// The token that `filler` stands for. For its own embedding, any lead will do.
    pub fn nearest(&self, filler: &Key) -> Option<Atom> {
        let filler = components(filler.bytes());
        let (energy, mut best, mut second) = (products(filler, filler).1, (-ONE, None), -ONE);
        for (token, key) in &self.entries {
            let (product, of_key) = products(filler, components(key.bytes()));
            let lengths = ((energy as u128 * of_key as u128) << 32).isqrt() as i64;
            let cosine = (i64::from(product) << 32) / lengths;
            second = second.max(cosine.min(best.0));
            if cosine > best.0 {
                best = (cosine, Some(token));
            }
        }
        let (cosine, token) = best;
        let lead = if cosine == ONE { 1 } else { MIN_LEAD };
        let is_clear = cosine >= (self.min_score * ONE as f64) as i64 && cosine - second >= lead;
        token.filter(|_| is_clear).cloned()
    }

    pub(super) fn pack(&self, out: &mut Vec<u8>) {
        put_word(out, self.encoder.arity() as u64);
        put_word(out, self.min_score.to_bits());
        for (token, key) in &self.entries {
            put_bytes(out, token.bytes());
            put_bytes(out, key.bytes());
        }
    }

    pub(super) fn unpack(mut reader: Reader<'_>) -> Result<Self> {
        let encoder = Self::encoder_for(1, reader.size()?)?;
        let (min_score, mut entries) = (f64::from_bits(reader.word()?), Vec::new());
        while !reader.is_empty() {
            entries.push((read_word(&mut reader)?, encoder.key_from_bytes(reader.bytes()?)?));
        }
        let is_sound = !entries.is_empty() && entries.is_sorted() && min_score.is_sign_positive();
        ensure!(is_sound, Damaged, "the embeddings are not in canonical form");
        Self::new(encoder, entries, Some(min_score))
    }
}

fn check_nbytes(nbytes: usize) -> Result<()> {
    ensure!(
        nbytes <= MAX_BYTES,
        Invalid,
        "embeddings of {nbytes} bytes, at one a number, are over the limit of 2^28; give fewer"
    );
    Ok(())
}
