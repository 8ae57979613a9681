//! `failfirst c mutate`.

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use failfirst_c::{Choice, Operator, Options, Setup, Verdict};
use failfirst_core::mutants::{kill_matrix, minimal_set};
use failfirst_core::words::counted;
use failfirst_formats::write_matrix;
use failfirst_runners::checkout::{self, Query};

use super::inputs::ProjectArgs;
use super::results::{Results, SuiteScore};
use super::survivors::write_diff;
use super::{Stages, stryker, warn_of};
use crate::cli::table_parser;
use crate::evidence::ReportArgs;
use crate::ui::{Ui, write_file};

/// What it writes.
pub(super) const FILES: [&str; 3] = ["kills.txt", "survivors.diff", "verdicts.jsonl"];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// Only these classes [default: all four]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = table_parser(&Operator::ALL))]
    operators: Vec<Operator>,
    /// Only the lines that differ from this commit
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Only so many mutants, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<usize>>,
    /// For the sample
    #[arg(long, env = "FAILFIRST_SEED", value_name = "N")]
    seed: Option<u64>,
    /// Stop at each mutant's first killer, and write no matrix
    #[arg(long, conflicts_with = "suite")]
    score_only: bool,
    /// Also score these of the tests, listed one a line; may be repeated
    #[arg(long, value_name = "FILE")]
    suite: Vec<PathBuf>,
    /// Write a report in the Stryker schema
    #[arg(long, value_name = "FILE")]
    stryker: Option<PathBuf>,
    /// Judge by exit status alone, for tests that print times or addresses
    #[arg(long)]
    ignore_output: bool,
    /// A mutant is killed when it takes so many times as long as the original
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
    timeout_factor: u32,
    /// The data that a process may have; 0 for any amount
    #[arg(long, value_name = "MB", default_value = "2048")]
    memory_limit: u32,
    /// What a test may print, and the size of any file that it writes
    #[arg(long, value_name = "MB", default_value = "256")]
    output_limit: NonZero<u32>,
    /// Build every mutant from its edited text, and run every test on it; slow, and a check on the rest
    #[arg(long)]
    build_each: bool,
    #[command(flatten)]
    report: ReportArgs,
}

fn changed_lines(setup: &Setup<'_>, base: &str) -> Result<Vec<(String, Range<u32>)>> {
    let repository = checkout::project_root(&setup.root);
    let commit = checkout::look_at(&repository, Query { base: Some(base), ..Query::default() })?
        .base_commit
        .unwrap_or_default();
    let mut lines = Vec::new();
    for source in &setup.sources {
        let before =
            checkout::text_at(&setup.root, &commit, &format!("./{source}")).unwrap_or_default();
        let changed = failfirst_impact::changed_lines(
            &before,
            &String::from_utf8_lossy(&std::fs::read(setup.root.join(source))?),
        );
        lines.extend(changed.into_iter().map(|range| (source.clone(), range)));
    }
    Ok(lines)
}

pub(super) fn mutate(args: &Args, stop: &AtomicBool, ui: Ui) -> Result<()> {
    for suite in &args.suite {
        ensure!(suite.exists() || suite.as_os_str() == "-", "cannot find {}", suite.display());
    }
    let others: Vec<_> = args
        .stryker
        .iter()
        .chain(&args.suite)
        .chain(&args.report.report)
        .map(AsRef::as_ref)
        .collect();
    let (setup, [kills, survivors, journal]) =
        (args.project.setup(&others, stop)?, FILES.map(|name| args.project.output.join(name)));
    let options = Options {
        choice: Choice {
            operators: if args.operators.is_empty() {
                Operator::ALL.map(|(_, operator)| operator).into()
            } else {
                args.operators.clone()
            },
            lines: args.base.as_deref().map(|base| changed_lines(&setup, base)).transpose()?,
        },
        sample: args.sample.map(|size| (size.get(), args.seed.unwrap_or(0))),
        is_for_score: args.score_only,
        ignores_output: args.ignore_output,
        timeout_factor: args.timeout_factor.into(),
        memory_megabytes: Some(args.memory_limit.into()).filter(|&limit| limit > 0),
        output_megabytes: args.output_limit.get().into(),
        builds_each: args.build_each,
        journal,
    };
    let outcome = failfirst_c::mutate(&setup, &options, &Stages::new(ui)).inspect_err(|error| {
        if let failfirst_c::Error::Interrupted = error {
            ui.note("the same command goes on from here");
        }
    })?;
    if !args.score_only {
        let mutants = outcome.trials.iter().map(|trial| (&trial.mutant, trial.verdict.killers()));
        write_file(&kills, |out| {
            write_matrix(out, &kill_matrix(outcome.tests.iter().map(String::as_str), mutants))
        })?;
    }
    let mut living = outcome.trials.iter().filter(|trial| trial.verdict == Verdict::Survived);
    write_file(&survivors, |out| living.try_for_each(|trial| write_diff(out, &outcome, trial)))?;
    if let Some(file) = &args.stryker {
        write_file(file, |out| {
            Ok(serde_json::to_writer(out, &stryker::report(&outcome, !args.score_only))?)
        })?;
    }
    warn_of(&outcome.remarks);
    if outcome.resumed > 0 {
        ui.note(format!(
            "{} taken from {}",
            counted(outcome.resumed, "verdict"),
            options.journal.display()
        ));
    }
    let minimal = (!args.score_only).then(|| {
        minimal_set(&outcome.trials.iter().map(|trial| trial.verdict.killers()).collect::<Vec<_>>())
    });
    let score =
        |file: &PathBuf| SuiteScore::new(file, &outcome, minimal.as_deref().unwrap_or_default());
    let results = Results {
        outcome: &outcome,
        minimal: minimal.as_ref().map(Vec::len),
        suites: args.suite.iter().map(score).collect::<Result<_>>()?,
    };
    args.report.write(|| Ok(results.page()), ui)?;
    if ui.json { results.print_json() } else { results.print(&survivors, ui) }
}
