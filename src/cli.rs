//! The commands, and the flags that several of them share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand};
use failfirst_rank::{AUTO, TECHNIQUES, Technique};

use crate::commands::{
    compare, explain, fuzzy, inspect, minimize, model, rank, record, replay, report, run, score,
    store, study,
};

/// Runs first the tests that are most likely to fail.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 100, after_help = "Start with: failfirst run -- pytest")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run a test command with the likeliest failures first, and record the results
    Run(run::Args),
    /// Add results, coverage, mutants or a filled-in sheet to the store
    Record(record::Args),
    /// Print the tests in order, one id a line
    Rank(rank::Args),
    /// Say why a test stands where it does
    Explain(explain::Args),
    /// List the tests that both fail and pass on the same code
    Flaky,
    /// Print the cheapest tests that keep all coverage
    Minimize(minimize::Args),
    /// Make tests from a model, or try one out
    #[command(subcommand)]
    Model(model::Command),
    /// Profile or mutate a C program, test by test
    #[cfg(unix)]
    #[command(subcommand)]
    C(Box<crate::commands::c::Command>),
    /// Show what each technique would have done on a history
    Replay(replay::Args),
    /// Find out which technique does best on your data
    Compare(compare::Args),
    /// Run a paper's experiment again, and set the result beside its own
    Study(study::Args),
    /// Write a report on the store, as one HTML file or in Markdown
    Report(report::Args),
    /// Score an order against known faults
    Score(score::Args),
    /// Show what is read from a file
    Inspect(inspect::Args),
    /// Print the sets and rules of `--by fuzzy` as settings, or fit them
    Fuzzy(fuzzy::Args),
    /// Merge, export, prune or check the store
    #[command(subcommand)]
    Store(store::Command),
    /// Print the script that completes failfirst's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Where the history is kept: a folder, or a postgres:// URL [default: .failfirst at the project's root]
    #[arg(
        long,
        global = true,
        env = "FAILFIRST_STORE",
        hide_env_values = true,
        value_name = "PATH|URL"
    )]
    pub(crate) store: Option<OsString>,
    /// Which suite or configuration this is, where several share a store
    #[arg(long, global = true, env = "FAILFIRST_SUITE", value_name = "NAME")]
    pub(crate) suite_name: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Print no messages but warnings and errors
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
    /// Read files that are past the limits on nesting, line length and unpacked size
    #[arg(long, global = true)]
    pub(crate) no_limits: bool,
    /// When to colour messages
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub(crate) color: ColorChoice,
}

/// How to order.
#[derive(Debug, Args)]
pub(crate) struct PlanArgs {
    /// The technique [default: auto]
    #[arg(long, env = "FAILFIRST_BY", value_name = "TECHNIQUE", value_parser = technique_parser())]
    pub(crate) by: Option<Technique>,
    /// Break ties by a shuffle with this seed, and not by the given order
    #[arg(long, env = "FAILFIRST_SEED", value_name = "N")]
    pub(crate) seed: Option<u64>,
    /// The commit that the change is measured from [default: the merge base on a branch, else the
    /// last commit on which the whole suite passed]
    #[arg(long, env = "FAILFIRST_BASE", value_name = "REF")]
    pub(crate) base: Option<String>,
}

pub(crate) fn technique_parser() -> impl TypedValueParser<Value = Technique> {
    let names = TECHNIQUES
        .iter()
        .map(|technique| PossibleValue::new(technique.name).help(technique.summary));
    PossibleValuesParser::new(names).map(|name| Technique::named(&name).unwrap_or(AUTO))
}

/// Takes one of a table's names, and gives its value.
pub(crate) fn table_parser<T: Copy + Send + Sync>(
    table: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |name: String| {
        table
            .iter()
            .find(|(known, _)| *known == name)
            .map(|&(_, value)| value)
            .ok_or("no such name")
    };
    PossibleValuesParser::new(table.iter().map(|&(name, _)| name)).try_map(value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
