//! What a technique returns.

use failfirst_core::forecast::Forecast;

use crate::Options;
use crate::fuzzy::Inference;

/// A technique's view of a suite. Tests are named by their position in the suite.
#[derive(Debug, Default)]
pub struct Ranking {
    /// The tests, first to last.
    pub order: Vec<usize>,
    /// Each test's score; a higher one runs earlier.
    pub scores: Vec<f64>,
    /// How much each test is suspected, whatever it costs. Empty if the technique suspects none.
    pub suspicion: Vec<f32>,
    /// The first tests to run the changed code, which are suspects whatever their neighbours are.
    pub aimed: Vec<usize>,
    /// The forecast behind the scores, if there is one.
    pub forecast: Option<Forecast>,
    /// The fuzzy inference behind the scores, if there is one.
    pub inference: Option<Inference>,
    /// Each test's cluster, numbered from the most urgent, if there are clusters.
    pub clusters: Vec<u32>,
    /// The highest APFD that any order could have, and whether this one is proved to have it.
    pub bound: Option<(f64, bool)>,
    /// What the user should know about the order.
    pub notes: Vec<String>,
}

impl Ranking {
    /// Orders by descending score.
    pub(crate) fn by_score(scores: Vec<f64>, options: &Options) -> Self {
        let mut keyed: Vec<(f64, usize)> =
            options.ties(scores.len()).into_iter().map(|test| (scores[test], test)).collect();
        keyed.sort_by(|one, other| other.0.total_cmp(&one.0));
        Self { order: keyed.into_iter().map(|(_, test)| test).collect(), scores, ..Self::default() }
    }

    /// An order that was built and not sorted. A test's score is the share of tests from it on.
    pub fn of_order(order: Vec<usize>) -> Self {
        let mut scores = vec![0.0; order.len()];
        for (place, &test) in order.iter().enumerate() {
            scores[test] = (order.len() - place) as f64 / order.len() as f64;
        }
        Self { order, scores, ..Self::default() }
    }
}
