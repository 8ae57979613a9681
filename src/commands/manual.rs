//! `failfirst completions` and `failfirst man`, both made from the definition of the flags.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::ui::Ui;

pub(crate) fn completions(shell: Shell) -> Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "failfirst", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub(crate) fn man(folder: &Path, ui: Ui) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    ui.note(format!("wrote failfirst.1 and a page for each command to {}", folder.display()));
    Ok(())
}
