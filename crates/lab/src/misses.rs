//! What a budget or a confidence would have missed on a history.

use failfirst_core::forecast::Model;
use failfirst_core::{Bundles, History, Prerequisites, Suite, TestId, Timeline};
use failfirst_rank::{Allowance, Budget, Lack, Options, Technique};

/// Of the runs that failed and went to their end.
#[derive(Debug, Default)]
pub struct Misses {
    /// Those on which the allowance would have been refused, so that everything ran.
    pub refused: usize,
    /// The others in which a failing test would have run.
    pub caught: usize,
    /// The rest: each one's place in the history, and its failing tests.
    pub missed: Vec<(usize, Vec<TestId>)>,
    /// The test time of those that were not refused.
    pub seconds: f64,
    /// The part of it that would have been spent.
    pub spent_seconds: f64,
}

/// Selects for each failing run from the earlier ones alone.
pub fn misses(
    timeline: &Timeline,
    technique: Technique,
    allowance: Allowance,
    model: Model,
    options: &Options,
) -> Result<Misses, Lack> {
    let (mut history, mut misses) = (History::starting_from(model), Misses::default());
    for (place, run) in timeline.runs.iter().enumerate() {
        let failing: Vec<TestId> =
            run.results.iter().filter(|result| result.failed()).map(|result| result.test).collect();
        if !failing.is_empty() && !run.info.cut_short {
            let tests = run.tests();
            let suite = Suite::new(&tests, &timeline.catalog, &history, &run.change);
            let seconds = &suite.budget_seconds();
            if let Ok(limit) =
                allowance.seconds(&suite, seconds.iter().copied().map(f64::from).sum(), 1)
            {
                let (order, bundles) =
                    (&technique.rank(&suite, options)?.order, &Bundles::singles(tests.len()));
                let chosen = Budget {
                    order,
                    seconds,
                    required: &vec![false; tests.len()],
                    bundles,
                    prerequisites: &Prerequisites::default(),
                }
                .choose(limit);
                let ran = || {
                    run.results
                        .iter()
                        .zip(&chosen)
                        .filter(|(_, chosen)| **chosen)
                        .map(|(result, _)| result)
                };
                misses.seconds +=
                    run.results.iter().filter_map(failfirst_core::TestResult::seconds).sum::<f64>();
                misses.spent_seconds +=
                    ran().filter_map(failfirst_core::TestResult::seconds).sum::<f64>();
                if ran().any(failfirst_core::TestResult::failed) {
                    misses.caught += 1;
                } else {
                    misses.missed.push((place, failing));
                }
            } else {
                misses.refused += 1;
            }
        }
        history.fold(&timeline.catalog, run);
    }
    Ok(misses)
}
