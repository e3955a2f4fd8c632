//! An input as a weighted sum of products, and what is left of it.

use std::iter::zip;
use std::rc::Rc;

use super::Choice;
use crate::Result;
use crate::buffer::Buffer;
use crate::fixed::log2;
use crate::kernels::{AMPLITUDE, vectorised};
use crate::parallel::Tick;
use crate::probe::Probe;

/// Picks that are much alike need thousands of passes, and others a few.
const MAX_STEPS: usize = 1 << 17;

#[derive(Clone)]
pub struct Pick {
    pub choice: Choice,
    /// All cosines, then all sines, and the sum of their squares.
    pub phasors: Rc<Buffer<i8>>,
    pub energy: i64,
    pub weight: i64,
    pub sweeps: u64,
}

impl Pick {
    pub fn is_like(&self, other: &Self) -> bool {
        let (dim, square) = (self.phasors.len() / 2, AMPLITUDE * AMPLITUDE);
        let product = |from: usize, len: usize| -> i64 {
            let pairs = zip(&self.phasors[from..][..len], &other.phasors[from..][..len]);
            let terms = pairs.map(|(&a, &b)| i64::from(i16::from(a) * i16::from(b)));
            vectorised(
                #[inline(always)]
                || terms.sum(),
            )
        };
        // The first few dimensions rule out nearly every pair.
        let few = dim.min(256);
        4 * (product(0, few) + product(dim, few)) > square * few as i64
            && 2 * product(0, 2 * dim) > self.energy
    }
}

/// The input, less the weighted picks.
#[derive(Clone)]
pub struct Fit {
    /// All real parts, then all imaginary parts.
    pub rest: Vec<i32>,
    pub picks: Vec<Pick>,
    pub floor: u64,
    /// The independent numbers in the input: half as many if products lie on one axis.
    pub freedom: u64,
}

impl Fit {
    pub fn energy(&self) -> u64 {
        let squares = self.rest.iter().map(|&part| i64::from(part).pow(2) as u64);
        vectorised(
            #[inline(always)]
            || squares.sum::<u64>(),
        )
        .max(self.floor)
    }

    /// The weight that noise like the rest would give a pick at so many `deviations`.
    pub fn chance_weight(&self, deviations: u64) -> i64 {
        let dim = self.rest.len() as u64 / 2;
        let noise = ((u128::from(self.energy()) << 32) / u128::from(self.freedom * dim)).isqrt();
        ((noise * u128::from(deviations) / AMPLITUDE as u128) >> 32).max(1) as i64
    }

    /// The weight that would cancel what is left of `pick`.
    pub fn shortfall(&self, pick: &Pick) -> i64 {
        let terms =
            zip(&self.rest, pick.phasors.iter()).map(|(&part, &p)| i64::from(part) * i64::from(p));
        vectorised(
            #[inline(always)]
            || terms.sum::<i64>(),
        ) / pick.energy
    }

    pub fn cancel(rest: &mut [i32], pick: &mut Pick, more: i64) {
        pick.weight += more;
        let terms = zip(rest, pick.phasors.iter());
        vectorised(
            #[inline(always)]
            || terms.for_each(|(part, &phasor)| *part -= more as i32 * i32::from(phasor)),
        );
    }

    fn undo(rest: &mut [i32], pick: &mut Pick) {
        Self::cancel(rest, pick, -pick.weight);
    }

    /// Least squares with no negative weight, one pick at a time. Then drops the picks that are
    /// under `deviations`, and fits again, until all that are left stand.
    pub fn settle(&mut self, deviations: u64, tick: Tick<'_>) -> Result<()> {
        loop {
            for _ in 0..(MAX_STEPS / self.picks.len().max(1)).max(64) {
                let mut largest = 0;
                for at in 0..self.picks.len() {
                    let more = self.shortfall(&self.picks[at]).max(-self.picks[at].weight);
                    Self::cancel(&mut self.rest, &mut self.picks[at], more);
                    largest = largest.max(more.abs());
                }
                tick(0)?;
                if largest <= self.chance_weight(1 << 10) {
                    break;
                }
            }
            let (least, before) = (self.chance_weight(deviations), self.picks.len());
            for mut weak in self.picks.extract_if(.., |pick| pick.weight <= least) {
                Self::undo(&mut self.rest, &mut weak);
            }
            if self.picks.len() == before {
                return Ok(());
            }
        }
    }

    /// The bits, with 16 fractional, that it takes to describe the input by this fit, each pick
    /// costing `price`. Picks that only fit noise save less than they cost, however many they are.
    pub fn cost(&self, price: u64) -> i64 {
        self.freedom as i64 * log2(self.energy() as f64) / 2
            + (self.picks.len() as u64 * price) as i64
    }

    /// Drops each pick that one like it can stand in for. Both may look sure, though one is not.
    pub fn merge_alike(&mut self, deviations: u64, price: u64, tick: Tick<'_>) -> Result<()> {
        let mut lightest_first = self.picks.clone();
        lightest_first.sort_by_key(|pick| pick.weight);
        for pick in lightest_first {
            let Some(at) = self.picks.iter().position(|held| held.choice == pick.choice) else {
                continue;
            };
            if self.picks.iter().filter(|other| other.is_like(&pick)).count() > 1 {
                let mut without = self.clone();
                let mut gone = without.picks.remove(at);
                Self::undo(&mut without.rest, &mut gone);
                without.settle(deviations, tick)?;
                if without.cost(price) < self.cost(price) {
                    *self = without;
                }
            }
            tick(0)?;
        }
        Ok(())
    }

    /// The picks that can be trusted. Several sets of alike products fit about equally well, so
    /// those count only if they leave nothing, and are not mere rounding beside one another.
    pub fn resolved(&self) -> Vec<Pick> {
        let is_exact = self.energy() == self.floor;
        let hides = |rival: &Pick, pick: &Pick| {
            let outweighs = !is_exact || rival.weight > 32 * pick.weight;
            rival.choice != pick.choice && outweighs && rival.is_like(pick)
        };
        let stands = |pick: &&Pick| !self.picks.iter().any(|rival| hides(rival, pick));
        self.picks.iter().filter(stands).cloned().collect()
    }

    pub fn probe(&self) -> Probe {
        let (real, imaginary) = self.rest.split_at(self.rest.len() / 2);
        Probe::new(&zip(real, imaginary).flat_map(|(&x, &y)| [x, y]).collect::<Vec<_>>())
    }
}
