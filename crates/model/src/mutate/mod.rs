//! The mutants of a chart, and tests that kill them.
//!
//! Each way to decide a mutant is tried on all that are left before the next, which costs more. A test
//! that is found for one is run on the others first.

mod change;
mod hunt;
mod observe;
mod operators;
mod proof;
mod query;
mod record;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::Mutex;

use rayon::prelude::*;

use self::hunt::{Catch, Hunt};
use self::observe::Observer;
pub use self::operators::{Mutant, OPERATORS, mutants, sample};
use self::record::Record;
use crate::chart::Chart;
use crate::explore::{Explorer, Machine, Stimulus, Threads};
use crate::solve::Prover;
use crate::{Criterion, Goal};

/// So many mutants are hunted at once, on any number of threads, so that the tests are always the same.
const BATCH: usize = 32;
/// Each way is first tried with one part in so many of the work.
const FIRST_SHARE: usize = 12;
/// On more mutants than this, a dear way goes on only if it decides one in `LEAST_YIELD` of a first batch.
const CROWD: usize = 1024;
const LEAST_YIELD: usize = 8;
const MOST_SAMPLES: usize = 2000;

/// What is known of a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// By each of these tests, as the interpreter ran them.
    Killed(Vec<usize>),
    /// It is proved that no test can kill it.
    Equivalent,
    /// No test of up to so many steps kills it, and none was found that is longer.
    Undecided(usize),
}

impl Verdict {
    /// The tests that kill it, ascending.
    pub fn killers(&self) -> &[usize] {
        if let Self::Killed(tests) = self { tests } else { &[] }
    }
}

/// How to go about it.
#[derive(Clone, Copy, Debug)]
pub struct Campaign {
    /// Whether a test sees the active states even if the chart has outputs.
    pub sees_states: bool,
    /// The steps that may be tried for one mutant.
    pub work: usize,
    /// The most steps of each test for the transitions, with which it begins if it is given none.
    pub most_steps: Option<usize>,
    /// Whether to give each mutant to a solver of its own, and do nothing else. This is for comparison.
    pub is_from_scratch: bool,
}

/// The tests, and what they come to.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Each from its start.
    pub tests: Vec<Vec<Stimulus>>,
    /// How many of them were given, or made for the transitions.
    pub first: usize,
    /// One for each mutant.
    pub verdicts: Vec<Verdict>,
    /// Whether the active states were seen.
    pub saw_states: bool,
}

/// The original does not come to rest in a step of a test that was given.
#[derive(Clone, Copy, Debug)]
pub struct Restless {
    /// The number of the test.
    pub test: usize,
    /// That of the step, where the start is 0.
    pub step: usize,
}

/// What a thread works with.
struct Bench {
    mutant: Chart,
    machine: Machine,
    explorer: Explorer,
}

struct Pack<'a> {
    chart: &'a Chart,
    mutants: &'a [Mutant],
    work: usize,
    observer: Observer,
    threads: Threads,
    recipes: Vec<Stimulus>,
    benches: Mutex<Vec<Bench>>,
    record: Record,
    tests: Vec<Vec<Stimulus>>,
    /// Those that are not decided, each with the first test that it has not run.
    open: Vec<(usize, usize)>,
    verdicts: Vec<Verdict>,
    progress: &'a (dyn Fn(usize) + Sync),
}

impl Default for Campaign {
    fn default() -> Self {
        Self { sees_states: false, work: 100_000, most_steps: None, is_from_scratch: false }
    }
}

