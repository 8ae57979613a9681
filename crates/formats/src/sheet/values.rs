//! The times, rates, flags and results in a sheet's cells.

use std::borrow::Cow;

use failfirst_core::{Outcome, Run, RunInfo, Stated, TestResult};

use super::columns::{Column, Unit, plain};
use super::needs::References;
use super::{Field, RateUnit, Sheet, TimeUnit};
use crate::history::ambiguous_comma;
use crate::number::{Number, Numbers, span_seconds};
use crate::words::{is_no_value, outcome_of};
use crate::{FormatError, has_byte};

/// With any run of white space, as a wrapped cell has, made one space.
pub(super) fn one_spaced(text: &str) -> Cow<'_, str> {
    if !has_byte(text, |byte| !(b' '..=b'~').contains(&byte)) && !text.contains("  ") {
        return text.into();
    }
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").into()
}

fn truth_of(cell: &str) -> Option<bool> {
    let yes = [
        "true",
        "yes",
        "y",
        "1",
        "1.0",
        "x",
        "t",
        "✓",
        "✔",
        "☑",
        "✅",
        "wahr",
        "ja",
        "vrai",
        "oui",
        "sí",
        "verdadero",
    ];
    let no = ["false", "no", "n", "0", "0.0", "f", "☐", "falsch", "nein", "faux", "non", "falso"];
    let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    if is(&no) { Some(false) } else { is(&yes).then_some(true) }
}

/// `Some(None)` for a test that has not been run yet.
#[expect(clippy::option_option, reason = "a word may be unknown, or known to say nothing")]
fn result_of(cell: &str) -> Option<Option<Outcome>> {
    let waiting = [
        "notrun",
        "norun",
        "untested",
        "nottested",
        "notexecuted",
        "unexecuted",
        "notstarted",
        "todo",
        "pending",
        "inprogress",
        "retest",
    ];
    outcome_of(cell).map(Some).or_else(|| waiting.contains(&plain(cell).as_str()).then_some(None))
}

/// A cell's number, and whether the cell gives its unit.
type Amount = (Number, bool);

impl Sheet {
    /// The column of a field. One with a doubtful heading counts if some cell of it can be read.
    pub(super) fn column(&self, field: Field) -> Option<Column> {
        let column = *self.header.columns.get(&field)?;
        if !column.is_doubtful {
            return Some(column);
        }
        let references = (field == Field::Prerequisites).then(|| References::of(self));
        let is_readable = |cell: &str| match (field, &references) {
            (_, Some(references)) => references.read(cell).is_ok(),
            (Field::Time | Field::ActualTime | Field::Rate, _) => {
                Numbers::default().read_seconds(cell.trim_end_matches('%')).is_some()
            }
            (Field::Updated, _) => truth_of(cell).is_some(),
            (Field::Result, _) => result_of(cell).is_some(),
            _ => true,
        };
        self.own_rows()
            .map(|row| self.grid.cell(row, column.place))
            .any(|cell| !is_no_value(cell) && is_readable(cell))
            .then_some(column)
    }

    pub(super) fn own_rows(&self) -> impl Iterator<Item = usize> + Clone {
        self.rows.iter().map(|rows| rows.start)
    }

    pub(super) fn cell_error(
        &self,
        row: usize,
        column: Column,
        problem: &str,
        help: &str,
    ) -> FormatError {
        let (cell, heading) =
            (self.grid.cell(row, column.place), self.grid.cell(self.header.row, column.place));
        let help = if cell.starts_with('=') {
            "the formula has no saved value; open the file in a spreadsheet and save it"
        } else {
            help
        };
        self.grid
            .error(row, format!("`{cell}` under `{heading}` {problem}"))
            .of(&self.file)
            .help(help)
    }

