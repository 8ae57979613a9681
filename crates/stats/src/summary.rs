//! What describes one sample.

use crate::tails::normal_quantile;

/// It is not a number for no values.
pub fn mean(values: &[f64]) -> f64 {
    // About the first value, so that a constant sample has exactly that mean and no variance.
    let first = values.first().copied().unwrap_or(f64::NAN);
    first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64
}

/// The sum of the squared distances from the mean.
pub(crate) fn squares(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

pub(crate) fn variance(values: &[f64]) -> f64 {
    squares(values) / (values.len() as f64 - 1.0)
}

pub(crate) fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// By linear interpolation, as R and numpy have it.
fn quartile(sorted: &[f64], quarter: usize) -> f64 {
    let place = quarter * (sorted.len() - 1);
    let (low, high) = (sorted[place / 4], sorted[place.div_ceil(4)]);
    low + (high - low) * (place % 4) as f64 / 4.0
}

/// How many repeats give the mean to within `percent` of itself at 95% confidence, judging by a
/// pilot sample (Jain, The Art of Computer Systems Performance Analysis, 1991).
pub fn jain_sample_size(pilot: &[f64], percent: f64) -> Option<f64> {
    let size = (100.0 * normal_quantile(0.975) / (percent * mean(pilot))).powi(2) * variance(pilot);
    size.is_finite().then_some(size)
}

/// A notched box plot.
#[derive(Clone, Debug, PartialEq)]
pub struct BoxPlot {
    /// The first, the median and the third.
    pub quartiles: [f64; 3],
    /// The outermost values within 1.5 times the box's length of it.
    pub whiskers: [f64; 2],
    /// Two medians differ at about 95% confidence if their notches do not overlap.
    pub notch: [f64; 2],
    /// The values beyond the whiskers.
    pub outliers: Vec<f64>,
}

impl BoxPlot {
    /// There is none of no values.
    pub fn new(values: &[f64]) -> Option<Self> {
        let sorted = Some(sorted(values)).filter(|sorted| !sorted.is_empty())?;
        let quartiles @ [low, median, high] = [1, 2, 3].map(|quarter| quartile(&sorted, quarter));
        let (reach, notch) =
            (1.5 * (high - low), 1.58 * (high - low) / (sorted.len() as f64).sqrt());
        let (inside, outliers): (Vec<f64>, _) =
            sorted.iter().partition(|value| (low - reach..=high + reach).contains(*value));
        let whiskers = [inside.first()?.min(low), inside.last()?.max(high)];
        Some(Self { quartiles, whiskers, notch: [median - notch, median + notch], outliers })
    }
}
