//! A formula as SMT-LIB, for other solvers. Its numbers are bit-vectors, with no gates of ours in them.

use std::fmt::Write;

use indexmap::IndexSet;

use super::Unknowns;
use crate::chart::{Name, Op};
use crate::run::Logic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Number(i32),
    /// That of a bit.
    Truth(usize),
    Defined(usize),
}

/// A bit is twice the number of its definition, and one more if it is negated. The first is false.
pub(crate) struct Script {
    /// The sort and the body of each. An unknown has a comment for a body.
    definitions: IndexSet<(&'static str, String)>,
    inputs: Vec<(usize, Term)>,
    ranges: Vec<usize>,
    microsteps: usize,
}

const WORD: &str = "(_ BitVec 32)";

fn bit(bit: usize) -> String {
    if bit % 2 == 1 { format!("(not t{})", bit / 2) } else { format!("t{}", bit / 2) }
}

fn word(term: Term) -> String {
    match term {
        Term::Number(value) => format!("#x{value:08x}"),
        Term::Truth(truth) => format!("(ite {} #x00000001 #x00000000)", bit(truth)),
        Term::Defined(number) => format!("t{number}"),
    }
}

impl Script {
    pub(crate) fn new(microsteps: usize) -> Self {
        Self {
            definitions: [("Bool", "false".into())].into(),
            inputs: Vec::new(),
            ranges: Vec::new(),
            microsteps,
        }
    }

    fn define(&mut self, sort: &'static str, body: String) -> usize {
        self.definitions.insert_full((sort, body)).0
    }

    /// Asks whether a bit can hold.
    pub(crate) fn finish(&self, goal: usize) -> String {
        let mut text = String::from("(set-logic QF_BV)\n");
        for (number, (sort, body)) in self.definitions.iter().enumerate() {
            _ = if body.starts_with(';') {
                writeln!(text, "(declare-const t{number} {sort}) {body}")
            } else {
                writeln!(text, "(declare-const t{number} {sort}) (assert (= t{number} {body}))")
            };
        }
        self.ranges
            .iter()
            .chain([&goal])
            .for_each(|&holds| _ = writeln!(text, "(assert {})", bit(holds)));
        text + "(check-sat)\n"
    }
}

impl Logic for Script {
    type Bit = usize;
    type Word = Term;

    const NO: usize = 0;
    const YES: usize = 1;

    fn most_microsteps(&self) -> usize {
        self.microsteps
    }

    fn not(bit: usize) -> usize {
        bit ^ 1
    }

    fn and(&mut self, first: usize, second: usize) -> usize {
        match (first.min(second), first.max(second)) {
            (low, high) if low == Self::NO || low == Self::not(high) => Self::NO,
            (low, high) if low == Self::YES || low == high => high,
            (low, high) => 2 * self.define("Bool", format!("(and {} {})", bit(low), bit(high))),
        }
    }

    fn number(value: i32) -> Term {
        Term::Number(value)
    }

    fn word(bit: usize) -> Term {
        if bit < 2 { Term::Number(i32::from(bit == Self::YES)) } else { Term::Truth(bit) }
    }

    fn truth(&mut self, &term: &Term) -> usize {
        match term {
            Term::Number(value) => usize::from(value != 0),
            Term::Truth(bit) => bit,
            Term::Defined(_) => Self::not(self.holds(Op::Equal, &term, &Term::Number(0))),
        }
    }

    fn apply(&mut self, op: Op, left: &Term, right: &Term) -> Term {
        if let (&Term::Number(left), &Term::Number(right)) = (left, right) {
            return Term::Number(op.apply(left, right));
        }
        let (left, right, zero) = (word(*left), word(*right), word(Term::Number(0)));
        let plain = |name: &str| format!("({name} {left} {right})");
        let body = match op {
            Op::Or => format!("(or (distinct {left} {zero}) (distinct {right} {zero}))"),
            Op::And => format!("(and (distinct {left} {zero}) (distinct {right} {zero}))"),
            Op::BitOr => plain("bvor"),
            Op::BitXor => plain("bvxor"),
            Op::BitAnd => plain("bvand"),
            Op::Equal => plain("="),
            Op::Unequal => plain("distinct"),
            Op::Less => plain("bvslt"),
            Op::AtMost => plain("bvsle"),
            Op::Greater => plain("bvsgt"),
            Op::AtLeast => plain("bvsge"),
            Op::ShiftLeft => format!("(bvshl {left} (bvand {right} #x0000001f))"),
            Op::ShiftRight => format!("(bvashr {left} (bvand {right} #x0000001f))"),
            Op::Add => plain("bvadd"),
            Op::Subtract => plain("bvsub"),
            Op::Multiply => plain("bvmul"),
            Op::Divide => format!("(ite (= {right} {zero}) {zero} {})", plain("bvsdiv")),
            Op::Remainder => plain("bvsrem"),
            Op::Min => format!("(ite {} {left} {right})", plain("bvslt")),
            Op::Max => format!("(ite {} {left} {right})", plain("bvsgt")),
        };
        if op.is_comparison() || op.is_logical() {
            Term::Truth(2 * self.define("Bool", body))
        } else {
            Term::Defined(self.define(WORD, body))
        }
    }

    fn pick(&mut self, condition: usize, &then: &Term, &otherwise: &Term) -> Term {
        match condition {
            Self::NO => otherwise,
            _ if condition == Self::YES || then == otherwise => then,
            _ => Term::Defined(self.define(
                WORD,
                format!("(ite {} {} {})", bit(condition), word(then), word(otherwise)),
            )),
        }
    }

    fn input(&mut self, number: usize, name: &Name) -> Term {
        self.open_input(number, name)
    }
}

impl Unknowns for Script {
    fn unknown(&mut self, name: &str, range: &[(i32, i32)]) -> Term {
        let term = Term::Defined(self.define(
            WORD,
            format!("; {} ({})", name.replace(char::is_control, " "), self.definitions.len()),
        ));
        let is_within = self.is_within(&term, range);
        self.ranges.push(is_within);
        term
    }

    fn inputs(&mut self) -> &mut Vec<(usize, Term)> {
        &mut self.inputs
    }
}
