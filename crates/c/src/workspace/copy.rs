//! Copies the user's project, so that nothing in the copy leads back to it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3Default;

use super::mirror::write_like;
use super::{Folders, Setup, stand_ins};
use crate::Error;

/// Of the project, which every worker has a copy of.
const MOST_BYTES: u64 = 2 << 30;
const MOST_FILES: usize = 200_000;

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.+/".contains(&byte) || byte >= 0x80
}

/// `text` with the project's paths turned into the copy's and, if asked, compilers' into their stand-ins'.
pub(super) fn relocated(
    text: &[u8],
    root: &Path,
    folders: &Folders,
    with_compilers: bool,
) -> io::Result<Vec<u8>> {
    let (root, mut out, mut done) = (root.as_os_str().as_bytes(), Vec::new(), 0);
    for start in memchr::memchr_iter(b'/', text) {
        let (before, rest) = text.split_at(start);
        // An option such as `-I` may stand right before a path.
        let word = &before[before.len()
            - before.iter().rev().take(12).take_while(|&&byte| is_in_name(byte)).count()..];
        let is_option =
            word.first() == Some(&b'-') && word[1..].iter().all(u8::is_ascii_alphabetic);
        if start < done
            || !(word.is_empty() && !matches!(before.last(), Some(b')' | b'}')) || is_option)
        {
            continue;
        }
        let path = Path::new(OsStr::from_bytes(
            &rest[..rest.iter().take_while(|&&byte| is_in_name(byte)).count()],
        ));
        let (length, new) = if rest.starts_with(root)
            && rest.get(root.len()).is_none_or(|&next| next == b'/' || !is_in_name(next))
        {
            (root.len(), folders.project(0))
        } else if with_compilers && stand_ins::is_compiler(path) {
            (path.as_os_str().len(), stand_ins::for_path(folders, path)?)
        } else {
            continue;
        };
        out.extend([&text[done..start], new.as_os_str().as_bytes()].concat());
        done = start + length;
    }
    out.extend(&text[done..]);
    Ok(out)
}

fn is_for_building(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.contains("makefile")
        || [".mk", ".make", ".cmake", ".ninja", ".sh", "link.txt", "cmakecache.txt", "libtool"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// Where a link in the copy is to point.
fn link_target(link: &Path, root: &Path, folders: &Folders) -> io::Result<PathBuf> {
    let (written, mut target) = (fs::read_link(link)?, PathBuf::new());
    for part in link.parent().unwrap_or(root).join(&written).components() {
        if part == Component::ParentDir { _ = target.pop() } else { target.push(part) }
    }
    Ok(match target.strip_prefix(root) {
        Ok(_) if written.is_relative() => written,
        Ok(inside) => folders.project(0).join(inside),
        Err(_) => target,
    })
}

/// Returns a hash of all that was copied.
pub(super) fn copy_project(setup: &Setup, folders: &Folders) -> Result<u64, Error> {
    let root = &setup.root;
    let is_wanted = |entry: &walkdir::DirEntry| {
        let path = entry.path();
        let is_cache = entry.file_type().is_dir()
            && path.join("CACHEDIR.TAG").exists()
            && !setup.folder.starts_with(path);
        let is_ours = path == folders.scratch() || setup.own_files.iter().any(|own| own == path);
        entry.depth() == 0
            || !(is_cache
                || is_ours
                || matches!(entry.file_name().to_str(), Some(".git" | ".failfirst")))
    };
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = entry.map_err(io::Error::from)?;
        let metadata = entry.path().symlink_metadata()?;
        bytes += metadata.len();
        entries.push((entry.into_path(), metadata));
        if (bytes > MOST_BYTES || entries.len() > MOST_FILES) && !setup.is_unlimited {
            return Err(Error::TooLarge(root.clone()));
        }
    }
    let mut hash = Xxh3Default::new();
    for (path, metadata) in entries {
        let name = path.strip_prefix(root).unwrap_or(&path);
        let copy = folders.project(0).join(name);
        let is_named = setup.sources.iter().any(|source| Path::new(source) == name);
        if metadata.is_dir() {
            fs::create_dir_all(copy)?;
        } else if metadata.is_symlink() {
            std::os::unix::fs::symlink(link_target(&path, root, folders)?, copy)?;
        } else if metadata.is_file() {
            let named = |error: io::Error| {
                io::Error::new(error.kind(), format!("cannot copy {}: {error}", path.display()))
            };
            let mut content = fs::read(&path).map_err(named)?;
            [name.as_os_str().as_bytes(), &content.len().to_le_bytes(), &content]
                .into_iter()
                .for_each(|part| hash.update(part));
            if !is_named && memchr::memchr(0, &content).is_none() {
                content = relocated(&content, root, folders, is_for_building(name))?;
            }
            write_like(&copy, &content, &metadata)?;
            // So that what was built before is built again.
            if is_named || name.extension() == Some("c".as_ref()) {
                touch(&copy)?;
            }
        }
    }
    Ok(hash.digest())
}

pub(super) fn touch(path: &Path) -> io::Result<()> {
    fs::File::open(path)?.set_modified(std::time::SystemTime::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_into_the_project_are_moved() {
        let text = "/src -I/src/a x=\"/src\" /srcs lib/src $(TOP)/src ../src /src.old /a/src";
        let moved =
            relocated(text.as_bytes(), "/src".as_ref(), &Folders::new("/t".into()), false).unwrap();
        let moved = String::from_utf8(moved).unwrap().replace("/t/worker-000/files/project", "@");
        assert_eq!(moved, "@ -I@/a x=\"@\" /srcs lib/src $(TOP)/src ../src /src.old /a/src");
    }
}
