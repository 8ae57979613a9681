//! State machines.

use failfirst_model::{Arrow, Dialect, Draft, Kind, ROOT, Script};
use roxmltree::NodeId;

use super::{Element, Xmi, kind, name, qualified};
use crate::FormatError;
use crate::limits::Limit;
use crate::model::Sketch;
use crate::model::document::count;
use crate::model::label::{code, labelled};
use crate::model::tree::{attribute, children, tag};

/// What the machines of a file have in common.
pub(super) struct Machines<'a> {
    xmi: &'a Xmi<'a>,
    /// For each signal, the names of the events that carry it.
    carriers: foldhash::HashMap<NodeId, foldhash::HashSet<&'a str>>,
    /// Enterprise Architect's own notes on each element.
    extensions: foldhash::HashMap<&'a str, Element<'a>>,
    enumerations: Vec<Script>,
    /// The transitions that are in no region.
    strays: Vec<Element<'a>>,
}

/// A machine, or a copy of it in a submachine state.
#[derive(Default)]
struct Instance<'a> {
    places: foldhash::HashMap<NodeId, usize>,
    transitions: Vec<Element<'a>>,
    /// The states that stand for other machines, each with its place.
    submachines: Vec<(Element<'a>, usize)>,
}

fn is_name(text: &str) -> bool {
    pattern!(r"^[A-Za-z_]\w*$").is_match(text)
}

