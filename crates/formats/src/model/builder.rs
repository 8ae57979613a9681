//! Collects the states and transitions of a plain graph.

use failfirst_model::{Edge, Graph, Node};
use indexmap::IndexMap;

use crate::FormatError;

/// A graph whose states are numbered as their ids come.
#[derive(Default)]
pub(super) struct Builder {
    pub(super) nodes: IndexMap<String, Node, foldhash::fast::RandomState>,
    pub(super) edges: Vec<Edge>,
}

impl Builder {
    pub(super) fn node(&mut self, id: &str) -> usize {
        self.nodes.get_index_of(id).unwrap_or_else(|| {
            self.nodes.insert_full(id.into(), Node { name: id.into(), is_final: false }).0
        })
    }

    /// With no `initial`, it is the first state that has a way out and none in, or else the first.
    pub(super) fn finish(self, initial: Option<usize>) -> Result<Graph, FormatError> {
        if self.nodes.is_empty() {
            return Err(FormatError::here("the model has no states").at(1));
        }
        let graph =
            Graph { nodes: self.nodes.into_values().collect(), edges: self.edges, initial: 0 };
        let source =
            || graph.degrees().iter().position(|&(entries, exits)| entries == 0 && exits > 0);
        Ok(Graph { initial: initial.or_else(source).unwrap_or(0), ..graph })
    }
}
