//! What a suite is to cover.

/// What a suite must take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// Every path from the initial state on which no transition comes more than so many times.
    Paths(u32),
    /// Every state.
    States,
    /// Every transition.
    Edges,
    /// Every two in a row, and each that is in no such pair.
    EdgePairs,
    /// Every prime path, as a sequence of transitions.
    PrimePaths,
    /// The same, with parallel transitions counting as one.
    PrimeNodePaths,
}

/// A criterion, and the bounds within which to meet it.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// What to cover.
    pub criterion: Criterion,
    /// The most steps of one test.
    pub most_steps: Option<usize>,
    /// Whether to go on past the limits on paths.
    pub is_unlimited: bool,
}
