//! An order under local search, which prices a move by what it changes.
//!
//! Each fault is *owned* by the first test that reveals it, and waits until the middle of that test.
//! The total wait, weighed by the size of each class of faults, is what APFD and APFDc measure.

use failfirst_core::{Profile, Rows};

/// The problem: it does not change while orders do.
pub(crate) struct Faults<'a> {
    profile: &'a Profile,
    revealers: Rows,
    costs: Vec<f64>,
}

impl<'a> Faults<'a> {
    /// With no costs, or only zeros, every test costs 1.
    pub(crate) fn new(profile: &'a Profile, costs: Option<&[f64]>) -> Self {
        let costs = costs
            .filter(|costs| costs.iter().any(|&cost| cost > 0.0))
            .map_or_else(|| vec![1.0; profile.tests()], <[f64]>::to_vec);
        Self { profile, revealers: profile.columns(), costs }
    }

    fn size(&self, fault: u32) -> f64 {
        self.profile.sizes[fault as usize].into()
    }

    /// The total wait of an order, worked out from nothing.
    pub(crate) fn wait(&self, order: &[usize]) -> f64 {
        let (mut found, mut left) = (vec![false; self.profile.classes()], self.profile.classes());
        let (mut time, mut wait) = (0.0, 0.0);
        for &test in order {
            if left == 0 {
                break;
            }
            for &fault in self.profile.rows[test]
                .iter()
                .filter(|&&fault| !std::mem::replace(&mut found[fault as usize], true))
            {
                wait += self.size(fault) * (time + self.costs[test] / 2.0);
                left -= 1;
            }
            time += self.costs[test];
        }
        wait
    }
}

#[derive(Clone)]
pub(crate) struct Arrangement<'a> {
    faults: &'a Faults<'a>,
    pub(crate) order: Vec<usize>,
    pub(crate) wait: f64,
    /// By test.
    places: Vec<usize>,
    /// By place: when the test there starts, and the size of the faults that it owns.
    starts: Vec<f64>,
    owned: Vec<f64>,
    /// By fault.
    owners: Vec<usize>,
}

impl<'a> Arrangement<'a> {
    pub(crate) fn new(faults: &'a Faults<'a>, order: Vec<usize>) -> Self {
        let count = order.len();
        let (wait, zeros) = (faults.wait(&order), vec![0.0; count]);
        let mut new = Self {
            faults,
            order,
            wait,
            places: vec![0; count],
            starts: zeros.clone(),
            owned: zeros,
            owners: Vec::new(),
        };
        new.renumber(0..count, 0.0);
        for fault in 0..faults.profile.classes() as u32 {
            new.owners.push(new.first_revealer(fault, usize::MAX).unwrap_or_default());
            new.owned[new.places[new.owners[fault as usize]]] += faults.size(fault);
        }
        new
    }

    fn renumber(&mut self, places: std::ops::Range<usize>, mut time: f64) {
        for place in places {
            (self.places[self.order[place]], self.starts[place]) = (place, time);
            time += self.faults.costs[self.order[place]];
        }
    }

    fn first_revealer(&self, fault: u32, except: usize) -> Option<usize> {
        let others = self.faults.revealers[fault as usize]
            .iter()
            .map(|&test| test as usize)
            .filter(|&test| test != except);
        others.min_by_key(|&test| self.places[test])
    }

    fn middle(&self, test: usize) -> f64 {
        self.starts[self.places[test]] + self.faults.costs[test] / 2.0
    }

    pub(crate) fn place(&self, test: usize) -> usize {
        self.places[test]
    }

    /// The place of the last test that owns a fault. Nothing after it matters.
    pub(crate) fn last_useful_place(&self) -> usize {
        self.owners.iter().map(|&owner| self.places[owner]).max().unwrap_or(0)
    }

