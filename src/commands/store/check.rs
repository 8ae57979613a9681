//! `failfirst store check`.

use anyhow::{Context, Result};
use failfirst_core::words::grouped;
use failfirst_store::{Contents, FORMAT};
use serde::Serialize;
use serde_json::json;

use super::missing;
use crate::project::Project;
use crate::ui::{self, Ui};

pub(super) fn check(project: &Project, ui: Ui) -> Result<()> {
    #[derive(Serialize)]
    struct Suite {
        name: String,
        #[serde(flatten)]
        contents: Contents,
        last_run: Option<String>,
    }
    let mut store = project.open_store()?.with_context(|| missing(&project.store))?;
    let (mut suites, spinner) = (Vec::new(), ui.spinner("checking"));
    store.check_database()?;
    for name in store.suites()? {
        store = store.in_suite(&name);
        let contents = store.check()?;
        let last_run =
            contents.last_run.and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
        suites.push(Suite { name, contents, last_run: last_run.map(|time| format!("{time:.0}")) });
    }
    drop(spinner);
    if ui.json {
        return Ok(ui::print_json(&json!({ "format": FORMAT, "suites": suites }))?);
    }
    let row =
        |Suite { name, contents: Contents { tests, runs, results, matrices, .. }, last_run }| {
            let name = if name.is_empty() {
                "(unnamed)".into()
            } else {
                anstream::adapter::strip_str(&name).to_string()
            };
            [name]
                .into_iter()
                .chain([tests, runs, results, matrices].map(grouped))
                .chain(last_run)
                .collect()
        };
    let header = ["suite", "tests", "runs", "results", "matrices", "last run"];
    ui::print_lines([ui::table(&header, suites.into_iter().map(row))])?;
    ui.note(format!("{} is sound, in format {FORMAT}", project.store));
    Ok(())
}
