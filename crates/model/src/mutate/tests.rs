//! Searches, the solver and the proofs against brute force, on small random charts.

use std::collections::{BTreeSet, VecDeque};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::chart::{Kind, ROOT, Role};
use crate::explore::{Cue, Known};
use crate::run::{Mark, Site};
use crate::{Arrow, Dialect, Draft, Model, Script};

const TRIGGERS: [&str; 9] = ["a", "a", "b", "b", "c", "s", "after 2 ms", "after 3 ms", ""];
const GUARDS: [&str; 9] =
    ["", "", "", "x > 1", "i", "i && x != 0", "n + x == 3", "n > x || y", "in(v2)"];
const ACTIONS: [&str; 10] = [
    "",
    "",
    "",
    "x = (x + 1) % 3",
    "x = n",
    "y = !y",
    "beep()",
    "show(x)",
    "raise s",
    "if (y) beep(); else x = 0",
];

fn chart(seed: u64) -> Option<Chart> {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut draft = Draft::new(if seed.is_multiple_of(4) { Dialect::Scxml } else { Dialect::Uml });
    let code =
        |random: &mut ChaCha8Rng| vec![Script::Code((*ACTIONS.choose(random).unwrap()).into(), 1)];
    draft.places[ROOT].entry.push(Script::Code(
        "input bool i; input int n in 0..2; int x = 0; bool y = false".into(),
        1,
    ));
    let (mut regions, mut vertices) = (vec![ROOT], Vec::new());
    for number in 1..random.random_range(4..8) {
        let pseudostates = [
            Kind::Choice,
            Kind::Junction,
            Kind::Fork,
            Kind::Join,
            Kind::History,
            Kind::DeepHistory,
            Kind::Final,
        ];
        let pseudostates = &pseudostates[if seed.is_multiple_of(4) { 4 } else { 0 }..];
        let (parent, roll) = (*regions.choose(random).unwrap(), random.random_range(0..10));
        let kind = match roll {
            0 => Kind::Parallel,
            1 | 2 if number > 2 => *pseudostates.choose(random).unwrap(),
            _ => Kind::State,
        };
        let vertex = draft.add(&format!("v{number}"), kind, parent, 1);
        vertices.push(vertex);
        if kind == Kind::Parallel {
            for _ in 0..2 {
                regions.push(draft.add_hidden("", Kind::State, vertex));
                vertices.push(draft.add("", Kind::State, regions[regions.len() - 1], 1));
            }
        } else if kind == Kind::State {
            regions.extend((roll == 3).then_some(vertex));
            draft.places[vertex].entry = if roll < 6 { code(random) } else { Vec::new() };
            draft.places[vertex].exit = if roll == 7 { code(random) } else { Vec::new() };
        }
    }
    for _ in 0..random.random_range(4..11) {
        let [source, target] = [(); 2].map(|()| *vertices.choose(random).unwrap());
        let (kind, trigger) = (draft.places[source].kind, *TRIGGERS.choose(random).unwrap());
        let arrow = Arrow {
            targets: if kind.is_state() && random.random_bool(0.1) {
                Vec::new()
            } else {
                vec![target]
            },
            triggers: Some(trigger.to_owned())
                .into_iter()
                .filter(|_| kind.is_state() && !trigger.is_empty())
                .collect(),
            guard: (*GUARDS.choose(random).unwrap()).into(),
            effect: code(random),
            is_local: random.random_bool(0.2),
            ..Arrow::new(source, target, 1)
        };
        draft.arrows.extend((kind != Kind::Final).then_some(arrow));
    }
    draft.finish().ok().map(|(chart, _)| chart)
}

fn charts() -> impl ParallelIterator<Item = (u64, Chart)> {
    let count = std::env::var("FAILFIRST_CHARTS").map_or(40, |count| count.parse().unwrap());
    (0..count).into_par_iter().filter_map(|seed| Some((seed, chart(seed)?)))
}

/// Every step with every value of every input. Gives the fewest after the start in which `stops` holds.
fn brute_force(
    charts: &[&Chart],
    mut stops: impl FnMut(&[Machine], bool) -> bool,
) -> Option<usize> {
    let (chart, mut settings) = (charts[0], vec![Vec::new()]);
    for (input, name) in chart.names.iter().enumerate().filter(|(_, name)| name.role == Role::Input)
    {
        let with = |value| {
            settings.iter().map(move |known: &Vec<_>| [&known[..], &[(input, value)]].concat())
        };
        settings = (name.range[0].0..=name.range[0].1).flat_map(with).collect();
    }
    let events =
        (0..chart.events.len()).filter(|&event| chart.events[event].is_external).map(Cue::Event);
    let cues: Vec<Cue> =
        events.chain([Cue::Inputs, Cue::Wait(1), Cue::Wait(2), Cue::Wait(3)]).collect();
    let mut machines: Vec<Machine> = charts.iter().map(|chart| Machine::new(chart)).collect();
    let blank: Vec<Known> = machines.iter().map(|machine| machine.state.clone()).collect();
    let (mut seen, mut open) = (foldhash::HashSet::default(), VecDeque::from([(blank, 0)]));
    while let Some((states, steps)) = open.pop_front() {
        for (&cue, inputs) in (if steps == 0 { &[Cue::Start][..] } else { &cues })
            .iter()
            .flat_map(|cue| settings.iter().map(move |inputs| (cue, inputs)))
        {
            let play = |((machine, chart), state): ((&mut Machine, &&Chart), &Known)| {
                machine.state.clone_from(state);
                machine.play(chart, &Stimulus { cue, inputs: inputs.clone() })
            };
            let faults: Vec<bool> =
                machines.iter_mut().zip(charts).zip(&states).map(play).collect();
            // A wait past a deadline is several steps.
            if faults[0] || machines.iter().any(|machine| machine.runner.pauses > 0) {
                continue;
            }
            if stops(&machines, faults.contains(&true)) {
                return Some(steps);
            }
            let after: Vec<Known> = machines.iter().map(|machine| machine.state.clone()).collect();
            open.extend(seen.insert(after.clone()).then_some((after, steps + 1)));
        }
    }
    None
}

