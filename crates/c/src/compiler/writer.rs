//! Writes a unit anew, and remembers what each line is there for, so that an error can be laid on it.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use crate::syntax::Span;
use crate::text::{Lexed, Unit};

/// What a line of the new text belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Unit,
    Function(usize),
    Site(usize),
    /// A site, and one of its mutants.
    Mutant(usize, usize),
}

pub(crate) struct Writer<'a> {
    unit: &'a Unit<'a>,
    pub(super) text: Vec<u8>,
    /// By the byte at which their lines start.
    pub(super) owners: Vec<(usize, Owner)>,
}

/// The C that maps a file into memory and ends the process. It includes no header, since the unit
/// is already preprocessed.
pub(crate) fn system_calls(lexed: &Lexed<'_>) -> String {
    let is_defined = |name: &str| {
        lexed.directives.iter().any(|line| (line.word(0), line.word(1)) == ("define", name))
    };
    let prefix = if is_defined("__APPLE__") { "_" } else { "" };
    // By their numbers where we know them, since tests often put mocks in the place of these functions.
    let numbers = [("__x86_64__", [257, 9, 3, 302]), ("__aarch64__", [56, 222, 57, 261])];
    let calls = match numbers.into_iter().find(|(machine, _)| is_defined(machine) && is_defined("__linux__")) {
        Some((_, [open, map, close, limit])) => format!(
            "extern long __ff_call(long, ...) __asm__(\"syscall\");
            static int __ff_open(const char *path, int flags) {{ return __ff_call({open}, -100L, path, (long) flags); }}
            static void *__ff_mmap(void *at, unsigned long size, long access, long flags, long file, long start)
            {{ return (void *) __ff_call({map}, at, size, access, flags, file, start); }}
            static int __ff_close(long file) {{ return __ff_call({close}, file); }}
            static void __ff_limit(long resource, unsigned long long most) {{
                unsigned long long both[2];
                if (__ff_call({limit}, 0L, resource, 0L, both) || both[0] <= most) return;
                both[0] = both[1] = most;
                __ff_call({limit}, 0L, resource, both, 0L);
            }}"
        ),
        None => format!(
            "extern int __ff_open(const char *, int, ...) __asm__(\"{prefix}open\");
            extern void *__ff_mmap(void *, unsigned long, int, int, int, long) __asm__(\"{prefix}mmap\");
            extern int __ff_close(int) __asm__(\"{prefix}close\");
            static void __ff_limit(long resource, unsigned long long most) {{}}"
        ),
    };
    format!(
        "{calls}\nextern void __ff_exit(int) __asm__(\"{prefix}_exit\") __attribute__((__noreturn__));\n{}",
        include_str!("map.c")
    )
}

/// A path as a C string.
pub(crate) fn literal(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    };
    format!("\"{}\"", path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>())
}

impl<'a> Writer<'a> {
    pub(crate) fn new(unit: &'a Unit<'a>) -> Self {
        Self { unit, text: Vec::with_capacity(unit.output.len()), owners: vec![(0, Owner::Unit)] }
    }

    /// Starts a line.
    pub(crate) fn owner(&mut self, owner: Owner) {
        self.text.push(b'\n');
        self.owners.push((self.text.len(), owner));
    }

    pub(crate) fn code(&mut self, code: impl Display) {
        _ = write!(self.text, "{code} ");
    }

    /// Those that precede these tokens.
    pub(crate) fn pragmas(&mut self, tokens: Span) {
        for (_, bytes) in self.unit.pragmas_in(tokens) {
            self.text
                .extend([b"\n#", &self.unit.output[bytes.clone()], b"\n"].into_iter().flatten());
        }
    }

    pub(crate) fn token(&mut self, token: usize) {
        self.text.extend(self.unit.bytes(token));
        self.text.push(if self.unit.text(token) == ";" { b'\n' } else { b' ' });
    }

    /// With their pragmas.
    pub(crate) fn copy(&mut self, tokens: Span) {
        for token in tokens {
            self.pragmas(token..token + 1);
            self.token(token);
        }
    }
}
