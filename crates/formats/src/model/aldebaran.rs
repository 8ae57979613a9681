//! `des (INITIAL, TRANSITIONS, STATES)`, and then `(FROM, LABEL, TO)` on each line.

use failfirst_model::{Edge, Graph, Node};

use super::lines;
use crate::FormatError;
use crate::limits::Limit;

pub(super) fn starts(sample: &str) -> bool {
    sample.strip_prefix("des").is_some_and(|rest| rest.trim_start().starts_with('('))
}

/// The middle one may have commas in it.
fn triple(text: &str) -> Option<(usize, &str, usize)> {
    let (first, rest) = text.trim().strip_circumfix('(', ')')?.split_once(',')?;
    let (middle, last) = rest.rsplit_once(',')?;
    Some((first.trim().parse().ok()?, middle.trim(), last.trim().parse().ok()?))
}

pub(super) fn read(text: &str) -> Result<Graph, FormatError> {
    let mut lines = lines(text);
    let (top, header) = lines.next().unwrap_or((1, ""));
    let counts = header
        .strip_prefix("des")
        .and_then(triple)
        .and_then(|(initial, edges, states)| Some((initial, edges.parse::<usize>().ok()?, states)));
    let (initial, count, states) = counts.ok_or_else(|| {
        FormatError::here("the first line is not `des (INITIAL, TRANSITIONS, STATES)`").at(top)
    })?;
    let state = |number: usize, line: u64| {
        let error = || {
            FormatError::here(format!(
                "there is no state {number}: the first line has {states}, numbered from 0"
            ))
            .at(line)
        };
        (number < states).then_some(number).ok_or_else(error)
    };
    let edge = |(line, text): (u64, &str)| {
        let (from, label, to) = triple(text)
            .ok_or_else(|| FormatError::here("this line is not `(FROM, LABEL, TO)`").at(line))?;
        let input = label
            .strip_prefix('"')
            .and_then(|label| label.strip_suffix('"'))
            .unwrap_or(label)
            .into();
        Ok(Edge { from: state(from, line)?, to: state(to, line)?, input, output: String::new() })
    };
    let edges: Vec<Edge> = lines.map(edge).collect::<Result<_, FormatError>>()?;
    if edges.len() != count {
        let problem =
            format!("the first line promises {count} transitions, and there are {}", edges.len());
        return Err(FormatError::here(problem)
            .at(top)
            .help("the file may be cut off; if not, correct that line"));
    }
    Limit::Unwritten
        .check(states.saturating_sub(2 * count))
        .map_err(|limit| FormatError::from(limit).at(top))?;
    let nodes =
        (0..states).map(|number| Node { name: number.to_string(), is_final: false }).collect();
    Ok(Graph { nodes, edges, initial: state(initial, top)? })
}
