//! Recorded coverage and `--affected` with the real pytest: what a change reaches, and the ways to a
//! false green.

use crate::support::{Project, installed};

const FILES: [(&str, &str); 14] = [
    ("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider\n"),
    ("conftest.py", CONFTEST),
    ("shop/__init__.py", ""),
    ("shop/sums.py", "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n"),
    ("shop/limits.py", "MOST = 10\n"),
    ("shop/rates.py", RATES),
    ("shop/stock.py", "def fill():\n    return 5\n"),
    ("shop/tool.py", "print(6)\n"),
    ("prices.txt", "3\n"),
    (
        "test_sums.py",
        "from shop.sums import add, double\ndef test_add(): assert add(1, 2) == 3\ndef test_double(): assert double(3) == 6\n",
    ),
    (
        "test_limits.py",
        "from shop.limits import MOST\ndef test_constant(): assert MOST == 10\ndef test_data(): assert open('prices.txt').read() == '3\\n'\n",
    ),
    (
        "test_rates.py",
        "from shop.rates import taxed\nfrom shop.sums import add\ndef test_fills(): taxed(add(0, 1))\ndef test_cached(): assert taxed(1) == 8\n",
    ),
    ("test_stock.py", "def test_builds(stock): pass\ndef test_shared(stock): assert stock == 5\n"),
    (
        "test_tool.py",
        "import subprocess, sys\ndef test_child(): assert subprocess.check_output([sys.executable, '-m', 'shop.tool']) == b'6\\n'\n",
    ),
];
const CONFTEST: &str = r#"
import os, time, pytest

def pytest_addoption(parser):
    parser.addoption("--long", action="store_true")

@pytest.fixture(autouse=True)
def log(request):
    with open(os.environ["LOG"], "a") as log:
        log.write(request.node.name.removeprefix("test_") + "\n")
    if os.path.exists("../slow"):
        time.sleep(30)
    if request.config.option.long:
        for _ in range(5000):
            os.path.basename("")

@pytest.fixture(scope="session")
def stock():
    from shop.stock import fill
    return fill()
"#;
pub(crate) const RATES: &str = "import functools\n\ndef lookup():\n    return 7\n\n@functools.cache\ndef rate():\n    return lookup()\n\ndef taxed(price):\n    return price + rate()\n";

pub(crate) fn recorded(pytest: &str) -> Project {
    let project = Project::new();
    FILES.iter().for_each(|(path, text)| _ = project.write(path, text));
    project.git("init -q -b main");
    project.commit();
    project.cli(&format!("run --record-coverage -- {pytest}")).exits(0).says("coverage of 9 tests");
    project
}

pub(crate) fn edit(project: &Project, file: &str, from: &str, to: &str) {
    assert!(project.read(file).contains(from));
    project.write(file, project.read(file).replace(from, to));
}

/// The tests that were chosen, whatever checks followed.
#[track_caller]
pub(crate) fn affected(project: &Project, command: &str, code: i32) -> Vec<String> {
    project.cli(&format!("run --affected --summary ../summary.json -- {command}")).exits(code);
    let summary: serde_json::Value =
        serde_json::from_str(&project.read("../summary.json")).unwrap();
    let name =
        |id: &serde_json::Value| id.as_str().unwrap().rsplit("test_").next().unwrap().to_owned();
    let mut chosen: Vec<String> = summary["order"].as_array().unwrap().iter().map(name).collect();
    chosen.sort();
    chosen
}

#[test]
#[ignore = "needs git and pytest"]
fn a_file_with_one_of_our_names_counts_unless_it_is_ours() {
    let project = recorded("pytest");
    project.write("failfirst.toml", "seed = 1\n");
    project.write("shop/failfirst-c/lines.txt", "");
    assert_eq!(affected(&project, "pytest", 0), [""; 0]);
    project.commit();
    assert_eq!(affected(&project, "pytest", 0).len(), 9);
    project.cli("run --record-coverage -- pytest").exits(0);
    project.write("shop/failfirst.toml", "");
    assert_eq!(affected(&project, "pytest", 0).len(), 9);
}

fn every_kind_of_bug_is_caught(pytest: &str) {
    let project = recorded(pytest);
    project.cli("report").exits(0);
    assert_eq!(affected(&project, pytest, 0), [""; 0]);
    let bugs: [(_, _, _, &[&str]); 7] = [
        ("shop/sums.py", "a + b", "a - b", &["add", "child", "fills"]),
        ("shop/sums.py", "a * 2", "a * 3", &["child", "double"]),
        ("prices.txt", "3", "4", &["child", "data"]),
        ("shop/limits.py", "10", "11", &["child", "constant", "data"]),
        ("shop/rates.py", "7", "9", &["cached", "child", "fills"]),
        ("shop/stock.py", "5", "4", &["builds", "child", "shared"]),
        ("shop/tool.py", "6", "7", &[]),
    ];
    for (file, from, to, expected) in bugs {
        edit(&project, file, from, to);
        let mut chosen = affected(&project, pytest, 1);
        // Of a long test, it is not known which part filled the cache.
        chosen.retain(|test| !(pytest.ends_with("--long") && from == "a + b" && test == "cached"));
        // No test imports the tool, so nothing tells what it affects.
        assert!(
            chosen == expected || expected.is_empty() && chosen.len() == 9,
            "{file}: {chosen:?}"
        );
        project.git("checkout .");
        affected(&project, pytest, 0);
    }
}

