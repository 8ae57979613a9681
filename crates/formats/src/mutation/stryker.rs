//! The Stryker schema. Mutants refer to tests by ids that hold only within the report.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Kills, Mutants, Status};
use crate::text::Text;
use crate::{FormatError, json};

#[derive(Deserialize)]
struct File {
    mutants: Vec<Mutant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mutant {
    status: String,
    location: Option<Location>,
    covered_by: Option<Vec<Value>>,
    killed_by: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Location {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: i64,
}

/// Old reports have numbers for ids.
fn key(id: &Value) -> std::borrow::Cow<'_, str> {
    id.as_str().map_or_else(|| id.to_string().into(), Into::into)
}

pub(super) fn read(text: &mut Text) -> Result<Mutants, FormatError> {
    let mut kills = Kills::default();
    let rest = json::stream(text, &["files"], &["testFiles", "config"], |path, file: File| {
        for mutant in file.mutants {
            mutant.covered_by.iter().flatten().for_each(|test| _ = kills.test(&key(test)));
            mutant.killed_by.iter().flatten().for_each(|test| kills.kill(&key(test)));
            let status = match &*mutant.status.trim().to_lowercase() {
                "killed" => Status::Killed,
                "timeout" | "timedout" => Status::TimedOut,
                _ => Status::Other,
            };
            let line = mutant.location.map_or(0, |location| location.start.line);
            kills.end_mutant(format_args!("{path}:{line}"), status);
        }
        Ok(())
    })?;

    // For each id, its place in the list, its file and its name.
    let (mut listed, mut files_by_name) =
        (HashMap::default(), HashMap::<&str, Vec<&str>>::default());
    for (file, content) in rest["testFiles"].as_object().into_iter().flatten() {
        for test in content["tests"].as_array().into_iter().flatten() {
            let (id, place) = (key(&test["id"]), listed.len());
            kills.test(&id);
            if let Some(name) = test["name"].as_str() {
                listed.entry(id).or_insert((place, file.as_str(), name));
                files_by_name.entry(name).or_default().push(file);
            }
        }
    }
    kills
        .runs
        .sort_by_cached_key(|id, _| listed.get(&**id).map_or(usize::MAX, |(place, ..)| *place));
    let partial =
        rest["config"]["disableBail"].as_bool().map_or(kills.most_killers < 2, |full| !full);
    Ok(kills.finish(partial, |id| match listed.get(id) {
        Some((_, file, name)) if files_by_name[name].first() != files_by_name[name].last() => {
            format!("{file}::{name}")
        }
        Some((.., name)) => (*name).into(),
        None => id.into(),
    }))
}
