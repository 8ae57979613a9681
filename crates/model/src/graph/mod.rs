//! A labelled transition system.

mod circulation;
mod cover;
mod paths;
mod postman;
mod prefixes;
mod prime;
mod random;
mod routes;
mod tour;

use std::collections::BTreeSet;

pub use self::cover::{Missed, Walks};
pub(crate) use self::prefixes::Prefixes;
pub use self::prime::prime_paths;
pub use self::random::Shape;
use self::routes::Routes;
use crate::Findings;

/// A state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// No other has the same.
    pub name: String,
    /// Whether a path may end here though it could go on.
    pub is_final: bool,
}

/// A transition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Edge {
    /// The number of its source.
    pub from: usize,
    /// The number of its target.
    pub to: usize,
    /// What makes it happen.
    pub input: String,
    /// What is then to be seen, if anything.
    pub output: String,
}

/// States and transitions, by number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    /// The states.
    pub nodes: Vec<Node>,
    /// The transitions.
    pub edges: Vec<Edge>,
    /// The state in which every test starts.
    pub initial: usize,
}

impl Edge {
    /// As `input/output`.
    pub fn label(&self) -> String {
        if self.output.is_empty() {
            self.input.clone()
        } else {
            format!("{}/{}", self.input, self.output)
        }
    }
}

impl Graph {
    pub(crate) fn routes(&self) -> Routes {
        Routes::new(
            self.nodes.len(),
            self.edges.iter().map(|edge| (edge.from, edge.to)).collect(),
            self.initial,
        )
    }

    /// For each state, how many transitions enter it and how many leave it.
    pub fn degrees(&self) -> Vec<(u32, u32)> {
        let mut degrees = vec![(0, 0); self.nodes.len()];
        for edge in &self.edges {
            degrees[edge.to].0 += 1;
            degrees[edge.from].1 += 1;
        }
        degrees
    }

    /// The states that no path reaches, and the transitions that share their source and input with an earlier one.
    pub fn check(&self) -> Findings {
        let (routes, mut seen) = (self.routes(), foldhash::HashSet::default());
        let unreachable =
            self.nodes.iter().enumerate().filter(|&(node, _)| routes.distance(node).is_none());
        let rivals =
            self.edges.iter().enumerate().filter(|(_, edge)| {
                !edge.input.is_empty() && !seen.insert((edge.from, &edge.input))
            });
        Findings {
            unreachable: unreachable.map(|(_, node)| node.name.clone()).collect(),
            conflicting: rivals.map(|(number, _)| self.describe(number)).collect(),
        }
    }

    /// The transitions that an event can take from any of these states. It is an input or a whole label.
    pub fn enabled(&self, active: &BTreeSet<usize>, event: &str) -> Vec<usize> {
        let is_enabled = |edge: &Edge| {
            active.contains(&edge.from) && (edge.input == event || edge.label() == event)
        };
        (0..self.edges.len()).filter(|&number| is_enabled(&self.edges[number])).collect()
    }

    /// Such as `idle --start/beep--> busy`.
    pub fn describe(&self, edge: usize) -> String {
        self.describe_path(self.edges[edge].from, &[edge])
    }

    /// The same for a state and the transitions that follow it.
    pub fn describe_path(&self, start: usize, edges: &[usize]) -> String {
        let step = |edge: &Edge| format!(" --{}--> {}", edge.label(), self.nodes[edge.to].name);
        let steps = edges.iter().map(|&edge| step(&self.edges[edge]));
        [self.nodes[start].name.clone()].into_iter().chain(steps).collect()
    }
}
