//! Whether a mutant can be killed, as a question for other solvers.

use super::observe::Observer;
use super::{Campaign, Mutant};
use crate::chart::Chart;
use crate::explore::{Machine, Stimulus};
use crate::run::{Logic, Mark};
use crate::solve::{Script, Unrolling};

const USUAL_MICROSTEPS: usize = 6;
/// In all the steps of one query.
const MOST_MICROSTEPS: usize = 2000;

/// The steps and the microsteps in which a test kills a mutant, unless they are too many or the
/// mutant just never comes to rest.
fn extent(charts: [&Chart; 2], observer: &Observer, test: &[Stimulus]) -> Option<(usize, usize)> {
    let (mut machines, mut microsteps, mut steps) = (charts.map(Machine::new), USUAL_MICROSTEPS, 0);
    for stimulus in test {
        let mut deadlines = 1;
        for (machine, chart) in machines.iter_mut().zip(charts) {
            if machine.play(chart, stimulus) {
                return None;
            }
            // A signal that nothing takes needs a microstep too.
            let Machine { runner, .. } = machine;
            microsteps = microsteps.max(
                2 + runner.effects.len()
                    + runner.trace.iter().filter(|(mark, _)| *mark == Mark::Microstep).count(),
            );
            deadlines += runner.pauses;
        }
        steps += deadlines;
        let [original, mutant] = &machines;
        if observer.tells_apart(
            [&original.state, &mutant.state],
            original.runner.calls(),
            mutant.runner.calls(),
        ) {
            break;
        }
    }
    (steps * microsteps <= MOST_MICROSTEPS).then_some((steps, microsteps))
}

impl Campaign {
    /// In SMT-LIB: whether a test as long as `killer`, or else of `steps` steps, kills a mutant. Its status
    /// says what the answer must be.
    pub fn query(
        self,
        chart: &Chart,
        mutant: &Mutant,
        killer: Option<&[Stimulus]>,
        steps: usize,
        is_equivalent: bool,
    ) -> String {
        chart.clone().with(&mutant.change, |mutated| {
            let (charts, observer) = ([chart, mutated], Observer::new(chart, self.sees_states));
            let extent = killer.and_then(|test| extent(charts, &observer, test));
            let (steps, microsteps) = extent.unwrap_or((steps + 1, USUAL_MICROSTEPS));
            let blank = charts.map(|chart| Machine::new(chart).state);
            let (mut unrolling, mut kills) =
                (Unrolling::new(Script::new(microsteps), &charts, &blank, None), Script::NO);
            for _ in 0..steps {
                unrolling.extend();
                let differs = observer.difference(&mut unrolling);
                let is_sure = unrolling.logic.but(unrolling.is_valid, unrolling.is_cut_off);
                let is_killed = unrolling.logic.and(is_sure, differs);
                kills = unrolling.logic.or(kills, is_killed);
            }
            let status = if extent.is_some() {
                "sat"
            } else if is_equivalent {
                "unsat"
            } else {
                "unknown"
            };
            let title = format!(
                "; Does a test of {} steps after its start kill MO{} {}?",
                steps - 1,
                mutant.operator,
                mutant.description
            );
            format!(
                "{}\n(set-info :status {status})\n{}",
                title.replace(char::is_control, " "),
                unrolling.logic.finish(kills)
            )
        })
    }
}
