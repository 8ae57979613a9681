//! Mutants as diffs.

use std::io::{self, Write};

use failfirst_c::{Outcome, Trial};

/// Its title, and its lines before and after.
pub(super) fn diff(outcome: &Outcome, trial: &Trial) -> (String, String) {
    let (mutant, text) = (&trial.mutant, &outcome.sources[&trial.mutant.file].bytes);
    let (before, after) = (&text[..mutant.start as usize], &text[mutant.end as usize..]);
    let start = before.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
    let rest = after.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(after.len());
    let old = &text[start..mutant.end as usize + rest];
    let new = [&before[start..], &mutant.replacement(text), &after[..rest]].concat();
    let [old, new] = [old, &new].map(String::from_utf8_lossy);
    let remark = if trial.reached_by.is_empty() { " (no test reaches it)" } else { "" };
    let lines = [("-", &old), ("+", &new)]
        .into_iter()
        .flat_map(|(sign, text)| text.lines().flat_map(move |line| [sign, line, "\n"]));
    (format!("{mutant}{remark}"), lines.collect())
}

/// A unified diff with no context.
pub(super) fn write_diff(out: &mut impl Write, outcome: &Outcome, trial: &Trial) -> io::Result<()> {
    let ((title, lines), file, line) =
        (diff(outcome, trial), &trial.mutant.file, trial.mutant.position.line);
    let [old, new] =
        ['-', '+'].map(|sign| lines.lines().filter(|line| line.starts_with(sign)).count());
    write!(out, "--- {file}\n+++ {file}\n@@ -{line},{old} +{line},{new} @@ {title}\n{lines}")
}
