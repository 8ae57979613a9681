//! Sequence diagrams as one graph, whose transitions are the messages and the conditions of fragments.

use failfirst_model::{Edge, Graph, Node, Remark};

use super::{Body, Counts, Diagram, Sketch};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Message(String),
    /// To another diagram, which is one step.
    Reference(String),
    /// With its operator, such as `alt`.
    Fragment(String, Vec<Operand>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub(super) guard: String,
    pub(super) items: Vec<Item>,
}

#[derive(Default)]
pub(super) struct Interaction {
    pub(super) items: Vec<Item>,
    pub(super) remarks: Vec<Remark>,
}

fn plain(text: &str) -> String {
    text.replace("\\n", " ").replace("\\t", " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Item {
    pub(super) fn message(from: &str, to: &str, words: &str) -> Self {
        Self::Message(
            plain(&format!("{from} -> {to}: {words}")).trim_end_matches([':', ' ']).into(),
        )
    }

    fn has_steps(&self) -> bool {
        let Self::Fragment(_, operands) = self else { return true };
        operands.iter().flat_map(|operand| &operand.items).any(Self::has_steps)
    }

    pub(super) fn reference(name: &str) -> Self {
        Self::Reference(plain(&format!("ref {name}")))
    }
}

/// The messages and the fragments.
fn count(items: &[Item]) -> (usize, usize) {
    items.iter().fold((0, 0), |(messages, fragments), item| match item {
        Item::Message(_) => (messages + 1, fragments),
        Item::Reference(_) => (messages, fragments),
        Item::Fragment(_, operands) => operands
            .iter()
            .map(|operand| count(&operand.items))
            .fold((messages, fragments + 1), |sum, inner| (sum.0 + inner.0, sum.1 + inner.1)),
    })
}

impl Interaction {
    pub(super) fn finish(self, name: &str, lifelines: usize) -> Sketch {
        let (messages, fragments) = count(&self.items);
        let counts = Counts::from([
            ("lifelines", lifelines),
            ("messages", messages),
            ("fragments", fragments),
        ]);
        Sketch { name: name.into(), diagram: Diagram::Sequence, counts, body: Body::Sequence(self) }
    }
}

/// The start of a transition whose end is still to come.
type Tail = (usize, String);

struct Merger(Graph);

/// Diagrams share their states for as long as they begin alike, so every path is one of some diagram.
pub(super) fn merge(interactions: &[Interaction]) -> Graph {
    let (mut merger, mut known) = (Merger(Graph::default()), foldhash::HashMap::default());
    merger.node(Vec::new());
    for interaction in interactions {
        let mut at = 0;
        for item in &interaction.items {
            at = *known.entry((at, item)).or_insert_with(|| {
                let mut breaks = Vec::new();
                let tails = merger.add(std::slice::from_ref(item), at, &mut breaks);
                let next = tails.map_or(at, |tails| merger.node(tails));
                if !breaks.is_empty() {
                    let end = merger.node(breaks);
                    merger.0.nodes[end].is_final = true;
                }
                next
            });
        }
        merger.0.nodes[at].is_final = true;
    }
    merger.0
}

impl Merger {
    fn node(&mut self, tails: Vec<Tail>) -> usize {
        let number = self.0.nodes.len();
        self.0.nodes.push(Node { name: format!("s{number}"), is_final: false });
        self.lead(tails, number);
        number
    }

    fn lead(&mut self, tails: Vec<Tail>, to: usize) {
        self.0.edges.extend(tails.into_iter().map(|(from, input)| Edge {
            from,
            to,
            input,
            output: String::new(),
        }));
    }

    /// Returns the ways on, unless nothing was added.
    fn add(&mut self, items: &[Item], mut at: usize, breaks: &mut Vec<Tail>) -> Option<Vec<Tail>> {
        let mut tails: Option<Vec<Tail>> = None;
        for item in items.iter().filter(|item| item.has_steps()) {
            at = tails.take().map_or(at, |tails| self.node(tails));
            tails = match item {
                Item::Message(words) | Item::Reference(words) => Some(vec![(at, words.clone())]),
                Item::Fragment(operator, operands) => self.fragment(operator, operands, at, breaks),
            };
        }
        tails
    }

    fn branch(&mut self, operand: &Operand, tail: Tail, breaks: &mut Vec<Tail>) -> Vec<Tail> {
        if !operand.items.iter().any(Item::has_steps) {
            return vec![tail];
        }
        let start = self.node(vec![tail]);
        self.add(&operand.items, start, breaks).unwrap_or_default()
    }

    fn fragment(
        &mut self,
        operator: &str,
        operands: &[Operand],
        at: usize,
        breaks: &mut Vec<Tail>,
    ) -> Option<Vec<Tail>> {
        let words = |operand: &Operand, otherwise: &str| {
            Some(plain(operand.guard.trim().trim_matches(['[', ']'])))
                .filter(|guard| !guard.is_empty())
                .unwrap_or_else(|| otherwise.into())
        };
        let first = operands.first()?;
        let (holds, fails) =
            (format!("[{}]", words(first, operator)), format!("[not {}]", words(first, operator)));
        match (operator, operands) {
            ("alt" | "opt", _) => {
                let others = operands[1..]
                    .iter()
                    .map(|operand| (operand, format!("[{}]", words(operand, "else"))));
                let mut tails: Vec<Tail> = [(first, holds)]
                    .into_iter()
                    .chain(others)
                    .flat_map(|(operand, guard)| self.branch(operand, (at, guard), breaks))
                    .collect();
                tails.extend((operands.len() == 1).then_some((at, fails)));
                Some(tails)
            }
            ("break", _) => {
                let tails = self.branch(first, (at, holds), breaks);
                breaks.extend(tails);
                Some(vec![(at, fails)])
            }
            // No way leads back to where it began, since another diagram may go on from there.
            ("loop", _) => {
                let (start, mut exits) = (self.node(vec![(at, holds.clone())]), Vec::new());
                let items: Vec<Item> =
                    operands.iter().flat_map(|operand| operand.items.clone()).collect();
                let end =
                    self.add(&items, start, &mut exits).map_or(start, |tails| self.node(tails));
                self.lead(vec![(end, holds)], start);
                Some([(at, fails.clone()), (end, fails)].into_iter().chain(exits).collect())
            }
            // One order in which they may run is one after the other.
            _ => self.add(
                &operands.iter().flat_map(|operand| operand.items.clone()).collect::<Vec<_>>(),
                at,
                breaks,
            ),
        }
    }
}
