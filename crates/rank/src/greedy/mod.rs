//! Repeatedly the test that adds most: the loop behind `additional`, `auto` and every greedy cover.

mod lazy;
mod queue;
mod tally;

use failfirst_core::{Profile, Rows};
use foldhash::HashSet;

use self::lazy::Lazy;
use self::tally::Tally;

/// What to be greedy for.
pub(crate) struct Greedy<'a> {
    rows: &'a Rows,
    /// What each column is worth at the start of a round.
    weights: Vec<f32>,
    /// What they are from, if they are counts of elements and a covered column keeps nothing.
    counted: Option<&'a Profile>,
    /// The part of its worth that a column keeps each time that it is covered.
    keeps: f32,
    /// What each test's gain is multiplied by; empty if by 1.
    scales: Vec<f32>,
}

/// A test's bound and its place among ties, as one number that sorts as they do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(u64);

impl Key {
    fn new(gain: f32, tie: usize) -> Self {
        Self(u64::from(gain.to_bits()) << 32 | u64::from(!(tie as u32)))
    }

    fn tie(self) -> usize {
        !(self.0 as u32) as usize
    }

    fn is_gain(self) -> bool {
        self.0 >> 32 != 0
    }
}

/// What a gain is multiplied by to become gain for the cost. A free test beats any other.
pub(crate) fn per_cost(costs: &[f64]) -> Vec<f32> {
    let highest = costs.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    // Dividing by a power of two keeps equal ratios equal.
    let unit = highest.log2().ceil().exp2();
    costs.iter().map(|cost| (cost / unit).max(1e-20).recip() as f32).collect()
}

impl<'a> Greedy<'a> {
    pub(crate) fn new(rows: &'a Rows, weights: Vec<f32>) -> Self {
        Self { rows, weights, counted: None, keeps: 0.0, scales: Vec::new() }
    }

    /// For the number of elements.
    pub(crate) fn counting(profile: &'a Profile) -> Self {
        let weights = profile.sizes.iter().map(|&size| size as f32).collect();
        Self { counted: Some(profile), ..Self::new(&profile.rows, weights) }
    }

    pub(crate) fn keeping(self, keeps: f32) -> Self {
        Self { keeps, counted: None, ..self }
    }

    pub(crate) fn scaled(self, scales: Vec<f32>) -> Self {
        Self { scales, ..self }
    }

    fn scale(&self, test: usize) -> f32 {
        self.scales.get(test).copied().unwrap_or(1.0)
    }

    /// A test's key at the start of a round.
    fn fresh_key(&self, test: usize, tie: usize) -> Key {
        self.key(test, tie, &self.weights)
    }

    fn key(&self, test: usize, tie: usize, worth: &[f32]) -> Key {
        // Four sums, since each addition must wait for the one before it.
        let (fours, rest) = self.rows[test].as_chunks::<4>();
        let mut sums = [0.0; 4];
        for four in fours {
            sums.iter_mut().zip(four).for_each(|(sum, &column)| *sum += worth[column as usize]);
        }
        let gain = rest.iter().fold((sums[0] + sums[1]) + (sums[2] + sums[3]), |sum, &column| {
            sum + worth[column as usize]
        });
        Key::new(gain * self.scale(test), tie)
    }

    /// Orders `tests`, which are given in the order of ties. When none adds anything, all columns
    /// regain their worth; tests that have nothing come last. Both kinds of round choose alike, and
    /// each gives way to the other where that would be quicker.
    pub(crate) fn order(&self, tests: &[usize]) -> Vec<usize> {
        let mut waiting = tests.to_vec();
        let (mut order, mut is_tallied) = (Vec::with_capacity(tests.len()), self.counted.is_some());
        loop {
            let first = order.len();
            if let Some(profile) = self.counted.filter(|_| is_tallied) {
                let mut tally = Tally::new(self, profile, &waiting);
                while tally.round(&mut order) {}
            } else {
                let mut lazy = Lazy::new(self, &waiting);
                while lazy.round(&mut order) {}
                if lazy.is_done() {
                    break;
                }
            }
            let chosen: HashSet<&usize> = order[first..].iter().collect();
            waiting.retain(|test| !chosen.contains(test));
            is_tallied = !is_tallied;
        }
        if order.len() < tests.len() {
            order.extend(waiting.iter().filter(|&&test| !self.fresh_key(test, 0).is_gain()));
        }
        order
    }

    /// The first round alone: tests that cover all that `tests` do.
    pub(crate) fn cover(&self, tests: &[usize]) -> Vec<usize> {
        let mut cover = Vec::new();
        Lazy::new(self, tests).round(&mut cover);
        cover
    }
}
