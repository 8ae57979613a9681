//! What counts as changed.

use serde_json::{Value, json};

use crate::support::{Project, report};

const TESTS: &str = "tests/test_cart.py::a\ntests/test_tax.py::a\n";

fn repository() -> Project {
    let project = Project::new();
    project.git("init -q -b main");
    project.write("shop/cart.py", "1").write("shop/tax.py", "1").write("../tests.txt", TESTS);
    project
}

fn changed(project: &Project, flags: &str) -> Value {
    project.json(&format!("rank --tests ../tests.txt {flags}"))["changed"].take()
}

fn record(project: &Project, day: u8, cases: &[&str]) {
    project
        .write("../report.xml", report(&format!("2025-01-0{day}T09:00:00Z"), cases))
        .cli("record ../report.xml")
        .exits(0);
}

#[test]
#[ignore = "needs git"]
fn edits_untracked_files_and_both_names_of_a_rename_count() {
    let project = repository();
    assert_eq!(changed(&project, ""), json!(["shop/cart.py", "shop/tax.py"]), "before any commit");
    project.commit();
    project.git("mv shop/tax.py shop/vat.py");
    project.write("new é\".py", "").write("shop/__pycache__/x.pyc", "");
    assert_eq!(changed(&project, ""), json!(["new é\".py", "shop/tax.py", "shop/vat.py"]));
    assert_eq!(project.cli("rank --tests ../tests.txt").lines()[0], "tests/test_tax.py::a");
}

#[test]
#[ignore = "needs git"]
fn a_branch_is_compared_with_its_merge_base() {
    let project = repository();
    let start = project.commit();
    project.git("checkout -q -b fix");
    project.write("shop/tax.py", "2").commit();
    project.write("a.py", "").commit();
    project.git("checkout -q main");
    project.write("shop/cart.py", "2").commit();
    project.git("checkout -q fix");
    assert_eq!(changed(&project, ""), json!(["a.py", "shop/tax.py"]));
    assert_eq!(changed(&project, "--base HEAD~1"), json!(["a.py"]));
    assert_eq!(changed(&project, &format!("--base {start}")), json!(["a.py", "shop/tax.py"]));
    project
        .cli("rank --tests ../tests.txt --base=--nonsense")
        .exits(2)
        .says("`--nonsense` is not a commit");
}

#[test]
#[ignore = "needs git"]
fn the_main_branch_is_compared_with_the_last_commit_whose_whole_suite_passed() {
    let project = repository();
    project.commit();
    record(&project, 1, &["A.one", "A.two"]);
    assert_eq!(changed(&project, ""), json!([]));
    project.write("failed.py", "").commit();
    record(&project, 2, &["A.one", "A.two!"]);
    project.write("filtered.py", "").commit();
    record(&project, 3, &["A.one"]);
    project.write("shop/tax.py", "passed only with this edit");
    record(&project, 4, &["A.one", "A.two"]);
    assert_eq!(changed(&project, ""), json!(["failed.py", "filtered.py", "shop/tax.py"]));
}

#[test]
#[ignore = "needs git"]
fn a_shallow_clone_without_the_green_commit_is_ordinary() {
    let origin = repository();
    let green = origin.commit();
    origin.write("shop/tax.py", "2").commit();
    let clone = Project::new();
    clone.git(&format!("clone -q --depth 1 file://{} .", origin.root().display()));
    clone.write("../tests.txt", TESTS).write("../report.xml", report("", &["A.one"]));
    clone.cli(&format!("record ../report.xml --commit {green}")).exits(0);
    clone.write("shop/cart.py", "2");
    assert_eq!(changed(&clone, ""), json!(["shop/cart.py"]));
}

#[test]
#[ignore = "needs git"]
fn a_recorded_run_keeps_its_change_and_the_repository_is_left_alone() {
    let project = repository();
    project.commit();
    project
        .write("shop/tax.py", "2")
        .write("shop/cart.py", "1")
        .write("out/report.xml", report("", &["A.one"]));
    let before = project.files();
    project.cli("record out").exits(0);
    assert_eq!(project.files(), before);
    assert_eq!(project.git("status --porcelain"), "M shop/tax.py\n?? out/");
    let store = failfirst_store::Store::open(
        &failfirst_store::Place::local(project.database()),
        std::time::Duration::ZERO,
    )
    .unwrap()
    .unwrap();
    let run = store.timeline().unwrap().runs.remove(0);
    assert_eq!(
        (run.change.paths(), run.info.branch.as_deref(), run.info.edited),
        (&["shop/tax.py".to_owned()][..], Some("main"), true)
    );
}

#[test]
fn with_no_git_files_modified_since_the_last_green_run_count() {
    let project = Project::new();
    project.write("shop/cart.py", "1").write("../tests.txt", TESTS);
    assert_eq!(changed(&project, ""), json!([]));
    project.write("../report.xml", report("", &["A.one"])).cli("record ../report.xml").exits(0);
    project.write("shop/tax.py", "1");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    std::fs::File::options()
        .write(true)
        .open(project.root().join("shop/tax.py"))
        .unwrap()
        .set_modified(later)
        .unwrap();
    assert_eq!(changed(&project, ""), json!(["shop/tax.py"]));
    project.cli("rank --base main").exits(2).says("--base needs git");
}

#[test]
#[ignore = "needs git"]
fn a_test_named_after_an_edited_class_comes_first() {
    let project = repository();
    project
        .write(
            "shop/core.py",
            "class Cart:\n    size = 1\n\nclass Tax:\n    def rate(self):\n        return 1\n",
        )
        .commit();
    project.write("shop/core.py", project.read("shop/core.py").replace("return 1", "return 2"));
    assert_eq!(project.cli("rank --tests ../tests.txt").lines()[0], "tests/test_tax.py::a");
}
