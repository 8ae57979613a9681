//! Mermaid's state diagrams, alone or in the fenced blocks of a Markdown file.

use failfirst_model::ROOT;

use super::label::code;
use super::plantuml::{Line, unknown};
use super::state_text::States;
use super::{Sketch, lines};
use crate::FormatError;

fn is_header(line: &str) -> bool {
    matches!(line.split([' ', '%', ';']).next(), Some("stateDiagram" | "stateDiagram-v2"))
}

pub(super) fn starts(sample: &str) -> bool {
    sample.contains("stateDiagram") && sample.split(['\n', '\r']).any(|line| is_header(line.trim()))
}

pub(super) fn read(text: &str) -> Result<Vec<Sketch>, FormatError> {
    let (mut lines, mut sketches) = (lines(text), Vec::new());
    let looks = pattern!(
        r"^(?:(?:direction|classDef|class|style|click|scale|hide|title)\s+[^-:\s]|acc(?:Title|Descr)\s*:|note\s.*[:\x22])"
    );
    while lines.any(|(_, line)| is_header(line)) {
        let mut states = States::new(true);
        while let Some((number, text)) = lines.next().filter(|(_, line)| !line.starts_with("```")) {
            let (statement, comment) = text.split_once("%%").unwrap_or((text, ""));
            let line = Line { number, text: statement.trim().into() };
            states.draft.places[ROOT]
                .entry
                .extend(code(comment.strip_prefix('@').unwrap_or(""), number));
            if line.text.is_empty() || looks.is_match(&line.text) {
                continue;
            }
            let end = [("note ", "end note"), ("accDescr", "}")]
                .into_iter()
                .find(|(start, _)| text.starts_with(start));
            if let Some((start, end)) = end {
                let is_closed = text.ends_with(end) || lines.any(|(_, line)| line.ends_with(end));
                is_closed.then_some(()).ok_or_else(|| {
                    FormatError::here(format!("this {} has no `{end}`", start.trim())).at(number)
                })?;
            } else if !states.read(&line).map_err(|error| error.at(number))? {
                return Err(unknown(&line, "state"));
            }
        }
        sketches.push(Sketch::of_states("", states.finish()?));
    }
    if sketches.is_empty() {
        return Err(FormatError::here("no line says `stateDiagram`")
            .at(1)
            .help("of Mermaid's diagrams, only state diagrams are read"));
    }
    Ok(sketches)
}
