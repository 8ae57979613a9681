//! What a collector saw, before the sources are looked at.

use std::collections::BTreeSet;

use failfirst_core::identity::rows_for;
use failfirst_core::{Catalog, Matrix};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

/// Who ran some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// The test at this position of the listing.
    Test(usize),
    /// This file, while it was being imported.
    Import(u32),
    /// A cached function, whenever it had to compute a value.
    Cache(u64),
    /// The runner, for all tests.
    Everyone,
}

impl Owner {
    /// The cached function of this name in this file.
    pub fn cache(path: &str, name: &str) -> Self {
        Self::Cache(xxh3_64(format!("{path}:{name}").as_bytes()))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct File {
    /// The first and last line of each function, run or not.
    pub(crate) functions: BTreeSet<(u32, u32)>,
    pub(crate) is_loaded_by_name: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(crate) points: Vec<u32>,
    /// Whether it also ran code that could not be followed.
    pub(crate) is_opaque: bool,
    /// Whether the code has changed since.
    pub(crate) is_stale: bool,
}

/// The lines that ran and the files that were read, by whom.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(crate) files: IndexMap<String, File, RandomState>,
    /// A file and a line of it; or 0, for all of it.
    pub(crate) points: IndexSet<(u32, u32), RandomState>,
    pub(crate) rows: IndexMap<Owner, Row, RandomState>,
}

impl Trace {
    /// The number of a file, whose path is relative to the project's root unless it lies outside.
    pub fn file(&mut self, path: &str) -> u32 {
        self.files
            .get_index_of(path)
            .unwrap_or_else(|| self.files.insert_full(path.into(), File::default()).0)
            as u32
    }

    /// Notes the first and last line of a function.
    pub fn function(&mut self, file: u32, first: u32, last: u32) {
        self.files[file as usize].functions.insert((first, last));
    }

    /// Notes that a module was loaded other than by an `import` in the project, so that there is no
    /// telling who uses it.
    pub fn loaded_by_name(&mut self, file: u32) {
        self.files[file as usize].is_loaded_by_name = true;
    }

    /// The number of a line. Line 0 is the whole file, as when it is read as data.
    pub fn point(&mut self, file: u32, line: u32) -> u32 {
        self.points.insert_full((file, line)).0 as u32
    }

    /// Adds points to those of an owner. With `is_opaque`, it also ran what could not be followed.
    pub fn add(&mut self, owner: Owner, points: impl IntoIterator<Item = u32>, is_opaque: bool) {
        let row = self.rows.entry(owner).or_default();
        row.points.extend(points);
        row.is_opaque |= is_opaque;
    }

    /// Keeps the rows of only some tests.
    pub fn keep_tests(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.rows.retain(|owner, _| !matches!(*owner, Owner::Test(test) if !is_kept(test)));
    }

    /// How many tests it has.
    pub fn tests(&self) -> usize {
        self.rows.keys().filter(|owner| matches!(owner, Owner::Test(_))).count()
    }

    /// The files that ran what could not be followed as they were imported.
    pub fn opaque_imports(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(|(owner, row)| match *owner {
            Owner::Import(file) if row.is_opaque => Some(&**self.files.get_index(file as usize)?.0),
            _ => None,
        })
    }

    /// Its files.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Adds the elements of a matrix that are lines, such as `src/cart.c:12`, of files that `exists` accepts.
    pub fn add_matrix(
        &mut self,
        matrix: &Matrix,
        tests: &Catalog,
        mut exists: impl FnMut(&str) -> bool,
    ) {
        let mut previous = ("", false);
        let point = |element| {
            let (path, line) = matrix.elements.name(element).rsplit_once(':')?;
            let line = line.parse().ok()?;
            if path != previous.0 {
                previous = (path, self.files.contains_key(path) || exists(path));
            }
            let file = previous.1.then(|| self.file(path))?;
            Some(self.point(file, line))
        };
        let points: Vec<Option<u32>> = (0..matrix.elements.len() as u32).map(point).collect();
        if points.iter().all(Option::is_none) {
            return;
        }
        for (test, row) in rows_for(&matrix.tests, tests).into_iter().enumerate() {
            if let Some(row) = row {
                self.add(
                    Owner::Test(test),
                    matrix.row(row).filter_map(|element| points[element as usize]),
                    matrix.partial,
                );
            }
        }
    }
}
