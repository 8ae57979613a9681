//! Goes through the states of a chart, or of a chart and its mutant side by side, one by one.

mod focus;
mod player;
mod probe;
mod stimulus;
mod trail;

use std::collections::{BTreeSet, VecDeque};
use std::ops::ControlFlow;

use indexmap::IndexSet;

pub(crate) use self::focus::Threads;
pub(crate) use self::player::Machine;
pub use self::player::Player;
pub(crate) use self::probe::{Known, Probe};
pub(crate) use self::stimulus::{Cue, START};
pub use self::stimulus::{Stimulus, Unknown};
pub(crate) use self::trail::Trail;
use crate::chart::{Action, Chart, Expr, ROOT, Role, Trigger};
use crate::run::{Runner, set_in};

/// The states that one search holds take no more than this.
const MOST_BYTES: usize = 256 << 20;
/// Of the states that are gone on from, one in so many has nothing new.
const STALE_TURN: usize = 4;
/// A step counts once more for each so many states and transitions that it goes through.
const USUAL_MARKS: usize = 12;

/// Where a search stands: the state of each chart, and what its judge remembers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) states: Vec<Known>,
    pub(crate) watch: Vec<usize>,
}

/// How to search.
#[derive(Clone, Copy)]
pub(crate) struct Effort<'a> {
    /// The most steps to try.
    pub(crate) runs: usize,
    pub(crate) depth: usize,
    /// Whether states with something new in them go before those that are nearer.
    pub(crate) seeks_news: bool,
    /// For each vertex, whether its events are sent. Otherwise all are.
    pub(crate) focus: Option<&'a [bool]>,
}

impl Effort<'_> {
    pub(crate) fn nearest(runs: usize) -> Self {
        Self { runs, depth: usize::MAX, seeks_news: false, focus: None }
    }

    pub(crate) fn newest(runs: usize) -> Self {
        Self { seeks_news: true, ..Self::nearest(runs) }
    }
}

/// A step that was tried, in which the first chart came to rest.
pub(crate) struct Trial<'a> {
    pub(crate) before: &'a Node,
    pub(crate) after: &'a mut Node,
    pub(crate) runners: &'a [Runner<Probe>],
    /// Whether another chart did not.
    pub(crate) is_faulty: bool,
    /// The steps to here, with this one.
    pub(crate) path: &'a dyn Fn() -> Trail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// By its judge.
    Stopped,
    /// Every state that can be reached was gone on from, in every way.
    Exhausted,
    /// The same, for the inputs that it tried.
    Starved,
    Unfinished,
}

/// Searches, with what earlier ones have taught.
#[derive(Default)]
pub(crate) struct Explorer {
    probe: Probe,
    runners: [Runner<Probe>; 2],
    /// Steps whose inputs the solver found, to be tried in other states too.
    pub(crate) recipes: Vec<Stimulus>,
    /// The steps that were tried, in all.
    pub(crate) runs: usize,
}

#[derive(Default)]
struct Frontier {
    nodes: IndexSet<Node, foldhash::fast::FixedState>,
    /// The way to each.
    trails: Vec<Trail>,
    /// Those to go on from, each with its depth: the ones with something new, and the rest.
    open: [VecDeque<(usize, usize)>; 2],
    facts: foldhash::HashSet<(usize, usize, i64)>,
}

impl Frontier {
    /// Whether a step made anything so that no step has made so before.
    fn is_news(&mut self, before: &Node, after: &Node) -> bool {
        let known = self.facts.len();
        for (side, (before, after)) in before.states.iter().zip(&after.states).enumerate() {
            let bits = before
                .bits
                .iter()
                .zip(&after.bits)
                .enumerate()
                .filter(|(_, (before, after))| before < after);
            self.facts.extend(bits.map(|(bit, _)| (side, bit, i64::MIN)));
            let words = before
                .words
                .iter()
                .zip(&after.words)
                .enumerate()
                .filter(|(_, (before, after))| before != after);
            self.facts.extend(words.map(|(slot, (_, &value))| (side, slot, value)));
        }
        // It is news too that a mutant is apart from the original while something is so.
        if let [original, mutant] = &after.states[..]
            && original != mutant
        {
            let apart = original
                .bits
                .iter()
                .zip(&mutant.bits)
                .position(|(original, mutant)| original != mutant);
            let entered = before.states[0]
                .bits
                .iter()
                .zip(&original.bits)
                .enumerate()
                .filter(|(_, (before, after))| before < after);
            self.facts.extend(entered.map(|(bit, _)| (2 + apart.unwrap_or(0), bit, i64::MIN)));
        }
        self.facts.extend(after.watch.iter().map(|&watched| (usize::MAX, watched, 0)));
        self.facts.len() > known
    }
}

