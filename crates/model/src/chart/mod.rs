//! An executable statechart. A [`Draft`](crate::Draft) makes one.

mod code;
mod words;

pub(crate) use self::code::{Action, Expr, Op, Unary};
pub(crate) use self::words::{duration_in_words, millis_of};

/// The vertex that holds all the others.
pub const ROOT: usize = 0;

/// What a vertex is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A state. If it has states in it, one of them is active.
    #[default]
    State,
    /// A state whose states are all active.
    Parallel,
    /// The end of the state that it is in.
    Final,
    /// Where the state that it is in starts.
    Initial,
    /// The state that was last active beside it.
    History,
    /// The same, down to the innermost states.
    DeepHistory,
    /// A branch that is decided on arrival.
    Choice,
    /// A branch that is decided before the transition into it.
    Junction,
    /// All its ways out are taken together.
    Fork,
    /// All its ways in are taken together.
    Join,
}

impl Kind {
    /// Whether the machine can rest in it.
    pub fn is_state(self) -> bool {
        matches!(self, Self::State | Self::Parallel | Self::Final)
    }

    /// Whether it is entered, and left within the same step.
    pub(crate) fn is_transient(self) -> bool {
        matches!(self, Self::Choice | Self::Junction | Self::Fork | Self::Join)
    }

    pub(crate) fn is_history(self) -> bool {
        matches!(self, Self::History | Self::DeepHistory)
    }
}

/// A state or a pseudostate. Each is followed by all that lie in it.
#[derive(Clone, Debug, Default)]
pub struct Vertex {
    /// No other has the same.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// The vertex that it is in.
    pub parent: usize,
    /// Those directly in it.
    pub children: Vec<usize>,
    /// Whether it was added to give the model its meaning.
    pub is_hidden: bool,
    pub(crate) line: u64,
    /// The first vertex after those in it.
    pub(crate) end: usize,
    pub(crate) entry: Vec<Action>,
    pub(crate) exit: Vec<Action>,
    /// The transitions that leave it, ascending, which is their priority.
    pub(crate) exits: Vec<usize>,
    /// Its initial and history vertices, in the order in which they are followed on entry.
    pub(crate) doors: Vec<usize>,
    /// The one of them by which it is entered if no other way is asked for.
    pub(crate) default: Option<usize>,
    /// The event that says that it has finished, if any transition waits for that.
    pub(crate) done: Option<usize>,
    /// The [`Trigger::signature`]s of all the transitions from it and from within it.
    pub(crate) signature: u128,
    /// Where the bits of a history or a junction start.
    pub(crate) memory: usize,
    /// Where the time since it was entered is kept.
    pub(crate) clock: usize,
}

/// What a transition waits for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Trigger {
    #[default]
    None,
    /// As written, and the events that that stands for.
    Events(String, Vec<usize>),
    /// Milliseconds in its source.
    After(i32),
}

impl Trigger {
    pub(crate) const EVENTLESS: u128 = 1;
    pub(crate) const TIMED: u128 = 2;

    pub(crate) fn of_event(event: usize) -> u128 {
        4 << (event % 126)
    }

    /// Bits by which to tell at once that a signal is not for it.
    fn signature(&self) -> u128 {
        match self {
            Self::None => Self::EVENTLESS,
            Self::After(_) => Self::TIMED,
            Self::Events(_, events) => {
                events.iter().fold(0, |bits, &event| bits | Self::of_event(event))
            }
        }
    }
}

/// An arrow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "each holds or not on its own")]
pub struct Transition {
    /// The vertex that it leaves.
    pub source: usize,
    /// With none, no state is left.
    pub targets: Vec<usize>,
    /// Whether it was added to give the model its meaning.
    pub is_hidden: bool,
    pub(crate) trigger: Trigger,
    pub(crate) guard: Option<Expr>,
    pub(crate) actions: Vec<Action>,
    /// Whether its source is not left, if the targets lie in it.
    pub(crate) is_local: bool,
    /// Whether each region of its source must be in a final state.
    pub(crate) awaits_completion: bool,
    pub(crate) is_else: bool,
    /// What an initial transition is labelled with.
    pub(crate) caption: String,
    pub(crate) line: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Constant,
    /// The test sets it.
    Input,
    Internal,
    /// The test can see it.
    Output,
}

