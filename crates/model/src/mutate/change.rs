//! One change to a chart, which can be made and taken back at no cost.

use std::mem::swap;

use crate::chart::{Action, Chart, Expr, Transition, Trigger};
use crate::run::Site;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Trigger(usize, Trigger),
    Guard(usize, Expr),
    Source(usize, usize),
    /// With which of its targets.
    Target(usize, usize, usize),
    Script(Site, Vec<Action>),
    /// A state is gone when no transition leads to it or from it.
    Removal(Vec<usize>),
}

impl Chart {
    pub(super) fn script(&self, site: Site) -> &[Action] {
        match site {
            Site::Transition(number) => &self.transitions[number].actions,
            Site::Entry(vertex) => &self.vertices[vertex].entry,
            Site::Exit(vertex) => &self.vertices[vertex].exit,
        }
    }

    /// Takes a transition out of its source's, or puts it back.
    fn toggle(&mut self, transition: usize) {
        let exits = &mut self.vertices[self.transitions[transition].source].exits;
        match exits.binary_search(&transition) {
            Ok(place) => _ = exits.remove(place),
            Err(place) => exits.insert(place, transition),
        }
        self.sign_outwards(transition);
    }

    fn sign_outwards(&mut self, transition: usize) {
        self.outwards(self.transitions[transition].source)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|vertex| self.sign(vertex));
    }

    /// Makes a change, and turns it into the one that takes it back.
    fn exchange(&mut self, change: &mut Change) {
        match change {
            Change::Trigger(number, trigger) => {
                swap(&mut self.transitions[*number].trigger, trigger);
                self.sign_outwards(*number);
            }

            Change::Guard(number, guard) => {
                self.transitions[*number].guard.iter_mut().for_each(|own| swap(own, guard));
            }
            Change::Target(number, place, target) => {
                swap(&mut self.transitions[*number].targets[*place], target);
            }
            Change::Script(Site::Transition(number), script) => {
                swap(&mut self.transitions[*number].actions, script);
            }
            Change::Script(Site::Entry(vertex), script) => {
                swap(&mut self.vertices[*vertex].entry, script);
            }
            Change::Script(Site::Exit(vertex), script) => {
                swap(&mut self.vertices[*vertex].exit, script);
            }
            Change::Removal(transitions) => {
                transitions.iter().for_each(|&number| self.toggle(number));
            }
            Change::Source(number, source) => {
                self.toggle(*number);
                swap(&mut self.transitions[*number].source, source);
                self.toggle(*number);
            }
        }
    }

    pub(super) fn with<T>(&mut self, change: &Change, look: impl FnOnce(&Self) -> T) -> T {
        let mut change = change.clone();
        self.exchange(&mut change);
        let seen = look(self);
        self.exchange(&mut change);
        seen
    }
}

impl Change {
    /// The transitions that may be taken at other times than before, as they are in the original and in the mutant.
    pub(super) fn disturbed<'a>(
        &'a self,
        charts: [&'a Chart; 2],
    ) -> impl Iterator<Item = &'a Transition> {
        let numbers = match self {
            Self::Trigger(number, _)
            | Self::Guard(number, _)
            | Self::Source(number, _)
            | Self::Target(number, ..) => std::slice::from_ref(number),
            Self::Removal(numbers) => numbers,
            Self::Script(..) => &[],
        };
        numbers.iter().flat_map(move |&number| charts.map(|chart| &chart.transitions[number]))
    }

    /// The states whose time events come at other times than before.
    pub(super) fn retimed<'a>(&'a self, charts: [&'a Chart; 2]) -> impl Iterator<Item = usize> {
        let timed = self
            .disturbed(charts)
            .filter(|transition| matches!(transition.trigger, Trigger::After(_)));
        timed
            .filter(move |_| !matches!(self, Self::Guard(..) | Self::Target(..)))
            .map(|transition| transition.source)
    }

    /// The vertices at which it takes effect.
    pub(super) fn vertices(&self, charts: [&Chart; 2]) -> Vec<usize> {
        let mut vertices: Vec<usize> = match *self {
            Self::Script(Site::Transition(number), _) => vec![charts[0].transitions[number].source],
            Self::Script(Site::Entry(vertex) | Site::Exit(vertex), _) => vec![vertex],
            _ => self.disturbed(charts).map(|transition| transition.source).collect(),
        };
        vertices.dedup();
        vertices
    }

    /// What it reads that the original may not.
    pub(super) fn code(&self) -> (Option<&Expr>, &[Action]) {
        match self {
            Self::Guard(_, guard) => (Some(guard), &[]),
            Self::Script(_, script) => (None, script),
            _ => (None, &[]),
        }
    }
}
