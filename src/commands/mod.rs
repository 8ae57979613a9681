//! One module a command.

#[cfg(unix)]
pub(crate) mod c;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod flaky;
pub(crate) mod fuzzy;
pub(crate) mod inspect;
mod manual;
pub(crate) mod minimize;
pub(crate) mod model;
pub(crate) mod rank;
pub(crate) mod record;
pub(crate) mod replay;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod score;
pub(crate) mod store;
pub(crate) mod study;

use anyhow::Result;
use failfirst_core::words::counted;
use failfirst_runners::checkout::Checkout;

use crate::cli::{Cli, Command};
use crate::exit;
use crate::project::Project;
use crate::ui::Ui;

/// Runs the command and returns the exit code.
pub(crate) fn dispatch(cli: Cli) -> Result<i32> {
    let ui = Ui::new(&cli.global);
    if cli.global.no_limits {
        failfirst_formats::lift_limits();
    }
    let project = || Project::find(&cli.global);
    match cli.command {
        Command::Run(args) => return run::run(&args, &project()?, ui),
        Command::Record(args) => record::record(&args, &project()?, ui),
        Command::Rank(args) => rank::rank(args, &project()?, ui),
        Command::Explain(args) => explain::explain(&args, &project()?, ui),
        Command::Flaky => flaky::flaky(&project()?, ui),
        Command::Minimize(args) => minimize::minimize(&args, &project()?, ui),
        Command::Model(command) => model::model(&command, ui),
        #[cfg(unix)]
        Command::C(command) => return c::c(&command, ui),
        Command::Replay(args) => replay::replay(&args, &project()?, ui),
        Command::Compare(args) => compare::compare(&args, &project()?, ui),
        Command::Study(args) => study::study(&args, &project()?, ui),
        Command::Report(args) => report::report(&args, &project()?, ui),
        Command::Score(args) => score::score(&args, ui),
        Command::Inspect(args) => inspect::inspect(&args, &project()?, ui),
        Command::Fuzzy(args) => fuzzy::fuzzy(&args, &project()?, ui),
        Command::Store(command) => store::store(&command, &project()?, ui),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(&folder, ui),
    }?;
    Ok(exit::DONE)
}

/// Such as "2 files changed since the merge base with main".
fn describe_change(checkout: &Checkout) -> String {
    let since = checkout.base.as_ref().map_or_default(|base| format!(" since {base}"));
    match checkout.change.paths() {
        [] if checkout.base.is_none() => "no known change".into(),
        [] => format!("no change{since}"),
        [only] => format!("{only} changed{since}"),
        paths => format!("{} changed{since}", counted(paths.len(), "file")),
    }
}
