//! Walks a function's statements, making its nodes and placing its probes.

use foldhash::HashMap;

use super::graph::Node;
use crate::syntax::{Expression, Function, Kind, Program, Statement, Storage};
use crate::text::Unit;

/// Something to put between two tokens. All but `Code` are expressions.
#[derive(Clone, Copy, Debug)]
pub(super) enum Probe {
    Code(&'static str),
    /// Control has come into this node.
    Arrival(usize),
    /// Control has come here, which lines may be waiting to hear.
    Flag(usize),
    Access(usize),
    /// The start of a call that gives `setjmp`'s value in this node.
    Resumption(usize),
    Token(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Use,
    Definition,
    /// A declaration with no value, after which there is no definition.
    Reset,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub(super) action: Action,
    pub(super) variable: usize,
    pub(super) token: usize,
    /// Whether it happens whenever its node runs.
    pub(super) is_certain: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub(super) number: u32,
    pub(super) node: usize,
    pub(super) flag: usize,
}

pub(super) struct Flow<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) program: &'a Program,
    pub(super) function: &'a Function,
    pub(super) nodes: Vec<Node>,
    /// Each after the number of the token that it precedes.
    pub(super) probes: Vec<(usize, Probe)>,
    pub(super) accesses: Vec<Access>,
    pub(super) lines: Vec<Line>,
    pub(super) flags: usize,
    /// The most nodes that can come out of order.
    pub(super) room: usize,
    pub(super) node: usize,
    /// The flag that tells whether the code at hand has run.
    pub(super) flag: usize,
    /// Whether the decisions of the code at hand are a library's business, and no part of the graph.
    pub(super) is_veiled: bool,
    labels: HashMap<&'a str, usize>,
    targets: Targets,
}

#[derive(Clone, Copy, Default)]
struct Targets {
    of_break: Option<usize>,
    of_continue: Option<usize>,
    /// The node that chooses a case, and whether there has been a default.
    switch: Option<(usize, bool)>,
}

impl<'a> Flow<'a> {
    pub(super) fn new(
        unit: &'a Unit<'a>,
        program: &'a Program,
        function: &'a Function,
        body: &Statement,
    ) -> Self {
        let mut flow = Self {
            unit,
            program,
            function,
            nodes: vec![Node::at(function.name)],
            probes: Vec::new(),
            accesses: Vec::new(),
            lines: Vec::new(),
            flags: 0,
            room: 0,
            node: 0,
            flag: 0,
            is_veiled: false,
            labels: HashMap::default(),
            targets: Targets::default(),
        };
        flow.raise(body.span.start, ";");
        flow.touch(function.name);
        for &variable in &function.parameters {
            flow.access(
                body.span.start,
                Action::Definition,
                (variable, program.variables[variable].name),
                ";",
            );
        }
        flow.statement(body);
        flow.raise(body.span.end - 1, ";");
        flow.touch(body.span.end - 1);
        flow
    }

    pub(super) fn code(&mut self, place: usize, code: &'static str) {
        self.probes.push((place, Probe::Code(code)));
    }

    pub(super) fn fresh(&mut self, token: usize) -> usize {
        self.nodes.push(Node::at(token));
        self.nodes.len() - 1
    }

    pub(super) fn link(&mut self, to: usize) {
        self.nodes[self.node].exits.push(to);
    }

    /// What follows cannot be reached but by a label.
    pub(super) fn jump(&mut self, to: Option<usize>) {
        to.into_iter().for_each(|to| self.link(to));
        self.node = self.fresh(self.function.name);
    }

    fn raise(&mut self, place: usize, separator: &'static str) {
        (self.flag, self.flags) = (self.flags, self.flags + 1);
        self.probes.extend([(place, Probe::Flag(self.flag)), (place, Probe::Code(separator))]);
    }

    /// Goes on in `node`, which control is seen to enter at `place`.
    pub(super) fn arrive(&mut self, node: usize, place: usize, separator: &'static str) {
        self.node = node;
        self.probes.extend([(place, Probe::Arrival(node)), (place, Probe::Code(separator))]);
        self.raise(place, separator);
    }

