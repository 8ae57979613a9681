//! JUnit XML in all its dialects.

mod naming;

use failfirst_core::Outcome;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) use self::naming::Dialect;
use self::naming::{Namer, Naming};
use super::cases::{Case, Cases, Repeats, SuiteName};
use super::go::is_subtest;
use crate::FormatError;
use crate::number::timestamp;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

struct Junit {
    cases: Cases,
    dialect: Dialect,
    namer: Namer,
}

#[derive(Clone, Copy)]
enum Open {
    Suite(usize),
    Case,
    Other,
}

pub(super) fn read(text: &mut Text, dialect: Dialect) -> Result<Cases, FormatError> {
    let mut junit = Junit { cases: Cases::default(), dialect, namer: Namer::default() };
    xml::walk(text, &mut junit)?;
    if let Some(numbers) = junit.cases.catalog.merge_repeats() {
        let Cases { list, symptoms, .. } = &mut junit.cases;
        list.iter_mut()
            .filter_map(|case| case.test.as_mut())
            .for_each(|test| *test = numbers[test.index()]);
        let mut by_case: Vec<_> = symptoms.drain().collect();
        by_case.sort_unstable();
        symptoms
            .extend(by_case.into_iter().map(|(test, symptom)| (numbers[test.index()], symptom)));
    }
    let repeats = match junit.dialect {
        Dialect::Generic | Dialect::Nextest => Repeats::FollowFailures,
        Dialect::Pytest => Repeats::AsInPytest,
        Dialect::Playwright | Dialect::JavaScript => Repeats::AreTests,
    };
    Ok(Cases { repeats, ..junit.cases })
}

impl Visitor for Junit {
    type Open = Open;

    fn enter(&mut self, tag: Tag<'_>, parent: Option<Open>) -> Result<Open, FormatError> {
        match (tag.name(), parent) {
            ("testsuites" | "testsuite", None) => return self.enter_suite(tag, None),
            ("testsuites" | "testsuite", Some(Open::Suite(parent))) => {
                return self.enter_suite(tag, Some(parent));
            }
            ("testcase", Some(Open::Suite(suite))) => return self.enter_case(tag, suite),
            ("failure" | "error", Some(Open::Suite(_))) => self.cases.other_errors += 1,
            (_, Some(Open::Case)) => self.enter_child_of_case(tag)?,
            _ => {}
        }
        Ok(Open::Other)
    }
}

impl Junit {
    /// A failure outranks a skip, in whichever order they come.
    fn enter_child_of_case(&mut self, tag: Tag<'_>) -> Result<(), FormatError> {
        let Some(case) = self.cases.list.last_mut() else { return Ok(()) };
        match tag.name() {
            "failure" | "error" => case.outcome = Outcome::Failed,
            "skipped" if case.outcome == Outcome::Passed => case.outcome = Outcome::Skipped,
            "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => {
                case.retries = case.retries.saturating_add(1);
            }
            _ => {}
        }
        if let Some(test) =
            case.test.filter(|_| self.dialect == Dialect::Nextest && tag.name() == "failure")
        {
            let [message] = tag.attributes(["message"])?;
            // What comes before the place of a panic holds the id of the thread.
            self.cases
                .symptoms
                .insert(test, message.rsplit(" panicked at ").next().unwrap_or_default().into());
        }
        Ok(())
    }

    fn enter_suite(&mut self, tag: Tag<'_>, parent: Option<usize>) -> Result<Open, FormatError> {
        let [name, host, file, time] = tag.attributes(["name", "hostname", "file", "timestamp"])?;
        self.cases.started(timestamp(time));
        let is_list = tag.name() == "testsuites";
        if self.dialect == Dialect::Generic {
            self.dialect = Dialect::of_suite(name, is_list && tag.has("id"));
        }
        let suites = &mut self.cases.suites;
        let inherited = parent.map_or("", |parent| suites[parent].file.as_str());
        let file = if file.is_empty() { inherited.into() } else { file.into() };
        let name = if is_list { String::new() } else { name.into() };
        suites.push(SuiteName { name, host: host.into(), file });
        Ok(Open::Suite(suites.len() - 1))
    }

    fn enter_case(&mut self, tag: Tag<'_>, suite: usize) -> Result<Open, FormatError> {
        let [classname, name, time, file, class, status, start] =
            tag.attributes(["classname", "name", "time", "file", "class", "status", "timestamp"])?;
        let class = if classname.is_empty() { &class } else { &classname };
        let cases = &mut self.cases;
        let written = Naming { class, name, file, suite: &cases.suites[suite] };
        let outcome = match status {
            "disabled" | "notrun" | "skipped" => Outcome::Skipped,
            "fail" | "failed" | "error" | "errored" => Outcome::Failed,
            _ => Outcome::Passed,
        };
        cases.has_subtests |= self.dialect == Dialect::Generic && is_subtest(name);
        cases.list.push(Case {
            test: self.namer.push(self.dialect, &written, &mut cases.catalog),
            written_name: xxh3_64_with_seed(name.as_bytes(), xxh3_64(classname.as_bytes())),
            suite: suite as u32,
            outcome,
            retries: 0,
            seconds: cases.numbers.read(time),
        });
        if self.dialect == Dialect::Nextest {
            cases.starts.resize(cases.list.len() - 1, None);
            cases.starts.push(timestamp(start));
        }
        Ok(Open::Case)
    }
}
