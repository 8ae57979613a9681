use std::collections::{BTreeMap, VecDeque};

use failfirst_core::{Profile, Role, Suite, Walk};

use super::art::ART_JACCARD;
use super::{Method, Technique, fixed_weights, required};
use crate::{Lack, Options, Ranking};

/// Gets through each kind of test that other techniques leave till last, at the same pace.
///
/// **Definition.** The kinds are the longest and the shortest tests, those with the most and the fewest
/// branches or joins, and those that alone take some transition. The next test is of the kind of which
/// the least share has run, and of as many others as can be. Ties, and the tests of no kind, follow
/// `art-jaccard` and `fixed-weights` by turns.
///
/// **Complexity.** That of `art-jaccard`.
pub(super) const HYBRID: Technique = Technique {
    name: "hybrid",
    summary: "Of a model's tests, every extreme kind early, and then unlike and tangled ones by turns",
    is_random: true,
    method: Method::Model(rank),
};

const KINDS: usize = 7;

fn kinds(walks: &[Walk], profile: &Profile) -> Vec<[bool; KINDS]> {
    let measures = |walk: &Walk| [walk.steps.len(), walk.branches, walk.joins];
    let all = |measure: usize| walks.iter().map(move |walk| measures(walk)[measure]);
    let extremes = [0, 1, 2].map(|measure| [all(measure).min(), all(measure).max()]);
    let holders = profile.rows.column_sizes(profile.classes());
    let of_test = |(walk, row): (&Walk, &[u32])| {
        std::array::from_fn(|kind| match extremes.get(kind / 2) {
            Some(extremes) => extremes[kind % 2] == Some(measures(walk)[kind / 2]),
            None => row.iter().any(|&class| holders[class as usize] == 1),
        })
    };
    walks.iter().zip(profile.rows.iter()).map(of_test).collect()
}

fn rank(walks: &[Walk], suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let kinds = kinds(walks, required(suite, Role::Coverage)?);
    let by_turns = ART_JACCARD
        .rank(suite, options)?
        .order
        .into_iter()
        .zip(fixed_weights::rank(walks, options).order);
    // For each set of kinds, its tests with their turns.
    let (mut queues, mut is_queued) =
        (BTreeMap::<[bool; KINDS], VecDeque<(usize, usize)>>::new(), vec![false; walks.len()]);
    for (turn, test) in by_turns.flat_map(<[usize; 2]>::from).enumerate() {
        if !std::mem::replace(&mut is_queued[test], true) {
            queues.entry(kinds[test]).or_default().push_back((turn, test));
        }
    }
    let sizes: [f64; KINDS] =
        std::array::from_fn(|kind| kinds.iter().filter(|own| own[kind]).count() as f64);
    let (mut left, mut order) = (sizes, Vec::new());
    loop {
        let urgency = |(own, queue): (&[bool; KINDS], &VecDeque<(usize, usize)>)| {
            let shares = (0..KINDS).filter(|&kind| own[kind]).map(|kind| left[kind] / sizes[kind]);
            Some((
                [shares.clone().fold(0.0, f64::max), shares.sum(), -(queue.front()?.0 as f64)],
                *own,
            ))
        };
        let best = queues
            .iter()
            .filter_map(urgency)
            .reduce(|best, next| if next.0 > best.0 { next } else { best });
        let Some((_, test)) = best.and_then(|(_, own)| queues.get_mut(&own)?.pop_front()) else {
            return Ok(Ranking::of_order(order));
        };
        left.iter_mut()
            .zip(kinds[test])
            .for_each(|(left, is_of_kind)| *left -= f64::from(u8::from(is_of_kind)));
        order.push(test);
    }
}
