//! Keys or cues as a memory takes them.

use std::sync::Arc;

use crate::Result;
use crate::encode::{Embedder, Encoded, Key};
use crate::journal::Action;
use crate::phase::{Levels, Phases, Rows, Selected, is_two_level};

/// More vectors than this are encoded again each time, in place of being kept.
const KEPT_BYTES: usize = 1 << 28;

/// Only a holographic memory takes ready vectors.
pub enum Keys {
    Plain(Vec<Key>),
    Vectors(Arc<Phases>),
}

impl Keys {
    pub fn count(&self) -> usize {
        match self {
            Self::Plain(keys) => keys.len(),
            Self::Vectors(vectors) => vectors.count(),
        }
    }

    /// Whether the keys, going by the first, have the doubled crosstalk of two levels.
    pub fn two_level(&self) -> bool {
        matches!(self, Self::Vectors(keys) if keys.count() > 0 && is_two_level(keys.get(0)))
    }

    pub(super) fn with_rows<T>(&self, embedder: &Embedder, job: impl FnOnce(&dyn Rows) -> T) -> T {
        match self {
            Self::Plain(keys) => job(&Encoded(embedder, keys)),
            Self::Vectors(vectors) => job(&**vectors),
        }
    }

    /// Like `with_rows`, for the keys at `indices` and a job that reads each many times.
    pub(super) fn with_kept<T>(
        &self,
        embedder: &Embedder,
        indices: &[usize],
        job: impl FnOnce(&dyn Rows) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Plain(keys) if indices.len() * embedder.dim <= KEPT_BYTES => {
                let write = |at: usize, out: &mut [u8]| embedder.write(&keys[indices[at]], out);
                job(&Phases::build(indices.len(), embedder.dim, Levels::ALL, write)?)
            }
            _ => self.with_rows(embedder, |keys| job(&Selected(keys, indices))),
        }
    }

    /// Key `index` as the journal has it.
    pub fn bytes(&self, index: usize) -> &[u8] {
        match self {
            Self::Plain(keys) => keys[index].bytes(),
            Self::Vectors(vectors) => vectors.get(index),
        }
    }

    /// How the journal adds or removes a fact with such a key.
    pub(super) fn action(&self, adds: bool) -> Action {
        match (self, adds) {
            (Self::Plain(_), true) => Action::Add,
            (Self::Plain(_), false) => Action::Remove,
            (Self::Vectors(_), true) => Action::AddVector,
            (Self::Vectors(_), false) => Action::RemoveVector,
        }
    }
}