impl Campaign {
    /// Decides each mutant, beginning with the tests that are given. `progress` hears how many more are decided.
    pub fn run(
        self,
        chart: &Chart,
        mutants: &[Mutant],
        given: Option<Vec<Vec<Stimulus>>>,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Outcome, Restless> {
        let goal =
            Goal { criterion: Criterion::Edges, most_steps: self.most_steps, is_unlimited: true };
        let covering = (!self.is_from_scratch).then(|| goal.cover(chart).ok()).flatten();
        let (mut spare, recipes) =
            covering.map_or_default(|covering| (covering.tests, covering.recipes));
        let tests = given.unwrap_or_else(|| std::mem::take(&mut spare));
        let mut pack = Pack { recipes, tests, ..Pack::new(chart, mutants, self, progress) };
        for (test, steps) in pack.tests.iter().enumerate() {
            pack.record.add(chart, steps).map_or(Ok(()), |step| Err(Restless { test, step }))?;
        }
        let first = pack.tests.len();
        if self.is_from_scratch {
            let catches: Vec<_> = (0..mutants.len())
                .into_par_iter()
                .map(|mutant| pack.hunt(mutant, hunt::solve))
                .collect();
            catches
                .into_iter()
                .enumerate()
                .for_each(|(mutant, catch)| _ = pack.accept(mutant, catch));
        } else {
            spare.into_iter().for_each(|test| pack.add(test));
            pack.decide();
        }
        Ok(pack.finish(first))
    }
}

impl<'a> Pack<'a> {
    fn new(
        chart: &'a Chart,
        mutants: &'a [Mutant],
        campaign: Campaign,
        progress: &'a (dyn Fn(usize) + Sync),
    ) -> Self {
        Self {
            chart,
            mutants,
            work: campaign.work,
            observer: Observer::new(chart, campaign.sees_states),
            threads: Threads::new(chart),
            recipes: Vec::new(),
            benches: Mutex::default(),
            record: Record::default(),
            tests: Vec::new(),
            open: (0..mutants.len()).map(|mutant| (mutant, 0)).collect(),
            verdicts: vec![Verdict::Undecided(0); mutants.len()],
            progress,
        }
    }

    fn on_bench<T>(
        &self,
        mutant: usize,
        work: impl FnOnce(&Chart, &mut Machine, &mut Explorer) -> T,
    ) -> T {
        let spare = self.benches.lock().ok().and_then(|mut benches| benches.pop());
        let mut bench = spare.unwrap_or_else(|| Bench {
            mutant: self.chart.clone(),
            machine: Machine::new(self.chart),
            explorer: Explorer::new(self.chart, false),
        });
        let done = bench.mutant.with(&self.mutants[mutant].change, |mutant| {
            work(mutant, &mut bench.machine, &mut bench.explorer)
        });
        self.benches
            .lock()
            .into_iter()
            .zip([bench])
            .for_each(|(mut benches, bench)| benches.push(bench));
        done
    }

    /// Up to `most` of the tests from `first` on that kill it.
    fn killers(&self, mutant: usize, first: usize, most: usize) -> Vec<usize> {
        if first == self.record.tests() {
            return Vec::new();
        }
        self.on_bench(mutant, |mutated, machine, _| {
            let reaching =
                self.record.reaching([self.chart, mutated], &self.mutants[mutant].change);
            self.record
                .killers(mutated, &reaching, first, &self.observer, machine)
                .take(most)
                .collect()
        })
    }

