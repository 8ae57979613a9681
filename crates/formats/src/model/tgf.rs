//! `ID LABEL` for each state, a line with `#`, and then `FROM TO LABEL` for each transition.

use failfirst_model::{Edge, Graph};

use super::{Builder, lines};
use crate::FormatError;

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// Any list could have such a line as a comment, so the next must join two of those above it.
pub(super) fn starts(sample: &str) -> bool {
    let mut lines = sample.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let ids: Vec<&str> =
        lines.by_ref().take_while(|line| *line != "#").map(|line| first_word(line).0).collect();
    lines.next().is_some_and(|line| {
        line.split_whitespace().take(2).filter(|id| ids.contains(id)).count() == 2
    })
}

pub(super) fn read(text: &str) -> Result<Graph, FormatError> {
    let (mut builder, mut lines, mut labels) = (Builder::default(), lines(text), Vec::new());
    for (line, text) in lines.by_ref().take_while(|(_, text)| *text != "#") {
        let (id, label) = first_word(text);
        if builder.node(id) < labels.len() {
            return Err(FormatError::here(format!("two states have the id `{id}`"))
                .at(line)
                .help("a line with only `#` must come before the transitions"));
        }
        labels.push(label);
    }
    // Labels say more than ids, but need not differ.
    if !labels.contains(&"")
        && labels.iter().collect::<foldhash::HashSet<_>>().len() == labels.len()
    {
        builder.nodes.values_mut().zip(labels).for_each(|(node, label)| node.name = label.into());
    }
    for (line, text) in lines {
        let (from, rest) = first_word(text);
        let (to, label) = first_word(rest);
        let state = |id: &str| {
            let problem = if id.is_empty() {
                "this line is not `FROM TO LABEL`".into()
            } else {
                format!("no state has the id `{id}`")
            };
            builder.nodes.get_index_of(id).ok_or_else(|| FormatError::here(problem).at(line))
        };
        let edge =
            Edge { from: state(from)?, to: state(to)?, input: label.into(), output: String::new() };
        builder.edges.push(edge);
    }
    builder.finish(None)
}
