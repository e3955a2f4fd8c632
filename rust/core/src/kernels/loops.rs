//! Each loop, written once for every instruction set. `mod.rs` documents the results.
//!
//! Everything here is inlined into a function compiled for the backend. A closure would be
//! compiled without its instructions, so lanes are only touched from `for` loops.

use std::iter::zip;

use super::lanes::Lanes;
use super::table::{cos, sin};

/// The widest register, in bytes. Padded operands are a multiple of it.
pub const BLOCK: usize = 64;

/// The magnitude of the operands of `small_products`.
pub const SMALL_LIMIT: u8 = 15;
/// A 16-bit lane takes two products of up to 30 * 15 a step, so it has room for 36 steps.
const PARTIAL_STEPS: usize = 32;

#[inline(always)]
pub fn cosine_sum<L: Lanes>(lanes: L, a: &[u8], b: &[u8]) -> i32 {
    assert_eq!(a.len(), b.len());
    let (a, b) = (a.chunks_exact(L::WIDTH), b.chunks_exact(L::WIDTH));
    let mut tail = 0;
    for (x, y) in zip(a.remainder(), b.remainder()) {
        tail += i32::from(cos(x.wrapping_sub(*y)));
    }
    let (mut sums, ones) = (lanes.splat8(0), lanes.splat8(1));
    for (x, y) in zip(a, b) {
        sums = lanes.dot4(sums, ones, lanes.cos(lanes.sub8(lanes.load(x), lanes.load(y))));
    }
    lanes.sum32(sums) + tail
}

#[inline(always)]
pub fn phasor_planes<L: Lanes>(lanes: L, planes: &mut [i8], phases: &[u8]) {
    assert_eq!(planes.len(), 2 * phases.len());
    let (real, imaginary) = planes.split_at_mut(phases.len());
    let planes = zip(real.chunks_exact_mut(L::WIDTH), imaginary.chunks_exact_mut(L::WIDTH));
    for ((real, imaginary), phases) in zip(planes, phases.chunks_exact(L::WIDTH)) {
        let [cos, sin] = lanes.cos_sin(lanes.load(phases));
        lanes.store(real, cos);
        lanes.store(imaginary, sin);
    }
    for d in phases.len() / L::WIDTH * L::WIDTH..phases.len() {
        (real[d], imaginary[d]) = (cos(phases[d]), sin(phases[d]));
    }
}

#[inline(always)]
pub fn add_phasors<L: Lanes>(lanes: L, sums: &mut [i16], a: &[u8], b: &[u8]) {
    assert!(a.len() == b.len() && sums.len() == 2 * a.len());
    let phases = zip(a.chunks_exact(L::WIDTH), b.chunks_exact(L::WIDTH));
    for (sums, (x, y)) in zip(sums.chunks_exact_mut(2 * L::WIDTH), phases) {
        let phasors = lanes.phasors(lanes.add8(lanes.load(x), lanes.load(y)));
        for (sums, phasors) in zip(sums.chunks_exact_mut(L::WIDTH / 2), phasors) {
            lanes.store(sums, lanes.add16(lanes.load(sums), phasors));
        }
    }
    for d in a.len() / L::WIDTH * L::WIDTH..a.len() {
        let phase = a[d].wrapping_add(b[d]);
        sums[2 * d] += i16::from(cos(phase));
        sums[2 * d + 1] += i16::from(sin(phase));
    }
}

#[inline(always)]
pub fn fold_phasors<L: Lanes>(lanes: L, bins: &mut [i32], field: &[i16], a: &[u8], b: &[u8]) {
    assert!(a.len() == b.len() && field.len() == 2 * a.len() && bins.len().is_multiple_of(BLOCK));
    bins.fill(0);
    let phases = zip(a.chunks_exact(L::WIDTH), b.chunks_exact(L::WIDTH));
    let mut bin = 0;
    for (field, (x, y)) in zip(field.chunks_exact(2 * L::WIDTH), phases) {
        let phasors = lanes.phasors(lanes.add8(lanes.load(x), lanes.load(y)));
        let sums = bins[bin..bin + L::WIDTH].chunks_exact_mut(L::WIDTH / 4);
        for (sums, (field, phasors)) in zip(sums, zip(field.chunks_exact(L::WIDTH / 2), phasors)) {
            lanes.store(sums, lanes.dot2(lanes.load(sums), phasors, lanes.load(field)));
        }
        bin += L::WIDTH;
        if bin == bins.len() {
            bin = 0;
        }
    }
    for (sum, d) in zip(&mut bins[bin..], a.len() / L::WIDTH * L::WIDTH..a.len()) {
        let phase = a[d].wrapping_add(b[d]);
        *sum += i32::from(field[2 * d]) * i32::from(cos(phase))
            + i32::from(field[2 * d + 1]) * i32::from(sin(phase));
    }
}

#[inline(always)]
pub fn walsh<L: Lanes>(lanes: L, values: &mut [i32]) {
    assert!(values.len().is_power_of_two() && values.len() >= 16);
    let step = L::WIDTH / 4;
    for register in values.chunks_exact_mut(step) {
        lanes.store(register, lanes.walsh(lanes.load(register)));
    }
    let mut half = step;
    while half < values.len() {
        for pair in values.chunks_mut(2 * half) {
            let (low, high) = pair.split_at_mut(half);
            for (low, high) in zip(low.chunks_exact_mut(step), high.chunks_exact_mut(step)) {
                let (a, b) = (lanes.load(low), lanes.load(high));
                lanes.store(low, lanes.add32(a, b));
                lanes.store(high, lanes.sub32(a, b));
            }
        }
        half *= 2;
    }
}

