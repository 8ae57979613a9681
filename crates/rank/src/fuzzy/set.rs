//! Trapezoids, and the variables that they divide.

use serde::Deserialize;

/// A fuzzy set. It rises from the first corner to the second, and falls from the third to the last.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(try_from = "Vec<f64>")]
pub(super) struct Set(pub(super) [f64; 4]);

impl TryFrom<Vec<f64>> for Set {
    type Error = &'static str;

    fn try_from(corners: Vec<f64>) -> Result<Self, Self::Error> {
        let corners = match corners[..] {
            [foot, peak, last] => [foot, peak, peak, last],
            [foot, top, top_end, last] => [foot, top, top_end, last],
            _ => return Err("a set is three corners of a triangle, or four of a trapezoid"),
        };
        let is_slope = |from: f64, to: f64| (to - from).is_finite() || from.total_cmp(&to).is_eq();
        if !corners.is_sorted() || corners[0] >= corners[3] {
            Err("the corners of a set must ascend")
        } else if !is_slope(corners[0], corners[1]) || !is_slope(corners[2], corners[3]) {
            Err("a set that never ends is written as in [60, 80, inf, inf]")
        } else {
            Ok(Self(corners))
        }
    }
}

impl Set {
    /// How far a value belongs to it, from 0 to 1.
    #[inline]
    pub(super) fn degree(self, value: f64) -> f64 {
        let [foot, top, top_end, last] = self.0;
        if value < top {
            if value > foot { (value - foot) / (top - foot) } else { 0.0 }
        } else if value <= top_end {
            1.0
        } else if value < last {
            (last - value) / (last - top_end)
        } else {
            0.0
        }
    }
}

/// A quantity, and the words for its values.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Variable {
    pub(super) name: String,
    /// From the lowest.
    pub(super) terms: Vec<(String, Set)>,
    /// The lowest and highest corner. A value beyond them counts as the nearest.
    pub(super) range: (f64, f64),
}

impl Variable {
    pub(super) fn new(name: &str, terms: impl IntoIterator<Item = (String, Set)>) -> Self {
        let mut terms: Vec<(String, Set)> =
            terms.into_iter().map(|(term, set)| (spaced(&term), set)).collect();
        terms.sort_by(|(_, one), (_, other)| {
            (one.0[1].total_cmp(&other.0[1])).then(one.0[2].total_cmp(&other.0[2]))
        });
        let corners = terms.iter().flat_map(|(_, set)| set.0);
        let range = (
            corners.clone().fold(f64::INFINITY, f64::min),
            corners.fold(f64::NEG_INFINITY, f64::max),
        );
        Self { name: spaced(name), terms, range }
    }

    #[inline]
    pub(super) fn degrees(&self, value: f64) -> impl Iterator<Item = f64> {
        let value = value.max(self.range.0).min(self.range.1);
        self.terms.iter().map(move |(_, set)| set.degree(value))
    }

    /// The corners of all its sets that are finite, ascending.
    pub(super) fn corners(&self) -> Vec<f64> {
        let mut corners: Vec<f64> = self
            .terms
            .iter()
            .flat_map(|(_, set)| set.0)
            .filter(|corner| corner.is_finite())
            .collect();
        corners.sort_by(f64::total_cmp);
        corners.dedup();
        corners
    }

    /// A value in its range that is in no set.
    pub(super) fn gap(&self) -> Option<f64> {
        let corners = self.corners();
        let middles = corners.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        middles
            .chain(corners.iter().copied())
            .find(|&value| self.degrees(value).all(|degree| degree == 0.0))
    }
}

/// A name in lower case, with a single space between its words.
pub(super) fn spaced(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], " ").split_whitespace().collect::<Vec<_>>().join(" ")
}
