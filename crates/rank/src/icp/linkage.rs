//! Agglomerative clustering by Hamming distance with average linkage.
//!
//! It follows chains of nearest neighbours, which takes O(n²) time. There is no table of all pairs:
//! only a cluster that is on the chain or has merged keeps its distances, as a sum for each test.

use failfirst_core::Profile;
use rayon::prelude::*;

use crate::Options;
use crate::overlap::Overlaps;

/// Of a larger suite, a sample of so many tests is clustered, and the others join the nearest.
const MOST_CLUSTERED: usize = 15_000;

type Merge = (f64, usize, usize);

/// The tests, or a sample of them; for each, the leaf that names its cluster, of at most `clusters`; and
/// the merges that are left, from the lowest.
fn cut(
    profile: &Profile,
    clusters: usize,
    options: &Options,
) -> (Vec<usize>, Vec<usize>, Vec<Merge>) {
    let mut tests = options.shuffled(profile.tests(), 1);
    tests.truncate(MOST_CLUSTERED);
    tests.sort_unstable();
    let mut merges = Forest::new(Overlaps::new(profile, &tests)).merge_all();
    // A merge is never lower than those of its parts, and was made after them.
    merges.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut parents: Vec<usize> = (0..tests.len()).collect();
    for (_, kept, absorbed) in merges.drain(..tests.len().saturating_sub(clusters)) {
        parents[absorbed] = kept;
    }
    let up = |&node: &usize| Some(parents[node]).filter(|&parent| parent != node);
    let roots = (0..tests.len())
        .map(|leaf| std::iter::successors(Some(leaf), up).last().unwrap_or(leaf))
        .collect();
    (tests, roots, merges)
}

/// Labels the tests, or a sample of them, with at most `clusters` numbers.
pub(super) fn cluster_a_sample(
    profile: &Profile,
    clusters: usize,
    options: &Options,
    labels: &mut [Option<u32>],
) {
    let (tests, roots, _) = cut(profile, clusters, options);
    tests.into_iter().zip(roots).for_each(|(test, root)| labels[test] = Some(root as u32));
}

/// How the clusters would go on merging.
#[derive(Clone, Debug)]
pub struct Tree {
    /// A test of each, and its size among those that were clustered.
    pub leaves: Vec<(usize, usize)>,
    /// From the lowest: the distance, the leaf that stays and the one that joins it.
    pub merges: Vec<(f64, usize, usize)>,
}

impl Tree {
    /// That of the clusters which `icp` makes with no earlier ones.
    pub fn new(profile: &Profile, options: &Options) -> Self {
        let (tests, mut roots, merges) =
            cut(profile, options.icp.clusters.map_or(super::CLUSTERS, usize::from), options);
        roots.sort_unstable();
        let clusters: Vec<&[usize]> = roots.chunk_by(PartialEq::eq).collect();
        let number = |leaf: usize| clusters.partition_point(|cluster| cluster[0] < leaf);
        Self {
            leaves: clusters.iter().map(|cluster| (tests[cluster[0]], cluster.len())).collect(),
            merges: merges
                .into_iter()
                .map(|(distance, kept, absorbed)| (distance, number(kept), number(absorbed)))
                .collect(),
        }
    }
}

/// Gives each test without a label that of the cluster which is nearest on average.
pub(super) fn complete(profile: &Profile, labels: &[Option<u32>]) -> Vec<u32> {
    let mut clusters = std::collections::BTreeMap::<u32, Vec<usize>>::new();
    for (test, label) in labels.iter().enumerate() {
        if let Some(label) = label {
            clusters.entry(*label).or_default().push(test);
        }
    }
    let mut nearest: Vec<(f64, u32)> =
        labels.iter().map(|label| label.map_or((f64::MAX, 0), |label| (f64::MIN, label))).collect();
    for (&label, members) in clusters.iter().filter(|_| labels.contains(&None)) {
        let holders = profile.rows.column_sizes_among(members.iter().copied(), profile.classes());
        let count = members.len() as f64;
        let all_sizes: f64 =
            members.iter().map(|&test| f64::from(profile.size_of(&profile.rows[test]))).sum();
        nearest.par_iter_mut().enumerate().filter(|(test, _)| labels[*test].is_none()).for_each(
            |(test, nearest)| {
                let change = |&class: &u32| {
                    f64::from(profile.sizes[class as usize])
                        * (count - 2.0 * f64::from(holders[class as usize]))
                };
                let distance =
                    (all_sizes + profile.rows[test].iter().map(change).sum::<f64>()) / count;
                if distance < nearest.0 {
                    *nearest = (distance, label);
                }
            },
        );
    }
    nearest.into_iter().map(|(_, label)| label).collect()
}

/// A cluster goes by the number of one of its tests.
struct Forest<'a> {
    overlaps: Overlaps<'a>,
    members: Vec<Vec<usize>>,
    /// For a cluster, the sum of its members' distances to each test; empty until it is needed.
    sums: Vec<Vec<f64>>,
    /// The clusters of one test, ascending, and the larger ones.
    single: Vec<usize>,
    merged: Vec<usize>,
    shared: Vec<u32>,
}

impl<'a> Forest<'a> {
    fn new(overlaps: Overlaps<'a>) -> Self {
        let count = overlaps.sizes.len();
        Self {
            overlaps,
            members: (0..count).map(|test| vec![test]).collect(),
            sums: vec![Vec::new(); count],
            single: (0..count).collect(),
            merged: Vec::new(),
            shared: Vec::new(),
        }
    }

