//! Learns from Linux which folders a test has written to, so that a large project costs no more than a small one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nix::sys::inotify::{AddWatchFlags as Flag, InitFlags, Inotify, WatchDescriptor};

pub(super) struct Watch {
    events: Inotify,
    folders: foldhash::HashMap<WatchDescriptor, PathBuf>,
}

impl Watch {
    /// There is none if the system has run out of them.
    pub(super) fn new() -> Option<Self> {
        let events = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
        Some(Self { events, folders: foldhash::HashMap::default() })
    }

    /// Takes in the folders that are there now.
    pub(super) fn cover(mut self, top: &Path) -> Option<Self> {
        let writing = Flag::IN_MODIFY
            | Flag::IN_ATTRIB
            | Flag::IN_CLOSE_WRITE
            | Flag::IN_CREATE
            | Flag::IN_DELETE
            | Flag::IN_MOVE;
        self.folders.clear();
        for folder in
            walkdir::WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_type().is_dir())
        {
            let folder = folder.ok()?.into_path();
            let watched = self
                .events
                .add_watch(&folder, writing | Flag::IN_DELETE_SELF | Flag::IN_MOVE_SELF)
                .ok()?;
            self.folders.insert(watched, folder.strip_prefix(top).ok()?.into());
        }
        Some(self)
    }

    /// The folders whose files have changed since the last call, unless folders themselves have.
    pub(super) fn changed(&self) -> Option<BTreeSet<&Path>> {
        let is_sweeping =
            Flag::IN_ISDIR | Flag::IN_Q_OVERFLOW | Flag::IN_DELETE_SELF | Flag::IN_MOVE_SELF;
        let events: Vec<_> =
            std::iter::from_fn(|| self.events.read_events().ok()).flatten().collect();
        events
            .iter()
            .map(|event| {
                self.folders
                    .get(&event.wd)
                    .filter(|_| !event.mask.intersects(is_sweeping))
                    .map(AsRef::as_ref)
            })
            .collect()
    }
}