/// A variable or a constant.
#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) role: Role,
    /// That of a constant.
    pub(crate) value: i32,
    /// The values of an input, as ascending intervals.
    pub(crate) range: Vec<(i32, i32)>,
    /// The constants by which its values are called.
    pub(crate) literals: Vec<usize>,
    /// Where a variable is kept.
    pub(crate) slot: usize,
}

impl Name {
    pub(crate) fn is_variable(&self) -> bool {
        matches!(self.role, Role::Internal | Role::Output)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) name: String,
    /// Whether a test may send it.
    pub(crate) is_external: bool,
}

/// An event that the machine sends itself after a delay.
#[derive(Clone, Debug)]
pub(crate) struct Timer {
    pub(crate) event: usize,
    pub(crate) millis: i32,
    /// Where the time that is left is kept, or 0.
    pub(crate) slot: usize,
}

/// Vertices, transitions and variables, by number.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    /// In the order of the document, from [`ROOT`].
    pub vertices: Vec<Vertex>,
    /// Of two that leave one vertex, the earlier has priority.
    pub transitions: Vec<Transition>,
    pub(crate) names: Vec<Name>,
    pub(crate) events: Vec<Event>,
    pub(crate) timers: Vec<Timer>,
    /// The names of the calls and signals that it emits.
    pub(crate) calls: Vec<String>,
    pub(crate) transients: Vec<usize>,
    pub(crate) histories: Vec<usize>,
    /// How many bits and numbers its state has.
    pub(crate) size: (usize, usize),
    /// Whether its states have clocks.
    pub(crate) is_timed: bool,
    pub(crate) is_scxml: bool,
}

impl Chart {
    /// Whether `inner` is `outer` or lies in it.
    pub fn holds(&self, outer: usize, inner: usize) -> bool {
        (outer..self.vertices[outer].end).contains(&inner)
    }

