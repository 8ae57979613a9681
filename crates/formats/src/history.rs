//! The native history, `run,test,outcome,duration`, and its companions `run,path` and `run,test`.

use std::io::{self, Write};

use failfirst_core::{Catalog, Outcome, Run, RunInfo, TestId, TestName, TestResult, Timeline};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::export::{RUN_DETAILS, RunDetails, TEST_DETAILS, TestDetails};
use crate::number::{Number, Numbers, timestamp};
use crate::table::{Table, unmarked};
use crate::words::{is_no_value, outcome_of};
use crate::{FormatError, Input, one_line};

const REQUIRED: [&str; 3] = ["run", "test", "outcome"];

pub(crate) fn is_history(sample: &str) -> bool {
    Table::find("", sample, &REQUIRED).is_some()
}

/// Reads a history. Runs are put in order by their `time` column if all have one, else by number
/// if all are numbered, else as they come. A test that a run repeats was retried.
pub fn read_history(input: Input) -> Result<Timeline, FormatError> {
    Ok(read_named_history(input)?.0)
}

/// Also gives, by its label, the name that an exported run had in its store.
pub(crate) fn read_named_history(
    input: Input,
) -> Result<(Timeline, HashMap<String, String>), FormatError> {
    let (file, not_results) = (input.name().to_owned(), input.not_results());
    let text = input.into_text()?;
    let mut table = Table::find(&file, &text, &REQUIRED).ok_or(not_results)?;
    let [run, test, outcome, duration, retries, time, commit, branch] =
        ["run", "test", "outcome", "duration", "retries", "time", "commit", "branch"]
            .map(|name| table.column(name));
    let (run, test, outcome, duration) = (run?, test?, outcome?, duration?);
    let (retries, time, commit, branch) = (retries?, time?, commit?, branch?);
    let (test_details, run_details) = (table.column(TEST_DETAILS)?, table.column(RUN_DETAILS)?);

    let (mut catalog, mut spellings) =
        (Catalog::default(), HashMap::<TestId, TestDetails>::default());
    let mut names = HashMap::default();
    let mut runs = IndexMap::<String, Run, RandomState>::default();
    let mut numbers = Numbers::default();
    let mut ambiguous = Vec::new();
    let mut next_test = TestId(0);
    while table.advance()? {
        let name = table.filled(run)?;
        let id = one_line(unmarked(table.filled(test)?));
        let test =
            catalog.find_near(&id, next_test).unwrap_or_else(|| catalog.push(TestName::new(&id)));
        next_test = TestId(test.0 + 1);
        let place = if let Some(place) = runs.get_index_of(name) {
            place
        } else {
            let text = |column| {
                Some(unmarked(table.cell(column)).to_owned()).filter(|text| !text.is_empty())
            };
            let (commit, branch, time) = (text(commit), text(branch), read_time(&table, time)?);
            let info =
                RunInfo { name: Some(name.into()), time, commit, branch, ..RunInfo::default() };
            runs.insert_full(name.into(), Run { info, ..Run::default() }).0
        };
        spellings.extend(read_details(&table, test_details)?.map(|details| (test, details)));
        if let Some(details) = read_details::<RunDetails>(&table, run_details)? {
            details.complete(&mut runs[place]);
            names.extend(details.name.map(|stored| (name.into(), stored)));
        }
        let results = &mut runs[place].results;
        let seconds = match read_duration(&table, duration, &mut numbers)? {
            Some(Number::Known(seconds)) => Some(seconds),
            Some(number) => {
                ambiguous.push((place, results.len(), number, table.line()));
                None
            }
            None => None,
        };
        let result = TestResult::new(test, read_outcome(&table, outcome)?, seconds);
        results.push(TestResult { retries: read_retries(&table, retries)?, ..result });
    }
    for (place, row, number, line) in ambiguous {
        let result = &mut runs[place].results[row];
        let seconds = numbers.settle(number).ok_or_else(|| ambiguous_comma(&file).at(line))?;
        result.micros = TestResult::new(result.test, result.outcome, Some(seconds)).micros;
    }
    let mut runs: Vec<Run> = runs.into_values().collect();
    if !spellings.is_empty() {
        let cells = std::mem::take(&mut catalog);
        let name = |test| {
            spellings.get(&test).map_or(cells.name(test), |details| details.name(cells.id(test)))
        };
        let numbers: Vec<TestId> = cells.tests().map(|test| catalog.intern(name(test))).collect();
        runs.iter_mut().for_each(|run| run.renumber(&numbers));
    }
    Ok((
        Timeline { catalog, runs: in_time_order(runs.into_iter().map(merge_retries).collect()) },
        names,
    ))
}

