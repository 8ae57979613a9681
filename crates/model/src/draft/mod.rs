//! A chart as it was drawn, with its guards and actions still as text.

mod branches;
mod events;
mod names;
mod parse;
mod shape;
mod tokens;

use std::mem::take;

use self::parse::Scope;
use crate::chart::{
    Action, Chart, Kind, ROOT, Role, Timer, Transition, Trigger, Vertex, millis_of,
};

const MOST_LEVELS: usize = 100;

/// Whose rules fill in what a drawing leaves open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Nothing is left open.
    Scxml,
    /// A state machine of UML, or a sketch of one.
    #[default]
    Uml,
    /// Every transition from a state is a step of the test.
    Flow,
}

/// Something in a model, with its line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    /// From 1.
    pub line: u64,
    /// What is to be said.
    pub text: String,
}

/// A piece of what a state or a transition does.
#[derive(Clone, Debug)]
pub enum Script {
    /// Statements and declarations, from this line.
    Code(String, u64),
    /// Something for the test to see, taken as it is.
    Output(String),
    /// An event that is handled before any other.
    Raise(String),
    /// An event to the machine itself, with its delay and its id, which may be empty.
    Send(String, String, String),
    /// Withdraws the delayed events with this id.
    Cancel(String),
    /// A condition, its line, and what happens if it holds and if not.
    If(String, u64, Vec<Script>, Vec<Script>),
}

/// A state or a pseudostate as it was drawn.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// It may be empty, or another's too.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// The place that it is in.
    pub parent: usize,
    /// What it does when it is entered.
    pub entry: Vec<Script>,
    /// What it does when it is left.
    pub exit: Vec<Script>,
    /// Whether it is only there to give the model its meaning, as a region is.
    pub is_hidden: bool,
    /// Where it is written.
    pub line: u64,
}

/// A transition as it was drawn.
#[derive(Clone, Debug, Default)]
pub struct Arrow {
    /// The place that it leaves.
    pub source: usize,
    /// With none, no state is left.
    pub targets: Vec<usize>,
    /// Any of these sets it off: an event, `after 5 s`, or `when(condition)`.
    pub triggers: Vec<String>,
    /// It may be empty, or `else`.
    pub guard: String,
    /// What it does.
    pub effect: Vec<Script>,
    /// What to call its step, if it has no trigger and needs one.
    pub name: String,
    /// Whether its source is not left, if the targets lie in it.
    pub is_local: bool,
    /// Whether it is only there to give the model its meaning.
    pub is_hidden: bool,
    /// Where it is written.
    pub line: u64,
}

/// What a reader fills in.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The first is [`ROOT`]. What it does on entry gives the variables their first values.
    pub places: Vec<Place>,
    /// In the order of the document.
    pub arrows: Vec<Arrow>,
    /// What is not interpreted.
    pub remarks: Vec<Remark>,
    dialect: Dialect,
}

impl Arrow {
    /// One with no label.
    pub fn new(source: usize, target: usize, line: u64) -> Self {
        Self { source, targets: vec![target], line, ..Self::default() }
    }

    fn is_else(&self) -> bool {
        ["else", "otherwise"].iter().any(|word| self.guard.trim().eq_ignore_ascii_case(word))
    }

    fn is_guarded(&self) -> bool {
        !self.guard.trim().is_empty() && !self.is_else()
    }
}

impl Draft {
    /// One with only its root.
    pub fn new(dialect: Dialect) -> Self {
        let root = Place { is_hidden: true, line: 1, ..Place::default() };
        Self { places: vec![root], arrows: Vec::new(), remarks: Vec::new(), dialect }
    }

    /// Returns its number.
    pub fn add(&mut self, name: &str, kind: Kind, parent: usize, line: u64) -> usize {
        self.places.push(Place { name: name.into(), kind, parent, line, ..Place::default() });
        self.places.len() - 1
    }

    /// Adds a place that was not drawn, such as a region.
    pub fn add_hidden(&mut self, name: &str, kind: Kind, parent: usize) -> usize {
        let place = self.add(name, kind, parent, self.places[parent].line);
        self.places[place].is_hidden = true;
        place
    }

    /// Says what is not interpreted.
    pub fn remark(&mut self, line: u64, text: impl Into<String>) {
        self.remarks.push(Remark { line, text: text.into() });
    }

    /// Whether text is an expression that computes something, and so no mere name or phrase.
    pub fn is_condition(text: &str) -> bool {
        parse::is_condition(text)
    }

