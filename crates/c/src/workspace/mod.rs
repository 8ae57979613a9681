//! The copies of the user's project, their build, and the running of tests in them.

mod copy;
mod ctest;
mod folders;
mod launch;
mod mirror;
mod process;
mod sandbox;
mod stand_ins;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io};

use serde::de::DeserializeOwned;

pub(crate) use self::folders::Folders;
use self::launch::quoted;
pub(crate) use self::process::{Ending, Limits, Ran};
pub(crate) use self::sandbox::Sandbox;
use crate::compiler::{Compiled, Job, Remark, Task};
use crate::{Error, Progress};

/// Where the tests come from.
#[derive(Clone, Debug, Hash)]
pub enum Tests {
    /// Shell lines, each of which is its own id.
    Lines(Vec<String>),
    /// The folder in which CTest finds them after the build.
    Ctest(String),
}

/// A project, and how to build and test it.
#[derive(Debug)]
pub struct Setup<'a> {
    /// What is copied. Like the other paths, it is canonical.
    pub root: PathBuf,
    /// Where the commands run.
    pub folder: PathBuf,
    /// What is not copied.
    pub own_files: Vec<PathBuf>,
    /// The files to instrument, from the root.
    pub sources: Vec<String>,
    /// A shell line.
    pub build: String,
    /// The tests.
    pub tests: Tests,
    /// How many run at once.
    pub workers: usize,
    /// Whether a project of any size is copied.
    pub is_unlimited: bool,
    /// Once this is set, all work ends.
    pub stop: &'a AtomicBool,
}

#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub(crate) id: String,
    line: String,
}

/// A test that did not pass.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Its id.
    pub test: String,
    /// Such as `exits with 1`.
    pub how: String,
    /// The last lines of its output, each after a line break.
    pub output: String,
}

impl Ran {
    pub(crate) fn failure(&self, test: &Test) -> Option<Failure> {
        self.trouble().map(|(how, output)| Failure { test: test.id.clone(), how, output })
    }
}

pub(crate) struct Workspace<'a> {
    setup: &'a Setup<'a>,
    folders: Folders,
    search_path: OsString,
    build: String,
    /// The variables that name the project or a compiler, as they are for the first copy.
    variables: Vec<(OsString, Vec<u8>)>,
    /// Of all the project's files.
    pub(crate) fingerprint: u64,
    _scratch: tempfile::TempDir,
}

pub(crate) struct Built<T> {
    pub(crate) units: Vec<Compiled<T>>,
    pub(crate) remarks: Vec<Remark>,
    pub(crate) time: Duration,
}

impl<'a> Workspace<'a> {
    pub(crate) fn new(
        setup: &'a Setup<'a>,
        task: Task,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        progress.begin("copying", None);
        let scratch = failfirst_runners::scratch_folder()?;
        let folders = Folders::new(scratch.path().canonicalize()?);
        [folders.units(), folders.marks(0), folders.temporary(0)]
            .iter()
            .try_for_each(fs::create_dir_all)?;
        fs::write(folders.control(0), sandbox::control(0, i64::MAX, &Limits::default()))?;
        fs::write(
            folders.job(),
            serde_json::to_vec(&Job { sources: setup.sources.clone(), task })
                .map_err(io::Error::from)?,
        )?;
        let (fingerprint, mut variables) = (copy::copy_project(setup, &folders)?, Vec::new());
        for (name, value) in std::env::vars_os() {
            let mut moved =
                copy::relocated(value.as_encoded_bytes(), &setup.root, &folders, name == "CC")?;
            if moved != value.as_encoded_bytes() {
                // Tools in a folder that was not copied are still to be found.
                moved.extend(
                    [b":", value.as_encoded_bytes()].concat().iter().filter(|_| name == "PATH"),
                );
                variables.push((name, moved));
            }
        }
        let build = String::from_utf8_lossy(&copy::relocated(
            setup.build.as_bytes(),
            &setup.root,
            &folders,
            true,
        )?)
        .into();
        Ok(Self {
            setup,
            search_path: stand_ins::search_path(&folders)?,
            build,
            variables,
            folders,
            fingerprint,
            _scratch: scratch,
        })
    }

    /// The line as it is for a worker, and the folder in which it runs there.
    fn line_for(&self, worker: usize, line: &str) -> (String, PathBuf) {
        let inside = self.setup.folder.strip_prefix(&self.setup.root).unwrap_or("".as_ref());
        let line = String::from_utf8_lossy_owned(self.folders.moved(line.into(), 0, worker));
        (line, self.folders.project(worker).join(inside).components().collect())
    }

    fn placed(&self, mut command: Command, worker: usize, folder: &Path) -> Command {
        let moved = |value: &[u8]| OsString::from_vec(self.folders.moved(value.into(), 0, worker));
        command.envs(self.variables.iter().map(|(name, value)| (name, moved(value))));
        command
            .current_dir(folder)
            .env("PWD", folder)
            .env("TMPDIR", self.folders.temporary(worker));
        command
    }

    fn shell(&self, line: &str, worker: usize, limits: &Limits) -> Command {
        let (line, folder) = self.line_for(worker, line);
        self.placed(launch::shell(&line, limits), worker, &folder)
    }

