//! Each loop, written once for every instruction set. `mod.rs` documents the results.
//!
//! Everything here is inlined into a function compiled for the backend. A closure would be
//! compiled without its instructions, so lanes are only touched from `for` loops.

use std::iter::zip;

use super::lanes::Lanes;
use super::table::{cos, sin};

/// The widest register, in bytes. Padded operands are a multiple of it.
pub const BLOCK: usize = 64;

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

#[inline(always)]
pub fn inner_product<L: Lanes>(lanes: L, a: &[i16], b: &[i16]) -> i32 {
    assert_eq!(a.len(), b.len());
    // Four chains of dot products give each other time to finish.
    let (step, mut sums) = (L::WIDTH / 2, [lanes.splat8(0); 4]);
    let (a, b) = (a.chunks_exact(4 * step), b.chunks_exact(4 * step));
    let mut tail = 0;
    for (&a, &b) in zip(a.remainder(), b.remainder()) {
        tail += i32::from(a) * i32::from(b);
    }
    for (a, b) in zip(a, b) {
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum = lanes.dot2(*sum, lanes.load(&a[i * step..]), lanes.load(&b[i * step..]));
        }
    }
    lanes.sum32(lanes.add32(lanes.add32(sums[0], sums[1]), lanes.add32(sums[2], sums[3]))) + tail
}

#[inline(always)]
pub fn energy<L: Lanes>(lanes: L, parts: &[i16]) -> u64 {
    // Two squares come to at most 2^29, so a 32-bit lane takes four steps without a carry.
    let (runs, mut sums) = (parts.chunks_exact(2 * L::WIDTH), lanes.splat8(0));
    let tail: u64 = runs.remainder().iter().map(|&x| i32::from(x).pow(2) as u64).sum();
    let half = lanes.splat64(32);
    for run in runs {
        let mut squares = lanes.splat8(0);
        for parts in run.chunks_exact(L::WIDTH / 2) {
            squares = lanes.dot2(squares, lanes.load(parts), lanes.load(parts));
        }
        let low = lanes.right64(lanes.left64(squares, half), half);
        sums = lanes.add64(sums, lanes.add64(low, lanes.right64(squares, half)));
    }
    let mut words = [0u64; 8];
    lanes.store(&mut words, sums);
    words.iter().sum::<u64>() + tail
}

/// Rows of limbs are padded to a multiple of this: eight of the widest registers.
pub const LIMB_BLOCK: usize = 256;

/// One digit of a coordinate, and the two limbs of every frequency that it is multiplied by.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub high: &'a [u16],
    pub low: &'a [u16],
    pub digit: u16,
    pub negative: bool,
}

