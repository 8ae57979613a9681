//! `replay`.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Project;

const RUNS: u64 = 12;

/// A random history, whose runs from `differs_from` on have other verdicts and durations.
fn history(differs_from: u64) -> String {
    let mut csv = String::from("run,test,outcome,duration\n");
    for run in 1..=RUNS {
        let mut random = ChaCha8Rng::seed_from_u64(run + if run >= differs_from { 100 } else { 0 });
        for test in 0..10 + run {
            let outcome = if random.random_bool(0.15) { "fail" } else { "pass" };
            writeln!(
                csv,
                "{run},pkg/test_{}.py::t{test},{outcome},{:.3}",
                test / 4,
                random.random_range(0.0..3.0)
            )
            .unwrap();
        }
    }
    csv
}

#[test]
fn a_runs_own_verdicts_and_durations_cannot_change_its_order() {
    let project = Project::new();
    let changes = (1..=RUNS)
        .fold(String::from("run,path\n"), |csv, run| format!("{csv}{run},pkg/{}.py\n", run % 4));
    project.write("changes.csv", changes);
    let orders = |technique: &str, differs_from: u64, up_to: u64| {
        project.write("h.csv", history(differs_from));
        project
            .cli(&format!(
                "replay h.csv --changes changes.csv --by {technique} --orders orders.csv"
            ))
            .exits(0);
        project.read("orders.csv").split(&format!("\n{},", up_to + 1)).next().unwrap().to_owned()
    };
    for technique in failfirst_rank::TECHNIQUES
        .iter()
        .filter(|technique| technique.needs().is_none())
        .map(|technique| technique.name)
    {
        for run in [1, 2, 7, RUNS] {
            assert_eq!(
                orders(technique, run, run),
                orders(technique, RUNS + 1, run),
                "{technique}, run {run}"
            );
        }
    }
    assert_ne!(
        orders("auto", 7, 8),
        orders("auto", RUNS + 1, 8),
        "the next run does learn from it"
    );
}

#[test]
fn the_store_and_the_file_replay_alike_on_any_number_of_threads() {
    let project = Project::new();
    project.write("h.csv", history(0)).cli("record h.csv").exits(0);
    let from_file = project.cli("replay h.csv --json").exits(0).out;
    assert_eq!(project.cli_with(&[("RAYON_NUM_THREADS", "1")], "replay --json").out, from_file);
}

#[test]
fn both_the_free_and_the_gentle_order_are_scored() {
    let project = Project::new();
    let run =
        |run: u8, last: &str| format!("{run},f.py::slow,pass,3\n{run},f.py::quick,{last},1\n");
    project
        .write("h.csv", format!("run,test,outcome,duration\n{}{}", run(1, "pass"), run(2, "fail")));
    let fastest = &project.json("replay h.csv --by fastest")["techniques"][0];
    assert_eq!([&fastest["name"], &fastest["metric"]], ["fastest", "apfdc"]);
    assert_eq!([&fastest["samples"][0], &fastest["gentle"]["apfdc"][0]], [3.5 / 4.0, 0.5 / 4.0]);
    assert_eq!(
        [
            &fastest["free"]["first_failure_seconds"][0],
            &fastest["gentle"]["first_failure_seconds"][0]
        ],
        [1.0, 4.0]
    );
}

#[test]
fn a_history_without_failures_has_no_scores() {
    let project = Project::new();
    let ran = project
        .write("h.csv", "run,test,outcome,duration\n1,a,pass,1\n")
        .cli("replay h.csv")
        .exits(0);
    assert!(ran.out.contains("undefined"), "{}", ran.out);
}

#[test]
fn weights_must_name_every_feature() {
    let project = Project::new();
    project.write("h.csv", history(0)).write("w.txt", "new 1\nnovel 2\n");
    project
        .cli("replay h.csv --weights w.txt")
        .exits(2)
        .says("w.txt: line 2: `novel` is not a feature");
}
