//! The upper tails of distributions.

use std::f64::consts::{SQRT_2, TAU};

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor, Normal};
use statrs::function::erf::erfc;

use crate::Tested;

pub(crate) fn normal(z: f64) -> f64 {
    erfc(z / SQRT_2) / 2.0
}

/// It stays finite where the tail itself is too small for a float.
pub(crate) fn ln_normal(z: f64) -> f64 {
    if z < 30.0 {
        return normal(z).ln();
    }
    -z * z / 2.0 - (z * TAU.sqrt()).ln() + (3.0 / z.powi(4) - 1.0 / (z * z)).ln_1p()
}

pub(crate) fn normal_quantile(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

pub(crate) fn chi_squared(statistic: f64, freedom: f64) -> Option<Tested> {
    let distribution = ChiSquared::new(freedom).ok().filter(|_| statistic.is_finite())?;
    Some(Tested { statistic, p: distribution.sf(statistic.max(0.0)) })
}

pub(crate) fn fisher(statistic: f64, between: f64, within: f64) -> Option<Tested> {
    let distribution =
        FisherSnedecor::new(between, within).ok().filter(|_| statistic.is_finite())?;
    Some(Tested { statistic, p: distribution.sf(statistic.max(0.0)) })
}
