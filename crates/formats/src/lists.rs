//! Files of one name a line: a bare list, or a number or a text for each after a tab.

use failfirst_core::{Catalog, TestName};

use crate::history::ambiguous_comma;
use crate::number::{Number, Numbers};
use crate::{FormatError, Input, Kind};

/// The lines that are not blank, each with its number, split at the first tab.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = (u64, &str, Option<&str>)> {
    // Older Mac programs end lines with a bare carriage return.
    let end = if text.contains('\n') { '\n' } else { '\r' };
    let lines = (1..).zip(text.split(end)).filter(|(_, line)| !line.trim().is_empty());
    lines.map(|(number, line)| match line.trim_start().split_once('\t') {
        Some((name, rest)) => (number, cell(name), Some(cell(rest))),
        None => (number, line.trim(), None),
    })
}

/// Without the quotes that some programs put around every cell.
fn cell(text: &str) -> &str {
    let text = text.trim();
    let inside = text.strip_circumfix('"', '"');
    inside.filter(|inside| !inside.contains('"')).unwrap_or(text)
}

/// The file's name, unless it is some tool's report or a history.
pub(crate) fn refuse_reports(input: &Input, expected: &str) -> Result<String, FormatError> {
    if let Some(content) = input.kind().content() {
        let help = match input.kind() {
            Kind::Coverage(_) => "pass it as --coverage",
            Kind::Mutation(_) => "pass it as --faults",
            Kind::Model(_) => "pass it as --model",
            _ => "results go into the store, with `failfirst record`",
        };
        let problem = format!("this holds {content}, not {expected}");
        return Err(FormatError::new(input.name(), problem).at(1).help(help));
    }
    Ok(input.name().into())
}

pub(crate) fn repeated(file: &str, line: u64, name: &str) -> FormatError {
    FormatError::new(file, format!("`{name}` is listed twice"))
        .at(line)
        .help("remove one of the lines")
}

fn empty(file: &str, expected: &str) -> FormatError {
    FormatError::new(file, format!("it is empty, and should be {expected}"))
        .help("write one name a line")
}

/// The names, each once, and what `read` makes of the rest of each one's line.
fn read_entries<T>(
    input: Input,
    expected: &str,
    mut read: impl FnMut(u64, Option<&str>) -> T,
) -> Result<(Catalog, Vec<T>), FormatError> {
    let file = refuse_reports(&input, expected)?;
    let (mut names, mut values) = (Catalog::default(), Vec::new());
    for (line, name, rest) in entries(&input.into_text()?) {
        if names.intern(TestName::new(name)).index() < values.len() {
            return Err(repeated(&file, line, name));
        }
        values.push(read(line, rest));
    }
    if names.is_empty() {
        return Err(empty(&file, expected));
    }
    Ok((names, values))
}

/// Reads test ids, one a line.
pub fn read_list(input: Input) -> Result<Catalog, FormatError> {
    Ok(read_entries(input, "a list of tests", |_, _| ())?.0)
}

/// Reads an order, in which a test that is run again counts where it first stands.
pub fn read_order(input: Input) -> Result<Catalog, FormatError> {
    let file = refuse_reports(&input, "an order of tests")?;
    let order: Catalog = entries(&input.into_text()?).map(|(_, name, _)| name).collect();
    if order.is_empty() { Err(empty(&file, "an order of tests")) } else { Ok(order) }
}

/// Reads lines of `test<TAB>text`.
pub fn read_texts(input: Input) -> Result<(Catalog, Vec<String>), FormatError> {
    read_entries(input, "a text for each test", |_, text| text.unwrap_or_default().into())
}

/// Reads lines of `name<TAB>number`, such as costs.
pub fn read_values(input: Input) -> Result<(Catalog, Vec<f64>), FormatError> {
    let (file, mut numbers) = (input.name().to_owned(), Numbers::default());
    let (names, read) = read_entries(input, "a number for each name", |line, value| {
        (line, value.and_then(|value| numbers.read_seconds(value)))
    })?;
    let settle = |(name, (line, number))| match number {
        Some(number) if Number::roughly(number) >= 0.0 => {
            numbers.settle(number).ok_or_else(|| ambiguous_comma(&file).at(line))
        }
        _ => Err(FormatError::new(&file, format!("`{}` has no valid number", names.id(name)))
            .at(line)
            .help("write each line as a name, a tab, and a number of 0 or more")),
    };
    let values = names.tests().zip(read).map(settle).collect::<Result<_, _>>()?;
    Ok((names, values))
}
