//! The parser's state, and the top level of a unit. What cannot be read costs one declaration or function.

use foldhash::HashMap;

use super::{Program, Returns};
use crate::text::{Class, Unit};

/// The compilers' own type names, which a program may declare again.
const BUILT_IN_TYPES: &str = "__builtin_va_list __builtin_ms_va_list __builtin_sysv_va_list __int128_t \
    __uint128_t __float128 __float80 __ibm128 __fp16 __bf16 _Float16 _Float32 _Float64 _Float128 _Float32x \
    _Float64x _Decimal32 _Decimal64 _Decimal128 bool";
/// Of statements and operands. The shim's stack is sized for it.
const DEEPEST: usize = 5000;

/// What a name stands for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Type { dimensions: usize, is_function: bool },
    Variable(usize),
    Function(Returns),
    Constant,
}

/// The error is the token that was not expected.
pub(super) type Parsed<T> = Result<T, usize>;

pub(super) struct Parser<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) at: usize,
    pub(super) scopes: Vec<HashMap<&'a str, Meaning>>,
    /// The variables that have linkage, even if they were declared in a block.
    pub(super) linked: HashMap<&'a str, usize>,
    pub(super) program: Program,
    pub(super) labels: Vec<usize>,
    pub(super) addressed_labels: Vec<usize>,
    pub(super) depth: usize,
}

pub(crate) fn parse<'a>(unit: &'a Unit<'a>) -> Program {
    let built_in = BUILT_IN_TYPES
        .split_whitespace()
        .map(|name| (name, Meaning::Type { dimensions: 0, is_function: false }));
    let mut parser = Parser {
        unit,
        at: 0,
        scopes: vec![built_in.collect()],
        linked: HashMap::default(),
        program: Program::default(),
        labels: Vec::new(),
        addressed_labels: Vec::new(),
        depth: 0,
    };
    while parser.at < unit.tokens.len() {
        let start = parser.at;
        match parser.declaration() {
            Ok(declared) if unit.origins[start].file.is_some() => {
                parser.program.globals.extend(declared);
            }
            Ok(_) => {}
            Err(token) => {
                parser.program.unread.push(token.min(unit.tokens.len() - 1));
                (parser.at, parser.depth) = (start, 0);
                parser.scopes.truncate(1);
                while !matches!(parser.skip(), ";" | "{" | "") {}
            }
        }
    }
    parser.program
}

impl<'a> Parser<'a> {
    pub(super) fn peek(&self) -> &'a str {
        self.unit.text(self.at)
    }

    pub(super) fn after(&self) -> &'a str {
        self.unit.text(self.at + 1)
    }

    pub(super) fn is(&self, class: Class, ahead: usize) -> bool {
        self.unit.tokens.get(self.at + ahead).is_some_and(|token| token.class == class)
    }

    pub(super) fn take(&mut self, text: &str) -> bool {
        let is_there = self.peek() == text;
        self.at += usize::from(is_there);
        is_there
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.take(text) { Ok(()) } else { Err(self.at) }
    }

    pub(super) fn word(&mut self) -> Parsed<usize> {
        if !self.is(Class::Word, 0) {
            return Err(self.at);
        }
        self.at += 1;
        Ok(self.at - 1)
    }

    /// Passes one token or, if it opens a bracket, all up to its partner. Returns that first token.
    pub(super) fn skip(&mut self) -> &'a str {
        let (first, mut depth) = (self.peek(), 0);
        loop {
            match self.peek() {
                "" => return "",
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth <= 0 {
                return first;
            }
        }
    }

    pub(super) fn meaning(&self, name: &str) -> Option<Meaning> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }

    pub(super) fn declare(&mut self, name: usize, meaning: Meaning) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(self.unit.text(name), meaning);
        }
    }

    pub(super) fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.scopes.push(HashMap::default());
        let result = read(self);
        self.scopes.pop();
        result
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| read(self));
        self.depth = depth;
        result
    }

    /// Counts a level of the tree until the enclosing [`nested`](Self::nested) ends.
    pub(super) fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEEPEST { Err(self.at) } else { Ok(()) }
    }
}
