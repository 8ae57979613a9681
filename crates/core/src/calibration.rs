//! How much of their time failing runs have needed to show a failure, in the order of the forecast.
//!
//! Each share is from before its run was learned from. So if the next failing run is like the last
//! `n`, it needs more than the `k`th smallest of their shares with a chance of at most `1 − k/(n+1)`.

use serde::{Deserialize, Serialize};

use crate::forecast::Forecast;

/// Older runs are forgotten, as projects change.
const MOST_RUNS: usize = 500;

/// The shares of the latest failing runs that went to their end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration(Vec<f32>);

impl Calibration {
    /// The most that the runs which are kept can support.
    pub const MOST_CONFIDENCE: f64 = 0.998;

    /// Adds a run, given its forecast, its tests' usual seconds and the positions of those that failed.
    pub(crate) fn note(&mut self, forecast: &Forecast, seconds: &[f32], failed: &[usize]) {
        let score = |test: usize| forecast.shares[test] / forecast.seconds[test];
        let Some(first) =
            failed.iter().copied().rev().max_by(|&one, &other| score(one).total_cmp(&score(other)))
        else {
            return;
        };
        let is_reached =
            |test: usize| score(test).total_cmp(&score(first)).then(first.cmp(&test)).is_ge();
        let sum = |only_reached: bool| {
            (0..seconds.len())
                .filter(|&test| !only_reached || is_reached(test))
                .map(|test| f64::from(seconds[test]))
                .sum::<f64>()
        };
        self.0.push((sum(true) / sum(false)) as f32);
        self.0.drain(..self.0.len().saturating_sub(MOST_RUNS));
    }

    /// How many runs it rests on.
    pub fn runs(&self) -> usize {
        self.0.len()
    }

    /// How many it needs for a confidence between 0 and 1.
    #[expect(clippy::cast_sign_loss, reason = "the ratio is positive")]
    pub fn runs_needed(confidence: f64) -> usize {
        (confidence / (1.0 - confidence) - 1e-9).ceil() as usize
    }

    /// The share of the time within which so many of failing runs show a failure; `None` if there
    /// are too few runs to tell.
    pub fn share(&self, confidence: f64) -> Option<f64> {
        #[expect(clippy::cast_sign_loss, reason = "both factors are positive")]
        let place = ((self.0.len() + 1) as f64 * confidence - 1e-9).ceil() as usize;
        let mut shares = self.0.clone();
        shares.sort_by(f32::total_cmp);
        shares.get(place.checked_sub(1)?).copied().map(f64::from)
    }
}
