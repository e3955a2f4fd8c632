//! Fields: exact sums of phasors, a (real, imaginary) pair of 64-bit integers a dimension.

use std::iter::zip;
use std::ops::Range;

use crate::buffer::Buffer;
use crate::direction::nearest_phase;
use crate::error::ensure;
use crate::kernels::{self, AMPLITUDE, vectorised};
use crate::phase::{Levels, Phases, Rows, check_dim, check_same_dim, identity};
use crate::spread::{Place, Spread};
use crate::wire::Reader;
use crate::{Error, Result, parallel};

/// Sums stay within this on both sides of zero, so negation is always safe.
const LIMIT: u64 = i64::MAX as u64;

#[derive(Clone, Debug)]
pub struct Field {
    sums: Vec<i64>,
    /// No sum is larger in magnitude. It proves headroom without a pass over the sums.
    bound: u64,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.sums == other.sums
    }
}

fn overflow(sum: i128) -> Error {
    Error::Overflow(format!("a sum of {sum} does not fit a field's 64 bits; use smaller weights"))
}

impl Field {
    pub fn zeros(dim: usize) -> Self {
        Self { sums: vec![0; 2 * dim], bound: 0 }
    }

    /// From real and imaginary parts in turn.
    pub fn from_sums(sums: Vec<i64>) -> Result<Self> {
        assert!(sums.len().is_multiple_of(2));
        check_dim(sums.len() / 2)?;
        let bound = sums.iter().map(|sum| sum.unsigned_abs()).max().unwrap_or(0);
        if bound > LIMIT {
            return Err(overflow(i64::MIN.into()));
        }
        Ok(Self { sums, bound })
    }

    fn from_wide(sums: impl Iterator<Item = i128>) -> Result<Self> {
        let narrowed = sums.map(|sum| i64::try_from(sum).map_err(|_| overflow(sum)));
        Self::from_sums(narrowed.collect::<Result<_>>()?)
    }

    pub fn dim(&self) -> usize {
        self.sums.len() / 2
    }

    pub fn sums(&self) -> &[i64] {
        &self.sums
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(self.sums())
    }

    pub fn is_zero(&self) -> bool {
        self.sums.iter().all(|&sum| sum == 0)
    }

    /// The fewest bits that hold every sum, sign included.
    pub fn bits(&self) -> u32 {
        65 - self.sums.iter().fold(0, |bits, sum| bits | (sum ^ (sum >> 63))).leading_zeros()
    }

    /// Adds `times` copies of `other`, or fails and changes nothing.
    pub fn add(&mut self, other: &Self, times: i64) -> Result<()> {
        check_same_dim(self.dim(), other.dim())?;
        self.add_terms(&other.sums, other.bound, times)
    }

    /// Adds `times` copies of `bundle`, or fails and changes nothing.
    pub fn add_bundle(&mut self, bundle: &Bundle, times: i64) -> Result<()> {
        match &bundle.earlier {
            None => self.add_terms(&bundle.recent, bundle.recent_bound(), times),
            Some(earlier) => {
                let mut whole = earlier.clone();
                whole.add_terms(&bundle.recent, bundle.recent_bound(), 1)?;
                self.add(&whole, times)
            }
        }
    }

    /// Adds `times` copies of the binding of two vectors, over some dimensions only.
    /// `scratch` has room for a field.
    pub(crate) fn add_binding(
        &mut self,
        [a, b]: [&[u8]; 2],
        dims: Range<usize>,
        times: i64,
        scratch: &mut [i16],
    ) -> Result<()> {
        let phasors = &mut scratch[..2 * dims.len()];
        phasors.fill(0);
        kernels::add_phasors(phasors, &a[dims.clone()], &b[dims.clone()]);
        self.add_terms_from(2 * dims.start, phasors, AMPLITUDE as u64, times)
    }

    fn add_terms<T: Copy + Into<i64>>(
        &mut self,
        terms: &[T],
        bound: u64,
        times: i64,
    ) -> Result<()> {
        assert_eq!(terms.len(), self.sums.len());
        self.add_terms_from(0, terms, bound, times)
    }

