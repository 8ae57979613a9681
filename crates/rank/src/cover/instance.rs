//! A set-cover problem, and the reductions that keep its optimum.

use failfirst_core::Rows;
use rayon::prelude::*;

/// Sets that cover elements, at a cost each. Every element is in some set.
#[derive(Clone, Debug)]
pub(super) struct Instance {
    /// Each set's elements and each element's sets, ascending.
    pub(super) sets: Rows,
    pub(super) elements: Rows,
    pub(super) costs: Vec<f64>,
    /// Each set's number in the instance that this one was first cut from.
    pub(super) ids: Vec<usize>,
    /// A number of which every cost is a multiple, or 0.
    grain: f64,
}

/// What rounding may do to a sum of costs, as a share of it.
const ROUNDING: f64 = 1e-9;

impl Instance {
    pub(super) fn new(elements: Rows, costs: Vec<f64>) -> Self {
        let divides = |grain: &f64| {
            costs.iter().all(|cost| (cost - (cost / grain).round() * grain).abs() <= cost * 1e-13)
        };
        let grain = [1.0, 0.1, 0.01, 0.001].into_iter().find(divides).unwrap_or(0.0);
        Self {
            sets: elements.transposed(costs.len()),
            elements,
            ids: (0..costs.len()).collect(),
            costs,
            grain,
        }
    }

    pub(super) fn cost_of(&self, sets: &[usize]) -> f64 {
        sets.iter().fold(0.0, |sum, &set| sum + self.costs[set])
    }

    /// The least that a cover can cost, given a bound.
    pub(super) fn rounded_up(&self, bound: f64) -> f64 {
        if self.grain > 0.0 {
            (bound * (1.0 - ROUNDING) / self.grain).ceil().max(0.0) * self.grain
        } else {
            bound
        }
    }

    /// Whether a bound leaves room for a cover that is cheaper than `cost`.
    pub(super) fn could_beat(&self, bound: f64, cost: f64) -> bool {
        self.rounded_up(bound) < cost * (1.0 - ROUNDING)
    }

    /// The same, with its sets as their own ids.
    pub(super) fn renumbered(self) -> Self {
        Self { ids: (0..self.costs.len()).collect(), ..self }
    }

    /// With only these sets and elements, and no set that is left empty. `None` if an element is
    /// left in no set.
    pub(super) fn only(&self, keep_set: &[bool], keep_element: &[bool]) -> Option<Self> {
        let mut count = 0;
        let number = |&keep: &bool| {
            count += u32::from(keep);
            keep.then(|| count - 1)
        };
        let numbers: Vec<Option<u32>> = keep_element.iter().map(number).collect();
        let (mut sets, mut kept) = (Rows::default(), Vec::new());
        for set in (0..self.sets.len()).filter(|&set| keep_set[set]) {
            let mut elements =
                self.sets[set].iter().filter_map(|&element| numbers[element as usize]).peekable();
            if elements.peek().is_some() {
                sets.push(elements);
                kept.push(set);
            }
        }
        let part = self.of_sets(sets, count as usize, &kept);
        let is_feasible = part.elements.iter().all(|sets| !sets.is_empty());
        is_feasible.then_some(part)
    }

    fn of_sets(&self, sets: Rows, elements: usize, kept: &[usize]) -> Self {
        let (costs, ids) = kept.iter().map(|&set| (self.costs[set], self.ids[set])).unzip();
        Self { elements: sets.transposed(elements), sets, costs, ids, grain: self.grain }
    }

    /// The elements that these sets leave uncovered.
    pub(super) fn left_by(&self, sets: &[usize]) -> Vec<bool> {
        let mut left = vec![true; self.elements.len()];
        sets.iter()
            .flat_map(|&set| &self.sets[set])
            .for_each(|&element| left[element as usize] = false);
        left
    }