impl Explorer {
    pub(crate) fn new(chart: &Chart, ignores_calls: bool) -> Self {
        let mut explorer = Self::default();
        explorer.runners.iter_mut().for_each(|runner| runner.ignores_calls = ignores_calls);
        let mut hints = vec![Vec::new(); chart.names.len()];
        for (name, landmark) in chart.landmarks() {
            hints[name].extend([0, 1, -1].map(|step| landmark.wrapping_add(step)));
        }
        for action in chart.actions() {
            if let Action::Assign(variable, value) = action {
                let of_variable = hints[*variable].clone();
                value
                    .names()
                    .filter(|&name| chart.names[name].role == Role::Input)
                    .for_each(|input| hints[input].extend(&of_variable));
            }
        }
        explorer.probe.hints = hints;
        explorer
    }

    /// Takes states to be the same if they differ only in variables that do not matter.
    pub(crate) fn attend(&mut self, matters: &[bool]) {
        self.runners
            .iter_mut()
            .for_each(|runner| runner.ignored = matters.iter().map(|matters| !matters).collect());
    }

    pub(crate) fn learn(&mut self, steps: &[Stimulus]) {
        for step in steps.iter().filter(|step| !step.inputs.is_empty()) {
            if !self.recipes.contains(step) {
                self.recipes.push(step.clone());
            }
        }
    }

