//! A conditional logit: each test's share is `exp(weights · row)`, normalised over the run.
//!
//! Both fitting and learning take Newton steps on the same loss, the cross-entropy between the
//! shares and the run's failures. Learning keeps the curvature of the runs so far, so that one run
//! moves a weight only as far as the earlier ones have left it uncertain.

use nalgebra::{DMatrix, DMatrixView, DVector};
use serde::{Deserialize, Serialize};

use super::{Evidence, FEATURES, Feature, Row};

/// Written by `cargo run --release --example fit-weights`; docs/auto.md credits the histories.
const SHIPPED: &str = include_str!("weights.txt");

/// How firmly the starting weights are held, in runs' worth of evidence.
const TRUST: f64 = 1.5;
/// The part of what it has learned that outlasts each failing run, so that a model can follow a
/// project that changes.
const MEMORY: f64 = 0.98;
/// How hard fitting pulls each weight towards 0.
const SHRINKAGE: f64 = 0.01;

/// One failing run to learn from.
#[derive(Debug)]
pub struct Lesson {
    /// What was known before it.
    pub evidence: Evidence,
    /// The positions of the tests that failed.
    pub failed: Vec<usize>,
    /// How much it counts beside the others.
    pub importance: f64,
}

/// The weights of the forecast, and how sure of them the project's own runs have made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    weights: Row,
    curvature: Vec<f64>,
}

impl Default for Model {
    fn default() -> Self {
        Self::from_text(SHIPPED).expect("the shipped weights name every feature")
    }
}

impl Model {
    fn new(weights: Row) -> Self {
        Self { weights, curvature: vec![0.0; FEATURES * FEATURES] }
    }

    /// Reads lines of `feature weight`, as [`to_text`](Self::to_text) writes them. `#` starts a
    /// comment. The error says what is wrong and where.
    pub fn from_text(text: &str) -> Result<Self, String> {
        let mut weights = [None; FEATURES];
        for (line, number) in text.lines().zip(1..) {
            let mut fields = line.split('#').next().unwrap_or_default().split_whitespace();
            let Some(name) = fields.next() else { continue };
            let feature = Feature::ALL.iter().position(|feature| feature.name() == name);
            let feature =
                feature.ok_or_else(|| format!("line {number}: `{name}` is not a feature"))?;
            let weight = fields.next().and_then(|weight| weight.parse::<f32>().ok());
            let weight = weight.filter(|weight| weight.abs() <= 100.0 && fields.next().is_none());
            let unreadable =
                || format!("line {number}: `{name}` needs one weight from -100 to 100");
            weights[feature] = Some(weight.ok_or_else(unreadable)?);
        }
        match weights.iter().position(Option::is_none) {
            Some(missing) => Err(format!("`{}` has no weight", Feature::ALL[missing].name())),
            None => Ok(Self::new(weights.map(Option::unwrap_or_default))),
        }
    }

    /// The weights, one feature a line.
    pub fn to_text(&self) -> String {
        let line =
            |&feature: &Feature| format!("{:<20}{:>7.3}\n", feature.name(), self.weight(feature));
        Feature::ALL.iter().map(line).collect()
    }

    pub(super) fn weight(&self, feature: Feature) -> f32 {
        self.weights[feature as usize]
    }

    /// The logarithm of the factor by which one feature of a row raises the test's chance.
    pub fn pull(&self, row: &Row, feature: Feature) -> f32 {
        self.weight(feature) * row[feature as usize]
    }

    /// Each test's share of the expected failures.
    pub fn shares(&self, evidence: &Evidence) -> Vec<f32> {
        let logit =
            |row: &Row| row.iter().zip(&self.weights).map(|(value, weight)| value * weight).sum();
        let mut shares: Vec<f32> = evidence.rows.iter().map(logit).collect();
        let highest = shares.iter().copied().fold(f32::MIN, f32::max);
        let mut total = 0.0;
        for share in &mut shares {
            // The floor keeps a hopeless test's share from vanishing, which would hide its cost.
            *share = (*share - highest).max(-30.0).exp();
            total += f64::from(*share);
        }
        shares.iter().map(|share| share / total as f32).collect()
    }

