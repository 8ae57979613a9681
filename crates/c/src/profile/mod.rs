//! What each test covers, by six criteria.

mod automaton;
mod evaluation;
mod flow;
mod graph;
mod instrument;
mod pairs;

use failfirst_core::{Matrix, Runs, TestName};
use foldhash::HashMap;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

pub use self::instrument::FlowGraph;
pub(crate) use self::instrument::Instrumented;
use self::instrument::Legend;
use crate::compiler::{Remark, Task};
use crate::workspace::{Built, Failure, Limits, Setup, Workspace};
use crate::{Error, Progress};

/// What is to be covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Criterion {
    /// Those with code.
    Lines,
    /// Basic blocks.
    Blocks,
    /// From block to block.
    Edges,
    /// A definition of a variable, and a use that it reaches.
    DefUse,
    /// Two edges in a row.
    EdgePairs,
    /// Simple paths that lie in no longer one.
    PrimePaths,
}

impl Criterion {
    /// Each, after its name.
    pub const ALL: [(&str, Self); 6] = [
        ("lines", Self::Lines),
        ("blocks", Self::Blocks),
        ("edges", Self::Edges),
        ("def-use", Self::DefUse),
        ("edge-pairs", Self::EdgePairs),
        ("prime-paths", Self::PrimePaths),
    ];
}

/// What the tests covered.
#[derive(Debug)]
pub struct Profile {
    /// In the order of [`Criterion::ALL`]. Each has every element, covered or not.
    pub matrices: [Matrix; 6],
    /// The functions.
    pub graphs: Vec<FlowGraph>,
    /// What was left out.
    pub remarks: Vec<Remark>,
    /// The tests that failed or crashed. What they ran until then counts.
    pub failures: Vec<Failure>,
}

/// The elements of all units. A function that is compiled into several has its elements once.
#[derive(Default)]
struct Names([IndexSet<String, foldhash::fast::RandomState>; 6]);

impl Names {
    fn add(&mut self, criterion: Criterion, name: String) -> (usize, u32) {
        (criterion as usize, self.0[criterion as usize].insert_full(name).0 as u32)
    }
}

/// Builds the project with probes, and runs each test. A function with over `most_paths` prime paths is
/// tracked by the other criteria only.
pub fn profile(
    setup: &Setup<'_>,
    most_paths: usize,
    progress: &dyn Progress,
) -> Result<Profile, Error> {
    let workspace = Workspace::new(setup, Task::Profile { most_paths }, progress)?;
    let Built { mut units, remarks, .. } = workspace.build::<Legend>(progress)?;
    let tests = workspace.tests()?;
    progress.begin("tests run", Some(tests.len()));
    let keys: Vec<&str> = units.iter().map(|unit| &*unit.key).collect();
    let runs = workspace.crew().each(&tests, |sandbox, test| {
        let ran = sandbox.run(test, &Limits::default())?;
        progress.advance(1);
        Ok((ran.failure(test), sandbox.take_marks(&keys)?))
    })?;
    let (failures, marks): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
    if marks.iter().flatten().all(Vec::is_empty) {
        return Err(failures
            .into_iter()
            .flatten()
            .next()
            .map_or(Error::NotRun, Error::FailingTest));
    }

    // The keys depend on where the copy lies, and the order of the output must not.
    let mut order: Vec<usize> = (0..units.len()).collect();
    order.sort_by_key(|&unit| (&units[unit].files, &units[unit].content.graphs));
    let (mut names, mut rows) = (Names::default(), vec![<[Vec<u32>; 6]>::default(); tests.len()]);
    for number in order {
        let Legend { elements, marks: meanings, pairs, .. } = &mut units[number].content;
        let elements: Vec<_> =
            elements.drain(..).map(|(criterion, name)| names.add(criterion, name)).collect();
        pairs.required().for_each(|name| _ = names.add(Criterion::DefUse, name));
        let mut seen = HashMap::default();
        for (row, marks) in rows.iter_mut().zip(&marks) {
            for mark in marks[number].iter().map(|&mark| mark as usize) {
                let covered = meanings
                    .get(mark)
                    .into_iter()
                    .flatten()
                    .map(|&element| elements[element as usize]);
                let pair = mark.checked_sub(meanings.len()).and_then(|mark| {
                    *seen
                        .entry(mark)
                        .or_insert_with(|| Some(names.add(Criterion::DefUse, pairs.of_mark(mark)?)))
                });
                covered.chain(pair).for_each(|(criterion, element)| row[criterion].push(element));
            }
        }
    }
    let matrices = std::array::from_fn(|criterion| {
        let mut matrix = Matrix::default();
        names.0[criterion].iter().for_each(|name| _ = matrix.elements.push(name));
        for (test, row) in tests.iter().zip(&rows) {
            matrix.tests.push(TestName::new(&test.id));
            matrix.runs.push(Runs::of(&row[criterion]));
        }
        matrix
    });
    let mut graphs: Vec<FlowGraph> =
        units.into_iter().flat_map(|unit| unit.content.graphs).collect();
    graphs.sort();
    graphs.dedup();
    Ok(Profile { matrices, graphs, remarks, failures: failures.into_iter().flatten().collect() })
}
