//! `failfirst model tests`.

use std::io::BufWriter;

use anyhow::Result;
use failfirst_core::words::{counted, grouped};
use failfirst_formats::model::{Style, write_tests};
use failfirst_model::{Reason, Unmet};
use failfirst_report::{Block, Page};
use serde::Serialize;
use serde_json::{Value, json};

use super::suite::{Steps, Written};
use crate::cli::table_parser;
use crate::evidence::{ReportArgs, row};
use crate::inputs::{CoverArgs, ModelArgs};
use crate::ui::{self, Ui};

pub(super) const STYLES: [(&str, Style); 3] =
    [("list", Style::List), ("csv", Style::Csv), ("gherkin", Style::Gherkin)];
const MOST_SHOWN: usize = 10;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: ModelArgs,
    #[command(flatten)]
    cover: CoverArgs,
    /// How to write the tests
    #[arg(long, default_value = "list", value_parser = table_parser(&STYLES))]
    format: Style,
    /// Only count the requirements
    #[arg(long, conflicts_with_all = ["report", "plots"])]
    count: bool,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Serialize)]
struct Output<'a> {
    requirements: usize,
    covered: usize,
    steps: usize,
    unmet: Vec<Value>,
    tests: Vec<Written<'a>>,
}

fn reason(unmet: &Unmet) -> &'static str {
    match unmet.reason {
        Reason::Unreachable => "cannot be reached",
        Reason::TooFar => "too far for --max-steps",
        Reason::NotFound => "no test was found, nor a proof that there is none",
    }
}

pub(super) fn tests(args: &Args, ui: Ui) -> Result<()> {
    let (model, file) = (args.source.load(ui)?.model, &args.source.model[0]);
    if args.count {
        let count = args.cover.count(&model, file)?;
        return Ok(if ui.json {
            ui::print_json(&json!({ "requirements": count }))
        } else {
            ui::print_lines([count])
        }?);
    }
    let suite = args.cover.generate(&model, file)?;
    let (covered, steps) = (
        suite.requirements - suite.unmet.len(),
        suite.tests.iter().map(|test| test.steps.len()).sum(),
    );
    let page = || {
        let figures = [
            (suite.tests.len(), "tests"),
            (steps, "steps"),
            (covered, "requirements covered"),
            (suite.unmet.len(), "not covered"),
        ];
        let mut blocks = vec![
            Block::Headlines(figures.map(|(count, what)| (grouped(count), what.into())).into()),
            super::draw::coverage(&model, &suite),
        ];
        let unmet = suite
            .unmet
            .iter()
            .take(100 * MOST_SHOWN)
            .map(|unmet| row([&unmet.requirement, reason(unmet)]));
        blocks.extend((covered < suite.requirements).then(|| {
            Block::Table([row(["not covered", "why"])].into_iter().chain(unmet).collect())
        }));
        Ok(Page { title: format!("Tests of {}", file.display()), blocks })
    };
    args.report.write(page, ui)?;
    if ui.json {
        let written = Steps::new(&model, &suite)?;
        let unmet = suite
            .unmet
            .iter()
            .map(|unmet| json!({ "requirement": unmet.requirement, "reason": reason(unmet) }))
            .collect();
        return Ok(ui::print_json(&Output {
            requirements: suite.requirements,
            covered,
            steps,
            unmet,
            tests: written.tests(&suite.tests),
        })?);
    }
    let title = file.file_stem().unwrap_or_default().to_string_lossy();
    write_tests(BufWriter::new(std::io::stdout().lock()), args.format, &title, &suite)?;
    for unmet in suite.unmet.iter().take(MOST_SHOWN) {
        ui::warn(format!("{}: {}", reason(unmet), unmet.requirement));
    }
    let more = if suite.unmet.len() > MOST_SHOWN { "; --json lists all that are not" } else { "" };
    let (tests, requirements) =
        (counted(suite.tests.len(), "test"), counted(suite.requirements, "requirement"));
    ui.note(format!(
        "{tests} with {}: {} of {requirements} covered{more}",
        counted(steps, "step"),
        grouped(covered)
    ));
    Ok(())
}
