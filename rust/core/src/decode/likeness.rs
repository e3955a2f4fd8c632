//! How alike a codebook's entries are, over the dimensions that a band has left.
//!
//! Message passing takes a key's candidates to be orthogonal. Entries that a user made alike, or
//! that differ only in erased dimensions, would then be told apart with false confidence.

use std::ops::Range;
use std::sync::OnceLock;

use crate::Result;
use crate::codebook::{Codebook, SHARE_BITS};
use crate::kernels::{cos, sin};
use crate::phase::{Phases, Rows};
use crate::probe::Probe;

pub struct Likeness<'a> {
    book: &'a Codebook,
    dims: Range<usize>,
    erased: &'a [bool],
    no_key: Phases,
    /// Rows are made on demand, in groups so that a huge book costs little until then.
    groups: Vec<OnceLock<Box<[Row]>>>,
    /// Whether no two entries are more alike than chance makes them in many dimensions.
    pub is_negligible: bool,
}

type Row = OnceLock<Vec<i16>>;

const GROUP: usize = 1024;

impl<'a> Likeness<'a> {
    pub fn new(book: &'a Codebook, dims: Range<usize>, erased: &'a [bool]) -> Result<Self> {
        let no_key = Phases::identity(book.dim())?;
        let groups = vec![OnceLock::new(); book.count().div_ceil(GROUP)];
        let kept = erased[dims.clone()].iter().filter(|&&lost| !lost).count();
        let is_negligible = match book.is_walsh() {
            true => kept == dims.len() && (book.count() <= book.period() || kept >= 512),
            false => book.is_hashed() && kept >= 512,
        };
        Ok(Self { book, dims, erased, no_key, groups, is_negligible })
    }

    /// The share of `entry`'s own score that each entry gets from it.
    pub fn to(&self, entry: usize) -> &[i16] {
        let len = GROUP.min(self.book.count());
        let group = self.groups[entry / GROUP].get_or_init(|| vec![OnceLock::new(); len].into());
        group[entry % GROUP].get_or_init(|| self.measure(entry))
    }

    /// The largest share that any other entry gets.
    pub fn nearest(&self, entry: usize) -> i32 {
        let (before, after) = self.to(entry).split_at(entry);
        before.iter().chain(&after[1..]).copied().fold(0, i16::max).into()
    }

    fn measure(&self, entry: usize) -> Vec<i16> {
        let mut scratch = vec![0; self.book.dim()];
        let phases = self.book.row(entry, &mut scratch);
        let mut sums = vec![0; 2 * self.dims.end];
        for d in self.dims.clone().filter(|&d| !self.erased[d]) {
            (sums[2 * d], sums[2 * d + 1]) = (cos(phases[d]).into(), sin(phases[d]).into());
        }
        let probe = Probe::over(&sums, self.dims.clone());
        let scorer = self.book.scorer(&probe).expect("the book has scored before");
        let shares = |_, _: &[u8], scores: &[i32]| {
            let (own, whole) = (i64::from(scores[entry]).max(1), 1 << SHARE_BITS);
            let share = |&score: &i32| (i64::from(score) * whole / own).clamp(-whole, whole) as i16;
            scores.iter().map(share).collect()
        };
        scorer.map(&self.no_key, 0..1, shares).remove(0)
    }
}
