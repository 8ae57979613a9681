//! What is likely a mistake in a chart.

use super::needs::Needs;
use super::witness::Finder;
use crate::chart::{Chart, Kind, Trigger};
use crate::solve::{Case, Prover};
use crate::{Criterion, Goal};

/// Past so many, pairs of transitions are not looked at.
const MOST_PAIRS: usize = 10_000;

/// The findings, in words.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// States that are proved never to be entered.
    pub unreachable: Vec<String>,
    /// Pairs of transitions from one state that the same step may enable both of.
    pub conflicting: Vec<String>,
}

impl Chart {
    /// Looks for states that are never entered, and guards that do not rule one another out.
    pub fn check(&self) -> Findings {
        let goal = Goal { criterion: Criterion::States, most_steps: None, is_unlimited: true };
        let Ok(needs) = Needs::new(self, goal) else { return Findings::default() };
        let (unreachable, samples) = Finder::impossible(self, &needs);
        let are_rivals = |&(first, second): &(usize, usize)| {
            let (first, second) = (&self.transitions[first], &self.transitions[second]);
            let shares_trigger = match (&first.trigger, &second.trigger) {
                (Trigger::Events(_, first), Trigger::Events(_, second)) => {
                    first.iter().any(|event| second.contains(event))
                }
                (first, second) => first == second,
            };
            // One with no guard, after one that has, is the way that is left.
            shares_trigger
                && (second.guard.is_some() || first.guard.is_none())
                && first.awaits_completion == second.awaits_completion
        };
        let branching = self
            .vertices
            .iter()
            .filter(|vertex| vertex.kind != Kind::Fork)
            .map(|vertex| &vertex.exits);
        let pairs = branching.flat_map(|exits| {
            (0..exits.len())
                .flat_map(move |second| (0..second).map(move |first| (exits[first], exits[second])))
        });
        let mut pairs: Vec<_> = pairs.filter(are_rivals).take(MOST_PAIRS).collect();
        if !pairs.is_empty() {
            let mut prover = Prover::new(self, &Prover::facts(self, &samples), &Case::default());
            pairs.retain(|&(first, second)| prover.may_hold_together(self, [first, second]));
        }
        Findings {
            unreachable: unreachable.into_iter().map(|need| needs.describe(need)).collect(),
            conflicting: pairs
                .into_iter()
                .map(|(first, second)| {
                    format!("{} and {}", self.describe(first), self.describe(second))
                })
                .collect(),
        }
    }
}
