//! What the interpreter computes with.

use std::fmt::Debug;

use crate::chart::{Name, Op};

/// Bits and numbers, which may be known or stand for unknowns.
pub(crate) trait Logic {
    type Bit: Copy + Eq + Debug;
    type Word: Clone + Eq + Debug;

    const NO: Self::Bit;
    const YES: Self::Bit;

    /// After so many microsteps, a step counts as one that never ends.
    fn most_microsteps(&self) -> usize;

    fn not(bit: Self::Bit) -> Self::Bit;
    fn and(&mut self, first: Self::Bit, second: Self::Bit) -> Self::Bit;
    fn number(value: i32) -> Self::Word;
    fn word(bit: Self::Bit) -> Self::Word;
    fn truth(&mut self, word: &Self::Word) -> Self::Bit;
    fn apply(&mut self, op: Op, left: &Self::Word, right: &Self::Word) -> Self::Word;
    fn pick(&mut self, bit: Self::Bit, then: &Self::Word, otherwise: &Self::Word) -> Self::Word;
    /// The value that an input has all through this step.
    fn input(&mut self, number: usize, name: &Name) -> Self::Word;

    fn bit(is_set: bool) -> Self::Bit {
        if is_set { Self::YES } else { Self::NO }
    }

    /// Makes a value fit to outlast the step.
    fn keep(&mut self, word: Self::Word) -> Self::Word {
        word
    }

    /// May say yes when in doubt.
    fn is_possible(&mut self, bit: Self::Bit) -> bool {
        bit != Self::NO
    }

    #[inline]
    fn or(&mut self, first: Self::Bit, second: Self::Bit) -> Self::Bit {
        Self::not(self.and(Self::not(first), Self::not(second)))
    }

    #[inline]
    fn but(&mut self, first: Self::Bit, second: Self::Bit) -> Self::Bit {
        self.and(first, Self::not(second))
    }

    #[inline]
    fn any(&mut self, bits: impl IntoIterator<Item = Self::Bit>) -> Self::Bit {
        bits.into_iter().fold(Self::NO, |any, bit| self.or(any, bit))
    }

    #[inline]
    fn either(&mut self, bit: Self::Bit, then: Self::Bit, otherwise: Self::Bit) -> Self::Bit {
        if then == otherwise {
            return then;
        }
        let (then, otherwise) = (self.and(bit, then), self.but(otherwise, bit));
        self.or(then, otherwise)
    }

    #[inline]
    fn holds(&mut self, op: Op, left: &Self::Word, right: &Self::Word) -> Self::Bit {
        let word = self.apply(op, left, right);
        self.truth(&word)
    }
}
