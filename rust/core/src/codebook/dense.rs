//! Shortlists for a codebook of arbitrary vectors, by a matrix product of small integers.
//!
//! Operands of five bits let AVX2 add products in 16-bit lanes, which doubles its rate. The
//! shortlist is then scored exactly, so the rounding here reaches no reported score.

use std::iter::zip;

use crate::buffer::Buffer;
use crate::kernels::{self, BLOCK, SMALL_LIMIT, vectorised};
use crate::phase::Rows;
use crate::probe::Probe;
use crate::{Result, parallel};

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
        let mut rows = Buffer::matrix(book.count(), width)?;
        parallel::fill_rows(&mut rows, width, |index, row| {
            kernels::phasor_planes(&mut row[..2 * dim], book.row(index, &mut Buffer::zeros(dim)));
            row.iter_mut().for_each(|part| *part = ((i16::from(*part) * 121 + 512) >> 10) as i8);
        });
        let mut offsets = vec![0; book.count()];
        kernels::small_products(&mut offsets, &vec![SMALL_LIMIT; width], &rows, width);
        Ok(Self { rows, offsets, width })
    }

    /// Rough scores of every entry for each of `probes`, as [`Rotor::unbind`] wrote them.
    pub fn score(&self, probes: &[u8], scores: &mut [i32]) {
        kernels::small_products(scores, probes, &self.rows, self.width);
        for scores in scores.chunks_mut(self.offsets.len()) {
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
    real: Vec<i16>,
    imaginary: Vec<i16>,
}

impl Rotor {
    pub fn new(probe: &Probe) -> Self {
        let pairs = probe.pairs.as_chunks::<2>().0;
        vectorised(
            #[inline(always)]
            || {
                let squares = pairs.iter().map(|&[x, y]| i32::from(x).pow(2) + i32::from(y).pow(2));
                let gain = (239 << 16) / (squares.fold(0, i32::max).isqrt() + 1);
                let scale = |part: i16| ((i32::from(part) * gain + (1 << 15)) >> 16) as i16;
                let (mut real, mut imaginary) = (vec![0; pairs.len()], vec![0; pairs.len()]);
                for ((real, imaginary), &[x, y]) in zip(zip(&mut real, &mut imaginary), pairs) {
                    (*real, *imaginary) = (scale(x), scale(y));
                }
                Self { real, imaginary }
            },
        )
    }

    /// Writes the probe with `key` unbound, from 0 to 30: real parts, then imaginary parts.
    pub fn unbind(&self, key: &[u8], out: &mut [u8]) {
        let planes = &mut out[..2 * key.len()];
        kernels::phasor_planes(bytemuck::cast_slice_mut(planes), key);
        let (first, second) = planes.split_at_mut(key.len());
        let small = |part: i16| (((part + 1024) >> 11) + i16::from(SMALL_LIMIT)) as u8;
        let lanes = zip(zip(first, second), zip(&self.real, &self.imaginary));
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
