use std::cmp::Reverse;

use failfirst_core::{Profile, Role, Suite};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::{Method, Technique, avm};
use crate::{Lack, Options, Ranking};

/// How many entries of the matrix the proof may go through.
const WORK: u64 = 300_000_000;
/// No proof is tried for an order with more useful tests, and none would succeed.
const DEEPEST: usize = 500;
/// How many sets of revealed faults to remember.
const MOST_REMEMBERED: usize = 4_000_000;

/// The order with the highest APFD for known faults, which is min-sum set cover.
///
/// **Definition.** Branch and bound from the result of `avm`. If the work runs out, the best order
/// found comes with a bound on the best possible.
pub(super) const OPTIMAL: Technique = Technique {
    name: "optimal",
    summary: "The order that reveals the faults soonest, proved where it can be",
    is_random: false,
    method: Method::Matrix(Role::Faults, rank),
};

fn rank(profile: &Profile, _: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let start = avm::search(profile, None, &Options::seeded(options.seed));
    let total: u64 = profile.sizes.iter().copied().map(u64::from).sum();
    if total == 0 {
        return Ok(Ranking::of_order(start));
    }
    let mut proof = Proof::new(profile);
    let useful: Vec<usize> = options
        .ties(profile.tests())
        .into_iter()
        .filter(|&test| !profile.rows[test].is_empty())
        .collect();
    let bound = proof.follow(&start, &useful, total);
    let proved = bound == proof.lowest
        || proof.best.len() <= DEEPEST && proof.extend(&useful, Node::root(total));

    let apfd = |sum: u64| 1.0 - (sum as f64 / total as f64 - 0.5) / profile.tests() as f64;
    let (found, highest) = (apfd(proof.lowest), apfd(if proved { proof.lowest } else { bound }));
    let note = if proved {
        format!("APFD {found:.6}, proved optimal")
    } else {
        format!("APFD {found:.6}, not proved optimal; no order exceeds {highest:.6}")
    };
    let first: foldhash::HashSet<usize> = proof.best.iter().copied().collect();
    let order = proof
        .best
        .into_iter()
        .chain(start.into_iter().filter(|test| !first.contains(test)))
        .collect();
    Ok(Ranking { bound: Some((highest, proved)), notes: vec![note], ..Ranking::of_order(order) })
}

/// The sum of the faults' positions is also the sum, over the places, of the faults not yet revealed.
struct Proof<'a> {
    profile: &'a Profile,
    /// The size of each class of faults, or 0 once the path has revealed it.
    left: Vec<u32>,
    path: Vec<usize>,
    /// The useful tests of the best order so far, and its sum.
    best: Vec<usize>,
    lowest: u64,
    /// The lowest sum with which each set of faults has been revealed.
    seen: HashMap<u128, u64>,
    work: u64,
}

#[derive(Clone, Copy)]
struct Node {
    unrevealed: u64,
    sum: u64,
    /// The gain and the number of the path's last test.
    last: (u32, usize),
    /// A hash of the revealed faults.
    key: u128,
}

impl Node {
    fn root(faults: u64) -> Self {
        Self { unrevealed: faults, sum: 0, last: (u32::MAX, 0), key: 0 }
    }
}

/// What is still unrevealed before each further place, at least, given all gains in descending order.
fn floors(unrevealed: u64, gains: impl Iterator<Item = u32>) -> impl Iterator<Item = u64> {
    gains
        .scan(unrevealed, |left, gain| {
            Some(std::mem::replace(left, left.saturating_sub(gain.into())))
        })
        .take_while(|&left| left > 0)
}

