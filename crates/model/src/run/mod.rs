//! The meaning of a chart: SCXML's run to completion.
//!
//! It is written once, for any [`Logic`]. Nothing here branches on a value: each effect is made under
//! a condition, and passed over only if that is known to be false. So with known values this is the
//! interpreter, and with unknowns it builds the formula for the solver.

mod clock;
mod evaluate;
mod fire;
mod logic;
mod select;

use std::ops::Range;

pub(crate) use self::logic::Logic;
use crate::chart::{Chart, ROOT};

/// All that a machine keeps between steps.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State<B, W> {
    /// Whether each vertex is active; then the memories of histories and junctions.
    pub(crate) bits: Vec<B>,
    /// Variables, clocks and timers.
    pub(crate) words: Vec<W>,
}

pub(crate) type StateOf<L> = State<<L as Logic>::Bit, <L as Logic>::Word>;

impl<B: Clone, W: Clone> Clone for State<B, W> {
    fn clone(&self) -> Self {
        Self { bits: self.bits.clone(), words: self.words.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.bits.clone_from(&source.bits);
        self.words.clone_from(&source.words);
    }
}

/// The first bit in a range that may be set. Most are not, so they are passed over in blocks.
#[inline]
fn next_set<L: Logic>(bits: &[L::Bit], range: Range<usize>) -> Option<usize> {
    const BLOCK: usize = 32;
    let blank = bits[range.clone()]
        .as_chunks::<BLOCK>()
        .0
        .iter()
        .take_while(|block| **block == [L::NO; BLOCK])
        .count();
    (range.start + BLOCK * blank..range.end).find(|&bit| bits[bit] != L::NO)
}

pub(crate) fn set_in<L: Logic>(
    bits: &[L::Bit],
    range: Range<usize>,
) -> impl Iterator<Item = usize> + Clone {
    std::iter::successors(next_set::<L>(bits, range.clone()), move |last| {
        next_set::<L>(bits, last + 1..range.end)
    })
}

/// The next vertex directly in `outer` whose bit may be set, after `last`.
#[inline]
fn next_child<L: Logic>(
    chart: &Chart,
    bits: &[L::Bit],
    outer: usize,
    last: Option<usize>,
) -> Option<usize> {
    let start = last.map_or(outer + 1, |last| chart.vertices[last].end);
    set_in::<L>(bits, start..chart.vertices[outer].end)
        .find(|&inner| chart.vertices[inner].parent == outer)
}

/// What transitions are selected for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    Event(usize),
    /// The time of this transition has come.
    Due(usize),
}

/// What a step does besides changing the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Deed {
    /// With whether it has brackets.
    Call(usize, bool),
    Raise(usize),
    Send(usize),
    /// This input has the value for the rest of the step.
    Reset(usize),
    /// This transition is not taken again in the step.
    Spend(usize),
    /// The time events of this state are void.
    Expire(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Effect<B, W> {
    pub(crate) when: B,
    pub(crate) deed: Deed,
    pub(crate) values: Vec<W>,
    /// For a call, the name that each argument has, if it has one.
    pub(crate) names: Vec<Option<usize>>,
}

pub(crate) type EffectOf<L> = Effect<<L as Logic>::Bit, <L as Logic>::Word>;

/// Where code stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Site {
    Transition(usize),
    Entry(usize),
    Exit(usize),
}

/// What a step went through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    Microstep,
    At(Site),
    Define(usize, Site),
    Use(usize, Site),
}

/// What outlives a step, and the room that it works in.
pub(crate) struct Runner<L: Logic> {
    pub(crate) effects: Vec<EffectOf<L>>,
    pub(crate) trace: Vec<(Mark, L::Bit)>,
    /// Whether the trace has the definitions and uses of variables, and calls the names of arguments.
    pub(crate) follows_data: bool,
    /// For each name, whether its value is of no interest.
    pub(crate) ignored: Vec<bool>,
    pub(crate) ignores_calls: bool,
    /// How often a wait stopped for a time event before its end.
    pub(crate) pauses: usize,
    /// How many effects came before the last of those stops.
    settled: usize,
    /// The signals that wait: those that were raised, and those that come after them.
    queues: [Vec<(Signal, L::Bit)>; 2],
    /// The signals of this microstep.
    signals: Vec<(Signal, L::Bit)>,
    /// The transitions of this microstep, each with its domain.
    selected: Vec<(usize, Option<usize>, L::Bit)>,
    domains: Vec<(usize, L::Bit)>,
    /// For each vertex, whether it is about to be entered.
    wanted: Vec<L::Bit>,
}

impl<L: Logic> Default for Runner<L> {
    fn default() -> Self {
        Self {
            effects: Vec::new(),
            trace: Vec::new(),
            follows_data: false,
            ignored: Vec::new(),
            ignores_calls: false,
            pauses: 0,
            settled: 0,
            queues: Default::default(),
            signals: Vec::new(),
            selected: Vec::new(),
            domains: Vec::new(),
            wanted: Vec::new(),
        }
    }
}

/// A step under way.
pub(crate) struct Step<'a, L: Logic> {
    chart: &'a Chart,
    logic: &'a mut L,
    state: &'a mut StateOf<L>,
    runner: &'a mut Runner<L>,
}

impl<L: Logic> Runner<L> {
    /// The state of a machine that has not been started.
    pub(crate) fn blank(chart: &Chart) -> StateOf<L> {
        State { bits: vec![L::NO; chart.size.0], words: vec![L::number(0); chart.size.1] }
    }

