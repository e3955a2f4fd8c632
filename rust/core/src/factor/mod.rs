//! Finds the entries, one from each codebook, that were bound into a vector or summed in a field.

mod classic;
mod exact;
mod fit;
mod problem;
mod resonator;
mod scan;
#[cfg(test)]
mod tests;
mod unbundle;

use std::iter::zip;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::atom::Atom;
use crate::codebook::Codebook;
use crate::error::ensure;
use crate::evidence::Standard;
use crate::field::Field;
use crate::kernels::vectorised;
use crate::parallel::{self, Poll};
use crate::phase::{Phases, Rows, check_same_dim};
use crate::probe::Probe;
use crate::{Error, Result};
use problem::Problem;

const MAX_BOOKS: usize = 6;

/// An entry of each book.
type Choice = SmallVec<[usize; MAX_BOOKS]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Auto,
    Resonator,
    Classic,
}

impl std::str::FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "resonator" => Ok(Self::Resonator),
            "classic" => Ok(Self::Classic),
            _ => Err(Error::Invalid(format!(
                "method is 'auto', 'resonator' or 'classic', not '{name:.40}'"
            ))),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Factors {
    pub labels: Vec<Atom>,
    /// One clean product scores 1.
    pub score: f64,
    /// Over all starts.
    pub sweeps: u64,
    /// What found it: "exact", "resonator", "classic" or "scan".
    pub method: &'static str,
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Vector(&'a [u8]),
    Field(&'a Field),
}

impl<'a> Input<'a> {
    pub fn rows(vectors: &'a Phases) -> impl Iterator<Item = Self> {
        (0..vectors.count()).map(|index| Self::Vector(vectors.get(index)))
    }

    fn dim(self) -> usize {
        match self {
            Self::Vector(phases) => phases.len(),
            Self::Field(field) => field.dim(),
        }
    }

    fn probe(self) -> Probe {
        match self {
            Self::Field(field) => field.probe_over(0..self.dim()),
            Self::Vector(phases) => Field::of_vector(phases).probe_over(0..self.dim()),
        }
    }
}

/// Codebooks that are fit to be searched together, and the settings of a search.
pub struct Factorizer {
    books: Vec<Arc<Codebook>>,
    dim: usize,
    standard: Standard,
    seed: u64,
    max_sweeps: u64,
    /// The number of combinations, if it fits, and its logarithm rounded up.
    combinations: u128,
    test_bits: u32,
    /// Whether products line up enough to double the variance of crosstalk.
    two_level: bool,
}

impl Factorizer {
    pub fn new(
        books: Vec<Arc<Codebook>>,
        error_rate: f64,
        seed: u64,
        max_sweeps: Option<u64>,
    ) -> Result<Self> {
        let count = books.len();
        ensure!(
            (2..=MAX_BOOKS).contains(&count),
            Invalid,
            "give 2 to {MAX_BOOKS} codebooks, not {count}"
        );
        let dim = books[0].dim();
        for (at, book) in books.iter().enumerate() {
            check_same_dim(book.dim(), dim)?;
            ensure!(book.count() > 0, Invalid, "codebook {at} is empty");
            for (before, earlier) in books[..at].iter().enumerate() {
                ensure!(
                    !(book.is_walsh() && earlier.is_walsh()),
                    Invalid,
                    "codebooks {before} and {at} are both Walsh books, so many pairs of entries \
                     have one product; use Codebook(labels) for all but one"
                );
                if let Some(index) = book.shared_entry(earlier)? {
                    return Err(Error::Invalid(format!(
                        "codebooks {before} and {at} share the vector of {}, and a product does \
                         not say which gave it; give each its own seed",
                        book.labels()[index]
                    )));
                }
                ensure!(
                    !(book.shares_a_step(earlier)? || earlier.shares_a_step(book)?),
                    Invalid,
                    "codebooks {before} and {at} have pairs of entries with one product, as Walsh \
                     rows do, or numbers encoded with one seed; make their vectors unrelated"
                );
            }
        }
        let combinations =
            books.iter().fold(1u128, |n, book| n.saturating_mul(book.count() as u128));
        let test_bits = combinations
            .checked_next_power_of_two()
            .filter(|_| combinations < u128::MAX)
            .map_or(24 * MAX_BOOKS as u32, u128::ilog2);
        Ok(Self {
            two_level: books.iter().filter(|book| !book.two_level()).count() <= 1,
            max_sweeps: max_sweeps.unwrap_or((combinations / 100).clamp(2000, 100_000) as u64),
            standard: Standard::new(error_rate, 0.0)?,
            books,
            dim,
            seed,
            combinations,
            test_bits,
        })
    }

    /// The factors of each input, if any pass the check.
    pub fn factorize(
        &self,
        inputs: &[Input<'_>],
        method: Method,
        poll: Poll<'_>,
    ) -> Result<Vec<Option<Factors>>> {
        inputs.iter().try_for_each(|input| check_same_dim(input.dim(), self.dim))?;
        let is_worth_a_table = method == Method::Auto && !inputs.is_empty();
        let table = is_worth_a_table.then(|| exact::Table::new(self)).flatten();
        let work =
            self.books.iter().map(|book| book.product_work()).sum::<usize>().saturating_mul(8);
        parallel::watched(inputs.len(), work, poll, |index, tick| {
            let probe = inputs[index].probe();
            if probe.energy == 0 {
                return Ok(None);
            }
            let mut problem = Problem::new(self, probe);
            let matched = table.as_ref().map(|table| table.search(&mut problem, tick));
            let (found, method) = match (matched.transpose()?.flatten(), method) {
                (Some(choice), _) => (Some((choice, 0)), "exact"),
                (None, Method::Classic) => (classic::search(&mut problem, tick)?, "classic"),
                (None, _) => (resonator::search(&mut problem, 0, tick)?, "resonator"),
            };
            let Some((mut choice, sweeps)) = found else { return Ok(None) };
            let product = problem.polish(&mut choice)?;
            Ok(Some(self.factors(&choice, problem.probe.score(product), sweeps, method)))
        })
    }

    fn factors(&self, choice: &Choice, score: f64, sweeps: u64, method: &'static str) -> Factors {
        let labels = zip(&self.books, choice).map(|(book, &index)| book.labels()[index].clone());
        Factors { labels: labels.collect(), score, sweeps, method }
    }

    /// Writes the binding of the chosen entries, but for that of book `skip`.
    fn bind(&self, choice: &[usize], skip: Option<usize>, out: &mut [u8], scratch: &mut [u8]) {
        out.fill(0);
        for (at, (book, &index)) in zip(&self.books, choice).enumerate() {
            if Some(at) != skip {
                turn(out, book.row(index, scratch));
            }
        }
    }
}

/// Binds `other` into `phases`.
fn turn(phases: &mut [u8], other: &[u8]) {
    vectorised(
        #[inline(always)]
        || zip(phases, other).for_each(|(phase, &other)| *phase = phase.wrapping_add(other)),
    );
}