    fn add_terms_from<T: Copy + Into<i64>>(
        &mut self,
        first: usize,
        terms: &[T],
        bound: u64,
        times: i64,
    ) -> Result<()> {
        let bound = bound.saturating_mul(times.unsigned_abs()).saturating_add(self.bound);
        if bound > LIMIT {
            let term = |at: usize| terms.get(at.wrapping_sub(first)).map_or(0, |&term| term.into());
            let exact = zip(&self.sums, 0..)
                .map(|(&sum, at)| i128::from(sum) + i128::from(term(at)) * i128::from(times));
            *self = Self::from_wide(exact)?;
            return Ok(());
        }
        self.bound = bound;
        let pairs = zip(&mut self.sums[first..], terms);
        vectorised(
            #[inline(always)]
            || match times {
                // Vectors of 64-bit products are slow, and these two are most of the calls.
                1 => pairs.for_each(|(sum, &term)| *sum += term.into()),
                -1 => pairs.for_each(|(sum, &term)| *sum -= term.into()),
                _ => pairs.for_each(|(sum, &term)| *sum += term.into() * times),
            },
        );
        Ok(())
    }

    /// Turns each pair by a phase, or back by it, and rounds. Exact for quarter turns.
    pub fn rotate(&self, phases: &[u8], backwards: bool) -> Result<Self> {
        check_same_dim(self.dim(), phases.len())?;
        let mut planes = Buffer::zeros(self.sums.len());
        kernels::phasor_planes(&mut planes, phases);
        let (cos, sin) = planes.split_at_mut(self.dim());
        if backwards {
            sin.iter_mut().for_each(|sin| *sin = -*sin);
        }
        let pairs = zip(self.sums.as_chunks::<2>().0, zip(&*cos, &*sin));
        macro_rules! turned {
            ($int:ty, $pair:expr) => {{
                let (&[x, y], (&cos, &sin)) = $pair;
                let (x, y, cos, sin) = (x as $int, y as $int, cos as $int, sin as $int);
                [x * cos - y * sin, x * sin + y * cos]
                    .map(|part| (part + if part < 0 { -63 } else { 63 }) / AMPLITUDE as $int)
            }};
        }
        if self.bound >= 1 << 23 {
            return Self::from_wide(pairs.flat_map(|pair| turned!(i128, pair)));
        }
        let mut sums = vec![0; self.sums.len()];
        vectorised(
            #[inline(always)]
            || {
                for (out, pair) in zip(sums.as_chunks_mut().0, pairs) {
                    *out = turned!(i32, pair).map(i64::from);
                }
            },
        );
        Ok(Self { sums, bound: 2 * self.bound })
    }

    /// Moves dimension `d` to `d + shift`, round the end.
    pub fn permute(&self, shift: i64) -> Self {
        let mut field = self.clone();
        field.sums.rotate_right(2 * shift.rem_euclid(self.dim() as i64) as usize);
        field
    }

    /// The nearest phase to each pair.
    pub fn normalize(&self, levels: Levels) -> Result<Phases> {
        let pairs = self.sums.as_chunks::<2>().0;
        Phases::build(1, self.dim(), levels, |_, out| {
            for (phase, &[real, imaginary]) in zip(&mut *out, pairs) {
                *phase = nearest_phase(real, imaginary, levels).unwrap_or(0);
            }
            // A fixed phase where the sums cancel would make unrelated bundles look alike.
            if pairs.contains(&[0, 0]) {
                let mut drawn = vec![0; out.len()];
                levels.draw("tie", 0, out, &mut drawn);
                for ((phase, drawn), pair) in zip(zip(out, drawn), pairs) {
                    *phase = if *pair == [0, 0] { drawn } else { *phase };
                }
            }
        })
    }

    /// Each dimension times its length over the mean length, so the strong grow. Without
    /// `keep_phase` it is the correlation with itself, which has no phases left.
    pub fn resonate(&self, keep_phase: bool) -> Result<Self> {
        self.rescaled(|[x, y], length, mean| {
            (if keep_phase { [x, y] } else { [length, 0] }).map(|part| part * length / mean)
        })
    }

    /// Each dimension at the mean length, unless it is zero.
    pub fn whiten(&self) -> Result<Self> {
        self.rescaled(|pair, length, mean| pair.map(|part| part * mean / length.max(1)))
    }

