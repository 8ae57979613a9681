//! Incremental clustering with the analytic hierarchy process.
//!
//! Tests are clustered by what they cover. A judge compares the clusters in pairs, by one test of
//! each, and the order takes the next test of each cluster in turn, from the most urgent.

mod ahp;
mod linkage;

use std::num::NonZero;

pub use ahp::{Comparisons, MOST_INCONSISTENCY};
use failfirst_core::{Profile, Role, Suite};
pub use linkage::Tree;
use rand::RngExt;

use crate::greedy::Greedy;
use crate::techniques::{Method, required};
use crate::{Lack, Options, Ranking, Technique};

/// So many make 91 pairs, under the 100 that a person compares consistently.
const CLUSTERS: usize = 14;

pub(crate) const ICP: Technique = Technique {
    name: "icp",
    summary: "In turn from clusters of like tests, which a judge puts in order",
    is_random: false,
    method: Method::Matrix(Role::Coverage, rank),
};

/// Who compares the clusters.
#[derive(Clone, Debug, Default)]
pub enum Judge {
    /// No one: the test that covers more is preferred.
    #[default]
    Coverage,
    /// A simulated expert, who knows how many faults each test reveals.
    Expert {
        /// How often the expert answers at random.
        error_rate: f64,
    },
    /// A person, whose answers are `(test, strength, test)` for the clusters of those tests. A later
    /// answer replaces an earlier one.
    Answers(Vec<(usize, f64, usize)>),
}

/// The settings of `icp`.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How many clusters to make.
    pub clusters: Option<NonZero<usize>>,
    /// The cluster of each test that has one from before. The others join these.
    pub known_clusters: Vec<Option<u32>>,
    /// Who compares them.
    pub judge: Judge,
    /// How many times as much the judge counts as coverage does. With none, the judge alone counts.
    pub preference: Option<f64>,
}

/// A suite's clusters.
#[derive(Debug)]
pub struct Clusters {
    /// Each one's tests, ordered by `additional`. The first represents it.
    pub members: Vec<Vec<usize>>,
    /// Each test's cluster.
    pub of_test: Vec<usize>,
}

impl Clusters {
    /// Clusters the tests, or completes the clusters that are known.
    pub fn new(profile: &Profile, options: &Options) -> Self {
        let mut labels = options.icp.known_clusters.clone();
        labels.resize(profile.tests(), None);
        if labels.iter().all(Option::is_none) {
            linkage::cluster_a_sample(
                profile,
                options.icp.clusters.map_or(CLUSTERS, usize::from),
                options,
                &mut labels,
            );
        }
        let mut numbers = foldhash::HashMap::default();
        let number = |label| {
            let next = numbers.len();
            *numbers.entry(label).or_insert(next)
        };
        let of_test: Vec<usize> =
            linkage::complete(profile, &labels).into_iter().map(number).collect();
        let mut members = vec![Vec::new(); numbers.len()];
        for test in options.ties(profile.tests()) {
            members[of_test[test]].push(test);
        }
        let greedy = Greedy::counting(profile);
        Self { members: members.iter().map(|tests| greedy.order(tests)).collect(), of_test }
    }

