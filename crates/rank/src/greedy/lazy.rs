//! Greedy rounds that work out a gain only when they must.
//!
//! A test's gain can only fall as others are chosen, so its last known gain is a bound. Only the
//! test with the highest bound is ever looked at again.

use foldhash::{HashMap, HashMapExt};

use super::queue::FallingQueue;
use super::{Greedy, Key};

/// A weight below this counts as none, before it reaches the slow subnormal floats.
const NEGLIGIBLE: f32 = 1e-30;

pub(super) struct Lazy<'a> {
    greedy: &'a Greedy<'a>,
    tests: &'a [usize],
    /// Each waiting test's key at the start of a round, ascending.
    fresh: Vec<Key>,
    /// For each place in `tests`, the next with the same row and no higher scale. Such a twin cannot
    /// be chosen first, and is not looked at until then.
    twins: Vec<Option<usize>>,
    /// For each column, how many tests have it and are not yet ordered.
    waiting: Vec<u32>,
    /// How many columns of some worth have such a test.
    open_columns: usize,
    worth: Vec<f32>,
    entries_waiting: usize,
    is_ordered: Vec<bool>,
}

impl<'a> Lazy<'a> {
    pub(super) fn new(greedy: &'a Greedy<'a>, tests: &'a [usize]) -> Self {
        let count = || greedy.rows.column_sizes_among(tests.iter().copied(), greedy.weights.len());
        let sort = || Self::keys_and_twins(greedy, tests);
        let ((keys, twins), waiting) =
            if tests.len() < 1000 { (sort(), count()) } else { rayon::join(sort, count) };
        let open_columns = waiting
            .iter()
            .zip(&greedy.weights)
            .filter(|&(&tests, &weight)| tests > 0 && weight > 0.0)
            .count();
        let entries_waiting = waiting.iter().map(|&tests| tests as usize).sum();
        Self {
            greedy,
            tests,
            fresh: keys,
            twins,
            waiting,
            open_columns,
            worth: greedy.weights.clone(),
            entries_waiting,
            is_ordered: vec![false; tests.len()],
        }
    }

    fn keys_and_twins(greedy: &Greedy<'_>, tests: &[usize]) -> (Vec<Key>, Vec<Option<usize>>) {
        let mut keys: Vec<Key> =
            tests.iter().enumerate().map(|(tie, &test)| greedy.fresh_key(test, tie)).collect();
        keys.retain(|key| key.is_gain());
        keys.sort_unstable();
        let (mut twins, mut is_behind) = (vec![None; tests.len()], vec![false; tests.len()]);
        let mut best_of_row = HashMap::<&[u32], usize>::with_capacity(keys.len());
        for key in &keys {
            twins[key.tie()] = best_of_row.insert(&greedy.rows[tests[key.tie()]], key.tie());
        }
        twins.iter().flatten().for_each(|&twin| is_behind[twin] = true);
        keys.retain(|key| !is_behind[key.tie()]);
        (keys, twins)
    }

    pub(super) fn is_done(&self) -> bool {
        self.fresh.is_empty()
    }

    /// Chooses until nothing adds anything. Returns whether another round like it should follow.
    pub(super) fn round(&mut self, order: &mut Vec<usize>) -> bool {
        let Greedy { rows, weights, counted, .. } = self.greedy;
        let (first, mut worthy_columns, mut entries_asked) = (order.len(), self.open_columns, 0);
        // Tests whose keys have fallen, and the starting keys of all that were taken from `fresh`.
        let (mut fallen, mut taken) = (FallingQueue::default(), Vec::new());
        while worthy_columns > 0 {
            let next_fresh = |fresh: &[Key]| fresh.last().map_or(0, |key| key.0);
            let bound = fallen.pop_above(next_fresh(&self.fresh)).map(Key);
            let Some(bound) = bound.or_else(|| self.fresh.pop().inspect(|&key| taken.push(key)))
            else {
                break;
            };
            let key = self.present_key(bound.tie());
            entries_asked += rows[self.tests[key.tie()]].len();
            if !key.is_gain() {
                continue;
            }
            if key < bound
                && (key.0 < next_fresh(&self.fresh) || fallen.peek_above(key.0).is_some())
            {
                fallen.push(key.0);
                continue;
            }
            self.is_ordered[key.tie()] = true;
            order.push(self.tests[key.tie()]);
            worthy_columns -= self.choose(key.tie());
            if let Some(twin) = self.twins[key.tie()] {
                taken.push(self.greedy.fresh_key(self.tests[twin], twin));
                fallen.push(self.present_key(twin).0);
            }
        }
        if entries_asked > weights.len() {
            self.worth.copy_from_slice(weights);
        } else {
            for &column in order[first..].iter().flat_map(|&test| &rows[test]) {
                self.worth[column as usize] = weights[column as usize];
            }
        }
        taken.retain(|key| !self.is_ordered[key.tie()]);
        // Only a twin can belong below the keys that were never taken.
        let lowest = taken
            .iter()
            .min()
            .map_or(self.fresh.len(), |lowest| self.fresh.partition_point(|key| key < lowest));
        self.fresh.extend(taken.into_iter().rev());
        self.fresh[lowest..].sort();
        let suits_tally =
            counted.is_some() && entries_asked > weights.len().max(self.entries_waiting / 2);
        !(self.is_done() || suits_tally)
    }

    fn present_key(&self, tie: usize) -> Key {
        self.greedy.key(self.tests[tie], tie, &self.worth)
    }

    /// Orders a test. Returns how many columns that leaves with no worth or no waiting test.
    fn choose(&mut self, tie: usize) -> usize {
        let test = self.tests[tie];
        self.entries_waiting -= self.greedy.rows[test].len();
        let mut spent = 0;
        for column in self.greedy.rows[test].iter().map(|&column| column as usize) {
            self.waiting[column] -= 1;
            let is_closed = self.waiting[column] == 0;
            self.open_columns -= usize::from(is_closed && self.greedy.weights[column] > 0.0);
            if self.worth[column] <= 0.0 {
                continue;
            }
            let after = self.worth[column] * self.greedy.keeps;
            self.worth[column] = if after < NEGLIGIBLE { 0.0 } else { after };
            spent += usize::from(is_closed || after < NEGLIGIBLE);
        }
        spent
    }
}
