//! Fits the weights that a new project starts from.

use failfirst_core::forecast::{Lesson, Model};
use failfirst_core::{History, Timeline};
use rayon::prelude::*;

use crate::Novelty;

/// How much a project's first, fresh and repeated failures count, each kind taken together.
const NOVELTY_WEIGHTS: [f64; 3] = [0.5, 0.5, 1.0];
/// A kind with so many runs counts half of that.
const HANDFUL: f64 = 10.0;

/// The weights that best foresee the failures of these projects.
///
/// Projects count alike, however long their histories, except that one with only a handful of
/// failures counts less. Within a project, runs with fresh failures count more than their number:
/// they are rare, and they are the ones that people wait for.
pub fn fit_weights(projects: &[Timeline]) -> Model {
    let mut lessons: Vec<Lesson> = projects.par_iter().flat_map(lessons).collect();
    let total: f64 = lessons.iter().map(|lesson| lesson.importance).sum();
    for lesson in &mut lessons {
        lesson.importance /= total;
    }
    Model::fit(&lessons)
}

fn lessons(project: &Timeline) -> Vec<Lesson> {
    let mut history = History::default();
    let mut kinds = [Vec::new(), Vec::new(), Vec::new()];
    for run in &project.runs {
        kinds[Novelty::of(run, &history) as usize].extend(history.lesson(&project.catalog, run));
        history.fold(&project.catalog, run);
    }
    let weighed = kinds.into_iter().zip(NOVELTY_WEIGHTS).flat_map(|(lessons, weight)| {
        let importance = weight / (lessons.len() as f64 + HANDFUL);
        lessons.into_iter().map(move |(evidence, failed)| Lesson { evidence, failed, importance })
    });
    weighed.collect()
}
