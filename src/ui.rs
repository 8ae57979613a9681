//! Messages go to standard error, data to standard output.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use clap::ColorChoice;
use comfy_table::{CellAlignment, ColumnConstraint, Table, Width, presets};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::cli::Global;

/// Raised only when a field of the JSON output changes its meaning or goes away.
const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ui {
    quiet: bool,
    pub(crate) json: bool,
}

impl Ui {
    pub(crate) fn new(global: &Global) -> Self {
        match global.color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        Self { quiet: global.quiet, json: global.json }
    }

    pub(crate) fn note(self, message: impl Display) {
        if !self.quiet {
            say(AnsiColor::Cyan, "failfirst:", message);
        }
    }

    /// A bar, which shows only on a terminal.
    pub(crate) fn progress(self, total: usize, what: &'static str) -> ProgressBar {
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(total as u64) };
        let style =
            ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {msg}, {elapsed}");
        bar.with_style(style.expect("the template is sound")).with_message(what)
    }

    /// One whose clock goes on between steps, and which goes when it is dropped.
    pub(crate) fn ticking(self, what: &'static str) -> ProgressBar {
        let bar = self.progress(0, what).with_finish(indicatif::ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(std::time::Duration::from_millis(200));
        }
        bar
    }

    /// The same, for work of unknown length.
    pub(crate) fn spinner(self, what: &'static str) -> ProgressBar {
        let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}");
        self.ticking(what).with_style(style.expect("the template is sound"))
    }

    /// Does work that prints nothing, with a spinner.
    pub(crate) fn during<T>(self, what: &'static str, work: impl FnOnce() -> T) -> T {
        let _spinner = self.spinner(what);
        work()
    }

    /// News of a failure, on a line of its own in the midst of a runner's output.
    pub(crate) fn alarm(self, message: impl Display) {
        if !self.quiet {
            say(AnsiColor::Red, "\nfailfirst:", message);
        }
    }
}

pub(crate) fn warn(message: impl Display) {
    say(AnsiColor::Yellow, "failfirst: warning:", message);
}

/// Part of a dialogue, which `--quiet` does not silence.
pub(crate) fn prompt(text: impl Display) {
    _ = write!(io::stderr(), "{}", anstream::adapter::strip_str(&text.to_string()));
}

pub(crate) fn error(error: &anyhow::Error) {
    say(AnsiColor::Red, "failfirst: error:", format_args!("{error:#}"));
}

/// Test names and messages are the user's text, and must not steer the terminal.
fn say(colour: AnsiColor, label: &str, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let line =
        format!("{style}{label}{style:#} {}\n", anstream::adapter::strip_str(&message.to_string()));
    _ = anstream::stderr().write_all(line.as_bytes());
}

pub(crate) fn print_lines<T: Display>(lines: impl IntoIterator<Item = T>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    lines.into_iter().try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()
}

/// Whether writing one would replace the other.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Refuses a name that promises another format than the one that is written, given by its ending.
pub(crate) fn check_ending(path: &Path, ours: &str) -> Result<()> {
    const FORMATS: [&str; 10] =
        ["csv", "gz", "jpg", "json", "ods", "parquet", "pdf", "png", "svg", "xlsx"];
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(
        ending == ours || !FORMATS.contains(&&*ending),
        "{} would hold {}\nhelp: end its name with .{ours}",
        path.display(),
        ours.to_uppercase()
    );
    Ok(())
}

pub(crate) fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    let written = File::create(path)
        .map(BufWriter::new)
        .and_then(|mut out| write(&mut out).and_then(|()| out.flush()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn write_json(out: impl Write, fields: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema_version: u32,
        #[serde(flatten)]
        fields: T,
    }
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, &Versioned { schema_version: SCHEMA_VERSION, fields })?;
    writeln!(out)?;
    out.flush()
}

pub(crate) fn print_json(fields: &impl Serialize) -> io::Result<()> {
    write_json(io::stdout().lock(), fields)
}

/// Labels and their values, aligned.
pub(crate) fn print_facts<'a>(
    facts: impl IntoIterator<Item = (&'a str, String)>,
) -> io::Result<()> {
    let facts: Vec<_> = facts.into_iter().collect();
    let width = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    print_lines(facts.iter().map(|(label, value)| format!("{label:width$}  {value}")))
}

/// A table with names in its first column and figures in the others.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = header.iter().map(ToString::to_string).collect();
    let is_numeric: Vec<bool> = (0..header.len()).map(|column| column > 0).collect();
    aligned(&[head].into_iter().chain(rows).collect::<Vec<_>>(), &is_numeric)
}

/// The first row is the head. Long sentences are wrapped.
pub(crate) fn aligned(rows: &[Vec<String>], is_numeric: &[bool]) -> String {
    const WIDEST: u16 = 52;
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(&rows[0]).add_rows(&rows[1..]);
    let has_sentences = is_numeric.iter().skip(1).any(|is_numeric| !is_numeric);
    for (column, &is_numeric) in table.column_iter_mut().zip(is_numeric) {
        if is_numeric {
            column.set_cell_alignment(CellAlignment::Right);
        } else if has_sentences {
            column.set_constraint(ColumnConstraint::UpperBoundary(Width::Fixed(WIDEST)));
        }
    }
    table.trim_fmt()
}

/// The nearest of `known` to a misspelt word, as a question.
pub(crate) fn did_you_mean<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let word = word.to_lowercase();
    let likeness =
        |candidate: &'a str| (strsim::sorensen_dice(&word, &candidate.to_lowercase()), candidate);
    let (_, nearest) =
        known.into_iter().map(likeness).max_by(|one, other| one.0.total_cmp(&other.0))?;
    Some(format!("did you mean `{nearest}`?"))
}
