//! `score`.

use crate::support::Project;

fn project() -> Project {
    let project = Project::new();
    project
        .write("faults.txt", "a\t\nb%20c\tf1\nd\t\ne\tf1 f2\n")
        .write("order.txt", "a\nb c\nd\ne\n");
    project
}

#[test]
fn costs_and_severities_weigh_apfdc_only() {
    let project = project();
    project
        .write("costs.txt", "a\t2\nb c\t1\nd\t1\ne\t4\n")
        .write("severities.txt", "f1\t3\nf2\t1\nf3\t5\n");
    let scores = project
        .json("score order.txt --faults faults.txt --costs costs.txt --severities severities.txt");
    assert_eq!([&scores["apfd"], &scores["apfdc"]], [0.375, 18.5 / 32.0]);
    assert_eq!(scores["unrevealed_faults"], 1);
}

#[test]
fn a_subset_is_charged_for_what_it_misses() {
    let scores =
        project().write("order.txt", "b c\na\n").json("score order.txt --faults faults.txt");
    assert_eq!(scores["napfd"], 0.5 - 1.0 / 4.0 + 0.5 / 4.0);
    assert_eq!(scores["missed_faults"], 1);
}

#[test]
fn with_no_fault_the_score_is_undefined() {
    let project = project();
    project.write("faults.txt", "a\t\n");
    assert!(project.json("score order.txt --faults faults.txt")["apfd"].is_null());
    assert!(project.cli("score order.txt --faults faults.txt").out.contains("undefined"));
}

#[test]
fn a_misspelt_test_or_a_missing_cost_is_an_error() {
    let project = project();
    project
        .write("costs.txt", "a\t1\n")
        .cli("score order.txt --faults faults.txt --costs costs.txt")
        .exits(2)
        .says("`b c` is missing");
    project
        .write("order.txt", "a\nbc\n")
        .cli("score order.txt --faults faults.txt")
        .exits(2)
        .says("`bc` is not in faults.txt");
}
