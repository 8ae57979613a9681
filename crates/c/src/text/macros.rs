//! Expands macros a second time, to learn where each token of the compiler's expansion was written.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::lex::{Class, Directive, Token};
use super::{Origin, Spot};

/// A token on its way through the expansion.
#[derive(Clone, Debug)]
pub(super) struct Piece<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) origin: Origin,
    /// Whether it named a macro inside that macro, and so is never expanded.
    is_spent: bool,
}

impl<'a> Piece<'a> {
    pub(super) fn new(text: impl Into<Cow<'a, str>>, origin: Origin) -> Self {
        Self { text: text.into(), origin, is_spent: false }
    }
}

#[derive(Clone, Copy)]
struct Macro<'a> {
    /// From the name on.
    tokens: &'a [Token<'a>],
    /// The same as the user wrote them, and the number of the file.
    written: Option<(u32, &'a [Token<'a>])>,
}

impl<'a> Macro<'a> {
    /// The parameters, if it has a list of them; whether the last takes the rest; where the body starts.
    fn head(self) -> (Option<Vec<&'a str>>, bool, usize) {
        let tokens = self.tokens;
        if tokens.get(1).is_none_or(|open| open.text != "(" || open.start != tokens[0].end) {
            return (None, false, 1);
        }
        let end = tokens.iter().position(|token| token.text == ")").unwrap_or(2).min(tokens.len());
        let name = |group: &[Token<'a>]| {
            group.first().map(|first| if first.text == "..." { "__VA_ARGS__" } else { first.text })
        };
        let names = tokens[2..end].split(|token| token.text == ",").filter_map(name);
        (Some(names.collect()), tokens[end - 1].text == "...", end + 1)
    }
}

enum Item<'a> {
    Piece(Piece<'a>),
    /// The end of this macro's expansion.
    End(&'a str),
}

#[derive(Default)]
pub(super) struct Macros<'a> {
    defined: HashMap<&'a str, Macro<'a>>,
    active: Vec<&'a str>,
    /// The tokens that the user's macros paste or turn into strings, or that a `#if` depends on.
    pub(super) consumed: HashSet<Spot>,
}

impl<'a> Macros<'a> {
    pub(super) fn define(
        &mut self,
        echo: &'a Directive<'a>,
        written: Option<(u32, &'a Directive<'a>)>,
    ) {
        let written = written.filter(|(_, written)| written.tokens.len() == echo.tokens.len());
        let written = written.map(|(file, directive)| (file, &directive.tokens[1..]));
        self.defined.insert(echo.word(1), Macro { tokens: &echo.tokens[1..], written });
    }