    /// What is left to decide, and the ids of the sets that some cheapest cover has.
    ///
    /// A set is taken if it is free, or alone in having an element. An element is dropped if covering
    /// another always covers it, and a set if one that is no dearer has all its elements.
    pub(super) fn reduced(mut self) -> (Self, Vec<usize>) {
        let mut taken = Vec::new();
        let (mut step, mut idle_steps) = (0, 0);
        while idle_steps < 3 {
            let (mut keep_set, mut keep_element) =
                (vec![true; self.sets.len()], vec![true; self.elements.len()]);
            match step % 3 {
                0 => {
                    let is_needed = |&set: &usize| {
                        self.sets[set].iter().any(|&element| {
                            self.costs[set] <= 0.0 || self.elements[element as usize].len() == 1
                        })
                    };
                    let needed: Vec<usize> = (0..self.sets.len()).filter(is_needed).collect();
                    taken.extend(needed.iter().map(|&set| self.ids[set]));
                    keep_element = self.left_by(&needed);
                }
                1 => {
                    let nesting = Nesting::new(&self.elements, &self.sets);
                    let implied_by = |element| {
                        nesting
                            .supersets(element)
                            .filter(|&other| {
                                other > element
                                    || self.elements[other].len() > self.elements[element].len()
                            })
                            .collect::<Vec<_>>()
                    };
                    for some in (0..self.elements.len()).collect::<Vec<_>>().chunks(1024) {
                        // What a dropped element implies, the one that implied it does too.
                        let implied: Vec<usize> = some
                            .par_iter()
                            .filter(|&&element| keep_element[element])
                            .flat_map_iter(|&element| implied_by(element))
                            .collect();
                        implied.into_iter().for_each(|element| keep_element[element] = false);
                    }
                }
                _ => {
                    let nesting = Nesting::new(&self.sets, &self.elements);
                    let merit = |set: usize| {
                        (-self.costs[set], self.sets[set].len(), std::cmp::Reverse(set))
                    };
                    let is_unbeaten = |set| {
                        !self.sets[set].is_empty()
                            && !nesting.supersets(set).any(|other| merit(other) > merit(set))
                    };
                    keep_set = (0..self.sets.len())
                        .into_par_iter()
                        .with_min_len(256)
                        .map(is_unbeaten)
                        .collect();
                }
            }
            let shrinks = keep_set.contains(&false) || keep_element.contains(&false);
            idle_steps = if shrinks { 0 } else { idle_steps + 1 };
            step += 1;
            self = shrinks.then(|| self.only(&keep_set, &keep_element)).flatten().unwrap_or(self);
        }
        (self, taken)
    }

    /// The parts that share no set and no element.
    pub(super) fn parts(&self) -> Vec<Self> {
        let (mut is_reached, mut numbers) =
            (vec![false; self.sets.len()], vec![None; self.elements.len()]);
        let mut parts = Vec::new();
        for first in 0..self.sets.len() {
            if std::mem::replace(&mut is_reached[first], true) {
                continue;
            }
            let (mut sets, mut elements, mut next) = (vec![first], Vec::new(), 0);
            while let Some(&set) = sets.get(next) {
                for &element in self.sets[set]
                    .iter()
                    .filter(|&&element| numbers[element as usize].replace(0).is_none())
                {
                    elements.push(element as usize);
                    let others =
                        self.elements[element as usize].iter().map(|&other| other as usize);
                    sets.extend(
                        others.filter(|&other| !std::mem::replace(&mut is_reached[other], true)),
                    );
                }
                next += 1;
            }
            sets.sort_unstable();
            elements.sort_unstable();
            elements.iter().zip(0..).for_each(|(&element, number)| numbers[element] = Some(number));
            let rows = sets
                .iter()
                .map(|&set| self.sets[set].iter().filter_map(|&element| numbers[element as usize]))
                .collect();
            parts.push(self.of_sets(rows, elements.len(), &sets));
        }
        parts
    }

    /// Removes from a cover the sets that it does not need, the dearest first.
    pub(super) fn drop_redundant(&self, cover: &mut Vec<usize>) {
        let mut times = self.sets.column_sizes_among(cover.iter().copied(), self.elements.len());
        cover.sort_by(|&one, &other| {
            self.costs[other].total_cmp(&self.costs[one]).then(other.cmp(&one))
        });
        cover.retain(|&set| {
            let is_needed = self.sets[set].iter().any(|&element| times[element as usize] == 1);
            self.sets[set]
                .iter()
                .filter(|_| !is_needed)
                .for_each(|&element| times[element as usize] -= 1);
            is_needed
        });
    }
}

/// Finds the rows that hold all of another.
struct Nesting<'a> {
    rows: &'a Rows,
    columns: &'a Rows,
    /// A bit for each item of a row, which rules out most others at a glance.
    signatures: Vec<u128>,
}

impl<'a> Nesting<'a> {
    fn new(rows: &'a Rows, columns: &'a Rows) -> Self {
        let signature = |row: &[u32]| {
            row.iter().fold(0, |bits, item| bits | 1 << (item.wrapping_mul(0x9e37_79b9) >> 25))
        };
        Self { rows, columns, signatures: rows.iter().map(signature).collect() }
    }

    fn supersets(&self, row: usize) -> impl Iterator<Item = usize> {
        let (items, signature) = (&self.rows[row], self.signatures[row]);
        let rarest = items
            .iter()
            .map(|&item| &self.columns[item as usize])
            .min_by_key(|column| column.len());
        rarest.unwrap_or_default().iter().map(|&other| other as usize).filter(move |&other| {
            signature & !self.signatures[other] == 0
                && other != row
                && items.len() <= self.rows[other].len()
                && items.iter().all(|item| self.rows[other].binary_search(item).is_ok())
        })
    }
}
