//! `failfirst replay`.

mod misses;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use failfirst_core::Timeline;
use failfirst_core::forecast::Model;
use failfirst_core::metrics::{Scores, median};
use failfirst_core::words::{counted, duration, grouped};
use failfirst_formats::{
    Batch, FormatError, Input, Matrices, OrderWriter, group_into_runs, read_changes,
};
use failfirst_lab::{Novelty, Orders, Replay, Sample, mean};
use failfirst_rank::{AUTO, Allowance, TECHNIQUES, Technique};
use serde_json::{Value, json};

use self::misses::Report;
use crate::cli::technique_parser;
use crate::project::Project;
use crate::selection::LimitArgs;
use crate::ui::{self, Ui};

/// Shares of a run's time, at which to count the failing runs caught.
const TIME_SPENT: [f64; 5] = [0.01, 0.05, 0.1, 0.25, 0.5];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A CSV history, or JUnit reports or a folder of them [default: the store]
    #[arg(value_name = "HISTORY")]
    history: Vec<PathBuf>,
    /// The paths that had changed in each run of the history, as CSV with `run,path`
    #[arg(long, value_name = "FILE", requires = "history")]
    changes: Option<PathBuf>,
    /// The techniques, separated by commas [default: all that need no matrix]
    #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',', value_parser = technique_parser())]
    by: Vec<Technique>,
    /// Break ties by shuffles with this seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Start `auto` from these weights, and not the shipped ones
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Write the first technique's order of every run, as CSV with `run,test`
    #[arg(long, value_name = "FILE")]
    orders: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
}

pub(crate) fn replay(args: &Args, project: &Project, ui: Ui) -> Result<()> {
    let model = args.weights.as_deref().map(read_weights).transpose()?.unwrap_or_default();
    if args.limits.affected {
        if !args.history.is_empty() || args.limits.allowance().is_some() {
            bail!("--affected is replayed alone, and only on the store, where the coverage is");
        }
        return Report::of_affected(project)?.print(ui);
    }
    let timeline = timeline(&args.history, args.changes.as_deref(), project)?;
    let Timeline { catalog, runs } = &timeline;
    let for_histories = |technique: &Technique| technique.needs().is_none();
    if let Some(technique) = args.by.iter().find(|technique| !for_histories(technique)) {
        bail!(
            "{} needs a matrix, and a history has none\nhelp: `failfirst rank` and `failfirst score` try it on one",
            technique.name
        );
    }
    if let Some(allowance) = args.limits.allowance() {
        let is_confidence = matches!(allowance, Allowance::Confidence(_));
        let technique = args.by.first().copied().filter(|_| !is_confidence).unwrap_or(AUTO);
        let misses = failfirst_lab::misses(
            &timeline,
            technique,
            allowance,
            model,
            &project.options(args.seed),
        );
        return Report::of_allowance(
            misses.map_err(|lack| anyhow!("{} {lack}", technique.name))?,
            &timeline,
        )
        .print(ui);
    }
    let needs_sheet =
        project.settings.fuzzy.as_ref().is_some_and(|system| !system.columns().is_empty());
    let mut all: Vec<Technique> = TECHNIQUES.iter().copied().filter(for_histories).collect();
    all.retain(|technique| !(needs_sheet && technique.name == "fuzzy"));
    let techniques = if args.by.is_empty() { &all } else { &args.by };
    let create = |path: &PathBuf| {
        File::create(path)
            .and_then(OrderWriter::new)
            .with_context(|| format!("{} cannot be written", path.display()))
    };
    let mut orders = args.orders.as_ref().map(create).transpose()?;

    let mut replay = Replay::new(catalog, techniques, model, project.options(args.seed));
    let bar = ui.progress(runs.len(), "runs replayed");
    for (run, number) in bar.wrap_iter(runs.iter()).zip(1_usize..) {
        let order = replay
            .step(run, if orders.is_some() { Orders::OfAllRuns } else { Orders::OfScoredRuns })?;
        if let Some((orders, order)) = orders.as_mut().zip(order) {
            let name = run.info.name.clone().unwrap_or_else(|| number.to_string());
            orders.write(
                &name,
                order.iter().map(|&position| catalog.id(run.results[position].test)),
            )?;
        }
    }
    bar.finish_and_clear();

    let results = || techniques.iter().zip(&replay.samples);
    let scored = replay.samples[0].len();
    if ui.json {
        let techniques: Vec<Value> =
            results().map(|(technique, samples)| to_json(technique, samples)).collect();
        let novelty: Vec<&str> =
            replay.samples[0].iter().map(|sample| novelty_name(sample.novelty)).collect();
        return Ok(ui::print_json(
            &json!({ "runs": runs.len(), "scored_runs": scored, "novelty": novelty, "techniques": techniques }),
        )?);
    }
    let size = format!("{} of {}", counted(runs.len(), "run"), counted(catalog.len(), "test"));
    if scored == 0 {
        return Ok(ui::print_lines([format!(
            "{size}. None has both a failing and a passing test, so every score is undefined."
        )])?);
    }
    let fresh = replay.samples[0].iter().filter(|sample| sample.novelty <= Novelty::Fresh).count();
    let header =
        ["technique", "APFDc", "fresh", "APFD", "first failure", "1%", "5%", "10%", "25%", "50%"];
    let table = |scores: fn(&Sample) -> Scores| {
        ui::table(&header, results().map(|(technique, samples)| row(technique, samples, scores)))
    };
    Ok(ui::print_lines([
        format!("{size}; {} have failures to score, {} of them only fresh ones.\n", grouped(scored), grouped(fresh)),
        format!("In free order, as `rank` prints it:\n{}\n", table(|sample| sample.free)),
        format!("In the gentler order that `run` executes:\n{}\n", table(|sample| sample.gentle)),
        "APFDc and APFD: how early failures come, by time and by position; 0.5 is chance, 1 is best.".into(),
        "fresh: APFDc where no failing test had failed the time before.".into(),
        "first failure: the median test time until one. 1% to 50%: failing runs caught in that share of their time.".into(),
    ])?)
}

