//! Random inputs for the unit tests.

use failfirst_core::{Matrix, Profile};
use proptest::prelude::*;

pub(crate) fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub(crate) fn profile_of(rows: &[Vec<u32>]) -> Profile {
    let ids: Vec<String> = (0..rows.len()).map(|test| format!("t{test}")).collect();
    let matrix: Matrix = ids
        .iter()
        .zip(rows)
        .map(|(id, row)| (id.as_str(), row.iter().map(u32::to_string)))
        .collect();
    Profile::new(&matrix.tests.clone(), vec![matrix])
}

pub(crate) fn any_profile(
    tests: std::ops::Range<usize>,
    elements: u32,
) -> impl Strategy<Value = Profile> {
    prop::collection::vec(prop::collection::vec(0..elements, 0..=elements as usize / 2), tests)
        .prop_map(|rows| profile_of(&rows))
}
