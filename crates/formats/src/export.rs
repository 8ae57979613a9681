//! The native history with all that a store knows of its runs, so that reading it loses nothing.
//!
//! What few readers want is JSON in two further columns, on the first row of a test and of a run.

use std::borrow::Cow;
use std::io::{self, Write};

use failfirst_core::{Catalog, Origin, Outcome, Run, RunInfo, TestName};
use serde::{Deserialize, Serialize};

use crate::one_line;
use crate::table::{BYTE_ORDER_MARK, as_text};

pub(crate) const TEST_DETAILS: &str = "test_details";
pub(crate) const RUN_DETAILS: &str = "run_details";
const COLUMNS: [&str; 10] = [
    "run",
    "test",
    "outcome",
    "duration",
    "retries",
    "time",
    "commit",
    "branch",
    TEST_DETAILS,
    RUN_DETAILS,
];

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TestDetails {
    /// Only if its cell could not hold it.
    #[serde(skip_serializing_if = "is_default")]
    id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    file: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    origin: Origin,
}

impl TestDetails {
    pub(crate) fn name<'a>(&'a self, cell: &'a str) -> TestName<'a> {
        TestName {
            id: self.id.as_deref().unwrap_or(cell),
            file: self.file.as_deref(),
            origin: self.origin,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RunDetails {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    runner: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    tree: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    edited: bool,
    #[serde(skip_serializing_if = "is_default")]
    cut_short: bool,
    #[serde(skip_serializing_if = "is_default")]
    changed: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    symbols: Vec<String>,
    /// In hexadecimal.
    receipts: Vec<String>,
}

impl RunDetails {
    fn of(run: &Run) -> Self {
        let RunInfo { name, runner, tree, edited, cut_short, receipts, .. } = run.info.clone();
        let (changed, symbols) = (run.change.paths().to_vec(), run.change.symbols.clone());
        let receipts = receipts.iter().map(|receipt| format!("{receipt:032x}")).collect();
        Self { name, runner, tree, edited, cut_short, changed, symbols, receipts }
    }

    /// Gives the run all but the name.
    pub(crate) fn complete(&self, run: &mut Run) {
        let receipts = self.receipts.iter().filter_map(|text| u128::from_str_radix(text, 16).ok());
        run.change = self.changed.iter().collect();
        run.change.symbols.clone_from(&self.symbols);
        run.info = RunInfo {
            runner: self.runner.clone(),
            tree: self.tree.clone(),
            edited: self.edited,
            cut_short: self.cut_short,
            receipts: receipts.collect(),
            ..std::mem::take(&mut run.info)
        };
    }
}

/// An id as a cell gives it back. Two ids may differ only in the spaces at their ends.
fn legible(id: &str) -> Cow<'_, str> {
    let (start, end) = (id.len() - id.trim_start().len(), id.trim_end().len());
    if start == 0 && end == id.len() {
        return one_line(id);
    }
    let (before, rest) = id.split_at(start);
    let (core, after) = rest.split_at(end.saturating_sub(start));
    format!("{}{}{}", before.escape_unicode(), one_line(core), after.escape_unicode()).into()
}

/// Writes runs, oldest first, as CSV in which no cell is a formula.
pub struct HistoryWriter<W: Write> {
    out: csv::Writer<W>,
    /// The cell of each test that has had a row.
    cells: Vec<Option<String>>,
    runs: usize,
}

impl<W: Write> HistoryWriter<W> {
    /// Writes the header, for runs of these tests.
    pub fn new(mut out: W, tests: &Catalog) -> io::Result<Self> {
        if !tests.tests().all(|test| tests.id(test).is_ascii()) {
            out.write_all(BYTE_ORDER_MARK)?;
        }
        let mut out = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
        out.write_record(COLUMNS)?;
        Ok(Self { out, cells: vec![None; tests.len()], runs: 0 })
    }

    /// Writes the next run.
    pub fn write(&mut self, tests: &Catalog, run: &Run) -> io::Result<()> {
        self.runs += 1;
        let time = run.info.time.and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
        let (number, time) =
            (self.runs.to_string(), time.map_or_default(|time| format!("{time:.3}")));
        let [commit, branch] = [&run.info.commit, &run.info.branch]
            .map(|text| as_text(text.as_deref().unwrap_or_default()));
        let (mut run_details, mut seconds) =
            (serde_json::to_vec(&RunDetails::of(run))?, Vec::new());
        let mut row = csv::ByteRecord::new();
        for result in &run.results {
            let (name, mut test_details) = (tests.name(result.test), Vec::new());
            let cell = self.cells[result.test.index()].get_or_insert_with(|| {
                let cell = legible(name.id);
                let id = (cell != name.id).then(|| name.id.into());
                let details =
                    TestDetails { id, file: name.file.map(String::from), origin: name.origin };
                if !is_default(&details) {
                    test_details = serde_json::to_vec(&details).unwrap_or_default();
                }
                as_text(&cell).into()
            });
            let outcome = match result.outcome {
                Outcome::Skipped => "skip",
                Outcome::Passed => "pass",
                Outcome::Failed => "fail",
            };
            seconds.clear();
            if let Some(micros) = result.micros {
                write!(seconds, "{}.{:06}", micros / 1_000_000, micros % 1_000_000)?;
            }
            let retries: Cow<'_, str> =
                if result.retries == 0 { "0".into() } else { result.retries.to_string().into() };
            row.clear();
            row.extend([&number, &*cell, outcome].map(str::as_bytes));
            row.push_field(&seconds);
            row.extend([&*retries, &time, &commit, &branch].map(str::as_bytes));
            row.extend([test_details, std::mem::take(&mut run_details)]);
            self.out.write_byte_record(&row)?;
        }
        Ok(())
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}
