//! A field as it is read: rounded just enough that every score fits 32 bits.

use std::ops::Range;

use crate::buffer::Buffer;
use crate::field::{Field, Sum};
use crate::kernels::{self, AMPLITUDE, BLOCK};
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
    pub fn new<T: Sum>(sums: &[T]) -> Self {
        let ((peak, total), mut pairs) = (T::survey(sums), Buffer::<i16>::scratch(sums.len()));
        let fits = |s: &u32| peak >> s < 1 << 14 && (total >> s) + sums.len() as u128 <= 1 << 24;
        let shift = (0..64).find(fits).expect("a shift of 63 leaves only zeros");
        kernels::map(&mut pairs, sums, move |sum| sum.shrunk(shift));
        let energy = kernels::energy(&pairs);
        Self { pairs, shift, energy, start: 0 }
    }

    /// The probe of some of a field's dimensions.
    pub(crate) fn over<T: Sum>(sums: &[T], dims: Range<usize>) -> Self {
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
        Field::of_vector(identity(dim)).probe_over(0..dim)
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
        let probe = self.probe();
        Ok(parallel::each(0..vectors.count(), dim, |part| {
            let mut scratch = Buffer::scratch(dim);
            let products = part.map(|i| probe.product(vectors.row(i, &mut scratch), identity(dim)));
            products.map(|product| probe.score(product.into())).collect()
        }))
    }
}
