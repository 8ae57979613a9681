//! Proofs by induction over microsteps, in which any signal may come at any time.
//!
//! Facts about the states of a chart are guessed, and those are dropped that do not hold at the start or
//! that a microstep can break. What is left holds always.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Answer, Circuit, Unknowns, Wire};
use crate::chart::{Action, Chart, Kind, Op, ROOT, Trigger};
use crate::explore::Known;
use crate::run::{Logic, Mark, Runner, Signal, Site, StateOf};

/// For one question, and for finding the facts.
const MOST_WORK: (usize, usize) = (200_000, 60_000_000);
const MOST_BOUNDS: usize = 24;
/// In a chart with no more vertices, facts are guessed about each two.
const FEW_VERTICES: usize = 80;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fact {
    /// These two bits are never set together.
    Apart(usize, usize),
    /// While a vertex is active, the word in a slot compares so with a number.
    Bound(usize, usize, Op, i32),
}

impl Fact {
    /// Whether it is about these vertices, or about all.
    pub(crate) fn bears_on(self, vertices: &[bool]) -> bool {
        let (Self::Apart(vertex, _) | Self::Bound(vertex, ..)) = self;
        vertices.get(vertex) != Some(&false)
    }

    fn holds<L: Logic>(self, logic: &mut L, state: &StateOf<L>) -> L::Bit {
        L::not(match self {
            Self::Apart(first, second) => logic.and(state.bits[first], state.bits[second]),
            Self::Bound(vertex, _, _, _) if state.bits[vertex] == L::NO => L::NO,
            Self::Bound(vertex, slot, op, bound) => {
                let holds = logic.holds(op, &state.words[slot], &L::number(bound));
                logic.but(state.bits[vertex], holds)
            }
        })
    }
}

/// Some of the states that a chart may be in; by default, all.
#[derive(Default)]
pub(crate) struct Case {
    active: Option<usize>,
    inactive: Vec<usize>,
}

impl Case {
    /// All states, by the first of these vertices that is active, if any is.
    pub(crate) fn split(vertices: &[usize]) -> impl Iterator<Item = Self> {
        (0..=vertices.len()).map(|first| Self {
            active: vertices.get(first).copied(),
            inactive: vertices[..first].into(),
        })
    }
}

/// A microstep from any state of a case in which the facts hold.
pub(crate) struct Prover {
    pub(crate) circuit: Circuit,
    before: StateOf<Circuit>,
    signals: Vec<(Signal, Wire)>,
    spent: Vec<(usize, Wire)>,
    is_first: Wire,
    /// What the chart that the facts are about does.
    pub(crate) original: Vec<Outcome>,
}

/// What the start and a microstep come to.
pub(crate) struct Outcome {
    pub(crate) runner: Runner<Circuit>,
    pub(crate) state: StateOf<Circuit>,
    pub(crate) is_busy: Wire,
}

impl Prover {
    /// What always holds. `samples` are states that can be reached, which rule out most guesses.
    pub(crate) fn facts(chart: &Chart, samples: &[Known]) -> Vec<Fact> {
        let mut prover = Self::blank(chart, true, MOST_WORK.1);
        let (mut facts, mut probe) = (guesses(chart), crate::explore::Probe::default());
        facts.retain(|fact| samples.iter().all(|sample| fact.holds(&mut probe, sample)));
        let outcomes = prover.outcomes(chart);
        let circuit = &mut prover.circuit;
        let mut wires = |state: &StateOf<Circuit>| {
            facts.iter().map(|fact| fact.holds(circuit, state)).collect::<Vec<_>>()
        };
        let (assumed, kept) =
            (wires(&prover.before), outcomes.each_ref().map(|outcome| wires(&outcome.state)));
        let mut left: Vec<usize> = (0..facts.len()).collect();
        for (kept, is_start) in kept.iter().zip([true, false]) {
            loop {
                let broken: Vec<Wire> = left.iter().map(|&fact| Circuit::not(kept[fact])).collect();
                let assumed: Vec<Wire> =
                    left.iter().filter(|_| !is_start).map(|&fact| assumed[fact]).collect();
                match circuit.ask(&assumed, &broken, MOST_WORK.1) {
                    Answer::Impossible => break,
                    Answer::Unknown => left.clear(),
                    Answer::Possible => {
                        let solution = circuit.solution();
                        left.retain(|&fact| solution.bit(kept[fact]));
                    }
                }
            }
        }
        strongest(left.into_iter().map(|fact| facts[fact]))
    }

    pub(crate) fn new(chart: &Chart, facts: &[Fact], case: &Case) -> Self {
        let mut prover = Self::blank(chart, true, usize::MAX);
        prover.assume(chart, facts, case);
        prover.original = prover.outcomes(chart).into();
        prover
    }

