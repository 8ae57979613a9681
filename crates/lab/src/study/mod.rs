//! The experiments of the five papers, each with its published findings beside ours.

mod models;
mod programs;
mod sheet;
mod statecharts;

use failfirst_core::{
    Catalog, Change, History, Matrix, Prerequisites, Profile, Suite, TestId, Walk,
};
use failfirst_rank::Options;

pub use self::models::{failure_count, failure_profile, model_structure};
pub use self::programs::{Program, combinations, criteria};
pub use self::sheet::fuzzy;
pub use self::statecharts::statechart_mutation;
use crate::{Arena, Contest, Contestant, Faults, Trouble};

/// Something that a paper found.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it says.
    pub published: String,
    /// What we measure.
    pub ours: String,
    /// Whether the two agree, if they can be compared.
    pub agrees: Option<bool>,
}

/// Figures in rows, the first of which is the head.
pub type Table = Vec<Vec<String>>;

/// What a study gives.
#[derive(Clone, Debug, Default)]
pub struct Study {
    /// How it was done, and where that differs from the paper.
    pub method: String,
    /// Each with its title.
    pub tables: Vec<(String, Table)>,
    /// The paper's, beside ours.
    pub findings: Vec<Finding>,
    /// All samples.
    pub contests: Vec<Contest>,
}

/// How a study is run.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// In place of the paper's number.
    pub repeats: Option<usize>,
    /// For all that is drawn.
    pub seed: u64,
}

/// A suite that holds its own data.
#[derive(Debug, Default)]
pub struct Subject {
    name: String,
    catalog: Catalog,
    tests: Vec<TestId>,
    history: History,
    change: Change,
    coverage: Option<Profile>,
    faults: Option<Profile>,
    walks: Option<Vec<Walk>>,
}

impl Subject {
    /// The tests are those of `coverage`.
    pub fn new(
        name: &str,
        coverage: Matrix,
        faults: Option<Matrix>,
        walks: Option<Vec<Walk>>,
    ) -> Self {
        let catalog = coverage.tests.clone();
        let [coverage, faults] = [Some(coverage), faults]
            .map(|matrix| matrix.map(|matrix| Profile::new(&catalog, vec![matrix])));
        Self {
            name: name.into(),
            tests: catalog.tests().collect(),
            catalog,
            coverage,
            faults,
            walks,
            ..Self::default()
        }
    }

    fn suite(&self) -> Suite<'_> {
        let (coverage, faults, walks) =
            (self.coverage.as_ref(), self.faults.as_ref(), self.walks.as_deref());
        Suite {
            coverage,
            faults,
            walks,
            ..Suite::new(&self.tests, &self.catalog, &self.history, &self.change)
        }
    }

    fn contest(
        &self,
        techniques: &[&str],
        faults: Faults,
        repeats: usize,
        seed: u64,
    ) -> Result<Contest, Trouble> {
        // The papers' AVM starts from a shuffle.
        let options = Options { start_at_random: true, ..Options::seeded(Some(seed)) };
        Arena {
            suite: &self.suite(),
            prerequisites: &Prerequisites::default(),
            faults,
            repeats,
            options: &options,
        }
        .run(&Contestant::named(techniques))
    }
}

impl Finding {
    fn new(published: &str, ours: String, agrees: bool) -> Self {
        Self { published: published.into(), ours, agrees: Some(agrees) }
    }
}

fn mean_of(contest: &Contest, name: &str) -> f64 {
    failfirst_stats::mean(contest.entry(name).map_or(&[], |entry| &entry.samples))
}

/// Each contestant's mean under each condition.
fn means(title: &str, contests: &[Contest]) -> (String, Table) {
    let names: Vec<&str> = contests
        .iter()
        .take(1)
        .flat_map(|first| &first.entries)
        .map(|entry| &*entry.name)
        .collect();
    let row = |contest: &Contest| {
        [contest.condition.clone()]
            .into_iter()
            .chain(names.iter().map(|name| format!("{:.3}", mean_of(contest, name))))
            .collect()
    };
    let head = ["condition"].iter().chain(&names).map(ToString::to_string).collect();
    (title.into(), [head].into_iter().chain(contests.iter().map(row)).collect())
}

/// Such as `2 of 9: a, b`.
fn those(names: &[&str], all: usize) -> String {
    let listed = if names.is_empty() || names.len() == all {
        String::new()
    } else {
        format!(": {}", names.join(", "))
    };
    format!("{} of {all}{listed}", names.len())
}
