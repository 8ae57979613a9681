//! What the compiler's preprocessor made of a file, with each token traced back to the user's text.

mod lex;
mod macros;
mod trace;

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::lex::{Class, Lexed, Token, lex, line_starts};

/// A token's bytes in one of the [`Files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Spot {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Spot {
    fn of(file: u32, token: &Token<'_>) -> Self {
        Self { file, start: token.start, end: token.end }
    }
}

/// Where a token comes from. One of a system header has no `file`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// The file whose code it is part of.
    pub(crate) file: Option<u32>,
    /// The byte there to show for it: its own, or that of the macro whose body has it.
    pub(crate) shown: u32,
    /// The bytes there of the outermost macro call that gave it, or else its own.
    pub(crate) call: (u32, u32),
    /// Where the user wrote it, which may be in a `#define`.
    pub(crate) written: Option<Spot>,
    pub(crate) is_from_macro: bool,
    /// Whether it is from the body of a macro that is not the user's.
    pub(crate) is_system: bool,
}

/// A line and a column in characters, both from 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.line, self.column)
    }
}

/// A file of the user's project.
#[derive(Debug)]
pub struct Source {
    /// Its path from the root.
    pub name: String,
    /// Its content, in whatever encoding.
    pub bytes: Vec<u8>,
    /// Whether the user named it.
    pub(crate) is_named: bool,
    line_starts: Vec<u32>,
}

impl Source {
    pub(crate) fn read(root: &Path, name: &str, is_named: bool) -> std::io::Result<Self> {
        let bytes = std::fs::read(root.join(name))?;
        Ok(Self { name: name.into(), line_starts: line_starts(&bytes), bytes, is_named })
    }

    /// That of a byte.
    pub fn position(&self, byte: u32) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= byte).max(1);
        let before =
            self.bytes.get(self.line_starts[line - 1] as usize..byte as usize).unwrap_or_default();
        Position {
            line: line as u32,
            column: String::from_utf8_lossy(before).chars().count() as u32 + 1,
        }
    }

    /// The first byte of a line, or the end of the file.
    pub(crate) fn line_start(&self, line: u32) -> u32 {
        self.line_starts
            .get(line.saturating_sub(1) as usize)
            .copied()
            .unwrap_or(self.bytes.len() as u32)
    }
}

/// The project's files that went into one unit.
#[derive(Debug, Default)]
pub(crate) struct Files {
    pub(crate) sources: Vec<Source>,
    /// By the spelling in the compiler's line markers.
    numbers: IndexMap<Vec<u8>, Option<u32>>,
}

impl Files {
    /// Reads those that `output` has line markers for. `root` is canonical.
    pub(crate) fn read(
        output: &[u8],
        lexed: &Lexed<'_>,
        root: &Path,
        named: &[String],
    ) -> std::io::Result<Self> {
        let mut files = Self::default();
        for (_, spelling) in
            lexed.directives.iter().filter_map(|directive| trace::marker(output, directive))
        {
            if files.numbers.contains_key(spelling) {
                continue;
            }
            let path = unquoted(spelling).canonicalize().ok().filter(|path| path.is_file());
            let name = path.as_deref().and_then(|path| path.strip_prefix(root).ok()?.to_str());
            let mut number = files.sources.iter().position(|source| Some(&*source.name) == name);
            if let (Some(name), None) = (name, number) {
                number = Some(files.sources.len());
                files.sources.push(Source::read(
                    root,
                    name,
                    named.iter().any(|named| named == name),
                )?);
            }
            files.numbers.insert(spelling.into(), number.map(|number| number as u32));
        }
        Ok(files)
    }
}

/// A file's name without the escapes that a line marker has.
fn unquoted(spelling: &[u8]) -> PathBuf {
    let (mut bytes, mut rest) = (Vec::new(), spelling);
    while let Some((byte, length)) = match rest {
        [b'\\', high @ b'0'..=b'3', middle, low, ..] => {
            Some(((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4))
        }
        [b'\\', byte, ..] => Some((*byte, 2)),
        _ => rest.first().map(|&byte| (byte, 1)),
    } {
        bytes.push(byte);
        rest = &rest[length..];
    }
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
}

/// One translation unit.
pub(crate) struct Unit<'a> {
    pub(crate) output: &'a [u8],
    pub(crate) tokens: &'a [Token<'a>],
    pub(crate) sources: &'a [Source],
    pub(crate) origins: Vec<Origin>,
    /// The bytes of each pragma, after the number of the token that it precedes.
    pub(crate) pragmas: Vec<(usize, Range<usize>)>,
    /// The tokens that the preprocessor uses up, so that only a new build shows a change to them.
    pub(crate) consumed: foldhash::HashSet<Spot>,
}

impl<'a> Unit<'a> {
    /// An empty string past the end.
    pub(crate) fn text(&self, token: usize) -> &'a str {
        self.tokens.get(token).map_or("", |token| token.text)
    }

    pub(crate) fn bytes(&self, token: usize) -> &'a [u8] {
        &self.output[self.tokens[token].bytes()]
    }

    /// The file that a token is part of, if the user named it.
    pub(crate) fn named_source(&self, token: usize) -> Option<&'a Source> {
        Some(&self.sources[self.origins[token].file? as usize]).filter(|source| source.is_named)
    }

    pub(crate) fn position(&self, token: usize) -> Position {
        let Origin { file, shown, .. } = self.origins[token];
        file.map_or_default(|file| self.sources[file as usize].position(shown))
    }

    pub(crate) fn pragmas_in(&self, tokens: Range<usize>) -> &[(usize, Range<usize>)] {
        let [start, end] = [tokens.start, tokens.end]
            .map(|token| self.pragmas.partition_point(|(place, _)| *place < token));
        &self.pragmas[start..end]
    }
}
