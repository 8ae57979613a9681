//! Test plans in CSV, TSV, xlsx or ods, as people keep them.

mod columns;
mod grid;
mod needs;
mod ods;
mod values;
mod workbook;
mod write;

use std::collections::BTreeMap;
use std::ops::Range;

use failfirst_core::{Catalog, TestId, TestName};
use serde::Deserialize;

pub use self::columns::Field;
use self::columns::{Header, plain};
use self::grid::Grid;
pub(crate) use self::write::write_csv;
pub use self::write::{Layout, Step, write_plan, write_rows};
use crate::table::{DELIMITERS, MOST_TITLE_ROWS};
use crate::{FormatError, Input, Kind};

/// The unit of times that have none.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum TimeUnit {
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
}

/// The unit of failure rates that have no percent sign.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum RateUnit {
    /// From 0 to 100.
    Percent,
    /// From 0 to 1.
    Fraction,
}

/// What the user has said about their sheets.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The worksheet that has the tests.
    pub worksheet: Option<String>,
    /// For a column whose heading does not say.
    pub time_unit: Option<TimeUnit>,
    /// Likewise.
    pub rate_unit: Option<RateUnit>,
    /// Headings in place of the usual ones; an empty one turns a field off.
    pub columns: BTreeMap<Field, String>,
}

/// A sheet with its tests found. Other columns are read when they are asked for.
#[derive(Debug)]
pub struct Sheet {
    /// The tests, from top to bottom.
    pub tests: Catalog,
    file: String,
    settings: Settings,
    grid: Grid,
    header: Header,
    /// The rows of each test: its own, and any below it that only go on with its steps.
    rows: Vec<Range<usize>>,
    /// In a plan that failfirst wrote, the rows on which a test runs again.
    reruns: Vec<(TestId, usize)>,
}

/// The delimiter under which the top of the text has the best header, and that header's score.
fn best_delimiter(text: &str, settings: &Settings) -> (u8, usize) {
    let score = |delimiter| {
        let top = Grid::of_csv(text, delimiter, MOST_TITLE_ROWS).unwrap_or_default();
        let header = Header::find(&top, &settings.columns);
        (header.score(), if top.height() > 0 { top.width(header.row) } else { 0 })
    };
    let scored = DELIMITERS.into_iter().rev().map(|delimiter| (delimiter, score(delimiter)));
    scored
        .max_by_key(|(_, score)| *score)
        .map_or((b',', 0), |(delimiter, (score, _))| (delimiter, score))
}