fn shortest_kill(chart: &Chart, mutant: &Mutant) -> Option<usize> {
    let observer = Observer::new(chart, false);
    chart.clone().with(&mutant.change, |mutated| {
        brute_force(&[chart, mutated], |machines, is_faulty| {
            let [first, second] = machines else { unreachable!() };
            is_faulty
                || observer.tells_apart(
                    [&first.state, &second.state],
                    first.runner.calls(),
                    second.runner.calls(),
                )
        })
    })
}

fn some_mutants(chart: &Chart, seed: u64) -> Vec<Mutant> {
    sample(mutants(chart, &[true; 12], false).unwrap(), 25, seed)
}

const CAMPAIGN: Campaign =
    Campaign { sees_states: false, work: 100_000, most_steps: None, is_from_scratch: false };

#[test]
fn the_tests_take_every_transition_that_can_be_taken() {
    charts().for_each(|(seed, chart)| {
        let mut possible = BTreeSet::new();
        brute_force(&[&chart], |machines, _| {
            let marks = machines[0].runner.trace.iter();
            possible.extend(marks.filter_map(|(mark, _)| {
                if let Mark::At(Site::Transition(taken)) = mark { Some(*taken) } else { None }
            }));
            false
        });
        possible.retain(|&taken| !chart.transitions[taken].is_hidden);
        let model = Model::Chart(Box::new(chart));
        let suite = model
            .tests(Goal { criterion: Criterion::Edges, most_steps: None, is_unlimited: false })
            .unwrap();
        let taken = suite
            .tests
            .iter()
            .flat_map(|test| suite.transitions(test))
            .filter(|&taken| model.describe(taken).is_some());
        assert_eq!(taken.collect::<BTreeSet<_>>(), possible, "seed {seed}");
        assert_eq!(suite.requirements - suite.unmet.len(), possible.len(), "seed {seed}");
        assert!(suite.steps.iter().all(|step| !step.is_faulty), "seed {seed}");
    });
}

#[test]
fn verdicts_and_the_kill_matrix_agree_with_brute_force() {
    let count = |(seed, chart): (u64, Chart)| {
        let (mutants, observer) = (some_mutants(&chart, seed), Observer::new(&chart, false));
        let outcome = CAMPAIGN.run(&chart, &mutants, None, &|_| {}).unwrap();
        for (mutant, verdict) in mutants.iter().zip(&outcome.verdicts) {
            let kills = |test: &usize| {
                chart.clone().with(&mutant.change, |mutated| {
                    let [mut first, mut second] = [&chart, mutated].map(Machine::new);
                    outcome.tests[*test].iter().any(|step| {
                        assert!(!first.play(&chart, step));
                        second.play(mutated, step)
                            || observer.tells_apart(
                                [&first.state, &second.state],
                                first.runner.calls(),
                                second.runner.calls(),
                            )
                    })
                })
            };
            assert_eq!(
                verdict.killers(),
                (0..outcome.tests.len()).filter(kills).collect::<Vec<_>>(),
                "seed {seed}: {}",
                mutant.description
            );
            assert_eq!(
                shortest_kill(&chart, mutant).is_some(),
                !verdict.killers().is_empty(),
                "seed {seed}: {} {verdict:?}",
                mutant.description
            );
        }
        [
            mutants.len(),
            outcome
                .verdicts
                .iter()
                .filter(|verdict| matches!(verdict, Verdict::Undecided(_)))
                .count(),
        ]
    };
    let [all, undecided] =
        charts().map(count).reduce(|| [0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    assert!(all > 500 && 20 * undecided < all, "{undecided} of {all} are undecided");
}

#[test]
fn no_proof_holds_of_a_mutant_that_can_be_killed_and_the_solver_finds_a_shortest_test() {
    let proofs = |(seed, chart): (u64, Chart)| {
        let (mutants, facts) = (some_mutants(&chart, seed), Prover::facts(&chart, &[]));
        let (pack, mut proofs) =
            (Pack::new(&chart, &mutants, Campaign { work: 20_000, ..CAMPAIGN }, &|_| {}), 0);
        for (number, mutant) in mutants.iter().enumerate() {
            let shortest = shortest_kill(&chart, mutant);
            let catches = [
                pack.hunt(number, |hunt| hunt.prove_silence()),
                pack.hunt(number, |hunt| hunt.prove_microsteps(&facts)),
                pack.hunt(number, |hunt| hunt.prove_steps(&facts)),
                pack.hunt(number, hunt::solve),
            ];
            for (way, catch) in catches.iter().enumerate() {
                let is_right = match catch {
                    None => true,
                    Some(Catch::Proof) => (proofs += 1, shortest.is_none()).1,
                    Some(Catch::Test(test)) => shortest == Some(test.len() - 1),
                    Some(Catch::Nothing(steps)) => {
                        *steps == 0 || shortest.is_none_or(|shortest| shortest > *steps)
                    }
                };
                assert!(
                    is_right,
                    "seed {seed}, way {way}: {} {catch:?}, and not {shortest:?}",
                    mutant.description
                );
            }
        }
        proofs
    };
    assert!(charts().map(proofs).sum::<usize>() > 100);
}
