//! What `model mutate` prints.

use std::io::BufWriter;

use anyhow::Result;
use failfirst_core::mutants::minimal_set;
use failfirst_core::words::{counted, grouped, percent};
use failfirst_formats::model::write_tests;
use failfirst_model::{Model, Mutant, OPERATORS, Outcome, Tests, Verdict};
use failfirst_report::{Block, Page};
use serde::Serialize;
use serde_json::{Value, json};

use super::Args;
use crate::commands::model::suite::{Steps, Written};
use crate::evidence::row;
use crate::ui::{self, Ui};

const MOST_SHOWN: usize = 20;
const HEAD: [&str; 5] = ["operator", "mutants", "killed", "equivalent", "undecided"];

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    mutants: usize,
    killed: usize,
    equivalent: usize,
    undecided: usize,
}

/// Of the mutants that are not equivalent, and of the minimal set, the share that some tests kill.
#[derive(Serialize)]
struct Scores {
    score: Option<f64>,
    minimal_score: Option<f64>,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    scores: Scores,
    minimal_mutants: usize,
    observed: &'a str,
    first_suite: Value,
    operators: Vec<Value>,
    tests: Vec<Written<'a>>,
    details: Vec<Value>,
}

pub(super) struct Results<'a> {
    pub(super) args: &'a Args,
    pub(super) model: &'a Model,
    pub(super) mutants: &'a [Mutant],
    pub(super) outcome: &'a Outcome,
    pub(super) order: Vec<usize>,
}

fn in_words(mutant: &Mutant) -> String {
    format!("{} MO{} line {}: {}", mutant.id, mutant.operator, mutant.line, mutant.description)
}

fn fields(mutant: &Mutant) -> Value {
    json!({ "id": mutant.id, "operator": format!("MO{}", mutant.operator), "line": mutant.line, "change": mutant.description })
}

pub(super) fn list(mutants: &[Mutant], ui: Ui) -> Result<()> {
    if ui.json {
        return Ok(ui::print_json(
            &json!({ "mutants": mutants.len(), "details": mutants.iter().map(fields).collect::<Vec<_>>() }),
        )?);
    }
    Ok(ui::print_lines(mutants.iter().map(in_words))?)
}

