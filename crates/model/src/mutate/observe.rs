//! What a test can see, and whether that tells a mutant from the original.

use std::borrow::Cow;

use crate::chart::{Action, Chart, Expr, Op, Role};
use crate::explore::{Known, Probe};
use crate::run::{Deed, EffectOf, Logic, StateOf};
use crate::solve::{Unknowns, Unrolling};

pub(super) struct Observer {
    /// Where the output variables are kept.
    slots: Vec<usize>,
    /// The vertices that can be seen to be active.
    vertices: Vec<usize>,
    matters: Vec<bool>,
}

impl Observer {
    /// In a chart with no outputs, the states are seen in any case.
    pub(super) fn new(chart: &Chart, sees_states: bool) -> Self {
        let slots: Vec<usize> = chart
            .names
            .iter()
            .filter(|name| name.role == Role::Output)
            .map(|name| name.slot)
            .collect();
        let is_silent =
            slots.is_empty() && !chart.actions().any(|action| matches!(action, Action::Emit(..)));
        let vertices = (0..chart.vertices.len())
            .filter(|&vertex| (sees_states || is_silent) && chart.is_leaf(vertex))
            .collect();
        let outputs =
            (0..chart.names.len()).filter(|&name| chart.names[name].role != Role::Internal);
        let shown = chart
            .actions()
            .filter(|action| matches!(action, Action::Emit(..)))
            .flat_map(Action::operands);
        Self {
            slots,
            vertices,
            matters: chart.sources_of(outputs.chain(shown.flat_map(Expr::names))),
        }
    }

    pub(super) fn sees_states(&self) -> bool {
        !self.vertices.is_empty()
    }

    /// For each name, whether anything that is seen can depend on it, in the original or in a mutant.
    pub(super) fn matters(
        &self,
        chart: &Chart,
        (guard, script): (Option<&Expr>, &[Action]),
    ) -> Cow<'_, [bool]> {
        let read =
            || Action::all(script).flat_map(Action::operands).chain(guard).flat_map(Expr::names);
        if read().all(|name| self.matters[name]) {
            return Cow::from(&self.matters);
        }
        chart
            .sources_of((0..chart.names.len()).filter(|&name| self.matters[name]).chain(read()))
            .into()
    }

    pub(super) fn tells_apart<'a>(
        &self,
        states: [&Known; 2],
        first: impl Iterator<Item = &'a EffectOf<Probe>>,
        second: impl Iterator<Item = &'a EffectOf<Probe>>,
    ) -> bool {
        first.ne(second)
            || self.slots.iter().any(|&slot| states[0].words[slot] != states[1].words[slot])
            || self.vertices.iter().any(|&vertex| states[0].bits[vertex] != states[1].bits[vertex])
    }

    /// The same for the last step of an unrolling.
    pub(super) fn difference<L: Unknowns>(&self, unrolling: &mut Unrolling<'_, L>) -> L::Bit {
        let Unrolling { logic, runners, states, .. } = unrolling;
        let calls = [0, 1].map(|side| runners[side].calls().collect::<Vec<_>>());
        let in_calls = effects_differ(logic, &calls[0], &calls[1]);
        let in_states = states_differ(
            logic,
            [&states[0], &states[1]],
            self.vertices.iter().copied(),
            self.slots.iter().copied(),
        );
        logic.any([in_calls, in_states, unrolling.is_faulty])
    }
}

pub(super) fn states_differ<L: Logic>(
    logic: &mut L,
    [first, second]: [&StateOf<L>; 2],
    bits: impl Iterator<Item = usize>,
    slots: impl Iterator<Item = usize>,
) -> L::Bit {
    let mut differ: Vec<L::Bit> = bits
        .map(|bit| logic.either(first.bits[bit], L::not(second.bits[bit]), second.bits[bit]))
        .collect();
    differ.extend(
        slots
            .filter(|&slot| first.words[slot] != second.words[slot])
            .map(|slot| logic.holds(Op::Unequal, &first.words[slot], &second.words[slot])),
    );
    logic.any(differ)
}

/// Two sequences differ if they do at some place, which is left for the solver to choose.
pub(super) fn effects_differ<L: Unknowns>(
    logic: &mut L,
    first: &[&EffectOf<L>],
    second: &[&EffectOf<L>],
) -> L::Bit {
    let alike = first.iter().zip(second).take_while(|(first, second)| first == second).count();
    let (first, second) = (&first[alike..], &second[alike..]);
    let alike = first
        .iter()
        .rev()
        .zip(second.iter().rev())
        .take_while(|(first, second)| first == second)
        .count();
    let sides = [&first[..first.len() - alike], &second[..second.len() - alike]];
    let (longest, widest) = (
        sides[0].len().max(sides[1].len()),
        sides.iter().copied().flatten().map(|effect| effect.values.len()).max(),
    );
    let Some(widest) = widest else { return L::NO };
    let (place, mut kinds) = (
        logic.unknown("place", &[(0, longest.try_into().unwrap_or(i32::MAX))]),
        Vec::<(Deed, usize)>::new(),
    );
    let picked = sides.map(|effects| {
        let (mut ahead, mut picked) = (place.clone(), vec![L::number(0); widest + 1]);
        for effect in effects {
            let kind = (effect.deed, effect.values.len());
            let kind = kinds
                .iter()
                .position(|known| *known == kind)
                .unwrap_or_else(|| (kinds.len(), kinds.push(kind)).0);
            let is_next = logic.holds(Op::Equal, &ahead, &L::number(0));
            let (is_it, kind) = (
                logic.and(is_next, effect.when),
                L::number(kind.try_into().map_or(0, |kind: i32| kind + 1)),
            );
            for (picked, value) in picked.iter_mut().zip([&kind].into_iter().chain(&effect.values))
            {
                *picked = logic.pick(is_it, value, picked);
            }
            // It counts down past 0, and never comes round again.
            let less = logic.apply(Op::Subtract, &ahead, &L::word(effect.when));
            ahead = logic.apply(
                Op::BitAnd,
                &less,
                &L::number(
                    (2 * longest + 2)
                        .next_power_of_two()
                        .try_into()
                        .map_or(i32::MAX, |size: i32| size - 1),
                ),
            );
        }
        picked
    });
    let differ: Vec<L::Bit> = picked[0]
        .iter()
        .zip(&picked[1])
        .map(|(first, second)| logic.holds(Op::Unequal, first, second))
        .collect();
    logic.any(differ)
}
