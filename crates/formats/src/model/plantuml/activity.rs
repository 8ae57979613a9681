//! PlantUML's activity diagrams, which are written as structured programs.

use std::mem::take;

use failfirst_model::Kind;

use super::{Line, Source};
use crate::FormatError;
use crate::model::Sketch;
use crate::model::activity::{Activity, Flow};

/// A construct that has been begun.
struct Block {
    word: &'static str,
    line: u64,
    /// Its decision, fork or first action.
    head: usize,
    /// The flows that go on after it.
    exits: Vec<Flow>,
    /// The way past an `if` or a `while`, until that is used; or the action on the way back of a loop.
    otherwise: Option<Flow>,
    backward: Option<usize>,
}

struct Reader {
    activity: Activity,
    /// The flows that lead to whatever comes next.
    flows: Vec<Flow>,
    blocks: Vec<Block>,
    labels: foldhash::HashMap<String, usize>,
    line: u64,
}

/// What is in each pair of outer brackets.
fn bracketed(text: &str) -> Vec<String> {
    let (mut parts, mut depth, mut start) = (Vec::new(), 0_usize, 0);
    for (place, bracket) in text.match_indices(['(', ')']) {
        if bracket == "(" {
            start = if depth == 0 { place + 1 } else { start };
            depth += 1;
        } else if depth > 0 {
            depth -= 1;
            parts.extend((depth == 0).then(|| plain(&text[start..place])));
        }
    }
    parts
}

fn plain(text: &str) -> String {
    pattern!(r"\\n|</?(b|i|u|color|size)(:[^>]*)?>|\*\*").replace_all(text, " ").trim().into()
}

pub(super) fn read(source: &mut Source) -> Result<Sketch, FormatError> {
    let mut reader = Reader {
        activity: Activity::new(),
        flows: Vec::new(),
        blocks: Vec::new(),
        labels: foldhash::HashMap::default(),
        line: 1,
    };
    let action = pattern!(r"(?s)^(?:#\S*?|(backward|repeat)\s*)?:(.*)$");
    let ending = pattern!(r"(?:[;|<>/\]}\\]|;\s*<<[^>]*>>)$");
    let mut lines = take(&mut source.lines).into_iter();
    while let Some(Line { number, mut text }) = lines.next() {
        if pattern!(r"^#\S*:(if|while|switch)\b").is_match(&text) {
            text = text.split_once(':').map_or("", |(_, rest)| rest).into();
        }
        let (is_action, mut last) = (action.is_match(&text), text.clone());
        let mut depth = text.matches('(').count().saturating_sub(text.matches(')').count());
        while if is_action { !ending.is_match(&last) } else { depth > 0 } {
            let problem = if is_action {
                "this action has no `;` at its end"
            } else {
                "a bracket on this line is never closed"
            };
            last = lines.next().ok_or_else(|| FormatError::here(problem).at(number))?.text;
            depth = (depth + last.matches('(').count()).saturating_sub(last.matches(')').count());
            text = text + "\n" + &last;
        }
        reader.line = number;
        if let Some(found) = action.captures(&text) {
            reader
                .act(found.get(1).map(|word| word.as_str()), &ending.replace(&found[2], ""))
                .map_err(|error| error.at(number))?;
        } else if !reader.control(&text).map_err(|error| error.at(number))? {
            source.pass_over(&Line { number, text }, "PlantUML activity")?;
        }
    }
    reader.blocks.pop().map_or(Ok(()), |block| {
        Err(FormatError::here(format!("this `{}` is never ended", block.word)).at(block.line))
    })?;
    // A branch that passes by all else ends the activity too.
    if reader.flows.len() > 1 || reader.flows.iter().any(|flow| !flow.name.is_empty()) {
        reader.add("end", Kind::Final);
    }
    Ok(reader.activity.finish(""))
}