    /// Every merge as its distance, the cluster that goes on, and the one that ends.
    fn merge_all(mut self) -> Vec<(f64, usize, usize)> {
        let (mut merges, mut chain) = (Vec::new(), Vec::<usize>::new());
        while self.single.len() + self.merged.len() > 1 {
            if chain.is_empty() {
                chain.extend(self.merged.last().or(self.single.first()));
            }
            let (top, previous) =
                (chain[chain.len() - 1], chain.len().checked_sub(2).map(|place| chain[place]));
            self.measure(top);
            let (distance, nearest) = self.nearest(top);
            // On a tie the chain turns back, or it could go round for ever.
            if let Some(previous) =
                previous.filter(|&previous| self.distance(top, previous) <= distance)
            {
                chain.truncate(chain.len() - 2);
                let (kept, absorbed) = self.merge(top, previous);
                merges.push((distance, kept, absorbed));
            } else {
                chain.push(nearest);
            }
        }
        merges
    }

    fn measure(&mut self, test: usize) {
        if self.sums[test].is_empty() {
            self.overlaps.of(test, &mut self.shared);
            let sizes = &self.overlaps.sizes;
            self.sums[test] = sizes
                .iter()
                .zip(&self.shared)
                .map(|(other, shared)| f64::from((sizes[test] + other - 2 * shared).cast_signed()))
                .collect();
        }
    }

    /// Between two clusters that both have their sums. The sums are whole numbers, so it is the same
    /// from either side.
    fn distance(&self, one: usize, other: usize) -> f64 {
        let (small, large) = if self.members[one].len() < self.members[other].len() {
            (one, other)
        } else {
            (other, one)
        };
        let sum: f64 = self.members[small].iter().map(|&test| self.sums[large][test]).sum();
        sum / (self.members[small].len() * self.members[large].len()) as f64
    }

    fn nearest(&self, cluster: usize) -> (f64, usize) {
        let nearer = |best: (f64, usize), next: (f64, usize)| {
            if next.0 < best.0 && next.1 != cluster { next } else { best }
        };
        let sums = &self.sums[cluster];
        let (sum, test) = self
            .single
            .iter()
            .map(|&test| (sums[test], test))
            .fold((f64::INFINITY, cluster), nearer);
        let others = self
            .merged
            .iter()
            .filter(|&&other| other != cluster)
            .map(|&other| (self.distance(cluster, other), other));
        others.fold((sum / self.members[cluster].len() as f64, test), nearer)
    }

    fn merge(&mut self, one: usize, other: usize) -> (usize, usize) {
        let (kept, absorbed) = if self.members[one].len() < self.members[other].len() {
            (other, one)
        } else {
            (one, other)
        };
        for cluster in [kept, absorbed] {
            match self.single.binary_search(&cluster) {
                Ok(place) => _ = self.single.remove(place),
                Err(_) => self.merged.retain(|&merged| merged != cluster),
            }
        }
        self.merged.push(kept);
        let (members, sums) =
            (std::mem::take(&mut self.members[absorbed]), std::mem::take(&mut self.sums[absorbed]));
        self.members[kept].extend(members);
        self.sums[kept].iter_mut().zip(sums).for_each(|(sum, more)| *sum += more);
        (kept, absorbed)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::samples::{any_profile, config};

    fn mean_distance(profile: &Profile, one: &[usize], other: &[usize]) -> f64 {
        let only_in = |one: usize, other: usize| {
            profile.size_of(
                &profile.rows[one]
                    .iter()
                    .copied()
                    .filter(|class| !profile.rows[other].contains(class))
                    .collect::<Vec<_>>(),
            )
        };
        let sum: u32 = one
            .iter()
            .flat_map(|&one| {
                other.iter().map(move |&other| only_in(one, other) + only_in(other, one))
            })
            .sum();
        f64::from(sum) / (one.len() * other.len()) as f64
    }

    proptest! {
        #![proptest_config(config())]
        /// Ties allow several trees, so this checks that each merge is one that the plain method could make.
        #[test]
        fn every_merge_joins_two_nearest_clusters(profile in any_profile(1..16, 70)) {
            let tests: Vec<usize> = (0..profile.tests()).collect();
            let mut clusters: Vec<Vec<usize>> = tests.iter().map(|&test| vec![test]).collect();
            for (height, kept, absorbed) in Forest::new(Overlaps::new(&profile, &tests)).merge_all() {
                prop_assert!((mean_distance(&profile, &clusters[kept], &clusters[absorbed]) - height).abs() < 1e-9);
                for other in (0..tests.len()).filter(|&other| other != kept && other != absorbed && !clusters[other].is_empty()) {
                    prop_assert!([kept, absorbed].iter().all(|&end| mean_distance(&profile, &clusters[end], &clusters[other]) >= height - 1e-9));
                }
                let members = std::mem::take(&mut clusters[absorbed]);
                clusters[kept].extend(members);
            }
        }

        #[test]
        fn a_new_test_joins_the_nearest_cluster(profile in any_profile(5..6, 30)) {
            let label = complete(&profile, &[Some(7), Some(7), Some(3), Some(3), None])[4];
            let [seven, three] = [[0, 1], [2, 3]].map(|members| mean_distance(&profile, &members, &[4]));
            prop_assert_eq!(label, if seven < three { 7 } else { 3 });
        }
    }
}
