//! The cheapest subset of tests that keeps all coverage: weighted set cover.
//!
//! The instance is reduced, and what is left falls into independent parts. Each gets an
//! exact search, and those that it cannot settle get a local search.

mod bound;
mod exact;
mod instance;
mod local;

use failfirst_core::{Profile, Rows};
use rayon::prelude::*;

use self::bound::Relaxation;
use self::instance::Instance;
use crate::{Options, combinations};

/// How many entries of the matrix each stage may go through, over all parts; and the first two at
/// least, for any one part.
const BOUND_WORK: u64 = 600_000_000;
const EXACT_WORK: u64 = 100_000_000;
const LOCAL_WORK: u64 = 400_000_000;
const LEAST_WORK: u64 = 3_000_000;
/// The local search runs so many times, whatever the number of threads.
const LANES: u64 = 2;

/// How long a search may go on.
#[derive(Clone, Copy)]
pub enum Limit<'a> {
    /// A fixed amount of work, so that the result is the same on every machine.
    Work,
    /// Until this returns 1. It gives the share of the allowed time that has passed.
    Time(&'a (dyn Fn() -> f64 + Sync)),
}

/// What one stage of the search may still spend.
#[derive(Clone, Copy)]
struct Effort<'a> {
    limit: Limit<'a>,
    /// In entries of the matrix. Under a time limit, only the last stage has no bound here.
    work: u64,
    /// The share of the time by which the stage must end.
    until: f64,
}

impl Effort<'_> {
    /// Returns whether there was that much left.
    fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_sub(work as u64);
        if matches!(self.limit, Limit::Time(passed) if passed() >= self.until) {
            self.work = 0;
        }
        self.work > 0
    }
}

/// A subset that keeps all coverage.
#[derive(Clone, Debug, PartialEq)]
pub struct Cover {
    /// Its tests, ascending.
    pub tests: Vec<usize>,
    /// Their total cost.
    pub cost: f64,
    /// No such subset costs less.
    pub lower_bound: f64,
    /// Whether it is proved to be the cheapest.
    pub optimal: bool,
    /// How many tests it has only because no profile knows them in full.
    pub unsure: usize,
}

/// The cheapest tests that have every element of all the profiles. With no costs, the fewest.
pub fn minimize(
    profiles: &[&Profile],
    costs: Option<&[f64]>,
    limit: Limit<'_>,
    options: &Options,
) -> Cover {
    let columns: Vec<Rows> = profiles.iter().map(|profile| profile.columns()).collect();
    let whole = whole_instance(columns, profiles, costs);
    let (core, mut tests) = whole.clone().reduced();
    let mut lower_bound = whole.cost_of(&tests);

    let parts = core.parts();
    let entries = |part: &Instance| part.sets.items().len() as u64;
    let share = |work: u64, part: &Instance, of: u64| work.saturating_mul(entries(part)) / of;
    let settle = |part: &Instance| {
        let mut effort = Effort {
            limit,
            work: share(BOUND_WORK, part, entries(&core)).max(LEAST_WORK),
            until: 0.3,
        };
        let mut relaxation = Relaxation::new(part);
        let mut best = relaxation.greedy_cover();
        relaxation.tighten(&mut best, bound::THOROUGH, &mut effort);
        let mut effort = Effort {
            limit,
            work: share(EXACT_WORK, part, entries(&core)).max(LEAST_WORK),
            until: 0.4,
        };
        let proved = exact::improve(&relaxation, &mut best, &mut effort);
        (relaxation.bound(), relaxation.prices, best, proved)
    };
    let settled: Vec<_> = parts.par_iter().map(settle).collect();
    let open: u64 = parts
        .iter()
        .zip(&settled)
        .filter(|(_, (.., proved))| !proved)
        .map(|(part, _)| entries(part))
        .sum();
    let (mut optimal, mut searched) = (true, 0);
    for (part, (bound, prices, mut best, proved)) in parts.iter().zip(settled) {
        if !proved {
            searched += entries(part);
            let work =
                if matches!(limit, Limit::Work) { share(LOCAL_WORK, part, open) } else { u64::MAX };
            let effort = Effort { limit, work, until: 0.4 + 0.6 * searched as f64 / open as f64 };
            let relaxation = Relaxation::with_prices(part, prices);
            let lane = |lane| local::improve(&relaxation, &best, lane, effort, options);
            let found: Vec<Vec<usize>> = (0..LANES).into_par_iter().map(lane).collect();
            best = found
                .into_iter()
                .min_by(|one, other| part.cost_of(one).total_cmp(&part.cost_of(other)))
                .unwrap_or(best);
        }
        let proved = proved || !part.could_beat(bound, part.cost_of(&best));
        lower_bound += if proved { part.cost_of(&best) } else { part.rounded_up(bound) };
        optimal &= proved;
        tests.extend(best.into_iter().map(|set| part.ids[set]));
    }
    verified(&whole, profiles, tests, lower_bound, optimal)
}

