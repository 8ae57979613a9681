//! Bounded model checking: one more step at a time, with every event and input left open.

use super::{Answer, Circuit, Unknowns, Wire};
use crate::chart::{Chart, Op, ROOT, Trigger};
use crate::explore::{Cue, Known, Stimulus};
use crate::run::{Logic, Runner, Signal, State, StateOf};

/// Inputs are kept below two to one of these powers, if they can be.
const PLAIN_BITS: [u32; 5] = [3, 7, 12, 20, 30];
const TIDYING_WORK: usize = 50_000;

struct Frame<L: Logic> {
    /// At most one holds.
    cues: Vec<(Cue, L::Bit)>,
    millis: L::Word,
    inputs: Vec<(usize, L::Word)>,
}

/// One chart, or a chart and its mutant, given the same steps.
pub(crate) struct Unrolling<'a, L: Logic> {
    pub(crate) logic: L,
    pub(crate) runners: Vec<Runner<L>>,
    pub(crate) states: Vec<StateOf<L>>,
    /// Whether all came to rest in each earlier step, and the first in the last too.
    pub(crate) is_valid: L::Bit,
    /// Whether another did not in the last.
    pub(crate) is_faulty: L::Bit,
    /// Whether any did not only for want of microsteps.
    pub(crate) is_cut_off: L::Bit,
    charts: &'a [&'a Chart],
    events: Vec<usize>,
    frames: Vec<Frame<L>>,
}

impl<'a, L: Unknowns> Unrolling<'a, L> {
    /// Only the events of the vertices in `focus` are sent.
    pub(crate) fn new(
        logic: L,
        charts: &'a [&'a Chart],
        states: &[Known],
        focus: Option<&[bool]>,
    ) -> Self {
        let lifted = |state: &Known| State {
            bits: state.bits.iter().map(|&bit| L::bit(bit)).collect(),
            words: state.words.iter().map(|&word| L::number(word as i32)).collect(),
        };
        Self::from_any(logic, charts, states.iter().map(lifted).collect(), focus)
    }

    pub(crate) fn from_any(
        logic: L,
        charts: &'a [&'a Chart],
        states: Vec<StateOf<L>>,
        focus: Option<&[bool]>,
    ) -> Self {
        let mut events = Vec::new();
        for transition in charts.iter().flat_map(|chart| &chart.transitions) {
            if let Trigger::Events(_, heard) = &transition.trigger
                && focus.is_none_or(|focus| focus[transition.source])
            {
                events.extend(heard.iter().filter(|&&event| charts[0].events[event].is_external));
            }
        }
        events.sort_unstable();
        events.dedup();
        let runners = states.iter().map(|_| Runner::default()).collect();
        Self {
            logic,
            runners,
            states,
            is_valid: L::YES,
            is_faulty: L::NO,
            is_cut_off: L::NO,
            charts,
            events,
            frames: Vec::new(),
        }
    }

    pub(crate) fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn extend(&mut self) {
        let is_started = self.states[0].bits[ROOT] == L::YES;
        let mut frame = if is_started {
            self.open_frame()
        } else {
            Frame { cues: vec![(Cue::Start, L::YES)], millis: L::number(0), inputs: Vec::new() }
        };
        self.is_valid = self.logic.but(self.is_valid, self.is_faulty);
        for (side, (runner, state)) in self.runners.iter_mut().zip(&mut self.states).enumerate() {
            let mut step = runner.begin(self.charts[side], &mut self.logic, state);
            if is_started {
                step.wait(&frame.millis);
                step.receive(frame.cues.iter().filter_map(|&(cue, holds)| {
                    if let Cue::Event(event) = cue {
                        Some((Signal::Event(event), holds))
                    } else {
                        None
                    }
                }));
            } else {
                step.start();
            }
            let (is_faulty, is_cut_off) = step.settle();
            self.is_cut_off = self.logic.or(self.is_cut_off, is_cut_off);
            if side == 0 {
                self.is_valid = self.logic.but(self.is_valid, is_faulty);
            } else {
                self.is_faulty = is_faulty;
            }
        }
        frame.inputs = std::mem::take(self.logic.inputs());
        self.frames.push(frame);
    }

    fn open_frame(&mut self) -> Frame<L> {
        let logic = &mut self.logic;
        // 0 changes only the inputs, 1 waits, and the rest are the events.
        let choice = logic.unknown(
            "cue",
            &[(0, self.events.len().try_into().map_or(i32::MAX, |events: i32| events + 1))],
        );
        let mut is_chosen = |number| logic.holds(Op::Equal, &choice, &L::number(number));
        let mut cues: Vec<_> = (2..)
            .zip(&self.events)
            .map(|(number, &event)| (Cue::Event(event), is_chosen(number)))
            .collect();
        let mut waits = is_chosen(1);
        let sides = self.charts.iter().zip(&mut self.runners).zip(&mut self.states);
        let deadlines: Vec<_> = sides
            .flat_map(|((chart, runner), state)| runner.begin(chart, logic, state).deadlines())
            .collect();
        let Some(longest) = deadlines.iter().map(|deadline| deadline.whole).max() else {
            return Frame { cues, millis: L::number(0), inputs: Vec::new() };
        };
        let (mut millis, mut is_running) = (logic.unknown("millis", &[(1, longest)]), L::NO);
        for deadline in deadlines {
            let is_beyond = logic.holds(Op::Greater, &millis, &deadline.left);
            let is_beyond = logic.and(is_beyond, deadline.is_running);
            millis = logic.pick(is_beyond, &deadline.left, &millis);
            is_running = logic.or(is_running, deadline.is_running);
        }
        waits = logic.and(waits, is_running);
        cues.push((Cue::Wait(0), waits));
        Frame { cues, millis: logic.pick(waits, &millis, &L::number(0)), inputs: Vec::new() }
    }
}

