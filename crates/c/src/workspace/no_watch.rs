//! Other systems than Linux are not asked what has changed, and every folder is looked through.

use std::collections::BTreeSet;
use std::path::Path;

pub(super) enum Watch {}

impl Watch {
    pub(super) fn new() -> Option<Self> {
        None
    }

    pub(super) fn cover(self, _: &Path) -> Option<Self> {
        match self {}
    }

    pub(super) fn changed(&self) -> Option<BTreeSet<&Path>> {
        match *self {}
    }
}