    /// What the case settles becomes a constant, so that no gate is made for what cannot happen.
    fn assume(&mut self, chart: &Chart, facts: &[Fact], case: &Case) {
        let Self { circuit, before, .. } = self;
        let mut settle = |vertices: Range<usize>, is_active: bool| {
            for bit in &mut before.bits[vertices] {
                let wire = std::mem::replace(bit, Circuit::bit(is_active));
                circuit.assert(if is_active { wire } else { Circuit::not(wire) });
            }
        };
        let whole = |vertex: usize| vertex..chart.vertices[vertex].end;
        case.inactive.iter().for_each(|&vertex| settle(whole(vertex), false));
        for vertex in case.active.into_iter().flat_map(|vertex| chart.outwards(vertex)) {
            settle(vertex..vertex + 1, true);
            let parent = &chart.vertices[chart.vertices[vertex].parent];
            if vertex != ROOT && parent.kind != Kind::Parallel {
                let rivals = parent.children.iter().filter(|&&child| child != vertex);
                rivals.for_each(|&rival| settle(whole(rival), false));
            }
        }
        for fact in facts {
            let holds = fact.holds(circuit, before);
            circuit.assert(holds);
        }
    }

    fn blank(chart: &Chart, may_be_passing: bool, work: usize) -> Self {
        let (mut circuit, mut before) = (Circuit::new(work), Runner::<Circuit>::blank(chart));
        let one_of = |circuit: &mut Circuit,
                      mut is_open: Wire,
                      count: usize,
                      may_be_none: bool|
         -> Vec<Wire> {
            let mut next = |place| {
                let is_this =
                    if place + 1 < count || may_be_none { circuit.free() } else { Circuit::YES };
                (circuit.and(is_open, is_this), is_open = circuit.but(is_open, is_this)).0
            };
            (0..count).map(&mut next).collect()
        };
        before.bits[ROOT] = Circuit::YES;
        for (number, vertex) in chart.vertices.iter().enumerate() {
            let can_be_active = |&child: &usize| {
                chart.vertices[child].kind.is_state()
                    || (may_be_passing && chart.vertices[child].kind.is_transient())
            };
            let (children, is_active): (Vec<usize>, _) = (
                vertex.children.iter().copied().filter(can_be_active).collect(),
                before.bits[number],
            );
            let bits = if vertex.kind == Kind::Parallel {
                vec![is_active; children.len()]
            } else {
                one_of(&mut circuit, is_active, children.len(), false)
            };
            children.into_iter().zip(bits).for_each(|(child, bit)| before.bits[child] = bit);
            if vertex.kind == Kind::Junction {
                before.bits[vertex.memory..][..vertex.exits.len()].copy_from_slice(&one_of(
                    &mut circuit,
                    is_active,
                    vertex.exits.len(),
                    true,
                ));
            } else if vertex.kind.is_history() {
                let mut rivals = BTreeMap::<usize, Vec<usize>>::new();
                for (bit, state) in (vertex.memory..).zip(chart.kept_by(number)) {
                    let outer = chart.vertices[state].parent;
                    rivals
                        .entry(if chart.vertices[outer].kind == Kind::Parallel {
                            usize::MAX - state
                        } else {
                            outer
                        })
                        .or_default()
                        .push(bit);
                }
                for bits in rivals.values() {
                    bits.iter()
                        .zip(one_of(&mut circuit, Circuit::YES, bits.len(), true))
                        .for_each(|(&bit, wire)| before.bits[bit] = wire);
                }
            }
        }
        let ranges = word_ranges(chart);
        before.words =
            ranges.iter().map(|range| circuit.unknown("", std::slice::from_ref(range))).collect();
        let timed = (0..chart.transitions.len())
            .filter(|&number| matches!(chart.transitions[number].trigger, Trigger::After(_)));
        let signals: Vec<Signal> =
            (0..chart.events.len()).map(Signal::Event).chain(timed.map(Signal::Due)).collect();
        let wires = one_of(&mut circuit, Circuit::YES, signals.len(), true);
        let spent =
            (0..chart.transitions.len()).map(|transition| (transition, circuit.free())).collect();
        Self {
            is_first: circuit.free(),
            circuit,
            before,
            signals: signals.into_iter().zip(wires).collect(),
            spent,

            original: Vec::new(),
        }
    }

    /// A circuit, with any state at rest in which the facts hold.
    pub(crate) fn at_rest(
        chart: &Chart,
        facts: &[Fact],
        case: &Case,
        bits: Option<&[bool]>,
        work: usize,
    ) -> (Circuit, StateOf<Circuit>) {
        let mut prover = Self::blank(chart, false, work);
        for (bit, &is_set) in prover.before.bits.iter_mut().zip(bits.unwrap_or_default()) {
            *bit = Circuit::bit(is_set);
        }
        prover.assume(chart, facts, case);
        (prover.circuit, prover.before)
    }

    /// Of the start, and of the microstep. The chart may be a mutant of the one that the facts are about.
    pub(crate) fn outcomes(&mut self, chart: &Chart) -> [Outcome; 2] {
        [true, false].map(|is_start| {
            let (mut runner, mut is_busy) = (Runner::default(), Circuit::NO);
            let mut state =
                if is_start { Runner::<Circuit>::blank(chart) } else { self.before.clone() };
            let mut step = runner.begin(chart, &mut self.circuit, &mut state);
            if is_start {
                step.start();
            } else {
                is_busy = step.advance(&self.signals, &self.spent, self.is_first);
            }
            Outcome { runner, state, is_busy }
        })
    }

