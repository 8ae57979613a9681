//! Fits the weights that `auto` starts from, and prints them.
//!
//! Each argument is a history, `NAME.csv.gz`. Its changes are read from `NAME.changes.csv.gz`, if
//! that lies beside it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use failfirst_core::Timeline;
use failfirst_formats::{Input, read_changes, read_history};

fn read_project(history: &str) -> Result<Timeline> {
    let mut timeline = read_history(Input::open(history.as_ref())?)?;
    let changes = PathBuf::from(history.replace(".csv", ".changes.csv"));
    if changes.exists() {
        read_changes(Input::open(&changes)?, &mut timeline.runs)?;
    }
    Ok(timeline)
}

fn main() -> Result<()> {
    let projects: Vec<Timeline> =
        std::env::args().skip(1).map(|history| read_project(&history)).collect::<Result<_>>()?;
    ensure!(!projects.is_empty(), "usage: fit-weights HISTORY...");
    Ok(std::io::stdout().write_all(failfirst_lab::fit_weights(&projects).to_text().as_bytes())?)
}
