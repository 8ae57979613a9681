//! A model as boxes and arrows.

mod layers;
mod place;
mod svg;

use std::collections::{BTreeMap, BTreeSet};

use failfirst_model::{Chart, Graph, Kind, Model, ROOT};

const MOST_LETTERS: usize = 32;
const MOST_LINES: usize = 4;

/// What is to stand out.
#[derive(Clone, Debug, Default)]
pub struct Highlight {
    /// The numbers of states.
    pub states: BTreeSet<usize>,
    /// Those of transitions, each with what to write before its label.
    pub transitions: BTreeMap<usize, String>,
    /// Whether these are lacking, and so red.
    pub is_warning: bool,
}

/// A picture of the model would be of no use, and take long.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("it has over {} states and arrows side by side", place::MOST_PARTS)]
pub struct TooLarge;

/// A line of text, and whether it stands out.
type Line = (String, bool);

#[derive(Clone, Default)]
struct Shape {
    kind: Kind,
    parent: usize,
    children: Vec<usize>,
    title: Vec<String>,
    notes: Vec<String>,
    /// A region has no box of its own.
    is_region: bool,
    is_marked: bool,
}

/// All the transitions between two shapes share an arrow.
#[derive(Default)]
struct Scene {
    shapes: Vec<Shape>,
    arrows: indexmap::IndexMap<(usize, usize), (Vec<Line>, bool)>,
}

/// Broken at spaces, and cut short if it is long.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < MOST_LETTERS => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.chars().take(2 * MOST_LETTERS).collect()),
        }
    }
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines[MOST_LINES - 1].push_str(" …");
    }
    lines
}

impl Scene {
    fn add(&mut self, shape: Shape) -> usize {
        let (number, parent) = (self.shapes.len(), shape.parent);
        self.shapes.push(shape);
        self.shapes[parent].children.extend((number != parent).then_some(number));
        number
    }

    fn connect(&mut self, ends: (usize, usize), label: &str, mark: Option<&String>) {
        let (lines, is_marked) = self.arrows.entry(ends).or_default();
        lines.extend(
            wrapped(&format!("{} {label}", mark.map_or("", String::as_str)))
                .into_iter()
                .map(|line| (line, mark.is_some())),
        );
        *is_marked |= mark.is_some();
    }

    fn of_graph(graph: &Graph, highlight: &Highlight) -> Self {
        let mut scene = Self::default();
        scene.add(Shape { is_region: true, ..Shape::default() });
        for (number, node) in graph.nodes.iter().enumerate() {
            let notes = node.is_final.then(|| "(final)".into()).into_iter().collect();
            scene.add(Shape {
                title: wrapped(&node.name),
                notes,
                is_marked: highlight.states.contains(&number),
                ..Shape::default()
            });
        }
        let start = scene.add(Shape { kind: Kind::Initial, ..Shape::default() });
        scene.connect((start, graph.initial + 1), "", None);
        for (number, edge) in graph.edges.iter().enumerate() {
            scene.connect(
                (edge.from + 1, edge.to + 1),
                &edge.label(),
                highlight.transitions.get(&number),
            );
        }
        scene
    }

    fn of_chart(chart: &Chart, highlight: &Highlight) -> Self {
        let mut scene = Self::default();
        for (number, vertex) in chart.vertices.iter().enumerate() {
            let is_named =
                !vertex.name.contains('(') || (!vertex.is_hidden && vertex.kind == Kind::State);
            scene.add(Shape {
                kind: vertex.kind,
                parent: vertex.parent,
                title: if is_named && vertex.kind.is_state() {
                    wrapped(&vertex.name)
                } else {
                    Vec::new()
                },
                notes: chart
                    .behaviours(number)
                    .iter()
                    .filter(|line| {
                        number != ROOT && line.strip_prefix("entry / ") != Some(&vertex.name)
                    })
                    .flat_map(|line| wrapped(line))
                    .collect(),
                is_region: vertex.is_hidden && !vertex.children.is_empty(),
                is_marked: highlight.states.contains(&number),
                ..Shape::default()
            });
        }
        for (number, transition) in chart.transitions.iter().enumerate() {
            let (source, label, mark) =
                (transition.source, chart.label(transition), highlight.transitions.get(&number));
            if transition.targets.is_empty() {
                scene.shapes[source].notes.extend(wrapped(&format!(
                    "{} {label}",
                    mark.map_or("", |mark| if mark.is_empty() { "✗" } else { mark })
                )));
            }
            for &target in &transition.targets {
                // An arrow between a state and one in it ends at a tag with the outer one's name.
                let mut end = |own: usize, other: usize| {
                    if own == other || !chart.holds(own, other) {
                        return own;
                    }
                    let parent = chart.vertices[other].parent;
                    scene.add(Shape {
                        parent,
                        title: wrapped(&format!("↑ {}", chart.vertices[own].name)),
                        is_region: true,
                        ..Shape::default()
                    })
                };
                let ends = (end(source, target), end(target, source));
                // The name of a step that only says where it goes adds nothing to its arrow.
                let is_plain = label
                    .strip_prefix("to ")
                    .or(label.strip_prefix("finish "))
                    .is_some_and(|name| chart.vertices.iter().any(|vertex| vertex.name == name));
                scene.connect(ends, if is_plain { "" } else { &label }, mark);
            }
        }
        scene
    }
}

/// The SVG of a model.
pub fn draw(model: &Model, highlight: &Highlight, is_unlimited: bool) -> Result<String, TooLarge> {
    let scene = match model {
        Model::Graph(graph) => Scene::of_graph(graph, highlight),
        Model::Chart(chart) => Scene::of_chart(chart, highlight),
    };
    Ok(svg::write(&scene, &place::Plan::new(&scene, is_unlimited)?, highlight.is_warning))
}
