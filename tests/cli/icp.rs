//! `rank --by icp` and its judges.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Project, Ran};

const LINES: &str = "a1\t1 2 3 4 5\na2\t1 2 3 4\nb1\t11 12 13 14\nb2\t11 12 13\nc1\t21 22 23\n";
const ICP: &str = "rank --by icp --clusters 3 --coverage lines.txt";

fn project() -> Project {
    let project = Project::new();
    project.write("lines.txt", LINES);
    project
}

fn ask(project: &Project, answers: &str) -> Ran {
    let mut child = project.command(&format!("{ICP} --ask")).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    Ran::of(child).exits(0)
}

#[test]
fn clusters_take_turns_in_the_order_of_the_judge() {
    let project = project();
    project
        .write("faults.txt", "a1\t\na2\t\nb1\tf\nb2\t\nc1\tf g h\n")
        .write("mine.txt", "prefer\tb2\t9\ta1\nprefer\tc1\t1/9\tb1\n");
    for (flags, order) in [
        ("", "a1 b1 c1 a2 b2"),
        ("--judge expert --faults faults.txt", "c1 b1 a1 b2 a2"),
        ("--judge expert --faults faults.txt --preference 1/9", "a1 b1 c1 a2 b2"),
        ("--judgements mine.txt", "b1 a1 c1 b2 a2"),
    ] {
        assert_eq!(
            project.cli(&format!("{ICP} {flags}")).exits(0).lines().join(" "),
            order,
            "{flags}"
        );
    }
    project
        .write("mine.txt", "# mine\nprefer\tb2\tmuch\ta1\n")
        .cli(&format!("{ICP} --judgements mine.txt"))
        .exits(2)
        .says("line 2: `much`");
}

#[test]
fn answers_are_saved_resumed_and_reused_when_the_suite_changes() {
    let project = project();
    ask(&project, "what\nb3\nq\n")
        .says("[1/3]")
        .says("set apart by 11")
        .says("2 of 3 pairs of clusters have no judgement");
    let ran = ask(&project, "b9\nb3\n").says("[2/2]").never_says("no judgement");
    assert_eq!(ran.lines(), ["c1", "b1", "a1", "b2", "a2"]);
    project.write("lines.txt", LINES.replace("b1\t11 12 13 14\n", "") + "c2\t21 22\n");
    assert_eq!(ask(&project, "").never_says("Which").lines(), ["c1", "b2", "a1", "c2", "a2"]);
    assert!(project.read("failfirst-judgements.txt").ends_with("cluster\t3\tc2\n"));
}

#[test]
fn contradictory_answers_are_asked_again_or_named() {
    let project = project();
    ask(&project, "a9\nb9\na9\nq\n")
        .says("The answers contradict each other")
        .says("most of all for");
    let ran = ask(&project, "=\n=\n=\n")
        .says("The answers contradict each other")
        .never_says("most of all for");
    assert_eq!(ran.lines().len(), 5);
}
