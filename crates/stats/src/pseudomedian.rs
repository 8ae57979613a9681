//! The Hodges-Lehmann estimate, found without listing the n² means that it is the median of.

use crate::ranks::{MOST_EXACT, signed_sums};
use crate::summary::sorted;
use crate::tails::normal_quantile;

/// The median of the means of every two values, and of each with itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pseudomedian {
    /// The estimate.
    pub value: f64,
    /// At 95% confidence. Fewer than 6 values have none.
    pub interval: Option<[f64; 2]>,
}

/// How many of those means are at most `bound`, and the greatest of them.
fn up_to(sorted: &[f64], bound: f64) -> (usize, f64) {
    let (mut count, mut greatest, mut end) = (0, f64::NEG_INFINITY, sorted.len());
    for (place, &value) in sorted.iter().enumerate() {
        while end > place && value.midpoint(sorted[end - 1]) > bound {
            end -= 1;
        }
        if end > place {
            (count, greatest) =
                (count + end - place, greatest.max(value.midpoint(sorted[end - 1])));
        }
    }
    (count, greatest)
}

/// The one with this rank, from 1.
fn ranked(sorted: &[f64], rank: usize) -> f64 {
    let (mut low, mut high) = (sorted[0], sorted[sorted.len() - 1]);
    // More halvings than a float has digits.
    for _ in 0..64 {
        let middle = low.midpoint(high);
        match up_to(sorted, middle) {
            (count, greatest) if count >= rank => (low, high) = (low.min(greatest), greatest),
            _ => low = middle,
        }
    }
    high
}

/// The rank of the interval's lower end, by the distribution of Wilcoxon's statistic.
fn lowest_rank(size: usize) -> usize {
    if size <= MOST_EXACT {
        let (ways, mut below) = (signed_sums(&(1..=size).collect::<Vec<_>>()), 0.0);
        let is_in_tail = |ways: &&f64| (below += **ways, below / 2_f64.powf(size as f64) < 0.025).1;
        return ways.iter().take_while(is_in_tail).count();
    }
    let size = size as f64;
    let deviation = (size * (size + 1.0) * (2.0 * size + 1.0) / 24.0).sqrt();
    #[expect(clippy::cast_sign_loss, reason = "it is positive past 5 values")]
    let rank = (size * (size + 1.0) / 4.0 + normal_quantile(0.025) * deviation).round() as usize;
    rank
}

impl Pseudomedian {
    /// There is none of no values.
    pub fn new(values: &[f64]) -> Option<Self> {
        let sorted = Some(sorted(values)).filter(|sorted| !sorted.is_empty())?;
        let (count, lowest) = (sorted.len() * (sorted.len() + 1) / 2, lowest_rank(sorted.len()));
        let value = ranked(&sorted, count.div_ceil(2)).midpoint(ranked(&sorted, count / 2 + 1));
        Some(Self {
            value,
            interval: (lowest > 0)
                .then(|| [lowest, count + 1 - lowest].map(|rank| ranked(&sorted, rank))),
        })
    }
}
