//! A memory of either kind, as a file or a binding holds it.

use std::sync::Arc;

use super::{Growing, Holographic, Settings};
use crate::encode::Encoder;
use crate::error::ensure;
use crate::journal::{Kind, Stored};
use crate::wire::Reader;
use crate::{Error, Result};

#[derive(Debug)]
pub enum Memory {
    Growing(Growing),
    Holographic(Holographic),
}

/// Evaluates `$body` on whichever kind of memory `$either` holds.
macro_rules! on_either {
    ($either:expr, $memory:ident => $body:expr) => {
        match $either {
            Memory::Growing($memory) => $body,
            Memory::Holographic($memory) => $body,
        }
    };
}

/// Defines a method that gives one kind of memory, and an error for the other.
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
    /// The empty memory that stored settings describe.
    pub(crate) fn empty(settings: &[u8]) -> Result<Self> {
        let mut reader = Reader(settings);
        let (kind, settings) = (reader.byte()?, Settings::unpack(&mut reader)?);
        if kind == Kind::Growing as u8 {
            reader.finish()?;
            return Growing::new(settings).map(Self::Growing);
        }
        let frozen = kind == Kind::Frozen as u8;
        ensure!(frozen || kind == Kind::Holographic as u8, Damaged, "{kind} is no kind of memory");
        Holographic::unpack(settings, reader.0, frozen).map(Self::Holographic)
    }

    as_kind!(growing, &Self, Growing, &Growing, "PhaseVectorMemory");
    as_kind!(growing_mut, &mut Self, Growing, &mut Growing, "PhaseVectorMemory");
    as_kind!(holographic, &Self, Holographic, &Holographic, "HolographicMemory");
    as_kind!(holographic_mut, &mut Self, Holographic, &mut Holographic, "HolographicMemory");

    pub fn stored(&self) -> &dyn Stored {
        on_either!(self, memory => memory)
    }

    pub fn settings(&self) -> &Arc<Settings> {
        on_either!(self, memory => memory.settings())
    }

    pub fn total(&self) -> u64 {
        on_either!(self, memory => memory.total())
    }

    pub fn nbytes(&self) -> usize {
        on_either!(self, memory => memory.nbytes())
    }

    /// About how many dimensions one recall touches.
    pub fn recall_work(&self) -> usize {
        match self {
            Self::Growing(memory) if *memory.settings().encoder() == Encoder::Text => {
                (memory.total() as usize).saturating_mul(64)
            }
            Self::Growing(memory) => memory.settings().embedder.dim,
            Self::Holographic(memory) => memory.recall_work(),
        }
    }

    pub(crate) fn replay(&mut self, records: &[u8]) -> Result<()> {
        on_either!(self, memory => memory.replay(records))
    }
}
