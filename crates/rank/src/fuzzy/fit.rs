//! Fits the sets of a system to experts' ratings, or to a project's own values.

use failfirst_core::Suite;

use super::set::{Set, Variable, spaced};
use super::{System, known_values};

/// The most rated values that are tried as corners.
const MOST_CORNERS: usize = 100;

impl System {
    /// With each rated variable's sets fitted to the share of votes that each term got (direct
    /// rating). A rating is a variable, a value and a term. The error says what is wrong.
    pub fn rated(&self, ratings: &[(String, f64, String)]) -> Result<Self, String> {
        let mut variables: Vec<Variable> =
            self.inputs.iter().chain([&self.output]).cloned().collect();
        let mut votes: Vec<Vec<(f64, usize)>> = vec![Vec::new(); variables.len()];
        for (name, value, term) in ratings {
            let known = || {
                variables
                    .iter()
                    .map(|variable| variable.name.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let variable = variables.iter().position(|variable| variable.name == spaced(name));
            let variable =
                variable.ok_or_else(|| format!("`{name}` is no variable; they are {}", known()))?;
            let place =
                variables[variable].terms.iter().position(|(known, _)| *known == spaced(term));
            votes[variable]
                .push((*value, place.ok_or_else(|| format!("`{term}` is no set of {name}"))?));
        }
        for (variable, votes) in
            variables.iter_mut().zip(votes).filter(|(_, votes)| !votes.is_empty())
        {
            *variable = fit_to_votes(variable, votes)?;
        }
        let output = variables.remove(self.inputs.len());
        Self::new(variables, output, self.rules.clone(), self.raise)
    }

    /// With each input's sets peaking at evenly spaced quantiles of the suite's values. An input on
    /// which the tests do not differ keeps its sets.
    pub fn fitted(&self, suite: &Suite<'_>) -> Result<Self, String> {
        let fit = |input: &Variable| {
            let values = known_values(&input.name, suite).unwrap_or_default().into_iter().flatten();
            peaks(values.map(rounded).collect(), input.terms.len()).map_or_else(
                || input.clone(),
                |peaks| joined(input, peaks.into_iter().map(|peak| [peak; 4]).collect()),
            )
        };
        Self::new(
            self.inputs.iter().map(fit).collect(),
            self.output.clone(),
            self.rules.clone(),
            self.raise,
        )
    }
}

fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// Most tests never fail, so quantiles often coincide. Then each value counts once or, if there are
/// too few, their range is divided evenly.
fn peaks(mut values: Vec<f64>, count: usize) -> Option<Vec<f64>> {
    let quantiles = |values: &[f64]| {
        (0..count).map(|term| values[(2 * term + 1) * values.len() / (2 * count)]).collect()
    };
    values.sort_by(f64::total_cmp);
    let (lowest, highest) = (*values.first()?, *values.last()?);
    let of_all: Vec<f64> = quantiles(&values);
    values.dedup();
    let even = (0..count)
        .map(|term| rounded(lowest + (highest - lowest) * term as f64 / (count - 1).max(1) as f64));
    [of_all, quantiles(&values), even.collect()]
        .into_iter()
        .find(|peaks| peaks.is_sorted_by(|one, next| one < next))
}

/// The variable with these corners. Neighbours that leave a gap are stretched to each other's tops,
/// and the outer ones to the ends of the range.
fn joined(variable: &Variable, mut corners: Vec<[f64; 4]>) -> Variable {
    for next in 1..corners.len() {
        if corners[next - 1][3] <= corners[next][0] {
            (corners[next - 1][3], corners[next][0]) = (corners[next][1], corners[next - 1][2]);
        }
    }
    let all = || corners.iter().flatten().copied();
    let (lowest, highest) =
        (all().fold(variable.range.0, f64::min), all().fold(variable.range.1, f64::max));
    corners[0][..2].fill(lowest);
    corners[variable.terms.len() - 1][2..].fill(highest);
    Variable::new(
        &variable.name,
        variable.terms.iter().zip(corners).map(|((term, _), corners)| (term.clone(), Set(corners))),
    )
}

fn fit_to_votes(variable: &Variable, mut votes: Vec<(f64, usize)>) -> Result<Variable, String> {
    votes.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut corners: Vec<[f64; 4]> = Vec::new();
    for (term, (name, _)) in variable.terms.iter().enumerate() {
        let share = |votes: &[(f64, usize)]| {
            (
                votes[0].0,
                votes.iter().filter(|vote| vote.1 == term).count() as f64 / votes.len() as f64,
            )
        };
        let mut shares: Vec<(f64, f64)> =
            votes.chunk_by(|one, next| one.0.total_cmp(&next.0).is_eq()).map(share).collect();
        let highest = shares.iter().map(|(_, share)| *share).fold(0.0, f64::max);
        if highest == 0.0 {
            return Err(format!("no value of {} is rated `{name}`", variable.name));
        }
        shares.iter_mut().for_each(|(_, share)| *share /= highest);
        let peaks: Vec<usize> = (0..shares.len()).filter(|&place| shares[place].1 >= 1.0).collect();
        let peak = peaks[peaks.len() / 2];
        let mirrored: Vec<(f64, f64)> =
            shares[peak..].iter().rev().map(|&(value, share)| (-value, share)).collect();
        let ([foot, top], [last, top_end]) =
            (rising_edge(&shares[..=peak]), rising_edge(&mirrored));
        if corners.last().is_some_and(|lower| lower[2] > -top_end || lower[1] >= top) {
            return Err(format!(
                "`{name}` is not rated higher than `{}`, the set of {} before it",
                variable.terms[term - 1].0,
                variable.name
            ));
        }
        corners.push([foot, top, -top_end, -last]);
    }
    Ok(joined(variable, corners))
}

/// The foot and top, among the rated values, of the edge with the least squared error.
fn rising_edge(shares: &[(f64, f64)]) -> [f64; 2] {
    let step = shares.len().div_ceil(MOST_CORNERS);
    let corners: Vec<f64> = shares.iter().rev().step_by(step).map(|(value, _)| *value).collect();
    let edges = corners
        .iter()
        .enumerate()
        .flat_map(|(place, &top)| corners[place + 1..].iter().map(move |&foot| [foot, top]));
    let error = |[foot, top]: [f64; 2]| {
        let set = Set([foot, top, f64::INFINITY, f64::INFINITY]);
        (
            shares.iter().map(|&(value, share)| (set.degree(value) - share).powi(2)).sum::<f64>(),
            [foot, top],
        )
    };
    edges
        .map(error)
        .min_by(|one, other| one.0.total_cmp(&other.0))
        .map_or([corners[0]; 2], |(_, edge)| edge)
}
