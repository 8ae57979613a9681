//! For each requirement, a test that meets it or a proof that none can.
//!
//! The cheap ways come first: a search from the start, a search among the regions that bear on the
//! requirement, and only then the solver.

use std::ops::ControlFlow;

use super::needs::Needs;
use crate::chart::{Chart, ROOT};
use crate::explore::{
    Effort, End, Explorer, Known, Machine, Node, Probe, Stimulus, Threads, Trail,
};
use crate::graph::Prefixes;
use crate::run::{Mark, Site, set_in};
use crate::solve::{Case, Circuit, Prover, Unrolling};

const FIRST_RUNS: usize = 60_000;
const FOCUSED_RUNS: usize = 15_000;
/// For all the focused searches together.
const MOST_RUNS: usize = 2_000_000;
const MOST_SAMPLES: usize = 500;
const NEAR_DEPTH: usize = 3;
pub(crate) const MOST_DEPTH: usize = 40;
/// The solver's, for one unrolling and for all together.
const MOST_WORK: (usize, usize) = (1_500_000, 3_000_000);

#[derive(Clone)]
pub(super) enum Status {
    Open,
    Met(Trail),
    Impossible,
}

pub(super) struct Finder<'a> {
    chart: &'a Chart,
    needs: &'a Needs<'a>,
    pub(super) explorer: Explorer,
    pub(super) statuses: Vec<Status>,
    open: Prefixes,
    left: usize,
    /// The first test that ends with each vertex active, or with the state before a pseudostate.
    arrivals: Vec<Option<Trail>>,
    work: usize,
}

/// A test that is being played, with the paths that it has begun.
pub(super) struct Progress {
    machine: Machine,
    watch: Vec<usize>,
}

impl Progress {
    pub(super) fn new(chart: &Chart) -> Self {
        let mut machine = Machine::new(chart);
        machine.runner.ignores_calls = true;
        Self { machine, watch: Vec::new() }
    }

    /// Returns the open needs that the step meets.
    pub(super) fn play(
        &mut self,
        chart: &Chart,
        needs: &Needs<'_>,
        open: &Prefixes,
        stimulus: &Stimulus,
    ) -> Vec<usize> {
        let before = self.machine.state.bits.clone();
        let is_faulty = self.machine.play(chart, stimulus);
        let met = needs.follow(open, &before, &self.machine.runner.trace, &mut self.watch);
        if is_faulty { Vec::new() } else { met }
    }

    pub(super) fn node(&self) -> Node {
        Node { states: vec![self.machine.state.clone()], watch: self.watch.clone() }
    }
}

impl<'a> Finder<'a> {
    /// Searches from the start. Returns too whether that went through all that it could.
    fn begin(chart: &'a Chart, needs: &'a Needs<'a>) -> (Self, End) {
        let mut finder = Self {
            chart,
            needs,
            explorer: Explorer::new(chart, true),
            statuses: vec![Status::Open; needs.all.len()],
            open: needs.prefixes.clone(),
            left: needs.all.len(),
            arrivals: vec![None; chart.vertices.len()],
            work: 0,
        };
        finder.explorer.attend(&chart.sources_of(std::iter::empty()));
        let runs = FIRST_RUNS + 20 * (needs.all.len() + chart.transitions.len());
        let mut end = finder.survey(&[], Effort::nearest(runs));
        if end == End::Unfinished {
            end = finder.survey(&[], Effort::newest(2 * runs));
        }
        if end == End::Exhausted {
            finder.unmet().into_iter().for_each(|need| finder.settle(need, Status::Impossible));
        }
        (finder, end)
    }

    /// What is proved impossible with no long search, and some states that can be reached.
    pub(super) fn impossible(chart: &'a Chart, needs: &'a Needs<'a>) -> (Vec<usize>, Vec<Known>) {
        let (mut finder, _) = Self::begin(chart, needs);
        if finder.left > 0 {
            finder.prove();
        }
        (
            (0..needs.all.len())
                .filter(|&need| matches!(finder.statuses[need], Status::Impossible))
                .collect(),
            finder.samples(),
        )
    }