    fn hunt(
        &self,
        mutant: usize,
        way: impl FnOnce(&mut Hunt<'_>) -> ControlFlow<Catch>,
    ) -> Option<Catch> {
        let Self { chart, observer, record, threads, work, .. } = self;
        let change = &self.mutants[mutant].change;
        self.on_bench(mutant, |mutated, _, explorer| {
            explorer.attend(&observer.matters(chart, change.code()));
            explorer.recipes.clone_from(&self.recipes);
            way(&mut Hunt {
                charts: [chart, mutated],
                change,
                observer,
                record,
                threads,
                explorer,
                work: *work,
            })
            .break_value()
        })
    }

    fn add(&mut self, test: Vec<Stimulus>) {
        self.record.add(self.chart, &test);
        self.tests.push(test);
    }

    /// Returns whether the mutant is decided.
    fn accept(&mut self, mutant: usize, catch: Option<Catch>) -> bool {
        match catch {
            Some(Catch::Test(test)) => self.add(test),
            Some(Catch::Proof) => self.verdicts[mutant] = Verdict::Equivalent,
            Some(Catch::Nothing(steps)) => {
                return (self.verdicts[mutant] = Verdict::Undecided(steps), false).1;
            }
            None => return false,
        }
        true
    }

    /// Runs the tests that are new on some mutants. Returns those that live.
    fn survivors(&self, mutants: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let alive = mutants
            .par_iter()
            .filter(|&&(mutant, first)| self.killers(mutant, first, 1).is_empty());
        let alive: Vec<_> = alive.map(|&(mutant, _)| (mutant, self.record.tests())).collect();
        (self.progress)(mutants.len() - alive.len());
        alive
    }

    fn stage(&mut self, way: impl Fn(&mut Hunt<'_>) -> ControlFlow<Catch> + Sync) {
        let (mut waiting, mut batch) =
            (std::mem::take(&mut self.open).into_iter().peekable(), Vec::new());
        while waiting.peek().is_some() {
            while batch.len() < BATCH && waiting.peek().is_some() {
                batch.extend(self.survivors(&waiting.by_ref().take(BATCH).collect::<Vec<_>>()));
            }
            let catches: Vec<_> = batch
                .par_iter()
                .with_max_len(1)
                .map(|&(mutant, _)| self.hunt(mutant, &way))
                .collect();
            for (open, catch) in batch.drain(..).zip(catches) {
                for open in self.survivors(&[open]) {
                    if self.accept(open.0, catch.clone()) {
                        (self.progress)(1);
                    } else {
                        self.open.push(open);
                    }
                }
            }
        }
    }

    /// Thousands of mutants that no way can decide, as in parts that no test reaches, would take hours.
    fn if_it_pays(&mut self, stage: impl Fn(&mut Self)) {
        if self.open.len() > CROWD {
            self.open = self.survivors(&self.open);
        }
        if self.open.len() <= CROWD {
            return stage(self);
        }
        let (mut rest, mut place) = (std::mem::take(&mut self.open), 0);
        let spacing = rest.len() / BATCH;
        self.open = rest.extract_if(.., |_| (place += 1, place % spacing == 0).1).collect();
        let tried = self.open.len();
        stage(self);
        let left = std::mem::replace(&mut self.open, rest);
        if (tried - left.len()) * LEAST_YIELD >= tried {
            stage(self);
        }
        self.open.extend(left);
        self.open.sort_unstable();
    }

    fn decide(&mut self) {
        self.open = self.survivors(&self.open);
        self.stage(|hunt| {
            hunt.prove_silence()?;
            hunt.glance()
        });
        self.open = self.survivors(&self.open);
        if self.open.is_empty() {
            return;
        }
        let facts = Prover::facts(self.chart, &self.record.samples(MOST_SAMPLES));
        self.if_it_pays(|pack| pack.stage(|hunt| hunt.prove_microsteps(&facts)));
        for share in [FIRST_SHARE, 1] {
            self.if_it_pays(|pack| pack.stage(|hunt| hunt.with_share(share).explore()));
            self.if_it_pays(|pack| pack.stage(|hunt| hunt.with_share(share).solve_near()));
            self.if_it_pays(|pack| pack.stage(|hunt| hunt.with_share(share).prove_steps(&facts)));
        }
        // From the start of many threads the solver gets only a few steps deep, however long it works.
        let share = if self.threads.is_few() { 1 } else { FIRST_SHARE };
        self.if_it_pays(|pack| pack.stage(|hunt| hunt::solve(hunt.with_share(share))));
        (self.progress)(self.open.len());
    }

    /// Runs every test on every mutant. Of the tests that were added, those go that kill nothing alone.
    fn finish(mut self, first: usize) -> Outcome {
        let killers = |mutant| {
            if self.verdicts[mutant] == Verdict::Equivalent && !cfg!(debug_assertions) {
                Vec::new()
            } else {
                self.killers(mutant, 0, usize::MAX)
            }
        };
        let killers: Vec<Vec<usize>> =
            (0..self.mutants.len()).into_par_iter().map(killers).collect();
        let (mut victims, mut counts) =
            (vec![Vec::new(); self.tests.len()], killers.iter().map(Vec::len).collect::<Vec<_>>());
        killers
            .iter()
            .enumerate()
            .for_each(|(mutant, tests)| tests.iter().for_each(|&test| victims[test].push(mutant)));
        let (mut tests, mut numbers) = (Vec::new(), Vec::new());
        for (test, victims) in std::mem::take(&mut self.tests).into_iter().zip(victims) {
            let is_needed =
                numbers.len() < first || victims.iter().any(|&mutant| counts[mutant] == 1);
            victims.into_iter().filter(|_| !is_needed).for_each(|mutant| counts[mutant] -= 1);
            numbers.push(is_needed.then_some(tests.len()));
            tests.extend(is_needed.then_some(test));
        }
        for (verdict, killers) in
            self.verdicts.iter_mut().zip(killers).filter(|(_, killers)| !killers.is_empty())
        {
            debug_assert!(
                *verdict != Verdict::Equivalent,
                "no test kills a mutant that is proved equivalent"
            );
            *verdict =
                Verdict::Killed(killers.into_iter().filter_map(|test| numbers[test]).collect());
        }
        Outcome { tests, first, verdicts: self.verdicts, saw_states: self.observer.sees_states() }
    }
}