    /// The names that text assigns to, if it is nothing but statements that are understood.
    pub fn assigned_in(text: &str) -> Vec<String> {
        parse::assigned_in(text)
    }

    /// Gives each part its meaning. Returns the chart and what is not interpreted, or what is wrong.
    pub fn finish(mut self) -> Result<(Chart, Vec<Remark>), Remark> {
        self.check()?;
        // The variables of an activity or a walk only steer it, and are no part of the system.
        let undeclared = if self.dialect == Dialect::Flow { Role::Internal } else { Role::Output };
        // With nothing to set any arrow off, the test must take them one by one.
        let is_from_state = |arrow: &&Arrow| self.places[arrow.source].kind.is_state();
        if self.dialect == Dialect::Uml
            && self
                .arrows
                .iter()
                .filter(is_from_state)
                .all(|arrow| arrow.triggers.is_empty() && !arrow.is_guarded())
        {
            self.dialect = Dialect::Flow;
        }
        self.shape()?;
        let order = self.document_order();
        let mut numbers = vec![ROOT; self.places.len()];
        order.iter().enumerate().for_each(|(number, &place)| numbers[place] = number);
        let mut chart = Chart { is_scxml: self.dialect == Dialect::Scxml, ..Chart::default() };
        for &place in &order {
            let Place { name, kind, parent, is_hidden, line, .. } = self.places[place].clone();
            chart.vertices.push(Vertex {
                name,
                kind,
                parent: numbers[parent],
                is_hidden,
                line,
                ..Vertex::default()
            });
        }
        link(&mut chart);

        let mut scope = Scope::new(&chart, take(&mut self.remarks));
        for (vertex, &place) in chart.vertices.iter_mut().zip(&order) {
            vertex.entry = scope.script(&self.places[place].entry);
            vertex.exit = scope.script(&self.places[place].exit);
        }
        name_apart(&mut chart);
        // What has no guard is the way that is left.
        self.arrows.sort_by_key(|arrow| !chart.is_scxml && !arrow.is_guarded());
        let mut labels = Vec::new();
        for arrow in &self.arrows {
            let renumbered = Arrow {
                source: numbers[arrow.source],
                targets: arrow.targets.iter().map(|&target| numbers[target]).collect(),
                ..arrow.clone()
            };
            for (transition, events) in scope.transitions(&renumbered, &chart) {
                chart.vertices[transition.source].exits.push(chart.transitions.len());
                chart.transitions.push(transition);
                labels.push((events, arrow.name.clone()));
            }
        }
        names::classify(&mut chart, &scope, undeclared);
        events::connect(&mut chart, &mut scope, labels, self.dialect);
        lay_out(&mut chart);
        (0..chart.vertices.len()).rev().for_each(|vertex| chart.sign(vertex));
        scope.remarks.sort();
        scope.remarks.dedup();
        Ok((chart, scope.remarks))
    }

    fn check(&self) -> Result<(), Remark> {
        if !self.places[1..].iter().any(|place| place.kind.is_state()) {
            return Err(Remark { line: 1, text: "the model has no states".into() });
        }
        let is_deep = |&place: &usize| self.outwards(place).nth(MOST_LEVELS).is_some();
        (0..self.places.len()).find(is_deep).map_or(Ok(()), |place| {
            let text =
                format!("states are nested over {MOST_LEVELS} levels deep, or in themselves");
            Err(Remark { line: self.places[place].line, text })
        })
    }

    fn outwards(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(place), |&at| (at != ROOT).then(|| self.places[at].parent))
    }

    fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.places.len()];
        (1..self.places.len()).for_each(|place| children[self.places[place].parent].push(place));
        children
    }

    fn document_order(&self) -> Vec<usize> {
        let (children, mut open) = (self.children(), vec![ROOT]);
        std::iter::from_fn(|| {
            open.pop().inspect(|&place| open.extend(children[place].iter().rev()))
        })
        .collect()
    }
}

fn link(chart: &mut Chart) {
    let vertices = &mut chart.vertices;
    for number in 1..vertices.len() {
        let parent = vertices[number].parent;
        vertices[parent].children.push(number);
    }
    for number in (0..vertices.len()).rev() {
        vertices[number].end =
            vertices[number].children.last().map_or(number + 1, |&last| vertices[last].end);
    }
}

