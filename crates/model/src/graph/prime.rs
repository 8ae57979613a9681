//! Prime paths: simple paths, of which only the ends may coincide, that lie in no longer one.

use super::routes::Routes;
use crate::{Allowance, Explosion};

/// The arcs from one node to another.
pub(crate) struct Bundle {
    to: usize,
    pub(crate) arcs: Vec<usize>,
}

pub(crate) struct Search {
    exits: Vec<Vec<Bundle>>,
    entries: Vec<Vec<usize>>,
}

impl Search {
    /// With `by_nodes`, one arc stands for all that are parallel to it.
    pub(crate) fn new(routes: &Routes, by_nodes: bool) -> Self {
        let mut search = Self { exits: Vec::new(), entries: vec![Vec::new(); routes.exits.len()] };
        for (node, arcs) in routes.exits.iter().enumerate() {
            let (mut arcs, target) = (arcs.clone(), |&arc: &usize| routes.arcs[arc].1);
            arcs.sort_by_key(target);
            let bundle = |arcs: &[usize]| Bundle {
                to: target(&arcs[0]),
                arcs: arcs[..if by_nodes { 1 } else { arcs.len() }].to_vec(),
            };
            search
                .exits
                .push(arcs.chunk_by(|one, next| target(one) == target(next)).map(bundle).collect());
            search.exits[node].iter().for_each(|bundle| search.entries[bundle.to].push(node));
        }
        search
    }

    /// Calls `found` with the first node and the steps of each prime sequence of nodes, and holds
    /// none but the one at hand.
    pub(crate) fn run(
        &self,
        mut work: Allowance,
        mut found: impl FnMut(usize, &[&Bundle]) -> Result<(), Explosion>,
    ) -> Result<(), Explosion> {
        let (mut is_taken, mut leads_in) =
            (vec![false; self.exits.len()], vec![false; self.exits.len()]);
        let (mut path, mut open) = (Vec::<&Bundle>::new(), Vec::new());
        for (start, entries) in self.entries.iter().enumerate() {
            entries.iter().for_each(|&node| leads_in[node] = true);
            // The nodes with which the path could still be lengthened at its start.
            let mut free_entries = entries.len() - usize::from(leads_in[start]);
            is_taken[start] = true;
            // For each node of the path, its exits that are left and whether any led on.
            open.push((self.exits[start].iter(), false));
            while let Some((exits, led_on)) = open.last_mut() {
                if let Some(step) = exits.find(|step| !is_taken[step.to] || step.to == start) {
                    *led_on = true;
                    path.push(step);
                    if step.to == start {
                        found(start, &path)?;
                        path.pop();
                    } else {
                        work.spend(1)?;
                        is_taken[step.to] = true;
                        free_entries -= usize::from(leads_in[step.to]);
                        open.push((self.exits[step.to].iter(), false));
                    }
                    continue;
                }
                if !*led_on && free_entries == 0 {
                    found(start, &path)?;
                }
                let node = path.pop().map_or(start, |step| step.to);
                is_taken[node] = false;
                free_entries += usize::from(leads_in[node]);
                open.pop();
            }
            entries.iter().for_each(|&node| leads_in[node] = false);
        }
        Ok(())
    }
}

/// The prime sequences of nodes in a bare graph, unless they are more than `most`.
pub fn prime_paths(nodes: usize, arcs: &[(usize, usize)], most: usize) -> Option<Vec<Vec<usize>>> {
    let (search, mut paths) = (Search::new(&Routes::new(nodes, arcs.into(), 0), true), Vec::new());
    let mut room = Allowance { left: most, limit: Explosion::Steps };
    // They are counted first, since holding them takes far longer.
    search.run(Explosion::Search.allowance(false), |_, _| room.spend(1)).ok()?;
    let hold = |start, steps: &[&Bundle]| {
        paths.push([start].into_iter().chain(steps.iter().map(|step| step.to)).collect());
        Ok(())
    };
    search.run(Explosion::Search.allowance(true), hold).ok().map(|()| paths)
}

/// How many sequences of arcs take these steps.
pub(crate) fn variants(steps: &[&Bundle]) -> usize {
    steps.iter().fold(1, |product, step| product.saturating_mul(step.arcs.len()))
}

/// The one of them with this number.
pub(crate) fn variant(steps: &[&Bundle], mut number: usize) -> Vec<usize> {
    let choose = |step: &&Bundle| {
        let arc = step.arcs[number % step.arcs.len()];
        number /= step.arcs.len();
        arc
    };
    steps.iter().map(choose).collect()
}
