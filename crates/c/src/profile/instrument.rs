//! Writes a unit with its probes, and says what each mark stands for.

use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Criterion;
use super::automaton::Automaton;
use super::flow::{Action, Flow, Probe};
use super::graph::{Block, Fate, blocks};
use super::pairs::{Numbering, Pairs};
use crate::compiler::{Owner, Place, Remark, Rewriting, Writer, literal};
use crate::syntax::{Program, Storage};
use crate::text::Unit;

/// The control flow of one function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlowGraph {
    /// Its file.
    pub file: String,
    /// Its name.
    pub function: String,
    /// The place of each block. The first is the entry.
    pub blocks: Vec<String>,
    /// By the numbers of blocks.
    pub edges: Vec<(usize, usize)>,
    /// Whether its prime paths are tracked.
    pub has_prime_paths: bool,
}

/// What the marks of a unit mean.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Legend {
    pub(super) elements: Vec<(Criterion, String)>,
    /// The elements that each mark covers. The marks of the pairs follow these.
    pub(super) marks: Vec<Vec<u32>>,
    pub(super) pairs: Pairs,
    pub(super) graphs: Vec<FlowGraph>,
}

pub(super) struct Probed<'a> {
    pub(super) flow: Flow<'a>,
    pub(super) fates: Vec<Fate>,
    /// Where the table has its blocks.
    rows: usize,
    /// The mark of each flag that a line waits for.
    flags: HashMap<usize, usize>,
    /// Its number among the unit's functions.
    number: usize,
}

pub(crate) struct Instrumented<'a> {
    unit: &'a Unit<'a>,
    program: &'a Program,
    most_paths: usize,
    /// The functions that are left as they are, with the reason.
    refused: HashMap<usize, String>,
    legend: Legend,
    remarks: Vec<Remark>,
}

