//! The most urgent tests that fit in a time.

use failfirst_core::{Bundles, Calibration, Prerequisites, Suite};

use crate::{Lack, schedule};

/// How much time a run may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    /// So long on the clock.
    Seconds(f64),
    /// This share of the suite's time.
    Share(f64),
    /// As long as this share of failing runs has needed to show a failure.
    Confidence(f64),
}

impl Allowance {
    /// As test time, for a suite that takes `total` seconds and runs so many tests at once.
    pub fn seconds(self, suite: &Suite<'_>, total: f64, workers: usize) -> Result<f64, Lack> {
        let calibration = &suite.history.learned.calibration;
        match self {
            Self::Seconds(seconds) if suite.is_timed() => Ok(seconds * workers.max(1) as f64),
            Self::Seconds(_) => Err(Lack::Durations),
            Self::Share(share) => Ok(share * total),
            Self::Confidence(confidence) => {
                calibration.share(confidence).map(|share| share * total).ok_or(Lack::FailingRuns {
                    known: calibration.runs(),
                    needed: Calibration::runs_needed(confidence),
                })
            }
        }
    }
}

/// What a selection is made from. Each list but the order has an entry for each test.
#[derive(Clone, Copy, Debug)]
pub struct Budget<'a> {
    /// The tests that may be chosen, the most urgent first.
    pub order: &'a [usize],
    /// Each test's time.
    pub seconds: &'a [f32],
    /// Whether it runs whatever it takes.
    pub required: &'a [bool],
    /// The tests that go together.
    pub bundles: &'a Bundles,
    /// What tests need.
    pub prerequisites: &'a Prerequisites,
}

impl Budget<'_> {
    /// Whether each test is chosen. One that does not fit, with all that it needs, is passed over
    /// for later ones; but if none fits, the first is chosen.
    pub fn choose(&self, limit: f64) -> Vec<bool> {
        let (members, mut chosen) = (self.bundles.members(), vec![false; self.seconds.len()]);
        let (mut spent, mut steps) = (0.0, Vec::<Vec<usize>>::new());
        let required =
            self.order.iter().filter(|&&test| self.required[test]).map(|&test| (test, true));
        let turns = required.chain(self.order.iter().map(|&test| (test, false)));
        let last_resort = self.order.first().map(|&test| (test, None));
        for (test, is_required) in
            turns.map(|(test, is_required)| (test, Some(is_required))).chain(last_resort)
        {
            let (mut added, mut open) = (Vec::new(), vec![test]);
            while let Some(test) = open.pop() {
                if !std::mem::replace(&mut chosen[test], true) {
                    added.push(test);
                    open.extend(
                        members
                            .get(&self.bundles.of(test))
                            .filter(|_| test == self.bundles.of(test))
                            .into_iter()
                            .flatten(),
                    );
                    open.push(self.bundles.of(test));
                    let unmet = self
                        .prerequisites
                        .of(test)
                        .iter()
                        .filter(|choice| !choice.iter().any(|need| chosen[need.test]));
                    open.extend(unmet.filter_map(|choice| {
                        choice.iter().map(|need| need.test).min_by(|&one, &other| {
                            self.seconds[one].total_cmp(&self.seconds[other])
                        })
                    }));
                }
            }
            let seconds: f64 = added.iter().map(|&test| f64::from(self.seconds[test])).sum();
            if is_required.unwrap_or(spent == 0.0 && steps.is_empty()) {
                spent += seconds;
            } else if is_required.is_some() && spent + seconds <= limit * (1.0 + 1e-6) {
                spent += seconds;
                steps.extend(Some(added).filter(|added| !added.is_empty()));
            } else {
                added.into_iter().for_each(|test| chosen[test] = false);
            }
        }
        // Prerequisites that are used up run again, which only the schedule tells.
        while steps.len() > 1
            && !self.prerequisites.is_empty()
            && self.seconds_of(&chosen) > limit * (1.0 + 1e-6)
        {
            steps.pop().into_iter().flatten().for_each(|test| chosen[test] = false);
        }
        chosen
    }

    fn seconds_of(&self, chosen: &[bool]) -> f64 {
        let order: Vec<usize> = self.order.iter().copied().filter(|&test| chosen[test]).collect();
        let executions = schedule(&order, chosen.len(), self.prerequisites).unwrap_or_default();
        executions.iter().map(|execution| f64::from(self.seconds[execution.test])).sum()
    }
}