    pub(super) fn run(chart: &'a Chart, needs: &'a Needs<'a>) -> Self {
        let (mut finder, end) = Self::begin(chart, needs);
        let (threads, mut is_proved) = (Threads::new(chart), false);
        while finder.left > 0 {
            let left = finder.left;
            if end == End::Unfinished {
                finder.focus(&threads);
            }
            if finder.left > 0 && !std::mem::replace(&mut is_proved, true) {
                finder.prove();
            }
            finder.solve_near(&threads);
            if finder.left == left {
                finder.solve(&[], &finder.unmet(), None, MOST_DEPTH);
            }
            if finder.left == left {
                break;
            }
        }
        finder
    }

    fn unmet(&self) -> Vec<usize> {
        (0..self.statuses.len()).filter(|&need| self.is_open(need)).collect()
    }

    fn is_open(&self, need: usize) -> bool {
        matches!(self.statuses[need], Status::Open)
    }

    fn settle(&mut self, need: usize, status: Status) {
        if self.is_open(need) {
            self.open.set_open(self.needs.paths[need], false);
            self.statuses[need] = status;
            self.left -= 1;
        }
    }

    /// Plays a test, and notes all that it meets.
    fn replay(&mut self, test: &[Stimulus]) -> (Node, Trail) {
        let (mut progress, mut trail) = (Progress::new(self.chart), Trail::default());
        for stimulus in test {
            trail = trail.then(stimulus.clone());
            for need in progress.play(self.chart, self.needs, &self.open, stimulus) {
                self.settle(need, Status::Met(trail.clone()));
            }
            for vertex in set_in::<Probe>(&progress.machine.state.bits, 0..self.arrivals.len()) {
                self.arrivals[vertex].get_or_insert_with(|| trail.clone());
            }
        }
        (progress.node(), trail)
    }

    fn survey(&mut self, prefix: &[Stimulus], effort: Effort<'_>) -> End {
        self.survey_for(None, prefix, effort)
    }

