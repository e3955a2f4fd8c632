//! What is left of the field after the beliefs, and how each band of keys hears it.

use std::iter::zip;
use std::ops::Range;

use super::belief::Variance;
use crate::fixed::log2;
use crate::kernels::vectorised;
use crate::probe::Probe;
use crate::spread::Spread;

/// No facts sum to this, and it leaves room for a gain of 18 bits.
const LARGEST: i64 = 1 << 44;
const ONE: u64 = 1 << 16;
/// An echo is about 1 while decoding is stuck, and less as it gets on.
const LOUDEST_ECHO: u64 = 4 * ONE;
/// A block's noise is estimated as if it had this many more dimensions, as noisy as its band.
/// Otherwise a block that is solved, or nearly all erased, would be trusted without limit.
const BORROWED_DIMS: u128 = 8;

pub struct Residual<'a> {
    spread: Spread,
    erased: &'a [bool],
    contrast: &'a [u32],
    /// The dimensions that are not erased, in each block.
    kept: Vec<u64>,
    sums: Vec<i64>,
    energies: Vec<u128>,
    /// The share of each block's sums that the beliefs have absorbed, with 16 fractional bits.
    echoes: Vec<Variance>,
}

/// The residual over one band, with the quieter blocks turned up.
pub struct Hearing {
    pub probe: Probe,
    /// The kept dimensions, each counted by its gain. It has 16 fractional bits, as gains do.
    pub dims: u64,
    /// The probe's energy, or if it is more, the energy where values differ.
    pub energy: u64,
    band: usize,
    gains: Vec<u64>,
}

impl<'a> Residual<'a> {
    /// `erased` and `contrast` have an entry for each dimension that is read.
    pub fn new(spread: Spread, erased: &'a [bool], contrast: &'a [u32]) -> Self {
        let blocks = erased.chunks(erased.len() / spread.blocks());
        let kept = blocks.map(|block| block.iter().filter(|&&lost| !lost).count() as u64).collect();
        let (energies, echoes) =
            (vec![0; spread.blocks()], vec![Variance::default(); spread.blocks()]);
        Self { spread, erased, contrast, kept, sums: vec![0; 2 * erased.len()], energies, echoes }
    }

    pub fn dims(&self, band: usize) -> Range<usize> {
        self.spread.dims(band, self.erased.len())
    }

    /// Whether `sums` are zero in every dimension that is kept.
    pub fn is_silent(&self, sums: &[i64]) -> bool {
        zip(sums.chunks(2), self.erased).all(|(pair, &lost)| lost || pair == [0, 0])
    }

    pub fn clear(&mut self) {
        self.sums.fill(0);
        self.energies.fill(0);
    }

    /// Becomes `exact - rough`, plus the Onsager term: the echo of the last residual. Without
    /// it, beliefs would hear their own effect on the others as evidence. Returns whether any
    /// sum changed.
    pub fn advance(&mut self, exact: &[i64], rough: &[i64]) -> bool {
        let (block, mut has_changed) = (self.erased.len() / self.kept.len(), false);
        for (index, pairs) in self.sums.as_chunks_mut::<2>().0.chunks_mut(block).enumerate() {
            let (echoes, mut energy) = (std::mem::take(&mut self.echoes[index]), 0);
            for (pair, d) in zip(pairs, index * block..).filter(|&(_, d)| !self.erased[d]) {
                let of_value = echoes.value.min(LOUDEST_ECHO) * u64::from(self.contrast[d]) / ONE;
                let echo = (echoes.presence + of_value).min(LOUDEST_ECHO) as i64;
                for (sum, at) in zip(pair, 2 * d..) {
                    let fresh = exact[at].clamp(-LARGEST, LARGEST) - rough[at];
                    let next = (fresh + *sum * echo / ONE as i64).clamp(-LARGEST, LARGEST);
                    has_changed |= next != *sum;
                    (*sum, energy) = (next, energy + i128::from(next).pow(2) as u128);
                }
            }
            self.energies[index] = energy;
        }
        has_changed
    }

    pub fn hear(&self, band: usize) -> Hearing {
        let (blocks, dims) = (band..band + self.spread.width(), self.dims(band));
        let (kept, energies) = (&self.kept[blocks.clone()], &self.energies[blocks]);
        let mean = energies.iter().sum::<u128>() / u128::from(kept.iter().sum::<u64>().max(1));
        let variances = zip(kept, energies).map(|(&kept, energy)| {
            (energy + BORROWED_DIMS * mean) / (u128::from(kept) + BORROWED_DIMS) + 1
        });
        let least = variances.clone().min().expect("a band has a block");
        let gains: Vec<_> = variances.map(|variance| ((least << 16) / variance) as u64).collect();
        let mut sums = self.sums[2 * dims.start..2 * dims.end].to_vec();
        vectorised(
            #[inline(always)]
            || {
                for (sums, &gain) in zip(sums.chunks_mut(2 * dims.len() / gains.len()), &gains) {
                    sums.iter_mut().for_each(|sum| *sum = *sum * gain as i64 / ONE as i64);
                }
            },
        );
        let probe = Probe::new(&sums).starting_at(dims.start);
        let power = |&[x, y]: &[i16; 2]| (i32::from(x).pow(2) + i32::from(y).pow(2)) as u64;
        let pairs = zip(probe.pairs.as_chunks().0, &self.contrast[dims]);
        let telling: u128 = pairs.map(|(pair, &c)| u128::from(power(pair) * u64::from(c))).sum();
        let energy = probe.energy.max((telling >> 16) as u64);
        let dims = zip(kept, &gains).map(|(kept, gain)| kept * gain).sum();
        Hearing { probe, dims, energy, band, gains }
    }

    /// Notes that beliefs with this total variance were drawn from `hearing`.
    pub fn note_echo(&mut self, hearing: &Hearing, variance: Variance, two_level: bool) {
        // The variance has 20 fractional bits, and a dimension has one component or two.
        let components = u128::from(hearing.dims.max(1)) << if two_level { 4 } else { 5 };
        for (echo, &gain) in zip(&mut self.echoes[hearing.band..], &hearing.gains) {
            let share = |part: u64| (u128::from(part) * u128::from(gain) / components) as u64;
            *echo += Variance { presence: share(variance.presence), value: share(variance.value) };
        }
    }

    /// The logarithm of each block's energy, summed, with 16 fractional bits. Decoding lowers it.
    pub fn loudness(&self) -> i64 {
        self.energies.iter().map(|&energy| log2((energy + 1) as f64)).sum()
    }
}
