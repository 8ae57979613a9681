//! Recognises a file by how it begins.

use encoding_rs::UTF_8;
use quick_xml::events::Event;

use crate::{coverage, history, json, model, mutation, results};

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The results of a run.
    Results(results::Format),
    /// What code was run.
    Coverage(coverage::Format),
    /// Which mutants were killed.
    Mutation(mutation::Format),
    /// States and transitions.
    Model(model::Format),
    /// A history in CSV.
    History,
    /// A spreadsheet in a format of its own.
    Workbook,
    /// Lines of a name and a tab, as in a matrix.
    Matrix,
    /// XML with this other root element.
    OtherXml(String),
    /// XML that ends or breaks before its root element.
    BrokenXml,
    /// JSON of some other shape.
    OtherJson,
    /// Nothing but white space.
    Empty,
    /// Anything else.
    Unknown,
}

impl Kind {
    pub(crate) fn of(sample: &[u8]) -> Self {
        match sample {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => return Self::Workbook,
            _ if sample.starts_with(b"SQLite format 3\0") => {
                return Self::Coverage(coverage::Format::CoveragePySqlite);
            }
            _ => {}
        }
        let sample = UTF_8.decode(sample).0;
        let sample = sample.trim_start();
        let lines = || sample.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let Some(first) = lines().next() else { return Self::Empty };
        if first.starts_with('<') {
            return Self::of_xml(sample);
        }
        let is_json = first.starts_with('{');
        if let Some(kind) = is_json.then(|| json::find_key(sample, Self::of_key)).flatten() {
            kind
        } else if lines().any(results::is_go_event) {
            Self::Results(results::Format::Go)
        } else if is_json {
            Self::OtherJson
        } else if let Some(format) = model::Format::of(sample) {
            Self::Model(format)
        } else if history::is_history(sample) {
            Self::History
        } else if let Some(format) = coverage::Format::of_lines(lines()) {
            Self::Coverage(format)
        } else if results::is_tap(lines()) {
            Self::Results(results::Format::Tap)
        } else if first.contains('\t') {
            Self::Matrix
        } else {
            Self::Unknown
        }
    }

    fn of_xml(sample: &str) -> Self {
        let mut reader = quick_xml::Reader::from_str(sample);
        let root = loop {
            match reader.read_event() {
                Ok(Event::Start(root) | Event::Empty(root)) => break root,
                Ok(Event::Eof) | Err(_) => return Self::BrokenXml,
                Ok(_) => {}
            }
        };
        let has = |attribute| matches!(root.try_get_attribute(attribute), Ok(Some(_)));
        match root.local_name().into_inner() {
            "testsuites" | "testsuite" => Self::Results(results::Format::Junit),
            "TestRun" if !has("name") || has("id") || has("xmlns") => {
                Self::Results(results::Format::Trx)
            }
            "test-results" => Self::Results(results::Format::Nunit2),
            "test-run" | "test-suite" => Self::Results(results::Format::Nunit3),
            "assemblies" | "assembly" => Self::Results(results::Format::Xunit),
            // Clover and Visual Studio have the same root.
            "coverage" if has("line-rate") || sample.contains("<packages") => {
                Self::Coverage(coverage::Format::Cobertura)
            }
            "report" => Self::Coverage(coverage::Format::Jacoco),
            "CoverageSession" => Self::Coverage(coverage::Format::OpenCover),
            "mutations" => Self::Mutation(mutation::Format::Pit),
            "scxml" => Self::Model(model::Format::Scxml),
            "graphml" => Self::Model(model::Format::GraphMl),
            "XMI" => Self::Model(model::Format::Xmi),
            _ if has("xmi:version") || has("xmlns:xmi") => Self::Model(model::Format::Xmi),
            other => Self::OtherXml(other.into()),
        }
    }

    fn of_key(path: &[&str]) -> Option<Self> {
        Some(match path {
            ["reportFormat"] | ["results", "tool" | "tests"] => {
                Self::Results(results::Format::Ctrf)
            }
            ["meta", "show_contexts"] | ["files", _, "executed_lines"] => {
                Self::Coverage(coverage::Format::CoveragePyJson)
            }
            ["gcc_version"] | ["files", "lines", "unexecuted_block"] => {
                Self::Coverage(coverage::Format::Gcov)
            }
            ["data", "files" | "functions" | "totals"] => Self::Coverage(coverage::Format::LlvmCov),
            [_, "statementMap"] | [_, "data", "statementMap"] => {
                Self::Coverage(coverage::Format::Istanbul)
            }
            ["thresholds" | "testFiles"] | ["files", _, "mutants" | "language" | "source"] => {
                Self::Mutation(mutation::Format::Stryker)
            }
            ["outcomes", "scenario"] | ["cargo_mutants_version"] => {
                Self::Mutation(mutation::Format::CargoMutants)
            }
            ["models", "vertices" | "edges" | "generator" | "startElementId"] => {
                Self::Model(model::Format::GraphWalker)
            }
            _ => return None,
        })
    }

    /// Such as "this holds test results", for a kind that a tool writes.
    pub(crate) fn content(&self) -> Option<&'static str> {
        match self {
            Self::Results(_) | Self::History => Some("test results"),
            Self::Coverage(_) => Some("coverage"),
            Self::Mutation(_) => Some("mutants"),
            Self::Model(_) => Some("a model"),
            _ => None,
        }
    }
}
