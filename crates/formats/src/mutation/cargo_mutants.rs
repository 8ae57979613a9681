//! cargo-mutants. Its `outcomes.json` names no tests, so they are taken from each mutant's log.

use std::path::{Path, PathBuf};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Kills, Mutants, Status};
use crate::text::Text;
use crate::{FormatError, Input, json};

#[derive(Deserialize)]
struct Outcome {
    scenario: Value,
    summary: String,
    log_path: Option<String>,
}

/// Whether each test failed.
type Verdicts = IndexMap<String, bool, RandomState>;

pub(super) fn read(text: &mut Text) -> Result<Mutants, FormatError> {
    let logs: PathBuf = Path::new(text.name()).with_file_name("log");
    let mut kills = Kills::default();
    // By package, the fewest tests that ran on a killed mutant, and the most that ran on any.
    let mut reach = foldhash::HashMap::<String, (usize, usize)>::default();
    let mut in_baseline = 0;
    json::stream(text, &["outcomes"], &[], |_, Outcome { scenario, summary, log_path }| {
        let log = log_path
            .as_deref()
            .and_then(|path| path.rsplit(['/', '\\']).next())
            .map(|name| logs.join(name));
        let verdicts = log
            .filter(|log| log.is_file())
            .map(|log| read_log(&log))
            .transpose()?
            .unwrap_or_default();
        verdicts.keys().for_each(|test| _ = kills.test(test));
        let Some(mutant) = scenario.get("Mutant") else {
            in_baseline = verdicts.len();
            return Ok(());
        };
        let status = match &*summary {
            "CaughtMutant" => Status::Killed,
            "Timeout" => Status::TimedOut,
            _ => Status::Other,
        };
        let (fewest, most) = reach.entry(mutant["package"].to_string()).or_insert((usize::MAX, 0));
        *most = verdicts.len().max(*most);
        if status == Status::Killed {
            *fewest = verdicts.len().min(*fewest);
        }
        verdicts.iter().filter(|(_, failed)| **failed).for_each(|(test, _)| kills.kill(test));
        let line = mutant["span"]["start"]["line"].as_u64().or(mutant["line"].as_u64());
        kills.end_mutant(
            format_args!("{}:{}", mutant["file"].as_str().unwrap_or_default(), line.unwrap_or(0)),
            status,
        );
        Ok(())
    })?;
    // The baseline runs the tests of every package, and a mutant only those of its own.
    let stopped_early = reach.values().any(|(fewest, most)| fewest < most)
        || reach.values().map(|(_, most)| most).sum::<usize>() < in_baseline;
    let partial = stopped_early || kills.runs.is_empty();
    Ok(kills.finish(partial, str::to_owned))
}

fn read_log(path: &Path) -> Result<Verdicts, FormatError> {
    let (mut verdicts, mut binary) = (Verdicts::default(), None::<String>);
    let mut doctests_of = None;
    Input::open(path)?.into_stream().for_each_line(|line| {
        let line = anstream::adapter::strip_str(line).to_string();
        if let Some(name) = line.trim_start().strip_prefix("Running ").and_then(binary_name) {
            (binary, doctests_of) = (Some(name.into()), None);
        } else if let Some(name) = line.trim_start().strip_prefix("Doc-tests ") {
            doctests_of = Some(format!("{name}::doctests"));
        } else if let Some((test, failed)) = libtest_verdict(&line) {
            let own = || binary.as_ref().map_or(test.into(), |binary| format!("{binary}::{test}"));
            *verdicts.entry(doctests_of.clone().unwrap_or_else(own)).or_default() |= failed;
        } else if let Some((test, failed)) = nextest_verdict(&line) {
            verdicts.insert(test.replacen(' ', "::", 1), failed);
        }
        Ok(())
    })?;
    Ok(verdicts)
}

/// From `tests/cart.rs (target/…/cart-0123abcd)` or, with `--verbose`, the quoted command. The
/// folders between differ with cargo's version.
fn binary_name(command: &str) -> Option<&str> {
    command.rsplit([' ', '`', '\'', '"', ')']).find_map(|word| {
        let (_, file) = word.rsplit_once(['/', '\\'])?;
        let (name, hash) = file.trim_suffix(".exe").rsplit_once('-')?;
        u64::from_str_radix(hash, 16).is_ok().then_some(name)
    })
}

/// nextest indents the output of its tests, so these lines are never from there.
fn libtest_verdict(line: &str) -> Option<(&str, bool)> {
    let (test, verdict) = line.strip_prefix("test ")?.rsplit_once(" ... ")?;
    let test = test.trim_end_matches(" - should panic");
    matches!(verdict, "ok" | "FAILED").then_some((test, verdict == "FAILED"))
}

/// From `FAIL [   0.004s] (2/9) shop::cart adds`.
fn nextest_verdict(line: &str) -> Option<(&str, bool)> {
    let (status, rest) = line.split_once(" [")?;
    let failed = match status.trim().rsplit(' ').next()? {
        "PASS" | "LEAK" | "FLAKY" => false,
        "FAIL" | "ABORT" | "TIMEOUT" => true,
        signal => signal.starts_with("SIG").then_some(true)?,
    };
    let test = rest.split_once("s] ")?.1;
    Some((
        test.strip_prefix('(')
            .and_then(|test| test.split_once(") "))
            .map_or(test, |(_, test)| test)
            .trim(),
        failed,
    ))
}
