//! Known values, and inputs that are narrowed only as far as a step looks at them.
//!
//! A comparison of an input with a number splits what the input may be in two, and the step is run once
//! for each part. So a guard such as `speed > 120` costs two runs, and no case is missed.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crate::chart::{Name, Op};
use crate::run::{Logic, State};

/// A word from here up stands for the input at that place in [`Probe::read`].
const OPEN: i64 = 1 << 32;
/// An input with no more values than this is tried with each.
const FEW_VALUES: i64 = 16;
const MOST_SAMPLES: usize = 12;

pub(crate) type Known = State<bool, i64>;
type Values = Vec<(i32, i32)>;

#[derive(Clone, Default)]
pub(crate) struct Probe {
    /// The value of each input, if a test is being played.
    pub(crate) given: Option<Vec<i32>>,
    /// For each input, values that are worth trying when it is computed with.
    pub(crate) hints: Vec<Vec<i32>>,
    /// The inputs that were read, with what they may still be.
    read: Vec<(usize, Values)>,
    /// The choices to follow, and each that was made: what it was about, and of how many.
    plan: Vec<usize>,
    made: Vec<((usize, i64), usize)>,
    is_sampled: bool,
}

/// The one nearest to 0, and of two the positive.
pub(crate) fn plainest(values: &[(i32, i32)]) -> i32 {
    let nearest = values.iter().map(|&(low, high)| 0.clamp(low, high));
    nearest.min_by_key(|value| (value.unsigned_abs(), *value < 0)).unwrap_or_default()
}

pub(crate) fn has(values: &[(i32, i32)], value: i32) -> bool {
    values.iter().any(|&(low, high)| (low..=high).contains(&value))
}

/// Those for which `value op bound` is as `holds` says.
fn narrowed(values: &[(i32, i32)], op: Op, bound: i32, holds: bool) -> Values {
    let parts = [
        bound.checked_sub(1).map(|below| (i32::MIN, below)),
        Some((bound, bound)),
        bound.checked_add(1).map(|above| (above, i32::MAX)),
    ];
    let parts =
        parts.into_iter().flatten().filter(|&(low, _)| (op.apply(low, bound) != 0) == holds);
    let common = |(low, high): (i32, i32)| {
        values.iter().map(move |value| (value.0.max(low), value.1.min(high)))
    };
    parts.flat_map(common).filter(|(low, high)| low <= high).collect()
}

impl Probe {
    /// Each input that was read, with a value that leads the same way.
    pub(crate) fn inputs(&self) -> Vec<(usize, i32)> {
        let mut inputs: Vec<_> =
            self.read.iter().map(|(name, values)| (*name, plainest(values))).collect();
        inputs.sort_unstable();
        inputs
    }

    pub(crate) fn reset(&mut self, inputs: &[(usize, i32)]) {
        self.read.clear();
        self.read.extend(inputs.iter().map(|&(name, value)| (name, vec![(value, value)])));
        self.made.clear();
        self.plan.clear();
    }

    /// Runs a step for each way that its inputs can lead. Past `most` runs, only ways with a choice that
    /// is new are tried. Returns whether no case was left out.
    pub(crate) fn each_case(
        &mut self,
        most: usize,
        mut run: impl FnMut(&mut Self) -> ControlFlow<()>,
    ) -> ControlFlow<(), bool> {
        let (mut plans, mut seen, mut planned) = (VecDeque::new(), foldhash::HashSet::default(), 0);
        let mut next = Some(Vec::new());
        self.is_sampled = false;
        while let Some(plan) = next {
            self.reset(&[]);
            self.plan = plan;
            run(self)?;
            for (place, &(about, count)) in self.made.iter().enumerate().skip(self.plan.len()) {
                for choice in 1..count {
                    planned += 1;
                    if seen.insert((about, choice)) || planned < most {
                        let mut plan = self.plan.clone();
                        plan.resize(place, 0);
                        plan.push(choice);
                        plans.push_back(plan);
                    } else {
                        self.is_sampled = true;
                    }
                }
            }
            next = plans.pop_front();
        }
        ControlFlow::Continue(!self.is_sampled)
    }

    fn choose(&mut self, about: (usize, i64), count: usize) -> usize {
        self.made.push((about, count));
        self.plan.get(self.made.len() - 1).copied().unwrap_or(0)
    }

