//! Turns any order or subset into executions that have their prerequisites.
//!
//! A test pulls forward what it needs. Before the last test to use something up, all others that
//! need it run too, so that it runs again only for tests that use it up.

use failfirst_core::{Choice, Need, Prerequisites};

use crate::Lack;

/// How many executions a plan may have beyond one for each test. Chains of tests that use each
/// other up can double the number with every link.
const MOST_RERUNS: usize = 1_000_000;

/// One run of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    /// Its position in the suite.
    pub test: usize,
    /// Why it is here, if not because its turn had come.
    pub cause: Option<Cause>,
}

/// Why a test runs out of turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// This test needs it.
    NeededBy(usize),
    /// It was used up, and this test needs it.
    NeededAgainBy(usize),
    /// This test is about to use up something that it needs.
    Before(usize),
}

/// A test that is waiting for others.
struct Waiting {
    execution: Execution,
    /// The alternative that was taken from each of its choices.
    needs: Vec<Need>,
    /// The tests that had better run before it, the first last; `None` until it is otherwise ready.
    precedence: Option<Vec<usize>>,
}

struct Scheduler<'a> {
    prerequisites: &'a Prerequisites,
    /// Each test's place in the order; the highest number for one that is not in it.
    places: Vec<usize>,
    /// For each test, the wanted tests that may need it, and whether they use it up.
    dependents: Vec<Vec<Need>>,
    /// For each test, how many of those would use it up and have not run.
    consumers: Vec<usize>,
    /// Whether any test at all uses it up.
    is_perishable: Vec<bool>,
    has_run: Vec<bool>,
    /// Whether it has run and is not used up.
    is_live: Vec<bool>,
    is_waiting: Vec<bool>,
}

/// The executions for the tests of `order`, out of a suite of so many.
pub fn schedule(
    order: &[usize],
    tests: usize,
    prerequisites: &Prerequisites,
) -> Result<Vec<Execution>, Lack> {
    if prerequisites.is_empty() {
        return Ok(order.iter().map(|&test| Execution { test, cause: None }).collect());
    }
    let mut scheduler = Scheduler::new(order, tests, prerequisites);
    let (mut executions, mut stack) = (Vec::new(), Vec::new());
    for &test in order {
        if !scheduler.has_run[test] {
            stack.push(scheduler.wait(test, None));
        }
        while let Some(waiting) = stack.last_mut() {
            if let Some((test, cause)) = scheduler.next_before(waiting) {
                stack.push(scheduler.wait(test, Some(cause)));
            } else if executions.len() >= tests + MOST_RERUNS {
                return Err(Lack::TooManyReruns(MOST_RERUNS));
            } else {
                executions.extend(stack.pop().map(|waiting| scheduler.run(&waiting)));
            }
        }
    }
    Ok(executions)
}

impl<'a> Scheduler<'a> {
    fn new(order: &[usize], tests: usize, prerequisites: &'a Prerequisites) -> Self {
        let (mut places, mut dependents) = (vec![usize::MAX; tests], vec![Vec::new(); tests]);
        for (place, &test) in order.iter().enumerate() {
            places[test] = place;
            for need in prerequisites.of(test).iter().flatten() {
                dependents[need.test].push(Need { test, uses_up: need.uses_up });
            }
        }
        let consumers = dependents
            .iter()
            .map(|all| all.iter().filter(|dependent| dependent.uses_up).count())
            .collect();
        let none = vec![false; tests];
        let mut is_perishable = none.clone();
        for need in (0..tests).flat_map(|test| prerequisites.of(test)).flatten() {
            is_perishable[need.test] |= need.uses_up;
        }
        Self {
            prerequisites,
            places,
            dependents,
            consumers,
            is_perishable,
            has_run: none.clone(),
            is_live: none.clone(),
            is_waiting: none,
        }
    }

    /// What is there, before what has to run anyway, before what has to run again.
    fn best(&self, choice: &Choice) -> Option<Need> {
        choice.iter().copied().min_by_key(|need| {
            let (is_live, test) = (self.is_live[need.test], need.test);
            (!is_live, self.has_run[test] && !is_live, need.uses_up, self.places[test])
        })
    }

