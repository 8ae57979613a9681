//! xUnit.net, from version 1 on.

use failfirst_core::Outcome;

use super::cases::Cases;
use crate::FormatError;
use crate::number::timestamp;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

#[derive(Default)]
struct Xunit(Cases);

pub(super) fn read(text: &mut Text) -> Result<Cases, FormatError> {
    let mut xunit = Xunit::default();
    xml::walk(text, &mut xunit)?;
    Ok(xunit.0)
}

impl Visitor for Xunit {
    type Open = ();

    fn enter(&mut self, tag: Tag<'_>, _: Option<()>) -> Result<(), FormatError> {
        let cases = &mut self.0;
        match tag.name() {
            "assembly" => {
                let [name, start, date, time] =
                    tag.attributes(["name", "start-rtf", "run-date", "run-time"])?;
                cases.enter_assembly(name);
                cases.started(timestamp(start).or_else(|| timestamp(&format!("{date}T{time}"))));
            }
            "error" => cases.other_errors += 1,
            "test" => {
                let [class, name, result, time] =
                    tag.attributes(["type", "name", "result", "time"])?;
                let outcome = match result {
                    "Pass" => Outcome::Passed,
                    "Fail" => Outcome::Failed,
                    _ => Outcome::Skipped,
                };
                let seconds = cases.numbers.read_fraction(time);
                cases.add_dotted(class, name, outcome, seconds);
            }
            _ => {}
        }
        Ok(())
    }
}