    /// Goes on from a test until one need is met, or all are.
    fn survey_for(
        &mut self,
        wanted: Option<usize>,
        prefix: &[Stimulus],
        effort: Effort<'_>,
    ) -> End {
        let (start, mut explorer) = (self.replay(prefix), std::mem::take(&mut self.explorer));
        let end = explorer.search(&[self.chart], start, effort, |trial| {
            let (trace, whole) = (&trial.runners[0].trace, trial.path);
            for need in self.needs.follow(
                &self.open,
                &trial.before.states[0].bits,
                trace,
                &mut trial.after.watch,
            ) {
                self.settle(need, Status::Met(whole()));
            }
            for &(mark, _) in trace {
                if let Mark::At(Site::Entry(vertex)) = mark
                    && self.arrivals[vertex].is_none()
                    && trial.after.states[0].bits[vertex]
                {
                    self.arrivals[vertex] = Some(whole());
                }
            }
            if self.left == 0 || wanted.is_some_and(|need| !self.is_open(need)) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        self.explorer = explorer;
        end
    }

    /// A vertex near which a need begins, and a test that ends there.
    fn base(&self, need: usize) -> Option<(usize, Trail)> {
        let chart = self.chart;
        let (mut open, mut seen) = match self.needs.sites(need)[0] {
            Site::Transition(number) => (vec![chart.transitions[number].source], Vec::new()),
            Site::Entry(vertex) | Site::Exit(vertex) => (vec![vertex], Vec::new()),
        };
        // A state that is only passed through is come to from those before it.
        for _ in 0..NEAR_DEPTH {
            if let Some(found) = open.iter().find_map(|&vertex| {
                Some((vertex, self.arrivals[vertex].clone().filter(|_| vertex != ROOT)?))
            }) {
                return Some(found);
            }
            seen.extend(open.iter().copied());
            let earlier = open
                .iter()
                .flat_map(|&vertex| chart.entries(vertex))
                .map(|entry| chart.transitions[entry].source);
            open = earlier.filter(|source| !seen.contains(source)).collect();
        }
        None
    }

    fn focus(&mut self, threads: &Threads) {
        for need in self.unmet() {
            let Some((vertex, prefix)) = self.base(need) else { continue };
            for ring in threads.around(self.chart, vertex, false) {
                if self.is_open(need) && self.explorer.runs < MOST_RUNS {
                    self.survey_for(
                        Some(need),
                        &prefix.steps(),
                        Effort { focus: Some(&ring), ..Effort::newest(FOCUSED_RUNS) },
                    );
                }
            }
        }
    }

    fn samples(&self) -> Vec<Known> {
        self.arrivals
            .iter()
            .flatten()
            .step_by(self.arrivals.len().div_ceil(MOST_SAMPLES))
            .map(|test| Machine::after(self.chart, &test.steps()))
            .collect()
    }

    fn prove(&mut self) {
        let (mut prover, mut verdicts) = (
            Prover::new(self.chart, &Prover::facts(self.chart, &self.samples()), &Case::default()),
            foldhash::HashMap::default(),
        );
        for need in self.unmet() {
            if self
                .needs
                .sites(need)
                .into_iter()
                .any(|site| *verdicts.entry(site).or_insert_with(|| prover.never_visits(site)))
            {
                self.settle(need, Status::Impossible);
            }
        }
    }

    fn solve_near(&mut self, threads: &Threads) {
        let mut groups = std::collections::BTreeMap::<usize, (Trail, Vec<usize>)>::new();
        for need in self.unmet() {
            if let Some((vertex, prefix)) = self.base(need) {
                groups.entry(vertex).or_insert((prefix, Vec::new())).1.push(need);
            }
        }
        for (vertex, (prefix, needs)) in groups {
            let rings = threads.around(self.chart, vertex, false);
            self.solve(&prefix.steps(), &needs, Some(&rings[1.min(rings.len() - 1)]), NEAR_DEPTH);
        }
    }

    fn solve(
        &mut self,
        prefix: &[Stimulus],
        needs: &[usize],
        focus: Option<&[bool]>,
        depth: usize,
    ) {
        let (charts, start) = ([self.chart], self.replay(prefix).0);
        let work = if prefix.is_empty() { MOST_WORK.0 } else { MOST_WORK.0 / 4 };
        let mut unrolling = Unrolling::new(
            Circuit::new(work.min(MOST_WORK.1.saturating_sub(self.work))),
            &charts,
            &start.states,
            focus,
        );
        let mut needs: Vec<_> = needs.iter().map(|&need| (need, Vec::new())).collect();
        unrolling.runners[0].ignores_calls = true;
        while unrolling.depth() < depth && !unrolling.logic.is_spent() {
            needs.retain(|&(need, _)| self.is_open(need));
            if needs.is_empty() {
                break;
            }
            let before = unrolling.states[0].bits.clone();
            unrolling.extend();
            let formulas = self.needs.formulas(
                &mut unrolling.logic,
                &before,
                &unrolling.runners[0].trace,
                &mut needs,
            );
            loop {
                let goals: Vec<_> = needs
                    .iter()
                    .zip(&formulas)
                    .filter(|((need, _), _)| self.is_open(*need))
                    .map(|(_, &goal)| goal)
                    .collect();
                let left = self.left;
                if let Ok(steps) = unrolling.reach(&goals, MOST_WORK.0) {
                    self.explorer.learn(&steps);
                    self.survey(&[prefix, &steps].concat(), Effort::newest(FOCUSED_RUNS / 4));
                    debug_assert!(self.left < left, "what the solver finds, the interpreter does");
                }
                if self.left == left {
                    break;
                }
            }
        }
        self.work += unrolling.logic.work();
    }
}
