//! Reports of mutation testing, one module a tool.

mod cargo_mutants;
mod pit;
mod stryker;

use std::fmt::Display;

use failfirst_core::{Catalog, Elements, Matrix, Rows, TestName};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::{FormatError, Input, one_line};

formats! {
    Stryker "stryker-json" "The report schema of Stryker, which other tools write too.",
    Pit "pit" "PIT's `mutations.xml`.",
    CargoMutants "cargo-mutants" "cargo-mutants' `outcomes.json`, with the logs beside it.",
}

impl Format {
    /// How to make its tool name every test that kills a mutant.
    pub fn full_matrix_advice(self) -> &'static str {
        match self {
            Self::Stryker => {
                "run Stryker with `disableBail` on, and `coverageAnalysis` set to `perTest`"
            }
            Self::Pit => "run PIT with `fullMutationMatrix` on",
            Self::CargoMutants => {
                "run `cargo mutants -- --no-fail-fast`, and keep `log` beside outcomes.json"
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Killed,
    /// Detected, usually with no word of which test ran into the time limit.
    TimedOut,
    /// It survived, was not reached or could not be built.
    Other,
}

/// The size of a report.
#[derive(Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counts {
    /// All the mutants.
    pub mutants: usize,
    /// Those that a test failed on.
    pub killed: usize,
    /// Those that were detected by a time limit.
    pub timed_out: usize,
    /// The detected ones for which no test is named.
    pub unknown_killer: usize,
    /// The tests that are named anywhere.
    pub tests: usize,
    /// Those that kill a mutant.
    pub killing_tests: usize,
    /// The sum of the mutants that each test kills.
    pub kill_pairs: usize,
}

/// What a report says.
#[derive(Debug)]
pub struct Mutants {
    /// The tests against the mutants that have a known killer.
    pub matrix: Matrix,
    /// Its size.
    pub counts: Counts,
}

/// Reads a report.
pub fn read(input: Input, format: Format) -> Result<Mutants, FormatError> {
    let text = &mut input.into_stream();
    match format {
        Format::Stryker => stryker::read(text),
        Format::Pit => pit::read(text),
        Format::CargoMutants => cargo_mutants::read(text),
    }
}

/// Gathers the kills, mutant by mutant.
#[derive(Default)]
struct Kills {
    /// By the report's own key for a test, the start and end of each run of mutants that it kills.
    runs: IndexMap<Box<str>, Vec<u32>, RandomState>,
    mutants: Elements,
    counts: Counts,
    /// How many tests kill the current mutant, and the most that killed any.
    killers: usize,
    most_killers: usize,
}

impl Kills {
    fn test(&mut self, key: &str) -> usize {
        self.runs
            .get_index_of(key)
            .unwrap_or_else(|| self.runs.insert_full(key.into(), Vec::new()).0)
    }

    /// Notes a killer of the current mutant.
    fn kill(&mut self, key: &str) {
        let (test, mutant) = (self.test(key), self.mutants.len() as u32);
        match self.runs[test].last_mut() {
            Some(end) if *end > mutant => return,
            Some(end) if *end == mutant => *end += 1,
            _ => self.runs[test].extend([mutant, mutant + 1]),
        }
        self.killers += 1;
    }

    /// Ends the current mutant, which is at a place such as `src/cart.js:12`.
    fn end_mutant(&mut self, place: impl Display, status: Status) {
        let (counts, killers) = (&mut self.counts, std::mem::take(&mut self.killers));
        counts.mutants += 1;
        counts.killed += usize::from(status == Status::Killed);
        counts.timed_out += usize::from(status == Status::TimedOut);
        counts.unknown_killer += usize::from(status != Status::Other && killers == 0);
        counts.kill_pairs += killers;
        self.most_killers = self.most_killers.max(killers);
        if killers > 0 {
            self.mutants.push(format_args!("{place}#{}", counts.mutants));
        }
    }

    /// `name` spells the test of a key. Two tests with one name stay two.
    fn finish(self, partial: bool, name: impl Fn(&str) -> String) -> Mutants {
        let killing_tests = self.runs.values().filter(|runs| !runs.is_empty()).count();
        let counts = Counts { tests: self.runs.len(), killing_tests, ..self.counts };
        let (mut tests, mut runs) = (Catalog::default(), Rows::default());
        let mut namesakes = foldhash::HashMap::<String, usize>::default();
        for (key, kills) in self.runs {
            let name = one_line(name(&key).trim()).into_owned();
            let count = namesakes.entry(name.clone()).or_insert(1);
            let mut id = name.clone();
            while tests.find(&id).is_some() {
                *count += 1;
                id = format!("{name} #{count}");
            }
            tests.push(TestName::loose(&id));
            runs.push(kills);
        }
        Mutants { matrix: Matrix { tests, elements: self.mutants, runs, partial }, counts }
    }
}
