//! Fields: exact sums of phasors, a (real, imaginary) pair of 64-bit integers a dimension.

mod bundle;
mod shaping;
mod sums;

use std::borrow::Cow;
use std::iter::zip;
use std::ops::{Add, Mul, Range, Sub};
use std::sync::OnceLock;

use crate::buffer::Buffer;
use crate::error::ensure;
use crate::kernels::{self, AMPLITUDE};
use crate::phase::{Phases, Rows, check_dim, check_same_dim, identity, roll};
use crate::probe::Probe;
use crate::wire::Reader;
use crate::{Error, Result};
pub use bundle::Bundle;
pub use sums::Sum;
use sums::{Sums, any_width};

#[derive(Debug)]
pub struct Field {
    /// Their width shows in no result.
    sums: Sums,
    /// No sum is larger in magnitude. It proves headroom without a pass over the sums.
    bound: u64,
    /// Made by the first read since the last change.
    probe: OnceLock<Probe>,
}

impl Clone for Field {
    fn clone(&self) -> Self {
        Self::new(self.sums.clone(), self.bound)
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        match (&self.sums, &other.sums) {
            (Sums::Short(ours), Sums::Short(theirs)) => **ours == **theirs,
            _ => self.sums() == other.sums(),
        }
    }
}

fn overflow(sum: i128) -> Error {
    Error::Overflow(format!("a sum of {sum} does not fit a field's 64 bits; use smaller weights"))
}

/// Of two complex numbers.
#[inline(always)]
fn product<T>([x, y]: [T; 2], [u, v]: [T; 2]) -> [T; 2]
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
{
    [x * u - y * v, x * v + y * u]
}

impl Field {
    fn new(sums: Sums, bound: u64) -> Self {
        Self { sums, bound, probe: OnceLock::new() }
    }

    pub fn zeros(dim: usize) -> Self {
        Self::new(Sums::Short(Buffer::zeros(2 * dim)), 0)
    }

    /// From real and imaginary parts in turn.
    pub fn from_sums<T: Sum>(sums: &[T]) -> Result<Self> {
        assert!(sums.len().is_multiple_of(2));
        check_dim(sums.len() / 2)?;
        match T::survey(sums).0 {
            bound if bound > i64::LIMIT => Err(overflow(i64::MIN.into())),
            bound => Ok(Self::new(Sums::of(sums, bound), bound)),
        }
    }

    fn from_wide(sums: impl Iterator<Item = i128>) -> Result<Self> {
        let narrowed = sums.map(|sum| i64::try_from(sum).map_err(|_| overflow(sum)));
        Self::from_sums(&narrowed.collect::<Result<Vec<_>>>()?)
    }

    /// The phasors of one vector.
    pub fn of_vector(phases: &[u8]) -> Self {
        let mut pairs = Buffer::scratch(2 * phases.len());
        kernels::write_phasors(&mut pairs, phases, identity(phases.len()));
        Self::new(Sums::Short(pairs), AMPLITUDE as u64)
    }

    pub fn dim(&self) -> usize {
        self.sums.len() / 2
    }

