//! What `inspect` says of a model.

use anyhow::Result;
use failfirst_formats::Input;
use failfirst_formats::model::{Counts, Document};
use failfirst_model::{Findings, Model, Player, Stimulus};
use serde_json::{Value, json};

use super::joined;

fn some<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

/// The counts are of all the machines of the kind that is chosen, unless one is named.
pub(super) fn facts(input: Input, machine: Option<&str>) -> Result<Value> {
    let document = Document::read([input])?;
    let machines: Vec<_> = document
        .machines()
        .map(|(name, diagram, counts)| (name.to_owned(), diagram, counts.clone()))
        .collect();
    let (format, loaded, mut counts) = (document.format, document.load(machine)?, Counts::new());
    for (.., own) in machines.iter().filter(|(name, diagram, _)| {
        machine.map_or(*diagram == loaded.diagram, |machine| machine == name)
    }) {
        own.iter().for_each(|(&what, count)| *counts.entry(what).or_default() += count);
    }
    let (particulars, Findings { unreachable, conflicting }) = match &loaded.model {
        Model::Graph(graph) => {
            counts.entry("states").or_insert(graph.nodes.len());
            counts.entry("transitions").or_insert(graph.edges.len());
            (json!({ "initial": graph.nodes[graph.initial].name }), graph.check())
        }
        Model::Chart(chart) => {
            let initial = Player::new(chart).play(&Stimulus::start()).to;
            (
                json!({ "initial": initial, "events": some(chart.external_events()), "inputs": some(chart.inputs()), "outputs": some(chart.outputs()) }),
                chart.check(),
            )
        }
    };
    let listed = machines.iter().map(|(name, diagram, counts)| {
        joined(&[json!({ "name": name, "diagram": diagram }), json!(counts)])
    });
    let is_several = machines.len() > 1;
    Ok(joined(&[
        json!({ "kind": "model", "format": format.name(), "diagram": loaded.diagram }),
        json!(counts),
        json!({ "machines": is_several.then(|| listed.collect::<Vec<_>>()), "chosen": is_several.then_some(&loaded.names) }),
        particulars,
        json!({
            "unreachable": some(unreachable),
            "conflicting": some(conflicting),
            "not_interpreted": some(loaded.remarks.iter().map(|remark| format!("line {}: {}", remark.line.unwrap_or(1), remark.problem)).collect()),
        }),
    ]))
}