impl<'a> Machines<'a> {
    pub(super) fn new(xmi: &'a Xmi<'a>) -> Self {
        let (mut carriers, mut enumerations) =
            (foldhash::HashMap::<_, foldhash::HashSet<_>>::default(), Vec::new());
        for &element in &xmi.elements {
            if let Some(signal) = xmi.one(element, "signal").filter(|_| !name(element).is_empty()) {
                carriers.entry(signal.id()).or_default().insert(name(element));
            } else if kind(element) == "Enumeration" && is_name(name(element)) {
                let literals = children(element, "ownedLiteral")
                    .filter(|&literal| is_name(name(literal)))
                    .map(|literal| {
                        let value = Xmi::body(literal).and_then(|value| value.parse::<i32>().ok());
                        value.map_or_else(
                            || name(literal).into(),
                            |value| format!("{} = {value}", name(literal)),
                        )
                    });
                enumerations.extend(code(
                    &format!(
                        "enum {} {{{}}}",
                        name(element),
                        literals.collect::<Vec<_>>().join(", ")
                    ),
                    xmi.tree.line(element),
                ));
            }
        }
        let notes = children(xmi.tree.document.root_element(), "Extension")
            .flat_map(|notes| children(notes, "elements"))
            .flat_map(|notes| notes.children());
        let extensions = notes.filter_map(|note| Some((qualified(note, "idref")?, note))).collect();
        let is_stray = |element: &Element<'_>| {
            kind(*element) == "Transition"
                && element.parent_element().is_some_and(|outer| tag(outer) != "region")
        };
        Self {
            xmi,
            carriers,
            extensions,
            enumerations,
            strays: xmi.elements.iter().copied().filter(is_stray).collect(),
        }
    }

    pub(super) fn read(&self, machine: Element<'a>) -> Result<Sketch, FormatError> {
        let mut draft = Draft::new(Dialect::Uml);
        let owners = [Some(machine), machine.parent_element()].into_iter().flatten();
        let attributes = owners
            .flat_map(|owner| children(owner, "ownedAttribute"))
            .filter_map(|attribute| self.declaration(attribute));
        draft.places[ROOT].entry = self.enumerations.iter().cloned().chain(attributes).collect();
        let mut instance = self.vertices(&mut draft, machine, ROOT);
        let mut counts = count(&draft);
        counts["states"] -=
            instance.submachines.iter().filter(|(state, _)| kind(*state) == "StateMachine").count();
        let stops = machine
            .descendants()
            .filter(|&vertex| {
                tag(vertex) == "subvertex" && attribute(vertex, "kind") == "terminate"
            })
            .count();
        (counts["final_states"], counts["pseudostates"]) =
            (counts["final_states"].saturating_sub(stops), counts["pseudostates"] + stops);
        self.complete(&mut draft, &mut instance, &[machine.id()])?;
        let has = |role| {
            instance
                .transitions
                .iter()
                .filter(|&&transition| {
                    !self
                        .xmi
                        .all(transition, role)
                        .map(Xmi::code)
                        .all(|code| code.trim().is_empty())
                })
                .count()
        };
        counts.extend([
            ("transitions", instance.transitions.len()),
            ("guarded", has("guard")),
            ("with_effect", has("effect")),
        ]);
        Ok(Sketch { counts, ..Sketch::of_states(name(machine), draft) })
    }

    fn declaration(&self, property: Element<'a>) -> Option<Script> {
        let link = || {
            children(property, "type").find_map(|link| link.attribute("href")?.rsplit('#').next())
        };
        let typed = self.xmi.one(property, "type");
        let word = match typed.map(name).or_else(link)? {
            enumeration if typed.is_some_and(|typed| kind(typed) == "Enumeration") => enumeration,
            other if pattern!(r"(?i)bool(ean)?$").is_match(other) => "bool",
            other
                if pattern!(r"(?i)(int(eger)?|int\d+(_t)?|long|short|natural)$")
                    .is_match(other) =>
            {
                "int"
            }
            _ => return None,
        };
        let value = self.xmi.one(property, "defaultValue").and_then(|value| {
            Xmi::body(value)
                .or_else(|| self.xmi.one(value, "instance").map(|literal| name(literal).into()))
        });
        let value = value.map_or_else(String::new, |value| format!(" = {value}"));
        (is_name(name(property)) && is_name(word)).then(|| {
            Script::Code(format!("{word} {}{value}", name(property)), self.xmi.tree.line(property))
        })
    }

    fn vertices(&self, draft: &mut Draft, machine: Element<'a>, place: usize) -> Instance<'a> {
        let mut instance = Instance::default();
        self.fill(draft, &mut instance, machine, place);
        // Enterprise Architect draws a machine as a state, and puts the transitions from it beside it.
        let ends_here = |transition: &&Element<'a>| {
            self.xmi
                .one(**transition, "target")
                .is_some_and(|end| instance.places.contains_key(&end.id()))
        };
        let strays: Vec<_> = self.strays.iter().filter(ends_here).collect();
        instance.transitions.extend(strays);
        // Visual Paradigm keeps the outermost vertices beside their machine.
        let ends = instance.transitions.iter().flat_map(|&transition| {
            ["source", "target"].map(|role| self.xmi.one(transition, role))
        });
        for end in ends.flatten().collect::<Vec<_>>() {
            if kind(end) == "StateMachine" && !instance.places.contains_key(&end.id()) {
                let state = draft.add(name(end), Kind::State, place, self.xmi.tree.line(end));
                instance.places.insert(end.id(), state);
                instance.submachines.push((end, state));
            }
            let outermost = end
                .ancestors()
                .take_while(|&outer| {
                    matches!(kind(outer), "State" | "FinalState" | "Pseudostate" | "Region")
                })
                .last();
            let is_stray = !instance.places.contains_key(&end.id())
                && end.ancestors().all(|outer| kind(outer) != "StateMachine");
            outermost
                .into_iter()
                .filter(|_| is_stray)
                .for_each(|vertex| self.vertex(draft, &mut instance, vertex, place));
        }
        instance
    }

    /// Adds what is in a machine or a state.
    fn fill(
        &self,
        draft: &mut Draft,
        instance: &mut Instance<'a>,
        owner: Element<'a>,
        mut place: usize,
    ) {
        // A point on the border of a state is passed while the state is not active.
        for point in children(owner, "connectionPoint") {
            let outer = draft.places[place].parent;
            instance.places.insert(
                point.id(),
                draft.add(name(point), Kind::Junction, outer, self.xmi.tree.line(point)),
            );
        }
        let regions: Vec<_> = children(owner, "region").collect();
        let is_used = |region: &&Element<'_>| children(**region, "subvertex").next().is_some();
        let is_parallel = regions.iter().filter(is_used).count() > 1;
        if is_parallel {
            place = if place == ROOT { draft.add_hidden("", Kind::Parallel, ROOT) } else { place };
            draft.places[place].kind = Kind::Parallel;
        }
        for region in &regions {
            let inner = if is_parallel && is_used(&region) {
                draft.add_hidden(name(*region), Kind::State, place)
            } else {
                place
            };
            instance.transitions.extend(children(*region, "transition"));
            children(*region, "subvertex")
                .for_each(|vertex| self.vertex(draft, instance, vertex, inner));
        }
    }

    fn vertex(
        &self,
        draft: &mut Draft,
        instance: &mut Instance<'a>,
        vertex: Element<'a>,
        parent: usize,
    ) {
        let (kind, parent) = match (kind(vertex), attribute(vertex, "kind")) {
            ("FinalState", _) => (Kind::Final, parent),
            ("Pseudostate", "terminate") => (Kind::Final, ROOT),
            ("Pseudostate", "" | "initial") => (Kind::Initial, parent),
            ("Pseudostate", "shallowHistory") => (Kind::History, parent),
            ("Pseudostate", "deepHistory") => (Kind::DeepHistory, parent),
            ("Pseudostate", "choice") => (Kind::Choice, parent),
            ("Pseudostate", "fork") => (Kind::Fork, parent),
            ("Pseudostate", "join") => (Kind::Join, parent),
            ("Pseudostate" | "ConnectionPointReference", _) => (Kind::Junction, parent),
            _ => (Kind::State, parent),
        };
        let line = self.xmi.tree.line(vertex);
        let place = draft.add(name(vertex), kind, parent, line);
        draft.places[place].entry =
            [self.behaviour(vertex, "entry"), self.behaviour(vertex, "doActivity")].concat();
        draft.places[place].exit = self.behaviour(vertex, "exit");
        for deferred in self.xmi.all(vertex, "deferrableTrigger") {
            draft.remark(
                line,
                format!(
                    "`{}` is not deferred: where nothing takes it, it is lost",
                    self.trigger(deferred)
                ),
            );
        }
        instance.places.insert(vertex.id(), place);
        if vertex.has_attribute("submachine") || children(vertex, "submachine").next().is_some() {
            instance.submachines.push((vertex, place));
        }
        self.fill(draft, instance, vertex, place);
    }

    fn behaviour(&self, owner: Element<'a>, role: &'a str) -> Vec<Script> {
        let mut script = Vec::new();
        for behaviour in self.xmi.all(owner, role) {
            let operations: Vec<_> = children(behaviour, "ownedOperation").collect();
            for part in if operations.is_empty() { vec![behaviour] } else { operations } {
                script.extend(code(&Xmi::code(part), self.xmi.tree.line(part)));
            }
        }
        if let Some(note) = qualified(owner, "id")
            .and_then(|id| self.extensions.get(id))
            .filter(|_| script.is_empty())
        {
            let noted = note.descendants().filter(|&part| {
                tag(part) == "states"
                    && attribute(part, "type") == role.trim_end_matches("Activity")
            });
            script.extend(
                noted
                    .flat_map(|part| children(part, "behaviour"))
                    .flat_map(|part| code(attribute(part, "value"), self.xmi.tree.line(part))),
            );
        }
        script
    }

    fn trigger(&self, trigger: Element<'a>) -> String {
        let Some(event) = self.xmi.one(trigger, "event") else { return name(trigger).into() };
        let (signal, own) = (
            self.xmi.one(event, "signal"),
            if event.parent() == Some(trigger) { name(trigger) } else { name(event) },
        );
        // Some tools have one signal for all events.
        let is_told_apart = event.parent() == Some(trigger)
            || signal
                .and_then(|signal| self.carriers.get(&signal.id()))
                .is_some_and(|names| names.len() > 1);
        let carried = signal.or_else(|| self.xmi.one(event, "operation")).map_or("", name);
        match (kind(event), Xmi::body(event)) {
            ("TimeEvent", Some(delay)) => {
                format!("after {}", delay.trim().trim_start_matches("after"))
            }
            ("ChangeEvent", Some(condition)) => format!("when({condition})"),
            _ => [if is_told_apart { own } else { "" }, carried, name(event), name(trigger)]
                .into_iter()
                .find(|name| !name.is_empty())
                .unwrap_or("")
                .into(),
        }
    }

    /// Copies in its submachines, and adds its transitions. `outer` has the machines that it is in.
    fn complete(
        &self,
        draft: &mut Draft,
        instance: &mut Instance<'a>,
        outer: &[NodeId],
    ) -> Result<(), FormatError> {
        for &(state, place) in &instance.submachines {
            let Some(machine) = self
                .xmi
                .one(state, "submachine")
                .or((kind(state) == "StateMachine").then_some(state))
                .filter(|machine| !outer.contains(&machine.id()))
            else {
                draft.remark(
                    self.xmi.tree.line(state),
                    format!(
                        "the machine in `{}` is in another file or in itself, and is left out",
                        name(state)
                    ),
                );
                continue;
            };
            let is_small = Limit::Unwritten
                .check(10 * draft.places.len())
                .and(Limit::Depth.check(10 * outer.len()));
            is_small.map_err(|limit| FormatError::from(limit).at(self.xmi.tree.line(state)))?;
            let mut copy = self.vertices(draft, machine, place);
            self.complete(draft, &mut copy, &[outer, &[machine.id()]].concat())?;
            for reference in children(state, "connection") {
                let point =
                    self.xmi.one(reference, "entry").or_else(|| self.xmi.one(reference, "exit"));
                instance.places.insert(
                    reference.id(),
                    point.and_then(|point| copy.places.get(&point.id()).copied()).unwrap_or(place),
                );
            }
        }
        for &transition in &instance.transitions {
            let (xmi, line) = (self.xmi, self.xmi.tree.line(transition));
            let ends = ["source", "target"].map(|role| xmi.one(transition, role));
            let [Some(source), Some(target)] =
                ends.map(|end| instance.places.get(&end?.id()).copied())
            else {
                if let Some(role) = ["source", "target"]
                    .into_iter()
                    .zip(ends)
                    .find_map(|(role, end)| end.is_none().then_some(role))
                {
                    return Err(xmi.tree.error(
                        transition,
                        format!("the {role} of this transition is not in the file"),
                    ));
                }
                draft.remark(line, "this transition leads out of its machine, and is left out");
                continue;
            };
            let triggers = xmi.all(transition, "trigger").map(|trigger| {
                Some(self.trigger(trigger))
                    .filter(|name| !name.is_empty())
                    .unwrap_or_else(|| name(transition).into())
            });
            let mut arrow = Arrow {
                triggers: triggers
                    .filter(|name| !name.is_empty() || draft.places[source].kind.is_state())
                    .map(
                        |name| {
                            if name.is_empty() { format!("(event on line {line})") } else { name }
                        },
                    )
                    .collect(),
                guard: xmi.guard(transition),
                effect: self.behaviour(transition, "effect"),
                name: name(transition).into(),
                // Enterprise Architect calls every transition local.
                is_local: attribute(transition, "kind") == "local"
                    && !xmi.is_from_enterprise_architect,
                ..Arrow::new(source, target, line)
            };
            if arrow.triggers.is_empty()
                && arrow.guard.is_empty()
                && arrow.effect.is_empty()
                && arrow.name.contains(['[', '/'])
            {
                arrow = Arrow { name: String::new(), ..labelled(arrow, name(transition)) };
            }
            arrow
                .targets
                .retain(|_| attribute(transition, "kind") != "internal" || source != target);
            draft.arrows.push(arrow);
        }
        Ok(())
    }
}
