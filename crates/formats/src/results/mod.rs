//! Reports of test results, one module a format.
//!
//! A reader streams the cases as they are written, each under the id that its runner accepts.
//! Then `repeats` decides whether cases with one id are retries or different tests.

mod cases;
mod ctrf;
mod go;
mod junit;
mod nunit;
mod repeats;
mod tap;
mod trx;
mod xunit;

use failfirst_core::{Catalog, Outcome, TestId, TestResult};
use rayon::prelude::*;

pub(crate) use self::go::is_go_event;
use self::junit::Dialect;
pub(crate) use self::tap::is_tap;
use crate::{FormatError, Input, Kind};

formats! {
    Junit "junit" "JUnit XML.",
    Trx "trx" "TRX, from `dotnet test`.",
    Nunit2 "nunit2" "NUnit 2.",
    Nunit3 "nunit3" "NUnit 3 and later.",
    Xunit "xunit.net" "xUnit.net.",
    Tap "tap" "The Test Anything Protocol.",
    Go "go-json" "`go test -json`.",
    Ctrf "ctrf" "The Common Test Report Format.",
}

/// A report: what it says of each test, and what is written in it.
#[derive(Debug, Default)]
pub struct Report {
    /// Its tests.
    pub catalog: Catalog,
    /// One result for each, in the report's order.
    pub results: Vec<TestResult>,
    /// When each result's last attempt started, in milliseconds since 1970, if nextest wrote it;
    /// empty for any other writer.
    pub starts: Vec<Option<i64>>,
    /// The message of each failure, if nextest wrote it.
    pub symptoms: foldhash::HashMap<TestId, String>,
    /// When the run started, in milliseconds since 1970.
    pub time: Option<i64>,
    /// How many files or suites failed outside any test, as when one cannot be loaded.
    pub load_errors: usize,
    /// How many results were left out because the runner only repeated them from an earlier run.
    pub replayed: usize,
    /// How many durations were left unknown because their comma is ambiguous.
    pub ambiguous_times: usize,
    /// The cases as they are written, before retries are merged.
    pub written: Written,
    /// A hash of the file's content.
    pub digest: u128,
}

impl Report {
    /// What the user should know about it.
    pub fn warnings(&self) -> impl Iterator<Item = &'static str> + use<> {
        let garbled = self.catalog.tests().any(|test| self.catalog.id(test).contains('\u{fffd}'));
        [
            (
                self.load_errors > 0,
                "part of the suite failed outside any test or never ended, so the run does not count as green",
            ),
            (self.replayed > 0, "results from Go's cache are passed over; `-count=1` turns it off"),
            (
                self.ambiguous_times > 0,
                "times such as 1,234 could have decimals or thousands, and are left unknown",
            ),
            (
                garbled,
                "some names hold \u{fffd}; check that the file is in the encoding that it declares",
            ),
        ]
        .into_iter()
        .filter_map(|(applies, warning)| applies.then_some(warning))
    }
}

/// The cases of a report.
#[derive(Debug, Default)]
pub struct Written {
    /// The outcome of each.
    outcomes: Vec<Outcome>,
    /// A hash of each one's class and name.
    names: Vec<u64>,
    /// The sum of their known durations.
    pub seconds: f64,
}

impl Written {
    /// How many there are.
    pub fn cases(&self) -> usize {
        self.outcomes.len()
    }

    /// How many have this outcome.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.outcomes.iter().filter(|&&written| written == outcome).count()
    }

    /// How many different pairs of class and name they have.
    pub fn distinct_ids(&self) -> usize {
        let mut names = self.names.clone();
        names.par_sort_unstable();
        names.dedup();
        names.len()
    }
}

/// Reads a report in one pass, holding no more of its text than one line or tag.
pub fn read(input: Input) -> Result<Report, FormatError> {
    read_as(input, Dialect::Generic)
}

/// Reads a report that nextest wrote, under whatever name the user has given it.
pub fn read_nextest(input: Input) -> Result<Report, FormatError> {
    read_as(input, Dialect::Nextest)
}

fn read_as(input: Input, dialect: Dialect) -> Result<Report, FormatError> {
    let &Kind::Results(format) = input.kind() else { return Err(input.not_results()) };
    let text = &mut input.into_stream();
    let cases = match format {
        Format::Junit => junit::read(text, dialect),
        Format::Trx => trx::read(text),
        Format::Nunit2 | Format::Nunit3 => nunit::read(text),
        Format::Xunit => xunit::read(text),
        Format::Tap => tap::read(text),
        Format::Go => go::read(text),
        Format::Ctrf => ctrf::read(text),
    }?;
    Ok(Report { digest: text.digest(), ..repeats::resolve(cases) })
}