impl<'a> Proof<'a> {
    fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            left: profile.sizes.clone(),
            path: Vec::new(),
            best: Vec::new(),
            lowest: 0,
            seen: HashMap::default(),
            work: WORK,
        }
    }

    /// The tests that would reveal something, each with how much, the most first.
    fn gains(&self, tests: &[usize]) -> Vec<(u32, usize)> {
        let gain = |&test: &usize| {
            (self.profile.rows[test].iter().map(|&fault| self.left[fault as usize]).sum(), test)
        };
        let mut gains: Vec<(u32, usize)> =
            tests.iter().map(gain).filter(|&(gain, _)| gain > 0).collect();
        gains.sort_by_key(|&(gain, _)| Reverse(gain));
        gains
    }

    /// Takes `order` as the best so far, and returns a lower bound on any order's sum: no k tests
    /// reveal more than a start of this order does, plus the k largest gains after it.
    fn follow(&mut self, order: &[usize], tests: &[usize], total: u64) -> u64 {
        let (mut unrevealed, mut least, mut next_look) = (total, Vec::<u64>::new(), 0);
        for (place, &test) in order.iter().enumerate() {
            if unrevealed == 0 {
                break;
            } else if place == next_look {
                let floors: Vec<u64> =
                    floors(unrevealed, self.gains(tests).into_iter().map(|(gain, _)| gain))
                        .collect();
                least.resize(least.len().max(floors.len()), 0);
                least.iter_mut().zip(floors).for_each(|(least, floor)| *least = floor.max(*least));
                next_look += 1 + place / 4;
            }
            self.lowest += unrevealed;
            self.best.push(test);
            unrevealed -= self.profile.rows[test]
                .iter()
                .map(|&fault| u64::from(std::mem::take(&mut self.left[fault as usize])))
                .sum::<u64>();
        }
        self.left.clone_from(&self.profile.sizes);
        least.into_iter().sum()
    }

    /// Tries every way to go on from the path. Returns `false` if the work ran out.
    fn extend(&mut self, tests: &[usize], node: Node) -> bool {
        if node.unrevealed == 0 {
            if node.sum < self.lowest {
                (self.lowest, self.best) = (node.sum, self.path.clone());
            }
            return true;
        }
        // An equal sum must go on: the rule for ties below may have cut the other path short.
        if self.seen.get(&node.key).is_some_and(|&sum| sum < node.sum) {
            return true;
        } else if self.seen.len() < MOST_REMEMBERED {
            self.seen.insert(node.key, node.sum);
        }
        let entries: usize = tests.iter().map(|&test| 16 + self.profile.rows[test].len()).sum();
        let Some(work) =
            self.work.checked_sub(entries as u64).filter(|_| self.path.len() < 2 * DEEPEST)
        else {
            return false;
        };
        self.work = work;
        let gains = self.gains(tests);
        let tests: Vec<usize> = gains.iter().map(|&(_, test)| test).collect();
        // In a best order gains never rise, or a swap would be better; equal ones can go by number.
        for &(gain, test) in gains
            .iter()
            .filter(|&&(gain, test)| (gain, Reverse(test)) < (node.last.0, Reverse(node.last.1)))
        {
            let capped = gains.iter().map(|&(other, _)| other.min(gain));
            if node.sum + floors(node.unrevealed, capped).sum::<u64>() >= self.lowest {
                break;
            }
            let revealed: Vec<u32> = self.profile.rows[test]
                .iter()
                .copied()
                .filter(|&fault| self.left[fault as usize] > 0)
                .collect();
            let key =
                revealed.iter().fold(node.key, |key, fault| key ^ xxh3_128(&fault.to_le_bytes()));
            revealed.iter().for_each(|&fault| self.left[fault as usize] = 0);
            self.path.push(test);
            let next = Node {
                unrevealed: node.unrevealed - u64::from(gain),
                sum: node.sum + node.unrevealed,
                last: (gain, test),
                key,
            };
            if !self.extend(&tests, next) {
                return false;
            }
            self.path.pop();
            revealed
                .iter()
                .for_each(|&fault| self.left[fault as usize] = self.profile.sizes[fault as usize]);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::samples::{any_profile, config};

    proptest! {
        #![proptest_config(config())]
        /// In use the proof starts from a nearly optimal order, which would hide a branch cut wrongly.
        #[test]
        fn the_proof_reaches_one_sum_from_any_start_and_the_bound_lies_below(profile in any_profile(2..9, 14)) {
            let tests: Vec<usize> = (0..profile.tests()).collect();
            let total = profile.sizes.iter().copied().map(u64::from).sum();
            let prove = |start: Vec<usize>| {
                let mut proof = Proof::new(&profile);
                let bound = proof.follow(&start, &tests, total);
                assert!(proof.extend(&tests, Node::root(total)) && bound <= proof.lowest);
                proof.lowest
            };
            let options = Options { evaluations: Some(2000), ..Options::default() };
            prop_assert_eq!(prove(tests.clone()), prove(avm::search(&profile, None, &options)));
        }
    }
}
