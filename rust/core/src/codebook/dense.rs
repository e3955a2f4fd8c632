//! Shortlists for a codebook of arbitrary vectors, by a matrix product of small integers.
//!
//! Operands of five bits let AVX2 add products in 16-bit lanes, which doubles its rate. The
//! shortlist is then scored exactly, so the rounding here reaches no reported score.

use std::iter::zip;
use std::ops::Range;

use crate::buffer::Buffer;
use crate::direction::quick_phases;
use crate::kernels::{self, BLOCK, SMALL_LIMIT, halves, vectorised};
use crate::phase::Rows;
use crate::probe::Probe;
use crate::{Result, parallel};

/// Keeps a blend's sums within what [`quick_phases`] takes.
pub const BLEND_WEIGHT: i16 = 900;

/// Unbound probes are multiplied in groups of about this many bytes, which stay in cache.
const GROUP_BYTES: usize = 400_000;
/// So many probes are a whole number of tiles on every backend.
pub(super) const WHOLE_TILES: usize = 12;

/// A codebook's cosines and sines at amplitude 15.
#[derive(Debug)]
pub struct Sketch {
    rows: Buffer<i8>,
    /// What each row's product gains because probes are raised by 15 to make them unsigned.
    offsets: Vec<i32>,
    pub width: usize,
}

impl Sketch {
    pub fn new(book: &dyn Rows) -> Result<Self> {
        let dim = book.dim();
        // An odd number of cache lines a row keeps the rows of a tile in different cache sets.
        let width = ((2 * dim).div_ceil(BLOCK) | 1) * BLOCK;
        let mut rows = Buffer::scratch_matrix(book.count(), width)?;
        parallel::fill_heavy_rows(&mut rows, width, 2, |index, row| {
            let ((parts, padding), mut planes) =
                (row.split_at_mut(2 * dim), Buffer::scratch(2 * dim));
            kernels::phasor_planes(&mut planes, book.row(index, &mut Buffer::scratch(dim)));
            kernels::map(parts, &planes, |part| ((i16::from(part) * 121 + 512) >> 10) as i8);
            padding.fill(0);
        });
        let mut offsets = vec![0; book.count()];
        kernels::small_products(&mut offsets, &vec![SMALL_LIMIT; width], &rows, width);
        Ok(Self { rows, offsets, width })
    }

    /// Each entry's cosines, sines and padding, `width` in all.
    pub fn rows(&self) -> &[i8] {
        &self.rows
    }

    /// The phases of the sum of a few entries, whose weights add up to at most [`BLEND_WEIGHT`].
    pub fn blend(&self, weights: &[(usize, i16)], sums: &mut [i16], phases: &mut [u8]) {
        self.sum(weights, sums);
        quick_phases(sums, phases);
    }

    /// The same for any number of entries, with weights from -127 to 127.
    pub fn blend_many(&self, weights: &[(usize, i16)], phases: &mut [u8]) {
        let (mut sums, mut totals) = (vec![0; 2 * phases.len()], vec![0i32; 2 * phases.len()]);
        for few in weights.chunks(16) {
            self.sum(few, &mut sums);
            zip(&mut totals, &sums)
                .for_each(|(total, &sum)| *total = total.saturating_add(sum.into()));
        }
        let peak = totals.iter().fold(1, |peak, total| peak | total.unsigned_abs()).ilog2();
        let (up, down) = (12u32.saturating_sub(peak), peak.saturating_sub(12));
        zip(&mut sums, totals).for_each(|(sum, total)| *sum = (total << up >> down) as i16);
        quick_phases(&sums, phases);
    }

    /// The sum of entries whose weights add up to at most 2,048: real parts, then imaginary.
    pub(super) fn sum(&self, weights: &[(usize, i16)], sums: &mut [i16]) {
        const CHUNK: usize = 256;
        let (chunks, tail) = sums.as_chunks_mut::<CHUNK>();
        let whole = chunks.len() * CHUNK;
        vectorised(
            #[inline(always)]
            || {
                for (out, first) in zip(chunks, (0..).step_by(CHUNK)) {
                    // A chunk of its own stays in registers.
                    let mut sums = [0; CHUNK];
                    self.add(weights, first, &mut sums);
                    *out = sums;
                }
                tail.fill(0);
                self.add(weights, whole, tail);
            },
        );
    }

    #[inline(always)]
    fn add(&self, weights: &[(usize, i16)], first: usize, sums: &mut [i16]) {
        for &(index, weight) in weights {
            let row = &self.rows[index * self.width + first..][..sums.len()];
            for (sum, &part) in zip(&mut *sums, row) {
                *sum += weight * i16::from(part);
            }
        }
    }

