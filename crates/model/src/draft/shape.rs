//! Makes a drawing well-formed: each region gets a start, and each pseudostate a way on.

use std::mem::take;

use super::{Arrow, Dialect, Draft, Remark};
use crate::chart::Kind;

/// Further junctions in a row are decided on arrival.
const MOST_JUNCTIONS: usize = 4;

impl Draft {
    pub(super) fn shape(&mut self) -> Result<(), Remark> {
        for (place, children) in self.children().into_iter().enumerate() {
            let has_states = children.iter().any(|&child| self.places[child].kind.is_state());
            if !children.is_empty()
                && !matches!(self.places[place].kind, Kind::State | Kind::Parallel)
            {
                let text =
                    format!("`{}` is no state that others can lie in", self.places[place].name);
                return Err(Remark { line: self.places[place].line, text });
            } else if self.places[place].kind == Kind::Parallel && !has_states {
                self.places[place].kind = Kind::State;
            }
        }
        if self.dialect != Dialect::Scxml {
            self.mend_pseudostates();
            self.mend_forks_and_joins();
        }
        self.give_rests();
        self.give_starts();
        self.mend_doors();
        self.mend_choices();
        let is_illegal = |arrow: &&Arrow| !self.are_orthogonal(&arrow.targets);
        self.arrows.iter().find(is_illegal).map_or(Ok(()), |arrow| {
            Err(Remark {
                line: arrow.line,
                text: "the targets of this transition cannot be active together".into(),
            })
        })
    }

    /// For each place, the arrows that leave it and those that enter it.
    pub(super) fn ends(&self) -> Vec<(Vec<usize>, Vec<usize>)> {
        let mut ends = vec![(Vec::new(), Vec::new()); self.places.len()];
        for (number, arrow) in self.arrows.iter().enumerate() {
            ends[arrow.source].0.push(number);
            arrow.targets.iter().for_each(|&target| ends[target].1.push(number));
        }
        ends
    }

    pub(super) fn add_hidden_arrow(&mut self, source: usize, target: usize) -> usize {
        self.arrows.push(Arrow {
            is_hidden: true,
            ..Arrow::new(source, target, self.places[source].line)
        });
        self.arrows.len() - 1
    }

    /// Whether each two lie in different regions of a parallel state, or one in the other.
    pub(super) fn are_orthogonal(&self, places: &[usize]) -> bool {
        let mut ways = foldhash::HashMap::default();
        let mut steps =
            places.iter().flat_map(|&place| self.outwards(place).zip(self.outwards(place).skip(1)));
        steps.all(|(inner, outer)| {
            self.places[outer].kind == Kind::Parallel
                || *ways.entry(outer).or_insert(inner) == inner
        })
    }

    fn mend_pseudostates(&mut self) {
        let mut has_start = vec![false; self.places.len()];
        for (place, (exits, entries)) in self.ends().into_iter().enumerate() {
            let (kind, parent) = (self.places[place].kind, self.places[place].parent);
            let waits =
                exits.iter().filter(|&&exit| !self.arrows[exit].triggers.is_empty()).count();
            match kind {
                Kind::Initial if exits.is_empty() && entries.is_empty() => {
                    self.places[place].kind = Kind::Choice;
                }
                Kind::Initial => {
                    // With several starts, with a choice of events, or with a way back, the start is a state.
                    let rests = !entries.is_empty() || (waits > 0 && exits.len() > 1);
                    if std::mem::replace(&mut has_start[parent], true) {
                        self.join_starts(place, &exits);
                    } else if rests {
                        self.places[place].kind = Kind::State;
                        if self.places[place].name.is_empty() {
                            self.places[place].name = "(start)".into();
                        }
                        let initial = self.add_hidden("", Kind::Initial, parent);
                        self.add_hidden_arrow(initial, place);
                    }
                }
                _ if kind.is_transient()
                    && (exits.is_empty() || self.places[parent].kind == Kind::Parallel) =>
                {
                    self.places[place].kind = Kind::State;
                }
                _ => {}
            }
        }
    }

    /// A state that holds only pseudostates needs one to rest in.
    fn give_rests(&mut self) {
        for (place, children) in self.children().into_iter().enumerate() {
            if !children.is_empty()
                && !children.iter().any(|&child| self.places[child].kind.is_state())
            {
                let name = format!("{} itself", self.places[place].name);
                self.add_hidden(&name, Kind::State, place);
            }
        }
    }

    /// A further start of a region becomes one more way out of the first.
    fn join_starts(&mut self, place: usize, exits: &[usize]) {
        let parent = self.places[place].parent;
        let is_first = |other: &super::Place| other.kind == Kind::Initial && other.parent == parent;
        self.places[place].kind = if exits.is_empty() { Kind::State } else { Kind::Choice };
        if let Some(first) = self.places.iter().position(is_first) {
            self.add_hidden_arrow(first, place);
        }
    }

