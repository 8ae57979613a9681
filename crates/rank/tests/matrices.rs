//! Every fast path against a plain one, on small random matrices.

use std::collections::BTreeSet;
use std::num::NonZero;

use failfirst_core::{Catalog, Change, History, Matrix, Profile, Suite, TestId, Walk};
use failfirst_rank::cover::{self, Limit};
use failfirst_rank::{Options, Ranking, TECHNIQUES, Technique};
use proptest::prelude::*;

type Row = BTreeSet<u32>;

/// One matrix, as both coverage and faults.
struct Subject {
    catalog: Catalog,
    profile: Profile,
    costs: Option<Vec<f64>>,
}

impl Subject {
    fn new(rows: &[Row], costs: Option<&[u8]>) -> Self {
        let ids: Vec<String> = (0..rows.len()).map(|test| format!("t{test}")).collect();
        // Numbers and other names take different paths.
        let name = |element: &u32| {
            if element.is_multiple_of(3) { format!("e{element}") } else { element.to_string() }
        };
        let matrix: Matrix =
            ids.iter().zip(rows).map(|(id, row)| (id.as_str(), row.iter().map(name))).collect();
        let (catalog, costs) = (
            matrix.tests.clone(),
            costs.map(|costs| costs[..rows.len()].iter().map(|&cost| cost.into()).collect()),
        );
        Self { profile: Profile::new(&catalog, vec![matrix]), catalog, costs }
    }

    fn rank(&self, technique: &str, options: &Options) -> Ranking {
        let (tests, history, change): (Vec<TestId>, _, _) =
            (self.catalog.tests().collect(), History::default(), Change::default());
        let walk = |row: &[u32]| Walk {
            steps: row.iter().map(|&class| class as usize).collect(),
            ..Walk::default()
        };
        let walks: Vec<Walk> = self.profile.rows.iter().map(walk).collect();
        let suite = Suite {
            walks: ["fixed-weights", "hybrid"].contains(&technique).then_some(&walks),
            coverage: Some(&self.profile),
            faults: Some(&self.profile),
            costs: self.costs.as_deref(),
            ..Suite::new(&tests, &self.catalog, &history, &change)
        };
        Technique::named(technique).unwrap().rank(&suite, options).unwrap()
    }

    fn order(&self, technique: &str) -> Vec<usize> {
        self.rank(technique, &Options::default()).order
    }
}

/// With empty and repeated rows, as real matrices have.
fn any_rows(tests: std::ops::Range<usize>, elements: u32) -> impl Strategy<Value = Vec<Row>> {
    let row = prop::collection::btree_set(0..elements, 0..=elements as usize / 3);
    prop::collection::vec((row, prop::option::weighted(0.2, any::<prop::sample::Index>())), tests)
        .prop_map(|rows| {
            rows.iter()
                .map(|(row, copy)| copy.map_or(row, |copy| &copy.get(&rows).0).clone())
                .collect()
        })
}

fn plain_additional(rows: &[Row], cost: impl Fn(usize) -> f64) -> Vec<usize> {
    let (mut order, mut covered) = (Vec::new(), Row::new());
    let mut waiting: Vec<usize> = (0..rows.len()).filter(|&test| !rows[test].is_empty()).collect();
    while !waiting.is_empty() {
        let gain = |place: usize| {
            rows[waiting[place]].difference(&covered).count() as f64 / cost(waiting[place])
        };
        let best = (0..waiting.len())
            .rev()
            .max_by(|&one, &other| gain(one).total_cmp(&gain(other)))
            .unwrap();
        if gain(best) == 0.0 {
            covered.clear();
        } else {
            covered.extend(&rows[waiting[best]]);
            order.push(waiting.remove(best));
        }
    }
    order.into_iter().chain((0..rows.len()).filter(|&test| rows[test].is_empty())).collect()
}

/// The sum of the faults' positions, which APFD falls with.
fn positions(rows: &[Row], order: &[usize]) -> usize {
    let mut found = Row::new();
    order
        .iter()
        .zip(1..)
        .map(|(&test, position)| {
            rows[test].iter().filter(|&&fault| found.insert(fault)).count() * position
        })
        .sum()
}

/// The lowest such sum of any order, over all subsets of tests that could come first.
fn lowest_positions(rows: &[Row]) -> usize {
    let found = |subset: usize| {
        (0..rows.len())
            .filter(|test| subset >> test & 1 == 1)
            .flat_map(|test| &rows[test])
            .collect::<BTreeSet<_>>()
            .len()
    };
    let all = (1 << rows.len()) - 1;
    let mut lowest = vec![0; all + 1];
    for subset in (0..all).rev() {
        let next = (0..rows.len())
            .filter(|test| subset >> test & 1 == 0)
            .map(|test| lowest[subset | 1 << test]);
        lowest[subset] = next.min().unwrap() + found(all) - found(subset);
    }
    lowest[0]
}

