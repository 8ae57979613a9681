//! PlantUML's first syntax for activities, in which each arrow is written.

use failfirst_model::Kind;

use super::{Line, Source};
use crate::FormatError;
use crate::model::Sketch;
use crate::model::activity::{Activity, Flow};

const NODE: &str =
    r#"(\(\*(?:top)?\)|==+[^=]+==+|(?:if\s+)?"[^"]*"(?:\s+as\s+[\w.]+)?|[\w.][^\[<>"-]*?)"#;

pub(super) fn read(source: &mut Source) -> Result<Sketch, FormatError> {
    let arrow = pattern!(
        "(?s)^",
        NODE,
        r"?\s*(?:[-.]+(?:\[[^\]]*\]|[a-z])*[-.]*>\s*(?:\[([^\]]*)\])?\s*",
        NODE,
        r")?\s*(?:<<\w+>>|#\w+|then|\s)*$"
    );
    let (mut activity, mut nodes, mut decisions, mut last) =
        (Activity::new(), foldhash::HashMap::default(), Vec::new(), None);
    let mut lines = std::mem::take(&mut source.lines).into_iter();
    while let Some(Line { number, mut text }) = lines.next() {
        let mut is_quoting = text.matches('"').count() % 2 == 1;
        while is_quoting {
            let next = lines
                .next()
                .ok_or_else(|| {
                    FormatError::here("a quote on this line is never closed").at(number)
                })?
                .text;
            (is_quoting, text) = (next.matches('"').count() % 2 == 0, text + " " + &next);
        }
        if matches!(&*text, "else" | "endif" | "end if") {
            let decision = decisions
                .pop()
                .ok_or_else(|| FormatError::here("no `if` is open here").at(number))?;
            if text == "else" {
                decisions.push(decision);
                last = Some(decision);
            }
            continue;
        }
        let Some(found) =
            arrow.captures(&text).filter(|found| found.get(3).is_some() || text.starts_with("if "))
        else {
            if !pattern!(r"^(partition\b.*|\}|end ?partition)$").is_match(&text) {
                source.pass_over(&Line { number, text }, "PlantUML activity")?;
            }
            continue;
        };
        let mut node = |written: &str, is_source: bool| {
            let (name, alias) = written.rsplit_once("\" as ").unwrap_or((written, ""));
            let name =
                name.trim_start_matches("if ").trim_matches(['"', '=', ' ']).replace("\\n", " ");
            let (key, kind) = match written.as_bytes()[0] {
                b'(' if is_source => ("(start)".into(), Kind::Initial),
                b'(' => ("(end)".into(), Kind::Final),
                b'=' => (format!("={name}"), Kind::Fork),
                _ if written.starts_with("if ") => (format!("if {number}"), Kind::State),
                _ => (name.clone(), Kind::State),
            };
            let node = *nodes.entry(key).or_insert_with(|| {
                activity.node(if written.starts_with('(') { "" } else { &name }, kind, number)
            });
            nodes.insert(alias.trim().to_owned(), node);
            decisions.extend(written.starts_with("if ").then_some(node));
            node
        };
        let (from, to) = match (found.get(1), found.get(3)) {
            (from, Some(to)) => {
                (from.map(|from| node(from.as_str(), true)).or(last), node(to.as_str(), false))
            }
            (only, None) => (last, node(only.map_or("if ", |only| only.as_str()), false)),
        };
        let source =
            from.ok_or_else(|| FormatError::here("this arrow starts from nothing").at(number))?;
        activity.connect(
            Flow {
                name: found.get(2).map_or("", |name| name.as_str()).replace("\\n", " "),
                ..source.into()
            },
            to,
            number,
        );
        last = Some(to);
    }
    Ok(activity.finish(""))
}
