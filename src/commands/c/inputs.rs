//! The flags that say what to build and test.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail, ensure};
use failfirst_c::{Setup, Tests};
use failfirst_formats::{Input, limits_are_lifted, read_commands, read_compiled_files};
use failfirst_runners::checkout::project_root;

/// It marks a folder of results as one that copies and backups leave out.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

#[derive(Debug, clap::Args)]
pub(super) struct ProjectArgs {
    /// C files and headers, folders of them, or a `compile_commands.json`
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    source: Vec<PathBuf>,
    /// The shell command that builds the tests' programs; it runs in a copy of the project
    #[arg(long, value_name = "COMMAND")]
    build: String,
    /// A file of shell commands, one test a line
    #[arg(long, value_name = "FILE", required_unless_present = "ctest", conflicts_with = "ctest")]
    tests: Option<PathBuf>,
    /// Take the tests that CTest finds in this folder after the build
    #[arg(long, value_name = "FOLDER")]
    ctest: Option<String>,
    /// Where to write the matrices
    #[arg(long, value_name = "FOLDER", default_value = failfirst_runners::checkout::C_FOLDER)]
    pub(super) output: PathBuf,
    /// The folder to copy [default: the top of the repository, or else this folder]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// How many tests run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

fn found(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "c" || ending == "h")
}

/// The files that one `--source` stands for.
fn files_of(source: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let path = found(source)?;
    let files: Vec<PathBuf> = if path.is_dir() {
        let entries = walkdir::WalkDir::new(&path).into_iter().flatten();
        entries
            .filter(|entry| entry.file_type().is_file() && is_c(entry.path()))
            .map(walkdir::DirEntry::into_path)
            .collect()
    } else if path.extension().is_some_and(|ending| ending == "json") {
        let listed = read_compiled_files(Input::open(source)?)?;
        listed
            .iter()
            .filter(|file| is_c(file))
            .flat_map(|file| path.with_file_name(file).canonicalize())
            .filter(|file| file.starts_with(root))
            .collect()
    } else {
        vec![path]
    };
    ensure!(
        !files.is_empty(),
        "{} has no C file of the project in {}",
        source.display(),
        root.display()
    );
    Ok(files)
}

impl ProjectArgs {
    /// `reports` are other files that the command writes.
    pub(super) fn setup<'a>(&self, reports: &[&Path], stop: &'a AtomicBool) -> Result<Setup<'a>> {
        let folder = found(".".as_ref())?;
        let root = self.root.as_deref().map_or_else(|| Ok(project_root(&folder)), found)?;
        ensure!(
            folder.starts_with(&root),
            "the commands would run outside --root {}\nhelp: go to that folder first",
            root.display()
        );
        let mut sources = Vec::new();
        for source in &self.source {
            for file in files_of(source, &root)? {
                let Ok(name) = file.strip_prefix(&root) else {
                    bail!(
                        "{} lies outside {}, which is what is copied\nhelp: give a folder that has it as --root",
                        file.display(),
                        root.display()
                    );
                };
                sources.push(name.to_string_lossy().into_owned());
            }
        }
        sources.sort();
        sources.dedup();
        let tests = match &self.tests {
            Some(file) => Tests::Lines(read_commands(Input::open(file)?)?),
            None => Tests::Ctest(self.ctest.clone().unwrap_or_default()),
        };
        if !self.output.is_dir() {
            let made = std::fs::create_dir_all(&self.output)
                .and_then(|()| std::fs::write(self.output.join("CACHEDIR.TAG"), CACHE_TAG));
            made.with_context(|| format!("cannot make {}", self.output.display()))?;
        }
        let results = super::profile::files()
            .chain(super::mutate::FILES.map(String::from))
            .map(|name| self.output.join(name));
        let own_files = results
            .chain(reports.iter().map(PathBuf::from))
            .flat_map(|file| file.canonicalize())
            .collect();
        let workers =
            self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        Ok(Setup {
            root,
            folder,
            own_files,
            sources,
            build: self.build.clone(),
            tests,
            workers,
            is_unlimited: limits_are_lifted(),
            stop,
        })
    }
}
