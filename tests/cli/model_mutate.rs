//! `model mutate`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::models::{ids, list};
use crate::statecharts::{replay, with_chart, with_examples};
use crate::support::installed;

const DOOR: &str = "[*] --> Shut | Shut --> Open : push [force > 5 && !locked] / creak() | Open --> Ajar : pull | Ajar --> Shut : pull | Open : entry / lamp()";

fn changes(output: &Value, is_wanted: impl Fn(&Value) -> bool) -> Vec<&str> {
    list(&output["details"])
        .iter()
        .filter(|mutant| is_wanted(mutant))
        .map(|mutant| mutant["change"].as_str().unwrap())
        .collect()
}

#[test]
fn each_operator_makes_its_changes_once() {
    let all = with_chart(DOOR).json("model mutate m --list");
    let push = "Shut --push [force > 5 && !locked] / creak()--> Open: ";
    let expected = [
        (3, "on pull"),
        (8, "if [force > 5 || !locked]"),
        (1, "if [false]"),
        (1, "if [true]"),
        (2, "`creak()` becomes `lamp()`"),
        (6, "from Ajar"),
        (8, "to Ajar"),
        (2, "Ajar: state removed"),
        (3, "removed"),
        (3, "trigger removed"),
        (3, "if [force > 5 && locked]"),
        (2, "Open entry: `lamp()` removed"),
    ];
    for (number, (count, example)) in (1..).zip(expected) {
        let own = changes(&all, |mutant| mutant["operator"] == format!("MO{number}"));
        assert!(
            own.len() == count
                && own.iter().any(|change| change.trim_start_matches(push) == example),
            "MO{number}: {own:#?}"
        );
    }
    assert_eq!(
        changes(&all, |_| true).into_iter().collect::<BTreeSet<_>>().len(),
        list(&all["details"]).len()
    );
}

#[test]
fn a_sample_follows_its_seed_and_ids_outlive_edits() {
    let (project, edited) =
        (with_chart(DOOR), with_chart(&format!("Ajar --> Ajar : knock | {DOOR}")));
    let sample = |seed| project.cli(&format!("model mutate m --list --sample 5 --seed {seed}")).out;
    assert!(sample(1) == sample(1) && sample(1) != sample(2) && sample(1).lines().count() == 5);
    let [before, after] = [&project, &edited]
        .map(|project| project.json("model mutate m --list --operators MO3,mo4"));
    assert_eq!(
        [&before["mutants"], &before["details"][1]["id"]],
        [&json!(2), &after["details"][1]["id"]]
    );
    project.cli("model mutate m --operators MO13").exits(2).says("MO1 to MO12");
}

#[test]
fn every_mutant_of_the_triangle_is_decided_and_the_matrix_feeds_other_commands() {
    let project = with_examples();
    let output =
        project.json("model mutate triangle.puml --kills kills.txt --transitions edges.txt");
    assert_eq!(
        [&output["undecided"], &output["score"], &output["minimal_score"]],
        [&json!(0), &json!(1.0), &json!(1.0)]
    );
    // A side that is not positive fails the next check too.
    assert!(
        changes(&output, |mutant| mutant["verdict"] == "equivalent")
            .iter()
            .any(|change| change.ends_with("c <= 0]--> Invalid: removed"))
    );
    replay(&project, "triangle.puml", list(&output["tests"]));
    let facts = project.json("inspect kills.txt");
    assert_eq!(
        [&facts["elements"], &facts["tests"]],
        [&output["killed"], &json!(list(&output["tests"]).len())]
    );
    assert!(project.read("kills.txt").contains("triangle.puml:9:MO10:m-"));
    let order = |output: &Value| {
        list(&output["tests"]).iter().map(|test| test["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(order(&project.json("rank --faults kills.txt --by avm")), order(&output));
    assert_eq!(ids(&project.json("rank --coverage edges.txt --by additional")), ids(&output));
    let run = |threads| {
        project
            .cli_with(&[("RAYON_NUM_THREADS", threads)], "model mutate power-window.puml")
            .exits(0)
            .out
    };
    assert_eq!(run("1"), run("5"));
}

#[test]
fn a_users_suite_is_scored_and_gains_only_what_it_lacks() {
    let project = with_chart(DOOR);
    project
        .write("mine.txt", "# the usual way\r\nopens: push {force = 9, locked = false}, pull\r\n");
    let output = project.json("model mutate m --suite mine.txt --operators MO3,MO4");
    assert_eq!([&output["first_suite"]["score"], &output["score"]], [0.5, 1.0]);
    assert!(ids(&output).contains("opens") && ids(&output).len() == 2);
    project
        .cli("model mutate m --suite mine.txt --operators MO3,MO4")
        .says("survives the suite: m-")
        .says("Open: if [true]");
    for flags in ["--json", "--format csv"] {
        project.write("all", project.cli(&format!("model mutate m {flags}")).out);
        let again = project.json("model mutate m --suite all");
        assert_eq!(
            [&again["first_suite"]["score"], &again["first_suite"]["tests"]],
            [&json!(1.0), &json!(ids(&again).len())]
        );
    }
    project
        .write("bad.txt", "a: push\nb: psuh")
        .cli("model mutate m --suite bad.txt")
        .exits(2)
        .says("bad.txt, line 2: in `b`, the model has no event `psuh`");
}

#[test]
fn states_are_seen_on_request_and_a_bound_proves_nothing() {
    let project = with_chart("[*] --> A | A --> B : go / beep() | A --> C : other");
    let killed =
        |flags| project.json(&format!("model mutate m --operators MO7 {flags}"))["killed"].as_u64();
    assert!(killed("") < killed("--observe-states"));
    let project = with_chart(
        "'@ int n = 0 | [*] --> A | A : tick / n++ | A --> B : go [n == 1000000] / beep()",
    );
    let output = project.json("model mutate m --operators MO3 --work-limit 20000");
    assert!(
        output["undecided"] == 1 && output["details"][0]["bound"].as_u64() > Some(0),
        "{output}"
    );
}

#[test]
#[ignore = "needs Z3"]
fn z3_agrees_with_the_verdicts_on_the_exported_queries() {
    let project = with_examples();
    let sums = "A --> B : go [a / b == -3 && a % b == -2] / x = abs(a) >> 1 | B --> A : go [(x << b ^ a) < min(a, b * b)] / show(x & 6, x)";
    project.write(
        "sums.puml",
        format!(
            "@startuml\n'@ input int a in -40..40, b in 0..9\n[*] --> A\n{}\n@enduml",
            sums.replace(" | ", "\n")
        ),
    );
    let mut answers = BTreeSet::new();
    for file in ["triangle.puml", "power-window.puml", "lamp.mmd", "sums.puml"] {
        let output = project.json(&format!("model mutate {file} --sample 40 --smt {file}.smt"));
        for mutant in list(&output["details"]) {
            let query = format!("{file}.smt/{}.smt2", mutant["id"].as_str().unwrap());
            let status = project
                .read(&query)
                .lines()
                .find_map(|line| line.strip_prefix("(set-info :status "))
                .unwrap()
                .replace(')', "");
            assert_eq!(status == "unsat", mutant["verdict"] == "equivalent");
            // Z3 takes seconds for each of the longest.
            if status != "unknown" && project.read(&query).lines().count() < 4000 {
                assert_eq!(
                    project
                        .bare(&format!("{} {query}", installed("python/bin/z3").display()))
                        .out
                        .trim(),
                    status,
                    "{mutant}"
                );
                answers.insert(status);
            }
        }
    }
    assert_eq!(answers.len(), 2);
}
