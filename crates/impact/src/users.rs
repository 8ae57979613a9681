//! Which tests may use what a file defines.

use std::collections::BTreeSet;

use crate::Map;
use crate::map::{has_any_of, merged};
use crate::source::Language;

/// The file that a test is written in, and its number if the map has it.
pub(crate) type Home<'a> = (&'a str, Option<usize>);

/// A file whose definitions are in doubt or, with none, what is made for all tests; and the file
/// that is the cause.
pub(crate) type Doubt = (Option<usize>, usize);

impl Map {
    /// Of each test.
    pub(crate) fn homes(&self) -> Vec<Home<'_>> {
        let (home_of, paths) = self.tests.homes(&self.tests.tests().collect::<Vec<_>>());
        let homes: Vec<Home<'_>> = paths.iter().map(|&path| (path, self.source(path))).collect();
        home_of.iter().map(|&home| homes[home as usize]).collect()
    }

    /// For each test, the cause of a doubt that concerns it.
    pub(crate) fn users(&self, homes: &[Home<'_>], doubts: Vec<Doubt>) -> Vec<Option<usize>> {
        let (files, folders) = self.spread(homes, doubts);
        let doubted = self.sources.iter().zip(&files).filter(|(_, cause)| cause.is_some());
        let used = merged(doubted.map(|(source, _)| source.elements(1..u32::MAX)));
        let any_cause = files.iter().flatten().next().copied();
        let cause = |(&(home, file), row): (&Home<'_>, &[u32])| {
            let below = || folders.iter().find(|(folder, _)| home.starts_with(folder));
            file.and_then(|file| files[file])
                .or_else(|| below().map(|(_, cause)| *cause))
                .or_else(|| any_cause.filter(|_| has_any_of(row, &used)))
        };
        homes.iter().zip(self.rows.iter()).map(cause).collect()
    }

    /// Follows the imports. Gives each file's cause; and the folders, each with its cause, below
    /// which every test is concerned.
    fn spread(
        &self,
        homes: &[Home<'_>],
        mut open: Vec<Doubt>,
    ) -> (Vec<Option<usize>>, Vec<(&str, usize)>) {
        let homes: BTreeSet<usize> =
            homes.chunk_by(|one, next| one.1 == next.1).filter_map(|same| same[0].1).collect();
        let (mut files, mut folders) = (vec![None; self.sources.len()], Vec::new());
        while let Some((file, cause)) = open.pop() {
            let Some(file) = file else {
                folders.push(("", cause));
                continue;
            };
            if files[file].replace(cause).is_some() {
                continue;
            }
            let source = &self.sources[file];
            let folder = &source.path[..source.path.rfind('/').map_or(0, |slash| slash + 1)];
            let is_known_use =
                homes.contains(&file) || !source.is_loaded_by_name && !source.importers.is_empty();
            match Language::of(&source.path) {
                _ if &source.path[folder.len()..] == "conftest.py"
                    || source.path.ends_with("_test.go") =>
                {
                    folders.push((folder, cause));
                }
                // Each of these is a program of its own.
                Language::Compiled
                    if homes.contains(&file)
                        && folder.ends_with("tests/")
                        && !folder.contains("src/") => {}
                Language::Python | Language::JavaScript if is_known_use => {}
                _ => folders.push(("", cause)),
            }
            open.extend(source.importers.iter().map(|&importer| (Some(importer as usize), cause)));
        }
        (files, folders)
    }
}
