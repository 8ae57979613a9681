//! A test's whole history in a fixed size.

use serde::{Deserialize, Serialize};

use crate::{Outcome, TestResult};

/// The weight of the newest verdict in each failure average: horizons of about 3, 15 and 100 runs.
const HORIZONS: [f32; 3] = [0.35, 0.07, 0.01];
/// The weight of the newest verdict in the average of flips.
const FLIP_WEIGHT: f32 = 0.1;
/// The average of flips to which a single one decays in about 30 runs.
const STEADY_FLIPS: f32 = 0.004;
/// The weight of the newest failing run in the average share of failures.
const BLAME_WEIGHT: f32 = 0.05;
/// The least weight of the newest duration, so that the estimate follows a test that slows down.
const DURATION_WEIGHT: f32 = 0.3;

/// What ranking needs to know of a test's past. Counts leave out the runs that skipped it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestSummary {
    /// How often it ran.
    pub runs: u32,
    /// How often it failed.
    pub failures: u32,
    /// How often it failed when it had not failed the time before.
    pub onsets: u32,
    /// How often it both failed and passed on the same code: within a run, or from one to the next.
    pub flaky_runs: u32,
    /// How many runs in a row gave its latest verdict.
    pub streak: u32,
    /// The latest verdicts, the newest in the lowest bit, set for a failure.
    pub recent: u8,
    /// Whether it was skipped the last time that it was met.
    pub skipped: bool,
    /// The number, from 1, of the last run that met it; 0 if none did.
    pub last_seen: u32,
    /// The number, from 1, of the last run in which it failed; 0 if it never did.
    pub last_failure: u32,
    /// A hash of the code of its latest verdict; 0 if that is unknown.
    pub last_code: u32,
    /// Moving averages of failure over a short, a medium and a long horizon.
    pub failure_averages: [f32; 3],
    /// A moving average of its share of the failures, over the runs that had any.
    pub blame: f32,
    /// A moving average of how often its verdict differs from the one before.
    pub flips: f32,
    /// Its usual duration when it passes.
    pub passing_seconds: Option<f32>,
    /// Its usual duration when it fails, which is often far from the other.
    pub failing_seconds: Option<f32>,
}

impl TestSummary {
    /// Whether it failed so many of its runs ago, 0 being the latest.
    pub fn failed_ago(&self, runs: u8) -> bool {
        self.recent >> runs & 1 == 1
    }

    /// Whether it has both failed and passed on the same code, and has not been steady for long since.
    pub fn is_flaky(&self) -> bool {
        self.flaky_runs > 0 && self.flips > STEADY_FLIPS && !(self.failed_ago(0) && self.streak > 2)
    }

    /// The seconds that it takes if it passes, or else whatever is known.
    pub fn usual_seconds(&self) -> Option<f32> {
        self.passing_seconds.or(self.failing_seconds).or(self.skipped.then_some(0.0))
    }

    pub(crate) fn fold(
        &mut self,
        result: &TestResult,
        run_number: u32,
        failures_in_run: usize,
        code: u32,
    ) {
        self.last_seen = run_number;
        self.skipped = result.outcome == Outcome::Skipped;
        if self.skipped {
            return;
        }
        let failed = result.failed();
        let flipped = failed != self.failed_ago(0);
        self.runs += 1;
        self.failures += u32::from(failed);
        self.onsets += u32::from(failed && flipped);
        self.flaky_runs +=
            u32::from(result.is_flaky() || flipped && code != 0 && code == self.last_code);
        self.last_code = code;
        self.streak = if flipped { 1 } else { self.streak + 1 };
        self.recent = self.recent << 1 | u8::from(failed);
        if failed {
            self.last_failure = run_number;
        }
        for (average, weight) in self.failure_averages.iter_mut().zip(HORIZONS) {
            blend(average, f32::from(failed), weight);
        }
        if failures_in_run > 0 {
            blend(&mut self.blame, f32::from(failed) / failures_in_run as f32, BLAME_WEIGHT);
        }
        blend(&mut self.flips, f32::from(flipped || result.is_flaky()), FLIP_WEIGHT);
        if let Some(seconds) = result.seconds() {
            let (usual, samples) = if failed {
                (&mut self.failing_seconds, self.failures)
            } else {
                (&mut self.passing_seconds, self.runs - self.failures)
            };
            let weight = (1.0 / samples as f32).max(DURATION_WEIGHT);
            blend(usual.get_or_insert(seconds as f32), seconds as f32, weight);
        }
    }
}

fn blend(average: &mut f32, sample: f32, weight: f32) {
    *average += (sample - *average) * weight;
    // A decaying average would end among the subnormal floats, on which arithmetic is very slow.
    if *average < 1e-12 {
        *average = 0.0;
    }
}
