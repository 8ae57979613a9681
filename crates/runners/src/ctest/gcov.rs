//! Per-test coverage of a build with `--coverage`. Each test writes its counts below a folder of its own.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use failfirst_formats::Input;
use failfirst_formats::coverage::{Coverage, Format};
use failfirst_impact::{Owner, Trace};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::{Job, Unordered, relative_to};

fn read(folder: &Path) -> Result<Option<Coverage>, Unordered> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let counts: Vec<PathBuf> =
        files.filter(|file| file.extension().is_some_and(|ending| ending == "gcda")).collect();
    // gcov wants the compiler's notes beside the counts, whose path below the folder is the real one.
    for notes in counts.iter().map(|counts| counts.with_extension("gcno")) {
        std::fs::copy(Path::new("/").join(notes.strip_prefix(folder).unwrap_or(&notes)), notes)?;
    }
    if counts.is_empty() {
        return Ok(None);
    }
    let mut gcov = Command::new(std::env::var_os("GCOV").unwrap_or("gcov".into()));
    let output =
        gcov.args(["--json-format", "--stdout"]).args(counts).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let problem = String::from_utf8_lossy(&output.stderr);
        return Err(Unordered(format!(
            "gcov failed: {}; GCOV can name the one that suits the compiler",
            problem.lines().next().unwrap_or_default()
        )));
    }
    Ok(Some(Coverage::read(
        Input::new("gcov's output", Cursor::new(output.stdout))?,
        Format::Gcov,
    )?))
}

/// A test whose program `is_built` here runs only what is counted; a script may do anything.
pub(super) fn trace(
    job: &Job<'_>,
    folder: &Path,
    tests: usize,
    is_built: impl Fn(usize) -> bool,
) -> Result<Trace, Unordered> {
    let (mut trace, mut files) = (Trace::default(), HashMap::<String, Option<u32>>::default());
    let mut file = |path: &str, trace: &mut Trace| {
        *files.entry(path.into()).or_insert_with(|| {
            Some(trace.file(&relative_to(job.root, &Path::new(path).canonicalize().ok()?)?))
        })
    };
    for some in (0..tests).collect::<Vec<_>>().chunks(4 * crate::cores()) {
        let read: Vec<_> =
            some.par_iter().map(|test| read(&folder.join(test.to_string()))).collect();
        for (&test, coverage) in some.iter().zip(read) {
            let Some(mut coverage) = coverage? else { continue };
            for (path, first, last) in coverage.functions() {
                file(path, &mut trace)
                    .into_iter()
                    .for_each(|file| trace.function(file, first, last));
            }
            for (path, lines) in coverage.lines() {
                let points: Vec<u32> = file(path, &mut trace).map_or_default(|file| {
                    lines.iter().map(|&line| trace.point(file, line)).collect()
                });
                trace.add(Owner::Test(test), points, !is_built(test));
            }
        }
    }
    if trace.tests() == 0 {
        return Err(Unordered("no test wrote any counts; build with gcc and -DCMAKE_C_FLAGS=--coverage -DCMAKE_CXX_FLAGS=--coverage".into()));
    }
    Ok(trace)
}
