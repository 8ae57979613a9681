//! A circuit of `and` gates and inverters. Equal gates are made once, and the solver is told only of
//! those that a question depends on.

use super::Unknowns;
use crate::chart::{Name, Op};
use crate::run::Logic;

const MOST_MICROSTEPS: usize = 40;
/// For asking whether a step can go on.
const QUICK_WORK: usize = 20_000;

/// Twice the number of a gate, and one more if it is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Wire(u32);

/// In two's complement from the lowest bit, and no longer than it must be.
pub(crate) type Word = Vec<Wire>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Possible,
    Impossible,
    Unknown,
}

pub(crate) struct Circuit {
    /// The two operands of each gate. One that is free has none.
    gates: Vec<Option<[Wire; 2]>>,
    numbers: foldhash::HashMap<[Wire; 2], u32>,
    solver: cadical::Solver<Meter>,
    /// The solver's variable for each gate, or 0.
    variables: Vec<i32>,
    last_variable: i32,
    inputs: Vec<(usize, Word)>,
    /// For each sum and product, whether it wraps round.
    pub(super) wraps: Vec<Wire>,
    /// The work that the solver has done, and may do.
    spent: usize,
    allowed: usize,
}

/// Counts the solver's work, which unlike its time is always the same.
struct Meter {
    ticks: usize,
    most: usize,
}

impl cadical::Callbacks for Meter {
    fn terminate(&mut self) -> bool {
        self.ticks += 1;
        self.ticks > self.most
    }
}

/// The value of every wire in a solution.
pub(crate) struct Solution(Vec<bool>);

impl Wire {
    fn gate(self) -> usize {
        self.0 as usize / 2
    }

    fn is_inverted(self) -> bool {
        self.0 % 2 == 1
    }
}

impl Solution {
    pub(crate) fn bit(&self, wire: Wire) -> bool {
        self.0[wire.gate()] != wire.is_inverted()
    }

    pub(crate) fn number(&self, word: &[Wire]) -> i32 {
        (0..32)
            .map(|place| i32::from(self.bit(word[place.min(word.len() - 1)])) << place)
            .fold(0, |number, bit| number | bit)
    }
}

impl Circuit {
    /// A unit of work is about what one step costs the interpreter.
    pub(crate) fn new(allowed: usize) -> Self {
        let mut solver = cadical::Solver::new();
        solver.add_clause([-1]);
        Self {
            gates: vec![None],
            numbers: foldhash::HashMap::default(),
            solver,
            variables: vec![1],
            last_variable: 1,
            inputs: Vec::new(),
            wraps: Vec::new(),
            spent: 0,
            allowed,
        }
    }

    /// The work so far, in the units of [`Circuit::new`].
    pub(crate) fn work(&self) -> usize {
        self.gates.len() / 4 + self.spent
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.work() >= self.allowed
    }

    pub(crate) fn free(&mut self) -> Wire {
        self.gates.push(None);
        Wire(2 * (self.gates.len() as u32 - 1))
    }

    fn literal(&mut self, wire: Wire) -> i32 {
        self.variables.resize(self.gates.len(), 0);
        let signed = |variables: &[i32], wire: Wire| {
            if wire.is_inverted() { -variables[wire.gate()] } else { variables[wire.gate()] }
        };
        let mut open = vec![wire.gate()];
        while let Some(&gate) = open.last() {
            let operands = self.gates[gate].filter(|_| self.variables[gate] == 0);
            if let Some(next) =
                operands.into_iter().flatten().find(|operand| self.variables[operand.gate()] == 0)
            {
                open.push(next.gate());
                continue;
            }
            open.pop();
            if self.variables[gate] == 0 {
                self.last_variable += 1;
                self.variables[gate] = self.last_variable;
            }
            if let Some([first, second]) =
                operands.map(|operands| operands.map(|operand| signed(&self.variables, operand)))
            {
                self.solver.add_clause([-self.last_variable, first]);
                self.solver.add_clause([-self.last_variable, second]);
                self.solver.add_clause([self.last_variable, -first, -second]);
            }
        }
        signed(&self.variables, wire)
    }

    /// Makes it hold for every question.
    pub(crate) fn assert(&mut self, wire: Wire) {
        let literal = self.literal(wire);
        self.solver.add_clause([literal]);
    }

