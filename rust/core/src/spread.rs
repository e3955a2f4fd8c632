//! How a holographic memory spreads its facts, so that more of them can be decoded together.
//!
//! A ladder gives facts different strengths, and the decoder peels them off from the strongest
//! down. Coupling gives each a band of the dimensions, and decoding runs in from the thinly used
//! ends. A key's place depends on its vector alone, so inserts still commute.

use std::iter::zip;
use std::ops::Range;

use crate::buffer::Buffer;
use crate::error::ensure;
use crate::fixed::exp2;
use crate::hash::hash;
use crate::kernels::BLOCK;
use crate::phase::Rows;
use crate::wire::{Reader, put_word};
use crate::{Result, parallel};

/// Keeps a weight within 24 bits.
pub const MAX_LADDER_DB: f64 = 120.0;
pub const MAX_BLOCKS: usize = 1024;
/// The weight of the weakest rung. From 1, the next would be 6 dB up.
const LOWEST_RUNG: u64 = 16;
const DB_PER_OCTAVE: f64 = 6.020599913279624;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    ladder_db: f64,
    blocks: usize,
}

/// Where a key's facts go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub weight: u32,
    /// The first block that they cover.
    pub band: usize,
}

impl Spread {
    pub const FLAT: Self = Self { ladder_db: 0.0, blocks: 1 };

    pub fn new(ladder_db: f64, blocks: usize) -> Result<Self> {
        ensure!(
            (0.0..=MAX_LADDER_DB).contains(&ladder_db),
            Invalid,
            "ladder_db must be from 0 to {MAX_LADDER_DB}, not {ladder_db}"
        );
        ensure!(
            blocks == 1 || (4..=MAX_BLOCKS).contains(&blocks),
            Invalid,
            "coupling is a number of blocks from 4 to {MAX_BLOCKS}, or 1 for none, not {blocks}"
        );
        Ok(Self { ladder_db: ladder_db.abs(), blocks })
    }

    /// Checks that `dim` cuts into blocks that each hold whole periods of a codebook.
    pub(crate) fn check_fits(&self, dim: usize, period: usize) -> Result<()> {
        let (blocks, unit) = (self.blocks, self.blocks * period.max(BLOCK));
        ensure!(
            blocks == 1 || dim.is_multiple_of(unit),
            Invalid,
            "with coupling={blocks} and these values, dim must be a multiple of {unit}, not {dim}"
        );
        Ok(())
    }

    pub fn ladder_db(&self) -> f64 {
        self.ladder_db
    }

    pub fn blocks(&self) -> usize {
        self.blocks
    }

    /// The blocks that one key covers.
    pub(crate) fn width(&self) -> usize {
        self.blocks.isqrt()
    }

    pub(crate) fn bands(&self) -> usize {
        self.blocks - self.width() + 1
    }

    /// The dimensions of a band, in a field that is read over `span` of them.
    pub(crate) fn dims(&self, band: usize, span: usize) -> Range<usize> {
        let block = span / self.blocks;
        band * block..(band + self.width()) * block
    }

    pub(crate) fn place(&self, key: &[u8]) -> Place {
        if *self == Self::FLAT {
            return Place { weight: 1, band: 0 };
        }
        // Hashing a whole vector would take several times as long as storing it.
        let mut folded = [0u8; 32];
        for chunk in key.chunks(folded.len()) {
            zip(&mut folded, chunk).for_each(|(sum, phase)| *sum = sum.wrapping_add(*phase));
        }
        let [rung, band, ..]: [u32; 8] = bytemuck::cast(hash("place", &[&folded]));
        let band = (u64::from(band) * self.bands() as u64) >> 32;
        Place { weight: self.weight(rung), band: band as usize }
    }

    pub(crate) fn places(&self, keys: &dyn Rows, range: Range<usize>) -> Vec<Place> {
        parallel::each(range, keys.dim(), |part| {
            let mut scratch = Buffer::zeros(keys.dim());
            part.map(|index| self.place(keys.row(index, &mut scratch))).collect()
        })
    }

    /// The weight at `rung / 2^32` of the way up the ladder.
    pub(crate) fn weight(&self, rung: u32) -> u32 {
        if self.ladder_db == 0.0 {
            return 1;
        }
        let span = (self.ladder_db / DB_PER_OCTAVE * 256.0) as u64;
        let octaves = ((u64::from(rung) * (span + 1)) >> 32) as u32;
        let weight = (LOWEST_RUNG * u64::from(exp2(octaves & 255))) << (octaves >> 8);
        ((weight + (1 << 15)) >> 16) as u32
    }

    /// How much louder crosstalk is, in power, for the worst placed key than in a flat field.
    /// It has 16 fractional bits.
    pub(crate) fn crowding(&self) -> u128 {
        let power = |step: u32| u128::from(self.weight(step << 26 | 1 << 25)).pow(2);
        let mean_power =
            ((0..64).map(power).sum::<u128>() << 10) / u128::from(self.weight(0)).pow(2);
        mean_power * self.blocks as u128 / self.bands() as u128
    }

    pub(crate) fn pack(&self, out: &mut Vec<u8>) {
        put_word(out, self.ladder_db.to_bits());
        put_word(out, self.blocks as u64);
    }

    pub(crate) fn unpack(reader: &mut Reader<'_>) -> Result<Self> {
        Self::new(f64::from_bits(reader.word()?), reader.size()?)
    }
}

/// The numbers of `places`, band by band. Bands that have none are left out.
pub(crate) fn by_band(places: &[Place]) -> Vec<(usize, Vec<usize>)> {
    let mut order: Vec<_> = (0..places.len()).collect();
    order.sort_by_key(|&index| places[index].band);
    let runs = order.chunk_by(|&a, &b| places[a].band == places[b].band);
    runs.map(|run| (places[run[0]].band, run.to_vec())).collect()
}
