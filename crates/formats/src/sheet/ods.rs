//! The worksheets of an ods file. The library that reads xlsx loses here whether 0.2 is 20%.

use super::grid::{Grid, number_text, span_text};
use crate::FormatError;
use crate::limits::Limit;
use crate::number::span_seconds;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

#[derive(Default)]
struct Ods {
    grids: Vec<Grid>,
    /// The styles of hidden worksheets, and the style that is being defined.
    hidden_styles: Vec<String>,
    style: String,
    /// How many rows are above the current one.
    rows: u64,
    /// The filled cells of the current row, and the next column.
    cells: Vec<(usize, String)>,
    column: usize,
    text: String,
}

#[derive(Clone, Copy)]
enum Open {
    /// With how often it is repeated.
    Row(usize),
    /// Likewise, and whether its value is its text.
    Cell(usize, bool),
    Paragraph,
    /// A comment, a drawing or a hidden worksheet.
    Ignored,
    Other,
}

pub(super) fn read(text: &mut Text) -> Result<Vec<Grid>, FormatError> {
    let mut ods = Ods::default();
    xml::walk(text, &mut ods)?;
    Ok(ods.grids)
}

fn count(tag: Tag<'_>, attribute: &str) -> Result<usize, FormatError> {
    Ok(tag.attributes([attribute])?[0].parse::<u32>().unwrap_or(1) as usize)
}

/// The text for a cell that holds something other than text.
fn value_of(tag: Tag<'_>) -> Result<Option<String>, FormatError> {
    let names = [
        "office:value-type",
        "office:value",
        "office:time-value",
        "office:date-value",
        "office:boolean-value",
    ];
    let [kind, number, time, date, truth] = tag.attributes(names)?;
    Ok(match kind {
        "float" | "currency" => number.parse().ok().map(number_text),
        "percentage" => number.parse().ok().map(|share: f64| number_text(share * 100.0) + "%"),
        "time" => span_seconds(time).map(span_text),
        "date" => Some(date.trim_end_matches("T00:00:00").replace('T', " ")),
        "boolean" => Some(truth.to_uppercase()),
        _ => None,
    })
}

impl Visitor for Ods {
    type Open = Open;
    const TEXT_IN: &[&str] = &["p", "span", "a"];

    fn enter(&mut self, tag: Tag<'_>, parent: Option<Open>) -> Result<Open, FormatError> {
        match (tag.name(), parent.unwrap_or(Open::Other)) {
            ("p", Open::Cell(_, true)) => {
                self.text.extend((!self.text.is_empty()).then_some('\n'));
                return Ok(Open::Paragraph);
            }
            ("annotation", _) | (_, Open::Ignored | Open::Cell(..)) => return Ok(Open::Ignored),
            (name, Open::Paragraph) => {
                match name {
                    "s" => {
                        self.text.extend(std::iter::repeat_n(' ', count(tag, "text:c")?.min(100)));
                    }
                    "tab" => self.text.push('\t'),
                    "line-break" => self.text.push('\n'),
                    _ => {}
                }
                return Ok(Open::Paragraph);
            }
            ("table-cell" | "covered-table-cell", Open::Row(_)) => {
                self.text = value_of(tag)?.unwrap_or_default();
                return Ok(Open::Cell(
                    count(tag, "table:number-columns-repeated")?,
                    self.text.is_empty(),
                ));
            }
            ("table-row", _) => return Ok(Open::Row(count(tag, "table:number-rows-repeated")?)),
            ("table", _) => {
                let [name, style] = tag.attributes(["table:name", "table:style-name"])?;
                if self.hidden_styles.iter().any(|hidden| *hidden == style) {
                    return Ok(Open::Ignored);
                }
                self.grids.push(Grid::named(name));
                self.rows = 0;
            }
            ("style", _) => self.style = tag.attributes(["style:name"])?[0].to_string(),
            ("table-properties", _) if tag.attributes(["table:display"])?[0] == "false" => {
                self.hidden_styles.push(self.style.clone());
            }
            _ => {}
        }
        Ok(Open::Other)
    }

    fn text(&mut self, open: Open, text: &str) {
        self.text.extend(matches!(open, Open::Paragraph).then_some(text));
    }

    fn leave(&mut self, open: Open) -> Result<(), FormatError> {
        match open {
            Open::Cell(repeats, _) => {
                let columns = self.column..self.column + repeats;
                self.column = columns.end;
                if !self.text.trim().is_empty() {
                    Limit::Cells.check(columns.end.saturating_mul(self.text.len().max(100)))?;
                    self.cells.extend(columns.map(|column| (column, self.text.clone())));
                }
            }
            Open::Row(repeats) => {
                let numbers = self.rows + 1..=self.rows + repeats as u64;
                (self.rows, self.column) = (*numbers.end(), 0);
                if let Some(grid) = self.grids.last_mut().filter(|_| !self.cells.is_empty()) {
                    Limit::Cells.check(repeats.saturating_mul(self.cells.len()))?;
                    for number in numbers {
                        self.cells
                            .iter()
                            .try_for_each(|(column, text)| grid.set(number, *column, text))?;
                    }
                }
                self.cells.clear();
            }
            _ => {}
        }
        Ok(())
    }
}
