//! The tests as the original runs them, so that a mutant need run only the steps that reach its change.

use fixedbitset::FixedBitSet;

use super::change::Change;
use super::observe::Observer;
use crate::chart::{Chart, Kind, Transition, Trigger};
use crate::explore::{Cue, Known, Machine, Probe, Stimulus};
use crate::run::{Deed, EffectOf, Mark, Site};

/// The original after a step.
struct Moment {
    test: usize,
    stimulus: Stimulus,
    state: Known,
    given: Option<Vec<i32>>,
    calls: Vec<EffectOf<Probe>>,
}

/// The steps of all tests are numbered through.
#[derive(Default)]
pub(super) struct Record {
    moments: Vec<Moment>,
    /// The first step of each test.
    starts: Vec<usize>,
    /// The steps in which each thing is so.
    steps: foldhash::HashMap<Sign, FixedBitSet>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sign {
    /// At any time in the step.
    Active(usize),
    Visited(Site),
    Event(usize),
    Wait,
}

impl Record {
    pub(super) fn tests(&self) -> usize {
        self.starts.len()
    }

    /// Returns the step in which the original does not come to rest, if there is one.
    pub(super) fn add(&mut self, chart: &Chart, test: &[Stimulus]) -> Option<usize> {
        let (mut machine, mut fault) = (Machine::new(chart), None);
        self.starts.push(self.moments.len());
        for (number, stimulus) in test.iter().enumerate() {
            let mut signs: Vec<Sign> = (0..chart.vertices.len())
                .filter(|&vertex| machine.state.bits[vertex])
                .map(Sign::Active)
                .collect();
            fault = fault.or(machine.play(chart, stimulus).then_some(number));
            for &(mark, _) in &machine.runner.trace {
                if let Mark::At(site) = mark {
                    signs.push(Sign::Visited(site));
                    signs.extend(if let Site::Entry(vertex) = site {
                        Some(Sign::Active(vertex))
                    } else {
                        None
                    });
                }
            }
            signs.extend(machine.runner.effects.iter().filter_map(|effect| {
                if let Deed::Raise(event) | Deed::Send(event) = effect.deed {
                    Some(Sign::Event(event))
                } else {
                    None
                }
            }));
            match stimulus.cue {
                Cue::Event(event) => signs.push(Sign::Event(event)),
                Cue::Wait(_) => signs.extend(
                    chart.timers.iter().map(|timer| Sign::Event(timer.event)).chain([Sign::Wait]),
                ),
                _ => {}
            }
            signs.into_iter().for_each(|sign| {
                self.steps.entry(sign).or_default().grow_and_insert(self.moments.len());
            });
            let (state, given, calls) = (
                machine.state.clone(),
                machine.probe.given.clone(),
                machine.runner.calls().cloned().collect(),
            );
            self.moments.push(Moment {
                test: self.starts.len() - 1,
                stimulus: stimulus.clone(),
                state,
                given,
                calls,
            });
        }
        fault
    }

    fn any(&self, signs: impl IntoIterator<Item = Sign>) -> FixedBitSet {
        let mut steps = FixedBitSet::new();
        signs
            .into_iter()
            .filter_map(|sign| self.steps.get(&sign))
            .for_each(|own| steps.union_with(own));
        steps
    }

    /// The steps in which a transition may be looked at.
    fn offers(&self, chart: &Chart, transition: &Transition) -> FixedBitSet {
        let mut steps = self.any([Sign::Active(transition.source)]);
        match (&transition.trigger, chart.vertices[transition.source].kind) {
            (Trigger::Events(_, events), _) => {
                steps.intersect_with(&self.any(events.iter().map(|&event| Sign::Event(event))));
            }
            (Trigger::After(_), _) => steps.intersect_with(&self.any([Sign::Wait])),
            // The way out of a junction is looked at before the way in is taken.
            (_, Kind::Junction) => chart
                .entries(transition.source)
                .for_each(|entry| steps.union_with(&self.offers(chart, &chart.transitions[entry]))),
            _ => {}
        }
        steps
    }

    /// The steps in which a mutant that has kept up with the original may part from it.
    pub(super) fn reaching(&self, charts: [&Chart; 2], change: &Change) -> FixedBitSet {
        let mut steps = match *change {
            Change::Script(site, _) => return self.any([Sign::Visited(site)]),
            Change::Target(number, ..) => self.any([Sign::Visited(Site::Transition(number))]),
            _ => FixedBitSet::new(),
        };
        for transition in change.disturbed(charts) {
            steps.union_with(&self.offers(charts[0], transition));
            // With one way into a join gone or moved, the others may be enough.
            let joins = transition
                .targets
                .iter()
                .filter(|&&target| charts[0].vertices[target].kind == Kind::Join);
            steps.union_with(
                &self.any(
                    joins
                        .flat_map(|&join| charts[0].entries(join))
                        .map(|entry| Sign::Active(charts[0].transitions[entry].source)),
                ),
            );
        }
        steps
    }

    /// The tests from `first` on that kill a mutant.
    pub(super) fn killers<'a>(
        &'a self,
        mutant: &'a Chart,
        reaching: &'a FixedBitSet,
        first: usize,
        observer: &'a Observer,
        machine: &'a mut Machine,
    ) -> impl Iterator<Item = usize> {
        let mut next = self.starts.get(first).copied().unwrap_or(usize::MAX);
        reaching.ones().filter_map(move |step| {
            let test = (step >= next).then_some(self.moments[step].test)?;
            let end = self.starts.get(test + 1).copied().unwrap_or(self.moments.len());
            if step > self.starts[test] {
                machine.state.clone_from(&self.moments[step - 1].state);
                machine.probe.given.clone_from(&self.moments[step - 1].given);
            }
            next = end;
            for (number, moment) in (step..).zip(&self.moments[step..end]) {
                let is_faulty = machine.play(mutant, &moment.stimulus);
                if is_faulty
                    || observer.tells_apart(
                        [&moment.state, &machine.state],
                        moment.calls.iter(),
                        machine.runner.calls(),
                    )
                {
                    return Some(test);
                }
                if machine.state == moment.state && machine.probe.given == moment.given {
                    next = number + 1;
                    break;
                }
            }
            None
        })
    }

    /// Beginnings of tests that end just before these steps: the shortest, and others that differ from it most.
    pub(super) fn approaches(&self, steps: &FixedBitSet, most: usize) -> Vec<Vec<Stimulus>> {
        let start = |step: usize| self.starts[self.moments[step].test];
        let mut steps: Vec<usize> = steps.ones().collect();
        steps.sort_by_key(|&step| step - start(step));
        let spread = steps.iter().step_by(steps.len().div_ceil(most).max(1));
        spread
            .map(|&step| {
                self.moments[start(step)..step]
                    .iter()
                    .map(|moment| moment.stimulus.clone())
                    .collect()
            })
            .collect()
    }

    /// The steps that begin with a vertex active, or in which it is entered.
    pub(super) fn activity(&self, vertex: usize) -> FixedBitSet {
        self.any([Sign::Active(vertex)])
    }

    pub(super) fn samples(&self, most: usize) -> Vec<Known> {
        self.moments
            .iter()
            .step_by(self.moments.len().div_ceil(most).max(1))
            .map(|moment| moment.state.clone())
            .collect()
    }
}