impl Sheet {
    /// Whether a file is a sheet, and not a list or a matrix.
    pub fn is_in(input: &Input, settings: &Settings) -> bool {
        if !matches!(input.kind(), Kind::Matrix | Kind::Unknown) {
            return *input.kind() == Kind::Workbook;
        }
        let name = input.name().to_lowercase();
        let is_named_so =
            [".csv", ".tsv"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending));
        let sample = input.sample();
        // One with headings that are all unknown must not pass for a list of odd ids.
        let has_columns = |delimiter: char| {
            let lines = sample.lines().filter(|line| !line.trim().is_empty()).take(MOST_TITLE_ROWS);
            let is_row = |line: &&str| {
                line.matches(delimiter).count() > usize::from(!is_named_so)
                    && !line.contains("::")
                    && !line.ends_with([')', ']'])
            };
            2 * lines.clone().filter(is_row).count() > lines.count()
        };
        best_delimiter(&sample, settings).1 > usize::from(!is_named_so)
            || has_columns(',')
            || has_columns(';')
            || is_named_so && has_columns('\t')
    }

    /// Finds the tests.
    pub fn read(input: Input, settings: &Settings) -> Result<Self, FormatError> {
        let file = input.name().to_owned();
        let read = || {
            let grid = if *input.kind() == Kind::Workbook {
                choose_worksheet(workbook::read(input)?, settings)?
            } else {
                let text = input.into_text()?;
                Grid::of_csv(&text, best_delimiter(&text, settings).0, usize::MAX)?
            };
            let header = Header::find(&grid, &settings.columns);
            header.check(&grid, &settings.columns)?;
            let (file, settings) = (file.clone(), settings.clone());
            let mut sheet = Self {
                tests: Catalog::default(),
                file,
                settings,
                grid,
                header,
                rows: Vec::new(),
                reruns: Vec::new(),
            };
            sheet.find_rows()?;
            sheet.name_tests().map(|()| sheet)
        };
        read().map_err(|error| error.of(&file))
    }

    fn find_rows(&mut self) -> Result<(), FormatError> {
        let (grid, header) = (&self.grid, &self.header);
        let names = header.names().map_or(0, |column| column.place);
        for row in header.row + 1..grid.height() {
            let (name, first) = (
                grid.cell(row, names),
                grid.cells(row).find(|cell| !cell.is_empty()).unwrap_or_default(),
            );
            let is_total = first.len() < 16
                && match &*plain(first) {
                    "subtotal" | "grandtotal" => {
                        name.is_empty() || name == first && grid.width(row) <= names + 2
                    }
                    // Either could also be the name of a test.
                    "total" | "totals" | "sum" => {
                        name.is_empty()
                            || name == first
                                && row + 1 == grid.height()
                                && !first.eq_ignore_ascii_case("sum")
                    }
                    _ => false,
                };
            let is_section = name.is_empty() && grid.width(row) == 1;
            if is_total
                || is_section
                || name == grid.cell(header.row, names)
                    && grid.cells(row).eq(grid.cells(header.row))
            {
                continue;
            }
            if grid.delimiter.is_some() && grid.width(row) > grid.width(header.row) {
                let problem = format!(
                    "the row has {} cells, and the header {}",
                    grid.width(row),
                    grid.width(header.row)
                );
                return Err(grid.error(row, problem).help("put quotes around a cell that holds the delimiter, or give each column a heading"));
            } else if !name.is_empty() {
                self.rows.push(row..row + 1);
                continue;
            }
            let described =
                [Field::Time, Field::Rate].iter().filter_map(|field| header.columns.get(field));
            if described.into_iter().any(|column| !grid.cell(row, column.place).is_empty()) {
                return Err(grid
                    .error(row, "this row has no test name")
                    .help("name the test or, if the row adds up the others, write `Total`"));
            }
            self.rows.last_mut().into_iter().for_each(|rows| rows.end = row + 1);
        }
        if self.rows.is_empty() {
            return Err(grid
                .error(header.row, "there are no tests below the header")
                .help("write one test a row"));
        }
        Ok(())
    }

    /// Tests of one name are told apart by their numbers.
    fn name_tests(&mut self) -> Result<(), FormatError> {
        let names = self.header.names().map_or(0, |column| column.place);
        let name = |rows: &Range<usize>| values::one_spaced(self.grid.cell(rows.start, names));
        self.rows.iter().for_each(|rows| _ = self.tests.intern(TestName::new(&name(rows))));
        if self.tests.len() == self.rows.len() {
            return Ok(());
        }
        let (plain_names, all_rows) =
            (std::mem::take(&mut self.tests), std::mem::take(&mut self.rows));
        let mut numbers = vec![foldhash::HashSet::default(); plain_names.len()];
        let namesake = |rows: &Range<usize>| plain_names.find(&name(rows)).map_or(0, TestId::index);
        let number = |rows: &Range<usize>| {
            self.header
                .columns
                .get(&Field::Number)
                .map_or("", |column| self.grid.cell(rows.start, column.place))
        };
        all_rows.iter().for_each(|rows| _ = numbers[namesake(rows)].insert(number(rows)));
        let is_plan = self.plan_columns().is_some();
        for rows in all_rows {
            let is_shared = numbers[namesake(&rows)].len() > 1;
            let id = if is_shared {
                format!("{} [{}]", name(&rows), number(&rows)).into()
            } else {
                name(&rows)
            };
            let test = self.tests.intern(TestName::new(&id));
            match self.rows.get(test.index()) {
                None => self.rows.push(rows),
                Some(_) if is_plan => self.reruns.push((test, rows.start)),
                Some(first) => {
                    let problem = format!("`{id}` is also on {}", self.grid.place(first.start));
                    return Err(self
                        .grid
                        .error(rows.start, problem)
                        .help("remove or rename one, or give each its own number"));
                }
            }
        }
        Ok(())
    }

    /// The columns that failfirst added, if it wrote this sheet.
    fn plan_columns(&self) -> Option<Range<usize>> {
        let headings: Vec<String> = self.grid.cells(self.header.row).map(plain).collect();
        let are_ours = |three: &[String]| {
            three
                .iter()
                .zip(["rank", "priority", "reason"])
                .all(|(heading, ours)| heading.trim_end_matches("failfirst") == ours)
        };
        headings.windows(3).rposition(are_ours).map(|first| first..first + 3)
    }

    /// The heading of each field that is read.
    pub fn headings(&self) -> BTreeMap<Field, &str> {
        let read =
            self.header.columns.keys().filter_map(|&field| Some((field, self.column(field)?)));
        read.map(|(field, column)| (field, self.grid.cell(self.header.row, column.place))).collect()
    }

    /// The headings of the columns that are only carried along.
    pub fn other_headings(&self) -> Vec<&str> {
        let (read, ours) = (self.headings(), self.plan_columns().unwrap_or_default());
        let all = self.grid.cells(self.header.row).enumerate();
        all.filter(|(place, heading)| {
            !heading.is_empty()
                && !ours.contains(place)
                && !read.values().any(|read| read == heading)
        })
        .map(|(_, heading)| heading)
        .collect()
    }
}

fn choose_worksheet(mut grids: Vec<Grid>, settings: &Settings) -> Result<Grid, FormatError> {
    let listed = |grids: &[Grid]| {
        grids.iter().map(|grid| format!("`{}`", grid.name)).collect::<Vec<_>>().join(", ")
    };
    if let Some(wanted) = &settings.worksheet {
        let place = grids
            .iter()
            .position(|grid| grid.name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let missing = || {
            FormatError::here(format!("it has no worksheet `{wanted}`"))
                .help(format!("it has {}", listed(&grids)))
        };
        let place = place.ok_or_else(missing)?;
        return Ok(grids.swap_remove(place));
    }
    // A cover or a legend has a heading or two at most.
    let score = |grid: &Grid| {
        let header = Header::find(grid, &settings.columns);
        (header.row + 1 < grid.height(), header.names().is_some(), header.score().min(3))
    };
    let best = grids.iter().map(score).max().unwrap_or_default();
    grids.retain(|grid| score(grid) == best);
    if grids.len() > 1 && best.1 {
        return Err(FormatError::here(format!(
            "several worksheets list tests: {}",
            listed(&grids)
        ))
        .help("choose one with --worksheet NAME"));
    }
    Ok(grids.into_iter().next().unwrap_or_default())
}
