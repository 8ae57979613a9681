//! Files of commands: shell lines, and a compilation database.

use std::path::PathBuf;

use serde::Deserialize;

use crate::lists::{refuse_reports, repeated};
use crate::{FormatError, Input};

/// Reads shell commands, one a line. A backslash at the end goes on in the next line, and `#` starts a comment.
pub fn read_commands(input: Input) -> Result<Vec<String>, FormatError> {
    let file = refuse_reports(&input, "a list of commands")?;
    let (text, mut commands, mut open) =
        (input.into_text()?, indexmap::IndexSet::<String>::new(), String::new());
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r']).chain([""])) {
        if open.is_empty() && line.trim_start().starts_with('#') {
            continue;
        }
        open += line.trim_end();
        if open.ends_with('\\') {
            open.pop();
        } else if let command = std::mem::take(&mut open).trim()
            && !command.is_empty()
            && !commands.insert(command.into())
        {
            return Err(repeated(&file, number, command));
        }
    }
    if commands.is_empty() {
        return Err(
            FormatError::new(&file, "it lists no tests").help("write one shell command a line")
        );
    }
    Ok(commands.into_iter().collect())
}

/// Reads the files that a `compile_commands.json` compiles.
pub fn read_compiled_files(input: Input) -> Result<Vec<PathBuf>, FormatError> {
    #[derive(Deserialize)]
    struct Entry {
        directory: PathBuf,
        file: PathBuf,
    }
    let file = input.name().to_owned();
    let entries: Vec<Entry> = serde_json::from_str(&input.into_text()?).map_err(|error| {
        FormatError::new(&file, format!("this is no compilation database: {error}"))
    })?;
    Ok(entries.into_iter().map(|entry| entry.directory.join(entry.file)).collect())
}
