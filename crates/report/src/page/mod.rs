//! A report, which can be written as one HTML file or as Markdown.

mod html;
mod markdown;

use serde::Serialize;

use crate::Figure;

/// A part of a report. All text in it is plain.
#[derive(Clone, Debug)]
pub enum Block {
    /// The start of a section.
    Heading(String),
    /// A paragraph.
    Text(String),
    /// One that stands out.
    Conclusion(String),
    /// Figures, each with what it means.
    Headlines(Vec<(String, String)>),
    /// Rows, the first of which is the head.
    Table(Vec<Vec<String>>),
    /// Pictures, side by side where there is room.
    Figures(Vec<Figure>),
    /// A picture at its own size.
    Diagram(Figure),
    /// Changes to code, each with a title.
    Diffs(Vec<(String, String)>),
    /// A slider for reading named curves of the failing runs caught against the time spent.
    Budget(Vec<(String, Vec<f64>)>),
    /// A table that can be searched.
    Tests(Tests),
}

/// A list for each column, with the tests in their order.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tests {
    /// Their ids.
    pub ids: Vec<String>,
    /// Their usual durations, or -1.
    pub micros: Vec<i64>,
    /// How often each ran.
    pub runs: Vec<u32>,
    /// How often each failed.
    pub failures: Vec<u32>,
    /// The positions of the flaky ones.
    pub flaky: Vec<usize>,
    /// A letter for each recent run: `p`assed, `f`ailed, passed on a `r`etry, `s`kipped, or `-`.
    pub histories: Vec<String>,
    /// Why each stands where it does.
    pub reasons: Vec<String>,
}

/// A report.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// What it is about.
    pub title: String,
    /// Its parts.
    pub blocks: Vec<Block>,
}

impl Page {
    /// All its pictures.
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.blocks.iter().flat_map(|block| match block {
            Block::Figures(all) => &all[..],
            Block::Diagram(one) => std::slice::from_ref(one),
            _ => &[],
        })
    }
}

/// For each column of a table, whether it holds figures and not words.
pub fn numeric_columns(rows: &[Vec<String>]) -> Vec<bool> {
    let is_figure = |cell: &String| {
        cell.len() < 18
            && cell
                .chars()
                .next()
                .is_none_or(|first| first.is_ascii_digit() || "-<".contains(first))
    };
    let columns = 0..rows.first().map_or(0, Vec::len);
    columns
        .map(|column| {
            column > 0 && rows[1..].iter().filter_map(|row| row.get(column)).all(is_figure)
        })
        .collect()
}
