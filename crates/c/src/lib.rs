//! Coverage and mutation of C programs, test by test, with the user's own compiler.
//!
//! The user's build runs in a copy of their project, with a stand-in for the compiler. A program that
//! calls [`profile`] or [`mutate`] must therefore call [`act_as_compiler`] first thing in `main`.
//!
//! ```
//! use failfirst_c::{Criterion, Progress, Setup, Tests, act_as_compiler, profile};
//!
//! struct Silent;
//! impl Progress for Silent {
//!     fn begin(&self, _stage: &'static str, _steps: Option<usize>) {}
//!     fn advance(&self, _steps: usize) {}
//! }
//!
//! if let Some(code) = act_as_compiler() {
//!     std::process::exit(code?);
//! }
//! let project = tempfile::tempdir()?;
//! let root = project.path().canonicalize()?;
//! std::fs::write(root.join("a.c"), "int main(int n, char **v) {\n if (n > 1)\n  n = 1;\n return 0;\n}\n")?;
//! let setup = Setup {
//!     folder: root.clone(),
//!     root,
//!     own_files: Vec::new(),
//!     sources: vec!["a.c".into()],
//!     build: "cc a.c -o a".into(),
//!     tests: Tests::Lines(vec!["./a".into(), "./a x".into()]),
//!     workers: 1,
//!     is_unlimited: false,
//!     stop: &false.into(),
//! };
//! let lines = &profile(&setup, 1000, &Silent)?.matrices[Criterion::Lines as usize];
//! let covered: Vec<usize> = lines.tests.tests().map(|test| lines.row(test).count()).collect();
//! assert_eq!(covered[0] + 1, covered[1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg(unix)]

mod compiler;
mod mutate;
mod profile;
mod syntax;
mod text;
mod workspace;

use std::path::PathBuf;

pub use compiler::{Remark, act_as_compiler};
pub use mutate::{Choice, Mutant, Operator, Options, Outcome, Symptom, Trial, Verdict, mutate};
pub use profile::{Criterion, FlowGraph, Profile, profile};
pub use text::{Position, Source};
pub use workspace::{Failure, Setup, Tests};

/// Hears how the work goes.
pub trait Progress: Sync {
    /// A stage begins, of so many steps if that is known.
    fn begin(&self, stage: &'static str, steps: Option<usize>);

    /// Steps of it are done.
    fn advance(&self, steps: usize);
}

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The machine is at fault.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The project is too large to be copied for each worker.
    #[error("{} has over 2 GB or 200,000 files, and each worker needs a copy\nhelp: give a smaller folder as --root; --no-limits goes on all the same", .0.display())]
    TooLarge(PathBuf),
    /// The build failed, or CTest's listing.
    #[error("{what} {how}, in a copy of the project{output}")]
    Command {
        /// Which it was.
        what: &'static str,
        /// Such as `exits with 2`.
        how: String,
        /// Its last lines.
        output: String,
    },
    /// No stand-in saw one of the sources.
    #[error(
        "the build compiled none of the sources as C\nhelp: it must call its compiler by a name such as cc, gcc or clang, or as $CC"
    )]
    NotCompiled,
    /// No test started a program that the build made.
    #[error(
        "no test runs a program that has the sources in it\nhelp: tests must start what --build makes"
    )]
    NotRun,
    /// CTest lists nothing.
    #[error("CTest has no tests in {0}\nhelp: name the folder that the build configures")]
    NoCtests(String),
    /// A test fails with no mutant.
    #[error("on the unchanged program, `{}` {}{}\nhelp: each test starts alone, from the files that the build left, and must exit with 0; where another status is right, end its line with `; echo $?`", .0.test, .0.how, .0.output)]
    FailingTest(Failure),
    /// It does so only sometimes.
    #[error("on the unchanged program, `{}` passes once and then {}{}\nhelp: a flaky test cannot judge mutants; mend it or leave it out", .0.test, .0.how, .0.output)]
    FlakyTest(Failure),
    /// A test's output changes with no mutant.
    #[error(
        "on the unchanged program, `{test}` prints something else each time{lines}\nhelp: filter that out in its line, or pass --ignore-output to judge by exit status alone"
    )]
    UnstableOutput {
        /// Its id.
        test: String,
        /// The first line that differs, from two runs.
        lines: String,
    },
    /// [`Setup::stop`] was set.
    #[error("interrupted")]
    Interrupted,
}
