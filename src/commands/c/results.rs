//! What `c mutate` shows.

use std::io::{BufWriter, Write};

use anyhow::{Result, anyhow};
use failfirst_c::{Operator, Outcome, Symptom, Trial, Verdict};
use failfirst_core::words::{counted, grouped, percent};
use failfirst_formats::{Input, read_list};
use failfirst_report::{Block, Page};
use serde::Serialize;
use serde_json::json;

use super::survivors::{diff, write_diff};
use crate::evidence::row;
use crate::ui::{self, Ui};

const MOST_SHOWN: usize = 20;
const MOST_REPORTED: usize = 2000;

#[derive(Default, Serialize)]
struct Counts {
    mutants: usize,
    killed: usize,
    survived: usize,
    /// Of the killed.
    timed_out: usize,
    /// Of the survivors.
    not_reached: usize,
    /// These are not among the mutants.
    invalid: usize,
    built_singly: usize,
}

impl Counts {
    fn of<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let mut counts = Self::default();
        for trial in trials {
            match trial.verdict {
                Verdict::Killed(_, symptom) => {
                    counts.killed += 1;
                    counts.timed_out += usize::from(symptom == Symptom::TimeOut);
                }
                Verdict::Survived => {
                    counts.survived += 1;
                    counts.not_reached += usize::from(trial.reached_by.is_empty());
                }
                Verdict::Invalid => counts.invalid += 1,
            }
            counts.built_singly += usize::from(trial.is_built && trial.verdict != Verdict::Invalid);
        }
        Self { mutants: counts.killed + counts.survived, ..counts }
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

#[derive(Serialize)]
pub(super) struct SuiteScore {
    suite: String,
    tests: usize,
    score: Option<f64>,
    minimal_score: Option<f64>,
}

impl SuiteScore {
    pub(super) fn new(
        file: &std::path::Path,
        outcome: &Outcome,
        minimal: &[usize],
    ) -> Result<Self> {
        let listed = read_list(Input::open(file)?)?;
        let known: foldhash::HashMap<&str, usize> =
            outcome.tests.iter().map(String::as_str).zip(0..).collect();
        let number = |id| {
            let suggestion = || ui::did_you_mean(id, known.keys().copied()).unwrap_or_default();
            known.get(id).copied().ok_or_else(|| {
                anyhow!("{}: `{id}` is not among the tests\nhelp: {}", file.display(), suggestion())
            })
        };
        let tests = listed
            .tests()
            .map(|test| number(listed.id(test)))
            .collect::<Result<foldhash::HashSet<usize>>>()?;
        let is_killed =
            |trial: &&Trial| trial.verdict.killers().iter().any(|test| tests.contains(test));
        Ok(Self {
            suite: file.display().to_string(),
            tests: tests.len(),
            score: share(
                outcome.trials.iter().filter(is_killed).count(),
                Counts::of(&outcome.trials).mutants,
            ),
            minimal_score: share(
                minimal.iter().map(|&trial| &outcome.trials[trial]).filter(is_killed).count(),
                minimal.len(),
            ),
        })
    }
}

pub(super) struct Results<'a> {
    pub(super) outcome: &'a Outcome,
    /// The size of the minimal set, if all killers are known.
    pub(super) minimal: Option<usize>,
    pub(super) suites: Vec<SuiteScore>,
}

