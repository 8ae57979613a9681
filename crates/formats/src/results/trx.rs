//! TRX, from `dotnet test` and Visual Studio. The class of a result is in a table that may follow.

use failfirst_core::Outcome;
use foldhash::HashMap;

use super::cases::Cases;
use crate::FormatError;
use crate::number::{Number, timestamp};
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

struct Entry {
    definition: String,
    name: String,
    outcome: Outcome,
    seconds: Option<Number>,
    /// Whether it only sums up the rows of a data-driven or ordered test.
    has_inner: bool,
}

#[derive(Default)]
struct Trx {
    cases: Cases,
    entries: Vec<Entry>,
    /// The class and assembly of each definition.
    classes: HashMap<String, [String; 2]>,
    definition: String,
}

#[derive(Clone, Copy)]
enum Open {
    Run,
    /// A list of results, with the one that they are inside.
    Results(Option<usize>),
    Result(usize),
    Definitions,
    Other,
}

pub(super) fn read(text: &mut Text) -> Result<Cases, FormatError> {
    let mut trx = Trx::default();
    xml::walk(text, &mut trx)?;
    let Trx { mut cases, entries, classes, .. } = trx;
    for entry in entries.iter().filter(|entry| !entry.has_inner) {
        let [class, assembly] = classes
            .get(&entry.definition)
            .map_or(["", ""], |names| names.each_ref().map(String::as_str));
        cases.enter_assembly(assembly);
        cases.add_dotted(class, &entry.name, entry.outcome, entry.seconds);
    }
    Ok(cases)
}

impl Visitor for Trx {
    type Open = Open;

    fn enter(&mut self, tag: Tag<'_>, parent: Option<Open>) -> Result<Open, FormatError> {
        match (parent, tag.name()) {
            (None, _) => return Ok(Open::Run),
            (Some(Open::Run), "Results") => return Ok(Open::Results(None)),
            (Some(Open::Result(outer)), "InnerResults") => return Ok(Open::Results(Some(outer))),
            (Some(Open::Results(outer)), _) => return self.enter_result(tag, outer),
            (Some(Open::Run), "TestDefinitions") => return Ok(Open::Definitions),
            (Some(Open::Definitions), "UnitTest") => {
                let [id] = tag.attributes(["id"])?;
                self.definition = id.into();
                return Ok(Open::Definitions);
            }
            (Some(Open::Definitions), "TestMethod") => {
                let [class, assembly] = tag.attributes(["className", "codeBase"])?;
                // Older versions follow the class with the full name of its assembly.
                let qualified = class.contains(", Version=") || !class.contains(['(', '<', '[']);
                let class = class.split(", ").next().filter(|_| qualified).unwrap_or(class);
                self.classes.insert(self.definition.clone(), [class.into(), assembly.into()]);
            }
            (Some(Open::Run), "Times") => {
                let [start, creation] = tag.attributes(["start", "creation"])?;
                self.cases.started(timestamp(start).or_else(|| timestamp(creation)));
            }
            (Some(Open::Run), "ResultSummary") => match tag.attributes(["outcome"])?[0] {
                "Aborted" | "Timeout" => self.cases.other_errors += 1,
                "Failed" | "Error" => self.cases.run_failed = true,
                _ => {}
            },
            _ => {}
        }
        Ok(Open::Other)
    }
}

impl Trx {
    fn enter_result(&mut self, tag: Tag<'_>, outer: Option<usize>) -> Result<Open, FormatError> {
        let [definition, name, outcome, duration] =
            tag.attributes(["testId", "testName", "outcome", "duration"])?;
        let outcome = match outcome {
            "Passed" | "PassedButRunAborted" | "Completed" | "Warning" => Outcome::Passed,
            // `Error` is the default, which is left out.
            "Failed" | "Error" | "Timeout" | "Aborted" | "" => Outcome::Failed,
            _ => Outcome::Skipped,
        };
        outer.into_iter().for_each(|outer| self.entries[outer].has_inner = true);
        self.entries.push(Entry {
            definition: definition.into(),
            name: name.into(),
            outcome,
            seconds: self.cases.numbers.read_seconds(duration),
            has_inner: false,
        });
        Ok(Open::Result(self.entries.len() - 1))
    }
}
