//! Undoes what the tool that started failfirst did to the user's environment.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

/// All that a Python environment has in its folder of programs when only failfirst is installed.
const BARE_PROGRAMS: [&str; 5] = ["activate", "deactivate", "failfirst", "pydoc", "python"];

/// `uvx` puts an environment with nothing but failfirst ahead on the `PATH`, where its Python would
/// be taken for the user's. If so, this is the `PATH` with that one last.
pub(crate) fn users_path() -> Option<OsString> {
    env::var_os("UV")?;
    let mut folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH")?).collect();
    let (programs, environment) =
        folders.first().and_then(|first| Some((first, first.parent()?)))?;
    let is_active = env::var_os("VIRTUAL_ENV").is_some_and(|active| active == environment);
    let is_bare = fs::read_dir(programs).ok()?.flatten().all(|program| {
        BARE_PROGRAMS.iter().any(|name| program.file_name().to_string_lossy().starts_with(name))
    });
    (is_bare && !is_active && environment.join("pyvenv.cfg").is_file()).then_some(())?;
    folders.rotate_left(1);
    env::join_paths(folders).ok()
}
