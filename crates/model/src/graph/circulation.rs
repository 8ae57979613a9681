//! The cheapest way to even out the nodes' surpluses along arcs that take any amount.
//!
//! Each round prices the nodes by their distance from a surplus, and then sends all that it can along
//! the arcs that those prices make free.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Arc `2n` is the `n`th that was given, and `2n + 1` takes back what that carries.
struct Network {
    heads: Vec<usize>,
    costs: Vec<i64>,
    room: Vec<i64>,
    exits: Vec<Vec<usize>>,
    prices: Vec<i64>,
    surpluses: Vec<i64>,
}

/// What each arc, given as its ends and its cost, carries. The surpluses must add up to 0, and each
/// must be able to reach each shortage.
pub(crate) fn cheapest(surpluses: Vec<i64>, arcs: &[(usize, usize, i64)]) -> Vec<i64> {
    let mut network = Network {
        heads: arcs.iter().flat_map(|&(from, to, _)| [to, from]).collect(),
        costs: arcs.iter().flat_map(|&(.., cost)| [cost, -cost]).collect(),
        room: arcs.iter().flat_map(|_| [i64::MAX / 2, 0]).collect(),
        exits: vec![Vec::new(); surpluses.len()],
        prices: vec![0; surpluses.len()],
        surpluses,
    };
    for arc in 0..network.heads.len() {
        network.exits[network.heads[arc ^ 1]].push(arc);
    }
    while network.sources().next().is_some() {
        network.reprice();
        while network.send() {}
    }
    network.room.into_iter().skip(1).step_by(2).collect()
}

impl Network {
    fn sources(&self) -> impl Iterator<Item = usize> {
        (0..self.surpluses.len()).filter(|&node| self.surpluses[node] > 0)
    }

    /// The cost of an arc beyond the rise in price, if it has room.
    fn toll(&self, arc: usize) -> Option<i64> {
        (self.room[arc] > 0).then(|| {
            self.costs[arc] + self.prices[self.heads[arc ^ 1]] - self.prices[self.heads[arc]]
        })
    }

    fn reprice(&mut self) {
        let mut distances = vec![None; self.prices.len()];
        let mut open: BinaryHeap<_> = self.sources().map(|node| Reverse((0, node))).collect();
        while let Some(Reverse((distance, node))) = open.pop() {
            if distances[node].is_none() {
                distances[node] = Some(distance);
                let onward =
                    self.exits[node].iter().filter(|&&arc| distances[self.heads[arc]].is_none());
                open.extend(onward.filter_map(|&arc| {
                    Some(Reverse((distance + self.toll(arc)?, self.heads[arc])))
                }));
            }
        }
        for (price, distance) in self.prices.iter_mut().zip(distances) {
            *price += distance.unwrap_or(0);
        }
    }

    /// How many free arcs lie between each node and a surplus.
    fn levels(&self) -> Vec<Option<usize>> {
        let (mut levels, mut open) =
            (vec![None; self.prices.len()], self.sources().collect::<VecDeque<_>>());
        open.iter().for_each(|&source| levels[source] = Some(0));
        while let Some(node) = open.pop_front() {
            for &arc in &self.exits[node] {
                if levels[self.heads[arc]].is_none() && self.toll(arc) == Some(0) {
                    levels[self.heads[arc]] = levels[node].map(|level| level + 1);
                    open.push_back(self.heads[arc]);
                }
            }
        }
        levels
    }

    /// Sends along the shortest free paths until they are full. Returns whether anything moved.
    fn send(&mut self) -> bool {
        let (levels, mut tried, mut moved) = (self.levels(), vec![0; self.prices.len()], false);
        for source in self.sources().collect::<Vec<_>>() {
            let mut path: Vec<usize> = Vec::new();
            while self.surpluses[source] > 0 {
                let node = path.last().map_or(source, |&arc| self.heads[arc]);
                if self.surpluses[node] < 0 {
                    let rooms = path.iter().map(|&arc| self.room[arc]);
                    let amount =
                        rooms.fold(self.surpluses[source].min(-self.surpluses[node]), i64::min);
                    for arc in path.drain(..) {
                        self.room[arc] -= amount;
                        self.room[arc ^ 1] += amount;
                    }
                    self.surpluses[source] -= amount;
                    self.surpluses[node] += amount;
                    moved = true;
                    continue;
                }
                match self.exits[node].get(tried[node]) {
                    Some(&arc)
                        if levels[self.heads[arc]] > levels[node] && self.toll(arc) == Some(0) =>
                    {
                        path.push(arc);
                    }
                    Some(_) => tried[node] += 1,
                    None => match path.pop() {
                        Some(arc) => tried[self.heads[arc ^ 1]] += 1,
                        None => break,
                    },
                }
            }
        }
        moved
    }
}
