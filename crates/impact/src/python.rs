//! What the lines of a Python file say about its functions.

use crate::source::{Function, indent_of, words};

/// So many lines above a function are searched for its decorators, and below it for its wrappers.
const NEARBY: usize = 20;

fn defines(line: &str) -> bool {
    words(line).take(2).any(|word| word == "def")
}

/// A function's name, and what it is handed to.
pub(crate) struct Heading<'a> {
    pub(crate) name: &'a str,
    /// Without their arguments.
    pub(crate) decorators: Vec<&'a str>,
    /// Of each line such as `load = cache(_load)`, the new name and all before the function's.
    pub(crate) wrappers: Vec<(&'a str, &'a str)>,
}

impl<'a> Heading<'a> {
    pub(crate) fn of(function: &Function, lines: &[&'a str]) -> Option<Self> {
        let above = &lines[..function.body.start as usize - 1];
        let signature =
            above.iter().rposition(|line| indent_of(line) <= function.indent && defines(line))?;
        let name = words(above[signature]).skip_while(|word| *word != "def").nth(1)?;
        let decorator = |line: &&'a str| {
            line.trim_start().strip_prefix('@')?.rsplit("partial(").next()?.split('(').next()
        };
        let top = above[..signature].iter().rev().take(NEARBY);
        let top = top.take_while(|line| !line.trim().is_empty() && !defines(line));
        let call = format!("({name})");
        let wrapper =
            |line: &&'a str| Some((words(assigned(line)?).last()?, line.split_once(&call)?.0));
        let below = lines[function.body.end as usize - 1..].iter().take(NEARBY);
        Some(Self {
            name,
            decorators: top.filter_map(decorator).collect(),
            wrappers: below.filter_map(wrapper).collect(),
        })
    }

    pub(crate) fn is_property(&self) -> bool {
        self.decorators.iter().any(|decorator| decorator.contains("property"))
    }

    /// What gets it may compile it, and then no test is seen to run it.
    pub(crate) fn is_handed_over(&self) -> bool {
        !(self.decorators.is_empty() && self.wrappers.is_empty())
    }
}

/// What a line assigns to, without its annotation.
pub(crate) fn assigned(line: &str) -> Option<&str> {
    let (target, value) = line.split_once('=')?;
    let is_argument = target.matches('(').count() > target.matches(')').count()
        || !target.ends_with(' ') && target.contains(", ");
    let is_other =
        is_argument || value.starts_with('=') || !target.trim_end().ends_with(is_end_of_target);
    (!is_other).then(|| target.split(':').next()).flatten().map(str::trim)
}

fn is_end_of_target(letter: char) -> bool {
    letter.is_alphanumeric() || "_])\"'".contains(letter)
}

pub(crate) fn mentions(line: &str, name: &str) -> bool {
    line.contains(name) && words(line).any(|word| word == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_found_however_it_is_spaced() {
        for (line, target) in [
            ("  rate = f(a=1)", Some("rate")),
            ("self._rate=f()", Some("self._rate")),
            ("RATES[f(a)] = 1", Some("RATES[f(a)]")),
            ("rate: int | None = 1", Some("rate")),
            ("f(rate = 1)", None),
            ("f(a), rate=1", None),
            ("rate == 1", None),
            ("rate <= 1", None),
            ("rate += 1", None),
        ] {
            assert_eq!(assigned(line), target, "{line}");
        }
    }
}