    pub(crate) fn begin<'a>(
        &'a mut self,
        chart: &'a Chart,
        logic: &'a mut L,
        state: &'a mut StateOf<L>,
    ) -> Step<'a, L> {
        self.effects.clear();
        self.trace.clear();
        (self.pauses, self.settled) = (0, 0);
        self.queues.iter_mut().for_each(Vec::clear);
        self.wanted.resize(chart.vertices.len(), L::NO);
        Step { chart, logic, state, runner: self }
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &EffectOf<L>> + Clone {
        self.effects.iter().filter(|effect| matches!(effect.deed, Deed::Call(..)))
    }
}

impl<L: Logic> Step<'_, L> {
    pub(crate) fn start(&mut self) {
        self.mark(Mark::Microstep, L::YES);
        self.enter(ROOT, L::YES);
        self.runner.wanted.fill(L::NO);
    }

    /// Ends one step of a long wait, and begins the next.
    pub(crate) fn pause(&mut self) -> usize {
        let Runner { effects, settled, .. } = self.runner;
        effects
            .extract_if(*settled.., |effect| matches!(effect.deed, Deed::Spend(_)))
            .for_each(drop);
        *settled = effects.len();
        self.runner.pauses += 1;
        self.runner.pauses
    }

    /// Handles whichever of these signals holds.
    pub(crate) fn receive(&mut self, signals: impl IntoIterator<Item = (Signal, L::Bit)>) {
        self.runner.signals.clear();
        self.runner.signals.extend(signals);
        let is_calm = L::not(self.is_passing());
        self.select_signalled(is_calm);
        self.fire();
    }

    /// Goes on until nothing is left to do. Returns whether that fails, because the machine goes round
    /// for ever or is stuck in a choice; and whether it was only cut off.
    pub(crate) fn settle(&mut self) -> (L::Bit, L::Bit) {
        let (mut seen, mut is_busy) = (None, L::NO);
        for microstep in 1..=self.logic.most_microsteps() {
            is_busy = self.select_next(L::NO, Self::dequeue);
            if !self.logic.is_possible(is_busy) {
                self.runner.selected.clear();
                self.runner.domains.clear();
                return (self.is_passing(), L::NO);
            }
            self.fire();
            // Brent's way to find a cycle.
            if microstep >= 8 && is_busy == L::YES {
                let is_spent =
                    |effect: &&EffectOf<L>| matches!(effect.deed, Deed::Spend(_) | Deed::Reset(_));
                let spent =
                    self.runner.effects[self.runner.settled..].iter().filter(is_spent).count();
                let now = (&*self.state, &self.runner.queues, spent);
                if seen
                    .as_ref()
                    .is_some_and(|(state, queues, spent)| now == (state, queues, *spent))
                {
                    return (L::YES, L::NO);
                }
                if microstep.is_power_of_two() {
                    seen = Some((now.0.clone(), now.1.clone(), spent));
                }
            }
        }
        let is_passing = self.is_passing();
        (self.logic.or(is_busy, is_passing), is_busy)
    }

    /// One microstep, in which these signals wait and the `spent` transitions have been taken. If it is
    /// the first of its step, a signal goes first. Returns whether anything was to be done without one.
    pub(crate) fn advance(
        &mut self,
        signals: &[(Signal, L::Bit)],
        spent: &[(usize, L::Bit)],
        is_first: L::Bit,
    ) -> L::Bit {
        spent.iter().for_each(|&(transition, when)| self.log(when, Deed::Spend(transition)));
        let mut is_idle = L::NO;
        self.select_next(is_first, |step, when| {
            is_idle = when;
            step.runner.signals.extend(signals);
            when
        });
        self.fire();
        L::not(is_idle)
    }

    /// Ways out of pseudostates come first, then transitions with no trigger, and then a signal.
    /// Returns whether there is any of these.
    fn select_next(
        &mut self,
        is_first: L::Bit,
        signal: impl FnOnce(&mut Self, L::Bit) -> L::Bit,
    ) -> L::Bit {
        let is_calm = L::not(self.is_passing());
        self.runner.signals.clear();
        self.select_passing();
        let is_free = self.logic.but(is_calm, is_first);
        self.select_eventless(is_free);
        let is_busy = self.logic.any(self.runner.selected.iter().map(|&(.., when)| when));
        let is_idle = self.logic.but(is_calm, is_busy);
        let is_signalled = signal(self, is_idle);
        self.select_signalled(is_signalled);
        self.logic.or(is_busy, is_signalled)
    }

    /// Takes the first signal that waits. Returns whether there is one.
    fn dequeue(&mut self, when: L::Bit) -> L::Bit {
        let (Runner { queues, signals, .. }, mut is_open) = (&mut *self.runner, when);
        for queue in queues {
            for (signal, waits) in queue.iter_mut() {
                let is_next = self.logic.and(is_open, *waits);
                signals.extend((is_next != L::NO).then_some((*signal, is_next)));
                (is_open, *waits) =
                    (self.logic.but(is_open, *waits), self.logic.but(*waits, is_open));
            }
            queue.retain(|&(_, waits)| waits != L::NO);
        }
        self.logic.any(signals.iter().map(|&(_, is_next)| is_next))
    }

    fn is_passing(&mut self) -> L::Bit {
        self.logic.any(self.chart.transients.iter().map(|&vertex| self.state.bits[vertex]))
    }

    fn mark(&mut self, mark: Mark, when: L::Bit) {
        self.runner.trace.push((mark, when));
    }

    fn log(&mut self, when: L::Bit, deed: Deed) {
        self.runner.effects.push(Effect { when, deed, values: Vec::new(), names: Vec::new() });
    }
}
