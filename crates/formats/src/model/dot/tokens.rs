//! The words and signs of DOT.

use crate::FormatError;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name or a number, which may be a keyword.
    Word(&'a str),
    /// Text in quotes, or in `<>` with a line break for each `<br/>`.
    Text(String),
    Sign(&'a str),
    End,
}

pub(super) struct Tokens<'a> {
    rest: &'a str,
    pub(super) line: u64,
    pub(super) next: Token<'a>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, FormatError> {
        let mut tokens = Self { rest: text, line: 1, next: Token::End };
        tokens.take()?;
        Ok(tokens)
    }

    pub(super) fn error(&self, problem: impl std::fmt::Display) -> FormatError {
        FormatError::here(problem).at(self.line)
    }

    fn pass(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        (self.rest, self.line) = (rest, self.line + passed.matches('\n').count() as u64);
        passed
    }

    fn pass_comments(&mut self) -> Result<(), FormatError> {
        loop {
            self.pass(self.rest.len() - self.rest.trim_start().len());
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.pass(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
            } else if let Some(inside) = self.rest.strip_prefix("/*") {
                self.pass(
                    inside
                        .find("*/")
                        .ok_or_else(|| self.error("a comment opens here and never closes"))?
                        + 4,
                );
            } else {
                return Ok(());
            }
        }
    }

    /// Returns the next token, and reads the one after it.
    pub(super) fn take(&mut self) -> Result<Token<'a>, FormatError> {
        self.pass_comments()?;
        let is_in_word = |letter: char| {
            letter.is_alphanumeric()
                || matches!(letter, '_' | '.')
                || !letter.is_ascii() && !letter.is_whitespace()
        };
        let token = match self.rest.chars().next() {
            None => Token::End,
            Some('"') => Token::Text(self.quoted()?),
            Some('<') => Token::Text(self.markup()?),
            _ if self.rest.starts_with("->") || self.rest.starts_with("--") => {
                Token::Sign(self.pass(2))
            }
            Some(first) if is_in_word(first) || first == '-' => {
                let end = self.rest.char_indices().skip(1).find(|&(_, letter)| !is_in_word(letter));
                Token::Word(self.pass(end.map_or(self.rest.len(), |(end, _)| end)))
            }
            Some(sign) => Token::Sign(self.pass(sign.len_utf8())),
        };
        Ok(std::mem::replace(&mut self.next, token))
    }

    fn quoted(&mut self) -> Result<String, FormatError> {
        let (mut text, mut letters) = (String::new(), self.rest.char_indices().skip(1));
        while let Some((place, letter)) = letters.next() {
            match (
                letter,
                (letter == '\\').then(|| letters.next()).flatten().map(|(_, escaped)| escaped),
            ) {
                ('"', _) => {
                    self.pass(place + 1);
                    return Ok(text);
                }
                (_, Some('\n')) => {}
                (_, Some('n' | 'l' | 'r')) => text.push(' '),
                (_, Some(escaped @ ('"' | '\\'))) => text.push(escaped),
                (_, escaped) => text.extend([letter].into_iter().chain(escaped)),
            }
        }
        Err(self.error("a quote opens here and never closes"))
    }

    /// Without its tags.
    fn markup(&mut self) -> Result<String, FormatError> {
        let (mut text, mut depth) = (String::new(), 0);
        for (place, letter) in self.rest.char_indices() {
            match letter {
                '<' => {
                    let is_break = self
                        .rest
                        .get(place + 1..place + 3)
                        .is_some_and(|name| name.eq_ignore_ascii_case("br"));
                    text.extend((depth == 1 && is_break).then_some('\n'));
                    depth += 1;
                }
                '>' if depth == 1 => {
                    self.pass(place + 1);
                    return Ok(
                        quick_xml::escape::unescape(&text).map_or(text.clone(), String::from)
                    );
                }
                '>' => depth -= 1,
                _ => text.extend((depth == 1).then_some(if letter == '\n' { ' ' } else { letter })),
            }
        }
        Err(self.error("a `<` opens here and never closes"))
    }
}
