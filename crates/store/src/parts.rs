//! One recording of a run, as it lies in its row.

use failfirst_core::{Change, Outcome, Run, RunInfo, TestId, TestResult};
use serde::{Deserialize, Serialize};

use crate::database::{Row, Transaction, Value};
use crate::{Problem, blob};

pub(crate) const WHAT: &str = "a run";

/// The results are by column, since like values together compress best.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    name: Option<String>,
    time: Option<i64>,
    commit: Option<String>,
    branch: Option<String>,
    edited: bool,
    tree: Option<String>,
    runner: Option<String>,
    cut_short: bool,
    changed_paths: Vec<String>,
    changed_symbols: Vec<String>,
    /// Each test's number minus that of the one before, which is nearly always 1.
    test_steps: Vec<i64>,
    /// 0 skipped, 1 passed, 2 failed.
    outcomes: Vec<u8>,
    retries: Vec<u8>,
    /// Microseconds plus 1, or 0 if unknown.
    durations: Vec<u64>,
}

const OUTCOMES: [Outcome; 3] = [Outcome::Skipped, Outcome::Passed, Outcome::Failed];

impl Stored {
    fn of(run: &Run) -> Self {
        let RunInfo { name, time, commit, branch, edited, tree, runner, cut_short, receipts: _ } =
            run.info.clone();
        let mut stored = Self {
            name,
            time,
            commit,
            branch,
            edited,
            tree,
            runner,
            cut_short,
            changed_paths: run.change.paths().to_vec(),
            changed_symbols: run.change.symbols.clone(),
            ..Self::default()
        };
        let mut previous = 0;
        for result in &run.results {
            let test = i64::from(result.test.0);
            stored.test_steps.push(test - std::mem::replace(&mut previous, test));
            stored.outcomes.extend(
                (0..)
                    .zip(OUTCOMES)
                    .find(|&(_, outcome)| outcome == result.outcome)
                    .map(|(code, _)| code),
            );
            stored.retries.push(result.retries);
            stored.durations.push(result.micros.map_or(0, |micros| micros.saturating_add(1)));
        }
        stored
    }

    /// `None` unless they are whole, and of the first so many tests.
    fn results(&self, tests: usize) -> Option<Vec<TestResult>> {
        let (mut results, mut test) = (Vec::with_capacity(self.test_steps.len()), 0_i64);
        for (row, &step) in self.test_steps.iter().enumerate() {
            test = test.checked_add(step)?;
            results.push(TestResult {
                test: test.try_into().ok().map(TestId).filter(|test| test.index() < tests)?,
                outcome: *OUTCOMES.get(usize::from(*self.outcomes.get(row)?))?,
                retries: *self.retries.get(row)?,
                micros: self.durations.get(row)?.checked_sub(1),
            });
        }
        Some(results)
    }
}

pub(crate) fn save(
    db: &Transaction<'_>,
    run: i64,
    number: usize,
    part: &Run,
) -> Result<(), Problem> {
    let (receipts, data) = (blob::plain(&part.info.receipts), blob::compressed(&Stored::of(part))?);
    db.put(
        "parts",
        &[("run", run.into()), ("part", number.into())],
        &[("receipts", Value::Bytes(&receipts)), ("data", Value::Bytes(&data))],
    )
}

/// Those in the first column.
pub(crate) fn receipts(row: &dyn Row) -> Result<Vec<u128>, Problem> {
    blob::from_plain(row.bytes(0)?, WHAT)
}

/// From a row that starts with its receipts and its data. It may have only the first so many tests.
pub(crate) fn of_row(row: &dyn Row, tests: usize) -> Result<Run, Problem> {
    let stored: Stored = blob::from_compressed(row.bytes(1)?, WHAT)?;
    let results = stored.results(tests).ok_or_else(|| blob::damaged(WHAT))?;
    let mut change: Change = stored.changed_paths.into_iter().collect();
    change.symbols = stored.changed_symbols;
    let Stored { name, time, commit, branch, edited, tree, runner, cut_short, .. } = stored;
    let receipts = receipts(row)?;
    let info = RunInfo { name, time, commit, branch, edited, tree, runner, cut_short, receipts };
    Ok(Run { info, change, results })
}

/// Those of a run, in the order in which they came.
pub(crate) fn of_run(db: &Transaction<'_>, run: i64, tests: usize) -> Result<Vec<Run>, Problem> {
    let sql = "SELECT receipts, data FROM parts WHERE suite = $1 AND run = $2 ORDER BY part";
    db.all(sql, &[run.into()], |row| of_row(row, tests))
}
