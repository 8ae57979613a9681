//! A model as DOT, and its tests for people and for their tools.

use std::borrow::Cow;
use std::io::{self, Write};

use failfirst_model::{Graph, Step, Test, Tests};

use crate::sheet::write_csv;

/// How tests are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Numbered steps, for reading.
    List,
    /// A row for each step.
    Csv,
    /// A scenario for each test.
    Gherkin,
}

/// So that reading it gives the same graph, if no input has a `/` in it.
pub fn write_dot(mut out: impl Write, graph: &Graph) -> io::Result<()> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let name = |node: usize| quoted(&graph.nodes[node].name);
    writeln!(out, "digraph {{")?;
    for (number, node) in graph.nodes.iter().enumerate() {
        writeln!(
            out,
            "  {}{}",
            name(number),
            if node.is_final { " [shape=doublecircle]" } else { "" }
        )?;
    }
    writeln!(out, "  __start [shape=point]\n  __start -> {}", name(graph.initial))?;
    for edge in &graph.edges {
        writeln!(
            out,
            "  {} -> {} [label={}]",
            name(edge.from),
            name(edge.to),
            quoted(&edge.label())
        )?;
    }
    writeln!(out, "}}")
}

/// Each step has what to do, and the outputs and the state to expect.
pub fn write_tests(
    mut out: impl Write,
    style: Style,
    title: &str,
    suite: &Tests,
) -> io::Result<()> {
    match style {
        Style::List => suite.tests.iter().try_for_each(|test| write_list(&mut out, suite, test))?,
        Style::Csv => write_csv(&mut out, b',', &rows(suite))?,
        Style::Gherkin => {
            writeln!(out, "Feature: {}", title.replace(['\n', '\r'], " "))?;
            suite.tests.iter().try_for_each(|test| write_scenario(&mut out, suite, test))?;
        }
    }
    out.flush()
}

/// Such as `start / beep() -> busy`.
pub fn step_in_words(step: &Step) -> String {
    let parts = [("", &step.action), (" / ", &step.outputs.join("; ")), (" -> ", &step.news)];
    parts
        .iter()
        .filter(|(_, part)| !part.is_empty())
        .flat_map(|(sign, part)| [sign, part.as_str()])
        .collect::<String>()
        .trim_start()
        .into()
}

fn write_list(mut out: impl Write, suite: &Tests, test: &Test) -> io::Result<()> {
    match test.start.map(|start| &suite.steps[start]) {
        Some(start) if start.outputs.is_empty() => writeln!(out, "{}, from {}", test.id, start.to)?,
        Some(start) => {
            writeln!(out, "{}, from {} / {}", test.id, start.to, start.outputs.join("; "))?;
        }
        None => writeln!(out, "{}", test.id)?,
    }
    (1..).zip(&test.steps).try_for_each(|(number, &step)| {
        writeln!(out, "{number:>4}. {}", step_in_words(&suite.steps[step]))
    })
}

/// A start with outputs is step 0.
fn rows(suite: &Tests) -> Vec<Vec<Cow<'_, str>>> {
    let mut rows = vec![
        ["test", "step", "from", "input", "expected output", "expected state"]
            .map(Cow::from)
            .into(),
    ];
    for test in &suite.tests {
        let start = test
            .start
            .iter()
            .filter(|&&start| !suite.steps[start].outputs.is_empty())
            .map(|start| (0_usize, start));
        rows.extend(start.chain((1..).zip(&test.steps)).map(|(number, &step)| {
            let Step { from, action, outputs, to, .. } = &suite.steps[step];
            vec![
                Cow::from(&test.id),
                number.to_string().into(),
                from.into(),
                action.into(),
                outputs.join("; ").into(),
                to.into(),
            ]
        }));
    }
    rows
}

fn write_scenario(mut out: impl Write, suite: &Tests, test: &Test) -> io::Result<()> {
    // As Cucumber's `{string}` reads it, on one line.
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\\\"").replace('\n', " "));
    writeln!(out, "\n  Scenario: {}", test.id)?;
    for (number, step) in suite.all_steps(test).enumerate() {
        if number == 0 && test.start.is_some() {
            writeln!(out, "    Given the state is {}", quoted(&step.to))?;
        } else {
            let settings = step
                .values
                .iter()
                .map(|(name, _, value)| format!("the input {} is {}", quoted(name), quoted(value)));
            let mut words = ["When"].into_iter().chain(std::iter::repeat("And"));
            for deed in settings.chain([format!("{} happens", quoted(&step.input))]) {
                writeln!(out, "    {} {deed}", words.next().unwrap_or_default())?;
            }
            writeln!(out, "    Then the state is {}", quoted(&step.to))?;
        }
        step.outputs
            .iter()
            .try_for_each(|output| writeln!(out, "    And the output is {}", quoted(output)))?;
    }
    Ok(())
}
