//! State diagrams as text. Mermaid took its syntax from PlantUML, so one reader serves both.

use failfirst_model::{Arrow, Dialect, Draft, Kind, ROOT, Script};
use regex_lite::Captures;

use super::label::{code, labelled, split};
use super::plantuml::Line;
use crate::FormatError;
use crate::limits::Limit;

const NAME: &str =
    r#"(\[\*\]|"[^"]+"|[^\s"\[\]<>:{}#-]+(?:-[^\s"\[\]<>:{}#.-]+)*?(?:\[H\*?\])?|\[H\*?\])"#;
const LOOKS: &str = r"(?:\s*(?::::[\w-]+|<<[^>]*>>|\[\[[^\]]*\]\]|#+[^\s{]*[^\s{:]))*";
const SHAFT: &str = r"[-.]+(?:\[[^\]]*\]|left|right|up|down|le|ri|do|[lrud])*[-.]*";

pub(super) struct States {
    pub(super) draft: Draft,
    /// Each with whether it was declared where it is.
    numbers: foldhash::HashMap<String, (usize, bool)>,
    /// The one vertex of a kind that a region has.
    marks: foldhash::HashMap<(usize, &'static str), usize>,
    /// For each brace that is open: its line, its state, and the region that is being read.
    open: Vec<(u64, usize, usize)>,
    points: Vec<usize>,
    /// Whether a state moves to where it is last named, as in Mermaid.
    follows_mentions: bool,
}

fn part<'a>(found: &Captures<'a>, group: usize) -> &'a str {
    found.get(group).map_or("", |part| part.as_str())
}

/// Line breaks are written as `\n` or `<br>`, and a rule may stand for the slash.
fn plain(label: &str) -> String {
    let label = pattern!(r"\\n\s*-{2,}\s*\\n").replace(label, " / ");
    let label = pattern!(r"(?i)\\[nlr]|<br\s*/?>").replace_all(&label, "\n");
    let label = pattern!(r"(?i)</?(b|i|u|color|size|font)([: ][^>]*)?>").replace_all(&label, "");
    let entities =
        [("lt", "<"), ("gt", ">"), ("quot", "\""), ("59", ";"), ("colon", ":"), ("amp", "&")];
    entities.iter().fold(label.into(), |label: String, (name, sign)| {
        label.replace(&format!("&{name};"), sign).replace(&format!("#{name};"), sign)
    })
}

impl States {
    pub(super) fn new(follows_mentions: bool) -> Self {
        let (numbers, marks) = Default::default();
        Self {
            draft: Draft::new(Dialect::Uml),
            numbers,
            marks,
            open: vec![(1, ROOT, ROOT)],
            points: Vec::new(),
            follows_mentions,
        }
    }

    fn region(&self) -> usize {
        self.open.last().map_or(ROOT, |&(.., region)| region)
    }

    fn mark(&mut self, region: usize, sign: &'static str, kind: Kind, line: u64) -> usize {
        *self.marks.entry((region, sign)).or_insert_with(|| self.draft.add("", kind, region, line))
    }

    fn vertex(&mut self, name: &str, is_source: bool, line: u64) -> usize {
        let (state, sign, kind) = match name {
            "[*]" if is_source => ("", "start", Kind::Initial),
            "[*]" => ("", "end", Kind::Final),
            _ if let Some(state) = name.strip_suffix("[H]") => (state, "H", Kind::History),
            _ if let Some(state) = name.strip_suffix("[H*]") => (state, "H*", Kind::DeepHistory),
            _ => return self.state(name, false, line),
        };
        let region = if state.is_empty() { self.region() } else { self.state(state, false, line) };
        self.mark(region, sign, kind, line)
    }

