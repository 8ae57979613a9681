//! Each criterion against its definition, on small random graphs.

use std::collections::{BTreeSet, VecDeque};

use failfirst_model::{Criterion, Edge, Goal, Graph, Model, Node};
use proptest::prelude::*;

/// A state and the transitions that follow it.
type Path = (usize, Vec<usize>);

fn graphs(most_edges: usize) -> impl Strategy<Value = Graph> {
    (1..6_usize).prop_flat_map(move |nodes| {
        prop::collection::vec((0..nodes, 0..nodes), 0..=most_edges).prop_map(move |arcs| Graph {
            nodes: (0..nodes)
                .map(|node| Node { name: node.to_string(), is_final: false })
                .collect(),
            edges: arcs
                .into_iter()
                .map(|(from, to)| Edge { from, to, ..Edge::default() })
                .collect(),
            initial: 0,
        })
    })
}

fn nodes_of(graph: &Graph, (start, edges): &Path) -> Vec<usize> {
    [*start].into_iter().chain(edges.iter().map(|&edge| graph.edges[edge].to)).collect()
}

fn longer(graph: &Graph, path: &Path) -> Vec<Path> {
    let end = nodes_of(graph, path).pop().unwrap();
    let exits = (0..graph.edges.len()).filter(|&edge| graph.edges[edge].from == end);
    exits.map(|edge| (path.0, [&path.1[..], &[edge]].concat())).collect()
}

fn contains(graph: &Graph, whole: &Path, part: &Path) -> bool {
    nodes_of(graph, whole)
        .iter()
        .enumerate()
        .any(|(place, &node)| node == part.0 && whole.1[place..].starts_with(&part.1))
}

fn required(graph: &Graph, criterion: Criterion) -> Vec<Path> {
    let grow =
        |paths: &[Path]| paths.iter().flat_map(|path| longer(graph, path)).collect::<Vec<_>>();
    let states: Vec<Path> = (0..graph.nodes.len()).map(|node| (node, Vec::new())).collect();
    let candidates = match criterion {
        Criterion::States => return states,
        Criterion::Edges => return grow(&states),
        Criterion::EdgePairs => [grow(&states), grow(&grow(&states))].concat(),
        _ => {
            let is_simple = |path: &Path| {
                let nodes = nodes_of(graph, path);
                [&nodes[1..], &nodes[..nodes.len() - 1]]
                    .iter()
                    .all(|part| BTreeSet::from_iter(*part).len() == part.len())
            };
            let next = |paths: &Vec<Path>| {
                Some(grow(paths).into_iter().filter(is_simple).collect::<Vec<_>>())
                    .filter(|paths| !paths.is_empty())
            };
            std::iter::successors(Some(states), next).flatten().collect()
        }
    };
    let is_inside =
        |path: &Path| candidates.iter().any(|other| other != path && contains(graph, other, path));
    candidates.iter().filter(|path| !is_inside(path)).cloned().collect()
}

/// By a search over the last transition and the requirements that have been met.
fn fewest_steps(graph: &Graph, wanted: &[Path]) -> usize {
    let (mut seen, mut open) = (BTreeSet::new(), VecDeque::from([((0, Vec::new()), 0_u32, 0)]));
    loop {
        let (last, met, steps): (Path, _, _) = open.pop_front().unwrap();
        if met.count_ones() as usize == wanted.len() {
            return steps;
        }
        for path in [longer(graph, &last), longer(graph, &(0, Vec::new()))].concat() {
            let met = (0..wanted.len()).fold(met, |met, place| {
                met | u32::from(contains(graph, &path, &wanted[place])) << place
            });
            let edge = path.1[path.1.len() - 1];
            if seen.insert((edge, met)) {
                open.push_back(((graph.edges[edge].from, vec![edge]), met, steps + 1));
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: prop::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_requirement_is_met_by_a_walk_or_listed(graph in graphs(9), most_steps in prop::option::of(1..7_usize)) {
        for criterion in [Criterion::States, Criterion::Edges, Criterion::EdgePairs, Criterion::PrimePaths] {
            let goal = Goal { criterion, most_steps, is_unlimited: false };
            let (suite, required) = (goal.walks(&graph).unwrap(), required(&graph, criterion));
            prop_assert_eq!([suite.requirements, goal.count(&graph).unwrap()], [required.len(); 2]);
            let walks: Vec<Path> = suite.walks.iter().map(|walk| (0, walk.clone())).collect();
            for walk in &walks {
                prop_assert!(walk.1.len() <= most_steps.unwrap_or(usize::MAX));
                prop_assert!(walk.1.iter().zip(nodes_of(&graph, walk)).all(|(&edge, node)| graph.edges[edge].from == node));
            }
            let missed = required.into_iter().filter(|path| !walks.iter().any(|walk| contains(&graph, walk, path)));
            let listed: BTreeSet<Path> = suite.unmet.iter().map(|unmet| (unmet.start, unmet.edges.clone())).collect();
            prop_assert_eq!(missed.collect::<BTreeSet<_>>(), listed, "{:?}", criterion);
            prop_assert!(most_steps.is_some() || suite.unmet.iter().all(|unmet| graph.check().unreachable.contains(&unmet.start.to_string())));
            let tests = Model::Graph(graph.clone()).tests(goal).unwrap().tests;
            prop_assert_eq!(tests.iter().map(|test| &test.id).collect::<BTreeSet<_>>().len(), walks.len());
        }
    }

    #[test]
    fn no_suite_takes_the_transitions_or_their_pairs_in_fewer_steps(graph in graphs(7)) {
        for criterion in [Criterion::Edges, Criterion::EdgePairs] {
            let mut wanted = required(&graph, criterion);
            wanted.retain(|path| !graph.check().unreachable.contains(&path.0.to_string()));
            if wanted.len() <= 9 {
                let suite = Goal { criterion, most_steps: None, is_unlimited: false }.walks(&graph).unwrap();
                prop_assert_eq!(suite.walks.iter().map(Vec::len).sum::<usize>(), fewest_steps(&graph, &wanted));
            }
        }
    }
}

#[test]
fn paths_take_a_loop_as_often_as_they_may_and_can_stop_in_a_final_state() {
    let nodes = [false, true].map(|is_final| Node { name: is_final.to_string(), is_final }).into();
    let graph = Graph {
        nodes,
        edges: [(0, 1), (1, 1)].map(|(from, to)| Edge { from, to, ..Edge::default() }).into(),
        initial: 0,
    };
    let suite = Goal { criterion: Criterion::Paths(2), most_steps: None, is_unlimited: false }
        .walks(&graph)
        .unwrap();
    assert_eq!(suite.walks, [&[0, 1, 1][..], &[0, 1], &[0]]);
}
