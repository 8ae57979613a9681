//! The layout of the scratch folder.

use std::path::{Path, PathBuf};

/// Each worker has a copy of the project. That of worker 0 is built, and the others are made from it.
#[derive(Clone, Debug)]
pub(crate) struct Folders(PathBuf);

/// All workers' folders have names of one length, so that one can be put for another even in a binary.
pub(super) const MOST_WORKERS: usize = 999;

impl Folders {
    pub(crate) fn new(scratch: PathBuf) -> Self {
        Self(scratch)
    }

    pub(super) fn scratch(&self) -> &Path {
        &self.0
    }

    pub(crate) fn job(&self) -> PathBuf {
        self.0.join("job.json")
    }

    /// What the stand-ins leave.
    pub(crate) fn units(&self) -> PathBuf {
        self.0.join("units")
    }

    pub(super) fn stand_ins(&self) -> PathBuf {
        self.0.join("compilers")
    }

    pub(super) fn worker(&self, worker: usize) -> PathBuf {
        self.0.join(format!("worker-{worker:03}"))
    }

    /// All that a test may write to, which is put back after it.
    pub(super) fn playground(&self, worker: usize) -> PathBuf {
        self.worker(worker).join("files")
    }

    pub(crate) fn project(&self, worker: usize) -> PathBuf {
        self.playground(worker).join("project")
    }

    pub(super) fn temporary(&self, worker: usize) -> PathBuf {
        self.playground(worker).join("tmp")
    }

    pub(crate) fn marks(&self, worker: usize) -> PathBuf {
        self.worker(worker).join("marks")
    }

    pub(crate) fn control(&self, worker: usize) -> PathBuf {
        self.worker(worker).join("control")
    }

    /// `bytes` with the paths of one worker turned into another's.
    pub(super) fn moved(&self, mut bytes: Vec<u8>, from: usize, to: usize) -> Vec<u8> {
        let [from, to] = [from, to].map(|worker| {
            let folder = Path::new(self.0.file_name().unwrap_or_default());
            Self(folder.into()).worker(worker).into_os_string().into_encoded_bytes()
        });
        for start in memchr::memmem::find_iter(&bytes, &from).collect::<Vec<_>>() {
            bytes[start..start + to.len()].copy_from_slice(&to);
        }
        bytes
    }
}
