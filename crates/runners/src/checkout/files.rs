//! With no git, modification times tell what has changed.

use std::path::Path;
use std::time::UNIX_EPOCH;

use failfirst_core::forecast::is_source_file;
use failfirst_core::{GreenRun, RunInfo};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Checkout, GENERATED};
use crate::relative_to;

/// A folder with more entries than this is hardly one project, and would take long to go through.
const MOST_ENTRIES: usize = 20_000;

pub(super) fn look_at(root: &Path, green: Option<&GreenRun>) -> Checkout {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !GENERATED.contains(&&*name)
    };
    let entries =
        walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let (mut tree, mut changed) = (Xxh3Default::new(), Vec::new());
    for (seen, entry) in entries.flatten().enumerate() {
        if seen == MOST_ENTRIES {
            return Checkout::default();
        }
        let Some(path) = relative_to(root, entry.path()).filter(|path| is_source_file(path)) else {
            continue;
        };
        let modified = entry
            .metadata()
            .ok()
            .and_then(|file| file.modified().ok()?.duration_since(UNIX_EPOCH).ok())
            .unwrap_or_default();
        tree.update(path.as_bytes());
        tree.update(&modified.as_nanos().to_le_bytes());
        if green.is_some_and(|green| modified.as_millis() as i64 > green.time) {
            changed.push(path);
        }
    }
    Checkout {
        info: RunInfo { tree: Some(format!("{:032x}", tree.digest128())), ..RunInfo::default() },
        change: changed.into_iter().collect(),
        base: green.map(|_| "the last green run".into()),
        base_commit: None,
    }
}
