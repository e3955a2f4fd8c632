//! Phase vectors: one byte a dimension, where 256 steps are a turn.

use std::iter::zip;

use crate::atom::Atom;
use crate::buffer::Buffer;
use crate::error::ensure;
use crate::hash::draw;
use crate::kernels::{self, AMPLITUDE};
use crate::wire::{Reader, put_word};
use crate::{Error, Result, parallel};

/// Keeps every sum of table entries over a vector inside 32 bits.
pub const MAX_DIM: usize = 1 << 20;

pub fn check_dim(dim: usize) -> Result<()> {
    ensure!((1..=MAX_DIM).contains(&dim), Invalid, "dim must be from 1 to {MAX_DIM}, not {dim}");
    Ok(())
}

pub fn check_same_dim(a: usize, b: usize) -> Result<()> {
    ensure!(a == b, Invalid, "dim {a} does not match dim {b}; make both with the same dim");
    Ok(())
}

/// How many evenly spaced phases a vector may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Levels {
    bits: u32,
}

impl Levels {
    pub const ALL: Self = Self { bits: 8 };

    pub fn new(count: usize) -> Result<Self> {
        ensure!(
            count.is_power_of_two() && (2..=256).contains(&count),
            Invalid,
            "levels must be a power of two from 2 to 256, not {count}"
        );
        Ok(Self { bits: count.ilog2() })
    }

    pub fn count(self) -> usize {
        1 << self.bits
    }

    /// The distance between neighbouring phases.
    pub fn step(self) -> u8 {
        1 << (8 - self.bits)
    }

    /// Fills `out` with uniform phases from a stream.
    pub(crate) fn draw(self, purpose: &str, seed: u64, label: &[u8], out: &mut [u8]) {
        draw(purpose, seed, label, out);
        if self != Self::ALL {
            out.iter_mut().for_each(|phase| *phase &= self.step().wrapping_neg());
        }
    }
}

/// A batch of phase vectors that are either stored, or made one at a time on demand.
pub trait Rows: Sync {
    fn count(&self) -> usize;
    fn dim(&self) -> usize;
    /// About how many dimensions are touched to give one vector and use it.
    fn work_each(&self) -> usize {
        self.dim()
    }
    /// Vector `index`, made in `scratch` (of length `dim`) if it is not stored.
    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8];
}

/// Some rows of a batch, by their indices.
pub(crate) struct Selected<'a>(pub &'a dyn Rows, pub &'a [usize]);

impl Rows for Selected<'_> {
    fn count(&self) -> usize {
        self.1.len()
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        self.0.row(self.1[index], scratch)
    }
}

#[derive(Clone, Debug)]
pub struct Phases {
    data: Buffer<u8>,
    dim: usize,
    levels: Levels,
}

