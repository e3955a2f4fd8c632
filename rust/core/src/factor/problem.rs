//! One input as every method sees it: rough scores to search by, and an exact check.

use super::{Choice, Factorizer, turn};
use crate::Result;
use crate::buffer::Buffer;
use crate::codebook::{Rotor, slack};
use crate::evidence::crosstalk;
use crate::kernels::{self, vectorised};
use crate::phase::{Rows, identity};
use crate::probe::Probe;

pub struct Problem<'a> {
    pub factorizer: &'a Factorizer,
    pub probe: Probe,
    pub rotor: Rotor,
    /// What the best of all combinations reaches only if it is really there.
    threshold: i64,
    key: Buffer<u8>,
    entry: Buffer<u8>,
    unbound: Buffer<u8>,
    rough: Vec<i32>,
}

impl<'a> Problem<'a> {
    pub fn new(factorizer: &'a Factorizer, probe: Probe) -> Self {
        let noise = crosstalk(probe.energy, factorizer.two_level);
        let threshold = factorizer.standard.threshold_for(noise, factorizer.test_bits);
        let [key, entry, unbound] = [factorizer.dim, factorizer.dim, 0].map(Buffer::zeros);
        let rotor = Rotor::new(&probe);
        Self { factorizer, probe, rotor, threshold, key, entry, unbound, rough: Vec::new() }
    }

    /// Whether binding `choice` again gives enough of the input.
    pub fn accepts(&mut self, choice: &[usize]) -> bool {
        self.factorizer.bind(choice, None, &mut self.key, &mut self.entry);
        i64::from(self.probe.product(&self.key, identity(self.key.len()))) > self.threshold
    }

    /// The rough score of each entry of book `at` for each start, with the start's other
    /// estimates unbound. `estimates` holds a vector for each book, start by start.
    pub fn scores(&mut self, at: usize, estimates: &[u8]) -> Result<&[i32]> {
        let Factorizer { books, dim, .. } = self.factorizer;
        let (sketch, starts) = (books[at].sketch()?, estimates.len() / (books.len() * dim));
        if self.unbound.len() != starts * sketch.width {
            self.unbound = Buffer::zeros(starts * sketch.width);
        }
        for (start, out) in
            estimates.chunks(books.len() * dim).zip(self.unbound.chunks_mut(sketch.width))
        {
            let mut others = start.chunks(*dim).enumerate().filter(|&(book, _)| book != at);
            self.key.copy_from_slice(others.next().expect("there are two books").1);
            others.for_each(|(_, estimate)| turn(&mut self.key, estimate));
            self.rotor.unbind(&self.key, out);
        }
        self.rough.resize(starts * books[at].count(), 0);
        sketch.score(&self.unbound, &mut self.rough);
        Ok(&self.rough)
    }

    /// Changes one factor at a time while that fits the input better, and returns the inner product.
    /// In a book of alike vectors, such as encoded numbers, a neighbour passes the check too.
    pub fn polish(&mut self, choice: &mut Choice) -> Result<i64> {
        let Factorizer { books, dim, .. } = self.factorizer;
        // Rounded phasors differ in length, so the best fit is the least angle, not the most product.
        let mut phasors = Buffer::zeros(2 * dim);
        let mut fit = |probe: &Probe, key: &[u8]| {
            let product = i128::from(probe.product(key, identity(*dim)));
            (product, product * product.abs(), i128::from(phasors_of(key, &mut phasors)))
        };
        self.factorizer.bind(choice, None, &mut self.key, &mut self.entry);
        let (mut best, mut settled, mut whole) = (fit(&self.probe, &self.key), 0, vec![0; *dim]);
        for (at, book) in books.iter().enumerate().cycle() {
            let is_perfect = best.1 == best.2 * i128::from(self.probe.energy);
            if is_perfect || settled == books.len() {
                break;
            }
            let sketch = book.sketch()?;
            self.factorizer.bind(choice, Some(at), &mut self.key, &mut self.entry);
            self.unbound = Buffer::zeros(sketch.width);
            self.rotor.unbind(&self.key, &mut self.unbound);
            self.rough.resize(book.count(), 0);
            sketch.score(&self.unbound, &mut self.rough);
            let floor = self.rough[choice[at]] - slack(*dim);
            settled += 1;
            for index in (0..book.count()).filter(|&index| self.rough[index] >= floor) {
                whole.copy_from_slice(&self.key);
                turn(&mut whole, book.row(index, &mut self.entry));
                let rival = fit(&self.probe, &whole);
                if rival.1 * best.2 > best.1 * rival.2 {
                    (best, choice[at], settled) = (rival, index, 1);
                }
            }
        }
        Ok(best.0 as i64)
    }
}

/// Writes all cosines, then all sines, and returns the sum of their squares.
pub fn phasors_of(phases: &[u8], planes: &mut [i8]) -> i64 {
    kernels::phasor_planes(planes, phases);
    let squares = planes.iter().map(|&part| i64::from(i16::from(part).pow(2)));
    vectorised(
        #[inline(always)]
        || squares.sum(),
    )
}
