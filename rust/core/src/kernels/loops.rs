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
const PARTIAL_STEPS: usize = 36;

#[inline(always)]
pub fn generate<L: Lanes>(lanes: L, out: &mut [u8], seeds: &[[u8; BLOCK]; 3]) {
    let mut states = [[lanes.splat8(0); 4]; 4];
    for (i, state) in states[..BLOCK / L::WIDTH].iter_mut().enumerate() {
        for (word, seed) in zip(state, seeds) {
            *word = lanes.load(&seed[i * L::WIDTH..]);
        }
    }
    let (blocks, tail) = out.as_chunks_mut();
    for block in blocks {
        *block = next_block(lanes, &mut states);
    }
    tail.copy_from_slice(&next_block(lanes, &mut states)[..tail.len()]);
}

/// One step of Chris Doty-Humphrey's SFC64 in each lane. A state is three words and a counter.
#[inline(always)]
fn next_block<L: Lanes>(lanes: L, states: &mut [[L::Vector; 4]; 4]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    for (out, state) in zip(block.chunks_exact_mut(L::WIDTH), states) {
        let [a, b, c, counter] = *state;
        let word = lanes.add64(lanes.add64(a, b), counter);
        let rotated =
            lanes.xor(lanes.left64(c, lanes.splat64(24)), lanes.right64(c, lanes.splat64(40)));
        *state = [
            lanes.xor(b, lanes.right64(b, lanes.splat64(11))),
            lanes.add64(c, lanes.left64(c, lanes.splat64(3))),
            lanes.add64(rotated, word),
            lanes.add64(counter, lanes.splat64(1)),
        ];
        lanes.store(out, word);
    }
    block
}

#[inline(always)]
pub fn cosine_sum<L: Lanes>(lanes: L, a: &[u8], b: &[u8]) -> i32 {
    assert_eq!(a.len(), b.len());
    let (zero, ones, whole) = (lanes.splat8(0), lanes.splat8(1), a.len() / L::WIDTH * L::WIDTH);
    let mut sums = zero;
    // A 16-bit lane takes two cosines a step, so it has room for 129 steps.
    for (a, b) in zip(a[..whole].chunks(128 * L::WIDTH), b.chunks(128 * L::WIDTH)) {
        let mut partial = [zero; 2];
        for (x, y) in zip(a.chunks_exact(L::WIDTH), b.chunks_exact(L::WIDTH)) {
            let cosines = lanes.cos(lanes.sub8(lanes.load(x), lanes.load(y)));
            // Taking turns gives each chain of dot products time to finish.
            partial = [partial[1], lanes.dot_partial(partial[0], ones, cosines)];
        }
        sums = lanes.add_partial(lanes.add_partial(sums, partial[0]), partial[1]);
    }
    let tail = zip(&a[whole..], &b[whole..]).map(|(x, y)| i32::from(cos(x.wrapping_sub(*y))));
    lanes.sum32(sums) + tail.sum::<i32>()
}

/// One digit of a coordinate, and the two limbs of every frequency that it is multiplied by.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub high: &'a [[u16; BLOCK]],
    pub low: &'a [[u16; BLOCK]],
    pub digit: u16,
    pub negative: bool,
}

#[inline(always)]
pub fn turns<L: Lanes>(lanes: L, phases: &mut [u8], terms: &[Term<'_>]) {
    let (blocks, tail) = phases.as_chunks_mut();
    for (block, phases) in blocks.iter_mut().enumerate() {
        *phases = block_of_turns(lanes, block, terms);
    }
    if !tail.is_empty() {
        tail.copy_from_slice(&block_of_turns(lanes, blocks.len(), terms)[..tail.len()]);
    }
}

#[inline(always)]
fn block_of_turns<L: Lanes>(lanes: L, block: usize, terms: &[Term<'_>]) -> [u8; BLOCK] {
    let step = L::WIDTH / 2;
    // Starting at half a phase step makes the last shift round to nearest.
    let mut sums = [lanes.load(&[128u16; 32]); 8];
    for term in terms {
        let (high, low, digit) =
            (&term.high[block], &term.low[block], lanes.load(&[term.digit; 32]));
        for (i, sum) in sums[..BLOCK / step].iter_mut().enumerate() {
            let whole = lanes.low16(lanes.load(&high[i * step..]), digit);
            let product = lanes.add16(whole, lanes.high16(lanes.load(&low[i * step..]), digit));
            *sum =
                if term.negative { lanes.sub16(*sum, product) } else { lanes.add16(*sum, product) };
        }
    }
    let mut turns = [0u16; BLOCK];
    for (turns, sum) in zip(turns.chunks_exact_mut(step), sums) {
        lanes.store(turns, sum);
    }
    let mut phases = [0; BLOCK];
    for (phase, turn) in zip(&mut phases, &turns) {
        *phase = (turn >> 8) as u8;
    }
    phases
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
    // Two stages at a time halve the passes over memory.
    let mut stride = step;
    while 4 * stride <= values.len() {
        for group in values.chunks_mut(4 * stride) {
            let (front, back) = group.split_at_mut(2 * stride);
            let ((a, b), (c, d)) = (front.split_at_mut(stride), back.split_at_mut(stride));
            let front = zip(a.chunks_exact_mut(step), b.chunks_exact_mut(step));
            for ((a, b), (c, d)) in
                zip(front, zip(c.chunks_exact_mut(step), d.chunks_exact_mut(step)))
            {
                let [w, x] = butterfly(lanes, lanes.load(a), lanes.load(b));
                let [y, z] = butterfly(lanes, lanes.load(c), lanes.load(d));
                let ([w, y], [x, z]) = (butterfly(lanes, w, y), butterfly(lanes, x, z));
                lanes.store(a, w);
                lanes.store(b, x);
                lanes.store(c, y);
                lanes.store(d, z);
            }
        }
        stride *= 4;
    }
    let (low, high) = values.split_at_mut(stride);
    for (low, high) in zip(low.chunks_exact_mut(step), high.chunks_exact_mut(step)) {
        let [sum, difference] = butterfly(lanes, lanes.load(low), lanes.load(high));
        lanes.store(low, sum);
        lanes.store(high, difference);
    }
}

#[inline(always)]
fn butterfly<L: Lanes>(lanes: L, a: L::Vector, b: L::Vector) -> [L::Vector; 2] {
    [lanes.add32(a, b), lanes.sub32(a, b)]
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
        for step in 0..PARTIAL_STEPS.min((width - start) / L::WIDTH) {
            let at = start + step * L::WIDTH;
            for (p, partial) in partial.iter_mut().enumerate() {
                // SAFETY: a whole register follows `at` within `width`, and by the asserts above
                // each probe and row is that long.
                let probe = unsafe { load_unchecked::<L, _>(probes, p * width + at) };
                for r in 0..R {
                    // SAFETY: as above.
                    let row = unsafe { load_unchecked::<L, _>(rows[r], at) };
                    partial[r] = lanes.dot_partial(partial[r], probe, row);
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
unsafe fn load_unchecked<L: Lanes, T: bytemuck::Pod>(bytes: &[T], at: usize) -> L::Vector {
    // SAFETY: the caller's promise, and any bytes are a valid vector.
    unsafe { bytes.as_ptr().add(at).cast::<L::Vector>().read_unaligned() }
}