    fn state(&mut self, name: &str, is_declared: bool, line: u64) -> usize {
        let (name, region) = (name.trim_matches('"'), self.region());
        if let Some((outer, inner)) = name.rsplit_once('.')
            && self.numbers.contains_key(outer.rsplit('.').next().unwrap_or(outer))
            && self.numbers.contains_key(inner)
        {
            return self.numbers[inner].0;
        }
        let (state, is_placed) = self
            .numbers
            .entry(name.into())
            .or_insert_with(|| (self.draft.add(name, Kind::State, region, line), false));
        let is_open = self.open.iter().any(|&(_, outer, _)| outer == *state);
        if !*is_placed
            && !is_open
            && region != ROOT
            && (is_declared || (self.follows_mentions && self.draft.places[*state].parent == ROOT))
        {
            self.draft.places[*state].parent = region;
        }
        *is_placed |= is_declared && (region != ROOT || !self.follows_mentions);
        *state
    }

    /// A region starts in a state of its own, even if another has one of that name.
    fn claim(&mut self, name: &str, line: u64) {
        let (region, places) = (self.region(), &self.draft.places);
        let Some(&(state, _)) = self.numbers.get(name).filter(|_| region != ROOT) else { return };
        let mut outer =
            std::iter::successors(Some(state), |&at| (at != ROOT).then(|| places[at].parent));
        if places[state].parent != ROOT && !outer.any(|outer| outer == region) {
            self.numbers.remove(name);
        }
        if self.numbers.get(name).is_none_or(|&(state, _)| self.draft.places[state].parent == ROOT)
        {
            self.state(name, true, line);
        }
    }

