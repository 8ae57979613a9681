//! What sets each transition off.

use std::mem::take;

use super::parse::Scope;
use super::{Arrow, Dialect};
use crate::chart::{
    Action, Chart, Event, Expr, Kind, Name, Op, Timer, Transition, Trigger, millis_of,
};

/// The text after one of these words, without any brackets round it.
fn argument<'a>(trigger: &'a str, words: &[&str]) -> Option<&'a str> {
    let (word, rest) = trigger.split_at(trigger.find([' ', '(', ':'])?);
    let rest = rest.trim_start_matches([' ', ':']);
    let inner = rest.strip_circumfix('(', ')').filter(|inner| {
        !inner.contains(')') || inner.find('(') < inner.find(')') && inner.contains('(')
    });
    words.contains(&&*word.to_lowercase()).then_some(inner.unwrap_or(rest))
}

impl Scope {
    /// One for an arrow's events, which are given with it, and one for each of its other triggers.
    pub(super) fn transitions(
        &mut self,
        arrow: &Arrow,
        chart: &Chart,
    ) -> Vec<(Transition, Vec<String>)> {
        let Arrow { source, is_local, is_hidden, line, .. } = *arrow;
        let plain = Transition {
            source,
            targets: arrow.targets.clone(),
            guard: arrow.is_guarded().then(|| self.guard(&arrow.guard, line)),
            actions: self.script(&arrow.effect),
            is_else: arrow.is_else(),
            is_local,
            is_hidden,
            line,
            ..Transition::default()
        };
        if !chart.vertices[source].kind.is_state() {
            return vec![(Transition { caption: arrow.triggers.join(", "), ..plain }, Vec::new())];
        }
        let (mut transitions, mut events) = (Vec::new(), Vec::new());
        for trigger in arrow.triggers.iter().map(|trigger| trigger.trim()) {
            let mut transition = plain.clone();
            if let Some(millis) =
                argument(trigger, &["after", "tm"]).and_then(|delay| self.millis(delay))
            {
                transition.trigger = Trigger::After(millis);
            } else if let Some(condition) = argument(trigger, &["when"])
                .filter(|text| trigger.ends_with(')') || super::Draft::is_condition(text))
            {
                let condition = self.guard(condition, line);
                transition.guard =
                    Some(transition.guard.into_iter().fold(condition, |condition, guard| {
                        Expr::binary(Op::And, condition, guard)
                    }));
            } else {
                events.push(trigger.to_owned());
                continue;
            }
            transitions.push((transition, Vec::new()));
        }
        if transitions.is_empty() || !events.is_empty() {
            transitions.insert(0, (plain, events));
        }
        transitions
    }

    fn millis(&self, delay: &str) -> Option<i32> {
        millis_of(delay).or_else(|| self.names.get(delay)?.value.filter(|&millis| millis > 0))
    }
}

/// `labels` has each transition's events, and its name.
pub(super) fn connect(
    chart: &mut Chart,
    scope: &mut Scope,
    mut labels: Vec<(Vec<String>, String)>,
    dialect: Dialect,
) {
    let raised = scope.events.len();
    if dialect != Dialect::Scxml {
        give_steps(chart, &mut labels, dialect);
    }
    let descriptor = |text: &str| {
        if chart.is_scxml {
            text.trim_end_matches(".*").trim_end_matches('.').to_owned()
        } else {
            text.to_owned()
        }
    };
    let heard: Vec<Vec<usize>> = labels
        .iter()
        .map(|(events, _)| events.iter().map(|event| scope.event(&descriptor(event))).collect())
        .collect();
    let is_done_heard = chart.is_scxml
        && scope.events.keys().any(|event| event == "*" || event.starts_with("done"));
    let heard_count = scope.events.len();
    for vertex in chart
        .vertices
        .iter_mut()
        .filter(|vertex| is_done_heard && !vertex.children.is_empty() && !vertex.is_hidden)
    {
        vertex.done = Some(scope.event(&format!("done.state.{}", vertex.name)));
    }
    let is_internal = |number, name: &str| {
        number < raised
            || number >= heard_count
            || (chart.is_scxml && name.starts_with("done.state"))
    };
    let event = |(number, (name, &is_declared)): (usize, (&String, &bool))| Event {
        name: name.clone(),
        is_external: is_declared || !is_internal(number, name),
    };
    chart.events = scope.events.iter().enumerate().map(event).collect();

    // In SCXML, `error` stands for `error.send` too, and `*` for all.
    let mut meanings: Vec<Vec<usize>> = (0..chart.events.len()).map(|event| vec![event]).collect();
    for (number, event) in chart.events.iter().enumerate().filter(|_| chart.is_scxml) {
        let prefixes =
            event.name.match_indices('.').map(|(end, _)| &event.name[..end]).chain(["*"]);
        prefixes
            .filter_map(|prefix| scope.events.get_index_of(prefix))
            .for_each(|wider| meanings[wider].push(number));
    }
    let mut is_heard = vec![false; chart.events.len()];
    for (transition, heard) in
        chart.transitions.iter_mut().zip(heard).filter(|(_, heard)| !heard.is_empty())
    {
        let text =
            heard.iter().map(|&event| &*chart.events[event].name).collect::<Vec<_>>().join(", ");
        let mut events: Vec<usize> =
            heard.iter().flat_map(|&event| meanings[event].clone()).collect();
        events.sort_unstable();
        events.dedup();
        events.iter().for_each(|&event| is_heard[event] = true);
        transition.trigger = Trigger::Events(text, events);
    }

    broadcast(chart, scope);
    let scripts =
        chart.vertices.iter_mut().flat_map(|vertex| [&mut vertex.entry, &mut vertex.exit]);
    for script in
        scripts.chain(chart.transitions.iter_mut().map(|transition| &mut transition.actions))
    {
        resolve(script, scope, &is_heard);
    }
    chart.timers =
        scope.timers.iter().map(|&(event, millis, _)| Timer { event, millis, slot: 0 }).collect();
    chart.calls = take(&mut scope.calls).into_iter().collect();
}