    fn rescaled(&self, rule: impl Fn([i128; 2], i128, i128) -> [i128; 2]) -> Result<Self> {
        let pairs = self.sums.as_chunks::<2>().0.iter().map(|pair| pair.map(i128::from));
        let length = |[x, y]: [i128; 2]| (x * x + y * y).isqrt();
        let mean = (pairs.clone().map(length).sum::<i128>() / self.dim() as i128).max(1);
        Self::from_wide(pairs.flat_map(|pair| rule(pair, length(pair), mean)))
    }

    /// The stored form: the narrowest width in bytes that holds every sum, then the sums.
    pub fn pack(&self) -> Vec<u8> {
        let width = self.bits().div_ceil(8) as usize;
        let mut out = vec![width as u8];
        out.extend(self.sums.iter().flat_map(|sum| sum.to_le_bytes().into_iter().take(width)));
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
        Self::from_sums(reader.0.chunks(width).map(sum).collect())
    }
}

/// A sum in the making. Phasors go into 16-bit lanes, which are emptied before they could wrap.
pub struct Bundle {
    recent: Buffer<i16>,
    recent_count: u64,
    earlier: Option<Field>,
}

impl Bundle {
    const ROOM: u64 = (i16::MAX as i64 / AMPLITUDE) as u64;

    pub fn new(dim: usize) -> Self {
        Self { recent: Buffer::zeros(2 * dim), recent_count: 0, earlier: None }
    }

    pub fn of(vectors: &dyn Rows) -> Result<Self> {
        Self::of_bindings(vectors, 0..vectors.count(), None, Spread::FLAT)
    }

    /// The sum of `keys[range]`, bound in turn to each of `values` if there are any.
    pub fn of_bindings(
        keys: &dyn Rows,
        range: Range<usize>,
        values: Option<&dyn Rows>,
        spread: Spread,
    ) -> Result<Self> {
        let dim = keys.dim();
        let mut parts = parallel::parts(0..range.len(), dim, |part| {
            let mut bundle = Self::new(dim);
            let (mut key, mut value) = (Buffer::zeros(dim), Buffer::zeros(dim));
            for at in part {
                let value = values.map_or(identity(dim), |values| values.row(at, &mut value));
                let key = keys.row(range.start + at, &mut key);
                if spread == Spread::FLAT {
                    bundle.add(key, value)?;
                } else {
                    bundle.add_in_place([key, value], spread)?;
                }
            }
            if spread != Spread::FLAT {
                bundle.recent.fill(0);
            }
            Ok(bundle)
        });
        let mut whole: Self = parts.pop().expect("there is always one part")?;
        for part in parts {
            whole.absorb(&part?, 1)?;
        }
        Ok(whole)
    }

    /// Adds the binding of `a` and `b`.
    pub fn add(&mut self, a: &[u8], b: &[u8]) -> Result<()> {
        if self.recent_count == Self::ROOM {
            let bound = self.recent_bound();
            let earlier = self.earlier.get_or_insert_with(|| Field::zeros(a.len()));
            earlier.add_terms(&self.recent, bound, 1)?;
            self.recent.fill(0);
            self.recent_count = 0;
        }
        kernels::add_phasors(&mut self.recent, a, b);
        self.recent_count += 1;
        Ok(())
    }

    /// Adds a key bound to a value, where `spread` puts it. `recent` is left as scratch.
    fn add_in_place(&mut self, binding: [&[u8]; 2], spread: Spread) -> Result<()> {
        let (dim, Place { weight, band }) = (binding[0].len(), spread.place(binding[0]));
        let earlier = self.earlier.get_or_insert_with(|| Field::zeros(dim));
        earlier.add_binding(binding, spread.dims(band, dim), weight.into(), &mut self.recent)
    }

    /// Adds `times` copies of `other`.
    pub fn absorb(&mut self, other: &Self, times: i64) -> Result<()> {
        let dim = self.recent.len() / 2;
        self.earlier.get_or_insert_with(|| Field::zeros(dim)).add_bundle(other, times)
    }

    fn recent_bound(&self) -> u64 {
        self.recent_count * AMPLITUDE as u64
    }
}

impl From<Field> for Bundle {
    fn from(field: Field) -> Self {
        let empty = Self::new(field.dim());
        Self { earlier: Some(field), ..empty }
    }
}
