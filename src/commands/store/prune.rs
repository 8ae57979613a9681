//! `failfirst store prune`.

use anyhow::Result;
use failfirst_core::words::counted;
use failfirst_store::Keep;
use serde_json::json;

use super::existing;
use crate::project::{Project, now};
use crate::ui::{self, Ui};

/// A test that none of these runs has met is taken to be gone.
const RECENT: Keep = Keep { runs: 50, days: 30 };

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Keep only this many runs, and any that --keep-days keeps
    #[arg(long, value_name = "N")]
    keep_runs: Option<std::num::NonZeroUsize>,
    /// Keep only the runs within this many days of the last, and any that --keep-runs keeps
    #[arg(long, value_name = "N")]
    keep_days: Option<std::num::NonZeroU32>,
    /// Print the tests that would go, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn prune(args: &Args, project: &Project, ui: Ui) -> Result<()> {
    let keep = Keep {
        runs: args.keep_runs.map_or(0, Into::into),
        days: args.keep_days.map_or(0, Into::into),
    };
    let (mut store, spinner) = (existing(project)?, ui.spinner("pruning"));
    let mut writer = store.write(now())?;
    let pruned = writer.prune(Some(keep).filter(|keep| keep.runs > 0 || keep.days > 0), RECENT)?;
    if !args.dry_run {
        writer.commit()?;
        store
            .compact()
            .unwrap_or_else(|error| ui::warn(format!("the file keeps its size, because {error}")));
    }
    drop(spinner);
    if ui.json {
        ui::print_json(&json!({ "runs": pruned.runs, "tests": pruned.tests }))?;
    } else if args.dry_run {
        ui::print_lines(&pruned.tests)?;
    }
    let verb = if args.dry_run { "would drop" } else { "dropped" };
    ui.note(format!(
        "{verb} {} and {}",
        counted(pruned.tests.len(), "test"),
        counted(pruned.runs, "run")
    ));
    Ok(())
}
