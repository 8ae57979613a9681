//! What coverage says of the change under test.

/// A test that runs edited code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exposure {
    /// The number of the edit.
    pub edit: u32,
    /// 1 if it runs the edited lines of the change under test, and less if it only comes near.
    pub strength: f32,
    /// The same for tests that take the same way through the edited function.
    pub path: u64,
}

/// Each list but the first has an entry for each test of the suite.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impact {
    /// The file of each edit.
    pub files: Vec<String>,
    /// The strength that a test has apart from its exposures.
    pub floors: Vec<f32>,
    /// The edits that it runs.
    pub exposures: Vec<Vec<Exposure>>,
    /// How many lines it runs in all.
    pub sizes: Vec<u32>,
}

impl Impact {
    /// How exposed a test is, all edits together.
    pub fn strength(&self, test: usize) -> f32 {
        let squares: f32 =
            self.exposures[test].iter().map(|exposure| exposure.strength.powi(2)).sum();
        self.floors[test].max(squares.sqrt())
    }
}
