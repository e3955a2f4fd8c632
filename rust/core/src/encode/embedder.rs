//! From a canonical key to its vector.

use std::iter::zip;
use std::sync::Arc;

use super::composition::{self, Part};
use super::compound::members;
use super::embedding::components;
use super::minhash::MinHash;
use super::projection::Projection;
use super::space::Frequencies;
use super::{Encoder, Key, text};
use crate::Result;
use crate::error::ensure;
use crate::kernels::{BLOCK, PANEL};
use crate::phase::{Levels, Phases, Rows, check_dim};

/// Bounds the draws that a few bytes of settings can ask for, to 64 MB.
const MAX_DRAWS: usize = 1 << 26;
/// What any key costs before its first dimension, in dimensions touched.
const KEY_WORK: usize = 2048;
/// The keys of a batch that its work is judged by.
const SAMPLE: usize = 8;

/// An encoder with its random draws made, for one `dim` and `seed`. Clones share the draws.
#[derive(Clone, Debug)]
pub struct Embedder {
    pub encoder: Encoder,
    pub dim: usize,
    pub seed: u64,
    draws: Arc<Draws>,
}

#[derive(Debug)]
enum Draws {
    None,
    Text(MinHash),
    Space(Frequencies),
    Embedding(Projection),
    Record(Vec<Part>),
    Sequence(Vec<Part>),
}

impl Embedder {
    pub fn new(encoder: Encoder, dim: usize, seed: u64) -> Result<Self> {
        check_dim(dim)?;
        let most = MAX_DRAWS / Self::draws_for_each_dim(&encoder);
        // Tables are made for whole strips of dimensions, however few of them are used.
        ensure!(
            most >= PANEL,
            Invalid,
            "{encoder:.200} is too large for any dim; give it fewer fields"
        );
        ensure!(dim <= most, Invalid, "with {encoder:.200}, dim may be at most {most}, not {dim}");
        let draws = match &encoder {
            Encoder::Symbol => Draws::None,
            Encoder::Text => Draws::Text(MinHash::new(dim, seed)),
            Encoder::Embedding(size) => Draws::Embedding(Projection::new(*size, dim, seed)?),
            Encoder::Record(fields) => Draws::Record(Part::of_fields(fields, dim, seed)?),
            Encoder::Sequence(item) => Draws::Sequence(Part::of_pairs(item, dim, seed)?),
            _ => Draws::Space(Frequencies::new(encoder.axes(), dim, seed)?),
        };
        Ok(Self { encoder, dim, seed, draws: draws.into() })
    }

    /// In bytes, about.
    pub fn draws_for_each_dim(encoder: &Encoder) -> usize {
        let of_children =
            encoder.children().map(|child| 1 + Self::draws_for_each_dim(child)).sum::<usize>();
        match encoder {
            Encoder::Embedding(size) => 2 * size.next_multiple_of(BLOCK),
            Encoder::Record(_) => of_children,
            Encoder::Sequence(_) => 2 * of_children,
            _ => 16 * encoder.axes().max(1),
        }
    }

    pub fn encode(&self, keys: &[Key]) -> Result<Phases> {
        let (dim, band) = (self.dim, self.band());
        let weight = self.work_each(keys).div_ceil(dim);
        Phases::build_bands(keys.len(), dim, Levels::ALL, weight, band, |index, out| {
            self.write_each(keys[index * band..].iter().take(band), dim, out)
        })
    }

    /// About how many dimensions could be touched in the time that one of `keys` takes.
    pub fn work_each(&self, keys: &[Key]) -> usize {
        let sample = keys.iter().step_by(keys.len().div_ceil(SAMPLE).max(1));
        let count = sample.len().max(1);
        sample.map(|key| self.work(key.bytes())).sum::<usize>() / count
    }

    pub(crate) fn work(&self, key: &[u8]) -> usize {
        // A record may lack a field.
        if key.is_empty() {
            return 0;
        }
        let of_member = |(part, member): (&Part, _)| part.embedder.work(member) + self.dim;
        let of_own = |weight: usize| KEY_WORK + weight * self.dim;
        match &*self.draws {
            Draws::None => of_own(1),
            Draws::Text(_) => of_own(key.len()),
            Draws::Space(_) => of_own(self.encoder.axes()),
            Draws::Embedding(_) => of_own(4 + key.len() / 12),
            Draws::Record(parts) => {
                of_own(4) + zip(parts, members(key)).map(of_member).sum::<usize>()
            }
            Draws::Sequence(sides) => {
                let items = members(key).map(|item| 2 * of_member((&sides[0], item)));
                of_own(4) + items.sum::<usize>()
            }
        }
    }

    /// How many keys are best given to [`Embedder::write_each`] at once.
    pub(crate) fn band(&self) -> usize {
        if let Draws::Embedding(_) = *self.draws { Projection::BAND } else { 1 }
    }

    /// Writes the first `dim` phases of each of `keys`, of which there is one at least, end to end.
    pub(crate) fn write_each<'a>(
        &self,
        keys: impl Iterator<Item = &'a Key>,
        dim: usize,
        out: &mut [u8],
    ) {
        if let Draws::Embedding(matrix) = &*self.draws {
            let keys: Vec<_> = keys.map(|key| components(key.bytes())).collect();
            matrix.write(&keys, &mut out[..keys.len() * dim]);
        } else {
            zip(keys, out.chunks_mut(dim)).for_each(|(key, out)| self.write(key, out));
        }
    }

    pub(crate) fn write(&self, key: &Key, out: &mut [u8]) {
        match &*self.draws {
            // Binding commutes. If keys had the vectors of labels, a -> b would answer b with a.
            Draws::None => Levels::ALL.draw("key", self.seed, key.bytes(), out),
            Draws::Text(hashes) => hashes.write(&text::features(key.text()), out),
            Draws::Space(frequencies) => frequencies.write(&self.encoder.position(key), out),
            Draws::Embedding(matrix) => matrix.write(&[components(key.bytes())], out),
            Draws::Record(parts) => composition::write_record(parts, key.bytes(), out),
            Draws::Sequence(sides) => composition::write_sequence(sides, key.bytes(), out),
        }
    }

    /// Like [`Embedder::write`], for a continuous key that is already placed.
    pub(crate) fn write_position(&self, position: &[i128], out: &mut [u8]) {
        let Draws::Space(frequencies) = &*self.draws else { unreachable!("a continuous encoder") };
        frequencies.write(position, out);
    }

    pub fn nbytes(&self) -> usize {
        match &*self.draws {
            Draws::None => 0,
            Draws::Text(hashes) => hashes.nbytes(),
            Draws::Space(frequencies) => frequencies.nbytes(),
            Draws::Embedding(matrix) => matrix.nbytes(),
            Draws::Record(parts) | Draws::Sequence(parts) => parts.iter().map(Part::nbytes).sum(),
        }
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

    fn work_each(&self) -> usize {
        self.0.work_each(self.1)
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        self.0.write(&self.1[index], scratch);
        scratch
    }
}
