//! The integer core of WARM. `docs/spec.md` defines every result computed here.
//!
//! Modules depend one way: kernels, then the algebra, encoders, the journal and memories.

pub mod atom;
pub mod buffer;
pub mod classify;
pub mod codebook;
pub mod coded;
pub mod context;
pub mod decode;
pub mod direction;
pub mod encode;
pub mod error;
pub mod evidence;
pub mod factor;
pub mod field;
mod fixed;
pub mod hash;
pub mod journal;
pub mod kernels;
pub mod memory;
pub mod mnemonic;
mod packed;
pub mod parallel;
pub mod phase;
pub mod probe;
pub mod quantized;
mod quick;
pub mod sparse;
pub mod spread;
mod tally;
mod wire;
mod wrapping;

pub use error::{Error, Result};
