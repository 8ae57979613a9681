use failfirst_core::Suite;
use failfirst_core::words::counted;

use super::{Method, Technique};
use crate::{Options, Ranking};

/// The latest failure first. The score is 1 for a failure in the last run, 1/2 for the run before,
/// and so on, and 0 for a test that never failed.
pub(super) const RECENT_FAILURES: Technique = Technique {
    name: "recent-failures",
    summary: "The tests that failed most recently first",
    is_random: false,
    method: Method::Suite(
        |suite, options| Ok(rank(suite, options)),
        |suite, _, test| vec![last_failure(suite, test)],
    ),
};

fn rank(suite: &Suite<'_>, options: &Options) -> Ranking {
    let recency = |test| runs_ago(suite, test).map_or(0.0, |runs| f64::from(runs).recip());
    let scores: Vec<f64> = (0..suite.tests.len()).map(recency).collect();
    Ranking {
        suspicion: scores.iter().map(|&score| score as f32).collect(),
        ..Ranking::by_score(scores, options)
    }
}

fn runs_ago(suite: &Suite<'_>, test: usize) -> Option<u32> {
    let last_failure = suite.history.summary(suite.tests[test]).last_failure;
    (last_failure > 0).then(|| suite.history.learned.runs + 1 - last_failure)
}

pub(super) fn last_failure(suite: &Suite<'_>, test: usize) -> String {
    match runs_ago(suite, test) {
        None => "has never failed".into(),
        Some(1) => "failed in the last run".into(),
        Some(runs) => format!("last failed {} ago", counted(runs as usize, "run")),
    }
}
