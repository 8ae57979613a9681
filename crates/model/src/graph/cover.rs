//! The criteria, and the way in which each is met.

use super::prime::{Search, variant, variants};
use super::routes::Routes;
use super::tour::Tour;
use super::{paths, postman};
use crate::{Allowance, Criterion, Explosion, Goal, Graph};

/// A requirement that no test can meet: a state and the transitions that follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missed {
    /// The state.
    pub start: usize,
    /// The transitions.
    pub edges: Vec<usize>,
    /// Whether only the bound on steps is in the way.
    pub is_reachable: bool,
}

/// Walks from the initial state that meet a criterion.
#[derive(Clone, Debug, Default)]
pub struct Walks {
    /// How many requirements the criterion has.
    pub requirements: usize,
    /// Those that no walk meets.
    pub unmet: Vec<Missed>,
    /// The transitions of each walk.
    pub walks: Vec<Vec<usize>>,
}

impl Goal {
    pub(crate) fn most(self) -> usize {
        self.most_steps.unwrap_or(usize::MAX)
    }

    fn search(self, routes: &Routes) -> Search {
        Search::new(routes, self.criterion == Criterion::PrimeNodePaths)
    }

    /// How many requirements there are. Prime paths are counted without being held.
    pub fn count(self, graph: &Graph) -> Result<usize, Explosion> {
        if !matches!(self.criterion, Criterion::PrimePaths | Criterion::PrimeNodePaths) {
            return Ok(self.walks(graph)?.requirements);
        }
        let mut count = 0_usize;
        self.search(&graph.routes()).run(
            Explosion::Search.allowance(self.is_unlimited),
            |_, steps| {
                count = count
                    .checked_add(variants(steps))
                    .filter(|&count| count < usize::MAX)
                    .ok_or(Explosion::Search)?;
                Ok(())
            },
        )?;
        Ok(count)
    }

    /// For transitions and their pairs with no bound on steps, no suite has fewer steps in all.
    pub fn walks(self, graph: &Graph) -> Result<Walks, Explosion> {
        let (routes, mut steps) = (graph.routes(), Explosion::Steps.allowance(self.is_unlimited));
        let (mut requirements, mut unmet, mut tour) =
            (0, Vec::new(), Tour::new(&routes, self.most()));
        // Returns whether a test can meet it.
        let mut note = |start: usize, edges: &[usize]| {
            let is_met = routes.allows(start, edges.len(), self.most());
            requirements += 1;
            unmet.extend((!is_met).then(|| Missed {
                start,
                edges: edges.to_vec(),
                is_reachable: routes.distance(start).is_some(),
            }));
            is_met
        };
        let walks = match self.criterion {
            Criterion::Paths(loops) => {
                let paths =
                    paths::all(graph, &routes, (loops, self.most()), |edge| (edge, true), steps)?;
                return Ok(Walks { requirements: paths.len(), unmet: Vec::new(), walks: paths });
            }
            Criterion::States => {
                (0..graph.nodes.len())
                    .filter(|&node| note(node, &[]))
                    .for_each(|node| tour.require(node, &[]));
                tour.walks()
            }
            Criterion::Edges => {
                let required: Vec<bool> = (0..)
                    .zip(&graph.edges)
                    .map(|(number, edge)| note(edge.from, &[number]))
                    .collect();
                postman::walks(&routes, &required, self.most())
            }
            Criterion::EdgePairs => {
                steps.spend(steps_of_pairs(graph))?;
                self.pairs(graph, &routes, note)
            }
            Criterion::PrimePaths | Criterion::PrimeNodePaths => {
                self.each_prime(&routes, steps, |start, edges| {
                    if note(start, &edges) {
                        tour.require(start, &edges);
                    }
                })?;
                tour.walks()
            }
        };
        Ok(Walks { requirements, unmet, walks })
    }

    /// They are counted first, so that too many are refused before any is held.
    fn each_prime(
        self,
        routes: &Routes,
        mut steps: Allowance,
        mut visit: impl FnMut(usize, Vec<usize>),
    ) -> Result<(), Explosion> {
        let (search, work) =
            (self.search(routes), || Explosion::Search.allowance(self.is_unlimited));
        search.run(work(), |_, path| steps.spend(variants(path).saturating_mul(path.len())))?;
        search.run(work(), |start, path| {
            (0..variants(path)).for_each(|number| visit(start, variant(path, number)));
            Ok(())
        })
    }

    /// The sequences of transitions that the criterion requires, if it is one of paths or pairs.
    pub(crate) fn sequences(
        self,
        graph: &Graph,
        meaning: impl Fn(usize) -> (usize, bool),
        mut steps: Allowance,
    ) -> Result<Vec<Vec<usize>>, Explosion> {
        let (routes, mut sequences) = (graph.routes(), Vec::new());
        match self.criterion {
            Criterion::Paths(loops) => {
                return paths::all(graph, &routes, (loops, self.most()), meaning, steps);
            }
            Criterion::EdgePairs => {
                steps.spend(steps_of_pairs(graph))?;
                self.pairs(graph, &routes, |_, edges| {
                    sequences.push(edges.to_vec());
                    false
                });
            }
            _ => self.each_prime(&routes, steps, |_, edges| sequences.push(edges))?,
        }
        sequences.retain(|edges| !edges.is_empty());
        Ok(sequences)
    }

    /// A pair is an arc in a graph whose nodes are the transitions, with one more for the start.
    fn pairs(
        self,
        graph: &Graph,
        routes: &Routes,
        mut note: impl FnMut(usize, &[usize]) -> bool,
    ) -> Vec<Vec<usize>> {
        let (start, degrees) = (graph.edges.len(), graph.degrees());
        let (mut arcs, mut required) = (Vec::new(), Vec::new());
        for (first, edge) in graph.edges.iter().enumerate() {
            let is_lone =
                degrees[edge.from].0 == 0 && degrees[edge.to].1 == 0 && note(edge.from, &[first]);
            if edge.from == graph.initial {
                arcs.push((start, first));
                required.push(is_lone);
            }
            for &second in &routes.exits[edge.to] {
                arcs.push((first, second));
                required.push(note(edge.from, &[first, second]));
            }
        }
        let pairs = Routes::new(start + 1, arcs, start);
        let walks = postman::walks(&pairs, &required, self.most());
        walks
            .into_iter()
            .map(|walk| walk.into_iter().map(|arc| pairs.arcs[arc].1).collect())
            .collect()
    }
}

fn steps_of_pairs(graph: &Graph) -> usize {
    graph.degrees().iter().map(|&(entries, exits)| 2 * entries as usize * exits as usize).sum()
}
