//! Activities.

use failfirst_model::Kind;

use super::{Element, Xmi, kind, name, qualified};
use crate::model::Sketch;
use crate::model::activity::{Activity, Flow};
use crate::model::tree::tag;

fn is_inner(child: Element<'_>) -> bool {
    matches!(
        tag(child),
        "node"
            | "ownedNode"
            | "structuredNode"
            | "group"
            | "ownedGroup"
            | "edge"
            | "containedNode"
            | "containedEdge"
    )
}

/// Nothing if it has no nodes, as when it only holds a state's code.
pub(super) fn read<'a>(xmi: &Xmi<'a>, element: Element<'a>) -> Option<Sketch> {
    let (mut activity, mut places, mut edges, mut open) =
        (Activity::new(), foldhash::HashMap::default(), Vec::new(), vec![element]);
    while let Some(part) = open.pop() {
        let line = xmi.tree.line(part);
        open.extend(
            part.children()
                .rev()
                .filter(|&child| is_inner(child))
                .filter(|&child| qualified(child, "id").is_some()),
        );
        let called = || {
            ["behavior", "operation", "signal"]
                .into_iter()
                .find_map(|role| xmi.one(part, role))
                .map_or("", name)
        };
        let title = Some(name(part)).filter(|name| !name.is_empty()).unwrap_or_else(called);
        let place = match kind(part) {
            "Activity" | "ActivityPartition" | "InterruptibleActivityRegion" | "" => continue,
            "ControlFlow" | "ObjectFlow" => {
                edges.push(part);
                continue;
            }
            "InitialNode" => activity.node(title, Kind::Initial, line),
            "ActivityFinalNode" => activity.node(title, Kind::Final, line),
            "MergeNode" => activity.node(title, Kind::Junction, line),
            "ForkNode" | "JoinNode" => activity.node(title, Kind::Fork, line),
            other => {
                if matches!(
                    other,
                    "LoopNode"
                        | "ConditionalNode"
                        | "ExpansionRegion"
                        | "StructuredActivityNode"
                        | "SequenceNode"
                ) {
                    activity.draft.remark(
                        line,
                        format!("the {other} `{title}` is one step, whatever is in it"),
                    );
                }
                let title = if title.is_empty() { other } else { title };
                activity.action(title, &Xmi::body(part).unwrap_or_else(|| title.into()), line)
            }
        };
        places.insert(part.id(), place);
    }
    // Enterprise Architect keeps objects, activities that are drawn as steps, and the flows from those,
    // beside their activity.
    let is_beside = |part: &Element<'a>| {
        xmi.is_from_enterprise_architect && *part != element && part.parent() == element.parent()
    };
    let ends = |edge| ["source", "target"].map(|role| xmi.one(edge, role));
    let is_stray = |flow: &Element<'a>| {
        matches!(kind(*flow), "ControlFlow" | "ObjectFlow")
            && ends(*flow).iter().flatten().any(|end| places.contains_key(&end.id()))
    };
    edges.extend(
        element.parent().iter().flat_map(Element::children).filter(is_beside).filter(is_stray),
    );
    let own_nodes = places.len();
    for end in edges.iter().flat_map(|&edge| ends(edge)).flatten().filter(is_beside) {
        places
            .entry(end.id())
            .or_insert_with(|| activity.action(name(end), name(end), xmi.tree.line(end)));
    }
    for &edge in &edges {
        // A pin stands for its action.
        let line = xmi.tree.line(edge);
        let [Some(source), Some(target)] = ends(edge)
            .map(|end| end?.ancestors().find_map(|outer| places.get(&outer.id()).copied()))
        else {
            activity
                .draft
                .remark(line, "an end of this flow is not in its activity, so it is left out");
            continue;
        };
        let guard = xmi.guard(edge);
        let words = if guard.is_empty() { name(edge) } else { &guard };
        activity.connect(
            Flow {
                source,
                name: words.into(),
                guard: activity.condition(words).unwrap_or_default(),
            },
            target,
            line,
        );
    }
    let mut sketch = (!places.is_empty()).then(|| activity.finish(name(element)))?;
    sketch.counts.insert("states", own_nodes);
    sketch.counts.insert("transitions", edges.len());
    Some(sketch)
}
