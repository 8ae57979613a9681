//! `failfirst model mutate`.

mod output;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use failfirst_core::{Catalog, Change, History, Matrix, Profile, Suite};
use failfirst_formats::model::{Style, read_steps};
use failfirst_formats::{FormatError, Input, limits_are_lifted, write_matrix};
use failfirst_model::{
    Campaign, Chart, Model, Mutant, OPERATORS, Outcome, Stimulus, Tests, Verdict, mutants, sample,
};
use failfirst_rank::{Options, Technique};

use super::generate::STYLES;
use super::steps::{explained, split_for};
use crate::cli::{table_parser, technique_parser};
use crate::inputs::ModelArgs;
use crate::ui::Ui;

/// Of a query for a mutant that no test kills.
const QUERY_STEPS: usize = 4;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: ModelArgs,
    /// Only these, such as MO1,MO7 [default: all twelve]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = operator)]
    operators: Vec<usize>,
    /// Only so many mutants, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<usize>>,
    /// For the sample and the order
    #[arg(long, env = "FAILFIRST_SEED", value_name = "N")]
    seed: Option<u64>,
    /// Only print the mutants
    #[arg(long, conflicts_with_all = ["suite", "kills", "smt", "report", "plots"])]
    list: bool,
    /// Score these tests, and add those that they lack: JSON or CSV as `model tests` writes, or lines of `name: step, step`
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// A test sees the active states as well as the outputs
    #[arg(long)]
    observe_states: bool,
    /// The most steps of each test that covers transitions
    #[arg(long, value_name = "N", conflicts_with = "suite")]
    max_steps: Option<NonZero<usize>>,
    /// The steps to try for one mutant; the solver's share is in proportion
    #[arg(long, value_name = "N", default_value = Campaign::default().work.to_string())]
    work_limit: NonZero<usize>,
    /// The technique that orders the tests
    #[arg(long, value_name = "TECHNIQUE", default_value = "avm", value_parser = technique_parser(), hide_possible_values = true)]
    by: Technique,
    /// How to write the tests
    #[arg(long, default_value = "list", value_parser = table_parser(&STYLES))]
    format: Style,
    /// Write the kill matrix, for --faults
    #[arg(long, value_name = "FILE")]
    kills: Option<PathBuf>,
    /// Write the tests' transitions, for --coverage
    #[arg(long, value_name = "FILE")]
    transitions: Option<PathBuf>,
    /// Write a query in SMT-LIB for each mutant
    #[arg(long, value_name = "FOLDER")]
    smt: Option<PathBuf>,
    /// Solve each mutant on its own, as the benchmark does for comparison
    #[arg(long, hide = true)]
    from_scratch: bool,
    #[command(flatten)]
    report: crate::evidence::ReportArgs,
}

fn operator(text: &str) -> Result<usize, String> {
    let number = text.trim().to_uppercase().trim_start_matches("MO").parse().ok();
    number
        .filter(|number| (1..=OPERATORS.len()).contains(number))
        .ok_or_else(|| "the operators are MO1 to MO12".into())
}

/// The ids and the steps of a user's tests.
fn read_suite(chart: &Chart, file: &Path) -> Result<(Vec<String>, Vec<Vec<Stimulus>>)> {
    let mut tests = (Vec::new(), Vec::new());
    for test in read_steps(Input::open(file)?)? {
        let mut steps = Vec::new();
        for (list, line) in &test.steps {
            for text in split_for(chart, list) {
                let problem = |unknown| FormatError {
                    line: *line,
                    ..FormatError::new(
                        &file.display().to_string(),
                        format!("in `{}`, {}", test.id, explained(chart, &unknown)),
                    )
                };
                steps.push(chart.stimulus(text).map_err(problem)?);
            }
        }
        if !steps.first().is_some_and(Stimulus::is_start) {
            steps.insert(0, Stimulus::start());
        }
        tests.extend([(test.id, steps)]);
    }
    Ok(tests)
}

/// Each mutant is named by its place, its operator and its id.
fn kill_matrix(file: &Path, suite: &Tests, mutants: &[Mutant], verdicts: &[Verdict]) -> Matrix {
    let name = |mutant: &Mutant| {
        format!("{}:{}:MO{}:{}", file.display(), mutant.line, mutant.operator, mutant.id)
    };
    let mutants = mutants.iter().map(name).zip(verdicts.iter().map(Verdict::killers));
    failfirst_core::mutants::kill_matrix(suite.tests.iter().map(|test| &*test.id), mutants)
}

