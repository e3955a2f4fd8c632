//! The second of a codebook's two operations: the sum of many keys, each bound to a mix of entries.

use std::iter::zip;
use std::ops::Range;

use super::dense::Sketch;
use super::walsh::Walsh;
use super::{Codebook, Form};
use crate::buffer::Buffer;
use crate::kernels::{self, BLOCK, vectorised};
use crate::phase::Rows;
use crate::{Result, parallel};

/// The fractional bits of an entry's share in a mix.
pub(crate) const SHARE_BITS: u32 = 14;
/// So many mixes fit 32-bit sums.
const RUN: usize = 256;

/// `weight` times a key, bound to a share of each entry.
pub(crate) struct Mix<'a> {
    pub key: usize,
    pub weight: u32,
    pub shares: &'a [i16],
}

impl Codebook {
    /// Adds the mixes to the pairs `sums[2d], sums[2d + 1]` of each `d` in `dims`.
    ///
    /// Shares are rounded on the scale of the largest mix: to 15 bits for a Walsh book, and
    /// otherwise to 11.
    pub(crate) fn combine(
        &self,
        keys: &dyn Rows,
        mixes: &[Mix<'_>],
        dims: Range<usize>,
        sums: &mut [i64],
    ) -> Result<()> {
        let peak = vectorised(
            #[inline(always)]
            || {
                let mut bits = 0;
                for Mix { weight, shares, .. } in mixes {
                    let size: u32 = shares.iter().map(|s| u32::from(s.unsigned_abs())).sum();
                    bits |= u64::from(*weight) * u64::from(size);
                }
                bits
            },
        );
        let Some(top) = peak.checked_ilog2() else { return Ok(()) };
        // A sketch's entries have the amplitude 15.007, which is 2^16 / 4367.
        let (method, room, gain) = match &self.form {
            Form::Walsh(walsh) => (Method::Transform(walsh), 15, 1 << 16),
            _ => (Method::Product(self.sketch()?), 11, 4367),
        };
        let shift = (top + 1).saturating_sub(room);
        let parts = parallel::parts(0..mixes.len(), self.search_work(), |part| {
            let (mut mixer, mut key) = (Mixer::new(self, dims.clone()), Buffer::zeros(self.dim));
            let mut totals = vec![0i64; 2 * dims.len()];
            for run in mixes[part].chunks(RUN) {
                for mix in run {
                    let key = &keys.row(mix.key, &mut key)[dims.clone()];
                    match method {
                        Method::Transform(walsh) => mixer.add_rows(walsh, key, mix, shift),
                        Method::Product(sketch) => mixer.add_blend(sketch, key, mix, shift),
                    }
                }
                for (total, sum) in zip(&mut totals, &mut *mixer.sums) {
                    *total += i64::from(std::mem::take(sum));
                }
            }
            totals
        });
        let totals = parts.into_iter().reduce(|mut all, part| {
            zip(&mut all, part).for_each(|(total, more)| *total += more);
            all
        });
        let totals = totals.expect("there is always one part");
        let (real, imaginary) = totals.split_at(dims.len());
        let down = 16 + SHARE_BITS;
        let rescaled =
            |total: i64| (((i128::from(total) * gain) << shift) + (1 << (down - 1))) >> down;
        for (pair, (&x, &y)) in zip(sums[2 * dims.start..].chunks_mut(2), zip(real, imaginary)) {
            pair[0] += rescaled(x) as i64;
            pair[1] += rescaled(y) as i64;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Method<'a> {
    Transform(&'a Walsh),
    Product(&'a Sketch),
}

/// Working space. `sums` and `planes` hold all real parts, and then all imaginary parts.
struct Mixer {
    dims: Range<usize>,
    sums: Buffer<i32>,
    planes: Buffer<i8>,
    phases: Buffer<u8>,
    wave: Buffer<i32>,
    picks: Vec<(usize, i16)>,
    blend: Buffer<i16>,
}

impl Mixer {
    fn new(book: &Codebook, dims: Range<usize>) -> Self {
        Self {
            sums: Buffer::zeros(2 * dims.len()),
            planes: Buffer::zeros(2 * dims.len()),
            phases: Buffer::zeros(dims.len()),
            wave: Buffer::zeros(book.period().max(BLOCK)),
            picks: Vec::new(),
            blend: Buffer::zeros(if book.is_walsh() { 0 } else { 2 * book.dim }),
            dims,
        }
    }

    /// The rows of a block sum to one real wave, which scales the phasors of key and mask.
    fn add_rows(&mut self, walsh: &Walsh, key: &[u8], mix: &Mix<'_>, shift: u32) {
        let (weight, half) = (i64::from(mix.weight), (1i64 << shift) >> 1);
        for (block, shares) in mix.shares.chunks(walsh.period()).enumerate() {
            let (mask, wave) = (&walsh.mask(block)[self.dims.clone()], &mut *self.wave);
            let phases = &mut *self.phases;
            vectorised(
                #[inline(always)]
                || {
                    wave[shares.len()..].fill(0);
                    for (out, &share) in zip(&mut *wave, shares) {
                        *out = ((i64::from(share) * weight + half) >> shift) as i32;
                    }
                    for (out, (a, b)) in zip(&mut *phases, zip(key, mask)) {
                        *out = a.wrapping_add(*b);
                    }
                },
            );
            kernels::walsh(wave);
            kernels::phasor_planes(&mut self.planes, phases);
            let planes = zip(self.sums.chunks_mut(key.len()), self.planes.chunks(key.len()));
            vectorised(
                #[inline(always)]
                || {
                    for (sums, parts) in planes {
                        add_wave(sums, parts, wave);
                    }
                },
            );
        }
    }

    fn add_blend(&mut self, sketch: &Sketch, key: &[u8], mix: &Mix<'_>, shift: u32) {
        // Rounding the running total loses nothing, even where each share is under one step.
        let (mut total, mut given) = (0, 0);
        self.picks.clear();
        for (index, &share) in mix.shares.iter().enumerate() {
            total += u64::from(share.unsigned_abs()) * u64::from(mix.weight);
            if total >> shift > given {
                self.picks.push((index, ((total >> shift) - given) as i16 * share.signum()));
                given = total >> shift;
            }
        }
        if self.picks.is_empty() {
            return;
        }
        sketch.sum(&self.picks, &mut self.blend);
        kernels::phasor_planes(&mut self.planes, key);
        let (x, y) = self.blend.split_at(self.blend.len() / 2);
        let blend = zip(&x[self.dims.clone()], &y[self.dims.clone()]);
        let (real, imaginary) = self.sums.split_at_mut(key.len());
        let (cos, sin) = self.planes.split_at(key.len());
        vectorised(
            #[inline(always)]
            || {
                for ((real, imaginary), ((&x, &y), (&cos, &sin))) in
                    zip(zip(real, imaginary), zip(blend, zip(cos, sin)))
                {
                    let [x, y, cos, sin] = [x, y, cos.into(), sin.into()].map(i32::from);
                    *real += x * cos - y * sin;
                    *imaginary += x * sin + y * cos;
                }
            },
        );
    }
}

/// Adds each of `parts` times the wave, which repeats and is whole blocks long.
#[inline(always)]
fn add_wave(sums: &mut [i32], parts: &[i8], wave: &[i32]) {
    let ((sums, last_sums), (parts, last_parts)) =
        (sums.as_chunks_mut::<BLOCK>(), parts.as_chunks::<BLOCK>());
    let (wave, whole) = (wave.as_chunks::<BLOCK>().0, sums.len());
    for (block, (sums, parts)) in zip(sums, parts).enumerate() {
        let heights = &wave[block & (wave.len() - 1)];
        *sums = std::array::from_fn(|d| sums[d] + i32::from(parts[d]) * heights[d]);
    }
    for (sum, (&part, height)) in zip(last_sums, zip(last_parts, &wave[whole % wave.len()])) {
        *sum += i32::from(part) * height;
    }
}
