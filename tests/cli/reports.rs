//! Coverage and mutation reports, through `record` and the input flags.

use crate::support::{Project, report};

fn go_profile(lines: &str) -> String {
    format!("mode: set\nshop/cart.go:{lines} 1 1\n")
}

#[test]
fn coverage_joins_the_tests_of_the_results_whichever_comes_first() {
    let lcov = "TN:Cart_adds\nSF:a.c\nDA:1,1\nend_of_record\nTN:Cart_empties\nSF:a.c\nDA:1,1\nDA:2,1\nend_of_record\n";
    for records in [["results.xml", "lcov.info"], ["lcov.info", "results.xml"]] {
        let project = Project::new();
        project
            .write("results.xml", report("", &["Cart.adds", "Cart.empties"]))
            .write("lcov.info", lcov);
        records.iter().for_each(|file| {
            _ = project.cli(&format!("record {file}")).exits(0).never_says("warning");
        });
        for inputs in [
            "",
            "--coverage lcov.info",
            "--coverage lcov.info --tests results.xml --costs results.xml",
        ] {
            assert_eq!(
                project.cli(&format!("rank --by total {inputs}")).lines(),
                ["Cart::empties", "Cart::adds"]
            );
        }
    }
}

#[test]
fn a_report_for_each_test_is_named_by_its_file_its_folder_or_a_flag() {
    let project = Project::new();
    let (short, long) = (go_profile("1.1,2.1"), go_profile("1.1,5.1"));
    project
        .write("flat/TestA.out", &short)
        .write("flat/Test%2FB.out", &long)
        .write("flat/index.html", "<html></html>");
    project.write("deep/TestA/c.out", &short).write("deep/Test%2FB/c.out", &long);
    for inputs in [
        "flat",
        "deep",
        "flat/TestA.out --coverage flat/Test%2FB.out",
        "deep/TestA/c.out --coverage deep/Test%2FB/c.out",
    ] {
        assert_eq!(
            project.cli(&format!("minimize --coverage {inputs}")).lines(),
            ["Test/B"],
            "{inputs}"
        );
    }
    project.cli("record --test long flat/Test%2FB.out").exits(0);
    project.cli("record --test short flat/TestA.out").exits(0);
    assert_eq!(project.cli("minimize").lines(), ["long"]);
}

#[test]
fn coverage_that_names_no_tests_says_how_to_get_them_and_stores_nothing() {
    let project = Project::new();
    project
        .write("cover.out", go_profile("1.1,2.1"))
        .write("results.xml", report("", &["Cart.adds"]));
    for command in ["record results.xml cover.out", "rank --coverage cover.out"] {
        project.cli(command).exits(2).says("names no tests").says("go test -run");
    }
    assert!(!project.database().exists());
    project.cli("rank --faults cover.out").exits(2).says("pass it as --coverage");
}

#[test]
fn first_killers_never_make_a_test_look_redundant() {
    let stryker = |bail: bool| {
        format!(
            r#"{{"files": {{"a.js": {{"mutants": [{{"status": "Killed", "coveredBy": ["a", "b"], "killedBy": ["a"]}}]}}}}, "config": {{"disableBail": {}}}}}"#,
            !bail
        )
    };
    let project = Project::new();
    project.write("bail.json", stryker(true)).write("full.json", stryker(false));
    assert_eq!(project.cli("minimize --faults full.json").lines(), ["a"]);
    assert_eq!(
        project.cli("minimize --faults bail.json").says("partial").says("disableBail").lines(),
        ["a", "b"]
    );
    project.cli("record bail.json").exits(0);
    assert_eq!(
        project.cli("minimize").says("none can be shown to be redundant").lines(),
        ["a", "b"]
    );
    assert_eq!(project.json("inspect bail.json")["partial"], true);
}

#[test]
fn cases_that_share_their_functions_coverage_all_stay() {
    let project = Project::new();
    project.write("tests.txt", "t.py::slug[a]\nt.py::slug[b]\nt.py::other\n");
    project.write("c.json", r#"{"files": {"a.py": {"executed_lines": [], "contexts": {"1": ["t.slug", "t.other"], "2": ["t.slug"]}}}}"#);
    assert_eq!(
        project.cli("minimize --tests tests.txt --coverage c.json").lines(),
        ["t.py::slug[a]", "t.py::slug[b]"]
    );
}

#[test]
fn one_run_in_two_formats_counts_once() {
    let project = Project::new();
    project
        .write("out/a.xml", report("", &["cart.adds"]))
        .write("out/a.tap", "1..1\nok 1 cart::adds\n")
        .write("out/a.log", "ok 1 quoted\n");
    assert_eq!(project.json("record out")["results"], 1);
}

#[test]
fn a_test_is_flaky_only_if_it_failed_and_passed_on_the_same_code() {
    let project = Project::new();
    project.write("h.csv", "run,commit,test,outcome\n1,a,fixed,fail\n2,b,fixed,pass\n2,b,flaky,fail\n3,b,flaky,pass\n").cli("record h.csv").exits(0);
    assert_eq!(
        [
            &project.json("explain fixed")["flaky_runs"],
            &project.json("explain flaky")["flaky_runs"]
        ],
        [0, 1]
    );
}

#[test]
#[ignore = "needs pytest and pytest-cov"]
fn the_database_of_coverage_py_gives_each_tests_lines_and_branches() {
    let project = Project::new();
    project.write("sign.py", "def sign(n):\n    if n < 0:\n        n = -1\n    return n\n");
    project.write("test_sign.py", "import pytest\nfrom sign import sign\n@pytest.mark.parametrize('n', [-1, 1])\ndef test_sign(n): sign(n)\n");
    for (flag, kept) in [
        ("", &["test_sign.py::test_sign[-1]"][..]),
        ("--cov-branch", &["test_sign.py::test_sign[-1]", "test_sign.py::test_sign[1]"]),
    ] {
        project
            .bare(&format!("pytest -p pytest_cov --cov=sign --cov-context=test {flag}"))
            .exits(0);
        assert_eq!(project.cli("minimize --coverage .coverage").lines(), kept);
    }
}
