//! Makes one folder like another again, at the cost of what has changed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::process::SPAWNING;

/// With the time and the permissions of another file.
pub(super) fn write_like(path: &Path, content: &[u8], other: &Metadata) -> io::Result<()> {
    let _no_child_gets_it = (other.mode() & 0o111 != 0).then(|| SPAWNING.write());
    let mut file = fs::File::create(path)?;
    file.write_all(content)?;
    file.set_permissions(other.permissions())?;
    file.set_modified(other.modified()?)
}

fn listing(folder: &Path) -> io::Result<BTreeMap<OsString, Metadata>> {
    fs::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?))))
        .collect()
}

/// A test may have taken away our right to a folder.
fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755))
}

fn remove(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    open_up(path)?;
    listing(path)?.iter().try_for_each(|(name, inner)| remove(&path.join(name), inner))?;
    fs::remove_dir(path)
}

pub(super) struct Mirror<'a> {
    /// What is done to the content of a file or a link on its way.
    pub(super) adapt: &'a dyn Fn(Vec<u8>) -> Vec<u8>,
    /// Whether to look into folders that are there on both sides.
    pub(super) is_deep: bool,
}

impl Mirror<'_> {
    pub(super) fn run(&self, model: &Path, copy: &Path) -> io::Result<()> {
        fs::create_dir_all(copy)?;
        open_up(copy)?;
        let mut present = listing(copy)?;
        for (name, wanted) in listing(model)? {
            let (model, copy) = (model.join(&name), copy.join(&name));
            let target = || {
                Ok::<_, io::Error>(PathBuf::from(OsString::from_vec((self.adapt)(
                    fs::read_link(&model)?.into_os_string().into_vec(),
                ))))
            };
            let facts = |file: &Metadata| (file.mode(), file.len(), file.modified().ok());
            let is_alike = match present.remove(&name) {
                Some(found)
                    if found.is_dir() && wanted.is_dir()
                        || found.is_file() && facts(&found) == facts(&wanted) =>
                {
                    true
                }
                Some(found)
                    if found.is_symlink()
                        && wanted.is_symlink()
                        && fs::read_link(&copy)? == target()? =>
                {
                    true
                }
                Some(found) => remove(&copy, &found).map(|()| false)?,
                None => false,
            };
            if wanted.is_dir() && (self.is_deep || !is_alike) {
                self.run(&model, &copy)?;
            } else if wanted.is_symlink() && !is_alike {
                std::os::unix::fs::symlink(target()?, &copy)?;
            } else if wanted.is_file() && !is_alike {
                write_like(&copy, &(self.adapt)(fs::read(&model)?), &wanted)?;
            }
        }
        present.iter().try_for_each(|(name, extra)| remove(&copy.join(name), extra))
    }
}
