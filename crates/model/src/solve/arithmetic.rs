//! Integer operators as gates. A result is as long as it must be to be exact, and is then cut to 32 bits.

use super::circuit::{Circuit, Wire, Word};
use crate::chart::Op;
use crate::run::Logic;

const WIDTH: usize = 32;

fn bit(word: &[Wire], place: usize) -> Wire {
    word[place.min(word.len() - 1)]
}

fn sign(word: &[Wire]) -> Wire {
    word[word.len() - 1]
}

impl Circuit {
    pub(super) fn trimmed(mut word: Word) -> Word {
        while matches!(word[..], [.., below, top] if below == top) {
            word.pop();
        }
        word
    }

    pub(crate) fn xor(&mut self, first: Wire, second: Wire) -> Wire {
        self.either(first, Self::not(second), second)
    }

    pub(super) fn bitwise(
        &mut self,
        left: &[Wire],
        right: &[Wire],
        mut join: impl FnMut(&mut Self, Wire, Wire) -> Wire,
    ) -> Word {
        Self::trimmed(
            (0..left.len().max(right.len()))
                .map(|place| join(self, bit(left, place), bit(right, place)))
                .collect(),
        )
    }

    /// `left - right` if `subtracts` holds.
    fn sum(&mut self, left: &[Wire], right: &[Wire], subtracts: Wire) -> Word {
        let mut carry = subtracts;
        let mut add = |place| {
            let (first, second) = (bit(left, place), self.xor(bit(right, place), subtracts));
            let differ = self.xor(first, second);
            let digit = self.xor(differ, carry);
            carry = self.either(differ, carry, first);
            digit
        };
        Self::trimmed((0..=left.len().max(right.len())).map(&mut add).collect())
    }

    fn product(&mut self, left: &[Wire], right: &[Wire]) -> Word {
        let unknowns = |word: &[Wire]| word.iter().filter(|&&wire| wire != Self::NO).count();
        let (factor, other) =
            if unknowns(left) < unknowns(right) { (left, right) } else { (right, left) };
        let mut product = Self::number(0);
        for (place, &digit) in factor.iter().enumerate() {
            let mut row = vec![Self::NO; place];
            row.extend(other.iter().map(|&wire| self.and(wire, digit)));
            product = self.sum(&product, &Self::trimmed(row), Self::bit(place + 1 == factor.len()));
        }
        product
    }

    /// Long division of the magnitudes. Returns the quotient and the remainder.
    fn division(&mut self, left: &[Wire], right: &[Wire]) -> (Word, Word) {
        let zero = Self::number(0);
        let (dividend, divisor) =
            (self.sum(&zero, left, sign(left)), self.sum(&zero, right, sign(right)));
        let (mut quotient, mut rest) = (vec![Self::NO; left.len() + 1], zero.clone());
        for place in (0..left.len()).rev() {
            rest.insert(0, bit(&dividend, place));
            let less = self.sum(&rest, &divisor, Self::YES);
            quotient[place] = Self::not(sign(&less));
            rest = self.pick(quotient[place], &less, &rest);
            rest.truncate(right.len());
            rest.push(Self::NO);
        }
        let (is_negative, is_defined) =
            (self.xor(sign(left), sign(right)), self.any(right.iter().copied()));
        let (quotient, rest) =
            (self.sum(&zero, &quotient, is_negative), self.sum(&zero, &rest, sign(left)));
        (self.pick(is_defined, &quotient, &zero), self.pick(is_defined, &rest, &left.to_vec()))
    }

    fn shifted(&mut self, word: &[Wire], by: &[Wire], is_left: bool) -> Word {
        (0..WIDTH.ilog2() as usize).fold(word.to_vec(), |word, power| {
            let moved = if is_left {
                std::iter::repeat_n(Self::NO, 1 << power)
                    .chain(word.iter().copied())
                    .take(WIDTH)
                    .collect()
            } else {
                word[(1 << power).min(word.len() - 1)..].to_vec()
            };
            self.pick(bit(by, power), &moved, &word)
        })
    }

    fn is_less(&mut self, left: &[Wire], right: &[Wire]) -> Wire {
        let top = left.len().max(right.len()) - 1;
        (0..=top).fold(Self::NO, |is_less, place| {
            let (left, right) = (bit(left, place), bit(right, place));
            let (lower, higher) = if place == top { (right, left) } else { (left, right) };
            let (wins, loses) = (self.but(higher, lower), self.but(lower, higher));
            let stays = self.but(is_less, loses);
            self.or(wins, stays)
        })
    }

    pub(super) fn compute(&mut self, op: Op, left: &Word, right: &Word) -> Word {
        let mut word = match op {
            Op::And | Op::Or => {
                let (left, right) = (self.truth(left), self.truth(right));
                Self::word(if op == Op::And { self.and(left, right) } else { self.or(left, right) })
            }
            Op::BitOr => self.bitwise(left, right, Self::or),
            Op::BitXor => self.bitwise(left, right, Self::xor),
            Op::BitAnd => self.bitwise(left, right, Self::and),
            Op::Unequal => {
                let differences = self.bitwise(left, right, Self::xor);
                Self::word(self.truth(&differences))
            }
            Op::Equal => Self::word(Self::not(self.holds(Op::Unequal, left, right))),
            Op::Less => Self::word(self.is_less(left, right)),
            Op::Greater => Self::word(self.is_less(right, left)),
            Op::AtMost => Self::word(Self::not(self.is_less(right, left))),
            Op::AtLeast => Self::word(Self::not(self.is_less(left, right))),
            Op::ShiftLeft | Op::ShiftRight => self.shifted(left, right, op == Op::ShiftLeft),
            Op::Add => self.sum(left, right, Self::NO),
            Op::Subtract => self.sum(left, right, Self::YES),
            Op::Multiply => self.product(left, right),
            Op::Divide => self.division(left, right).0,
            Op::Remainder => self.division(left, right).1,
            Op::Min | Op::Max => {
                let is_left = if op == Op::Min {
                    self.is_less(left, right)
                } else {
                    self.is_less(right, left)
                };
                self.pick(is_left, left, right)
            }
        };
        if word.len() > WIDTH {
            let lost: Vec<Wire> =
                word.split_off(WIDTH).into_iter().map(|wire| self.xor(wire, sign(&word))).collect();
            let wraps = self.any(lost);
            self.wraps.push(wraps);
        }
        Self::trimmed(word)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::solve::{Answer, Unknowns};

    fn number() -> impl Strategy<Value = i32> {
        prop_oneof![-9..9, any::<i32>(), Just(i32::MIN), Just(i32::MAX)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 600, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn gates_compute_what_the_interpreter_does(left in number(), right in number(), op in 0..Op::SPELLINGS.len()) {
            let (op, mut circuit) = (Op::SPELLINGS[op].0, Circuit::new(usize::MAX));
            let words = [left, right].map(|value| circuit.unknown("", &[(value.min(0), value.max(3))]));
            let result = circuit.apply(op, &words[0], &words[1]);
            let given = [(0, left), (1, right)].map(|(side, value)| circuit.holds(Op::Equal, &words[side], &Circuit::number(value)));
            prop_assert_eq!(circuit.ask(&given, &[Circuit::YES], usize::MAX), Answer::Possible);
            prop_assert_eq!(circuit.solution().number(&result), op.apply(left, right));
        }
    }
}
