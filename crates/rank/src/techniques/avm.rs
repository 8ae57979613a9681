use failfirst_core::{Profile, Role, Suite};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{Method, Technique, additional};
use crate::moves::{Arrangement, Faults};
use crate::{Lack, Options, Ranking};

/// How many passes may go by without a gain before a jump.
const PATIENCE: u32 = 3;
/// The most random moves in one jump.
const MOST_STUMBLES: u32 = 8;
/// A gain smaller than this share of the whole wait is rounding.
const TOLERANCE: f64 = 1e-12;

/// The alternating variable method on the permutation, with APFD as its fitness.
///
/// **Definition.** Each test in turn is tried one place earlier and later, and the step doubles while
/// that gains. After three passes without a gain comes an exploratory jump and another climb, and
/// the better order is kept. It stops on a count of evaluations.
///
/// **Choices.** A pass after one without a gain starts with a step twice as long. A jump lets tests
/// leap to where they would take faults over, after a few random moves if no leap gains.
pub(super) const AVM: Technique = Technique {
    name: "avm",
    summary: "A local search for the order that reveals the faults soonest",
    is_random: true,
    method: Method::Matrix(Role::Faults, rank),
};

fn rank(profile: &Profile, suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    Ok(Ranking::of_order(search(profile, suite.costs.filter(|_| options.weigh_costs), options)))
}

pub(super) fn search(profile: &Profile, costs: Option<&[f64]>, options: &Options) -> Vec<usize> {
    let count = profile.tests();
    let start = if options.start_at_random {
        options.shuffled(count, 0)
    } else {
        additional::order(profile, costs, options)
    };
    let tests: Vec<usize> =
        start.iter().copied().filter(|&test| !profile.rows[test].is_empty()).collect();
    if tests.is_empty() {
        return start;
    }
    let faults = Faults::new(profile, costs);
    let evaluations = options
        .evaluations
        .unwrap_or((count as u64 * 1000).clamp(20_000, 2_000_000).max(count as u64 * 60));
    let mut search = Search { tests, evaluations, random: options.random(1), stops: Vec::new() };
    let mut best = Arrangement::new(&faults, start);
    search.climb(&mut best);
    while search.evaluations > 0 {
        let mut other = best.clone();
        if !search.leap(&mut other) {
            search.stumble(&mut other);
            search.leap(&mut other);
        }
        search.climb(&mut other);
        // Taking an equal order lets the search cross a plateau.
        if other.wait <= best.wait {
            best = other;
        }
    }
    best.order
}

fn gains(arrangement: &Arrangement<'_>, price: f64) -> bool {
    price < -TOLERANCE * arrangement.wait
}

struct Search {
    /// The tests that reveal a fault. The others only make way.
    tests: Vec<usize>,
    /// How many are left.
    evaluations: u64,
    random: ChaCha8Rng,
    stops: Vec<(usize, f64)>,
}

impl Search {
    fn may_evaluate(&mut self) -> bool {
        self.evaluations.checked_sub(1).map(|left| self.evaluations = left).is_some()
    }

    fn climb(&mut self, arrangement: &mut Arrangement<'_>) {
        let mut idle_passes = 0;
        while idle_passes < PATIENCE && self.evaluations > 0 {
            let before = arrangement.wait;
            for variable in 0..self.tests.len() {
                let (test, step) = (self.tests[variable], 1 << idle_passes);
                while self.slide(arrangement, test, -step) || self.slide(arrangement, test, step) {}
            }
            idle_passes =
                if gains(arrangement, arrangement.wait - before) { 0 } else { idle_passes + 1 };
        }
    }

    /// Moves a test by `step`, then twice as far, and so on while that gains. Returns whether it did.
    fn slide(&mut self, arrangement: &mut Arrangement<'_>, test: usize, mut step: isize) -> bool {
        let start = arrangement.place(test);
        loop {
            let to = arrangement
                .place(test)
                .saturating_add_signed(step)
                .min(arrangement.order.len() - 1);
            if !self.may_evaluate() || !gains(arrangement, arrangement.price(test, to)) {
                return arrangement.place(test) != start;
            }
            arrangement.shift(test, to);
            step *= 2;
        }
    }

    /// Makes every leap that gains. Returns whether there was one.
    fn leap(&mut self, arrangement: &mut Arrangement<'_>) -> bool {
        let before = arrangement.wait;
        self.tests.shuffle(&mut self.random);
        for variable in 0..self.tests.len() {
            let test = self.tests[variable];
            let leap =
                self.may_evaluate().then(|| arrangement.best_leap(test, &mut self.stops)).flatten();
            if let Some((to, _)) = leap.filter(|&(_, price)| gains(arrangement, price)) {
                arrangement.shift(test, to);
            }
        }
        arrangement.wait < before
    }

    fn stumble(&mut self, arrangement: &mut Arrangement<'_>) {
        let useful = arrangement.last_useful_place();
        for _ in 0..self.random.random_range(1..=MOST_STUMBLES) {
            let test = self.tests[self.random.random_range(0..self.tests.len())];
            // Early places matter most, so they are drawn most.
            let latest = self.random.random_range(0..=useful);
            arrangement.shift(test, self.random.random_range(0..=latest));
        }
    }
}
