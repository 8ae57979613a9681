//! `llvm-cov export`, which gives not lines but the places at which the count changes.

use serde::Deserialize;

use super::{Coverage, Place};
use crate::limits::Limit;
use crate::text::Text;
use crate::{FormatError, json};

#[derive(Deserialize)]
struct File {
    filename: String,
    segments: Option<Vec<Segment>>,
    /// Each starts with a line, a column, where it ends, and the counts of true and of false.
    #[serde(default)]
    branches: Vec<Vec<f64>>,
}

/// Written as a list, in this order.
#[derive(Clone, Copy, Deserialize)]
struct Segment {
    line: u32,
    _column: u32,
    count: f64,
    has_count: bool,
    starts_region: bool,
    #[serde(default)]
    is_gap: bool,
}

impl Segment {
    fn ran(self) -> bool {
        self.has_count && self.count > 0.0
    }
}

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    let read_file = |_: &str, file: File| {
        let place = coverage.place_in(&file.filename);
        let segments = file.segments.ok_or_else(|| {
            FormatError::here("it has only totals, and no lines")
                .help("export it without --summary-only")
        })?;
        hit_lines(&segments, place, coverage)?;
        for branch in &file.branches {
            let [line, column, _, _, taken, not_taken, ..] = branch[..] else { continue };
            for (_, way) in
                [(taken, true), (not_taken, false)].iter().filter(|(count, _)| *count > 0.0)
            {
                coverage.hit_detail(place, &format!("{line},{column},{way}"));
            }
        }
        Ok(())
    };
    json::stream(text, &["data", "files"], &[], read_file).map(drop)
}

/// As `llvm-cov show` has it: a line ran if the region that reaches into it did, or one that starts
/// on it; but not if it starts with code that the preprocessor skipped.
fn hit_lines(segments: &[Segment], place: Place, coverage: &mut Coverage) -> Result<(), Limit> {
    let mut carried: Option<Segment> = None;
    for on_line in segments.chunk_by(|one, next| one.line == next.line) {
        let (first, running) = (on_line[0], carried.filter(|carried| carried.ran()));
        if let Some(running) = running {
            coverage.hit_lines(place, running.line.saturating_add(1)..first.line)?;
        }
        let entered =
            on_line.iter().any(|segment| segment.starts_region && !segment.is_gap && segment.ran());
        let skipped = first.starts_region && !first.has_count;
        if entered || running.is_some() && !skipped {
            coverage.hit_line(place, first.line);
        }
        carried = on_line.last().copied();
    }
    Ok(())
}
