//! `warm._core`: converts arguments, releases the GIL for slow work, and maps errors.

mod algebra;
mod arrays;
mod batch;
mod codebook;
mod encoder;
mod error;
mod factor;
mod field;
mod matches;
mod memory;
mod scalars;
mod vector;
mod work;

use pyo3::prelude::*;
use warm_core::{kernels, parallel};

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

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::algebra::{bind, bundle, permute, similarity, unbind};
    #[pymodule_export]
    use super::{
        available_kernels,
        codebook::Codebook,
        encoder::Encoder,
        error::{CapacityWarning, StoreError, VerificationError},
        factor::Factorizer,
        field::Field,
        get_kernels, get_threads,
        matches::{Match, Matches},
        memory::{Memory, Storage, blake3},
        set_kernels, set_threads,
        vector::PhaseVector,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
