//! Forks and joins. Sketches and activities draw the branches side by side, with no regions round them.

use std::collections::BTreeMap;

use super::{Dialect, Draft};
use crate::chart::{Kind, ROOT};

/// The branches of a fork that reach a place, one bit each.
type Reach = u64;
/// That of a place which is reached without the fork.
const OUTSIDE: Reach = Reach::MAX;

impl Draft {
    pub(super) fn mend_forks_and_joins(&mut self) {
        let is_bar = |kind| matches!(kind, Kind::Fork | Kind::Join);
        for (bar, (exits, entries)) in self.ends().into_iter().enumerate() {
            if !is_bar(self.places[bar].kind) {
                continue;
            }
            // Tools draw both as the same bar.
            self.places[bar].kind = if entries.len() > 1 { Kind::Join } else { Kind::Fork };
            if entries.len() > 1 && exits.len() > 1 {
                let fork = self.add_hidden("", Kind::Fork, self.places[bar].parent);
                exits.iter().for_each(|&exit| self.arrows[exit].source = fork);
                self.add_hidden_arrow(bar, fork);
            }
        }
        for number in 0..self.arrows.len() {
            let arrow = &self.arrows[number];
            let Some(&target) = arrow.targets.first() else { continue };
            let (waits, from) = (!arrow.triggers.is_empty(), self.places[arrow.source].kind);
            let needs_rest = is_bar(from) && (waits || arrow.is_guarded());
            if needs_rest {
                let beside = if from == Kind::Fork { target } else { arrow.source };
                self.rest_before(number, self.places[beside].parent);
            }
            let is_step = self.dialect == Dialect::Flow && from.is_state();
            if self.places[target].kind == Kind::Join
                && (waits || is_step || !(from.is_state() || needs_rest))
            {
                if is_step && self.arrows[number].name.is_empty() {
                    self.arrows[number].name =
                        format!("finish {}", self.places[self.arrows[number].source].name);
                }
                self.rest_after(number, self.places[self.arrows[number].source].parent);
            }
        }
        // Parting the branches may add forks.
        let mut place = 0;
        while let Some(fork) =
            (place..self.places.len()).find(|&fork| self.places[fork].kind == Kind::Fork)
        {
            self.part_branches(fork);
            place = fork + 1;
        }
        for (join, (_, entries)) in self.ends().into_iter().enumerate() {
            if self.places[join].kind == Kind::Join {
                self.mend_join(join, &entries);
            }
        }
    }

    /// Of several ways into a join from one region, any will do.
    fn mend_join(&mut self, join: usize, entries: &[usize]) {
        let (mut by_region, mut sources) = (BTreeMap::<usize, Vec<usize>>::new(), Vec::new());
        for &entry in entries {
            let mut outer = self.outwards(self.arrows[entry].source).skip(1);
            let region =
                outer.find(|&outer| self.places[self.places[outer].parent].kind == Kind::Parallel);
            by_region.entry(region.unwrap_or(ROOT)).or_default().push(entry);
        }
        for (&region, entries) in by_region.iter().filter(|_| by_region.len() > 1) {
            if entries.len() > 1 {
                self.rest_after(entries[0], region);
                let rest = self.arrows[entries[0]].targets.clone();
                entries.iter().for_each(|&entry| self.arrows[entry].targets.clone_from(&rest));
                sources.extend(rest);
            } else {
                sources.push(self.arrows[entries[0]].source);
            }
        }
        if sources.is_empty() || !self.are_apart(&sources) {
            self.places[join].kind = Kind::Junction;
            self.remark(
                self.places[join].line,
                "the ways into this join are never open together, so each passes alone",
            );
        }
    }

    fn are_apart(&self, places: &[usize]) -> bool {
        let all: foldhash::HashSet<usize> = places.iter().copied().collect();
        let is_nested =
            |&place: &usize| self.outwards(place).skip(1).any(|outer| all.contains(&outer));
        all.len() == places.len() && !places.iter().any(is_nested) && self.are_orthogonal(places)
    }

    fn resting_place(&mut self, word: &str, arrow: usize, parent: usize) -> usize {
        let name = &self.places[self.arrows[arrow].targets[0]].name;
        let name = format!("({word} {})", if name.is_empty() { "the join" } else { name });
        self.add_hidden(&name, Kind::State, parent)
    }

