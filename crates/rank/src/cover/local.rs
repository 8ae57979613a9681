//! Row-weighting local search: elements that stay uncovered grow heavier, until covering them pays.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Effort;
use super::bound::Relaxation;
use super::instance::Instance;
use crate::Options;

/// How many of each element's most promising sets the first lane keeps, and the others.
const CORE_SETS: [usize; 2] = [5, 12];
/// A bound is weak if the best cover costs this many times as much.
const WEAK_BOUND: f64 = 1.5;
/// How many chosen sets are looked at to remove one.
const MOST_LOOKED_AT: usize = 100;

/// A cover that is no dearer than `start`.
pub(super) fn improve(
    relaxation: &Relaxation<'_>,
    start: &[usize],
    lane: u64,
    mut effort: Effort<'_>,
    options: &Options,
) -> Vec<usize> {
    // Good covers are made of sets with low reduced costs, and few sets make for quick steps.
    let instance = relaxation.instance;
    let mut in_core = vec![false; instance.sets.len()];
    let kept = CORE_SETS[usize::from(lane > 0)];
    for sets in instance.elements.iter() {
        let mut sets = sets.to_vec();
        sets.sort_by(|&one, &other| {
            relaxation.reduced_costs[one as usize]
                .total_cmp(&relaxation.reduced_costs[other as usize])
        });
        sets.into_iter().take(kept).for_each(|set| in_core[set as usize] = true);
    }
    // Where the bound is weak, reduced costs say little, and only the first lane goes by them.
    if lane > 0 && instance.cost_of(start) > WEAK_BOUND * relaxation.bound() {
        in_core.fill(true);
    }
    start.iter().for_each(|&set| in_core[set] = true);
    let Some(core) =
        instance.clone().renumbered().only(&in_core, &vec![true; instance.elements.len()])
    else {
        return start.to_vec();
    };

    let mut search = Search::new(&core, options.random(lane + 1));
    start.iter().filter_map(|set| core.ids.binary_search(set).ok()).for_each(|set| search.add(set));
    let (mut best, mut lowest) = (start.to_vec(), instance.cost_of(start));
    let bound = relaxation.bound();
    while instance.could_beat(bound, lowest) && effort.spend(std::mem::take(&mut search.work)) {
        for _ in 0..64 {
            if search.uncovered.is_empty() && instance.could_beat(search.cost, lowest) {
                best = search.chosen.iter().map(|&set| core.ids[set]).collect();
                lowest = instance.cost_of(&best);
                search.cost = lowest;
            }
            search.step(lowest);
        }
    }
    instance.drop_redundant(&mut best);
    best
}

#[derive(Clone, Copy)]
struct Set {
    /// The weight that it would cover if added or, if it is chosen, would uncover if removed.
    score: i64,
    per_cost: f32,
    /// Whether an element of it has changed sides since it was removed; if not, adding it is a step back.
    may_return: bool,
    changed_at: u64,
}

#[derive(Clone, Copy)]
struct Element {
    weight: i64,
    /// How many chosen sets have it, and their numbers combined by xor, which names a sole one.
    times: u32,
    coverers: u32,
    /// Its place in [`Search::uncovered`].
    place: u32,
}

struct Search<'a> {
    instance: &'a Instance,
    sets: Vec<Set>,
    elements: Vec<Element>,
    chosen: Vec<usize>,
    uncovered: Vec<u32>,
    cost: f64,
    now: u64,
    work: usize,
    random: ChaCha8Rng,
}

impl<'a> Search<'a> {
    fn new(instance: &'a Instance, random: ChaCha8Rng) -> Self {
        let set = |(elements, per_cost): (&[u32], f32)| Set {
            score: elements.len().cast_signed() as i64,
            per_cost,
            may_return: true,
            changed_at: 0,
        };
        let uncovered: Vec<u32> = (0..instance.elements.len() as u32).collect();
        Self {
            sets: instance
                .sets
                .iter()
                .zip(crate::greedy::per_cost(&instance.costs))
                .map(set)
                .collect(),
            elements: uncovered
                .iter()
                .map(|&place| Element { weight: 1, times: 0, coverers: 0, place })
                .collect(),
            chosen: Vec::new(),
            cost: 0.0,
            now: 0,
            work: 0,
            instance,
            uncovered,
            random,
        }
    }