    fn wait(&mut self, test: usize, cause: Option<Cause>) -> Waiting {
        self.is_waiting[test] = true;
        Waiting { execution: Execution { test, cause }, needs: Vec::new(), precedence: None }
    }

    fn next_before(&self, waiting: &mut Waiting) -> Option<(usize, Cause)> {
        let test = waiting.execution.test;
        // Chosen afresh each time, since meeting one choice may meet another.
        waiting.needs =
            self.prerequisites.of(test).iter().filter_map(|choice| self.best(choice)).collect();
        let missing =
            waiting.needs.iter().map(|need| need.test).filter(|&need| !self.is_live[need]);
        if let Some(need) = missing.min_by_key(|&need| self.places[need]) {
            let cause = if self.has_run[need] { Cause::NeededAgainBy } else { Cause::NeededBy };
            return Some((need, cause(test)));
        }
        let precedence =
            waiting.precedence.get_or_insert_with(|| self.precedence(test, &waiting.needs));
        let next = std::iter::from_fn(|| precedence.pop())
            .find(|&other| !self.has_run[other] && self.is_free(other));
        Some((next?, Cause::Before(test)))
    }

    /// The tests that would make something run once more if they came after this one: those that
    /// need what it is the last to use up, and those that will make one of them run again.
    fn precedence(&self, test: usize, needs: &[Need]) -> Vec<usize> {
        let is_last = |need: &&Need| {
            need.uses_up && self.consumers[need.test] <= usize::from(!self.has_run[test])
        };
        let mut sources: Vec<usize> = needs.iter().filter(is_last).map(|need| need.test).collect();
        let (mut seen, mut found) = (foldhash::HashSet::from_iter([test]), Vec::new());
        while let Some(source) = sources.pop() {
            let has_other_way = |dependent: usize| {
                let is_spare = |need: &Need| need.test != source && self.is_live[need.test];
                let mut choices = self
                    .prerequisites
                    .of(dependent)
                    .iter()
                    .filter(|choice| choice.iter().any(|need| need.test == source));
                choices.all(|choice| choice.iter().any(is_spare))
            };
            for &Need { test: dependent, .. } in &self.dependents[source] {
                if !has_other_way(dependent) && seen.insert(dependent) {
                    found.extend((!self.has_run[dependent]).then_some(dependent));
                    sources.extend((self.consumers[dependent] > 0).then_some(dependent));
                }
            }
        }
        found.sort_unstable_by_key(|&other| std::cmp::Reverse(self.places[other]));
        found
    }

    /// Whether a test can run without any that is waiting.
    fn is_free(&self, test: usize) -> bool {
        let (mut seen, mut open) = (foldhash::HashSet::from_iter([test]), vec![test]);
        while let Some(test) = open.pop() {
            if self.is_waiting[test] {
                return false;
            }
            // What is live now may be used up on the way, unless nothing uses it up.
            let is_settled =
                |need: &Need| self.is_live[need.test] && !self.is_perishable[need.test];
            let needs = self
                .prerequisites
                .of(test)
                .iter()
                .filter(|choice| !choice.iter().any(is_settled))
                .flatten();
            open.extend(needs.map(|need| need.test).filter(|&need| seen.insert(need)));
        }
        true
    }

    fn run(&mut self, waiting: &Waiting) -> Execution {
        let test = waiting.execution.test;
        for need in waiting.needs.iter().filter(|need| need.uses_up) {
            self.is_live[need.test] = false;
        }
        if !std::mem::replace(&mut self.has_run[test], true) && self.places[test] != usize::MAX {
            let used_up = self.prerequisites.of(test).iter().flatten().filter(|need| need.uses_up);
            used_up.for_each(|need| self.consumers[need.test] -= 1);
        }
        (self.is_live[test], self.is_waiting[test]) = (true, false);
        waiting.execution
    }
}
