//! PIT's XML, with the first killer of each mutant or with all.

use super::{Kills, Mutants, Status};
use crate::FormatError;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

#[derive(Default)]
struct Pit {
    kills: Kills,
    has_first_killers: bool,
    /// Of the current mutant.
    file: String,
    package: String,
    line: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Mutation(Status),
    File,
    Class,
    Line,
    Killer,
    Killers,
    OtherTests,
    Other,
}

pub(super) fn read(text: &mut Text) -> Result<Mutants, FormatError> {
    let mut pit = Pit::default();
    xml::walk(text, &mut pit)?;
    Ok(pit.kills.finish(pit.has_first_killers, test_name))
}

impl Visitor for Pit {
    type Open = Open;
    const TEXT_IN: &[&str] = &[
        "sourceFile",
        "mutatedClass",
        "lineNumber",
        "killingTest",
        "killingTests",
        "succeedingTests",
        "coveringTests",
    ];

    fn enter(&mut self, tag: Tag<'_>, parent: Option<Open>) -> Result<Open, FormatError> {
        Ok(match (tag.name(), parent) {
            ("mutation", Some(Open::Other)) => {
                Open::Mutation(match tag.attributes(["status"])?[0] {
                    "KILLED" => Status::Killed,
                    "TIMED_OUT" => Status::TimedOut,
                    _ => Status::Other,
                })
            }
            (name, Some(Open::Mutation(_))) => match name {
                "sourceFile" => Open::File,
                "mutatedClass" => Open::Class,
                "lineNumber" => Open::Line,
                "killingTest" => Open::Killer,
                "killingTests" => Open::Killers,
                "succeedingTests" | "coveringTests" => Open::OtherTests,
                _ => Open::Other,
            },
            _ => Open::Other,
        })
    }

    fn text(&mut self, open: Open, text: &str) {
        let text = text.trim();
        match open {
            _ if text.is_empty() => {}
            Open::File => text.clone_into(&mut self.file),
            Open::Line => text.clone_into(&mut self.line),
            Open::Class => {
                self.package = text[..text.rfind('.').map_or(0, |dot| dot + 1)].replace('.', "/");
            }
            Open::Killer => {
                self.has_first_killers = true;
                self.kills.kill(text);
            }
            Open::Killers => names(text).for_each(|test| self.kills.kill(test)),
            Open::OtherTests => names(text).for_each(|test| _ = self.kills.test(test)),
            Open::Mutation(_) | Open::Other => {}
        }
    }

    fn leave(&mut self, open: Open) -> Result<(), FormatError> {
        if let Open::Mutation(status) = open {
            self.kills
                .end_mutant(format_args!("{}{}:{}", self.package, self.file, self.line), status);
        }
        Ok(())
    }
}

/// Splits at the bars, but not at one in the parameters of a JUnit 4 test such as `adds[a|b](…)`.
fn names(list: &str) -> impl Iterator<Item = &str> {
    let (mut start, mut in_parameters) = (0, false);
    memchr::memchr_iter(b'|', list.as_bytes()).chain([list.len()]).filter_map(move |end| {
        let name = list[start..end].trim();
        in_parameters = end < list.len()
            && !name.ends_with([')', ']'])
            && (in_parameters || name.contains('['));
        start = if in_parameters { start } else { end + 1 };
        Some(name).filter(|name| !in_parameters && !name.is_empty())
    })
}

/// The name as Surefire reports it, from `Class.method(Class)` or from a unique id of JUnit 5.
fn test_name(name: &str) -> String {
    let Some((outer, segments)) = name.split_once(".[engine:") else {
        return junit4_name(name).unwrap_or_else(|| name.into());
    };
    let (mut class, mut method) = (outer.to_owned(), String::new());
    for (kind, value) in
        segments.trim_end_matches(']').split("]/[").filter_map(|part| part.split_once(':'))
    {
        match kind {
            "class" | "runner" => class = value.into(),
            "nested-class" => class = format!("{class}${value}"),
            _ if value.starts_with('#') => method = format!("{method}[{}]", &value[1..]),
            "test" if value.ends_with(&format!("({class})")) => {
                method =
                    value[..value.len() - class.len() - 2].replace("%5B", "[").replace("%5D", "]");
            }
            _ => method += &with_simple_types(value),
        }
    }
    if method.is_empty() { class } else { format!("{class}::{method}") }
}

fn junit4_name(name: &str) -> Option<String> {
    let (qualified, class) = name.strip_suffix(')')?.rsplit_once('(')?;
    let method = qualified.strip_prefix(class).and_then(|method| method.strip_prefix('.'));
    Some(format!("{class}::{}", method.or_else(|| qualified.rsplit('.').next())?))
}

/// `adds` for `adds()`, and `parses(String, int)` for `parses(java.lang.String, int)`.
fn with_simple_types(method: &str) -> String {
    match method.strip_suffix(')').and_then(|method| method.split_once('(')) {
        Some((name, "")) => name.into(),
        Some((name, types)) => {
            let simple = types.split(',').filter_map(|name| name.trim().rsplit(['.', '$']).next());
            format!("{name}({})", simple.collect::<Vec<_>>().join(", "))
        }
        None => method.into(),
    }
}
