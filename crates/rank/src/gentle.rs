//! Turns a ranking into an order that real suites survive.
//!
//! Tests share fixtures and, whether their authors know it or not, state. So only a few strong
//! suspects leave their file; the rest moves by whole files with their inner order kept.

use std::ops::Range;

use failfirst_core::forecast::OVERHEAD_SECONDS;
use failfirst_core::{Hold, Layout, Plan, Suite};
use foldhash::HashMap;

use crate::Ranking;
use crate::makespan::start_long_blocks_in_time;

/// The most tests that run singly, ahead of their files.
pub const HEAD_LIMIT: usize = 20;
/// How many times more suspect than its usual neighbour a test must be to run singly.
const STANDS_OUT: f32 = 3.0;

/// The most flaky tests among them, apart from those that run the changed code.
const FLAKY_IN_HEAD: usize = 2;

/// Tests that move together.
pub(crate) struct Block {
    pub(crate) tests: Vec<usize>,
    pub(crate) seconds: f64,
    /// The longest stretch that cannot be shared between workers.
    pub(crate) longest: f64,
    stage: u32,
    /// The mean score of its tests, weighed by their time. For `auto` that is the block's chance
    /// of failure per second.
    score: f32,
}

struct Planner<'a> {
    ranking: &'a Ranking,
    layout: &'a Layout,
    seconds: Vec<f32>,
}

/// The order in which to run the wanted tests: a head of strong suspects, then whole groups by their pooled score.
///
/// Nothing crosses a pinned test or a declared stage, and a ranking without preferences changes
/// nothing. Takes O(n log n) time.
pub fn gentle_order(
    suite: &Suite<'_>,
    ranking: &Ranking,
    layout: &Layout,
    is_wanted: &dyn Fn(usize) -> bool,
) -> Plan {
    let count = suite.tests.len();
    if ranking.scores.windows(2).all(|pair| pair[0].total_cmp(&pair[1]).is_eq()) {
        return Plan::unmoved(count, is_wanted);
    }
    let seconds = match &ranking.forecast {
        Some(forecast) => forecast.seconds.clone(),
        None => suite.usual_seconds().iter().map(|seconds| seconds + OVERHEAD_SECONDS).collect(),
    };
    let planner = Planner { ranking, layout, seconds };
    let sections = planner.sections();
    let is_noise = |test: usize| {
        suite.history.summary(suite.tests[test]).is_flaky() && !ranking.aimed.contains(&test)
    };
    let (mut head, mut flaky) = (planner.suspects(&sections), 0);
    head.retain(|&test| is_wanted(test));
    head.retain(|&test| {
        flaky += usize::from(is_noise(test));
        flaky <= FLAKY_IN_HEAD || !is_noise(test)
    });
    head.truncate(HEAD_LIMIT);
    let mut order = Vec::with_capacity(count);
    for section in sections {
        order.extend(head.iter().filter(|test| section.contains(test)));
        let mut blocks =
            planner.blocks(section.filter(|test| is_wanted(*test) && !head.contains(test)));
        if !blocks.iter().any(|block| layout.seats[block.tests[0]].hold == Hold::Pinned) {
            blocks.sort_by(|one, other| {
                one.stage.cmp(&other.stage).then(other.score.total_cmp(&one.score))
            });
            let last_stage = blocks.last().map(|block| block.stage);
            let last =
                blocks.split_off(blocks.partition_point(|block| Some(block.stage) < last_stage));
            blocks.extend(start_long_blocks_in_time(last, layout.workers));
        }
        order.extend(blocks.into_iter().flat_map(|block| block.tests));
    }
    Plan { order, head }
}

impl Planner<'_> {
    /// The stretches of the suite that no test may leave. A pinned group is one of its own.
    fn sections(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let together = self.layout.seats.chunk_by(|one, next| {
            let pinned = one.hold == Hold::Pinned || next.hold == Hold::Pinned;
            if pinned {
                (one.group, one.stage, one.hold) == (next.group, next.stage, next.hold)
            } else {
                one.stage == next.stage || !self.layout.stages_are_declared
            }
        });
        let range = |seats: &[_]| {
            start += seats.len();
            start - seats.len()..start
        };
        together.map(range).collect()
    }

    /// One block for each group in each stage, in the order of their first tests.
    fn blocks(&self, tests: impl Iterator<Item = usize>) -> Vec<Block> {
        let mut numbers = HashMap::default();
        let mut members: Vec<Vec<usize>> = Vec::new();
        for test in tests {
            let seat = self.layout.seats[test];
            let number = *numbers.entry((seat.stage, seat.group)).or_insert(members.len());
            members.resize_with(members.len().max(number + 1), Vec::new);
            members[number].push(test);
        }
        members.into_iter().map(|tests| self.block(tests)).collect()
    }

    fn block(&self, tests: Vec<usize>) -> Block {
        let times = tests.iter().map(|&test| f64::from(self.seconds[test]));
        let seconds: f64 = times.clone().sum();
        let scores = tests.iter().map(|&test| self.ranking.scores[test]);
        let pooled: f64 = times.clone().zip(scores).map(|(time, score)| time * score).sum();
        Block {
            seconds,
            longest: if self.layout.groups_are_serial {
                seconds
            } else {
                times.fold(0.0, f64::max)
            },
            stage: self.layout.seats[tests[0]].stage,
            score: (pooled / seconds) as f32,
            tests,
        }
    }

    /// The tests that are suspected far more than their neighbours, and that are a better start
    /// than any group with no such test; and those that are aimed at the change. In order.
    fn suspects(&self, sections: &[Range<usize>]) -> Vec<usize> {
        let Ranking { suspicion, scores, order, aimed, .. } = self.ranking;
        let mut in_head = vec![false; order.len()];
        for section in sections {
            let mut suspects: Vec<usize> = Vec::new();
            let mut bar = f32::MIN;
            for block in self.blocks(section.clone().filter(|_| !suspicion.is_empty())) {
                let whole =
                    block.tests.iter().any(|&test| self.layout.seats[test].hold != Hold::Free);
                let usual =
                    lower_quartile(block.tests.iter().map(|&test| suspicion[test]).collect());
                let before = suspects.len();
                suspects.extend(
                    block
                        .tests
                        .iter()
                        .filter(|&&test| !whole && suspicion[test] > STANDS_OUT * usual),
                );
                if suspects.len() == before {
                    bar = bar.max(block.score);
                }
            }
            let is_free = |&&test: &&usize| {
                section.contains(&test) && self.layout.seats[test].hold == Hold::Free
            };
            let aimed: Vec<usize> = aimed.iter().filter(is_free).copied().collect();
            for test in suspects {
                in_head[test] = scores[test] as f32 > bar;
            }
            aimed.into_iter().for_each(|test| in_head[test] = true);
        }
        order.iter().copied().filter(|&test| in_head[test]).collect()
    }
}

fn lower_quartile(mut values: Vec<f32>) -> f32 {
    let quartile = (values.len() - 1) / 4;
    *values.select_nth_unstable_by(quartile, f32::total_cmp).1
}
