//! Expressions, as C has them, with the spellings of JavaScript, JEXL and OCL.

use super::{Class, MOST_DEPTH, Parser};
use crate::chart::{Action, Expr, Op, Role, Unary};

/// How tightly the operands of `&&` bind.
const ABOVE_LOGIC: u8 = 3;

fn number(text: &str) -> Option<i32> {
    let text = text.to_lowercase().replace('_', "");
    let text = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text, 10),
    };
    let value = u32::from_str_radix(digits, radix).ok()?;
    (radix != 10 || i32::try_from(value).is_ok()).then_some(value.cast_signed())
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Option<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(1)?;
            if !parser.accept("?") {
                return Some(condition);
            }
            let then = parser.expression()?;
            parser.expect(":")?;
            Some(Expr::Pick(Box::new([condition, then, parser.expression()?])))
        })
    }

    fn operator(&self) -> Option<(Op, u8)> {
        let text = self.peek().filter(|token| self.is_guard || token.text != "=")?.text;
        // At the start of a line, `^` sends an event.
        let mut spellings = Op::SPELLINGS.iter().filter(|_| text != "^" || !self.starts_line());
        spellings
            .find(|(_, _, spellings)| spellings.contains(&text))
            .map(|&(op, binding, _)| (op, binding))
    }

    fn binary(&mut self, least: u8) -> Option<Expr> {
        let mut left = if least < ABOVE_LOGIC { self.condition()? } else { self.unary()? };
        let depth = self.depth;
        while let Some((op, binding)) = self.operator().filter(|&(_, binding)| binding >= least) {
            self.next += 1;
            self.depth += 1;
            let right = if binding + 1 == ABOVE_LOGIC {
                self.condition()
            } else {
                self.binary(binding + 1)
            };
            left = Expr::binary(op, left, right.filter(|_| self.depth < MOST_DEPTH)?);
        }
        self.depth = depth;
        Some(left)
    }

    /// An operand of `&&` or `||`. In a guard, one that is not understood is an input.
    fn condition(&mut self) -> Option<Expr> {
        let (start, depth, remarks) = (self.next, self.depth, self.scope.remarks.len());
        if self.accept("not") || self.accept("NOT") {
            return Some(Expr::Unary(Unary::Not, Box::new(self.nested(Self::condition)?)));
        }
        let parsed = self.binary(ABOVE_LOGIC);
        let joins = |parser: &Self| parser.operator().is_some_and(|(op, _)| op.is_logical());
        let is_whole = joins(self)
            || self.peek().is_none_or(|token| matches!(token.text, ")" | "?" | ":" | "," | "]"));
        if !self.is_guard || (parsed.is_some() && is_whole) {
            return parsed;
        }
        (self.next, self.depth) = (start, depth);
        self.scope.remarks.truncate(remarks);
        self.skip(joins);
        (self.next > start).then(|| self.opaque_input(start))
    }

    fn unary(&mut self) -> Option<Expr> {
        let sign = self.peek()?.text;
        if !matches!(sign, "!" | "¬" | "-" | "+" | "~") {
            return self.primary();
        }
        self.next += 1;
        Some(match (sign, self.nested(Self::unary)?) {
            ("+", operand) => operand,
            ("-", Expr::Number(value)) => Expr::Number(value.wrapping_neg()),
            ("-", operand) => Expr::Unary(Unary::Negate, Box::new(operand)),
            ("~", operand) => Expr::binary(Op::BitXor, operand, Expr::Number(-1)),
            (_, operand) => Expr::Unary(Unary::Not, Box::new(operand)),
        })
    }

    fn primary(&mut self) -> Option<Expr> {
        let (start, token) = (self.next, self.peek()?);
        self.next += 1;
        match token.class {
            Class::Number => number(token.text).map(Expr::Number),
            Class::Quoted => {
                let name =
                    self.scope.name(&format!("\"{}\"", &token.text[1..token.text.len() - 1]));
                self.scope.names[name].role = Some(Role::Constant);
                Some(Expr::Name(name))
            }
            Class::Sign if token.text == "(" => self.expression().filter(|_| self.accept(")")),
            Class::Sign => None,
            Class::Name if self.sees("(") && !self.starts_line() => self.call(start),
            Class::Name => Some(Expr::Name(self.variable(token.text))),
        }
    }

    pub(super) fn variable(&mut self, text: &str) -> usize {
        let text = ["this.", "this->", "self.", "me->"]
            .iter()
            .find_map(|own| text.strip_prefix(own))
            .unwrap_or(text);
        let qualified = text.rsplit_once("::").or_else(|| text.rsplit_once('.'));
        match (text, qualified) {
            ("True" | "TRUE", _) => 1,
            ("False" | "FALSE", _) => 0,
            (_, Some((kind, literal))) if self.scope.types.contains_key(kind) => {
                self.scope.name(literal)
            }
            _ => self.scope.name(text),
        }
    }

    pub(super) fn arguments(&mut self) -> Option<Vec<Expr>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        Some(arguments)
    }

    /// The result of a function that the model does not define is an input.
    fn call(&mut self, start: usize) -> Option<Expr> {
        let function = self.tokens[start].text;
        if ["In", "in", "IN", "IS_IN", "isInState", "oclIsInState"].contains(&function) {
            self.next += 1;
            self.skip(|_| false);
            let state = (self.next > start + 2).then(|| self.since(start + 2))?;
            self.expect(")")?;
            return self
                .scope
                .states
                .get(state.trim_matches(['"', '\'']))
                .map(|&state| Expr::In(state));
        }
        let arguments = self.arguments()?;
        Some(match (function.trim_start_matches("Math."), &arguments[..]) {
            ("abs", [value]) => Expr::Unary(Unary::Abs, Box::new(value.clone())),
            ("min", [left, right]) => Expr::binary(Op::Min, left.clone(), right.clone()),
            ("max", [left, right]) => Expr::binary(Op::Max, left.clone(), right.clone()),
            _ => {
                if !self.is_guard {
                    self.calls.push(Action::Emit(
                        self.scope.calls.insert_full(function.into()).0,
                        Some(arguments),
                    ));
                }
                let text = self.since(start);
                Expr::Name(self.scope.name(&text))
            }
        })
    }

    /// The value of an expression over numbers and constants.
    pub(super) fn constant(&mut self) -> Option<i32> {
        let expr = self.expression()?;
        self.fold(&expr)
    }

    fn fold(&self, expr: &Expr) -> Option<i32> {
        match expr {
            Expr::Number(value) => Some(*value),
            Expr::Name(name) => self.scope.names[*name].value,
            Expr::Unary(Unary::Negate, operand) => Some(self.fold(operand)?.wrapping_neg()),
            Expr::Binary(op, operands) => {
                Some(op.apply(self.fold(&operands[0])?, self.fold(&operands[1])?))
            }
            _ => None,
        }
    }
}
