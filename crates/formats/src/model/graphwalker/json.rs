//! As GraphWalker Studio saves them.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Element, Part};
use crate::FormatError;
use crate::json::describe;
use crate::model::{LineStarts, Sketch};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    models: Vec<Model<'a>>,
}

/// The elements are kept as text at first, which tells where they stand.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model<'a> {
    name: Option<String>,
    start_element_id: Option<String>,
    #[serde(borrow)]
    actions: Option<Vec<&'a RawValue>>,
    vertices: Option<Vec<&'a RawValue>>,
    edges: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    id: Option<String>,
    name: Option<String>,
    shared_state: Option<String>,
    source_vertex_id: Option<String>,
    target_vertex_id: Option<String>,
    guard: Option<String>,
    actions: Option<Vec<String>>,
}

pub(crate) fn read(text: &str) -> Result<Vec<Sketch>, FormatError> {
    let (file, starts): (File<'_>, _) =
        (serde_json::from_str(text).map_err(describe)?, LineStarts::new(text));
    let line_of = |raw: &RawValue| starts.line(raw.get().as_ptr().addr() - text.as_ptr().addr());
    let element = |raw: &&RawValue| {
        let written: Written =
            serde_json::from_str(raw.get()).map_err(|error| describe(error).at(line_of(raw)))?;
        Ok(Element {
            id: written.id.unwrap_or_default(),
            name: written.name.unwrap_or_default(),
            shared: written.shared_state.unwrap_or_default(),
            source: written.source_vertex_id.unwrap_or_default(),
            target: written.target_vertex_id.unwrap_or_default(),
            guard: written.guard.unwrap_or_default(),
            actions: written.actions.unwrap_or_default().join(";"),
            line: line_of(raw),
        })
    };
    let action = |raw: &&RawValue| {
        Ok((
            serde_json::from_str(raw.get()).map_err(|error| describe(error).at(line_of(raw)))?,
            line_of(raw),
        ))
    };
    let sketch = |model: Model<'_>| {
        let part = Part {
            vertices: model
                .vertices
                .iter()
                .flatten()
                .map(element)
                .collect::<Result<_, FormatError>>()?,
            edges: model.edges.iter().flatten().map(element).collect::<Result<_, FormatError>>()?,
            start: model.start_element_id.unwrap_or_default(),
            actions: model
                .actions
                .iter()
                .flatten()
                .map(action)
                .collect::<Result<_, FormatError>>()?,
        };
        Ok(part.finish(&model.name.unwrap_or_default()))
    };
    file.models.into_iter().map(sketch).collect()
}
