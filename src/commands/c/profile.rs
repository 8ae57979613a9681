//! `failfirst c profile`.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use failfirst_c::{Criterion, FlowGraph};
use failfirst_core::Matrix;
use failfirst_core::words::{counted, grouped, percent};
use failfirst_formats::write_matrix;
use failfirst_report::{Block, Page};
use serde_json::json;

use super::inputs::ProjectArgs;
use super::{Stages, warn_of};
use crate::evidence::ReportArgs;
use crate::ui::{self, Ui, write_file};

/// Of each criterion but lines.
const MOST_SHOWN: usize = 5;
const HEAD: [&str; 4] = ["criterion", "covered", "of", "share"];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// A function with more prime paths is tracked by the other criteria only
    #[arg(long, value_name = "N", default_value = "10000")]
    max_paths: usize,
    #[command(flatten)]
    report: ReportArgs,
}

/// What it writes.
pub(super) fn files() -> impl Iterator<Item = String> {
    Criterion::ALL
        .map(|(name, _)| name)
        .into_iter()
        .chain(["uncovered", "graphs"])
        .map(|name| format!("{name}.txt"))
}

fn uncovered(matrix: &Matrix) -> Vec<&str> {
    let first_tests = matrix.first_positions(&matrix.tests.tests().map(Some).collect::<Vec<_>>());
    (0..)
        .zip(first_tests)
        .filter(|(_, test)| test.is_none())
        .map(|(element, _)| matrix.elements.name(element))
        .collect()
}

/// Such as `a.c: 3, 7-12`. A range goes on over lines with no code.
fn line_ranges(matrix: &Matrix, uncovered: &[&str]) -> Vec<String> {
    let uncovered: foldhash::HashSet<&str> = uncovered.iter().copied().collect();
    let place = |name| {
        str::rsplit_once(name, ':').and_then(|(file, line)| {
            Some((file, line.parse::<u32>().ok()?, uncovered.contains(name)))
        })
    };
    let mut lines: Vec<_> = (0..matrix.elements.len() as u32)
        .filter_map(|element| place(matrix.elements.name(element)))
        .collect();
    lines.sort_unstable();
    let of_file = |lines: &[(&str, u32, bool)]| {
        let range = |run: &[(&str, u32, bool)]| match run {
            [first, .., last] => format!("{}-{}", first.1, last.1),
            _ => run[0].1.to_string(),
        };
        let ranges: Vec<String> =
            lines.chunk_by(|one, next| one.2 == next.2).filter(|run| run[0].2).map(range).collect();
        (!ranges.is_empty()).then(|| format!("{}: {}", lines[0].0, ranges.join(", ")))
    };
    lines.chunk_by(|one, next| one.0 == next.0).filter_map(of_file).collect()
}

/// Lines of `SOURCE TARGET`, so that other tools can count paths.
fn write_graphs(out: &mut impl Write, graphs: &[FlowGraph]) -> io::Result<()> {
    for (number, FlowGraph { file, function, blocks, edges, has_prime_paths }) in
        graphs.iter().enumerate()
    {
        // One function may be compiled in several ways.
        let variants = graphs[..number]
            .iter()
            .rev()
            .take_while(|other| (&other.file, &other.function) == (file, function));
        let name =
            format!("{}{}", file.replace(char::is_whitespace, "%20"), "'".repeat(variants.count()));
        let comment = if *has_prime_paths { "" } else { "# " };
        writeln!(out, "# {function}\n{comment}{name}:{}", blocks[0])?;
        edges.iter().try_for_each(|&(from, to)| {
            writeln!(out, "{comment}{name}:{} {name}:{}", blocks[from], blocks[to])
        })?;
    }
    Ok(())
}

/// A heading, and the lines under it.
type List = (String, Vec<String>);

