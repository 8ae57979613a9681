//! Analysis of variance, and the comparisons that follow it.

use crate::range::studentized_range;
use crate::summary::{mean, squares};
use crate::{Tested, tails};

/// Of one factor.
#[derive(Clone, Debug)]
pub struct Anova {
    /// Whether the means differ at all.
    pub test: Tested,
    /// Each group's mean and size.
    groups: Vec<(f64, f64)>,
    /// The variance within groups, and its degrees of freedom.
    error: (f64, f64),
}

fn within(groups: &[&[f64]]) -> (f64, f64) {
    let freedom = groups.iter().map(|group| group.len() as f64 - 1.0).sum::<f64>();
    (groups.iter().map(|group| squares(group)).sum::<f64>() / freedom, freedom)
}

/// The sum of squares between groups.
fn between(groups: &[&[f64]]) -> f64 {
    let overall = mean(&groups.concat());
    groups.iter().map(|group| group.len() as f64 * (mean(group) - overall).powi(2)).sum()
}

impl Anova {
    /// There is none if no group varies.
    pub fn new(groups: &[&[f64]]) -> Option<Self> {
        let (error, freedom) = (within(groups), groups.len() as f64 - 1.0);
        let test = tails::fisher(between(groups) / freedom / error.0, freedom, error.1)?;
        Some(Self {
            test,
            groups: groups.iter().map(|group| (mean(group), group.len() as f64)).collect(),
            error,
        })
    }

    /// The difference of two means over its standard error.
    fn distance(&self, one: usize, other: usize) -> f64 {
        let [(first, first_size), (second, second_size)] =
            [one, other].map(|group| self.groups[group]);
        (first - second).abs() / (self.error.0 * (1.0 / first_size + 1.0 / second_size)).sqrt()
    }

    /// The p-value that two groups have one mean, allowing for every contrast among all.
    pub fn scheffe(&self, one: usize, other: usize) -> f64 {
        let freedom = self.groups.len() as f64 - 1.0;
        tails::fisher(self.distance(one, other).powi(2) / freedom, freedom, self.error.1)
            .map_or(1.0, |test| test.p)
    }

    /// The same by Duncan's multiple range test, which is less strict. Two groups within a range that is
    /// not significant do not differ either.
    pub fn duncan(&self, one: usize, other: usize) -> f64 {
        let mut order = (0..self.groups.len()).collect::<Vec<_>>();
        order.sort_by(|&first, &second| self.groups[first].0.total_cmp(&self.groups[second].0));
        let [one, other] =
            [one, other].map(|group| order.iter().position(|&next| next == group).unwrap_or(0));
        let ranges = (0..=one.min(other)).flat_map(|low| {
            (one.max(other).max(low + 1)..order.len()).map(move |high| (low, high))
        });
        let p = |(low, high): (usize, usize)| {
            let (width, steps) =
                (self.distance(order[low], order[high]) * 2_f64.sqrt(), (high - low) as f64);
            1.0 - studentized_range(width, steps + 1.0, self.error.1).powf(1.0 / steps)
        };
        ranges.map(p).fold(0.0, f64::max)
    }
}

/// The effects of the rows, of the columns and of their interaction. All cells must be of one size.
pub fn two_way_anova(cells: &[Vec<&[f64]>]) -> Option<[Tested; 3]> {
    let (all, width) = (cells.concat(), cells.first()?.len());
    if cells.iter().any(|row| row.len() != width)
        || all.iter().any(|cell| cell.len() != all[0].len())
    {
        return None;
    }
    let rows: Vec<Vec<f64>> = cells.iter().map(|row| row.concat()).collect();
    let columns: Vec<Vec<f64>> = (0..width)
        .map(|column| cells.iter().flat_map(|row| row[column]).copied().collect())
        .collect();
    let [rows, columns] = [rows, columns].map(|groups| {
        (between(&groups.iter().map(Vec::as_slice).collect::<Vec<_>>()), groups.len() as f64 - 1.0)
    });
    let (error, both) = (within(&all), (between(&all) - rows.0 - columns.0, rows.1 * columns.1));
    let [rows, columns, both] = [rows, columns, both]
        .map(|(sum, freedom)| tails::fisher(sum / freedom / error.0, freedom, error.1));
    Some([rows?, columns?, both?])
}
