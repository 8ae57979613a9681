//! Plays steps on a chart, and says what is to be seen.

use super::probe::{Known, Probe, plainest};
use super::stimulus::{Cue, Stimulus};
use crate::Step;
use crate::chart::{Chart, Role};
use crate::run::{Deed, EffectOf, Mark, Runner, Signal, Site, set_in};

/// A wait in which more time events than this come counts as one that never ends.
const MOST_DEADLINES: usize = 100_000;
/// With more active states than this, a step names only those that it enters.
const MOST_NAMED: usize = 4;

impl Runner<Probe> {
    /// Returns whether the machine fails to come to rest.
    pub(crate) fn react(
        &mut self,
        chart: &Chart,
        probe: &mut Probe,
        state: &mut Known,
        cue: Cue,
    ) -> bool {
        if cue == Cue::Start {
            *state = Self::blank(chart);
        }
        let mut step = self.begin(chart, probe, state);
        match cue {
            Cue::Start => step.start(),
            Cue::Event(event) => step.receive([(Signal::Event(event), true)]),
            Cue::Inputs => {}
            Cue::Wait(millis) => {
                let mut left = i64::from(millis);
                loop {
                    let next =
                        step.deadlines().iter().map(|deadline| deadline.left).fold(left, i64::min);
                    step.wait(&next);
                    left -= next;
                    let is_faulty = step.settle().0;
                    if is_faulty || left == 0 || step.pause() > MOST_DEADLINES {
                        return is_faulty || left > 0;
                    }
                }
            }
        }
        step.settle().0
    }
}

/// A machine that is being run, with the values that its inputs were last given.
pub(crate) struct Machine {
    pub(crate) state: Known,
    pub(crate) probe: Probe,
    pub(crate) runner: Runner<Probe>,
}

impl Machine {
    pub(crate) fn new(chart: &Chart) -> Self {
        let mut machine = Self {
            state: Runner::<Probe>::blank(chart),
            probe: Probe::default(),
            runner: Runner::default(),
        };
        machine.probe.given = Some(Self::first_inputs(chart));
        machine
    }

    fn first_inputs(chart: &Chart) -> Vec<i32> {
        chart.names.iter().map(|name| plainest(&name.range)).collect()
    }

    /// Returns whether it fails to come to rest.
    pub(crate) fn play(&mut self, chart: &Chart, stimulus: &Stimulus) -> bool {
        self.probe.reset(&[]);
        let given = self.probe.given.get_or_insert_default();
        if stimulus.cue == Cue::Start {
            *given = Self::first_inputs(chart);
        }
        stimulus.inputs.iter().for_each(|&(name, value)| given[name] = value);
        let is_faulty = self.runner.react(chart, &mut self.probe, &mut self.state, stimulus.cue);
        for effect in &self.runner.effects {
            if let (Deed::Reset(name), Some(given)) = (effect.deed, &mut self.probe.given) {
                given[name] = effect.values[0] as i32;
            }
        }
        is_faulty
    }

    /// The state after a test.
    pub(crate) fn after(chart: &Chart, test: &[Stimulus]) -> Known {
        let mut machine = Self::new(chart);
        test.iter().for_each(|stimulus| _ = machine.play(chart, stimulus));
        machine.state
    }
}

/// The simulator.
pub struct Player<'a> {
    chart: &'a Chart,
    machine: Machine,
}

impl<'a> Player<'a> {
    /// Its first step must be a start.
    pub fn new(chart: &'a Chart) -> Self {
        let mut machine = Machine::new(chart);
        machine.runner.follows_data = true;
        Self { chart, machine }
    }

    /// Takes a step. Its label has every input that is set or read.
    pub fn play(&mut self, stimulus: &Stimulus) -> Step {
        let chart = self.chart;
        let before = if stimulus.cue == Cue::Start {
            Runner::<Probe>::blank(chart)
        } else {
            self.machine.state.clone()
        };
        let is_faulty = self.machine.play(chart, stimulus);
        let Machine { state, probe, runner } = &self.machine;
        let inputs: std::collections::BTreeMap<usize, i32> =
            probe.inputs().into_iter().chain(stimulus.inputs.iter().copied()).collect();
        let values: Vec<_> = inputs
            .iter()
            .map(|(&name, &value)| {
                (chart.names[name].text.clone(), value, chart.value_in_words(name, value))
            })
            .collect();
        let (input, settings) = (
            chart.cue_in_words(stimulus.cue),
            values.iter().map(|(name, _, value)| format!("{name} = {value}")),
        );
        let settings = settings.collect::<Vec<_>>().join("; ");

        let marks = || runner.trace.iter().map(|&(mark, _)| mark);
        let changed =
            chart.names.iter().enumerate().filter(|(_, name)| name.role == Role::Output).filter(
                |&(number, name)| {
                    let is_set = || {
                        marks().any(|mark| matches!(mark, Mark::Define(set, _) if set == number))
                    };
                    state.words[name.slot] != before.words[name.slot] || is_set()
                },
            );
        let changed = changed.map(|(number, name)| {
            format!(
                "{} = {}",
                name.text,
                chart.value_in_words(number, state.words[name.slot] as i32)
            )
        });
        let active: Vec<usize> = self.leaves(state).collect();
        let is_news = |leaf: &usize| {
            active.len() <= MOST_NAMED || marks().any(|mark| mark == Mark::At(Site::Entry(*leaf)))
        };
        let label =
            if settings.is_empty() { input.clone() } else { format!("{input} {{{settings}}}") };
        Step {
            from: chart.list(self.leaves(&before)),
            to: chart.list(active.iter().copied()),
            news: chart.list(active.iter().copied().filter(is_news)),
            active: active.iter().map(|&leaf| chart.vertices[leaf].name.clone()).collect(),
            outputs: runner.calls().map(|call| self.call_in_words(call)).chain(changed).collect(),
            transitions: marks()
                .filter_map(|mark| {
                    if let Mark::At(Site::Transition(taken)) = mark { Some(taken) } else { None }
                })
                .collect(),
            marks: marks().filter(|mark| *mark != Mark::Microstep).collect(),
            action: label.clone(),
            label,
            input,
            values,
            is_faulty,
        }
    }

    fn leaves(&self, state: &Known) -> impl Iterator<Item = usize> {
        set_in::<Probe>(&state.bits, 0..self.chart.vertices.len())
            .filter(|&vertex| self.chart.vertices[vertex].children.is_empty())
    }

    fn call_in_words(&self, call: &EffectOf<Probe>) -> String {
        let argument = |(&value, &name): (&i64, &Option<usize>)| match name {
            Some(name) if self.chart.names[name].role == Role::Constant => {
                self.chart.names[name].text.clone()
            }
            Some(name) => self.chart.value_in_words(name, value as i32),
            None => value.to_string(),
        };
        match call.deed {
            Deed::Call(name, true) => format!(
                "{}({})",
                self.chart.calls[name],
                call.values.iter().zip(&call.names).map(argument).collect::<Vec<_>>().join(", ")
            ),
            Deed::Call(name, false) => self.chart.calls[name].clone(),
            _ => String::new(),
        }
    }
}
