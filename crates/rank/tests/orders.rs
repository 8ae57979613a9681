//! What holds for the order of every technique, and for the gentle order made of it.

use failfirst_core::{
    Catalog, Change, History, Hold, Layout, Outcome, Plan, Run, Seat, Suite, TestId, TestResult,
};
use failfirst_rank::{AUTO, HEAD_LIMIT, Options, TECHNIQUES, gentle_order};
use proptest::prelude::*;

/// A suite of files, with a run of history for each list of `(failed, seconds)`.
struct Subject {
    catalog: Catalog,
    tests: Vec<TestId>,
    history: History,
    change: Change,
}

impl Subject {
    fn new(files: &[u32], runs: &[Vec<(bool, f64)>]) -> Self {
        let ids: Vec<String> = files
            .iter()
            .enumerate()
            .map(|(test, file)| format!("test_f{file}.py::t{test}"))
            .collect();
        let catalog: Catalog = ids.iter().map(String::as_str).collect();
        let mut history = History::default();
        for run in runs {
            let result = |(test, &(failed, seconds))| {
                TestResult::new(
                    test,
                    if failed { Outcome::Failed } else { Outcome::Passed },
                    Some(seconds),
                )
            };
            history.fold(
                &catalog,
                &Run { results: catalog.tests().zip(run).map(result).collect(), ..Run::default() },
            );
        }
        Self { tests: catalog.tests().collect(), catalog, history, change: Change::default() }
    }

    fn suite(&self) -> Suite<'_> {
        Suite::new(&self.tests, &self.catalog, &self.history, &self.change)
    }

    fn plan(&self, layout: &Layout) -> Plan {
        gentle_order(
            &self.suite(),
            &AUTO.rank(&self.suite(), &Options::default()).unwrap(),
            layout,
            &|_| true,
        )
    }
}

fn any_layout() -> impl Strategy<Value = Layout> {
    let hold = prop_oneof![8 => Just(Hold::Free), 1 => Just(Hold::Whole), 1 => Just(Hold::Pinned)];
    let groups = prop::collection::vec((1..20_usize, hold, prop::bool::weighted(0.15)), 0..12);
    (groups, any::<bool>(), 0..4_usize).prop_map(|(groups, stages_are_declared, workers)| {
        let (mut seats, mut stage) = (Vec::new(), 0);
        for (group, (tests, hold, starts_stage)) in (0..).zip(groups) {
            stage += u32::from(starts_stage);
            seats.extend(vec![Seat { group, stage, hold }; tests]);
        }
        Layout { seats, stages_are_declared, workers, groups_are_serial: workers == 3 }
    })
}

fn is_permutation(order: &[usize], tests: usize) -> bool {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    sorted.into_iter().eq(0..tests)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..<_>::default() })]
    #[test]
    fn every_order_is_a_permutation_and_every_plan_is_gentle(
        layout in any_layout(),
        runs in prop::collection::vec(prop::collection::vec((prop::bool::weighted(0.2), 0.0..2.0), 0..200), 0..4),
        seed in any::<Option<u64>>(),
    ) {
        let seats = &layout.seats;
        let subject = Subject::new(&seats.iter().map(|seat| seat.group).collect::<Vec<_>>(), &runs);
        for technique in TECHNIQUES.iter().filter(|technique| technique.needs().is_none()) {
            let ranking = technique.rank(&subject.suite(), &Options::seeded(seed)).unwrap();
            prop_assert!(is_permutation(&ranking.order, seats.len()) && ranking.scores.iter().all(|score| score.is_finite()));
            prop_assert_eq!(&ranking.order, &technique.rank(&subject.suite(), &Options::seeded(seed)).unwrap().order);

            let Plan { order, head } = gentle_order(&subject.suite(), &ranking, &layout, &|_| true);
            prop_assert!(is_permutation(&order, seats.len()));
            prop_assert!(head.len() <= HEAD_LIMIT && head.iter().all(|&test| seats[test].hold == Hold::Free));
            let rest: Vec<usize> = order.iter().copied().filter(|test| !head.contains(test)).collect();
            let stretches: Vec<&[usize]> = rest.chunk_by(|&one, &next| seats[one].group == seats[next].group).collect();
            let groups: std::collections::BTreeSet<u32> = rest.iter().map(|&test| seats[test].group).collect();
            prop_assert!(stretches.len() == groups.len() && stretches.iter().all(|stretch| stretch.is_sorted()));
            let staged = if layout.stages_are_declared { &order } else { &rest };
            prop_assert!(staged.is_sorted_by_key(|&test| seats[test].stage));
            for pinned in (0..seats.len()).filter(|&test| seats[test].hold == Hold::Pinned) {
                prop_assert!(order[pinned] == pinned && is_permutation(&order[..pinned], pinned));
            }
        }
    }
}

#[test]
fn with_no_evidence_nothing_moves() {
    let files = [0, 0, 0, 1, 2, 2];
    assert_eq!(Subject::new(&files, &[]).plan(&Layout::of_groups(files)), Plan::own_order(6));
}

#[test]
fn durations_alone_pull_no_test_out_of_its_file() {
    let files = [0, 0, 0, 1, 1];
    let subject = Subject::new(
        &files,
        &[[30.0, 0.0, 9.0, 0.5, 0.001].map(|seconds| (false, seconds)).into()],
    );
    assert_eq!(
        subject.plan(&Layout::of_groups(files)),
        Plan { order: vec![3, 4, 0, 1, 2], head: vec![] }
    );
}

#[test]
fn on_two_workers_a_long_test_starts_in_time_to_end_with_the_others() {
    let files: Vec<u32> = (0..=100).collect();
    let subject = Subject::new(
        &files,
        &[files.iter().map(|&file| (false, if file == 0 { 60.0 } else { 1.0 })).collect()],
    );
    let place = |workers| {
        subject
            .plan(&Layout { workers, ..Layout::of_groups(files.clone()) })
            .order
            .iter()
            .position(|&test| test == 0)
    };
    assert_eq!([place(1), place(2)], [Some(100), Some(41)]);
}
