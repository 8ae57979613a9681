//! The functions and classes that a diff touches. In a large file they say far more than its name.

use std::path::Path;

use failfirst_core::forecast::is_source_file;

/// Words that begin a definition, in the usual languages.
const DEFINERS: [&str; 11] = [
    "class",
    "def",
    "enum",
    "fn",
    "func",
    "function",
    "impl",
    "interface",
    "struct",
    "trait",
    "type",
];
/// Words that may come before those.
const MODIFIERS: [&str; 13] = [
    "abstract",
    "async",
    "const",
    "crate",
    "default",
    "export",
    "final",
    "private",
    "protected",
    "pub",
    "public",
    "static",
    "super",
];
/// A change with more is about everything.
const MOST_SYMBOLS: usize = 40;

/// The names around each hunk of a diff with no context, whose new side is the files in `root`.
pub(super) fn touched(root: &Path, diff: &str) -> Vec<String> {
    let (mut symbols, mut source) = (Vec::new(), String::new());
    for line in diff.lines() {
        if let Some(path) = line.strip_prefix("+++ b/").map(str::trim_end) {
            source = is_source_file(path)
                .then(|| std::fs::read_to_string(root.join(path)).ok())
                .flatten()
                .unwrap_or_default();
        } else if let Some(number) = first_new_line(line) {
            symbols.extend(enclosing(&source, number));
            symbols.sort();
            symbols.dedup();
        }
        if symbols.len() > MOST_SYMBOLS {
            return Vec::new();
        }
    }
    symbols
}

/// The 12 of `@@ -10,2 +12,3 @@`.
fn first_new_line(header: &str) -> Option<usize> {
    header.strip_prefix("@@ -")?.split_once(" +")?.1.split([',', ' ']).next()?.parse().ok()
}

/// The definitions around a line, going by indentation, from the innermost.
fn enclosing(source: &str, number: usize) -> Vec<String> {
    let above: Vec<&str> = source
        .lines()
        .take(number)
        .filter(|line| line.trim_start().starts_with(char::is_alphabetic))
        .collect();
    let mut least = usize::MAX;
    let is_outer = |line: &&str| {
        let indentation = line.len() - line.trim_start().len();
        let is_outer = indentation < least;
        least = least.min(indentation);
        is_outer
    };
    above.into_iter().rev().filter(is_outer).filter_map(defined_name).collect()
}

fn defined_name(line: &str) -> Option<String> {
    let words = line
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty());
    let mut words = words.skip_while(|word| MODIFIERS.contains(word));
    words.next().filter(|word| DEFINERS.contains(word))?;
    // Single letters are type parameters and receivers; `__init__` and its like name nothing.
    words.find(|word| word.len() > 1).filter(|name| !name.starts_with("__")).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definitions_around_a_line_are_found_by_indentation() {
        let python = "def other(): pass\nclass Option(Base):\n    def first(self): pass\n    def help(\n        self,\n    ):\n# note\n        if x:\n            y = 1\n";
        assert_eq!(enclosing(python, 9), ["help", "Option"]);
        assert_eq!(
            enclosing("impl<T> Cart<T> {\n    pub(crate) fn total() {\n        sum\n", 3),
            ["total", "Cart"]
        );
        assert_eq!(first_new_line("@@ -10,2 +12 @@ def x"), Some(12));
    }
}