    pub(crate) fn search(
        &mut self,
        charts: &[&Chart],
        (start, trail): (Node, Trail),
        effort: Effort<'_>,
        mut judge: impl FnMut(Trial<'_>) -> ControlFlow<()>,
    ) -> End {
        let most_nodes =
            MOST_BYTES / (charts.len() * (charts[0].size.0 + 8 * charts[0].size.1) + 256);
        let most_cases = (effort.runs / 64).clamp(8, 4096);
        let (mut frontier, mut after, limit) =
            (Frontier::default(), start.clone(), self.runs + effort.runs);
        frontier.nodes.insert(start);
        frontier.trails.push(trail);
        frontier.open[0].push_back((0, 0));
        let (mut is_exact, mut is_whole) = (effort.focus.is_none(), true);
        for turn in 1.. {
            let first = usize::from(turn % STALE_TURN == 0);
            let Some((number, depth)) =
                frontier.open[first].pop_front().or_else(|| frontier.open[1 - first].pop_front())
            else {
                break;
            };
            let before = frontier.nodes[number].clone();
            let (cues, is_time_exact) = self.cues(charts, &before, effort.focus);
            is_exact &= is_time_exact;
            let Self { probe, runners, recipes, runs } = self;
            for cue in cues {
                let mut run = |probe: &mut Probe| {
                    after.states.clone_from(&before.states);
                    after.watch.clone_from(&before.watch);
                    let mut sides = charts.iter().zip(runners.iter_mut()).zip(&mut after.states);
                    let mut faults = sides
                        .by_ref()
                        .map(|((chart, runner), state)| runner.react(chart, probe, state, cue));
                    let (is_restless, is_faulty) =
                        (faults.next() == Some(true), faults.next() == Some(true));
                    *runs += 1 + runners[..charts.len()]
                        .iter()
                        .map(|runner| runner.trace.len() / USUAL_MARKS)
                        .sum::<usize>();
                    if is_restless {
                        return ControlFlow::Continue(());
                    }
                    let stimulus = || Stimulus { cue, inputs: probe.inputs() };
                    judge(Trial {
                        before: &before,
                        after: &mut after,
                        runners,
                        is_faulty,
                        path: &|| frontier.trails[number].then(stimulus()),
                    })?;
                    if !is_faulty && after != before && !frontier.nodes.contains(&after) {
                        if depth + 1 < effort.depth && frontier.nodes.len() < most_nodes {
                            let is_stale = effort.seeks_news && !frontier.is_news(&before, &after);
                            frontier.open[usize::from(is_stale)]
                                .push_back((frontier.nodes.len(), depth + 1));
                            frontier.nodes.insert(after.clone());
                            frontier.trails.push(frontier.trails[number].then(stimulus()));
                        } else {
                            is_whole = false;
                        }
                    }
                    ControlFlow::Continue(())
                };
                let ControlFlow::Continue(is_every_case) = probe.each_case(most_cases, &mut run)
                else {
                    return End::Stopped;
                };
                is_exact &= is_every_case;
                for recipe in recipes.iter().filter(|recipe| !is_every_case && recipe.cue == cue) {
                    probe.reset(&recipe.inputs);
                    if run(probe).is_break() {
                        return End::Stopped;
                    }
                }
                if *runs > limit {
                    return End::Unfinished;
                }
            }
        }
        match (is_whole, is_exact) {
            (true, true) => End::Exhausted,
            (true, false) => End::Starved,
            (false, _) => End::Unfinished,
        }
    }

    /// What may have an effect, and whether those waits stand for all.
    fn cues(&mut self, charts: &[&Chart], node: &Node, focus: Option<&[bool]>) -> (Vec<Cue>, bool) {
        if !node.states[0].bits[ROOT] {
            return (vec![Cue::Start], true);
        }
        let (mut events, mut polls, mut deadlines) = (Vec::new(), false, Vec::new());
        for (chart, state) in charts.iter().zip(&node.states) {
            let (mut is_timed, active) =
                (!chart.timers.is_empty(), set_in::<Probe>(&state.bits, 0..chart.vertices.len()));
            for vertex in active.filter(|&vertex| focus.is_none_or(|focus| focus[vertex])) {
                for &exit in &chart.vertices[vertex].exits {
                    match &chart.transitions[exit].trigger {
                        Trigger::Events(_, heard) => events
                            .extend(heard.iter().filter(|&&event| chart.events[event].is_external)),
                        Trigger::None => {
                            polls |= chart.transitions[exit].guard.as_ref().is_some_and(|guard| {
                                chart.reads(guard, |name| name.role == Role::Input)
                            }) || !chart.transients.is_empty();
                        }
                        Trigger::After(_) => is_timed = true,
                    }
                }
            }
            if is_timed {
                let all =
                    self.runners[0].begin(chart, &mut self.probe, &mut state.clone()).deadlines();
                deadlines.extend(all.iter().map(|deadline| (deadline.left as i32, deadline.whole)));
            }
        }
        events.sort_unstable();
        events.dedup();
        let next = deadlines.iter().map(|&(left, _)| left).min();
        // A moment's wait tells a clock that has run from one that was started afresh.
        let is_fresh = deadlines.iter().any(|(left, whole)| left == whole) && next > Some(1);
        let is_alone = deadlines.iter().all(|deadline| *deadline == deadlines[0]);
        let moment = (is_fresh && (is_alone || charts.len() > 1)).then_some(1);
        let waits: BTreeSet<i32> = deadlines
            .iter()
            .map(|&(left, _)| left)
            .filter(|&left| focus.is_some() || Some(left) == next)
            .chain(moment)
            .collect();
        (
            events
                .into_iter()
                .map(Cue::Event)
                .chain(waits.into_iter().map(Cue::Wait))
                .chain(polls.then_some(Cue::Inputs))
                .collect(),
            is_alone,
        )
    }
}

impl Chart {
    /// Each name, with each constant that it is given or compared with.
    pub(crate) fn landmarks(&self) -> Vec<(usize, i32)> {
        let constant = |expr: &Expr| self.constant(expr);
        let mut landmarks = IndexSet::<_, foldhash::fast::FixedState>::default();
        for part in
            self.guards().chain(self.actions().flat_map(Action::operands)).flat_map(Expr::parts)
        {
            if matches!(part, Expr::Binary(op, _) if op.is_comparison()) {
                landmarks.extend(
                    part.operands()
                        .iter()
                        .filter_map(constant)
                        .flat_map(|value| part.names().map(move |name| (name, value))),
                );
            }
        }
        for action in self.actions() {
            if let Action::Assign(name, value) = action {
                landmarks.extend(value.parts().filter_map(constant).map(|value| (*name, value)));
            }
        }
        landmarks.into_iter().collect()
    }
}
