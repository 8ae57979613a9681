//! Lists of steps, as people type them.

use anyhow::{Error, anyhow};
use failfirst_model::{Chart, Unknown};

use crate::ui;

/// A step may have commas too, so each is the longest that is known.
pub(super) fn split<'a>(
    mut list: &'a str,
    names: &[&str],
    is_known: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let (mut steps, most_commas) =
        (Vec::new(), names.iter().map(|name| name.matches(',').count()).max().unwrap_or(0));
    loop {
        let is_whole =
            |end: &usize| list[..*end].matches('{').count() <= list[..*end].matches('}').count();
        let ends =
            || list.match_indices(',').map(|(end, _)| end).filter(is_whole).chain([list.len()]);
        let longest = ends()
            .take(most_commas + 1)
            .filter(|&end| most_commas > 0 && is_known(list[..end].trim()))
            .last();
        let end = longest.or_else(|| ends().next()).unwrap_or(list.len());
        steps.push(list[..end].trim());
        let Some(rest) = list.get(end + 1..) else { return steps };
        list = rest;
    }
}

pub(super) fn split_for<'a>(chart: &Chart, list: &'a str) -> Vec<&'a str> {
    let events = chart.external_events();
    let steps = split(list, &events, |text| {
        events.contains(&text)
            || text.split_once('{').is_some_and(|(event, _)| {
                events.contains(&event.trim()) && chart.stimulus(text).is_ok()
            })
    });
    steps.into_iter().filter(|step| !step.is_empty()).collect()
}

/// With the nearest that the chart does have.
pub(super) fn explained(chart: &Chart, unknown: &Unknown) -> Error {
    let help = match unknown {
        Unknown::Event(event) => ui::did_you_mean(event, chart.external_events()),
        Unknown::Input(input) => ui::did_you_mean(input, chart.inputs()),
        Unknown::Value(..) => None,
    };
    help.map_or_else(|| anyhow!("{unknown}"), |help| anyhow!("{unknown}\nhelp: {help}"))
}
