//! A microstep: states are left, the transitions' actions run, and states are entered.

use std::mem::take;

use super::{Deed, Logic, Mark, Signal, Site, Step, next_child, set_in};
use crate::chart::{Kind, Transition};

impl<L: Logic> Step<'_, L> {
    /// Takes the transitions that are selected.
    pub(super) fn fire(&mut self) {
        if self.runner.selected.is_empty() {
            return;
        }
        self.mark(Mark::Microstep, L::YES);
        let (mut selected, mut domains) =
            (take(&mut self.runner.selected), take(&mut self.runner.domains));
        domains.sort_unstable_by_key(|&(domain, _)| domain);
        for &history in &self.chart.histories {
            self.remember(history, &selected);
        }
        for &(domain, when) in domains.iter().rev() {
            self.leave_within(domain, when);
        }
        for &(transition, domain, when) in &selected {
            self.take(transition, domain, when);
        }
        for &(domain, when) in &domains {
            self.enter_within(domain, when);
        }
        self.runner.wanted.fill(L::NO);
        selected.clear();
        domains.clear();
        (self.runner.selected, self.runner.domains) = (selected, domains);
    }

    fn remember(&mut self, history: usize, selected: &[(usize, Option<usize>, L::Bit)]) {
        let (chart, parent) = (self.chart, self.chart.vertices[history].parent);
        // UML may leave by way of a choice, and by then the state to come back to is gone.
        let may_go_on = |transition: usize| {
            chart.transitions[transition]
                .targets
                .iter()
                .any(|&target| chart.vertices[target].kind.is_transient())
        };
        let leaves = |transition, domain| {
            chart.holds(domain, parent) && (domain != parent || may_go_on(transition))
        };
        let leaving = selected.iter().filter(|&&(transition, domain, _)| {
            domain.is_some_and(|domain| leaves(transition, domain))
        });
        let is_left = self.logic.any(leaving.map(|&(.., when)| when));
        if is_left == L::NO {
            return;
        }
        let is_in_state =
            self.logic.any(chart.states_in(parent).map(|state| self.state.bits[state]));
        let when = self.logic.and(is_left, is_in_state);
        for (bit, state) in self.remembered(history) {
            self.state.bits[bit] =
                self.logic.either(when, self.state.bits[state], self.state.bits[bit]);
        }
    }

    /// Each state that a history keeps, with the bit for it.
    fn remembered(&self, history: usize) -> Vec<(usize, usize)> {
        (self.chart.vertices[history].memory..).zip(self.chart.kept_by(history)).collect()
    }

    fn leave_within(&mut self, outer: usize, when: L::Bit) {
        let chart = self.chart;
        let next = |last| next_child::<L>(chart, &self.state.bits, outer, last);
        let (first, mut others) = (next(None), Vec::new());
        others.extend(std::iter::successors(first, |&last| next(Some(last))).skip(1));
        for number in others.into_iter().rev().chain(first) {
            let (vertex, is_left) =
                (&chart.vertices[number], self.logic.and(when, self.state.bits[number]));
            if is_left == L::NO {
                continue;
            }
            self.leave_within(number, when);
            self.mark(Mark::At(Site::Exit(number)), is_left);
            self.perform(&vertex.exit, Site::Exit(number), is_left);
            self.state.bits[number] = self.logic.but(self.state.bits[number], when);
            if vertex.kind == Kind::Junction {
                for bit in &mut self.state.bits[vertex.memory..][..vertex.exits.len()] {
                    *bit = self.logic.but(*bit, is_left);
                }
            }
            if chart.is_timed {
                self.set(vertex.clock, &L::number(0), is_left);
            }
            if chart.delays(number).next().is_some() {
                self.log(is_left, Deed::Expire(number));
                for (signal, waits) in &mut self.runner.queues[1] {
                    if matches!(signal, Signal::Due(exit) if vertex.exits.contains(exit)) {
                        *waits = self.logic.but(*waits, is_left);
                    }
                }
            }
        }
    }

    fn take(&mut self, number: usize, domain: Option<usize>, when: L::Bit) {
        let Transition { targets, actions, .. } = &self.chart.transitions[number];
        self.mark(Mark::At(Site::Transition(number)), when);
        self.perform(actions, Site::Transition(number), when);
        for &target in targets {
            for vertex in self.chart.outwards(target).take_while(|&vertex| Some(vertex) != domain) {
                self.want(vertex, when);
            }
        }
    }

    fn want(&mut self, vertex: usize, when: L::Bit) {
        self.runner.wanted[vertex] = self.logic.or(self.runner.wanted[vertex], when);
    }

    /// Whether a vertex is wanted now. Under another condition it may be wanted still.
    #[inline]
    fn claim(&mut self, vertex: usize, when: L::Bit) -> L::Bit {
        let is_wanted = self.runner.wanted[vertex];
        self.runner.wanted[vertex] = self.logic.but(is_wanted, when);
        self.logic.and(is_wanted, when)
    }

    pub(super) fn enter(&mut self, number: usize, when: L::Bit) {
        let (chart, vertex) = (self.chart, &self.chart.vertices[number]);
        self.state.bits[number] = self.logic.or(self.state.bits[number], when);
        self.mark(Mark::At(Site::Entry(number)), when);
        self.perform(&vertex.entry, Site::Entry(number), when);
        if vertex.kind == Kind::Final {
            let outer = chart.vertices[vertex.parent].parent;
            for state in [vertex.parent]
                .into_iter()
                .chain((chart.vertices[outer].kind == Kind::Parallel).then_some(outer))
            {
                if let Some(event) = chart.vertices[state].done {
                    let is_done = self.is_done(state);
                    let when = self.logic.and(when, is_done);
                    self.raise(Deed::Raise(event), when);
                }
            }
        }
        self.enter_within(number, when);
    }

    /// Enters what is wanted in a state, or else what it starts with.
    fn enter_within(&mut self, outer: usize, when: L::Bit) {
        let (chart, vertex) = (self.chart, &self.chart.vertices[outer]);
        if let Some(default) = vertex.default {
            let is_led = self.logic.any(
                set_in::<L>(&self.runner.wanted, outer + 1..vertex.end)
                    .filter(|&inner| chart.vertices[inner].parent == outer)
                    .map(|child| self.runner.wanted[child]),
            );
            let is_default = self.logic.but(when, is_led);
            self.want(default, is_default);
        }
        for &door in &vertex.doors {
            let is_wanted = self.claim(door, when);
            if is_wanted != L::NO {
                self.pass(door, is_wanted);
            }
        }
        if vertex.kind == Kind::Parallel {
            chart.states_in(outer).for_each(|region| self.want(region, when));
        }
        let mut last = None;
        while let Some(child) = next_child::<L>(chart, &self.runner.wanted, outer, last) {
            let is_entered = self.claim(child, when);
            if is_entered != L::NO {
                self.enter(child, is_entered);
            }
            last = Some(child);
        }
    }

    /// Goes through an initial or a history vertex.
    fn pass(&mut self, door: usize, mut when: L::Bit) {
        let (chart, parent) = (self.chart, self.chart.vertices[door].parent);
        if chart.vertices[door].kind.is_history() {
            let mut is_known = L::NO;
            for (bit, state) in self.remembered(door) {
                let is_restored = self.logic.and(when, self.state.bits[bit]);
                self.want(state, is_restored);
                is_known = self.logic.or(is_known, is_restored);
            }
            when = self.logic.but(when, is_known);
        }
        match (chart.vertices[door].exits.first(), chart.vertices[parent].doors.last()) {
            _ if when == L::NO => {}
            (Some(&exit), _) => self.take(exit, Some(parent), when),
            (None, Some(&initial)) if chart.vertices[initial].kind == Kind::Initial => {
                self.want(initial, when);
            }
            _ => {}
        }
    }
}
