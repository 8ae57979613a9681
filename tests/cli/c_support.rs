//! C projects for the tests of `failfirst c`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Ran};

pub(crate) type Rows = BTreeMap<String, BTreeSet<String>>;

impl Project {
    /// A copy of a folder, with a makefile that builds `driver`.
    pub(crate) fn of_c(folder: impl AsRef<Path>) -> Self {
        let (project, top) = (Self::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
        for file in fs::read_dir(top.join(folder)).unwrap().map(Result::unwrap) {
            project.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
        }
        project.write("Makefile", fs::read(top.join("tests/c/Makefile")).unwrap());
        project
    }

    /// `a.c`, which [`BUILD`] makes into `./a`.
    pub(crate) fn with_c(source: &str, tests: &str) -> Self {
        let project = Self::new();
        project.write("a.c", source).write("tests.txt", tests);
        project
    }

    /// Results go to a folder beside the project, and the tests are `tests.txt` unless others are named.
    pub(crate) fn c_command(&self, arguments: &str, build: &str) -> Command {
        let tests = if arguments.contains("--ctest") { "" } else { "--tests tests.txt" };
        let source = if arguments.contains("--source") { "" } else { "--source ." };
        let mut command = self.command(&format!("c {arguments} {source} {tests} --output ../out"));
        command.args(["--build", build]);
        command
    }

    pub(crate) fn c(&self, arguments: &str, build: &str) -> Ran {
        Ran::of(self.c_command(arguments, build).spawn().unwrap())
    }

    #[track_caller]
    pub(crate) fn c_json(&self, arguments: &str, build: &str) -> Value {
        serde_json::from_str(&self.c(&format!("{arguments} --json"), build).exits(0).out).unwrap()
    }

    pub(crate) fn shell(&self, line: &str) -> Ran {
        Ran::of(self.program("sh", "-c").arg(line).spawn().unwrap())
    }

    pub(crate) fn matrix(&self, name: &str) -> Rows {
        let row = |line: &str| {
            let (test, elements) = line.split_once('\t').unwrap();
            (test.into(), elements.split_whitespace().map(String::from).collect())
        };
        self.read(&format!("../out/{name}.txt")).lines().map(row).collect()
    }

    /// Covered or not.
    pub(crate) fn elements(&self, criterion: &str) -> BTreeSet<String> {
        let uncovered = self.read("../out/uncovered.txt");
        let uncovered =
            uncovered.lines().filter_map(|line| line.strip_prefix(&format!("{criterion}\t")));
        self.matrix(criterion).into_values().flatten().chain(uncovered.map(String::from)).collect()
    }
}

pub(crate) const BUILD: &str = "cc -o a a.c";