/// As in Harel's statecharts, an action that is just the name of an event in other regions sends it.
fn broadcast(chart: &mut Chart, scope: &Scope) {
    let (threads, mut hearers) = (chart.threads(), vec![Vec::new(); chart.events.len()]);
    for transition in chart.transitions.iter().filter(|_| !chart.is_scxml) {
        if let Trigger::Events(_, events) = &transition.trigger {
            events.iter().for_each(|&event| hearers[event].push(threads[transition.source]));
        }
    }
    let of_vertices = chart
        .vertices
        .iter_mut()
        .enumerate()
        .flat_map(|(at, vertex)| [(at, &mut vertex.entry), (at, &mut vertex.exit)]);
    for (vertex, script) in of_vertices
        .chain(chart.transitions.iter_mut().map(|arrow| (arrow.source, &mut arrow.actions)))
    {
        for action in take(script) {
            let event = if let Action::Emit(call, None) = action {
                scope.events.get_index_of(&scope.calls[call])
            } else {
                None
            };
            let is_elsewhere = |&event: &usize| {
                !hearers[event].is_empty() && !hearers[event].contains(&threads[vertex])
            };
            script
                .extend([action].into_iter().chain(event.filter(is_elsewhere).map(Action::Raise)));
        }
    }
}

/// A signal that nothing in the chart waits for is an output, and an id stands for its timers.
fn resolve(script: &mut Vec<Action>, scope: &mut Scope, is_heard: &[bool]) {
    for action in take(script) {
        match action {
            Action::Raise(event) if !is_heard[event] => {
                let name = scope.events.get_index(event).map(|(name, _)| name.clone());
                script.push(scope.output(&name.unwrap_or_default()));
            }
            Action::Send(event) if !is_heard[event] => {}
            Action::Cancel(id) => {
                let timers = scope
                    .timers
                    .iter()
                    .enumerate()
                    .filter(|(_, timer)| timer.2 == scope.cancelled[id]);
                script.extend(timers.map(|(timer, _)| Action::Cancel(timer)));
            }
            Action::If(condition, mut then, mut otherwise) => {
                resolve(&mut then, scope, is_heard);
                resolve(&mut otherwise, scope, is_heard);
                script.push(Action::If(condition, then, otherwise));
            }
            other => script.push(other),
        }
    }
}

fn can_finish(chart: &Chart, state: usize) -> bool {
    if chart.vertices[state].kind == Kind::Parallel {
        return chart.states_in(state).all(|region| can_finish(chart, region));
    }
    chart.states_in(state).any(|child| chart.vertices[child].kind == Kind::Final)
}

