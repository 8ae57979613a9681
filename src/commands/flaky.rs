//! `failfirst flaky`.

use anyhow::Result;
use failfirst_core::TestSummary;
use failfirst_core::words::grouped;
use failfirst_store::Store;
use serde_json::json;

use crate::project::Project;
use crate::ui::{self, Ui};

/// A test that has begun to fail so often, and changes its verdict in so many of its recent runs,
/// is suspected even if the code changed each time.
const LEAST_ONSETS: u32 = 3;
const LEAST_FLIPS: f32 = 0.15;

fn is_suspected(summary: &TestSummary) -> bool {
    summary.onsets >= LEAST_ONSETS && summary.flips >= LEAST_FLIPS
}

pub(crate) fn flaky(project: &Project, ui: Ui) -> Result<()> {
    let known = project.open_store()?.as_ref().map(Store::known).transpose()?.unwrap_or_default();
    let tests =
        known.catalog.tests().map(|test| (known.catalog.id(test), known.history.summary(test)));
    let mut tests: Vec<_> =
        tests.filter(|(_, summary)| summary.is_flaky() || is_suspected(summary)).collect();
    tests.sort_by(|(_, one), (_, other)| {
        other.is_flaky().cmp(&one.is_flaky()).then(other.flips.total_cmp(&one.flips))
    });
    if ui.json {
        let test = |(id, summary): &(&str, TestSummary)| json!({ "id": id, "proved": summary.is_flaky(), "flaky_runs": summary.flaky_runs, "failures": summary.failures, "runs": summary.runs });
        return Ok(ui::print_json(
            &json!({ "tests": tests.iter().map(test).collect::<Vec<_>>() }),
        )?);
    } else if tests.is_empty() {
        ui.note("no test has lately both failed and passed on the same code");
        return Ok(());
    }
    let row = |(id, summary): &(&str, TestSummary)| {
        let flaky = if summary.is_flaky() {
            grouped(summary.flaky_runs as usize)
        } else {
            "suspected".into()
        };
        vec![
            (*id).into(),
            flaky,
            grouped(summary.failures as usize),
            grouped(summary.runs as usize),
        ]
    };
    Ok(ui::print_lines([ui::table(
        &["test", "flaky runs", "failures", "runs"],
        tests.iter().map(row),
    )])?)
}
