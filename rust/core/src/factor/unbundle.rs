//! Finds all the products in a field, by matching pursuit.
//!
//! Each round picks the products most like what is left of the field, and fits the weights of all
//! picks again. A wrong pick loses its weight to the right ones, and is dropped. In a crowded field
//! no product stands out until most are cancelled, so picks are made on trust and judged afterwards.

use super::fit::{Fit, Pick};
use super::problem::{Problem, phasors_of};
use super::{Choice, Factorizer, Factors, Input, resonator};
use crate::Result;
use crate::buffer::Buffer;
use crate::codebook::Rotor;
use crate::evidence::Standard;
use crate::parallel::{self, Poll, Tick};
use crate::phase::check_same_dim;

/// The input is scaled to an energy of about so many bits, which leaves weights fine steps.
const ENERGY_BITS: u32 = 56;
/// Under this share of the input's energy, what is left is the rounding of phasors.
const FLOOR_BITS: u32 = 21;
/// A pick is made on trust at 3 deviations, and kept at 2.5. With 16 fractional bits.
const TRY: u64 = 6 << 15;
const KEEP: u64 = 5 << 15;
/// Rounds in a row that may look like noise, and bring no better fit, before the search ends.
const PATIENCE: u32 = 3;
const MAX_ROUNDS: u64 = 4096;

impl Factorizer {
    /// The products that each input holds, heaviest first.
    pub fn unbundle(&self, inputs: &[Input<'_>], poll: Poll<'_>) -> Result<Vec<Vec<Factors>>> {
        inputs.iter().try_for_each(|input| check_same_dim(input.dim(), self.dim))?;
        parallel::watched(inputs.len(), 1024 * self.dim, poll, |index, tick| {
            self.products_in(inputs[index], tick)
        })
    }

    fn products_in(&self, input: Input<'_>, tick: Tick<'_>) -> Result<Vec<Factors>> {
        let probe = input.probe();
        let Some(bits) = probe.energy.checked_ilog2() else { return Ok(Vec::new()) };
        let scale = (ENERGY_BITS - bits) / 2;
        let plane =
            |axis| probe.pairs.iter().skip(axis).step_by(2).map(|&part| i32::from(part) << scale);
        let fit = Fit {
            rest: plane(0).chain(plane(1)).collect(),
            picks: Vec::new(),
            floor: ((probe.energy << (2 * scale)) >> FLOOR_BITS).max(1),
            freedom: self.dim as u64 * if self.two_level { 1 } else { 2 },
        };
        let mut picks = self.pursue(fit, tick)?;
        picks.sort_by(|a, b| b.weight.cmp(&a.weight).then(a.choice.cmp(&b.choice)));
        if let (Input::Vector(_), Some(heaviest)) = (input, picks.first().map(|pick| pick.weight)) {
            // Normalizing a bundle mixes its products into faint new ones.
            picks.retain(|pick| 4 * pick.weight >= heaviest);
        }
        let unit = (1u64 << probe.shift) as f64 / f64::from(1 << scale);
        let method = if self.can_scan() { "scan" } else { "resonator" };
        let factors = |pick: &Pick| {
            self.factors(&pick.choice, pick.weight as f64 * unit, pick.sweeps, method)
        };
        Ok(picks.iter().map(factors).collect())
    }

    fn pursue(&self, mut fit: Fit, tick: Tick<'_>) -> Result<Vec<Pick>> {
        let (sure, price) =
            (self.standard.deviations_for(self.test_bits), self.standard.bits_for(self.test_bits));
        let (mut best, mut least_cost) = (fit.clone(), fit.cost(price));
        // The best of all products seldom passes this on noise alone.
        let (unusual, mut idle) = (Standard::new(0.999, 0.0)?.deviations_for(self.test_bits), 0);
        for round in 0..MAX_ROUNDS {
            let (before, trusted) = (fit.energy(), (fit.picks.len() / 2).max(4));
            let (certain, plausible) = (fit.chance_weight(sure), fit.chance_weight(TRY));
            let (mut added, hopeful) = (0, fit.chance_weight(unusual));
            idle += 1;
            for (choice, sweeps) in self.candidates(&fit, round, tick)? {
                let mut pick = self.pick(choice, sweeps);
                let weight = fit.shortfall(&pick);
                if weight > hopeful {
                    idle = 0;
                }
                let is_new = || fit.picks.iter().all(|held| held.choice != pick.choice);
                // Picks that are like it have already cancelled most of it, right or not.
                let may_replace = || weight > 0 && fit.picks.iter().any(|held| held.is_like(&pick));
                let on_trust = || added < trusted && (weight > plausible || may_replace());
                if (weight > certain || on_trust()) && is_new() {
                    Fit::cancel(&mut fit.rest, &mut pick, weight);
                    fit.picks.push(pick);
                    added += 1;
                }
                tick(0)?;
            }
            fit.settle(KEEP.min(sure), tick)?;
            let mut judged = fit.clone();
            judged.settle(sure, tick)?;
            if judged.cost(price) < least_cost {
                (least_cost, best, idle) = (judged.cost(price), judged, 0);
            }
            // Past an eighth of the freedom, picks on trust can fit anything.
            let is_lost = fit.picks.len() as u64 > best.picks.len() as u64 + fit.freedom / 8;
            let is_stuck = added == 0 || fit.energy() >= before || idle == PATIENCE;
            if is_stuck || is_lost || fit.energy() == fit.floor {
                break;
            }
        }
        best.merge_alike(sure, price, tick)?;
        Ok(best.resolved())
    }

    /// Products that may be in what is left, and the sweeps that each took to find.
    fn candidates(&self, fit: &Fit, round: u64, tick: Tick<'_>) -> Result<Vec<(Choice, u64)>> {
        if self.can_scan() {
            let found = self.scan(&Rotor::new(&fit.probe()), fit.picks.len().max(64), tick)?;
            return Ok(found.into_iter().map(|choice| (choice, 0)).collect());
        }
        let mut problem = Problem::new(self, fit.probe());
        let mut found = resonator::search(&mut problem, round, tick)?;
        found.iter_mut().try_for_each(|(choice, _)| problem.polish(choice).map(drop))?;
        Ok(found.into_iter().collect())
    }

    fn pick(&self, choice: Choice, sweeps: u64) -> Pick {
        let (mut key, mut entry) = (Buffer::zeros(self.dim), Buffer::zeros(self.dim));
        let mut phasors = Buffer::zeros(2 * self.dim);
        self.bind(&choice, None, &mut key, &mut entry);
        let energy = phasors_of(&key, &mut phasors);
        Pick { choice, phasors: phasors.into(), energy, weight: 0, sweeps }
    }
}
