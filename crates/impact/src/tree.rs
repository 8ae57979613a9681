//! The files of a project at one moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Files that steer the runner or name dependencies. They concern every test, whichever opens them,
/// and count even if git ignores them.
pub const CONFIGURATION: [&str; 18] = [
    ".env",
    ".python-version",
    "CMakeLists.txt",
    "Cargo.lock",
    "Cargo.toml",
    "go.mod",
    "go.sum",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "tox.ini",
    "uv.lock",
    "yarn.lock",
];

/// Whether a path is one of [`CONFIGURATION`], in any folder.
pub fn is_configuration(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| CONFIGURATION.contains(&name))
}

/// By path, a number that changes with the file's content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(pub BTreeMap<String, u64>);

/// The files in which a tree differs from another, ascending; `None` for one that it lacks.
pub(crate) type Patch = Vec<(String, Option<u64>)>;

impl Tree {
    /// What turns `base` into this tree.
    pub fn since(&self, base: &Self) -> Patch {
        let changed = self.0.iter().filter(|(path, version)| base.0.get(*path) != Some(version));
        let gone = base.0.keys().filter(|path| !self.0.contains_key(*path));
        let mut patch: Patch = changed
            .map(|(path, version)| (path.clone(), Some(*version)))
            .chain(gone.map(|path| (path.clone(), None)))
            .collect();
        patch.sort_unstable();
        patch
    }

    pub(crate) fn patched(&self, patch: &Patch) -> Self {
        let mut tree = self.clone();
        for (path, version) in patch {
            match version {
                Some(version) => tree.0.insert(path.clone(), *version),
                None => tree.0.remove(path),
            };
        }
        tree
    }
}
