use failfirst_core::Suite;
use failfirst_core::forecast::{Feature, Forecast, Row};
use failfirst_core::words::counted;

use super::duration::usual_time;
use super::recent_failures::last_failure;
use super::{Method, Technique};
use crate::{Lack, Options, Ranking, aim, spread};

/// A feature that multiplies a test's chance by less than `exp` of this is not worth naming.
const NOTABLE: f32 = 0.15;

/// Descending chance of failure per expected second.
///
/// **Definition.** `score(t) = share(t) / seconds(t)`, both from the [`Forecast`]. No other order
/// has a shorter expected wait for a failure. With matrices or words, the score is multiplied by
/// what the test adds to those before it; with coverage of the change, the first tests
/// are aimed at it instead.
///
/// **Complexity.** O(n log n) time for n tests, however long the history.
pub const AUTO: Technique = Technique {
    name: "auto",
    summary: "Chance of failure, from the history and the change, per expected second",
    is_random: false,
    method: Method::Suite(rank, reasons),
};

fn rank(suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let forecast = Forecast::new(suite);
    let scores = forecast
        .shares
        .iter()
        .zip(&forecast.seconds)
        .map(|(share, seconds)| f64::from(share / seconds));
    // Being long makes a test likelier to fail, but is no reason to single it out.
    let pull = |row: &Row, feature| suite.history.learned.model.pull(row, feature);
    let suspicion = forecast.shares.iter().zip(&forecast.evidence.rows);
    let suspicion = suspicion.map(|(share, row)| {
        share / (pull(row, Feature::Duration) + pull(row, Feature::Slowness)).exp()
    });
    let (scores, suspicion) = (scores.collect(), suspicion.collect());
    let mut alone =
        Ranking { suspicion, forecast: Some(forecast), ..Ranking::by_score(scores, options) };
    if let Some(impact) = suite.impact {
        aim::pick_head(suite, impact, &mut alone);
        return Ok(alone);
    }
    Ok(match spread::order(suite, &alone, options).map(Ranking::of_order) {
        Some(Ranking { order, scores, .. }) => Ranking { order, scores, ..alone },
        None => alone,
    })
}

fn reasons(suite: &Suite<'_>, ranking: &Ranking, test: usize) -> Vec<String> {
    let Some(forecast) = &ranking.forecast else { return Vec::new() };
    let row = &forecast.evidence.rows[test];
    let pull = |feature: Feature| suite.history.learned.model.pull(row, feature);
    let summary = suite.history.summary(suite.tests[test]);

    let mut reasons: Vec<(f32, String)> = Vec::new();
    if let Some(impact) = suite.impact {
        let closest = impact.exposures[test]
            .iter()
            .max_by(|one, other| one.strength.total_cmp(&other.strength));
        reasons.extend(closest.map(|exposure| {
            let what = if exposure.strength >= 1.0 {
                "changed lines"
            } else {
                "code that is near a change, or changed earlier,"
            };
            (f32::MAX, format!("runs {what} in {}", impact.files[exposure.edit as usize]))
        }));
    }
    if let Some(stated) = suite.stated {
        reasons.extend(
            stated.percents[test]
                .map(|percent| (f32::MAX, format!("is said to fail {percent}% of the time"))),
        );
        reasons.extend(
            (stated.updated[test] == Some(true)).then(|| (f32::MAX, "was recently updated".into())),
        );
    }
    if summary.skipped {
        reasons.push((f32::MAX, "was skipped last time".into()));
    } else if summary.runs == 0 && suite.history.learned.runs > 0 {
        reasons.push((pull(Feature::New), "has never run".into()));
    }
    if summary.failures > 0 {
        let runs = counted(summary.runs as usize, "run");
        let record = format!("{} ({} of {runs})", last_failure(suite, test), summary.failures);
        let past = Feature::ALL.iter().filter(|feature| feature.is_about_past_failures());
        reasons.push((past.map(|&feature| pull(feature)).sum(), record));
    }
    if summary.flaky_runs > 0 {
        let runs = counted(summary.flaky_runs as usize, "run");
        reasons.push((
            pull(Feature::Flips),
            format!("both failed and passed on the same code in {runs}"),
        ));
    }
    // The first of these that holds implies the others.
    let by_name = [
        (Feature::OwnFile, "its own file changed"),
        (Feature::Subject, "what it is named after changed"),
        (Feature::NameWords, "its name shares words with what changed"),
        (Feature::Folder, "a file changed in its folder"),
        (Feature::PathWords, "its path shares words with the change"),
    ];
    if let Some((_, reason)) = by_name.iter().find(|(feature, _)| pull(*feature) > NOTABLE) {
        reasons.push((by_name.iter().map(|(feature, _)| pull(*feature)).sum(), (*reason).into()));
    }
    let others = [
        (Feature::FileLink, "its file broke before when one of these files changed"),
        (Feature::FolderLink, "its package broke before when one of these folders changed"),
        (Feature::Neighbours, "tests beside it have failed"),
    ];
    let others = others.iter().map(|&(feature, reason)| (pull(feature), reason));
    reasons.extend(
        others.filter(|&(pull, _)| pull > NOTABLE).map(|(pull, reason)| (pull, reason.into())),
    );
    reasons.sort_by(|one, other| other.0.total_cmp(&one.0));
    reasons.into_iter().map(|(_, reason)| reason).chain([usual_time(suite, test)]).collect()
}
