//! What a test does in one step, and its text.

use super::probe::has;
use crate::chart::{Chart, Role, duration_in_words, millis_of};

pub(crate) const START: &str = "(start)";
const INPUTS: &str = "(inputs)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cue {
    Start,
    Event(usize),
    Wait(i32),
    /// Only the inputs change.
    Inputs,
}

/// An event or a wait, with the values that inputs take just before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stimulus {
    pub(crate) cue: Cue,
    pub(crate) inputs: Vec<(usize, i32)>,
}

/// Text is no step for a chart.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    /// No transition waits for it.
    #[error("the model has no event `{0}`")]
    Event(String),
    /// A value is given for something else.
    #[error("the model has no input `{0}`")]
    Input(String),
    /// It is out of range, or no value at all.
    #[error("`{0}` cannot be `{1}`")]
    Value(String, String),
}

impl From<Cue> for Stimulus {
    fn from(cue: Cue) -> Self {
        Self { cue, inputs: Vec::new() }
    }
}

impl Stimulus {
    /// A start that sets nothing, with which every test begins unless it has another.
    pub fn start() -> Self {
        Cue::Start.into()
    }

    /// Whether it starts the machine afresh.
    pub fn is_start(&self) -> bool {
        self.cue == Cue::Start
    }

    /// A step in which nothing is done.
    pub fn nothing() -> Self {
        Cue::Inputs.into()
    }
}

impl Chart {
    pub(crate) fn cue_in_words(&self, cue: Cue) -> String {
        match cue {
            Cue::Start => START.into(),
            Cue::Event(event) => self.events[event].name.clone(),
            Cue::Wait(millis) => format!("wait {}", duration_in_words(millis)),
            Cue::Inputs => INPUTS.into(),
        }
    }

    /// Reads `EVENT`, `wait 2 s`, `(start)` or `(inputs)`, with `{name = value; ...}` after it.
    pub fn stimulus(&self, text: &str) -> Result<Stimulus, Unknown> {
        let text = text.trim();
        let braces = text.match_indices('{').filter(|_| text.ends_with('}'));
        let mut splits =
            braces.map(|(brace, _)| (text[..brace].trim_end(), &text[brace + 1..text.len() - 1]));
        let whole = self.cue(text, false).map(|cue| (cue, ""));
        let split = whole.or_else(|| {
            splits.clone().find_map(|(cue, values)| Some((self.cue(cue, false)?, values)))
        });
        let (name, values) = splits.next().unwrap_or((text, ""));
        let (cue, values) = split
            .or_else(|| Some((self.cue(name, true)?, values)))
            .ok_or_else(|| Unknown::Event(name.into()))?;
        Ok(Stimulus { cue, inputs: self.values(values)? })
    }

    fn cue(&self, text: &str, is_loose: bool) -> Option<Cue> {
        let event =
            |name: &str| self.events.iter().position(|event| event.name == name).map(Cue::Event);
        let mut wider = text
            .rmatch_indices('.')
            .map(|(end, _)| &text[..end])
            .chain(["*"])
            .filter(|_| is_loose && self.is_scxml);
        event(text).or_else(|| match text {
            START => Some(Cue::Start),
            INPUTS | "" => Some(Cue::Inputs),
            _ => text
                .strip_prefix("wait ")
                .and_then(millis_of)
                .map(Cue::Wait)
                .or_else(|| wider.find_map(event)),
        })
    }

    /// A name may have any sign in it, so each is the longest that the model has.
    fn values(&self, mut text: &str) -> Result<Vec<(usize, i32)>, Unknown> {
        let mut values = Vec::new();
        loop {
            text = text.trim_start_matches([' ', ';', ',']);
            if text.is_empty() {
                return Ok(values);
            }
            let after = |name: &str, text: &'_ str| {
                Some(
                    text.len()
                        - text
                            .strip_prefix(name)?
                            .trim_start()
                            .strip_prefix('=')?
                            .trim_start()
                            .len(),
                )
            };
            let inputs = self.names.iter().enumerate().filter(|(_, name)| name.role == Role::Input);
            let input =
                inputs.filter_map(|(number, name)| Some((after(&name.text, text)?, number))).max();
            let (start, number) = input.ok_or_else(|| {
                Unknown::Input(text.split(['=', ';', ',']).next().unwrap_or(text).trim().into())
            })?;
            text = &text[start..];
            let ends = |length: &usize| {
                text[*length..]
                    .trim_start()
                    .chars()
                    .next()
                    .is_none_or(|next| matches!(next, ';' | ','))
            };
            let constants = self
                .names
                .iter()
                .filter(|name| name.role == Role::Constant && text.starts_with(&name.text));
            let named = constants
                .map(|name| (name.text.len(), name.value))
                .filter(|(length, _)| ends(length))
                .max();
            let plain = text.split([';', ',']).next().unwrap_or(text);
            let value = named.or_else(|| Some((plain.len(), plain.trim().parse().ok()?)));
            let value = value.filter(|&(_, value)| has(&self.names[number].range, value));
            let (length, value) = value.ok_or_else(|| {
                Unknown::Value(self.names[number].text.clone(), plain.trim().into())
            })?;
            values.push((number, value));
            text = &text[length..];
        }
    }
}
