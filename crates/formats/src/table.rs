//! CSV as spreadsheets save it: any usual delimiter, title rows, empty rows, columns in any order.

use std::borrow::Cow;

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::FormatError;

pub(crate) const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may stand.
pub(crate) const MOST_TITLE_ROWS: usize = 20;

/// Without it, Excel takes a file for the encoding of its own locale.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Whether a spreadsheet that opens CSV could run this cell.
fn looks_like_formula(cell: &str) -> bool {
    cell.trim_start_matches(|letter: char| letter == '\'' || letter.is_whitespace())
        .starts_with(['=', '+', '-', '@'])
}

/// A cell, marked as text if it could be taken for a formula.
pub(crate) fn as_text(cell: &str) -> Cow<'_, str> {
    let is_harmless = !looks_like_formula(cell)
        || cell == "-"
        || cell.replace(',', ".").parse().is_ok_and(f64::is_finite);
    if is_harmless { cell.into() } else { format!("'{cell}").into() }
}

/// A cell without that mark.
pub(crate) fn unmarked(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

pub(crate) fn csv_reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    let mut options = ReaderBuilder::new();
    options.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The rows below a header.
pub(crate) struct Table<'a> {
    file: &'a str,
    reader: Reader<&'a [u8]>,
    header: Vec<String>,
    row: StringRecord,
}

impl<'a> Table<'a> {
    /// Finds the header that has all the `required` columns.
    pub(crate) fn find(file: &'a str, text: &'a str, required: &[&str]) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut reader = csv_reader(text, delimiter);
            let rows = reader.records().take(MOST_TITLE_ROWS).map_while(Result::ok);
            let header =
                rows.map(|row| row.iter().map(heading).collect::<Vec<_>>()).find(|header| {
                    required.iter().all(|column| header.iter().any(|name| name == column))
                })?;
            Some(Self { file, reader, header, row: StringRecord::new() })
        })
    }

    /// The place of a column.
    pub(crate) fn column(&self, name: &str) -> Result<Option<usize>, FormatError> {
        let mut places =
            (0..self.header.len()).filter(|&place| self.header[place].replace(' ', "_") == name);
        match (places.next(), places.next()) {
            (place, None) => Ok(place),
            _ => Err(FormatError::new(self.file, format!("two columns are named `{name}`"))
                .help("rename or remove one")),
        }
    }

    /// Moves to the next row that has data. Returns whether there is one.
    pub(crate) fn advance(&mut self) -> Result<bool, FormatError> {
        while self
            .reader
            .read_record(&mut self.row)
            .map_err(|error| FormatError::new(self.file, error))?
        {
            let blank = self.row.iter().all(|cell| cell.trim().is_empty());
            // Files that were joined end to end repeat their header.
            let header_again = self
                .row
                .iter()
                .zip(&self.header)
                .all(|(cell, name)| cell.trim().eq_ignore_ascii_case(name));
            if blank || header_again {
                continue;
            }
            if self.row.iter().skip(self.header.len()).any(|cell| !cell.trim().is_empty()) {
                let problem = format!(
                    "the row has {} cells, and the header {}",
                    self.row.len(),
                    self.header.len()
                );
                return Err(self
                    .error(problem)
                    .help("put quotes around a cell that holds the delimiter"));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// A cell of the current row; empty if the column or the cell is missing.
    pub(crate) fn cell(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.row.get(column)).map_or("", str::trim)
    }

    /// A cell that must be filled.
    pub(crate) fn filled(&self, column: Option<usize>) -> Result<&str, FormatError> {
        Some(self.cell(column)).filter(|cell| !cell.is_empty()).ok_or_else(|| {
            let name = column.map_or("", |column| &self.header[column]);
            self.error(format!("the row has no {name}"))
                .help("fill it in or remove the row; the file may be cut off")
        })
    }

    /// The line on which the current row starts.
    pub(crate) fn line(&self) -> u64 {
        self.row.position().map_or(1, csv::Position::line)
    }

    /// A problem with the current row.
    pub(crate) fn error(&self, problem: String) -> FormatError {
        FormatError::new(self.file, problem).at(self.line())
    }
}

fn heading(cell: &str) -> String {
    cell.trim().trim_matches('"').to_lowercase()
}
