//! The flags that leave tests out.

use std::path::PathBuf;

use failfirst_core::Calibration;
use failfirst_rank::Allowance;

/// A job that is retried alone must split the tests as its first attempt did, so none of these counts attempts.
const BUILD_VARIABLES: [&str; 3] = ["GITHUB_RUN_ID", "CI_PIPELINE_ID", "BUILD_TAG"];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    /// From 0.
    pub(crate) index: usize,
    pub(crate) count: usize,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct LimitArgs {
    /// Only the tests that the changes since they last passed can affect; needs recorded coverage
    #[arg(long, help_heading = "Selection")]
    pub(crate) affected: bool,
    /// Only the most urgent tests that fit in a time such as 10m, or a share of the suite's such as 25%
    #[arg(long, value_name = "TIME", value_parser = budget, help_heading = "Selection")]
    budget: Option<Allowance>,
    /// Only as many tests as have caught this share of the failing runs so far, such as 95%
    #[arg(long, value_name = "SHARE", value_parser = confidence, conflicts_with = "budget", help_heading = "Selection")]
    confidence: Option<Allowance>,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct SelectionArgs {
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
    /// The other tests: for `run`, those that the last selective run on these files did not get to
    #[arg(long, help_heading = "Selection")]
    pub(crate) rest: bool,
    /// Only this part of the suite, such as 2/4
    #[arg(long, value_name = "I/N", value_parser = shard, help_heading = "Selection")]
    pub(crate) shard: Option<Shard>,
    /// What the shards of one build call it [default: from GitHub Actions, GitLab or Jenkins]
    #[arg(long, env = "FAILFIRST_BUILD", value_name = "ID", help_heading = "Selection")]
    build: Option<String>,
    /// Follow the order, selection and durations that `rank --output FILE.json` wrote
    #[arg(long = "plan", id = "plan_file", value_name = "FILE", help_heading = "Selection")]
    pub(crate) plan: Option<PathBuf>,
}

impl LimitArgs {
    pub(crate) fn allowance(&self) -> Option<Allowance> {
        self.budget.or(self.confidence)
    }

    pub(crate) fn are_given(&self) -> bool {
        self.affected || self.allowance().is_some()
    }
}

impl SelectionArgs {
    /// Whether tests are left out that `--rest` must know of.
    pub(crate) fn leaves_a_rest(&self) -> bool {
        self.limits.are_given() || self.rest
    }

    /// The id of the build, if this is one of its shards.
    pub(crate) fn sharded_build(&self) -> Option<String> {
        let from_ci = BUILD_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        self.shard.and(self.build.clone().into_iter().chain(from_ci).find(|id| !id.is_empty()))
    }

    pub(crate) fn are_given(&self) -> bool {
        self.leaves_a_rest() || self.shard.is_some() || self.plan.is_some()
    }
}

/// A number of seconds, or a time with its unit.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    let seconds = text
        .parse()
        .ok()
        .or_else(|| text.parse::<jiff::SignedDuration>().ok().map(|span| span.as_secs_f64()));
    seconds.filter(|seconds: &f64| (0.0..1e12).contains(seconds))
}

fn percent(text: &str) -> Option<f64> {
    text.strip_suffix('%')?.trim().parse().ok().map(|percent: f64| percent / 100.0)
}

fn budget(text: &str) -> Result<Allowance, &'static str> {
    let share = percent(text).filter(|&share| share > 0.0 && share <= 1.0).map(Allowance::Share);
    // A bare number could be either.
    let time = || {
        seconds(text)
            .filter(|&seconds| seconds > 0.0 && text.parse::<f64>().is_err())
            .map(Allowance::Seconds)
    };
    share.or_else(time).ok_or("write a time such as 90s or 10m, or a share from 1% to 100%")
}

fn confidence(text: &str) -> Result<Allowance, String> {
    let share = percent(text)
        .or_else(|| text.parse().ok())
        .filter(|&share| share > 0.0 && share <= Calibration::MOST_CONFIDENCE);
    share.map(Allowance::Confidence).ok_or_else(|| {
        format!("write a share such as 95%, of at most {}%", Calibration::MOST_CONFIDENCE * 100.0)
    })
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| {
        Some((index.trim().parse::<usize>().ok()?, count.trim().parse().ok()?))
    });
    let numbers = numbers.filter(|(index, count)| (1..=*count).contains(index));
    numbers
        .map(|(index, count)| Shard { index: index - 1, count })
        .ok_or("write the shard's number, from 1, and the number of shards, as in 2/4")
}
