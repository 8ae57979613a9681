//! Turns results into a report, and writes that where the user asks.

mod contest;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use failfirst_report::{Block, Page, numeric_columns};

pub(crate) use self::contest::{
    ResultArgs, contest_blocks, contest_figures, contest_json, fuzzy_sets,
};
use crate::ui::{self, Ui, write_file};

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Report")]
pub(crate) struct ReportArgs {
    /// Write a report: one HTML file, or a summary if the name ends in .md; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) report: Vec<PathBuf>,
    /// Save its pictures as SVG
    #[arg(long, value_name = "FOLDER")]
    pub(crate) plots: Option<PathBuf>,
}

fn write_plots(page: &Page, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (number, figure) in (1..).zip(page.figures()) {
        let words: Vec<&str> = figure
            .title
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| (1..20).contains(&word.len()))
            .take(8)
            .collect();
        let name = format!("{number:02}-{}.svg", words.join("-").to_lowercase());
        write_file(&folder.join(name), |out| {
            std::io::Write::write_all(out, figure.svg.as_bytes())
        })?;
    }
    Ok(())
}

impl ReportArgs {
    pub(crate) fn is_wanted(&self) -> bool {
        !self.report.is_empty() || self.plots.is_some()
    }

    /// The page is made only if it is wanted.
    pub(crate) fn write(&self, page: impl FnOnce() -> Result<Page>, ui: Ui) -> Result<()> {
        if !self.is_wanted() {
            return Ok(());
        }
        let page = page()?;
        for file in &self.report {
            if file.as_os_str() == "-" {
                ui::print_lines([page.markdown()])?;
                continue;
            } else if file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) {
                write_file(file, |out| std::io::Write::write_all(out, page.markdown().as_bytes()))?;
            } else {
                write_file(file, |out| page.write_html(out))?;
            }
            ui.note(format!("wrote {}", file.display()));
        }
        self.plots.iter().try_for_each(|folder| write_plots(&page, folder))
    }
}

/// A row of a table.
pub(crate) fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).into()
}

/// Shows the words and tables in the terminal.
pub(crate) fn print(blocks: &[Block]) -> std::io::Result<()> {
    let text = |block: &Block| match block {
        Block::Heading(text) => Some(format!("{text}:")),
        Block::Text(text) | Block::Conclusion(text) => Some(format!("{text}\n")),
        Block::Table(rows) => Some(ui::aligned(rows, &numeric_columns(rows)) + "\n"),
        _ => None,
    };
    let text = blocks.iter().filter_map(text).collect::<Vec<_>>().join("\n");
    ui::print_lines([anstream::adapter::strip_str(text.trim_end())])
}