/// Someone's own column of that name is passed over.
fn read_details<T: serde::de::DeserializeOwned>(
    table: &Table<'_>,
    column: Option<usize>,
) -> Result<Option<T>, FormatError> {
    let cell = Some(table.cell(column)).filter(|cell| cell.starts_with("{\""));
    match cell.map(serde_json::from_str) {
        Some(Err(error)) if !error.is_data() => Err(table
            .error(format!("its details are not JSON: {error}"))
            .help("a spreadsheet may have cut the cell short; export again, or empty it")),
        details => Ok(details.and_then(Result::ok)),
    }
}

pub(crate) fn ambiguous_comma(file: &str) -> FormatError {
    FormatError::new(file, "the comma in this number could mark decimals or thousands")
        .help("write the numbers with a decimal point and no thousands separator")
}

fn read_outcome(table: &Table<'_>, column: Option<usize>) -> Result<Outcome, FormatError> {
    let word = table.filled(column)?;
    outcome_of(word).ok_or_else(|| {
        table.error(format!("`{word}` is not an outcome")).help("write pass, fail or skip")
    })
}

fn read_duration(
    table: &Table<'_>,
    column: Option<usize>,
    numbers: &mut Numbers,
) -> Result<Option<Number>, FormatError> {
    let cell = table.cell(column);
    match numbers.read_seconds(cell) {
        Some(number) if number.roughly() >= 0.0 => Ok(Some(number)),
        None if is_no_value(cell) => Ok(None),
        _ => Err(table
            .error(format!("`{cell}` is not a duration"))
            .help("write seconds, such as 0.25, or leave it empty")),
    }
}

fn read_retries(table: &Table<'_>, column: Option<usize>) -> Result<u8, FormatError> {
    match table.cell(column) {
        "" => Ok(0),
        cell => plain_label(cell).parse().map_err(|_| {
            table.error(format!("`{cell}` is not a number of retries")).help("write 0 to 255")
        }),
    }
}

fn read_time(table: &Table<'_>, column: Option<usize>) -> Result<Option<i64>, FormatError> {
    let cell = table.cell(column);
    let help =
        "write when the run started as 2025-01-31T09:30:00Z; a test's seconds belong in `duration`";
    match timestamp(cell) {
        None if !cell.is_empty() => Err(table.error(format!("`{cell}` is not a time")).help(help)),
        time => Ok(time),
    }
}

fn merge_retries(mut run: Run) -> Run {
    let rows = std::mem::take(&mut run.results);
    run.add(rows);
    run
}

fn in_time_order(mut runs: Vec<Run>) -> Vec<Run> {
    if runs.iter().all(|run| run_number(run).is_some()) {
        runs.sort_by_key(run_number);
    }
    if runs.iter().all(|run| run.info.time.is_some()) {
        runs.sort_by_key(|run| run.info.time);
    }
    runs
}

/// Spreadsheets and data frames write the run 7 as `7.0`.
fn plain_label(label: &str) -> &str {
    label.strip_suffix(".0").filter(|number| number.parse::<u64>().is_ok()).unwrap_or(label)
}

fn run_number(run: &Run) -> Option<u64> {
    plain_label(run.info.name.as_deref()?).parse().ok()
}

/// Gives each named run the changed paths that a `run,path` file lists for it.
pub fn read_changes<'a>(
    input: Input,
    runs: impl IntoIterator<Item = &'a mut Run>,
) -> Result<(), FormatError> {
    let file = input.name().to_owned();
    let text = input.into_text()?;
    let missing = || {
        FormatError::new(&file, "there is no header with `run` and `path`")
            .at(1)
            .help("start the file with the line run,path")
    };
    let mut table = Table::find(&file, &text, &["run", "path"]).ok_or_else(missing)?;
    let (run, path) = (table.column("run")?, table.column("path")?);
    let mut paths = HashMap::<String, Vec<String>>::default();
    while table.advance()? {
        let changed = paths.entry(plain_label(table.filled(run)?).into()).or_default();
        changed.extend(Some(table.cell(path).replace('\\', "/")).filter(|path| !path.is_empty()));
    }
    let listed = paths.len();
    for run in runs {
        if let Some(changed) =
            run.info.name.as_deref().and_then(|name| paths.remove(plain_label(name)))
        {
            run.change = changed.into_iter().collect();
        }
    }
    if listed > 0 && paths.len() == listed {
        return Err(FormatError::new(&file, "none of its runs is in the history")
            .help("name the runs alike in both files"));
    }
    Ok(())
}

/// Writes orders as CSV: `run,test`, each run's tests from first to last.
pub struct OrderWriter<W: Write>(csv::Writer<W>);

impl<W: Write> OrderWriter<W> {
    /// Writes the header.
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(["run", "test"])?;
        Ok(Self(writer))
    }

    /// Writes one run's order.
    pub fn write<'a>(
        &mut self,
        run: &str,
        tests: impl IntoIterator<Item = &'a str>,
    ) -> io::Result<()> {
        for test in tests {
            self.0.write_record([run, test])?;
        }
        self.0.flush()
    }
}
