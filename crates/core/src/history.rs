//! Past runs, folded so that ranking never rereads them.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::forecast::{Evidence, Forecast, Links, Model};
use crate::{Calibration, Catalog, Outcome, Run, Suite, TestId, TestSummary};

/// What runs have taught about the project as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    /// How many runs were folded.
    pub runs: u32,
    /// The weights of the forecast.
    pub model: Model,
    /// Which changes broke which tests.
    pub links: Links,
    /// How soon failing runs would have shown a failure.
    pub calibration: Calibration,
}

/// The fold of all runs so far. It can always be rebuilt from them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The summaries by [`TestId`]. Tests past the end have never run.
    pub summaries: Vec<TestSummary>,
    /// The rest.
    pub learned: Learned,
}

impl History {
    /// Changes whenever [`fold`](Self::fold) would make something else of the same runs, so that a
    /// store knows when to rebuild.
    pub const VERSION: u32 = 3;

    /// An empty history that starts from other weights than the shipped ones.
    pub fn starting_from(model: Model) -> Self {
        Self { summaries: Vec::new(), learned: Learned { model, ..Learned::default() } }
    }

    /// The summary of a test.
    pub fn summary(&self, test: TestId) -> TestSummary {
        self.summaries.get(test.index()).copied().unwrap_or_default()
    }

    /// Adds the next run: learns from it what could have been foreseen, then summarises it.
    pub fn fold(&mut self, catalog: &Catalog, run: &Run) {
        if let Some((tests, failed)) = Self::verdicts(run) {
            let suite = Suite::new(&tests, catalog, self, &run.change);
            let (forecast, seconds) = (Forecast::new(&suite), suite.budget_seconds());
            if !run.info.cut_short {
                self.learned.calibration.note(&forecast, &seconds, &failed);
            }
            self.learned.model.learn(&forecast.evidence, &failed);
        }
        let broken = run
            .results
            .iter()
            .filter(|result| result.failed() && !self.summary(result.test).failed_ago(0));
        let broken: Vec<&str> = broken.map(|result| catalog.name(result.test).home()).collect();
        self.learned.runs += 1;
        self.learned.links.note(&run.change, &broken, self.learned.runs);
        let failures = run.count(Outcome::Failed);
        let code = run.info.code().map_or(0, |code| xxh3_64(code.as_bytes()) as u32);
        for result in &run.results {
            if self.summaries.len() <= result.test.index() {
                self.summaries.resize(result.test.index() + 1, TestSummary::default());
            }
            self.summaries[result.test.index()].fold(result, self.learned.runs, failures, code);
        }
    }

    /// What was known of the tests that gave a verdict in the next run, and the positions of those
    /// that failed. There is nothing to learn unless some failed and some passed.
    pub fn lesson(&self, catalog: &Catalog, run: &Run) -> Option<(Evidence, Vec<usize>)> {
        let (tests, failed) = Self::verdicts(run)?;
        Some((Evidence::gather(&Suite::new(&tests, catalog, self, &run.change)), failed))
    }

    fn verdicts(run: &Run) -> Option<(Vec<TestId>, Vec<usize>)> {
        let judged = run.results.iter().filter(|result| result.outcome != Outcome::Skipped);
        let failed = judged.clone().enumerate().filter(|(_, result)| result.failed());
        let failed: Vec<usize> = failed.map(|(position, _)| position).collect();
        let tests: Vec<TestId> = judged.map(|result| result.test).collect();
        (!failed.is_empty() && failed.len() < tests.len()).then_some((tests, failed))
    }
}
