//! The input of every technique.

use crate::{Catalog, Change, History, Impact, Profile, Role, Stated, TestId, Walk};

/// The tests to order, with all that is known before they run.
#[derive(Clone, Copy, Debug)]
pub struct Suite<'a> {
    /// The tests, each once, in the runner's own order. Orders are positions in this list.
    pub tests: &'a [TestId],
    /// Their names.
    pub catalog: &'a Catalog,
    /// The runs before this one.
    pub history: &'a History,
    /// The change under test.
    pub change: &'a Change,
    /// What each test covers.
    pub coverage: Option<&'a Profile>,
    /// What each test reveals.
    pub faults: Option<&'a Profile>,
    /// The words of each test's text or name.
    pub words: Option<&'a Profile>,
    /// What the user says that each test costs, in place of its duration.
    pub costs: Option<&'a [f64]>,
    /// Which tests run the changed code.
    pub impact: Option<&'a Impact>,
    /// What the user's test plan says.
    pub stated: Option<&'a Stated>,
    /// Each test's way through the model that it was made from.
    pub walks: Option<&'a [Walk]>,
}

impl<'a> Suite<'a> {
    /// A suite with no matrices or costs.
    pub fn new(
        tests: &'a [TestId],
        catalog: &'a Catalog,
        history: &'a History,
        change: &'a Change,
    ) -> Self {
        Self {
            tests,
            catalog,
            history,
            change,
            coverage: None,
            faults: None,
            words: None,
            costs: None,
            stated: None,
            impact: None,
            walks: None,
        }
    }

    /// The matrix in a role.
    pub fn profile(&self, role: Role) -> Option<&'a Profile> {
        if role == Role::Faults { self.faults } else { self.coverage }
    }

    /// What each test takes out of a budget: its usual seconds and, unless it has a cost, what any
    /// test takes to start.
    pub fn budget_seconds(&self) -> Vec<f32> {
        let overhead = if self.costs.is_some() { 0.0 } else { crate::forecast::OVERHEAD_SECONDS };
        self.usual_seconds().into_iter().map(|seconds| seconds + overhead).collect()
    }

    /// Whether any test has a cost or was ever timed.
    pub fn is_timed(&self) -> bool {
        self.costs.is_some()
            || self.tests.iter().any(|&test| self.history.summary(test).usual_seconds().is_some())
    }

    /// The seconds that each test usually takes, or its cost. A test that was never timed gets the median of
    /// the others, or 1 if none was.
    pub fn usual_seconds(&self) -> Vec<f32> {
        if let Some(costs) = self.costs {
            return costs.iter().map(|&cost| cost.min(1e30) as f32).collect();
        }
        let usual = self.tests.iter().map(|&test| self.history.summary(test).usual_seconds());
        let mut known: Vec<f32> = usual.clone().flatten().collect();
        let typical = crate::metrics::median(&mut known).unwrap_or(1.0);
        usual.map(|seconds| seconds.unwrap_or(typical)).collect()
    }
}
