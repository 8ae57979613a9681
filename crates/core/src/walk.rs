//! A test as a way through a model.

/// What the techniques for models know of a test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Walk {
    /// Its transitions, in order and with any repeats.
    pub steps: Vec<usize>,
    /// The fixed weights of its states and transitions, added up.
    pub weight: f64,
    /// How often it passes a state with several ways out.
    pub branches: usize,
    /// How often it passes one with several ways in.
    pub joins: usize,
}