/// A row for each criterion, and what is uncovered.
fn summary(criteria: &[(&str, &Matrix, Vec<&str>)]) -> (Vec<Vec<String>>, Vec<List>) {
    let row = |(name, matrix, left): &(&str, &Matrix, Vec<&str>)| {
        let (all, covered) = (matrix.elements.len(), matrix.elements.len() - left.len());
        vec![
            (*name).into(),
            grouped(covered),
            grouped(all),
            percent((all > 0).then(|| covered as f64 / all as f64)),
        ]
    };
    let list = |(name, matrix, left): &(&str, &Matrix, Vec<&str>)| {
        let more = (left.len() > MOST_SHOWN)
            .then(|| format!("and {} more", grouped(left.len() - MOST_SHOWN)));
        let first = left.iter().take(MOST_SHOWN).map(ToString::to_string).chain(more);
        (
            format!("Uncovered {name}"),
            if *name == "lines" { line_ranges(matrix, left) } else { first.collect() },
        )
    };
    (
        criteria.iter().map(row).collect(),
        criteria.iter().filter(|(.., left)| !left.is_empty()).map(list).collect(),
    )
}

pub(super) fn profile(args: &Args, stop: &AtomicBool, ui: Ui) -> Result<()> {
    let (setup, output) = (
        args.project
            .setup(&args.report.report.iter().map(AsRef::as_ref).collect::<Vec<_>>(), stop)?,
        &args.project.output,
    );
    let profile = failfirst_c::profile(&setup, args.max_paths, &Stages::new(ui))?;
    let criteria: Vec<_> = Criterion::ALL
        .iter()
        .zip(&profile.matrices)
        .map(|((name, _), matrix)| (*name, matrix, uncovered(matrix)))
        .collect();
    for (name, matrix, _) in &criteria {
        write_file(&output.join(format!("{name}.txt")), |out| write_matrix(out, matrix))?;
    }
    write_file(&output.join("uncovered.txt"), |out| {
        criteria.iter().try_for_each(|(name, _, left)| {
            left.iter().try_for_each(|element| writeln!(out, "{name}\t{element}"))
        })
    })?;
    write_file(&output.join("graphs.txt"), |out| write_graphs(out, &profile.graphs))?;

    warn_of(&profile.remarks);
    for failure in &profile.failures {
        ui::warn(format!("`{}` {}; what it ran until then counts", failure.test, failure.how));
    }
    let (tests, (rows, left)) = (profile.matrices[0].tests.len(), summary(&criteria));
    let page = || {
        let lists = left.iter().flat_map(|(title, shown)| {
            [Block::Heading(title.clone())]
                .into_iter()
                .chain(shown.iter().cloned().map(Block::Text))
        });
        let table = Block::Table([vec![crate::evidence::row(HEAD)], rows.clone()].concat());
        Ok(Page {
            title: format!("Coverage by {}", counted(tests, "test")),
            blocks: [table].into_iter().chain(lists).collect(),
        })
    };
    args.report.write(page, ui)?;
    if ui.json {
        let criterion = |(name, matrix, left): &(&str, &Matrix, Vec<&str>)| json!({ "name": name, "elements": matrix.elements.len(), "covered": matrix.elements.len() - left.len() });
        return Ok(ui::print_json(&json!({
            "tests": tests,
            "functions": profile.graphs.len(),
            "criteria": criteria.iter().map(criterion).collect::<Vec<_>>(),
            "failed_tests": profile.failures.iter().map(|failure| &failure.test).collect::<Vec<_>>(),
            "left_out": profile.remarks.iter().map(ToString::to_string).collect::<Vec<_>>(),
        }))?);
    }
    let uncovered =
        left.iter().map(|(title, shown)| format!("\n{title}:\n  {}", shown.join("\n  ")));
    let lines = [ui::table(&HEAD, rows)].into_iter().chain(uncovered);
    ui::print_lines(lines)?;
    let (tests, functions) = (counted(tests, "test"), counted(profile.graphs.len(), "function"));
    ui.note(format!(
        "{tests} on {functions}; the matrices and uncovered.txt are in {}",
        output.display()
    ));
    Ok(())
}
