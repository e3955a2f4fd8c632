//! A memory of any kind, as a file or a binding holds it.

use std::ops::Range;
use std::sync::Arc;

use super::{Growing, Holographic, Keys, Settings, ShardLoad};
use crate::classify::Classifier;
use crate::coded::Coded;
use crate::evidence::{Ask, Ranking};
use crate::mnemonic::Mnemonics;
use crate::sparse::filter::Filter;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub enum Memory {
    Growing(Growing),
    Holographic(Holographic),
    Coded(Arc<Coded>),
    Filter(Filter),
    Mnemonics(Mnemonics),
    Classifier(Classifier),
}

/// Evaluates `$body` on whichever kind of memory `$any` holds.
macro_rules! on_any {
    ($any:expr, $memory:ident => $body:expr) => {
        match $any {
            Memory::Growing($memory) => $body,
            Memory::Holographic($memory) => $body,
            Memory::Coded($memory) => $body,
            Memory::Filter($memory) => $body,
            Memory::Mnemonics($memory) => $body,
            Memory::Classifier($memory) => $body,
        }
    };
}

/// Defines a method that gives one kind of memory, and an error for the others.
macro_rules! as_kind {
    ($method:ident, $receiver:ty, $kind:ident, $result:ty, $name:literal) => {
        pub fn $method(self: $receiver) -> Result<$result> {
            match self {
                Self::$kind(memory) => Ok(memory),
                _ => Err(Error::WrongKind(concat!("this needs a ", $name).into())),
            }
        }
    };
}

impl Memory {
    as_kind!(growing, &Self, Growing, &Growing, "PhaseVectorMemory");
    as_kind!(growing_mut, &mut Self, Growing, &mut Growing, "PhaseVectorMemory");
    as_kind!(holographic, &Self, Holographic, &Holographic, "HolographicMemory");
    as_kind!(holographic_mut, &mut Self, Holographic, &mut Holographic, "HolographicMemory");
    as_kind!(filter, &Self, Filter, &Filter, "bundle");
    as_kind!(filter_mut, &mut Self, Filter, &mut Filter, "bundle");
    as_kind!(mnemonics, &Self, Mnemonics, &Mnemonics, "Mnemonic");
    as_kind!(mnemonics_mut, &mut Self, Mnemonics, &mut Mnemonics, "Mnemonic");
    as_kind!(classifier, &Self, Classifier, &Classifier, "PhaseClassifier");

    /// The settings of a memory that recalls from cues.
    pub fn settings(&self) -> Result<&Arc<Settings>> {
        match self {
            Self::Growing(memory) => Ok(memory.settings()),
            _ => self.holographic().map(Holographic::settings),
        }
    }

    pub fn total(&self) -> u64 {
        on_any!(self, memory => memory.total())
    }

    pub fn nbytes(&self) -> usize {
        on_any!(self, memory => memory.nbytes())
    }

    /// About how many dimensions one recall touches.
    pub fn recall_work(&self) -> usize {
        match self {
            Self::Growing(memory) if memory.settings().encoder().is_scanned() => {
                (memory.total() as usize).saturating_mul(64)
            }
            Self::Growing(memory) => memory.settings().embedder.dim,
            _ => self.holographic().map_or(0, Holographic::recall_work),
        }
    }

    pub fn shards(&self) -> Result<Vec<ShardLoad>> {
        match self {
            Self::Growing(memory) => Ok(memory.shards()),
            _ => self.holographic()?.load().map(|load| vec![load]),
        }
    }

    /// The answers to each of `cues[range]`.
    pub fn rank(&self, cues: &Keys, range: Range<usize>, ask: Ask) -> Result<Vec<Ranking>> {
        match (self, cues) {
            (Self::Growing(memory), Keys::Plain(cues)) => Ok(memory.rank(&cues[range], ask)),
            _ => self.holographic()?.rank(cues, range, ask),
        }
    }
}
