//! On which files and in which environment each test last passed, and so whether it must run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use failfirst_core::TestId;
use serde::{Deserialize, Serialize};

use crate::map::Standing;
use crate::reach::Tie;
use crate::tree::Patch;
use crate::{Map, Reach};

/// How many shadows are kept.
const MOST_SHADOWS: usize = 1000;

/// A hash of each thing beside the files that results may depend on, by a name that people know.
pub type Environment = BTreeMap<String, u64>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct State {
    /// Its files, against those of the map.
    patch: Patch,
    environment: Environment,
}

/// What selecting the affected tests would have done to a run that had them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shadow {
    /// The time of all its tests.
    pub seconds: f64,
    /// The time of those that would have been left out.
    pub saved_seconds: f64,
    /// Whether a failing test would have run.
    pub caught: bool,
    /// The failing tests that would not.
    pub missed: Vec<String>,
}

/// The last passes of a map's tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The generation of that map.
    pub generation: u64,
    /// Untracked files that runs write.
    pub outputs: BTreeSet<String>,
    /// The latest runs, oldest first.
    pub shadows: Vec<Shadow>,
    states: Vec<State>,
    /// For each test, the state in which it last passed with its code as it was recorded.
    passes: Vec<Option<u32>>,
}

/// Why a test must run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The map does not have it.
    NoCoverage,
    /// It was skipped last time, so what it would run is unknown.
    Skipped,
    /// It failed last time, or has not passed since its code was as it is now.
    NoPass,
    /// Its code had changed when other tests were recorded.
    Stale,
    /// It depends on this file, which has changed since it was recorded.
    Depends(String),
    /// It may get from a cache what the code of this changed file made.
    Borrows(String),
    /// It runs other programs, and this file has changed.
    Opaque(String),
    /// This file has changed, and the map does not tell what depends on it.
    Unaccounted(String),
    /// This part of the environment has changed.
    Environment(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCoverage => write!(out, "no coverage"),
            Self::Skipped => write!(out, "skipped last time"),
            Self::NoPass => write!(out, "no pass to go by"),
            Self::Stale => write!(out, "stale coverage"),
            Self::Depends(file) => write!(out, "{file} changed"),
            Self::Borrows(file) => write!(out, "{file} changed, and may fill a cache"),
            Self::Opaque(file) => write!(out, "{file} changed, and another program is run"),
            Self::Unaccounted(file) => write!(out, "{file} changed, and may affect any test"),
            Self::Environment(name) => write!(out, "the environment changed ({name})"),
        }
    }
}

/// What is compared with the state of a pass, beside the files.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    /// The environment.
    pub environment: &'a Environment,
    /// Whether a part of an earlier environment can be seen now. With no runner, few can.
    pub is_visible: &'a dyn Fn(&str) -> bool,
    /// Whether a file is known to affect no test.
    pub is_idle: &'a dyn Fn(&str) -> bool,
    /// Whether a file holds tests. If the map lacks it, those have no coverage and no other uses it.
    pub is_home: &'a dyn Fn(&str) -> bool,
}