impl Reader {
    fn lead_to(&mut self, node: usize) -> usize {
        take(&mut self.flows)
            .into_iter()
            .for_each(|flow| self.activity.connect(flow, node, self.line));
        self.flows.push(node.into());
        node
    }

    fn add(&mut self, name: &str, kind: Kind) -> usize {
        let node = self.activity.node(name, kind, self.line);
        self.lead_to(node)
    }

    /// Several flows become one, so that a join waits for any of them and not for all.
    fn gather(&mut self) -> Vec<Flow> {
        if self.flows.len() > 1 {
            self.add("", Kind::Junction);
        }
        take(&mut self.flows)
    }

    fn begin(&mut self, word: &'static str, head: usize, otherwise: Option<Flow>) {
        self.blocks.push(Block {
            word,
            line: self.line,
            head,
            exits: Vec::new(),
            otherwise,
            backward: None,
        });
    }

    fn end(&mut self, words: &[&str]) -> Result<Block, FormatError> {
        self.blocks
            .pop_if(|block| words.contains(&block.word))
            .ok_or_else(|| FormatError::here(format!("no `{}` is open here", words[0])))
    }

    fn innermost_loop(&mut self) -> Option<&mut Block> {
        self.blocks.iter_mut().rfind(|block| matches!(block.word, "while" | "repeat"))
    }

    fn act(&mut self, word: Option<&str>, text: &str) -> Result<(), FormatError> {
        let action = self.activity.action(&plain(text), &text.replace("\\n", "\n"), self.line);
        if word == Some("backward") {
            self.innermost_loop()
                .ok_or_else(|| FormatError::here("no loop is open here"))?
                .backward = Some(action);
            return Ok(());
        }
        self.lead_to(action);
        word.into_iter().for_each(|_| self.begin("repeat", action, None));
        Ok(())
    }

    /// Adds a decision and takes its first branch. Returns the other.
    fn decide(&mut self, parts: &[String]) -> Flow {
        let [question, first, second] =
            [0, 1, 2].map(|place| parts.get(place).map_or("", String::as_str));
        let (source, condition) =
            (self.add(question, Kind::State), self.activity.condition(question));
        let is_denial = pattern!(r"(?i)^(no|false|n)$").is_match(first);
        let flow = |name: &str, holds: bool| Flow {
            source,
            name: if name.is_empty() { if holds { "yes" } else { "no" } } else { name }.into(),
            guard: condition.as_ref().map_or_else(String::new, |condition| {
                if holds { condition.clone() } else { format!("!({condition})") }
            }),
        };
        self.flows = vec![flow(first, !is_denial)];
        flow(second, is_denial)
    }

    fn go_back(&mut self, block: Block, exit: Option<Flow>) {
        block.backward.into_iter().chain([block.head]).for_each(|node| _ = self.lead_to(node));
        self.flows = block.exits.into_iter().chain(exit).collect();
    }

