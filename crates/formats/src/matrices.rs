//! Files that are given together as coverage or as faults, and the matrices that they make.

use std::path::{Path, PathBuf};

use failfirst_core::words::counted;
use failfirst_core::{Matrix, Role};
use rayon::prelude::*;

use crate::batch::files_below;
use crate::coverage::{self, Coverage};
use crate::{FormatError, Input, Kind, Sources, mutation, read_matrix};

/// The endings that reports have, which are no part of a test's name.
const ENDINGS: [&str; 10] =
    ["gz", "txt", "xml", "json", "gcov", "info", "lcov", "out", "sqlite", "coverage"];

/// A matrix, and where it is from.
#[derive(Debug)]
pub struct Named {
    /// Its file, or the first of them.
    pub file: String,
    /// What its columns are.
    pub role: Role,
    /// The matrix.
    pub matrix: Matrix,
    /// Whether its tests came a file each, so that more of them may come later.
    pub is_piecemeal: bool,
}

impl Named {
    /// The name under which it is stored: its file's, without the endings of a plain matrix.
    pub fn name(&self) -> &str {
        let name =
            self.file.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default();
        if self.is_piecemeal {
            "one file a test"
        } else {
            name.trim_end_matches(".gz").trim_end_matches(".txt")
        }
    }
}

/// Reads native matrices and reports. All reports of coverage make one matrix, as they are about
/// the same lines.
#[derive(Debug, Default)]
pub struct Matrices {
    /// The test that all coverage is to be credited to.
    test: Option<String>,
    done: Vec<Named>,
    coverage: Coverage,
    first_report: Option<String>,
    is_piecemeal: bool,
    /// Reports that name no test, and were given singly.
    unnamed: Vec<(PathBuf, coverage::Format, Coverage)>,
    warnings: Vec<String>,
}

impl Matrices {
    /// With `test`, all coverage reports are that test's.
    pub fn new(test: Option<String>) -> Self {
        Self { test, ..Self::default() }
    }

    /// Adds a file; or a folder, with coverage in a file or a folder for each test.
    pub fn add_path(&mut self, path: &Path, role: Role) -> Result<(), FormatError> {
        match role {
            _ if !path.is_dir() => self.add(Input::open(path)?, role),
            Role::Faults => self.add(Input::open(&path.join("outcomes.json"))?, role),
            Role::Coverage => self.add_folder(path),
        }
    }

    /// Adds an open file.
    pub fn add(&mut self, input: Input, role: Role) -> Result<(), FormatError> {
        let file = input.name().to_owned();
        let matrix = match (input.kind(), role) {
            (&Kind::Coverage(format), Role::Coverage) => {
                let report = Coverage::read(input, format)?;
                if report.names_tests() || self.test.is_some() {
                    self.add_report(&file, report, None);
                } else {
                    self.unnamed.push((file.into(), format, report));
                }
                return Ok(());
            }
            (&Kind::Mutation(format), Role::Faults) => self.read_mutants(input, format)?,
            _ => read_matrix(input)?,
        };
        self.done.push(Named { file, role, matrix, is_piecemeal: false });
        Ok(())
    }

