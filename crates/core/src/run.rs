//! One execution of a suite.

use foldhash::HashMap;

use crate::{Catalog, Change, TestId};

/// A test's verdict, from the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It gave no verdict: skipped, disabled or expected to fail.
    Skipped,
    /// It passed.
    Passed,
    /// It failed, or raised an error.
    Failed,
}

/// What one test did in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestResult {
    /// The test.
    pub test: TestId,
    /// The verdict of the last attempt.
    pub outcome: Outcome,
    /// How many attempts failed before the last one.
    pub retries: u8,
    /// The duration of the last attempt in microseconds, if known.
    pub micros: Option<u64>,
}

impl TestResult {
    /// The result of a single attempt. A negative or non-finite duration is unknown.
    pub fn new(test: TestId, outcome: Outcome, seconds: Option<f64>) -> Self {
        let seconds = seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
        #[expect(clippy::cast_sign_loss, reason = "negative values were dropped above")]
        let micros = seconds.map(|seconds| ((seconds * 1e6).round() as u64).min(i64::MAX as u64));
        Self { test, outcome, retries: 0, micros }
    }

    /// The duration in seconds, if known.
    pub fn seconds(&self) -> Option<f64> {
        self.micros.map(|micros| micros as f64 / 1e6)
    }

    /// Whether the verdict is a failure.
    pub fn failed(&self) -> bool {
        self.outcome == Outcome::Failed
    }

    /// Whether it failed and then passed within the run.
    pub fn is_flaky(&self) -> bool {
        self.outcome == Outcome::Passed && self.retries > 0
    }

    /// Adds a later attempt of the same test, whose verdict counts if it has one.
    pub fn retry(&mut self, later: Self) {
        if later.outcome != Outcome::Skipped {
            let earlier = self.retries.saturating_add(self.failed().into());
            *self = Self { retries: earlier.saturating_add(later.retries), ..later };
        }
    }
}

/// Where and when a run happened. Every part may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunInfo {
    /// The name of the build. Results recorded under one name are one run.
    pub name: Option<String>,
    /// Milliseconds since 1970, UTC.
    pub time: Option<i64>,
    /// The commit that was checked out.
    pub commit: Option<String>,
    /// The branch that was checked out.
    pub branch: Option<String>,
    /// Whether tracked files differed from the commit.
    pub edited: bool,
    /// A fingerprint of the files, uncommitted edits included.
    pub tree: Option<String>,
    /// The runner, for a run that failfirst started.
    pub runner: Option<String>,
    /// Whether tests are missing because the run stopped early or part of the suite did not load.
    pub cut_short: bool,
    /// A number for each recording that it was made from, by which any store knows one that it has.
    pub receipts: Vec<u128>,
}

impl RunInfo {
    /// What is the same for two runs only if their code is.
    pub fn code(&self) -> Option<&str> {
        self.tree.as_deref().or(self.commit.as_deref().filter(|_| !self.edited))
    }
}

/// The results of one run. Tests that it did not reach are absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// Where and when it happened.
    pub info: RunInfo,
    /// The files that had changed.
    pub change: Change,
    /// One result for each test, in the runner's own order.
    pub results: Vec<TestResult>,
}

impl Run {
    /// One run from its parts, such as shards, oldest first. What the first leaves unknown comes
    /// from the others.
    pub fn of_parts(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut parts = parts.into_iter();
        let mut run = parts.next()?;
        let (mut later, mut paths) = (Vec::new(), run.change.paths().to_vec());
        for Self { info, change, results } in parts {
            run.info.time = run.info.time.into_iter().chain(info.time).min();
            run.info.commit = run.info.commit.or(info.commit);
            run.info.branch = run.info.branch.or(info.branch);
            run.info.receipts.extend(info.receipts);
            run.info.edited |= info.edited;
            run.info.cut_short |= info.cut_short;
            paths.extend_from_slice(change.paths());
            later.extend(results);
        }
        run.change = run.change.with_paths(paths);
        if !later.is_empty() {
            run.add(later);
        }
        Some(run)
    }

    /// The tests of the run, in order.
    pub fn tests(&self) -> Vec<TestId> {
        self.results.iter().map(|result| result.test).collect()
    }

    /// How many tests had this verdict.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.results.iter().filter(|result| result.outcome == outcome).count()
    }

    /// Moves the run to another catalog, given the new number of each test.
    pub fn renumber(&mut self, tests: &[TestId]) {
        for result in &mut self.results {
            result.test = tests[result.test.index()];
        }
    }

    /// Adds later results of the same run. A test that is already there was retried.
    pub fn add(&mut self, later: impl IntoIterator<Item = TestResult>) {
        let mut places: HashMap<TestId, usize> =
            self.results.iter().enumerate().map(|(place, result)| (result.test, place)).collect();
        for result in later {
            let place = *places.entry(result.test).or_insert(self.results.len());
            match self.results.get_mut(place) {
                Some(earlier) => earlier.retry(result),
                None => self.results.push(result),
            }
        }
    }
}

/// Runs in time order, with the names of their tests.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The tests of all the runs.
    pub catalog: Catalog,
    /// The runs, oldest first.
    pub runs: Vec<Run>,
}

/// A run in which the whole suite passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GreenRun {
    /// Its commit, if it had one and no edits to it.
    pub commit: Option<String>,
    /// Milliseconds since 1970, UTC.
    pub time: i64,
}
