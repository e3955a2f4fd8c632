//! From a canonical key to its vector.

use super::compound::{self, Part};
use super::embedding::{self, Projection};
use super::space::Frequencies;
use super::{Encoder, Key, text};
use crate::Result;
use crate::error::ensure;
use crate::kernels::BLOCK;
use crate::phase::{Levels, Phases, Rows, check_dim};

/// Bounds the draws that a few bytes of settings can ask for, to 64 MB.
const MAX_DRAWS: usize = 1 << 26;

/// An encoder with its random draws made, for one `dim` and `seed`.
#[derive(Debug)]
pub struct Embedder {
    pub encoder: Encoder,
    pub dim: usize,
    pub seed: u64,
    draws: Draws,
}

#[derive(Debug)]
enum Draws {
    None,
    Text(text::MinHash),
    Space(Frequencies),
    Embedding(Projection),
    Record(Vec<Part>),
    Sequence(Vec<Part>),
}

impl Embedder {
    pub fn new(encoder: Encoder, dim: usize, seed: u64) -> Result<Self> {
        check_dim(dim)?;
        let most = MAX_DRAWS / draws_for_each_dim(&encoder);
        ensure!(dim <= most, Invalid, "with {encoder:.200}, dim may be at most {most}, not {dim}");
        let draws = match &encoder {
            Encoder::Symbol => Draws::None,
            Encoder::Text => Draws::Text(text::MinHash::new(dim, seed)),
            Encoder::Embedding(size) => Draws::Embedding(Projection::new(*size, dim, seed)?),
            Encoder::Record(fields) => Draws::Record(Part::of_fields(fields, dim, seed)?),
            Encoder::Sequence(item) => Draws::Sequence(Part::of_pairs(item, dim, seed)?),
            _ => Draws::Space(Frequencies::new(encoder.axes(), dim, seed)?),
        };
        Ok(Self { encoder, dim, seed, draws })
    }

    pub fn encode(&self, keys: &[Key]) -> Result<Phases> {
        Phases::build(keys.len(), self.dim, Levels::ALL, |index, out| self.write(&keys[index], out))
    }

    pub(crate) fn write(&self, key: &Key, out: &mut [u8]) {
        match &self.draws {
            // Binding commutes. If keys had the vectors of labels, a -> b would answer b with a.
            Draws::None => Levels::ALL.draw("key", self.seed, key.bytes(), out),
            Draws::Text(hashes) => hashes.write(&text::features(key.text()), out),
            Draws::Space(frequencies) => frequencies.write(&self.encoder.position(key), out),
            Draws::Embedding(matrix) => matrix.write(embedding::components(key.bytes()), out),
            Draws::Record(parts) => compound::write_record(parts, key.bytes(), out),
            Draws::Sequence(sides) => compound::write_sequence(sides, key.bytes(), out),
        }
    }

    /// Like [`Embedder::write`], for a continuous key that is already placed.
    pub(crate) fn write_position(&self, position: &[i128], out: &mut [u8]) {
        let Draws::Space(frequencies) = &self.draws else { unreachable!("a continuous encoder") };
        frequencies.write(position, out);
    }

    pub fn nbytes(&self) -> usize {
        match &self.draws {
            Draws::None => 0,
            Draws::Text(hashes) => hashes.nbytes(),
            Draws::Space(frequencies) => frequencies.nbytes(),
            Draws::Embedding(matrix) => matrix.nbytes(),
            Draws::Record(parts) | Draws::Sequence(parts) => parts.iter().map(Part::nbytes).sum(),
        }
    }
}

/// In bytes, about.
fn draws_for_each_dim(encoder: &Encoder) -> usize {
    let of_children = encoder.children().map(|child| 1 + draws_for_each_dim(child)).sum::<usize>();
    match encoder {
        Encoder::Embedding(size) => 2 * size.next_multiple_of(BLOCK),
        Encoder::Record(_) => of_children,
        Encoder::Sequence(_) => 2 * of_children,
        _ => 16 * encoder.axes().max(1),
    }
}

/// Keys that are encoded one at a time as they are used, so a batch needs no room for vectors.
pub struct Encoded<'a>(pub &'a Embedder, pub &'a [Key]);

impl Rows for Encoded<'_> {
    fn count(&self) -> usize {
        self.1.len()
    }

    fn dim(&self) -> usize {
        self.0.dim
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        self.0.write(&self.1[index], scratch);
        scratch
    }
}
