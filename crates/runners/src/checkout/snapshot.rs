//! A version of every file of the project.

use std::collections::BTreeSet;
use std::path::Path;

use failfirst_impact::{CONFIGURATION, Tree};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::git::Git;
use super::{CheckoutError, GENERATED};
use crate::relative_to;

/// The files of the project, uncommitted edits included.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Their versions.
    pub tree: Tree,
    /// Those that git does not track; with no git, all.
    pub untracked: BTreeSet<String>,
}

impl Snapshot {
    /// Looks at all that git does not ignore, and at `extras` even if it does.
    pub fn take<'a>(
        root: &Path,
        extras: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, CheckoutError> {
        let mut snapshot =
            if root.join(".git").exists() { Self::of_git(root)? } else { Self::of_folder(root) };
        let here = std::env::current_dir()
            .ok()
            .and_then(|here| relative_to(root, &here))
            .unwrap_or_default();
        let folders = [String::new(), here + "/"];
        let configuration: Vec<String> = folders
            .iter()
            .flat_map(|folder| {
                CONFIGURATION.map(|name| [folder.trim_start_matches('/'), name].concat())
            })
            .collect();
        snapshot.add(root, configuration.iter().map(String::as_str));
        snapshot.add(root, extras);
        Ok(snapshot)
    }

    /// Adds those of these files that it lacks, and that are there.
    pub fn add<'a>(&mut self, root: &Path, paths: impl IntoIterator<Item = &'a str>) {
        let lacking: Vec<&str> =
            paths.into_iter().filter(|path| !self.tree.0.contains_key(*path)).collect();
        let version = |path: &&str| {
            Some(((*path).to_owned(), xxh3_64(&std::fs::read(root.join(path)).ok()?)))
        };
        self.tree.0.extend(lacking.par_iter().filter_map(version).collect::<Vec<_>>());
    }

    /// The untracked files that are among these paths, or in them.
    pub fn below(&self, paths: impl Iterator<Item = String>) -> Vec<String> {
        let below = |path: String| {
            self.untracked
                .range(path.clone()..)
                .filter(move |file| !path.is_empty() && Path::new(file).starts_with(&path))
        };
        paths.flat_map(below).cloned().collect()
    }

    fn of_folder(root: &Path) -> Self {
        let is_wanted = |entry: &ignore::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !(GENERATED.contains(&&*name) || name.starts_with('.') && entry.path().is_dir())
                || entry.depth() == 0
        };
        let entries = ignore::WalkBuilder::new(root)
            .hidden(false)
            .require_git(false)
            .filter_entry(is_wanted)
            .build()
            .flatten();
        let untracked: BTreeSet<String> = entries
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| relative_to(root, entry.path()))
            .collect();
        let mut snapshot = Self::default();
        snapshot.add(root, untracked.iter().map(String::as_str));
        Self { untracked, ..snapshot }
    }

    /// A version is a hash of git's id for the content, so that committing an edit changes nothing.
    fn of_git(root: &Path) -> Result<Self, CheckoutError> {
        let git = Git(root);
        let (index, status) =
            rayon::join(|| git.ask(&["ls-files", "--stage", "-v", "-z"]), || git.status());
        let (index, status) = (index?, status?);
        let mut snapshot =
            Self { untracked: status.untracked.iter().cloned().collect(), ..Self::default() };
        let mut doubtful = [status.edited, status.untracked].concat();
        for (fields, path) in
            index.split_terminator('\0').filter_map(|entry| entry.split_once('\t'))
        {
            snapshot.tree.0.insert(
                path.into(),
                xxh3_64(fields.split(' ').nth(2).unwrap_or_default().as_bytes()),
            );
            // Git has been told not to look at these.
            doubtful.extend((!fields.starts_with('H')).then(|| path.into()));
        }
        let (files, others): (Vec<String>, Vec<String>) =
            doubtful.into_iter().partition(|path| root.join(path).is_file());
        for path in others {
            snapshot.tree.0.remove(&path);
            // A submodule with edits, or another repository inside this one.
            if root.join(&path).join(".git").exists() {
                let inner = Self::of_git(&root.join(&path))?.tree.0;
                snapshot.tree.0.insert(path, xxh3_64(format!("{inner:?}").as_bytes()));
            }
        }
        for some in files.chunks(200) {
            let ids = git.ask(
                &["hash-object", "--"]
                    .into_iter()
                    .chain(some.iter().map(String::as_str))
                    .collect::<Vec<_>>(),
            )?;
            snapshot
                .tree
                .0
                .extend(some.iter().cloned().zip(ids.lines().map(|id| xxh3_64(id.as_bytes()))));
        }
        Ok(snapshot)
    }
}

/// The text of a file in the commit that a change is measured from.
pub fn text_at(root: &Path, commit: &str, path: &str) -> Option<String> {
    Git(root).ask(&["cat-file", "blob", &format!("{commit}:{path}")]).ok()
}
