//! The analytic hierarchy process: priorities from comparisons in pairs.

/// The consistency ratio above which comparisons should be made again.
pub const MOST_INCONSISTENCY: f64 = 0.1;

/// Every answer that a judge can give.
pub(super) const SCALE: [f64; 9] =
    [1.0 / 9.0, 1.0 / 7.0, 1.0 / 5.0, 1.0 / 3.0, 1.0, 3.0, 5.0, 7.0, 9.0];
/// Saaty's mean inconsistency of random comparisons, for 3 to 15 things.
const RANDOM_INDEX: [f64; 13] =
    [0.58, 0.90, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59];

/// How strongly a test with `one` faults or elements is preferred to a test with `other`.
pub(super) fn strength_of_counts(one: u32, other: u32) -> f64 {
    match one.checked_div(other) {
        _ if one < other => strength_of_counts(other, one).recip(),
        _ if one == other => 1.0,
        None | Some(2) => 7.0,
        Some(1) => 5.0,
        Some(_) => 9.0,
    }
}

/// How strongly each of some things is preferred to each other.
#[derive(Clone, Debug)]
pub struct Comparisons(Vec<Vec<f64>>);

impl Comparisons {
    pub(super) fn new(things: usize) -> Self {
        Self(vec![vec![1.0; things]; things])
    }

    pub(super) fn set(&mut self, one: usize, other: usize, strength: f64) {
        if one != other {
            (self.0[one][other], self.0[other][one]) = (strength, strength.recip());
        }
    }

    fn column_sums(&self) -> Vec<f64> {
        (0..self.0.len()).map(|column| self.0.iter().map(|row| row[column]).sum()).collect()
    }

    /// The mean of each row, once each column adds up to 1.
    pub fn priorities(&self) -> Vec<f64> {
        let sums = self.column_sums();
        self.0
            .iter()
            .map(|row| {
                row.iter().zip(&sums).map(|(cell, sum)| cell / sum).sum::<f64>() / sums.len() as f64
            })
            .collect()
    }

    /// How much they contradict each other, beside random ones. Two things cannot.
    pub fn consistency_ratio(&self) -> f64 {
        let Some(place) = self.0.len().checked_sub(3) else { return 0.0 };
        let things = self.0.len() as f64;
        let largest_eigenvalue: f64 = self
            .column_sums()
            .iter()
            .zip(self.priorities())
            .map(|(sum, priority)| sum * priority)
            .sum();
        // Past the table, the straight line of Alonso and Lamata.
        let random_index =
            RANDOM_INDEX.get(place).copied().unwrap_or((1.7699 * things - 4.3513) / (things - 1.0));
        (largest_eigenvalue - things) / (things - 1.0) / random_index
    }

    /// The pairs whose comparison is farthest from the ratio of their priorities, the worst first.
    pub fn most_inconsistent(&self, count: usize) -> Vec<(usize, usize)> {
        let priorities = self.priorities();
        let error = |&(one, other): &(usize, usize)| {
            (self.0[one][other] * priorities[other] / priorities[one]).ln().abs()
        };
        let mut pairs: Vec<_> =
            (0..self.0.len()).flat_map(|other| (0..other).map(move |one| (one, other))).collect();
        pairs.sort_by(|one, other| error(other).total_cmp(&error(one)));
        pairs.truncate(count);
        pairs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(strengths: &[(usize, usize, f64)]) -> Comparisons {
        let mut comparisons = Comparisons::new(4);
        strengths.iter().for_each(|&(one, other, strength)| comparisons.set(one, other, strength));
        comparisons
    }

    #[test]
    fn consistent_comparisons_give_back_their_ratios_and_a_slip_is_found() {
        let mut comparisons =
            of(&[(0, 1, 3.0), (0, 2, 9.0), (0, 3, 3.0), (1, 2, 3.0), (3, 2, 3.0)]);
        assert!(
            comparisons
                .priorities()
                .iter()
                .zip([9.0, 3.0, 1.0, 3.0])
                .all(|(priority, part)| (priority - part / 16.0).abs() < 1e-12)
        );
        assert!(comparisons.consistency_ratio().abs() < 1e-12);
        comparisons.set(2, 0, 9.0);
        assert!(comparisons.consistency_ratio() > MOST_INCONSISTENCY);
        assert_eq!(comparisons.most_inconsistent(1), [(0, 2)]);
    }

    #[test]
    fn counts_map_to_the_scale() {
        let strengths = [(4, 4), (1, 0), (6, 2), (5, 2), (3, 2), (2, 6)]
            .map(|(one, other)| strength_of_counts(one, other));
        assert_eq!(
            strengths.map(f64::to_bits),
            [1.0, 7.0, 9.0, 7.0, 5.0, 1.0 / 9.0].map(f64::to_bits)
        );
    }
}
