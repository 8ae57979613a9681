//! Looks for a test that kills one mutant, or a proof that none does.

use std::ops::ControlFlow;

use super::change::Change;
use super::observe::Observer;
use super::record::Record;
use crate::chart::Chart;
use crate::cover::MOST_DEPTH;
use crate::explore::{Effort, End, Explorer, Known, Machine, Node, Stimulus, Threads, Trail};
use crate::solve::{Answer, Circuit, Unrolling};

const NEAR_DEPTH: usize = 3;

/// How a hunt ends.
#[derive(Clone, Debug)]
pub(super) enum Catch {
    Test(Vec<Stimulus>),
    Proof,
    /// With the length up to which no test kills it.
    Nothing(usize),
}

pub(super) struct Hunt<'a> {
    pub(super) charts: [&'a Chart; 2],
    pub(super) change: &'a Change,
    pub(super) observer: &'a Observer,
    pub(super) record: &'a Record,
    pub(super) threads: &'a Threads,
    pub(super) explorer: &'a mut Explorer,
    /// The steps that it may try. The solver may do as much in each of its ways.
    pub(super) work: usize,
}

pub(super) type Hunted<T = ()> = ControlFlow<Catch, T>;

impl Hunt<'_> {
    pub(super) fn with_share(&mut self, share: usize) -> &mut Self {
        self.work /= share;
        self
    }

    /// Plays a test on both. Breaks with as much of it as kills the mutant, or gives the states after it.
    fn play(&self, test: &[Stimulus]) -> Hunted<Option<Vec<Known>>> {
        let [mut original, mut mutant] = self.charts.map(Machine::new);
        for (step, stimulus) in test.iter().enumerate() {
            if original.play(self.charts[0], stimulus) {
                return ControlFlow::Continue(None);
            }
            if mutant.play(self.charts[1], stimulus)
                || self.observer.tells_apart(
                    [&original.state, &mutant.state],
                    original.runner.calls(),
                    mutant.runner.calls(),
                )
            {
                return ControlFlow::Break(Catch::Test(test[..=step].into()));
            }
        }
        ControlFlow::Continue(Some(vec![original.state, mutant.state]))
    }

    fn search(&mut self, prefix: &[Stimulus], effort: Effort<'_>) -> Hunted<End> {
        let (Some(states), mut found) = (self.play(prefix)?, None) else {
            return ControlFlow::Continue(End::Unfinished);
        };
        let end = self.explorer.search(
            &self.charts,
            (Node { states, watch: Vec::new() }, Trail::default()),
            effort,
            |trial| {
                let [original, mutant] = [0, 1].map(|side| trial.runners[side].calls());
                if trial.is_faulty
                    || self.observer.tells_apart(
                        [&trial.after.states[0], &trial.after.states[1]],
                        original,
                        mutant,
                    )
                {
                    found = Some([prefix, &(trial.path)().steps()].concat());
                    return ControlFlow::Break(());
                }
                ControlFlow::Continue(())
            },
        );
        if let Some(test) = found {
            self.play(&test)?;
            debug_assert!(false, "what the search finds, the interpreter does");
        }
        ControlFlow::Continue(end)
    }

    /// Ways to just before the change, each with the vertex that it is at.
    fn approaches(&self, most: usize) -> Vec<(usize, Vec<Stimulus>)> {
        let (vertices, mut approaches) = (self.change.vertices(self.charts), Vec::new());
        let reaching =
            self.record.approaches(&self.record.reaching(self.charts, self.change), most);
        approaches.extend(reaching.into_iter().map(|prefix| (vertices[0], prefix)));
        for &vertex in vertices.iter().rev().take(most + 1) {
            approaches.extend(
                self.record
                    .approaches(&self.record.activity(vertex), most)
                    .into_iter()
                    .map(|prefix| (vertex, prefix)),
            );
        }
        approaches.sort_by_key(|(_, prefix)| prefix.len());
        approaches.dedup();
        approaches
    }

    /// A short search in the mutant's own region.
    pub(super) fn glance(&mut self) -> Hunted {
        for (vertex, prefix) in self.approaches(1) {
            let own = self.threads.own(self.charts[0], vertex);
            self.search(&prefix, Effort { focus: Some(&own), ..Effort::newest(self.work / 500) })?;
        }
        ControlFlow::Continue(())
    }

    /// Through all that the two can do, if that is little; and else in ever more regions round the change.
    pub(super) fn explore(&mut self) -> Hunted {
        let (approaches, is_small) = (self.approaches(2), self.threads.is_few());
        match self
            .search(&[], Effort::newest(if is_small { self.work / 2 } else { self.work / 100 }))?
        {
            End::Exhausted => return ControlFlow::Break(Catch::Proof),
            End::Starved => return ControlFlow::Continue(()),
            _ => {}
        }
        let rings: Vec<_> = approaches
            .iter()
            .map(|(vertex, _)| self.threads.around(self.charts[0], *vertex, true))
            .collect();
        let runs = self.work / 2 / rings.iter().map(Vec::len).sum::<usize>().max(1);
        for width in 0..rings.iter().map(Vec::len).max().unwrap_or(0) {
            for ((_, prefix), ring) in approaches
                .iter()
                .zip(&rings)
                .filter_map(|(approach, rings)| Some((approach, rings.get(width)?)))
            {
                self.search(prefix, Effort { focus: Some(ring), ..Effort::newest(runs) })?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Returns how many steps from the prefix are known to kill nothing.
    fn unroll(
        &self,
        prefix: &[Stimulus],
        focus: Option<&[bool]>,
        depth: usize,
        work: usize,
    ) -> Hunted<usize> {
        let Some(states) = self.play(prefix)? else { return ControlFlow::Continue(0) };
        let mut unrolling = Unrolling::new(Circuit::new(work), &self.charts, &states, focus);
        while unrolling.depth() < depth && !unrolling.logic.is_spent() {
            unrolling.extend();
            let differs = self.observer.difference(&mut unrolling);
            match unrolling.reach(&[differs], work) {
                Err(Answer::Impossible) => unrolling.exclude(differs),
                found => {
                    found.map_or(ControlFlow::Continue(None), |steps| {
                        self.play(&[prefix, &steps].concat())
                    })?;
                    return ControlFlow::Continue(unrolling.depth() - 1);
                }
            }
        }
        ControlFlow::Continue(unrolling.depth())
    }

    /// With the solver: a few steps from just before the change.
    pub(super) fn solve_near(&mut self) -> Hunted {
        let approaches = self.approaches(1);
        for (vertex, prefix) in &approaches {
            let own = self.threads.own(self.charts[0], *vertex);
            self.unroll(prefix, Some(&own), NEAR_DEPTH, self.work / approaches.len())?;
        }
        ControlFlow::Continue(())
    }
}

/// With the solver: from the start.
pub(super) fn solve(hunt: &mut Hunt<'_>) -> Hunted {
    ControlFlow::Break(Catch::Nothing(
        hunt.unroll(&[], None, MOST_DEPTH, hunt.work)?.saturating_sub(1),
    ))
}
