//! The exact centroid of output sets, each cut off at its own height and joined by their maximum.
//!
//! Between corners and crossings the sets are straight lines, one above the other. There the shape
//! is a sum of layers: each line adds what lies under it, above the heights of the lines over it.

use super::set::{Set, Variable};

/// A set between two neighbouring corners or crossings.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Line {
    set: usize,
    /// Where it is lowest, and the signed distance to where it is highest.
    start: f64,
    run: f64,
    low: f64,
    high: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Centroid {
    /// The lines of each stretch, from the top.
    stretches: Vec<Vec<Line>>,
}

/// The degrees that a set approaches at the ends of a stretch with no corner inside it.
fn ends(set: Set, from: f64, to: f64) -> [f64; 2] {
    let middle = set.degree(from.midpoint(to));
    if middle <= 0.0 || middle >= 1.0 { [middle; 2] } else { [set.degree(from), set.degree(to)] }
}

impl Centroid {
    pub(super) fn new(output: &Variable) -> Self {
        let mut bounds = output.corners();
        for pair in bounds.clone().windows(2) {
            let lines: Vec<[f64; 2]> =
                output.terms.iter().map(|(_, set)| ends(*set, pair[0], pair[1])).collect();
            for (one, other) in
                lines.iter().flat_map(|one| lines.iter().map(move |other| (one, other)))
            {
                let (lead, lag) = (one[0] - other[0], other[1] - one[1]);
                bounds.extend(
                    (lead > 0.0 && lag > 0.0)
                        .then(|| pair[0] + (pair[1] - pair[0]) * lead / (lead + lag)),
                );
            }
        }
        bounds.sort_by(f64::total_cmp);
        bounds.dedup();
        let stretch = |pair: &[f64]| {
            let line =
                |(set, (_, shape)): (usize, &(String, Set))| match ends(*shape, pair[0], pair[1]) {
                    [low, high] if low <= high => {
                        Line { set, start: pair[0], run: pair[1] - pair[0], low, high }
                    }
                    [high, low] => Line { set, start: pair[1], run: pair[0] - pair[1], low, high },
                };
            let mut lines: Vec<Line> =
                output.terms.iter().enumerate().map(line).filter(|line| line.high > 0.0).collect();
            lines.sort_by(|one, other| (other.low + other.high).total_cmp(&(one.low + one.high)));
            lines
        };
        Self { stretches: bounds.windows(2).map(stretch).collect() }
    }

    /// With each set cut off at its height. Some height must be above 0.
    #[inline]
    pub(super) fn of(&self, heights: &[f64]) -> f64 {
        let (mut area, mut moment) = (0.0, 0.0);
        for lines in &self.stretches {
            let mut covered = 0.0;
            for line in lines {
                let height = heights[line.set];
                if height > covered {
                    let (upper, lower) = (line.above(covered), line.above(height));
                    (area, moment, covered) =
                        (area + upper.0 - lower.0, moment + upper.1 - lower.1, height);
                }
            }
        }
        moment / area
    }
}

impl Line {
    /// The area under it and above a level, and that area's moment about 0.
    #[inline]
    fn above(&self, level: f64) -> (f64, f64) {
        let (rise, width) = (self.high - level, self.run.abs());
        if rise <= 0.0 {
            (0.0, 0.0)
        } else if level > self.low {
            let share = rise / (self.high - self.low);
            let area = share * width * rise / 2.0;
            (area, area * (self.start + self.run * (1.0 - share / 3.0)))
        } else {
            let (block, wedge) = ((self.low - level) * width, (self.high - self.low) * width / 2.0);
            (
                block + wedge,
                (block + wedge) * self.start + self.run * (block / 2.0 + wedge * 2.0 / 3.0),
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: prop::test_runner::RngSeed::Fixed(7), ..<_>::default() })]
        #[test]
        fn it_equals_a_fine_sum(sets in prop::collection::vec((prop::array::uniform4(0..10_u8), 1..=10_u8), 1..6)) {
            let term = |(number, (mut corners, _)): (usize, ([u8; 4], u8))| {
                corners.sort_unstable();
                corners[3] += u8::from(corners[0] == corners[3]);
                (number.to_string(), Set(corners.map(f64::from)))
            };
            let output = Variable::new("priority", sets.iter().copied().enumerate().map(term));
            let heights: Vec<f64> = sets.iter().map(|(_, height)| f64::from(*height) / 10.0).collect();
            let shape = |at| output.terms.iter().zip(&heights).map(|((_, set), height)| set.degree(at).min(*height)).fold(0.0, f64::max);
            let points = (0..10_000).map(|step| (f64::from(step) + 0.5) / 1000.0);
            let (area, moment) = points.fold((0.0, 0.0), |(area, moment), at| (area + shape(at), moment + at * shape(at)));
            prop_assert!((Centroid::new(&output).of(&heights) - moment / area).abs() < 1e-4);
        }
    }
}
