//! Stands between the user's build and their compiler. A unit that has one of the named files in it is
//! preprocessed, rewritten and compiled; every other command runs as given.

mod arguments;
mod writer;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use self::arguments::Arguments;
pub(crate) use self::writer::{Owner, Writer, literal, system_calls};
use crate::mutate::{Choice, Schema};
use crate::profile::Instrumented;
use crate::syntax::{Program, parse};
use crate::text::{Files, Position, Unit, lex};
use crate::workspace::Folders;

/// The first argument with which a stand-in starts our own program.
pub(crate) const AS_COMPILER: &str = "--as-c-compiler";
/// A warning never stops our code or a mutant. Newer compilers make an error of the second.
pub(crate) const LENIENT: [&str; 2] = ["-w", "-Wno-int-conversion"];
/// Enough for the deepest nesting that the parser takes, in an unoptimized build.
const STACK_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Task {
    Profile { most_paths: usize },
    Mutate(Choice),
}

/// What the stand-ins are told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) sources: Vec<String>,
    pub(crate) task: Task,
}

/// Something in the source that was left as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    /// The file.
    pub file: String,
    /// The place in it, unless all of it is meant.
    pub position: Option<Position>,
    /// What was left, and why.
    pub text: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = self.position.map_or_default(|position| format!(":{position}"));
        write!(out, "{}{position}: {}", self.file, self.text)
    }
}

impl Remark {
    /// There is none outside the named files.
    pub(crate) fn at(unit: &Unit<'_>, token: usize, text: String) -> Option<Self> {
        Some(Self {
            file: unit.named_source(token)?.name.clone(),
            position: Some(unit.position(token)),
            text,
        })
    }
}

/// What a stand-in leaves about one unit.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Compiled<T> {
    /// The name of its file of marks.
    pub(crate) key: String,
    /// The project's files in it, the main one first.
    pub(crate) files: Vec<String>,
    pub(crate) has_shadow_memory: bool,
    pub(crate) remarks: Vec<Remark>,
    pub(crate) content: T,
}

/// A way to rewrite a unit.
pub(crate) trait Rewriting {
    type Content: Serialize;

    /// Writes the unit, and returns how many marks it sets.
    fn write(&mut self, out: &mut Writer<'_>, place: &Place<'_>) -> io::Result<usize>;

    /// Gives up what the compiler refused, each with its message. Returns whether that changes anything.
    fn give_up(&mut self, refused: &[(Owner, String)]) -> bool;

    fn finish(self) -> (Self::Content, Vec<Remark>);
}

/// Where a unit's files lie.
pub(crate) struct Place<'a> {
    pub(crate) folders: &'a Folders,
    pub(crate) key: String,
    pub(crate) hash: u64,
}

struct StandIn {
    folders: Folders,
    job: Job,
    compiler: OsString,
    arguments: Arguments,
}

/// If the build started this process in the place of its compiler, acts as that and returns the exit code.
pub fn act_as_compiler() -> Option<io::Result<i32>> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|first| first == AS_COMPILER)?;
    let (folders, compiler, words) =
        (Folders::new(words.next()?.into()), words.next()?, words.collect::<Vec<_>>());
    let act = move || {
        let job = serde_json::from_slice(&fs::read(folders.job())?)?;
        StandIn { folders, job, compiler, arguments: Arguments::new(&words) }.act(&words)
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(act);
    Some(
        thread.and_then(|thread| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }),
    )
}