    /// Covers one element, then removes sets until the cost is below `ceiling`.
    fn step(&mut self, ceiling: f64) {
        self.now += 1;
        let mut added = None;
        if !self.uncovered.is_empty() {
            let element = self.uncovered[self.random.random_range(0..self.uncovered.len())];
            let sets = self.instance.elements[element as usize].iter().map(|&set| set as usize);
            added = sets.max_by_key(|&set| {
                (self.sets[set].may_return, self.worth(set), !self.sets[set].changed_at)
            });
            added.into_iter().for_each(|set| self.add(set));
        }
        while !self.chosen.is_empty() && !self.instance.could_beat(self.cost, ceiling) {
            let place = self.least_missed(added);
            self.remove(place);
        }
        for &element in &self.uncovered {
            self.elements[element as usize].weight += 1;
            self.work += 2 + self.instance.elements[element as usize].len();
            self.instance.elements[element as usize]
                .iter()
                .for_each(|&set| self.sets[set as usize].score += 1);
        }
    }

    /// A set's score for its cost, as a number that sorts alike.
    fn worth(&self, set: usize) -> u32 {
        (self.sets[set].score as f32 * self.sets[set].per_cost).to_bits()
    }

    /// The place of the chosen set to remove. Of many, a stretch is looked at, which is quicker and
    /// adds variety.
    fn least_missed(&mut self, spared: Option<usize>) -> usize {
        let count = self.chosen.len();
        let looked_at = count.min(MOST_LOOKED_AT);
        let first = self.random.random_range(0..count);
        self.work += 2 * looked_at;
        let places = (first..count).chain(0..first).take(looked_at);
        let key = |place: usize| {
            let set = self.chosen[place];
            u128::from(Some(set) == spared) << 96
                | u128::from(self.worth(set)) << 64
                | u128::from(self.sets[set].changed_at)
        };
        places.min_by_key(|&place| key(place)).unwrap_or(first)
    }

    fn add(&mut self, set: usize) {
        self.chosen.push(set);
        self.cost += self.instance.costs[set];
        self.flip(set, true);
    }

    fn remove(&mut self, place: usize) {
        let set = self.chosen.swap_remove(place);
        self.cost -= self.instance.costs[set];
        self.flip(set, false);
    }

    fn flip(&mut self, set: usize, adds: bool) {
        let (score, sign) = (self.sets[set].score, if adds { -1 } else { 1 });
        self.work += 3 * self.instance.sets[set].len();
        for &number in &self.instance.sets[set] {
            let element = &mut self.elements[number as usize];
            let others = if adds { element.coverers } else { element.coverers ^ set as u32 };
            let other_times = if adds { element.times } else { element.times - 1 };
            (element.coverers, element.times) =
                (element.coverers ^ set as u32, other_times + u32::from(adds));
            let (change, place) = (sign * element.weight, element.place as usize);
            if other_times == 1 {
                self.sets[others as usize].score += change;
            } else if other_times == 0 {
                if adds {
                    self.uncovered.swap_remove(place);
                    self.uncovered
                        .get(place)
                        .into_iter()
                        .for_each(|&moved| self.elements[moved as usize].place = place as u32);
                } else {
                    element.place = self.uncovered.len() as u32;
                    self.uncovered.push(number);
                }
                self.work += self.instance.elements[number as usize].len();
                for &neighbour in &self.instance.elements[number as usize] {
                    let neighbour = &mut self.sets[neighbour as usize];
                    (neighbour.score, neighbour.may_return) = (neighbour.score + change, true);
                }
            }
        }
        // What it would gain is what it would lose.
        self.sets[set] = Set { score, may_return: adds, changed_at: self.now, ..self.sets[set] };
    }
}
