//! The tree of a unit: as much of it as control flow, data flow and mutation need. Spans and places
//! are numbers of tokens.

mod declaration;
mod expression;
mod parser;
mod statement;

use std::ops::Range;

pub(crate) use self::expression::{integer, split_integer};
pub(crate) use self::parser::parse;

pub(crate) type Span = Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Automatic,
    /// Of one unit or function, for the whole run.
    Static,
    /// Shared with other units.
    External,
}

#[derive(Debug)]
pub(crate) struct Variable {
    /// Where it is first declared.
    pub(crate) name: usize,
    pub(crate) storage: Storage,
    /// How many subscripts stay within it.
    pub(crate) dimensions: usize,
    /// The `const` tokens that apply to the object itself, in all of its declarations.
    pub(crate) consts: Vec<usize>,
}

/// How a call comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Returns {
    Never,
    Once,
    /// As `setjmp` does.
    Twice,
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) span: Span,
    pub(crate) form: Form,
}

#[derive(Debug)]
pub(crate) enum Form {
    /// Nothing happens at run time. The value is known only for the plainest integers.
    Constant(Option<u128>),
    Variable(usize),
    Function(Returns),
    Bracketed(Box<Expression>),
    Not(Box<Expression>),
    Address(Box<Expression>),
    /// `++` or `--`.
    Step(Box<Expression>),
    /// With `.`; an arrow is a `Plain` operation.
    Member(Box<Expression>),
    Index(Box<[Expression; 2]>),
    /// `&&` or `||`, which is the token between the two.
    Logic(Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
    Comma(Box<[Expression; 2]>),
    Assign(Box<[Expression; 2]>),
    /// The callee, then the arguments.
    Call(Vec<Expression>),
    /// GNU's `({ ... })`.
    Statements(Box<Statement>),
    /// GNU's `a ?: b`.
    Either(Box<[Expression; 2]>),
    /// An operation whose operands are all evaluated, in any order.
    Plain(Vec<Expression>),
    /// Such as `va_arg`, whose operands must stay as they are.
    BuiltIn,
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub(crate) span: Span,
    pub(crate) kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Empty,
    Expression(Expression),
    Declaration(Vec<Declared>),
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    While(Expression, Box<Statement>),
    Do(Box<Statement>, Expression),
    For(Box<For>),
    Switch(Expression, Box<Statement>),
    /// A name, `case` or `default`, as the first token tells. The statement starts after the colon.
    Labelled(Box<Statement>),
    Goto(usize),
    ComputedGoto(Expression),
    Break,
    Continue,
    Return(Option<Expression>),
    Assembly,
}

#[derive(Debug)]
pub(crate) struct For {
    pub(crate) start: Statement,
    pub(crate) test: Option<Expression>,
    pub(crate) step: Option<Expression>,
    pub(crate) body: Statement,
}

/// A variable's declarator.
#[derive(Debug)]
pub(crate) struct Declared {
    pub(crate) variable: usize,
    pub(crate) name: usize,
    /// Empty if there is none.
    pub(crate) initializer: Span,
    /// Its expressions, at any depth of braces.
    pub(crate) values: Vec<Expression>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) span: Span,
    pub(crate) name: usize,
    pub(crate) is_static: bool,
    pub(crate) parameters: Vec<usize>,
    /// Or the token at which it could not be read.
    pub(crate) body: Result<Statement, usize>,
    /// The labels that it defines, and those whose address it takes.
    pub(crate) labels: Vec<usize>,
    pub(crate) addressed_labels: Vec<usize>,
}

/// A token that a mutation operator applies to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Integer(usize),
    Operator(usize),
    /// The brackets of an `if` or a `while`.
    Decision(usize, usize),
}

/// What a unit has in the project's own files.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Function>,
    pub(crate) globals: Vec<Declared>,
    pub(crate) targets: Vec<Target>,
    /// The tokens at which a declaration could not be read.
    pub(crate) unread: Vec<usize>,
}

impl Expression {
    pub(crate) fn operands(&self) -> &[Expression] {
        match &self.form {
            Form::Bracketed(one)
            | Form::Not(one)
            | Form::Address(one)
            | Form::Step(one)
            | Form::Member(one) => std::slice::from_ref(one),
            Form::Index(two)
            | Form::Logic(two)
            | Form::Comma(two)
            | Form::Assign(two)
            | Form::Either(two) => &two[..],
            Form::Choice(three) => &three[..],
            Form::Call(all) | Form::Plain(all) => all,
            Form::Constant(_)
            | Form::Variable(_)
            | Form::Function(_)
            | Form::Statements(_)
            | Form::BuiltIn => &[],
        }
    }

    pub(crate) fn unbracketed(&self) -> &Self {
        if let Form::Bracketed(inner) = &self.form { inner.unbracketed() } else { self }
    }

    pub(crate) fn has_effect(&self) -> bool {
        matches!(
            self.form,
            Form::Step(_) | Form::Assign(_) | Form::Call(_) | Form::Statements(_) | Form::BuiltIn
        ) || self.operands().iter().any(Self::has_effect)
    }
}

impl Statement {
    /// Those directly inside it.
    pub(crate) fn parts(&self) -> Vec<&Statement> {
        match &self.kind {
            Kind::Block(all) => all.iter().collect(),
            Kind::If(_, then, otherwise) => {
                [then].into_iter().chain(otherwise).map(AsRef::as_ref).collect()
            }
            Kind::While(_, body)
            | Kind::Do(body, _)
            | Kind::Switch(_, body)
            | Kind::Labelled(body) => vec![body],
            Kind::For(parts) => vec![&parts.start, &parts.body],
            _ => Vec::new(),
        }
    }

    /// Whether a jump from outside may land in it.
    pub(crate) fn has_label(&self) -> bool {
        matches!(self.kind, Kind::Labelled(_)) || self.parts().into_iter().any(Self::has_label)
    }
}
