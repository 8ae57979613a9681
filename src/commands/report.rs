//! `failfirst report`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use failfirst_core::forecast::Model;
use failfirst_core::metrics::{Scores, median};
use failfirst_core::words::{counted, duration, grouped, percent};
use failfirst_core::{Outcome, Run, Suite, TestId, TestSummary, Timeline};
use failfirst_lab::{Orders, Replay, curve};
use failfirst_rank::{AUTO, Technique};
use failfirst_report::{Block, Figure, Page, Tests};
use failfirst_runners::checkout::Query;
use failfirst_store::Known;
use serde_json::json;

use crate::evidence::{ReportArgs, row};
use crate::project::{Project, alongside};
use crate::ui::{self, Ui};

/// Of a longer history, the latest runs with so many results are replayed, and never fewer than 10.
const MOST_REPLAYED: usize = 1_000_000;
const RUNS_SHOWN: usize = 40;
const MOST_LISTED: usize = 5;
const ORDERS: [&str; 2] = ["failfirst's order", "the runner's order"];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// One HTML file, or a summary if the name ends in .md or is `-`; may be repeated
    #[arg(long, value_name = "FILE", default_value = failfirst_runners::checkout::REPORT_FILE)]
    output: Vec<PathBuf>,
    /// Save its pictures as SVG
    #[arg(long, value_name = "FOLDER")]
    plots: Option<PathBuf>,
}

/// What ordering would have gained.
fn gains(timeline: &Timeline, project: &Project) -> Result<Vec<Block>> {
    let (mut results, techniques) = (0, [AUTO, Technique::named("original").unwrap_or(AUTO)]);
    let fitting = timeline
        .runs
        .iter()
        .rev()
        .take_while(|run| (results += run.results.len(), results <= MOST_REPLAYED).1)
        .count();
    let runs = &timeline.runs[timeline.runs.len().saturating_sub(fitting.max(10))..];
    let mut replay =
        Replay::new(&timeline.catalog, &techniques, Model::default(), project.options(None));
    runs.iter().try_for_each(|run| replay.step(run, Orders::OfScoredRuns).map(drop))?;
    let scores: [Vec<Scores>; 2] = [
        replay.samples[0].iter().map(|sample| sample.gentle).collect(),
        replay.samples[1].iter().map(|sample| sample.free).collect(),
    ];
    let which = if runs.len() < timeline.runs.len() {
        format!("of the last {}", grouped(runs.len()))
    } else {
        "so far".into()
    };
    if scores[0].is_empty() {
        return Ok(vec![Block::Text(format!(
            "No run {which} has both a failing and a passing test, so there is no gain to show yet."
        ))]);
    }
    let shares = scores
        .each_ref()
        .map(|all| all.iter().map(|scores| 100.0 * scores.first_failure_share).collect::<Vec<_>>());
    let curves = shares.each_ref().map(|all| curve(all.iter().map(|share| (share / 100.0, 1.0))));
    let wait = |order: usize| {
        let seconds = median(
            &mut scores[order]
                .iter()
                .map(|scores| scores.first_failure_cost as f32)
                .collect::<Vec<_>>(),
        )
        .filter(|&seconds| seconds > 0.0);
        let share = || {
            format!(
                "{:.0}% of a run",
                median(&mut shares[order].iter().map(|&share| share as f32).collect::<Vec<_>>())
                    .unwrap_or(0.0)
            )
        };
        (
            seconds.map_or_else(share, |seconds| duration(seconds.into())),
            format!("to the first failure in {}", ORDERS[order]),
        )
    };
    let caught = |order: usize| {
        (
            percent(Some(curves[order][10])),
            format!("of failing runs caught in a tenth of the time in {}", ORDERS[order]),
        )
    };
    Ok(vec![
        Block::Headlines(vec![wait(0), wait(1), caught(0), caught(1)]),
        Block::Text(format!(
            "From the {} {which}, each ordered from the earlier ones alone. Times are medians of test time.",
            counted(scores[0].len(), "failing run")
        )),
        Block::Figures(vec![
            Figure::curves(
                "Failing runs caught",
                ["test time spent", "failing runs caught"],
                &[0, 1].map(|order| (ORDERS[order], &curves[order][..])),
            ),
            Figure::boxes(
                "Time to the first failure",
                "% of the run's test time",
                &[0, 1].map(|order| (ORDERS[order], &shares[order][..])),
            ),
        ]),
        Block::Budget(ORDERS.map(String::from).into_iter().zip(curves).collect()),
    ])
}

