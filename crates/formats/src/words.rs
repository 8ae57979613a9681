//! Words that people write in cells.

use failfirst_core::Outcome;

fn is_one_of(words: &[&str], cell: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Whether a cell says "unknown", as people and data tools write it.
#[inline]
pub(crate) fn is_no_value(cell: &str) -> bool {
    !cell.starts_with(|first: char| first.is_ascii_digit())
        && is_one_of(
            &["", "-", "--", "–", "—", "?", "na", "n/a", "nan", "null", "none", "tbd"],
            cell,
        )
}

pub(crate) fn outcome_of(word: &str) -> Option<Outcome> {
    if is_one_of(&["pass", "passed", "ok", "success", "p", "✓", "✔", "✅"], word) {
        Some(Outcome::Passed)
    } else if is_one_of(
        &["fail", "failed", "failure", "error", "nok", "not ok", "ko", "f", "✗", "✘", "❌"],
        word,
    ) {
        Some(Outcome::Failed)
    } else {
        is_one_of(&["skip", "skipped", "ignored", "blocked"], word).then_some(Outcome::Skipped)
    }
}