#[inline(always)]
pub fn walsh_products<L: Lanes>(lanes: L, field: &[u8], cue: &[i8]) -> [i32; 16] {
    assert!(field.len() == cue.len() && field.len().is_multiple_of(2 * BLOCK));
    // Two blocks a step give each chain of dot products time to finish.
    let mut sums = [lanes.splat8(0); 8];
    let registers = BLOCK / L::WIDTH;
    for (field, cue) in zip(field.chunks_exact(2 * BLOCK), cue.chunks_exact(2 * BLOCK)) {
        for (i, sum) in sums[..2 * registers].iter_mut().enumerate() {
            let at = i * L::WIDTH;
            *sum = lanes.dot4(*sum, lanes.load(&field[at..]), lanes.load(&cue[at..]));
        }
    }
    let mut bins = [0; 16];
    for (i, bins) in bins.chunks_exact_mut(L::WIDTH / 4).enumerate() {
        lanes.store(bins, lanes.add32(sums[i], sums[i + registers]));
    }
    walsh(lanes, &mut bins);
    bins
}

#[inline(always)]
pub fn small_products<L: Lanes>(
    lanes: L,
    out: &mut [i32],
    probes: &[u8],
    rows: &[i8],
    width: usize,
) {
    assert!(width.is_multiple_of(BLOCK));
    assert_eq!(out.len(), probes.len() / width * (rows.len() / width));
    // A tile's sums and operands must stay in registers. AVX2 has 16 of them, the others 32.
    if L::WIDTH == 32 {
        tiles::<L, 3>(lanes, out, probes, rows, width);
    } else {
        tiles::<L, 4>(lanes, out, probes, rows, width);
    }
}

#[inline(always)]
fn tiles<L: Lanes, const SIDE: usize>(
    lanes: L,
    out: &mut [i32],
    probes: &[u8],
    rows: &[i8],
    width: usize,
) {
    let (probe_count, row_count) = (probes.len() / width, rows.len() / width);
    for first in (0..row_count).step_by(SIDE) {
        // The last tile repeats the last row where it runs out, and drops those sums.
        let tile_rows: [&[i8]; SIDE] =
            std::array::from_fn(|r| &rows[(first + r).min(row_count - 1) * width..][..width]);
        let kept = SIDE.min(row_count - first);
        let mut probe = 0;
        while probe < probe_count {
            let (rest, mut sums) = (&probes[probe * width..], [[0; SIDE]; SIDE]);
            let taken = if probe + SIDE <= probe_count {
                sums = tile::<L, SIDE, SIDE>(lanes, rest, tile_rows);
                SIDE
            } else {
                [sums[0]] = tile::<L, 1, SIDE>(lanes, rest, tile_rows);
                1
            };
            for sums in &sums[..taken] {
                out[probe * row_count + first..][..kept].copy_from_slice(&sums[..kept]);
                probe += 1;
            }
        }
    }
}

/// The inner products of the first `P` of `probes` with `R` rows.
#[inline(always)]
fn tile<L: Lanes, const P: usize, const R: usize>(
    lanes: L,
    probes: &[u8],
    rows: [&[i8]; R],
) -> [[i32; R]; P] {
    let (width, zero) = (rows[0].len(), lanes.splat8(0));
    assert!(width.is_multiple_of(L::WIDTH) && probes.len() >= P * width);
    assert!(rows.iter().all(|row| row.len() == width));
    let mut sums = [[zero; R]; P];
    for start in (0..width).step_by(PARTIAL_STEPS * L::WIDTH) {
        let mut partial = [[zero; R]; P];
        for at in (start..width.min(start + PARTIAL_STEPS * L::WIDTH)).step_by(L::WIDTH) {
            for (p, partial) in partial.iter_mut().enumerate() {
                // SAFETY: `at` is a multiple of the register width below `width`, so by the
                // asserts above a whole register follows it in each probe.
                let probe = lanes.load(unsafe { register::<L, _>(probes, p * width + at) });
                for (partial, row) in zip(partial, rows) {
                    // SAFETY: likewise in each row.
                    let row = lanes.load(unsafe { register::<L, _>(row, at) });
                    *partial = lanes.dot_partial(*partial, probe, row);
                }
            }
        }
        for (sum, &partial) in zip(sums.as_flattened_mut(), partial.as_flattened()) {
            *sum = lanes.add_partial(*sum, partial);
        }
    }
    let mut totals = [[0; R]; P];
    for (total, &sum) in zip(totals.as_flattened_mut(), sums.as_flattened()) {
        *total = lanes.sum32(sum);
    }
    totals
}

/// Bounds checks in the matrix product's inner loop would cost as much as its arithmetic.
///
/// # Safety
/// `bytes` must hold `L::WIDTH` items from `at` on.
#[inline(always)]
unsafe fn register<L: Lanes, T>(bytes: &[T], at: usize) -> &[T] {
    // SAFETY: the caller's promise.
    unsafe { bytes.get_unchecked(at..at + L::WIDTH) }
}
