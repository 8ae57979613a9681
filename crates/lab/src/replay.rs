//! Plays a history forward, ordering each run from the earlier ones alone.

use failfirst_core::forecast::Model;
use failfirst_core::metrics::{self, Detection, Scores};
use failfirst_core::{Catalog, History, Layout, Outcome, Run, Suite, TestResult};
use failfirst_rank::{Lack, Options, Technique, gentle_order};
use rayon::prelude::*;

/// How new a run's failures were, from the newest. Most repeat, which flatters any technique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Novelty {
    /// No failing test had ever failed.
    First,
    /// No failing test had failed the last time that it ran.
    Fresh,
    /// Some test went on failing.
    Repeated,
}

impl Novelty {
    pub(crate) fn of(run: &Run, history: &History) -> Self {
        let of_test = |result: &TestResult| match history.summary(result.test) {
            summary if summary.failed_ago(0) => Self::Repeated,
            summary if summary.failures > 0 => Self::Fresh,
            _ => Self::First,
        };
        run.results
            .iter()
            .filter(|result| result.failed())
            .map(of_test)
            .max()
            .unwrap_or(Self::First)
    }
}

/// How one technique did on one failing run. Each failing test is a fault.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// How new the failures were.
    pub novelty: Novelty,
    /// The scores of the technique's own order.
    pub free: Scores,
    /// The scores of the gentler order that a runner would have been given.
    pub gentle: Scores,
    /// What the order took to make.
    pub seconds: f64,
}

/// Which runs to order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orders {
    /// Those that can be scored: some test failed and some passed.
    OfScoredRuns,
    /// Every one, so that whether a run is ordered says nothing of its verdicts.
    OfAllRuns,
}

/// A replay in progress.
#[derive(Debug)]
pub struct Replay<'a> {
    catalog: &'a Catalog,
    history: History,
    techniques: &'a [Technique],
    options: Options,
    /// For each technique, a sample from each scored run so far.
    pub samples: Vec<Vec<Sample>>,
}

impl<'a> Replay<'a> {
    /// Starts before the first run, knowing only `model`.
    pub fn new(
        catalog: &'a Catalog,
        techniques: &'a [Technique],
        model: Model,
        options: Options,
    ) -> Self {
        let samples = vec![Vec::new(); techniques.len()];
        Self { catalog, history: History::starting_from(model), techniques, options, samples }
    }

    /// Orders the next run, scores the orders, and only then learns from it. Returns the first
    /// technique's order, as positions in the run, unless the run was not ordered.
    pub fn step(&mut self, run: &Run, orders: Orders) -> Result<Option<Vec<usize>>, Lack> {
        let scored = run.count(Outcome::Failed) > 0 && run.count(Outcome::Passed) > 0;
        let contestants = match orders {
            _ if scored => self.techniques.len(),
            Orders::OfAllRuns => 1,
            Orders::OfScoredRuns => 0,
        };
        let tests = run.tests();
        let suite = Suite::new(&tests, self.catalog, &self.history, &run.change);
        let layout = scored.then(|| Layout::of_groups(self.catalog.homes(&tests).0));
        let novelty = Novelty::of(run, &self.history);
        // One shuffle for all runs would be a single sample, however many runs there are.
        let run_seed = |seed: u64| crate::seed_of(seed, self.history.learned.runs as usize);
        let contest = |(technique, samples): (&Technique, &mut Vec<Sample>)| {
            let seed = self.options.seed.or(technique.is_random.then_some(0)).map(run_seed);
            let start = std::time::Instant::now();
            let ranking = technique.rank(&suite, &Options { seed, ..self.options.clone() })?;
            let seconds = start.elapsed().as_secs_f64();
            if let Some(layout) = &layout {
                let gentle = gentle_order(&suite, &ranking, layout, &|_| true).order;
                let scores = score(run, &ranking.order).zip(score(run, &gentle));
                samples.extend(scores.map(|(free, gentle)| Sample {
                    novelty,
                    free,
                    gentle,
                    seconds,
                }));
            }
            Ok(ranking.order)
        };
        let entries = self.techniques.par_iter().zip(&mut self.samples).take(contestants);
        let orders: Vec<Vec<usize>> = entries.map(contest).collect::<Result<_, Lack>>()?;
        self.history.fold(self.catalog, run);
        Ok(orders.into_iter().next())
    }
}

fn score(run: &Run, order: &[usize]) -> Option<Scores> {
    let results = order.iter().map(|&position| &run.results[position]);
    let costs: Vec<f64> = results.clone().map(|result| result.seconds().unwrap_or(0.0)).collect();
    let failures = results.enumerate().filter(|(_, result)| result.failed());
    let faults: Vec<_> =
        failures.map(|(position, _)| Detection { position, severity: 1.0 }).collect();
    metrics::score(&costs, &faults)
}

/// The mean, which nothing has.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    (!values.is_empty()).then(|| failfirst_stats::mean(&values))
}
