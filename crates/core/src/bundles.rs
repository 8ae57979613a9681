//! Tests that can only be run together.

use foldhash::HashMap;

use crate::{Hold, Layout, Prerequisites};

/// For each test, the first test of its bundle.
#[derive(Clone, Debug)]
pub struct Bundles(Vec<usize>);

impl Bundles {
    /// So many tests, each on its own.
    pub fn singles(tests: usize) -> Self {
        Self((0..tests).collect())
    }

    /// The groups that are held whole or pinned.
    pub fn of_held(layout: &Layout) -> Self {
        let mut firsts = HashMap::default();
        let seats = layout.seats.iter().enumerate();
        Self(
            seats
                .map(|(test, seat)| {
                    if seat.hold == Hold::Free {
                        test
                    } else {
                        *firsts.entry(seat.group).or_insert(test)
                    }
                })
                .collect(),
        )
    }

    /// With each test also joined to all that it may need.
    #[must_use]
    pub fn with_prerequisites(self, prerequisites: &Prerequisites) -> Self {
        let needs =
            |test| prerequisites.of(test).iter().flatten().map(move |need| (test, need.test));
        let tests = 0..self.0.len();
        self.joined(tests.flat_map(needs))
    }

    /// With the bundles of each pair made one.
    #[must_use]
    pub fn joined(mut self, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        for (one, other) in pairs {
            let (one, other) = (self.root(one), self.root(other));
            self.0[one.max(other)] = one.min(other);
        }
        for test in 0..self.0.len() {
            self.0[test] = self.0[self.0[test]];
        }
        self
    }

    fn root(&mut self, mut test: usize) -> usize {
        while self.0[test] != test {
            self.0[test] = self.0[self.0[test]];
            test = self.0[test];
        }
        test
    }

    /// The first test of a test's bundle.
    pub fn of(&self, test: usize) -> usize {
        self.0[test]
    }

    /// The tests of each bundle of several, by its first.
    pub fn members(&self) -> HashMap<usize, Vec<usize>> {
        let mut members = HashMap::<usize, Vec<usize>>::default();
        for (test, &first) in self.0.iter().enumerate().filter(|&(test, &first)| test != first) {
            members.entry(first).or_insert_with(|| vec![first]).push(test);
        }
        members
    }

    /// Chooses all of each bundle of which a test is chosen.
    pub fn complete(&self, chosen: &mut [bool]) {
        for (test, &first) in self.0.iter().enumerate() {
            chosen[first] |= chosen[test];
        }
        for (test, &first) in self.0.iter().enumerate() {
            chosen[test] = chosen[first];
        }
    }
}
