//! The mutants of a unit, as edits to the user's text.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::syntax::{Span, Target, integer, split_integer};
use crate::text::{Class, Position, Source, Spot, Unit};

/// An operator is replaced by each other one of its class.
const CLASSES: [&[&str]; 9] = [
    &["+", "-", "*", "/", "%"],
    &["<", "<=", ">", ">=", "==", "!="],
    &["&&", "||"],
    &["&", "|", "^"],
    &["<<", ">>"],
    &["++", "--"],
    &["+=", "-=", "*=", "/=", "%="],
    &["&=", "|=", "^="],
    &["<<=", ">>="],
];

/// The four classes of mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operator {
    /// An integer constant C becomes 0, 1, -1, C + 1 or C - 1.
    Constant,
    /// An operator becomes another of its class.
    Operator,
    /// The decision of an `if` or a `while` is negated.
    Negation,
    /// A statement is deleted.
    Deletion,
}

impl Operator {
    /// Each, after its name.
    pub const ALL: [(&str, Self); 4] = [
        ("constant", Self::Constant),
        ("operator", Self::Operator),
        ("negation", Self::Negation),
        ("deletion", Self::Deletion),
    ];

    /// As users type it.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

/// Which mutants to make.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    /// Their classes.
    pub operators: Vec<Operator>,
    /// If only some lines are to be mutated, those of each file.
    pub lines: Option<Vec<(String, Range<u32>)>>,
}

impl Choice {
    pub(super) fn has(&self, mutant: &Mutant) -> bool {
        let is_there = |(file, lines): &(String, Range<u32>)| {
            lines.contains(&mutant.position.line) && *file == mutant.file
        };
        self.operators.contains(&mutant.operator)
            && self.lines.as_ref().is_none_or(|lines| lines.iter().any(is_there))
    }
}

/// One change to one file. It displays as its name, such as `src/a.c:12:9:<=`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mutant {
    /// The file.
    pub file: String,
    /// Where the change starts.
    pub position: Position,
    /// Its class.
    pub operator: Operator,
    /// The new token, `negate` or `delete`.
    pub change: String,
    /// The first byte that is replaced.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Display for Mutant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.position, self.change)
    }
}

impl Mutant {
    fn new(source: &Source, bytes: Range<u32>, operator: Operator, change: &str) -> Self {
        let Range { start, end } = bytes;
        Self {
            file: source.name.clone(),
            position: source.position(start),
            operator,
            change: change.into(),
            start,
            end,
        }
    }

    /// By which a running program knows it. It is never one of the lowest numbers.
    pub(super) fn id(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.to_string().as_bytes()) | 1 << 63
    }

    /// What its token becomes. That of a negation is the opening bracket.
    pub(super) fn token(&self) -> String {
        match self.operator {
            Operator::Negation => "!(".into(),
            Operator::Constant if self.change.starts_with('-') => format!("({})", self.change),
            _ => self.change.clone(),
        }
    }

    /// What takes the place of its bytes in `text`.
    pub fn replacement(&self, text: &[u8]) -> Vec<u8> {
        let (start, end) = (self.start as usize, self.end as usize);
        // So that `a-*p` does not become a comment, nor `0xE*2` a number.
        let is_tight = || {
            let is_mark =
                |byte: Option<&u8>| byte.is_some_and(|byte| b"+-*/%&|^<>=!".contains(byte));
            let before = text[..start].last();
            is_mark(before) || is_mark(text.get(end)) || matches!(before, Some(b'e' | b'E'))
        };
        match self.operator {
            Operator::Deletion => b";".into(),
            Operator::Negation => [b"!(", &text[start..end], b")"].concat(),
            Operator::Operator if is_tight() && !matches!(&*self.change, "++" | "--") => {
                format!(" {} ", self.change).into()
            }
            Operator::Constant
                if self.change.ends_with('e') && matches!(text.get(end), Some(b'+' | b'-')) =>
            {
                format!("{} ", self.change).into()
            }
            _ => self.token().into(),
        }
    }

    /// The whole of `text`, changed. No line moves, since `__LINE__` would show that.
    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        let (start, end) = (self.start as usize, self.end as usize);
        let line_ends = text[start..end]
            .iter()
            .filter(|byte| self.operator == Operator::Deletion && b"\r\n".contains(byte));
        [
            &text[..start],
            &self.replacement(text),
            &line_ends.copied().collect::<Vec<u8>>(),
            &text[end..],
        ]
        .concat()
    }
}

