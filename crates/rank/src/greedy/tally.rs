//! Greedy rounds that keep every test's gain up to date as columns are covered.
//!
//! Such a round takes one pass over the matrix, which pays when most tests would be asked about anyway.

use std::collections::BinaryHeap;

use failfirst_core::{Profile, Rows};

use super::{Greedy, Key};

/// So many tests share a bound. Looking at them all is one short loop of vector instructions.
const BLOCK: usize = 64;

/// Tests are numbered by their place in `tests`, and the last block is filled up with no gains.
pub(super) struct Tally<'a> {
    rows: &'a Rows,
    sizes: &'a [u32],
    tests: &'a [usize],
    scales: Vec<f32>,
    /// Each test's gain at the start of a round, and now. Once it is ordered, neither is above 0.
    full: Vec<i32>,
    gains: Vec<i32>,
    /// Each column's tests. The ordered ones are weeded out when they are many.
    holders: Rows,
    entries_waiting: usize,
}

impl<'a> Tally<'a> {
    pub(super) fn new(greedy: &'a Greedy<'a>, profile: &'a Profile, tests: &'a [usize]) -> Self {
        let (rows, sizes) = (&profile.rows, &profile.sizes);
        let padded = tests.len().next_multiple_of(BLOCK);
        let gain = |&test: &usize| profile.size_of(&rows[test]).cast_signed();
        let mut full: Vec<i32> = tests.iter().map(gain).collect();
        let mut scales: Vec<f32> = tests.iter().map(|&test| greedy.scale(test)).collect();
        full.resize(padded, 0);
        scales.resize(padded, 1.0);
        let holders = rows.transposed_among(tests.iter().copied(), sizes.len());
        let entries_waiting = holders.items().len();
        Self { rows, sizes, tests, scales, gains: full.clone(), full, holders, entries_waiting }
    }

    /// Chooses until nothing adds anything. Returns whether the next round should be tallied too.
    pub(super) fn round(&mut self, order: &mut Vec<usize>) -> bool {
        if self.entries_waiting < self.holders.items().len() / 4 * 3 {
            self.holders.retain(|test| self.full[test as usize] > 0);
        }
        self.gains.copy_from_slice(&self.full);
        let (mut is_covered, mut last) = (vec![false; self.sizes.len()], Key(u64::MAX));
        // For each block, its highest key when it was last looked at.
        let mut bounds: BinaryHeap<Key> =
            (0..self.gains.len() / BLOCK).map(|block| self.best_of(block)).collect();
        while let Some(mut bound) = bounds.peek_mut().filter(|bound| bound.is_gain()) {
            let tie = bound.tie();
            if self.key(&self.gains, tie) == *bound {
                last = *bound;
                order.push(self.tests[tie]);
                self.choose(tie, &mut is_covered);
            }
            *bound = self.best_of(tie / BLOCK);
        }
        let would_be_asked = (0..self.tests.len()).filter(|&tie| self.key(&self.full, tie) > last);
        let entries: usize = would_be_asked.map(|tie| self.rows[self.tests[tie]].len()).sum();
        entries > self.sizes.len().max(self.entries_waiting / 4)
    }

    fn key(&self, gains: &[i32], tie: usize) -> Key {
        Key::new(gains[tie] as f32 * self.scales[tie], tie)
    }

    fn choose(&mut self, tie: usize, is_covered: &mut [bool]) {
        let (row, gains) = (&self.rows[self.tests[tie]], &mut self.gains[..]);
        self.full[tie] = 0;
        self.entries_waiting -= row.len();
        for column in row.iter().map(|&column| column as usize) {
            if !is_covered[column] {
                is_covered[column] = true;
                let size = self.sizes[column].cast_signed();
                self.holders[column].iter().for_each(|&test| gains[test as usize] -= size);
            }
            if gains[tie] == 0 {
                break;
            }
        }
    }

    fn best_of(&self, block: usize) -> Key {
        let (gains, scales) =
            (&self.gains.as_chunks::<BLOCK>().0[block], &self.scales.as_chunks::<BLOCK>().0[block]);
        let scaled: [f32; BLOCK] = std::array::from_fn(|at| gains[at] as f32 * scales[at]);
        let higher = |one: f32, other: f32| if other > one { other } else { one };
        let lanes = scaled.as_chunks::<8>().0.iter().fold([0.0; 8], |lanes, eight| {
            std::array::from_fn(|lane| higher(lanes[lane], eight[lane]))
        });
        let highest = lanes.into_iter().fold(0.0, higher);
        let place = |(at, gain): (u8, f32)| if gain < highest { u8::MAX } else { at };
        let first = (0..).zip(scaled).map(place).min().unwrap_or(0);
        Key::new(highest, block * BLOCK + usize::from(first) % BLOCK)
    }
}