    /// Notes that a token is code of the node at hand.
    pub(super) fn touch(&mut self, token: usize) {
        let is_in_file =
            self.unit.origins[token].file == self.unit.origins[self.function.name].file;
        if !self.is_veiled {
            self.nodes[self.node].hold(is_in_file.then_some(token));
            let line =
                Line { number: self.unit.position(token).line, node: self.node, flag: self.flag };
            self.lines.extend(is_in_file.then_some(line));
        }
    }

    fn begin(&mut self, token: usize) {
        self.raise(token, ";");
        self.touch(token);
    }

    fn label(&mut self, token: usize) -> usize {
        let node =
            self.labels.get(self.unit.text(token)).copied().unwrap_or_else(|| self.fresh(token));
        self.labels.insert(self.unit.text(token), node);
        node
    }

    /// A statement that is part of another, and starts a node if one is given.
    fn part(&mut self, statement: &Statement, node: Option<usize>, targets: Targets) -> Targets {
        let outer = std::mem::replace(&mut self.targets, targets);
        self.code(statement.span.start, "{");
        node.into_iter().for_each(|node| self.arrive(node, statement.span.start, ";"));
        self.statement(statement);
        self.code(statement.span.end, "}");
        let inner = std::mem::replace(&mut self.targets, outer);
        // A `default` may stand inside a loop or an `if` of its switch.
        if inner.switch.map(|(node, _)| node) == outer.switch.map(|(node, _)| node) {
            self.targets.switch = inner.switch;
        }
        inner
    }

    fn body(&mut self, body: &Statement, [node, next, after]: [usize; 3]) {
        self.part(
            body,
            Some(node),
            Targets { of_break: Some(after), of_continue: Some(next), ..self.targets },
        );
        self.link(next);
    }

    fn loop_test(&mut self, test: &Expression, [node, body, after]: [usize; 3]) {
        self.arrive(node, test.span.start, ",");
        self.condition(test, body, after);
    }

    pub(super) fn statement(&mut self, statement: &Statement) {
        let (start, end) = (statement.span.start, statement.span.end);
        // The last statement of `({ ... })`.
        let is_value = self.unit.text(end + 1) == ")";
        match &statement.kind {
            Kind::Empty => {}
            Kind::Block(all) => all.iter().for_each(|inner| self.statement(inner)),
            Kind::Expression(expression) if !expression.has_effect() && !is_value => {}
            Kind::Expression(expression) => {
                self.begin(start);
                self.evaluate(expression, is_value);
            }
            Kind::Declaration(_) => self.declaration(statement, start),
            Kind::Labelled(_) => self.labelled(statement),
            Kind::If(..) | Kind::While(..) | Kind::Do(..) | Kind::For(_) | Kind::Switch(..) => {
                let after = self.fresh(end - 1);
                self.structure(statement, after);
                self.arrive(after, end, ";");
            }
            Kind::Assembly => self.begin(start),
            Kind::Goto(_)
            | Kind::ComputedGoto(_)
            | Kind::Break
            | Kind::Continue
            | Kind::Return(_) => {
                self.begin(start);
                if let Kind::ComputedGoto(value) | Kind::Return(Some(value)) = &statement.kind {
                    self.evaluate(value, true);
                }
                let labels = match statement.kind {
                    Kind::Goto(label) => vec![label],
                    Kind::ComputedGoto(_) => self.function.addressed_labels.clone(),
                    _ => Vec::new(),
                };
                for label in labels {
                    let node = self.label(label);
                    self.link(node);
                }
                self.jump(match statement.kind {
                    Kind::Break => self.targets.of_break,
                    Kind::Continue => self.targets.of_continue,
                    _ => None,
                });
            }
        }
    }

