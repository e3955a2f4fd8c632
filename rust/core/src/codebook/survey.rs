//! What factorizing needs to know of a whole codebook, worked out once.

use std::array::from_fn;
use std::hash::BuildHasher;
use std::iter::zip;
use std::sync::OnceLock;

use super::Codebook;
use crate::Result;
use crate::buffer::Buffer;
use crate::kernels::{AMPLITUDE, cosine_sum};
use crate::phase::Rows;

pub const SAMPLES: usize = 64;

#[derive(Debug)]
pub struct Survey {
    /// Each entry's [`sample`].
    pub samples: Vec<[u8; SAMPLES]>,
    /// A hash of each entry that is not the identity, and its index, in order. It takes only the
    /// top bit of each phase, which a vector keeps at any number of levels.
    names: Vec<(u64, usize)>,
    centre: OnceLock<Buffer<u8>>,
}

/// The phases at a few dimensions. Golden-ratio steps fall in line with no pattern in a book.
pub fn sample<T: Copy>(phases: &[T]) -> [T; SAMPLES] {
    let spot = |j: usize| u64::from((j as u32).wrapping_mul(0x9E37_79B9)) * phases.len() as u64;
    from_fn(|j| phases[(spot(j) >> 32) as usize])
}

/// Whether the similarity of two vectors is over so many tenths.
fn is_over(tenths: i64, a: &[u8], b: &[u8]) -> bool {
    10 * i64::from(cosine_sum(a, b)) > tenths * AMPLITUDE * a.len() as i64
}

impl Codebook {
    pub(crate) fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| {
            let (mut scratch, mut tops) = (Buffer::zeros(self.dim), vec![0; self.dim]);
            let (mut samples, mut names) = (Vec::new(), Vec::new());
            for index in 0..self.count() {
                let phases = self.row(index, &mut scratch);
                samples.push(sample(phases));
                if phases.iter().any(|&phase| phase != 0) {
                    zip(&mut tops, phases).for_each(|(top, phase)| *top = phase & 128);
                    names.push((foldhash::quality::FixedState::default().hash_one(&tops), index));
                }
            }
            names.sort_unstable();
            Survey { samples, names, centre: OnceLock::new() }
        })
    }

    /// The phases of the sum of all entries.
    pub(crate) fn centre(&self) -> Result<&[u8]> {
        let sketch = self.sketch()?;
        Ok(self.survey().centre.get_or_init(|| {
            let ones: Vec<_> = (0..self.count()).map(|index| (index, 1)).collect();
            let mut centre = Buffer::zeros(self.dim);
            sketch.blend_many(&ones, &mut centre);
            centre
        }))
    }

    /// An entry whose vector `other` has too, at the coarser of their levels. The identity does
    /// not count: it hides nothing.
    pub(crate) fn shared_entry(&self, other: &Self) -> Result<Option<usize>> {
        let (mut ours, mut theirs) = (&self.survey().names[..], &other.survey().names[..]);
        let step = self.levels.min(other.levels).step();
        while let (&[(name, index), ..], &[(other_name, other_index), ..]) = (ours, theirs) {
            if name == other_name {
                let (a, b) = (self.vectors(&[index])?, other.vectors(&[other_index])?);
                if zip(a.bytes(), b.bytes()).all(|(a, b)| a ^ b < step) {
                    return Ok(Some(index));
                }
            }
            if name < other_name { ours = &ours[1..] } else { theirs = &theirs[1..] }
        }
        Ok(None)
    }

    /// Whether the step from this book's first entry to the next that is unlike it is also a step
    /// between entries of `other`. Copies of Walsh books have that, as do numbers under one seed.
    pub(crate) fn shares_a_step(&self, other: &Self) -> Result<bool> {
        let (ours, theirs) = (&self.survey().samples, &other.survey().samples);
        let Some(next) = ours.iter().position(|entry| !is_over(5, entry, &ours[0])) else {
            return Ok(false);
        };
        let moved: [u8; SAMPLES] =
            from_fn(|d| theirs[0][d].wrapping_add(ours[next][d]).wrapping_sub(ours[0][d]));
        let Some(end) = theirs.iter().position(|entry| is_over(9, entry, &moved)) else {
            return Ok(false);
        };
        let products = self.vectors(&[0, next])?.bind(&other.vectors(&[end, 0])?)?;
        Ok(is_over(9, products.get(0), products.get(1)))
    }
}
