//! Executable tests that meet a criterion on a chart.

mod check;
mod needs;
mod witness;

use std::ops::ControlFlow;

pub use self::check::Findings;
use self::needs::Needs;
pub(crate) use self::witness::MOST_DEPTH;
use self::witness::{Finder, Progress, Status};
use crate::chart::{Action, Chart, Kind, ROOT, Trigger};
use crate::explore::{Cue, Effort, Stimulus, Trail};
use crate::{Criterion, Edge, Explosion, Goal, Graph, Node, Reason, Unmet};

/// For finding the nearest requirement from the end of a test.
const ONWARD_RUNS: usize = 3000;

/// Tests as their steps, each from a start.
pub(crate) struct Covering {
    pub(crate) requirements: usize,
    pub(crate) unmet: Vec<Unmet>,
    pub(crate) tests: Vec<Vec<Stimulus>>,
    /// Steps whose inputs took the solver to find.
    pub(crate) recipes: Vec<Stimulus>,
}

/// A start that sets nothing is no step.
pub(crate) fn length(test: &[Stimulus]) -> usize {
    test.len() - usize::from(test.first().is_some_and(|start| start.inputs.is_empty()))
}

impl Goal {
    pub(crate) fn count_on(self, chart: &Chart) -> Result<usize, Explosion> {
        Ok(Needs::new(chart, self)?.all.len())
    }

    /// A test goes on to the nearest requirement, unless a new one would be at some requirement sooner.
    pub(crate) fn cover(self, chart: &Chart) -> Result<Covering, Explosion> {
        let needs = Needs::new(chart, self)?;
        let Finder { mut explorer, statuses, .. } = Finder::run(chart, &needs);
        let (mut open, mut unmet, mut witnesses) = (needs.prefixes.clone(), Vec::new(), Vec::new());
        for (need, status) in statuses.iter().enumerate() {
            let reason = match status {
                Status::Met(test) if test.length() <= self.most() => {
                    witnesses.push((need, test));
                    continue;
                }
                Status::Met(_) => Reason::TooFar,
                Status::Impossible => Reason::Unreachable,
                Status::Open => Reason::NotFound,
            };
            open.set_open(needs.paths[need], false);
            unmet.push(Unmet { requirement: needs.describe(need), reason });
        }
        witnesses.sort_by_key(|&(need, test)| std::cmp::Reverse((test.length(), need)));

        let (mut tests, mut shortest) = (Vec::new(), self.shortest_tests(chart).into_iter());
        while let Some(&(_, witness)) = witnesses.last() {
            let (mut test, mut progress) = (Vec::new(), Progress::new(chart));
            let mut next = Some(shortest.next().unwrap_or_else(|| witness.steps()));
            while let Some(steps) = next.take() {
                let left = witnesses.len();
                for stimulus in &steps {
                    progress
                        .play(chart, &needs, &open, stimulus)
                        .into_iter()
                        .for_each(|need| open.set_open(needs.paths[need], false));
                }
                let is_first = test.is_empty();
                test.extend(steps);
                while witnesses.pop_if(|(need, _)| !open.is_open(needs.paths[*need])).is_some() {}
                debug_assert!(
                    !is_first || witnesses.len() < left || self.criterion == Criterion::Edges,
                    "a witness meets its need"
                );
                let afresh = witnesses
                    .last()
                    .filter(|_| shortest.len() == 0)
                    .map_or(0, |(_, test)| test.length().max(1));
                let depth = afresh.min(self.most() - length(&test));
                if depth > 0 {
                    explorer.search(
                        &[chart],
                        (progress.node(), Trail::default()),
                        Effort { depth, ..Effort::nearest(ONWARD_RUNS) },
                        |trial| {
                            let met = needs.follow(
                                &open,
                                &trial.before.states[0].bits,
                                &trial.runners[0].trace,
                                &mut trial.after.watch,
                            );
                            next = (!met.is_empty()).then(|| (trial.path)().steps());
                            if met.is_empty() {
                                ControlFlow::Continue(())
                            } else {
                                ControlFlow::Break(())
                            }
                        },
                    );
                }
            }
            tests.push(test);
        }
        Ok(Covering {
            requirements: needs.all.len(),
            unmet,
            tests: without_redundant(chart, &needs, tests),
            recipes: explorer.recipes,
        })
    }

    /// The shortest tests that take every transition, if the chart is no more than a graph.
    fn shortest_tests(self, chart: &Chart) -> Vec<Vec<Stimulus>> {
        let is_plain = |vertex: &crate::Vertex| {
            vertex.parent == ROOT
                && matches!(vertex.kind, Kind::State | Kind::Final | Kind::Initial)
        };
        let is_quiet = |action: &Action| {
            matches!(action, Action::Assign(..) | Action::Emit(..) | Action::If(..))
        };
        if self.criterion != Criterion::Edges
            || !chart.vertices.iter().all(is_plain)
            || !chart.actions().all(is_quiet)
        {
            return Vec::new();
        }
        let (mut graph, mut events) = (
            Graph { nodes: vec![Node::default(); chart.vertices.len()], ..Graph::default() },
            Vec::new(),
        );
        let mut heard_at = foldhash::HashSet::default();
        for transition in &chart.transitions {
            let (from, to) = (
                transition.source,
                transition.targets.first().copied().unwrap_or(transition.source),
            );
            match &transition.trigger {
                _ if chart.vertices[from].kind == Kind::Initial => graph.initial = to,
                Trigger::Events(_, heard)
                    if transition.guard.is_none()
                        && heard.iter().all(|&event| heard_at.insert((from, event))) =>
                {
                    graph.edges.push(Edge { from, to, ..Edge::default() });
                    events.push(Stimulus::from(Cue::Event(heard[0])));
                }
                _ => return Vec::new(),
            }
        }
        let walks = self.walks(&graph).unwrap_or_default().walks;
        walks
            .iter()
            .map(|walk| {
                [Stimulus::start()]
                    .into_iter()
                    .chain(walk.iter().map(|&edge| events[edge].clone()))
                    .collect()
            })
            .collect()
    }
}

/// An early test may meet nothing that later ones do not meet on their way.
fn without_redundant(
    chart: &Chart,
    needs: &Needs<'_>,
    mut tests: Vec<Vec<Stimulus>>,
) -> Vec<Vec<Stimulus>> {
    let mut open = needs.prefixes.clone();
    for test in tests.iter_mut().rev() {
        let (mut progress, mut useful) = (Progress::new(chart), 0);
        for (step, stimulus) in test.iter().enumerate() {
            for need in progress.play(chart, needs, &open, stimulus) {
                open.set_open(needs.paths[need], false);
                useful = step + 1;
            }
        }
        test.truncate(useful);
    }
    tests.retain(|test| !test.is_empty());
    tests
}
