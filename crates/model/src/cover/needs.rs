//! What a criterion requires of a chart, and which of it a step meets.
//!
//! Pairs and paths are taken over the innermost states. A transition is a move from each that it can
//! leave to each that it enters, and a path follows one region while the others do as they like.

use crate::chart::{Chart, Kind, ROOT, Transition, Trigger};
use crate::graph::Prefixes;
use crate::run::{Logic, Mark, Site};
use crate::{Criterion, Edge, Explosion, Goal, Graph, Node};

pub(super) enum Need {
    /// A state's entry, or a transition.
    Visit(Site),
    Moves(Vec<usize>),
}

pub(super) struct Needs<'a> {
    chart: &'a Chart,
    pub(super) all: Vec<Need>,
    /// The number that each has among the prefixes, and the other way round.
    pub(super) paths: Vec<usize>,
    numbers: foldhash::HashMap<usize, usize>,
    /// With all of them open.
    pub(super) prefixes: Prefixes,
    /// Its nodes are the vertices, and the root stands for the time before the start.
    moves: Graph,
    /// The transition of each move, if it is not the start; and the moves of the start and of each.
    transitions: Vec<Option<usize>>,
    moves_of: Vec<Vec<usize>>,
}

/// The moves of a microstep, and the states that it leaves.
struct Microstep<B> {
    moves: Vec<(usize, B)>,
    left: Vec<(usize, B)>,
}

/// The innermost states that may be active once a vertex is entered by default.
fn entered(chart: &Chart, vertex: usize, leaves: &mut Vec<usize>) {
    let (own, parent) = (&chart.vertices[vertex], chart.vertices[vertex].parent);
    match own.kind {
        Kind::Parallel => chart.states_in(vertex).for_each(|region| entered(chart, region, leaves)),
        Kind::Initial => own
            .exits
            .iter()
            .for_each(|&exit| reached(chart, &chart.transitions[exit], parent, leaves)),
        Kind::DeepHistory => {
            leaves.extend(chart.kept_by(vertex).filter(|&state| chart.is_leaf(state)));
        }
        Kind::History => chart.kept_by(vertex).for_each(|state| entered(chart, state, leaves)),
        _ => match own.default {
            Some(default) => entered(chart, default, leaves),
            None => leaves.push(vertex),
        },
    }
}

fn reached(chart: &Chart, transition: &Transition, domain: usize, leaves: &mut Vec<usize>) {
    let is_alone =
        transition.targets.len() == 1 && chart.vertices[transition.source].kind != Kind::Fork;
    for &target in &transition.targets {
        entered(chart, target, leaves);
        let outer = chart
            .outwards(target)
            .skip(1)
            .take_while(|&outer| chart.holds(domain, outer) && is_alone);
        for parallel in outer.filter(|&outer| chart.vertices[outer].kind == Kind::Parallel) {
            chart
                .states_in(parallel)
                .filter(|&region| !chart.holds(region, target))
                .for_each(|region| entered(chart, region, leaves));
        }
    }
}

impl<'a> Needs<'a> {
    pub(super) fn new(chart: &'a Chart, goal: Goal) -> Result<Self, Explosion> {
        let (vertices, transitions) = (chart.vertices.len(), chart.transitions.len());
        Explosion::States.allowance(goal.is_unlimited).spend(vertices)?;
        let mut needs = Self {
            chart,
            all: Vec::new(),
            paths: Vec::new(),
            numbers: foldhash::HashMap::default(),
            prefixes: Prefixes::new(vertices + transitions),
            moves: Graph::default(),
            transitions: Vec::new(),
            moves_of: Vec::new(),
        };
        needs.all = match goal.criterion {
            Criterion::States => {
                let states = (0..vertices).filter(|&vertex| {
                    chart.vertices[vertex].kind.is_state() && !chart.vertices[vertex].is_hidden
                });
                states.map(|state| Need::Visit(Site::Entry(state))).collect()
            }
            Criterion::Edges => (0..transitions)
                .filter(|&number| !chart.transitions[number].is_hidden)
                .map(|number| Need::Visit(Site::Transition(number)))
                .collect(),
            _ => {
                needs.find_moves(goal)?;
                let is_step = |number: usize| chart.transitions[number].trigger != Trigger::None;
                let meaning = |edge: usize| {
                    needs.transitions[edge]
                        .map_or((transitions, false), |number| (number, is_step(number)))
                };
                goal.sequences(&needs.moves, meaning, Explosion::Runs.allowance(goal.is_unlimited))?
                    .into_iter()
                    .map(Need::Moves)
                    .collect()
            }
        };
        for (number, need) in needs.all.iter().enumerate() {
            let path = match need {
                Need::Visit(site) => needs.prefixes.require(needs.node_of(*site), &[]),
                Need::Moves(moves) => {
                    needs.prefixes.require(needs.moves.edges[moves[0]].from, moves)
                }
            };
            needs.paths.push(path);
            needs.numbers.insert(path, number);
        }
        Ok(needs)
    }