/// A name that several have gets its outer state's before it, and then a number.
fn name_apart(chart: &mut Chart) {
    let mut counts = foldhash::HashMap::<String, usize>::default();
    for vertex in &mut chart.vertices {
        vertex.name = vertex.name.split_whitespace().collect::<Vec<_>>().join(" ");
        if vertex.name.is_empty() {
            vertex.name = match vertex.kind {
                Kind::State | Kind::Parallel if vertex.is_hidden => "(region)".into(),
                Kind::DeepHistory => "(deep history)".into(),
                kind => format!("({kind:?})").to_lowercase(),
            };
        }
        *counts.entry(vertex.name.clone()).or_default() += 1;
    }
    let mut taken = foldhash::HashMap::<String, usize>::default();
    for number in 1..chart.vertices.len() {
        let outer = chart.outwards(number).skip(1).find(|&outer| !chart.vertices[outer].is_hidden);
        let own = &chart.vertices[number].name;
        let name = outer
            .filter(|_| counts[own] > 1)
            .map_or_else(|| own.clone(), |outer| format!("{}.{own}", chart.vertices[outer].name));
        let mut free = name.clone();
        while taken.contains_key(&free) {
            let count = taken.entry(name.clone()).or_default();
            *count += 1;
            free = format!("{name} #{count}");
        }
        taken.insert(free.clone(), 1);
        chart.vertices[number].name = free;
    }
}

/// Finds the doors of each state, and a place in the machine's state for all that it keeps.
fn lay_out(chart: &mut Chart) {
    let (mut bits, mut words) = (chart.vertices.len(), 0);
    let mut next_word = || (words, words += 1).0;
    chart
        .names
        .iter_mut()
        .filter(|name| name.is_variable())
        .for_each(|name| name.slot = next_word());
    chart.timers.iter_mut().for_each(|timer: &mut Timer| timer.slot = next_word());
    let is_timed = chart
        .transitions
        .iter()
        .any(|transition: &Transition| matches!(transition.trigger, Trigger::After(_)));
    let mut is_entered = vec![false; chart.vertices.len()];
    chart
        .transitions
        .iter()
        .flat_map(|transition| &transition.targets)
        .for_each(|&target| is_entered[target] = true);
    for number in 0..chart.vertices.len() {
        let Vertex { kind, children, exits, .. } = chart.vertices[number].clone();
        chart.vertices[number].memory = bits;
        if kind.is_history() {
            bits += chart.kept_by(number).count();
            chart.histories.push(number);
        } else if kind.is_transient() {
            bits += if kind == Kind::Junction { exits.len() } else { 0 };
            chart.transients.push(number);
        }
        // States that are never active together share a clock.
        let mut clock = None;
        for &child in children.iter().filter(|_| is_timed) {
            chart.vertices[child].clock = *clock
                .insert(clock.filter(|_| kind != Kind::Parallel).unwrap_or_else(&mut next_word));
        }
        let initial =
            children.iter().copied().find(|&child| chart.vertices[child].kind == Kind::Initial);
        let histories =
            children.iter().copied().filter(|&child| chart.vertices[child].kind.is_history());
        // Code generators take a history that nothing leads to as a mark on its state.
        let mark = histories.clone().find(|&history| !is_entered[history] && !chart.is_scxml);
        let doors = initial
            .into_iter()
            .chain(histories.clone())
            .chain(initial.filter(|_| histories.count() > 0))
            .collect();
        (chart.vertices[number].doors, chart.vertices[number].default) = (doors, mark.or(initial));
    }
    (chart.size, chart.is_timed) = ((bits, words), is_timed);
}

impl Scope {
    fn script(&mut self, script: &[Script]) -> Vec<Action> {
        let mut actions = Vec::new();
        for piece in script {
            match piece {
                Script::Code(text, line) => actions.extend(self.statements(text, *line)),
                Script::Output(text) => actions.push(self.output(text)),
                Script::Raise(event) => actions.push(Action::Raise(self.event(event))),
                Script::Send(event, delay, id) => {
                    actions.push(self.output(event));
                    let event = self.event(event);
                    actions.push(millis_of(delay).map_or(Action::Send(event), |millis| {
                        Action::Start(self.timers.insert_full((event, millis, id.clone())).0)
                    }));
                }
                Script::Cancel(id) => {
                    actions.push(Action::Cancel(self.cancelled.insert_full(id.clone()).0));
                }
                Script::If(condition, line, then, otherwise) => {
                    actions.push(Action::If(
                        self.guard(condition, *line),
                        self.script(then),
                        self.script(otherwise),
                    ));
                }
            }
        }
        actions
    }
}
