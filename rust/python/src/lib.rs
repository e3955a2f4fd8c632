//! `warm._core`: converts arguments, releases the GIL for slow work, and maps errors.

mod algebra;
mod arrays;
mod batch;
mod classifier;
mod codebook;
mod coded;
mod compound;
mod context;
mod encoder;
mod error;
mod factor;
mod field;
mod indexing;
mod matches;
mod memory;
mod metabolism;
mod mnemonic;
mod scalars;
mod sparse;
mod storage;
mod stored;
mod vector;
mod work;

use pyo3::prelude::*;
use warm_core::encode::Encoder;
use warm_core::evidence::{DEFAULT_ERROR_RATE, Standard};
use warm_core::{kernels, parallel, quantized};

use error::Raise;

/// Set how many threads a large batch may use. Results do not depend on it.
#[pyfunction]
fn set_threads(#[pyo3(from_py_with = scalars::count)] count: usize) -> PyResult<()> {
    parallel::set_threads(count).raise()
}

/// How many threads a large batch may use.
#[pyfunction]
fn get_threads() -> usize {
    parallel::threads()
}

/// Force one of `available_kernels()`. Results do not depend on it.
#[pyfunction]
fn set_kernels(name: &str) -> PyResult<()> {
    kernels::choose(name).raise()
}

/// The kernels in use: "avx512", "avx2", "neon" or "scalar".
#[pyfunction]
fn get_kernels() -> &'static str {
    kernels::chosen()
}

/// The kernels that this CPU can run, fastest first.
#[pyfunction]
fn available_kernels() -> Vec<&'static str> {
    kernels::available()
}

/// The dimensions in which recall, with the default settings, answers 99% of the facts.
#[pyfunction]
fn dims_for_recall(facts: u64, values: usize) -> PyResult<u128> {
    let standard = Standard::new(DEFAULT_ERROR_RATE, Encoder::Symbol.default_min_score());
    Ok(warm_core::memory::dims_for_recall(facts, values, standard.raise()?))
}

/// The variance that `quantize(bits)` adds to a field, as a share of its own.
#[pyfunction]
fn rounding_noise(#[pyo3(from_py_with = scalars::bits)] bits: usize) -> PyResult<f64> {
    quantized::check_bits(bits).map(quantized::rounding_noise).raise()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::algebra::{bind, bundle, permute, similarity, unbind};
    #[pymodule_export]
    use super::{
        available_kernels,
        classifier::{Classifier, Landmarks},
        codebook::Codebook,
        coded::Coded,
        context::context_embeddings,
        dims_for_recall,
        encoder::Encoder,
        error::{CapacityWarning, StoreError, VerificationError},
        factor::Factorizer,
        field::Field,
        get_kernels, get_threads,
        matches::{Decoded, Match, Matches},
        memory::Memory,
        metabolism::Upkeep,
        mnemonic::Mnemonics,
        rounding_noise, set_kernels, set_threads,
        sparse::{
            book::SparseCodebook,
            field::BlockField,
            filter::Filter,
            kinds::{BlockVector, SparseVector},
            vectors::IndexSets,
            verbs::{sparse_bind, sparse_bundle, sparse_unbind},
        },
        storage::{Storage, blake3},
        stored::Stored,
        vector::PhaseVector,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
