//! A priority queue for numbers that never exceed the last one taken.
//!
//! They wait unsorted in buckets by their leading bits, and a bucket is sorted only when its turn
//! comes. That is several times quicker than one large heap.

use std::collections::{BTreeMap, BinaryHeap};

#[derive(Default)]
pub(super) struct FallingQueue {
    buckets: BTreeMap<u16, Vec<u64>>,
    /// The bucket whose turn it is: its name, its numbers ascending, and those that came since.
    open: Option<u16>,
    sorted: Vec<u64>,
    late: BinaryHeap<u64>,
}

fn bucket(number: u64) -> u16 {
    (number >> 48) as u16
}

impl FallingQueue {
    #[inline]
    pub(super) fn push(&mut self, number: u64) {
        if self.open.is_some_and(|open| bucket(number) >= open) {
            self.late.push(number);
        } else {
            self.buckets.entry(bucket(number)).or_default().push(number);
        }
    }

    /// The highest number, if it is above `floor`.
    pub(super) fn peek_above(&mut self, floor: u64) -> Option<u64> {
        if self.sorted.is_empty() && self.late.is_empty() {
            let (name, numbers) = self
                .buckets
                .last_entry()
                .filter(|next| *next.key() >= bucket(floor))?
                .remove_entry();
            (self.open, self.sorted) = (Some(name), numbers);
            self.sorted.sort_unstable();
        }
        self.sorted.last().max(self.late.peek()).copied().filter(|&highest| highest > floor)
    }

    /// Takes the highest number, if it is above `floor`.
    pub(super) fn pop_above(&mut self, floor: u64) -> Option<u64> {
        let highest = self.peek_above(floor)?;
        self.sorted.pop_if(|last| *last == highest).or_else(|| self.late.pop())
    }
}
