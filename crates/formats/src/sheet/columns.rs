//! Finds the header of a sheet, and what each column is.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::grid::Grid;
use crate::FormatError;
use crate::table::MOST_TITLE_ROWS;

/// What a column says of each test.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Field {
    /// Its name, which is its id.
    Name,
    /// The number or key by which others may refer to it.
    Number,
    /// How long it takes.
    Time,
    /// How often it fails.
    Rate,
    /// What must run before it.
    Prerequisites,
    /// Whether what it tests has changed lately.
    Updated,
    /// Its verdict in this run.
    Result,
    /// How long it took in this run.
    ActualTime,
}

/// Headings without spaces and punctuation, the likeliest first. Those after the bar often head
/// something else, and count only if some cell below can be read.
const HEADINGS: [(Field, &str); 8] = [
    (
        Field::Name,
        "testcasename testname testcasetitle testtitle name title testcase testcases test tests casename case scenario testscenario summary | description testdescription",
    ),
    (
        Field::Number,
        "# no nr num number № testcaseid testid tcid caseid id key issuekey testcase# test# tc# testcaseno testno testnumber testcasenumber sno slno srno |",
    ),
    (
        Field::Time,
        "exectime executiontime duration runtime testtime testduration timeestimate estimate seconds minutes hours time | effort",
    ),
    (
        Field::Rate,
        "failurerate failrate failureprobability failureratio failurechance failurelikelihood probabilityoffailure failure% fail% failures% failed% %failed %fail %failure %failures failurepercent failurepercentage defectrate errorrate rate |",
    ),
    (
        Field::Prerequisites,
        "prerequisite prerequisites prerequisitetestcase prerequisitetestcases prerequisitetest prerequisitetests prereq prereqs dependson dependencies dependency requires needs runafter predecessor predecessors | precondition preconditions after blockedby",
    ),
    (
        Field::Updated,
        "recentlyupdated recentlychanged recentlymodified updatedrecently changedrecently | updated changed modified",
    ),
    (
        Field::Result,
        "result testresult outcome verdict passfail executionresult executionstatus | status teststatus actualresult lastresult laststatus",
    ),
    (Field::ActualTime, "actualtime actualduration timetaken timespent elapsed elapsedtime |"),
];
const QUALIFIERS: [&str; 8] =
    ["avg", "average", "mean", "est", "estimated", "planned", "historical", "past"];
const UNITS: [(Unit, &[&str]); 6] = [
    (Unit::Milliseconds, &["ms", "msec", "milliseconds"]),
    (Unit::Seconds, &["s", "sec", "secs", "seconds"]),
    (Unit::Minutes, &["m", "min", "mins", "minutes", "mmss"]),
    (Unit::Hours, &["h", "hr", "hrs", "hours", "hhmm", "hmm"]),
    (Unit::Percent, &["%", "percent", "pct", "0100"]),
    (Unit::Fraction, &["fraction", "01"]),
];

/// What the bare numbers of a column count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Percent,
    Fraction,
    /// The heading has a remark that may be a unit.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub(super) place: usize,
    pub(super) unit: Option<Unit>,
    /// Whether its heading may mean something else.
    pub(super) is_doubtful: bool,
    /// How far down its heading is in the list.
    rank: usize,
}

impl Column {
    pub(super) fn at(place: usize) -> Self {
        Self { place, unit: None, is_doubtful: false, rank: 0 }
    }
}

#[derive(Debug, Default)]
pub(super) struct Header {
    pub(super) row: usize,
    pub(super) columns: BTreeMap<Field, Column>,
    /// A heading that two columns have.
    repeated: Option<usize>,
}

/// A heading without its case, spaces and punctuation.
pub(super) fn plain(heading: &str) -> String {
    heading
        .to_lowercase()
        .chars()
        .filter(|letter| letter.is_alphanumeric() || "#%№".contains(*letter))
        .collect()
}

fn unit_named(word: &str) -> Option<Unit> {
    let word = plain(word);
    let named =
        |word: &str| UNITS.iter().find(|(_, names)| names.contains(&word)).map(|(unit, _)| *unit);
    named(&word).or_else(|| named(word.strip_prefix("in")?))
}

