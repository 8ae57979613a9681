//! Time, which passes only when a test waits.

use std::cmp::Reverse;

use super::{Logic, Signal, Step, set_in};
use crate::chart::{Op, Trigger};

/// A time event that may be to come.
pub(crate) struct Deadline<L: Logic> {
    pub(crate) is_running: L::Bit,
    pub(crate) left: L::Word,
    pub(crate) whole: i32,
    signal: Signal,
}

impl<L: Logic> Step<'_, L> {
    pub(crate) fn deadlines(&mut self) -> Vec<Deadline<L>> {
        let (chart, mut deadlines) = (self.chart, Vec::new());
        let active = set_in::<L>(&self.state.bits, 0..chart.vertices.len());
        for (number, vertex) in active.map(|number| (number, &chart.vertices[number])) {
            if vertex.signature & Trigger::TIMED == 0 {
                continue;
            }
            for (exit, whole) in chart.delays(number) {
                let (clock, end) = (&self.state.words[vertex.clock], L::number(whole));
                let is_ahead = self.logic.holds(Op::Less, clock, &end);
                let (is_running, left) = (
                    self.logic.and(self.state.bits[number], is_ahead),
                    self.logic.apply(Op::Subtract, &end, clock),
                );
                deadlines.push(Deadline { is_running, left, whole, signal: Signal::Due(exit) });
            }
        }
        // Of time events that come together, those of inner states go first.
        let source = |signal| {
            if let Signal::Due(exit) = signal { chart.transitions[exit].source } else { 0 }
        };
        deadlines.sort_by_key(|deadline: &Deadline<L>| {
            (chart.vertices[source(deadline.signal)].end, Reverse(source(deadline.signal)))
        });
        for timer in &chart.timers {
            let left = self.state.words[timer.slot].clone();
            deadlines.push(Deadline {
                is_running: self.logic.truth(&left),
                left,
                whole: timer.millis,
                signal: Signal::Event(timer.event),
            });
        }
        deadlines.retain(|deadline| deadline.is_running != L::NO);
        deadlines
    }

    /// Lets some milliseconds pass, which must not reach beyond any deadline.
    pub(crate) fn wait(&mut self, millis: &L::Word) {
        let (chart, before) = (self.chart, self.state.words.clone());
        for Deadline { is_running, left, signal, .. } in self.deadlines() {
            let is_reached = self.logic.holds(Op::Equal, &left, millis);
            let is_due = self.logic.and(is_running, is_reached);
            self.runner.queues[1].extend((is_due != L::NO).then_some((signal, is_due)));
            if let Signal::Due(exit) = signal {
                let clock = chart.vertices[chart.transitions[exit].source].clock;
                let later = self.logic.apply(Op::Add, &before[clock], millis);
                self.set(clock, &later, is_running);
            }
        }
        for timer in &chart.timers {
            let (is_running, left) = (
                self.logic.truth(&before[timer.slot]),
                self.logic.apply(Op::Subtract, &before[timer.slot], millis),
            );
            self.set(timer.slot, &left, is_running);
        }
    }
}
