//! One worker's copy of the built project. Every test starts from the files that the build left.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::copy::touch;
use super::mirror::Mirror;
use super::process::{self, Limits, Ran};
use super::watch::Watch;
use super::{Test, Workspace, stand_ins};
use crate::Error;

pub(crate) struct Sandbox<'a> {
    workspace: &'a Workspace<'a>,
    worker: usize,
    /// What the files are put back to.
    model: PathBuf,
    watch: Option<Watch>,
    control: File,
}

/// As the runtime reads it.
pub(super) fn control(mutant: u64, rounds: i64, limits: &Limits) -> Vec<u8> {
    let [files, memory] = [limits.file_megabytes, limits.memory_megabytes]
        .map(|megabytes| megabytes.map_or(u64::MAX, |megabytes| megabytes.saturating_mul(1 << 20)));
    [mutant, rounds.cast_unsigned(), files, memory].map(u64::to_ne_bytes).concat()
}

impl<'a> Sandbox<'a> {
    pub(super) fn new(workspace: &'a Workspace<'a>, worker: usize) -> io::Result<Self> {
        let folders = &workspace.folders;
        fs::create_dir_all(folders.marks(worker))?;
        for marks in fs::read_dir(folders.marks(0))? {
            let marks = marks?;
            fs::write(
                folders.marks(worker).join(marks.file_name()),
                vec![0; marks.metadata()?.len() as usize],
            )?;
        }
        fs::copy(folders.control(0), folders.control(worker))?;
        let control = File::options().read(true).write(true).open(folders.control(worker))?;
        let mut sandbox =
            Self { workspace, worker, model: folders.playground(0), watch: Watch::new(), control };
        sandbox.restore(true).map(|()| sandbox)
    }

    fn mirror(&self, model: &Path, copy: &Path, is_deep: bool) -> io::Result<()> {
        Mirror { adapt: &|bytes| self.workspace.folders.moved(bytes, 0, self.worker), is_deep }
            .run(model, copy)
    }

    fn restore(&mut self, is_all_in_doubt: bool) -> io::Result<()> {
        let playground = self.workspace.folders.playground(self.worker);
        match self.watch.as_ref().and_then(Watch::changed).filter(|_| !is_all_in_doubt) {
            Some(changed) if changed.is_empty() => return Ok(()),
            Some(changed) => changed.iter().try_for_each(|folder| {
                self.mirror(&self.model.join(folder), &playground.join(folder), false)
            })?,
            None => {
                self.mirror(&self.model, &playground, true)?;
                self.watch = self.watch.take().and_then(|watch| watch.cover(&playground));
            }
        }
        // Those changes were our own.
        self.watch.as_ref().map(Watch::changed);
        Ok(())
    }

    /// Paths in its output are as the first copy has them.
    pub(crate) fn run(&mut self, test: &Test, limits: &Limits) -> Result<Ran, Error> {
        // A build of its own has no runtime to limit it from the start.
        let needs_shell = self.model != self.workspace.folders.playground(0);
        let mut ran = self.workspace.run_test(test, self.worker, limits, needs_shell)?;
        ran.output = ran.output.map(|bytes| self.workspace.folders.moved(bytes, self.worker, 0));
        self.restore(false)?;
        Ok(ran)
    }

    /// For each of these units, the marks that have been set since the last call.
    pub(crate) fn take_marks(&self, keys: &[&str]) -> io::Result<Vec<Vec<u32>>> {
        let take = |key: &&str| {
            let path = self.workspace.folders.marks(self.worker).join(key);
            let marks = fs::read(&path)?;
            let set: Vec<u32> = memchr::memchr_iter(1, &marks).map(|mark| mark as u32).collect();
            if !set.is_empty() {
                File::options().write(true).open(path)?.write_all_at(&vec![0; marks.len()], 0)?;
            }
            Ok(set)
        };
        keys.iter().map(take).collect()
    }

    /// Tells the programs that start from now on which mutant to be, and their rounds and limits.
    pub(crate) fn command(&self, mutant: u64, rounds: i64, limits: &Limits) -> io::Result<()> {
        self.control.write_all_at(&control(mutant, rounds, limits), 0)
    }

    pub(crate) fn rounds_left(&self) -> io::Result<i64> {
        let mut bytes = [0; 8];
        self.control.read_exact_at(&mut bytes, 8).map(|()| i64::from_ne_bytes(bytes))
    }

    /// Builds with one file changed and, if that succeeds, does `work` with the result. `stale` are the
    /// files to compile again.
    pub(crate) fn with_edit<T>(
        &mut self,
        (file, content): (&str, &[u8]),
        stale: &[&str],
        limits: &Limits,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let (workspace, folders) = (self.workspace, &self.workspace.folders);
        let project = folders.project(self.worker);
        fs::remove_file(project.join(file))?;
        fs::write(project.join(file), content)?;
        stale.iter().try_for_each(|file| touch(&project.join(file)))?;
        let mut build = workspace.build_command(self.worker, limits);
        build.env(stand_ins::PLAIN, "1");
        let mut result = None;
        if process::run(build, limits, workspace.setup.stop)?.trouble().is_none() {
            self.model = folders.worker(self.worker).join("built");
            self.mirror(&folders.playground(self.worker), &self.model, true)?;
            self.restore(true)?;
            result = Some(work(self)?);
        }
        self.model = folders.playground(0);
        self.restore(true)?;
        Ok(result)
    }
}
