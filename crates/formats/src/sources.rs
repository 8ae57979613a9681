//! Finds in the project the source files that a report names.
//!
//! Reports come from other machines, or name a file by its package, so paths are matched from the end.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashMap;

/// The files of a project.
#[derive(Debug)]
pub struct Sources {
    root: PathBuf,
    /// By file name. Listed only if some path is not plain.
    files: OnceLock<HashMap<String, Vec<String>>>,
}

/// A file of the project that ends as a path does.
struct Match<'a> {
    file: &'a str,
    /// What the path has before the part that they share.
    prefix: &'a str,
    /// Whether they share no more than a name such as `util.h`, which a library may have too.
    is_weak: bool,
}

impl Sources {
    /// The project with this root.
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), files: OnceLock::new() }
    }

    /// Each path relative to the root or, if it is no file of the project, only tidied.
    pub fn resolve(&self, paths: &[&str]) -> Vec<String> {
        let root = tidy(&self.root.to_string_lossy()) + "/";
        let paths: Vec<String> = paths.iter().map(|path| tidy(path)).collect();
        let matches: Vec<Option<Match<'_>>> = paths
            .iter()
            .map(|path| {
                let is_plain = || !Path::new(path).is_absolute() && self.root.join(path).is_file();
                match path.strip_prefix(&root).or_else(|| is_plain().then_some(path)) {
                    Some(file) => Some(Match { file, prefix: &root, is_weak: false }),
                    None => self.best_match(path),
                }
            })
            .collect();
        let mut votes = HashMap::<&str, usize>::default();
        matches.iter().flatten().for_each(|found| *votes.entry(found.prefix).or_default() += 1);
        let most = votes.values().copied().max().unwrap_or(0);
        let resolved = |(path, found): (&String, &Option<Match<'_>>)| match found {
            Some(found) if !found.is_weak || votes[found.prefix] == most => found.file.into(),
            _ => path.clone(),
        };
        paths.iter().zip(&matches).map(resolved).collect()
    }

    fn best_match<'a>(&'a self, path: &'a str) -> Option<Match<'a>> {
        let namesakes = self.files.get_or_init(|| self.list()).get(path.rsplit('/').next()?)?;
        let shared = |file: &&'a String| {
            let parts =
                path.rsplit('/').zip(file.rsplit('/')).take_while(|(one, other)| one == other);
            let (count, length) = parts
                .fold((0, 0), |(count, length), (part, _)| (count + 1, length + part.len() + 1));
            (count, length > file.len(), length)
        };
        let file = namesakes.iter().max_by_key(shared)?;
        let best @ (count, is_whole, length) = shared(&file);
        let prefix = &path[..path.len().saturating_sub(length)];
        let is_only = namesakes.iter().filter(|other| shared(other) == best).count() == 1;
        let is_weak = count == 1 && !prefix.is_empty();
        (is_only && (is_whole || !is_weak)).then_some(Match { file, prefix, is_weak })
    }

    fn list(&self) -> HashMap<String, Vec<String>> {
        let mut files = HashMap::<String, Vec<String>>::default();
        for entry in ignore::WalkBuilder::new(&self.root).require_git(false).build().flatten() {
            if let Ok(path) = entry.path().strip_prefix(&self.root) {
                let name = entry.file_name().to_string_lossy().into();
                files.entry(name).or_default().push(tidy(&path.to_string_lossy()));
            }
        }
        files
    }
}

/// With `/` between folders, and no `.` or `..`.
fn tidy(path: &str) -> String {
    let path = path.trim().trim_start_matches("file://");
    let mut parts = Vec::new();
    for (place, part) in path.split(['/', '\\']).enumerate() {
        match part {
            "." => {}
            "" if place > 0 => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
