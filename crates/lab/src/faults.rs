//! The faults that orders are scored on.

use failfirst_core::{Catalog, Matrix, Profile, Rows, Runs, Suite, Walk};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Trouble;

/// A kind of test in a model's suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureProfile {
    /// By its steps.
    Longest,
    /// By its steps.
    Shortest,
    /// By the states with several ways out that it passes.
    MostBranches,
    /// By the same.
    FewestBranches,
    /// By the states with several ways in that it passes.
    MostJoins,
    /// By the same.
    FewestJoins,
    /// It is alone in taking some transition.
    Essential,
}

impl FailureProfile {
    /// Each, after its name.
    pub const ALL: [(&str, Self); 7] = [
        ("longest", Self::Longest),
        ("shortest", Self::Shortest),
        ("most-branches", Self::MostBranches),
        ("fewest-branches", Self::FewestBranches),
        ("most-joins", Self::MostJoins),
        ("fewest-joins", Self::FewestJoins),
        ("essential", Self::Essential),
    ];

    fn tests(self, walks: &[Walk], columns: &Rows) -> Vec<u32> {
        let measure = |walk: &Walk| match self {
            Self::Longest | Self::Shortest => walk.steps.len(),
            Self::MostBranches | Self::FewestBranches => walk.branches,
            _ => walk.joins,
        };
        let extreme = match self {
            Self::Longest | Self::MostBranches | Self::MostJoins => walks.iter().map(measure).max(),
            Self::Shortest | Self::FewestBranches | Self::FewestJoins => {
                walks.iter().map(measure).min()
            }
            Self::Essential => {
                let alone = columns.iter().filter(|tests| tests.len() == 1).map(|tests| tests[0]);
                return alone.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
            }
        };
        (0..)
            .zip(walks)
            .filter(|(_, walk)| Some(measure(walk)) == extreme)
            .map(|(test, _)| test)
            .collect()
    }
}

/// Where the faults come from. All but `Given` are drawn anew for each repeat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Faults {
    /// The suite's own.
    Given,
    /// Techniques see a half of those, and are scored on the other.
    Split,
    /// So many of those.
    Sample(usize),
    /// This share of the tests fail, each for a fault of its own.
    Rate(f64),
    /// One test of this kind fails.
    Profile(FailureProfile),
    /// Elements of the coverage are faulty, so that a share of the tests between these fails.
    OnElements(f64, f64),
    /// Each test fails as often as the sheet states.
    Stated,
}

/// Faults, each as the tests that reveal it and how many are alike in that.
pub(crate) type Columns = Vec<(Vec<u32>, u32)>;

pub(crate) struct Drawn {
    pub(crate) scored: Columns,
    /// Those that techniques see, if they are others.
    pub(crate) seen: Option<Columns>,
}

/// Draws faults for one suite.
pub(crate) struct Source<'a> {
    suite: &'a Suite<'a>,
    faults: Faults,
    /// Of the faults, or else of the coverage.
    columns: Rows,
    /// The class of each of its elements.
    elements: Vec<usize>,
    /// The tests that may be made to fail.
    candidates: Vec<u32>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(suite: &'a Suite<'a>, faults: Faults) -> Result<Self, Trouble> {
        let profile = match faults {
            Faults::Given | Faults::Split | Faults::Sample(_) => {
                Some(suite.faults.ok_or(Trouble::NoFaults)?)
            }
            Faults::Profile(_) | Faults::OnElements(..) => {
                Some(suite.coverage.ok_or(Trouble::NoModel)?)
            }
            Faults::Rate(_) | Faults::Stated => None,
        };
        let columns = profile.map_or_default(Profile::columns);
        let sizes = profile.into_iter().flat_map(|profile| profile.sizes.iter().enumerate());
        let elements =
            sizes.flat_map(|(class, &size)| std::iter::repeat_n(class, size as usize)).collect();
        let candidates = match faults {
            Faults::Profile(kind) => kind.tests(suite.walks.ok_or(Trouble::NoModel)?, &columns),
            _ => (0..suite.tests.len() as u32).collect(),
        };
        Ok(Self { suite, faults, columns, elements, candidates })
    }

    fn of_elements(&self, elements: &[usize]) -> Columns {
        let mut elements = elements.to_vec();
        elements.sort_unstable();
        elements
            .chunk_by(PartialEq::eq)
            .map(|alike| (self.columns[alike[0]].to_vec(), alike.len() as u32))
            .collect()
    }

    /// Takes elements until enough tests fail, passing over those with which too many would.
    fn on_elements(&self, elements: &[usize], least: f64, most: f64) -> Columns {
        let (mut failing, mut chosen) = (std::collections::BTreeSet::<u32>::new(), Vec::new());
        let share = |count: usize| count as f64 / self.suite.tests.len() as f64;
        for &class in elements {
            let more = self.columns[class].iter().filter(|test| !failing.contains(test)).count();
            if share(failing.len() + more) <= most {
                failing.extend(&self.columns[class]);
                chosen.push(class);
            }
            if share(failing.len()) > least {
                return self.of_elements(&chosen);
            }
        }
        Vec::new()
    }

    pub(crate) fn draw(&self, seed: u64) -> Drawn {
        let (mut random, mut elements) = (ChaCha8Rng::seed_from_u64(seed), self.elements.clone());
        // Techniques draw from the lowest streams of the same seed.
        random.set_stream(u64::MAX);
        elements.shuffle(&mut random);
        let (seen, half) = elements.split_at(elements.len() / 2);
        let failing = |test: &u32| (vec![*test], 1);
        let scored = match self.faults {
            Faults::Given => self.of_elements(&elements),
            Faults::Split => {
                return Drawn {
                    scored: self.of_elements(half),
                    seen: Some(self.of_elements(seen)),
                };
            }
            Faults::Sample(size) => self.of_elements(&elements[..size.min(elements.len())]),
            Faults::OnElements(least, most) => self.on_elements(&elements, least, most),
            Faults::Rate(share) => {
                #[expect(clippy::cast_sign_loss, reason = "it is at least 1")]
                let count = (share * self.candidates.len() as f64).round().max(1.0) as usize;
                self.candidates.sample(&mut random, count).map(failing).collect()
            }
            Faults::Profile(_) => self.candidates.sample(&mut random, 1).map(failing).collect(),
            Faults::Stated => {
                let percent = |test: u32| {
                    self.suite
                        .stated
                        .and_then(|stated| stated.percents[test as usize])
                        .unwrap_or(0.0)
                };
                self.candidates
                    .iter()
                    .filter(|&&test| random.random_range(0.0..100.0) < percent(test))
                    .map(failing)
                    .collect()
            }
        };
        Drawn { scored, seen: None }
    }
}

/// Faults as techniques take them.
pub(crate) fn profile_of(columns: &Columns, tests: usize) -> Profile {
    let (mut matrix, mut rows) = (Matrix::default(), vec![Vec::new(); tests]);
    for (revealing, count) in columns {
        let elements: Vec<u32> = (0..*count).map(|_| matrix.elements.push("")).collect();
        revealing.iter().for_each(|&test| rows[test as usize].extend(&elements));
    }
    let names: Vec<String> = (0..tests).map(|test| test.to_string()).collect();
    matrix.tests = names.iter().map(String::as_str).collect::<Catalog>();
    matrix.runs = rows.iter().map(|row| Runs::of(row)).collect();
    Profile::new(&matrix.tests.clone(), vec![matrix])
}
