//! The Test Anything Protocol, up to version 14. A test that has subtests only names them.

use std::path::Path;

use failfirst_core::{Outcome, TestName};

use super::cases::{Cases, SuiteName};
use crate::FormatError;
use crate::limits::Limit;
use crate::number::Number;
use crate::text::Text;

/// Whether these lines have a version, a plan or a numbered test.
pub(crate) fn is_tap<'a>(mut lines: impl Iterator<Item = &'a str>) -> bool {
    let is_numbered =
        |rest: &str| rest.split(' ').next().is_some_and(|word| word.parse::<u32>().is_ok());
    lines.any(|line| {
        line.starts_with("TAP version ")
            || !line.contains('\t')
                && (plan(line).is_some()
                    || verdict(line).is_some_and(|(_, rest)| is_numbered(rest)))
    })
}

fn plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?.split('#').next()?.trim().parse().ok()
}

/// Whether a test line says `ok`, and the rest of it.
fn verdict(line: &str) -> Option<(bool, &str)> {
    let (ok, rest) = line.strip_prefix("not ").map_or((true, line), |rest| (false, rest));
    let rest = rest.strip_prefix("ok")?;
    (rest.is_empty() || rest.starts_with([' ', '\t'])).then(|| (ok, rest.trim_start()))
}

struct Point {
    name: String,
    outcome: Outcome,
    seconds: Option<f64>,
    indent: usize,
    parent: Option<usize>,
    /// Whether it groups other tests, even if there are none.
    is_group: bool,
    /// Whether a test inside it failed.
    is_explained: bool,
}

#[derive(Default)]
struct Tap {
    /// Stands in for the class of a test that has only a number.
    file_stem: String,
    points: Vec<Point>,
    /// Those that have no parent yet. Subtests come before their parent, and are indented more.
    orphans: Vec<usize>,
    /// Those whose subtests follow them, in braces.
    braced: Vec<usize>,
    /// The indent of the YAML block that is open, and whether one may start.
    yaml: Option<usize>,
    follows_point: bool,
    planned: Option<usize>,
    bailed_out: bool,
}

pub(super) fn read(text: &mut Text) -> Result<Cases, FormatError> {
    let stem = Path::new(text.name().trim_end_matches(".gz")).file_stem().unwrap_or_default();
    let mut tap = Tap { file_stem: stem.to_string_lossy().into(), ..Tap::default() };
    text.for_each_line(|line| tap.read_line(line))?;
    tap.into_cases().map_err(|error| FormatError::from(error).of(text.name()))
}

impl Tap {
    fn read_line(&mut self, whole: &str) -> Result<(), FormatError> {
        let line = whole.trim();
        let indent = whole.len() - whole.trim_start().len();
        if line.is_empty() || self.read_yaml(line, indent) {
            return Ok(());
        }
        let follows_point = std::mem::take(&mut self.follows_point);
        if let Some((ok, rest)) = verdict(line) {
            self.add_point(ok, rest, indent);
        } else if line == "---" && follows_point {
            self.yaml = Some(indent);
        } else if line == "}" {
            self.braced.pop();
        } else if let Some(count) = plan(line).filter(|_| indent == 0) {
            self.planned = Some(self.planned.unwrap_or(0).saturating_add(count));
        } else if line.starts_with("Bail out!") {
            self.bailed_out = true;
        }
        Ok(Limit::Depth.check(self.braced.len())?)
    }

    /// Returns whether the line is part of a YAML block.
    fn read_yaml(&mut self, line: &str, indent: usize) -> bool {
        let Some((block, point)) = self.yaml.zip(self.points.last_mut()) else { return false };
        if indent < block || indent == block && line == "..." {
            self.yaml = None;
        } else if indent == block {
            if let Some(milliseconds) = line.strip_prefix("duration_ms:") {
                point.seconds = milliseconds.trim().parse().ok().map(|time: f64| time / 1e3);
            }
            point.is_group |= line == "type: 'suite'";
        }
        indent >= block
    }

