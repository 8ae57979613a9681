//! What can be asked of a technique, and what it may lack.

use std::num::NonZero;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{fuzzy, icp};

/// The most tests that a technique which compares every pair takes, unless told otherwise. So many
/// take minutes.
pub const MOST_TESTS_PAIRED: usize = 250_000;

/// The settings of all techniques; each reads its own.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Breaks ties by a shuffle, and seeds whatever is random.
    pub seed: Option<u64>,
    /// ART: draw this many candidates, and not as many as add coverage.
    pub candidates: Option<NonZero<usize>>,
    /// ART: in place of [`MOST_TESTS_PAIRED`].
    pub max_tests: Option<usize>,
    /// AVM: start from a shuffle, as the paper does, and not from `fep-additional`.
    pub start_at_random: bool,
    /// AVM and random search: aim for APFDc, and not APFD.
    pub weigh_costs: bool,
    /// Searches: how many moves, shuffles or children to try.
    pub evaluations: Option<u64>,
    /// Combinations: the most tests that exercise a suspicious one.
    pub max_failures: Option<NonZero<usize>>,
    /// Clustering.
    pub icp: icp::Settings,
    /// Fuzzy inference: in place of the default system.
    pub fuzzy: Option<fuzzy::System>,
}

impl Options {
    /// The defaults, with this seed.
    pub fn seeded(seed: Option<u64>) -> Self {
        Self { seed, ..Self::default() }
    }

    /// One of many independent streams, the same on every machine.
    pub(crate) fn random(&self, stream: u64) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed.unwrap_or(0));
        random.set_stream(stream);
        random
    }

    /// A uniform shuffle of `0..count`.
    pub(crate) fn shuffled(&self, count: usize, stream: u64) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        rand::seq::SliceRandom::shuffle(&mut order[..], &mut self.random(stream));
        order
    }

    /// The order in which tests win ties.
    pub(crate) fn ties(&self, count: usize) -> Vec<usize> {
        if self.seed.is_some() { self.shuffled(count, 0) } else { (0..count).collect() }
    }
}

/// Why a technique cannot order a suite.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lack {
    /// It has no coverage.
    #[error(
        "needs to know what each test covers\nhelp: pass --coverage FILE; to keep it in the store, pass it to `failfirst record`"
    )]
    Coverage,
    /// It has no faults.
    #[error(
        "needs to know which faults each test reveals\nhelp: pass --faults FILE; to keep it in the store, pass it to `failfirst record`"
    )]
    Faults,
    /// Its tests are not those of a model.
    #[error("orders the tests of a model\nhelp: pass --model FILE")]
    Model,
    /// It has more tests than this.
    #[error(
        "compares every pair of tests, and takes at most {0}\nhelp: raise the limit with --max-tests"
    )]
    TooManyTests(usize),
    /// No test of it has been timed.
    #[error(
        "needs to know how long the tests take\nhelp: run or record them once, or give a share such as 25%"
    )]
    Durations,
    /// Its history is too short for a confidence.
    #[error(
        "needs {needed} whole runs with a failure, and the history has {known}\nhelp: ask for a lower confidence, or use --budget"
    )]
    FailingRuns {
        /// How many it has.
        known: usize,
        /// How many it would take.
        needed: usize,
    },
    /// It has no column for this input of the fuzzy rules.
    #[error(
        "has rules on `{0}`, and there is no such column\nhelp: pass a sheet that has it as --tests, or change [fuzzy] in failfirst.toml"
    )]
    Column(String),
    /// Its prerequisites would have to run again more often than this.
    #[error(
        "would run prerequisites again over {0} times\nhelp: look for a long chain of tests that use each other up"
    )]
    TooManyReruns(usize),
}
