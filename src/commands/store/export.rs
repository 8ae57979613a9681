//! `failfirst store export`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use failfirst_core::Catalog;
use failfirst_core::words::counted;
use failfirst_formats::HistoryWriter;
use serde_json::json;

use super::existing;
use crate::project::Project;
use crate::ui::{self, Ui};

pub(super) fn export(file: &Path, project: &Project, ui: Ui) -> Result<()> {
    ui::check_ending(file, "csv")?;
    let (store, to_output) = (existing(project)?, file == Path::new("-"));
    let unwritable = || format!("cannot write {}", file.display());
    if project.store.file().is_some_and(|store| ui::is_same_file(file, &store)) {
        bail!("{} is the store itself\nhelp: name a new file, such as history.csv", file.display());
    }
    let start = |tests: &Catalog| {
        let out: Box<dyn Write> =
            if to_output { Box::new(io::stdout().lock()) } else { Box::new(File::create(file)?) };
        HistoryWriter::new(out, tests)
    };
    let (mut out, mut runs, mut results) = (None, 0, 0);
    let spinner = (!to_output).then(|| ui.spinner("exporting"));
    let tests = store.each_run(|tests, run| {
        (runs, results) = (runs + 1, results + run.results.len());
        let writer = out.take().map_or_else(|| start(tests), Ok).with_context(unwritable)?;
        out.insert(writer).write(tests, &run).with_context(unwritable)
    })?;
    out.map_or_else(|| start(&tests), Ok)
        .and_then(HistoryWriter::finish)
        .with_context(unwritable)?;
    drop(spinner);
    if ui.json && !to_output {
        ui::print_json(&json!({ "runs": runs, "results": results }))?;
    }
    ui.note(format!("exported {} of {}", counted(results, "result"), counted(runs, "run")));
    Ok(())
}
