//! PlantUML's sequence diagrams.

use super::Source;
use crate::FormatError;
use crate::limits::Limit;
use crate::model::Sketch;
use crate::model::sequence::{Interaction, Item, Operand};

const PARTY: &str =
    r#"(?:("[^"]+"|[^\s"<>\[\]?:/\\*!+#-]+)(?:\s+as\s+(?:"[^"]+"|[\w.]+))?|[\[\]?])?"#;
const HEAD: &str = r"<<?|//?|\\\\?";

pub(super) fn read(source: &mut Source) -> Result<Sketch, FormatError> {
    let message = pattern!(
        r"^(?:&\s*|\{\w+\}\s*)?",
        PARTY,
        r"\s*(?:[ox]??(",
        HEAD,
        r")|[ox]\b)?-+(?:\[[^\]]*\]-*)?(>>?|//?|\\\\?)?(?:[ox]\b)?(?:\(\d+\))?\s*",
        PARTY,
        r"(?:\s*(?:[-+*!]{2}|#\w+|\[\[.*?\]\]))*\s*(?::(.*))?$"
    );
    let party = pattern!(
        r#"(?i)^(?:create\s+)?(?:participant|actor|boundary|control|entity|database|collections|queue|create)\s+("[^"]+"|[^\s-]+)(?:\s+as\s+("[^"]+"|\S+))?(?:$|\s+[^-<\s]|\s*<<)"#
    );
    let looks = pattern!(
        r"(?i)^(?:(?:activate|deactivate|destroy|autoactivate|box|end ?box|space)\b|==|\.\.\.|…|\|\||\{\w+\}\s*<->|\]$)"
    );
    let fragment = pattern!(
        r"(?i)^&?\s*(alt|opt|loop|par2?|break|critical|group|else|also|end)(?:#\w+)?(?:\s+(?:#\w+\s*)?(.*))?$"
    );
    let (mut interaction, mut parties) = (Interaction::default(), foldhash::HashSet::default());
    // Each open fragment with its line; and the calls that are yet to return.
    let (mut open, mut calls) = (Vec::<(u64, String, Vec<Operand>)>::new(), Vec::new());
    let mut lines = std::mem::take(&mut source.lines).into_iter();
    while let Some(line) = lines.next() {
        let (text, error) =
            (&line.text, |problem: &str| FormatError::here(problem).at(line.number));
        let item = if let Some(found) = party.captures(text) {
            let names =
                [found.get(2), found.get(1)].into_iter().flatten().map(|name| name.as_str());
            parties.extend(
                names
                    .min_by_key(|name| name.starts_with('"'))
                    .map(|name| name.trim_matches('"').to_owned()),
            );
            _ = text.ends_with('[') && lines.any(|line| line.text == "]");
            continue;
        } else if let Some(found) =
            message.captures(text).filter(|found| found.get(2).is_some() || found.get(3).is_some())
        {
            let [mut from, mut to, words] =
                [1, 4, 5].map(|group| found.get(group).map_or("", |part| part.as_str()));
            if found.get(3).is_none() {
                (from, to) = (to, from);
            }
            let [from, to] = [from, to].map(|party| party.trim_matches('"').to_owned());
            parties
                .extend([from.clone(), to.clone()].into_iter().filter(|party| !party.is_empty()));
            if calls.pop_if(|call| *call == (to.clone(), from.clone())).is_none() {
                calls.push((from.clone(), to.clone()));
            }
            Item::message(&from, &to, words)
        } else if looks.is_match(text) {
            continue;
        } else if let Some(words) = text.strip_prefix("return") {
            let (to, from) = calls.pop().unwrap_or_default();
            Item::message(&from, &to, words)
        } else if text.starts_with("ref ") {
            let words = text.split_once(':').map(|(_, words)| words.to_owned());
            let words = words.unwrap_or_else(|| {
                lines
                    .by_ref()
                    .map(|line| line.text)
                    .take_while(|text| !text.starts_with("end"))
                    .collect::<Vec<_>>()
                    .join(" ")
            });
            Item::reference(&words)
        } else if let Some(found) = fragment.captures(text) {
            let operand = Operand {
                guard: found.get(2).map_or("", |guard| guard.as_str()).into(),
                items: Vec::new(),
            };
            match &*found[1].to_lowercase() {
                "else" | "also" => {
                    open.last_mut().ok_or_else(|| error("no `alt` is open here"))?.2.push(operand);
                }
                "end" => {
                    let (_, operator, operands) =
                        open.pop().ok_or_else(|| error("this `end` ends nothing"))?;
                    innermost(&mut open, &mut interaction).push(Item::Fragment(operator, operands));
                }
                operator => open.push((line.number, operator.into(), vec![operand])),
            }
            Limit::Depth
                .check(open.len())
                .map_err(|limit| FormatError::from(limit).at(line.number))?;
            continue;
        } else {
            source.pass_over(&line, "state, activity or sequence")?;
            continue;
        };
        innermost(&mut open, &mut interaction).push(item);
    }
    open.pop().map_or(Ok(()), |(line, operator, _)| {
        Err(FormatError::here(format!("this `{operator}` has no `end`")).at(line))
    })?;
    Ok(interaction.finish("", parties.len()))
}

fn innermost<'a>(
    open: &'a mut [(u64, String, Vec<Operand>)],
    interaction: &'a mut Interaction,
) -> &'a mut Vec<Item> {
    open.last_mut()
        .and_then(|(.., operands)| operands.last_mut())
        .map_or(&mut interaction.items, |operand| &mut operand.items)
}
