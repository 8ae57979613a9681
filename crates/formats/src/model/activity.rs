//! An activity as a chart: each action and decision is a state, and each flow from one a step.

use failfirst_model::{Arrow, Dialect, Draft, Kind, ROOT};

use super::label::code;
use super::{Body, Counts, Diagram, Sketch};

pub(super) struct Activity {
    pub(super) draft: Draft,
    /// The variables that its actions have set so far.
    assigned: foldhash::HashSet<String>,
}

/// The start of a flow whose end is still to come.
#[derive(Clone, Default)]
pub(super) struct Flow {
    pub(super) source: usize,
    pub(super) name: String,
    pub(super) guard: String,
}

impl From<usize> for Flow {
    fn from(source: usize) -> Self {
        Self { source, ..Self::default() }
    }
}

impl Activity {
    pub(super) fn new() -> Self {
        Self { draft: Draft::new(Dialect::Flow), assigned: foldhash::HashSet::default() }
    }

    pub(super) fn node(&mut self, name: &str, kind: Kind, line: u64) -> usize {
        self.draft.add(name, kind, ROOT, line)
    }

    /// Its text is run if it assigns to variables, and else only names it.
    pub(super) fn action(&mut self, name: &str, text: &str, line: u64) -> usize {
        let (action, assigned) = (self.node(name, Kind::State, line), Draft::assigned_in(text));
        if !assigned.is_empty() {
            self.draft.places[action].entry = code(text, line);
        }
        self.assigned.extend(assigned);
        action
    }

    /// The text as a guard, if it is one that can be worked out and no question for the tester.
    pub(super) fn condition(&self, text: &str) -> Option<String> {
        let text = text.trim().trim_end_matches('?').trim();
        (Draft::is_condition(text) || self.assigned.contains(text.trim_start_matches('!')))
            .then(|| text.into())
    }

    pub(super) fn connect(&mut self, Flow { source, name, guard }: Flow, target: usize, line: u64) {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        self.draft.arrows.push(Arrow { name, guard, ..Arrow::new(source, target, line) });
    }

    pub(super) fn finish(mut self, name: &str) -> Sketch {
        let (places, arrows) = (&self.draft.places, &mut self.draft.arrows);
        let mut guards = vec![Vec::new(); places.len()];
        arrows
            .iter()
            .filter(|arrow| !arrow.guard.is_empty())
            .for_each(|arrow| guards[arrow.source].push(format!("!({})", arrow.guard)));
        // The test takes each flow by its name, so `else` must say what it is.
        for arrow in arrows.iter_mut().filter(|arrow| {
            arrow.guard.is_empty() && ["", "else"].contains(&&*arrow.name.to_lowercase())
        }) {
            arrow.guard = guards[arrow.source].join(" && ");
        }
        let counts = Counts::from([
            ("states", places.iter().filter(|place| !place.is_hidden).count()),
            ("transitions", arrows.iter().filter(|arrow| !arrow.is_hidden).count()),
        ]);
        Sketch {
            name: name.into(),
            diagram: Diagram::Activity,
            counts,
            body: Body::Draft(self.draft),
        }
    }
}
