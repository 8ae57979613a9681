//! State Chart XML.

use failfirst_model::{Arrow, Dialect, Draft, Kind, ROOT, Script};
use roxmltree::Node;

use super::Sketch;
use super::label::code;
use super::tree::{Tree, attribute, tag, text};
use crate::FormatError;

struct Reader<'a> {
    tree: &'a Tree<'a>,
    draft: Draft,
    ids: foldhash::HashMap<&'a str, usize>,
    /// For each arrow, its element and the ids of its targets.
    targets: Vec<(Node<'a, 'a>, &'a str)>,
}

pub(super) fn read(text: &str) -> Result<Vec<Sketch>, FormatError> {
    let tree = Tree::parse(text)?;
    let root = tree.document.root_element();
    if tag(root) != "scxml" {
        return Err(tree.error(root, format!("this XML starts with <{}>, not <scxml>", tag(root))));
    }
    let mut reader = Reader {
        tree: &tree,
        draft: Draft::new(Dialect::Scxml),
        ids: foldhash::HashMap::default(),
        targets: Vec::new(),
    };
    reader.fill(root, ROOT)?;
    root.descendants().for_each(|node| reader.note_engine(node));
    for (arrow, (node, targets)) in reader.draft.arrows.iter_mut().zip(reader.targets) {
        let place = |id| {
            reader
                .ids
                .get(id)
                .copied()
                .ok_or_else(|| tree.error(node, format!("no state has the id `{id}`")))
        };
        arrow.targets = targets.split_whitespace().map(place).collect::<Result<_, _>>()?;
    }
    Ok(vec![Sketch::of_states(attribute(root, "name"), reader.draft)])
}

impl<'a> Reader<'a> {
    fn fill(&mut self, node: Node<'a, 'a>, place: usize) -> Result<(), FormatError> {
        let targets = [attribute(node, "initial"), attribute(node, "initialstate")]
            .into_iter()
            .find(|targets| !targets.trim().is_empty());
        if let Some(targets) = targets.filter(|_| tag(node) != "parallel") {
            let source = self.draft.add_hidden("", Kind::Initial, place);
            self.draft.arrows.push(Arrow {
                source,
                is_hidden: true,
                line: self.tree.line(node),
                ..Arrow::default()
            });
            self.targets.push((node, targets));
        }
        // Editors keep their layout in elements of their own.
        for child in node.children().filter(|child| {
            child.is_element() && child.tag_name().namespace() == node.tag_name().namespace()
        }) {
            let kind = match tag(child) {
                "state" => Kind::State,
                "parallel" => Kind::Parallel,
                "final" => Kind::Final,
                "initial" => Kind::Initial,
                "history" if attribute(child, "type") == "deep" => Kind::DeepHistory,
                "history" => Kind::History,
                _ => {
                    self.behave(child, place);
                    continue;
                }
            };
            let (id, line) = (attribute(child, "id"), self.tree.line(child));
            let inner = self.draft.add(id, kind, place, line);
            if !id.is_empty() && self.ids.insert(id, inner).is_some() {
                return Err(self.tree.error(child, format!("two states have the id `{id}`")));
            }
            self.fill(child, inner)?;
        }
        Ok(())
    }

    /// What the script engine or the processor would supply, the test does.
    fn note_engine(&mut self, node: Node<'a, 'a>) {
        let supplied = pattern!(r"\b_(?:event|sessionid|name|ioprocessors)\b[\w.]*|[\w.]+\(");
        let known = ["In(", "Math.min(", "Math.max(", "Math.abs(", "function(", "not(", "if("];
        let code = ["cond", "expr"].map(|name| attribute(node, name)).join(" ");
        if let Some(name) = supplied
            .find_iter(&code)
            .map(|found| found.as_str())
            .find(|name| !known.contains(name) && tag(node) != "log")
        {
            self.draft.remark(
                self.tree.line(node),
                format!(
                    "`{}` is not interpreted, and is taken as an input",
                    name.replace('(', "()")
                ),
            );
        }
        if tag(node) == "transition"
            && attribute(node, "event")
                .split_whitespace()
                .any(|event| event.split('.').next() == Some("error"))
        {
            self.draft.remark(
                self.tree.line(node),
                "the processor's errors are not raised, and are taken as events that a test sends",
            );
        }
    }

