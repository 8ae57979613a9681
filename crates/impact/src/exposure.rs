//! How closely each test runs the edits, for ordering.

use failfirst_core::{Exposure, Impact, TestId};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Reach;
use crate::edit::Edit;
use crate::map::{Standing, has_any};
use crate::reach::Tie;

/// Of more edits than this, the others count only by the tests that they reach.
const MOST_EDITS: usize = 64;

/// The chance that a test fails on a bug, beside that of one which runs the faulty line.
const IN_FUNCTION: f32 = 0.03;
const IN_FILE: f32 = 0.1;
const IMPORTS: f32 = 0.03;
const OPAQUE: f32 = 0.03;
const UNKNOWN: f32 = 0.2;
const UNRELATED: f32 = 0.001;
/// What an edit counts if it is in no file of the change under test, having been made before.
const OLDER: f32 = 0.03;

impl Reach<'_> {
    /// The impact on tests, given as their rows in the map; `None` if the edits reach no test.
    /// `is_fresh` says whether a file is part of the change under test.
    pub fn impact(
        &self,
        rows: &[Option<TestId>],
        is_fresh: &dyn Fn(&str) -> bool,
        is_idle: &dyn Fn(&str) -> bool,
    ) -> Option<Impact> {
        let map = self.map;
        let weights: Vec<f32> = map
            .sources
            .iter()
            .map(|source| if is_fresh(&source.path) { 1.0 } else { OLDER })
            .collect();
        let mut edits: Vec<&Edit> =
            self.edits.iter().filter(|edit| !edit.scope.is_empty()).collect();
        edits.sort_by(|one, other| {
            weights[other.file]
                .total_cmp(&weights[one.file])
                .then(one.is_static.cmp(&other.is_static))
        });
        edits.truncate(MOST_EDITS);
        let is_unknown =
            |(path, _): &(String, _)| is_fresh(path) && !is_idle(path) && !self.accounts_for(path);
        let floor = if self.patch.iter().any(is_unknown) { IMPORTS } else { UNRELATED };

        let of_test = |row: &Option<TestId>| {
            let Some(row) = row.map(TestId::index) else { return (UNKNOWN, Vec::new()) };
            let floor = if map.standings[row] == Standing::Whole { floor } else { OPAQUE };
            let Some((tie, file)) = self.ties[row] else { return (floor, Vec::new()) };
            let exposure = |(edit, number): (&&Edit, u32)| {
                let row = &map.rows[row];
                let strength = match has_any(row, &edit.scope).then(|| has_any(row, &edit.lines))? {
                    true => 1.0,
                    false if edit.is_static => IN_FILE,
                    false => IN_FUNCTION,
                };
                Some(Exposure {
                    edit: number,
                    strength: strength * weights[edit.file],
                    path: path_through(row, edit),
                })
            };
            let tie = if tie == Tie::Lives { IN_FILE } else { IMPORTS / 3.0 };
            (floor.max(tie * weights[file]), edits.iter().zip(0..).filter_map(exposure).collect())
        };
        let (floors, exposures) = rows.par_iter().map(of_test).unzip();
        let size = |row: &Option<TestId>| {
            row.map_or(0, |row| map.rows[row.index()].chunks(2).map(|run| run[1] - run[0]).sum())
        };
        let files = edits.iter().map(|edit| map.sources[edit.file].path.clone()).collect();
        let is_reached = rows.iter().flatten().any(|row| {
            self.ties[row.index()].is_some() || map.standings[row.index()] != Standing::Whole
        });
        (is_reached && !self.edits.is_empty()).then(|| Impact {
            files,
            floors,
            exposures,
            sizes: rows.par_iter().map(size).collect(),
        })
    }
}

/// A hash of the lines that a row has within an edit's scope.
fn path_through(row: &[u32], edit: &Edit) -> u64 {
    let [first, last] = [edit.scope.start, edit.scope.end - 1]
        .map(|element| row.partition_point(|&bound| bound <= element));
    row[first..last].iter().fold(edit.key ^ (first % 2) as u64, |hash, bound| {
        xxh3_64_with_seed(&bound.to_le_bytes(), hash)
    })
}
