//! A generated suite, as a person or a test driver is to follow it.

use indexmap::IndexSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::cover::length;
use crate::explore::START;
use crate::run::Mark;
use crate::{Chart, Graph, Player, Stimulus, Walks};

/// What to do, and what to expect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Step {
    /// The innermost states before it.
    pub from: String,
    /// What the simulator takes to make this step.
    pub label: String,
    /// Its event or wait.
    pub input: String,
    /// The inputs that it sets: each name, its value, and the value in words.
    pub values: Vec<(String, i32, String)>,
    /// Both of these together.
    pub action: String,
    /// The calls and signals in their order, and then the output variables that are set.
    pub outputs: Vec<String>,
    /// The innermost states after it.
    pub to: String,
    /// The same, one by one.
    pub active: Vec<String>,
    /// The same, but of many only those that it enters.
    pub news: String,
    /// The transitions that it takes.
    pub transitions: Vec<usize>,
    /// Whether the machine goes round for ever, or is stuck in a choice.
    pub is_faulty: bool,
    pub(crate) marks: Vec<Mark>,
}

/// Steps from the start, as numbers into [`Tests::steps`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Made from its steps alone, so that it outlives changes to the rest of the model.
    pub id: String,
    /// The start, unless that is its first step because it sets inputs or is all that it does.
    pub start: Option<usize>,
    /// What follows.
    pub steps: Vec<usize>,
}

/// Why a requirement is not met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is proved that no test can.
    Unreachable,
    /// The bound on steps is in the way.
    TooFar,
    /// Neither a test nor a proof was found.
    NotFound,
}

/// A requirement that no test meets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmet {
    /// In words.
    pub requirement: String,
    /// Why.
    pub reason: Reason,
}

/// The tests for a criterion.
#[derive(Clone, Debug, Default)]
pub struct Tests {
    /// How many requirements the criterion has.
    pub requirements: usize,
    /// Those that no test meets.
    pub unmet: Vec<Unmet>,
    /// Each step that differs from the others.
    pub steps: Vec<Step>,
    /// The tests.
    pub tests: Vec<Test>,
}

fn named(
    keys: impl Iterator<Item = String>,
    tests: impl Iterator<Item = (Option<usize>, Vec<usize>)>,
) -> Vec<Test> {
    let (hashes, mut taken): (Vec<u64>, _) =
        (keys.map(|key| xxh3_64(key.as_bytes())).collect(), foldhash::HashSet::default());
    let test = |(start, steps): (Option<usize>, Vec<usize>)| {
        let mut hash = steps
            .iter()
            .fold(0, |hash, &step| xxh3_64_with_seed(&hashes[step].to_le_bytes(), hash));
        // Two transitions may look alike.
        while !taken.insert(hash >> 16) {
            hash = xxh3_64(&hash.to_le_bytes());
        }
        Test { id: format!("t-{:012x}", hash >> 16), start, steps }
    };
    tests.map(test).collect()
}

impl Tests {
    pub(crate) fn of_graph(graph: &Graph, Walks { requirements, unmet, walks }: Walks) -> Self {
        let arrival = |node: usize| {
            let name = &graph.nodes[node].name;
            Step {
                to: name.clone(),
                active: vec![name.clone()],
                news: name.clone(),
                ..Step::default()
            }
        };
        let steps = graph.edges.iter().enumerate().map(|(number, edge)| Step {
            from: graph.nodes[edge.from].name.clone(),
            label: edge.label(),
            input: edge.input.clone(),
            action: edge.input.clone(),
            outputs: Some(edge.output.clone())
                .into_iter()
                .filter(|output| !output.is_empty())
                .collect(),
            transitions: vec![number],
            ..arrival(edge.to)
        });
        let unmet = unmet.iter().map(|missed| Unmet {
            requirement: graph.describe_path(missed.start, &missed.edges),
            reason: if missed.is_reachable { Reason::TooFar } else { Reason::Unreachable },
        });
        let keys = (0..graph.edges.len()).map(|edge| graph.describe(edge));
        Self {
            requirements,
            unmet: unmet.collect(),
            steps: steps
                .chain([Step {
                    label: START.into(),
                    input: START.into(),
                    ..arrival(graph.initial)
                }])
                .collect(),
            tests: named(keys, walks.into_iter().map(|walk| (Some(graph.edges.len()), walk))),
        }
    }

    /// Each test is played, so what it expects is what the simulator gives.
    pub fn of_chart(chart: &Chart, tests: &[Vec<Stimulus>]) -> Self {
        let (mut steps, mut player) =
            (IndexSet::<Step, foldhash::fast::FixedState>::default(), Player::new(chart));
        let mut play = |test: &Vec<Stimulus>| {
            let mut numbers: Vec<usize> =
                test.iter().map(|stimulus| steps.insert_full(player.play(stimulus)).0).collect();
            (((1..test.len()).contains(&length(test))).then(|| numbers.remove(0)), numbers)
        };
        let tests: Vec<_> = tests.iter().map(&mut play).collect();
        let tests = named(steps.iter().map(|step| step.label.clone()), tests.into_iter());
        Self { tests, steps: steps.into_iter().collect(), ..Self::default() }
    }

    /// Gives the first tests these ids. Any other that has one of them gets a `+` after it.
    pub fn rename(&mut self, ids: Vec<String>) {
        let taken: foldhash::HashSet<&String> = ids.iter().collect();
        for test in &mut self.tests {
            while taken.contains(&test.id) {
                test.id.push('+');
            }
        }
        self.tests.iter_mut().zip(ids).for_each(|(test, id)| test.id = id);
    }

    /// The start of a test, and its steps.
    pub fn all_steps<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = &'a Step> + Clone {
        test.start.iter().chain(&test.steps).map(|&step| &self.steps[step])
    }

    /// The transitions that a test takes, in order.
    pub fn transitions<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = usize> + Clone {
        self.all_steps(test).flat_map(|step| step.transitions.iter().copied())
    }
}