    fn behave(&mut self, node: Node<'a, 'a>, place: usize) {
        let line = self.tree.line(node);
        match tag(node) {
            "transition" if place != ROOT => {
                let arrow = Arrow {
                    source: place,
                    triggers: attribute(node, "event")
                        .split_whitespace()
                        .map(String::from)
                        .collect(),
                    guard: attribute(node, "cond").into(),
                    effect: self.script(node.children()),
                    is_local: attribute(node, "type") == "internal",
                    line,
                    ..Arrow::default()
                };
                self.draft.arrows.push(arrow);
                self.targets.push((node, attribute(node, "target")));
            }
            "onentry" | "onexit" => {
                let (script, place) = (self.script(node.children()), &mut self.draft.places[place]);
                if tag(node) == "onentry" { &mut place.entry } else { &mut place.exit }
                    .extend(script);
            }
            "datamodel" | "script" => {
                let script = if tag(node) == "script" {
                    self.script([node])
                } else {
                    self.script(node.children())
                };
                self.draft.places[ROOT].entry.extend(script);
            }
            other => self.draft.remark(line, format!("<{other}> is not interpreted")),
        }
    }

    fn script(&mut self, nodes: impl IntoIterator<Item = Node<'a, 'a>>) -> Vec<Script> {
        let mut script = Vec::new();
        for node in nodes.into_iter().filter(Node::is_element) {
            let (line, of) = (self.tree.line(node), |name| attribute(node, name));
            let first = |names: &[&str]| {
                names
                    .iter()
                    .map(|name| attribute(node, name))
                    .find(|value| !value.is_empty())
                    .map_or_else(|| text(node).trim().into(), String::from)
            };
            match tag(node) {
                "data" if first(&["expr"]).is_empty() && of("src").is_empty() => {
                    script.extend(code(&format!("var {}", of("id")), line));
                }
                "data" if of("src").is_empty() => script
                    .extend(code(&format!("var {0}; {0} = {1}", of("id"), first(&["expr"])), line)),
                "assign" | "var" => script.extend(code(
                    &format!("{} = {}", first(&["location", "name"]), first(&["expr"])),
                    line,
                )),
                "script" if of("src").is_empty() => script.extend(code(&text(node), line)),
                "raise" => script.push(Script::Raise(of("event").into())),
                "send" if of("target") == "#_internal" && !of("event").is_empty() => {
                    script.push(Script::Raise(of("event").into()));
                }
                "send" if !of("event").is_empty() => {
                    let delay = if of("delay").is_empty() {
                        of("delayexpr").trim_matches(['\'', '"'])
                    } else {
                        of("delay")
                    };
                    if !delay.is_empty()
                        && !delay.starts_with(|first: char| first.is_ascii_digit() || first == '.')
                    {
                        self.draft.remark(
                            line,
                            format!("the delay `{delay}` is not worked out, and is taken as none"),
                        );
                    }
                    if node.children().any(|child| child.is_element()) || !of("namelist").is_empty()
                    {
                        self.draft.remark(
                            line,
                            format!("the data sent with `{}` is not interpreted", of("event")),
                        );
                    }
                    for name in ["idlocation", "targetexpr", "typeexpr"]
                        .into_iter()
                        .filter(|name| !of(name).is_empty())
                    {
                        self.draft.remark(
                            line,
                            format!("the `{name}` of this <send> is not interpreted"),
                        );
                    }
                    let is_own = of("target").is_empty() && of("targetexpr").is_empty();
                    script.push(if is_own {
                        Script::Send(of("event").into(), delay.into(), of("id").into())
                    } else {
                        Script::Output(of("event").into())
                    });
                }
                "cancel" if !of("sendid").is_empty() => {
                    script.push(Script::Cancel(of("sendid").into()));
                }
                "if" => {
                    let parts: Vec<_> = [node].into_iter().chain(node.children()).collect();
                    let branches =
                        parts.chunk_by(|_, &next| !matches!(tag(next), "elseif" | "else")).rev();
                    script.extend(branches.fold(Vec::new(), |otherwise, branch| {
                        let (then, line) =
                            (self.script(branch[1..].iter().copied()), self.tree.line(branch[0]));
                        if tag(branch[0]) == "else" {
                            then
                        } else {
                            vec![Script::If(
                                attribute(branch[0], "cond").into(),
                                line,
                                then,
                                otherwise,
                            )]
                        }
                    }));
                }
                "log" | "editorinfo" => {}
                other => {
                    self.draft.remark(
                        line,
                        format!("this <{other}> is not interpreted, and is taken as an output"),
                    );
                    script.push(Script::Output(format!(
                        "<{other}> {}",
                        first(&["src", "eventexpr", "sendidexpr", "array", "id"])
                    )));
                }
            }
        }
        script
    }
}