/// A greedy cover of every element and of every suspicious combination that a search finds.
pub fn filter(
    coverage: &Profile,
    faults: Option<&Profile>,
    costs: Option<&[f64]>,
    options: &Options,
) -> Cover {
    let profiles: Vec<&Profile> = [coverage].into_iter().chain(faults).collect();
    let columns = [combinations::search(coverage, options).tests_of]
        .into_iter()
        .chain(faults.map(Profile::columns));
    let whole = whole_instance(columns.collect(), &profiles, costs);
    let (core, mut tests) = whole.clone().reduced();
    let mut relaxation = Relaxation::new(&core);
    let mut greedy = relaxation.greedy_cover();
    relaxation.tighten(
        &mut greedy,
        bound::QUICK,
        &mut Effort { limit: Limit::Work, work: 200_000_000, until: 1.0 },
    );
    let optimal = !core.could_beat(relaxation.bound(), core.cost_of(&greedy));
    let lower_bound = whole.cost_of(&tests) + core.rounded_up(relaxation.bound());
    tests.extend(greedy.into_iter().map(|set| core.ids[set]));
    verified(&whole, &profiles, tests, lower_bound, optimal)
}

/// The tests that no profile knows in full. They might cover anything, so they stay.
fn unsure<'a>(profiles: &'a [&Profile]) -> impl Iterator<Item = usize> + 'a {
    profiles[0]
        .unsure
        .iter()
        .copied()
        .filter(|test| profiles.iter().all(|profile| profile.unsure.binary_search(test).is_ok()))
}

fn whole_instance(
    mut columns: Vec<Rows>,
    profiles: &[&Profile],
    costs: Option<&[f64]>,
) -> Instance {
    let mut elements = columns.swap_remove(0);
    columns.iter().flat_map(Rows::iter).for_each(|tests| elements.push(tests.iter().copied()));
    unsure(profiles).for_each(|test| elements.push([test as u32]));
    Instance::new(elements, costs.map_or_else(|| vec![1.0; profiles[0].tests()], <[f64]>::to_vec))
}

/// # Panics
/// If the tests lose an element, which would be a fault in the search.
fn verified(
    whole: &Instance,
    profiles: &[&Profile],
    mut tests: Vec<usize>,
    lower_bound: f64,
    optimal: bool,
) -> Cover {
    whole.drop_redundant(&mut tests);
    tests.sort_unstable();
    for profile in profiles {
        let mut covered = vec![false; profile.classes()];
        tests
            .iter()
            .flat_map(|&test| &profile.rows[test])
            .for_each(|&class| covered[class as usize] = true);
        assert!(!covered.contains(&false), "the subset must keep every element");
    }
    let cost = whole.cost_of(&tests);
    Cover {
        tests,
        cost,
        lower_bound: if optimal { cost } else { lower_bound.min(cost) },
        optimal,
        unsure: unsure(profiles).count(),
    }
}
