//! gcov's JSON: one document for each object file.

use serde::Deserialize;

use super::{Coverage, within};
use crate::text::Text;
use crate::{FormatError, json};

#[derive(Deserialize)]
struct Object {
    #[serde(default)]
    current_working_directory: String,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "file")]
    path: String,
    lines: Vec<Line>,
    #[serde(default)]
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    start_line: u32,
    end_line: u32,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "line_number")]
    number: i64,
    count: f64,
    #[serde(default)]
    branches: Vec<Branch>,
}

#[derive(Deserialize)]
struct Branch {
    count: f64,
}

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    json::for_each(text, |object: Object| {
        for File { path, lines, functions } in object.files {
            let place = coverage.place_in(&within(&object.current_working_directory, &path));
            coverage.functions.extend(
                functions
                    .iter()
                    .map(|function| (place.file, function.start_line, function.end_line)),
            );
            for Line { number, branches, .. } in lines.iter().filter(|line| line.count > 0.0) {
                coverage.hit_line(place, *number);
                for (way, _) in branches.iter().enumerate().filter(|(_, branch)| branch.count > 0.0)
                {
                    coverage.hit_detail(place, &format!("{number},{way}"));
                }
            }
        }
        Ok(())
    })
}
