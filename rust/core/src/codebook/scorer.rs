//! The first of a codebook's two operations: every entry's score under each of many keys.

use std::ops::Range;

use super::dense::{Rotor, Sketch, WHOLE_TILES};
use super::walsh::Walsh;
use super::{Codebook, Form};
use crate::Result;
use crate::buffer::Buffer;
use crate::evidence::crosstalk;
use crate::kernels::AMPLITUDE;
use crate::parallel::MIN_PART_WORK;
use crate::phase::Rows;
use crate::probe::Probe;

/// In a hashed book of up to this many phases, drawing the leaders again would be much of a search.
const KEPT_BYTES: usize = 1 << 22;

pub(crate) struct Scorer<'a> {
    book: &'a Codebook,
    probe: &'a Probe,
    method: Method<'a>,
}

enum Method<'a> {
    Transform(&'a Walsh),
    Product(&'a Sketch, Rotor),
}

impl Codebook {
    /// The book must have an entry.
    pub(crate) fn scorer<'a>(&'a self, probe: &'a Probe) -> Result<Scorer<'a>> {
        let method = match &self.form {
            Form::Walsh(walsh) => Method::Transform(walsh),
            _ => Method::Product(self.sketch()?, Rotor::new(probe)),
        };
        Ok(Scorer { book: self, probe, method })
    }

    /// About how many dimensions the search for one key touches.
    pub fn search_work(&self) -> usize {
        match self.form {
            Form::Walsh(_) => self.dim + 2 * self.count(),
            _ => self.product_work(),
        }
    }

    /// The same for the thread planner. Each part of a product reads the whole
    /// sketch, which pays only if it has whole tiles of keys.
    pub(super) fn shared_work(&self) -> usize {
        let most = if self.is_walsh() { usize::MAX } else { MIN_PART_WORK / WHOLE_TILES };
        self.search_work().min(most)
    }

    /// The same for a matrix product, whatever the form.
    pub(crate) fn product_work(&self) -> usize {
        self.dim * (4 + self.count() / 8)
    }

    pub(crate) fn sketch(&self) -> Result<&Sketch> {
        if let Some(sketch) = self.sketch.get() {
            return Ok(sketch);
        }
        if self.is_hashed() && self.count() * self.dim <= KEPT_BYTES {
            let drawn = self.vectors(&Vec::from_iter(0..self.count()))?;
            self.drawn.get_or_init(|| drawn);
        }
        let sketch = Sketch::new(self)?;
        Ok(self.sketch.get_or_init(|| sketch))
    }
}

impl Scorer<'_> {
    /// What `judge` makes of each of `keys[part]`: it gets the key's index, phases and scores.
    /// Those of a Walsh book are exact inner products, and the others are rough.
    #[inline]
    pub fn map<T>(
        &self,
        keys: &dyn Rows,
        part: Range<usize>,
        mut judge: impl FnMut(usize, &[u8], &[i32]) -> T,
    ) -> Vec<T> {
        let (count, mut key) = (self.book.count(), Buffer::scratch(self.book.dim));
        let (sketch, rotor) = match &self.method {
            Method::Product(sketch, rotor) => (sketch, rotor),
            Method::Transform(walsh) => {
                let mut scores = Buffer::zeros(walsh.scores_len());
                let one = |index| {
                    let key = keys.row(index, &mut key);
                    walsh.score(self.probe, key, &mut scores);
                    judge(index, key, &scores[..count])
                };
                return part.map(one).collect();
            }
        };
        let mut again = Buffer::scratch(self.book.dim);
        let write = |index, out: &mut [u8]| rotor.unbind(keys.row(index, &mut key), out);
        sketch.map(part, write, |index, rough| judge(index, keys.row(index, &mut again), rough))
    }

    /// The score of a fact that is in `dims` of the probe's dimensions. Both it and `dims` have
    /// 16 fractional bits.
    pub fn unit(&self, dims: u64) -> u128 {
        self.scaled((AMPLITUDE * AMPLITUDE) as u128 * u128::from(dims)) >> self.probe.shift
    }

    /// One deviation of the score of an entry that the probe does not hold, given its `energy`.
    pub fn noise(&self, energy: u64, two_level: bool) -> u64 {
        let crosstalk = self.scaled(crosstalk(energy, two_level) as u128);
        // Rounding adds 1/12 to the variance of each part, which meets an entry's 15^2 / 2.
        let is_rounded = matches!(self.method, Method::Product(..)) && energy > 0;
        let rounding = if is_rounded { 19 * self.probe.dim() as u128 } else { 0 };
        (crosstalk * crosstalk + rounding).isqrt() as u64
    }

    fn scaled(&self, product: u128) -> u128 {
        match &self.method {
            Method::Transform(_) => product,
            Method::Product(_, rotor) => rotor.rough(product),
        }
    }
}
