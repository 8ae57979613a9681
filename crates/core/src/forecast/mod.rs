//! Which test will fail, and how long each will take.
//!
//! Each test gets a row of [features](Feature) from its history and from the change. A linear
//! [`Model`] turns the rows into *shares*: if the run fails, the chance that a failure picked at
//! random is this test's. Shares add up to 1, and an order needs nothing more.

mod evidence;
mod feature;
mod links;
mod model;
mod place;
mod relation;

pub use evidence::Evidence;
pub use feature::{FEATURES, Feature, Row};
pub use links::Links;
pub use model::{Lesson, Model};
pub use place::is_source_file;
pub(crate) use place::{without_extension, words};

use crate::metrics::median;
use crate::{Impact, Stated, Suite, TestSummary};

/// What any test costs beyond its own duration. It also keeps a test timed at 0 from going first
/// whatever its chance.
pub const OVERHEAD_SECONDS: f32 = 0.001;
/// The chance that a test which was skipped last time runs this time.
const UNSKIP_CHANCE: f32 = 0.01;

/// The most of a flaky test's failures that are taken to say nothing of the code.
const MOST_NOISE: f32 = 0.9;
/// A test that runs fewer lines looks harder at each, and its chance rises by this power of that.
const FOCUS_POWER: f32 = 0.5;
/// A failure rate that a test plan states counts as much as this many recorded runs.
const STATED_RUNS: f32 = 10.0;
/// No stated rate is taken to be lower, in percent, so that time still tells such tests apart.
const LEAST_PERCENT: f64 = 0.1;

/// The forecast for a suite. Every list follows the suite's order.
#[derive(Debug)]
pub struct Forecast {
    /// What it rests on.
    pub evidence: Evidence,
    /// Each test's share of the expected failures.
    pub shares: Vec<f32>,
    /// Each test's expected seconds.
    pub seconds: Vec<f32>,
}

impl Forecast {
    /// Forecasts the next run of a suite.
    pub fn new(suite: &Suite<'_>) -> Self {
        let evidence = Evidence::gather(suite);
        let mut shares = suite.history.learned.model.shares(&evidence);
        if let Some(stated) = suite.stated {
            heed(stated, suite, &mut shares);
        }
        if let Some(impact) = suite.impact {
            expose(impact, suite, &mut shares);
        }
        let mut seconds = suite.usual_seconds();
        let summaries = suite.tests.iter().map(|&test| suite.history.summary(test));
        for ((summary, share), seconds) in summaries.zip(&mut shares).zip(&mut seconds) {
            if summary.skipped {
                *share *= UNSKIP_CHANCE;
            } else if summary.is_flaky() {
                *share *= 1.0
                    - f32::min(
                        MOST_NOISE,
                        summary.flaky_runs as f32 / (summary.flaky_runs as f32 + 3.0),
                    );
            }
            *seconds = if suite.costs.is_some() {
                seconds.max(f32::EPSILON)
            } else {
                expected_seconds(&summary, *seconds)
            };
        }
        let total: f64 = shares.iter().copied().map(f64::from).sum();
        for share in &mut shares {
            *share /= total as f32;
        }
        Self { evidence, shares, seconds }
    }
}

/// A stated rate gives way to the history as that grows. Being updated counts as an edit to the
/// test's own file does.
fn heed(stated: &Stated, suite: &Suite<'_>, shares: &mut [f32]) {
    let percent = |test: usize| stated.percents[test].map(|percent| percent.max(LEAST_PERCENT));
    let rated = (0..shares.len()).filter_map(percent);
    let total = rated.clone().sum::<f64>() * shares.len() as f64 / rated.count().max(1) as f64;
    let edited = suite.history.learned.model.weight(Feature::OwnFile).exp().max(1.0);
    for (test, share) in shares.iter_mut().enumerate() {
        if let Some(percent) = percent(test) {
            let runs = suite.history.summary(suite.tests[test]).runs as f32;
            *share += ((percent / total) as f32 - *share) * STATED_RUNS / (STATED_RUNS + runs);
        }
        if stated.updated[test] == Some(true) {
            *share *= edited;
        }
    }
}

/// A test that was failing goes on failing whatever has changed. Others need a reason to start.
fn expose(impact: &Impact, suite: &Suite<'_>, shares: &mut [f32]) {
    let exposed = (0..shares.len()).filter(|&test| !impact.exposures[test].is_empty());
    let typical = median(&mut exposed.map(|test| impact.sizes[test] as f32).collect::<Vec<_>>());
    for (test, share) in shares.iter_mut().enumerate() {
        let focus = typical
            .filter(|_| !impact.exposures[test].is_empty())
            .map_or(1.0, |typical| (typical / impact.sizes[test] as f32).powf(FOCUS_POWER));
        let summary = suite.history.summary(suite.tests[test]);
        let least = if summary.failed_ago(0) && !summary.is_flaky() { 1.0 } else { 0.0 };
        *share *= (impact.strength(test) * focus).max(least);
    }
}

/// A failure may end a test at once or only at a time-out, so the two durations are mixed.
fn expected_seconds(summary: &TestSummary, passing: f32) -> f32 {
    let failing = summary.failing_seconds.unwrap_or(passing);
    let chance = summary.failure_averages[0].max(if summary.failed_ago(0) { 0.5 } else { 0.0 });
    chance * failing + (1.0 - chance) * passing + OVERHEAD_SECONDS
}
