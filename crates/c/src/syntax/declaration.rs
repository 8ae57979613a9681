//! Declarations, and definitions of functions in both the new style and the old.

use super::parser::{Meaning, Parsed, Parser};
use super::{Declared, Expression, Function, Returns, Storage, Variable};
use crate::text::Class;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyword {
    Storage,
    Const,
    Qualifier,
    Type,
    Tag,
    /// A type that is given in brackets.
    TypeOf,
    /// Something in brackets that is no part of the type.
    Attribute,
}

fn keyword(word: &str) -> Option<Keyword> {
    Some(match word {
        "typedef" | "extern" | "static" | "auto" | "register" | "_Noreturn" => Keyword::Storage,
        "const" | "__const" | "__const__" => Keyword::Const,
        "volatile" | "__volatile" | "__volatile__" | "restrict" | "__restrict" | "__restrict__"
        | "inline" | "__inline" | "__inline__" | "__extension__" | "_Atomic" | "_Thread_local"
        | "__thread" | "_Nullable" | "_Nonnull" | "_Null_unspecified" => Keyword::Qualifier,
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "__signed"
        | "__signed__" | "unsigned" | "_Bool" | "_Complex" | "__complex__" | "__int128"
        | "__auto_type" => Keyword::Type,
        "struct" | "union" | "enum" => Keyword::Tag,
        "typeof" | "__typeof" | "__typeof__" | "typeof_unqual" | "_BitInt" => Keyword::TypeOf,
        "__attribute__" | "__attribute" | "_Alignas" | "__declspec" | "asm" | "__asm"
        | "__asm__" | "_Static_assert" => Keyword::Attribute,
        _ => return None,
    })
}

#[derive(Default)]
struct Specifiers<'a> {
    storage: &'a str,
    consts: Vec<usize>,
    /// What a `typedef` name brings.
    dimensions: usize,
    is_function: bool,
}

/// One step from a declared name towards its specifiers.
enum Derived {
    Pointer {
        consts: Vec<usize>,
    },
    Array,
    /// With the names of its parameters.
    Function(Vec<usize>),
}

#[derive(Default)]
struct Declarator {
    name: Option<usize>,
    derived: Vec<Derived>,
}

impl<'a> Parser<'a> {
    /// Whether a type starts so many tokens ahead.
    pub(super) fn is_type(&self, ahead: usize) -> bool {
        let [word, next] = [0, 1].map(|further| self.unit.text(self.at + ahead + further));
        match self.meaning(word) {
            Some(meaning) => matches!(meaning, Meaning::Type { .. }),
            None if word == "__extension__" => self.is_type(ahead + 1),
            None => {
                keyword(word).is_some()
                    || matches!(
                        (word, next),
                        ("static_assert" | "alignas", "(") | ("constexpr" | "thread_local", _)
                    )
            }
        }
    }

    pub(super) fn attributes(&mut self) {
        loop {
            match (self.peek(), self.after()) {
                ("[", "[") => {}
                (word, "(")
                    if keyword(word) == Some(Keyword::Attribute)
                        || matches!(word, "static_assert" | "alignas") =>
                {
                    self.at += 1;
                }
                _ => return,
            }
            self.skip();
        }
    }