fn covers(rows: &[Row], tests: impl Iterator<Item = usize>) -> bool {
    tests.flat_map(|test| &rows[test]).collect::<BTreeSet<_>>() == rows.iter().flatten().collect()
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: prop::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_greedy_techniques_equal_their_definitions(rows in any_rows(1..40, 24), powers in prop::collection::vec(0..4_u8, 40)) {
        let subject = Subject::new(&rows, None);
        let sorted_by = |score: &dyn Fn(&Row) -> f64| {
            let mut order: Vec<usize> = (0..rows.len()).collect();
            order.sort_by(|&one, &other| score(&rows[other]).total_cmp(&score(&rows[one])));
            order
        };
        let holders = |element: &u32| rows.iter().filter(|row| row.contains(element)).count();
        prop_assert_eq!(subject.order("total"), sorted_by(&|row| row.len() as f64));
        prop_assert_eq!(subject.order("stoop"), sorted_by(&|row| row.iter().map(holders).sum::<usize>() as f64 / row.len().max(1) as f64));
        prop_assert_eq!(subject.order("additional"), plain_additional(&rows, |_| 1.0));
        let costs: Vec<u8> = powers.iter().map(|power| 1 << power).collect();
        prop_assert_eq!(Subject::new(&rows, Some(&costs)).order("additional"), plain_additional(&rows, |test| costs[test].into()));
    }

    #[test]
    fn with_every_test_a_candidate_art_takes_the_farthest(rows in any_rows(1..90, 60)) {
        let options = Options { candidates: NonZero::new(1000), ..Options::default() };
        for technique in ["art-jaccard", "art-manhattan"] {
            let order = Subject::new(&rows, None).rank(technique, &options).order;
            let mut nearest = vec![f32::INFINITY; rows.len()];
            for (place, &chosen) in order.iter().enumerate() {
                prop_assert!(order[place..].iter().all(|&other| nearest[other] <= nearest[chosen]));
                for (row, nearest) in rows.iter().zip(&mut nearest) {
                    let whole = if technique == "art-jaccard" { row.union(&rows[chosen]).count().max(1) } else { 1 };
                    *nearest = nearest.min(row.symmetric_difference(&rows[chosen]).count() as f32 / whole as f32);
                }
            }
        }
    }

    #[test]
    fn minimize_finds_and_proves_the_cheapest_cover(rows in any_rows(1..12, 18), costs in prop::option::of(prop::collection::vec(0..9_u8, 12))) {
        let subject = Subject::new(&rows, costs.as_deref());
        let members = |subset: usize| (0..rows.len()).filter(move |test| subset >> test & 1 == 1);
        let cost = |subset| members(subset).map(|test| costs.as_ref().map_or(1, |costs| u32::from(costs[test]))).sum::<u32>();
        let cheapest = (0..1 << rows.len()).filter(|&subset| covers(&rows, members(subset))).map(cost).min().map(f64::from);
        let found = cover::minimize(&[&subject.profile], subject.costs.as_deref(), Limit::Work, &Options::default());
        prop_assert!(found.optimal && covers(&rows, found.tests.iter().copied()));
        prop_assert_eq!([Some(found.cost), Some(found.lower_bound)], [cheapest; 2]);
    }
}

proptest! {
    #![proptest_config(config(24))]

    /// Rounds of many small tests and of a few large ones take turns, and so do the ways to work them out.
    #[test]
    fn additional_is_the_same_through_rounds_of_any_length(small in any_rows(100..200, 60), large in any_rows(1..40, 60), powers in prop::collection::vec(0..7_u8, 240)) {
        let others = |row: &Row| (0..60).filter(|element| row.len().is_multiple_of(2) || !row.contains(element)).collect();
        let rows: Vec<Row> = small.into_iter().chain(large.iter().map(others)).collect();
        let costs: Vec<u8> = powers[..rows.len()].iter().map(|power| 1 << power).collect();
        prop_assert_eq!(Subject::new(&rows, None).order("additional"), plain_additional(&rows, |_| 1.0));
        prop_assert_eq!(Subject::new(&rows, Some(&costs)).order("additional"), plain_additional(&rows, |test| costs[test].into()));
    }

    #[test]
    fn every_order_is_a_permutation_and_the_same_on_any_number_of_threads(rows in any_rows(1..30, 20), seed in any::<Option<u64>>()) {
        let (subject, options) = (Subject::new(&rows, None), Options { evaluations: Some(300), ..Options::seeded(seed) });
        let on_threads = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let orders = TECHNIQUES.iter().map(|technique| Subject::new(&rows, None).rank(technique.name, &options).order);
            (orders.collect::<Vec<_>>(), cover::filter(&subject.profile, None, None, &options))
        });
        let (orders, filtered) = on_threads(1);
        prop_assert!(orders.iter().all(|order| order.len() == rows.len() && order.iter().copied().collect::<BTreeSet<_>>().into_iter().eq(0..rows.len())));
        prop_assert!(covers(&rows, filtered.tests.iter().copied()));
        prop_assert_eq!((orders, filtered), on_threads(3));
    }
}

