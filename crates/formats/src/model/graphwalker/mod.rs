//! The models of GraphWalker, which are joined at their shared states.

mod graphml;
mod json;

use failfirst_model::{Arrow, Dialect, Draft, Edge, Graph, Kind, Node, ROOT, Remark};

pub(super) use self::graphml::read as read_graphml;
pub(super) use self::json::read as read_json;
use super::label::code;
use super::{Body, Counts, Diagram, Sketch};

/// The lines of each part are counted from a multiple of this, so that a line tells its file.
const LINES_OF_PART: u64 = 1 << 40;

/// A vertex or an edge.
#[derive(Default)]
struct Element {
    id: String,
    name: String,
    shared: String,
    source: String,
    target: String,
    guard: String,
    actions: String,
    line: u64,
}

/// One model.
#[derive(Default)]
pub(super) struct Part {
    vertices: Vec<Element>,
    edges: Vec<Element>,
    /// The id of a vertex or an edge.
    start: String,
    /// What gives its variables their first values, each with its line.
    actions: Vec<(String, u64)>,
}

/// The part and the line in it.
pub(super) fn place_of(line: u64) -> (usize, u64) {
    ((line / LINES_OF_PART) as usize, line % LINES_OF_PART)
}

impl Part {
    fn finish(self, name: &str) -> Sketch {
        let counts = Counts::from([
            ("states", self.vertices.len()),
            (
                "shared_states",
                self.vertices.iter().filter(|vertex| !vertex.shared.is_empty()).count(),
            ),
            ("transitions", self.edges.len()),
            ("guarded", self.edges.iter().filter(|edge| !edge.guard.trim().is_empty()).count()),
        ]);
        Sketch { name: name.into(), diagram: Diagram::Graph, counts, body: Body::Walker(self) }
    }

    fn scripts(&mut self) -> impl Iterator<Item = &mut String> {
        let elements = self.vertices.iter_mut().chain(&mut self.edges);
        elements
            .flat_map(|element| [&mut element.guard, &mut element.actions])
            .chain(self.actions.iter_mut().map(|(script, _)| script))
    }
}

/// Each model has variables of its own, unless they are `global`.
fn keep_variables_apart(parts: &mut [(String, Part)]) {
    let mut owners = foldhash::HashMap::<String, foldhash::HashSet<usize>>::default();
    for (number, (_, part)) in parts.iter_mut().enumerate() {
        part.scripts()
            .flat_map(|script| Draft::assigned_in(script))
            .for_each(|name| _ = owners.entry(name).or_default().insert(number));
    }
    for (model, part) in parts {
        let model: String =
            model.chars().filter(|&letter| letter.is_alphanumeric() || letter == '_').collect();
        let own = |name: &regex_lite::Captures<'_>| {
            let is_common = owners.get(&name[0]).is_some_and(|owners| owners.len() > 1)
                && !name[0].starts_with("global.");
            if is_common {
                format!(
                    "{}.{}",
                    if model.starts_with(char::is_alphabetic) {
                        model.clone()
                    } else {
                        format!("_{model}")
                    },
                    &name[0]
                )
            } else {
                name[0].to_owned()
            }
        };
        part.scripts()
            .for_each(|script| *script = pattern!(r"[\w.$]+").replace_all(script, own).into());
    }
}

/// A graph if there is no guard or action, and else a chart.
pub(super) fn join(mut parts: Vec<(String, Part)>) -> Result<Body, Remark> {
    keep_variables_apart(&mut parts);
    let (mut draft, mut shared, mut first) =
        (Draft::new(Dialect::Flow), foldhash::HashMap::default(), None);
    let initial = draft.add("", Kind::Initial, ROOT, 1);
    for (offset, (_, part)) in (0..).map(|number| number * LINES_OF_PART).zip(&parts) {
        let entered: foldhash::HashSet<&str> =
            part.edges.iter().map(|edge| &*edge.target).collect();
        let mut places = foldhash::HashMap::from_iter([("", initial)]);
        for Element { id, name, actions, line, shared: key, .. } in &part.vertices {
            let (name, line) = (if name.is_empty() { id } else { name }, offset + line);
            let mut add = || draft.add(name, Kind::State, ROOT, line);
            let place = match key.trim() {
                _ if name.eq_ignore_ascii_case("start") && !entered.contains(&**id) => initial,
                "" => add(),
                key => *shared.entry(key).or_insert_with(add),
            };
            draft.places[if place == initial { ROOT } else { place }]
                .entry
                .extend(code(actions, line));
            if places.insert(id, place).is_some() {
                return Err(Remark { line, text: format!("two vertices have the id `{id}`") });
            }
        }
        draft.places[ROOT]
            .entry
            .extend(part.actions.iter().flat_map(|(script, line)| code(script, offset + line)));
        first = first.or(places.get(&*part.start).copied().filter(|_| !part.start.is_empty()));
        for Element { id, name, source, target, guard, actions, line, .. } in &part.edges {
            let missing = |id: &str| Remark {
                line: offset + line,
                text: if id.is_empty() {
                    "this edge has no target".into()
                } else {
                    format!("no vertex has the id `{id}`")
                },
            };
            let from = *places.get(&**source).ok_or_else(|| missing(source))?;
            let to = *places
                .get(&**target)
                .filter(|&&to| to != initial)
                .ok_or_else(|| missing(target))?;
            first = first.or((*id == part.start && !id.is_empty()).then_some(from));
            let triggers = Some(name.clone()).into_iter().filter(|name| !name.is_empty()).collect();
            draft.arrows.push(Arrow {
                triggers,
                guard: guard.clone(),
                effect: code(actions, offset + line),
                ..Arrow::new(from, to, offset + line)
            });
        }
    }
    if draft.places.len() <= initial + 1 {
        return Err(Remark { line: 1, text: "the model has no states".into() });
    }
    let has_start = draft.arrows.iter().any(|arrow| arrow.source == initial);
    if let Some(first) =
        first.filter(|&first| first != initial).or((!has_start).then_some(initial + 1))
    {
        draft.arrows.push(Arrow { is_hidden: true, ..Arrow::new(initial, first, 1) });
    }
    let is_plain =
        draft.arrows.iter().all(|arrow| arrow.guard.trim().is_empty() && arrow.effect.is_empty());
    Ok(if is_plain && draft.places.iter().all(|place| place.entry.is_empty()) {
        Body::Graph(graph(&draft, initial))
    } else {
        Body::Draft(draft)
    })
}

/// A single start edge is no step, since every test would begin with it.
fn graph(draft: &Draft, initial: usize) -> Graph {
    let starts: Vec<&Arrow> = draft.arrows.iter().filter(|arrow| arrow.source == initial).collect();
    let first = if starts.len() == 1 { initial + 1 } else { initial };
    let mut counts = foldhash::HashMap::<&str, usize>::default();
    let nodes = draft.places[first..].iter().map(|place| {
        let name = if place.name.is_empty() { "Start" } else { &place.name };
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        Node {
            name: if *count > 1 { format!("{name} #{count}") } else { name.into() },
            is_final: false,
        }
    });
    let edge = |arrow: &Arrow| Edge {
        from: arrow.source - first,
        to: arrow.targets[0] - first,
        input: arrow.triggers.concat(),
        output: String::new(),
    };
    Graph {
        nodes: nodes.collect(),
        edges: draft.arrows.iter().filter(|arrow| arrow.source >= first).map(edge).collect(),
        initial: if first == initial { 0 } else { starts[0].targets[0] - first },
    }
}
