//! What must run before a test can.

use std::collections::BTreeSet;

/// A test that another needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// Its position in the suite.
    pub test: usize,
    /// Whether what it leaves is gone afterwards, so that it must run again for the next.
    pub uses_up: bool,
}

/// Tests of which one is enough.
pub type Choice = Vec<Need>;

/// For each test of a suite, the choices that must all be met. They can be, and have no cycle.
#[derive(Clone, Debug, Default)]
pub struct Prerequisites(Vec<Vec<Choice>>);

/// Tests of which each needs the next, and the last the first.
#[derive(Debug, PartialEq, Eq)]
pub struct Cycle(pub Vec<usize>);

impl Prerequisites {
    /// Checks that every test can run. An alternative that leads back to the test is dropped:
    /// logging in may follow registering or logging out, but only one of them can come first.
    pub fn new(mut choices: Vec<Vec<Choice>>) -> Result<Self, Cycle> {
        let mut dependents = vec![Vec::new(); choices.len()];
        for (test, choices) in choices.iter().enumerate() {
            for (place, choice) in choices.iter().enumerate() {
                choice.iter().for_each(|need| dependents[need.test].push((test, place)));
            }
        }
        let mut met: Vec<Vec<bool>> = choices.iter().map(|all| vec![false; all.len()]).collect();
        let mut unmet: Vec<usize> = choices.iter().map(Vec::len).collect();
        let mut waits: Vec<usize> =
            choices.iter().map(|all| all.iter().flatten().count()).collect();
        let mut free: Vec<usize> = (0..choices.len()).filter(|&test| waits[test] == 0).collect();
        // Those that could run, though not yet by every one of their alternatives.
        let mut able = BTreeSet::new();
        let mut placed = vec![false; choices.len()];
        while let Some(test) = free.pop().or_else(|| able.pop_first()) {
            if placed[test] {
                continue;
            }
            choices[test].iter_mut().for_each(|choice| choice.retain(|need| placed[need.test]));
            placed[test] = true;
            for &(dependent, place) in &dependents[test] {
                waits[dependent] -= 1;
                unmet[dependent] -=
                    usize::from(!std::mem::replace(&mut met[dependent][place], true));
                if waits[dependent] == 0 {
                    free.push(dependent);
                } else if unmet[dependent] == 0 {
                    able.insert(dependent);
                }
            }
        }
        let Some(mut test) = placed.iter().position(|placed| !placed) else {
            return Ok(Self(choices));
        };
        let (mut path, mut places) = (Vec::new(), vec![None; choices.len()]);
        while places[test].is_none() {
            places[test] = Some(path.len());
            path.push(test);
            let blocked = choices[test].iter().zip(&met[test]).filter(|(_, met)| !**met);
            test = blocked.flat_map(|(choice, _)| choice).next().map_or(test, |need| need.test);
        }
        Err(Cycle(path.split_off(places[test].unwrap_or(0))))
    }

    /// What a test needs.
    pub fn of(&self, test: usize) -> &[Choice] {
        self.0.get(test).map_or(&[], Vec::as_slice)
    }

    /// Whether no test needs another.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }
}
