//! Random models with a given structure.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Edge, Graph, Node};

/// What a random model is made of.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The transitions of the chain that it starts as; at least 2 are made.
    pub depth: usize,
    /// Each is two new leaves under a state of the chain.
    pub branches: usize,
    /// Each is one new state under two of the chain.
    pub joins: usize,
    /// Each is a transition back up the chain.
    pub loops: usize,
}

#[derive(Clone, Copy)]
enum Part {
    Branch,
    Join,
    Loop,
}

impl Shape {
    /// The same seed always gives the same model.
    pub fn generate(self, seed: u64) -> Graph {
        let (mut random, depth) = (ChaCha8Rng::seed_from_u64(seed), self.depth.max(2));
        let counts =
            [(Part::Branch, self.branches), (Part::Join, self.joins), (Part::Loop, self.loops)];
        let mut parts: Vec<Part> =
            counts.into_iter().flat_map(|(part, count)| std::iter::repeat_n(part, count)).collect();
        parts.shuffle(&mut random);
        let (mut arcs, mut nodes): (Vec<_>, _) =
            ((0..depth).map(|node| (node, node + 1)).collect(), depth + 1);
        for part in parts {
            let one = random.random_range(0..depth);
            let other = (one + random.random_range(1..depth)) % depth;
            match part {
                Part::Branch => arcs.extend([(one, nodes), (one, nodes + 1)]),
                Part::Join => arcs.extend([(one, nodes), (other, nodes)]),
                Part::Loop => arcs.push((one.max(other), one.min(other))),
            }
            nodes = nodes.max(arcs[arcs.len() - 1].1 + 1);
        }
        let edge = |(number, (from, to))| Edge {
            from,
            to,
            input: format!("e{number}"),
            output: String::new(),
        };
        Graph {
            nodes: (0..nodes)
                .map(|node| Node { name: format!("s{node}"), is_final: false })
                .collect(),
            edges: arcs.into_iter().enumerate().map(edge).collect(),
            initial: 0,
        }
    }
}
