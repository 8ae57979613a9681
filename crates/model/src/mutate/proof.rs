//! Proofs by induction that no test kills a mutant.

use std::hash::Hash;
use std::ops::ControlFlow;

use indexmap::IndexSet;

use super::hunt::{Catch, Hunt, Hunted};
use super::observe::{effects_differ, states_differ};
use crate::chart::{Action, Chart, Expr, Kind, Transition, Trigger, Vertex};
use crate::explore::Machine;
use crate::run::{Deed, Logic, State};
use crate::solve::{Answer, Case, Circuit, Fact, Prover, Unrolling};

/// The most ways in which the two may be in different states.
const MOST_PAIRS: usize = 48;

/// The active states and memories of the original and of the mutant.
type Pair = [Vec<bool>; 2];

/// Cuts two sequences where they have the very same item. If each two pieces are alike, so are the wholes.
fn hunks<'a, T: Eq + Hash>(mut first: &'a [T], mut second: &'a [T]) -> Vec<[&'a [T]; 2]> {
    let (others, mut hunks): (foldhash::HashSet<&T>, _) = (second.iter().collect(), Vec::new());
    while let Some((here, there)) = first
        .iter()
        .enumerate()
        .filter(|(_, item)| others.contains(item))
        .find_map(|(here, item)| Some((here, second.iter().position(|other| other == item)?)))
    {
        hunks.extend((here + there > 0).then_some([&first[..here], &second[..there]]));
        (first, second) = (&first[here + 1..], &second[there + 1..]);
    }
    hunks.push([first, second]);
    hunks
}

/// Whether nothing that goes on in a region can be seen, or bears on anything outside it.
fn is_silent(chart: &Chart, region: usize, matters: &[bool]) -> bool {
    let is_inside = |vertex| chart.holds(region, vertex);
    let is_quiet = |action: &Action| matches!(*action, Action::Assign(name, _) if !matters[name]);
    let vertices = &chart.vertices[region..chart.vertices[region].end];
    let is_plain = |vertex: &Vertex| {
        let actions = vertex.exits.iter().flat_map(|&exit| &chart.transitions[exit].actions);
        !vertex.kind.is_transient()
            && vertex.kind != Kind::Final
            && actions.chain(&vertex.entry).chain(&vertex.exit).all(is_quiet)
    };
    if !vertices.iter().all(is_plain) {
        return false;
    }
    let (inner, outer): (Vec<_>, Vec<_>) =
        chart.transitions.iter().partition(|transition| is_inside(transition.source));
    let stays = |transition: &&Transition| {
        let is_prompted = transition.trigger != Trigger::None
            || !chart.vertices[transition.source].kind.is_state();
        is_prompted && chart.domain(transition).is_none_or(is_inside)
    };
    // A wait stops for the region's time events, and each stop lets a transition with no trigger be taken again.
    let is_timed = inner.iter().any(|transition| matches!(transition.trigger, Trigger::After(_)));
    let is_apart = |transition: &&Transition| {
        let would_repeat = is_timed
            && transition.trigger == Trigger::None
            && chart.vertices[transition.source].kind.is_state();
        !chart.holds(transition.source, region)
            && !transition.targets.iter().any(|&target| is_inside(target))
            && !would_repeat
    };
    let mut parts =
        chart.guards().chain(chart.actions().flat_map(Action::operands)).flat_map(Expr::parts);
    inner.iter().all(stays)
        && outer.iter().all(is_apart)
        && !parts.any(|part| matches!(*part, Expr::In(state) if is_inside(state)))
}

