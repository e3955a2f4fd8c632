//! The hot loops, compiled for each instruction set and chosen at run time.
//!
//! `loops` and `matrix` write each loop once over the [`lanes::Lanes`] trait, and one file per instruction
//! set implements the trait. All arithmetic is exact, so every backend gives the same bytes.
//! This is the only module with unsafe code.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;
mod lookup;
mod loops;
mod matrix;
#[cfg(target_arch = "aarch64")]
mod neon;
mod panel;
mod scalar;
mod table;
#[cfg(test)]
mod tests;

#[cfg(target_endian = "big")]
compile_error!("the kernels read bytes as little-endian lanes");

use std::iter::zip;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lanes::Lanes;
pub use lookup::{BIT_TABLE, extend, row_sums};
pub use loops::{BLOCK, LIMB_BLOCK, Term};
pub use matrix::SMALL_LIMIT;
pub use panel::{PANEL, Step};
pub use table::{AMPLITUDE, cos, sin};

use crate::{Error, Result};

/// An instruction set. Each holds a token that only exists if this CPU supports it.
#[derive(Clone, Copy)]
enum Backend {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    Scalar(scalar::Scalar),
}

/// The backends that this CPU can run, fastest first.
static SUPPORTED: LazyLock<Vec<(&str, Backend)>> = LazyLock::new(|| {
    let candidates = [
        #[cfg(target_arch = "x86_64")]
        avx512::Avx512::detect().map(|lanes| ("avx512", Backend::Avx512(lanes))),
        #[cfg(target_arch = "x86_64")]
        avx2::Avx2::detect().map(|lanes| ("avx2", Backend::Avx2(lanes))),
        #[cfg(target_arch = "aarch64")]
        neon::Neon::detect().map(|lanes| ("neon", Backend::Neon(lanes))),
        Some(("scalar", Backend::Scalar(scalar::Scalar))),
    ];
    candidates.into_iter().flatten().collect()
});
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

pub fn available() -> Vec<&'static str> {
    SUPPORTED.iter().map(|&(name, _)| name).collect()
}

pub fn chosen() -> &'static str {
    SUPPORTED[CHOSEN.load(Relaxed)].0
}

/// Forces a backend. It may be called at any time, since all of them agree.
pub fn choose(name: &str) -> Result<()> {
    let names = available();
    let index =
        names.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::Invalid(format!(
                "this CPU has no '{name}' kernels; use one of {}",
                names.join(", ")
            ))
        })?;
    CHOSEN.store(index, Relaxed);
    Ok(())
}

/// Evaluates `$body` with `$lanes` bound to the chosen backend, compiled for its instructions.
macro_rules! dispatch {
    ($lanes:ident => $body:expr) => {
        match SUPPORTED[CHOSEN.load(Relaxed)].1 {
            #[cfg(target_arch = "x86_64")]
            Backend::Avx512($lanes) => $lanes.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Backend::Avx2($lanes) => $lanes.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Backend::Neon($lanes) => $lanes.enable(
                #[inline(always)]
                || $body,
            ),
            Backend::Scalar($lanes) => $lanes.enable(
                #[inline(always)]
                || $body,
            ),
        }
    };
}

/// Compiles a plain loop once per backend, for the compiler to vectorise.
/// Mark the closure `#[inline(always)]`, or it is only compiled for the baseline.
#[inline(always)]
pub fn vectorised<T>(job: impl FnOnce() -> T) -> T {
    dispatch!(lanes => job())
}

/// Sets `out[i]` to `op(a[i], b[i])`, in a loop that the compiler vectorises.
/// Make `op` a `move` closure: what it borrows might change under a store, and is read anew.
#[inline]
pub fn combine<A: Copy, B: Copy, T>(
    out: &mut [T],
    a: &[A],
    b: &[B],
    op: impl Fn(A, B) -> T + Copy,
) {
    assert!(a.len() == out.len() && b.len() == out.len());
    dispatch!(lanes => {
        #[expect(clippy::redundant_locals, reason = "no store can change a copy of its own")]
        let op = op;
        for (out, (&a, &b)) in zip(out, zip(a, b)) {
            *out = op(a, b);
        }
    })
}

/// The same for one operand.
#[inline]
pub fn map<A: Copy, T>(out: &mut [T], items: &[A], op: impl Fn(A) -> T + Copy) {
    combine(
        out,
        items,
        items,
        #[inline(always)]
        move |item, _| op(item),
    );
}

/// Two 16-bit numbers that are read as one lane, so that nothing moves between lanes.
#[inline(always)]
pub fn halves(lane: i32) -> [i32; 2] {
    [lane << 16 >> 16, lane >> 16]
}

/// Fills `out` from eight SFC64 generators in turn, given each one's three words of state.
pub fn generate(out: &mut [u8], seeds: &[[u8; BLOCK]; 3]) {
    dispatch!(lanes => loops::generate(lanes, out, seeds))
}

/// The sum of `cos(a[d] - b[d])`. Exact up to 2^24 dimensions.
pub fn cosine_sum(a: &[u8], b: &[u8]) -> i32 {
    dispatch!(lanes => loops::cosine_sum(lanes, a, b))
}