    fn node_of(&self, site: Site) -> usize {
        match site {
            Site::Transition(number) => self.chart.vertices.len() + number,
            Site::Entry(vertex) | Site::Exit(vertex) => vertex,
        }
    }

    fn find_moves(&mut self, goal: Goal) -> Result<(), Explosion> {
        let (chart, mut steps) = (self.chart, Explosion::Runs.allowance(goal.is_unlimited));
        let node = |(number, vertex): (usize, &crate::Vertex)| Node {
            name: if number == ROOT { "(start)".into() } else { vertex.name.clone() },
            is_final: vertex.kind == Kind::Final && vertex.parent == ROOT,
        };
        self.moves.nodes = chart.vertices.iter().enumerate().map(node).collect();
        for number in [None].into_iter().chain((0..chart.transitions.len()).map(Some)) {
            let (mut sources, mut targets) = (vec![ROOT], Vec::new());
            if let Some(transition) = number.map(|number| &chart.transitions[number]) {
                let domain = chart.domain(transition);
                let leaves = (transition.source..chart.vertices[transition.source].end)
                    .filter(|&leaf| chart.is_leaf(leaf));
                let is_left = |&leaf: &usize| {
                    (leaf == transition.source || chart.vertices[leaf].kind.is_state())
                        && domain.is_none_or(|domain| chart.holds(domain, leaf))
                };
                sources = leaves.filter(is_left).collect();
                domain
                    .into_iter()
                    .for_each(|domain| reached(chart, transition, domain, &mut targets));
            } else {
                entered(chart, ROOT, &mut targets);
            }
            targets.sort_unstable();
            targets.dedup();
            steps.spend(sources.len() * targets.len())?;
            let (first, input) = (
                self.moves.edges.len(),
                number.map_or_else(String::new, |number| chart.label(&chart.transitions[number])),
            );
            for from in sources {
                let targets = if targets.is_empty() { &[from] } else { &targets[..] };
                self.moves.edges.extend(targets.iter().map(|&to| Edge {
                    from,
                    to,
                    input: input.clone(),
                    output: String::new(),
                }));
            }
            self.transitions.resize(self.moves.edges.len(), number);
            self.moves_of.push((first..self.moves.edges.len()).collect());
        }
        Ok(())
    }

    pub(super) fn describe(&self, need: usize) -> String {
        match &self.all[need] {
            Need::Visit(Site::Transition(number)) => self.chart.describe(*number),
            Need::Visit(Site::Entry(vertex) | Site::Exit(vertex)) => {
                self.chart.vertices[*vertex].name.clone()
            }
            Need::Moves(moves) => self.moves.describe_path(self.moves.edges[moves[0]].from, moves),
        }
    }

    /// The places that it goes through, in order.
    pub(super) fn sites(&self, need: usize) -> Vec<Site> {
        match &self.all[need] {
            Need::Visit(site) => vec![*site],
            Need::Moves(moves) => moves
                .iter()
                .map(|&edge| self.transitions[edge].map_or(Site::Entry(ROOT), Site::Transition))
                .collect(),
        }
    }

    fn microsteps<L: Logic>(
        &self,
        logic: &mut L,
        before: &[L::Bit],
        trace: &[(Mark, L::Bit)],
    ) -> Vec<Microstep<L::Bit>> {
        let mut active = before[..self.chart.vertices.len()].to_vec();
        let starts = std::mem::replace(&mut active[ROOT], L::YES) == L::NO;
        let mut microsteps = Vec::new();
        for marks in trace.split(|(mark, _)| *mark == Mark::Microstep).skip(1) {
            let (mut step, mut entered) =
                (Microstep { moves: Vec::new(), left: Vec::new() }, foldhash::HashMap::default());
            let mut taken: Vec<_> =
                (starts && microsteps.is_empty()).then_some((0, L::YES)).into_iter().collect();
            for &(mark, when) in marks {
                match mark {
                    Mark::At(Site::Transition(number)) => taken.push((number + 1, when)),
                    Mark::At(Site::Exit(vertex)) => step.left.push((vertex, when)),
                    Mark::At(Site::Entry(vertex)) => {
                        _ = entered.insert(
                            vertex,
                            logic.or(entered.get(&vertex).copied().unwrap_or(L::NO), when),
                        );
                    }
                    _ => {}
                }
            }
            for (number, when) in taken {
                let stays = number > 0 && self.chart.transitions[number - 1].targets.is_empty();
                for &edge in &self.moves_of[number] {
                    let Edge { from, to, .. } = self.moves.edges[edge];
                    let (leaves, arrives) = (
                        logic.and(when, active[from]),
                        if stays { L::YES } else { entered.get(&to).copied().unwrap_or(L::NO) },
                    );
                    let is_made = logic.and(leaves, arrives);
                    step.moves.extend((is_made != L::NO).then_some((edge, is_made)));
                }
            }
            step.left
                .iter()
                .for_each(|&(vertex, when)| active[vertex] = logic.but(active[vertex], when));
            for &(mark, when) in marks {
                if let Mark::At(Site::Entry(vertex)) = mark {
                    active[vertex] = logic.or(active[vertex], when);
                }
            }
            // A move that stays where it is ends a path that does not have it.
            step.left
                .extend(step.moves.iter().map(|&(edge, when)| (self.moves.edges[edge].from, when)));
            microsteps.push(step);
        }
        microsteps
    }

