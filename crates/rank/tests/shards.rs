//! Machines that agree only on the list of tests split it alike, so that each test runs once.

use std::collections::BTreeMap;

use failfirst_core::{Bundles, Catalog, TestName};
use failfirst_rank::shards;
use proptest::prelude::*;

#[derive(Clone, Debug)]
struct Test {
    id: String,
    seconds: f64,
    bundle: Option<u8>,
}

fn suites() -> impl Strategy<Value = Vec<Test>> {
    let test = (0..6_u8, 0.0..3.0_f64, prop::option::weighted(0.2, 0..4_u8));
    let named = |(number, (file, seconds, bundle))| Test {
        id: format!("{file}.py::t{number}"),
        seconds,
        bundle,
    };
    prop::collection::vec(test, 1..60)
        .prop_map(move |tests| tests.into_iter().enumerate().map(named).collect())
}

fn split(tests: &[Test], is_timed: bool, count: usize) -> BTreeMap<&str, usize> {
    let mut catalog = Catalog::default();
    for test in tests {
        catalog.push(TestName::new(&test.id));
    }
    let first = |test: &Test| {
        tests.iter().position(|other| test.bundle.is_some() && other.bundle == test.bundle)
    };
    let pairs = tests.iter().enumerate().filter_map(|(place, test)| Some((place, first(test)?)));
    let seconds: Vec<f64> = tests.iter().map(|test| test.seconds).collect();
    let shards = shards(
        &catalog,
        is_timed.then_some(&seconds),
        &Bundles::singles(tests.len()).joined(pairs),
        count,
    );
    tests.iter().map(|test| test.id.as_str()).zip(shards).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: prop::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_test_is_in_one_shard_with_its_bundle_in_whatever_order_it_was_listed(
        (tests, shuffled) in suites().prop_flat_map(|tests| (Just(tests.clone()), Just(tests).prop_shuffle())),
        is_timed: bool,
        count in 1..9_usize,
    ) {
        let shards = split(&tests, is_timed, count);
        prop_assert_eq!(&shards, &split(&shuffled, is_timed, count));
        prop_assert!(shards.len() == tests.len() && shards.values().all(|&shard| shard < count));
        let mut of_bundle = BTreeMap::new();
        for test in tests.iter().filter(|test| test.bundle.is_some()) {
            prop_assert_eq!(*of_bundle.entry(test.bundle).or_insert(shards[&*test.id]), shards[&*test.id]);
        }
        let pieces = of_bundle.len() + tests.iter().filter(|test| test.bundle.is_none()).count();
        prop_assert!((0..count.min(pieces)).all(|wanted| shards.values().any(|&shard| shard == wanted)));
    }

    #[test]
    fn many_short_tests_are_shared_evenly(times in prop::collection::vec((0..20_u8, 0.0..1.0_f64), 1000..1500)) {
        let test = |(number, (file, seconds))| Test { id: format!("{file}.py::t{number}"), seconds, bundle: None };
        let tests: Vec<Test> = times.into_iter().enumerate().map(test).collect();
        let (shards, mut loads) = (split(&tests, true, 4), [0.0; 4]);
        for test in &tests {
            loads[shards[&*test.id]] += test.seconds;
        }
        prop_assert!(loads.iter().all(|&load| load <= 1.01 * loads.iter().sum::<f64>() / 4.0), "{loads:?}");
    }
}
