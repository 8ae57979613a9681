//! The places in a unit at which a running program can choose between the original and its mutants.

use crate::syntax::{
    Declared, Expression, Form, Function, Kind, Program, Span, Statement, Storage,
};
use crate::text::Unit;

/// What the code of a site is for, which decides how it is switched.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shape<'a> {
    /// An expression whose value is dropped.
    Effect,
    /// One whose truth counts.
    Test,
    /// That of a `switch`, or in an initializer's braces.
    Number,
    /// The initializer of the variable with this name.
    Value(usize),
    /// A statement that returns a value.
    Return,
    /// A statement that may be deleted. Other sites lie within it.
    Statement,
    /// The initializer of a variable that lasts. It is done again, before the given token or at the start.
    Lasting(&'a Declared, Option<usize>),
}

#[derive(Debug)]
pub(super) struct Site<'a> {
    pub(super) span: Span,
    pub(super) shape: Shape<'a>,
    pub(super) function: Option<usize>,
    /// The numbers of the mutants that it can choose.
    pub(super) mutants: Vec<usize>,
}

pub(super) struct Sites<'a> {
    unit: &'a Unit<'a>,
    program: &'a Program,
    function: Option<usize>,
    pub(super) all: Vec<Site<'a>>,
    /// The first tokens of the statements that count as a round of a loop, ascending.
    pub(super) counters: Vec<usize>,
}

/// `if (0)` and its like may guard calls of functions that do not exist.
fn is_never(test: &Expression) -> bool {
    match &test.unbracketed().form {
        Form::Logic(parts) => is_never(&parts[0]),
        form => matches!(form, Form::Constant(Some(0))),
    }
}

impl<'a> Sites<'a> {
    pub(super) fn new(unit: &'a Unit<'a>, program: &'a Program) -> Self {
        let mut sites =
            Self { unit, program, function: None, all: Vec::new(), counters: Vec::new() };
        program.globals.iter().for_each(|declared| sites.declared(declared, None));
        for (number, Function { body, .. }) in program.functions.iter().enumerate() {
            sites.function = Some(number);
            body.iter().for_each(|body| sites.statement(body, true));
        }
        sites.counters.sort_unstable();
        sites
    }

    /// Code with a label or a static variable cannot be written several times.
    fn add(&mut self, span: Span, shape: Shape<'a>) {
        let labels =
            self.function.map_or(&[][..], |function| &self.program.functions[function].labels);
        let is_unique = |token: usize| {
            matches!(self.unit.text(token), "static" | "asm" | "__asm__")
                || labels.binary_search(&token).is_ok()
        };
        if matches!(shape, Shape::Statement) || !span.clone().any(is_unique) {
            self.all.push(Site { span, shape, function: self.function, mutants: Vec::new() });
        }
    }

    fn declared(&mut self, declared: &'a Declared, end: Option<usize>) {
        let (span, unit) = (declared.initializer.clone(), self.unit);
        if self.program.variables[declared.variable].storage == Storage::Automatic {
            let shape = if unit.text(span.start) == "{" {
                Shape::Number
            } else {
                Shape::Value(declared.name)
            };
            declared.values.iter().for_each(|value| self.add(value.span.clone(), shape));
        } else {
            // A compound literal would not outlast the function that it is moved into.
            let has_literal =
                span.clone().any(|token| (unit.text(token), unit.text(token + 1)) == (")", "{"));
            if !span.is_empty() && !has_literal {
                self.add(span, Shape::Lasting(declared, end));
            }
        }
    }

    /// With its brackets, the first of which a negation changes.
    fn decision(&mut self, test: &Expression) {
        self.add(test.span.start - 1..test.span.end + 1, Shape::Test);
    }

    /// `is_last` says that the function ends after it, and so would return nothing without it.
    fn statement(&mut self, statement: &'a Statement, is_last: bool) {
        let (span, origins) = (statement.span.clone(), &self.unit.origins);
        let is_deletable = match &statement.kind {
            Kind::Expression(expression) => expression.has_effect(),
            Kind::Return(_) => !is_last,
            Kind::Goto(_) | Kind::Break | Kind::Continue => true,
            Kind::Empty | Kind::Declaration(_) => false,
            // A macro's call, which to its user is one statement.
            _ => {
                let is_one_call = origins[span.start].is_from_macro
                    && origins[span.start].call == origins[span.end - 2].call;
                let tokens = || span.clone().map(|token| self.unit.text(token));
                let does_nothing = tokens().all(|text| {
                    matches!(text, "do" | "while" | "void" | "0" | "{" | "}" | "(" | ")" | ";")
                });
                let ends_function = is_last && tokens().any(|text| text == "return");
                is_one_call && !(does_nothing || ends_function || statement.has_label())
            }
        };
        if is_deletable {
            self.add(span.clone(), Shape::Statement);
        }
        match &statement.kind {
            Kind::Expression(effect) => self.add(effect.span.clone(), Shape::Effect),
            Kind::Declaration(all) => {
                all.iter().for_each(|declared| self.declared(declared, Some(span.end)));
            }
            Kind::If(test, ..) if !is_never(test) => self.decision(test),
            Kind::While(test, _) | Kind::Do(_, test) => self.decision(test),
            Kind::For(parts) => {
                // No statement can be put before the first clause.
                match &parts.start.kind {
                    Kind::Expression(effect) => self.add(effect.span.clone(), Shape::Effect),
                    _ => self.statement(&parts.start, false),
                }
                parts.test.iter().for_each(|test| self.add(test.span.clone(), Shape::Test));
                parts.step.iter().for_each(|step| self.add(step.span.clone(), Shape::Effect));
            }
            Kind::Switch(value, _) => self.add(value.span.clone(), Shape::Number),
            Kind::Return(Some(_)) => self.add(span.clone(), Shape::Return),
            Kind::Goto(_) | Kind::ComputedGoto(_) => self.counters.push(span.start),
            _ => {}
        }
        let parts = statement.parts();
        match &statement.kind {
            Kind::While(_, body) | Kind::Do(body, _) => self.looped(body),
            Kind::For(parts) => self.looped(&parts.body),
            Kind::Block(_) => (1..)
                .zip(&parts)
                .for_each(|(count, part)| self.statement(part, is_last && count == parts.len())),
            _ => parts.into_iter().for_each(|part| self.statement(part, is_last)),
        }
    }

    fn looped(&mut self, body: &'a Statement) {
        self.counters.push(body.span.start);
        self.statement(body, false);
    }
}
