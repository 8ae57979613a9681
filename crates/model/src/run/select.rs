//! Which transitions a microstep takes.

use super::{Deed, Logic, Signal, Site, Step, next_child};
use crate::chart::{Kind, ROOT, Role, Transition, Trigger};

impl<L: Logic> Step<'_, L> {
    pub(super) fn select_passing(&mut self) {
        let chart = self.chart;
        for &vertex in &chart.transients {
            let (mut is_open, memory) = (self.state.bits[vertex], chart.vertices[vertex].memory);
            if is_open == L::NO {
                continue;
            }
            let exits = &chart.vertices[vertex].exits;
            if chart.vertices[vertex].kind == Kind::Fork {
                self.choose(exits, is_open);
                continue;
            }
            for (place, &exit) in exits.iter().enumerate() {
                let is_enabled = if chart.vertices[vertex].kind == Kind::Junction {
                    self.logic.and(is_open, self.state.bits[memory + place])
                } else {
                    self.allows(exit, is_open)
                };
                is_open = self.logic.but(is_open, is_enabled);
                let is_chosen = self.choose(&[exit], is_enabled);
                if chart.vertices[vertex].kind != Kind::Junction {
                    self.decide(exit, is_chosen);
                }
            }
        }
    }

    pub(super) fn select_eventless(&mut self, when: L::Bit) {
        if when != L::NO {
            self.offer::<false>(ROOT, when, Trigger::EVENTLESS);
        }
    }

    pub(super) fn select_signalled(&mut self, when: L::Bit) {
        if when != L::NO && !self.runner.signals.is_empty() {
            let signature = |&(signal, _): &(Signal, L::Bit)| {
                if let Signal::Event(event) = signal {
                    Trigger::of_event(event)
                } else {
                    Trigger::TIMED
                }
            };
            self.offer::<true>(
                ROOT,
                when,
                self.runner.signals.iter().map(signature).fold(0, |all, bits| all | bits),
            );
        }
    }

    /// Each innermost state takes its first enabled transition, or else asks the state around it.
    /// Returns whether any is still asking.
    fn offer<const IS_SIGNALLED: bool>(
        &mut self,
        number: usize,
        when: L::Bit,
        signature: u128,
    ) -> L::Bit {
        let (chart, mut is_open) = (self.chart, L::NO);
        let vertex = &chart.vertices[number];
        if vertex.signature & signature == 0 {
            return self.logic.and(when, self.state.bits[number]);
        }
        let mut last = None;
        while let Some(child) = next_child::<L>(chart, &self.state.bits, number, last) {
            last = Some(child);
            if chart.vertices[child].kind.is_state() {
                let asks = self.offer::<IS_SIGNALLED>(child, when, signature);
                is_open = self.logic.or(is_open, asks);
            }
        }
        if vertex.children.is_empty() {
            is_open = self.logic.and(when, self.state.bits[number]);
        }
        for &exit in &vertex.exits {
            let transition = &chart.transitions[exit];
            let is_triggered = match (&transition.trigger, IS_SIGNALLED) {
                (Trigger::None, false) => is_open,
                (Trigger::Events(_, events), true) => self.hears(
                    is_open,
                    |signal| matches!(signal, Signal::Event(event) if events.contains(&event)),
                ),
                // A time event is its own state's, whatever the states in that do.
                (Trigger::After(_), true) => {
                    let is_active = self.logic.and(when, self.state.bits[number]);
                    self.hears(is_active, |signal| signal == Signal::Due(exit))
                }
                _ => continue,
            };
            if is_triggered != L::NO {
                let is_enabled = self.attempt(exit, is_triggered);
                is_open = self.logic.but(is_open, is_enabled);
            }
        }
        is_open
    }

    #[inline]
    fn hears(&mut self, when: L::Bit, is_wanted: impl Fn(Signal) -> bool) -> L::Bit {
        let signals = self.runner.signals.iter().filter(|&&(signal, _)| is_wanted(signal));
        let is_heard = self.logic.any(signals.map(|&(_, holds)| holds));
        self.logic.and(when, is_heard)
    }

    /// Selects a transition from a state, if it is enabled and in no conflict. Returns whether it is enabled.
    fn attempt(&mut self, exit: usize, mut when: L::Bit) -> L::Bit {
        let (chart, transition) = (self.chart, &self.chart.transitions[exit]);
        if let [join] = transition.targets[..]
            && chart.vertices[join].kind == Kind::Join
        {
            let group: Vec<usize> = chart.entries(join).collect();
            for &other in &group {
                when = self.logic.and(when, self.state.bits[chart.transitions[other].source]);
            }
            when = group.iter().fold(when, |when, &other| self.allows(other, when));
            self.choose(&group, when);
            return when;
        }
        when = self.allows(exit, when);
        // An input does not change within a step, so it could drive a loop for ever.
        let is_polled = when != L::NO
            && transition.trigger == Trigger::None
            && transition
                .guard
                .as_ref()
                .is_some_and(|guard| chart.reads(guard, |name| name.role == Role::Input));
        if is_polled {
            let spent =
                self.runner.effects.iter().filter(|effect| effect.deed == Deed::Spend(exit));
            let is_spent = self.logic.any(spent.map(|effect| effect.when));
            when = self.logic.but(when, is_spent);
        }
        let is_chosen = self.choose(&[exit], when);
        if is_polled && is_chosen != L::NO {
            self.log(is_chosen, Deed::Spend(exit));
        }
        self.decide(exit, is_chosen);
        when
    }

    fn junction_after(&self, transition: &Transition) -> Option<usize> {
        transition
            .targets
            .first()
            .copied()
            .filter(|&target| self.chart.vertices[target].kind == Kind::Junction)
    }

    /// Whether its guard holds, and a way leads on from any junction that it ends in.
    fn allows(&mut self, exit: usize, mut when: L::Bit) -> L::Bit {
        let (chart, transition) = (self.chart, &self.chart.transitions[exit]);
        if transition.awaits_completion && when != L::NO {
            let is_done = self.is_done(transition.source);
            when = self.logic.and(when, is_done);
        }
        if let Some(guard) = transition.guard.as_ref().filter(|_| when != L::NO) {
            let holds = self.test(guard, Site::Transition(exit), when);
            when = self.logic.and(when, holds);
        }
        let Some(junction) = self.junction_after(transition).filter(|_| when != L::NO) else {
            return when;
        };
        let mut is_open = when;
        for &next in &chart.vertices[junction].exits {
            let leads_on = self.allows(next, is_open);
            is_open = self.logic.but(is_open, leads_on);
        }
        self.logic.but(when, is_open)
    }

    /// Notes the way out of each junction ahead, before any action can change what the guards read.
    fn decide(&mut self, exit: usize, mut when: L::Bit) {
        let chart = self.chart;
        let Some(junction) =
            self.junction_after(&chart.transitions[exit]).filter(|_| when != L::NO)
        else {
            return;
        };
        for (bit, &next) in (chart.vertices[junction].memory..).zip(&chart.vertices[junction].exits)
        {
            let is_taken = self.allows(next, when);
            self.state.bits[bit] = self.logic.or(self.state.bits[bit], is_taken);
            self.decide(next, is_taken);
            when = self.logic.but(when, is_taken);
        }
    }

    /// Selects these together, unless an earlier transition leaves a state that they would leave.
    fn choose(&mut self, group: &[usize], when: L::Bit) -> L::Bit {
        if when == L::NO {
            return when;
        }
        let (chart, domains) = (self.chart, &mut self.runner.domains);
        let domain = group.iter().filter_map(|&exit| chart.domain(&chart.transitions[exit])).min();
        let mut is_chosen = when;
        if let Some(domain) = domain {
            let rivals = domains
                .iter()
                .filter(|&&(other, _)| chart.holds(other, domain) || chart.holds(domain, other));
            let is_preempted = self.logic.any(rivals.map(|&(_, is_left)| is_left));
            is_chosen = self.logic.but(when, is_preempted);
            match domains.iter_mut().find(|(other, _)| *other == domain) {
                Some((_, is_left)) => *is_left = self.logic.or(*is_left, is_chosen),
                None => domains.extend((is_chosen != L::NO).then_some((domain, is_chosen))),
            }
        }
        if is_chosen != L::NO {
            self.runner.selected.extend(group.iter().map(|&exit| (exit, domain, is_chosen)));
        }
        is_chosen
    }

    /// Whether each region of a state is in a final state.
    pub(super) fn is_done(&mut self, vertex: usize) -> L::Bit {
        let chart = self.chart;
        if chart.vertices[vertex].kind == Kind::Parallel {
            return chart.states_in(vertex).fold(L::YES, |all, region| {
                let is_done = self.is_done(region);
                self.logic.and(all, is_done)
            });
        }
        let finals =
            chart.states_in(vertex).filter(|&child| chart.vertices[child].kind == Kind::Final);
        self.logic.any(finals.map(|child| self.state.bits[child]))
    }
}
