//! Questions about a chart that are answered for all inputs at once, by a SAT solver.

mod arithmetic;
mod circuit;
mod prover;
mod script;
mod unrolling;

pub(crate) use self::circuit::{Answer, Circuit, Wire};
pub(crate) use self::prover::{Case, Fact, Prover};
pub(crate) use self::script::Script;
pub(crate) use self::unrolling::Unrolling;
use crate::chart::{Name, Op};
use crate::run::Logic;

/// A logic in which values can be left open.
pub(crate) trait Unknowns: Logic {
    /// Any number in these intervals.
    fn unknown(&mut self, name: &str, range: &[(i32, i32)]) -> Self::Word;

    /// The inputs that this step has read.
    fn inputs(&mut self) -> &mut Vec<(usize, Self::Word)>;

    fn open_input(&mut self, number: usize, name: &Name) -> Self::Word {
        let known =
            self.inputs().iter().find(|(input, _)| *input == number).map(|(_, word)| word.clone());
        known.unwrap_or_else(|| {
            let word = self.unknown(&name.text, &name.range);
            self.inputs().push((number, word.clone()));
            word
        })
    }

    fn is_within(&mut self, word: &Self::Word, range: &[(i32, i32)]) -> Self::Bit {
        range.iter().fold(Self::NO, |is_within, &(low, high)| {
            let (is_above, is_below) = (
                self.holds(Op::AtLeast, word, &Self::number(low)),
                self.holds(Op::AtMost, word, &Self::number(high)),
            );
            let is_inside = self.and(is_above, is_below);
            self.or(is_within, is_inside)
        })
    }
}
