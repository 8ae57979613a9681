//! What the studies run on: the user's files, or our examples.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use failfirst_core::mutants::kill_matrix;
use failfirst_formats::model::Document;
use failfirst_formats::{Input, limits_are_lifted, read_matrix};
use failfirst_lab::study::{Program, Subject};
use failfirst_model::{Campaign, Model, Tests, Verdict, mutants};

use crate::inputs::load_model;
use crate::ui::{self, Ui};

pub(super) const SHEET: &str = include_str!("../../../examples/library.csv");
const CHARTS: [(&str, &str); 3] = [
    ("triangle", include_str!("../../../examples/models/triangle.puml")),
    ("lamp", include_str!("../../../examples/models/lamp.mmd")),
    ("power window", include_str!("../../../examples/models/power-window.puml")),
];

fn named_models(files: &[PathBuf], ui: Ui) -> Result<Vec<(String, Model)>> {
    let load = |file: &PathBuf| {
        Ok((file.display().to_string(), load_model(std::slice::from_ref(file), None, ui)?.model))
    };
    files.iter().map(load).collect()
}

pub(super) fn paths(files: &[PathBuf], seed: u64, ui: Ui) -> Result<Vec<Subject>> {
    let subject = |(name, model): (String, Model)| {
        let (subject, is_capped) = Subject::of_paths(&name, &model, seed)?;
        if is_capped {
            ui::warn(format!("{name} has too many paths, so a sample of them is used"));
        }
        Ok(subject)
    };
    named_models(files, ui)?.into_iter().map(subject).collect()
}

pub(super) fn mutated(files: &[PathBuf], ui: Ui) -> Result<Vec<Subject>> {
    let example = |(name, text): (&str, &'static str)| {
        Ok((name.into(), Document::read([Input::new(name, text.as_bytes())?])?.load(None)?.model))
    };
    let models = if files.is_empty() {
        CHARTS.into_iter().map(example).collect::<Result<_>>()?
    } else {
        named_models(files, ui)?
    };
    let subject = |(name, model): (String, Model)| {
        let model = model.executable();
        let Model::Chart(chart) = &model else { bail!("{name}: the model has no states") };
        let mutants = mutants(chart, &[true; 12], limits_are_lifted())
            .map_err(|limit| anyhow!("{name}: {limit}"))?;
        let outcome = Campaign::default()
            .run(chart, &mutants, None, &|_| ())
            .map_err(|_| anyhow!("{name}: the model never comes to rest"))?;
        let suite = Tests::of_chart(chart, &outcome.tests);
        let kills = kill_matrix(
            suite.tests.iter().map(|test| &*test.id),
            (0..).zip(outcome.verdicts.iter().map(Verdict::killers)),
        );
        Ok(Subject::new(&name, model.transition_matrix(&suite), Some(kills), None))
    };
    models.into_iter().map(subject).collect()
}

pub(super) fn program(folder: &Path) -> Result<Program> {
    let read = |name: &str| read_matrix(Input::open(&folder.join(name).with_extension("txt"))?);
    Ok(Program {
        coverage: [
            read("blocks")?,
            read("edges")?,
            read("def-use")?,
            read("edge-pairs")?,
            read("prime-paths")?,
        ],
        kills: read("kills")?,
    })
}

/// An expression for the calculator, now and then a wrong one.
fn expression(random: &mut impl rand::Rng, depth: u32) -> String {
    use rand::RngExt;
    match random.random_range(if depth == 0 { 0..12 } else { 8..30 }) {
        0 => ["", "x", "999999", "1000001"][random.random_range(0..4)].into(),
        1..12 => random.random_range(0..12).to_string(),
        12 | 13 => format!("-{}", expression(random, depth - 1)),
        14..18 => format!("({})", expression(random, depth - 1)),
        kind => format!(
            "{}{}{}",
            expression(random, depth - 1),
            ["+", " - ", "*", "/", "%", "^"][kind % 6],
            expression(random, depth - 1)
        ),
    }
}

/// Profiles and mutates the example calculator, on a pool of random tests.
pub(super) fn calculator(seed: u64) -> Result<Program> {
    const POOL: usize = 150;
    let (folder, mut random) = (
        failfirst_runners::scratch_folder()?,
        <rand_chacha::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(seed),
    );
    let mut tests = std::collections::BTreeSet::new();
    while tests.len() < POOL {
        tests.insert(format!("./calc '{}'\n", expression(&mut random, 2 + tests.len() as u32 % 2)));
    }
    std::fs::write(folder.path().join("calc.c"), include_str!("../../../examples/c/calc.c"))?;
    std::fs::write(folder.path().join("tests.txt"), tests.into_iter().collect::<String>())?;
    for command in ["profile", "mutate"] {
        let mut own = std::process::Command::new(std::env::current_exe()?);
        own.args(["--quiet", "c", command, "--build", "cc -o calc calc.c"])
            .args("--source calc.c --tests tests.txt --root . --output out".split(' '));
        if !own.current_dir(folder.path()).stdout(std::process::Stdio::null()).status()?.success() {
            bail!(
                "the built-in program cannot be measured\nhelp: it needs a C compiler as `cc`; --matrices takes the results of your own"
            );
        }
    }
    program(&folder.path().join("out"))
}
