//! A contest as a table, as plots, as JSON and as CSV.

use std::path::PathBuf;

use anyhow::Result;
use failfirst_core::words::{chance, counted, duration};
use failfirst_lab::{Analysis, Contest, Standing};
use failfirst_rank::fuzzy::System;
use failfirst_report::{Axis, Block, Figure};
use serde_json::{Value, json};

use super::{ReportArgs, row};
use crate::ui::write_file;

#[derive(Debug, clap::Args)]
pub(crate) struct ResultArgs {
    /// Write every score, as CSV with `condition,technique,repeat,metric,value`
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    samples: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) report: ReportArgs,
}

impl ResultArgs {
    pub(crate) fn write_samples(&self, contests: &[Contest]) -> Result<()> {
        let Some(file) = &self.samples else { return Ok(()) };
        let mut rows = vec![row(["condition", "technique", "repeat", "metric", "value"])];
        for (contest, entry) in contests
            .iter()
            .flat_map(|contest| contest.entries.iter().map(move |entry| (contest, entry)))
        {
            let line = |(repeat, value): (usize, &f64)| {
                row([
                    &contest.condition,
                    &entry.name,
                    &repeat.to_string(),
                    contest.metric,
                    &value.to_string(),
                ])
            };
            rows.extend((1..).zip(&entry.samples).map(line));
        }
        write_file(file, |out| failfirst_formats::sheet::write_rows(out, &rows))
    }
}

fn metric_name(contest: &Contest) -> String {
    contest.metric.replace("apfd", "APFD")
}

pub(crate) fn contest_blocks(contest: &Contest) -> Vec<Block> {
    let analysis = Analysis::new(contest);
    let line = |(place, standing): (usize, &Standing<'_>)| {
        let Standing { entry, mean, pseudomedian, effect, p, .. } = standing;
        let interval = pseudomedian
            .and_then(|pseudomedian| pseudomedian.interval)
            .map(|[low, high]| format!("{low:.3} to {high:.3}"));
        let optional = [
            pseudomedian.map(|pseudomedian| format!("{:.3}", pseudomedian.value)),
            interval,
            (place > 0).then(|| format!("{effect:.2}")),
            p.map(chance),
            entry.seconds.map(duration),
        ];
        let name =
            format!("{}{}", entry.name, if entry.is_in_sample { " (in-sample)" } else { "" });
        [name, entry.samples.len().to_string(), format!("{mean:.3}")]
            .into_iter()
            .chain(optional.map(|cell| cell.unwrap_or("-".into())))
            .collect()
    };
    let head = row([
        "technique",
        "scores",
        &format!("mean {}", metric_name(contest)),
        "pseudomedian",
        "95% interval",
        "A12",
        "p",
        "time",
    ]);
    let table = Block::Table(
        [head].into_iter().chain(analysis.standings.iter().enumerate().map(line)).collect(),
    );
    let ([overall, pairs], count) = (analysis.tests, contest.entries.len());
    let overall = analysis.overall.map_or_default(|test| {
        format!(" That all are alike has p {} ({overall}).", chance(test.p))
    });
    let method = format!(
        "A12 is the chance that the first scores higher, and p that of such a lead if it were no better, over {} ({pairs}, since {}).{overall}",
        counted(count * count.saturating_sub(1) / 2, "pair"),
        analysis.reason
    );
    let method = analysis
        .standings
        .iter()
        .any(|standing| standing.p.is_some())
        .then_some(Block::Text(method));
    [table].into_iter().chain(method).chain([Block::Conclusion(analysis.conclusion())]).collect()
}

pub(crate) fn contest_figures(contest: &Contest) -> Block {
    let (standings, metric) = (Analysis::new(contest).standings, metric_name(contest));
    let title = |title: &str| {
        if contest.condition.is_empty() {
            title.into()
        } else {
            format!("{}: {title}", contest.condition)
        }
    };
    let entries = || standings.iter().map(|standing| standing.entry);
    let samples: Vec<_> = entries().map(|entry| (&*entry.name, &entry.samples[..])).collect();
    let curves: Vec<_> = entries()
        .filter(|entry| !entry.curve.is_empty())
        .map(|entry| (&*entry.name, &entry.curve[..]))
        .collect();
    let sampled = standings.iter().filter(|standing| standing.entry.samples.len() > 1);
    let residuals: Vec<f64> = sampled
        .flat_map(|standing| standing.entry.samples.iter().map(|value| value - standing.mean))
        .collect();
    let spent = if contest.metric == "apfd" { "tests run" } else { "test time spent" };
    let figures = [
        Some(Figure::boxes(
            &title("Scores; medians differ where notches do not overlap"),
            &metric,
            &samples,
        )),
        (!curves.is_empty()).then(|| {
            Figure::curves(&title("Faults found, on average"), [spent, "faults found"], &curves)
        }),
        Figure::normality(
            &title("Q-Q plot; normal scores lie on the line"),
            "score less its technique's mean",
            &residuals,
        ),
    ];
    Block::Figures(figures.into_iter().flatten().collect())
}

pub(crate) fn contest_json(contest: &Contest) -> Value {
    let analysis = Analysis::new(contest);
    let technique = |standing: &Standing<'_>| {
        json!({
            "name": standing.entry.name,
            "condition": contest.condition,
            "metric": contest.metric,
            "mean": standing.mean,
            "pseudomedian": standing.pseudomedian.map(|pseudomedian| pseudomedian.value),
            "interval": standing.pseudomedian.and_then(|pseudomedian| pseudomedian.interval),
            "a12": standing.effect,
            "p": standing.p,
            "beaten": standing.is_beaten,
            "in_sample": standing.entry.is_in_sample,
            "samples": standing.entry.samples,
        })
    };
    json!({
        "condition": contest.condition,
        "paired": contest.is_paired,
        "test": analysis.tests[0],
        "p": analysis.overall.map(|test| test.p),
        "pairwise_test": analysis.tests[1],
        "conclusion": analysis.conclusion(),
        "techniques": analysis.standings.iter().map(technique).collect::<Vec<_>>(),
    })
}

pub(crate) fn fuzzy_sets(system: &System) -> Block {
    let figure = |(variable, sets): (&str, Vec<(&str, [f64; 4])>)| {
        let corners =
            || sets.iter().flat_map(|(_, corners)| *corners).filter(|corner| corner.abs() < 1e30);
        let (low, high) = (corners().fold(f64::MAX, f64::min), corners().fold(f64::MIN, f64::max));
        let end = if sets.iter().any(|(_, corners)| corners[3] > high) {
            high + (high - low) / 4.0
        } else {
            high
        };
        let outline = |corners: &[f64; 4]| {
            corners
                .iter()
                .zip([0.0, 1.0, 1.0, 0.0])
                .filter(|&(&x, y)| x <= high || y > 0.0)
                .map(|(x, y)| [x.clamp(low, end), y])
                .collect()
        };
        let series: Vec<_> = sets.iter().map(|(name, corners)| (*name, outline(corners))).collect();
        Figure::lines(
            &format!("Fuzzy sets of {variable}"),
            [Axis::around(variable, [low, end]), Axis::share("membership")],
            &series,
        )
    };
    Block::Figures(system.sets().map(figure).collect())
}
