//! `record` and `inspect`.

use std::fs;

use serde_json::json;

use crate::support::{Project, report};

const MONDAY: &str = "2025-01-06T09:00:00Z";
const TUESDAY: &str = "2025-01-07T09:00:00Z";

#[test]
fn files_that_share_no_test_are_one_run() {
    let project = Project::new();
    project
        .write("out/a.xml", report(MONDAY, &["A.one", "A.two!"]))
        .write("out/deep/b.xml", report(TUESDAY, &["B.one"]));
    project.write("out/coverage.xml", "<coverage/>").write("out/log.txt", "");
    let recorded = project.json("record out");
    assert_eq!([&recorded["runs"], &recorded["results"], &recorded["failed"]], [1, 3, 1]);
    assert_eq!(project.cli("rank").lines()[0], "A::two");
}

#[test]
fn files_that_repeat_tests_at_different_times_are_runs_in_time_order() {
    let project = Project::new();
    project
        .write("a.xml", report("2025-01-07T09:00:05Z", &["A.one!"]))
        .write("b.xml", report(MONDAY, &["A.one"]));
    project.write("new.xml", report(TUESDAY, &["N.one"]));
    assert_eq!(project.json("record a.xml b.xml new.xml")["runs"], 2);
    project.cli("replay --by original --orders ../orders.csv").exits(0);
    assert_eq!(project.read("../orders.csv"), "run,test\n1,A::one\n2,N::one\n2,A::one\n");
}

#[test]
fn repeats_that_time_cannot_explain_need_a_run_name() {
    let project = Project::new();
    project.write("a.xml", report("", &["A.one!"])).write("b.xml", report("", &["A.one"]));
    project.cli("record a.xml b.xml").exits(2).says("`A::one` is also in a.xml").says("--run");
    let recorded = project.json("record --run 7 a.xml b.xml");
    assert_eq!([&recorded["runs"], &recorded["results"], &recorded["flaky"]], [1, 1, 1]);
}

#[test]
fn shards_recorded_under_one_name_are_one_run() {
    let project = Project::new();
    project.write("a.xml", report(TUESDAY, &["A.one!"])).write("b.xml", report(MONDAY, &["B.one"]));
    project.cli("record --run 7 a.xml").exits(0);
    project.cli("record --run 7 b.xml").exits(0);
    assert_eq!([&project.json("replay")["runs"], &project.json("replay")["scored_runs"]], [1, 1]);
}

#[test]
fn a_report_counts_once_for_a_build_and_a_leftover_never_again() {
    let project = Project::new();
    project
        .write("timed.xml", report(MONDAY, &["A.one"]))
        .write("untimed.xml", report("", &["B.one"]));
    assert_eq!(project.json("record --commit c1 timed.xml untimed.xml timed.xml")["results"], 2);
    project.cli("record --commit c1 .").exits(0).says("nothing new");
    assert_eq!(project.json("record --commit c2 .")["already_recorded"], 1);
    assert_eq!(
        [&project.json("explain A::one")["runs"], &project.json("explain B::one")["runs"]],
        [1, 2]
    );
}

#[test]
fn a_history_that_has_grown_adds_only_its_new_runs() {
    let project = Project::new();
    project.write("h.csv", "run,test,outcome,duration\n1,a,pass,1\n2,a,pass,1\n");
    assert_eq!(project.json("record h.csv")["runs"], 2);
    project.write("h.csv", project.read("h.csv") + "3,a,fail,1\n");
    assert_eq!(project.json("record h.csv")["runs"], 1);
}

#[test]
fn bad_input_names_the_file_the_place_and_the_way_out_and_stores_nothing() {
    let project = Project::new();
    let whole = report(TUESDAY, &["A.one", "A.two"]);
    project
        .write("good.xml", report(MONDAY, &["A.one"]))
        .write("fresh.xml", report(TUESDAY, &["B.one"]));
    project
        .write("cut.xml", &whole[..whole.len() - 30])
        .write("unclosed.xml", whole.replace("</testsuite>", ""));
    project.write("empty.xml", "").write("pom.xml", "<project/>").write("notes.txt", "hello");
    project.write("h.csv", "run,test,outcome,duration\n1,a,pass,1\n1,b,maybe,1\n");
    project.cli("record cut.xml").exits(2);
    assert!(!project.root().join(".failfirst").exists());
    project.cli("record good.xml").exits(0);
    let stored = fs::read(project.database()).unwrap();
    for (file, message) in [
        ("cut.xml", "cut.xml, line 3: the XML is broken or cut off"),
        ("unclosed.xml", "it ends inside an element"),
        ("empty.xml", "empty.xml, line 1: the file is empty"),
        ("pom.xml", "starts with <project>"),
        ("notes.txt", "neither a test report nor a history"),
        ("h.csv", "h.csv, line 3: `maybe` is not an outcome"),
        ("missing.xml", "there is no such file"),
    ] {
        project.cli(&format!("record fresh.xml {file}")).exits(2).says(message).says("help: ");
        assert_eq!(fs::read(project.database()).unwrap(), stored, "{file}");
    }
}

#[test]
fn few_matching_ids_are_reported() {
    let project = Project::new();
    project
        .write("a.xml", report(MONDAY, &["A.one", "A.two"]))
        .write("b.xml", report(TUESDAY, &["x.A.one", "x.A.two"]));
    project.cli("record a.xml").exits(0).never_says("warning");
    project
        .cli("record b.xml")
        .exits(0)
        .says("the ids match for only 0 of 2 tests, though the store has 2");
}

#[test]
fn the_store_keeps_the_commit_the_branch_and_the_time() {
    let project = Project::new();
    project
        .write("a.xml", report(MONDAY, &["A.one"]))
        .cli("record a.xml --commit abc123 --branch fix/x")
        .exits(0);
    let store = failfirst_store::Store::open(
        &failfirst_store::Place::local(project.database()),
        std::time::Duration::ZERO,
    )
    .unwrap()
    .unwrap();
    let info = store.timeline().unwrap().runs.remove(0).info;
    assert_eq!(
        (info.commit.unwrap(), info.branch.unwrap(), info.time),
        ("abc123".into(), "fix/x".into(), Some(1_736_154_000_000))
    );
    assert_eq!(project.read(".failfirst/.gitignore"), "*\n");
}

#[test]
fn inspect_counts_what_is_written_and_what_would_be_recorded() {
    let project = Project::new();
    let inspected = project
        .write("a.xml", report(MONDAY, &["A.one!", "A.one", "A.two!"]))
        .json("inspect a.xml");
    let expected = json!({ "kind": "results", "cases": 3, "passed": 1, "failed": 2, "skipped": 0, "tests": 2, "flaky": 1 });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&inspected[field], value, "{field}");
    }
}