/// In the same radix, and with the same suffix.
fn constants(text: &str) -> Vec<String> {
    let (Some(value), (prefix, _, suffix, radix)) =
        (integer(text).map(u128::cast_signed), split_integer(text))
    else {
        return Vec::new();
    };
    let mut values = vec![0, 1, -1, value + 1, value - 1];
    values.sort_unstable();
    values.dedup();
    let spell = |other: i128| match radix {
        16 if other > 1 => format!("{prefix}{other:x}{suffix}"),
        8 if other > 1 => format!("{prefix}{other:o}{suffix}"),
        _ => format!("{other}{suffix}"),
    };
    values
        .into_iter()
        .filter(|&other| other != value && other <= u64::MAX.into())
        .map(spell)
        .collect()
}

/// The mutants of a target, and the token whose every copy they change.
pub(super) fn of_target(unit: &Unit<'_>, target: Target) -> Option<(Spot, Vec<Mutant>)> {
    let (Target::Integer(token) | Target::Operator(token) | Target::Decision(token, _)) = target;
    let (spot, text) = (unit.origins[token].written?, unit.text(token));
    let source = Some(&unit.sources[spot.file as usize]).filter(|source| source.is_named)?;
    let mutant =
        |operator, change: &str| Mutant::new(source, spot.start..spot.end, operator, change);
    let mutants = match target {
        Target::Integer(_) => {
            constants(text).iter().map(|other| mutant(Operator::Constant, other)).collect()
        }
        Target::Operator(_) => {
            let others = CLASSES
                .iter()
                .find(|class| class.contains(&text))?
                .iter()
                .filter(|other| **other != text);
            others.map(|other| mutant(Operator::Operator, other)).collect()
        }
        // In `while (1)`, another constant does the same.
        Target::Decision(open, close)
            if close == open + 2 && unit.tokens[open + 1].class == Class::Number =>
        {
            return None;
        }
        Target::Decision(_, close) => {
            let close = unit.origins[close]
                .written
                .filter(|close| close.file == spot.file && close.start > spot.end)?;
            vec![Mutant::new(source, spot.end..close.start, Operator::Negation, "negate")]
        }
    };
    Some((spot, mutants))
}

/// The deletion of a statement, if the user's text has just that statement somewhere: written out,
/// or as whole calls of macros.
pub(super) fn deletion(unit: &Unit<'_>, statement: &Span) -> Option<Mutant> {
    let (first, last) = (statement.start, statement.end - 1);
    let call = |token: usize| (unit.origins[token].file, unit.origins[token].call.0);
    let (source, bytes) =
        (unit.named_source(first)?, unit.origins[first].call.0..unit.origins[last].call.1);
    let is_whole = call(first - 1) != call(first)
        && call(last) != call(last + 1)
        && call(first).0 == call(last).0;
    let text = source
        .bytes
        .get(bytes.start as usize..bytes.end as usize)
        .filter(|_| bytes.start > 0 && is_whole)?;
    crate::text::lex(text)
        .directives
        .is_empty()
        .then(|| Mutant::new(source, bytes, Operator::Deletion, "delete"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn constants_keep_their_radix_and_suffix_and_come_once() {
        assert_eq!(super::constants("0"), ["-1", "1"]);
        assert_eq!(super::constants("2u"), ["-1u", "0u", "1u", "3u"]);
        assert_eq!(super::constants("0xFFL"), ["-1L", "0L", "1L", "0xfeL", "0x100L"]);
        assert_eq!(super::constants("0644"), ["-1", "0", "1", "0643", "0645"]);
    }
}