    /// Returns whether the line is one of a state diagram.
    pub(super) fn read(
        &mut self,
        &Line { number: line, ref text }: &Line,
    ) -> Result<bool, FormatError> {
        let declaration = pattern!(
            r#"^(?i:state)\s+(?:"[^"]*"\s+as\s+)?"#,
            NAME,
            r#"(?:\s+as\s+"[^"]*"|\s+as\s+([\w.]+))?"#,
            "(",
            LOOKS,
            r")\s*(?:(\{\s*\}?|begin)|:(.*))?$"
        );
        let arrow = pattern!(
            "^",
            NAME,
            "(",
            LOOKS,
            r")\s*(?:x?",
            SHAFT,
            ">o?|(<)",
            SHAFT,
            r")\s*",
            NAME,
            "(",
            LOOKS,
            r")\s*(?::(.*)|;)?$"
        );
        if let Some(found) = declaration.captures(text) {
            let state = self.state(
                found.get(2).map_or(part(&found, 1), |alias| alias.as_str()),
                true,
                line,
            );
            self.stereotype(state, part(&found, 3));
            self.describe(state, part(&found, 5), line);
            if matches!(part(&found, 4), "{" | "begin") {
                self.open.push((line, state, state));
                Limit::Depth.check(self.open.len())?;
            }
        } else if let Some(found) = arrow.captures(text) {
            let is_reversed = found.get(3).is_some();
            if part(&found, 1) == "[*]" && !is_reversed {
                self.claim(part(&found, 4), line);
            }
            let [first, second] =
                [(1, !is_reversed), (4, is_reversed)].map(|(group, is_source)| {
                    let vertex = self.vertex(part(&found, group), is_source, line);
                    self.stereotype(vertex, part(&found, group + 1));
                    vertex
                });
            let (source, target) = if is_reversed { (second, first) } else { (first, second) };
            let is_unseen = text.split(':').next().is_some_and(|arrow| arrow.contains("hidden]"));
            self.draft.arrows.extend(
                (!is_unseen)
                    .then(|| labelled(Arrow::new(source, target, line), &plain(part(&found, 6)))),
            );
        } else if pattern!(r"^(\}|end ?state)$").is_match(text) {
            self.open
                .pop_if(|&mut (_, state, _)| state != ROOT)
                .ok_or_else(|| FormatError::here("this `}` closes no state"))?;
        } else if pattern!(r"^(-{2,}|\|{2,})$").is_match(text) {
            self.next_region();
        } else if let Some(found) = pattern!("^", NAME, LOOKS, r"\s*(?::(.*))?$")
            .captures(text)
            .filter(|found| self.follows_mentions || found.get(2).is_some())
        {
            let state = self.vertex(part(&found, 1), false, line);
            self.describe(state, part(&found, 2), line);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn stereotype(&mut self, vertex: usize, looks: &str) {
        let Some(found) = pattern!(r"(?:<<|\[\[)\s*([\w*]+)\s*(?:>>|\]\])").captures(looks) else {
            return;
        };
        self.draft.places[vertex].kind = match &*part(&found, 1).to_lowercase() {
            "choice" => Kind::Choice,
            "junction" => Kind::Junction,
            "fork" => Kind::Fork,
            "join" => Kind::Join,
            "start" => Kind::Initial,
            "end" => Kind::Final,
            "history" => Kind::History,
            "history*" => Kind::DeepHistory,
            "entrypoint" | "exitpoint" | "inputpin" | "outputpin" => {
                self.points.push(vertex);
                Kind::Junction
            }
            _ => return,
        };
    }

    fn next_region(&mut self) {
        let Some((line, mut state, region)) = self.open.pop() else { return };
        let mut parallel = self.draft.places[region].parent;
        if region == state {
            let inner: Vec<usize> = (1..self.draft.places.len())
                .filter(|&place| self.draft.places[place].parent == state)
                .collect();
            parallel =
                if state == ROOT { self.draft.add_hidden("", Kind::Parallel, ROOT) } else { state };
            self.draft.places[parallel].kind = Kind::Parallel;
            let first = self.draft.add_hidden("", Kind::State, parallel);
            inner.into_iter().for_each(|place| self.draft.places[place].parent = first);
        }
        state = if self.open.is_empty() { ROOT } else { state };
        let region = self.draft.add_hidden("", Kind::State, parallel);
        self.open.push((line, state, region));
    }

    /// A line in a state is its behaviour if it has that form, and else only describes it.
    fn describe(&mut self, state: usize, text: &str, line: u64) {
        let behaviour = pattern!(
            r"(?is)^\s*(?:on\s*)?(entry|enter|entering|exit|leaving|do|activity|internal)\s*(\[.*?\])?\s*[:/](.*)$"
        );
        let reaction = pattern!(
            r"(?s)^\s*(?:on\s+)?([\w.]+(?:\([^)]*\))?|after[ (][^/]*)\s*(\[.*\]\s*/|\s/\s|/.*[(=;+])"
        );
        let (text, mut pieces) = (plain(text), Vec::<String>::new());
        for piece in text.lines() {
            match pieces.last_mut() {
                Some(last) if !behaviour.is_match(piece) && !reaction.is_match(piece) => {
                    *last = format!("{last}\n{piece}");
                }
                _ => pieces.push(piece.into()),
            }
        }
        for piece in pieces {
            let internal = Arrow { source: state, line, ..Arrow::default() };
            if let Some(found) = behaviour.captures(&piece) {
                let (mut script, [_, guard, _]) =
                    (code(part(&found, 3), line), split(part(&found, 2)));
                if !guard.is_empty() {
                    script = vec![Script::If(guard, line, script, Vec::new())];
                }
                match &*part(&found, 1).to_lowercase() {
                    "internal" => self.draft.arrows.push(labelled(internal, part(&found, 3))),
                    "exit" | "leaving" => self.draft.places[state].exit.extend(script),
                    _ => self.draft.places[state].entry.extend(script),
                }
            } else if reaction.captures(&piece).is_some_and(|found| part(&found, 1) != "comment") {
                self.draft
                    .arrows
                    .push(labelled(internal, piece.trim_start().trim_start_matches("on ")));
            }
        }
    }

    pub(super) fn finish(mut self) -> Result<Draft, FormatError> {
        if let [_, .., (line, state, _)] = self.open[..] {
            return Err(FormatError::here(format!(
                "the `{{` of `{}` is never closed",
                self.draft.places[state].name
            ))
            .at(line));
        }
        // A point on the border of a state is passed while the state is not active.
        for point in self.points {
            let region = &self.draft.places[self.draft.places[point].parent];
            let outer = if region.is_hidden {
                self.draft.places[region.parent].parent
            } else {
                region.parent
            };
            self.draft.places[point].parent = outer;
        }
        Ok(self.draft)
    }
}
