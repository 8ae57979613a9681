//! Either kind of model, and what the techniques need to know of its tests.

use std::collections::BTreeSet;

use failfirst_core::{Matrix, Runs, TestName, Walk};
use indexmap::IndexSet;

use crate::chart::Kind;
use crate::run::{Mark, Site};
use crate::{Arrow, Chart, Dialect, Draft, Explosion, Goal, Graph, Script, Test, Tests};

/// What a reader gives.
#[derive(Clone, Debug)]
pub enum Model {
    /// Its labels are only text.
    Graph(Graph),
    /// It can be run.
    Chart(Box<Chart>),
}

impl Model {
    /// A graph as a chart, in which a test chooses each transition by its input.
    #[must_use]
    pub fn executable(self) -> Self {
        let Self::Graph(graph) = &self else { return self };
        let mut draft = Draft::new(Dialect::Flow);
        let places: Vec<usize> = graph
            .nodes
            .iter()
            .map(|node| draft.add(&node.name, Kind::State, crate::ROOT, 1))
            .collect();
        let initial = draft.add("", Kind::Initial, crate::ROOT, 1);
        draft
            .arrows
            .push(Arrow { is_hidden: true, ..Arrow::new(initial, places[graph.initial], 1) });
        for edge in &graph.edges {
            let effect = (!edge.output.is_empty())
                .then(|| Script::Output(edge.output.clone()))
                .into_iter()
                .collect();
            draft.arrows.push(Arrow {
                name: edge.input.clone(),
                effect,
                ..Arrow::new(places[edge.from], places[edge.to], 1)
            });
        }
        draft.finish().map_or(self, |(chart, _)| Self::Chart(Box::new(chart)))
    }

    /// How many requirements a criterion has.
    pub fn count(&self, goal: Goal) -> Result<usize, Explosion> {
        match self {
            Self::Graph(graph) => goal.count(graph),
            Self::Chart(chart) => goal.count_on(chart),
        }
    }

    /// Tests that meet all of them that can be met.
    pub fn tests(&self, goal: Goal) -> Result<Tests, Explosion> {
        match self {
            Self::Graph(graph) => Ok(Tests::of_graph(graph, goal.walks(graph)?)),
            Self::Chart(chart) => {
                let covering = goal.cover(chart)?;
                Ok(Tests {
                    requirements: covering.requirements,
                    unmet: covering.unmet,
                    ..Tests::of_chart(chart, &covering.tests)
                })
            }
        }
    }

    /// A transition in words, unless it was not drawn.
    pub fn describe(&self, transition: usize) -> Option<String> {
        match self {
            Self::Graph(graph) => Some(graph.describe(transition)),
            Self::Chart(chart) => {
                (!chart.transitions[transition].is_hidden).then(|| chart.describe(transition))
            }
        }
    }

