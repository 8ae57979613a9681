//! The twelve operators.
//!
//! **Source.** "Model-Based Test Case Prioritization Using an Alternating Variable Method for Regression
//! Testing of a UML-Based Model", Table 1.

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexSet;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use xxhash_rust::xxh3::xxh3_64;

use super::change::Change;
use crate::Explosion;
use crate::chart::{Action, Chart, Expr, Kind, Op, ROOT, Role, Trigger, Unary};
use crate::run::Site;

/// What each operator does, from MO1.
pub const OPERATORS: [&str; 12] = [
    "replace a trigger",
    "replace part of a guard",
    "make a guard false",
    "make a guard true",
    "replace an action",
    "change a source",
    "change a target",
    "remove a state",
    "remove a transition",
    "remove a trigger",
    "remove part of a guard",
    "remove an action",
];

/// Where a chart has more to put in something's place than this, only what its own region has is used.
const FEW_CHOICES: usize = 16;
const CLASSES: [&[Op]; 5] = [
    &[Op::And, Op::Or],
    &Op::COMPARISONS,
    &[Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Remainder],
    &[Op::BitAnd, Op::BitOr, Op::BitXor],
    &[Op::ShiftLeft, Op::ShiftRight],
];

/// A chart with one change.
#[derive(Clone, Debug)]
pub struct Mutant {
    /// Made from its description, so that it outlives changes to the rest of the model.
    pub id: String,
    /// From 1 to 12.
    pub operator: usize,
    /// Where the changed part is written.
    pub line: u64,
    /// The change, on one line.
    pub description: String,
    pub(super) change: Change,
}

/// What may stand in for what.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Truth,
    Number,
    Symbol,
    Enumerated,
}

/// The things of one kind that a chart has, in all and in each thread.
struct Pool<T>(IndexSet<T>, BTreeMap<usize, IndexSet<T>>);

impl<T: Clone + Eq + Hash> Pool<T> {
    fn new(things: impl Iterator<Item = (usize, T)>) -> Self {
        let mut pool = Self(IndexSet::new(), BTreeMap::new());
        for (thread, thing) in things {
            pool.0.insert(thing.clone());
            pool.1.entry(thread).or_default().insert(thing);
        }
        pool
    }

    fn of(&self, thread: usize) -> impl Iterator<Item = &T> {
        (if self.0.len() <= FEW_CHOICES { Some(&self.0) } else { self.1.get(&thread) })
            .into_iter()
            .flatten()
    }
}

struct Maker<'a> {
    chart: &'a Chart,
    threads: Vec<usize>,
    triggers: Pool<&'a Trigger>,
    operands: Pool<&'a Expr>,
    actions: Pool<&'a Action>,
    wanted: &'a [bool; 12],
    mutants: Vec<Mutant>,
    seen: foldhash::HashSet<Change>,
    ids: foldhash::HashSet<u64>,
}

/// Every mutant of the operators that are wanted, in the order of the chart.
pub fn mutants(
    chart: &Chart,
    wanted: &[bool; 12],
    is_unlimited: bool,
) -> Result<Vec<Mutant>, Explosion> {
    let (threads, mut allowance) = (chart.threads(), Explosion::Mutants.allowance(is_unlimited));
    Explosion::States.allowance(is_unlimited).spend(chart.vertices.len())?;
    let drawn = || chart.transitions.iter().filter(|transition| !transition.is_hidden);
    let guards = drawn().flat_map(|transition| {
        transition.guard.iter().flat_map(Expr::parts).map(|part| (threads[transition.source], part))
    });
    let actions = chart
        .scripts()
        .filter(|&(vertex, _)| vertex != ROOT)
        .flat_map(|(vertex, script)| Action::all(script).map(move |action| (vertex, action)));
    let mut maker = Maker {
        chart,
        triggers: Pool::new(
            drawn()
                .filter(|arrow| arrow.trigger != Trigger::None)
                .map(|arrow| (threads[arrow.source], &arrow.trigger)),
        ),
        operands: Pool::new(guards.filter(|(_, part)| part.operands().is_empty())),
        actions: Pool::new(
            actions
                .filter(|(_, action)| !matches!(action, Action::If(..)))
                .map(|(vertex, action)| (threads[vertex], action)),
        ),
        threads,
        wanted,
        mutants: Vec::new(),
        seen: foldhash::HashSet::default(),
        ids: foldhash::HashSet::default(),
    };
    for part in 1..chart.vertices.len() + chart.transitions.len() {
        let made = maker.mutants.len();
        match part.checked_sub(chart.vertices.len()) {
            None => maker.of_vertex(part),
            Some(transition) => maker.of_transition(transition),
        }
        allowance.spend(maker.mutants.len() - made)?;
    }
    Ok(maker.mutants)
}

/// So many of them, in the same order.
pub fn sample<T>(mutants: Vec<T>, size: usize, seed: u64) -> Vec<T> {
    let mut is_drawn: Vec<bool> = (0..mutants.len()).map(|mutant| mutant < size).collect();
    is_drawn.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    mutants
        .into_iter()
        .zip(is_drawn)
        .filter_map(|(mutant, is_drawn)| is_drawn.then_some(mutant))
        .collect()
}