fn lists(known: &Known) -> Vec<Block> {
    let all: Vec<(&str, TestSummary)> = known
        .catalog
        .tests()
        .map(|test| (known.catalog.id(test), known.history.summary(test)))
        .collect();
    let seconds = |summary: &TestSummary| f64::from(summary.usual_seconds().unwrap_or(0.0));
    let whole: f64 = all.iter().map(|(_, summary)| seconds(summary)).sum();
    let list = |title: &str,
                what: &str,
                is_listed: fn(&TestSummary) -> bool,
                key: &dyn Fn(&TestSummary) -> f64| {
        let mut tests: Vec<_> = all.iter().filter(|(_, summary)| is_listed(summary)).collect();
        let time = (whole > 0.0).then(|| {
            format!(
                ", with {} of the test time",
                percent(Some(
                    tests.iter().map(|(_, summary)| seconds(summary)).sum::<f64>() / whole
                ))
            )
        });
        let words = (!what.is_empty()).then(|| {
            Block::Text(format!(
                "{} {what}{}.",
                counted(tests.len(), "test"),
                time.unwrap_or_default()
            ))
        });
        tests.sort_by(|one, other| key(&other.1).total_cmp(&key(&one.1)));
        let line = |(id, summary): &&(&str, TestSummary)| {
            let time =
                summary.usual_seconds().map_or("-".into(), |seconds| duration(seconds.into()));
            row([
                id,
                &grouped(summary.runs as usize),
                &grouped(summary.failures as usize),
                &grouped(summary.flaky_runs as usize),
                &time,
            ])
        };
        let table = Block::Table(
            [row(["test", "runs", "failed", "flaky", "time"])]
                .into_iter()
                .chain(tests.iter().take(MOST_LISTED).map(line))
                .collect(),
        );
        [Block::Heading(title.into())]
            .into_iter()
            .chain(words)
            .chain([table])
            .filter(|_| !tests.is_empty())
            .collect::<Vec<_>>()
    };
    [
        list(
            "Flaky",
            "both failed and passed on the same code",
            TestSummary::is_flaky,
            &|summary| summary.flips.into(),
        ),
        list("Slowest", "", |summary| summary.usual_seconds() > Some(0.0), &seconds),
        list(
            "Never failed",
            "never failed",
            |summary| summary.runs > 0 && summary.failures == 0,
            &seconds,
        ),
    ]
    .concat()
}

fn histories(runs: &[Run], tests: usize) -> Vec<Vec<u8>> {
    let runs = &runs[runs.len().saturating_sub(RUNS_SHOWN)..];
    let mut histories = vec![vec![b'-'; runs.len()]; tests];
    for (number, run) in runs.iter().enumerate() {
        for result in run.results.iter().filter(|result| result.test.index() < tests) {
            histories[result.test.index()][number] = match result.outcome {
                Outcome::Passed if result.is_flaky() => b'r',
                Outcome::Passed => b'p',
                Outcome::Failed => b'f',
                Outcome::Skipped => b's',
            };
        }
    }
    histories
}

fn table(suite: &Suite<'_>, runs: &[Run], project: &Project) -> Result<Tests> {
    let (ranking, histories, mut table) = (
        AUTO.rank(suite, &project.options(None))?,
        histories(runs, suite.tests.len()),
        Tests::default(),
    );
    let reasons = AUTO.reasons(suite, &ranking);
    for (place, &test) in ranking.order.iter().enumerate() {
        let summary = suite.history.summary(suite.tests[test]);
        table.ids.push(suite.catalog.id(suite.tests[test]).into());
        table.micros.push(summary.usual_seconds().map_or(-1, |seconds| (seconds * 1e6) as i64));
        table.runs.push(summary.runs);
        table.failures.push(summary.failures);
        table.flaky.extend(summary.is_flaky().then_some(place));
        table.histories.push(String::from_utf8_lossy(&histories[test]).into());
        table.reasons.push(reasons(test).join("; "));
    }
    Ok(table)
}

pub(crate) fn report(args: &Args, project: &Project, ui: Ui) -> Result<()> {
    let store = project.open_store()?;
    let timeline =
        store.as_ref().map(failfirst_store::Store::timeline).transpose()?.unwrap_or_default();
    let Some(store) = store.filter(|_| !timeline.runs.is_empty()) else {
        bail!("{}", project.nothing_stored("no runs"));
    };
    let describe = || {
        let (known, green) = (store.known()?, store.green_runs()?);
        let checkout = project.checkout(Query {
            base: project.base(None).as_deref(),
            commit: None,
            green: &green,
        })?;
        let tests: Vec<TestId> = known.catalog.tests().collect();
        let table = table(
            &Suite::new(&tests, &known.catalog, &known.history, &checkout.change),
            &timeline.runs,
            project,
        )?;
        anyhow::Ok(
            [lists(&known), vec![Block::Heading("All tests, as they are ranked now".into())]]
                .concat()
                .into_iter()
                .chain([Block::Tests(table)]),
        )
    };
    let (rest, gains) = alongside(describe, || gains(&timeline, project));
    let (name, tests, runs) = (
        project.root.file_name().unwrap_or_default().to_string_lossy(),
        timeline.catalog.len(),
        timeline.runs.len(),
    );
    let page = Page {
        title: format!("{name}: {}, {}", counted(tests, "test"), counted(runs, "run")),
        blocks: gains?.into_iter().chain(rest?).collect(),
    };
    ReportArgs { report: args.output.clone(), plots: args.plots.clone() }.write(|| Ok(page), ui)?;
    if ui.json {
        ui::print_json(&json!({ "files": args.output, "tests": tests, "runs": runs }))?;
    }
    Ok(())
}
