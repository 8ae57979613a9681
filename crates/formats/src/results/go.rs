//! `go test -json`, and the subtests that Go reports beside their parents in any format.

use std::borrow::Cow;

use failfirst_core::{Catalog, Outcome, TestId, TestName, TestResult};
use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Deserialize;

use super::cases::{Cases, Repeats};
use crate::FormatError;
use crate::number::{Number, timestamp};
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event<'a> {
    #[serde(borrow)]
    time: Cow<'a, str>,
    #[serde(borrow)]
    action: Cow<'a, str>,
    #[serde(borrow)]
    package: Cow<'a, str>,
    #[serde(borrow)]
    test: Cow<'a, str>,
    elapsed: Option<f64>,
}

pub(crate) fn is_go_event(line: &str) -> bool {
    line.starts_with('{')
        && serde_json::from_str(line).is_ok_and(|event: Event<'_>| !event.action.is_empty())
}

#[derive(Default)]
struct Package {
    /// Its cases since it last started.
    cases: Vec<usize>,
    /// The case of each test that has started and not ended.
    running: HashMap<String, usize>,
    /// `None` until it has ended.
    passed: Option<bool>,
    is_explained: bool,
}

pub(super) fn read(text: &mut Text) -> Result<Cases, FormatError> {
    let mut cases = Cases { repeats: Repeats::AreAttempts, has_subtests: true, ..Cases::default() };
    let mut packages = IndexMap::<String, Package>::new();
    text.for_each_line(|line| {
        // Most of a file is output, of which only the mark of a cached package matters.
        let is_output = line.contains(r#","Action":"output","#) && !line.contains("(cached)");
        match (!is_output).then(|| serde_json::from_str::<Event<'_>>(line)) {
            Some(Ok(event)) if !event.package.is_empty() || !event.test.is_empty() => {
                let package = packages.entry(event.package.to_string()).or_default();
                package.follow(&event, line, &mut cases);
            }
            _ => cases.run_failed |= line.starts_with("FAIL") || line.contains(r#""build-fail""#),
        }
        Ok(())
    })?;
    let is_unsound =
        |package: &&Package| package.passed.is_none_or(|passed| !passed && !package.is_explained);
    cases.other_errors = packages.values().filter(is_unsound).count();
    Ok(cases)
}

impl Package {
    fn follow(&mut self, event: &Event<'_>, line: &str, cases: &mut Cases) {
        if cases.time.is_none() {
            cases.time = timestamp(&event.time);
        }
        let outcome = match &*event.action {
            "pass" | "bench" => Some(Outcome::Passed),
            "fail" => Some(Outcome::Failed),
            "skip" => Some(Outcome::Skipped),
            "run" => None,
            "output" if event.test.is_empty() && line.contains(r"\t(cached)") => {
                return cases
                    .replayed
                    .extend(self.cases.iter().filter_map(|&case| cases.list[case].test));
            }
            _ => return,
        };
        if event.test.is_empty() {
            // A benchmark has no ending of its own.
            for (_, case) in self.running.drain().filter(|_| outcome == Some(Outcome::Passed)) {
                cases.list[case].outcome = Outcome::Passed;
            }
            self.is_explained =
                self.cases.drain(..).any(|case| cases.list[case].outcome == Outcome::Failed);
            self.passed = outcome.map(|outcome| outcome != Outcome::Failed);
            return;
        }
        let started = outcome.and_then(|_| self.running.remove(&*event.test));
        let case = started.unwrap_or_else(|| {
            // It has failed unless it ends.
            let id = [&*event.package, &event.test].join("::");
            cases.add(TestName::new(id.trim_start_matches("::")), Outcome::Failed, None);
            *self.cases.push_mut(cases.list.len() - 1)
        });
        self.passed = None;
        if let Some(outcome) = outcome {
            (cases.list[case].outcome, cases.list[case].seconds) =
                (outcome, event.elapsed.map(Number::Known));
        } else {
            self.running.insert(event.test.to_string(), case);
        }
    }
}

/// Whether a name is shaped like `TestCart/empty`.
pub(super) fn is_subtest(name: &str) -> bool {
    ["Test", "Fuzz", "Example", "Benchmark"].iter().any(|start| name.starts_with(start))
        && name.contains('/')
}

/// Whether to keep each result. A subtest's time is in its parent's, and only the parent can be run
/// alone. A rerun may hold a single subtest, so a parent has failed as long as any of them has.
pub(super) fn fold_subtests(catalog: &Catalog, results: &mut [TestResult]) -> Vec<bool> {
    let parent = |test: TestId| {
        let id = catalog.id(test);
        let name = id.split_once("::").map_or(id, |(_, name)| name);
        let subtest = name.find('/').filter(|_| is_subtest(name))?;
        catalog.find(&id[..id.len() - name.len() + subtest])
    };
    let keep = |test: TestId| {
        let parent = parent(test);
        if let Some(parent) = parent.filter(|_| results[test.index()].failed()) {
            results[parent.index()].outcome = Outcome::Failed;
        }
        parent.is_none()
    };
    catalog.tests().map(keep).collect()
}
