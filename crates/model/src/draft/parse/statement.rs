//! Statements and declarations.

use std::mem::take;

use super::{Class, Parser};
use crate::chart::{Action, Expr, Op, Role};

const ASSIGNMENTS: [&str; 14] =
    ["=", ":=", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

impl Parser<'_> {
    /// Up to the end, or to the `}` of a block.
    pub(super) fn statements(&mut self, end: Option<&str>) -> Vec<Action> {
        let mut actions = Vec::new();
        while self.peek().is_some_and(|token| Some(token.text) != end) {
            if !(self.accept(";") || self.accept(",")) {
                actions.extend(self.statement_or_output());
            }
        }
        actions
    }

    fn statement_or_output(&mut self) -> Vec<Action> {
        let (start, remarks) = (self.next, self.scope.remarks.len());
        if let Some(actions) = self.nested(Self::statement) {
            return actions;
        }
        self.next = start;
        self.calls.clear();
        self.scope.remarks.truncate(remarks);
        let goes_on =
            |parser: &Self| ["{", "else", "catch", "."].iter().any(|text| parser.sees(text));
        self.skip(|parser| {
            parser.next > start && (parser.sees(";") || (parser.starts_line() && !goes_on(parser)))
        });
        self.next = self.next.max(start + 1);
        for place in start + 1..self.next {
            if ASSIGNMENTS.contains(&self.tokens[place].text)
                && self.tokens[place - 1].class == Class::Name
            {
                let name = self.variable(self.tokens[place - 1].text);
                self.scope.names[name].is_set_unseen = true;
            }
        }
        self.remark(start, "an output");
        let text = self.since(start);
        vec![self.scope.output(&text)]
    }

    fn statement(&mut self) -> Option<Vec<Action>> {
        if self.accept("{") {
            let statements = self.statements(Some("}"));
            return self.accept("}").then_some(statements);
        }
        if self.accept("if") {
            return self.branch();
        }
        let start = self.next;
        let actions = self.declaration().or_else(|| {
            self.next = start;
            self.simple()
        })?;
        let ends = self.starts_line()
            || self.peek().is_none_or(|token| matches!(token.text, ";" | "," | "}" | "else"));
        ends.then(|| [take(&mut self.calls), actions].concat())
    }

    fn branch(&mut self) -> Option<Vec<Action>> {
        self.expect("(")?;
        self.is_guard = true;
        let condition = self.expression();
        self.is_guard = false;
        let condition = condition.filter(|_| self.accept(")") && self.peek().is_some())?;
        let then = self.statement_or_output();
        self.accept(";");
        let otherwise = if self.accept("else") && self.peek().is_some() {
            self.statement_or_output()
        } else {
            Vec::new()
        };
        Some(vec![Action::If(condition, then, otherwise)])
    }

    fn simple(&mut self) -> Option<Vec<Action>> {
        let step = |name, sign: &str| {
            let op = if sign == "++" { Op::Add } else { Op::Subtract };
            vec![Action::Assign(name, Expr::binary(op, Expr::Name(name), Expr::Number(1)))]
        };
        let first = self.peek()?.text;
        self.next += 1;
        if matches!(first, "++" | "--") {
            return self.word().map(|name| step(self.variable(name), first));
        }
        if matches!(first, "raise" | "send" | "^" | "GEN") && !self.starts_line() {
            let (start, is_call) = (self.next, self.accept("("));
            if let Some(event) =
                self.word().filter(|_| !is_call || (first != "send" && self.accept(")")))
            {
                return Some(vec![Action::Raise(self.scope.event(event))]);
            }
            self.next = start;
        }
        if self.tokens[self.next - 1].class != Class::Name
            || ["for", "while", "switch", "return", "break"].contains(&first)
        {
            return None;
        }
        let Some(sign) = self
            .peek()
            .map(|token| token.text)
            .filter(|sign| ASSIGNMENTS.contains(sign) && !self.starts_line())
        else {
            let arguments = if self.sees("(") { Some(self.arguments()?) } else { None };
            return Some(vec![Action::Emit(
                self.scope.calls.insert_full(first.into()).0,
                arguments,
            )]);
        };
        self.next += 1;
        let name = self.variable(first);
        if self.scope.names[name].role == Some(Role::Constant) {
            return None;
        }
        Some(match sign {
            "++" | "--" => step(name, sign),
            "=" | ":=" if self.tokens.get(self.next + 1).is_some_and(|token| token.text == "=") => {
                let mut chain = self.nested(Self::simple)?;
                let &Action::Assign(inner, _) = chain.last()? else { return None };
                chain.push(Action::Assign(name, Expr::Name(inner)));
                chain
            }
            "=" | ":=" => vec![Action::Assign(name, self.expression()?)],
            _ => {
                let (op, ..) = Op::SPELLINGS
                    .iter()
                    .find(|(.., spellings)| spellings[0] == &sign[..sign.len() - 1])?;
                vec![Action::Assign(name, Expr::binary(*op, Expr::Name(name), self.expression()?))]
            }
        })
    }

    /// Such as `input int speed in 0..250`, `const LIMIT = 3`, `enum Gear {Park, Drive}` or `event reset`.
    fn declaration(&mut self) -> Option<Vec<Action>> {
        if self.accept("enum") {
            return self.enumeration().map(|()| Vec::new());
        }
        if self.accept("event") {
            let event = self.word().map(|name| self.scope.event(name))?;
            self.scope.events[event] = true;
            return Some(Vec::new());
        }
        let roles = [("input", Role::Input), ("output", Role::Output), ("const", Role::Constant)];
        let role = roles.into_iter().find(|(word, _)| self.accept(word)).map(|(_, role)| role);
        let literals = self.scope.types.get(self.peek()?.text).cloned();
        self.next += usize::from(literals.is_some());
        // A phrase such as `output voltage` declares nothing.
        let is_typed = literals.is_some();
        let (mut actions, literals) =
            (Vec::new(), literals.or((role == Some(Role::Constant)).then(Vec::new))?);
        loop {
            let name = self.word().map(|name| self.scope.name(name)).filter(|&name| name > 1)?;
            let range = if is_typed && self.accept("in") {
                Some((self.constant()?, self.expect("..").and_then(|()| self.constant())?))
            } else {
                None
            };
            let mut value = None;
            if role == Some(Role::Constant) {
                value = Some(self.expect("=").and_then(|()| self.constant())?);
            } else if role != Some(Role::Input) && self.accept("=") {
                actions.push(Action::Assign(name, self.expression()?));
            }
            let is_sound = range.is_none_or(|(low, high)| low <= high && role == Some(Role::Input));
            let declaration = is_sound.then(|| &mut self.scope.names[name])?;
            (declaration.role, declaration.value, declaration.range) =
                (role.or(Some(Role::Internal)), value, range);
            declaration.literals.clone_from(&literals);
            if !self.accept(",") {
                return Some(actions);
            }
        }
    }

    /// Literals count up as in C. One that another type has keeps its value.
    fn enumeration(&mut self) -> Option<()> {
        let (kind, mut literals, mut next) = (self.word()?, Vec::new(), 0_i32);
        self.expect("{")?;
        while !self.accept("}") {
            let literal = self.word().map(|name| self.variable(name))?;
            let value = if self.accept("=") { Some(self.constant()?) } else { None };
            literals.push((literal, self.scope.names[literal].value.or(value)));
            self.accept(",");
        }
        let taken: foldhash::HashSet<i32> =
            literals.iter().filter_map(|&(_, value)| value).collect();
        for &(literal, value) in &literals {
            while value.is_none() && taken.contains(&next) {
                next = next.wrapping_add(1);
            }
            let declaration = &mut self.scope.names[literal];
            (declaration.role, declaration.value) = (Some(Role::Constant), value.or(Some(next)));
            next = next.max(value.unwrap_or(next).wrapping_add(1));
        }
        self.scope
            .types
            .insert(kind.into(), literals.into_iter().map(|(literal, _)| literal).collect());
        Some(())
    }
}
