//! `failfirst c`.

mod inputs;
mod mutate;
mod profile;
mod results;
mod stryker;
mod survivors;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;
use failfirst_c::{Error, Progress, Remark};
use indicatif::ProgressBar;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::exit;
use crate::ui::{self, Ui};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Record the lines, blocks, edges, def-use pairs, edge pairs and prime paths that each test covers
    Profile(profile::Args),
    /// Record which tests kill which mutants, and print those that survive
    Mutate(mutate::Args),
}

/// Returns the exit code.
pub(crate) fn c(command: &Command, ui: Ui) -> Result<i32> {
    let (stop, caught) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(
            signal,
            Arc::clone(&caught),
            signal.cast_unsigned() as usize,
        )?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    let done = match command {
        Command::Profile(args) => profile::profile(args, &stop, ui),
        Command::Mutate(args) => mutate::mutate(args, &stop, ui),
    };
    match done.map_err(anyhow::Error::downcast) {
        Ok(()) => Ok(exit::DONE),
        Err(Ok(Error::Interrupted)) => Ok(128 + i32::try_from(caught.load(Ordering::SeqCst))?),
        Err(Ok(Error::Io(error))) => Err(error.into()),
        Err(Ok(error)) => Err(error.into()),
        Err(Err(error)) => Err(error),
    }
}

/// One bar for all stages, gone when it is dropped.
struct Stages(ProgressBar);

impl Stages {
    fn new(ui: Ui) -> Self {
        Self(ui.ticking(""))
    }
}

impl Progress for Stages {
    fn begin(&self, stage: &'static str, steps: Option<usize>) {
        self.0.set_message(stage);
        self.0.set_position(0);
        self.0.set_length(steps.unwrap_or(1) as u64);
    }

    fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}

fn warn_of(remarks: &[Remark]) {
    const MOST_SHOWN: usize = 10;
    remarks.iter().take(MOST_SHOWN).for_each(ui::warn);
    if remarks.len() > MOST_SHOWN {
        ui::warn(format!("{} more like these, which --json lists", remarks.len() - MOST_SHOWN));
    }
}
