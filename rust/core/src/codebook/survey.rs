//! What factorizing needs to know of a whole codebook, worked out once.

use std::array::from_fn;
use std::hash::BuildHasher;

use super::Codebook;
use crate::Result;
use crate::buffer::Buffer;
use crate::phase::Rows;

pub const SAMPLES: usize = 64;

#[derive(Debug)]
pub struct Survey {
    /// Each entry's [`sample`].
    pub samples: Vec<[u8; SAMPLES]>,
    /// The hash of each entry that is not the identity, and its index, in order.
    pub names: Vec<(u64, usize)>,
    /// The phases of the sum of all entries.
    pub centre: Buffer<u8>,
}

/// The phases at a few dimensions. Golden-ratio steps fall in line with no pattern in a book.
pub fn sample<T: Copy>(phases: &[T]) -> [T; SAMPLES] {
    let spot = |j: usize| u64::from((j as u32).wrapping_mul(0x9E37_79B9)) * phases.len() as u64;
    from_fn(|j| phases[(spot(j) >> 32) as usize])
}

impl Codebook {
    pub(crate) fn survey(&self) -> Result<&Survey> {
        if let Some(survey) = self.survey.get() {
            return Ok(survey);
        }
        let (mut scratch, mut centre) = (Buffer::zeros(self.dim), Buffer::zeros(self.dim));
        let (mut samples, mut names) = (Vec::new(), Vec::new());
        for index in 0..self.count() {
            let phases = self.row(index, &mut scratch);
            samples.push(sample(phases));
            if phases.iter().any(|&phase| phase != 0) {
                names.push((foldhash::quality::FixedState::default().hash_one(phases), index));
            }
        }
        names.sort_unstable();
        let ones: Vec<_> = (0..self.count()).map(|index| (index, 1)).collect();
        self.sketch()?.blend_many(&ones, &mut centre);
        Ok(self.survey.get_or_init(|| Survey { samples, names, centre }))
    }

    /// An entry whose vector `other` has too. The identity does not count: it hides nothing.
    pub(crate) fn shared_entry(&self, other: &Self) -> Result<Option<usize>> {
        let (mut ours, mut theirs) = (&self.survey()?.names[..], &other.survey()?.names[..]);
        while let (&[(name, index), ..], &[(other_name, other_index), ..]) = (ours, theirs) {
            if name == other_name
                && self.vectors(&[index])?.bytes() == other.vectors(&[other_index])?.bytes()
            {
                return Ok(Some(index));
            }
            if name < other_name { ours = &ours[1..] } else { theirs = &theirs[1..] }
        }
        Ok(None)
    }
}