    /// Labels that stand together are one place.
    fn labelled(&mut self, mut statement: &Statement) {
        let mut labels = Vec::new();
        while let Kind::Labelled(inner) = &statement.kind {
            labels.push(std::mem::replace(&mut statement, inner).span.start);
        }
        let place = self.fresh(labels[0]);
        for &label in &labels {
            if let (word @ ("case" | "default"), Some((switch, has_default))) =
                (self.unit.text(label), &mut self.targets.switch)
            {
                self.nodes[*switch].exits.push(place);
                *has_default |= word == "default";
            } else {
                let node = self.label(label);
                self.nodes[node].exits.push(place);
                self.nodes[node].is_alias = true;
            }
        }
        self.link(place);
        self.arrive(place, statement.span.start, ";");
        self.nodes[place].hold(None);
        labels.retain(|&label| matches!(self.unit.text(label), "case" | "default"));
        labels.into_iter().for_each(|label| self.touch(label));
        self.statement(statement);
    }

    /// The probes go before the token `place`. No variable is used before its declarator, so its
    /// definition may be noted there too.
    fn declaration(&mut self, statement: &Statement, place: usize) {
        let Kind::Declaration(all) = &statement.kind else { return };
        let program = self.program;
        for declared in all
            .iter()
            .filter(|declared| program.variables[declared.variable].storage == Storage::Automatic)
        {
            let action =
                if declared.initializer.is_empty() { Action::Reset } else { Action::Definition };
            if action == Action::Definition {
                self.raise(place, ";");
                self.touch(declared.name);
            }
            self.unordered(&declared.values);
            self.access(place, action, (declared.variable, declared.name), ";");
        }
    }

    /// A statement with decisions, from which control goes on to `after`.
    fn structure(&mut self, statement: &Statement, after: usize) {
        let start = statement.span.start;
        match &statement.kind {
            Kind::If(test, then, otherwise) => {
                let arms: Vec<_> = [then]
                    .into_iter()
                    .chain(otherwise)
                    .map(|arm| (arm, self.fresh(arm.span.start)))
                    .collect();
                self.raise(start, ";");
                self.condition(test, arms[0].1, arms.get(1).map_or(after, |arm| arm.1));
                for (arm, node) in arms {
                    self.part(arm, Some(node), self.targets);
                    self.link(after);
                }
            }
            Kind::While(test, body) => {
                let [head, inside] = [start, body.span.start].map(|token| self.fresh(token));
                self.link(head);
                self.loop_test(test, [head, inside, after]);
                self.body(body, [inside, head, after]);
            }
            Kind::Do(body, test) => {
                let [inside, foot] = [start, test.span.start].map(|token| self.fresh(token));
                self.link(inside);
                self.body(body, [inside, foot, after]);
                self.loop_test(test, [foot, inside, after]);
            }
            Kind::For(parts) => {
                if let Kind::Expression(first) = &parts.start.kind {
                    self.begin(start);
                    self.evaluate(first, false);
                }
                self.declaration(&parts.start, start);
                let [head, next, inside] =
                    [start, start, parts.body.span.start].map(|token| self.fresh(token));
                self.link(head);
                if let Some(test) = &parts.test {
                    self.loop_test(test, [head, inside, after]);
                } else {
                    self.arrive(head, parts.start.span.end, ",");
                    self.code(parts.start.span.end, "1");
                    self.link(inside);
                }
                let close = parts.body.span.start - 1;
                self.arrive(next, parts.step.as_ref().map_or(close, |step| step.span.start), ",");
                match &parts.step {
                    Some(step) => {
                        self.touch(step.span.start);
                        self.evaluate(step, false);
                    }
                    None => self.code(close, "0"),
                }
                self.link(head);
                self.body(&parts.body, [inside, next, after]);
            }
            Kind::Switch(value, body) => {
                self.begin(start);
                self.evaluate(value, true);
                let switch = self.node;
                self.jump(None);
                let targets = Targets {
                    of_break: Some(after),
                    switch: Some((switch, false)),
                    ..self.targets
                };
                if self.part(body, None, targets).switch == Some((switch, false)) {
                    self.nodes[switch].exits.push(after);
                }
                self.link(after);
            }
            _ => {}
        }
    }
}
