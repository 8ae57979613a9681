//! The flags that say which tests a model gives.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use failfirst_core::Matrix;
use failfirst_core::words::counted;
use failfirst_formats::model::{Document, Loaded};
use failfirst_formats::{Input, limits_are_lifted};
use failfirst_model::{Criterion, Explosion, Goal, Model, Tests};

use crate::ui::{self, Ui};

const USUAL_LOOPS: u32 = 2;
const MOST_REMARKS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Cover {
    Paths,
    States,
    Edges,
    EdgePairs,
    PrimePaths,
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct CoverArgs {
    /// What the model's tests must take [default: edges]
    #[arg(long, value_name = "CRITERION", requires = "model")]
    cover: Option<Cover>,
    /// The most steps of one of them
    #[arg(long, value_name = "N", requires = "model")]
    max_steps: Option<NonZero<usize>>,
    /// paths: how often one may take the same transition [default: 2]
    #[arg(long, value_name = "N", requires = "cover")]
    loops: Option<NonZero<u32>>,
    /// prime-paths: count parallel transitions as one
    #[arg(long, requires = "cover")]
    by_nodes: bool,
}

/// Reads the machine that is asked for, and says what of it is not interpreted.
pub(crate) fn load(files: &[PathBuf], machine: Option<&str>, ui: Ui) -> Result<Loaded> {
    let inputs = files.iter().map(|file| Input::open(file)).collect::<Result<Vec<_>, _>>()?;
    let loaded = Document::read(inputs)?.load(machine)?;
    if machine.is_none() && !loaded.others.is_empty() {
        ui.note(format!(
            "this is {}; --machine chooses another: {}",
            loaded.names.join(", "),
            loaded.others.join(", ")
        ));
    }
    loaded.remarks.iter().take(MOST_REMARKS).for_each(ui::warn);
    if let Some(more @ 1..) = loaded.remarks.len().checked_sub(MOST_REMARKS) {
        ui::warn(format!(
            "{} more of the model not interpreted; `failfirst inspect --json` lists all",
            counted(more, "piece")
        ));
    }
    Ok(loaded)
}

#[derive(Debug, clap::Args)]
pub(crate) struct ModelArgs {
    /// The model; `-` for standard input. Sequence diagrams and GraphWalker's models may be in several files
    #[arg(value_name = "FILE", required = true)]
    pub(crate) model: Vec<PathBuf>,
    /// Which of several machines [default: the largest]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
}

impl ModelArgs {
    pub(crate) fn load(&self, ui: Ui) -> Result<Loaded> {
        load(&self.model, self.machine.as_deref(), ui)
    }
}

/// What of a model its tests are taken to cover.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Elements {
    Transitions,
    DefUse,
    All,
}

impl Elements {
    pub(crate) fn matrices(self, model: &Model, suite: &Tests) -> Result<Vec<Matrix>> {
        let pairs = (self != Self::Transitions).then(|| model.def_use_matrix(suite));
        if self == Self::DefUse && pairs.iter().all(|pairs| pairs.elements.is_empty()) {
            bail!("the tests read no variable of the model, so they have no def-use pairs");
        }
        Ok((self != Self::DefUse)
            .then(|| model.transition_matrix(suite))
            .into_iter()
            .chain(pairs)
            .collect())
    }
}

impl CoverArgs {
    fn goal(&self) -> Result<Goal> {
        let criterion = match (self.cover.unwrap_or(Cover::Edges), self.loops, self.by_nodes) {
            (Cover::Paths, loops, false) => {
                Criterion::Paths(loops.map_or(USUAL_LOOPS, NonZero::get))
            }
            (Cover::States, None, false) => Criterion::States,
            (Cover::Edges, None, false) => Criterion::Edges,
            (Cover::EdgePairs, None, false) => Criterion::EdgePairs,
            (Cover::PrimePaths, None, false) => Criterion::PrimePaths,
            (Cover::PrimePaths, None, true) => Criterion::PrimeNodePaths,
            _ => bail!(
                "--loops goes only with --cover paths, and --by-nodes with --cover prime-paths"
            ),
        };
        Ok(Goal {
            criterion,
            most_steps: self.max_steps.map(NonZero::get),
            is_unlimited: limits_are_lifted(),
        })
    }

    fn refusal(&self, file: &Path, explosion: Explosion) -> anyhow::Error {
        let remedy = match (self.cover, explosion) {
            (_, Explosion::States) => "split the model",
            (Some(Cover::Paths), _) => "lower --loops or --max-steps",
            (Some(Cover::PrimePaths), Explosion::Steps | Explosion::Runs) if !self.by_nodes => {
                "try --by-nodes or --cover edge-pairs, or only --count them"
            }
            (Some(Cover::PrimePaths), _) => "try --cover edge-pairs",
            _ => "try --cover edges",
        };
        anyhow!("{}: {explosion}\nhelp: {remedy}; --no-limits goes on all the same", file.display())
    }

    pub(crate) fn count(&self, model: &Model, file: &Path) -> Result<usize> {
        model.count(self.goal()?).map_err(|explosion| self.refusal(file, explosion))
    }

    pub(crate) fn generate(&self, model: &Model, file: &Path) -> Result<Tests> {
        model.tests(self.goal()?).map_err(|explosion| self.refusal(file, explosion))
    }
}