    /// What `read` makes of each cell that is not blank. Its error is a problem and its remedy.
    fn cells<T>(
        &self,
        column: Option<Column>,
        rows: impl Iterator<Item = usize>,
        mut read: impl FnMut(&str) -> Result<T, [&'static str; 2]>,
    ) -> Result<Vec<Option<T>>, FormatError> {
        let value = |row| {
            let Some((column, cell)) =
                column.map(|column| (column, self.grid.cell(row, column.place)))
            else {
                return Ok(None);
            };
            let value = (!is_no_value(cell)).then(|| read(cell)).transpose();
            value.map_err(|[problem, help]| self.cell_error(row, column, problem, help))
        };
        rows.map(value).collect()
    }

    /// The numbers of a column, once all of it has shown how it marks decimals.
    fn amounts(
        &self,
        column: Option<Column>,
        rows: &(impl Iterator<Item = usize> + Clone),
        read: impl Fn(&str, &mut Numbers) -> Result<Amount, [&'static str; 2]>,
    ) -> Result<Vec<Option<(f64, bool)>>, FormatError> {
        let mut numbers = Numbers::default();
        let amounts = self.cells(column, rows.clone(), |cell| read(cell, &mut numbers))?;
        // Other columns may show it, if this one does not.
        if amounts.iter().flatten().any(|(number, _)| !matches!(number, Number::Known(_)))
            && numbers.is_undecided()
        {
            let others = [Field::Time, Field::Rate]
                .into_iter()
                .filter_map(|field| self.header.columns.get(&field));
            let cells = others
                .flat_map(|other| self.own_rows().map(|row| self.grid.cell(row, other.place)));
            cells.for_each(|cell| _ = numbers.read_typed(cell.trim_end_matches('%')));
        }
        let settle = |(row, amount): (usize, Option<Amount>)| {
            let ambiguous =
                || FormatError { line: Some(self.grid.number(row)), ..ambiguous_comma(&self.file) };
            amount
                .map(|(number, has_unit)| {
                    Ok((numbers.settle(number).ok_or_else(ambiguous)?, has_unit))
                })
                .transpose()
        };
        rows.clone().zip(amounts).map(settle).collect()
    }

    fn seconds(
        &self,
        field: Field,
        rows: &(impl Iterator<Item = usize> + Clone),
    ) -> Result<Vec<Option<f64>>, FormatError> {
        let column = self.column(field);
        let given = self.settings.time_unit.map(|unit| match unit {
            TimeUnit::Milliseconds => Unit::Milliseconds,
            TimeUnit::Seconds => Unit::Seconds,
            TimeUnit::Minutes => Unit::Minutes,
            TimeUnit::Hours => Unit::Hours,
        });
        let unit = column
            .and_then(|column| column.unit)
            .filter(|&unit| unit != Unit::Unknown || given.is_none())
            .or(given);
        let read = |cell: &str, numbers: &mut Numbers| {
            let invalid = ["is not a time", "write seconds, or a time such as 1m 30s or 00:01:30"];
            let amount = match (numbers.read_typed(cell), unit) {
                (Some(_), Some(Unit::Unknown)) => {
                    return Err([
                        "has no known unit",
                        "pass --time-unit, or end the heading with (s), (min) or (h)",
                    ]);
                }
                (Some(number), _) => (number, false),
                (None, _) => {
                    let span = match unit {
                        _ if cell.matches(':').count() != 1 => span_seconds(cell),
                        Some(Unit::Hours) => span_seconds(&format!("{cell}:00")),
                        Some(Unit::Minutes | Unit::Seconds) => {
                            cell.split_once(':').and_then(|(minutes, seconds)| {
                                span_seconds(&format!("{minutes}m {seconds}s"))
                            })
                        }
                        _ => {
                            return Err([
                                "could be minutes and seconds, or hours and minutes",
                                "pass --time-unit minutes or --time-unit hours, or write it as 00:01:30",
                            ]);
                        }
                    };
                    (Number::Known(span.ok_or(invalid)?), true)
                }
            };
            if (0.0..1e12).contains(&amount.0.roughly()) { Ok(amount) } else { Err(invalid) }
        };
        let scale = match unit {
            Some(Unit::Milliseconds) => 1e-3,
            Some(Unit::Minutes) => 60.0,
            Some(Unit::Hours) => 3600.0,
            _ => 1.0,
        };
        let scaled = |(value, has_unit): (f64, bool)| if has_unit { value } else { value * scale };
        Ok(self.amounts(column, rows, read)?.into_iter().map(|amount| amount.map(scaled)).collect())
    }

    fn percents(&self) -> Result<Vec<Option<f64>>, FormatError> {
        let Some(column) = self.column(Field::Rate) else { return Ok(vec![None; self.rows.len()]) };
        let invalid = ["is not a failure rate", "write it from 0% to 100%"];
        let read = |cell: &str, numbers: &mut Numbers| {
            let number = numbers.read_fraction(cell.trim_matches('%')).ok_or(invalid)?;
            Ok((number, cell.contains('%')))
        };
        let amounts = self.amounts(Some(column), &self.own_rows(), read)?;
        let bare = || {
            self.own_rows()
                .zip(&amounts)
                .filter_map(|(row, amount)| Some((row, amount.filter(|(_, signed)| !signed)?.0)))
        };
        let scale = match (
            self.settings.rate_unit,
            column.unit,
            bare().find(|&(_, rate)| rate > 0.0),
        ) {
            (Some(RateUnit::Fraction), ..) | (None, Some(Unit::Fraction), _) => 100.0,
            (None, None | Some(Unit::Unknown), Some((row, _)))
                if bare().all(|(_, rate)| rate <= 1.0) =>
            {
                let help = "pass --rate-unit percent or --rate-unit fraction, or write rates with a % sign";
                return Err(self.cell_error(
                    row,
                    column,
                    "is ambiguous: it could be a fraction or a percent",
                    help,
                ));
            }
            _ => 1.0,
        };
        let percent = |(row, amount): (usize, &Option<(f64, bool)>)| {
            let percent =
                amount.map(
                    |(rate, signed)| if signed { rate } else { (rate * scale * 1e9).round() / 1e9 },
                );
            let is_valid = percent.is_none_or(|percent| (0.0..=100.0).contains(&percent));
            if is_valid {
                Ok(percent)
            } else {
                Err(self.cell_error(row, column, invalid[0], invalid[1]))
            }
        };
        self.own_rows().zip(&amounts).map(percent).collect()
    }

    /// What it says of each test, with those of the `others` that head a column.
    pub fn stated(&self, others: &[&str]) -> Result<Stated, FormatError> {
        let flag = |cell: &str| {
            truth_of(cell).ok_or(["is not yes or no", "write yes or no, or leave it empty"])
        };
        let number = |cell: &str, numbers: &mut Numbers| {
            Ok((
                numbers
                    .read_typed(cell.trim_end_matches('%'))
                    .ok_or(["is not a number", "write one, or leave it empty"])?,
                false,
            ))
        };
        let other = |name: &&str| {
            let place = self
                .grid
                .cells(self.header.row)
                .position(|heading| plain(heading) == plain(name))?;
            let amounts = self.amounts(Some(Column::at(place)), &self.own_rows(), number);
            Some(amounts.map(|amounts| {
                ((*name).into(), amounts.into_iter().map(|amount| Some(amount?.0)).collect())
            }))
        };
        Ok(Stated {
            seconds: self.seconds(Field::Time, &self.own_rows())?,
            percents: self.percents()?,
            updated: self.cells(self.column(Field::Updated), self.own_rows(), flag)?,
            others: others.iter().filter_map(other).collect::<Result<_, _>>()?,
        })
    }

    /// The run that its result column reports. A blank is a test that was not reached.
    pub fn results(&self) -> Result<Run, FormatError> {
        let missing = || {
            let help = "add a column headed `Result`, and write pass, fail or skip for each test that was run";
            self.grid.error(self.header.row, "no column has results").of(&self.file).help(help)
        };
        let column = self.column(Field::Result).ok_or_else(missing)?;
        let executions = self.tests.tests().zip(self.own_rows()).chain(self.reruns.iter().copied());
        let (tests, rows): (Vec<_>, Vec<_>) = executions.unzip();
        let rows = rows.into_iter();
        let word = |cell: &str| {
            result_of(cell)
                .ok_or(["is not a result", "write pass, fail, skip or blocked, or leave it empty"])
        };
        let outcomes = self.cells(Some(column), rows.clone(), word)?;
        let times = self
            .seconds(Field::ActualTime, &rows)?
            .into_iter()
            .zip(self.seconds(Field::Time, &rows)?);
        let result = |((test, outcome), (actual, usual)): ((_, Option<_>), (Option<f64>, _))| {
            Some(TestResult::new(test, outcome??, actual.or(usual)))
        };
        let mut run = Run::default();
        run.add(tests.into_iter().zip(outcomes).zip(times).filter_map(result));
        if run.results.is_empty() {
            return Err(missing());
        }
        Ok(Run {
            info: RunInfo { cut_short: run.results.len() < self.rows.len(), ..RunInfo::default() },
            ..run
        })
    }
}
