//! `compare`, `study` and `report`.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::c_support::BUILD;
use crate::support::{Project, Ran, installed};

const HOSTILE: &str = "<script>alert(1)</script>|*x*";

/// Of 40 tests, the last covers most and alone reveals the faults.
fn with_matrices() -> Project {
    let project = Project::new();
    let lines = |row: fn(u32) -> String| {
        (0..40).map(|test| format!("t{test}\t{}", row(test))).collect::<Vec<_>>().join("\n")
    };
    project.write(
        "coverage.txt",
        lines(|test| if test == 39 { "a b c".into() } else { format!("e{}", test % 9) }),
    );
    project.write("faults.txt", lines(|test| if test == 39 { "f1 f2 f3 f4" } else { "" }.into()));
    project
}

fn technique<'a>(output: &'a Value, name: &str) -> &'a Value {
    output["techniques"]
        .as_array()
        .unwrap()
        .iter()
        .find(|technique| technique["name"] == name)
        .unwrap()
}

fn samples(output: &Value, name: &str) -> usize {
    technique(output, name)["samples"].as_array().unwrap().len()
}

#[test]
fn a_deterministic_technique_counts_once_on_given_faults() {
    let project = with_matrices();
    project.write("mine.txt", "t1\nt39\n");
    let inputs = "compare --coverage coverage.txt --faults faults.txt --repeat 20";
    let output = project
        .json(&format!("{inputs} --by total,original,random,file:mine.txt --samples raw.csv"));
    assert_eq!(["total", "original", "random"].map(|name| samples(&output, name)), [1, 1, 20]);
    assert_eq!(technique(&output, "total")["samples"], json!([1.0 - 0.5 / 40.0]));
    assert_eq!(technique(&output, "file:mine.txt")["samples"], json!([1.0 - 1.5 / 40.0]));
    assert!(technique(&output, "original")["p"].is_null());
    assert!(technique(&output, "random")["p"].as_f64().unwrap() < 0.001);
    assert_eq!(project.read("raw.csv").lines().count(), 1 + 23);
    let ran = project.cli(&format!("{inputs} --by fep-total,original")).exits(0);
    assert!(
        ran.out.contains("fep-total (in-sample)") && ran.out.contains("but it saw the faults"),
        "{}",
        ran.out
    );
}

#[test]
fn only_techniques_for_faults_see_them_and_a_split_hides_half() {
    let project = with_matrices();
    let blind = project.json("compare --faults faults.txt --by auto,original");
    assert!(technique(&blind, "auto")["mean"].as_f64().unwrap() < 0.98);
    project.write("faults.txt", "a\t\nb\tf1\nc\tf2\n");
    let split = project.json("compare --faults faults.txt --split --by fep-total");
    assert!(
        technique(&split, "fep-total")["samples"]
            .as_array()
            .unwrap()
            .iter()
            .all(|score| score.as_f64().unwrap() < 0.51)
    );
    assert_eq!(technique(&split, "fep-total")["in_sample"], false);
}

#[test]
fn planted_failures_are_the_same_for_all_on_any_number_of_threads() {
    let project = with_matrices();
    let command =
        "--json compare --coverage coverage.txt --fail-rate 10% --by total,art-jaccard,optimal";
    let [one, two] = ["1", "2"]
        .map(|threads| project.cli_with(&[("RAYON_NUM_THREADS", threads)], command).exits(0).out);
    assert_eq!(one, two);
    let output: Value = serde_json::from_str(&one).unwrap();
    assert_eq!((&output["test"], samples(&output, "total")), (&json!("Friedman"), 31));
    assert_eq!(technique(&output, "optimal")["mean"], 0.95);
    project.write("model.dot", project.cli("model random").out);
    let longest = project.json("compare --model model.dot --cover paths --fail-profile longest --by art-jaccard,fixed-weights");
    assert_eq!(longest["techniques"][0]["name"], "fixed-weights");
}

#[test]
fn what_cannot_be_compared_is_named() {
    let project = with_matrices();
    project.write("mine.txt", "t1x\n");
    let mistakes = [
        ("--coverage coverage.txt", "no faults to score"),
        ("--faults faults.txt --by total", "total needs to know what each test covers"),
        ("--faults faults.txt --by adittional", "did you mean `additional`?"),
        ("--faults faults.txt --by file:mine.txt", "`t1x` is not among the tests"),
        ("--coverage coverage.txt --fail-profile longest", "pass --model"),
        ("", "no runs to replay"),
    ];
    for (arguments, message) in mistakes {
        project.cli(&format!("compare {arguments}")).exits(2).says(message);
    }
    project.cli("report").exits(2).says("no runs yet");
    project.cli("study fuzzy --model a.dot").exits(2).says("does not take that input");
}

/// Of 60 tests, the last fails in every other run.
fn with_history() -> Project {
    let (project, mut history) = (Project::new(), String::from("run,test,outcome,duration\n"));
    for run in 0..24 {
        (0..59)
            .for_each(|test| writeln!(history, "{run},tests/t{test}.py::works,pass,0.5").unwrap());
        writeln!(history, "{run},{HOSTILE},{},0.5", ["pass", "fail"][run % 2]).unwrap();
    }
    project.write("history.csv", history).cli("record history.csv").exits(0);
    project
}

