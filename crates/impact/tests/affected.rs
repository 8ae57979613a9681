//! Through any series of edits, partial runs and partial recordings, a test is left out only if it
//! has passed with the functions that it calls as they are now.

use std::collections::BTreeSet;

use failfirst_core::identity::rows_for;
use failfirst_core::{Catalog, TestName};
use failfirst_impact::{Environment, Ledger, Map, Now, Owner, Reach, Trace, Tree};
use proptest::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

const FUNCTIONS: usize = 5;
const TESTS: usize = 4;
const FILE: &str = "lib.c";

#[derive(Clone, Debug)]
enum Step {
    /// Gives a function a body, in which each line calls the function of that number, if any.
    Edit(usize, Vec<usize>),
    Run {
        tests: BTreeSet<usize>,
        records: bool,
    },
}

/// The bodies. Test `n` calls function `n`.
struct Program(Vec<Vec<usize>>);

impl Program {
    fn text(&self) -> String {
        let function = |(number, body): (usize, &Vec<usize>)| {
            let calls: Vec<String> =
                body.iter().map(|called| format!("  f{called}();\n")).collect();
            format!("void f{number}() {{\n{}}}\n", calls.concat())
        };
        self.0.iter().enumerate().map(function).collect()
    }

    fn tree(&self) -> Tree {
        Tree([(FILE.into(), xxh3_64(self.text().as_bytes()))].into())
    }

    fn span(&self, function: usize) -> (u32, u32) {
        let first = 1 + self.0[..function].iter().map(|body| body.len() + 2).sum::<usize>();
        (first as u32, (first + self.0[function].len() + 1) as u32)
    }

    /// The functions that a test reaches, with their bodies.
    fn reached(&self, test: usize) -> BTreeSet<(usize, Vec<usize>)> {
        let (mut reached, mut open) = (BTreeSet::new(), vec![test]);
        while let Some(function) = open.pop() {
            if function < FUNCTIONS && reached.insert((function, self.0[function].clone())) {
                open.extend(&self.0[function]);
            }
        }
        reached
    }

    fn trace(&self, tests: &BTreeSet<usize>) -> Trace {
        let mut trace = Trace::default();
        let file = trace.file(FILE);
        for (first, last) in (0..FUNCTIONS).map(|function| self.span(function)) {
            trace.function(file, first, last);
        }
        for &test in tests {
            let spans = self.reached(test).into_iter().map(|(function, _)| self.span(function));
            let points: Vec<u32> = spans
                .flat_map(|(first, last)| first..=last)
                .map(|line| trace.point(file, line))
                .collect();
            trace.add(Owner::Test(test), points, false);
        }
        trace
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let edit = (0..FUNCTIONS, prop::collection::vec(0..3 * FUNCTIONS, 0..4));
    let run = (prop::collection::btree_set(0..TESTS, 1..=TESTS), any::<bool>());
    let step = prop_oneof![
        edit.prop_map(|(function, body)| Step::Edit(function, body)),
        run.prop_map(|(tests, records)| Step::Run { tests, records }),
    ];
    prop::collection::vec(step, 1..25)
}

/// For each step, the tests that are left out after it.
fn left_out(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut tests = Catalog::default();
    for test in 0..TESTS {
        tests.push(TestName::new(&format!("t{test}")));
    }
    let mut program = Program((0..FUNCTIONS).map(|function| vec![function + FUNCTIONS]).collect());
    let (mut map, mut ledger, environment) =
        (Map::default(), Ledger::default(), Environment::new());
    let (mut passed, mut left_out) = (BTreeSet::new(), Vec::new());
    for step in steps {
        if let Step::Edit(function, body) = step {
            program.0[*function].clone_from(body);
        }
        let read = |_: &str| Some(program.text());
        if let Step::Run { tests: ran, records: true } = step {
            let next = map.followed_by(program.trace(ran), &tests, program.tree(), &read);
            ledger.follow(&map, &next);
            map = next;
        }
        let (reach, rows) =
            (Reach::new(&map, &program.tree(), &read), rows_for(&map.tests, &tests));
        if let Step::Run { tests: ran, .. } = step {
            passed.extend(ran.iter().map(|&test| (test, program.reached(test))));
            ledger.note(
                [&reach, &reach],
                &environment,
                ran.iter().filter_map(|&test| Some((rows[test]?, true))),
            );
        }
        let now = Now {
            environment: &environment,
            is_visible: &|_| true,
            is_idle: &|_| false,
            is_home: &|_| false,
        };
        let causes = ledger.causes(&reach, &rows, now);
        let spared: Vec<usize> = (0..TESTS).filter(|&test| causes[test].is_none()).collect();
        assert!(
            spared.iter().all(|&test| passed.contains(&(test, program.reached(test)))),
            "{spared:?} at {step:?}"
        );
        left_out.push(spared);
    }
    left_out
}

#[test]
fn only_the_callers_of_an_edited_function_are_affected_when_its_lines_have_moved() {
    let record =
        |tests: &[usize]| Step::Run { tests: tests.iter().copied().collect(), records: true };
    let steps = [
        record(&[0, 1, 2, 3]),
        Step::Edit(0, vec![3, 9, 9]),
        record(&[0]),
        Step::Edit(3, vec![14]),
    ];
    assert_eq!(left_out(&steps), [vec![0, 1, 2, 3], vec![1, 2, 3], vec![0, 1, 2, 3], vec![1, 2]]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_test_that_is_left_out_has_passed_on_the_code_that_it_runs(steps in steps()) {
        left_out(&steps);
    }
}
