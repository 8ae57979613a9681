//! Results that one test computes and others get from a cache, without running the code behind them.
//!
//! Only Python's tests share a process while they are recorded, so only its caches are looked for.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::map::merged;
use crate::python::{Heading, assigned, mentions};
use crate::source::{Function, Language, Source, before, indent_of, words};
use crate::{Owner, Trace};

/// Whatever affects a test that filled a cache may affect those that read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Loan {
    /// The elements that a test runs when it fills the cache.
    pub(crate) filling: Range<u32>,
    /// Those that it runs when it may read it.
    pub(crate) reading: Vec<Range<u32>>,
    /// Those that show that a test starts the cache afresh or fills it, and so has values of its own.
    pub(crate) owning: Vec<Range<u32>>,
    /// Whether the collector saw just what ran to fill it, so that the rest of a test does not matter.
    pub(crate) is_watched: bool,
}

fn speaks_of_caching(text: &str) -> bool {
    let text = text.to_lowercase();
    ["cache", "memo", "singleton", "lazy"].iter().any(|word| text.contains(word))
        || words(&text).any(|word| word.ends_with("jit"))
}

/// Also gives the watched caches that the loans are of.
pub(crate) fn find(
    sources: &[Source],
    lines: &[Vec<&str>],
    trace: &Trace,
) -> (Vec<Loan>, HashSet<Owner>) {
    let python = || {
        sources
            .iter()
            .zip(lines)
            .filter(|(source, _)| Language::of(&source.path) == Language::Python)
    };
    let (mut loans, mut caches) = (Vec::new(), HashSet::default());
    // By the name under which it is called, the loans of each function that is wrapped in a cache,
    // and whether it is a property.
    let mut wrapped = HashMap::<&str, Vec<(usize, bool)>>::default();
    for (source, lines) in python() {
        for function in &source.functions {
            let body = source.elements(function.lines());
            let heading = (!body.is_empty()).then(|| Heading::of(function, lines)).flatten();
            let is_property = heading.as_ref().is_some_and(Heading::is_property);
            for name in heading.map_or_default(cached_names) {
                let cache = Owner::cache(&source.path, name);
                caches.insert(cache);
                wrapped.entry(name).or_default().push((loans.len(), is_property));
                loans.push(Loan {
                    filling: body.clone(),
                    reading: vec![body.clone()],
                    owning: Vec::new(),
                    is_watched: trace.rows.contains_key(&cache),
                });
            }
            loans.extend(stores(function, source, lines));
        }
    }
    for (source, lines) in python().filter(|_| !wrapped.is_empty()) {
        for (line, text) in (1..).zip(lines) {
            for word in words(text) {
                for &(loan, is_property) in wrapped.get(word).into_iter().flatten() {
                    let readers = match source.function_at(line) {
                        _ if is_property && !before(word, text).ends_with(['.', '"', '\'']) => {
                            continue;
                        }
                        _ if is_property => line..line + 1,
                        Some(function) => function.lines(),
                        // It may be passed on under another name, or be called in a function of one line.
                        None if text.contains(" as ") || assigned(text).is_some() => 1..u32::MAX,
                        None => line..line + 1,
                    };
                    loans[loan].reading.push(source.elements(readers));
                }
            }
        }
    }
    loans.retain(|loan| !loan.filling.is_empty());
    for Loan { reading, owning, .. } in &mut loans {
        (*reading, *owning) = (merged(reading.drain(..)), merged(owning.drain(..)));
    }
    (loans, caches)
}

/// The names of a function if a decorator caches it, or a line such as `load = cache(_load)` does.
fn cached_names(Heading { name, decorators, wrappers }: Heading<'_>) -> Vec<&str> {
    if decorators.into_iter().any(speaks_of_caching) {
        return vec![name];
    }
    wrappers.into_iter().filter(|(_, call)| speaks_of_caching(call)).map(|(name, _)| name).collect()
}

/// Whether a line asks if an attribute, such as `self.rate`, is there from an earlier call.
fn looks_for(line: &str, attribute: &str) -> bool {
    let tests =
        [format!("{attribute} is "), format!("not {attribute}:"), format!("in {attribute}:")];
    let name = attribute.trim_prefix("self.");
    line.strip_prefix("return ") == Some(attribute)
        || line.starts_with("if ") && tests.iter().any(|test| line.contains(test))
        || line.contains("hasattr(self,") && mentions(line, name)
}

/// A loan for each line of a function that stores something for later calls.
fn stores(function: &Function, source: &Source, lines: &[&str]) -> Vec<Loan> {
    let numbered =
        || function.body.clone().map(|line| (line, lines[line as usize - 1].trim_start()));
    // `global` has no instruction, so it may stand above the first line that runs.
    let declared = lines[..function.body.end as usize - 1]
        .iter()
        .rev()
        .take_while(|line| line.trim().is_empty() || indent_of(line) > function.indent);
    let outer: Vec<&str> = declared
        .filter(|line| matches!(words(line).next(), Some("global" | "nonlocal")))
        .flat_map(|line| words(line).skip(1))
        .collect();
    let element = |line: u32| source.elements(line..line + 1);
    let elements = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<Range<u32>> {
        (1..)
            .zip(lines)
            .filter(|(_, text)| is_wanted(text))
            .map(|(line, _)| element(line))
            .collect()
    };
    let loan = |(line, text): (u32, &str)| {
        let calls = [".setdefault(", ".update(", ".append("];
        let target = assigned(text)
            .or_else(|| calls.iter().find_map(|call| Some(text.split_once(call)?.0)))?;
        let (name, first) = (target.split('[').next()?, words(target).next()?);
        let variable = words(name).find(|word| !["self", "cls"].contains(word))?;
        let is_local = !name.contains('.') && assigned(text) == Some(name);
        let is_shared = first.starts_with('_') && first.len() > 1
            || !first.contains(char::is_lowercase)
            || first == "cls";
        let is_common =
            outer.contains(&first) || !is_local && (is_shared || speaks_of_caching(name));
        let is_lazy = || {
            let mut earlier = numbered().take_while(|&(earlier, _)| earlier < line);
            first == "self" && earlier.any(|(_, text)| looks_for(text, name))
        };
        let is_own_line =
            || source.function_at(line).is_some_and(|inner| inner.span == function.span);
        ((is_common || is_lazy()) && is_own_line()).then(|| {
            let spelling = if first == "self" { name } else { variable };
            let mut reading =
                elements(&|text| is_common && text.contains(spelling) && mentions(text, variable));
            let mut owning = elements(&|text| text.contains(name) && assigned(text) == Some(name));
            reading.push(source.elements(function.lines()));
            owning.push(element(line));
            Loan { filling: element(line), reading, owning, is_watched: false }
        })
    };
    let has_run = |(line, _): &(u32, &str)| !element(*line).is_empty();
    numbered().filter(has_run).filter(|(_, text)| !text.starts_with('#')).filter_map(loan).collect()
}