fn read_weights(path: &Path) -> Result<Model, FormatError> {
    let help = "give a file that the fit-weights example wrote";
    Model::from_text(&Input::open(path)?.into_text()?)
        .map_err(|problem| FormatError::new(&path.display().to_string(), problem).help(help))
}

/// That of these files, or else the store's.
pub(super) fn timeline(
    files: &[PathBuf],
    changes: Option<&Path>,
    project: &Project,
) -> Result<Timeline> {
    let mut timeline = if files.is_empty() {
        project.open_store()?.map(|store| store.timeline()).transpose()?.unwrap_or_default()
    } else {
        let Batch { catalog, reports, history, warnings, .. } =
            Batch::read(files, &project.settings.sheet, &mut Matrices::default())?;
        warnings.iter().for_each(ui::warn);
        let reported = group_into_runs(reports, &catalog, false)?;
        Timeline {
            runs: history.into_iter().map(|recording| recording.run).chain(reported).collect(),
            catalog,
        }
    };
    if timeline.runs.is_empty() {
        bail!(
            "there are no runs to replay\nhelp: name a history, or fill the store with `failfirst run` or `failfirst record`"
        );
    }
    if let Some(changes) = changes {
        read_changes(Input::open(changes)?, &mut timeline.runs)?;
    }
    Ok(timeline)
}

fn caught(scores: &[Scores], time_spent: f64) -> Option<f64> {
    mean(scores.iter().map(|scores| f64::from(scores.first_failure_share <= time_spent)))
}

fn row(technique: &Technique, samples: &[Sample], scores: fn(&Sample) -> Scores) -> Vec<String> {
    let all: Vec<Scores> = samples.iter().map(scores).collect();
    let fresh = samples.iter().filter(|sample| sample.novelty <= Novelty::Fresh).map(scores);
    let shown = |value: Option<f64>, show: fn(f64) -> String| value.map_or("-".into(), show);
    let figure = |value| shown(value, |value| format!("{value:.3}"));
    let mut waits: Vec<f32> = all.iter().map(|scores| scores.first_failure_cost as f32).collect();
    let mut row = vec![
        technique.name.into(),
        figure(mean(all.iter().map(|scores| scores.apfdc))),
        figure(mean(fresh.map(|scores| scores.apfdc))),
        figure(mean(all.iter().map(|scores| scores.apfd))),
        shown(median(&mut waits).map(f64::from).filter(|&seconds| seconds > 0.0), duration),
    ];
    row.extend(TIME_SPENT.map(|time_spent| {
        shown(caught(&all, time_spent), |share| format!("{:.0}%", share * 100.0))
    }));
    row
}

fn novelty_name(novelty: Novelty) -> &'static str {
    match novelty {
        Novelty::First => "first",
        Novelty::Fresh => "fresh",
        Novelty::Repeated => "repeated",
    }
}

fn to_json(technique: &Technique, samples: &[Sample]) -> Value {
    let metrics = |scores: fn(&Sample) -> Scores| {
        let all: Vec<Scores> = samples.iter().map(scores).collect();
        let each = |metric: fn(&Scores) -> f64| all.iter().map(metric).collect::<Vec<_>>();
        json!({
            "apfdc": each(|scores| scores.apfdc),
            "apfd": each(|scores| scores.apfd),
            "first_failure_seconds": each(|scores| scores.first_failure_cost),
            "first_failure_share": each(|scores| scores.first_failure_share),
            "caught": TIME_SPENT.map(|time_spent| json!({ "time_spent": time_spent, "failing_runs": caught(&all, time_spent) })),
        })
    };
    let (free, gentle) = (metrics(|sample| sample.free), metrics(|sample| sample.gentle));
    let mean = mean(samples.iter().map(|sample| sample.free.apfdc));
    json!({ "name": technique.name, "metric": "apfdc", "mean": mean, "samples": free["apfdc"], "free": free, "gentle": gentle })
}