impl Unrolling<'_, Circuit> {
    /// Tells the solver that a goal has been shown never to hold.
    pub(crate) fn exclude(&mut self, goal: Wire) {
        let is_reached = self.logic.and(self.is_valid, goal);
        self.logic.assert(Circuit::not(is_reached));
    }

    /// Steps after which one of these holds, with inputs that are small and wrap nothing round if any do.
    pub(crate) fn reach(
        &mut self,
        goals: &[Wire],
        most_work: usize,
    ) -> Result<Vec<Stimulus>, Answer> {
        match self.logic.ask(&[self.is_valid], goals, most_work) {
            Answer::Possible => {}
            answer => return Err(answer),
        }
        let (mut solution, circuit) = (self.logic.solution(), &mut self.logic);
        let inputs: Vec<_> = self
            .frames
            .iter()
            .flat_map(|frame| &frame.inputs)
            .filter(|(_, word)| word.len() > PLAIN_BITS[0] as usize + 1)
            .collect();
        let wraps = circuit.wraps.clone();
        let is_exact = Circuit::not(circuit.any(wraps));
        let bounds = [false, true].into_iter().flat_map(|is_signed| {
            PLAIN_BITS.map(|bits| (if is_signed { -1 << bits } else { 0 }, 1 << bits))
        });
        for (low, high) in bounds.filter(|_| !inputs.is_empty()) {
            let mut plain = vec![self.is_valid, is_exact];
            for (input, word) in &inputs {
                // One whose values have names, or a range, is plain as it is.
                let name = &self.charts[0].names[*input];
                let named = name
                    .literals
                    .iter()
                    .map(|&literal| Circuit::number(self.charts[0].names[literal].value));
                let named: Vec<Wire> =
                    named.map(|value| circuit.holds(Op::Equal, word, &value)).collect();
                let is_small = circuit.is_within(word, &[(low, high - 1)]);
                plain.extend(
                    (name.range[0].0 == i32::MIN)
                        .then(|| circuit.any(named.into_iter().chain([is_small]))),
                );
            }
            if circuit.ask(&plain, goals, TIDYING_WORK) == Answer::Possible {
                solution = circuit.solution();
                break;
            }
        }
        let stimulus = |frame: &Frame<Circuit>| Stimulus {
            cue: match frame.cues.iter().find(|&&(_, holds)| solution.bit(holds)) {
                Some((Cue::Wait(_), _)) => Cue::Wait(solution.number(&frame.millis)),
                chosen => chosen.map_or(Cue::Inputs, |&(cue, _)| cue),
            },
            inputs: frame
                .inputs
                .iter()
                .map(|(input, word)| (*input, solution.number(word)))
                .collect(),
        };
        Ok(self.frames.iter().map(stimulus).collect())
    }
}
