//! Walks a function's expressions, for their decisions and for what they do to variables.

use super::flow::{Access, Action, Flow, Probe};
use super::graph::Event;
use crate::syntax::{Expression, Form, Kind, Returns, Statement, Storage};

/// A variable, and the token that names it.
type Named = (usize, usize);

impl Flow<'_> {
    /// What a library declares, and what never changes, has no data flow of the user's.
    fn is_tracked(&self, variable: usize) -> bool {
        let variable = &self.program.variables[variable];
        let origin = self.unit.origins[variable.name];
        origin.file.is_some()
            && !origin.is_system
            && (variable.storage == Storage::Automatic || variable.consts.is_empty())
    }

    pub(super) fn access(
        &mut self,
        place: usize,
        action: Action,
        (variable, token): Named,
        separator: &'static str,
    ) {
        if self.is_tracked(variable) {
            let number = self.accesses.len();
            self.accesses.push(Access { action, variable, token, is_certain: !self.is_veiled });
            self.nodes[self.node].events.push(Event::Access(number));
            self.probes.extend([(place, Probe::Access(number)), (place, Probe::Code(separator))]);
        }
    }

    /// The variable that an expression is or is a part of, and how many subscripts still stay within it.
    fn within(&self, expression: &Expression) -> Option<(Named, usize)> {
        match &expression.form {
            Form::Variable(variable) => Some((
                (*variable, expression.span.start),
                self.program.variables[*variable].dimensions,
            )),
            Form::Bracketed(inner) => self.within(inner),
            Form::Member(inner) => self.within(inner).map(|(named, _)| (named, 0)),
            Form::Index(parts) => {
                self.within(&parts[0]).and_then(|(named, left)| Some((named, left.checked_sub(1)?)))
            }
            _ => None,
        }
    }

    /// Evaluates what it takes to find an object, which stays one that can be assigned to.
    fn locate(&mut self, object: &Expression) {
        match (self.within(object), object.operands()) {
            (None, _) => self.evaluate(object, true),
            (Some(_), [inner, subscripts @ ..]) => {
                self.locate(inner);
                self.unordered(subscripts);
            }
            (Some(_), []) => {}
        }
    }

    /// Ends the node at hand with a decision.
    pub(super) fn condition(&mut self, test: &Expression, yes: usize, no: usize) {
        match &test.form {
            Form::Bracketed(inner) => self.condition(inner, yes, no),
            Form::Not(inner) => self.condition(inner, no, yes),
            Form::Constant(Some(value)) => self.link(if *value == 0 { no } else { yes }),
            Form::Logic(parts) if !self.is_librarys(&parts[..]) => {
                let ([left, right], outer) = (&**parts, self.flag);
                let middle = self.fresh(right.span.start);
                let (left_yes, left_no) = if self.unit.text(left.span.end) == "&&" {
                    (middle, no)
                } else {
                    (yes, middle)
                };
                self.condition(left, left_yes, left_no);
                self.code(right.span.start, "(");
                self.arrive(middle, right.span.start, ",");
                self.condition(right, yes, no);
                self.code(right.span.end, ")");
                self.flag = outer;
            }
            _ => {
                self.touch(test.span.start);
                self.evaluate(test, true);
                self.link(yes);
                self.link(no);
            }
        }
    }

    /// Whether the operator after the first of these is not the user's decision.
    fn is_librarys(&self, parts: &[Expression]) -> bool {
        self.is_veiled || self.unit.origins[parts[0].span.end].is_system
    }

    /// Makes `test` a decision that is seen to lead into one of two nodes, and keeps its truth as its value.
    /// Returns the nodes' flags.
    fn branch(&mut self, test: &Expression, nodes: [usize; 2]) -> [usize; 2] {
        self.code(test.span.start, "((");
        self.condition(test, nodes[0], nodes[1]);
        self.code(test.span.end, ") ? (");
        [(nodes[0], "1) : ("), (nodes[1], "0))")].map(|(node, value)| {
            self.arrive(node, test.span.end, ",");
            self.code(test.span.end, value);
            self.flag
        })
    }

    /// Operands that the compiler may evaluate in any order.
    pub(super) fn unordered(&mut self, operands: &[Expression]) {
        let (first, mut branching) = (self.nodes.len(), 0);
        for operand in operands {
            let before = self.nodes.len();
            self.evaluate(operand, true);
            branching += usize::from(self.nodes.len() > before);
        }
        if branching > 1 {
            self.room = self.room.max(self.nodes.len() - first);
        }
    }

    fn veiled(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_veiled, true);
        walk(self);
        self.is_veiled = outer;
    }

    /// The user's code among the statements of a library's macro, such as `assert`.
    fn arguments_in(&mut self, statement: &Statement) {
        match &statement.kind {
            Kind::Expression(value)
            | Kind::If(value, ..)
            | Kind::While(value, _)
            | Kind::Do(_, value) => self.evaluate(value, true),
            Kind::Declaration(all) => {
                let program = self.program;
                let automatic = all.iter().filter(|declared| {
                    program.variables[declared.variable].storage == Storage::Automatic
                });
                automatic.for_each(|declared| self.unordered(&declared.values));
            }
            _ => {}
        }
        statement.parts().into_iter().for_each(|part| self.arguments_in(part));
    }

    pub(super) fn evaluate(&mut self, expression: &Expression, is_needed: bool) {
        let (start, end) = (expression.span.start, expression.span.end);
        if let Some((named, dimensions)) = self.within(expression) {
            return self.refer(expression, expression, named, dimensions > 0);
        }
        match &expression.form {
            Form::Bracketed(inner) => self.evaluate(inner, is_needed),
            Form::Address(object) | Form::Step(object) => match self.within(object) {
                Some((named, _)) => self.refer(expression, object, named, true),
                None => self.evaluate(object, true),
            },
            Form::Assign(parts) => self.assign(expression, parts, is_needed),
            Form::Comma(parts) => {
                self.evaluate(&parts[0], false);
                self.evaluate(&parts[1], is_needed);
            }
            Form::Logic(parts) if !self.is_librarys(&parts[..]) => {
                let (outer, join) = (self.flag, self.fresh(parts[0].span.end));
                self.branch(expression, [join, join]);
                self.nodes[join].hold(None);
                self.flag = outer;
            }
            Form::Choice(parts) if !self.is_librarys(&parts[..]) => self.choose(parts),
            Form::Logic(_) | Form::Choice(_) | Form::Either(_) => {
                self.veiled(|flow| flow.unordered(expression.operands()));
            }
            Form::Statements(block) if self.is_veiled || self.unit.origins[start].is_system => {
                self.veiled(|flow| flow.arguments_in(block));
            }
            Form::Statements(block) => self.statement(block),
            Form::Call(parts) => {
                let returns = if let Form::Function(returns) = parts[0].unbracketed().form {
                    returns
                } else {
                    Returns::Once
                };
                self.touch(start);
                if returns == Returns::Twice {
                    self.probes.push((start, Probe::Resumption(self.node)));
                }
                self.unordered(parts);
                self.nodes[self.node].events.push(Event::Call);
                match returns {
                    Returns::Twice => self.code(end, ")"),
                    Returns::Never if !self.is_veiled => self.jump(None),
                    _ => {}
                }
            }
            _ => self.unordered(expression.operands()),
        }
    }

    /// `whole` reads `object`, and may change it, as through its address.
    fn refer(&mut self, whole: &Expression, object: &Expression, named: Named, may_change: bool) {
        self.code(whole.span.start, "(");
        self.access(whole.span.start, Action::Use, named, ",");
        if may_change && self.program.variables[named.0].consts.is_empty() {
            self.access(whole.span.start, Action::Definition, named, ",");
        }
        self.locate(object);
        self.code(whole.span.end, ")");
    }

    fn assign(&mut self, whole: &Expression, parts: &[Expression; 2], is_needed: bool) {
        let ([object, value], start, end) = (parts, whole.span.start, whole.span.end);
        self.touch(start);
        let Some((named, _)) =
            self.within(object).filter(|((variable, _), _)| self.is_tracked(*variable))
        else {
            if self.within(object).is_none() {
                return self.unordered(parts);
            }
            self.locate(object);
            return self.evaluate(value, true);
        };
        self.code(start, "(");
        if self.unit.text(object.span.end) != "=" {
            self.access(start, Action::Use, named, ",");
        }
        // The definition comes after the uses in the value, unless that would lose the result.
        let is_noted_first = is_needed && !matches!(object.unbracketed().form, Form::Variable(_));
        if is_noted_first {
            self.access(start, Action::Definition, named, ",");
        }
        self.locate(object);
        self.evaluate(value, true);
        if !is_noted_first {
            self.code(end, ",");
            self.access(end, Action::Definition, named, if is_needed { "," } else { "" });
            self.probes.extend(is_needed.then_some((end, Probe::Token(named.1))));
        }
        self.code(end, ")");
    }

    /// A probe around an arm could change the type of the whole, so the test tells which is taken.
    fn choose(&mut self, [test, then, otherwise]: &[Expression; 3]) {
        let outer = self.flag;
        let [yes, no, join] =
            [then.span.start, otherwise.span.start, then.span.end].map(|token| self.fresh(token));
        let flags = self.branch(test, [yes, no]);
        for ((arm, node), flag) in [(then, yes), (otherwise, no)].into_iter().zip(flags) {
            (self.node, self.flag) = (node, flag);
            self.touch(arm.span.start);
            self.evaluate(arm, true);
            self.link(join);
        }
        self.nodes[join].hold(None);
        (self.nodes[join].is_eager, self.node, self.flag) = (true, join, outer);
    }
}