impl Results<'_> {
    fn each(&self) -> impl Iterator<Item = (&Mutant, &Verdict)> {
        self.mutants.iter().zip(&self.outcome.verdicts)
    }

    fn counts(&self, operator: Option<usize>) -> Counts {
        let mut counts = Counts::default();
        for (_, verdict) in self
            .each()
            .filter(|(mutant, _)| operator.is_none_or(|operator| operator == mutant.operator))
        {
            counts.mutants += 1;
            *match verdict {
                Verdict::Killed(_) => &mut counts.killed,
                Verdict::Equivalent => &mut counts.equivalent,
                Verdict::Undecided(_) => &mut counts.undecided,
            } += 1;
        }
        counts
    }

    fn by_operator(&self) -> impl Iterator<Item = (String, &str, Counts)> {
        let rows = (1..)
            .zip(OPERATORS)
            .map(|(number, meaning)| (format!("MO{number}"), meaning, self.counts(Some(number))));
        rows.filter(|(.., counts)| counts.mutants > 0)
    }

    /// Those of the first so many tests.
    fn scores(&self, tests: usize, minimal: &[usize]) -> Scores {
        let verdicts = &self.outcome.verdicts;
        let share = |mutants: Vec<&Verdict>| {
            let killed = mutants
                .iter()
                .filter(|verdict| verdict.killers().first().is_some_and(|&first| first < tests));
            (!mutants.is_empty()).then(|| killed.count() as f64 / mutants.len() as f64)
        };
        Scores {
            score: share(
                verdicts.iter().filter(|verdict| **verdict != Verdict::Equivalent).collect(),
            ),
            minimal_score: share(minimal.iter().map(|&mutant| &verdicts[mutant]).collect()),
        }
    }

    /// The mutants that the first tests let live, and later ones kill.
    fn survivors(&self) -> impl Iterator<Item = &Mutant> {
        self.each()
            .filter(|(_, verdict)| {
                verdict.killers().first().is_some_and(|&test| test >= self.outcome.first)
            })
            .map(|(mutant, _)| mutant)
    }

    fn rows(&self) -> Vec<Vec<String>> {
        let row = |(name, meaning, counts): (String, &str, Counts)| {
            [format!("{name} {meaning}")]
                .into_iter()
                .chain(
                    [counts.mutants, counts.killed, counts.equivalent, counts.undecided]
                        .map(grouped),
                )
                .collect()
        };
        self.by_operator().chain([("all".into(), "", self.counts(None))]).map(row).collect()
    }

    fn page(&self, suite: &Tests) -> Page {
        let mut blocks = vec![
            Block::Table([vec![row(HEAD)], self.rows()].concat()),
            crate::commands::model::draw::coverage(self.model, suite),
        ];
        let undecided = self
            .each()
            .filter(|(_, verdict)| matches!(verdict, Verdict::Undecided(_)))
            .map(|(mutant, _)| mutant);
        let whose = if self.args.suite.is_some() {
            "Survivors of the suite"
        } else {
            "Survivors of the tests for the transitions"
        };
        for (title, mutants) in
            [("Undecided", undecided.collect::<Vec<_>>()), (whose, self.survivors().collect())]
        {
            let rows = mutants.iter().map(|mutant| {
                row([
                    &mutant.description,
                    &format!("MO{}", mutant.operator),
                    &mutant.line.to_string(),
                ])
            });
            let table = Block::Table(
                [row(["change", "operator", "line"])].into_iter().chain(rows).collect(),
            );
            blocks.extend(
                [Block::Heading(title.into()), table].into_iter().filter(|_| !mutants.is_empty()),
            );
        }
        Page { title: format!("Mutants of {}", self.args.source.model[0].display()), blocks }
    }

    pub(super) fn print(&self, suite: Tests, ui: Ui) -> Result<()> {
        self.args.report.write(|| Ok(self.page(&suite)), ui)?;
        let minimal =
            minimal_set(&self.outcome.verdicts.iter().map(Verdict::killers).collect::<Vec<_>>());
        let [first, scores] =
            [self.outcome.first, usize::MAX].map(|tests| self.scores(tests, &minimal));
        let (counts, observed) = (
            self.counts(None),
            if self.outcome.saw_states { "outputs and states" } else { "outputs" },
        );
        if ui.json {
            let detail = |(mutant, verdict): (&Mutant, &Verdict)| {
                let mut fields = fields(mutant);
                let (name, key, value) = match verdict {
                    Verdict::Killed(tests) => {
                        ("killed", "killed_by", json!(suite.tests[tests[0]].id))
                    }
                    Verdict::Equivalent => ("equivalent", "killed_by", Value::Null),
                    Verdict::Undecided(steps) => ("undecided", "bound", json!(steps)),
                };
                (fields["verdict"], fields[key]) = (name.into(), value);
                fields
            };
            let operator = |(name, _, Counts { mutants, killed, equivalent, undecided })| json!({ "operator": name, "mutants": mutants, "killed": killed, "equivalent": equivalent, "undecided": undecided });
            let (steps, survivors): (_, Vec<&str>) = (
                Steps::new(self.model, &suite)?,
                self.survivors().map(|mutant| &*mutant.id).collect(),
            );
            return Ok(ui::print_json(&Output {
                counts,
                scores,
                minimal_mutants: minimal.len(),
                observed,
                first_suite: json!({ "tests": self.outcome.first, "score": first.score, "minimal_score": first.minimal_score, "survivors": survivors }),
                operators: self.by_operator().map(operator).collect(),
                tests: steps.tests(self.order.iter().map(|&test| &suite.tests[test])),
                details: self.each().map(detail).collect(),
            })?);
        }
        let title = self.args.source.model[0].file_stem().unwrap_or_default().to_string_lossy();
        let ordered = Tests {
            tests: self.order.iter().map(|&test| suite.tests[test].clone()).collect(),
            ..suite
        };
        write_tests(BufWriter::new(std::io::stdout().lock()), self.args.format, &title, &ordered)?;

        ui.note(format!("a test sees the {observed}\n{}", ui::table(&HEAD, self.rows())));
        let undecided = self.each().filter_map(|(mutant, verdict)| {
            if let Verdict::Undecided(steps) = verdict { Some((mutant, steps)) } else { None }
        });
        show(
            ui,
            "undecided",
            undecided.map(|(mutant, steps)| {
                format!(
                    "{} (no test of up to {} kills it)",
                    in_words(mutant),
                    counted(*steps, "step")
                )
            }),
        );
        if self.args.suite.is_some() {
            show(ui, "survives the suite", self.survivors().map(in_words));
        }
        let whose = if self.args.suite.is_some() { "of the suite" } else { "for the transitions" };
        ui.note(format!(
            "{} {whose}: mutation score {}, and {} of the minimal set of {}",
            counted(self.outcome.first, "test"),
            percent(first.score),
            percent(first.minimal_score),
            grouped(minimal.len())
        ));
        let added = counted(self.order.len() - self.outcome.first, "test");
        ui.note(format!(
            "with {added} more: {}, and {}; ordered by {}",
            percent(scores.score),
            percent(scores.minimal_score),
            self.args.by.name
        ));
        Ok(())
    }
}

fn show(ui: Ui, what: &str, mut mutants: impl Iterator<Item = String>) {
    mutants.by_ref().take(MOST_SHOWN).for_each(|mutant| ui.note(format!("{what}: {mutant}")));
    if let more @ 1.. = mutants.count() {
        ui.note(format!("{what}: {} more, which --json lists", grouped(more)));
    }
}
