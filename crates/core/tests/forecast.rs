//! The forecast, on small made-up projects.

use failfirst_core::forecast::Forecast;
use failfirst_core::{Catalog, Change, History, Outcome, Run, Suite, TestId, TestResult};

struct Project {
    catalog: Catalog,
    history: History,
}

impl Project {
    /// These tests and twenty others, which have all passed five times.
    fn new(ids: &[&str]) -> Self {
        let others: Vec<String> =
            (0..20).map(|other| format!("other/test_other{other}.py::t")).collect();
        let catalog = ids.iter().copied().chain(others.iter().map(String::as_str)).collect();
        let mut project = Self { catalog, history: History::default() };
        (0..5).for_each(|_| project.run(&[], |_| (Outcome::Passed, 1.0)));
        project
    }

    fn run(&mut self, changed: &[&str], result: impl Fn(usize) -> (Outcome, f64)) {
        let result = |test: TestId| {
            TestResult::new(test, result(test.index()).0, Some(result(test.index()).1))
        };
        let run = Run {
            change: changed.iter().copied().collect(),
            results: self.catalog.tests().map(result).collect(),
            ..Run::default()
        };
        self.history.fold(&self.catalog, &run);
    }

    fn fail(&mut self, changed: &[&str], failing: usize) {
        self.run(changed, |test| {
            (if test == failing { Outcome::Failed } else { Outcome::Passed }, 1.0)
        });
    }

    fn forecast(&self, changed: &[&str]) -> Forecast {
        let (tests, change): (Vec<TestId>, Change) =
            (self.catalog.tests().collect(), changed.iter().copied().collect());
        Forecast::new(&Suite::new(&tests, &self.catalog, &self.history, &change))
    }
}

#[test]
fn the_closer_a_test_is_to_the_change_the_likelier_it_fails() {
    let project = Project::new(&[
        "tests/billing/test_sales_tax.py::t",
        "tests/billing/test_tax_report.py::t",
        "tests/billing/test_invoice.py::t",
        "tests/web/test_pages.py::test_shows_sales_tax",
        "tests/web/test_pages.py::test_logs_in",
    ]);
    let shares = project.forecast(&["src/billing/sales_tax.py"]).shares;
    assert!(
        shares[..3].is_sorted_by(|one, next| one > next) && shares[2].min(shares[3]) > shares[4],
        "{shares:?}"
    );
    let shares = project.forecast(&["tests/web/test_pages.py"]).shares;
    assert!(
        shares[4] > 5.0 * shares[0] && (shares.iter().sum::<f32>() - 1.0).abs() < 1e-5,
        "{shares:?}"
    );
}

#[test]
fn a_change_that_broke_a_test_before_points_to_it_again() {
    let mut project = Project::new(&["a/test_a.py::t", "b/test_b.py::t"]);
    for _ in 0..3 {
        for (changed, failing) in [("db/schema.sql", 0), ("ui/theme.css", 1)] {
            project.fail(&[changed], failing);
            project.fail(&[], usize::MAX);
        }
    }
    let [schema, theme] =
        ["db/schema.sql", "ui/theme.css"].map(|changed| project.forecast(&[changed]).shares);
    assert!(schema[0] > 2.0 * schema[1] && theme[1] > 2.0 * theme[0], "{schema:?} {theme:?}");
}

#[test]
fn a_project_whose_failures_never_repeat_learns_not_to_expect_them() {
    let mut project = Project::new(&[]);
    project.fail(&[], 0);
    let at_first = project.forecast(&[]).shares[0];
    (1..=40).for_each(|run| project.fail(&[], run % 20));
    assert!(at_first > 0.3 && project.forecast(&[]).shares[0] < 0.05);
}

#[test]
fn a_test_that_times_out_is_expected_to_be_slow_only_while_it_fails() {
    let mut project = Project::new(&[]);
    project
        .run(&[], |test| if test == 0 { (Outcome::Failed, 100.0) } else { (Outcome::Passed, 1.0) });
    assert!(project.forecast(&[]).seconds[0] > 40.0);
    (0..20).for_each(|_| project.fail(&[], usize::MAX));
    assert!(project.forecast(&[]).seconds[0] < 1.1);
}

#[test]
fn a_test_that_is_always_skipped_is_not_taken_for_a_new_one() {
    let mut project =
        Project { catalog: Catalog::from_iter(["a", "b"]), history: History::default() };
    project.run(&[], |test| ([Outcome::Skipped, Outcome::Passed][test], 0.0));
    assert!(project.forecast(&[]).shares[0] < 0.1);
}
