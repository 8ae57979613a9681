//! A Mamdani system: `and` and implication by the minimum, `or` and aggregation by the maximum.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Deserialize;

use super::centroid::Centroid;
use super::rule::{MOST_TERMS, Rule, unruled};
use super::set::{Set, Variable};

pub(super) const TIME: &str = "time";
pub(super) const RATE: &str = "rate";
const MOST_INPUTS: usize = 6;

const LEVELS: [&str; 5] = ["very low", "low", "medium", "high", "very high"];
const TIMES: [(&str, [f64; 4]); 4] = [
    ("short", [0.0, 0.0, 10.0, 20.0]),
    ("medium", [10.0, 20.0, 20.0, 40.0]),
    ("high", [20.0, 40.0, 60.0, 80.0]),
    ("very high", [60.0, 80.0, f64::INFINITY, f64::INFINITY]),
];
const RATES: [[u8; 4]; 5] =
    [[0, 0, 5, 15], [5, 15, 15, 30], [15, 30, 30, 50], [30, 50, 60, 70], [60, 70, 100, 100]];
const PRIORITIES: [[u8; 4]; 5] =
    [[0, 0, 0, 25], [0, 25, 25, 50], [25, 50, 50, 75], [50, 75, 75, 100], [75, 100, 100, 100]];
/// The paper's twenty rules, with those of one outcome joined.
const RULES: [&str; 8] = [
    "if time is short or medium and rate is very low then priority is low",
    "if time is short or medium and rate is low or medium then priority is medium",
    "if time is short or medium and rate is high then priority is high",
    "if time is short or medium and rate is very high then priority is very high",
    "if time is high or very high and rate is very low then priority is very low",
    "if time is high or very high and rate is low or medium then priority is low",
    "if time is high or very high and rate is high then priority is medium",
    "if time is high or very high and rate is very high then priority is high",
];

/// What a user writes. Each part replaces the default one.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Definition {
    rules: Option<Vec<String>>,
    updated: Option<f64>,
    inputs: BTreeMap<String, BTreeMap<String, Set>>,
    priority: Option<BTreeMap<String, Set>>,
}

/// Variables and rules that give a priority for every input.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "Definition")]
pub struct System {
    pub(super) inputs: Vec<Variable>,
    pub(super) output: Variable,
    pub(super) rules: Vec<Rule>,
    /// What a recently updated test gains.
    pub(super) raise: f64,
    centroid: Centroid,
}

impl Default for System {
    fn default() -> Self {
        Definition::default().try_into().expect("the default system has no gaps")
    }
}

fn levels(name: &str, corners: [[u8; 4]; 5]) -> Variable {
    Variable::new(
        name,
        LEVELS
            .into_iter()
            .zip(corners)
            .map(|(term, corners)| (term.into(), Set(corners.map(f64::from)))),
    )
}

impl TryFrom<Definition> for System {
    type Error = String;

    fn try_from(definition: Definition) -> Result<Self, String> {
        let own: Vec<Variable> =
            definition.inputs.into_iter().map(|(name, sets)| Variable::new(&name, sets)).collect();
        let usual = [
            Variable::new(TIME, TIMES.map(|(term, corners)| (term.into(), Set(corners)))),
            levels(RATE, RATES),
        ];
        let mut inputs: Vec<Variable> = usual
            .into_iter()
            .map(|usual| own.iter().find(|own| own.name == usual.name).cloned().unwrap_or(usual))
            .collect();
        inputs.extend(own.iter().filter(|own| ![TIME, RATE].contains(&own.name.as_str())).cloned());
        let output = definition
            .priority
            .map_or_else(|| levels("priority", PRIORITIES), |sets| Variable::new("priority", sets));
        if let Some(variable) = inputs
            .iter()
            .chain([&output])
            .find(|variable| !(1..=MOST_TERMS).contains(&variable.terms.len()))
        {
            return Err(format!("{} needs from 1 to {MOST_TERMS} sets", variable.name));
        }

        let texts = definition.rules.unwrap_or_else(|| RULES.map(String::from).into());
        let parse = |text: &String| {
            Rule::parse(text, &inputs, &output)
                .map_err(|problem| format!("in the rule `{text}`, {problem}"))
        };
        let mut rules: Vec<Rule> = texts.iter().map(parse).collect::<Result<_, _>>()?;
        for input in (0..inputs.len()).rev() {
            if rules.iter().all(|rule| rule.terms[input].is_none()) {
                let unused = inputs.remove(input);
                if own.contains(&unused) {
                    return Err(format!("no rule uses {}; write `rules` that do", unused.name));
                }
                rules.iter_mut().for_each(|rule| _ = rule.terms.remove(input));
            }
        }
        // One level: the usual distance between the output's sets.
        let level = (output.range.1 - output.range.0) / (output.terms.len() - 1).max(1) as f64;
        Self::new(inputs, output, rules, definition.updated.unwrap_or(level))
    }
}