    fn specifiers(&mut self) -> Parsed<Specifiers<'a>> {
        let (mut specifiers, mut has_type) = (Specifiers::default(), false);
        loop {
            self.attributes();
            let (word, opens) = (self.peek(), self.after() == "(");
            match (self.meaning(word), keyword(word)) {
                (Some(Meaning::Type { dimensions, is_function }), _) if !has_type => {
                    (specifiers.dimensions, specifiers.is_function, has_type) =
                        (dimensions, is_function, true);
                }
                (None, Some(kind)) if opens && (kind == Keyword::TypeOf || word == "_Atomic") => {
                    self.at += 1;
                    self.skip();
                    has_type = true;
                    continue;
                }
                (None, Some(Keyword::Tag)) => {
                    self.nested(Self::tagged)?;
                    has_type = true;
                    continue;
                }
                (None, Some(Keyword::Storage)) if word != "_Noreturn" => specifiers.storage = word,
                (None, Some(Keyword::Const)) => specifiers.consts.push(self.at),
                (None, Some(Keyword::Type)) => has_type = true,
                (None, Some(Keyword::Storage | Keyword::Qualifier)) => {}
                // A type or a keyword that only this compiler knows.
                (None, None)
                    if !has_type
                        && self.is(Class::Word, 0)
                        && (self.is(Class::Word, 1) || self.after() == "*") =>
                {
                    has_type = !self.is_type(1);
                }
                _ => return Ok(specifiers),
            }
            self.at += 1;
        }
    }

    fn tagged(&mut self) -> Parsed<()> {
        let is_enum = self.skip() == "enum";
        self.attributes();
        _ = self.word();
        if is_enum && self.peek() == ":" && self.is_type(1) {
            self.at += 1;
            self.specifiers()?;
        }
        if !self.take("{") {
            return Ok(());
        }
        while !self.take("}") {
            if is_enum {
                let name = self.word()?;
                self.attributes();
                self.take("=").then(|| self.conditional()).transpose()?;
                self.declare(name, Meaning::Constant);
                self.take(",");
                continue;
            }
            self.specifiers()?;
            loop {
                self.declarator()?;
                self.take(":").then(|| self.conditional()).transpose()?;
                self.attributes();
                if !self.take(",") {
                    break;
                }
            }
            if self.peek() != "}" {
                self.expect(";")?;
            }
        }
        Ok(())
    }

    /// The type in a cast.
    pub(super) fn type_name(&mut self) -> Parsed<()> {
        self.specifiers()?;
        self.declarator().map(drop)
    }

    /// With a name or without.
    fn declarator(&mut self) -> Parsed<Declarator> {
        self.attributes();
        if self.take("*") || self.take("^") {
            let mut consts = Vec::new();
            while let Some(kind @ (Keyword::Const | Keyword::Qualifier)) = {
                self.attributes();
                keyword(self.peek())
            } {
                consts.extend((kind == Keyword::Const).then_some(self.at));
                self.at += 1;
            }
            let mut inner = self.nested(Self::declarator)?;
            inner.derived.push(Derived::Pointer { consts });
            return Ok(inner);
        }
        let is_attribute = keyword(self.after()) == Some(Keyword::Attribute);
        let mut declarator =
            if self.peek() == "(" && self.after() != ")" && (is_attribute || !self.is_type(1)) {
                self.at += 1;
                let inner = self.nested(Self::declarator)?;
                self.expect(")")?;
                inner
            } else {
                Declarator { name: self.word().ok(), derived: Vec::new() }
            };
        loop {
            self.attributes();
            if self.take("[") {
                while keyword(self.peek()).is_some() || (self.peek(), self.after()) == ("*", "]") {
                    self.at += 1;
                }
                (self.peek() != "]").then(|| self.expression()).transpose()?;
                self.expect("]")?;
                declarator.derived.push(Derived::Array);
            } else if self.take("(") {
                let names = self.nested(|parser| parser.scoped(Self::parameters))?;
                declarator.derived.push(Derived::Function(names));
            } else {
                return Ok(declarator);
            }
        }
    }

    fn parameters(&mut self) -> Parsed<Vec<usize>> {
        let mut names = Vec::new();
        while !self.take(")") {
            if !self.take("...") {
                self.specifiers()?;
                let name = self.declarator()?.name;
                name.iter().for_each(|&name| self.declare(name, Meaning::Constant));
                names.extend(name);
            }
            if self.peek() != ")" {
                self.expect(",")?;
            }
        }
        Ok(names)
    }

    /// Up to its semicolon, or to the end of a function's body.
    pub(super) fn declaration(&mut self) -> Parsed<Vec<Declared>> {
        let (start, specifiers, mut all) = (self.at, self.specifiers()?, Vec::new());
        while !self.take(";") {
            let Declarator { name, derived } = self.declarator()?;
            let name = name.ok_or(self.at)?;
            let own = derived.iter().take_while(|step| matches!(step, Derived::Array)).count();
            let dimensions = own + if own == derived.len() { specifiers.dimensions } else { 0 };
            let is_function = derived
                .first()
                .map_or(specifiers.is_function, |step| matches!(step, Derived::Function(_)));
            if specifiers.storage == "typedef" {
                self.declare(name, Meaning::Type { dimensions, is_function });
            } else if is_function {
                self.declare(name, Meaning::Function(self.returns(name, start)));
                if let (Some(Derived::Function(parameters)), false) =
                    (derived.first(), matches!(self.peek(), "," | ";"))
                {
                    return self
                        .definition(start, name, specifiers.storage == "static", parameters)
                        .map(|()| all);
                }
            } else {
                let variable = self.variable(name, specifiers.storage, dimensions);
                self.program.variables[variable].consts.extend(match derived.get(own) {
                    Some(Derived::Pointer { consts }) => consts,
                    _ => &specifiers.consts,
                });
                let (has_value, first, mut values) = (self.take("="), self.at, Vec::new());
                has_value.then(|| self.initializer(&mut values)).transpose()?;
                all.push(Declared { variable, name, initializer: first..self.at, values });
            }
            if self.peek() != ";" {
                self.expect(",")?;
            }
        }
        Ok(all)
    }

    /// By what this declaration, which began at `start`, or an earlier one says.
    fn returns(&self, name: usize, start: usize) -> Returns {
        let says_never =
            |token| matches!(self.unit.text(token), "_Noreturn" | "noreturn" | "__noreturn__");
        let parameters =
            name + 1..(name..self.at).find(|&token| self.unit.text(token) == ")").unwrap_or(name);
        match self.meaning(self.unit.text(name)) {
            _ if (start..self.at)
                .any(|token| says_never(token) && !parameters.contains(&token)) =>
            {
                Returns::Never
            }
            Some(Meaning::Function(returns)) => returns,
            _ => Returns::of_library(self.unit.text(name)),
        }
    }

    fn variable(&mut self, name: usize, storage: &str, dimensions: usize) -> usize {
        let (is_global, next) = (self.scopes.len() == 1, self.program.variables.len());
        let variable = if is_global || storage == "extern" {
            *self.linked.entry(self.unit.text(name)).or_insert(next)
        } else {
            next
        };
        let storage = match storage {
            "static" => Storage::Static,
            _ if is_global || storage == "extern" => Storage::External,
            _ => Storage::Automatic,
        };
        self.program.variables.extend((variable == next).then(|| Variable {
            name,
            storage,
            dimensions,
            consts: Vec::new(),
        }));
        self.declare(name, Meaning::Variable(variable));
        variable
    }

    pub(super) fn initializer(&mut self, values: &mut Vec<Expression>) -> Parsed<()> {
        if !self.take("{") {
            values.push(self.assignment()?);
            return Ok(());
        }
        while !self.take("}") {
            while self.peek() == "["
                || self.take(".")
                || self.after() == ":" && self.is(Class::Word, 0)
            {
                self.skip();
                _ = self.take("=") || self.take(":");
            }
            self.nested(|parser| parser.initializer(values))?;
            if self.peek() != "}" {
                self.expect(",")?;
            }
        }
        Ok(())
    }

    fn definition(
        &mut self,
        start: usize,
        name: usize,
        is_static: bool,
        names: &[usize],
    ) -> Parsed<()> {
        // GNU's nested functions share their parent's variables.
        if self.scopes.len() > 1 {
            return Err(name);
        }
        self.scoped(|parser| {
            while parser.peek() != "{" {
                parser.is_type(0).then(|| parser.declaration()).ok_or(parser.at)??;
            }
            let (open, parameters) =
                (parser.at, names.iter().map(|&name| parser.variable(name, "", 0)).collect());
            let body = parser.unit.origins[name].file.map(|_| parser.statement());
            parser.at = open;
            parser.skip();
            let [labels, addressed_labels] =
                [&mut parser.labels, &mut parser.addressed_labels].map(std::mem::take);
            let (span, last) = (start..parser.at, parser.at - 1);
            let function = |body: Parsed<_>| Function {
                span,
                name,
                is_static,
                parameters,
                body: body.map_err(|token| token.min(last)),
                labels,
                addressed_labels,
            };
            parser.program.functions.extend(body.map(function));
            Ok(())
        })
    }
}

impl Returns {
    /// What compilers know of a function without being told.
    pub(super) fn of_library(name: &str) -> Self {
        match name.trim_start_matches("__builtin").trim_start_matches('_') {
            "setjmp" | "sigsetjmp" => Self::Twice,
            _ if matches!(
                name,
                "exit" | "abort" | "__builtin_abort" | "__builtin_trap" | "__builtin_unreachable"
            ) =>
            {
                Self::Never
            }
            _ => Self::Once,
        }
    }
}
