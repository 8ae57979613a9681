//! Def-use pairs. A use has a mark for each definition of its variable, and sets that of the last one.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::flow::Action;
use super::graph::{Event, Fate, uses_reached};
use super::instrument::Probed;
use crate::syntax::{Program, Storage};
use crate::text::{Position, Unit};

/// By its function and its number there: a use's first mark, or a definition's number from 1.
pub(super) type Numbering = HashMap<(usize, usize), usize>;

#[derive(Debug, Serialize, Deserialize)]
struct Variable {
    name: String,
    is_automatic: bool,
    definitions: Vec<(String, Position)>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Use {
    variable: usize,
    file: String,
    position: Position,
    first_mark: usize,
    /// The definitions that the graph lets reach it; 0 is none of this unit's.
    expected: Vec<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Pairs {
    variables: Vec<Variable>,
    uses: Vec<Use>,
    pub(super) marks: usize,
}

impl Pairs {
    pub(super) fn new<'a>(
        unit: &Unit<'_>,
        program: &Program,
        functions: impl Iterator<Item = (usize, &'a Probed<'a>)> + Clone,
    ) -> (Self, Numbering) {
        let variable = |known: &crate::syntax::Variable| Variable {
            name: unit.text(known.name).into(),
            is_automatic: known.storage == Storage::Automatic,
            definitions: Vec::new(),
        };
        let mut pairs =
            Self { variables: program.variables.iter().map(variable).collect(), ..Self::default() };
        let file = |token: usize| {
            unit.origins[token].file.map_or_default(|file| unit.sources[file as usize].name.clone())
        };
        let mut numbering = Numbering::default();
        for (function, probed) in functions.clone() {
            for (number, access) in probed.flow.accesses.iter().enumerate() {
                let definitions = &mut pairs.variables[access.variable].definitions;
                let is_definition = access.action == Action::Definition;
                definitions.extend(
                    is_definition.then(|| (file(access.token), unit.position(access.token))),
                );
                numbering
                    .insert((function, number), if is_definition { definitions.len() } else { 0 });
            }
        }
        for (function, probed) in functions {
            let mut expected = pairs.expected(probed, |number| numbering[&(function, number)]);
            for (number, access) in probed
                .flow
                .accesses
                .iter()
                .enumerate()
                .filter(|(_, access)| access.action == Action::Use)
            {
                let (variable, position, first_mark) =
                    (access.variable, unit.position(access.token), pairs.marks);
                let expected = std::mem::take(&mut expected[number]);
                pairs.uses.push(Use {
                    variable,
                    file: file(access.token),
                    position,
                    first_mark,
                    expected,
                });
                numbering.insert((function, number), first_mark);
                pairs.marks += pairs.variables[variable].definitions.len() + 1;
            }
        }
        (pairs, numbering)
    }

    /// For each access of a function that is a use, the definitions that can reach it.
    fn expected(
        &self,
        probed: &Probed<'_>,
        definition: impl Fn(usize) -> usize,
    ) -> Vec<Vec<usize>> {
        let (nodes, accesses) = (&probed.flow.nodes, &probed.flow.accesses);
        let (mut expected, mut after_strangers) = (vec![Vec::new(); accesses.len()], vec![(0, 0)]);
        for node in (0..nodes.len()).filter(|&node| probed.fates[node] != Fate::Unreachable) {
            for (next, event) in (1..).zip(&nodes[node].events) {
                match *event {
                    Event::Call => after_strangers.push((node, next)),
                    Event::Access(number) if accesses[number].action == Action::Definition => {
                        let uses = uses_reached(
                            nodes,
                            accesses,
                            accesses[number].variable,
                            vec![(node, next)],
                        );
                        uses.into_iter().for_each(|used| expected[used].push(definition(number)));
                    }
                    Event::Access(_) => {}
                }
            }
        }
        let lasting = accesses
            .iter()
            .map(|access| access.variable)
            .filter(|&variable| !self.variables[variable].is_automatic);
        for variable in lasting.collect::<foldhash::HashSet<_>>() {
            for used in uses_reached(nodes, accesses, variable, after_strangers.clone()) {
                expected[used] = (0..=self.variables[variable].definitions.len()).collect();
            }
        }
        expected
    }

    /// There is none for an automatic variable that is read before it has a value.
    fn name(&self, used: &Use, definition: usize) -> Option<String> {
        let variable = &self.variables[used.variable];
        let source = match definition.checked_sub(1).map(|number| &variable.definitions[number]) {
            Some((file, position)) if *file == used.file => position.to_string(),
            Some((file, position)) => format!("{file}:{position}"),
            None if variable.is_automatic => return None,
            None => "outside".into(),
        };
        Some(format!("{}:{}:{}<{source}", used.file, used.position, variable.name))
    }

    /// The pairs that the graph allows.
    pub(super) fn required(&self) -> impl Iterator<Item = String> {
        self.uses.iter().flat_map(|used| {
            used.expected.iter().filter_map(|&definition| self.name(used, definition))
        })
    }

    /// The pair that a mark stands for.
    pub(super) fn of_mark(&self, mark: usize) -> Option<String> {
        let used = &self.uses[self.uses.partition_point(|used| used.first_mark <= mark) - 1];
        self.name(used, mark - used.first_mark)
    }
}