    pub fn sums(&self) -> Cow<'_, [i64]> {
        if let Sums::Long(sums) = &self.sums {
            return Cow::Borrowed(sums);
        }
        let mut sums = vec![0; self.sums.len()];
        self.write_sums(&mut sums);
        Cow::Owned(sums)
    }

    pub fn write_sums(&self, out: &mut [i64]) {
        any_width!(&self.sums, sums => sums::convert(sums, out));
    }

    /// The most that the sums can come to take, so that a memory's size is known in advance.
    pub fn nbytes(&self) -> usize {
        self.sums.len() * size_of::<i64>()
    }

    /// The largest magnitude of a sum.
    pub fn peak(&self) -> u64 {
        self.sums.peak()
    }

    pub fn is_zero(&self) -> bool {
        self.peak() == 0
    }

    /// The fewest bits that hold every sum, sign included.
    pub fn bits(&self) -> u32 {
        any_width!(&self.sums, sums => Sum::bits(sums))
    }

    /// The field as it is read.
    pub fn probe(&self) -> &Probe {
        self.probe.get_or_init(|| self.probe_over(0..self.dim()))
    }

    pub(crate) fn probe_over(&self, dims: Range<usize>) -> Probe {
        any_width!(&self.sums, sums => Probe::over(sums, dims))
    }

    /// `times` copies of this.
    pub fn scaled(&self, times: i64) -> Result<Self> {
        let bound = self.bound.saturating_mul(times.unsigned_abs());
        if bound > self.sums.limit() {
            let mut copies = Self::zeros(self.dim());
            return copies.add(self, times).map(|()| copies);
        }
        Ok(Self::new(any_width!(&self.sums, sums => Sum::scaled(sums, times)), bound))
    }

    /// This plus `times` copies of `other`.
    pub fn plus(&self, other: &Self, times: i64) -> Result<Self> {
        let bound = self.bound.saturating_add(other.bound);
        if let (Sums::Short(a), Sums::Short(b)) = (&self.sums, &other.sums)
            && (a.len(), times.unsigned_abs()) == (b.len(), 1)
            && bound <= i16::LIMIT
        {
            // One pass, where the rest take one to copy and one to add.
            let (mut sums, sign) = (Buffer::scratch(a.len()), times as i16);
            kernels::combine(&mut sums, a, b, move |a, b| a + sign * b);
            return Ok(Self::new(Sums::Short(sums), bound));
        }
        let mut total = self.clone();
        total.add(other, times).map(|()| total)
    }

    /// Adds `times` copies of `other`, or fails and changes nothing.
    pub fn add(&mut self, other: &Self, times: i64) -> Result<()> {
        check_same_dim(self.dim(), other.dim())?;
        any_width!(&other.sums, terms => self.add_terms(0, terms, other.bound, times))
    }

    /// The same for each of `vectors`.
    pub fn add_vectors(&mut self, vectors: &Phases, times: i64) -> Result<()> {
        let dim = self.dim();
        check_same_dim(dim, vectors.dim())?;
        if vectors.count() == 1 {
            return self.add_binding([vectors.get(0), identity(dim)], 0..dim, times);
        }
        self.add_bundle(&Bundle::of(vectors)?, times)
    }

    /// The same for the binding of two vectors, over some dimensions only.
    pub(crate) fn add_binding(
        &mut self,
        [a, b]: [&[u8]; 2],
        dims: Range<usize>,
        times: i64,
    ) -> Result<()> {
        let (a, b, bound) = (&a[dims.clone()], &b[dims.clone()], AMPLITUDE as u64);
        if let Sums::Short(sums) = &mut self.sums
            && times == 1
            && self.bound + bound <= i16::LIMIT
        {
            kernels::add_phasors(&mut sums[2 * dims.start..2 * dims.end], a, b);
            (self.bound, self.probe) = (self.bound + bound, OnceLock::new());
            return Ok(());
        }
        let mut phasors = Buffer::scratch(2 * dims.len());
        kernels::write_phasors(&mut phasors, a, b);
        self.add_terms(2 * dims.start, &phasors, bound, times)
    }

    /// Adds to the sums from `first` on. No term passes `bound`.
    fn add_terms<T: Sum>(
        &mut self,
        first: usize,
        terms: &[T],
        bound: u64,
        times: i64,
    ) -> Result<()> {
        let total = |ours: u64, theirs: u64| {
            theirs.saturating_mul(times.unsigned_abs()).saturating_add(ours)
        };
        let mut bound = total(self.bound, bound);
        if bound > self.sums.limit() {
            // Bounds grow far faster than sums of unrelated phasors do.
            bound = total(self.peak(), T::survey(terms).0);
        }
        if bound > i64::LIMIT {
            let term = |at: usize| terms.get(at.wrapping_sub(first)).map_or(0, |&term| term.into());
            let sums = self.sums();
            let exact = zip(&*sums, 0..)
                .map(|(&sum, at)| i128::from(sum) + i128::from(term(at)) * i128::from(times));
            *self = Self::from_wide(exact)?;
            return Ok(());
        }
        if bound > self.sums.limit() {
            self.sums = any_width!(&self.sums, sums => Sums::of(sums, bound));
        }
        any_width!(&mut self.sums, sums => sums::add(&mut sums[first..], terms, times));
        (self.bound, self.probe) = (bound, OnceLock::new());
        Ok(())
    }

    /// The exact complex product with `other`, or with its conjugate.
    pub(crate) fn times(&self, other: &Self, conjugates: bool) -> Result<Self> {
        let sign = if conjugates { -1 } else { 1 };
        macro_rules! product_in {
            ($int:ty, $a:expr, $b:expr) => {{
                let [u, v] = $b.map(<$int>::from);
                product($a.map(<$int>::from), [u, v * sign as $int])
            }};
        }
        if let (Sums::Short(a), Sums::Short(b)) = (&self.sums, &other.sums) {
            let mut sums = Buffer::<i32>::scratch(a.len());
            let (out, a, b) = (sums.as_chunks_mut().0, a.as_chunks().0, b.as_chunks().0);
            kernels::combine(
                out,
                a,
                b,
                #[inline(always)]
                move |a: [i16; 2], b: [i16; 2]| product_in!(i32, a, b),
            );
            return Ok(Self::new(Sums::Medium(sums), 2 * self.bound * other.bound));
        }
        let (a, b) = (self.sums(), other.sums());
        let (a, b) = (a.as_chunks::<2>().0, b.as_chunks::<2>().0);
        if u128::from(self.peak()) * u128::from(other.peak()) >= 1 << 62 {
            return Self::from_wide(zip(a, b).flat_map(|(a, b)| product_in!(i128, a, b)));
        }
        let mut sums = Buffer::<i64>::scratch(self.sums.len());
        kernels::combine(
            sums.as_chunks_mut().0,
            a,
            b,
            #[inline(always)]
            move |a, b| product_in!(i64, a, b),
        );
        Self::from_sums(&sums)
    }

    /// Moves dimension `d` to `d + shift`, round the end.
    pub fn permute(&self, shift: i64) -> Self {
        let (shift, mut moved) =
            (2 * shift.rem_euclid(self.dim() as i64) as usize, self.sums.like());
        let (from, to) = (self.sums.bytes(), moved.bytes_mut());
        roll(from, shift * (from.len() / self.sums.len()), to);
        Self::new(moved, self.bound)
    }

    /// The stored form: the narrowest width in bytes that holds every sum, then the sums.
    pub fn pack(&self) -> Vec<u8> {
        let (width, held) = (self.bits().div_ceil(8) as usize, self.sums.bytes());
        let (mut out, step) = (vec![width as u8], held.len() / self.sums.len());
        if width == step {
            out.extend_from_slice(held);
        } else {
            out.resize(1 + width * self.sums.len(), 0);
            for byte in 0..width {
                let outs = out[1 + byte..].iter_mut().step_by(width);
                zip(outs, held[byte..].iter().step_by(step)).for_each(|(out, &held)| *out = held);
            }
        }
        out
    }

    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let width = usize::from(reader.byte()?);
        ensure!(
            (1..=8).contains(&width) && reader.0.len().is_multiple_of(2 * width),
            Damaged,
            "a field's length does not fit its width"
        );
        check_dim(reader.0.len() / (2 * width))?;
        let sum = |digits: &[u8]| {
            let sign = i64::from(digits[width - 1] as i8) >> 7;
            digits.iter().rev().fold(sign, |sum, &digit| sum << 8 | i64::from(digit))
        };
        Self::from_sums(&reader.0.chunks(width).map(sum).collect::<Vec<_>>())
    }
}
