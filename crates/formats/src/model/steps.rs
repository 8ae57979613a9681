//! A suite of a user's own, as the steps of each test.

use serde::Deserialize;

use super::{lines, plain};
use crate::json::describe;
use crate::table::Table;
use crate::{FormatError, Input};

/// A test as it is written.
pub struct Listed {
    /// Its name.
    pub id: String,
    /// Its steps, one or several with commas between, each with its line if that is known.
    pub steps: Vec<(String, Option<u64>)>,
}

#[derive(Deserialize)]
struct Suite {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    id: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    label: String,
}

/// Reads the JSON or the CSV that `model tests` writes, or lines of `name: step, step`.
pub fn read_steps(input: Input) -> Result<Vec<Listed>, FormatError> {
    let (file, text) = (input.name().to_owned(), plain(input.into_text()?));
    let tests = if text.trim_start().starts_with('{') {
        let suite: Suite =
            serde_json::from_str(&text).map_err(|error| describe(error).of(&file))?;
        suite
            .tests
            .into_iter()
            .map(|test| Listed {
                id: test.id,
                steps: test.steps.into_iter().map(|step| (step.label, None)).collect(),
            })
            .collect()
    } else if let Some(table) = Table::find(&file, &text, &["test", "input"]) {
        of_table(table)?
    } else {
        let test = |(line, text): (u64, &str)| {
            let (id, steps) = text
                .split_once('\t')
                .or_else(|| text.split_once(": "))
                .or(text.strip_suffix(':').map(|id| (id, "")))
                .ok_or_else(|| {
                    FormatError::new(&file, "this line is not `name: step, step`")
                        .at(line)
                        .help("or give the JSON or CSV that `failfirst model tests` writes")
                })?;
            Ok(Listed {
                id: id.trim().trim_end_matches(':').into(),
                steps: vec![(steps.into(), Some(line))],
            })
        };
        lines(&text)
            .filter(|(_, line)| !line.starts_with('#'))
            .map(test)
            .collect::<Result<Vec<_>, FormatError>>()?
    };
    let mut ids = foldhash::HashSet::default();
    match tests.iter().find(|test| !ids.insert(&test.id)) {
        Some(test) => Err(FormatError {
            line: test.steps.first().and_then(|step| step.1),
            ..FormatError::new(&file, format!("two tests are named `{}`", test.id))
        }),
        None if tests.is_empty() => Err(FormatError::new(&file, "it has no tests")),
        None => Ok(tests),
    }
}

/// A row with no name goes on with the test above it.
fn of_table(mut table: Table<'_>) -> Result<Vec<Listed>, FormatError> {
    let (names, inputs, mut tests) = (
        table.column("test")?,
        table.column("input")?,
        indexmap::IndexMap::<String, Vec<_>>::new(),
    );
    let mut id = String::new();
    while table.advance()? {
        if id.is_empty() || !table.cell(names).is_empty() {
            id = table.filled(names)?.into();
        }
        tests
            .entry(id.clone())
            .or_default()
            .push((table.filled(inputs)?.trim_start_matches('\'').into(), Some(table.line())));
    }
    Ok(tests.into_iter().map(|(id, steps)| Listed { id, steps }).collect())
}
