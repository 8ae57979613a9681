//! Priority by fuzzy inference from each test's time and failure rate.

mod centroid;
mod fit;
mod rule;
mod set;
mod system;

use failfirst_core::Suite;
use failfirst_core::forecast::{Evidence, Feature};
use failfirst_core::metrics::median;
use failfirst_core::words::{counted, duration};

pub use self::system::System;
use self::system::{RATE, TIME};
use crate::techniques::Method;
use crate::{Lack, Options, Ranking, Technique};

/// Descending priority, raised by one level for a test that was recently updated.
///
/// **Definition.** Mamdani inference with the exact centroid. The default rules are those of
/// "Fuzzy Inference System for Test Case Prioritization in Software Testing".
///
/// **Complexity.** O(n·r + n log n) time for n tests and r rules.
pub(crate) const FUZZY: Technique = Technique {
    name: "fuzzy",
    summary: "Fuzzy rules on time, failure rate and recent updates",
    is_random: false,
    method: Method::Suite(rank, reasons),
};

/// An input's name, its value, and the terms that hold for that, with their degrees.
pub type Membership<'a> = (&'a str, f64, Vec<(&'a str, f64)>);

/// What the priorities were inferred from.
#[derive(Debug)]
pub struct Inference {
    system: System,
    /// For each input, each test's value if it is known, and the value that stands in if not.
    values: Vec<(Vec<Option<f64>>, f64)>,
    updated: Vec<bool>,
}

/// Each test's value as the sheet states it, or else as the history shows it. `None` for a column
/// that there is not.
fn known_values(input: &str, suite: &Suite<'_>) -> Option<Vec<Option<f64>>> {
    let value = |test: usize| {
        let summary = suite.history.summary(suite.tests[test]);
        if input == TIME {
            let given = suite
                .stated
                .map_or(suite.costs.map(|costs| costs[test]), |stated| stated.seconds[test]);
            given.or_else(|| summary.usual_seconds().map(f64::from))
        } else {
            let seen = || {
                (summary.runs > 0)
                    .then(|| 100.0 * f64::from(summary.failures) / f64::from(summary.runs))
            };
            suite.stated.and_then(|stated| stated.percents[test]).or_else(seen)
        }
    };
    if input == TIME || input == RATE {
        return Some((0..suite.tests.len()).map(value).collect());
    }
    Some(suite.stated?.others.iter().find(|(name, _)| name == input)?.1.clone())
}

/// As the sheet says, or else whether the change is to the test or to what it is named after.
fn updated(suite: &Suite<'_>) -> Vec<bool> {
    let evidence = std::cell::LazyCell::new(|| Evidence::gather(suite));
    let is_touched = |test: usize| {
        !suite.change.is_empty()
            && [Feature::OwnFile, Feature::Subject]
                .iter()
                .any(|&tie| evidence.rows[test][tie as usize] > 0.0)
    };
    (0..suite.tests.len())
        .map(|test| {
            suite.stated.and_then(|stated| stated.updated[test]).unwrap_or_else(|| is_touched(test))
        })
        .collect()
}

fn rank(suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let (system, mut notes) = (options.fuzzy.clone().unwrap_or_default(), Vec::new());
    let mut values = Vec::new();
    for input in system.inputs() {
        let known = known_values(input, suite).ok_or_else(|| Lack::Column(input.into()))?;
        let mut typical = 0.0;
        if let unknown @ 1.. = known.iter().filter(|value| value.is_none()).count() {
            typical =
                median(&mut known.iter().flatten().map(|&value| value as f32).collect::<Vec<_>>())
                    .map_or(0.0, f64::from);
            notes.push(format!(
                "the {input} of {} is neither stated nor recorded, and is taken as {}",
                counted(unknown, "test"),
                shown(input, typical)
            ));
        }
        values.push((known, typical));
    }
    let inference = Inference { system, values, updated: updated(suite) };
    let mut row = Vec::new();
    let priority = |test: usize| {
        row.clear();
        row.extend(inference.values_of(test));
        let System { raise, output, .. } = &inference.system;
        let raised =
            inference.system.priority(&row) + if inference.updated[test] { *raise } else { 0.0 };
        // Rounding must not decide between equals.
        (raised.min(output.range.1) * 1e9).round() / 1e9
    };
    let scores = (0..suite.tests.len()).map(priority).collect();
    Ok(Ranking { notes, inference: Some(inference), ..Ranking::by_score(scores, options) })
}

fn shown(input: &str, value: f64) -> String {
    let number = (value * 100.0).round() / 100.0;
    match input {
        TIME => duration(value),
        RATE => format!("{number}%"),
        _ => number.to_string(),
    }
}

impl Inference {
    fn values_of(&self, test: usize) -> impl Iterator<Item = f64> {
        self.values.iter().map(move |(known, typical)| known[test].unwrap_or(*typical))
    }

    /// What each input is for a test.
    pub fn memberships(&self, test: usize) -> impl Iterator<Item = Membership<'_>> {
        self.system.inputs.iter().zip(self.values_of(test)).map(|(input, value)| {
            let terms = input.terms.iter().map(|(term, _)| term.as_str()).zip(input.degrees(value));
            (input.name.as_str(), value, terms.filter(|(_, degree)| *degree > 0.0).collect())
        })
    }

    /// The rules that fire for a test, with their strengths, the strongest first.
    pub fn fired(&self, test: usize) -> Vec<(String, f64)> {
        let (system, mut fired) = (&self.system, Vec::new());
        system.strengths(&self.values_of(test).collect::<Vec<_>>(), |rule, strength| {
            fired.push((rule.text(&system.inputs, &system.output), strength));
        });
        fired.sort_by(|one, other| other.1.total_cmp(&one.1));
        fired
    }
}

fn reasons(_: &Suite<'_>, ranking: &Ranking, test: usize) -> Vec<String> {
    let Some(inference) = &ranking.inference else { return Vec::new() };
    let membership = |((input, value, terms), is_known): (Membership<'_>, bool)| {
        let term = |(term, degree): &(&str, f64)| {
            if terms.len() == 1 && *degree >= 1.0 {
                (*term).into()
            } else {
                format!("{term} ({degree:.2})")
            }
        };
        let assumed = if is_known { "" } else { " (assumed)" };
        format!(
            "{input} {}{assumed} is {}",
            shown(input, value),
            terms.iter().map(term).collect::<Vec<_>>().join(" and ")
        )
    };
    let updated =
        inference.updated[test].then(|| format!("recently updated: {:+}", inference.system.raise));
    inference
        .memberships(test)
        .zip(inference.values.iter().map(|(known, _)| known[test].is_some()))
        .map(membership)
        .chain(updated)
        .collect()
}