fn order(
    args: &Args,
    model: &Model,
    suite: &Tests,
    kills: Matrix,
    transitions: Matrix,
) -> Result<Vec<usize>> {
    if kills.elements.is_empty() {
        return Ok((0..suite.tests.len()).collect());
    }
    let (catalog, history, change): (Catalog, _, _) =
        (kills.tests.clone(), History::default(), Change::default());
    let (tests, walks): (Vec<_>, _) = (catalog.tests().collect(), model.walks(suite));
    let [faults, coverage] =
        [kills, transitions].map(|matrix| Profile::new(&catalog, vec![matrix]));
    let suite = Suite {
        faults: Some(&faults),
        coverage: Some(&coverage),
        walks: Some(&walks),
        ..Suite::new(&tests, &catalog, &history, &change)
    };
    Ok(args
        .by
        .rank(&suite, &Options::seeded(args.seed))
        .map_err(|lack| anyhow!("`{}` {lack}", args.by.name))?
        .order)
}

fn export(
    folder: &Path,
    campaign: Campaign,
    chart: &Chart,
    mutants: &[Mutant],
    outcome: &Outcome,
) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (mutant, verdict) in mutants.iter().zip(&outcome.verdicts) {
        let killer = verdict
            .killers()
            .iter()
            .map(|&test| &outcome.tests[test])
            .min_by_key(|test| test.len());
        let query = campaign.query(
            chart,
            mutant,
            killer.map(Vec::as_slice),
            QUERY_STEPS,
            *verdict == Verdict::Equivalent,
        );
        std::fs::write(folder.join(format!("{}.smt2", mutant.id)), query)?;
    }
    Ok(())
}

pub(super) fn mutate(args: &Args, ui: Ui) -> Result<()> {
    let (file, model) = (&args.source.model[0], args.source.load(ui)?.model.executable());
    let Model::Chart(chart) = &model else { bail!("{}: the model has no states", file.display()) };
    let wanted = std::array::from_fn(|place| {
        args.operators.is_empty() || args.operators.contains(&(place + 1))
    });
    let limit = |limit| {
        anyhow!(
            "{}: {limit}\nhelp: choose fewer --operators, or split the model; --no-limits goes on all the same",
            file.display()
        )
    };
    let mut mutants = mutants(chart, &wanted, limits_are_lifted()).map_err(limit)?;
    if let Some(size) = args.sample {
        mutants = sample(mutants, size.get(), args.seed.unwrap_or(0));
    }
    if args.list {
        return output::list(&mutants, ui);
    }
    let (ids, given) =
        args.suite.as_deref().map(|file| read_suite(chart, file)).transpose()?.unzip();
    let campaign = Campaign {
        sees_states: args.observe_states,
        work: args.work_limit.get(),
        most_steps: args.max_steps.map(NonZero::get),
        is_from_scratch: args.from_scratch,
    };
    let (ids, bar) = (ids.unwrap_or_default(), ui.progress(mutants.len(), "mutants decided"));
    let outcome = campaign.run(chart, &mutants, given, &|count| bar.inc(count as u64));
    bar.finish_and_clear();
    let outcome = outcome.map_err(|restless| {
        let id = ids.get(restless.test).map_or("", String::as_str);
        anyhow!("the model never comes to rest in step {} of `{id}`\nhelp: `failfirst model simulate` shows where it goes round or is stuck", restless.step)
    })?;

    let mut suite = Tests::of_chart(chart, &outcome.tests);
    suite.rename(ids);
    let (kills, transitions) =
        (kill_matrix(file, &suite, &mutants, &outcome.verdicts), model.transition_matrix(&suite));
    for (file, matrix) in [(&args.kills, &kills), (&args.transitions, &transitions)] {
        let write = |file: &PathBuf| {
            std::fs::File::create(file)
                .and_then(|out| write_matrix(out, matrix))
                .with_context(|| format!("cannot write {}", file.display()))
        };
        file.iter().try_for_each(write)?;
    }
    if let Some(folder) = &args.smt {
        export(folder, campaign, chart, &mutants, &outcome)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
    }
    let order = order(args, &model, &suite, kills, transitions)?;
    output::Results { args, model: &model, mutants: &mutants, outcome: &outcome, order }
        .print(suite, ui)
}
