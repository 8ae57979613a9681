//! Statements.

use super::parser::{Parsed, Parser};
use super::{Expression, For, Kind, Statement, Target};
use crate::text::Class;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        let (start, kind) = (self.at, self.nested(Self::kind)?);
        Ok(Statement { span: start..self.at, kind })
    }

    fn inner(&mut self) -> Parsed<Box<Statement>> {
        self.statement().map(Box::new)
    }

    fn bracketed(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        let test = self.expression()?;
        self.expect(")").map(|()| test)
    }

    fn decision(&mut self) -> Parsed<Expression> {
        let test = self.bracketed()?;
        self.program.targets.push(Target::Decision(test.span.start - 1, test.span.end));
        Ok(test)
    }

    fn expression_until(&mut self, end: &str) -> Parsed<Option<Expression>> {
        let expression = (self.peek() != end).then(|| self.expression()).transpose()?;
        self.expect(end).map(|()| expression)
    }

    /// A label may stand at the end of a block.
    fn labelled(&mut self) -> Parsed<Kind> {
        self.expect(":")?;
        let nothing = Statement { span: self.at..self.at, kind: Kind::Empty };
        Ok(Kind::Labelled(if self.peek() == "}" { nothing.into() } else { self.inner()? }))
    }

    fn kind(&mut self) -> Parsed<Kind> {
        let (start, word) = (self.at, self.peek());
        if self.is(Class::Word, 0) && self.after() == ":" {
            self.labels.extend((word != "default").then_some(start));
            self.at += 1;
            return self.labelled();
        }
        self.at += 1;
        let kind = match word {
            "{" => self.scoped(|parser| {
                let mut all = Vec::new();
                while !parser.take("}") {
                    all.push(parser.statement()?);
                }
                Ok(Kind::Block(all))
            })?,
            "if" => Kind::If(
                self.decision()?,
                self.inner()?,
                self.take("else").then(|| self.inner()).transpose()?,
            ),
            "while" => Kind::While(self.decision()?, self.inner()?),
            "do" => Kind::Do(self.inner()?, self.expect("while").and_then(|()| self.decision())?),
            "for" => self.scoped(|parser| {
                parser.expect("(")?;
                let (start, test) = (parser.statement()?, parser.expression_until(";")?);
                let (step, body) = (parser.expression_until(")")?, parser.statement()?);
                Ok(Kind::For(For { start, test, step, body }.into()))
            })?,
            "switch" => Kind::Switch(self.bracketed()?, self.inner()?),
            "case" => {
                self.conditional()?;
                self.take("...").then(|| self.conditional()).transpose()?;
                self.labelled()?
            }
            "goto" if self.take("*") => Kind::ComputedGoto(self.expression()?),
            "goto" => Kind::Goto(self.word()?),
            "break" => Kind::Break,
            "continue" => Kind::Continue,
            "return" => Kind::Return(self.expression_until(";")?),
            "asm" | "__asm" | "__asm__" | "__label__" if self.meaning(word).is_none() => {
                while self.peek() != ";" {
                    // We cannot see where `asm goto` leads.
                    if matches!(self.skip(), "goto" | "") {
                        return Err(self.at - 1);
                    }
                }
                self.at += 1;
                if word == "__label__" { Kind::Empty } else { Kind::Assembly }
            }
            _ => {
                self.at = start;
                if self.is_type(0) || word == "[" {
                    Kind::Declaration(self.declaration()?)
                } else {
                    self.expression_until(";")?.map_or(Kind::Empty, Kind::Expression)
                }
            }
        };
        if matches!(
            kind,
            Kind::Do(..) | Kind::Goto(_) | Kind::ComputedGoto(_) | Kind::Break | Kind::Continue
        ) {
            self.expect(";")?;
        }
        Ok(kind)
    }
}