    /// Whether the guards of transitions from one vertex can all hold there.
    pub(crate) fn may_hold_together(&mut self, chart: &Chart, transitions: [usize; 2]) -> bool {
        let (mut runner, mut state) = (Runner::default(), self.before.clone());
        let mut all = vec![state.bits[chart.transitions[transitions[0]].source]];
        let mut step = runner.begin(chart, &mut self.circuit, &mut state);
        let guards =
            transitions.iter().filter_map(|&number| chart.transitions[number].guard.as_ref());
        all.extend(guards.map(|guard| step.test(guard, Site::Entry(ROOT), Circuit::YES)));
        self.circuit.ask(&all, &[Circuit::YES], MOST_WORK.0) == Answer::Possible
    }

    pub(crate) fn is_active(&self, vertex: usize) -> Wire {
        self.before.bits[vertex]
    }

    pub(crate) fn never_visits(&mut self, site: Site) -> bool {
        let visits = self
            .original
            .iter()
            .flat_map(|outcome| &outcome.runner.trace)
            .filter(|(mark, _)| *mark == Mark::At(site));
        self.circuit.ask(&[], &visits.map(|&(_, when)| when).collect::<Vec<_>>(), MOST_WORK.0)
            == Answer::Impossible
    }
}

/// Of bounds that differ only in their number, the tightest.
fn strongest(facts: impl Iterator<Item = Fact>) -> Vec<Fact> {
    let (mut others, mut bounds) = (Vec::new(), BTreeMap::new());
    for fact in facts {
        let Fact::Bound(vertex, slot, op, bound) = fact else {
            others.push(fact);
            continue;
        };
        let (.., known) = bounds.entry((vertex, slot, op == Op::AtMost)).or_insert((op, bound));
        *known = if op == Op::AtMost { bound.min(*known) } else { bound.max(*known) };
    }
    let is_news = |&(&(vertex, slot, is_upper), bound): &(&(usize, usize, bool), &(Op, i32))| {
        vertex == ROOT || bounds.get(&(ROOT, slot, is_upper)) != Some(bound)
    };
    others.extend(
        bounds
            .iter()
            .filter(is_news)
            .map(|(&(vertex, slot, _), &(op, bound))| Fact::Bound(vertex, slot, op, bound)),
    );
    others
}

/// A variable that is only given constants and truths stays between them.
fn word_ranges(chart: &Chart) -> Vec<(i32, i32)> {
    let mut ranges = vec![(0, i32::MAX); chart.size.1];
    chart
        .names
        .iter()
        .filter(|name| name.is_variable())
        .for_each(|name| ranges[name.slot] = (0, 0));
    for action in chart.actions() {
        if let Action::Assign(name, value) = action
            && chart.names[*name].is_variable()
        {
            let (low, high) = match value {
                _ if let Some(value) = chart.constant(value) => (value, value),
                _ if value.is_truth() => (0, 1),
                _ => (i32::MIN, i32::MAX),
            };
            let range = &mut ranges[chart.names[*name].slot];
            *range = (range.0.min(low), range.1.max(high));
        }
    }
    ranges
}

fn guesses(chart: &Chart) -> Vec<Fact> {
    let (threads, is_small) = (chart.threads(), chart.vertices.len() <= FEW_VERTICES);
    let mut facts: Vec<Fact> = (1..chart.size.0).map(|bit| Fact::Apart(bit, bit)).collect();
    for first in (0..chart.vertices.len()).filter(|_| is_small) {
        facts.extend(
            (0..first)
                .filter(|&second| threads[first] != threads[second])
                .map(|second| Fact::Apart(first, second)),
        );
    }
    // A wait, which is no microstep, moves only the clocks of states that have time events.
    let untimed = (1..chart.vertices.len())
        .filter(|&vertex| chart.is_timed && chart.delays(vertex).next().is_none());
    facts.extend(
        untimed.map(|vertex| Fact::Bound(vertex, chart.vertices[vertex].clock, Op::AtMost, 0)),
    );
    let mut bounds = vec![BTreeSet::from([0]); chart.names.len()];
    for (name, landmark) in chart.landmarks() {
        if bounds[name].len() < MOST_BOUNDS {
            bounds[name].extend([0, 1, -1].map(|step| landmark.wrapping_add(step)));
        }
    }
    let mut writers = vec![BTreeSet::new(); chart.names.len()];
    for (vertex, script) in chart.scripts() {
        for action in Action::all(script) {
            if let Action::Assign(name, _) = action {
                writers[*name].insert(threads[vertex]);
            }
        }
    }
    for (number, name) in chart.names.iter().enumerate().filter(|(_, name)| name.is_variable()) {
        for vertex in (0..chart.vertices.len()).filter(|&vertex| {
            vertex == ROOT
                || (chart.is_leaf(vertex)
                    && (is_small || writers[number].contains(&threads[vertex])))
        }) {
            facts.extend(bounds[number].iter().flat_map(|&bound| {
                [Op::AtLeast, Op::AtMost].map(|op| Fact::Bound(vertex, name.slot, op, bound))
            }));
        }
    }
    facts
}
