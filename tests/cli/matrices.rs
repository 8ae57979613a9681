//! `rank` and `minimize` on matrices, from files and from the store.

use serde_json::json;

use crate::support::Project;

fn project() -> Project {
    let project = Project::new();
    project
        .write("lines.txt", "parse\t1 4\neval\t1 2 3\nprint\t4\nidle\t\n")
        .write("faults.txt", "print\tf1 f2\neval\tf1\nparse\t\nidle\tf3\n");
    project
}

fn order(project: &Project, arguments: &str) -> String {
    project.cli(arguments).exits(0).lines().join(" ")
}

#[test]
fn a_technique_takes_its_matrix_from_a_file_or_from_the_store() {
    let project = project();
    project.write("costs.txt", "parse\t1\neval\t9\nprint\t0.1\nidle\t1\n");
    let expected = [
        ("total", "eval parse print idle"),
        ("additional --costs costs.txt", "print parse eval idle"),
        ("fep-additional", "print idle eval parse"),
    ];
    for (technique, tests) in expected {
        assert_eq!(
            order(
                &project,
                &format!("rank --by {technique} --coverage lines.txt --faults faults.txt")
            ),
            tests
        );
    }
    project
        .cli("record --coverage lines.txt --faults faults.txt")
        .exits(0)
        .says("recorded 2 matrices");
    for (technique, tests) in expected {
        assert_eq!(order(&project, &format!("rank --by {technique}")), tests);
    }
    project
        .write("lines.txt", "idle\t1\nparse\t\neval\t\nprint\t\n")
        .cli("record --coverage lines.txt")
        .exits(0);
    assert_eq!(order(&project, "rank --by total"), "idle parse eval print");
}

#[test]
fn what_is_lacking_or_misplaced_is_named() {
    let project = project();
    project
        .cli("rank --by additional --faults faults.txt")
        .exits(2)
        .says("additional needs")
        .says("--coverage");
    project.cli("rank --by avm --coverage lines.txt").exits(2).says("--faults");
    project.cli("rank --by icp --judge expert --coverage lines.txt").exits(2).says("--faults");
    project.cli("minimize --tests lines.txt").exits(2).says("--coverage");
    project
        .cli("rank --by total --start random --coverage lines.txt")
        .exits(2)
        .says("--start does nothing for total");
    project
        .cli("rank --by art-jaccard --max-tests 3 --coverage lines.txt")
        .exits(2)
        .says("--max-tests");
    project.cli("record lines.txt").exits(2).says("--coverage or as --faults");
}

#[test]
fn pooled_matrices_keep_their_elements_apart_and_may_differ_in_tests() {
    let project = project();
    project.write("branches.txt", "new%20one\t1\nprint\t1 2 3 3\n");
    let ran = project.cli("rank --by total --coverage lines.txt --coverage branches.txt").exits(0);
    assert_eq!(
        ran.says("lines.txt has no line for 1 test, such as `new%20one`").lines(),
        ["print", "eval", "parse", "new%20one", "idle"]
    );
    project.write("tests.txt", "idle\nnew one\n");
    assert_eq!(
        order(&project, "rank --by total --coverage branches.txt --tests tests.txt"),
        "new one idle"
    );
}

#[test]
fn a_bad_matrix_is_an_error_with_its_line() {
    let project = project();
    let long = (0..300_000).map(|test| format!("t{test}\t1 2\n")).collect::<Vec<_>>().concat();
    for (content, message) in [
        (long + "t7\t3\n", "bad.txt, line 300001: `t7` is listed twice"),
        (String::new(), "it lists no tests"),
        ("a,1,2\n".into(), "no line has a tab"),
        ("other\t1\n".into(), "it has none of the other tests"),
    ] {
        project
            .write("bad.txt", content)
            .cli("rank --coverage lines.txt --coverage bad.txt")
            .exits(2)
            .says(message);
    }
}

#[test]
fn a_matrix_reads_the_same_however_it_was_saved() {
    let project = Project::new();
    let clean = "größe\t007 7 x\nb\t7\n";
    for bytes in [
        clean.into(),
        clean.replace('\n', "\r").into_bytes(),
        "\u{feff}\"größe\"\t\"007  7\tx x\"\r\n\r\n\"b\"\t\"7\"".into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.chars().map(|letter| letter as u8).collect::<Vec<u8>>(),
    ] {
        let ranked = project.write("m.txt", bytes).json("rank --by total --coverage m.txt");
        assert_eq!(
            ranked["tests"][0],
            json!({ "id": "größe", "score": 3.0, "reasons": ["covers 3 elements, 3 of them first"] })
        );
    }
}

#[test]
fn minimize_keeps_coverage_faults_and_tests_that_it_knows_nothing_of() {
    let project = project();
    let cover = project.json("minimize --coverage lines.txt");
    assert_eq!(
        [&cover["cost"], &cover["lower_bound"], &cover["optimal"]],
        [&json!(2.0), &json!(2.0), &json!(true)]
    );
    assert_eq!(
        order(&project, "minimize --coverage lines.txt --faults faults.txt --time-limit 1m"),
        "eval print idle"
    );
    project.write("costs.txt", "parse\t1\neval\t9\nprint\t2\nidle\t0\n");
    project
        .cli("minimize --coverage lines.txt --costs costs.txt")
        .says("kept 2 of 4 tests, at a cost of 10 of 12; proved optimal");
    project.write("tests.txt", "eval\nunmeasured\nidle\n");
    assert_eq!(
        order(&project, "minimize --coverage lines.txt --tests tests.txt"),
        "eval unmeasured"
    );
}

#[test]
fn combinations_keeps_a_test_that_alone_covers_two_elements_together() {
    let project = Project::new();
    project.write("m.txt", "a\t1 2\nb\t3 4\nboth\t2 3\n");
    assert_eq!(order(&project, "minimize --coverage m.txt"), "a b");
    assert_eq!(order(&project, "minimize --by combinations --coverage m.txt"), "a b both");
}

#[test]
fn auto_spreads_over_coverage_or_names_but_puts_a_failing_test_first() {
    let project = project();
    project.write("m.txt", "a\t1 2 3\ncopy\t1 2 3\nother\t4 5\nsmall\t1\n");
    assert_eq!(order(&project, "rank --coverage m.txt"), "a other copy small");
    project.write("names.txt", "cart.py::adds_one\ncart.py::adds_two\ntax.py::rounds\n");
    assert_eq!(
        order(&project, "rank --tests names.txt"),
        "cart.py::adds_one tax.py::rounds cart.py::adds_two"
    );
    project.suspect("small", &["a", "copy", "other"]);
    assert!(order(&project, "rank --coverage m.txt").starts_with("small "));
}

#[test]
fn optimal_beats_greedy_and_says_that_it_is_proved() {
    let project = Project::new();
    project.write("f.txt", "middle\t2 3 4 5 6 7\nleft\t0 1 2 3 4\nright\t5 6 7 8 9\n");
    let ranked = project.json("rank --by optimal --faults f.txt");
    assert_eq!([&ranked["optimal"], &ranked["tests"][2]["id"]], [&json!(true), &json!("middle")]);
}

#[test]
#[ignore = "needs pytest"]
fn run_orders_by_a_stored_matrix_or_says_that_there_is_none() {
    let project = crate::run_pytest::suite();
    project.cli("run --by total -- pytest").exits(0).says("the tests keep their order");
    project.write("m.txt", "test_c.py::test_c1\t1 2\n").cli("record --coverage m.txt").exits(0);
    project.cli("run --by total -- pytest").exits(0);
    assert_eq!(project.log()[..3], ["c1", "c2", "c3"]);
}
