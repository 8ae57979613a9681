//! The reports that a command writes, told from those that were there before.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use globset::GlobBuilder;

use crate::Unordered;

/// Files with the time at which each was written.
pub(crate) type Stamps = BTreeMap<PathBuf, SystemTime>;

/// The files that these patterns match, and those in folders that they match.
pub(crate) fn find(patterns: &[String]) -> Result<Stamps, Unordered> {
    let mut stamps = Stamps::new();
    for pattern in
        patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'))
    {
        let glob = GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .map_err(|error| Unordered(error.to_string()))?
            .compile_matcher();
        let start: PathBuf = Path::new(pattern)
            .iter()
            .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{']))
            .collect();
        for entry in walkdir::WalkDir::new(Path::new(".").join(start)).into_iter().flatten() {
            let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
            if entry.file_type().is_file() && path.ancestors().any(|path| glob.is_match(path)) {
                stamps.insert(path.into(), path.metadata()?.modified()?);
            }
        }
    }
    Ok(stamps)
}

/// Those of `after` that are new or were written again, oldest first, each with when.
pub(crate) fn written(before: &Stamps, after: Stamps) -> Vec<(PathBuf, Instant)> {
    let mut fresh: Vec<_> =
        after.into_iter().filter(|(path, time)| before.get(path) != Some(time)).collect();
    fresh.sort_by_key(|(_, time)| *time);
    let (now, clock) = (Instant::now(), SystemTime::now());
    fresh
        .into_iter()
        .map(|(path, time)| {
            (path, now.checked_sub(clock.duration_since(time).unwrap_or_default()).unwrap_or(now))
        })
        .collect()
}
