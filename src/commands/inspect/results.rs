//! What `inspect` shows of a report or a history.

use anyhow::Result;
use failfirst_core::words::{duration, grouped};
use failfirst_core::{Outcome, TestResult};
use failfirst_formats::{Input, Kind, read_history, results};
use serde::Serialize;

use crate::ui::{self, Ui};

/// `cases` to `distinct_ids` count what is written; the rest, what would be recorded.
#[derive(Serialize)]
struct Results {
    kind: &'static str,
    format: &'static str,
    cases: usize,
    passed: usize,
    failed: usize,
    skipped: usize,
    seconds: f64,
    distinct_ids: usize,
    runs: usize,
    tests: usize,
    retried: usize,
    flaky: usize,
    load_errors: usize,
    started: Option<String>,
}

impl Results {
    fn of<'a>(
        results: &(impl Iterator<Item = &'a TestResult> + Clone),
        tests: usize,
        runs: usize,
        time: Option<i64>,
    ) -> Self {
        let count = |counts: fn(&TestResult) -> bool| {
            results.clone().filter(|result| counts(result)).count()
        };
        Self {
            kind: "results",
            format: "history",
            cases: count(|_| true),
            passed: count(|result| result.outcome == Outcome::Passed),
            failed: count(TestResult::failed),
            skipped: count(|result| result.outcome == Outcome::Skipped),
            seconds: results
                .clone()
                .filter_map(TestResult::seconds)
                .fold(0.0, |sum, seconds| sum + seconds),
            distinct_ids: tests,
            runs,
            tests,
            retried: count(|result| result.retries > 0),
            flaky: count(TestResult::is_flaky),
            load_errors: 0,
            started: time
                .and_then(|time| jiff::Timestamp::from_millisecond(time).ok())
                .map(|time| time.to_string()),
        }
    }

    fn read(input: Input) -> Result<Self> {
        if *input.kind() == Kind::History {
            let history = read_history(input)?;
            let results = history.runs.iter().flat_map(|run| &run.results);
            return Ok(Self::of(
                &results,
                history.catalog.len(),
                history.runs.len(),
                history.runs.first().and_then(|run| run.info.time),
            ));
        }
        let file = input.name().to_owned();
        let format = if let Kind::Results(format) = input.kind() { format.name() } else { "" };
        let report = results::read(input)?;
        report.warnings().for_each(|warning| ui::warn(format!("{file}: {warning}")));
        Ok(Self {
            format,
            cases: report.written.cases(),
            passed: report.written.count(Outcome::Passed),
            failed: report.written.count(Outcome::Failed),
            skipped: report.written.count(Outcome::Skipped),
            seconds: report.written.seconds,
            distinct_ids: report.written.distinct_ids(),
            load_errors: report.load_errors,
            ..Self::of(&report.results.iter(), report.catalog.len(), 1, report.time)
        })
    }
}

pub(super) fn inspect(input: Input, ui: Ui) -> Result<()> {
    let results = Results::read(input)?;
    if ui.json {
        return Ok(ui::print_json(&results)?);
    }
    let [cases, passed, failed, skipped, tests, retried, flaky] = [
        results.cases,
        results.passed,
        results.failed,
        results.skipped,
        results.tests,
        results.retried,
        results.flaky,
    ]
    .map(grouped);
    let facts = [
        ("format", results.format.into()),
        ("runs", grouped(results.runs)),
        ("cases", format!("{cases}: {passed} passed, {failed} failed, {skipped} skipped")),
        ("tests", tests),
        ("retried", format!("{retried}, of which {flaky} then passed")),
        ("time", duration(results.seconds)),
    ];
    Ok(ui::print_facts(facts.into_iter().chain(results.started.map(|time| ("started", time))))?)
}
