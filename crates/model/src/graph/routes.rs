//! Nodes and arcs with no labels, and the shortest way to each node.

pub(crate) struct Routes {
    pub(crate) arcs: Vec<(usize, usize)>,
    /// The arcs that leave each node, ascending.
    pub(crate) exits: Vec<Vec<usize>>,
    pub(crate) start: usize,
    /// For each node that can be reached, its distance and the last arc on the way.
    ways: Vec<Option<(usize, usize)>>,
}

impl Routes {
    pub(crate) fn new(nodes: usize, arcs: Vec<(usize, usize)>, start: usize) -> Self {
        let mut exits = vec![Vec::new(); nodes];
        for (arc, &(from, _)) in arcs.iter().enumerate() {
            exits[from].push(arc);
        }
        let (mut ways, mut open) =
            (vec![None; nodes], std::collections::VecDeque::from([(start, 0)]));
        ways[start] = Some((0, 0));
        while let Some((node, distance)) = open.pop_front() {
            for (arc, to) in exits[node].iter().map(|&arc| (arc, arcs[arc].1)) {
                if ways[to].is_none() {
                    ways[to] = Some((distance + 1, arc));
                    open.push_back((to, distance + 1));
                }
            }
        }
        Self { arcs, exits, start, ways }
    }

    pub(crate) fn distance(&self, node: usize) -> Option<usize> {
        self.ways[node].map(|(distance, _)| distance)
    }

    /// Whether so many steps can be taken from a node, in a walk of at most `most`.
    pub(crate) fn allows(&self, node: usize, steps: usize, most: usize) -> bool {
        self.distance(node).is_some_and(|distance| distance + steps <= most)
    }

    /// The arcs of a shortest walk from the start.
    pub(crate) fn way_to(&self, mut node: usize) -> Vec<usize> {
        let mut way = Vec::new();
        while let Some((1.., arc)) = self.ways[node] {
            way.push(arc);
            node = self.arcs[arc].0;
        }
        way.reverse();
        way
    }
}
