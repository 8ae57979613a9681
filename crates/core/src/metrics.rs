//! How early an order reveals its faults.

/// A fault, by the first test of an order that reveals it.
#[derive(Clone, Copy, Debug)]
pub struct Detection {
    /// That test's position, from 0.
    pub position: usize,
    /// How much the fault matters.
    pub severity: f64,
}

/// The scores of one order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    /// The average percentage of faults detected: `1 − ΣTF / (n·m) + 1 / 2n`, with `TF` the
    /// position from 1 of the first of `n` tests to reveal each of `m` faults.
    pub apfd: f64,
    /// APFD with each test weighed by its cost and each fault by its severity.
    pub apfdc: f64,
    /// The cost spent until the first revealing test has ended.
    pub first_failure_cost: f64,
    /// That cost as a share of the whole order's.
    pub first_failure_share: f64,
}

/// Scores an order from the cost of each of its tests, first to last. Costs that add up to nothing
/// count as equal, and so do severities. With no fault the scores are undefined.
pub fn score(costs: &[f64], faults: &[Detection]) -> Option<Scores> {
    let first = faults.iter().map(|fault| fault.position).min()?;
    let timed = costs.iter().any(|&cost| cost > 0.0);
    let mut edges = vec![0.0];
    for &cost in costs {
        edges.push(edges[edges.len() - 1] + if timed { cost } else { 1.0 });
    }
    let total = edges[costs.len()];
    let weighed = faults.iter().any(|fault| fault.severity > 0.0);
    let (mut positions, mut waits, mut severities) = (0.0, 0.0, 0.0);
    for fault in faults {
        let severity = if weighed { fault.severity } else { 1.0 };
        positions += fault.position as f64 + 0.5;
        waits += severity * f64::midpoint(edges[fault.position], edges[fault.position + 1]);
        severities += severity;
    }
    Some(Scores {
        apfd: 1.0 - positions / (costs.len() as f64 * faults.len() as f64),
        apfdc: 1.0 - waits / (total * severities),
        first_failure_cost: if timed { edges[first + 1] } else { 0.0 },
        first_failure_share: edges[first + 1] / total,
    })
}

/// APFD for a subset of `tests` tests that misses some faults: `p − ΣTF / (n·m) + p / 2n`, with `p`
/// the share of the faults that it finds. Undefined with no test or no fault.
pub fn napfd(tests: usize, found: &[Detection], missed: usize) -> Option<f64> {
    let (n, m) = (tests as f64, (found.len() + missed) as f64);
    let positions: f64 = found.iter().map(|fault| fault.position as f64 + 0.5).sum();
    (n * m > 0.0).then(|| found.len() as f64 / m - positions / (n * m))
}

/// The middle value, or the lower of the two. Reorders `values`.
pub fn median(values: &mut [f32]) -> Option<f32> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f32::total_cmp).1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn at(position: usize, severity: f64) -> Detection {
        Detection { position, severity }
    }

    #[test]
    fn a_worked_example() {
        let scores = score(&[2.0, 1.0, 1.0, 4.0], &[at(1, 3.0), at(3, 1.0)]).unwrap();
        assert!((scores.apfd - (1.0 - 6.0 / 8.0 + 1.0 / 8.0)).abs() < 1e-12);
        assert!((scores.apfdc - (3.0 * 5.5 + 2.0) / (8.0 * 4.0)).abs() < 1e-12);
        assert!((scores.first_failure_share - 3.0 / 8.0).abs() < 1e-12);
    }

    #[test]
    fn no_fault_has_no_score() {
        assert_eq!(score(&[1.0], &[]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..<_>::default() })]
        #[test]
        fn equal_costs_make_apfdc_equal_apfd(
            cost in prop_oneof![Just(0.0), 0.1..9.0],
            positions in prop::collection::vec(0..20_usize, 1..9),
        ) {
            let faults: Vec<_> = positions.iter().map(|&position| at(position, 2.0)).collect();
            let scores = score(&[cost; 20], &faults).unwrap();
            prop_assert!((scores.apfd - scores.apfdc).abs() < 1e-9);
        }
    }
}
