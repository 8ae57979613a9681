//! Tests on ranks, which assume nothing of a distribution's shape.

use crate::{Tested, tails};

/// Up to so many values, a p-value is counted out and not approximated.
pub(crate) const MOST_EXACT: usize = 50;

struct Ranks {
    /// Twice each value's rank from 1, so that the mean rank of a tie is whole.
    doubled: Vec<usize>,
    /// The sum of t³ − t over ties of t values.
    ties: f64,
}

impl Ranks {
    #[expect(clippy::float_cmp, reason = "a tie is an equal value")]
    fn of(values: &[f64]) -> Self {
        let (mut order, mut ranks, mut before) = (
            (0..values.len()).collect::<Vec<_>>(),
            Self { doubled: vec![0; values.len()], ties: 0.0 },
            0,
        );
        order.sort_by(|&one, &other| values[one].total_cmp(&values[other]));
        for tie in order.chunk_by(|&one, &next| values[one] == values[next]) {
            tie.iter().for_each(|&value| ranks.doubled[value] = 2 * before + tie.len() + 1);
            ranks.ties += (tie.len() as f64).powi(3) - tie.len() as f64;
            before += tie.len();
        }
        ranks
    }

    /// The share of the ranks' variance that ties leave.
    fn untied(&self) -> f64 {
        let size = self.doubled.len() as f64;
        1.0 - self.ties / (size.powi(3) - size)
    }
}

/// For each number of these ranks, how many choices of so many have each sum.
pub(crate) fn sums(ranks: &[usize]) -> Vec<Vec<f64>> {
    let mut ways = vec![vec![0.0; ranks.iter().sum::<usize>() + 1]; ranks.len() + 1];
    ways[0][0] = 1.0;
    for (seen, &rank) in ranks.iter().enumerate() {
        for count in (0..=seen).rev() {
            let (fewer, more) = ways.split_at_mut(count + 1);
            more[0][rank..].iter_mut().zip(&fewer[count]).for_each(|(more, fewer)| *more += fewer);
        }
    }
    ways
}

/// The same for choices of any number.
pub(crate) fn signed_sums(ranks: &[usize]) -> Vec<f64> {
    let ways = sums(ranks);
    (0..ways[0].len()).map(|sum| ways.iter().map(|ways| ways[sum]).sum()).collect()
}

fn exact(ways: &[f64], seen: usize) -> f64 {
    let [below, above, all] =
        [&ways[..=seen], &ways[seen..], ways].map(|ways| ways.iter().sum::<f64>());
    (2.0 * below.min(above) / all).min(1.0)
}

/// Whether one of two independent samples tends to be higher. The statistic is the first one's U.
pub fn mann_whitney(one: &[f64], other: &[f64]) -> Option<Tested> {
    let (ranks, [first, second]) =
        (Ranks::of(&[one, other].concat()), [one, other].map(|sample| sample.len() as f64));
    let doubled: usize = ranks.doubled[..one.len()].iter().sum();
    let (statistic, variance) = (
        (doubled as f64 - first * (first + 1.0)) / 2.0,
        first * second * (first + second + 1.0) / 12.0 * ranks.untied(),
    );
    (variance > 0.0).then(|| match ranks.doubled.len() {
        ..=MOST_EXACT => Tested { statistic, p: exact(&sums(&ranks.doubled)[one.len()], doubled) },
        _ => Tested {
            statistic,
            p: (2.0
                * tails::normal(
                    ((statistic - first * second / 2.0).abs() - 0.5) / variance.sqrt(),
                ))
            .min(1.0),
        },
    })
}

/// The chance that a value of the first sample is above one of the second, with ties as a half (Vargha
/// and Delaney, 2000).
pub fn a12(one: &[f64], other: &[f64]) -> f64 {
    let doubled: usize = Ranks::of(&[one, other].concat()).doubled[..one.len()].iter().sum();
    (doubled as f64 / one.len() as f64 - one.len() as f64 - 1.0) / (2 * other.len()) as f64
}

/// Whether differences within pairs lean one way; those of 0 are dropped. The statistic is the sum of the
/// positive ranks less that of the negative.
pub fn wilcoxon(differences: &[f64]) -> Option<Tested> {
    let signed: Vec<f64> =
        differences.iter().copied().filter(|&difference| difference != 0.0).collect();
    let (ranks, size) = (
        Ranks::of(&signed.iter().map(|difference| difference.abs()).collect::<Vec<_>>()),
        signed.len() as f64,
    );
    let doubled: usize = ranks
        .doubled
        .iter()
        .zip(&signed)
        .filter(|(_, difference)| **difference > 0.0)
        .map(|(rank, _)| rank)
        .sum();
    let (statistic, variance) = (
        doubled as f64 - size * (size + 1.0) / 2.0,
        size * (size + 1.0) * (2.0 * size + 1.0) / 6.0 - ranks.ties / 12.0,
    );
    match signed.len() {
        0 => None,
        1..=MOST_EXACT => {
            Some(Tested { statistic, p: exact(&signed_sums(&ranks.doubled), doubled) })
        }
        _ => Some(Tested { statistic, p: 2.0 * tails::normal(statistic.abs() / variance.sqrt()) }),
    }
}

/// Whether any of several independent samples tends to be higher.
pub fn kruskal_wallis(groups: &[&[f64]]) -> Option<Tested> {
    let ranks = Ranks::of(&groups.concat());
    let (size, mut doubled) = (ranks.doubled.len() as f64, ranks.doubled.iter());
    let spread = |group: &&[f64]| {
        let mean =
            doubled.by_ref().take(group.len()).sum::<usize>() as f64 / (2 * group.len()) as f64;
        group.len() as f64 * (mean - f64::midpoint(size, 1.0)).powi(2)
    };
    tails::chi_squared(
        12.0 / (size * (size + 1.0)) * groups.iter().map(spread).sum::<f64>() / ranks.untied(),
        groups.len() as f64 - 1.0,
    )
}

/// The same for samples of one size, whose values at one place belong together.
pub fn friedman(groups: &[&[f64]]) -> Option<Tested> {
    let blocks = groups.iter().map(|group| group.len()).min()?;
    let (count, mut totals, mut untied) = (groups.len() as f64, vec![0.0; groups.len()], 0.0);
    for block in 0..blocks {
        let ranks = Ranks::of(&groups.iter().map(|group| group[block]).collect::<Vec<_>>());
        totals
            .iter_mut()
            .zip(&ranks.doubled)
            .for_each(|(total, &doubled)| *total += (doubled as f64 - count - 1.0) / 2.0);
        untied += ranks.untied();
    }
    tails::chi_squared(
        12.0 * totals.iter().map(|total| total * total).sum::<f64>()
            / (count * (count + 1.0) * untied),
        count - 1.0,
    )
}
