//! Keeps a parallel run from ending on one long test while the other workers idle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::gentle::Block;

/// The share of the run's time that workers may idle at its end.
const IDLE_SHARE: f64 = 0.01;

/// Moves each block just early enough that the other workers have work until it ends.
///
/// Builds the order from its end: the next place goes to the least urgent block that the work
/// already placed can keep company, or else to the one that needs least.
pub(crate) fn start_long_blocks_in_time(blocks: Vec<Block>, workers: usize) -> Vec<Block> {
    if workers < 2 {
        return blocks;
    }
    let company = |block: &Block| block.longest * (workers - 1) as f64;
    let mut waiting: Vec<usize> = (0..blocks.len()).collect();
    waiting.sort_by(|&one, &other| company(&blocks[other]).total_cmp(&company(&blocks[one])));
    let mut placed_seconds = IDLE_SHARE * blocks.iter().map(|block| block.seconds).sum::<f64>();
    let mut ready = BinaryHeap::new();
    let mut places = vec![0; blocks.len()];
    for place in 0..blocks.len() {
        while let Some(block) = waiting
            .pop_if(|&mut block| company(&blocks[block]) <= placed_seconds || ready.is_empty())
        {
            ready.push(block);
        }
        if let Some(block) = ready.pop() {
            placed_seconds += blocks[block].seconds;
            places[block] = place;
        }
    }
    let mut placed: Vec<_> = places.into_iter().zip(blocks).collect();
    placed.sort_by_key(|&(place, _)| Reverse(place));
    placed.into_iter().map(|(_, block)| block).collect()
}