/// Each way to put something else in the place of one part of an expression.
fn variants(expr: &Expr, others: &impl Fn(&Expr) -> Vec<Expr>) -> Vec<Expr> {
    let mut all = others(expr);
    for (place, operand) in expr.operands().iter().enumerate() {
        all.extend(
            variants(operand, others).into_iter().map(|other| expr.with_operand(place, other)),
        );
    }
    all
}

/// The same for actions, each with the action that is replaced and what by.
fn script_variants<'a>(
    script: &'a [Action],
    others: &[Option<&'a Action>],
) -> Vec<(Vec<Action>, &'a Action, Option<&'a Action>)> {
    let mut all = Vec::new();
    for (place, action) in script.iter().enumerate() {
        let with = |other: Option<Action>| {
            script[..place]
                .iter()
                .cloned()
                .chain(other)
                .chain(script[place + 1..].iter().cloned())
                .collect()
        };
        all.extend(
            others
                .iter()
                .filter(|&&other| other != Some(action))
                .map(|&other| (with(other.cloned()), action, other)),
        );
        if let Action::If(condition, then, otherwise) = action {
            let branch = |then: &[Action], otherwise: &[Action]| {
                with(Some(Action::If(condition.clone(), then.into(), otherwise.into())))
            };
            all.extend(
                script_variants(then, others)
                    .into_iter()
                    .map(|(then, old, new)| (branch(&then, otherwise), old, new)),
            );
            all.extend(
                script_variants(otherwise, others)
                    .into_iter()
                    .map(|(otherwise, old, new)| (branch(then, &otherwise), old, new)),
            );
        }
    }
    all
}