    fn add_point(&mut self, ok: bool, rest: &str, indent: usize) {
        let (number, rest) = match rest.split_once(' ').unwrap_or((rest, "")) {
            (number, rest) if number.parse::<u64>().is_ok() => (number.into(), rest),
            _ => ((self.points.len() + 1).to_string(), rest),
        };
        let (rest, opens) = rest.strip_suffix(" {").map_or((rest, false), |rest| (rest, true));
        let (name, directive) = split_directive(rest);
        let name = name.trim().trim_prefix("- ").trim();
        let name = match name {
            "" | "-" if indent == 0 => format!("{}::{number}", self.file_stem),
            "" | "-" => number,
            _ => name.replace("\\#", "#").replace("\\\\", "\\"),
        };
        let outcome = match directive.as_str() {
            todo if todo.starts_with("todo") => Outcome::Skipped,
            _ if !ok => Outcome::Failed,
            skip if skip.starts_with("skip") => Outcome::Skipped,
            _ => Outcome::Passed,
        };
        let seconds = directive.strip_prefix("time=").and_then(seconds_of);
        let place = self.points.len();
        let point = Point {
            name,
            outcome,
            seconds,
            indent,
            parent: None,
            is_group: false,
            is_explained: false,
        };
        self.points.push(point);
        let subtests =
            self.orphans.iter().rev().take_while(|&&orphan| self.points[orphan].indent > indent);
        for orphan in self.orphans.split_off(self.orphans.len() - subtests.count()) {
            self.adopt(place, orphan);
        }
        match self.braced.last() {
            Some(&parent) if self.points[parent].indent < indent => self.adopt(parent, place),
            _ => self.orphans.push(place),
        }
        self.braced.extend(opens.then_some(place));
        self.follows_point = true;
    }

    fn adopt(&mut self, parent: usize, child: usize) {
        self.points[child].parent = Some(parent);
        self.points[parent].is_group = true;
        self.points[parent].is_explained |= self.points[child].outcome == Outcome::Failed;
    }

    fn into_cases(mut self) -> Result<Cases, Limit> {
        let mut cases = Cases { suites: vec![SuiteName::default()], ..Cases::default() };
        cases.times_in_names = self.take_times_from_names();
        for point in self.points.iter().filter(|point| !point.is_group) {
            let lineage =
                std::iter::successors(Some(point), |point| Some(&self.points[point.parent?]));
            let mut names: Vec<&str> = lineage.map(|point| point.name.as_str()).collect();
            Limit::Depth.check(names.len())?;
            names.reverse();
            cases.add(
                TestName::new(&names.join("::")),
                point.outcome,
                point.seconds.map(Number::Known),
            );
        }
        let is_unexplained = |point: &&Point| {
            point.is_group && point.outcome == Outcome::Failed && !point.is_explained
        };
        let unfinished =
            self.bailed_out || self.planned.is_none_or(|planned| self.orphans.len() < planned);
        cases.other_errors =
            self.points.iter().filter(is_unexplained).count() + usize::from(unfinished);
        Ok(cases)
    }

    /// `bats --timing` ends the name of every test that ran with ` in 12ms`.
    fn take_times_from_names(&mut self) -> bool {
        let timed = |point: &Point| {
            let (name, time) = point.name.rsplit_once(" in ")?;
            Some((name.len(), seconds_of(time)?))
        };
        let all_timed = self.points.iter().all(|point| {
            point.seconds.is_none() && (point.outcome == Outcome::Skipped || timed(point).is_some())
        });
        for point in self.points.iter_mut().filter(|_| all_timed) {
            if let Some((length, seconds)) = timed(point) {
                point.name.truncate(length);
                point.seconds = Some(seconds);
            }
        }
        all_timed
    }
}

/// The name, and in lower case what follows the `#` of a directive. Any other `#` is in the name,
/// since not every producer escapes it.
fn split_directive(text: &str) -> (&str, String) {
    let directive = text.match_indices('#').find_map(|(at, _)| {
        let (name, rest) = (&text[..at], text[at + 1..].trim_start());
        let starts_with = |word: &&str| {
            rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let is_directive = (name.is_empty() || name.ends_with([' ', '\t']))
            && ["skip", "todo", "time=", "timeout after"].iter().any(starts_with);
        is_directive.then(|| (name, rest.to_lowercase()))
    });
    directive.unwrap_or((text, String::new()))
}

fn seconds_of(time: &str) -> Option<f64> {
    let (number, unit) = time.split_at(time.find(char::is_alphabetic)?);
    let per_second =
        [("ms", 1e3), ("s", 1.0), ("sec", 1.0)].into_iter().find(|(name, _)| *name == unit)?.1;
    number.parse().ok().map(|number: f64| number / per_second)
}