#[inline(always)]
pub fn turns<L: Lanes>(lanes: L, phases: &mut [u8], terms: &[Term<'_>]) {
    let (len, mut at) = (4 * L::WIDTH, 0);
    let mut blocks = phases.chunks_exact_mut(len);
    for phases in &mut blocks {
        block_of_turns(lanes, phases, at, terms);
        at += len;
    }
    let (tail, mut last) = (blocks.into_remainder(), [0; LIMB_BLOCK]);
    if !tail.is_empty() {
        block_of_turns(lanes, &mut last[..len], at, terms);
        tail.copy_from_slice(&last[..tail.len()]);
    }
}

/// The four registers of phases from dimension `at` on.
#[inline(always)]
fn block_of_turns<L: Lanes>(lanes: L, phases: &mut [u8], at: usize, terms: &[Term<'_>]) {
    let step = L::WIDTH / 2;
    // Starting at half a phase step makes the last shift round to nearest.
    let mut sums = [lanes.load(&[128u16; 32]); 8];
    for term in terms {
        let (high, low) = (&term.high[at..][..8 * step], &term.low[at..][..8 * step]);
        let (digit, mut products) = (lanes.load(&[term.digit; 32]), sums);
        for (i, product) in products.iter_mut().enumerate() {
            let whole = lanes.low16(lanes.load(&high[i * step..]), digit);
            *product = lanes.add16(whole, lanes.high16(lanes.load(&low[i * step..]), digit));
        }
        if term.negative {
            for (sum, product) in zip(&mut sums, products) {
                *sum = lanes.sub16(*sum, product);
            }
        } else {
            for (sum, product) in zip(&mut sums, products) {
                *sum = lanes.add16(*sum, product);
            }
        }
    }
    for i in 0..4 {
        lanes.store(&mut phases[i * L::WIDTH..], lanes.top_bytes(sums[2 * i], sums[2 * i + 1]));
    }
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
pub fn put_phasors<L: Lanes, const ADDS: bool>(lanes: L, sums: &mut [i16], a: &[u8], b: &[u8]) {
    assert!(a.len() == b.len() && sums.len() == 2 * a.len());
    let phases = zip(a.chunks_exact(L::WIDTH), b.chunks_exact(L::WIDTH));
    for (sums, (x, y)) in zip(sums.chunks_exact_mut(2 * L::WIDTH), phases) {
        let phasors = lanes.phasors(lanes.add8(lanes.load(x), lanes.load(y)));
        for (sums, phasors) in zip(sums.chunks_exact_mut(L::WIDTH / 2), phasors) {
            lanes.store(sums, if ADDS { lanes.add16(lanes.load(sums), phasors) } else { phasors });
        }
    }
    for d in a.len() / L::WIDTH * L::WIDTH..a.len() {
        let phase = a[d].wrapping_add(b[d]);
        for (sum, part) in zip(&mut sums[2 * d..], [cos(phase), sin(phase)]) {
            *sum = if ADDS { *sum } else { 0 } + i16::from(part);
        }
    }
}

#[inline(always)]
pub fn fold_phasors<L: Lanes>(lanes: L, bins: &mut [i32], field: &[i16], a: &[u8], b: &[u8]) {
    assert!(a.len() == b.len() && field.len() == 2 * a.len() && bins.len().is_multiple_of(BLOCK));
    let (period, whole) = (bins.len(), a.len() / BLOCK * BLOCK);
    // Each block of bins is finished before the next, so its sums never wait on memory.
    for (bins, first) in zip(bins.as_chunks_mut::<BLOCK>().0, (0..).step_by(BLOCK)) {
        let (mut sums, mut at) = ([[lanes.splat8(0); 4]; 4], first);
        while at < whole {
            let (a, b, field) =
                (&a[at..][..BLOCK], &b[at..][..BLOCK], &field[2 * at..][..2 * BLOCK]);
            for (i, sums) in sums[..BLOCK / L::WIDTH].iter_mut().enumerate() {
                let d = i * L::WIDTH;
                let phasors = lanes.phasors(lanes.add8(lanes.load(&a[d..]), lanes.load(&b[d..])));
                let field = field[2 * d..].chunks_exact(L::WIDTH / 2);
                for (sum, (field, phasors)) in zip(sums, zip(field, phasors)) {
                    *sum = lanes.dot2(*sum, phasors, lanes.load(field));
                }
            }
            at += period;
        }
        for (bins, &sum) in zip(bins.chunks_exact_mut(L::WIDTH / 4), sums.as_flattened()) {
            lanes.store(bins, sum);
        }
    }
    for (sum, d) in zip(&mut bins[whole % period..], whole..a.len()) {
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
pub fn walsh_products<L: Lanes, const N: usize>(
    lanes: L,
    field: &[u8],
    cues: [&[i8]; N],
) -> [[i32; 16]; N] {
    let (field, rest) = field.as_chunks::<{ 2 * BLOCK }>();
    assert!(rest.is_empty() && cues.iter().all(|cue| cue.len() == 2 * BLOCK * field.len()));
    let mut blocks = [&[][..]; N];
    for (blocks, cue) in zip(&mut blocks, cues) {
        *blocks = &cue.as_chunks::<{ 2 * BLOCK }>().0[..field.len()];
    }
    let mut bins = [[0; 16]; N];
    for register in 0..BLOCK / L::WIDTH {
        // Two blocks a step give each chain of dot products time to finish.
        let (mut sums, at) = ([[lanes.splat8(0); 2]; N], register * L::WIDTH);
        for (step, field) in field.iter().enumerate() {
            let (first, second) = (lanes.load(&field[at..]), lanes.load(&field[at + BLOCK..]));
            for (sums, cue) in zip(&mut sums, blocks) {
                sums[0] = lanes.dot4(sums[0], first, lanes.load(&cue[step][at..]));
                sums[1] = lanes.dot4(sums[1], second, lanes.load(&cue[step][at + BLOCK..]));
            }
        }
        for (bins, [first, second]) in zip(&mut bins, sums) {
            lanes.store(&mut bins[at / 4..], lanes.add32(first, second));
        }
    }
    for bins in &mut bins {
        walsh(lanes, bins);
    }
    bins
}
