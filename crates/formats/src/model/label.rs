//! The label of a transition: `trigger [guard] / actions`.

use failfirst_model::{Arrow, Draft, Script};

/// Where one of these signs first stands outside all brackets.
fn find_outside(text: &str, signs: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    text.char_indices().find_map(|(place, letter)| {
        depth = depth.saturating_sub(usize::from(matches!(letter, ')' | ']')));
        let is_found = depth == 0 && signs.contains(&letter);
        depth += usize::from(matches!(letter, '(' | '['));
        is_found.then_some(place)
    })
}

/// The three parts of a label, any of which may be empty.
pub(super) fn split(label: &str) -> [String; 3] {
    let (head, actions) = find_outside(label, &['/'])
        .map_or((label, ""), |slash| (&label[..slash], &label[slash + 1..]));
    let bracketed = find_outside(head, &['['])
        .and_then(|open| Some((open, open + find_outside(&head[open..], &[']'])?)));
    let (trigger, guard) = bracketed.map_or((head.into(), ""), |(open, close)| {
        ([&head[..open], &head[close + 1..]].join(" "), &head[open + 1..close])
    });
    [
        trigger.split_whitespace().collect::<Vec<_>>().join(" "),
        guard.trim().into(),
        actions.trim().into(),
    ]
}

pub(super) fn code(text: &str, line: u64) -> Vec<Script> {
    if text.trim().is_empty() { Vec::new() } else { vec![Script::Code(text.into(), line)] }
}

/// A trigger that is a comparison is a guard that was written without its brackets.
pub(super) fn labelled(arrow: Arrow, label: &str) -> Arrow {
    let [mut trigger, mut guard, actions] = split(label);
    let bare = trigger.trim_prefix("if ");
    if guard.is_empty() && (Draft::is_condition(bare) || bare == "else") {
        (guard, trigger) = (bare.into(), String::new());
    }
    let list = trigger.strip_circumfix('(', ')').unwrap_or(&trigger);
    let triggers = if pattern!(r"^[\w.]+(\s*,\s*[\w.]+)+$").is_match(list) {
        list.split(',').map(|event| event.trim().into()).collect()
    } else {
        Some(trigger).into_iter().filter(|trigger| !trigger.is_empty()).collect()
    };
    Arrow { triggers, guard, effect: code(&actions, arrow.line), ..arrow }
}