impl Hunt<'_> {
    /// For each vertex, whether it is in a region that is silent in the original and in the mutant.
    fn silence(&self) -> Vec<bool> {
        let (matters, threads) =
            (self.observer.matters(self.charts[0], self.change.code()), &self.threads.of);
        let mut silent = Vec::new();
        for (vertex, &thread) in threads.iter().enumerate() {
            let is_silent = || {
                !self.observer.sees_states()
                    && self.charts.iter().all(|chart| is_silent(chart, vertex, &matters))
            };
            silent.push(if vertex == thread { is_silent() } else { silent[thread] });
        }
        silent
    }

    /// The change is in a region that nothing depends on.
    pub(super) fn prove_silence(&self) -> Hunted {
        let silent = self.silence();
        if self.change.vertices(self.charts).iter().all(|&vertex| silent[vertex]) {
            ControlFlow::Break(Catch::Proof)
        } else {
            ControlFlow::Continue(())
        }
    }

    /// The places of the numbers that anything can depend on.
    fn slots(&self) -> Vec<usize> {
        let (chart, matters) =
            (self.charts[0], self.observer.matters(self.charts[0], self.change.code()));
        let idle = chart
            .names
            .iter()
            .zip(&*matters)
            .filter(|(name, matters)| name.is_variable() && !**matters);
        let idle: Vec<usize> = idle.map(|(name, _)| name.slot).collect();
        (0..chart.size.1).filter(|slot| !idle.contains(slot)).collect()
    }

    /// Where the change lies in an active state, little else can happen; where it does not, the two
    /// are mostly the very same circuit. Either is far easier for the solver than both at once.
    fn cases(&self) -> Vec<Case> {
        Case::split(&self.change.vertices(self.charts)).collect()
    }

    /// The mutant does just what the original does, in every microstep from every state that the original
    /// may be in.
    pub(super) fn prove_microsteps(&self, facts: &[Fact]) -> Hunted {
        let near = self.threads.own(self.charts[0], self.change.vertices(self.charts)[0]);
        let facts: Vec<Fact> = facts
            .iter()
            .copied()
            .filter(|fact| self.threads.is_few() || fact.bears_on(&near))
            .collect();
        let is_alike =
            |case: &Case| self.microstep_alike(Prover::new(self.charts[0], &facts, case));
        if self.cases().iter().all(is_alike) {
            ControlFlow::Break(Catch::Proof)
        } else {
            ControlFlow::Continue(())
        }
    }

    fn microstep_alike(&self, mut prover: Prover) -> bool {
        let (outcomes, slots) = (prover.outcomes(self.charts[1]), self.slots());
        let (silent, mut is_heard) = (self.silence(), vec![false; self.charts[0].events.len()]);
        for transition in self
            .charts
            .iter()
            .flat_map(|chart| &chart.transitions)
            .filter(|transition| !silent[transition.source])
        {
            if let Trigger::Events(_, events) = &transition.trigger {
                events.iter().for_each(|&event| is_heard[event] = true);
            }
        }
        let matters =
            |deed| !matches!(deed, Deed::Raise(event) | Deed::Send(event) if !is_heard[event]);
        let mut differ: Vec<_> =
            self.change.retimed(self.charts).map(|vertex| prover.is_active(vertex)).collect();
        for (original, mutant) in prover.original.iter().zip(&outcomes) {
            let (circuit, effects) = (
                &mut prover.circuit,
                [original, mutant].map(|side| {
                    side.runner
                        .effects
                        .iter()
                        .filter(|effect| matters(effect.deed))
                        .collect::<Vec<_>>()
                }),
            );
            differ.push(states_differ(
                circuit,
                [&original.state, &mutant.state],
                0..self.charts[0].size.0,
                slots.iter().copied(),
            ));
            differ.extend(
                hunks(&effects[0], &effects[1])
                    .into_iter()
                    .map(|[first, second]| effects_differ(circuit, first, second)),
            );
            differ.push(circuit.xor(original.is_busy, mutant.is_busy));
        }
        prover.circuit.ask(&[], &differ, self.work / 4) == Answer::Impossible
    }

    /// Whole steps show the same and keep the numbers the same: from the start, from any state that both are
    /// in, and from each pair of different states that these lead to.
    pub(super) fn prove_steps(&self, facts: &[Fact]) -> Hunted {
        let (mut pairs, mut left, blank) =
            (IndexSet::new(), self.work, self.charts.map(|chart| Machine::new(chart).state));
        let (cases, any) = (self.cases(), Case::default());
        for turn in 0_usize.. {
            let place = turn.checked_sub(1 + cases.len());
            let pair: Option<&Pair> = place.and_then(|place| pairs.get_index(place));
            let unrolling = match (turn, place, pair) {
                (0, ..) => Unrolling::new(Circuit::new(left), &self.charts, &blank, None),
                (_, Some(_), None) => return ControlFlow::Break(Catch::Proof),
                _ => {
                    let (case, bits) =
                        (cases.get(turn - 1).unwrap_or(&any), pair.map(|pair| &*pair[0]));
                    let (circuit, original) =
                        Prover::at_rest(self.charts[0], facts, case, bits, left);
                    let bits = pair.map_or_else(
                        || original.bits.clone(),
                        |pair| pair[1].iter().map(|&bit| Circuit::bit(bit)).collect(),
                    );
                    let mutant = State { bits, words: original.words.clone() };
                    Unrolling::from_any(circuit, &self.charts, vec![original, mutant], None)
                }
            };
            match self.step_alike(unrolling, &mut pairs) {
                Some(work) if work < left => left -= work,
                _ => break,
            }
        }
        ControlFlow::Continue(())
    }

    /// Adds the pairs that a step can lead to. Returns its work, unless it may tell the two apart.
    fn step_alike(
        &self,
        mut unrolling: Unrolling<'_, Circuit>,
        pairs: &mut IndexSet<Pair>,
    ) -> Option<usize> {
        unrolling.extend();
        let is_seen = self.observer.difference(&mut unrolling);
        let Unrolling { logic: circuit, states, is_valid, is_cut_off, .. } = &mut unrolling;
        let states = [&states[0], &states[1]];
        let in_numbers = states_differ(circuit, states, 0..0, self.slots().into_iter());
        let in_states = states_differ(circuit, states, 0..self.charts[0].size.0, 0..0);
        let mut never = |all: &[_], any: &[_]| {
            (circuit.ask(all, any, self.work) == Answer::Impossible).then_some(())
        };
        never(&[*is_valid], &[is_seen, in_numbers]).and_then(|()| never(&[], &[*is_cut_off]))?;
        loop {
            match circuit.ask(&[*is_valid], &[in_states], self.work) {
                Answer::Impossible => return Some(circuit.work()),
                Answer::Possible if pairs.len() < MOST_PAIRS => {}
                _ => return None,
            }
            let solution = circuit.solution();
            let changed = states
                .iter()
                .flat_map(|state| &state.bits)
                .map(|&bit| if solution.bit(bit) { Circuit::not(bit) } else { bit });
            let is_other = circuit.any(changed);
            circuit.assert(is_other);
            pairs.insert(
                states.map(|state| state.bits.iter().map(|&bit| solution.bit(bit)).collect()),
            );
        }
    }
}