#[test]
fn a_history_is_compared_run_by_run() {
    let output = with_history().json("compare --by original,auto");
    assert_eq!(
        (samples(&output, "auto"), &technique(&output, "original")["beaten"]),
        (12, &json!(true))
    );
    assert!(output["conclusion"].as_str().unwrap().starts_with("auto does best"));
}

#[test]
fn names_stay_text_in_every_format() {
    let project = with_history();
    project.cli("report --output r.html --output r.md").exits(0);
    assert!(project.read("r.md").contains("**30.0 s** to the first failure in the runner's order"));
    project
        .write("slow.csv", format!("run,test,outcome,duration\n99,{HOSTILE},pass,90\n"))
        .cli("record slow.csv")
        .exits(0);
    project.cli("report --output r.html --output r.md").exits(0);
    assert!(project.read("r.md").contains(r"| &lt;script\>alert(1)&lt;/script\>\|\*x\* |"));
    assert!(
        project.read("r.html").contains("&lt;script&gt;alert")
            && !project.read("r.html").contains("<script>alert")
    );
    project.write("coverage.txt", format!("{HOSTILE}\ta\nother\tb\n"));
    project
        .cli("compare --coverage coverage.txt --fail-rate 50% --by icp,fuzzy --plots plots")
        .exits(0);
    let plots: String = project
        .files()
        .into_iter()
        .filter(|(path, _)| path.extension().is_some_and(|ending| ending == "svg"))
        .map(|(_, bytes)| String::from_utf8(bytes).unwrap())
        .collect();
    assert!(
        plots.contains("&lt;script&gt;alert")
            && !plots.contains("<script")
            && plots.contains("Fuzzy sets of rate")
    );
}

#[track_caller]
fn opened(project: &Project, file: &str) -> Value {
    let mut node = project
        .program("node", &format!("{}/tests/browser/check.cjs {file}", env!("CARGO_MANIFEST_DIR")));
    let seen: Value = serde_json::from_str(
        &Ran::of(node.env("NODE_PATH", installed("node/node_modules")).spawn().unwrap())
            .exits(0)
            .out,
    )
    .unwrap();
    assert_eq!(
        [&seen["errors"], &seen["requests"], &seen["overflows"]],
        [&json!([]), &json!([]), &json!([false, false])],
        "{file}"
    );
    assert_ne!(seen["backgrounds"][0], seen["backgrounds"][1]);
    seen
}

#[test]
#[ignore = "needs Chromium"]
fn reports_work_offline_by_keyboard_in_light_and_dark_and_on_a_phone() {
    let project = with_history();
    project.cli("report").exits(0);
    let keyboard = &opened(&project, "failfirst-report.html")["keyboard"];
    assert!(
        keyboard["budget"]
            .as_str()
            .unwrap()
            .starts_with("With 100% of the test time, the failing runs caught are 100%")
    );
    assert!(keyboard["found"].as_str().unwrap().contains(HOSTILE));
    assert_eq!([&keyboard["secondPage"], &keyboard["failing"]], ["26 to 50 of 60", "1 to 1 of 1"]);

    project
        .write("a.c", "int main(void) { return !\"<script>alert(1)</script>\" * 2; }")
        .write("tests.txt", "./a");
    project.write("m.puml", "@startuml\n[*] --> A\nA --> B : go\nC --> A : back\n@enduml");
    project.c("mutate --report c.html", BUILD).exits(0);
    project.c("profile --report p.html", BUILD).exits(0);
    for command in [
        "compare --by auto,original --report k.html",
        "study fuzzy --report s.html",
        "model tests m.puml --report m.html",
        "model mutate m.puml --report u.html",
    ] {
        project.cli(command).exits(0);
    }
    for (file, text) in [
        ("c", "<script>alert(1)"),
        ("p", "prime-paths"),
        ("k", "auto does best"),
        ("s", "Beside the paper"),
        ("m", "cannot be reached"),
        ("u", "MO7"),
    ] {
        assert!(
            opened(&project, &format!("{file}.html"))["text"].as_str().unwrap().contains(text),
            "{file}"
        );
    }
}

#[test]
fn the_studies_run_with_no_file_and_the_plainest_findings_hold() {
    let project = Project::new();
    let study = |arguments: &str| project.json(&format!("study {arguments}"));
    let profiles = study("failure-profile --repeat 6");
    assert_eq!(
        [&profiles["techniques"][0]["condition"], &profiles["techniques"][0]["name"]],
        ["longest", "fixed-weights"]
    );
    assert_eq!(study("failure-count --repeat 4")["techniques"][2 * 6]["name"], "optimal");
    assert_eq!(study("statechart-mutation --repeat 8")["findings"][0]["agrees"], true);
    assert_eq!(study("fuzzy")["findings"][0]["agrees"], Value::Null);
    assert_eq!(study("criteria --repeat 6")["conditions"].as_array().unwrap().len(), 8);
    assert!(project.files().is_empty());
}
