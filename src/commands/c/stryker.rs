//! The report in version 2 of the Stryker schema.

use failfirst_c::{Outcome, Source, Symptom, Trial, Verdict};
use serde_json::{Map, Value, json};

fn mutant(trial: &Trial, source: &Source) -> Value {
    let (mutant, ids) = (&trial.mutant, |tests: &[usize]| {
        tests.iter().map(ToString::to_string).collect::<Vec<_>>()
    });
    let status = match trial.verdict {
        Verdict::Killed(_, Symptom::TimeOut) => "Timeout",
        Verdict::Killed(..) => "Killed",
        Verdict::Survived if trial.reached_by.is_empty() => "NoCoverage",
        Verdict::Survived => "Survived",
        Verdict::Invalid => "CompileError",
    };
    json!({
        "id": mutant.to_string(),
        "mutatorName": mutant.operator.name(),
        "replacement": String::from_utf8_lossy(&mutant.replacement(&source.bytes)),
        "location": { "start": mutant.position, "end": source.position(mutant.end) },
        "status": status,
        "coveredBy": ids(&trial.reached_by),
        "killedBy": ids(trial.verdict.killers()),
    })
}

pub(super) fn report(outcome: &Outcome, has_all_killers: bool) -> Value {
    let file = |trials: &[Trial]| {
        let source = &outcome.sources[&trials[0].mutant.file];
        let mutants: Vec<Value> = trials.iter().map(|trial| mutant(trial, source)).collect();
        let text = String::from_utf8_lossy(&source.bytes);
        (
            source.name.clone(),
            json!({ "language": "c", "source": text.trim_start_matches('\u{feff}'), "mutants": mutants }),
        )
    };
    let files: Map<_, _> = outcome
        .trials
        .chunk_by(|one, next| one.mutant.file == next.mutant.file)
        .map(file)
        .collect();
    let tests: Vec<Value> = (0..)
        .zip(&outcome.tests)
        .map(|(id, name): (usize, _)| json!({ "id": id.to_string(), "name": name }))
        .collect();
    json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "failfirst", "version": env!("CARGO_PKG_VERSION") },
        "config": { "disableBail": has_all_killers },
        "files": files,
        "testFiles": { "": { "tests": tests } },
    })
}
