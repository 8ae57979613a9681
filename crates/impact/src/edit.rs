//! The edits to a file since it was recorded, and what each lies in.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use xxhash_rust::xxh3::Xxh3Default;

use crate::source::{Function, Language, Source, indent_of};

/// One stretch of changed lines, or a file that is read as a whole.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) file: usize,
    /// The same for the same edit in any run.
    pub(crate) key: u64,
    /// The elements of the changed lines or, if those never run, of the lines beside them.
    pub(crate) lines: Range<u32>,
    /// The elements of all that the edit can affect by being run: its function, or else its file.
    pub(crate) scope: Range<u32>,
    /// Whether it lies outside any function, and so concerns whoever uses the file.
    pub(crate) is_static: bool,
}

/// In lines from 0.
pub(crate) fn hunks(before: &[u32], after: &[u32]) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(before.iter().copied());
    input.update_after(after.iter().copied());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    diff.hunks().collect()
}

/// The lines of `after`, from 1, that are new or changed. White space at their ends does not count.
pub fn changed_lines(before: &str, after: &str) -> Vec<Range<u32>> {
    let hash = |line: &str| xxhash_rust::xxh3::xxh3_64(line.trim().as_bytes()) as u32;
    let [before, after] = [before, after].map(|text| text.lines().map(hash).collect::<Vec<_>>());
    hunks(&before, &after).iter().map(|hunk| hunk.after.start + 1..hunk.after.end + 1).collect()
}

fn key(source: &Source, hashes: impl IntoIterator<Item = u64>) -> u64 {
    let mut key = Xxh3Default::new();
    key.update(source.path.as_bytes());
    hashes.into_iter().for_each(|hash| key.update(&hash.to_le_bytes()));
    key.digest()
}

impl Edit {
    /// For those who read the file.
    pub(crate) fn of_whole(file: usize, source: &Source, version: Option<u64>) -> Self {
        let whole = source.elements(0..1);
        Self {
            file,
            key: key(source, version),
            lines: whole.clone(),
            scope: whole,
            is_static: false,
        }
    }

    /// `text` and `hashes` are the lines that the file has now.
    pub(crate) fn of_hunk(
        file: usize,
        source: &Source,
        hunk: &Hunk,
        text: &[&str],
        hashes: &[u32],
    ) -> Self {
        let (old, new) = (
            hunk.before.start + 1..hunk.before.end + 1,
            hunk.after.start as usize..hunk.after.end as usize,
        );
        let least_indent = text[new.clone()]
            .iter()
            .filter(|line| !line.trim().is_empty())
            .map(|line| indent_of(line))
            .min();
        let holds_it = |function: &&Function| {
            function.body.start <= old.start
                && old.end <= function.body.end
                && least_indent.is_none_or(|indent| indent > function.indent)
        };
        let function =
            source.functions.iter().filter(holds_it).min_by_key(|function| function.body.len());
        let scope = source.elements(function.map_or(1..u32::MAX, Function::lines));
        let mut lines = source.elements(old.clone());
        // A report has no functions, but a line that tests ran is in one. In Python that says
        // nothing of fixtures and caches.
        let was_run = source.functions.is_empty()
            && !old.is_empty()
            && lines.len() == old.len()
            && Language::of(&source.path) != Language::Python;
        if lines.is_empty() && function.is_some() {
            lines = lines.start.saturating_sub(1).max(scope.start)
                ..(lines.end + u32::from(old.is_empty())).min(scope.end);
        }
        let content = [old.start, old.end].into_iter().chain(hashes[new].iter().copied());
        Self {
            file,
            key: key(source, content.map(u64::from)),
            lines,
            scope,
            is_static: function.is_none() && !was_run,
        }
    }
}