    /// Updates the weights from one run.
    pub(crate) fn learn(&mut self, evidence: &Evidence, failed: &[usize]) {
        let (slope, curvature) = self.slope_and_curvature(evidence, failed);
        let past = DMatrix::from_column_slice(FEATURES, FEATURES, &self.curvature);
        let curvature = past * MEMORY + curvature;
        self.curvature.copy_from_slice(curvature.as_slice());
        self.step(&slope, curvature + DMatrix::identity(FEATURES, FEATURES) * TRUST);
    }

    /// The weights that best explain `lessons`, whose importances add up to 1.
    pub fn fit(lessons: &[Lesson]) -> Self {
        let mut shrinkage = DVector::repeat(FEATURES, SHRINKAGE);
        let mut model = Self::new([0.0; FEATURES]);
        for _ in 0..50 {
            let weights =
                DVector::from_iterator(FEATURES, model.weights.iter().copied().map(f64::from));
            let mut slope = -weights.component_mul(&shrinkage);
            let mut curvature = DMatrix::from_diagonal(&shrinkage);
            for lesson in lessons {
                let (its_slope, its_curvature) =
                    model.slope_and_curvature(&lesson.evidence, &lesson.failed);
                slope += its_slope * lesson.importance;
                curvature += its_curvature * lesson.importance;
            }
            if model.step(&slope, curvature) > 1e-4 {
                continue;
            }
            // A few histories can make it look as if a warning sign were good news. Hold such a
            // weight at 0; a project can still learn otherwise.
            let absurd =
                |feature: &&Feature| feature.is_warning_sign() && model.weight(**feature) < -1e-3;
            let Some(&feature) = Feature::ALL.iter().find(absurd) else { break };
            shrinkage[feature as usize] = 1e6;
        }
        model
    }

    /// Takes a Newton step no longer than 1, and returns its length.
    fn step(&mut self, slope: &DVector<f64>, curvature: DMatrix<f64>) -> f64 {
        let Some(factored) = curvature.cholesky() else { return 0.0 };
        let step = factored.solve(slope).cap_magnitude(1.0);
        for (weight, change) in self.weights.iter_mut().zip(&step) {
            *weight += *change as f32;
        }
        step.norm()
    }

    /// The gradient of a run's log-likelihood, and the negated Hessian: the failing tests' mean
    /// row minus the expected one, and the covariance of the rows under the shares.
    fn slope_and_curvature(
        &self,
        evidence: &Evidence,
        failed: &[usize],
    ) -> (DVector<f64>, DMatrix<f64>) {
        // Sums stay in f32 only within a block, which is quick and keeps rounding small.
        const BLOCK: usize = 512;
        let shares = self.shares(evidence);
        let mut expected = DVector::<f64>::zeros(FEATURES);
        let mut moments = DMatrix::<f64>::zeros(FEATURES, FEATURES);
        for (rows, shares) in evidence.rows.chunks(BLOCK).zip(shares.chunks(BLOCK)) {
            let rows = DMatrixView::from_slice(rows.as_flattened(), FEATURES, rows.len());
            let mut weighted = rows.transpose();
            for mut feature in weighted.column_iter_mut() {
                feature.iter_mut().zip(shares).for_each(|(value, share)| *value *= share);
            }
            expected += weighted.row_sum_tr().cast::<f64>();
            moments += (rows * weighted).cast::<f64>();
        }
        let failing = |feature: usize| {
            failed.iter().map(|&test| f64::from(evidence.rows[test][feature])).sum::<f64>()
        };
        let observed =
            DVector::from_fn(FEATURES, |feature, _| failing(feature) / failed.len() as f64);
        (observed - &expected, moments - &expected * expected.transpose())
    }
}