    fn run_test(
        &self,
        test: &Test,
        worker: usize,
        limits: &Limits,
        needs_shell: bool,
    ) -> Result<Ran, Error> {
        let ((line, folder), run) = (self.line_for(worker, &test.line), |command| {
            process::run(command, limits, self.setup.stop)
        });
        match launch::direct(&line, &folder)
            .filter(|_| !needs_shell)
            .map(|command| run(self.placed(command, worker, &folder)))
        {
            // The shell runs a script with no `#!`, and says what else is wrong.
            None | Some(Err(Error::Io(_))) => run(self.shell(&test.line, worker, limits)),
            Some(ran) => ran,
        }
    }

    fn build_command(&self, worker: usize, limits: &Limits) -> Command {
        let mut command = self.shell(&self.build, worker, limits);
        // A cache would hand our objects to the user's next build.
        command.env("PATH", &self.search_path).env("CCACHE_DISABLE", "1");
        command
    }

    fn prepare(&self, command: Command, what: &'static str, limits: &Limits) -> Result<Ran, Error> {
        let ran = process::run(command, limits, self.setup.stop)?;
        let (copy, root) = (self.folders.project(0), self.setup.root.to_string_lossy());
        match ran.trouble() {
            Some((how, output)) => Err(Error::Command {
                what,
                how,
                output: output.replace(&*copy.to_string_lossy(), &root),
            }),
            None => Ok(ran),
        }
    }

    pub(crate) fn build<T: DeserializeOwned>(
        &self,
        progress: &dyn Progress,
    ) -> Result<Built<T>, Error> {
        progress.begin("building", None);
        let time = self
            .prepare(self.build_command(0, &Limits::default()), "the build", &Limits::default())?
            .time;
        let mut units: Vec<Compiled<T>> = Vec::new();
        for path in fs::read_dir(self.folders.units())?.flatten().map(|entry| entry.path()) {
            if path.extension() == Some("unit".as_ref()) {
                units.push(postcard::from_bytes(&fs::read(path)?).map_err(io::Error::other)?);
            }
        }
        if units.is_empty() {
            return Err(Error::NotCompiled);
        }
        let unseen = self
            .setup
            .sources
            .iter()
            .filter(|source| !units.iter().any(|unit| unit.files.contains(source)));
        let unseen =
            unseen.filter(|file| Path::new(file).extension() != Some("h".as_ref())).map(|file| {
                Remark {
                    file: file.clone(),
                    position: None,
                    text: "the build did not compile it".into(),
                }
            });
        let mut remarks: Vec<Remark> =
            units.iter().flat_map(|unit| unit.remarks.iter().cloned()).chain(unseen).collect();
        remarks.sort();
        remarks.dedup();
        Ok(Built { units, remarks, time })
    }

    pub(crate) fn tests(&self) -> Result<Vec<Test>, Error> {
        let relocated = |text: &str| {
            copy::relocated(text.as_bytes(), &self.setup.root, &self.folders, false)
                .map(String::from_utf8_lossy_owned)
        };
        let folder = match &self.setup.tests {
            Tests::Lines(lines) => {
                return lines
                    .iter()
                    .map(|line| Ok(Test { id: line.clone(), line: relocated(line)? }))
                    .collect();
            }
            Tests::Ctest(folder) => folder,
        };
        let (ctest, limits) = (
            format!("cd {} && ctest", quoted(&relocated(folder)?)),
            Limits { output_bytes: Some(usize::MAX), ..Limits::default() },
        );
        let listing = self.prepare(
            self.shell(&format!("{ctest} --show-only=json-v1"), 0, &limits),
            "ctest",
            &limits,
        )?;
        let tests = ctest::tests(
            &failfirst_runners::CtestTest::all(&listing.output[0]).map_err(io::Error::from)?,
            &ctest,
        );
        if tests.is_empty() { Err(Error::NoCtests(folder.clone())) } else { Ok(tests) }
    }

    pub(crate) fn crew(&self) -> Crew<'_> {
        Crew {
            workspace: self,
            sandboxes: (0..self.setup.workers.clamp(1, folders::MOST_WORKERS))
                .map(|_| None)
                .collect(),
        }
    }
}

/// The workers. Each gets its copy when it first has something to do.
pub(crate) struct Crew<'a> {
    workspace: &'a Workspace<'a>,
    sandboxes: Vec<Option<Sandbox<'a>>>,
}

impl<'a> Crew<'a> {
    /// Works through `items` in parallel. The error is that of the first item to have one.
    pub(crate) fn each<I: Sync, T: Send>(
        &mut self,
        items: &[I],
        work: impl Fn(&mut Sandbox<'a>, &I) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let (workspace, next) = (self.workspace, AtomicUsize::new(0));
        let go_through = |worker: usize, sandbox: &mut Option<Sandbox<'a>>| {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&number| number < items.len());
            let mut attempt = |item| match sandbox {
                Some(sandbox) => work(sandbox, item),
                None => work(sandbox.insert(Sandbox::new(workspace, worker)?), item),
            };
            let end_all = |_: &Error| next.store(items.len(), Ordering::Relaxed);
            numbers
                .map(|number| (number, attempt(&items[number]).inspect_err(end_all)))
                .collect::<Vec<_>>()
        };
        let mut results: Vec<_> = std::thread::scope(|scope| {
            let start = |(worker, sandbox)| scope.spawn(move || go_through(worker, sandbox));
            let threads: Vec<_> = (1..).zip(&mut self.sandboxes).map(start).collect();
            threads
                .into_iter()
                .flat_map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        });
        results.sort_by_key(|&(number, _)| number);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
