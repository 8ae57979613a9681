//! Experiments: what each technique would have done on a history or on known faults, which weights fit
//! best, and the papers' studies.
//!
//! ```
//! use failfirst_core::forecast::Model;
//! use failfirst_core::{Catalog, Outcome, Run, TestResult};
//! use failfirst_lab::{Orders, Replay};
//! use failfirst_rank::{AUTO, Options};
//!
//! let tests = Catalog::from_iter(["steady", "broken"]);
//! let verdicts = tests.tests().zip([Outcome::Passed, Outcome::Failed]);
//! let results = verdicts.map(|(test, outcome)| TestResult::new(test, outcome, Some(1.0))).collect();
//! let run = Run { results, ..Run::default() };
//!
//! let mut replay = Replay::new(&tests, &[AUTO], Model::default(), Options::default());
//! assert_eq!(replay.step(&run, Orders::OfAllRuns)?, Some(vec![0, 1]));
//! assert_eq!(replay.step(&run, Orders::OfAllRuns)?, Some(vec![1, 0]));
//! # Ok::<(), failfirst_rank::Lack>(())
//! ```

mod analysis;
mod contest;
mod faults;
mod fit;
mod misses;
mod replay;
pub mod study;

pub use analysis::{Analysis, SIGNIFICANCE, Standing};
pub use contest::{Arena, Contest, Contestant, Entry, curve};
pub use faults::{FailureProfile, Faults};
pub use fit::fit_weights;
pub use misses::{Misses, misses};
pub use replay::{Novelty, Orders, Replay, Sample, mean};

/// The seed of one of several draws, from that of them all.
fn seed_of(seed: u64, draw: usize) -> u64 {
    seed.rotate_left(32) ^ draw as u64
}

/// Why an experiment cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trouble {
    /// The technique with this name cannot order the suite.
    #[error("{0} {1}")]
    Lack(String, failfirst_rank::Lack),
    /// No faults are known.
    #[error(
        "there are no faults to score the orders on\nhelp: pass --faults FILE, or plant some with --fail-rate 10%"
    )]
    NoFaults,
    /// The tests are not those of a model.
    #[error("failures of that kind are planted in the tests of a model\nhelp: pass --model FILE")]
    NoModel,
    /// There are none of the kind that is asked for.
    #[error("no test reveals a fault of that kind, so every score is undefined")]
    NothingFails,
    /// Those of the model with this name.
    #[error("{0} has too many paths, even of 15 steps")]
    TooManyPaths(String),
}
