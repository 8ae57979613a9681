//! The Common Test Report Format.

use failfirst_core::forecast::is_source_file;
use failfirst_core::{Outcome, TestName};
use serde::Deserialize;

use super::cases::{Cases, SuiteName};
use crate::number::{Number, timestamp};
use crate::text::Text;
use crate::{FormatError, json};

#[derive(Deserialize)]
struct Document {
    timestamp: Option<String>,
    results: Results,
}

#[derive(Deserialize)]
struct Results {
    tool: Option<Tool>,
    summary: Option<Summary>,
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Tool {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Summary {
    start: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    name: String,
    status: String,
    duration: Option<f64>,
    suite: Option<Suite>,
    file_path: Option<String>,
    browser: Option<String>,
    #[serde(alias = "retry")]
    retries: Option<u64>,
    flaky: Option<bool>,
}

/// A list, or before version 1 its parts in one string.
#[derive(Deserialize)]
#[serde(untagged)]
enum Suite {
    Parts(Vec<String>),
    Joined(String),
}

impl Test {
    /// The id that the same runner's JUnit report gives, as far as this one tells it.
    fn id(&self, tool: &str) -> String {
        let parts: Vec<&str> = match &self.suite {
            Some(Suite::Parts(parts)) => parts.iter().map(String::as_str).collect(),
            Some(Suite::Joined(parts)) => parts.split(" > ").collect(),
            None => Vec::new(),
        };
        let mut parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let file = parts.iter().position(|part| is_source_file(part));
        match (tool, file) {
            ("playwright", Some(file)) => {
                parts.push(&self.name);
                let project = parts[..file].last().map(|project| format!(" [{project}]"));
                format!(
                    "{}::{}{}",
                    parts[file],
                    parts[file + 1..].join(" › "),
                    project.unwrap_or_default()
                )
            }
            // These write the whole title as the name.
            ("jest" | "mocha" | "vitest" | "jasmine" | "pytest", _) => self.name.clone(),
            _ if parts.is_empty() => self.name.clone(),
            _ => format!("{}::{}", parts.join(" > "), self.name),
        }
    }
}

pub(super) fn read(text: &mut Text) -> Result<Cases, FormatError> {
    let mut cases = Cases::default();
    json::for_each(text, |Document { timestamp: written, results }| {
        let tool = results.tool.and_then(|tool| tool.name).unwrap_or_default().to_lowercase();
        // Some writers count seconds, and some leave 0.
        let start = results.summary.and_then(|summary| summary.start).filter(|&start| start > 1e8);
        let start = start.map(|start| if start < 1e11 { start * 1e3 } else { start } as i64);
        cases.started(start.or_else(|| timestamp(&written?)));
        for test in results.tests {
            let outcome = match &*test.status.trim().to_lowercase() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                "skipped" | "pending" | "other" => Outcome::Skipped,
                status => {
                    return Err(FormatError::here(format!(
                        "`{}` has the status `{status}`",
                        test.name
                    ))
                    .help("CTRF has passed, failed, skipped, pending and other"));
                }
            };
            let id = test.id(&tool);
            // An absolute path differs from machine to machine.
            let file = test.file_path.filter(|path| !path.starts_with('/') && !path.contains(':'));
            let file = file.map_or_default(|file| file.replace('\\', "/"));
            let name = TestName {
                file: Some(&*file).filter(|file| is_source_file(file)),
                ..TestName::new(&id)
            };
            let host = test.browser.unwrap_or_default();
            cases.suites.push(SuiteName { name: String::new(), host, file: file.clone() });
            let retries = test.retries.unwrap_or(0).max((test.flaky == Some(true)).into());
            cases.add(name, outcome, test.duration.map(|time| Number::Known(time / 1e3))).retries =
                retries.try_into().unwrap_or(u8::MAX);
        }
        Ok(())
    })?;
    Ok(cases)
}
