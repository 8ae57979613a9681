//! Istanbul's JSON, from nyc, c8, Jest and Vitest. A statement counts for its first line.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Coverage;
use crate::text::Text;
use crate::{FormatError, json};

/// By the id of a statement, branch or function.
type ById<T> = IndexMap<String, T>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    statement_map: ById<Span>,
    #[serde(rename = "s")]
    statements: ById<Option<f64>>,
    branch_map: ById<Branch>,
    #[serde(rename = "b")]
    branches: ById<Vec<Option<f64>>>,
    /// Some versions wrap it all in this.
    data: Option<Box<File>>,
}

#[derive(Deserialize)]
struct Branch {
    loc: Option<Span>,
}

#[derive(Deserialize)]
struct Span {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: Option<i64>,
}

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    let ran = |count: &Option<f64>| count.is_some_and(|count| count > 0.0);
    let read_file = |path: &str, mut file: File| {
        let (file, place) = (file.data.take().map_or(file, |data| *data), coverage.place_in(path));
        for (id, _) in file.statements.iter().filter(|(_, count)| ran(count)) {
            let line = file.statement_map.get(id).and_then(|span| span.start.line);
            line.into_iter().for_each(|line| coverage.hit_line(place, line));
        }
        for (id, ways) in &file.branches {
            let line = file.branch_map.get(id).and_then(|branch| branch.loc.as_ref()?.start.line);
            for (way, _) in ways.iter().enumerate().filter(|(_, count)| ran(count)) {
                coverage.hit_detail(place, &format!("{},{id},{way}", line.unwrap_or(0)));
            }
        }
        Ok(())
    };
    json::stream(text, &[], &[], read_file).map(drop)
}