    /// How many states and transitions it has, with those that were not drawn.
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::Graph(graph) => (graph.nodes.len(), graph.edges.len()),
            Self::Chart(chart) => (chart.vertices.len(), chart.transitions.len()),
        }
    }

    /// The states that a test enters.
    pub fn visited(&self, suite: &Tests, test: &Test) -> BTreeSet<usize> {
        match self {
            Self::Graph(graph) => suite
                .transitions(test)
                .map(|edge| graph.edges[edge].to)
                .chain([graph.initial])
                .collect(),
            Self::Chart(chart) => {
                let marks = suite.all_steps(test).flat_map(|step| &step.marks);
                let entered = marks.filter_map(|mark| {
                    if let Mark::At(Site::Entry(vertex)) = mark { Some(*vertex) } else { None }
                });
                let ends = suite
                    .transitions(test)
                    .map(|number| &chart.transitions[number])
                    .flat_map(|taken| taken.targets.iter().chain([&taken.source]).copied());
                entered.chain(ends).collect()
            }
        }
    }

    /// The source and the target of each transition.
    fn ends(&self) -> Vec<(usize, usize)> {
        match self {
            Self::Graph(graph) => graph.edges.iter().map(|edge| (edge.from, edge.to)).collect(),
            Self::Chart(chart) => chart
                .transitions
                .iter()
                .map(|arrow| (arrow.source, arrow.targets.first().copied().unwrap_or(arrow.source)))
                .collect(),
        }
    }

    /// The tests against their transitions.
    pub fn transition_matrix(&self, suite: &Tests) -> Matrix {
        let mut matrix = Matrix::default();
        let elements: Vec<Option<u32>> = (0..self.size().1)
            .map(|number| self.describe(number).map(|name| matrix.elements.push(name)))
            .collect();
        for test in &suite.tests {
            matrix.tests.push(TestName::new(&test.id));
            matrix.runs.push(Runs::of(
                &suite.transitions(test).filter_map(|number| elements[number]).collect::<Vec<_>>(),
            ));
        }
        matrix
    }

    /// The tests against pairs of a place that sets a variable and one that then reads it.
    pub fn def_use_matrix(&self, suite: &Tests) -> Matrix {
        let (mut matrix, mut pairs) = (Matrix::default(), IndexSet::new());
        for test in &suite.tests {
            let (mut definitions, mut row) = (foldhash::HashMap::default(), BTreeSet::new());
            for mark in suite.all_steps(test).flat_map(|step| &step.marks) {
                match *mark {
                    Mark::Define(name, site) => _ = definitions.insert(name, site),
                    Mark::Use(name, site) => {
                        _ = row.insert(
                            pairs.insert_full((name, definitions.get(&name).copied(), site)).0
                                as u32,
                        );
                    }
                    _ => {}
                }
            }
            matrix.tests.push(TestName::new(&test.id));
            matrix.runs.push(Runs::of(&row.into_iter().collect::<Vec<_>>()));
        }
        if let Self::Chart(chart) = self {
            for (name, set, read) in pairs {
                let set = chart.site_in_words(set.unwrap_or(Site::Entry(crate::ROOT)));
                matrix.elements.push(format!(
                    "{}: set at {set}, read at {}",
                    chart.names[name].text,
                    chart.site_in_words(read)
                ));
            }
        }
        matrix
    }

    /// The shape of each test. A fork or a join weighs 3, any other state with several ways in or out 2,
    /// and the rest 1; a transition, the ways into its source times the ways out of its target.
    pub fn walks(&self, suite: &Tests) -> Vec<Walk> {
        let (ends, mut degrees) = (self.ends(), vec![(0_u32, 0_u32); self.size().0]);
        let is_supplied = |number: usize| matches!(self, Self::Chart(chart) if chart.transitions[number].is_hidden && chart.vertices[ends[number].0].kind == Kind::Initial);
        for (from, to) in
            (0..ends.len()).filter(|&number| !is_supplied(number)).map(|number| ends[number])
        {
            degrees[to].0 += 1;
            degrees[from].1 += 1;
        }
        let is_bar = |node: usize| matches!(self, Self::Chart(chart) if matches!(chart.vertices[node].kind, Kind::Fork | Kind::Join));
        let weight = |node: usize| match degrees[node] {
            _ if is_bar(node) => 3.0,
            (0 | 1, 0 | 1) => 1.0,
            _ => 2.0,
        };
        let walk = |test: &Test| {
            let steps: Vec<usize> = suite.transitions(test).collect();
            let nodes = || {
                steps
                    .iter()
                    .map(|&step| ends[step].1)
                    .chain(steps.first().map(|&first| ends[first].0))
            };
            let of_edges = steps.iter().map(|&step| {
                f64::from(degrees[ends[step].0].0.max(1))
                    * f64::from(degrees[ends[step].1].1.max(1))
            });
            Walk {
                weight: nodes().map(weight).chain(of_edges).sum(),
                branches: nodes().filter(|&node| degrees[node].1 > 1).count(),
                joins: nodes().filter(|&node| degrees[node].0 > 1).count(),
                steps,
            }
        };
        suite.tests.iter().map(walk).collect()
    }
}

impl Chart {
    pub(crate) fn site_in_words(&self, site: Site) -> String {
        match site {
            Site::Transition(number) => self.describe(number),
            Site::Entry(crate::ROOT) => "the start".into(),
            Site::Entry(vertex) => format!("{} entry", self.vertices[vertex].name),
            Site::Exit(vertex) => format!("{} exit", self.vertices[vertex].name),
        }
    }
}
