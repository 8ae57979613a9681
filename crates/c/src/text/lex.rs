//! Splits C into preprocessing tokens and directives.

use std::ops::Range;

/// Those of several characters, longest first.
const PUNCTUATORS: [&str; 23] = [
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=",
    "/=", "%=", "+=", "-=", "&=", "^=", "|=", "##",
];
const DIGRAPHS: [(&str, &str); 4] = [("<%", "{"), ("%>", "}"), ("<:", "["), (":>", "]")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Word,
    Number,
    /// A string or a character.
    Quoted,
    Mark,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) class: Class,
    /// A literal that is not UTF-8 is an empty string here; its bytes are still at `start..end`.
    pub(crate) text: &'a str,
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) line: u32,
}

impl Token<'_> {
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A line that starts with `#`, without that.
#[derive(Clone, Debug)]
pub(crate) struct Directive<'a> {
    /// How many tokens of code come before it.
    pub(crate) place: usize,
    pub(crate) lines: Range<u32>,
    pub(crate) tokens: Vec<Token<'a>>,
}

impl<'a> Directive<'a> {
    /// An empty string if there is none.
    pub(crate) fn word(&self, number: usize) -> &'a str {
        self.tokens.get(number).map_or("", |token| token.text)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Lexed<'a> {
    pub(crate) tokens: Vec<Token<'a>>,
    pub(crate) directives: Vec<Directive<'a>>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The length of the line end at the start of `bytes`, if there is one.
fn line_end(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\r', b'\n', ..] => Some(2),
        [b'\r' | b'\n', ..] => Some(1),
        _ => None,
    }
}

/// The same for a backslash that joins two lines. Compilers forgive spaces after it.
fn splice(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    let spaces = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    Some(1 + spaces + line_end(&rest[spaces..])?)
}

/// Where each line starts.
pub(crate) fn line_starts(bytes: &[u8]) -> Vec<u32> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
        .filter(|&at| line_end(&bytes[at..]) == Some(1))
        .map(|at| at as u32 + 1);
    [if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 }].into_iter().chain(ends).collect()
}

/// The length up to `quote` or, with none, to the end of the line.
fn until(bytes: &[u8], mut length: usize, quote: Option<u8>) -> usize {
    while length < bytes.len() && line_end(&bytes[length..]).is_none() {
        match (bytes[length], quote) {
            (b'\\', _) => {
                length += splice(&bytes[length..]).unwrap_or(1 + usize::from(quote.is_some()));
            }
            (byte, Some(quote)) if byte == quote => return length + 1,
            _ => length += 1,
        }
    }
    length.min(bytes.len())
}

fn next_token(bytes: &[u8]) -> (Class, usize) {
    let at = |place: usize| bytes.get(place).copied().unwrap_or(0);
    let is_letter =
        |place| is_word_byte(at(place)) || at(place) == b'\\' && at(place + 1) | 32 == b'u';
    let end = |goes_on: &dyn Fn(usize) -> bool| {
        (1..=bytes.len()).find(|&place| !goes_on(place)).unwrap_or(1)
    };
    if at(0).is_ascii_digit() || at(0) == b'.' && at(1).is_ascii_digit() {
        let goes_on = |place: usize| match at(place) {
            b'+' | b'-' => matches!(at(place - 1) | 32, b'e' | b'p'),
            b'\'' => at(place + 1).is_ascii_alphanumeric(),
            byte => byte == b'.' || is_word_byte(byte),
        };
        return (Class::Number, end(&goes_on));
    }
    let word = if is_letter(0) { end(&is_letter) } else { 0 };
    if matches!(at(word), b'"' | b'\'')
        && matches!(&bytes[..word], b"" | b"L" | b"u" | b"U" | b"u8")
    {
        (Class::Quoted, until(bytes, word + 1, Some(at(word))))
    } else if word > 0 {
        (Class::Word, word)
    } else if at(1).is_ascii_punctuation() {
        let mut marks = PUNCTUATORS.into_iter().chain(DIGRAPHS.map(|(mark, _)| mark));
        (Class::Mark, marks.find(|mark| bytes.starts_with(mark.as_bytes())).map_or(1, str::len))
    } else {
        (Class::Mark, 1)
    }
}

pub(crate) fn lex(bytes: &[u8]) -> Lexed<'_> {
    let (starts, mut lexed) = (line_starts(bytes), Lexed::default());
    let (mut at, mut line) = (starts[0] as usize, 1);
    let (mut is_line_new, mut directive) = (true, None::<Directive<'_>>);
    while at < bytes.len() {
        while starts.get(line as usize).is_some_and(|&start| start as usize <= at) {
            line += 1;
        }
        let rest = &bytes[at..];
        at += match rest {
            [b'\r' | b'\n', ..] => {
                is_line_new = true;
                if let Some(mut open) = directive.take() {
                    open.lines.end = line + 1;
                    lexed.directives.push(open);
                }
                1
            }
            [..=b' ', ..] => 1,
            [b'/', b'/', ..] => until(rest, 2, None),
            [b'/', b'*', inside @ ..] => {
                memchr::memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4)
            }
            _ if let Some(length) = splice(rest) => length,
            [b'#', ..] if std::mem::take(&mut is_line_new) => {
                let place = lexed.tokens.len();
                directive = Some(Directive { place, lines: line..u32::MAX, tokens: Vec::new() });
                1
            }
            _ => {
                is_line_new = false;
                let (class, length) = next_token(rest);
                let text = str::from_utf8(&rest[..length]).unwrap_or("\"\"");
                let text =
                    DIGRAPHS.iter().find(|(mark, _)| *mark == text).map_or(text, |pair| pair.1);
                let token =
                    Token { class, text, start: at as u32, end: (at + length) as u32, line };
                directive.as_mut().map_or(&mut lexed.tokens, |open| &mut open.tokens).push(token);
                length
            }
        };
    }
    lexed.directives.extend(directive);
    lexed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_splices_and_every_line_end_are_passed_over() {
        let lexed = lex(
            b"\xef\xbb\xbf#define A \\\r\n 1 // \\\n x\ra/* \xe9\n */+++1.e+3 L'\\'' \"\xe9\"<:",
        );
        let texts: Vec<_> = lexed.tokens.iter().map(|token| (token.text, token.line)).collect();
        let marks = [("++", 5), ("+", 5), ("1.e+3", 5), ("L'\\''", 5), ("\"\"", 5), ("[", 5)];
        assert_eq!((texts[0], &texts[1..]), (("a", 4), &marks[..]));
        assert_eq!((lexed.directives[0].lines.clone(), lexed.directives[0].word(2)), (1..4, "1"));
    }
}
