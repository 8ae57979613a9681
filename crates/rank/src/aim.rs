//! How `auto` uses coverage of the change: the first tests are those that run it, and are unlike
//! each other.
//!
//! A test that passes makes a failure less likely in all that resemble it, so each pick lowers the
//! worth of its edits, of its way through them, of its file and of its other cases.

use failfirst_core::{Exposure, Impact, Suite};
use foldhash::HashMap;

use crate::{HEAD_LIMIT, Ranking};

/// How many of the best tests are considered.
const CANDIDATES: usize = 2000;
/// What each keeps of its worth when a test that shares it has been picked.
const EDIT_KEEPS: f64 = 0.8;
const PATH_KEEPS: f64 = 0.5;
const FILE_KEEPS: f64 = 0.6;
const FUNCTION_KEEPS: f64 = 0.3;

#[derive(Default)]
struct Worths<'a> {
    edits: HashMap<u32, f64>,
    paths: HashMap<u64, f64>,
    files: HashMap<&'a str, f64>,
    functions: HashMap<(&'a str, &'a str), f64>,
}

fn worth<K: std::hash::Hash + Eq>(worths: &HashMap<K, f64>, key: &K) -> f64 {
    worths.get(key).copied().unwrap_or(1.0)
}

/// Picks the head of the ranking afresh. The picks trade scores, so that these still descend.
pub(crate) fn pick_head(suite: &Suite<'_>, impact: &Impact, ranking: &mut Ranking) {
    let count = ranking.order.len().min(CANDIDATES);
    let name = |test: usize| suite.catalog.name(suite.tests[test]);
    let mut candidates: Vec<_> = ranking.order[..count]
        .iter()
        .map(|&test| (test, name(test).home(), name(test).title()))
        .collect();
    let (mut worths, mut picks) = (Worths::default(), Vec::new());
    while picks.len() < HEAD_LIMIT.min(count) {
        let score = |&(test, file, function): &(usize, &str, &str)| {
            let exposures = impact.exposures[test].iter();
            let left = |exposure: &Exposure| {
                worth(&worths.edits, &exposure.edit) * worth(&worths.paths, &exposure.path)
            };
            let (all, fresh) = exposures.fold((0.0, 0.0), |(all, fresh), exposure| {
                (
                    all + f64::from(exposure.strength),
                    fresh + f64::from(exposure.strength) * left(exposure),
                )
            });
            let is_failing = suite.history.summary(suite.tests[test]).failed_ago(0);
            let likeness =
                worth(&worths.files, &file) * worth(&worths.functions, &(file, function));
            ranking.scores[test]
                * if is_failing {
                    1.0
                } else if all > 0.0 {
                    likeness * fresh / all
                } else {
                    likeness
                }
        };
        let best = candidates
            .iter()
            .map(score)
            .enumerate()
            .rev()
            .max_by(|one, other| one.1.total_cmp(&other.1));
        let (test, file, function) = candidates.remove(best.map_or(0, |(place, _)| place));
        for exposure in &impact.exposures[test] {
            *worths.edits.entry(exposure.edit).or_insert(1.0) *=
                EDIT_KEEPS.powf(exposure.strength.into());
            *worths.paths.entry(exposure.path).or_insert(1.0) *= PATH_KEEPS;
        }
        *worths.files.entry(file).or_insert(1.0) *= FILE_KEEPS;
        *worths.functions.entry((file, function)).or_insert(1.0) *= FUNCTION_KEEPS;
        picks.push(test);
    }
    let scores: Vec<f64> =
        ranking.order[..count].iter().map(|&test| ranking.scores[test]).collect();
    let order = picks.iter().copied().chain(candidates.into_iter().map(|(test, ..)| test));
    for ((place, test), score) in ranking.order.iter_mut().zip(order).zip(scores) {
        (*place, ranking.scores[test]) = (test, score);
    }
    ranking.aimed = picks.into_iter().filter(|&test| !impact.exposures[test].is_empty()).collect();
}
