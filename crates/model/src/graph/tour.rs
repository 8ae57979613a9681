//! Walks from the start that contain each of some paths.
//!
//! A walk goes on with the path that it has got furthest into, or else to the nearest node where one
//! begins, unless a new walk would be there sooner.

use std::collections::VecDeque;

use super::prefixes::Prefixes;
use super::routes::Routes;

pub(crate) struct Tour<'a> {
    routes: &'a Routes,
    most_steps: usize,
    prefixes: Prefixes,
    walk: Vec<usize>,
    /// The prefixes that the walk ends with, the longest first.
    matches: Vec<usize>,
}

impl<'a> Tour<'a> {
    pub(crate) fn new(routes: &'a Routes, most_steps: usize) -> Self {
        Self {
            routes,
            most_steps,
            prefixes: Prefixes::new(routes.exits.len()),
            walk: Vec::new(),
            matches: Vec::new(),
        }
    }

    /// Adds a path that the routes allow.
    pub(crate) fn require(&mut self, start: usize, arcs: &[usize]) {
        self.prefixes.require(start, arcs);
    }

    fn take(&mut self, arc: usize) {
        self.walk.push(arc);
        let mut matches = std::mem::take(&mut self.matches);
        matches.retain_mut(|prefix| {
            self.prefixes
                .after(*prefix, arc)
                .filter(|&next| self.prefixes.leads_on(next))
                .map(|next| *prefix = next)
                .is_some()
        });
        matches.push(self.routes.arcs[arc].1);
        matches.iter().for_each(|&prefix| self.prefixes.set_open(prefix, false));
        self.matches = matches;
    }

    /// The arcs to the nearest node where an open path begins and through that path, if the node is
    /// within so many steps.
    fn approach(&self, from: usize, most: usize) -> Option<Vec<usize>> {
        let (mut last_arcs, mut open) = (foldhash::HashMap::default(), VecDeque::from([(from, 0)]));
        while let Some((node, distance)) = open.pop_front() {
            if let Some(path) = self.prefixes.completion(node) {
                let back =
                    |&at: &usize| last_arcs.get(&at).map(|&arc: &usize| self.routes.arcs[arc].0);
                let mut way: Vec<usize> = std::iter::successors(Some(node), back)
                    .take(distance)
                    .map(|at| last_arcs[&at])
                    .collect();
                way.reverse();
                return Some([way, path].concat());
            }
            for &arc in self.routes.exits[node].iter().filter(|_| distance < most) {
                last_arcs.entry(self.routes.arcs[arc].1).or_insert_with(|| {
                    open.push_back((self.routes.arcs[arc].1, distance + 1));
                    arc
                });
            }
        }
        None
    }

    pub(crate) fn walks(mut self) -> Vec<Vec<usize>> {
        let (routes, mut walks) = (self.routes, Vec::new());
        let mut starts: Vec<usize> = (0..routes.exits.len()).collect();
        starts.sort_by_key(|&node| std::cmp::Reverse(routes.distance(node)));
        loop {
            while starts.pop_if(|node| !self.prefixes.leads_on(*node)).is_some() {}
            let Some(&nearest) = starts.last() else { break };
            let fits = |arcs: &Vec<usize>| self.walk.len() + arcs.len() <= self.most_steps;
            let onward = self
                .matches
                .iter()
                .filter_map(|&prefix| self.prefixes.completion(prefix))
                .find(fits);
            let approach =
                || self.approach(*self.matches.last()?, routes.distance(nearest)?).filter(fits);
            let arcs = onward.or_else(approach).unwrap_or_else(|| {
                walks.extend((!self.matches.is_empty()).then(|| std::mem::take(&mut self.walk)));
                self.matches = vec![routes.start];
                let arcs =
                    [routes.way_to(nearest), self.prefixes.completion(nearest).unwrap_or_default()]
                        .concat();
                self.prefixes.set_open(routes.start, false);
                arcs
            });
            arcs.into_iter().for_each(|arc| self.take(arc));
        }
        walks.extend((!self.matches.is_empty()).then_some(self.walk));
        walks
    }
}