impl Results<'_> {
    fn by_operator(&self) -> impl Iterator<Item = (&'static str, Counts)> {
        let counts = |(name, operator)| {
            (
                name,
                Counts::of(
                    self.outcome.trials.iter().filter(|trial| trial.mutant.operator == operator),
                ),
            )
        };
        Operator::ALL.into_iter().map(counts).filter(|(_, counts)| counts.mutants > 0)
    }

    pub(super) fn print_json(&self) -> Result<()> {
        let detail = |trial: &Trial| {
            let (verdict, symptom) = match trial.verdict {
                Verdict::Killed(_, symptom) => ("killed", Some(symptom)),
                Verdict::Survived => ("survived", None),
                Verdict::Invalid => ("invalid", None),
            };
            json!({
                "id": trial.mutant.to_string(),
                "operator": trial.mutant.operator.name(),
                "verdict": verdict,
                "symptom": symptom,
                "killed_by": trial.verdict.killers(),
                "reached_by": trial.reached_by.len(),
                "built_singly": trial.is_built,
            })
        };
        let counts = Counts::of(&self.outcome.trials);
        let (mut fields, rest) = (
            json!(counts),
            json!({
                "score": share(counts.killed, counts.mutants),
                "minimal_mutants": self.minimal,
                "suites": self.suites,
                "operators": self.by_operator().map(|(name, counts)| (name.into(), json!(counts))).collect::<serde_json::Map<_, _>>(),
                "tests": self.outcome.tests,
                "left_out": self.outcome.remarks.iter().map(ToString::to_string).collect::<Vec<_>>(),
                "details": self.outcome.trials.iter().map(detail).collect::<Vec<_>>(),
            }),
        );
        rest.as_object().into_iter().flatten().for_each(|(key, value)| fields[key] = value.clone());
        Ok(ui::print_json(&fields)?)
    }

    /// Those that tests run and do not notice come first: they say more than coverage does.
    fn survivors(&self) -> Vec<&Trial> {
        let mut living: Vec<&Trial> =
            self.outcome.trials.iter().filter(|trial| trial.verdict == Verdict::Survived).collect();
        living.sort_by_key(|trial| trial.reached_by.is_empty());
        living
    }

    fn tables(&self) -> Vec<Block> {
        let of_operator = |(name, counts): (&str, Counts)| {
            let figures =
                [counts.mutants, counts.killed, counts.survived, counts.not_reached].map(grouped);
            [name.into()]
                .into_iter()
                .chain(figures)
                .chain([percent(share(counts.killed, counts.mutants))])
                .collect()
        };
        let of_suite = |suite: &SuiteScore| {
            vec![
                suite.suite.clone(),
                grouped(suite.tests),
                percent(suite.score),
                percent(suite.minimal_score),
            ]
        };
        let operators =
            self.by_operator().chain([("all", Counts::of(&self.outcome.trials))]).map(of_operator);
        let tables: [Vec<_>; 2] = [
            [row(["operator", "mutants", "killed", "survived", "not reached", "score"])]
                .into_iter()
                .chain(operators)
                .collect(),
            [row(["suite", "tests", "score", "of the minimal set"])]
                .into_iter()
                .chain(self.suites.iter().map(of_suite))
                .collect(),
        ];
        tables.into_iter().filter(|rows| rows.len() > 1).map(Block::Table).collect()
    }

    pub(super) fn page(&self) -> Page {
        let living = self.survivors();
        let diffs =
            living.iter().take(MOST_REPORTED).map(|trial| diff(self.outcome, trial)).collect();
        let which = if living.len() > MOST_REPORTED {
            format!(", of which these are the first {}", grouped(MOST_REPORTED))
        } else {
            String::new()
        };
        let survivors = [
            Block::Heading(format!("{}{which}", counted(living.len(), "survivor"))),
            Block::Diffs(diffs),
        ];
        Page {
            title: format!("Mutants against {}", counted(self.outcome.tests.len(), "test")),
            blocks: self.tables().into_iter().chain(survivors).collect(),
        }
    }

    pub(super) fn print(&self, survivors: &std::path::Path, ui: Ui) -> Result<()> {
        let (trials, living, mut out) =
            (&self.outcome.trials, self.survivors(), BufWriter::new(std::io::stdout().lock()));
        living
            .iter()
            .take(MOST_SHOWN)
            .try_for_each(|trial| write_diff(&mut out, self.outcome, trial))?;
        if living.len() > MOST_SHOWN {
            writeln!(
                out,
                "\n{} more survivors are in {}",
                grouped(living.len() - MOST_SHOWN),
                survivors.display()
            )?;
        }
        writeln!(out)?;
        out.flush()?;
        crate::evidence::print(&self.tables())?;
        let Counts { timed_out, invalid, built_singly, .. } = Counts::of(trials);
        let minimal =
            self.minimal.map_or_default(|size| format!("; the minimal set has {}", grouped(size)));
        let [timed_out, built_singly, invalid] = [timed_out, built_singly, invalid].map(grouped);
        ui.note(format!("{timed_out} timed out, {built_singly} took a build of their own, and {invalid} more do not compile{minimal}"));
        Ok(())
    }
}
