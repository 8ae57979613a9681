//! Which changes have broken which tests.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::place::package;
use crate::Change;

/// A larger change, or a wider breakage, does not say what broke what.
const MOST_CHANGED_FILES: usize = 100;
const MOST_VICTIMS: usize = 32;
/// With [`MOST_VICTIMS`], this bounds the memory however long the history grows.
const MOST_CAUSES: usize = 4096;

/// The hash of a path, home or package.
type Key = u64;

fn key(name: &str) -> Key {
    xxh3_64(name.as_bytes())
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// What broke in the runs in which one file or folder had changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Cause {
    breakages: u32,
    last_run: u32,
    /// How often each victim broke, the latest victim last.
    victims: Vec<(Key, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Table(BTreeMap<Key, Cause>);

impl Table {
    fn note(&mut self, causes: &[Key], victims: &[Key], run: u32) {
        if victims.is_empty() || victims.len() > MOST_VICTIMS {
            return;
        }
        for &cause in causes {
            let cause = self.0.entry(cause).or_default();
            cause.breakages += 1;
            cause.last_run = run;
            for &victim in victims {
                let earlier = cause.victims.iter().position(|&(known, _)| known == victim);
                let times = earlier.map_or(0, |at| cause.victims.remove(at).1);
                cause.victims.push((victim, times + 1));
            }
            cause.victims.drain(..cause.victims.len().saturating_sub(MOST_VICTIMS));
        }
        if self.0.len() > MOST_CAUSES {
            let mut last_runs: Vec<u32> = self.0.values().map(|cause| cause.last_run).collect();
            let oldest_kept = *last_runs.select_nth_unstable(MOST_CAUSES / 4).1;
            self.0.retain(|_, cause| cause.last_run >= oldest_kept);
        }
    }

    /// For each victim, the highest share of a cause's breakages that it was part of.
    fn victims_of(&self, causes: &[Key]) -> HashMap<Key, f32> {
        let mut strengths = HashMap::default();
        for cause in causes.iter().filter_map(|cause| self.0.get(cause)) {
            for &(victim, times) in &cause.victims {
                let strength: &mut f32 = strengths.entry(victim).or_default();
                *strength = strength.max(times as f32 / (cause.breakages + 1) as f32);
            }
        }
        strengths
    }
}

fn keys<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Key> {
    let mut keys: Vec<Key> = names.map(key).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

fn files_and_folders(change: &Change) -> (Vec<Key>, Vec<Key>) {
    let paths = change.paths().iter().map(String::as_str);
    (keys(paths.clone()), keys(paths.map(folder)))
}

/// A bounded memory of the homes that broke when a file changed, and of the packages that broke
/// when a folder did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    files: Table,
    folders: Table,
}

impl Links {
    /// Notes the homes of the tests that began to fail with this change.
    pub(crate) fn note(&mut self, change: &Change, broken: &[&str], run: u32) {
        if change.paths().len() <= MOST_CHANGED_FILES {
            let (files, folders) = files_and_folders(change);
            self.files.note(&files, &keys(broken.iter().copied()), run);
            self.folders.note(&folders, &keys(broken.iter().copied().map(package)), run);
        }
    }

    pub(super) fn linked_to(&self, change: &Change) -> Linked {
        let (files, folders) = files_and_folders(change);
        Linked { homes: self.files.victims_of(&files), packages: self.folders.victims_of(&folders) }
    }
}

/// The past victims of one change's files and folders.
pub(super) struct Linked {
    homes: HashMap<Key, f32>,
    packages: HashMap<Key, f32>,
}

impl Linked {
    /// How strongly a home, and its package, are tied to the change; each from 0 to 1.
    pub(super) fn strengths(&self, home: &str) -> (f32, f32) {
        let strength = |victims: &HashMap<Key, f32>, name| {
            victims.get(&key(name)).map_or(0.0, |strength| strength.sqrt())
        };
        (strength(&self.homes, home), strength(&self.packages, package(home)))
    }
}
