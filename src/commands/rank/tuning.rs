//! The flags of single techniques.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use failfirst_formats::judgements::read_strength;
use failfirst_rank::{Options, Technique, icp};

use crate::project::Project;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Start {
    FepAdditional,
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Fitness {
    Apfd,
    Apfdc,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Judge {
    Coverage,
    Expert,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of single techniques")]
pub(super) struct Tuning {
    /// art-*: draw so many candidates [default: until one adds no coverage]
    #[arg(long, value_name = "N")]
    candidates: Option<NonZero<usize>>,
    /// art-*: take up to so many tests [default: 250000]
    #[arg(long, value_name = "N")]
    max_tests: Option<usize>,
    /// avm: the order to start from [default: fep-additional]
    #[arg(long)]
    start: Option<Start>,
    /// avm, random-search: the metric to raise [default: apfd]
    #[arg(long)]
    fitness: Option<Fitness>,
    /// avm, random-search, combinations: how many moves, shuffles or chromosomes to try
    #[arg(long, value_name = "N")]
    evaluations: Option<u64>,
    /// combinations: the most tests that exercise a suspicious one [default: a tenth of all]
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZero<usize>>,
    /// icp: how many clusters to make, up to 1000 [default: 14]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=1000))]
    clusters: Option<u16>,
    /// icp: compare clusters by coverage, or as an expert who knows the --faults [default: coverage]
    #[arg(long, conflicts_with_all = ["ask", "judgements"])]
    judge: Option<Judge>,
    /// icp: how often the expert answers at random, such as 10% or 0.1
    #[arg(long, value_name = "RATE", requires = "judge", value_parser = rate)]
    error_rate: Option<f64>,
    /// icp: put the comparisons to you, and save the answers as they come
    #[arg(long)]
    pub(super) ask: bool,
    /// icp: the file of answers [default with --ask: failfirst-judgements.txt]
    #[arg(long, value_name = "FILE")]
    judgements: Option<PathBuf>,
    /// icp: count the judge so many times as much as coverage, from 1/9 to 9 [default: the judge alone]
    #[arg(long, value_name = "N", value_parser = |text: &str| read_strength(text).ok_or("write a number from 1/9 to 9"))]
    preference: Option<f64>,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let rate = number.trim().parse().ok().map(|number: f64| number / whole);
    rate.filter(|rate| (0.0..=1.0).contains(rate))
        .ok_or("write a share from 0 to 1, or from 0% to 100%")
}

impl Tuning {
    /// A flag that the technique would ignore is an error.
    pub(super) fn options(&self, technique: Technique, general: Options) -> Result<Options> {
        let (art, icp) = (&["art-jaccard", "art-manhattan"][..], &["icp"][..]);
        let flags = [
            ("candidates", self.candidates.is_some(), art),
            ("max-tests", self.max_tests.is_some(), art),
            ("start", self.start.is_some(), &["avm"]),
            ("fitness", self.fitness.is_some(), &["avm", "random-search"]),
            ("evaluations", self.evaluations.is_some(), &["avm", "random-search", "combinations"]),
            ("max-failures", self.max_failures.is_some(), &["combinations"]),
            ("clusters", self.clusters.is_some(), icp),
            ("judge", self.judge.is_some(), icp),
            ("ask", self.ask, icp),
            ("judgements", self.judgements.is_some(), icp),
            ("preference", self.preference.is_some(), icp),
        ];
        if let Some((flag, _, users)) =
            flags.iter().find(|(_, given, users)| *given && !users.contains(&technique.name))
        {
            bail!(
                "--{flag} does nothing for {}\nhelp: it goes with --by {}",
                technique.name,
                users.join(" or ")
            );
        }
        let expert = icp::Judge::Expert { error_rate: self.error_rate.unwrap_or(0.0) };
        Ok(Options {
            candidates: self.candidates,
            max_tests: self.max_tests,
            start_at_random: self.start == Some(Start::Random),
            weigh_costs: self.fitness == Some(Fitness::Apfdc),
            evaluations: self.evaluations,
            max_failures: self.max_failures,
            icp: icp::Settings {
                clusters: self.clusters.and_then(|clusters| NonZero::new(clusters.into())),
                known_clusters: Vec::new(),
                judge: if self.judge == Some(Judge::Expert) {
                    expert
                } else {
                    icp::Judge::Coverage
                },
                preference: self.preference,
            },
            ..general
        })
    }

    /// The file of a person's answers, if a person is the judge.
    pub(super) fn judgements(&self, project: &Project) -> Option<PathBuf> {
        self.judgements
            .clone()
            .or_else(|| self.ask.then(|| project.root.join(crate::project::JUDGEMENTS_FILE)))
    }
}
