//! UML 2 in XMI. Exporters differ in whether a reference is an attribute or an element, and in where
//! they put code, so each is looked for in every place that one of them uses.

mod activity;
mod interaction;
mod machine;

use roxmltree::Node;

use super::Sketch;
use super::tree::{Tree, attribute, children, tag, text};
use crate::FormatError;

type Element<'a> = Node<'a, 'a>;

struct Xmi<'a> {
    tree: &'a Tree<'a>,
    /// All but those that tools keep for themselves.
    elements: Vec<Element<'a>>,
    ids: foldhash::HashMap<&'a str, Element<'a>>,
    is_from_enterprise_architect: bool,
}

/// The value of an attribute such as `xmi:id`.
fn qualified<'a>(element: Element<'a>, name: &str) -> Option<&'a str> {
    element
        .attributes()
        .find(|attribute| attribute.name() == name && attribute.namespace().is_some())
        .map(|attribute| attribute.value())
}

/// Such as `State`. It may be left out where only one is possible.
fn kind(element: Element<'_>) -> &str {
    let is_root = element.parent_element().is_none_or(|parent| tag(parent) == "XMI");
    let is_uml = element.tag_name().namespace().is_some_and(|space| {
        space.trim_end_matches('/').ends_with("UML")
            || space.contains("/UML/2") && !space.contains("Profile")
    });
    qualified(element, "type").map_or(if is_root && is_uml { tag(element) } else { "" }, |kind| {
        kind.strip_prefix("uml:").unwrap_or("")
    })
}

/// Tools make up names for what the user leaves unnamed.
fn name(element: Element<'_>) -> &str {
    let made_up = pattern!(
        r"^(<anonymous>|unnamed\d*|(Transition|ControlFlow|ObjectFlow|Trigger|Constraint|(Signal|Call|Time|Change)?Event)\d*)$"
    );
    Some(attribute(element, "name").trim()).filter(|name| !made_up.is_match(name)).unwrap_or("")
}

pub(super) fn read(text: &str) -> Result<Vec<Sketch>, FormatError> {
    let tree = Tree::parse(text)?;
    let root = tree.document.root_element();
    if root.has_attribute("xmi.version") {
        return Err(tree
            .error(root, "this is XMI 1, which holds UML 1")
            .help("export the model as XMI 2.1 or later"));
    }
    let (mut elements, mut open) = (Vec::new(), vec![root]);
    while let Some(element) = open.pop() {
        elements.push(element);
        open.extend(element.children().rev().filter(|&child| {
            child.is_element() && tag(child) != "Extension" && kind(child) != "Profile"
        }));
    }
    let ids = elements
        .iter()
        .rev()
        .filter_map(|&element| Some((qualified(element, "id")?, element)))
        .collect();
    let is_from_enterprise_architect = children(root, "Documentation")
        .any(|about| attribute(about, "exporter") == "Enterprise Architect");
    let xmi = Xmi { tree: &tree, elements, ids, is_from_enterprise_architect };
    let machines = machine::Machines::new(&xmi);
    let sketch = |&element: &Element<'_>| match kind(element) {
        _ if qualified(element, "idref").is_some() => None,
        "StateMachine" | "ProtocolStateMachine" => Some(machines.read(element)),
        "Activity" => activity::read(&xmi, element).map(Ok),
        "Interaction" => interaction::read(&xmi, element).map(Ok),
        _ => None,
    };
    xmi.elements.iter().filter_map(sketch).collect()
}

impl<'a> Xmi<'a> {
    /// What an element has or refers to in some role.
    fn all(&self, element: Element<'a>, role: &'a str) -> impl Iterator<Item = Element<'a>> {
        let inner = children(element, role).filter_map(|child| {
            let id = qualified(child, "idref")
                .or(child.attribute("href").map(|link| link.rsplit('#').next().unwrap_or(link)));
            id.filter(|_| qualified(child, "id").is_none())
                .map_or(Some(child), |id| self.ids.get(id).copied())
        });
        let has_inner = inner.clone().next().is_some();
        inner.chain(
            attribute(element, role)
                .split_whitespace()
                .filter(move |_| !has_inner)
                .filter_map(|id| self.ids.get(id).copied()),
        )
    }

    fn one(&self, element: Element<'a>, role: &'a str) -> Option<Element<'a>> {
        self.all(element, role).next()
    }

    /// The code or the value that an element holds, if it does.
    fn body(element: Element<'a>) -> Option<String> {
        let own = ["body", "value", "symbol"]
            .into_iter()
            .map(|name| attribute(element, name).to_owned())
            .chain(children(element, "body").map(text));
        let inner = element.children().filter(|&child| {
            matches!(
                tag(child),
                "specification"
                    | "bodyCondition"
                    | "operand"
                    | "expr"
                    | "when"
                    | "changeExpression"
                    | "value"
            )
        });
        let found = own.chain(inner.filter_map(Self::body)).find(|body| !body.trim().is_empty());
        // A literal leaves out its default.
        let default = [("LiteralBoolean", "false"), ("LiteralInteger", "0")]
            .into_iter()
            .find(|&(literal, _)| kind(element) == literal);
        found.map(|body| body.replace('\r', "\n")).or(default.map(|(_, value)| value.into()))
    }

    /// The same, or else its name, which many use for the code.
    fn code(element: Element<'a>) -> String {
        let inner = || {
            children(element, "specification").map(name).find(|name| !name.is_empty()).unwrap_or("")
        };
        Self::body(element).unwrap_or_else(|| {
            Some(name(element))
                .filter(|name| !name.is_empty())
                .unwrap_or_else(inner)
                .replace('\r', "\n")
        })
    }

    /// Nothing if it always holds.
    fn guard(&self, element: Element<'a>) -> String {
        let guard = self.one(element, "guard").map_or_default(Self::code);
        let guard = guard.trim();
        let guard = guard.strip_circumfix('[', ']').unwrap_or(guard);
        if guard.eq_ignore_ascii_case("true") { String::new() } else { guard.into() }
    }
}