impl Maker<'_> {
    fn add(
        &mut self,
        operator: usize,
        line: u64,
        change: Change,
        description: impl FnOnce() -> String,
    ) {
        if self.wanted[operator - 1] && self.seen.insert(change.clone()) {
            let description = description();
            let mut hash = xxh3_64(description.as_bytes());
            while !self.ids.insert(hash >> 16) {
                hash = xxh3_64(&hash.to_le_bytes());
            }
            self.mutants.push(Mutant {
                id: format!("m-{:012x}", hash >> 16),
                operator,
                line,
                description,
                change,
            });
        }
    }

    fn of_vertex(&mut self, number: usize) {
        let (chart, vertex) = (self.chart, &self.chart.vertices[number]);
        for site in [Site::Entry(number), Site::Exit(number)] {
            self.of_script(site, number, vertex.line);
        }
        if vertex.is_hidden
            || !vertex.kind.is_state()
            || chart.vertices[vertex.parent].kind == Kind::Parallel
            || !self.wanted[7]
        {
            return;
        }
        let is_inside = |vertex| chart.holds(number, vertex);
        let touching = chart.transitions.iter().enumerate().filter(|(_, arrow)| {
            is_inside(arrow.source) || arrow.targets.iter().any(|&target| is_inside(target))
        });
        let removed: Vec<usize> = touching.map(|(transition, _)| transition).collect();
        if !removed.is_empty()
            && removed.iter().all(|&transition| {
                is_inside(chart.transitions[transition].source) || self.can_go(transition, &removed)
            })
            && removed.iter().all(|&transition| !self.joins(transition))
        {
            self.add(8, vertex.line, Change::Removal(removed), || {
                format!("{}: state removed", vertex.name)
            });
        }
    }

    fn joins(&self, transition: usize) -> bool {
        self.chart.transitions[transition]
            .targets
            .iter()
            .any(|&target| self.chart.vertices[target].kind == Kind::Join)
    }

    /// A pseudostate must keep a way on.
    fn can_go(&self, transition: usize, removed: &[usize]) -> bool {
        let source = &self.chart.vertices[self.chart.transitions[transition].source];
        source.kind.is_state()
            || (source.kind.is_transient()
                && source.exits.iter().any(|exit| !removed.contains(exit)))
    }

    fn of_script(&mut self, site: Site, vertex: usize, line: u64) {
        let chart = self.chart;
        let others: Vec<_> = self
            .actions
            .of(self.threads[vertex])
            .filter(|_| self.wanted[4])
            .map(|&action| Some(action))
            .chain([None])
            .collect();
        for (script, old, new) in script_variants(chart.script(site), &others) {
            self.add(
                if new.is_some() { 5 } else { 12 },
                line,
                Change::Script(site, script),
                || {
                    let new = new.map_or("removed".into(), |new| {
                        format!("becomes `{}`", chart.action_in_words(new))
                    });
                    format!("{}: `{}` {new}", chart.site_in_words(site), chart.action_in_words(old))
                },
            );
        }
    }

    /// The states that may take the place of a vertex.
    fn others(&self, vertex: usize, is_beside: bool) -> Vec<usize> {
        let chart = self.chart;
        let is_other = |&other: &usize| {
            let own = &chart.vertices[other];
            let is_near = if is_beside {
                own.parent == chart.vertices[vertex].parent
            } else {
                self.threads[other] == self.threads[vertex]
            };
            is_near
                && other != vertex
                && own.kind.is_state()
                && !own.is_hidden
                && chart.vertices[own.parent].kind != Kind::Parallel
        };
        (self.threads[vertex]..chart.vertices[self.threads[vertex]].end).filter(is_other).collect()
    }

    fn of_transition(&mut self, number: usize) {
        let (chart, transition) = (self.chart, &self.chart.transitions[number]);
        let (source, line, joins, words) = (
            &chart.vertices[transition.source],
            transition.line,
            self.joins(number),
            chart.describe(number),
        );
        let name = |vertex: usize| &chart.vertices[vertex].name;
        for (place, &target) in transition
            .targets
            .iter()
            .enumerate()
            .filter(|_| !joins && (!transition.is_hidden || source.kind == Kind::Initial))
        {
            let is_beside = transition.targets.len() > 1
                || !(source.kind.is_state()
                    || matches!(source.kind, Kind::Choice | Kind::Junction | Kind::Join));
            for other in self.others(target, is_beside) {
                self.add(7, line, Change::Target(number, place, other), || {
                    format!("{words}: to {}", name(other))
                });
            }
        }
        if transition.is_hidden {
            return;
        }
        if transition.trigger != Trigger::None {
            for other in self
                .triggers
                .of(self.threads[transition.source])
                .copied()
                .filter(|&other| *other != transition.trigger)
                .collect::<Vec<_>>()
            {
                self.add(1, line, Change::Trigger(number, other.clone()), || {
                    format!("{words}: on {}", other.in_words())
                });
            }
            self.add(10, line, Change::Trigger(number, Trigger::None), || {
                format!("{words}: trigger removed")
            });
        }
        for (operator, guard) in transition
            .guard
            .iter()
            .flat_map(|guard| self.guards(guard, self.threads[transition.source]))
            .collect::<Vec<_>>()
        {
            self.add(operator, line, Change::Guard(number, guard.clone()), || {
                format!("{words}: if [{}]", chart.expr_in_words(&guard, 0))
            });
        }
        self.of_script(Site::Transition(number), transition.source, line);
        for other in self.others(transition.source, joins) {
            if source.kind.is_state() && chart.vertices[other].kind != Kind::Final {
                self.add(6, line, Change::Source(number, other), || {
                    format!("{words}: from {}", name(other))
                });
            }
        }
        if self.can_go(number, &[number]) {
            self.add(9, line, Change::Removal(vec![number]), || format!("{words}: removed"));
        }
    }

    fn sort(&self, operand: &Expr) -> Sort {
        let Expr::Name(number) = *operand else {
            return if operand.is_truth() { Sort::Truth } else { Sort::Number };
        };
        let name = &self.chart.names[number];
        match name.role {
            _ if number < 2 || name.literals == [0, 1] => Sort::Truth,
            Role::Constant => Sort::Symbol,
            _ if name.literals.is_empty() => Sort::Number,
            _ => Sort::Enumerated,
        }
    }

    fn guards(&self, guard: &Expr, thread: usize) -> Vec<(usize, Expr)> {
        let replaced = |part: &Expr| match part {
            Expr::Binary(op, operands) => {
                let class = CLASSES
                    .iter()
                    .filter(|class| class.contains(op))
                    .flat_map(|class| class.iter());
                let is_ordered = !matches!(op, Op::Equal | Op::Unequal)
                    || operands.iter().any(|operand| self.sort(operand) == Sort::Number);
                let fits = |other: &&Op| {
                    *other != op && (is_ordered || matches!(other, Op::Equal | Op::Unequal))
                };
                class.filter(fits).map(|&other| Expr::Binary(other, operands.clone())).collect()
            }
            _ if !part.operands().is_empty() => Vec::new(),
            _ => {
                let near = if let Expr::Number(value) = part {
                    [1, -1].map(|step| Expr::Number(value.wrapping_add(step))).into()
                } else {
                    Vec::new()
                };
                let alike = self
                    .operands
                    .of(thread)
                    .filter(|&&other| other != part && self.sort(other) == self.sort(part));
                alike.map(|&other| other.clone()).chain(near).collect()
            }
        };
        let shortened = |part: &Expr| match part {
            Expr::Binary(Op::And | Op::Or, _) | Expr::Unary(Unary::Not, _) => {
                part.operands().to_vec()
            }
            _ => Vec::new(),
        };
        // A comparison of something with itself, or of two constants, is one of the other operators in disguise.
        let is_sound = |guard: &Expr| {
            !guard.parts().any(|part| matches!(part, Expr::Binary(op, operands) if (op.is_comparison() || op.is_logical())
                && (operands[0] == operands[1] || operands.iter().all(|operand| self.chart.constant(operand).is_some()))))
        };
        let all = [
            (3, vec![Expr::FALSE]),
            (4, vec![Expr::TRUE]),
            (11, variants(guard, &shortened)),
            (2, variants(guard, &replaced).into_iter().filter(is_sound).collect()),
        ];
        all.into_iter()
            .flat_map(|(operator, guards)| {
                guards
                    .into_iter()
                    .filter(|other| other != guard)
                    .map(move |other| (operator, other))
            })
            .collect()
    }
}