impl System {
    pub(super) fn new(
        inputs: Vec<Variable>,
        output: Variable,
        rules: Vec<Rule>,
        raise: f64,
    ) -> Result<Self, String> {
        let mut chosen = Vec::new();
        if !(1..=MOST_INPUTS).contains(&inputs.len()) {
            Err(format!("the rules must use from 1 to {MOST_INPUTS} variables"))
        } else if let Some((input, value)) =
            inputs.iter().find_map(|input| Some((input, input.gap()?)))
        {
            Err(format!(
                "the sets of {} have a gap: {value} is in none; let neighbours overlap, and the outer ones reach the ends, as in [0, 0, 5, 15]",
                input.name
            ))
        } else if !(output.range.0 > -1e12 && output.range.1 < 1e12 && raise.is_finite()) {
            Err("the sets of priority must end, and `updated` must be a number".into())
        } else if unruled(&rules.iter().collect::<Vec<_>>(), &inputs, &mut chosen) {
            Err(format!(
                "the rules have a gap: none holds if {}",
                Rule { terms: chosen, level: 0 }.conditions(&inputs)
            ))
        } else {
            Ok(Self { centroid: Centroid::new(&output), inputs, output, rules, raise })
        }
    }

    /// The names of its inputs, in order.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().map(|input| input.name.as_str())
    }

    /// Each variable, the priority last, with the name and the four corners of each of its sets.
    pub fn sets(&self) -> impl Iterator<Item = (&str, Vec<(&str, [f64; 4])>)> {
        self.inputs.iter().chain([&self.output]).map(|variable| {
            (&*variable.name, variable.terms.iter().map(|(name, set)| (&**name, set.0)).collect())
        })
    }

    /// The inputs that are neither time nor failure rate, and so are columns of a sheet.
    pub fn columns(&self) -> Vec<&str> {
        self.inputs().filter(|name| ![TIME, RATE].contains(name)).collect()
    }

    /// How far each rule holds for a value of each input.
    #[inline]
    pub(super) fn strengths(&self, values: &[f64], mut found: impl FnMut(&Rule, f64)) {
        // Only a term or two of each input hold at all.
        let (mut degrees, mut holding) = ([0.0; MOST_INPUTS * MOST_TERMS], [0_u32; MOST_INPUTS]);
        for (input, (variable, &value)) in self.inputs.iter().zip(values).enumerate() {
            for (term, degree) in
                variable.degrees(value).enumerate().filter(|(_, degree)| *degree > 0.0)
            {
                degrees[input * MOST_TERMS + term] = degree;
                holding[input] |= 1 << term;
            }
        }
        let holds = |rule: &&Rule| {
            rule.terms
                .iter()
                .zip(&holding)
                .all(|(bits, holding)| bits.is_none_or(|bits| bits & holding != 0))
        };
        for rule in self.rules.iter().filter(holds) {
            let condition = |(input, bits): (usize, &Option<u32>)| {
                let (mut bits, mut degree) = ((*bits)? & holding[input], 0.0_f64);
                while bits != 0 {
                    degree =
                        degree.max(degrees[input * MOST_TERMS + bits.trailing_zeros() as usize]);
                    bits &= bits - 1;
                }
                Some(degree)
            };
            found(rule, rule.terms.iter().enumerate().filter_map(condition).fold(1.0, f64::min));
        }
    }

    /// The priority for a value of each input.
    pub fn priority(&self, values: &[f64]) -> f64 {
        let mut heights = [0.0_f64; MOST_TERMS];
        self.strengths(values, |rule, strength| {
            heights[rule.level] = heights[rule.level].max(strength);
        });
        self.centroid.of(&heights)
    }
}

/// As it is written in a settings file.
impl Display for System {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = |name: &str| {
            if name.chars().all(|letter| letter == ' ' || letter.is_ascii_alphanumeric()) {
                name.replace(' ', "-")
            } else {
                format!("{name:?}")
            }
        };
        writeln!(out, "[fuzzy]\nupdated = {}\nrules = [", self.raise)?;
        for rule in &self.rules {
            writeln!(out, "    {:?},", rule.text(&self.inputs, &self.output))?;
        }
        write!(out, "]")?;
        let inputs = self.inputs.iter().map(|input| ("inputs.", input));
        for (table, variable) in inputs.chain([("", &self.output)]) {
            write!(out, "\n\n[fuzzy.{table}{}]", key(&variable.name))?;
            for (term, Set(corners)) in &variable.terms {
                write!(
                    out,
                    "\n{} = [{}]",
                    key(term),
                    corners.map(|corner| corner.to_string()).join(", ")
                )?;
            }
        }
        Ok(())
    }
}
