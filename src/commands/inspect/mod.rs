//! `failfirst inspect`.

mod model;
mod results;

use std::path::PathBuf;

use anyhow::Result;
use failfirst_core::words::grouped;
use failfirst_core::{Matrix, Profile};
use failfirst_formats::coverage::{self, Coverage};
use failfirst_formats::model::Format;
use failfirst_formats::sheet::Sheet;
use failfirst_formats::{Input, Kind, Sources, mutation, read_matrix};
use serde_json::{Value, json};

use crate::inputs::SheetArgs;
use crate::project::Project;
use crate::ui::{self, Ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A report of results, coverage or mutants; a history, a sheet, a matrix or a model; `-` for standard input
    file: PathBuf,
    /// Which of a model's machines [default: the largest]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    #[command(flatten)]
    sheet: SheetArgs,
}

pub(crate) fn inspect(args: &Args, project: &Project, ui: Ui) -> Result<()> {
    let outcomes = Some(args.file.join("outcomes.json")).filter(|file| file.is_file());
    let (input, settings) =
        (Input::open(outcomes.as_ref().unwrap_or(&args.file))?, args.sheet.settings(project));
    let facts = match *input.kind() {
        Kind::Coverage(format) => of_coverage(input, format, project, ui)?,
        Kind::Mutation(format) => of_mutants(input, format, ui)?,
        _ if Format::of_input(&input).is_some() => model::facts(input, args.machine.as_deref())?,
        _ if Sheet::is_in(&input, &settings) => of_sheet(&Sheet::read(input, &settings)?)?,
        Kind::Matrix => of_matrix(read_matrix(input)?),
        _ => return results::inspect(input, ui),
    };
    if ui.json {
        return Ok(ui::print_json(&facts)?);
    }
    let lines = facts.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Ok(ui::print_facts(lines.map(|(name, value)| (name.as_str(), in_words(value))))?)
}

fn in_words(value: &Value) -> String {
    const MOST_ITEMS: usize = 5;
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(truth) => (if *truth { "yes" } else { "no" }).into(),
        Value::Array(items) => {
            let more = (items.len() > MOST_ITEMS)
                .then(|| format!("and {} more", grouped(items.len() - MOST_ITEMS)));
            items.iter().take(MOST_ITEMS).map(in_words).chain(more).collect::<Vec<_>>().join(", ")
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{name}: {value}"))
            .collect::<Vec<_>>()
            .join(", "),
        _ => value.as_u64().map_or_else(|| value.to_string(), |count| grouped(count as usize)),
    }
}

/// The fields of all these objects.
fn joined(parts: &[Value]) -> Value {
    parts
        .iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn of_coverage(input: Input, format: coverage::Format, project: &Project, ui: Ui) -> Result<Value> {
    let mut coverage = Coverage::read(input, format)?;
    coverage
        .doubt()
        .into_iter()
        .for_each(|doubt| ui::warn(format!("the coverage looks incomplete: {doubt}")));
    if !coverage.names_tests() {
        ui.note(format!("this coverage names no tests\nhelp: {}", format.per_test_advice()));
    }
    Ok(joined(&[
        json!({ "kind": "coverage", "format": format.name() }),
        json!(coverage.counts()),
        json!({ "partial": coverage.doubt().is_some(), "files": coverage.paths(&Sources::new(&project.root)) }),
    ]))
}

fn of_mutants(input: Input, format: mutation::Format, ui: Ui) -> Result<Value> {
    let mutation::Mutants { matrix, counts } = mutation::read(input, format)?;
    if matrix.partial {
        ui.note(format!(
            "it has at most the first tests to kill each mutant\nhelp: {}",
            format.full_matrix_advice()
        ));
    }
    Ok(joined(&[
        json!({ "kind": "mutation", "format": format.name() }),
        json!(counts),
        json!({ "partial": matrix.partial }),
    ]))
}

fn of_sheet(sheet: &Sheet) -> Result<Value> {
    let (stated, prerequisites) = (sheet.stated(&[])?, sheet.prerequisites()?);
    Ok(json!({
        "kind": "sheet",
        "tests": sheet.tests.len(),
        "seconds": stated.seconds.iter().flatten().copied().reduce(|sum, seconds| sum + seconds),
        "with_rate": stated.percents.iter().flatten().count(),
        "with_prerequisites": (0..sheet.tests.len()).filter(|&test| !prerequisites.of(test).is_empty()).count(),
        "updated": stated.updated.iter().filter(|&&updated| updated == Some(true)).count(),
        "columns": sheet.headings(),
        "other_columns": sheet.other_headings(),
    }))
}

fn of_matrix(matrix: Matrix) -> Value {
    let elements = matrix.elements.len();
    let profile = Profile::new(&matrix.tests.clone(), vec![matrix]);
    json!({
        "kind": "matrix",
        "tests": profile.tests(),
        "empty_tests": profile.rows.iter().filter(|row| row.is_empty()).count(),
        "elements": elements,
        "distinct_columns": profile.classes(),
        "entries": profile.rows.iter().map(|row| profile.size_of(row) as usize).sum::<usize>(),
    })
}
