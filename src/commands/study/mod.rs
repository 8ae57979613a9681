//! `failfirst study`.

mod subjects;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use failfirst_lab::study::{self, Finding, Plan, Study};
use failfirst_report::{Block, Page};
use failfirst_store::Place;
use serde_json::json;

use crate::evidence::{
    self, ResultArgs, contest_blocks, contest_figures, contest_json, fuzzy_sets, row,
};
use crate::inputs::{InputArgs, Inputs, Wanted};
use crate::project::Project;
use crate::ui::{self, Ui};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Name {
    /// Does the share of tests that fail matter?
    FailureCount,
    /// Do a model's branches, joins and loops matter?
    ModelStructure,
    /// Does the kind of test that fails matter?
    FailureProfile,
    /// Is it worth covering suspicious combinations of elements?
    Combinations,
    /// Which order kills a statechart's mutants soonest?
    StatechartMutation,
    /// Does a test plan find its failures sooner when it is ranked?
    Fuzzy,
    /// Which coverage criterion kills most mutants for its tests?
    Criteria,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The study
    name: Name,
    /// failure-count, failure-profile, statechart-mutation: your own model; may be repeated
    #[arg(long, value_name = "FILE")]
    model: Vec<PathBuf>,
    /// combinations, criteria: the folder that `c profile` and `c mutate` wrote for your own program
    #[arg(long, value_name = "FOLDER")]
    matrices: Option<PathBuf>,
    /// fuzzy: your own sheet
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// How many repeats, and random models [default: as in the paper]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZero<usize>>,
    /// For all that is drawn
    #[arg(long, env = "FAILFIRST_SEED", value_name = "N", default_value = "0")]
    seed: u64,
    #[command(flatten)]
    results: ResultArgs,
}

fn on_sheet(args: &Args, plan: Plan, project: &Project, ui: Ui) -> Result<Study> {
    let folder = failfirst_runners::scratch_folder()?;
    let example = folder.path().join("library.csv");
    std::fs::write(&example, subjects::SHEET)?;
    // Neither the store's history nor, for the example, the project's settings may bear on it.
    let settings = if args.tests.is_some() {
        crate::settings::Settings::load(&project.root)?
    } else {
        crate::settings::Settings::default()
    };
    let project = Project {
        root: project.root.clone(),
        settings,
        store: Place::local(folder.path().join("none")),
        suite: String::new(),
    };
    let inputs = Inputs::gather(
        &InputArgs::of_tests(args.tests.clone().unwrap_or(example)),
        Wanted::default(),
        &project,
        ui,
    )?;
    ensure!(inputs.sheet.is_some(), "--tests must be a sheet with times and failure rates");
    Ok(study::fuzzy(&inputs.suite(), &inputs.prerequisites, plan)?)
}

fn run(args: &Args, project: &Project, ui: Ui) -> Result<Study> {
    let takes = |names: &[Name]| names.contains(&args.name);
    ensure!(
        (args.model.is_empty()
            || takes(&[Name::FailureCount, Name::FailureProfile, Name::StatechartMutation]))
            && (args.matrices.is_none() || takes(&[Name::Combinations, Name::Criteria]))
            && (args.tests.is_none() || takes(&[Name::Fuzzy])),
        "this study does not take that input\nhelp: `failfirst study --help` says which takes which"
    );
    let plan = Plan { repeats: args.repeat.map(NonZero::get), seed: args.seed };
    let program = || {
        args.matrices.as_deref().map_or_else(|| subjects::calculator(args.seed), subjects::program)
    };
    Ok(match args.name {
        Name::FailureCount => {
            study::failure_count(subjects::paths(&args.model, args.seed, ui)?, plan)
        }
        Name::ModelStructure => study::model_structure(plan),
        Name::FailureProfile => {
            study::failure_profile(subjects::paths(&args.model, args.seed, ui)?, plan)
        }
        Name::Combinations => study::combinations(&program()?, plan),
        Name::StatechartMutation => {
            study::statechart_mutation(&subjects::mutated(&args.model, ui)?, plan)
        }
        Name::Fuzzy => return on_sheet(args, plan, project, ui),
        Name::Criteria => study::criteria(&program()?, plan),
    }?)
}

pub(crate) fn study(args: &Args, project: &Project, ui: Ui) -> Result<()> {
    let (name, spinner) =
        (args.name.to_possible_value().unwrap_or_default(), ui.spinner("studying"));
    let study = run(args, project, ui);
    drop(spinner);
    let Study { method, tables, findings, contests } = study?;
    let verdict = |finding: &Finding| {
        finding
            .agrees
            .map_or("cannot be compared", |agrees| if agrees { "agrees" } else { "disagrees" })
    };
    let rows =
        findings.iter().map(|finding| row([&finding.published, &finding.ours, verdict(finding)]));
    let mut blocks = vec![Block::Text(method.clone())];
    blocks.extend(
        tables.iter().flat_map(|(title, table)| {
            [Block::Heading(title.clone()), Block::Table(table.clone())]
        }),
    );
    blocks.extend([
        Block::Heading("Beside the paper".into()),
        Block::Table([row(["the paper", "here", "verdict"])].into_iter().chain(rows).collect()),
    ]);
    args.results.write_samples(&contests)?;
    let page = || {
        let mut blocks = blocks.clone();
        for contest in &contests {
            blocks.push(Block::Heading(if contest.condition.is_empty() {
                "In detail".into()
            } else {
                contest.condition.clone()
            }));
            blocks.extend(contest_blocks(contest).into_iter().chain([contest_figures(contest)]));
        }
        blocks.extend(
            (args.name == Name::Fuzzy)
                .then(|| fuzzy_sets(&failfirst_rank::fuzzy::System::default())),
        );
        Ok(Page { title: name.get_help().map_or_default(ToString::to_string), blocks })
    };
    args.results.report.write(page, ui)?;
    if !ui.json {
        return Ok(evidence::print(&blocks)?);
    }
    let (mut conditions, mut techniques): (Vec<_>, _) =
        (contests.iter().map(contest_json).collect(), Vec::new());
    for condition in conditions.iter_mut().filter_map(serde_json::Value::as_object_mut) {
        techniques.extend(
            condition
                .shift_remove("techniques")
                .iter_mut()
                .filter_map(serde_json::Value::as_array_mut)
                .flat_map(std::mem::take),
        );
    }
    Ok(ui::print_json(&json!({
        "study": name.get_name(),
        "method": method,
        "findings": findings.iter().map(|finding| json!({ "published": finding.published, "ours": finding.ours, "agrees": finding.agrees })).collect::<Vec<_>>(),
        "tables": tables.iter().map(|(title, rows)| json!({ "title": title, "rows": rows })).collect::<Vec<_>>(),
        "conditions": conditions,
        "techniques": techniques,
    }))?)
}
