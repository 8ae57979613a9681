//! What each name is, by its declaration or else by how it is used.

use super::parse::{Declaration, Scope};
use crate::chart::{Action, Chart, Expr, Name, Op, ROOT, Role, Unary};

/// Constants with no value of their own are numbered from here, well clear of those that models use.
const FIRST_SYMBOL: i32 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Truth,
    Number,
    /// On the right of `=`, `==` or `!=`.
    Symbol,
    Argument,
}

#[derive(Clone, Default)]
struct Usage {
    uses: Vec<Use>,
    assigned: Vec<Expr>,
    /// Whether it is on one side of `<`, `>` or the like.
    is_ordered: bool,
    /// The names that it is given or compared with.
    partners: Vec<usize>,
}

fn note(usages: &mut [Usage], expr: &Expr, how: Use) {
    let operands = expr.operands();
    let hows = match expr {
        Expr::Name(name) => return usages[*name].uses.push(how),
        Expr::Unary(Unary::Not, _) | Expr::Binary(Op::And | Op::Or, _) => [Use::Truth; 3],
        Expr::Binary(Op::Equal | Op::Unequal, _) => {
            if let [Expr::Name(left), Expr::Name(right)] = *operands {
                usages[left].partners.push(right);
                usages[right].partners.push(left);
            }
            let left = if operands[1].is_truth() { Use::Truth } else { Use::Number };
            [
                left,
                if matches!(operands[0], Expr::Number(_)) { Use::Number } else { Use::Symbol },
                how,
            ]
        }
        Expr::Pick(_) => [Use::Truth, how, how],
        _ => [Use::Number; 3],
    };
    for (operand, how) in operands.iter().zip(hows) {
        if let (
            Expr::Name(name),
            Expr::Binary(Op::Less | Op::AtMost | Op::Greater | Op::AtLeast, _),
        ) = (operand, expr)
        {
            usages[*name].is_ordered = true;
        }
        note(usages, operand, how);
    }
}

fn usages(chart: &Chart, names: usize) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); names];
    chart.guards().for_each(|guard| note(&mut usages, guard, Use::Truth));
    for action in chart.actions() {
        let how = match action {
            Action::Assign(name, value) => {
                usages[*name].assigned.push(value.clone());
                let values = if let Expr::Pick(operands) = value {
                    &operands[1..]
                } else {
                    std::slice::from_ref(value)
                };
                for value in values {
                    usages[*name].partners.extend(if let Expr::Name(other) = value {
                        Some(*other)
                    } else {
                        None
                    });
                }
                Use::Symbol
            }
            Action::If(..) => Use::Truth,
            _ => Use::Argument,
        };
        action.operands().iter().for_each(|operand| note(&mut usages, operand, how));
    }
    usages
}

fn role(text: &str, declaration: &Declaration, usage: &Usage, undeclared: Role) -> Role {
    let only = |hows: &[Use]| usage.uses.iter().all(|how| hows.contains(how));
    let last = text.rsplit([':', '.']).next().unwrap_or(text);
    let looks_constant =
        last.starts_with(char::is_uppercase) || ["null", "undefined", "nil"].contains(&text);
    match declaration.role {
        Some(role @ (Role::Constant | Role::Input)) => role,
        _ if declaration.is_set_unseen && !usage.uses.is_empty() => Role::Input,
        Some(Role::Output) => Role::Output,
        Some(_) if usage.assigned.is_empty() && !usage.uses.is_empty() => Role::Input,
        Some(_) if usage.uses.is_empty() && usage.assigned.len() > 1 => Role::Output,
        Some(role) => role,
        None if usage.assigned.is_empty() => {
            let is_symbol =
                only(&[Use::Argument]) || (looks_constant && only(&[Use::Argument, Use::Symbol]));
            if is_symbol && !text.ends_with(')') || usage.uses.is_empty() {
                Role::Constant
            } else {
                Role::Input
            }
        }
        // A counter that the model only ever clears is counted up by the world around it.
        None if usage.is_ordered
            && usage.assigned.iter().all(|value| *value == Expr::Number(0)) =>
        {
            Role::Input
        }
        None => undeclared,
    }
}

/// `undeclared` is what a variable is that the model only assigns to.
pub(super) fn classify(chart: &mut Chart, scope: &Scope, undeclared: Role) {
    let usages = usages(chart, scope.names.len());
    let mut symbols = FIRST_SYMBOL..;
    for ((text, declaration), usage) in scope.names.iter().zip(&usages) {
        let role = role(text, declaration, usage, undeclared);
        let value = declaration.value.or_else(|| symbols.next()).unwrap_or_default();
        chart.names.push(Name { text: text.clone(), role, value, ..Name::default() });
    }
    for (number, (declaration, usage)) in scope.names.values().zip(&usages).enumerate() {
        let is_tested = !usage.uses.is_empty() && usage.uses.iter().all(|&how| how == Use::Truth);
        let is_truth =
            declaration.role.is_none() && is_tested && usage.assigned.iter().all(Expr::is_truth);
        let typed = if is_truth { &[0, 1] } else { &declaration.literals[..] };
        let mut values: Vec<i32> =
            typed.iter().map(|&literal| chart.names[literal].value).collect();
        values.sort_unstable();
        values.dedup();
        let runs =
            values.chunk_by(|low, high| low + 1 == *high).map(|run| (run[0], run[run.len() - 1]));
        chart.names[number].range = if values.is_empty() {
            vec![declaration.range.unwrap_or((i32::MIN, i32::MAX))]
        } else {
            runs.collect()
        };

        // A variable that is copied from another takes the same values.
        let partners = usage.partners.iter().flat_map(|&partner| {
            let is_copied = chart.names[partner].role != Role::Constant;
            let copied = scope.names[partner].literals.iter().chain(&usages[partner].partners);
            [partner].into_iter().chain(copied.copied().filter(move |_| is_copied))
        });
        let truths =
            usage.assigned.iter().any(Expr::is_truth).then_some([0, 1]).into_iter().flatten();
        let mut literals: Vec<usize> = partners
            .chain(truths)
            .filter(|&name| chart.names[name].role == Role::Constant)
            .collect();
        literals.sort_unstable();
        literals.dedup();
        chart.names[number].literals = if typed.is_empty() { literals } else { typed.to_vec() };
    }
    // An enumeration need not have a 0 to start with.
    for number in (0..chart.names.len()).filter(|&number| chart.names[number].is_variable()) {
        if let Some(&first) =
            scope.names[number].literals.first().filter(|&&first| chart.names[first].value != 0)
        {
            chart.vertices[ROOT].entry.insert(0, Action::Assign(number, Expr::Name(first)));
        }
    }
}