/// The sum of `a[i] * b[i]`, which callers prove to fit.
pub fn inner_product(a: &[i16], b: &[i16]) -> i32 {
    dispatch!(lanes => loops::inner_product(lanes, a, b))
}

/// The sum of the squares of `parts`, each of which is within `±2^14`.
pub fn energy(parts: &[i16]) -> u64 {
    dispatch!(lanes => loops::energy(lanes, parts))
}

/// Sums each term's `digit * (high + low / 2^16)`, rounded down, as a fraction of a turn in 16
/// bits, and writes the nearest phase.
pub fn turns(phases: &mut [u8], terms: &[Term<'_>]) {
    dispatch!(lanes => loops::turns(lanes, phases, terms))
}

/// Asks the CPU to start fetching `data` into its cache.
#[inline(always)]
pub fn prefetch<T: ?Sized>(data: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(data)).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 CPU has SSE, and a prefetch reads nothing.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(data).cast::<i8>().wrapping_add(offset))
        };
    }
    let _ = data;
}

/// Asks Linux to map a large block in huge pages, as NumPy does. It takes 512 times fewer faults.
#[inline]
pub fn prefer_huge_pages(block: &mut [u8]) {
    #[cfg(target_os = "linux")]
    if block.len() >= 1 << 22 {
        // This is a multiple of every size of page.
        let skipped = block.as_ptr().addr().wrapping_neg() % (1 << 16);
        let pages = &mut block[skipped..];
        // SAFETY: the range is ours, and this advice changes no contents. It may fail harmlessly.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
    let _ = block;
}

/// Writes the cosines of `phases` to the first half of `planes`, and the sines to the second.
pub fn phasor_planes(planes: &mut [i8], phases: &[u8]) {
    dispatch!(lanes => loops::phasor_planes(lanes, planes, phases))
}

/// Sets the pair `pairs[2d], pairs[2d + 1]` to the phasor of `a[d] + b[d]`.
pub fn write_phasors(pairs: &mut [i16], a: &[u8], b: &[u8]) {
    dispatch!(lanes => loops::put_phasors::<_, false>(lanes, pairs, a, b))
}

/// Adds the phasor of `a[d] + b[d]` to the pair `sums[2d], sums[2d + 1]`.
/// Sums that start at zero have room for 258 calls.
pub fn add_phasors(sums: &mut [i16], a: &[u8], b: &[u8]) {
    dispatch!(lanes => loops::put_phasors::<_, true>(lanes, sums, a, b))
}

/// Sets bin `d mod bins.len()` to the sum of the inner products of `field`'s pair `d` with the
/// phasor of `a[d] + b[d]`. The bins are a multiple of [`BLOCK`]; callers prove that sums fit.
pub fn fold_phasors(bins: &mut [i32], field: &[i16], a: &[u8], b: &[u8]) {
    dispatch!(lanes => loops::fold_phasors(lanes, bins, field, a, b))
}

/// The Walsh-Hadamard transform in natural order, of a power of two of values, 16 at least.
pub fn walsh(values: &mut [i32]) {
    dispatch!(lanes => loops::walsh(lanes, values))
}

/// For each cue and 16 Walsh rows, the sum of `field[i] * cue[i]` under the sign at `i / 4`.
/// Lengths are a multiple of twice [`BLOCK`], and no byte of `field` is over 127.
pub fn walsh_products<const N: usize>(field: &[u8], cues: [&[i8]; N]) -> [[i32; 16]; N] {
    dispatch!(lanes => loops::walsh_products(lanes, field, cues))
}

/// The inner product of each of `probes` with each of `rows`, probe by probe. Both hold rows of
/// `width`, a multiple of [`BLOCK`]. Probes lie in `0..=2 * SMALL_LIMIT`, rows in `±SMALL_LIMIT`.
pub fn small_products(out: &mut [i32], probes: &[u8], rows: &[i8], width: usize) {
    dispatch!(lanes => matrix::small_products(lanes, out, probes, rows, width))
}

/// Packs the `indices` that are over `last` together, with zeros to fill the last register, lets
/// `change` work on them, and puts them back. A backend that cannot pack only returns false.
pub fn change_over(indices: &mut [u16], last: u16, change: &dyn Fn(&mut [u16])) -> bool {
    dispatch!(lanes => lanes.change_over(indices, last, change))
}

/// The inner product of each of `keys` with each row of `panel`, whose entries are at most 127.
/// A key has four parts for each step of the panel.
pub fn panel_products(out: &mut [[i32; PANEL]], panel: &[Step], keys: &[[i8; 4]]) {
    dispatch!(lanes => panel::panel_products(lanes, out, panel, keys))
}

/// The bit of `table` at each of `indices`, 64 to a word, if this backend can hold the table in
/// registers. That takes half the time of [`row_sums`].
pub fn test_bits(table: &[u8; BIT_TABLE], indices: &[u16]) -> Option<Vec<u64>> {
    dispatch!(lanes => lanes.test_bits(table, indices))
}