#[test]
#[ignore = "needs pytest"]
fn every_kind_of_bug_is_caught_on_the_usual_python() {
    every_kind_of_bug_is_caught("pytest");
}

#[test]
#[ignore = "needs pytest on Python 3.12 or later"]
fn every_kind_of_bug_is_caught_with_sys_monitoring() {
    every_kind_of_bug_is_caught(installed("new-python/bin/pytest").to_str().unwrap());
}

/// Before Python 3.12, the lines of a long test are followed only as far as their functions.
#[test]
#[ignore = "needs pytest"]
fn every_kind_of_bug_is_caught_in_long_tests() {
    every_kind_of_bug_is_caught("pytest --long");
}

#[test]
#[ignore = "needs pytest-xdist"]
fn every_kind_of_bug_is_caught_under_xdist() {
    every_kind_of_bug_is_caught("pytest -p xdist -n 2");
}

#[test]
#[ignore = "needs pytest"]
fn the_test_of_a_change_runs_first_across_commits_that_move_its_lines() {
    let project = recorded("pytest");
    edit(
        &project,
        "shop/sums.py",
        "def add(a, b):\n",
        "def add(a, b):\n    a += 0\n    b += 0\n    a *= 1\n    b *= 1\n",
    );
    project.commit();
    project.cli("run -- pytest").exits(0);
    edit(&project, "shop/stock.py", "return 5", "return 4 + 1");
    project.cli("run -- pytest").exits(0).says("coverage");
    assert!(["builds", "shared"].contains(&&*project.log()[0]), "{:?}", project.log());
    project.git("checkout .");
    edit(&project, "shop/sums.py", "a * 2", "a * 3");
    assert_eq!(affected(&project, "pytest", 1), ["add", "child", "double", "fills"]);
    assert!(
        project
            .cli("explain test_double --affected")
            .out
            .contains("runs changed lines in shop/sums.py")
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_bug_that_is_committed_to_the_main_branch_is_caught_until_it_is_fixed() {
    let project = recorded("pytest");
    edit(&project, "shop/sums.py", "a * 2", "a * 3");
    project.commit();
    project.commit();
    for _ in 0..2 {
        assert!(affected(&project, "pytest", 1).contains(&"double".into()));
    }
    project.cli("run --record-coverage -- pytest").exits(1);
    assert_eq!(affected(&project, "pytest", 1), ["double"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_run_that_was_filtered_budgeted_or_interrupted_vouches_only_for_what_it_ran() {
    let earlier: [fn(&Project); 4] = [
        |project| _ = project.cli("run -- pytest test_sums.py").exits(0),
        |project| _ = project.cli("run --record-coverage -- pytest -k add").exits(0),
        |project| {
            _ = project
                .cli("run --by original --budget 1% -- pytest --deselect test_limits.py")
                .exits(0);
        },
        |project| {
            project.write("../slow", "").interrupt("run --affected -- pytest", "");
            std::fs::remove_file(project.outside("slow")).unwrap();
        },
    ];
    for run in earlier {
        let project = recorded("pytest");
        edit(&project, "shop/limits.py", "10", "11");
        project.commit();
        run(&project);
        assert!(affected(&project, "pytest", 1).contains(&"constant".into()));
    }
}

#[test]
#[ignore = "needs pytest"]
fn what_the_coverage_cannot_account_for_affects_every_test_unless_the_settings_say_otherwise() {
    let project = recorded("pytest");
    project.write("notes.md", "one");
    project
        .cli("run --affected -- pytest")
        .exits(0)
        .says("notes.md changed, and may affect any test")
        .says("9 passed");
    assert_eq!(affected(&project, "pytest", 0), [""; 0]);
    project
        .cli_with(&[("TZ", "Asia/Tokyo")], "run --affected -- pytest")
        .exits(0)
        .says("environment changed ($TZ)");
    affected(&project, "pytest", 0);

    project
        .write("notes.md", "two")
        .write("failfirst.toml", "affects-nothing = [\"*.md\"]\nalways-run = [\"*::test_add\"]\n");
    assert_eq!(affected(&project, "pytest", 0), ["add"]);
    project.write("test_new.py", "def test_new(): assert False\n");
    assert_eq!(affected(&project, "pytest", 1), ["add", "child", "new"]);
}

#[test]
#[ignore = "needs pytest"]
fn the_rest_is_what_was_left_out_and_replay_tells_what_would_have_been_missed() {
    let project = recorded("pytest");
    edit(&project, "shop/sums.py", "a * 2", "2 * a");
    assert_eq!(
        project.cli("rank --affected").exits(0).says("7 not affected").lines()[0],
        "test_sums.py::test_double"
    );
    assert_eq!(affected(&project, "pytest", 0), ["child", "double"]);
    project.cli("run --rest -- pytest").exits(0).says("7 passed");
    assert!(!project.log().contains(&"double".into()));

    edit(&project, "shop/sums.py", "2 * a", "3 * a");
    project.cli("run -- pytest").exits(1);
    assert!(project.cli("replay --affected").out.contains("caught 1 of 1 failing run"));
}

#[test]
#[ignore = "needs pytest"]
fn shards_with_different_stores_run_each_test_once_with_or_without_a_plan() {
    let project = recorded("pytest");
    project
        .write("failfirst.toml", "pin = [\"test_rates.py\"]\n")
        .cli("rank --output ../plan.json")
        .exits(0);
    project.write("test_new.py", "def test_new(): pass\n");
    for plan in ["", "--plan ../plan.json"] {
        let mut all = Vec::new();
        for (shard, store) in [(1, ".failfirst"), (2, "../second"), (3, "../third")] {
            project
                .cli(&format!("--store {store} run --shard {shard}/3 {plan} -- pytest"))
                .exits(0);
            assert_eq!(
                project.log().contains(&"fills".into()),
                project.log().contains(&"cached".into())
            );
            all.extend(project.log());
        }
        all.sort();
        assert_eq!(
            all,
            [
                "add", "builds", "cached", "child", "constant", "data", "double", "fills", "new",
                "shared"
            ]
        );
    }
}

#[test]
#[ignore = "needs pytest, pytest-randomly"]
fn no_test_is_lost_when_each_machine_lists_them_in_another_order() {
    let project = recorded("pytest");
    let tests: Vec<String> = (0..8).map(|test| format!("def test_many{test}(): pass\n")).collect();
    project
        .write("test_many.py", tests.concat())
        .write("backwards.py", "def pytest_collection_modifyitems(items): items.reverse()");
    let sharded = |options: [&str; 3]| {
        let mut all = Vec::new();
        for (shard, options) in (1..).zip(options) {
            project.cli(&format!("run --shard {shard}/3 -- python -m pytest {options}")).exits(0);
            all.extend(project.log());
        }
        (all.iter().collect::<std::collections::BTreeSet<_>>().len(), all.len())
    };
    assert_eq!(sharded(["-p backwards", "", ""]).0, 17);
    assert_eq!(sharded(["", "-p pytest_randomly", "-p pytest_randomly"]), (17, 17));
}

#[test]
#[ignore = "needs pytest and git"]
fn a_merge_joins_the_coverage_and_the_passes_of_shards_that_each_had_a_copy_of_the_store() {
    let project = recorded("pytest");
    for (flag, file, from, to) in [
        ("--record-coverage", "shop/sums.py", "a * 2", "add(a, a)"),
        ("", "pytest.ini", "no:cacheprovider", "no:cacheprovider -q"),
    ] {
        edit(&project, file, from, to);
        project.commit();
        for shard in 1..=3 {
            project.cli(&format!("store merge .failfirst --store ../{shard}")).exits(0);
            project
                .cli(&format!("run {flag} --shard {shard}/3 --store ../{shard} -- pytest"))
                .exits(0);
        }
        project.cli("store merge ../1 ../2 ../3").exits(0).says("added 3 recordings");
        assert_eq!(affected(&project, "pytest", 0), [""; 0]);
    }
    edit(&project, "shop/sums.py", "a + b", "a - b");
    assert_eq!(affected(&project, "pytest", 1), ["add", "child", "double", "fills"]);
}

#[test]
#[ignore = "needs git, and pytest on two versions of Python"]
fn one_configuration_neither_joins_anothers_run_nor_does_its_rest() {
    let project = recorded("pytest");
    let other = format!("{} -m pytest", installed("new-python/bin/python").display());
    for pytest in ["pytest", &other] {
        for shard in [1, 2] {
            project.cli(&format!("run --build 1 --shard {shard}/2 -- {pytest}")).exits(0);
        }
    }
    assert_eq!(project.json("store check")["suites"][0]["runs"], 3);
    project.cli("run --budget 100% -- pytest").exits(0);
    project.cli(&format!("run --rest -- {other}")).exits(0).says("running 9 of 9 tests");
}