    pub(super) fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    /// Notes that the preprocessor itself computes with these tokens.
    pub(super) fn test(&mut self, condition: &[Token<'a>]) {
        let is_operand_of_defined = |place: usize| {
            condition[..place]
                .iter()
                .rfind(|token| token.text != "(")
                .is_some_and(|token| token.text == "defined")
        };
        let values =
            condition.iter().enumerate().filter(|&(place, _)| !is_operand_of_defined(place));
        let pieces = self
            .expand(values.map(|(_, token)| Piece::new(token.text, Origin::default())).collect());
        self.consumed.extend(pieces.iter().filter_map(|piece| piece.origin.written));
    }

    pub(super) fn expand(&mut self, input: Vec<Piece<'a>>) -> Vec<Piece<'a>> {
        let (mut rest, mut output): (Vec<_>, _) =
            (input.into_iter().rev().map(Item::Piece).collect(), Vec::new());
        while let Some(mut piece) = self.next(&mut rest) {
            let known = self.defined.get_key_value(&*piece.text).filter(|_| !piece.is_spent);
            let Some((&name, &definition)) = known else {
                output.push(piece);
                continue;
            };
            let (parameters, is_variadic, _) = definition.head();
            let opens = rest.iter().rev().find_map(|item| match item {
                Item::Piece(next) => Some(next.text == "("),
                Item::End(_) => None,
            });
            piece.is_spent = self.active.contains(&name);
            if piece.is_spent || parameters.is_some() && opens != Some(true) {
                output.push(piece);
                continue;
            }
            let mut origin = piece.origin;
            let most = parameters.as_ref().filter(|_| is_variadic).map_or(usize::MAX, Vec::len);
            let arguments = parameters.map(|_| self.arguments(&mut rest, most, &mut origin.call.1));
            let body = self.substitute(definition, &arguments.unwrap_or_default(), origin);
            self.active.push(name);
            rest.push(Item::End(name));
            for mut piece in body.into_iter().rev() {
                piece.origin.call = origin.call;
                rest.push(Item::Piece(piece));
            }
        }
        output
    }

    fn next(&mut self, rest: &mut Vec<Item<'a>>) -> Option<Piece<'a>> {
        loop {
            match rest.pop()? {
                Item::Piece(piece) => return Some(piece),
                Item::End(name) => self.active.retain(|&active| active != name),
            }
        }
    }

    /// Takes the brackets and what is in them, and moves `end` past them.
    fn arguments(
        &mut self,
        rest: &mut Vec<Item<'a>>,
        most: usize,
        end: &mut u32,
    ) -> Vec<Vec<Piece<'a>>> {
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(rest);
        while let Some(piece) = self.next(rest) {
            *end = piece.origin.call.1.max(*end);
            match &*piece.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && arguments.len() + 1 < most => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(piece);
        }
        arguments.push(argument);
        arguments
    }

    fn substitute(
        &mut self,
        definition: Macro<'a>,
        arguments: &[Vec<Piece<'a>>],
        call: Origin,
    ) -> Vec<Piece<'a>> {
        let (parameters, _, mut place) = definition.head();
        let (tokens, is_users) = (definition.tokens, definition.written.is_some());
        let text = |place: usize| tokens.get(place).map_or("", |token| token.text);
        let argument = |place: usize| {
            let number = parameters.iter().flatten().position(|&name| name == text(place))?;
            Some(arguments.get(number).map_or(&[][..], Vec::as_slice))
        };
        let made = Origin { written: None, is_system: !is_users, is_from_macro: true, ..call };
        let (mut body, mut was_empty) = (Vec::<Piece<'a>>::new(), true);
        while place < tokens.len() {
            let is_pasted = text(place) == "##";
            place += usize::from(is_pasted);
            let mut pieces = if let ("#", Some(quoted)) = (text(place), argument(place + 1)) {
                place += 1;
                self.consumed.extend(
                    quoted.iter().filter(|_| is_users).filter_map(|piece| piece.origin.written),
                );
                vec![Piece::new("\"\"", made)]
            } else if let Some(argument) = argument(place) {
                let is_raw = is_pasted || text(place + 1) == "##";
                if is_raw { argument.to_vec() } else { self.expand(argument.to_vec()) }
            } else {
                let spot = |(file, written): (u32, &[Token<'_>])| {
                    Some(Spot::of(file, written.get(place)?))
                };
                vec![Piece::new(
                    text(place),
                    Origin { written: definition.written.and_then(spot), ..made },
                )]
            };
            let is_empty = pieces.is_empty();
            match body.last_mut().filter(|_| is_pasted && !was_empty) {
                // GNU C drops the comma of `, ##__VA_ARGS__` if there are none.
                Some(last) if last.text == "," => body.truncate(body.len() - usize::from(is_empty)),
                Some(last) if !is_empty => {
                    let first = pieces.remove(0);
                    self.consumed
                        .extend([last.origin.written, first.origin.written].into_iter().flatten());
                    *last = Piece::new(format!("{}{}", last.text, first.text), made);
                }
                _ => {}
            }
            was_empty = is_empty && (was_empty || !is_pasted);
            body.append(&mut pieces);
            place += 1;
        }
        body
    }
}

/// What is compared with the compiler's expansion. We do not work out the text of strings.
pub(super) fn likeness(text: &str) -> &str {
    if text.ends_with('"') { "\"" } else { text }
}

/// Whether the compiler may have made `token` of `piece`.
pub(super) fn agrees(piece: &Piece<'_>, token: &Token<'_>) -> bool {
    let is_built_in =
        piece.text.starts_with("__") && matches!(token.class, Class::Number | Class::Quoted);
    is_built_in || likeness(&piece.text) == likeness(token.text)
}
