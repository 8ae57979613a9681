//! Which of the regions that run side by side bear on one another.

use std::collections::{BTreeMap, BTreeSet};

use crate::chart::{Action, Chart, Expr, ROOT, Role, Trigger};

const FEW_THREADS: usize = 8;

/// What one region can pass to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    Name(usize),
    Event(usize),
    /// The states of this thread.
    Thread(usize),
}

/// The threads of a chart, and what passes between them.
pub(crate) struct Threads {
    /// That of each vertex.
    pub(crate) of: Vec<usize>,
    suppliers: BTreeMap<usize, BTreeSet<usize>>,
    consumers: BTreeMap<usize, BTreeSet<usize>>,
}

impl Threads {
    pub(crate) fn new(chart: &Chart) -> Self {
        let of = chart.threads();
        let (mut reads, mut writes) =
            (BTreeSet::new(), BTreeMap::<Channel, BTreeSet<usize>>::new());
        let channels = |expr: &Expr| {
            let channel = |part: &Expr| match part {
                Expr::Name(name) if chart.names[*name].role != Role::Constant => {
                    Some(Channel::Name(*name))
                }
                Expr::In(state) => Some(Channel::Thread(of[*state])),
                _ => None,
            };
            expr.parts().filter_map(channel).collect::<Vec<_>>()
        };
        for (vertex, script) in chart.scripts() {
            writes.entry(Channel::Thread(of[vertex])).or_default().insert(of[vertex]);
            for action in Action::all(script) {
                reads.extend(
                    action
                        .operands()
                        .iter()
                        .flat_map(channels)
                        .map(|channel| (of[vertex], channel)),
                );
                let channel = match *action {
                    Action::Assign(name, _) if vertex != ROOT => Channel::Name(name),
                    Action::Raise(event) | Action::Send(event) => Channel::Event(event),
                    Action::Start(timer) => Channel::Event(chart.timers[timer].event),
                    _ => continue,
                };
                writes.entry(channel).or_default().insert(of[vertex]);
            }
        }
        for transition in &chart.transitions {
            let (thread, source) = (of[transition.source], transition.source);
            reads.extend(
                transition.guard.iter().flat_map(channels).map(|channel| (thread, channel)),
            );
            if let Trigger::Events(_, events) = &transition.trigger {
                reads.extend(events.iter().map(|&event| (thread, Channel::Event(event))));
            }
            reads.extend(
                transition.targets.iter().map(|&target| (of[target], Channel::Thread(thread))),
            );
            let inner =
                (source..chart.vertices[source].end).filter(|_| transition.awaits_completion);
            reads.extend(inner.map(|inner| (thread, Channel::Thread(of[inner]))));
        }
        let mut threads =
            Self { of: Vec::new(), suppliers: BTreeMap::new(), consumers: BTreeMap::new() };
        for (reader, channel) in reads {
            for &writer in writes.get(&channel).into_iter().flatten() {
                threads.suppliers.entry(reader).or_default().insert(writer);
                threads.consumers.entry(writer).or_default().insert(reader);
            }
        }
        Self { of, ..threads }
    }

    /// Whether the states of all together may be few enough to go through.
    pub(crate) fn is_few(&self) -> bool {
        self.of.iter().enumerate().filter(|&(vertex, &thread)| vertex == thread).count()
            <= FEW_THREADS
    }

    /// For each vertex, whether it is in the thread of one or in a thread around that.
    pub(crate) fn own(&self, chart: &Chart, vertex: usize) -> Vec<bool> {
        self.of.iter().map(|&thread| chart.holds(thread, vertex)).collect()
    }

    /// Ever wider sets of vertices to search in, from the thread of one to all.
    pub(crate) fn around(&self, chart: &Chart, vertex: usize, looks_ahead: bool) -> Vec<Vec<bool>> {
        let widened = |threads: &BTreeSet<usize>,
                       links: &BTreeMap<usize, BTreeSet<usize>>|
         -> BTreeSet<usize> {
            threads
                .iter()
                .filter_map(|thread| links.get(thread))
                .flatten()
                .chain(threads)
                .copied()
                .collect()
        };
        let own: BTreeSet<usize> = chart.outwards(vertex).map(|outer| self.of[outer]).collect();
        let supplied = widened(&own, &self.suppliers);
        let consuming = if looks_ahead { widened(&own, &self.consumers) } else { own.clone() };
        let wider = widened(&(&consuming | &supplied), &self.suppliers);
        let mut rings = vec![own, consuming, supplied, wider, self.of.iter().copied().collect()];
        let mut seen = BTreeSet::new();
        rings.retain(|ring| seen.insert(ring.clone()));
        rings
            .iter()
            .map(|ring| self.of.iter().map(|thread| ring.contains(thread)).collect())
            .collect()
    }
}
