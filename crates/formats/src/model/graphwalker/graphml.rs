//! GraphML, with all that GraphWalker needs written in the labels.

use roxmltree::Node;

use super::{Element, Part};
use crate::FormatError;
use crate::model::tree::{Tree, attribute, children, tag, text};
use crate::model::{Sketch, label};

/// That of yEd, or else the data that is declared as a label or a name.
fn label_of(node: Node<'_, '_>, keys: &[&str]) -> String {
    let data = || children(node, "data");
    let drawn = data()
        .flat_map(|data| data.descendants())
        .filter(|&part| matches!(tag(part), "NodeLabel" | "EdgeLabel" | "Label.Text"));
    let declared = data().filter(|&data| keys.contains(&attribute(data, "key")));
    drawn.chain(declared).map(text).find(|text| !text.trim().is_empty()).unwrap_or_default()
}

pub(crate) fn read(text: &str) -> Result<Vec<Sketch>, FormatError> {
    let tree = Tree::parse(text)?;
    let root = tree.document.root_element();
    let keys = children(root, "key")
        .filter(|&key| ["label", "name"].contains(&&*attribute(key, "attr.name").to_lowercase()));
    let keys: Vec<&str> = keys.map(|key| attribute(key, "id")).collect();
    let keyword = pattern!(
        r"(?m)\b(?:SHARED\s*:\s*(\S+)|INIT\s*:(.*)$|REQTAG\s*[=:].*$|(?i:weight|dependency)\s*=\s*[\d.]+\s*$|(BLOCKED)\b)"
    );
    let (mut part, mut blocked) = (Part::default(), foldhash::HashSet::default());
    // A node with a graph in it only groups others.
    for node in root.descendants().filter(|&node| {
        matches!(tag(node), "node" | "edge") && children(node, "graph").next().is_none()
    }) {
        let [id, source, target] =
            ["id", "source", "target"].map(|name| attribute(node, name).to_owned());
        let (label, mut element) = (
            label_of(node, &keys),
            Element { id, source, target, line: tree.line(node), ..Element::default() },
        );
        let mut is_blocked = false;
        for found in keyword.captures_iter(&label) {
            element.shared.extend(found.get(1).map(|name| name.as_str()));
            part.actions
                .extend(found.get(2).map(|script| (script.as_str().to_owned(), element.line)));
            is_blocked |= found.get(3).is_some();
        }
        [element.name, element.guard, element.actions] =
            label::split(&keyword.replace_all(&label, ""));
        match (tag(node), is_blocked) {
            ("node", true) => _ = blocked.insert(element.id),
            ("node", false) => part.vertices.push(element),
            (_, is_blocked) => part.edges.extend((!is_blocked).then_some(element)),
        }
    }
    part.edges.retain(|edge| !blocked.contains(&edge.source) && !blocked.contains(&edge.target));
    Ok(vec![part.finish("")])
}
