//! NUnit 2 and 3, which differ in their attributes and in their words for outcomes.

use failfirst_core::Outcome;

use super::cases::Cases;
use crate::FormatError;
use crate::number::timestamp;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

#[derive(Default)]
struct Nunit(Cases);

pub(super) fn read(text: &mut Text) -> Result<Cases, FormatError> {
    let mut nunit = Nunit::default();
    xml::walk(text, &mut nunit)?;
    Ok(nunit.0)
}

/// `None` for a word that NUnit does not have.
fn outcome(result: &str) -> Option<Outcome> {
    // Unity writes `Failed(Child)` and `Skipped:Ignored`.
    Some(match result.split(['(', ':']).next()? {
        "Passed" | "Success" | "Warning" => Outcome::Passed,
        "Failed" | "Failure" | "Error" | "Cancelled" => Outcome::Failed,
        "Skipped" | "Ignored" | "Inconclusive" | "NotRunnable" => Outcome::Skipped,
        _ => return None,
    })
}

impl Visitor for Nunit {
    type Open = ();

    fn enter(&mut self, tag: Tag<'_>, _: Option<()>) -> Result<(), FormatError> {
        let cases = &mut self.0;
        match tag.name() {
            "test-results" => {
                let [date, time] = tag.attributes(["date", "time"])?;
                cases.started(timestamp(&format!("{date}T{time}")));
            }
            "test-run" | "test-suite" => {
                let [kind, name, result, site, start] =
                    tag.attributes(["type", "name", "result", "site", "start-time"])?;
                cases.started(timestamp(start));
                cases.run_failed |= outcome(result) == Some(Outcome::Failed);
                cases.other_errors += usize::from(site == "TearDown");
                if kind == "Assembly" {
                    cases.enter_assembly(name);
                }
            }
            "test-case" => {
                let names =
                    ["name", "fullname", "result", "executed", "success", "duration", "time"];
                let [name, full_name, result, executed, success, duration, time] =
                    tag.attributes(names)?;
                // Before version 2.5 there is no `result`.
                let outcome = outcome(result).unwrap_or(match &*success.to_lowercase() {
                    _ if executed.eq_ignore_ascii_case("false") => Outcome::Skipped,
                    "true" => Outcome::Passed,
                    "false" => Outcome::Failed,
                    _ => Outcome::Skipped,
                });
                let seconds =
                    cases.numbers.read_fraction(if duration.is_empty() { time } else { duration });
                match full_name.strip_suffix(name).and_then(|class| class.strip_suffix('.')) {
                    Some(class) => cases.add_dotted(class, name, outcome, seconds),
                    None if full_name.is_empty() => cases.add_dotted("", name, outcome, seconds),
                    None => cases.add_dotted("", full_name, outcome, seconds),
                };
            }
            _ => {}
        }
        Ok(())
    }
}