/// An arrow with no label is taken at once, unless the drawing would then make no sense: because other
/// arrows or inner states could never come into play, or the machine would never rest. Then it is a step.
fn give_steps(chart: &mut Chart, labels: &mut [(Vec<String>, String)], dialect: Dialect) {
    let has_trigger = |number: usize| {
        !labels[number].0.is_empty() || chart.transitions[number].trigger != Trigger::None
    };
    let is_eventless = |number: usize| {
        let Transition { source, targets, .. } = &chart.transitions[number];
        let joins = targets.iter().any(|&target| chart.vertices[target].kind == Kind::Join);
        chart.vertices[*source].kind.is_state() && !has_trigger(number) && !joins
    };
    let is_bare = |number: usize| is_eventless(number) && chart.transitions[number].guard.is_none();
    let (mut is_step, mut completes) = (vec![false; labels.len()], vec![false; labels.len()]);
    for (state, vertex) in
        chart.vertices.iter().enumerate().filter(|(_, vertex)| vertex.kind.is_state())
    {
        let (finishes, exits) = (can_finish(chart, state), || vertex.exits.iter().copied());
        let bare = exits().filter(|&exit| is_bare(exit)).count();
        let hides = !finishes && (exits().any(has_trigger) || !vertex.children.is_empty());
        for exit in exits().filter(|&exit| !has_trigger(exit)) {
            completes[exit] = finishes;
            let transition = &chart.transitions[exit];
            let is_drawn_flow =
                dialect == Dialect::Flow && is_eventless(exit) && !transition.is_hidden;
            let comes_back = transition.targets.iter().all(|&target| {
                chart.vertices[target].kind.is_history() || chart.holds(target, state)
            });
            is_step[exit] = is_drawn_flow
                || (is_bare(exit) && (bare > 1 || hides || (comes_back && !finishes)));
        }
    }
    let is_unconditional = |number: usize| {
        let vertex = &chart.vertices[chart.transitions[number].source];
        let guards = vertex.exits.iter().filter_map(|&exit| chart.transitions[exit].guard.as_ref());
        let counts = guards.into_iter().any(|guard| chart.reads(guard, Name::is_variable));
        !counts
            && (!vertex.kind.is_state()
                || (is_bare(number) && !is_step[number] && !completes[number]))
    };
    let automatic: Vec<usize> =
        (0..labels.len()).filter(|&number| is_unconditional(number)).collect();
    let cyclic: Vec<usize> =
        on_cycles(chart, automatic).into_iter().filter(|&number| is_bare(number)).collect();
    cyclic.into_iter().for_each(|number| is_step[number] = true);

    let mut taken: foldhash::HashSet<(usize, String)> = foldhash::HashSet::default();
    for (number, (events, name)) in labels.iter_mut().enumerate() {
        let Transition { source, targets, guard, .. } = &chart.transitions[number];
        let target =
            || format!("to {}", chart.list(targets.iter().map(|&target| ahead(chart, target))));
        if is_step[number] {
            events.push(if name.trim().is_empty() { target() } else { name.trim().into() });
        }
        // The test chooses the way, so each must have a name of its own.
        if let [event] = &mut events[..]
            && (is_step[number] || dialect == Dialect::Flow)
            && guard.is_none()
        {
            let (plain, mut count) = (event.clone(), 1);
            while !taken.insert((*source, event.clone())) {
                count += 1;
                *event = format!("{plain} #{count}");
            }
        }
    }
    chart
        .transitions
        .iter_mut()
        .zip(completes)
        .for_each(|(transition, completes)| transition.awaits_completion = completes);
}

/// The vertex that comes next, past one that only merges.
fn ahead(chart: &Chart, vertex: usize) -> usize {
    match (chart.vertices[vertex].kind, &chart.vertices[vertex].exits[..]) {
        (Kind::Junction, &[only]) => {
            chart.transitions[only].targets.first().copied().unwrap_or(vertex)
        }
        _ => vertex,
    }
}

/// What is left of these transitions when those are taken away that none of them leads to or from.
fn on_cycles(chart: &Chart, mut transitions: Vec<usize>) -> Vec<usize> {
    transitions.retain(|&number| chart.transitions[number].targets.len() == 1);
    for is_backwards in [false, true] {
        let ends = |number: usize| {
            let (from, to) =
                (chart.transitions[number].source, chart.transitions[number].targets[0]);
            if is_backwards { (to, from) } else { (from, to) }
        };
        let (mut entries, mut onward) =
            (vec![0_usize; chart.vertices.len()], vec![Vec::new(); chart.vertices.len()]);
        let defaults =
            chart.vertices.iter().enumerate().filter(|(_, vertex)| vertex.kind == Kind::Initial);
        let defaults = defaults.map(|(initial, vertex)| {
            if is_backwards { (initial, vertex.parent) } else { (vertex.parent, initial) }
        });
        for (from, to) in transitions.iter().map(|&number| ends(number)).chain(defaults) {
            entries[to] += 1;
            onward[from].push(to);
        }
        let mut open: Vec<usize> =
            (0..entries.len()).filter(|&vertex| entries[vertex] == 0).collect();
        while let Some(vertex) = open.pop() {
            for &next in &onward[vertex] {
                entries[next] -= 1;
                open.extend((entries[next] == 0).then_some(next));
            }
        }
        transitions.retain(|&number| entries[ends(number).0] > 0);
    }
    transitions
}