    /// By how much the wait would grow if the test went to another place.
    pub(crate) fn price(&self, test: usize, to: usize) -> f64 {
        let (from, cost) = (self.places[test], self.faults.costs[test]);
        let revealed = self.faults.profile.rows[test]
            .iter()
            .map(|&fault| (fault, self.owners[fault as usize]));
        if to <= from {
            let middle = self.starts[to] + cost / 2.0;
            let taken = revealed.filter(|&(_, owner)| self.places[owner] >= to);
            let change = |(fault, owner)| {
                self.faults.size(fault)
                    * (middle - self.middle(owner) - if owner == test { 0.0 } else { cost })
            };
            taken.map(change).sum::<f64>() + cost * self.owned[to..from].iter().sum::<f64>()
        } else {
            let middle = self.starts[to] + self.faults.costs[self.order[to]] - cost / 2.0;
            let change = |(fault, _)| {
                let heir = self.first_revealer(fault, test).filter(|&heir| self.places[heir] <= to);
                self.faults.size(fault)
                    * (heir.map_or(middle, |heir| self.middle(heir) - cost) - self.middle(test))
            };
            revealed.filter(|&(_, owner)| owner == test).map(change).sum::<f64>()
                - cost * self.owned[from + 1..=to].iter().sum::<f64>()
        }
    }

    /// The best of the earlier places at which the test would take a fault over, with its price.
    pub(crate) fn best_leap(
        &self,
        test: usize,
        stops: &mut Vec<(usize, f64)>,
    ) -> Option<(usize, f64)> {
        let (from, cost) = (self.places[test], self.faults.costs[test]);
        stops.clear();
        let stop =
            |&fault: &u32| (self.places[self.owners[fault as usize]], self.faults.size(fault));
        stops.extend(self.faults.profile.rows[test].iter().map(stop));
        stops.sort_unstable_by_key(|&(place, _)| std::cmp::Reverse(place));
        // Of the faults from the stop on: the size and the wait of the test's, and the size of the others.
        let (mut taken, mut waited, mut delayed, mut counted_from) = (0.0, 0.0, 0.0, from);
        let mut best: Option<(usize, f64)> = None;
        for &(place, size) in &*stops {
            delayed += self.owned[place..counted_from].iter().sum::<f64>()
                - if place < from { size } else { 0.0 };
            (taken, waited, counted_from) =
                (taken + size, waited + size * self.middle(self.order[place]), place);
            let price = taken * (self.starts[place] + cost / 2.0) - waited + cost * delayed;
            if place < from && best.is_none_or(|(_, lowest)| price < lowest) {
                best = Some((place, price));
            }
        }
        best
    }

    pub(crate) fn shift(&mut self, test: usize, to: usize) {
        self.wait += self.price(test, to);
        let from = self.places[test];
        let range = from.min(to)..from.max(to) + 1;
        let by = if to < from { range.len() - 1 } else { 1 };
        self.order[range.clone()].rotate_left(by);
        self.owned[range.clone()].rotate_left(by);
        self.renumber(range.clone(), self.starts[range.start]);
        for &fault in &self.faults.profile.rows[test] {
            let owner = self.owners[fault as usize];
            let rival = if owner == test && to > from {
                self.first_revealer(fault, test).unwrap_or(test)
            } else {
                owner
            };
            let first = if self.places[rival] < to { rival } else { test };
            self.owned[self.places[owner]] -= self.faults.size(fault);
            self.owned[self.places[first]] += self.faults.size(fault);
            self.owners[fault as usize] = first;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::samples::{any_profile, config};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn a_price_is_the_difference_of_two_scores(
            profile in any_profile(1..12, 9),
            costs in prop::collection::vec(0.0..4.0, 12),
            moves in prop::collection::vec((0..12_usize, 0..12_usize), 20),
        ) {
            let count = profile.tests();
            let faults = Faults::new(&profile, Some(&costs[..count]));
            let mut arrangement = Arrangement::new(&faults, (0..count).collect());
            for (test, to) in moves {
                if let Some((place, price)) = arrangement.best_leap(test % count, &mut Vec::new()) {
                    prop_assert!((arrangement.price(test % count, place) - price).abs() < 1e-9);
                }
                arrangement.shift(test % count, to % count);
                prop_assert!((arrangement.wait - faults.wait(&arrangement.order)).abs() < 1e-9);
            }
        }
    }
}
