//! Which tests the edits since a recording can affect.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::edit::{Edit, hunks};
use crate::map::{has_any, has_any_of, merged};
use crate::source::line_hashes;
use crate::tree::Patch;
use crate::users::Doubt;
use crate::{Map, Read, Tree, is_configuration};

/// How a test is tied to a changed file, from the weakest tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tie {
    /// It may use a definition in the file, or something that was made while importing.
    Imports,
    /// It may get from a cache what changed code made for another test.
    Borrows,
    /// It is written in the file.
    Lives,
    /// It runs a changed function, or reads the file.
    Runs,
}

/// The edits since a map was recorded, and the tests that they can affect.
#[derive(Debug)]
pub struct Reach<'a> {
    pub(crate) map: &'a Map,
    pub(crate) patch: Patch,
    pub(crate) edits: Vec<Edit>,
    /// For each of the map's tests, its strongest tie, with the file.
    pub(crate) ties: Vec<Option<(Tie, usize)>>,
}

impl<'a> Reach<'a> {
    /// Compares a map with the files of `tree`, which `read` gives.
    pub fn new(map: &'a Map, tree: &Tree, read: Read<'_>) -> Self {
        let patch = tree.since(&map.tree);
        let edits_of = |(path, version): &(String, Option<u64>)| {
            let Some((file, source)) = map.source(path).map(|file| (file, &map.sources[file]))
            else {
                return Vec::new();
            };
            let mut edits = vec![Edit::of_whole(file, source, *version)];
            edits.retain(|edit| !edit.scope.is_empty());
            if source.is_code {
                let text = version.and_then(|_| read(path));
                let (lines, hashes) = text
                    .as_deref()
                    .map_or_default(|text| (text.lines().collect::<Vec<_>>(), line_hashes(text)));
                edits.extend(
                    hunks(&source.lines, &hashes)
                        .iter()
                        .map(|hunk| Edit::of_hunk(file, source, hunk, &lines, &hashes)),
                );
                // Even an empty file makes a package.
                edits.extend(
                    text.is_none()
                        .then(|| Edit { is_static: true, ..Edit::of_whole(file, source, None) }),
                );
            }
            edits
        };
        let edits = patch.par_iter().flat_map_iter(edits_of).collect();
        let mut reach = Self { map, patch, edits, ties: vec![None; map.tests.len()] };
        if !reach.edits.is_empty() {
            reach.tie_tests();
        }
        reach
    }

    /// Whether the map tells which tests a change to this file affects.
    pub(crate) fn accounts_for(&self, path: &str) -> bool {
        self.map.source(path).is_some() && !is_configuration(path)
    }

    fn tie(&mut self, test: usize, tie: Tie, file: usize) {
        self.ties[test] = self.ties[test].max(Some((tie, file)));
    }

    fn tie_tests(&mut self) {
        let map = self.map;
        let edited: BTreeSet<usize> = self.edits.iter().map(|edit| edit.file).collect();
        let scopes = merged(self.edits.iter().map(|edit| edit.scope.clone()));
        let runs = |test: usize| {
            let row = &map.rows[test];
            let edit = has_any_of(row, &scopes)
                .then(|| self.edits.iter().find(|edit| has_any(row, &edit.scope)));
            Some((Tie::Runs, edit.flatten()?.file))
        };
        self.ties = (0..map.tests.len()).into_par_iter().map(runs).collect();
        self.tie_borrowers();

        let homes = map.homes();
        let users = map.users(&homes, self.doubts());
        for (test, ((_, file), cause)) in homes.into_iter().zip(users).enumerate() {
            if let Some(file) = file.filter(|file| edited.contains(file)) {
                self.tie(test, Tie::Lives, file);
            }
            if let Some(cause) = cause {
                self.tie(test, Tie::Imports, cause);
            }
        }
    }

    /// What borrows from one cache may in turn fill another.
    fn tie_borrowers(&mut self) {
        let map = self.map;
        let (mut open, mut fills): (Vec<_>, Vec<_>) = (map.loans.iter().collect(), Vec::new());
        // Each one's row, the changed file, and whether it is a fill and not a test.
        let tied = self
            .ties
            .iter()
            .zip(map.rows.iter())
            .filter_map(|(tie, row)| Some((row, tie.as_ref()?.1, false)));
        let mut lenders: Vec<(&[u32], usize, bool)> = tied.collect();
        for (_, row) in &map.fills {
            match self.edits.iter().find(|edit| has_any(row, &edit.scope)) {
                Some(edit) => lenders.push((row, edit.file, true)),
                None => fills.push(&row[..]),
            }
        }
        while let Some((lender, cause, is_fill)) = lenders.pop().filter(|_| !open.is_empty()) {
            for loan in open.extract_if(.., |loan| {
                (is_fill || !loan.is_watched) && has_any(lender, &loan.filling)
            }) {
                let borrows =
                    |row: &[u32]| has_any_of(row, &loan.reading) && !has_any_of(row, &loan.owning);
                lenders
                    .extend(fills.extract_if(.., |row| borrows(row)).map(|row| (row, cause, true)));
                for (tie, row) in self.ties.iter_mut().zip(map.rows.iter()) {
                    if tie.is_none() && borrows(row) {
                        *tie = Some((Tie::Borrows, cause));
                        lenders.push((row, cause, false));
                    }
                }
            }
        }
    }

    /// The files that are edited outside any function, and those that run an edit as they load.
    fn doubts(&self) -> Vec<Doubt> {
        let edited = self.edits.iter().filter(|edit| edit.is_static);
        let loaded = self.map.loads.iter().filter_map(|(file, row)| {
            let edit = self.edits.iter().find(|edit| has_any(row, &edit.scope))?;
            Some((file.map(|file| file as usize), edit.file))
        });
        edited.map(|edit| (Some(edit.file), edit.file)).chain(loaded).collect()
    }
}
