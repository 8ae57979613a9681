//! Scripts that take the place of the user's compilers.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex_lite::Regex;

use super::{Folders, quoted};
use crate::compiler::{AS_COMPILER, LENIENT};

/// While this variable is set, a stand-in only turns the warnings off.
pub(super) const PLAIN: &str = "FAILFIRST_PLAIN_BUILD";

pub(super) fn is_compiler(path: &Path) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.+-)?(cc|gcc|clang)(-[0-9.]+)?$").expect("the pattern is sound")
    });
    let is_program =
        |found: fs::Metadata| found.is_file() && found.permissions().mode() & 0o111 != 0;
    path.file_name().is_some_and(|name| NAME.is_match(&name.to_string_lossy()))
        && path.metadata().is_ok_and(is_program)
}

fn write(folders: &Folders, script: &Path, compiler: &Path) -> io::Result<()> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let [search_path, own, scratch, compiler] =
        [Path::new(&search_path), &std::env::current_exe()?, folders.scratch(), compiler]
            .map(|path| quoted(&path.to_string_lossy()));
    // With the first search path again, a wrapper such as ccache finds the real compiler and not us.
    let text = format!(
        "#!/bin/sh\nexport PATH={search_path}\n[ -z \"${PLAIN}\" ] || exec {compiler} \"$@\" {}\nexec {own} {AS_COMPILER} {scratch} {compiler} \"$@\"\n",
        LENIENT.join(" ")
    );
    fs::create_dir_all(script.parent().unwrap_or(script))?;
    fs::write(script, text)?;
    fs::set_permissions(script, fs::Permissions::from_mode(0o755))
}

/// For a compiler that is called by its whole path.
pub(super) fn for_path(folders: &Folders, compiler: &Path) -> io::Result<PathBuf> {
    let script =
        folders.stand_ins().join("by-path").join(compiler.strip_prefix("/").unwrap_or(compiler));
    if script.exists() { Ok(script) } else { write(folders, &script, compiler).map(|()| script) }
}

/// A search path on which each compiler's stand-in comes first.
pub(super) fn search_path(folders: &Folders) -> io::Result<OsString> {
    let known: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let programs = known
        .iter()
        .rev()
        .filter(|folder| folder.is_absolute())
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    for program in programs.filter(|program| is_compiler(&program.path())) {
        write(folders, &folders.stand_ins().join(program.file_name()), &program.path())?;
    }
    std::env::join_paths([folders.stand_ins()].into_iter().chain(known)).map_err(io::Error::other)
}
