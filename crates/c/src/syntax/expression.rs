//! Expressions, by precedence.

use super::parser::{Meaning, Parsed, Parser};
use super::{Expression, Form, Returns, Target};
use crate::text::Class;

/// An integer constant's prefix, digits, suffix and radix.
pub(crate) fn split_integer(text: &str) -> (&str, &str, &str, u32) {
    let number = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (prefix, radix) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (2, 16),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', _, ..] => (1, 8),
        _ => (0, 10),
    };
    (&number[..prefix], &number[prefix..], &text[number.len()..], radix)
}

pub(crate) fn integer(text: &str) -> Option<u128> {
    let (_, digits, _, radix) = split_integer(text);
    u64::from_str_radix(&digits.replace('\'', ""), radix).ok().map(u128::from)
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

/// Only what gives the same in every integer type.
fn compare(operator: &str, left: Option<u128>, right: Option<u128>) -> Option<u128> {
    let holds = match (operator, left?) {
        ("&&", 0) => false,
        ("||", 1..) => true,
        ("&&" | "||", _) => right? != 0,
        ("==", left) => left == right?,
        ("!=", left) => left != right?,
        ("<", left) => left < right?,
        (">", left) => left > right?,
        ("<=", left) => left <= right?,
        (">=", left) => left >= right?,
        _ => return None,
    };
    Some(holds.into())
}

fn plain(operands: Vec<Expression>) -> Form {
    let is_constant = operands.iter().all(|operand| matches!(operand.form, Form::Constant(_)));
    if is_constant { Form::Constant(None) } else { Form::Plain(operands) }
}

impl Parser<'_> {
    fn since(&self, start: usize, form: Form) -> Expression {
        Expression { span: start..self.at, form }
    }

    fn take_operator(&mut self) {
        self.program.targets.push(Target::Operator(self.at));
        self.at += 1;
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        let first = self.assignment()?;
        if !self.take(",") {
            return Ok(first);
        }
        let (start, rest) = (first.span.start, self.nested(Self::expression)?);
        Ok(self.since(start, Form::Comma([first, rest].into())))
    }

    pub(super) fn assignment(&mut self) -> Parsed<Expression> {
        let target = self.conditional()?;
        if !self.peek().ends_with('=') || !self.is(Class::Mark, 0) {
            return Ok(target);
        }
        self.take_operator();
        let (start, value) = (target.span.start, self.nested(Self::assignment)?);
        Ok(self.since(start, Form::Assign([target, value].into())))
    }

    pub(super) fn conditional(&mut self) -> Parsed<Expression> {
        let (start, test) = (self.at, self.nested(|parser| parser.binary(1))?);
        if !self.take("?") {
            return Ok(test);
        }
        let then = (self.peek() != ":").then(|| self.nested(Self::expression)).transpose()?;
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        let is_constant = [&test, &otherwise]
            .into_iter()
            .chain(&then)
            .all(|part| matches!(part.form, Form::Constant(_)));
        let form = match then {
            _ if is_constant => Form::Constant(None),
            Some(then) => Form::Choice([test, then, otherwise].into()),
            None => Form::Either([test, otherwise].into()),
        };
        Ok(self.since(start, form))
    }

    fn binary(&mut self, weakest: u8) -> Parsed<Expression> {
        let (start, mut left) = (self.at, self.nested(Self::unary)?);
        while let Some(strength) = precedence(self.peek()).filter(|&strength| strength >= weakest) {
            let operator = self.peek();
            self.take_operator();
            self.deepen()?;
            let right = self.binary(strength + 1)?;
            let form = match (&left.form, &right.form) {
                (Form::Constant(left), Form::Constant(right)) => {
                    Form::Constant(compare(operator, *left, *right))
                }
                _ if strength <= 2 => Form::Logic([left, right].into()),
                _ => Form::Plain(vec![left, right]),
            };
            left = self.since(start, form);
        }
        Ok(left)
    }

    fn is_bracketed_type(&self) -> bool {
        self.peek() == "(" && self.is_type(1)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        let (start, operator) = (self.at, self.peek());
        let form = match operator {
            "++" | "--" => {
                self.take_operator();
                Form::Step(self.nested(Self::unary)?.into())
            }
            "&&" => {
                self.at += 1;
                let label = self.word()?;
                self.addressed_labels.push(label);
                Form::Constant(None)
            }
            "!" | "&" | "*" | "+" | "-" | "~" | "__extension__" | "__real__" | "__imag__" => {
                self.at += 1;
                let operand = self.nested(Self::unary)?;
                match (operator, &operand.form) {
                    ("!", Form::Constant(value)) => Form::Constant(compare("==", *value, Some(0))),
                    ("!", _) => Form::Not(operand.into()),
                    ("&", _) => Form::Address(operand.into()),
                    ("*", _) => Form::Plain(vec![operand]),
                    ("__extension__" | "__real__" | "__imag__", _) => Form::Member(operand.into()),
                    _ => plain(vec![operand]),
                }
            }
            "sizeof" | "_Alignof" | "__alignof__" | "__alignof" | "alignof"
                if self.meaning(operator).is_none() =>
            {
                self.at += 1;
                if self.is_bracketed_type() {
                    self.skip();
                    (self.peek() == "{").then(|| self.skip());
                } else {
                    self.nested(Self::unary)?;
                }
                Form::Constant(None)
            }
            _ if self.is_bracketed_type() => {
                self.at += 1;
                self.type_name()?;
                self.expect(")")?;
                if self.peek() == "{" {
                    let mut values = Vec::new();
                    self.initializer(&mut values)?;
                    return self.postfix(self.since(start, Form::Plain(values)));
                }
                let operand = self.nested(Self::unary)?;
                if let Form::Constant(Some(0 | 1)) = operand.form {
                    operand.form
                } else {
                    plain(vec![operand])
                }
            }
            _ => {
                let form = self.primary()?;
                return self.postfix(self.since(start, form));
            }
        };
        Ok(self.since(start, form))
    }

    fn postfix(&mut self, mut operand: Expression) -> Parsed<Expression> {
        let start = operand.span.start;
        loop {
            self.deepen()?;
            let form = if self.take("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Form::Index([operand, index].into())
            } else if self.take("(") {
                let mut parts = vec![operand];
                while !self.take(")") {
                    parts.push(self.assignment()?);
                    (self.peek() != ")").then(|| self.expect(",")).transpose()?;
                }
                Form::Call(parts)
            } else if self.take(".") {
                self.word().map(|_| Form::Member(operand.into()))?
            } else if self.take("->") {
                self.word().map(|_| Form::Plain(vec![operand]))?
            } else if matches!(self.peek(), "++" | "--") {
                self.take_operator();
                Form::Step(operand.into())
            } else {
                return Ok(operand);
            };
            operand = self.since(start, form);
        }
    }

    fn primary(&mut self) -> Parsed<Form> {
        let text = self.peek();
        if self.is(Class::Number, 0) {
            self.program.targets.extend(integer(text).map(|_| Target::Integer(self.at)));
            self.at += 1;
            return Ok(Form::Constant(integer(text)));
        } else if self.is(Class::Quoted, 0) {
            while self.is(Class::Quoted, 0) {
                self.at += 1;
            }
            return Ok(Form::Constant(None));
        } else if self.take("(") {
            let form = if self.peek() == "{" {
                Form::Statements(self.statement()?.into())
            } else {
                let inner = self.expression()?;
                if let Form::Constant(_) = inner.form {
                    inner.form
                } else {
                    Form::Bracketed(inner.into())
                }
            };
            return self.expect(")").map(|()| form);
        }
        self.word()?;
        Ok(match self.meaning(text) {
            Some(Meaning::Variable(variable)) => Form::Variable(variable),
            Some(Meaning::Function(returns)) => Form::Function(returns),
            Some(Meaning::Type { .. }) => return Err(self.at - 1),
            None if self.peek() == "(" => self.undeclared_callee(text),
            None if matches!(text, "true" | "false") => {
                Form::Constant(Some((text == "true").into()))
            }
            Some(Meaning::Constant) | None => Form::Constant(None),
        })
    }

    /// Some built-in functions take types, or look at the form of their arguments.
    fn undeclared_callee(&mut self, name: &str) -> Form {
        let form = match name.trim_prefix("__builtin_") {
            "offsetof" | "types_compatible_p" | "constant_p" | "classify_type" | "object_size" => {
                Form::Constant(None)
            }
            "va_arg"
            | "va_start"
            | "va_end"
            | "va_copy"
            | "choose_expr"
            | "_Generic"
            | "convertvector"
            | "tgmath"
            | "dynamic_object_size" => Form::BuiltIn,
            _ => return Form::Function(Returns::of_library(name)),
        };
        self.skip();
        form
    }
}
