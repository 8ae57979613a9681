//! `failfirst model draw`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use failfirst_formats::{Input, limits_are_lifted, read_list};
use failfirst_model::{Model, Test, Tests};
use failfirst_report::{Block, Figure, Highlight, draw as svg};
use serde_json::json;

use crate::inputs::{CoverArgs, ModelArgs};
use crate::ui::{self, Ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: ModelArgs,
    /// Highlight one of the tests that `model tests` prints, and number its steps
    #[arg(long, value_name = "ID")]
    test: Option<String>,
    /// Highlight what those tests leave uncovered
    #[arg(long, conflicts_with = "test")]
    uncovered: bool,
    /// With --uncovered: only the tests whose ids this file lists
    #[arg(long, value_name = "FILE", requires = "uncovered")]
    tests: Option<PathBuf>,
    #[command(flatten)]
    cover: CoverArgs,
    /// Where to write the SVG [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn find<'a>(suite: &'a Tests, id: &str) -> Result<&'a Test> {
    let help = "give the --cover and --max-steps that it was made with";
    suite
        .tests
        .iter()
        .find(|test| test.id == id)
        .ok_or_else(|| anyhow!("the model gives no test `{id}`\nhelp: {help}"))
}

fn highlight(args: &Args, model: &Model) -> Result<Highlight> {
    let suite = args.cover.generate(model, &args.source.model[0])?;
    if let Some(id) = &args.test {
        let (test, mut steps) = (find(&suite, id)?, BTreeMap::<usize, Vec<String>>::new());
        for (number, step) in (usize::from(test.start.is_none())..).zip(suite.all_steps(test)) {
            step.transitions.iter().for_each(|&transition| {
                steps
                    .entry(transition)
                    .or_default()
                    .extend((number > 0).then(|| format!("{number}.")));
            });
        }
        let transitions = steps
            .into_iter()
            .map(|(transition, numbers)| (transition, numbers.join(" ")))
            .collect();
        return Ok(Highlight {
            states: model.visited(&suite, test),
            transitions,
            is_warning: false,
        });
    }
    let tests = match &args.tests {
        Some(file) => {
            let listed = read_list(Input::open(file)?)?;
            listed.tests().map(|test| find(&suite, listed.id(test))).collect::<Result<_>>()?
        }
        None => suite.tests.iter().collect::<Vec<_>>(),
    };
    Ok(uncovered(model, &suite, &tests))
}

fn uncovered(model: &Model, suite: &Tests, tests: &[&Test]) -> Highlight {
    let visited: BTreeSet<usize> =
        tests.iter().flat_map(|test| model.visited(suite, test)).collect();
    let taken: BTreeSet<usize> = tests.iter().flat_map(|test| suite.transitions(test)).collect();
    let (states, transitions) = model.size();
    Highlight {
        states: (0..states).filter(|state| !visited.contains(state)).collect(),
        transitions: (0..transitions)
            .filter(|transition| !taken.contains(transition))
            .map(|transition| (transition, String::new()))
            .collect(),
        is_warning: true,
    }
}

/// The model for a report, with what no test takes marked.
pub(super) fn coverage(model: &Model, suite: &Tests) -> Block {
    match svg(
        model,
        &uncovered(model, suite, &suite.tests.iter().collect::<Vec<_>>()),
        limits_are_lifted(),
    ) {
        Ok(svg) => {
            Block::Diagram(Figure { title: "The model; what no test takes is red".into(), svg })
        }
        Err(limit) => Block::Text(format!("There is no picture: {limit}.")),
    }
}

pub(super) fn draw(args: &Args, ui: Ui) -> Result<()> {
    args.output.iter().try_for_each(|file| ui::check_ending(file, "svg"))?;
    let model = args.source.load(ui)?.model;
    let highlight = if args.test.is_some() || args.uncovered {
        highlight(args, &model)?
    } else {
        Highlight::default()
    };
    let picture = match svg(&model, &highlight, limits_are_lifted()) {
        Ok(picture) => picture,
        Err(limit) => bail!(
            "{}: {limit}\nhelp: --no-limits draws it all the same",
            args.source.model[0].display()
        ),
    };
    match &args.output {
        Some(file) => std::fs::write(file, picture)
            .with_context(|| format!("cannot write {}", file.display())),
        None if ui.json => Ok(ui::print_json(&json!({ "svg": picture }))?),
        None => Ok(std::io::stdout().write_all(picture.as_bytes())?),
    }
}