    /// Every pair of clusters, the lower first.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let count = self.members.len();
        (0..count).flat_map(move |one| (one + 1..count).map(move |other| (one, other)))
    }

    /// The comparisons by how many elements the representatives have in a profile.
    pub fn compared_by(&self, profile: &Profile) -> Comparisons {
        let size = |cluster: usize| profile.size_of(&profile.rows[self.members[cluster][0]]);
        let mut comparisons = Comparisons::new(self.members.len());
        for (one, other) in self.pairs() {
            comparisons.set(one, other, ahp::strength_of_counts(size(one), size(other)));
        }
        comparisons
    }

    /// The comparisons that `answers` make, with coverage for the rest, and the pairs that they leave out.
    pub fn judged(
        &self,
        answers: &[(usize, f64, usize)],
        coverage: &Profile,
    ) -> (Comparisons, Vec<(usize, usize)>) {
        let (mut comparisons, mut answered) =
            (self.compared_by(coverage), foldhash::HashSet::default());
        for &(one, strength, other) in answers {
            let (one, other) = (self.of_test[one], self.of_test[other]);
            comparisons.set(one, other, strength);
            answered.insert((one.min(other), one.max(other)));
        }
        (comparisons, self.pairs().filter(|pair| !answered.contains(pair)).collect())
    }

    /// The classes that most of a cluster's tests have and fewest of the others, the most telling first.
    pub fn hallmarks(&self, cluster: usize, profile: &Profile, count: usize) -> Vec<u32> {
        let members = &self.members[cluster];
        let inside = profile.rows.column_sizes_among(members.iter().copied(), profile.classes());
        let others = (profile.tests() - members.len()).max(1) as f64;
        let lead = |(&inside, all): (&u32, u32)| {
            f64::from(inside) / members.len() as f64 - f64::from(all - inside) / others
        };
        let mut leads: Vec<(f64, u32)> = inside
            .iter()
            .zip(profile.rows.column_sizes(profile.classes()))
            .map(lead)
            .zip(0..)
            .collect();
        leads.sort_by(|one, other| other.0.total_cmp(&one.0));
        leads
            .into_iter()
            .take(count)
            .filter(|&(lead, _)| lead > 0.0)
            .map(|(_, class)| class)
            .collect()
    }
}

fn rank(profile: &Profile, suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let expertise = matches!(options.icp.judge, Judge::Expert { .. })
        .then(|| required(suite, Role::Faults))
        .transpose()?;
    let clusters = Clusters::new(profile, options);
    let mut notes = Vec::new();
    let mut comparisons = clusters.compared_by(expertise.unwrap_or(profile));
    match &options.icp.judge {
        Judge::Coverage => {}
        Judge::Expert { error_rate } => {
            let mut random = options.random(2);
            for (one, other) in clusters.pairs() {
                if random.random_bool(*error_rate) {
                    comparisons.set(
                        one,
                        other,
                        ahp::SCALE[random.random_range(0..ahp::SCALE.len())],
                    );
                }
            }
        }
        Judge::Answers(answers) => {
            let unanswered;
            (comparisons, unanswered) = clusters.judged(answers, profile);
            if !unanswered.is_empty() {
                notes.push(format!(
                    "{} of {} pairs of clusters have no judgement, so coverage decides them",
                    unanswered.len(),
                    clusters.pairs().count()
                ));
            }
        }
    }
    let ratio = comparisons.consistency_ratio();
    if ratio > MOST_INCONSISTENCY && !matches!(options.icp.judge, Judge::Coverage) {
        let id = |cluster: usize| suite.catalog.id(suite.tests[clusters.members[cluster][0]]);
        let worst: Vec<String> = comparisons
            .most_inconsistent(3)
            .into_iter()
            .map(|(one, other)| format!("{} and {}", id(one), id(other)))
            .collect();
        notes.push(format!("the judgements contradict each other (consistency ratio {ratio:.2}, above {MOST_INCONSISTENCY}), most of all for {}", worst.join("; ")));
    }

    let mut priorities = comparisons.priorities();
    if let Some(preference) = options.icp.preference {
        priorities
            .iter_mut()
            .zip(clusters.compared_by(profile).priorities())
            .for_each(|(judged, covered)| *judged = *judged * preference + covered);
    }
    Ok(Ranking { notes, ..interleave(&clusters, priorities) })
}

fn interleave(clusters: &Clusters, priorities: Vec<f64>) -> Ranking {
    let urgent_first = Ranking::by_score(priorities, &Options::default()).order;
    let (mut turns, mut numbers) = (Vec::new(), vec![0; clusters.of_test.len()]);
    for (number, &cluster) in (0..).zip(&urgent_first) {
        for (round, &test) in clusters.members[cluster].iter().enumerate() {
            turns.push((round, number, test));
            numbers[test] = number;
        }
    }
    turns.sort_unstable();
    Ranking {
        clusters: numbers,
        ..Ranking::of_order(turns.into_iter().map(|(.., test)| test).collect())
    }
}