#[test]
fn optimal_is_proved_right_and_avm_nearly_always_equals_it() {
    let (avm_misses, greedy_misses) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let check = |rows: Vec<Row>| {
        let (subject, lowest) = (Subject::new(&rows, None), lowest_positions(&rows));
        let optimal = subject.rank("optimal", &Options::default());
        let [avm, greedy] =
            ["avm", "fep-additional"].map(|technique| positions(&rows, &subject.order(technique)));
        prop_assert!(optimal.bound.is_none_or(|(_, proved)| proved) && avm <= greedy);
        prop_assert_eq!(positions(&rows, &optimal.order), lowest);
        avm_misses.set(avm_misses.get() + u32::from(avm > lowest));
        greedy_misses.set(greedy_misses.get() + u32::from(greedy > lowest));
        Ok(())
    };
    prop::test_runner::TestRunner::new(config(400)).run(&any_rows(5..10, 30), check).unwrap();
    assert!(
        avm_misses.get() <= 1 && greedy_misses.get() > 5,
        "avm missed {avm_misses:?}, greedy {greedy_misses:?}"
    );
}

proptest! {
    #![proptest_config(config(200))]
    /// Elements in two or three sets each escape the reductions and the bound, so the search must branch.
    #[test]
    fn the_exact_search_equals_trying_every_subset(
        elements in prop::collection::vec(prop::collection::btree_set(0..14_usize, 2..4), 25..60),
        costs in prop::collection::vec(3..7_u8, 14),
    ) {
        let mut rows = vec![Row::new(); 14];
        for (tests, element) in elements.iter().zip(0..) {
            for &test in tests {
                rows[test].insert(element);
            }
        }
        let masks: Vec<u32> = elements.iter().map(|tests| tests.iter().map(|test| 1 << test).sum()).collect();
        let cost = |subset: u32| (0..14).filter(|test| subset >> test & 1 == 1).map(|test| u32::from(costs[test])).sum::<u32>();
        let cheapest = (0..1 << 14).filter(|subset| masks.iter().all(|mask| mask & subset != 0)).map(cost).min();
        let subject = Subject::new(&rows, Some(&costs));
        let found = cover::minimize(&[&subject.profile], subject.costs.as_deref(), Limit::Work, &Options::default());
        prop_assert_eq!((Some(found.cost), found.optimal), (cheapest.map(f64::from), true));
    }
}

/// The lines of the affine space over three elements: no reduction applies, and the bound is weak.
#[test]
fn a_hard_cover_is_found_by_local_search_and_not_called_optimal() {
    let third = |one: usize, other: usize| {
        [1, 3, 9, 27]
            .iter()
            .map(|unit| (6 - one / unit % 3 - other / unit % 3) % 3 * unit)
            .sum::<usize>()
    };
    let lines = (0..81)
        .flat_map(|one| (one + 1..81).map(move |other| [one, other, third(one, other)]))
        .filter(|line| line[2] > line[1]);
    let mut rows = vec![Row::new(); 81];
    lines.zip(0..).for_each(|(points, line)| {
        points.into_iter().for_each(|point| _ = rows[point].insert(line));
    });
    let calls = std::sync::atomic::AtomicU32::new(0);
    let passed = || f64::from(calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) / 1500.0;
    let found = cover::minimize(
        &[&Subject::new(&rows, None).profile],
        None,
        Limit::Time(&passed),
        &Options::default(),
    );
    assert!(covers(&rows, found.tests.iter().copied()) && found.tests.len() <= 63, "{found:?}");
    assert!(!found.optimal && (27.0..61.0).contains(&found.lower_bound), "{found:?}");
}
