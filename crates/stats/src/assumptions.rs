//! The checks that an analysis of variance depends on.

use crate::summary::{mean, sorted, squares, variance};
use crate::{Tested, tails};

/// Whether a sample of at least 8 is normal. The p-value is by the formulas of D'Agostino and Stephens,
/// Goodness-of-Fit Techniques, 1986.
pub fn anderson_darling(values: &[f64]) -> Option<Tested> {
    let (size, mean, deviation) = (values.len() as f64, mean(values), variance(values).sqrt());
    if values.len() < 8 || deviation == 0.0 {
        return None;
    }
    let scores: Vec<f64> = sorted(values).iter().map(|value| (value - mean) / deviation).collect();
    let term = |(place, (low, high)): (usize, (&f64, &f64))| {
        (2 * place + 1) as f64 * (tails::ln_normal(-low) + tails::ln_normal(*high))
    };
    let statistic =
        -size - scores.iter().zip(scores.iter().rev()).enumerate().map(term).sum::<f64>() / size;
    let adjusted = statistic * (1.0 + 0.75 / size + 2.25 / (size * size));
    let curve = |[constant, linear, square]: [f64; 3]| {
        (constant + adjusted * (linear + adjusted * square)).exp()
    };
    let p = match adjusted {
        ..0.2 => 1.0 - curve([-13.436, 101.14, -223.73]),
        ..0.34 => 1.0 - curve([-8.318, 42.796, -59.938]),
        ..0.6 => curve([0.9177, -4.279, -1.38]),
        ..13.0 => curve([1.2937, -5.709, 0.0186]),
        _ => 0.0,
    };
    Some(Tested { statistic, p })
}

/// Whether normal samples have one variance.
pub fn bartlett(groups: &[&[f64]]) -> Option<Tested> {
    let sum = |term: &dyn Fn(&[f64], f64) -> f64| {
        groups.iter().map(|group| term(group, group.len() as f64 - 1.0)).sum::<f64>()
    };
    let (freedom, between) = (sum(&|_, own| own), groups.len() as f64 - 1.0);
    let spread = freedom * (sum(&|group, _| squares(group)) / freedom).ln()
        - sum(&|group, own| own * variance(group).ln());
    tails::chi_squared(
        spread / (1.0 + (sum(&|_, own| 1.0 / own) - 1.0 / freedom) / (3.0 * between)),
        between,
    )
}

/// The points of a Q-Q plot: each value, ascending, after the standard normal score that is expected of it.
pub fn normal_quantiles(values: &[f64]) -> Vec<[f64; 2]> {
    let offset = if values.len() <= 10 { 0.375 } else { 0.5 };
    let share =
        |place: usize| (place as f64 + 1.0 - offset) / (values.len() as f64 + 1.0 - 2.0 * offset);
    sorted(values)
        .into_iter()
        .enumerate()
        .map(|(place, value)| [tails::normal_quantile(share(place)), value])
        .collect()
}