impl StandIn {
    fn run(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> io::Result<i32> {
        Ok(Command::new(&self.compiler).args(words).status()?.code().unwrap_or(1))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        command.args(self.arguments.meaning()).stdin(Stdio::null());
        command
    }

    fn act(&self, words: &[OsString]) -> io::Result<i32> {
        let (sources, mut compiled) = (self.arguments.sources(), Vec::new());
        if sources.is_empty() {
            return self.run(words);
        }
        let scratch = tempfile::tempdir_in(self.folders.units())?;
        let check =
            || self.run(words.iter().map(OsString::as_os_str).chain([OsStr::new("-fsyntax-only")]));
        for (number, source) in sources.into_iter().enumerate() {
            let object = || ("-c", scratch.path().join(format!("{number}.o")));
            let (stage, product) = self.arguments.product(source).unwrap_or_else(object);
            match self.compile(source, &scratch.path().join("unit.i"), stage, &product) {
                Ok(is_ours) => compiled.extend(is_ours.then_some((source, product))),
                // An error in the user's code is best told in its own terms.
                Err(error) => {
                    return check().and_then(|code| if code == 0 { Err(error) } else { Ok(code) });
                }
            }
        }
        if !compiled.is_empty() && self.arguments.writes_dependencies() {
            check()?;
        }
        self.arguments.rest(&compiled).map_or(Ok(0), |rest| self.run(rest))
    }

    /// Returns `false` if the unit is none of ours.
    fn compile(&self, source: &Path, text: &Path, stage: &str, product: &Path) -> io::Result<bool> {
        let output = self.command().args(["-E", "-dD", "-x", "c"]).arg(source).output()?;
        let lexed = lex(&output.stdout);
        let files =
            Files::read(&output.stdout, &lexed, &self.folders.project(0), &self.job.sources)?;
        if !output.status.success() || !files.sources.iter().any(|source| source.is_named) {
            return Ok(false);
        }
        let unit = Unit::new(&output.stdout, &lexed, &files);
        let (program, hash) = (parse(&unit), xxhash_rust::xxh3::xxh3_64(&output.stdout));
        let is_clang = lexed.directives.iter().any(|directive| directive.word(1) == "__clang__");
        let mut command = self.command();
        command.args(if is_clang {
            ["-ferror-limit=0", "-fno-caret-diagnostics"]
        } else {
            ["-fmax-errors=0", "-fno-diagnostics-show-caret"]
        });
        command.env("LC_ALL", "C").args([stage, "-o"]).arg(product).arg(text);
        let place = Place { folders: &self.folders, key: format!("{hash:016x}"), hash };
        let mut attempt = Attempt {
            unit: &unit,
            program: &program,
            place,
            prelude: system_calls(&lexed),
            command,
            text,
        };
        let has_shadow_memory = self.arguments.has_shadow_memory();
        match &self.job.task {
            Task::Profile { most_paths } => attempt
                .until_accepted(Instrumented::new(&unit, &program, *most_paths), has_shadow_memory),
            Task::Mutate(choice) => {
                attempt.until_accepted(Schema::new(&unit, &program, choice), has_shadow_memory)
            }
        }?;
        Ok(true)
    }
}

struct Attempt<'a> {
    unit: &'a Unit<'a>,
    program: &'a Program,
    place: Place<'a>,
    prelude: String,
    command: Command,
    text: &'a Path,
}

impl Attempt<'_> {
    /// The compiler is the judge of types: what it refuses is given up, and the rest is tried again.
    fn until_accepted(
        &mut self,
        mut rewriting: impl Rewriting,
        has_shadow_memory: bool,
    ) -> io::Result<()> {
        let marks = loop {
            let mut writer = Writer::new(self.unit);
            writer.code(&self.prelude);
            let marks = rewriting.write(&mut writer, &self.place)?;
            fs::write(self.text, &writer.text)?;
            let output = self.command.output()?;
            let messages = String::from_utf8_lossy(&output.stderr);
            if output.status.success() {
                break marks;
            } else if !rewriting.give_up(&refusals(&writer, &messages)) {
                let first: Vec<&str> = messages.lines().take(10).collect();
                return Err(io::Error::other(format!(
                    "the compiler refuses the instrumented code:\n{}",
                    first.join("\n")
                )));
            }
        };
        let (unit, (content, mut remarks)) = (self.unit, rewriting.finish());
        let unread =
            self.program.unread.iter().map(|&token| (token, token, "this declaration".into()));
        let functions = self.program.functions.iter().filter_map(|function| {
            Some((
                function.name,
                *function.body.as_ref().err()?,
                format!("`{}`", unit.text(function.name)),
            ))
        });
        for (place, token, what) in unread.chain(functions) {
            let text = format!(
                "{what} is left as it is: `{}` on line {} is not understood",
                unit.text(token),
                unit.position(token).line
            );
            remarks.extend(Remark::at(unit, place, text));
        }
        let (Place { folders, key, .. }, files) =
            (&self.place, unit.sources.iter().map(|source| source.name.clone()).collect());
        fs::write(folders.marks(0).join(key), vec![0; marks])?;
        let compiled = Compiled { key: key.clone(), files, has_shadow_memory, remarks, content };
        fs::write(
            folders.units().join(key).with_extension("unit"),
            postcard::to_vec(&compiled).map_err(io::Error::other)?,
        )
    }
}

/// The owner of each line that the compiler has an error on.
fn refusals(writer: &Writer<'_>, messages: &str) -> Vec<(Owner, String)> {
    let starts = crate::text::line_starts(&writer.text);
    let refusal = |message: &str| {
        let (place, problem) = message.split_once("unit.i:")?.1.split_once(" error: ")?;
        let start = *starts.get(place.split(':').next()?.parse::<usize>().ok()?.checked_sub(1)?)?;
        let owner = writer.owners.partition_point(|&(first, _)| first <= start as usize) - 1;
        Some((writer.owners[owner].1, problem.into()))
    };
    messages.lines().filter_map(refusal).collect()
}
