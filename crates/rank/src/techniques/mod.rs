//! The registry of techniques. Help, `replay` and the shared tests all read it.

#![expect(clippy::unnecessary_wraps, reason = "every technique has the same signature")]

mod additional;
mod art;
mod auto;
mod avm;
mod combinations;
mod duration;
mod fixed_weights;
mod hybrid;
mod optimal;
mod original;
mod random;
mod random_search;
mod recent_failures;
mod stoop;
mod total;

pub use auto::AUTO;
use failfirst_core::words::counted;
use failfirst_core::{Profile, Role, Suite, Walk};
pub use original::ORIGINAL;

use crate::{Lack, Options, Ranking};

/// Every technique, the default first.
pub const TECHNIQUES: &[Technique] = &[
    AUTO,
    recent_failures::RECENT_FAILURES,
    duration::FASTEST,
    duration::SLOWEST,
    random::RANDOM,
    ORIGINAL,
    crate::fuzzy::FUZZY,
    total::TOTAL,
    additional::ADDITIONAL,
    art::ART_JACCARD,
    art::ART_MANHATTAN,
    stoop::STOOP,
    fixed_weights::FIXED_WEIGHTS,
    hybrid::HYBRID,
    combinations::COMBINATIONS,
    crate::icp::ICP,
    total::FEP_TOTAL,
    additional::FEP_ADDITIONAL,
    random_search::RANDOM_SEARCH,
    avm::AVM,
    optimal::OPTIMAL,
];

/// A way to order a suite.
#[derive(Clone, Copy, Debug)]
pub struct Technique {
    /// What users type after `--by`.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Whether its order depends on the seed beyond the breaking of ties.
    pub is_random: bool,
    pub(crate) method: Method,
}

/// What a technique works from, and how.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    /// Any suite. The second function gives the reasons for one test's place.
    Suite(
        fn(&Suite<'_>, &Options) -> Result<Ranking, Lack>,
        fn(&Suite<'_>, &Ranking, usize) -> Vec<String>,
    ),
    /// A suite with a matrix in this role.
    Matrix(Role, fn(&Profile, &Suite<'_>, &Options) -> Result<Ranking, Lack>),
    /// The tests of a model, whose coverage is their transitions.
    Model(fn(&[Walk], &Suite<'_>, &Options) -> Result<Ranking, Lack>),
}

impl Technique {
    /// The technique with this name.
    pub fn named(name: &str) -> Option<Self> {
        TECHNIQUES.iter().copied().find(|technique| technique.name == name)
    }

    /// The matrix that it cannot do without, if any.
    pub fn needs(&self) -> Option<Role> {
        match self.method {
            Method::Suite(..) => None,
            Method::Matrix(role, _) => Some(role),
            Method::Model(_) => Some(Role::Coverage),
        }
    }

    /// Whether a matrix could change its order.
    pub fn reads_matrices(&self) -> bool {
        self.needs().is_some() || self.name == AUTO.name
    }

    /// Orders a suite. The same suite and options always give the same ranking.
    pub fn rank(&self, suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
        match self.method {
            Method::Suite(rank, _) => rank(suite, options),
            Method::Matrix(role, rank) => rank(required(suite, role)?, suite, options),
            Method::Model(rank) => rank(suite.walks.ok_or(Lack::Model)?, suite, options),
        }
    }

    /// A function from a test's position in the suite to why it stands where it does, the
    /// weightiest reason first.
    pub fn reasons<'a>(
        &self,
        suite: &'a Suite<'a>,
        ranking: &'a Ranking,
    ) -> impl Fn(usize) -> Vec<String> + use<'a> {
        let method = self.method;
        let roles = [Role::Coverage, Role::Faults]
            .into_iter()
            .filter(|&role| self.needs().map_or(self.reads_matrices(), |needed| needed == role));
        let tallies: Vec<_> = roles
            .filter_map(|role| {
                suite.profile(role).map(|profile| (role, profile, firsts(profile, &ranking.order)))
            })
            .collect();
        move |test| {
            let cluster = ranking.clusters.get(test).map(|cluster| {
                format!("is in cluster {}, counting from the most urgent", cluster + 1)
            });
            let tallies = tallies.iter().map(|(role, profile, firsts)| {
                let (verb, noun) = if *role == Role::Faults {
                    ("reveals", "fault")
                } else {
                    ("covers", "element")
                };
                let is_bound = profile.unsure.binary_search(&test).is_ok();
                format!(
                    "{}{verb} {}, {} of them first",
                    if is_bound { "as far as is known, " } else { "" },
                    counted(profile.size_of(&profile.rows[test]) as usize, noun),
                    firsts[test]
                )
            });
            let own = if let Method::Suite(_, reasons) = method {
                reasons(suite, ranking, test)
            } else {
                Vec::new()
            };
            cluster.into_iter().chain(tallies).chain(own).collect()
        }
    }
}

pub(crate) fn required<'a>(suite: &Suite<'a>, role: Role) -> Result<&'a Profile, Lack> {
    suite.profile(role).ok_or(if role == Role::Faults { Lack::Faults } else { Lack::Coverage })
}

/// How many elements each test is the first to have.
fn firsts(profile: &Profile, order: &[usize]) -> Vec<u32> {
    let (mut left, mut firsts) = (profile.sizes.clone(), vec![0; order.len()]);
    for &test in order {
        firsts[test] =
            profile.rows[test].iter().map(|&class| std::mem::take(&mut left[class as usize])).sum();
    }
    firsts
}
