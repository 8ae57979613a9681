use failfirst_core::{Profile, Role};
use multiversion::multiversion;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{Method, Technique};
use crate::overlap::Overlaps;
use crate::{Lack, MOST_TESTS_PAIRED, Options, Ranking};

/// Adaptive random ordering by the Jaccard distance, `1 − ∩/∪`.
///
/// **Definition.** The first test is drawn at random. Then candidates are drawn until one adds no
/// element to the others, and the one that is farthest from its nearest ordered test goes next.
///
/// **Complexity.** O(n²) time and O(n) space beside the matrix.
pub(super) const ART_JACCARD: Technique = Technique {
    name: "art-jaccard",
    summary: "Of random candidates, the one least like the tests before it",
    is_random: true,
    method: Method::Matrix(Role::Coverage, |profile, _, options| {
        rank(profile, options, Distance::Jaccard)
    }),
};

/// [`ART_JACCARD`] by the Manhattan distance, the size of the symmetric difference.
pub(super) const ART_MANHATTAN: Technique = Technique {
    name: "art-manhattan",
    summary: "The same, by the number of elements in which tests differ",
    is_random: true,
    method: Method::Matrix(Role::Coverage, |profile, _, options| {
        rank(profile, options, Distance::Manhattan)
    }),
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Distance {
    Jaccard,
    Manhattan,
}

fn rank(profile: &Profile, options: &Options, distance: Distance) -> Result<Ranking, Lack> {
    let most_tests = options.max_tests.unwrap_or(MOST_TESTS_PAIRED);
    if profile.tests() > most_tests {
        return Err(Lack::TooManyTests(most_tests));
    }
    let mut draw = Draw {
        profile,
        options,
        random: options.random(1),
        last_drawn: vec![0; profile.classes()],
        number: 0,
    };
    let mut waiting: Vec<usize> = (0..profile.tests()).collect();
    let mut nearest = vec![f32::INFINITY; waiting.len()];
    let (mut order, mut shared) = (Vec::new(), Vec::new());
    while !waiting.is_empty() {
        // Distances to ordered tests are of no use, so the index is made anew as they pile up.
        let tests = std::mem::take(&mut waiting);
        let overlaps = Overlaps::new(profile, &tests);
        let mut left: Vec<usize> = (0..tests.len()).collect();
        for _ in 0..(tests.len() / 4).max(64).min(tests.len()) {
            let drawn = draw.candidates(&mut left, &tests);
            let farther = |best: usize, next: usize| {
                if nearest[left[next]] > nearest[left[best]] { next } else { best }
            };
            let chosen = left.swap_remove((0..drawn).fold(0, farther));
            order.push(tests[chosen]);
            overlaps.of(chosen, &mut shared);
            come_nearer(distance, overlaps.sizes[chosen], &overlaps.sizes, &shared, &mut nearest);
        }
        (waiting, nearest) = left.into_iter().map(|test| (tests[test], nearest[test])).unzip();
    }
    Ok(Ranking::of_order(order))
}

struct Draw<'a> {
    profile: &'a Profile,
    options: &'a Options,
    random: ChaCha8Rng,
    /// For each class, the number of the last draw in which a candidate had it.
    last_drawn: Vec<u32>,
    number: u32,
}

impl Draw<'_> {
    /// Brings candidates to the front of `left`, which indexes `tests`, and returns how many.
    fn candidates(&mut self, left: &mut [usize], tests: &[usize]) -> usize {
        self.number += 1;
        let most = self.options.candidates.map_or(left.len(), |count| left.len().min(count.get()));
        for drawn in 0..most {
            left.swap(drawn, self.random.random_range(drawn..left.len()));
            if self.options.candidates.is_none() {
                let is_new = |&class: &u32| {
                    std::mem::replace(&mut self.last_drawn[class as usize], self.number)
                        != self.number
                };
                let adds = self.profile.rows[tests[left[drawn]]]
                    .iter()
                    .map(is_new)
                    .fold(false, |any, new| any | new);
                if !adds && drawn > 0 {
                    return drawn;
                }
            }
        }
        most
    }
}

/// Lowers each test's distance to its nearest ordered test, given what it shares with the latest.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn come_nearer(distance: Distance, size: u32, sizes: &[u32], shared: &[u32], nearest: &mut [f32]) {
    for ((nearest, &other), &shared) in nearest.iter_mut().zip(sizes).zip(shared) {
        // Only signed numbers become floats in one instruction.
        let (union, differing) =
            ((size + other - shared).cast_signed(), (size + other - 2 * shared).cast_signed());
        let new = if distance == Distance::Jaccard {
            differing as f32 / union.max(1) as f32
        } else {
            differing as f32
        };
        *nearest = if new < *nearest { new } else { *nearest };
    }
}