    /// Whether all of some wires can hold, together with one of some others.
    pub(crate) fn ask(&mut self, all: &[Wire], any: &[Wire], most_work: usize) -> Answer {
        if all.contains(&Self::NO) || any.iter().all(|&wire| wire == Self::NO) {
            return Answer::Impossible;
        }
        if self.is_spent() {
            return Answer::Unknown;
        }
        let known = self.last_variable;
        let mut assumed: Vec<i32> = all.iter().map(|&wire| self.literal(wire)).collect();
        let mut clause: Vec<i32> =
            any.iter().filter(|&&wire| wire != Self::NO).map(|&wire| self.literal(wire)).collect();
        if clause.len() == 1 {
            assumed.append(&mut clause);
        } else {
            self.last_variable += 1;
            assumed.push(self.last_variable);
            self.solver.add_clause(clause.into_iter().chain([-self.last_variable]));
        }
        self.solver.reserve(self.last_variable);
        // Each tick is some decisions or conflicts, which cost more in a larger formula.
        let (variables, new) = (
            self.last_variable.unsigned_abs() as usize,
            self.last_variable.abs_diff(known) as usize,
        );
        let tick = 3 + variables.isqrt() / 3;
        self.solver.set_callbacks(Some(Meter {
            ticks: 0,
            most: most_work.min(self.allowed - self.work()) / tick,
        }));
        let answer = self.solver.solve_with(assumed);
        self.spent += new
            + variables / 32
            + tick * self.solver.get_callbacks().map_or(0, |meter| meter.ticks);
        match answer {
            Some(true) => Answer::Possible,
            Some(false) => Answer::Impossible,
            None => Answer::Unknown,
        }
    }

    /// That of the last question, which must have been possible.
    pub(crate) fn solution(&self) -> Solution {
        let mut solution = Solution(Vec::with_capacity(self.gates.len()));
        for (gate, operands) in self.gates.iter().enumerate() {
            let chosen = || {
                self.variables.get(gate).is_some_and(|&variable| {
                    variable != 0 && self.solver.value(variable) == Some(true)
                })
            };
            solution.0.push(operands.map_or_else(chosen, |[first, second]| {
                solution.bit(first) && solution.bit(second)
            }));
        }
        solution
    }

    /// What `outer && inner` comes to, if `outer` is an operand of `inner` or its opposite.
    fn absorbed(&mut self, outer: Wire, inner: Wire) -> Option<Wire> {
        let [first, second] = self.gates[inner.gate()]?;
        let (same, other) =
            if first.gate() == outer.gate() { (first, second) } else { (second, first) };
        (same.gate() == outer.gate()).then(|| match (same == outer, inner.is_inverted()) {
            (true, false) => inner,
            (false, false) => Self::NO,
            (false, true) => outer,
            (true, true) => self.gate(outer, Self::not(other)),
        })
    }

    fn gate(&mut self, first: Wire, second: Wire) -> Wire {
        let operands = [first.min(second), first.max(second)];
        Wire(
            2 * *self.numbers.entry(operands).or_insert_with(|| {
                self.gates.push(Some(operands));
                self.gates.len() as u32 - 1
            }),
        )
    }
}

impl Logic for Circuit {
    type Bit = Wire;
    type Word = Word;

    const NO: Wire = Wire(0);
    const YES: Wire = Wire(1);

    fn most_microsteps(&self) -> usize {
        if self.is_spent() { 1 } else { MOST_MICROSTEPS }
    }

    fn not(wire: Wire) -> Wire {
        Wire(wire.0 ^ 1)
    }

    fn and(&mut self, first: Wire, second: Wire) -> Wire {
        match (first.min(second), first.max(second)) {
            (Self::NO, _) => Self::NO,
            (Self::YES, other) => other,
            (low, high) if low == high => low,
            (low, high) if low == Self::not(high) => Self::NO,
            (low, high) => self.absorbed(low, high).unwrap_or_else(|| self.gate(low, high)),
        }
    }

    fn number(value: i32) -> Word {
        Self::trimmed((0..32).map(|place| Self::bit(value >> place & 1 == 1)).collect())
    }

    fn word(wire: Wire) -> Word {
        Self::trimmed(vec![wire, Self::NO])
    }

    fn truth(&mut self, word: &Word) -> Wire {
        self.any(word.iter().copied())
    }

    fn apply(&mut self, op: Op, left: &Word, right: &Word) -> Word {
        self.compute(op, left, right)
    }

    fn pick(&mut self, wire: Wire, then: &Word, otherwise: &Word) -> Word {
        self.bitwise(then, otherwise, |circuit, then, otherwise| {
            circuit.either(wire, then, otherwise)
        })
    }

    fn input(&mut self, number: usize, name: &Name) -> Word {
        self.open_input(number, name)
    }

    fn is_possible(&mut self, wire: Wire) -> bool {
        wire == Self::YES || self.ask(&[], &[wire], QUICK_WORK) != Answer::Impossible
    }
}

impl Unknowns for Circuit {
    /// Bits that would be out of range stand for the lowest value, so nothing need be asserted.
    fn unknown(&mut self, _: &str, range: &[(i32, i32)]) -> Word {
        let (low, high) = (Self::number(range[0].0), Self::number(range[range.len() - 1].1));
        let mut word: Word = (0..low.len().max(high.len())).map(|_| self.free()).collect();
        if range[0].0 >= 0 {
            word.pop();
            word.push(Self::NO);
        }
        let is_within = self.is_within(&word, range);
        self.pick(is_within, &word, &low)
    }

    fn inputs(&mut self) -> &mut Vec<(usize, Word)> {
        &mut self.inputs
    }
}
