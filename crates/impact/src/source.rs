//! What is remembered of a file, and what is read off its text.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Code that may start another program or load a module that no collector sees. Python's collector
/// watches for that itself.
const ESCAPES: [&str; 11] = [
    "Command::new",
    "cargo_bin",
    "CARGO_BIN_EXE",
    "trybuild::",
    "exec.Command",
    "os.StartProcess",
    "child_process",
    "execa",
    "worker_threads",
    "@vite-ignore",
    "popen(",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    JavaScript,
    Compiled,
}

impl Language {
    pub(crate) fn of(path: &str) -> Self {
        match path.rsplit('.').next().unwrap_or_default() {
            "py" => Self::Python,
            "js" | "jsx" | "cjs" | "mjs" | "ts" | "tsx" | "cts" | "mts" | "vue" | "svelte" => {
                Self::JavaScript
            }
            _ => Self::Compiled,
        }
    }
}

/// A function whose body can change without effect on tests that never call it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    /// Its first and last line, as the collector gave them.
    pub(crate) span: (u32, u32),
    /// The lines between its signature and its end.
    pub(crate) body: Range<u32>,
    /// The indentation of its signature. A new line that has no more is outside it.
    pub(crate) indent: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) path: String,
    /// A hash of each line. Empty for a file that is only read as a whole.
    pub(crate) lines: Vec<u32>,
    pub(crate) functions: Vec<Function>,
    /// The lines that anything ran, ascending; and the element that the first of them is.
    pub(crate) covered: Vec<u32>,
    pub(crate) first_element: u32,
    /// The files that have this one's name in them, and so may import it.
    pub(crate) importers: Vec<u32>,
    /// Whether it is followed line by line, or holds tests.
    pub(crate) is_code: bool,
    pub(crate) is_loaded_by_name: bool,
}

pub(crate) fn line_hashes(text: &str) -> Vec<u32> {
    text.lines().map(|line| xxh3_64(line.as_bytes()) as u32).collect()
}

pub(crate) fn indent_of(line: &str) -> u32 {
    (line.len() - line.trim_start().len()) as u32
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// All of a text up to one of its [`words`].
pub(crate) fn before<'a>(word: &str, text: &'a str) -> &'a str {
    &text[..word.as_ptr().addr() - text.as_ptr().addr()]
}

/// The last word of the name by which other files import this one.
pub(crate) fn module_name(path: &str) -> &str {
    let mut parts = path.rsplit('/');
    let stem = parts.next().unwrap_or_default().split('.').next().unwrap_or_default();
    let name = if ["__init__", "index", "mod"].contains(&stem) {
        parts.next().unwrap_or(stem)
    } else {
        stem
    };
    words(name).last().unwrap_or(name)
}

/// How an import must spell a file such as `cart.test.js`, for which `cart` does not stand.
pub(crate) fn test_stem(path: &str) -> Option<&str> {
    let (stem, _) = path.rsplit('/').next()?.rsplit_once('.')?;
    matches!(stem.rsplit_once('.')?.1, "test" | "spec").then_some(stem)
}

/// The names of environment variables that the text may read: capitals in quotes or after `env.`.
pub(crate) fn variables(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| {
        let before = before(word, text);
        let is_name = || {
            word.len() > 1
                && word.starts_with(char::is_uppercase)
                && !word.contains(char::is_lowercase)
        };
        (before.ends_with(['"', '\'', '`']) || before.ends_with("env.")) && is_name()
    })
}

/// The numbers of the lines that run what cannot be followed.
pub(crate) fn escapes(lines: &[&str]) -> Vec<u32> {
    let is_computed_import = |line: &str| {
        line.split("import(").skip(1).any(|argument| !argument.starts_with(['"', '\'']))
    };
    // Many names end so, such as `file_system(`.
    let calls_system =
        |line: &str| line.contains("system(") && words(line).any(|word| word == "system");
    let escapes = |line: &str| {
        ESCAPES.iter().any(|mark| line.contains(mark))
            || calls_system(line)
            || is_computed_import(line)
    };
    (1..).zip(lines).filter(|(_, line)| escapes(line)).map(|(number, _)| number).collect()
}

impl Function {
    /// Python's collector gives the lines of the body, and the others those of the whole function.
    /// `None` for one that has no lines of its own, or that the compiler may run.
    pub(crate) fn new(span: (u32, u32), lines: &[&str], language: Language) -> Option<Self> {
        let (first, last) = (span.0.checked_sub(1)? as usize, span.1 as usize);
        let own = lines.get(first..last)?;
        if language == Language::Python {
            let indent = indent_of(own.first()?).checked_sub(1)?;
            return Some(Self { span, body: span.0..span.1 + 1, indent });
        }
        let signature = own.iter().position(|line| line.trim_end().ends_with('{'))?;
        let is_constant = |line: &&str| {
            line.split_once("fn ").is_some_and(|(before, _)| before.contains("const "))
                || line.contains("constexpr")
                || line.contains("consteval")
        };
        let is_run_only = !own[..=signature].iter().any(is_constant);
        is_run_only.then(|| Self {
            span,
            body: span.0 + signature as u32 + 1..span.1,
            indent: indent_of(own[0]),
        })
    }

    /// The lines of which a test that calls it runs at least one.
    pub(crate) fn lines(&self) -> Range<u32> {
        self.span.0..self.span.1 + 1
    }
}

impl Source {
    /// The elements of those of these lines that anything ran.
    pub(crate) fn elements(&self, lines: Range<u32>) -> Range<u32> {
        let element = |line| {
            self.first_element + self.covered.partition_point(|&covered| covered < line) as u32
        };
        element(lines.start)..element(lines.end)
    }

    /// The innermost function with this line in its body.
    pub(crate) fn function_at(&self, line: u32) -> Option<&Function> {
        self.functions
            .iter()
            .filter(|function| function.body.contains(&line))
            .min_by_key(|function| function.body.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_that_the_compiler_may_run_is_not_followed() {
        for (signature, is_followed) in [
            ("unsafe fn read(from: *const u8) {", true),
            ("fn fill<const N: usize>() {", true),
            ("pub const unsafe fn read(from: *const u8) {", false),
            ("constexpr int read() {", false),
        ] {
            let function = Function::new((1, 3), &[signature, "    1", "}"], Language::Compiled);
            assert_eq!(function.is_some(), is_followed, "{signature}");
        }
    }

    #[test]
    fn a_name_that_ends_in_system_starts_no_program() {
        let lines = ["app.add_system(gravity);", "std::system(line);", "if (system(line))"];
        assert_eq!(escapes(&lines), [2, 3]);
    }
}
