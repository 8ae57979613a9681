//! The language of guards and actions. What is not in it becomes an input or an output.

mod expression;
mod statement;

use indexmap::{IndexMap, IndexSet};

use super::Remark;
use super::tokens::{Class, Token, tokens};
use crate::chart::{Action, Chart, Expr, Role};

const MOST_DEPTH: usize = 100;
const MOST_QUOTED: usize = 60;

/// What the model says of a name.
#[derive(Clone, Debug, Default)]
pub(super) struct Declaration {
    pub(super) role: Option<Role>,
    /// That of a constant.
    pub(super) value: Option<i32>,
    pub(super) range: Option<(i32, i32)>,
    /// All the values of its type, if they have names.
    pub(super) literals: Vec<usize>,
    /// Whether code that is not interpreted assigns to it.
    pub(super) is_set_unseen: bool,
}

/// The names of one chart, numbered as they come.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) names: IndexMap<String, Declaration>,
    pub(super) calls: IndexSet<String>,
    /// Each with whether it is declared to come from outside.
    pub(super) events: IndexMap<String, bool>,
    /// The event, delay and id of each delayed event, and the ids that are cancelled.
    pub(super) timers: IndexSet<(usize, i32, String)>,
    pub(super) cancelled: IndexSet<String>,
    pub(super) remarks: Vec<Remark>,
    types: foldhash::HashMap<String, Vec<usize>>,
    states: foldhash::HashMap<String, usize>,
}

struct Parser<'a> {
    scope: &'a mut Scope,
    text: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    line: u64,
    is_guard: bool,
    /// The calls whose results the statement uses.
    calls: Vec<Action>,
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Scope {
    pub(super) fn new(chart: &Chart, remarks: Vec<Remark>) -> Self {
        let states =
            chart.vertices.iter().enumerate().rev().filter(|(_, vertex)| vertex.kind.is_state());
        let states = states.map(|(number, vertex)| (vertex.name.clone(), number)).collect();
        let mut scope = Self { remarks, states, ..Self::default() };
        for (value, name) in [(0, "false"), (1, "true")] {
            scope.names.insert(
                name.into(),
                Declaration {
                    role: Some(Role::Constant),
                    value: Some(value),
                    ..Declaration::default()
                },
            );
        }
        scope.types.extend(["bool", "boolean"].map(|name| (name.into(), vec![0, 1])));
        scope.types.extend(["int", "long", "var", "let"].map(|name| (name.into(), Vec::new())));
        scope
    }

    pub(super) fn name(&mut self, text: &str) -> usize {
        self.names
            .get_index_of(text)
            .unwrap_or_else(|| self.names.insert_full(text.into(), Declaration::default()).0)
    }

    pub(super) fn event(&mut self, name: &str) -> usize {
        let entry = self.events.entry(on_one_line(name));
        (entry.index(), entry.or_default()).0
    }

    pub(super) fn output(&mut self, text: &str) -> Action {
        Action::Emit(self.calls.insert_full(on_one_line(text)).0, None)
    }

    fn parser<'a>(&'a mut self, text: &'a str, line: u64, is_guard: bool) -> Parser<'a> {
        Parser {
            scope: self,
            text,
            tokens: tokens(text),
            next: 0,
            depth: 0,
            line,
            is_guard,
            calls: Vec::new(),
        }
    }

    pub(super) fn guard(&mut self, text: &str, line: u64) -> Expr {
        let (remarks, mut parser) = (self.remarks.len(), self.parser(text, line, true));
        parser.tokens.pop_if(|last| matches!(last.text, ";" | "?"));
        parser.accept("return");
        match parser.expression() {
            _ if parser.tokens.is_empty() => Expr::TRUE,
            Some(guard) if parser.peek().is_none() => guard,
            _ => {
                parser.scope.remarks.truncate(remarks);
                parser.next = parser.tokens.len();
                parser.opaque_input(0)
            }
        }
    }

    pub(super) fn statements(&mut self, text: &str, line: u64) -> Vec<Action> {
        self.parser(text, line, false).statements(None)
    }
}

pub(super) fn is_condition(text: &str) -> bool {
    let mut scope = Scope::new(&Chart::default(), Vec::new());
    let guard = scope.guard(text, 0);
    scope.remarks.is_empty()
        && guard.parts().any(|part| matches!(part, Expr::Binary(op, _) if op.is_comparison()))
        && guard.names().all(|name| {
            !scope
                .names
                .get_index(name)
                .is_some_and(|(text, _)| text.contains(' ') && !text.ends_with([')', '"']))
        })
}

pub(super) fn assigned_in(text: &str) -> Vec<String> {
    let mut scope = Scope::new(&Chart::default(), Vec::new());
    let actions = scope.statements(text, 0);
    let is_code = |action: &Action| !matches!(action, Action::Emit(_, None));
    let actions =
        Action::all(&actions).filter(|_| scope.remarks.is_empty() && actions.iter().all(is_code));
    let assigned = actions.filter_map(|action| {
        if let Action::Assign(name, _) = action { scope.names.get_index(*name) } else { None }
    });
    assigned.map(|(name, _)| name.clone()).collect()
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.next).copied()
    }

    fn sees(&self, text: &str) -> bool {
        self.peek().is_some_and(|token| token.text == text)
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.accept(text).then_some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        let word = self.peek().filter(|token| token.class == Class::Name)?;
        self.next += 1;
        Some(word.text)
    }

    fn starts_line(&self) -> bool {
        self.next > 0
            && self.peek().is_some_and(|token| token.line > self.tokens[self.next - 1].line)
    }

    /// The text from a token to the last that was read.
    fn since(&self, start: usize) -> String {
        let last = self.tokens[self.next - 1];
        on_one_line(&self.text[self.tokens[start].offset..last.offset + last.text.len()])
    }

    /// Moves on until `ends` holds outside all brackets, or a bracket closes that was open before.
    fn skip(&mut self, ends: impl Fn(&Self) -> bool) {
        let mut depth = 0_usize;
        while let Some(token) = self.peek() {
            let closes = matches!(token.text, ")" | "]" | "}");
            if depth == 0 && (closes || ends(self)) {
                return;
            }
            depth =
                depth + usize::from(matches!(token.text, "(" | "[" | "{")) - usize::from(closes);
            self.next += 1;
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let depth = self.depth;
        self.depth += 1;
        let parsed = (depth < MOST_DEPTH).then(|| parse(self)).flatten();
        self.depth = depth;
        parsed
    }

    /// Says that the text since a token is not interpreted, unless it is only a phrase.
    fn remark(&mut self, start: usize, taken_as: &str) {
        let is_code = |token: &Token<'_>| {
            token.class == Class::Sign
                && token.text.contains(['=', '<', '>', '[', '{', '+', '*', '&', '|', ';'])
        };
        let read = &self.tokens[start..self.next];
        if read.iter().any(is_code)
            || read.windows(2).any(|pair| {
                pair[1].text == "(" && pair[0].offset + pair[0].text.len() == pair[1].offset
            })
        {
            let text = self.since(start);
            let shown: String = text
                .chars()
                .take(MOST_QUOTED)
                .chain((text.chars().count() > MOST_QUOTED).then_some('…'))
                .collect();
            let text = format!("`{shown}` is not interpreted, and is taken as {taken_as}");
            self.scope.remarks.push(Remark { line: self.line + self.tokens[start].line, text });
        }
    }

    fn opaque_input(&mut self, start: usize) -> Expr {
        self.remark(start, "an input");
        let text = self.since(start);
        Expr::Name(self.scope.name(&text))
    }
}
