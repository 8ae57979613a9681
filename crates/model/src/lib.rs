//! Models of a system, and the test suites that cover them.
//!
//! A reader gives a [`Model`]: a labelled [`Graph`], or a [`Chart`] that it makes from a [`Draft`].
//! [`Model::tests`] goes through it from its start until a [`Criterion`] is met.
//!
//! ```
//! use failfirst_model::{Criterion, Edge, Goal, Graph, Model, Node};
//!
//! let node = |name: &str| Node { name: name.into(), is_final: false };
//! let edge = |from, input: &str, to| Edge { from, to, input: input.into(), output: String::new() };
//! let door = Model::Graph(Graph {
//!     nodes: vec![node("shut"), node("open")],
//!     edges: vec![edge(0, "push", 1), edge(1, "pull", 0), edge(0, "knock", 0)],
//!     initial: 0,
//! });
//! let suite = door.tests(Goal { criterion: Criterion::Edges, most_steps: None, is_unlimited: false })?;
//! assert_eq!(suite.tests.iter().map(|test| test.steps.len()).sum::<usize>(), 3);
//! # Ok::<(), failfirst_model::Explosion>(())
//! ```

mod chart;
mod cover;
mod draft;
mod explore;
mod goal;
mod graph;
mod model;
mod mutate;
mod run;
mod solve;
mod suite;

pub use chart::{Chart, Kind, ROOT, Transition, Vertex};
pub use cover::Findings;
pub use draft::{Arrow, Dialect, Draft, Place, Remark, Script};
pub use explore::{Player, Stimulus, Unknown};
pub use goal::{Criterion, Goal};
pub use graph::{Edge, Graph, Missed, Node, Shape, Walks, prime_paths};
pub use model::Model;
pub use mutate::{Campaign, Mutant, OPERATORS, Outcome, Restless, Verdict, mutants, sample};
pub use suite::{Reason, Step, Test, Tests, Unmet};

/// A model has more paths, states or mutants than can be gone through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Explosion {
    /// Those to be covered are too many to hold.
    #[error("the paths to cover have over 10 million steps in all")]
    Steps,
    /// Those of a chart, each of which takes a search, are too many.
    #[error("the paths to cover in a statechart have over 500,000 steps in all")]
    Runs,
    /// A chart has so many states that each step of a search is slow.
    #[error("the statechart has over 10,000 states")]
    States,
    /// A chart has too many mutants to hold.
    #[error("it has over a million mutants")]
    Mutants,
    /// The prime ones cannot even be counted.
    #[error("it has over 200 million simple paths to search for the prime ones")]
    Search,
}

impl Explosion {
    /// What may be spent before it is reached.
    fn allowance(self, is_lifted: bool) -> Allowance {
        let most = match self {
            Self::Steps => 10_000_000,
            Self::States => 10_000,
            Self::Runs => 500_000,
            Self::Mutants => 1_000_000,
            Self::Search => 200_000_000,
        };
        Allowance { left: if is_lifted { usize::MAX } else { most }, limit: self }
    }
}

struct Allowance {
    left: usize,
    limit: Explosion,
}

impl Allowance {
    #[inline]
    fn spend(&mut self, amount: usize) -> Result<(), Explosion> {
        self.left = self.left.checked_sub(amount).ok_or(self.limit)?;
        Ok(())
    }
}