    /// The vertex, and then each that it lies in.
    pub(crate) fn outwards(&self, vertex: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(vertex), |&at| (at != ROOT).then(|| self.vertices[at].parent))
    }

    /// For each vertex, its thread: the nearest region of a parallel state that it is in, or else the root.
    pub(crate) fn threads(&self) -> Vec<usize> {
        let is_thread =
            |&vertex: &usize| self.vertices[self.vertices[vertex].parent].kind == Kind::Parallel;
        (0..self.vertices.len())
            .map(|vertex| self.outwards(vertex).find(is_thread).unwrap_or(ROOT))
            .collect()
    }

    /// Brings the signature of a vertex up to date, if those in it are.
    pub(crate) fn sign(&mut self, vertex: usize) {
        let Vertex { kind, exits, children, .. } = &self.vertices[vertex];
        let own = exits
            .iter()
            .filter(|_| kind.is_state())
            .map(|&exit| self.transitions[exit].trigger.signature());
        self.vertices[vertex].signature = own
            .chain(children.iter().map(|&child| self.vertices[child].signature))
            .fold(0, |all, bits| all | bits);
    }

    pub(crate) fn states_in(&self, vertex: usize) -> impl Iterator<Item = usize> {
        let children = self.vertices[vertex].children.iter().copied();
        children.filter(|&child| self.vertices[child].kind.is_state())
    }

    /// Whether it can be active with nothing active in it.
    pub(crate) fn is_leaf(&self, vertex: usize) -> bool {
        let Vertex { kind, children, .. } = &self.vertices[vertex];
        kind.is_transient() || (kind.is_state() && children.is_empty())
    }

    /// The state within which a transition leaves all that is active, if it has a target.
    pub(crate) fn domain(&self, transition: &Transition) -> Option<usize> {
        let Transition { source, targets, is_local, .. } = transition;
        let &first = targets.first()?;
        let holds_all =
            |outer| targets.iter().all(|&target| target != outer && self.holds(outer, target));
        let is_region = |vertex: usize| self.vertices[vertex].kind == Kind::State;
        if *is_local && holds_all(*source) && is_region(*source) {
            return Some(*source);
        }
        // UML's local transition stays in the region of its target, and may end on an outer state.
        if *is_local && !self.is_scxml {
            let region = self.states_in(*source).find(|&region| holds_all(region));
            let outer = (first != *source && self.holds(first, *source)).then_some(first);
            if let Some(domain) = region.or(outer).filter(|&domain| is_region(domain)) {
                return Some(domain);
            }
        }
        let mut outer = self.outwards(*source).skip(1);
        outer.find(|&outer| holds_all(outer)).or(Some(ROOT))
    }

    /// The transitions into a vertex that have not been taken out of the chart.
    pub(crate) fn entries(&self, vertex: usize) -> impl Iterator<Item = usize> {
        (0..self.transitions.len()).filter(move |number| {
            let Transition { source, targets, .. } = &self.transitions[*number];
            targets.contains(&vertex) && self.vertices[*source].exits.contains(number)
        })
    }

    /// The time events that leave a state, with their milliseconds.
    pub(crate) fn delays(&self, vertex: usize) -> impl Iterator<Item = (usize, i32)> {
        self.vertices[vertex].exits.iter().filter_map(|&exit| {
            match self.transitions[exit].trigger {
                Trigger::After(millis) => Some((exit, millis)),
                _ => None,
            }
        })
    }

    /// The states that a history remembers. UML starts afresh after a final state.
    pub(crate) fn kept_by(&self, history: usize) -> impl Iterator<Item = usize> {
        let Vertex { kind, parent, .. } = self.vertices[history];
        (parent + 1..self.vertices[parent].end).filter(move |&state| {
            let state = &self.vertices[state];
            let is_kept = state.kind.is_state() && (self.is_scxml || state.kind != Kind::Final);
            is_kept && (kind == Kind::DeepHistory || state.parent == parent)
        })
    }

    pub(crate) fn constant(&self, expr: &Expr) -> Option<i32> {
        match expr {
            Expr::Number(value) => Some(*value),
            Expr::Name(name) if self.names[*name].role == Role::Constant => {
                Some(self.names[*name].value)
            }
            _ => None,
        }
    }

    pub(crate) fn reads(&self, expr: &Expr, is_wanted: impl Fn(&Name) -> bool) -> bool {
        expr.names().any(|name| is_wanted(&self.names[name]))
    }

    /// Each list of actions, with the vertex in or from which it runs.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = (usize, &[Action])> {
        let of_vertices = self.vertices.iter().enumerate();
        let of_vertices =
            of_vertices.flat_map(|(at, vertex)| [(at, &*vertex.entry), (at, &*vertex.exit)]);
        of_vertices.chain(self.transitions.iter().map(|arrow| (arrow.source, &*arrow.actions)))
    }

    /// Every action, and each in those.
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        self.scripts().flat_map(|(_, script)| Action::all(script))
    }

    pub(crate) fn guards(&self) -> impl Iterator<Item = &Expr> {
        self.transitions.iter().filter_map(|transition| transition.guard.as_ref())
    }

    /// For each name, whether any of these depends on it.
    pub(crate) fn sources_of(&self, names: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut feeds = vec![Vec::new(); self.names.len()];
        let mut open: Vec<usize> = names.chain(self.guards().flat_map(Expr::names)).collect();
        for action in self.actions() {
            match action {
                Action::Assign(name, value) => feeds[*name].extend(value.names()),
                Action::If(condition, ..) => open.extend(condition.names()),
                _ => {}
            }
        }
        let mut matters = vec![false; self.names.len()];
        while let Some(name) = open.pop() {
            matters[name] = true;
            open.append(&mut feeds[name]);
        }
        matters
    }
}