    /// Returns the open needs that a step meets. `watch` has the open paths that the test has begun, each
    /// after the state that it has come to.
    pub(super) fn follow(
        &self,
        open: &Prefixes,
        before: &[bool],
        trace: &[(Mark, bool)],
        watch: &mut Vec<usize>,
    ) -> Vec<usize> {
        let mut met = Vec::new();
        if self.moves_of.is_empty() {
            let sites = trace.iter().filter_map(|(mark, _)| {
                if let Mark::At(site @ (Site::Entry(_) | Site::Transition(_))) = mark {
                    Some(*site)
                } else {
                    None
                }
            });
            met.extend(sites.map(|site| self.node_of(site)).filter(|&path| open.is_open(path)));
        } else {
            let mut begun: Vec<[usize; 2]> = watch.as_chunks().0.to_vec();
            for step in self.microsteps(&mut crate::explore::Probe::default(), before, trace) {
                let mut onward = Vec::new();
                for &(edge, _) in &step.moves {
                    let Edge { from, to, .. } = self.moves.edges[edge];
                    let prefixes = begun
                        .iter()
                        .filter(|[at, _]| *at == from)
                        .map(|&[_, prefix]| prefix)
                        .chain([from]);
                    onward.extend(
                        prefixes
                            .filter_map(|prefix| open.after(prefix, edge))
                            .filter(|&next| open.leads_on(next))
                            .map(|next| [to, next]),
                    );
                }
                met.extend(onward.iter().map(|&[_, path]| path).filter(|&path| open.is_open(path)));
                begun.retain(|[at, _]| step.left.iter().all(|(left, _)| left != at));
                begun.append(&mut onward);
            }
            begun.sort_unstable();
            begun.dedup();
            *watch = begun.into_flattened();
        }
        met.iter().map(|path| self.numbers[path]).collect()
    }

    /// For each of some needs, whether a step meets it. Each has bits for how far the test has come along it.
    pub(super) fn formulas<L: Logic>(
        &self,
        logic: &mut L,
        before: &[L::Bit],
        trace: &[(Mark, L::Bit)],
        needs: &mut [(usize, Vec<L::Bit>)],
    ) -> Vec<L::Bit> {
        let microsteps = if self.moves_of.is_empty() {
            Vec::new()
        } else {
            self.microsteps(logic, before, trace)
        };
        let any = |logic: &mut L, bits: &[(usize, L::Bit)], wanted| {
            logic.any(bits.iter().filter(|(number, _)| *number == wanted).map(|&(_, bit)| bit))
        };
        let formula = |(need, come): &mut (usize, Vec<L::Bit>)| match &self.all[*need] {
            Need::Visit(site) => logic.any(
                trace.iter().filter(|(mark, _)| *mark == Mark::At(*site)).map(|&(_, when)| when),
            ),
            Need::Moves(moves) => {
                come.resize(moves.len(), L::NO);
                microsteps.iter().fold(L::NO, |is_met, step| {
                    for (place, &edge) in moves.iter().enumerate().rev() {
                        let (is_made, is_left) = (
                            any(logic, &step.moves, edge),
                            any(logic, &step.left, self.moves.edges[edge].to),
                        );
                        let (arrives, stays) = (
                            logic.and(
                                is_made,
                                place.checked_sub(1).map_or(L::YES, |last| come[last]),
                            ),
                            logic.but(come[place], is_left),
                        );
                        come[place] = logic.or(arrives, stays);
                    }
                    logic.or(is_met, come[moves.len() - 1])
                })
            }
        };
        needs.iter_mut().map(formula).collect()
    }
}
