use failfirst_core::Suite;
use failfirst_core::forecast::OVERHEAD_SECONDS;
use failfirst_core::words::duration;

use super::{Method, Technique};
use crate::{Lack, Options, Ranking};

/// Ascending usual duration. The score is tests per second.
pub(super) const FASTEST: Technique = Technique {
    name: "fastest",
    summary: "The quickest tests first",
    is_random: false,
    method: Method::Suite(
        |suite, options| {
            by_seconds(suite, options, |seconds| (seconds + f64::from(OVERHEAD_SECONDS)).recip())
        },
        reasons,
    ),
};

/// Descending usual duration, which packs parallel workers best. The score is seconds.
pub(super) const SLOWEST: Technique = Technique {
    name: "slowest",
    summary: "The slowest tests first, so that parallel workers finish together",
    is_random: false,
    method: Method::Suite(|suite, options| by_seconds(suite, options, |seconds| seconds), reasons),
};

fn by_seconds(
    suite: &Suite<'_>,
    options: &Options,
    score: fn(f64) -> f64,
) -> Result<Ranking, Lack> {
    Ok(Ranking::by_score(
        suite.usual_seconds().into_iter().map(|seconds| score(seconds.into())).collect(),
        options,
    ))
}

fn reasons(suite: &Suite<'_>, _: &Ranking, test: usize) -> Vec<String> {
    vec![usual_time(suite, test)]
}

pub(super) fn usual_time(suite: &Suite<'_>, test: usize) -> String {
    if let Some(seconds) = suite.stated.and_then(|stated| stated.seconds[test]) {
        return format!("takes {}", duration(seconds));
    }
    match (
        suite.costs.filter(|_| suite.stated.is_none()),
        suite.history.summary(suite.tests[test]).usual_seconds(),
    ) {
        (Some(costs), _) => format!("costs {}", costs[test]),
        (None, Some(seconds)) => format!("takes about {}", duration(seconds.into())),
        (None, None) => "has never been timed, so counts as a typical test".into(),
    }
}
