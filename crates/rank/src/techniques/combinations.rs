use failfirst_core::{Profile, Role, Suite};

use super::{Method, Technique};
use crate::combinations::{Combinations, search};
use crate::{Lack, Options, Ranking};

/// First a test for each suspicious combination, from those that one test exercises upwards; then
/// the rest at random. Of a combination's tests, the one with most combinations left is taken.
pub(super) const COMBINATIONS: Technique = Technique {
    name: "combinations",
    summary: "Tests that alone, or with few others, cover elements together",
    is_random: true,
    method: Method::Matrix(Role::Coverage, rank),
};

fn rank(profile: &Profile, _: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let Combinations { tests_of, most_tests } = search(profile, options);
    let mut suspicious: Vec<&[u32]> =
        tests_of.iter().filter(|tests| tests.len() <= most_tests).collect();
    suspicious.sort_by_key(|tests| tests.len());
    let exercised = suspicious
        .iter()
        .map(|tests| tests.iter().copied())
        .collect::<failfirst_core::Rows>()
        .transposed(profile.tests());
    let mut left: Vec<usize> = exercised.iter().map(<[u32]>::len).collect();
    let (mut is_met, mut is_ordered) =
        (vec![false; suspicious.len()], vec![false; profile.tests()]);

    let mut order = Vec::new();
    let mut first = 0;
    for alike in suspicious.chunk_by(|one, next| one.len() == next.len()) {
        let mut chosen = Vec::new();
        for (combination, tests) in (first..).zip(alike) {
            let best = tests.iter().rev().map(|&test| test as usize).max_by_key(|&test| left[test]);
            let Some(test) = best.filter(|_| !is_met[combination]) else { continue };
            for &met in exercised[test]
                .iter()
                .filter(|&&met| !std::mem::replace(&mut is_met[met as usize], true))
            {
                suspicious[met as usize].iter().for_each(|&other| left[other as usize] -= 1);
            }
            is_ordered[test] = true;
            chosen.push(test);
        }
        chosen.sort_by_key(|&test| std::cmp::Reverse(exercised[test].len()));
        order.extend(chosen);
        first += alike.len();
    }
    order
        .extend(options.shuffled(profile.tests(), 0).into_iter().filter(|&test| !is_ordered[test]));
    Ok(Ranking::of_order(order))
}
