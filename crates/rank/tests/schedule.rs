//! Prerequisites hold in every plan, and run again as seldom as they can.

use std::collections::BTreeSet;

use failfirst_core::{Choice, Cycle, Need, Prerequisites};
use failfirst_rank::{Lack, schedule};
use proptest::prelude::*;

fn need(test: usize, uses_up: bool) -> Need {
    Need { test, uses_up }
}

fn planned(order: &[usize], choices: &[Vec<Choice>]) -> Vec<usize> {
    let prerequisites = Prerequisites::new(choices.to_vec()).unwrap();
    schedule(order, choices.len(), &prerequisites).unwrap().iter().map(|run| run.test).collect()
}

/// The sets of live tests that running a test can lead to, one for each way to meet its choices.
fn after(live: u32, test: usize, choices: &[Choice]) -> Vec<u32> {
    choices.iter().fold(vec![live | 1 << test], |states, choice| {
        let ways = choice.iter().filter(|need| live >> need.test & 1 == 1);
        ways.flat_map(|need| {
            states.iter().map(move |state| state & !(u32::from(need.uses_up) << need.test))
        })
        .collect()
    })
}

fn is_valid(plan: &[usize], choices: &[Vec<Choice>]) -> bool {
    let step = |states: BTreeSet<u32>, &test: &usize| {
        states.into_iter().flat_map(|live| after(live, test, &choices[test])).collect()
    };
    !plan.iter().fold(BTreeSet::from([0]), step).is_empty()
}

fn fewest_executions(choices: &[Vec<Choice>]) -> usize {
    let mut states = BTreeSet::from([(0_u32, 0_u32)]);
    (1..1000)
        .find(|_| {
            let steps =
                states.iter().flat_map(|&state| (0..choices.len()).map(move |test| (state, test)));
            let next = steps.flat_map(|((done, live), test)| {
                after(live, test, &choices[test])
                    .into_iter()
                    .map(move |live| (done | 1 << test, live))
            });
            states = next.collect();
            states.iter().any(|(done, _)| done.count_ones() as usize == choices.len())
        })
        .unwrap()
}

/// Seven tests and an order. Each needs up to `most` choices of up to `ways` tests, mostly lower ones.
fn suites(
    most: usize,
    ways: usize,
    any_test: bool,
) -> impl Strategy<Value = (Vec<Vec<Choice>>, Vec<usize>)> {
    let choices = |test: usize| {
        let needs = (0..if any_test { 7 } else { test.max(1) }, prop::bool::weighted(0.35))
            .prop_map(|(test, uses_up)| need(test, uses_up));
        prop::collection::vec(prop::collection::vec(needs, 1..=ways), 0..=most.min(test))
    };
    ((0..7).map(choices).collect::<Vec<_>>(), Just((0..7).collect::<Vec<_>>()).prop_shuffle())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: prop::test_runner::RngSeed::Fixed(7), ..<_>::default() })]
    #[test]
    fn any_order_or_subset_gets_its_prerequisites((choices, order) in prop_oneof![suites(3, 2, false), suites(2, 3, true)], length in 1..=7_usize) {
        if let Err(Cycle(tests)) = Prerequisites::new(choices.clone()) {
            let mut links = tests.iter().zip(tests.iter().cycle().skip(1));
            prop_assert!(links.all(|(&test, &next)| choices[test].iter().flatten().any(|need| need.test == next)));
        } else {
            let plan = planned(&order[..length], &choices);
            prop_assert!(is_valid(&plan, &choices) && order[..length].iter().all(|test| plan.contains(test)), "{plan:?}");
        }
    }

    #[test]
    fn with_one_prerequisite_a_test_no_plan_is_shorter((choices, order) in suites(1, 1, false)) {
        let plan = planned(&order, &choices);
        prop_assert_eq!(plan.len(), fewest_executions(&choices), "{:?}", plan);
    }
}

#[test]
fn an_urgent_test_pulls_forward_only_what_it_needs() {
    let choices = [vec![], vec![], vec![], vec![vec![need(0, false), need(1, false)]]];
    assert_eq!(planned(&[3, 2, 1, 0], &choices), [1, 3, 2, 0]);
}

#[test]
fn a_way_back_into_a_state_is_no_cycle() {
    let (register, log_in, log_out) = (0, 1, 2);
    let choices = [
        vec![],
        vec![vec![need(log_out, false), need(register, false)]],
        vec![vec![need(log_in, true)]],
    ];
    assert_eq!(planned(&[log_out, log_in, register], &choices), [register, log_in, log_out]);
}

#[test]
fn long_chains_are_planned_and_exploding_ones_refused() {
    let chain: Vec<Vec<Choice>> = (0..100_000_usize)
        .map(|test| test.checked_sub(1).map(|last| vec![need(last, true)]).into_iter().collect())
        .collect();
    assert!(planned(&(0..100_000).rev().collect::<Vec<_>>(), &chain).into_iter().eq(0..100_000));
    let doubling = (0..60_usize)
        .map(|test| (test.saturating_sub(2)..test).map(|last| vec![need(last, true)]).collect());
    let prerequisites = Prerequisites::new(doubling.collect()).unwrap();
    assert!(matches!(schedule(&[59], 60, &prerequisites), Err(Lack::TooManyReruns(_))));
}