impl Ledger {
    /// For each test, given as its row in the map, why it must run; `None` if it need not.
    pub fn causes(
        &self,
        reach: &Reach<'_>,
        rows: &[Option<TestId>],
        now: Now<'_>,
    ) -> Vec<Option<Cause>> {
        let map = reach.map;
        let differences = |state: &State| {
            let (then, current): (BTreeSet<_>, BTreeSet<_>) =
                (state.patch.iter().collect(), reach.patch.iter().collect());
            let mut paths = then
                .symmetric_difference(&current)
                .map(|(path, _)| path)
                .filter(|path| !(now.is_idle)(path));
            let any = paths.clone().next().cloned();
            let unaccounted = paths.find(|path| !reach.accounts_for(path) && !(now.is_home)(path));
            let mut names = state
                .environment
                .keys()
                .chain(now.environment.keys())
                .filter(|name| (now.is_visible)(name));
            let setting =
                names.find(|name| state.environment.get(*name) != now.environment.get(*name));
            (
                unaccounted
                    .cloned()
                    .map(Cause::Unaccounted)
                    .or_else(|| setting.cloned().map(Cause::Environment)),
                any,
            )
        };
        let differences: Vec<(Option<Cause>, Option<String>)> =
            self.states.iter().map(differences).collect();
        let cause = |row: &Option<TestId>| {
            let Some(row) = row.map(TestId::index) else { return Some(Cause::NoCoverage) };
            if let Some((tie, file)) = reach.ties[row] {
                let cause = if tie == Tie::Borrows { Cause::Borrows } else { Cause::Depends };
                return Some(cause(map.sources[file].path.clone()));
            }
            let pass = self
                .passes
                .get(row)
                .copied()
                .flatten()
                .filter(|_| self.generation == map.generation);
            match (map.standings[row], pass.map(|state| &differences[state as usize])) {
                (Standing::Stale, _) => Some(Cause::Stale),
                (_, None) => Some(Cause::NoPass),
                (_, Some((Some(cause), _))) => Some(cause.clone()),
                (Standing::Opaque, Some((_, file))) => file.clone().map(Cause::Opaque),
                (Standing::Whole, _) => None,
            }
        };
        rows.iter().map(cause).collect()
    }

    /// Notes whether tests passed. `reaches` are of the files before the run and after it, since
    /// they may have been edited meanwhile.
    pub fn note(
        &mut self,
        reaches: [&Reach<'_>; 2],
        environment: &Environment,
        verdicts: impl IntoIterator<Item = (TestId, bool)>,
    ) {
        let [before, after] = reaches;
        if self.generation != before.map.generation {
            return;
        }
        let number =
            self.number(State { patch: before.patch.clone(), environment: environment.clone() });
        self.passes.resize(before.map.tests.len(), None);
        for (row, passed) in verdicts {
            let is_untouched = |reach: &Reach<'_>| reach.ties[row.index()].is_none();
            // A pass of edited code says nothing of the recorded code, for or against.
            if !passed || is_untouched(before) && is_untouched(after) {
                self.passes[row.index()] = passed.then_some(number);
            }
        }
        self.forget_unused_states();
    }

    fn number(&mut self, state: State) -> u32 {
        let number =
            self.states.iter().position(|known| *known == state).unwrap_or(self.states.len());
        self.states.resize(self.states.len().max(number + 1), state);
        number as u32
    }

    /// Takes what another ledger of the same map says of these tests.
    pub(crate) fn take_passes(&mut self, other: Self, rows: impl Iterator<Item = TestId>) {
        let numbers: Vec<u32> = other.states.into_iter().map(|state| self.number(state)).collect();
        for row in rows.map(TestId::index) {
            self.passes[row] = other.passes[row].map(|state| numbers[state as usize]);
        }
        self.forget_unused_states();
        self.outputs.extend(other.outputs);
        if other.shadows.len() > self.shadows.len() {
            self.shadows = other.shadows;
        }
    }

    fn forget_unused_states(&mut self) {
        let (mut old, mut numbers) = (
            std::mem::take(&mut self.states).into_iter().map(Some).collect::<Vec<_>>(),
            BTreeMap::new(),
        );
        for pass in self.passes.iter_mut().flatten() {
            *pass = *numbers.entry(*pass).or_insert_with(|| {
                self.states.extend(old[*pass as usize].take());
                self.states.len() as u32 - 1
            });
        }
    }

    /// Moves from one map to the one that follows it.
    pub fn follow(&mut self, old: &Map, new: &Map) {
        let passes = if self.generation == old.generation {
            std::mem::take(&mut self.passes)
        } else {
            Vec::new()
        };
        let pass = |test| *passes.get(old.tests.find(new.tests.id(test))?.index())?;
        self.passes = new.tests.tests().map(pass).collect();
        self.forget_unused_states();
        self.states
            .iter_mut()
            .for_each(|state| state.patch = old.tree.patched(&state.patch).since(&new.tree));
        self.generation = new.generation;
    }

    /// Adds the latest run's.
    pub fn add_shadow(&mut self, shadow: Shadow) {
        self.shadows.push(shadow);
        self.shadows.drain(..self.shadows.len().saturating_sub(MOST_SHADOWS));
    }
}
