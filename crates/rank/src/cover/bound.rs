//! The Lagrangian relaxation: a price for each element gives a lower bound, and hints at good sets.

use super::Effort;
use super::instance::Instance;
use crate::greedy::{Greedy, per_cost};

/// How a search for better prices goes.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    most_steps: usize,
    /// After so many steps without a better bound, steps become half as long.
    patience: usize,
    /// How often to try for a better cover.
    cover_every: usize,
}

pub(super) const THOROUGH: Pace = Pace { most_steps: 3000, patience: 25, cover_every: 50 };
pub(super) const QUICK: Pace = Pace { most_steps: 60, patience: 6, cover_every: 60 };
/// How much of its last direction a step keeps, which damps zigzagging.
const MOMENTUM: f64 = 0.7;

pub(super) struct Relaxation<'a> {
    pub(super) instance: &'a Instance,
    pub(super) prices: Vec<f64>,
    /// Each set's cost minus the prices of its elements.
    pub(super) reduced_costs: Vec<f64>,
}

impl<'a> Relaxation<'a> {
    /// Prices each element at its cheapest share of a set.
    pub(super) fn new(instance: &'a Instance) -> Self {
        let share =
            |&set: &u32| instance.costs[set as usize] / instance.sets[set as usize].len() as f64;
        Self::with_prices(
            instance,
            instance
                .elements
                .iter()
                .map(|sets| sets.iter().map(share).fold(f64::MAX, f64::min))
                .collect(),
        )
    }

    pub(super) fn with_prices(instance: &'a Instance, prices: Vec<f64>) -> Self {
        let mut relaxation = Self { instance, prices, reduced_costs: Vec::new() };
        relaxation.reprice();
        relaxation
    }

    fn reprice(&mut self) {
        let reduced = |(elements, cost): (&[u32], &f64)| {
            cost - elements.iter().map(|&element| self.prices[element as usize]).sum::<f64>()
        };
        self.reduced_costs.clear();
        self.reduced_costs.extend(self.instance.sets.iter().zip(&self.instance.costs).map(reduced));
    }

    /// No cover costs less.
    pub(super) fn bound(&self) -> f64 {
        self.prices.iter().sum::<f64>()
            + self.reduced_costs.iter().map(|cost| cost.min(0.0)).sum::<f64>()
    }

    /// Repeatedly the set that covers the highest prices for its cost.
    pub(super) fn greedy_cover(&self) -> Vec<usize> {
        let mean =
            (self.prices.iter().sum::<f64>() / self.prices.len() as f64).max(f64::MIN_POSITIVE);
        let weights = self.prices.iter().map(|price| (price / mean) as f32 + 0.02).collect();
        let all: Vec<usize> = (0..self.instance.sets.len()).collect();
        let mut cover = Greedy::new(&self.instance.sets, weights)
            .scaled(per_cost(&self.instance.costs))
            .cover(&all);
        self.instance.drop_redundant(&mut cover);
        cover
    }

    /// Raises the bound by subgradient steps, and replaces `best` by any cheaper cover that it meets.
    pub(super) fn tighten(&mut self, best: &mut Vec<usize>, pace: Pace, effort: &mut Effort<'_>) {
        let instance = self.instance;
        let (mut highest, mut best_prices) = (self.bound(), self.prices.clone());
        let (mut direction, mut length, mut idle) = (vec![0.0; self.prices.len()], 1.0, 0);
        let mut target = instance.cost_of(best);
        for step in 1..=pace.most_steps {
            if length < 1e-4
                || !instance.could_beat(highest, target)
                || !effort.spend(instance.sets.items().len() + 4 * instance.sets.len())
            {
                break;
            }
            direction.iter_mut().for_each(|part| *part = *part * MOMENTUM + 1.0);
            for set in (0..instance.sets.len()).filter(|&set| self.reduced_costs[set] < 0.0) {
                instance.sets[set].iter().for_each(|&element| direction[element as usize] -= 1.0);
            }
            direction
                .iter_mut()
                .zip(&self.prices)
                .filter(|(part, price)| **price <= 0.0 && **part < 0.0)
                .for_each(|(part, _)| *part = 0.0);
            let stride = length * (target - self.bound())
                / direction.iter().map(|part| part * part).sum::<f64>().max(1.0);
            self.prices
                .iter_mut()
                .zip(&direction)
                .for_each(|(price, part)| *price = (*price + stride * part).max(0.0));
            self.reprice();
            idle += 1;
            if self.bound() > highest {
                (highest, idle) = (self.bound(), 0);
                best_prices.clone_from(&self.prices);
            } else if idle >= pace.patience {
                (length, idle) = (length / 2.0, 0);
            }
            let cover = (step % pace.cover_every == 0
                && effort.spend(8 * instance.sets.items().len()))
            .then(|| self.greedy_cover());
            if let Some(cover) = cover.filter(|cover| instance.cost_of(cover) < target) {
                (target, *best) = (instance.cost_of(&cover), cover);
            }
        }
        self.prices = best_prices;
        self.reprice();
    }

    /// For each set, whether it can be part of a cover that is cheaper than `cost`.
    pub(super) fn hopeful_sets(&self, cost: f64) -> Vec<bool> {
        let bound = self.bound();
        self.reduced_costs
            .iter()
            .map(|reduced| self.instance.could_beat(bound + reduced.max(0.0), cost))
            .collect()
    }
}
