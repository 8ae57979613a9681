//! `failfirst fuzzy`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use failfirst_formats::{FormatError, Input, read_ratings};
use serde_json::json;

use crate::inputs::{InputArgs, Inputs, Wanted};
use crate::project::Project;
use crate::ui::{self, Ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Fit the sets to the times and failure rates in the store, or in the sheet of --tests
    #[arg(long)]
    fit: bool,
    /// Fit the sets to experts' ratings, as CSV with `variable,value,term`
    #[arg(long, value_name = "FILE")]
    ratings: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
}

pub(crate) fn fuzzy(args: &Args, project: &Project, ui: Ui) -> Result<()> {
    let mut system = project.settings.fuzzy.clone().unwrap_or_default();
    if args.fit || args.inputs.tests.is_some() {
        let inputs = Inputs::gather(&args.inputs, Wanted::default(), project, ui)?;
        system = system.fitted(&inputs.suite()).map_err(|problem| anyhow!(problem))?;
    }
    if let Some(file) = &args.ratings {
        let unfit = |problem| {
            FormatError::new(&file.display().to_string(), problem)
                .help("rate values for every set; `failfirst fuzzy` lists them")
        };
        system = system.rated(&read_ratings(Input::open(file)?)?).map_err(unfit)?;
    }
    if ui.json {
        return Ok(ui::print_json(&json!({ "settings": system.to_string() }))?);
    }
    Ok(ui::print_lines([system])?)
}
