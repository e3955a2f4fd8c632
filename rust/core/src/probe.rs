//! A field as it is read: rounded just enough that every score fits 32 bits.

use std::iter::zip;
use std::ops::Range;

use crate::buffer::Buffer;
use crate::field::Field;
use crate::kernels::{self, AMPLITUDE, BLOCK, vectorised};
use crate::phase::{Rows, check_same_dim, identity};
use crate::{Result, parallel};

#[derive(Clone, Debug)]
pub struct Probe {
    /// The sums over `2^shift`, real and imaginary in turn.
    pub(crate) pairs: Buffer<i16>,
    pub(crate) shift: u32,
    /// The sum of the squares of `pairs`.
    pub(crate) energy: u64,
    /// The dimension of the first pair.
    start: usize,
}

impl Probe {
    /// Takes the least shift that leaves 14 bits a sum, and 24 bits for all magnitudes together.
    pub fn new(sums: &[i64]) -> Self {
        let mut pairs = Buffer::zeros(sums.len());
        let (shift, energy) = vectorised(
            #[inline(always)]
            || {
                // The total is kept in halves, so that it cannot wrap and still vectorises.
                let (mut bits, mut high, mut low) = (0, 0, 0);
                for size in sums.iter().map(|sum| sum.unsigned_abs()) {
                    (bits, high, low) =
                        (bits | size, high + (size >> 32), low + (size & 0xFFFF_FFFF));
                }
                let total = (u128::from(high) << 32) + u128::from(low);
                let fits =
                    |s: &u32| bits >> s < 1 << 14 && (total >> s) + sums.len() as u128 <= 1 << 24;
                let shift = (0..64).find(fits).expect("a shift of 63 leaves only zeros");
                let half = (1u64 << shift) >> 1;
                for (out, &sum) in zip(&mut *pairs, sums) {
                    let size = ((sum.unsigned_abs() + half) >> shift) as i64;
                    *out = if sum < 0 { -size } else { size } as i16;
                }
                (shift, pairs.iter().map(|&x: &i16| i32::from(x).pow(2) as u64).sum())
            },
        );
        Self { pairs, shift, energy, start: 0 }
    }

    /// The probe of some of a field's dimensions.
    pub(crate) fn over(sums: &[i64], dims: Range<usize>) -> Self {
        Self::new(&sums[2 * dims.start..2 * dims.end]).starting_at(dims.start)
    }

    pub(crate) fn starting_at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    pub(crate) fn dims(&self) -> Range<usize> {
        self.start..self.start + self.dim()
    }

    /// The field of one vector of zero phases. Reading it scores a cue against the codebook.
    pub(crate) fn of_identity(dim: usize) -> Self {
        Self::new([AMPLITUDE, 0].repeat(dim).as_slice())
    }

    pub fn dim(&self) -> usize {
        self.pairs.len() / 2
    }

    /// The inner product with the binding of `a` and `b`.
    pub(crate) fn product(&self, a: &[u8], b: &[u8]) -> i32 {
        let mut bins = [0; BLOCK];
        kernels::fold_phasors(&mut bins, &self.pairs, &a[self.dims()], &b[self.dims()]);
        bins.iter().sum()
    }

    /// An inner product on the scale where one clean fact is 1.
    pub(crate) fn score(&self, product: i64) -> f64 {
        let one_fact = AMPLITUDE * AMPLITUDE * self.dim() as i64;
        product as f64 * (1u64 << self.shift) as f64 / one_fact as f64
    }
}

impl Field {
    /// How many copies of each vector the field seems to hold.
    pub fn similarity(&self, vectors: &dyn Rows) -> Result<Vec<f64>> {
        let dim = self.dim();
        check_same_dim(dim, vectors.dim())?;
        let probe = Probe::new(self.sums());
        Ok(parallel::each(0..vectors.count(), dim, |part| {
            let mut scratch = Buffer::zeros(dim);
            let products = part.map(|i| probe.product(vectors.row(i, &mut scratch), identity(dim)));
            products.map(|product| probe.score(product.into())).collect()
        }))
    }
}
