//! `failfirst score`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use failfirst_core::Catalog;
use failfirst_core::identity::rows_for;
use failfirst_core::metrics::{self, Detection};
use failfirst_core::words::{counted, grouped};
use failfirst_formats::{FormatError, Input, Matrices, read_list};
use serde_json::json;

use crate::inputs::{read_costs, read_matrices, values_for};
use crate::ui::{self, Ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The tests from first to last, one id a line; `-` for standard input
    order: PathBuf,
    /// The faults that each test reveals: a mutation report, or lines of `test<TAB>fault fault ...`
    #[arg(long, value_name = "FILE")]
    faults: PathBuf,
    /// Each test's cost: a report with durations, or lines of `test<TAB>number` [default: all equal]
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// Each fault's severity, as lines of `fault<TAB>number` [default: all equal]
    #[arg(long, value_name = "FILE")]
    severities: Option<PathBuf>,
}

/// The number that `file` gives each name, and how many other names it has. With no file, all are 1.
fn values_of(names: &Catalog, file: Option<&Path>) -> Result<(Vec<f64>, usize), FormatError> {
    let Some(file) = file else { return Ok((vec![1.0; names.len()], 0)) };
    let listed = read_costs(Input::open(file)?)?;
    Ok((values_for(names, &listed, file)?, listed.1.len().saturating_sub(names.len())))
}

pub(crate) fn score(args: &Args, ui: Ui) -> Result<()> {
    let order = read_list(Input::open(&args.order)?)?;
    let matrix =
        read_matrices(Matrices::default(), &[], std::slice::from_ref(&args.faults), Path::new(""))?
            .remove(0)
            .matrix;
    let ids = || order.tests().map(|test| order.id(test));
    let rows = rows_for(&matrix.tests, &order);
    let with_row = rows.iter().flatten().collect::<foldhash::HashSet<_>>().len();
    // A file may list only the tests that reveal faults, and an order may be a subset; but strangers
    // on both sides are most likely one test spelled in two ways.
    if let Some((_, stranger)) = rows
        .iter()
        .zip(ids())
        .find(|(row, _)| row.is_none())
        .filter(|_| with_row < matrix.tests.len())
    {
        let suggestion =
            ui::did_you_mean(stranger, matrix.tests.tests().map(|test| matrix.tests.id(test)))
                .unwrap_or_default();
        bail!(
            "{}: `{stranger}` is not in {}\nhelp: {suggestion} If it reveals no fault, give it a line there",
            args.order.display(),
            args.faults.display()
        );
    }
    let (costs, _) = values_of(&order, args.costs.as_deref())?;
    let faults =
        (0..matrix.elements.len() as u32).map(|fault| matrix.elements.name(fault)).collect();
    let (severities, unrevealed) = values_of(&faults, args.severities.as_deref())?;
    let positions = matrix.first_positions(&rows).into_iter().zip(severities);
    let found: Vec<_> = positions
        .filter_map(|(position, severity)| Some(Detection { position: position?, severity }))
        .collect();
    let missed = matrix.elements.len() - found.len();
    let scores = metrics::score(&costs, &found);
    let napfd = metrics::napfd(order.len(), &found, missed);

    if ui.json {
        return Ok(ui::print_json(&json!({
            "apfd": scores.map(|scores| scores.apfd),
            "apfdc": scores.map(|scores| scores.apfdc),
            "napfd": napfd,
            "first_failure_position": found.iter().map(|fault| fault.position + 1).min(),
            "first_failure_cost": scores.map(|scores| scores.first_failure_cost),
            "tests": order.len(),
            "faults": found.len(),
            "missed_faults": missed,
            "unrevealed_faults": unrevealed,
        }))?);
    }
    let figure = |value: Option<f64>| {
        value.map_or("undefined: no test of the order reveals a fault".into(), |value| {
            format!("{value:.6}")
        })
    };
    let mut facts = vec![
        ("APFD", figure(scores.map(|scores| scores.apfd))),
        ("APFDc", figure(scores.map(|scores| scores.apfdc))),
        ("tests", grouped(order.len())),
        ("faults", grouped(found.len())),
    ];
    if missed > 0 {
        facts.insert(2, ("NAPFD", figure(napfd)));
        facts.push(("missed", format!("{}, which only NAPFD counts", counted(missed, "fault"))));
    }
    if unrevealed > 0 {
        facts.push(("left out", format!("{} that no test reveals", counted(unrevealed, "fault"))));
    }
    Ok(ui::print_facts(facts)?)
}
