//! Carries the tests that a new recording lacks over to it, by following the edits.

use failfirst_core::identity::join;
use failfirst_core::{Catalog, TestId};
use imara_diff::Hunk;

use crate::edit::hunks;
use crate::map::Standing;
use crate::source::line_hashes;
use crate::{Map, Owner, Reach, Read, Trace, Tree};

/// Where a line is now. A changed one goes to what replaced it.
fn follow(line: u32, hunks: &[Hunk]) -> u32 {
    match hunks[..hunks.partition_point(|hunk| hunk.before.start < line)].last() {
        None => line,
        Some(hunk) if line > hunk.before.end => line - hunk.before.end + hunk.after.end,
        Some(hunk) => (line - hunk.before.start + hunk.after.start).min(hunk.after.end).max(1),
    }
}

impl Map {
    /// The map of a new trace, with this one's other tests in it too. Those whose code has changed
    /// are kept for ordering, and marked stale. A test whose file has gone is dropped.
    #[must_use]
    pub fn followed_by(
        &self,
        mut trace: Trace,
        tests: &Catalog,
        tree: Tree,
        read: Read<'_>,
    ) -> Self {
        let mut all = tests.clone();
        self.carry(&mut trace, &mut all, &tree, read, &|_| true);
        Self { generation: self.generation + 1, ..Self::new(trace, &all, tree, read) }
    }

    /// Adds to the trace, and to `all` its tests, those that it lacks and that are wanted.
    pub(crate) fn carry(
        &self,
        trace: &mut Trace,
        all: &mut Catalog,
        tree: &Tree,
        read: Read<'_>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) {
        let is_there = |test: TestId| {
            let home = self.tests.name(test).home();
            tree.0.contains_key(home) || !self.tree.0.contains_key(home)
        };
        let numbers = self.tests.tests().zip(join(all, &self.tests).tests);
        let carried: Vec<_> = numbers
            .filter(|&(old, new)| {
                is_there(old)
                    && is_wanted(self.tests.id(old))
                    && !trace.rows.contains_key(&Owner::Test(new.index()))
            })
            .collect();
        if !carried.is_empty() {
            let reach = Reach::new(self, tree, read);
            let (files, points) = self.carry_sources(trace, tree, read);
            let moved = |row: &[u32]| {
                row.chunks(2)
                    .flat_map(|run| &points[run[0] as usize..run[1] as usize])
                    .flatten()
                    .copied()
                    .collect::<Vec<_>>()
            };
            for (old, new) in carried {
                let (owner, standing) = (Owner::Test(new.index()), self.standings[old.index()]);
                trace.add(owner, moved(&self.rows[old.index()]), standing == Standing::Opaque);
                trace.rows[&owner].is_stale =
                    standing == Standing::Stale || reach.ties[old.index()].is_some();
            }
            for (key, row) in &self.fills {
                trace.add(Owner::Cache(*key), moved(row), false);
            }
            for (file, row) in &self.loads {
                let owner = file
                    .map_or(Some(Owner::Everyone), |file| files[file as usize].map(Owner::Import));
                owner.into_iter().for_each(|owner| trace.add(owner, moved(row), false));
            }
        }
    }

    /// Adds the files that are still there. Returns their numbers, and each element's point.
    fn carry_sources(
        &self,
        trace: &mut Trace,
        tree: &Tree,
        read: Read<'_>,
    ) -> (Vec<Option<u32>>, Vec<Option<u32>>) {
        let (mut files, mut points) = (Vec::new(), Vec::new());
        for source in &self.sources {
            let is_new = !trace.files.contains_key(&source.path);
            let file = tree.0.contains_key(&source.path).then(|| trace.file(&source.path));
            let is_edited =
                source.is_code && tree.0.get(&source.path) != self.tree.0.get(&source.path);
            let edits = is_edited
                .then(|| read(&source.path))
                .flatten()
                .map_or_default(|text| hunks(&source.lines, &line_hashes(&text)));
            points.extend(
                source
                    .covered
                    .iter()
                    .map(|&line| file.map(|file| trace.point(file, follow(line, &edits)))),
            );
            files.push(file);
            let Some(file) = file else { continue };
            trace.files[file as usize].is_loaded_by_name |= source.is_loaded_by_name;
            // An edit within a function may have split it, so only those without one are kept.
            for &(first, last) in
                source.functions.iter().map(|function| &function.span).filter(|_| is_new)
            {
                if !edits.iter().any(|hunk| hunk.before.start < last && hunk.before.end >= first) {
                    trace.function(file, follow(first, &edits), follow(last, &edits));
                }
            }
        }
        (files, points)
    }
}
