//! How `auto` uses matrices: each test is worth what it adds to the tests before it.
//!
//! Running a line once does not find every fault in it, so a covered element keeps part of its worth.

use failfirst_core::metrics::median;
use failfirst_core::{Profile, Rows, Suite};

use crate::greedy::Greedy;
use crate::{Options, Ranking};

/// The part of its worth that an element keeps each time that it is covered.
const KEEPS: f32 = 0.2;

/// What the classes of one profile are worth: together `share`, and each in proportion to its size
/// and to its number of tests, raised to these powers.
#[derive(Clone, Copy)]
struct Valuation {
    share: f32,
    size_power: f32,
    holders_power: f32,
}

/// Lines that always run together hold fewer faults than their number, and rare lines a few more.
const COVERAGE: Valuation = Valuation { share: 1.0, size_power: 0.75, holders_power: -0.15 };
/// Known faults say more than coverage.
const FAULTS: Valuation = Valuation { share: 4.0, size_power: 1.0, holders_power: 0.0 };
/// Beside a matrix, words tell apart tests that run the same code.
const WORDS: Valuation = Valuation { share: 0.07, size_power: 1.0, holders_power: -0.15 };
/// Alone, a word that many tests share stands for a large part of the program.
const WORDS_ALONE: Valuation = Valuation { share: 1.0, size_power: 1.0, holders_power: 0.4 };

impl Valuation {
    fn of(self, profile: &Profile) -> impl Iterator<Item = f32> + use<> {
        let worth = |(&size, holders): (&u32, u32)| {
            (size as f32).powf(self.size_power) * (holders as f32).powf(self.holders_power)
        };
        let worths: Vec<f32> = profile
            .sizes
            .iter()
            .zip(profile.rows.column_sizes(profile.classes()))
            .map(worth)
            .collect();
        let total: f64 = worths.iter().copied().map(f64::from).sum();
        worths.into_iter().map(move |worth| worth * self.share / total as f32)
    }
}

/// Orders a suite that has a matrix or words, given how its history and change alone would.
pub(crate) fn order(suite: &Suite<'_>, alone: &Ranking, options: &Options) -> Option<Vec<usize>> {
    let has_matrix = suite.coverage.or(suite.faults).is_some();
    let sources = [
        (suite.coverage, COVERAGE),
        (suite.faults, FAULTS),
        (suite.words, if has_matrix { WORDS } else { WORDS_ALONE }),
    ];
    let (mut weights, mut parts) = (Vec::new(), Vec::<(&Profile, u32)>::new());
    for (profile, valuation) in
        sources.into_iter().filter_map(|(profile, valuation)| Some((profile?, valuation)))
    {
        parts.push((profile, weights.len() as u32));
        weights.extend(valuation.of(profile));
    }
    if parts.is_empty() {
        return None;
    }

    // A column of its own lets a test count for more than its row: a suspect even when all that it
    // covers has run, and a test with no row as a typical one.
    let (count, shared_columns) = (suite.tests.len(), weights.len());
    let rows = Rows::build(count, |test, row| {
        row.extend(parts.iter().flat_map(|&(profile, first)| {
            profile.rows[test].iter().map(move |class| first + class)
        }));
    });
    let own_gains: Vec<f32> =
        rows.iter().map(|row| row.iter().map(|&column| weights[column as usize]).sum()).collect();
    let typical_gain = median(&mut own_gains.clone())?.max(1.0 / count as f32);
    let typical_suspicion = median(&mut alone.suspicion.clone())?;
    let mut own: Vec<f32> = alone
        .suspicion
        .iter()
        .map(|suspicion| typical_gain * (1.0 - typical_suspicion / suspicion).max(0.0))
        .collect();
    for &test in suite.coverage.or(suite.faults).iter().flat_map(|profile| &profile.unknown) {
        own[test] += typical_gain;
    }
    let rows = if own.iter().any(|&worth| worth > 0.0) {
        Rows::build(count, |test, row| {
            row.extend(
                rows[test]
                    .iter()
                    .copied()
                    .chain((own[test] > 0.0).then_some((shared_columns + test) as u32)),
            );
        })
    } else {
        rows
    };
    weights.extend(own);

    // More coverage is more chance to fail, but more words are not: there the share that is new counts.
    // It is made a little smaller for each later test, so that rounding does not decide between equals.
    let highest = alone.scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let mut scales: Vec<f32> = alone.scores.iter().map(|score| (score / highest) as f32).collect();
    let ties = options.ties(count);
    for (place, &test) in
        ties.iter().enumerate().filter(|&(_, &test)| !has_matrix && own_gains[test] > 0.0)
    {
        scales[test] *= (1.0 - 0.001 * place as f32 / count as f32) / own_gains[test];
    }
    Some(Greedy::new(&rows, weights).keeping(KEEPS).scaled(scales).order(&ties))
}
