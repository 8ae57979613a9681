//! Sequence diagrams.

use roxmltree::NodeId;

use super::{Element, Xmi, kind, name};
use crate::model::Sketch;
use crate::model::sequence::{Interaction, Item, Operand};
use crate::model::tree::{attribute, children};

struct Reader<'a> {
    xmi: &'a Xmi<'a>,
    /// For each end of a message, its place among the messages.
    ends: foldhash::HashMap<NodeId, usize>,
    /// Each until it has been placed.
    messages: Vec<Option<Item>>,
    interaction: Interaction,
}

/// Nothing if it is empty.
pub(super) fn read<'a>(xmi: &'a Xmi<'a>, element: Element<'a>) -> Option<Sketch> {
    let mut reader = Reader {
        xmi,
        ends: foldhash::HashMap::default(),
        messages: Vec::new(),
        interaction: Interaction::default(),
    };
    for (number, message) in children(element, "message").enumerate() {
        let [from, to] = ["sendEvent", "receiveEvent"].map(|role| {
            let end =
                xmi.one(message, role).inspect(|end| _ = reader.ends.insert(end.id(), number));
            end.and_then(|end| xmi.one(end, "covered"))
                .map_or("", |lifeline| title(xmi, lifeline, "represents"))
        });
        let words = Some(title(xmi, message, "signature"))
            .filter(|words| !words.is_empty())
            .unwrap_or(attribute(message, "messageSort"));
        reader.messages.push(Some(Item::message(from, to, words)));
    }
    let mut items = reader.items(element);
    items.extend(reader.messages.into_iter().flatten());
    let lifelines = children(element, "lifeline").count();
    (lifelines > 0 || !items.is_empty())
        .then(|| Interaction { items, ..reader.interaction }.finish(name(element), lifelines))
}

/// Its name, or that of what it stands for.
fn title<'a>(xmi: &Xmi<'a>, element: Element<'a>, role: &'a str) -> &'a str {
    let meant = xmi.one(element, role);
    let names = [Some(element), meant, meant.and_then(|meant| xmi.one(meant, "type"))]
        .into_iter()
        .flatten()
        .map(name);
    names.into_iter().find(|name| !name.is_empty()).unwrap_or("")
}

impl<'a> Reader<'a> {
    /// A message stands where the first of its ends does.
    fn items(&mut self, owner: Element<'a>) -> Vec<Item> {
        let mut items = Vec::new();
        for fragment in children(owner, "fragment") {
            match (kind(fragment), attribute(fragment, "interactionOperator")) {
                ("CombinedFragment" | "ConsiderIgnoreFragment", operator) => {
                    let operand = |operand| Operand {
                        guard: self.xmi.guard(operand),
                        items: self.items(operand),
                    };
                    let operands = children(fragment, "operand").map(operand).collect();
                    if operator == "neg" {
                        let text = "what this `neg` forbids is left out".into();
                        self.interaction.remarks.push(failfirst_model::Remark {
                            line: self.xmi.tree.line(fragment),
                            text,
                        });
                    }
                    items.push(Item::Fragment(
                        operator.into(),
                        if operator == "neg" { Vec::new() } else { operands },
                    ));
                }
                ("InteractionUse", _) => items.push(Item::reference(
                    self.xmi.one(fragment, "refersTo").map_or(name(fragment), name),
                )),
                _ => items.extend(
                    self.ends
                        .get(&fragment.id())
                        .and_then(|&message| self.messages[message].take()),
                ),
            }
        }
        items
    }
}