/// The heading without words such as `average` and without its unit; and that unit.
fn split_unit(heading: &str) -> (String, Option<Unit>) {
    let (name, remark) = heading
        .split_once(['(', '['])
        .map_or((heading, None), |(name, remark)| (name, Some(remark)));
    let name = name.replace('%', " % ");
    let mut words: Vec<String> = name
        .split([' ', '_', '/', ',', '\n', '\u{a0}'])
        .map(plain)
        .filter(|word| !word.is_empty())
        .collect();
    if words == ["est"] {
        words[0] = "estimate".into();
    }
    words.retain(|word| !QUALIFIERS.contains(&word.as_str()));
    let last = words.last().and_then(|word| unit_named(word));
    if last.is_some() && words.len() > 1 {
        words.pop();
        words.pop_if(|word| word == "in");
    }
    let signed = heading.contains('%').then_some(Unit::Percent);
    let remark = remark.filter(|remark| {
        !QUALIFIERS.contains(&plain(remark).as_str()) && plain(remark) != "hhmmss"
    });
    (
        words.concat(),
        signed.or(last).or(remark.map(|remark| unit_named(remark).unwrap_or(Unit::Unknown))),
    )
}

/// How well a heading names a field: its rank, and whether it is doubtful. A misspelt one is.
fn fit(known: &str, names: [&str; 2]) -> Option<(usize, bool)> {
    let known = || known.split(' ').enumerate();
    let bar = known().position(|(_, word)| word == "|")?;
    let exact = known().find(|(_, word)| names.contains(word)).map(|(rank, _)| (rank, rank > bar));
    let is_near = |word: &str| {
        word.len() > 10
            && word.len().abs_diff(names[1].len()) < 2
            && strsim::damerau_levenshtein(word, names[1]) < 2
    };
    exact.or_else(|| known().any(|(_, word)| is_near(word)).then_some((usize::MAX, true)))
}

impl Header {
    /// Of the first rows, the one that names the most fields. `mapped` has the user's own headings.
    pub(super) fn find(grid: &Grid, mapped: &BTreeMap<Field, String>) -> Self {
        let headers = (0..grid.height().min(MOST_TITLE_ROWS))
            .rev()
            .map(|row| Self::of_row(grid, row, mapped));
        headers.max_by_key(Self::score).unwrap_or_default()
    }

    fn of_row(grid: &Grid, row: usize, mapped: &BTreeMap<Field, String>) -> Self {
        let mut header = Self { row, ..Self::default() };
        for (place, heading) in
            grid.cells(row).enumerate().filter(|(_, cell)| (1..100).contains(&cell.len()))
        {
            let (whole, (name, unit)) = (plain(heading), split_unit(heading));
            let own = mapped
                .iter()
                .find(|(_, own)| !own.is_empty() && [&whole, &name].contains(&&plain(own)));
            let usual = HEADINGS.iter().filter(|(field, _)| !mapped.contains_key(field));
            let usual =
                usual.filter_map(|(field, known)| Some((*field, fit(known, [&whole, &name])?)));
            let best = own
                .map(|(field, _)| (*field, (0, false)))
                .or_else(|| usual.min_by_key(|(_, fit)| *fit));
            let Some((field, (rank, is_doubtful))) = best else { continue };
            match header.columns.get(&field) {
                Some(other) if other.rank < rank => {}
                Some(other) if other.rank == rank => {
                    header.repeated = (!is_doubtful).then_some(place).or(header.repeated);
                }
                _ => _ = header.columns.insert(field, Column { place, unit, is_doubtful, rank }),
            }
        }
        header
    }

    pub(super) fn score(&self) -> usize {
        self.columns.len()
    }

    /// The column that names the tests.
    pub(super) fn names(&self) -> Option<Column> {
        self.columns.get(&Field::Name).or(self.columns.get(&Field::Number)).copied()
    }

    pub(super) fn check(
        &self,
        grid: &Grid,
        mapped: &BTreeMap<Field, String>,
    ) -> Result<(), FormatError> {
        let mapping =
            "in failfirst.toml, under [sheet.columns], map headings as in name = \"Titel\"";
        let missing = mapped.iter().find(|(field, own)| {
            **field != Field::Result
                && **field != Field::ActualTime
                && !own.is_empty()
                && !self.columns.contains_key(field)
        });
        if grid.height() == 0 {
            Err(FormatError::here("the sheet is empty")
                .help("list the tests under a heading such as `Test case`"))
        } else if let Some((_, own)) = missing {
            Err(grid
                .error(self.row, format!("no column is headed `{own}`"))
                .help("correct [sheet.columns] in failfirst.toml"))
        } else if self.names().is_none() {
            Err(grid
                .error(self.row, "no heading says which column names the tests")
                .help(format!("head it `Test case`; or, {mapping}")))
        } else if let Some(place) = self.repeated {
            Err(grid
                .error(self.row, format!("two columns are headed `{}`", grid.cell(self.row, place)))
                .help("rename or remove one"))
        } else {
            Ok(())
        }
    }
}