    fn read_mutants(
        &mut self,
        input: Input,
        format: mutation::Format,
    ) -> Result<Matrix, FormatError> {
        let file = input.name().to_owned();
        let mutation::Mutants { matrix, counts } = mutation::read(input, format)?;
        let advice = format.full_matrix_advice();
        if counts.kill_pairs == 0 {
            return Err(
                FormatError::new(&file, "it names no test that kills a mutant").help(advice)
            );
        } else if matrix.partial {
            self.warnings.push(format!("{file} is partial: it has only the first tests to kill each mutant, so it shows no test to be redundant\nhelp: {advice}"));
        } else if counts.unknown_killer > 0 {
            let mutants = counted(counts.unknown_killer, "detected mutant");
            self.warnings.push(format!("{file} names no test for {mutants}, as is usual for a timeout; no order or subset can take account of those"));
        }
        Ok(matrix)
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), FormatError> {
        let read = |file: &PathBuf| {
            let input = Input::open(file)?;
            match *input.kind() {
                Kind::Coverage(format) => {
                    Coverage::read(input, format).map(|report| Some((format, report)))
                }
                // Its test would have less than it ran.
                Kind::BrokenXml | Kind::Empty if without_endings(file) != *file => {
                    Err(input.not_results())
                }
                _ => Ok(None),
            }
        };
        let (name, mut tests) = (folder.display().to_string(), foldhash::HashSet::default());
        let mut last_unnamed = None;
        for files in files_below(folder)?.chunks(2 * rayon::current_num_threads()) {
            for (file, report) in files.iter().zip(files.par_iter().map(read).collect::<Vec<_>>()) {
                let Some((format, report)) = report? else { continue };
                let inner = file.strip_prefix(folder).unwrap_or(file);
                let subfolder = inner.parent().filter(|parent| *parent != Path::new(""));
                let test =
                    test_name(&subfolder.map_or_else(|| without_endings(inner), Path::to_owned));
                last_unnamed = (!report.names_tests() && self.test.is_none()).then_some(format);
                self.add_report(&name, report, last_unnamed.map(|_| &*test));
                tests.insert(test);
            }
        }
        match (tests.len(), last_unnamed) {
            (0, _) => Err(FormatError::new(&name, "there is no coverage in this folder")
                .help("check that the reports are written there")),
            (1, Some(format)) => Err(names_no_tests(&name, format)),
            _ => Ok(()),
        }
    }

    fn add_report(&mut self, file: &str, report: Coverage, test: Option<&str>) {
        self.warnings.extend(report.doubt().map(|doubt| {
            format!("{file} looks incomplete, so it shows no test to be redundant: {doubt}")
        }));
        self.first_report.get_or_insert_with(|| file.into());
        let test = self.test.as_deref().or(test);
        self.is_piecemeal |= test.is_some();
        if test.is_none() && !self.coverage.names_tests() {
            self.coverage = report;
        } else {
            self.coverage.absorb(&report, |own| test.or(own));
        }
    }

    /// The matrices, and what the user should know about them.
    pub fn finish(mut self, sources: &Sources) -> Result<(Vec<Named>, Vec<String>), FormatError> {
        if let [(file, format, _)] = &self.unnamed[..] {
            return Err(names_no_tests(&file.display().to_string(), *format));
        }
        let stem = |file: &Path| without_endings(file.file_name().unwrap_or_default().as_ref());
        let stems: foldhash::HashSet<PathBuf> =
            self.unnamed.iter().map(|(file, ..)| stem(file)).collect();
        let stems_differ = stems.len() == self.unnamed.len();
        for (file, _, report) in std::mem::take(&mut self.unnamed) {
            let folder = file.parent().and_then(Path::file_name).filter(|_| !stems_differ);
            let test = test_name(&folder.map_or_else(|| stem(&file), PathBuf::from));
            self.add_report(&file.display().to_string(), report, Some(&test));
        }
        if let Some(file) = self.first_report {
            let matrix = self.coverage.into_matrix(sources);
            if matrix.tests.is_empty() {
                return Err(FormatError::new(&file, "it lists no source files")
                    .help("check that the tests ran with coverage on"));
            }
            self.done.push(Named {
                file,
                role: Role::Coverage,
                matrix,
                is_piecemeal: self.is_piecemeal,
            });
        }
        Ok((self.done, self.warnings))
    }
}

fn names_no_tests(file: &str, format: coverage::Format) -> FormatError {
    FormatError::new(file, "this coverage names no tests, and only per-test coverage can order them").help(format!(
        "{}\nGive a folder with a report for each test, named after it; or `record --test NAME` for a single one",
        format.per_test_advice()
    ))
}

fn without_endings(file: &Path) -> PathBuf {
    let mut file = file.to_owned();
    while file
        .extension()
        .is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    {
        file.set_extension("");
    }
    file
}

/// What a file's name cannot hold is percent-encoded.
fn test_name(path: &Path) -> String {
    let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    percent_encoding::percent_decode_str(&name).decode_utf8_lossy().into()
}
