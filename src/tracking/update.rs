//! Brings the map and the ledger up to date with a run.

use std::collections::BTreeSet;

use failfirst_core::forecast::is_source_file;
use failfirst_core::identity::rows_for;
use failfirst_core::words::{counted, grouped};
use failfirst_core::{Catalog, Matrix, Outcome, TestResult};
use failfirst_impact::{Ledger, Map, Owner, Reach, Shadow, Trace, is_configuration};
use failfirst_runners::checkout::Snapshot;
use failfirst_store::{StoreError, Writer};

use super::{LEDGER, MAP, Surroundings, Survey, environment, reader};
use crate::project::Project;
use crate::ui::{self, Ui};

/// What a run, or a recording of reports, has to add.
pub(crate) struct Update<'a> {
    pub(crate) tests: &'a Catalog,
    /// Oldest first, with tests numbered as in `tests`.
    pub(crate) results: &'a [TestResult],
    pub(crate) trace: Option<Trace>,
    /// The files before the run and after it.
    pub(crate) snapshots: [Snapshot; 2],
    /// Of those before.
    pub(crate) survey: Option<&'a Survey<'a>>,
    pub(crate) surroundings: Surroundings<'a>,
    pub(crate) shadow: Option<Shadow>,
    /// Files that failfirst was asked to write or to read.
    pub(crate) own_files: Vec<String>,
}

/// Whether a matrix looks as if it is about the lines of this project.
pub(crate) fn names_files(matrix: &Matrix, project: &Project) -> bool {
    let elements = (0..matrix.elements.len() as u32).step_by(matrix.elements.len() / 100 + 1);
    elements
        .filter_map(|element| matrix.elements.name(element).rsplit_once(':'))
        .any(|(path, _)| project.root.join(path).is_file())
}

/// The lines of the project's own files in these matrices; `None` if there are none.
pub(crate) fn trace_of_reports<'a>(
    matrices: impl Iterator<Item = &'a Matrix>,
    tests: &Catalog,
    snapshot: &Snapshot,
) -> Option<Trace> {
    let (mut trace, files) = (Trace::default(), &snapshot.tree.0);
    matrices.for_each(|matrix| trace.add_matrix(matrix, tests, |path| files.contains_key(path)));
    // A report leaves out what only ran on import, and the chain of imports must be whole.
    let is_python = |path: &str| path.rsplit('.').next() == Some("py");
    if trace.paths().any(is_python) {
        for path in files.keys().filter(|path| is_python(path)) {
            let file = trace.file(path);
            trace.add(Owner::Import(file), [], false);
        }
    }
    (trace.tests() > 0).then_some(trace)
}

impl Update<'_> {
    pub(crate) fn apply(
        mut self,
        writer: &mut Writer<'_>,
        project: &Project,
        ui: Ui,
    ) -> Result<(), StoreError> {
        let (read, mut ledger) =
            (reader(&project.root), writer.document::<Ledger>(LEDGER)?.unwrap_or_default());
        let [before, after] = &mut self.snapshots;
        let edited: BTreeSet<String> =
            after.tree.since(&before.tree).into_iter().map(|(path, _)| path).collect();
        let is_output = |path: &&String| {
            after.untracked.contains(*path) && !is_source_file(path) && !is_configuration(path)
        };
        ledger.outputs.extend(
            edited
                .iter()
                .chain(&self.own_files)
                .filter(|path| {
                    is_output(path)
                        || !after.tree.0.contains_key(*path) && self.own_files.contains(path)
                })
                .cloned(),
        );
        ledger
            .outputs
            .retain(|path| after.untracked.contains(path) || !after.tree.0.contains_key(path));
        self.shadow.take().into_iter().for_each(|shadow| ledger.add_shadow(shadow));

        let spoilt = self.trace.iter().flat_map(Trace::paths).find(|path| {
            is_source_file(path) && edited.contains(*path) && before.tree.0.contains_key(*path)
        });
        if let Some(path) = spoilt {
            ui::warn(format!(
                "no coverage was recorded, because {path} changed while the tests ran"
            ));
            self.trace = None;
        }
        if let Some(trace) = self.trace.take() {
            let count = trace.tests();
            let starter = trace.opaque_imports().next();
            let starter = starter.map(|path| format!(" ({path} starts one as it is imported)"));
            // What the run itself made, such as a lock file, was in force from its start.
            let made =
                after.tree.0.iter().filter(|(path, _)| {
                    is_configuration(path) && !before.tree.0.contains_key(*path)
                });
            before
                .tree
                .0
                .extend(made.map(|(path, version)| (path.clone(), *version)).collect::<Vec<_>>());
            [&mut *before, &mut *after]
                .into_iter()
                .for_each(|snapshot| snapshot.add(&project.root, trace.paths()));
            let old = writer.document::<Map>(MAP)?.unwrap_or_default();
            let map = old.followed_by(trace, self.tests, after.tree.clone(), &read);
            ledger.follow(&old, &map);
            let reaches = [before, after].map(|snapshot| Reach::new(&map, &snapshot.tree, &read));
            self.note(&mut ledger, &map, reaches.each_ref(), project);
            writer.put_document(MAP, &map)?;
            let opaque = Some(map.opaque_tests()).filter(|&tests| tests > 0).map(|tests| {
                let (tests, starter) = (grouped(tests), starter.unwrap_or_default());
                format!("; {tests} may depend on any file, through other programs{starter}")
            });
            ui.note(format!(
                "recorded the coverage of {} in {}{}",
                counted(count, "test"),
                counted(map.paths().count(), "file"),
                opaque.unwrap_or_default()
            ));
        } else if let Some(Survey { tracked, reach, .. }) = self.survey {
            let later = (!edited.is_empty()).then(|| Reach::new(&tracked.map, &after.tree, &read));
            self.note(&mut ledger, &tracked.map, [reach, later.as_ref().unwrap_or(reach)], project);
        } else {
            return Ok(());
        }
        writer.put_document(LEDGER, &ledger)
    }

    fn note(&self, ledger: &mut Ledger, map: &Map, reaches: [&Reach<'_>; 2], project: &Project) {
        let rows = rows_for(&map.tests, self.tests);
        let verdicts = self.results.iter().filter_map(|result| {
            Some((rows[result.test.index()]?, result.outcome == Outcome::Passed))
        });
        ledger.note(reaches, &environment(map, &project.settings, self.surroundings), verdicts);
    }
}