    /// Puts a state at the start of an arrow.
    fn rest_before(&mut self, arrow: usize, parent: usize) -> usize {
        let rest = self.resting_place("before", arrow, parent);
        self.add_hidden_arrow(self.arrows[arrow].source, rest);
        self.arrows[arrow].source = rest;
        rest
    }

    /// Puts a state at its end.
    fn rest_after(&mut self, arrow: usize, parent: usize) {
        let rest = self.resting_place("at", arrow, parent);
        self.add_hidden_arrow(rest, self.arrows[arrow].targets[0]);
        self.arrows[arrow].targets = vec![rest];
    }

    /// Gives each branch a region, with all that only that branch reaches.
    fn part_branches(&mut self, fork: usize) {
        let exits: Vec<usize> = (0..self.arrows.len())
            .filter(|&exit| {
                self.arrows[exit].source == fork && !self.arrows[exit].targets.is_empty()
            })
            .collect();
        let targets: Vec<usize> = exits.iter().map(|&exit| self.arrows[exit].targets[0]).collect();
        if self.are_apart(&targets) {
            return;
        }
        let parent = self.places[fork].parent;
        let beside = |place| {
            self.outwards(place)
                .find(|&outer| outer != parent && self.places[outer].parent == parent)
        };
        let mut onward = foldhash::HashMap::<usize, Vec<usize>>::default();
        for arrow in &self.arrows {
            let targets = arrow.targets.iter().filter_map(|&target| beside(target));
            onward.entry(beside(arrow.source).unwrap_or(parent)).or_default().extend(targets);
        }
        let is_start = |&place: &usize| {
            self.places[place].kind == Kind::Initial && self.places[place].parent == parent
        };
        let starts =
            (0..self.places.len()).filter(is_start).chain([parent]).map(|start| (start, OUTSIDE));
        let heads: Vec<Option<usize>> = targets.iter().map(|&target| beside(target)).collect();
        let own = |branch: usize| if branch < 63 { 1 << branch } else { OUTSIDE };
        let mut open: Vec<_> = starts
            .chain(
                heads.iter().enumerate().filter_map(|(branch, head)| Some(((*head)?, own(branch)))),
            )
            .collect();
        let mut reaches = BTreeMap::<usize, Reach>::new();
        while let Some((place, reach)) = open.pop() {
            let stays_out =
                self.places[place].kind == Kind::Final || self.places[place].kind.is_history();
            let reach = if stays_out { OUTSIDE } else { reach | reaches.get(&place).unwrap_or(&0) };
            if place != fork && reaches.insert(place, reach) != Some(reach) {
                open.extend(onward.get(&place).into_iter().flatten().map(|&next| (next, reach)));
            }
        }
        // Branches that meet before the others do have a fork of their own.
        let partial = reaches
            .values()
            .copied()
            .filter(|reach| (2..exits.len().min(64)).contains(&(reach.count_ones() as usize)));
        if let Some(group) = partial.max_by_key(|reach| reach.count_ones()) {
            let inner = self.add_hidden("", Kind::Fork, parent);
            exits
                .iter()
                .take(63)
                .enumerate()
                .filter(|&(branch, _)| group & own(branch) != 0)
                .for_each(|(_, &exit)| self.arrows[exit].source = inner);
            self.add_hidden_arrow(fork, inner);
            return self.part_branches(fork);
        }
        let parallel = self.add_hidden("", Kind::Parallel, parent);
        for (branch, (&exit, head)) in exits.iter().zip(heads).enumerate() {
            let region = self.add_hidden("", Kind::State, parallel);
            let inner: Vec<usize> = reaches
                .iter()
                .filter(|&(_, &reach)| reach == own(branch) && reach != OUTSIDE)
                .map(|(&place, _)| place)
                .collect();
            inner.iter().for_each(|&place| self.places[place].parent = region);
            if !head.is_some_and(|head| inner.contains(&head)) {
                self.rest_before(exit, region);
            } else if !inner.iter().any(|&place| self.places[place].kind.is_state()) {
                self.add_hidden("(idle)", Kind::State, region);
            }
        }
    }
}
