//! PlantUML: finds each diagram, takes out what only changes its looks, and tells its kind.

mod activity;
mod old_activity;
mod sequence;

use failfirst_model::{ROOT, Remark, Script};

use super::state_text::States;
use super::{Body, Sketch, excerpt};
use crate::FormatError;

/// A line that says something about the model.
pub(super) struct Line {
    pub(super) number: u64,
    pub(super) text: String,
}

#[derive(Default)]
struct Source {
    name: String,
    lines: Vec<Line>,
    declarations: Vec<Script>,
    remarks: Vec<Remark>,
}

pub(super) fn unknown(line: &Line, diagram: &str) -> FormatError {
    FormatError::here(format!("`{}` is no line of a {diagram} diagram", excerpt(&line.text)))
        .at(line.number)
}

pub(super) fn starts(sample: &str) -> bool {
    sample.contains("@startuml") && !sample.starts_with("//")
}

pub(super) fn read(text: &str) -> Result<Vec<Sketch>, FormatError> {
    let blank = |comment: &regex_lite::Captures<'_>| "\n".repeat(comment[0].matches('\n').count());
    let text = if text.contains("/'") {
        pattern!(r"(?s)(?m:^|\s)/'.*?'/").replace_all(text, blank)
    } else {
        text.into()
    };
    let (mut lines, mut sketches) = (super::lines(&text), Vec::new());
    if !text.contains("@startuml") {
        return Err(FormatError::here("no line says `@startuml`").at(1));
    }
    while let Some((start, line)) =
        lines.find(|(_, line)| line.contains("@startuml") && !line.starts_with('\''))
    {
        let name =
            line.split_once("@startuml").map_or("", |(_, name)| name.trim().trim_matches('"'));
        let source = Source { name: name.into(), ..Source::default() }.fill(&mut lines, start)?;
        sketches.extend(source.interpret()?);
    }
    Ok(sketches)
}

impl Source {
    fn fill<'a>(
        mut self,
        lines: &mut impl Iterator<Item = (u64, &'a str)>,
        start: u64,
    ) -> Result<Self, FormatError> {
        let looks = pattern!(
            r"(?i)^(?:(?:skinparam|skin|hide|show|scale|autonumber|caption|mainframe|sprite|set|remove|url)\b\s*(?:[^-:\s]|$)|(?:left to right|top to bottom) direction",
            r"|allow_?mixing|newpage|!(?:theme|pragma|option)|(?:(?:left|right|center)\s+)?(?:title|header|footer|legend)\b\s*[^-\s]",
            r#"|(?:floating |/ ?)?[rh]?note\b(?:[^:"]*(?:"[^"]*"[^:"]*)*:|\s*"))"#
        );
        let block = pattern!(
            r"(?i)^(?:(?:floating |/ ?)?[rh]?(note)\b[^:>\x22]*|(?:(?:left|right|center)\s+)?(title|header|footer)|(legend)(?:\s+(?:left|right|top|bottom|center))*|!(?:unquoted )?(procedure|function|definelong)\b[^!]*|<(style)>)$"
        );
        while let Some((number, text)) = lines.next() {
            if text.starts_with("@enduml") {
                return Ok(self);
            } else if let Some(comment) = text.strip_prefix('\'') {
                self.declarations.extend(super::label::code(
                    comment.strip_prefix('@').filter(|code| code.starts_with(' ')).unwrap_or(""),
                    number,
                ));
            } else if let Some(word) =
                block.captures(text).and_then(|found| found.iter().skip(1).flatten().next())
            {
                let word = word.as_str().to_lowercase();
                let ends = |line: &str| {
                    let line = line.to_lowercase().replace([' ', '!', '<', '>'], "");
                    line.strip_suffix(&word)
                        .is_some_and(|start| ["end", "endr", "endh", "/"].contains(&start))
                };
                if !lines.any(|(_, line)| ends(line)) {
                    return Err(FormatError::here(format!("this {word} is never ended")).at(number));
                }
            } else if looks.is_match(text) {
                if let Some(title) = text.strip_prefix("title ").filter(|_| self.name.is_empty()) {
                    self.name =
                        title.split("\\n").next().unwrap_or(title).trim_matches(['"', ' ']).into();
                }
                let mut depth = usize::from(text.ends_with('{'));
                while depth > 0
                    && let Some((_, line)) = lines.next()
                {
                    depth = (depth + line.matches('{').count())
                        .saturating_sub(line.matches('}').count());
                }
            } else if text.starts_with('!') {
                self.remarks.push(Remark {
                    line: number,
                    text: format!(
                        "`{}` is for the preprocessor, and is not followed",
                        excerpt(text)
                    ),
                });
            } else if let Some(last) =
                self.lines.last_mut().filter(|last| last.text.ends_with('\\'))
            {
                last.text.pop();
                last.text.push_str(text);
            } else {
                self.lines.push(Line { number, text: text.into() });
            }
        }
        Err(FormatError::here("this `@startuml` has no `@enduml`")
            .at(start)
            .help("the file may be cut off"))
    }

    fn has(&self, pattern: &regex_lite::Regex) -> bool {
        self.lines.iter().any(|line| pattern.is_match(&line.text))
    }

    /// A line that is not understood is an error, unless it may be a macro.
    fn pass_over(&mut self, line: &Line, diagram: &str) -> Result<(), FormatError> {
        let error = unknown(line, diagram);
        if self.remarks.is_empty() {
            return Err(error);
        }
        self.remarks.push(Remark { line: line.number, text: error.problem + ", and is left out" });
        Ok(())
    }

    fn interpret(mut self) -> Result<Option<Sketch>, FormatError> {
        let mut sketch = if self.has(pattern!(r"^(?i:state)\s+[^-<\s]|^\[\*\]|>\s*\[\*\]")) {
            let mut states = States::new(false);
            for line in std::mem::take(&mut self.lines) {
                if !states.read(&line).map_err(|error| error.at(line.number))? {
                    self.pass_over(&line, "state")?;
                }
            }
            Sketch::of_states("", states.finish()?)
        } else if self.has(pattern!(r"^\(\*(top)?\)|>\s*\(\*\)$")) {
            old_activity::read(&mut self)?
        } else if self.has(pattern!(r"^(start|stop)$|^(#\w+)?:[^:]*(;|$)|^(if|while|switch)\s*\(")) {
            activity::read(&mut self)?
        } else if self.lines.is_empty() || self.has(pattern!(r"^(abstract|class|interface|enum|component|usecase|node|object|package|rectangle)\s")) {
            return Ok(None);
        } else {
            sequence::read(&mut self)?
        };
        match &mut sketch.body {
            Body::Draft(draft) => {
                draft.places[ROOT].entry = self.declarations;
                draft.remarks.append(&mut self.remarks);
            }
            Body::Sequence(interaction) => interaction.remarks.append(&mut self.remarks),
            _ => {}
        }
        Ok(Some(Sketch { name: self.name, ..sketch }))
    }
}
