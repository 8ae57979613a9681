//! What a test plan says of its tests.

/// Each list has an entry for each test of the suite; `None` where its cell is blank.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stated {
    /// How long it takes.
    pub seconds: Vec<Option<f64>>,
    /// How often it fails, from 0 to 100.
    pub percents: Vec<Option<f64>>,
    /// Whether what it tests was changed lately.
    pub updated: Vec<Option<bool>>,
    /// Other columns of numbers, by name.
    pub others: Vec<(String, Vec<Option<f64>>)>,
}