    /// What `judge` makes of the rough scores of each of `part`, whose probes `write` gives.
    #[inline]
    pub fn map<T>(
        &self,
        part: Range<usize>,
        mut write: impl FnMut(usize, &mut [u8]),
        mut judge: impl FnMut(usize, &[i32]) -> T,
    ) -> Vec<T> {
        let (width, count) = (self.width, self.offsets.len());
        let group = (GROUP_BYTES / width.max(4 * count) / WHOLE_TILES).max(1) * WHOLE_TILES;
        let group = group.min(part.len().max(1));
        // Padding may hold anything, since it meets the rows' zeros.
        let (mut probes, mut rough) =
            (Buffer::scratch(group * width), Buffer::scratch(group * count));
        let mut results = Vec::with_capacity(part.len());
        for start in part.clone().step_by(group) {
            let cues = start..part.end.min(start + group);
            zip(cues.clone(), probes.chunks_mut(width)).for_each(|(index, out)| write(index, out));
            self.score(&probes[..cues.len() * width], &mut rough[..cues.len() * count]);
            results
                .extend(zip(cues, rough.chunks(count)).map(|(index, rough)| judge(index, rough)));
        }
        results
    }

    /// Rough scores of every entry for each of `probes`, as [`Rotor::unbind`] wrote them.
    pub fn score(&self, probes: &[u8], scores: &mut [i32]) {
        self.score_first(self.offsets.len(), probes, scores);
    }

    /// The same for only the first `count` entries.
    pub fn score_first(&self, count: usize, probes: &[u8], scores: &mut [i32]) {
        kernels::small_products(scores, probes, &self.rows[..count * self.width], self.width);
        for scores in scores.chunks_mut(count) {
            zip(scores, &self.offsets).for_each(|(score, offset)| *score -= offset);
        }
    }
}

/// How far rounding may move one rough score against another: at least 4.5 deviations.
pub fn slack(dim: usize) -> i32 {
    40 * dim.isqrt() as i32
}

/// A probe scaled so that turning any pair by any phase stays inside 16 bits.
pub struct Rotor {
    real: Buffer<i16>,
    imaginary: Buffer<i16>,
    dims: Range<usize>,
    gain: i32,
}

impl Rotor {
    pub fn new(probe: &Probe) -> Self {
        let pairs: &[i32] = bytemuck::cast_slice(&probe.pairs);
        let square = |&pair: &i32| halves(pair)[0].pow(2) + halves(pair)[1].pow(2);
        let longest = vectorised(
            #[inline(always)]
            || pairs.iter().map(square).fold(0, i32::max),
        );
        let gain = (239 << 16) / (longest.isqrt() + 1);
        let [real, imaginary] = [false, true].map(|is_imaginary| {
            let mut plane = Buffer::scratch(pairs.len());
            kernels::map(&mut plane, pairs, move |pair| {
                let [x, y] = halves(pair);
                ((if is_imaginary { y } else { x } * gain + (1 << 15)) >> 16) as i16
            });
            plane
        });
        Self { real, imaginary, dims: probe.dims(), gain }
    }

    /// The rough score that stands for an inner product: the rotor's and the sketch's gains.
    pub(super) fn rough(&self, product: u128) -> u128 {
        (product * self.gain as u128 * 127 * 121) >> 37
    }

    /// Writes the probe with `key` unbound, from 0 to 30: real parts, then imaginary parts.
    pub fn unbind(&self, key: &[u8], out: &mut [u8]) {
        let planes = &mut out[..2 * key.len()];
        kernels::phasor_planes(bytemuck::cast_slice_mut(planes), key);
        let (first, second) = planes.split_at_mut(key.len());
        for plane in [&mut *first, &mut *second] {
            plane[..self.dims.start].fill(SMALL_LIMIT);
            plane[self.dims.end..].fill(SMALL_LIMIT);
        }
        let (first, second) = (&mut first[self.dims.clone()], &mut second[self.dims.clone()]);
        let small = |part: i16| (((part + 1024) >> 11) + i16::from(SMALL_LIMIT)) as u8;
        let lanes = zip(zip(first, second), zip(&*self.real, &*self.imaginary));
        vectorised(
            #[inline(always)]
            || {
                for ((first, second), (&x, &y)) in lanes {
                    let (cos, sin) = (i16::from(*first as i8), i16::from(*second as i8));
                    (*first, *second) = (small(x * cos + y * sin), small(y * cos - x * sin));
                }
            },
        );
    }
}
