//! Opens xlsx and ods files, and reads the worksheets of the first.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use foldhash::HashMap;
use zip::ZipArchive;

use super::grid::{Grid, number_text, span_text};
use super::ods;
use crate::limits::Limit;
use crate::{FormatError, Input};

fn unreadable(error: impl std::fmt::Display) -> FormatError {
    FormatError::here(format!("this is not a workbook that can be read: {error}"))
        .help("save it as xlsx, ods or CSV, without a password")
}

impl From<XlsxError> for FormatError {
    fn from(error: XlsxError) -> Self {
        unreadable(error)
    }
}

/// The worksheets that are not hidden.
pub(super) fn read(input: Input) -> Result<Vec<Grid>, FormatError> {
    let mut bytes = Vec::new();
    input.into_bytes().read_to_end(&mut bytes)?;
    if !bytes.starts_with(b"PK") {
        return Err(unreadable("it is in the old xls format, or is encrypted"));
    }
    let mut archive = ZipArchive::new(Cursor::new(&bytes)).map_err(unreadable)?;
    // The sizes that an archive declares may be false.
    let mut unpacked = 0;
    for entry in 0..archive.len() {
        let mut entry = archive.by_index(entry).map_err(unreadable)?;
        while let length @ 1.. =
            io::copy(&mut entry.by_ref().take(1 << 20), &mut io::sink()).map_err(unreadable)?
        {
            unpacked += length;
            Limit::check_growth(bytes.len() as u64, unpacked)?;
        }
    }
    let Ok(mut entry) = archive.by_name("content.xml") else { return read_xlsx(&bytes) };
    let mut content = Vec::new();
    entry.read_to_end(&mut content)?;
    ods::read(&mut Input::new("", Cursor::new(content))?.into_stream())
}

fn read_xlsx(bytes: &[u8]) -> Result<Vec<Grid>, FormatError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook.sheets_metadata().to_vec();
    let shown = sheets.iter().filter(|sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    });
    shown.map(|sheet| read_worksheet(&mut workbook, &sheet.name)).collect()
}

fn read_worksheet(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<Grid, FormatError> {
    let mut formulas = None;
    // A program may save a formula with no value. It must not pass for a blank, so that takes a second pass.
    loop {
        let (mut grid, mut has_blanks) = (Grid::named(name), false);
        let mut cells = workbook.worksheet_cells_reader(name)?;
        let formats = cells.styles().iter().map(|style| style.number_format.as_ref());
        let percents: Vec<bool> = formats
            .map(|format| format.is_some_and(|format| shows_percent(&format.format_code)))
            .collect();
        while let Some((cell, style)) = cells.next_cell_with_style_id()? {
            let (row, column) = cell.get_position();
            let formula = || {
                formulas
                    .as_ref()
                    .and_then(|all: &HashMap<_, String>| all.get(&(row, column)).cloned())
            };
            let text =
                text_of(cell.get_value(), percents.get(style) == Some(&true)).or_else(formula);
            has_blanks |= text.is_none();
            grid.set(u64::from(row) + 1, column as usize, &text.unwrap_or_default())?;
        }
        drop(cells);
        if !has_blanks || formulas.is_some() {
            return Ok(grid);
        }
        let (mut cells, found) =
            (workbook.worksheet_cells_reader(name)?, formulas.insert(HashMap::default()));
        while let Some(cell) = cells.next_formula()? {
            found.extend(
                Some(cell)
                    .filter(|cell| !cell.get_value().is_empty())
                    .map(|cell| (cell.get_position(), format!("={}", cell.get_value()))),
            );
        }
        if found.is_empty() {
            return Ok(grid);
        }
    }
}

/// A quoted or escaped sign is only shown, and does not scale the number.
fn shows_percent(format: &str) -> bool {
    format.split('"').step_by(2).any(|bare| bare.replace("\\%", "").contains('%'))
}

fn text_of(value: &DataRef<'_>, is_percent: bool) -> Option<String> {
    let number = |number: f64| {
        if is_percent { number_text(number * 100.0) + "%" } else { number_text(number) }
    };
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(whole) => number(*whole as f64),
        DataRef::Float(value) => number(*value),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(time) if time.is_duration() || !(2.0..3e6).contains(&time.as_f64()) => {
            span_text(time.as_f64() * 86_400.0)
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => error.to_string(),
    })
}
