//! Rules such as `if time is short or medium and rate is high then priority is high`.

use super::set::{Variable, spaced};

/// The most terms that a variable may have, so that any choice of them is one number.
pub(super) const MOST_TERMS: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rule {
    /// For each input, a bit for each term that the rule holds for; `None` if it does not matter.
    pub(super) terms: Vec<Option<u32>>,
    pub(super) level: usize,
}

fn term_of(variable: &Variable, name: &str) -> Result<usize, String> {
    variable.terms.iter().position(|(term, _)| term == name).ok_or_else(|| {
        let terms: Vec<&str> = variable.terms.iter().map(|(term, _)| term.as_str()).collect();
        format!("`{name}` is no set of {}, which has {}", variable.name, terms.join(", "))
    })
}

impl Rule {
    pub(super) fn parse(
        text: &str,
        inputs: &[Variable],
        output: &Variable,
    ) -> Result<Self, String> {
        let form =
            || "write it as `if time is short and rate is high then priority is high`".to_owned();
        let text = spaced(text);
        let (conditions, level) =
            text.strip_prefix("if ").and_then(|rule| rule.split_once(" then ")).ok_or_else(form)?;
        let mut terms = vec![None; inputs.len()];
        for condition in conditions.split(" and ") {
            let (name, choice) = condition.split_once(" is ").ok_or_else(form)?;
            let input = inputs.iter().position(|input| input.name == name);
            let input = input
                .ok_or_else(|| format!("`{name}` has no sets; give them under [fuzzy.inputs]"))?;
            let bits = choice.split(" or ").try_fold(0, |bits, term| {
                Ok::<u32, String>(bits | 1 << term_of(&inputs[input], term)?)
            })?;
            if terms[input].replace(bits).is_some() {
                return Err(format!("it names {name} twice; join its sets with `or`"));
            }
        }
        Ok(Self { terms, level: term_of(output, level.trim_start_matches("priority is "))? })
    }

    pub(super) fn text(&self, inputs: &[Variable], output: &Variable) -> String {
        format!("if {} then priority is {}", self.conditions(inputs), output.terms[self.level].0)
    }

    /// Its conditions, such as `time is short and rate is high`.
    pub(super) fn conditions(&self, inputs: &[Variable]) -> String {
        let condition = |(input, bits): (&Variable, &Option<u32>)| {
            let bits = (*bits)?;
            let terms = input.terms.iter().enumerate().filter(|(term, _)| bits >> term & 1 == 1);
            Some(format!(
                "{} is {}",
                input.name,
                terms.map(|(_, (name, _))| name.as_str()).collect::<Vec<_>>().join(" or ")
            ))
        };
        inputs.iter().zip(&self.terms).filter_map(condition).collect::<Vec<_>>().join(" and ")
    }
}

/// Whether there are terms for which no rule holds. If so, they are added to `chosen`.
pub(super) fn unruled(rules: &[&Rule], inputs: &[Variable], chosen: &mut Vec<Option<u32>>) -> bool {
    let input = chosen.len();
    if rules.iter().any(|rule| rule.terms[input..].iter().all(Option::is_none)) {
        return false;
    }
    rules.is_empty()
        || (0..inputs[input].terms.len()).any(|term| {
            let holding: Vec<&Rule> = rules
                .iter()
                .copied()
                .filter(|rule| rule.terms[input].is_none_or(|bits| bits >> term & 1 == 1))
                .collect();
            chosen.truncate(input);
            chosen.push(Some(1 << term));
            unruled(&holding, inputs, chosen)
        })
}