    fn give_starts(&mut self) {
        let ends = self.ends();
        for (place, children) in self.children().into_iter().enumerate() {
            let kind = |child: usize| self.places[child].kind;
            if self.places[place].kind != Kind::State
                || children.iter().any(|&child| kind(child) == Kind::Initial)
            {
                continue;
            }
            let states = || children.iter().copied().filter(|&child| kind(child).is_state());
            let is_source = |&child: &usize| ends[child].1.is_empty() && !ends[child].0.is_empty();
            let mut sources = children
                .iter()
                .copied()
                .filter(|_| self.dialect != Dialect::Scxml)
                .filter(is_source);
            if let Some(first) = sources.next().or_else(|| states().next()) {
                let initial = self.add_hidden("", Kind::Initial, place);
                self.add_hidden_arrow(initial, first);
            }
        }
    }

    /// An initial or history vertex is passed on the way in, so only one plain arrow may leave it, inwards.
    fn mend_doors(&mut self) {
        let (ends, children) = (self.ends(), self.children());
        for (door, (exits, entries)) in ends.iter().enumerate() {
            let (kind, parent) = (self.places[door].kind, self.places[door].parent);
            let leads_in = |&target: &usize| {
                let is_door = self.places[target].kind == Kind::Initial
                    || (self.places[target].kind.is_history() && kind.is_history());
                self.outwards(target).skip(1).any(|outer| outer == parent)
                    && !(is_door && self.places[target].parent == parent)
            };
            let is_plain = |arrow: &Arrow| {
                !arrow.is_guarded()
                    && !arrow.targets.is_empty()
                    && arrow.targets.iter().all(leads_in)
            };
            let is_start =
                |&entry: &usize| self.places[self.arrows[entry].source].kind == Kind::Initial;
            match exits[..] {
                _ if kind != Kind::Initial && !kind.is_history() => {}
                [] if kind == Kind::Initial || entries.iter().any(is_start) => {
                    let first =
                        children[parent].iter().find(|&&child| self.places[child].kind.is_state());
                    first.into_iter().for_each(|&first| _ = self.add_hidden_arrow(door, first));
                }
                [] => {}
                [only] if is_plain(&self.arrows[only]) => {}
                _ if self.places[parent].kind == Kind::Parallel => {
                    exits.iter().for_each(|&exit| self.arrows[exit].targets.clear());
                }
                _ => {
                    let choice = self.add_hidden("", Kind::Choice, parent);
                    exits.iter().for_each(|&exit| self.arrows[exit].source = choice);
                    self.add_hidden_arrow(door, choice);
                }
            }
        }
    }

    fn mend_choices(&mut self) {
        let ends = self.ends();
        for (place, (exits, entries)) in ends.iter().enumerate() {
            if !matches!(self.places[place].kind, Kind::Choice | Kind::Junction) {
                continue;
            }
            let looks_ahead = |&entry: &usize| {
                let kind = self.places[self.arrows[entry].source].kind;
                kind.is_state() || matches!(kind, Kind::Choice | Kind::Junction | Kind::Join)
            };
            if !entries.iter().all(looks_ahead) || self.leads_far(place, &ends, MOST_JUNCTIONS) {
                self.places[place].kind = Kind::Choice;
            }
            // Nothing waits in a choice, so a label there can only be a condition.
            for &exit in exits {
                let (triggers, line) =
                    (take(&mut self.arrows[exit].triggers).join(", "), self.arrows[exit].line);
                if self.arrows[exit].guard.trim().is_empty() && exits.len() > 1 {
                    self.arrows[exit].guard = triggers.trim_prefix("if ").into();
                } else if !triggers.is_empty() {
                    self.remark(
                        line,
                        format!("the trigger `{triggers}` on a way out of a choice is ignored"),
                    );
                }
            }
            let open: Vec<usize> =
                exits.iter().copied().filter(|&exit| !self.arrows[exit].is_guarded()).collect();
            for &exit in open.iter().rev().skip(1) {
                let target = self.arrows[exit]
                    .targets
                    .first()
                    .map_or("", |&target| &self.places[target].name);
                let words = target
                    .split(|letter: char| !letter.is_alphanumeric())
                    .filter(|word| !word.is_empty());
                self.arrows[exit].guard =
                    format!("to_{}_{exit}", words.collect::<Vec<_>>().join("_"));
                if open
                    .iter()
                    .filter(|&&other| self.arrows[other].targets == self.arrows[exit].targets)
                    .count()
                    == 1
                    && !target.is_empty()
                {
                    let guard = &mut self.arrows[exit].guard;
                    guard.truncate(guard.rfind('_').unwrap_or_default());
                }
            }
        }
    }

    fn leads_far(&self, junction: usize, ends: &[(Vec<usize>, Vec<usize>)], most: usize) -> bool {
        let targets = ends[junction].0.iter().flat_map(|&exit| &self.arrows[exit].targets);
        let mut junctions = targets.filter(|&&target| self.places[target].kind == Kind::Junction);
        most == 0 || junctions.any(|&next| self.leads_far(next, ends, most - 1))
    }
}
