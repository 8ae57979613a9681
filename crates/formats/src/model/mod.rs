//! Models, as their tools save them.

/// A pattern that is compiled once.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new(&[$($part),+].concat()).expect("the pattern is sound"));
        &*PATTERN
    }};
}

mod activity;
mod aldebaran;
mod builder;
mod document;
mod dot;
mod graphwalker;
mod label;
mod mermaid;
mod plantuml;
mod scxml;
mod sequence;
mod state_text;
mod steps;
mod tgf;
mod tree;
mod write;
mod xmi;

use unicode_normalization::UnicodeNormalization;

use self::builder::Builder;
use self::document::{Body, Sketch};
pub use self::document::{Counts, Diagram, Document, Loaded};
pub use self::steps::{Listed, read_steps};
pub use self::write::{Style, step_in_words, write_dot, write_tests};
use crate::{FormatError, Input, Kind};

formats! {
    Dot "dot" "Graphviz's DOT.",
    Aldebaran "aldebaran" "The `.aut` of CADP and mCRL2.",
    Tgf "tgf" "The Trivial Graph Format.",
    Xmi "xmi" "UML 2, as modelling tools export it.",
    Scxml "scxml" "The W3C's State Chart XML.",
    PlantUml "plantuml" "State, activity and sequence diagrams as text.",
    Mermaid "mermaid" "State diagrams as text.",
    GraphWalker "graphwalker" "GraphWalker's JSON.",
    GraphMl "graphml" "As yEd saves it, with GraphWalker's labels.",
}

impl Format {
    /// A model whose start is broken, or whose mark comes late, is still known by its ending.
    pub fn of_input(input: &Input) -> Option<Self> {
        let name = input.name().to_lowercase();
        match (
            input.kind(),
            name.trim_end_matches(".gz").rsplit_once('.').map(|(_, ending)| ending),
        ) {
            (Kind::Model(format), _) => Some(*format),
            (Kind::Empty, _) => None,
            (_, Some("dot" | "gv")) => Some(Self::Dot),
            (_, Some("aut")) => Some(Self::Aldebaran),
            (_, Some("tgf")) => Some(Self::Tgf),
            (_, Some("xmi" | "uml")) => Some(Self::Xmi),
            (_, Some("scxml")) => Some(Self::Scxml),
            (_, Some("puml" | "plantuml" | "pu" | "iuml" | "wsd")) => Some(Self::PlantUml),
            (_, Some("mmd" | "mermaid")) => Some(Self::Mermaid),
            (_, Some("graphml")) => Some(Self::GraphMl),
            _ => None,
        }
    }

    pub(crate) fn of(sample: &str) -> Option<Self> {
        let marks = [
            (plantuml::starts(sample), Self::PlantUml),
            (mermaid::starts(sample), Self::Mermaid),
            (dot::starts(sample), Self::Dot),
            (aldebaran::starts(sample), Self::Aldebaran),
            (tgf::starts(sample), Self::Tgf),
        ];
        marks.into_iter().find_map(|(is_it, format)| is_it.then_some(format))
    }

    fn read(self, text: &str) -> Result<Vec<Sketch>, FormatError> {
        match self {
            Self::Dot => dot::read(text).map(Sketch::of_graph),
            Self::Aldebaran => aldebaran::read(text).map(Sketch::of_graph),
            Self::Tgf => tgf::read(text).map(Sketch::of_graph),
            Self::Xmi => xmi::read(text),
            Self::Scxml => scxml::read(text),
            Self::PlantUml => plantuml::read(text),
            Self::Mermaid => mermaid::read(text),
            Self::GraphWalker => graphwalker::read_json(text),
            Self::GraphMl => graphwalker::read_graphml(text),
        }
    }
}

/// What looks alike is alike: line ends, spaces, and letters with accents.
fn plain(mut text: String) -> String {
    if !text.is_ascii() {
        text = text
            .nfc()
            .map(|letter| if letter.is_whitespace() && !letter.is_ascii() { ' ' } else { letter })
            .collect();
    }
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// Those that are not blank, trimmed and numbered.
fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> + Clone {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// Finds the line of an offset in a text.
struct LineStarts(Vec<usize>);

impl LineStarts {
    fn new(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    fn line(&self, offset: usize) -> u64 {
        self.0.partition_point(|&end| end < offset) as u64 + 1
    }
}

/// Enough of some text to know it by.
fn excerpt(text: &str) -> String {
    const MOST_LETTERS: usize = 60;
    let mut letters =
        text.trim().chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    letters.by_ref().take(MOST_LETTERS).collect::<String>() + letters.next().map_or("", |_| "…")
}
