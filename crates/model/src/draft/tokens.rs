//! Splits a guard or an action into tokens. Any text can be split.

const SIGNS: [&str; 28] = [
    "===", "!==", "<<=", ">>=", "==", "!=", "<>", "<=", ">=", "&&", "||", "<<", ">>", "++", "--",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", ":=", "..", "=>", "->", "::",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// With any members, as in `door.is_open`.
    Name,
    Number,
    Quoted,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) class: Class,
    pub(super) text: &'a str,
    pub(super) offset: usize,
    /// The line breaks before it, from the start of the text.
    pub(super) line: u64,
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

fn name_length(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_in_name);
    while let Some(member) = [".", "::", "->"]
        .iter()
        .find_map(|joint| rest.strip_prefix(joint))
        .filter(|member| member.starts_with(is_in_name))
    {
        rest = member.trim_start_matches(is_in_name);
    }
    text.len() - rest.len()
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    let mut letters = text.char_indices().skip(1).take_while(|&(_, letter)| letter != '\n');
    let ends = |&(_, letter): &(usize, char)| {
        !std::mem::replace(&mut is_escaped, letter == '\\') && letter == quote
    };
    letters.find(ends).map(|(end, _)| end + 1)
}

/// White space and C's comments are left out.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut offset, mut line) = (Vec::new(), 0, 0);
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        let (class, length) = match first {
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if rest.starts_with("/*") => {
                (None, rest.find("*/").map_or(rest.len(), |end| end + 2))
            }
            _ if first.is_ascii_digit() => (Some(Class::Number), name_length(rest)),
            _ if is_in_name(first) => (Some(Class::Name), name_length(rest)),
            '"' | '\'' if let Some(length) = quoted_length(rest, first) => {
                (Some(Class::Quoted), length)
            }
            _ => (
                Some(Class::Sign),
                SIGNS
                    .iter()
                    .find(|sign| rest.starts_with(**sign))
                    .map_or(first.len_utf8(), |sign| sign.len()),
            ),
        };
        tokens.extend(class.map(|class| Token { class, text: &rest[..length], offset, line }));
        line += rest[..length].matches('\n').count() as u64;
        offset += length;
    }
    tokens
}
