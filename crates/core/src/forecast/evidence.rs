//! The feature rows of a suite.

use foldhash::HashMap;

use super::place::package;
use super::relation::Relations;
use super::{FEATURES, Feature, OVERHEAD_SECONDS, Row};
use crate::metrics::median;
use crate::{Suite, TestSummary};

/// One [`Row`] for each test of a suite, in its order.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The rows.
    pub rows: Vec<Row>,
}

impl Evidence {
    /// Works out the features of every test, in time linear in the suite and the change.
    pub fn gather(suite: &Suite<'_>) -> Self {
        let (home_of, homes) = suite.catalog.homes(suite.tests);
        let neighbourhoods = Neighbourhoods::new(suite, &home_of, &homes);
        let relations = Relations::new(suite, &homes);
        let seconds = suite.usual_seconds();
        let typical = median(&mut seconds.clone()).unwrap_or(1.0) + OVERHEAD_SECONDS;

        let rows = suite.tests.iter().zip(home_of).zip(seconds).map(|((&test, home), seconds)| {
            let summary = suite.history.summary(test);
            let mut row = [0.0; FEATURES];
            describe_past(&mut row, &summary, suite.history.learned.runs);
            row[Feature::Duration as usize] = ((seconds + OVERHEAD_SECONDS) / typical).ln() / 2.0;
            row[Feature::Neighbours as usize] = rate(neighbourhoods.others(home, &summary));
            row[Feature::Slowness as usize] = row[Feature::Duration as usize].max(0.0);
            if let Some(relations) = &relations {
                relations.describe(&mut row, home, suite.catalog.name(test).title());
            }
            row
        });
        Self { rows: rows.collect() }
    }
}

fn describe_past(row: &mut Row, summary: &TestSummary, runs_so_far: u32) {
    let mut set = |feature: Feature, value: f32| row[feature as usize] = value;
    if summary.runs == 0 {
        return set(Feature::New, 1.0);
    }
    set(Feature::Age, count(summary.runs));
    set(Feature::Absence, count(runs_so_far.saturating_sub(summary.last_seen)));
    set(Feature::Flips, rate(summary.flips));
    if summary.failures == 0 {
        return;
    }
    set(Feature::EverFailed, 1.0);
    set(Feature::FailedSecondLast, summary.failed_ago(1).into());
    set(Feature::FailedThirdLast, summary.failed_ago(2).into());
    let [short, medium, long] = summary.failure_averages;
    set(Feature::ShortAverage, rate(short));
    set(Feature::MediumAverage, rate(medium));
    set(Feature::LongAverage, rate(long));
    set(Feature::Blame, rate(summary.blame));
    if summary.failed_ago(0) {
        set(Feature::FailedLast, 1.0);
        set(Feature::FailingStreak, count(summary.streak - 1));
        let repeats = summary.failures - summary.onsets;
        set(Feature::Persistence, ((repeats as f32 + 0.5) / summary.failures as f32 * 2.0).ln());
    } else {
        set(Feature::PassingStreak, count(summary.streak - 1));
        let passes = summary.runs - summary.failures;
        set(Feature::OnsetRate, rate(summary.onsets as f32 / (passes as f32 + 5.0)));
    }
}

/// Puts a count on a logarithmic scale, from 0 for none to about 2 for a hundred.
fn count(count: u32) -> f32 {
    if count == 0 { 0.0 } else { (count as f32 + 1.0).ln() / 2.3 }
}

/// Puts a rate on a logarithmic scale, from 0 for never to about 2 for always.
fn rate(rate: f32) -> f32 {
    if rate <= 0.0 { 0.0 } else { (rate * 100.0 + 1.0).ln() / 2.3 }
}

/// The failure averages of the tests in a home or a package, added up.
#[derive(Clone, Copy, Default)]
struct Pool {
    tests: u32,
    failures: f32,
}

/// The pool of each home; its package's, where the home is a single test.
struct Neighbourhoods(Vec<Pool>);

impl Neighbourhoods {
    fn new(suite: &Suite<'_>, home_of: &[u32], homes: &[&str]) -> Self {
        let mut pools = vec![Pool::default(); homes.len()];
        for (&test, &home) in suite.tests.iter().zip(home_of) {
            pools[home as usize].tests += 1;
            pools[home as usize].failures += Self::failures(&suite.history.summary(test));
        }
        let mut packages = HashMap::<&str, Pool>::default();
        for (home, pool) in homes.iter().zip(&pools) {
            let package = packages.entry(package(home)).or_default();
            package.tests += pool.tests;
            package.failures += pool.failures;
        }
        for (home, pool) in homes.iter().zip(&mut pools) {
            if pool.tests == 1 && !package(home).is_empty() {
                *pool = packages[package(home)];
            }
        }
        Self(pools)
    }

    fn failures(summary: &TestSummary) -> f32 {
        summary.failure_averages[1]
    }

    /// The mean over the pool without the test itself.
    fn others(&self, home: u32, own: &TestSummary) -> f32 {
        let pool = self.0[home as usize];
        (pool.failures - Self::failures(own)) / (pool.tests - 1).max(1) as f32
    }
}
