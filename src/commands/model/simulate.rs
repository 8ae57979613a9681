//! `failfirst model simulate`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use failfirst_formats::model::step_in_words;
use failfirst_model::{Chart, Graph, Model, Player, Step, Stimulus, Unknown};
use serde_json::json;

use super::steps::{explained, split, split_for};
use crate::inputs::ModelArgs;
use crate::ui::{self, Ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: ModelArgs,
    /// The steps, with commas between, such as `open,wait 2s,push {force = 7}`; may be given several times
    #[arg(long, value_name = "EVENTS", allow_hyphen_values = true)]
    events: Vec<String>,
}

/// A graph may leave a choice, so it is in any of several states.
fn on_graph(graph: &Graph, lists: &[String]) -> Result<Vec<Step>> {
    let known: BTreeSet<String> =
        graph.edges.iter().flat_map(|edge| [edge.input.clone(), edge.label()]).collect();
    let arrival = |active: &BTreeSet<usize>| {
        let active: Vec<String> =
            active.iter().map(|&node| graph.nodes[node].name.clone()).collect();
        let mut step = Step::default();
        (step.news, step.active) = (active.join(" or "), active);
        step
    };
    let (mut active, names): (_, Vec<&str>) =
        (BTreeSet::from([graph.initial]), known.iter().map(String::as_str).collect());
    let mut steps = vec![arrival(&active)];
    for event in lists.iter().flat_map(|list| split(list, &names, |event| known.contains(event))) {
        if !known.contains(event) {
            bail!(
                "the model has no event `{event}`\nhelp: {}",
                ui::did_you_mean(event, known.iter().map(String::as_str)).unwrap_or_default()
            );
        }
        let taken = graph.enabled(&active, event);
        if !taken.is_empty() {
            active = taken.iter().map(|&edge| graph.edges[edge].to).collect();
        }
        let outputs: BTreeSet<_> = taken
            .iter()
            .map(|&edge| graph.edges[edge].output.clone())
            .filter(|output| !output.is_empty())
            .collect();
        let mut step = arrival(&active);
        (step.action, step.outputs, step.transitions) =
            (event.into(), outputs.into_iter().collect(), taken);
        steps.push(step);
    }
    Ok(steps)
}

/// An event that no transition has is lost, as it would be in the running system.
fn on_chart(chart: &Chart, lists: &[String]) -> Result<Vec<Step>> {
    let mut player = Player::new(chart);
    let mut steps = vec![player.play(&Stimulus::start())];
    for text in lists.iter().flat_map(|list| split_for(chart, list)) {
        let stimulus = match chart.stimulus(text) {
            Ok(stimulus) => stimulus,
            Err(unknown @ Unknown::Event(_)) => {
                ui::warn(explained(chart, &unknown));
                Stimulus::nothing()
            }
            Err(unknown) => return Err(explained(chart, &unknown)),
        };
        steps.push(player.play(&stimulus));
        steps
            .last_mut()
            .into_iter()
            .filter(|_| stimulus == Stimulus::nothing())
            .for_each(|step| step.action = text.into());
    }
    Ok(steps)
}

pub(super) fn simulate(args: &Args, ui: Ui) -> Result<()> {
    let steps = match &args.source.load(ui)?.model {
        Model::Graph(graph) => on_graph(graph, &args.events),
        Model::Chart(chart) => on_chart(chart, &args.events),
    }?;
    let is_ignored = |number: usize, step: &Step| number > 0 && step.transitions.is_empty();
    if ui.json {
        let fields = |(number, step): (usize, &Step)| {
            json!({
                "event": (number > 0).then_some(&step.action),
                "values": super::suite::values(step),
                "active": step.active,
                "outputs": step.outputs,
                "ignored": is_ignored(number, step),
                "at_rest": !step.is_faulty,
            })
        };
        return Ok(ui::print_json(
            &json!({ "steps": steps.iter().enumerate().map(fields).collect::<Vec<_>>() }),
        )?);
    }
    let line = |(number, step): (usize, &Step)| {
        let remark = match step {
            Step { is_faulty: true, .. } => {
                " (never comes to rest: it goes round, or no way leads on)"
            }
            _ if is_ignored(number, step) && !step.input.starts_with("wait ") => " (ignored there)",
            _ => "",
        };
        let mut step = step.clone();
        if number == 0 {
            step.action = format!("start{}", step.label.trim_start_matches("(start)"));
        }
        format!("{}{remark}", step_in_words(&step))
    };
    Ok(ui::print_lines(steps.iter().enumerate().map(line))?)
}
