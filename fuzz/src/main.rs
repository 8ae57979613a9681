//! Feeds arbitrary bytes to the reader that they look like they are for, so the seeds choose it.

#![no_main]

use std::io::{Cursor, Write};
use std::path::Path;

use failfirst_core::{Profile, Role};
use failfirst_formats::sheet::{Layout, Settings, Sheet, Step, write_plan};
use failfirst_formats::{
    FormatError, Input, Kind, Matrices, Sources, judgements, model, read_history, read_list,
    read_ratings, read_values, results,
};
use failfirst_model::{Criterion, Goal, Model, Player};
use failfirst_rank::fuzzy::System;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(read(bytes)));

fn read(bytes: &[u8]) -> Result<(), FormatError> {
    let open = || Input::new("fuzzed.csv", Cursor::new(bytes.to_vec()));
    let input = open()?;
    match input.kind() {
        Kind::Results(_) => results::read(input).map(drop),
        Kind::Model(_) => read_model(input),
        Kind::History => read_history(input).map(drop),
        Kind::Coverage(_) => read_matrix(input, Role::Coverage),
        Kind::Mutation(_) => read_matrix(input, Role::Faults),
        // No mutation of an archive keeps its checksums, so the seeds are the XML inside.
        Kind::OtherXml(_) => read_sheet(Input::new("fuzzed.ods", Cursor::new(archived(bytes)))?),
        _ if Sheet::is_in(&input, &Settings::default()) && !bytes.starts_with(b"rules") => {
            read_sheet(input)
        }
        _ => {
            _ = (read_list(open()?), read_values(open()?), judgements::read(open()?));
            _ = read_ratings(open()?).map(|ratings| System::default().rated(&ratings));
            if let Ok(system) = toml::from_str::<System>(&open()?.into_text()?) {
                assert!(
                    [-1.0, 0.0, 7.0, 1e9]
                        .iter()
                        .all(|&value| system.priority(&[value; 6]).is_finite())
                );
            }
            read_matrix(input, Role::Coverage)
        }
    }
}

/// A chart is also run, since a reader could leave one that is ill-formed.
fn read_model(input: Input) -> Result<(), FormatError> {
    let model = model::Document::read([input])?.load(None)?.model;
    let Model::Chart(chart) = &model else { return Ok(()) };
    let mut player = Player::new(chart);
    let steps = ["(start)", "wait 1 s"].into_iter().chain(chart.external_events().repeat(2));
    steps.filter_map(|step| chart.stimulus(step).ok()).for_each(|step| drop(player.play(&step)));
    _ = model.count(Goal {
        criterion: Criterion::EdgePairs,
        most_steps: None,
        is_unlimited: false,
    });
    Ok(())
}

fn archived(content: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    archive
        .start_file("content.xml", options.compression_method(zip::CompressionMethod::Stored))
        .unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

fn read_matrix(input: Input, role: Role) -> Result<(), FormatError> {
    let mut matrices = Matrices::new(Some("test".into()));
    matrices.add(input, role)?;
    for named in matrices.finish(&Sources::new(Path::new("src")))?.0 {
        Profile::new(&named.matrix.tests.clone(), vec![named.matrix]);
    }
    Ok(())
}

fn read_sheet(input: Input) -> Result<(), FormatError> {
    let sheet = Sheet::read(input, &Settings::default())?;
    _ = (sheet.stated(&["value"]), sheet.results(), sheet.other_headings());
    let order: Vec<usize> = (0..sheet.tests.len()).rev().collect();
    let executions = failfirst_rank::schedule(&order, order.len(), &sheet.prerequisites()?);
    let step = |test| Step { test, id: "", priority: 0.0, reason: String::new() };
    let steps: Vec<_> = executions.iter().flatten().take(100).map(|run| step(run.test)).collect();
    write_plan(Vec::new(), Layout::Csv, Some(&sheet), &steps).unwrap();
    Ok(())
}