impl Rows for Phases {
    fn count(&self) -> usize {
        self.data.len() / self.dim
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn row<'a>(&'a self, index: usize, _: &'a mut [u8]) -> &'a [u8] {
        self.get(index)
    }
}

impl Phases {
    /// Vectors written by `fill`, which must write every phase and keep to `levels`.
    pub fn build(
        count: usize,
        dim: usize,
        levels: Levels,
        fill: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Result<Self> {
        Self::build_heavy(count, dim, levels, 1, fill)
    }

    /// The same, where a phase takes `weight` times the work of touching one dimension.
    pub(crate) fn build_heavy(
        count: usize,
        dim: usize,
        levels: Levels,
        weight: usize,
        fill: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Result<Self> {
        Self::build_bands(count, dim, levels, weight, 1, fill)
    }

    /// The same, where `fill` gets the index and the room of `band` vectors at a time.
    pub(crate) fn build_bands(
        count: usize,
        dim: usize,
        levels: Levels,
        weight: usize,
        band: usize,
        fill: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Result<Self> {
        check_dim(dim)?;
        let mut data = Buffer::scratch_matrix(count, dim)?;
        parallel::fill_heavy_rows(&mut data, band * dim, weight, fill);
        Ok(Self { data, dim, levels })
    }

    pub fn from_bytes(bytes: &[u8], dim: usize, levels: Levels) -> Result<Self> {
        check_dim(dim)?;
        let step = levels.step();
        if levels != Levels::ALL
            && let Some(stray) = bytes.iter().find(|&phase| phase & (step - 1) != 0)
        {
            let count = levels.count();
            let message = format!("at {count} levels phases are multiples of {step}, not {stray}");
            return Err(Error::Invalid(message));
        }
        let copy = |i: usize, out: &mut [u8]| out.copy_from_slice(&bytes[i * dim..][..dim]);
        Self::build(bytes.len() / dim, dim, levels, copy)
    }

    pub fn random(count: usize, dim: usize, seed: u64, levels: Levels) -> Result<Self> {
        Self::build(count, dim, levels, |index, out| {
            levels.draw("random", seed, &(index as u64).to_le_bytes(), out);
        })
    }

    /// One vector that binds to no effect.
    pub(crate) fn identity(dim: usize) -> Result<Self> {
        Self::build(1, dim, Levels::ALL, |_, out| out.fill(0))
    }

    pub fn symbol(label: &Atom, dim: usize, seed: u64, levels: Levels) -> Result<Self> {
        Self::build(1, dim, levels, |_, out| write_symbol(label, seed, levels, out))
    }

    /// The vectors of all `parts`, one after another.
    pub fn stack(parts: &[&Self]) -> Result<Self> {
        ensure!(!parts.is_empty(), Invalid, "there are no vectors, so their dim is unknown");
        let (dim, mut levels) = (parts[0].dim, parts[0].levels);
        for part in parts {
            check_same_dim(part.dim, dim)?;
            levels = levels.max(part.levels);
        }
        let rows: Vec<_> = parts.iter().flat_map(|part| part.data.chunks(dim)).collect();
        Self::build(rows.len(), dim, levels, |index, out| out.copy_from_slice(rows[index]))
    }

    /// The vectors at `indices`, which must be in range.
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        let copy = |i: usize, out: &mut [u8]| out.copy_from_slice(self.get(indices[i]));
        Self::build(indices.len(), self.dim, self.levels, copy)
    }

    pub fn levels(&self) -> Levels {
        self.levels
    }

    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.data[index * self.dim..][..self.dim]
    }

    pub fn bind(&self, other: &Self) -> Result<Self> {
        self.combine(other, u8::wrapping_add)
    }

    pub fn unbind(&self, other: &Self) -> Result<Self> {
        self.combine(other, u8::wrapping_sub)
    }

    pub fn inverse(&self) -> Result<Self> {
        self.combine(self, |phase, _| phase.wrapping_neg())
    }

    /// Moves dimension `d` to `d + shift`, round the end.
    pub fn permute(&self, shift: i64) -> Result<Self> {
        let shift = shift.rem_euclid(self.dim as i64) as usize;
        Self::build(self.count(), self.dim, self.levels, |index, out| {
            roll(self.get(index), shift, out)
        })
    }

    /// The mean cosine of the differences in phase, row by row.
    pub fn similarity(&self, other: &Self) -> Result<Vec<f64>> {
        let equal = (AMPLITUDE * self.dim as i64) as f64;
        let sum = |index| kernels::cosine_sum(self.broadcast(index), other.broadcast(index));
        // It writes nothing, so it is three times as quick as other work on a dimension.
        Ok(parallel::each(0..self.count_with(other)?, self.dim / 3, |part| {
            part.map(|index| f64::from(sum(index)) / equal).collect()
        }))
    }

    fn combine(&self, other: &Self, op: impl Fn(u8, u8) -> u8 + Copy + Sync) -> Result<Self> {
        let levels = self.levels.max(other.levels);
        Self::build(self.count_with(other)?, self.dim, levels, |index, out| {
            let (a, b) = (self.broadcast(index), other.broadcast(index));
            kernels::combine(out, a, b, op);
        })
    }

    /// The number of results of an operation on two batches, where one vector pairs with any.
    fn count_with(&self, other: &Self) -> Result<usize> {
        check_same_dim(self.dim, other.dim)?;
        let (a, b) = (self.count(), other.count());
        ensure!(
            a == b || a == 1 || b == 1,
            Invalid,
            "batches of {a} and {b} vectors do not pair up; give equal lengths, or one vector"
        );
        Ok(if a == 1 { b } else { a })
    }

    fn broadcast(&self, index: usize) -> &[u8] {
        if self.data.len() == self.dim { &self.data } else { self.get(index) }
    }

    /// The stored form, at only as many bits a phase as the levels need.
    pub fn pack(&self) -> Vec<u8> {
        let bits = self.levels.bits as usize;
        let mut out = Vec::new();
        for word in [self.count(), self.dim, self.levels.count()] {
            put_word(&mut out, word as u64);
        }
        for group in self.data.chunks(8) {
            let levels = group.iter().rev().map(|phase| u64::from(phase >> (8 - bits)));
            let word = levels.fold(0, |word, level| word << bits | level);
            out.extend_from_slice(&word.to_le_bytes()[..(group.len() * bits).div_ceil(8)]);
        }
        out
    }

    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let (count, dim, levels) = (reader.size()?, reader.size()?, Levels::new(reader.size()?)?);
        check_dim(dim)?;
        let bits = levels.bits as usize;
        let packed = reader.take(count.saturating_mul(dim * bits).div_ceil(8))?;
        reader.finish()?;
        let mut data = Buffer::matrix(count, dim)?;
        for (group, packed) in zip(data.chunks_mut(8), packed.chunks(bits)) {
            let word = packed.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            for (i, phase) in group.iter_mut().enumerate() {
                *phase = ((word >> (i * bits)) as u8) << (8 - bits);
            }
        }
        Ok(Self { data, dim, levels })
    }
}

/// Copies byte `i` to `i + shift`, round the end.
pub(crate) fn roll(bytes: &[u8], shift: usize, out: &mut [u8]) {
    let (front, back) = bytes.split_at(bytes.len() - shift);
    out[..shift].copy_from_slice(back);
    out[shift..].copy_from_slice(front);
}

pub(crate) fn write_symbol(label: &Atom, seed: u64, levels: Levels, out: &mut [u8]) {
    levels.draw("symbol", seed, label.bytes(), out);
}

/// Whether all phases are equal or opposite. Crosstalk with such a vector has twice the variance.
pub(crate) fn on_one_axis(phases: &[u8]) -> bool {
    never_differ(phases, 127)
}

/// Whether all phases have the same `bits`. Runs without a branch vectorise.
fn never_differ(phases: &[u8], bits: u8) -> bool {
    let differences = |run: &[u8]| run.iter().fold(0, |all, phase| all | (phase ^ phases[0]));
    phases.chunks(128).all(|run| differences(run) & bits == 0)
}

/// Whether both of two opposite phases occur, and no other.
pub(crate) fn is_two_level(phases: &[u8]) -> bool {
    on_one_axis(phases) && !never_differ(phases, 128)
}

/// The vector that binds to no effect.
pub(crate) fn identity(dim: usize) -> &'static [u8] {
    static ZEROS: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| vec![0; MAX_DIM]);
    &ZEROS[..dim]
}