    /// Returns whether the line is understood.
    fn control(&mut self, text: &str) -> Result<bool, FormatError> {
        let words = pattern!(r"(?i)^[a-z ]*")
            .find(text)
            .map_or(String::new(), |words| words.as_str().to_lowercase().replace(' ', ""));
        let mut parts = bracketed(text);
        let renamed = |flow: Option<Flow>, name: Option<&String>| {
            flow.map(|flow| Flow { name: name.cloned().unwrap_or(flow.name), ..flow })
        };
        match &*words {
            "start" => {
                self.flows.clear();
                self.add("", Kind::Initial);
            }
            "stop" | "end" if !self.flows.is_empty() => {
                let is_in_branch =
                    words == "end" && self.blocks.iter().any(|block| block.word == "fork");
                self.add("end", if is_in_branch { Kind::State } else { Kind::Final });
                self.flows.clear();
            }
            "stop" | "end" | "kill" | "detach" => self.flows.clear(),
            "if" | "while" => {
                let otherwise = self.decide(&parts[..parts.len().min(2)]);
                self.begin(
                    if words == "if" { "if" } else { "while" },
                    otherwise.source,
                    Some(otherwise),
                );
            }
            "else" | "elseif" | ""
                if !words.is_empty() || pattern!(r"^\(.*\)\s*else\s*if").is_match(text) =>
            {
                let mut block = self.end(&["if"])?;
                let is_named = words != "elseif" && !parts.is_empty();
                let name = is_named.then(|| parts.remove(0));
                block.exits.append(&mut self.flows);
                self.flows.extend(renamed(block.otherwise.take(), name.as_ref()));
                block.otherwise = (words != "else").then(|| self.decide(&parts));
                self.blocks.push(block);
            }
            "endif" => {
                let block = self.end(&["if"])?;
                self.flows.splice(..0, block.exits.into_iter().chain(block.otherwise));
            }
            "endwhile" | "whileend" => {
                let mut block = self.end(&["while"])?;
                let exit = renamed(block.otherwise.take(), parts.first());
                self.go_back(block, exit);
            }
            "repeat" => {
                let head = self.add("", Kind::Junction);
                self.begin("repeat", head, None);
            }
            "repeatwhile" => {
                let (block, exit) = (self.end(&["repeat"])?, self.decide(&parts));
                self.go_back(block, Some(exit));
            }
            "break" => {
                let mut flows = take(&mut self.flows);
                self.innermost_loop()
                    .ok_or_else(|| FormatError::here("no loop is open here"))?
                    .exits
                    .append(&mut flows);
            }
            "switch" => {
                let head = self.add(parts.first().map_or("", String::as_str), Kind::State);
                self.flows.clear();
                self.begin("switch", head, None);
            }
            "fork" | "split" => {
                self.flows = self.gather();
                let head = self.add("", Kind::Fork);
                self.begin("fork", head, None);
            }
            "case" | "forkagain" | "splitagain" => {
                let mut block = self.end(&[if words == "case" { "switch" } else { "fork" }])?;
                block.exits.extend(if words == "case" {
                    take(&mut self.flows)
                } else {
                    self.gather()
                });
                let name = parts.pop().unwrap_or_default();
                self.flows.push(Flow {
                    source: block.head,
                    guard: self.activity.condition(&name).unwrap_or_default(),
                    name,
                });
                self.blocks.push(block);
            }
            "endswitch" | "endmerge" => {
                let exits = self.end(&["switch", "fork"])?.exits;
                self.flows.splice(..0, exits);
            }
            "endfork" | "forkend" | "endsplit" | "splitend" => {
                self.flows = [self.end(&["fork"])?.exits, self.gather()].concat();
                if self.flows.len() > 1 {
                    self.add("", Kind::Join);
                }
            }
            _ => return Ok(self.decorate(text)),
        }
        Ok(true)
    }

    fn decorate(&mut self, text: &str) -> bool {
        if let Some(found) = pattern!(r"(?s)^-+(?:\[[^\]]*\]-*)?>(.*?);?$").captures(text) {
            let name = plain(&found[1]);
            self.flows
                .iter_mut()
                .filter(|_| !name.is_empty())
                .for_each(|flow| flow.name.clone_from(&name));
        } else if let Some(found) =
            pattern!(r"^(?:(label|goto)\s+(\w+);?|(?:#\w+:)?\((\w)\))$").captures(text)
        {
            let name = found.get(2).or(found.get(3)).map_or("", |name| name.as_str());
            let node = *self
                .labels
                .entry(name.into())
                .or_insert_with(|| self.activity.node(name, Kind::Junction, self.line));
            self.lead_to(node);
            self.flows.retain(|_| !text.starts_with("goto"));
        } else {
            return pattern!(r"(?i)^(\|.*\|.*|\}|\{|(partition|group|package|rectangle|card)\b.*|end ?group|swimlane .*)$").is_match(text);
        }
        true
    }
}