    fn compare(&mut self, open: i64, op: Op, bound: i32) -> bool {
        let (name, values) = &self.read[place_of(open)];
        let usual = op.apply(plainest(values), bound) != 0;
        let other = narrowed(values, op, bound, !usual);
        if other.is_empty() {
            return usual;
        }
        let (about, same) =
            ((*name, i64::from(bound) << 8 | op as i64), narrowed(values, op, bound, usual));
        let is_usual = self.choose(about, 2) == 0;
        self.read[place_of(open)].1 = if is_usual { same } else { other };
        usual == is_usual
    }

    #[inline]
    fn fix(&mut self, word: i64) -> i32 {
        i32::try_from(word).unwrap_or_else(|_| self.sample(word))
    }

    fn sample(&mut self, open: i64) -> i32 {
        let (name, values) = &self.read[place_of(open)];
        let (name, plain) = (*name, plainest(values));
        let count: i64 =
            values.iter().map(|&(low, high)| i64::from(high) - i64::from(low) + 1).sum();
        let tries: Vec<i32> = if count <= FEW_VALUES {
            values.iter().flat_map(|&(low, high)| low..=high).collect()
        } else {
            let ends = values
                .iter()
                .flat_map(|&(low, high)| [low, high])
                .filter(|end| ![i32::MIN, i32::MAX].contains(end));
            let hints = self.hints.get(name).into_iter().flatten().copied();
            let near = [1, 2].map(|step| plain.wrapping_add(step));
            near.into_iter()
                .chain(hints)
                .chain(ends)
                .filter(|&value| has(values, value))
                .take(MOST_SAMPLES)
                .collect()
        };
        self.is_sampled |= count > FEW_VALUES;
        let mut samples = vec![plain];
        tries
            .into_iter()
            .for_each(|value| samples.extend((!samples.contains(&value)).then_some(value)));
        let value = samples
            [if samples.len() > 1 { self.choose((name, i64::MAX), samples.len()) } else { 0 }];
        self.read[place_of(open)].1 = vec![(value, value)];
        value
    }
}

#[expect(clippy::cast_sign_loss, reason = "an open word is at least `OPEN`")]
const fn place_of(open: i64) -> usize {
    (open - OPEN) as usize
}

impl Logic for Probe {
    type Bit = bool;
    type Word = i64;

    const NO: bool = false;
    const YES: bool = true;

    fn most_microsteps(&self) -> usize {
        1000
    }

    #[inline]
    fn not(bit: bool) -> bool {
        !bit
    }

    #[inline]
    fn and(&mut self, first: bool, second: bool) -> bool {
        first & second
    }

    #[inline]
    fn number(value: i32) -> i64 {
        value.into()
    }

    #[inline]
    fn word(bit: bool) -> i64 {
        bit.into()
    }

    #[inline]
    fn truth(&mut self, &word: &i64) -> bool {
        if word < OPEN { word != 0 } else { self.compare(word, Op::Unequal, 0) }
    }

    #[inline]
    fn apply(&mut self, op: Op, &left: &i64, &right: &i64) -> i64 {
        if op.is_comparison() && left.max(right) >= OPEN {
            let (open, op, other) =
                if right >= OPEN { (right, op.mirrored(), left) } else { (left, op, right) };
            let bound = self.fix(other);
            return self.compare(open, op, bound).into();
        }
        op.apply(self.fix(left), self.fix(right)).into()
    }

    #[inline]
    fn pick(&mut self, bit: bool, &then: &i64, &otherwise: &i64) -> i64 {
        if bit { then } else { otherwise }
    }

    fn input(&mut self, number: usize, name: &Name) -> i64 {
        let given = self.given.as_ref().map(|given| given[number]);
        let place = self.read.iter().position(|&(read, _)| read == number).unwrap_or_else(|| {
            self.read.push((
                number,
                given.map_or_else(|| name.range.clone(), |value| vec![(value, value)]),
            ));
            self.read.len() - 1
        });
        given.map_or(OPEN + i64::from(place as u32), i64::from)
    }

    #[inline]
    fn keep(&mut self, word: i64) -> i64 {
        self.fix(word).into()
    }
}
