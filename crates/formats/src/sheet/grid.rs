//! The cells of a worksheet as text, from whichever kind of file.

use std::ops::Range;

use crate::FormatError;
use crate::limits::Limit;
use crate::table::{csv_reader, unmarked};

/// The rows that have something in them. Percents read `20%`, and spans of time `0:01:30`.
#[derive(Debug, Default)]
pub(super) struct Grid {
    /// The worksheet's, in a workbook.
    pub(super) name: String,
    /// What separates the cells, in CSV.
    pub(super) delimiter: Option<u8>,
    text: String,
    cell_ends: Vec<usize>,
    /// Each row's line or number in the file, and its cells.
    rows: Vec<(u64, Range<usize>)>,
}

impl Grid {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Reads at most `rows` rows of CSV.
    pub(super) fn of_csv(text: &str, delimiter: u8, rows: usize) -> Result<Self, FormatError> {
        let mut grid = Self { delimiter: Some(delimiter), ..Self::default() };
        let (mut reader, mut record) = (csv_reader(text, delimiter), csv::StringRecord::new());
        let (mut line, mut counted) = (1, 0);
        let line_end = if text.contains('\n') { b'\n' } else { b'\r' };
        while grid.rows.len() < rows
            && reader.read_record(&mut record).map_err(FormatError::here)?
        {
            // The reader's own count is off after blank lines and CRLF.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            line += memchr::memchr_iter(line_end, &text.as_bytes()[counted..start])
                .count()
                .max((start > counted).into()) as u64;
            counted = start;
            for (column, cell) in record.iter().enumerate() {
                grid.set(line, column, unmarked(cell))?;
            }
        }
        let last = &text[counted..];
        if rows == usize::MAX
            && last.trim_end().contains('\n')
            && last.matches('"').count() % 2 == 1
        {
            return Err(FormatError::here("a quote opens here and never closes")
                .at(line)
                .help("close it, or remove it"));
        }
        Ok(grid)
    }

    /// Cells come row by row, from left to right.
    pub(super) fn set(&mut self, number: u64, column: usize, cell: &str) -> Result<(), Limit> {
        if cell.trim().is_empty() {
            return Ok(());
        }
        let start = match self.rows.pop_if(|(last, _)| *last == number) {
            Some((_, cells)) => cells.start,
            None => self.cell_ends.len(),
        };
        Limit::Cells.check(start.saturating_add(column).max(self.text.len() / 32))?;
        self.cell_ends.resize(self.cell_ends.len().max(start + column), self.text.len());
        self.text.push_str(cell);
        self.cell_ends.push(self.text.len());
        self.rows.push((number, start..self.cell_ends.len()));
        Ok(())
    }

    pub(super) fn height(&self) -> usize {
        self.rows.len()
    }

    /// Up to the last cell that is filled.
    pub(super) fn width(&self, row: usize) -> usize {
        self.rows[row].1.len()
    }

    /// The row's line in CSV, or its number in a worksheet.
    pub(super) fn number(&self, row: usize) -> u64 {
        self.rows[row].0
    }

    /// A cell as it is written; empty if there is none.
    #[inline]
    pub(super) fn written(&self, row: usize, column: usize) -> &str {
        let Some(cell) = self.rows[row].1.clone().nth(column) else { return "" };
        &self.text[cell.checked_sub(1).map_or(0, |previous| self.cell_ends[previous])
            ..self.cell_ends[cell]]
    }

    #[inline]
    pub(super) fn cell(&self, row: usize, column: usize) -> &str {
        self.written(row, column).trim()
    }

    pub(super) fn cells(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    /// Such as `row 7`, to name another row in a message.
    pub(super) fn place(&self, row: usize) -> String {
        format!("{} {}", if self.delimiter.is_some() { "line" } else { "row" }, self.number(row))
    }

    pub(super) fn error(&self, row: usize, problem: impl std::fmt::Display) -> FormatError {
        FormatError {
            counts_rows: self.delimiter.is_none(),
            ..FormatError::here(problem).at(self.number(row))
        }
    }
}

/// A number with no more digits than a spreadsheet shows.
pub(super) fn number_text(number: f64) -> String {
    format!("{number:.14e}").parse().unwrap_or(number).to_string()
}

pub(super) fn span_text(seconds: f64) -> String {
    let milliseconds = (seconds * 1e3).round();
    let (minutes, rest) = ((milliseconds / 60e3).floor(), milliseconds % 60e3 / 1e3);
    let padding = if rest < 10.0 { "0" } else { "" };
    format!("{}:{:02}:{padding}{rest}", (minutes / 60.0).floor(), minutes % 60.0)
}