impl<'a> Instrumented<'a> {
    pub(crate) fn new(unit: &'a Unit<'a>, program: &'a Program, most_paths: usize) -> Self {
        let is_parallel = |(_, bytes): &(usize, std::ops::Range<usize>)| {
            let mut words = unit.output[bytes.clone()]
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty());
            words.nth(1) == Some(b"omp")
        };
        let parallel = (0..).zip(&program.functions).filter(|(_, function)| {
            unit.pragmas_in(function.span.start + 1..function.span.end).iter().any(is_parallel)
        });
        let refused = parallel
            .map(|(number, _)| (number, "its threads would share one path".into()))
            .collect();
        Self { unit, program, most_paths, refused, legend: Legend::default(), remarks: Vec::new() }
    }

    fn element(&mut self, criterion: Criterion, name: String) -> u32 {
        self.legend.elements.push((criterion, name));
        self.legend.elements.len() as u32 - 1
    }

    /// Blocks that start at one place, as those of a macro do, are numbered.
    fn places(&self, blocks: &[Block]) -> Vec<String> {
        let mut counts = HashMap::default();
        let place = |block: &Block| {
            let position = self.unit.position(block.token);
            match *counts.entry(position).and_modify(|count| *count += 1).or_insert(1) {
                1 => position.to_string(),
                count => format!("{position}#{count}"),
            }
        };
        blocks.iter().map(place).collect()
    }

    fn probe(&mut self, number: usize, table: &mut Vec<u32>) -> Option<Probed<'a>> {
        let (unit, function) = (self.unit, &self.program.functions[number]);
        let (file, name) = (&unit.named_source(function.name)?.name, unit.text(function.name));
        if let Some(reason) = self.refused.get(&number) {
            self.remarks.extend(Remark::at(
                unit,
                function.name,
                format!("`{name}` is left as it is: {reason}"),
            ));
            return None;
        }
        let flow = Flow::new(unit, self.program, function, function.body.as_ref().ok()?);
        let (blocks, fates) = blocks(&flow.nodes);
        let (places, mut automaton) = (self.places(&blocks), Automaton::new(&blocks));
        let edges: Vec<(usize, usize)> = (0..)
            .zip(&blocks)
            .flat_map(|(from, block)| block.exits.iter().map(move |&to| (from, to)))
            .collect();
        let primes = failfirst_model::prime_paths(blocks.len(), &edges, self.most_paths);
        if primes.is_none() {
            let most = failfirst_core::words::grouped(self.most_paths);
            let text = format!(
                "the prime paths of `{name}` are left out: it has over {most}, and --max-paths raises that"
            );
            self.remarks.extend(Remark::at(unit, function.name, text));
        }
        let mut require = |criterion, path: &[usize]| {
            let steps: Vec<&str> = path.iter().map(|&block| &*places[block]).collect();
            automaton.add(path, self.element(criterion, format!("{file}:{}", steps.join(">"))));
        };
        (0..blocks.len()).for_each(|block| require(Criterion::Blocks, &[block]));
        for &(from, to) in &edges {
            require(Criterion::Edges, &[from, to]);
            blocks[to]
                .exits
                .iter()
                .for_each(|&next| require(Criterion::EdgePairs, &[from, to, next]));
            // An edge in no pair is required by itself, so that this criterion includes the one before.
            if from == 0 && blocks[to].exits.is_empty() {
                require(Criterion::EdgePairs, &[from, to]);
            }
        }
        primes.iter().flatten().for_each(|path| require(Criterion::PrimePaths, path));
        let (rows, mut flags) =
            (automaton.write(table, &mut self.legend.marks), HashMap::default());
        let mut lines: Vec<_> = flow
            .lines
            .iter()
            .filter(|line| fates[line.node] != Fate::Unreachable)
            .map(|line| (line.number, line.flag))
            .collect();
        lines.sort_unstable();
        lines.dedup();
        for line in lines.chunk_by(|one, next| one.0 == next.0) {
            let element = self.element(Criterion::Lines, format!("{file}:{}", line[0].0));
            for &(_, flag) in line {
                let mark = *flags.entry(flag).or_insert(self.legend.marks.len());
                self.legend.marks.resize(self.legend.marks.len().max(mark + 1), Vec::new());
                self.legend.marks[mark].push(element);
            }
        }
        let graph = FlowGraph {
            file: file.clone(),
            function: name.into(),
            blocks: places,
            edges,
            has_prime_paths: primes.is_some(),
        };
        self.legend.graphs.push(graph);
        Some(Probed { flow, fates, rows, flags, number })
    }

    /// The C for where a variable's last definition is kept.
    fn last(&self, variable: usize) -> String {
        let known = &self.program.variables[variable];
        match known.storage {
            Storage::External => format!("__ff_last_{}", self.unit.text(known.name)),
            Storage::Static | Storage::Automatic => format!("__ff_last{variable}"),
        }
    }

    fn variables(&self, functions: &[Probed<'_>], is_automatic: bool) -> Vec<usize> {
        let all =
            functions.iter().flat_map(|probed| &probed.flow.accesses).map(|access| access.variable);
        let mut variables: Vec<usize> = all
            .filter(|&variable| {
                (self.program.variables[variable].storage == Storage::Automatic) == is_automatic
            })
            .collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    fn function(&self, out: &mut Writer<'_>, probed: &Probed<'_>, numbering: &Numbering, tag: u32) {
        let (Probed { flow, fates, rows, flags, .. }, span) = (probed, &probed.flow.function.span);
        let open = flow.function.body.as_ref().map_or(span.end, |body| body.span.start);
        out.owner(Owner::Function(probed.number));
        out.copy(span.start..open);
        let room = flow.room;
        out.code(format_args!("{{ unsigned __ff_queue[{}]; struct __ff_frame __ff_frame = {{0, {rows}, {room}, 0, __ff_queue}};", room.max(1)));
        for variable in self.variables(std::slice::from_ref(probed), true) {
            // Without `volatile`, `longjmp` could leave any number there.
            let has_setjmp =
                flow.probes.iter().any(|(_, probe)| matches!(probe, Probe::Resumption(_)));
            out.code(format_args!(
                "{}unsigned {} = 0;",
                if has_setjmp { "volatile " } else { "" },
                self.last(variable)
            ));
        }
        out.code("__ff_begin(&__ff_frame, 0);");
        let mut probes = flow.probes.clone();
        probes.sort_by_key(|&(place, _)| place);
        let mut done = open;
        for (place, probe) in probes {
            out.copy(std::mem::replace(&mut done, place)..place);
            match probe {
                Probe::Code(code) => out.code(code),
                Probe::Token(token) => out.token(token),
                Probe::Resumption(node) => out.code(format_args!(
                    "__ff_resume(&__ff_frame, {},",
                    fates[node].block().unwrap_or(0)
                )),
                Probe::Arrival(node) if let Fate::Starts(block) = fates[node] => {
                    out.code(format_args!("__ff_go(&__ff_frame, {block})"));
                }
                Probe::Flag(flag) if let Some(mark) = flags.get(&flag) => {
                    out.code(format_args!("__ff_marks[{mark}] = 1"));
                }
                Probe::Arrival(_) | Probe::Flag(_) => out.code("(void) 0"),
                Probe::Access(number) => {
                    let (access, number) =
                        (flow.accesses[number], numbering[&(probed.number, number)]);
                    let (last, first) =
                        (self.last(access.variable), self.legend.marks.len() + number);
                    out.code(
                        match (access.action, self.program.variables[access.variable].storage) {
                            (Action::Use, Storage::Automatic) => {
                                format!("__ff_marks[{first} + {last}] = 1")
                            }
                            (Action::Use, _) => {
                                format!("__ff_marks[{first} + __ff_own({last}, {tag}u)] = 1")
                            }
                            (_, Storage::Automatic) => format!("{last} = {number}"),
                            _ => format!("{last} = {}ull", u64::from(tag) << 32 | number as u64),
                        },
                    );
                }
            }
        }
        out.copy(done..span.end);
        out.code("}");
        out.owner(Owner::Unit);
    }
}

impl Rewriting for Instrumented<'_> {
    type Content = Legend;

    fn write(&mut self, out: &mut Writer<'_>, place: &Place<'_>) -> io::Result<usize> {
        // No file of no bytes can be mapped.
        (self.legend, self.remarks) =
            (Legend { marks: vec![Vec::new()], ..Legend::default() }, Vec::new());
        let mut table = vec![0];
        let functions: Vec<_> = (0..self.program.functions.len())
            .filter_map(|number| self.probe(number, &mut table))
            .collect();
        let numbering;
        (self.legend.pairs, numbering) = Pairs::new(
            self.unit,
            self.program,
            functions.iter().map(|probed| (probed.number, probed)),
        );
        let (marks, table_path) = (
            self.legend.marks.len() + self.legend.pairs.marks,
            place.folders.units().join(&place.key),
        );
        // Another compiler may be building the same unit, for a program that is already running.
        let mut file = tempfile::NamedTempFile::new_in(place.folders.units())?;
        io::Write::write_all(
            &mut file,
            &table.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>(),
        )?;
        file.persist(&table_path)?;

        out.code(include_str!("runtime.c"));
        out.code(format_args!(
            "__attribute__((__constructor__)) static void __ff_start(void) {{
                __ff_table = __ff_map({}, {});
                __atomic_store_n(&__ff_marks, __ff_map({}, {marks}), 3);
            }}",
            literal(&table_path),
            4 * table.len(),
            literal(&place.folders.marks(0).join(&place.key)),
        ));
        for variable in self.variables(&functions, false) {
            let is_shared = self.program.variables[variable].storage == Storage::External;
            let storage = if is_shared { "__attribute__((__weak__))" } else { "static" };
            out.code(format_args!("{storage} unsigned long long {};", self.last(variable)));
        }
        let mut done = 0;
        for probed in &functions {
            let span = &probed.flow.function.span;
            out.copy(std::mem::replace(&mut done, span.end)..span.start);
            self.function(out, probed, &numbering, place.hash as u32 | 1);
        }
        out.copy(done..self.unit.tokens.len());
        Ok(marks)
    }

    fn give_up(&mut self, refused: &[(Owner, String)]) -> bool {
        let before = self.refused.len();
        for (owner, message) in refused {
            if let Owner::Function(number) = *owner {
                self.refused
                    .entry(number)
                    .or_insert_with(|| format!("with probes, the compiler says: {message}"));
            }
        }
        self.refused.len() > before
    }

    fn finish(self) -> (Legend, Vec<Remark>) {
        (self.legend, self.remarks)
    }
}
