//! The studentized range. Both integrands are smooth and die away at their ends, so plain sums converge fast.

use std::f64::consts::TAU;

use crate::tails::normal;

/// The chance that `count` standard normal values span at most `width`.
fn within(width: f64, count: f64) -> f64 {
    const STEP: f64 = 0.1;
    let as_largest =
        |z: f64| (-z * z / 2.0).exp() * (normal(z - width) - normal(z)).powf(count - 1.0);
    count * STEP / TAU.sqrt()
        * (-85..=85).map(|step| as_largest(f64::from(step) * STEP)).sum::<f64>()
}

/// The same in units of a deviation that was estimated with so many degrees of freedom.
pub(crate) fn studentized_range(width: f64, count: f64, freedom: f64) -> f64 {
    const STEPS: u16 = 300;
    // Over the logarithm of that deviation.
    let spread = 9.0 / (2.0 * freedom).sqrt();
    let (low, high, mut sum, mut total) = (-spread - 25.0 / freedom, spread.min(3.0), 0.0, 0.0);
    for step in 0..=STEPS {
        let log = low + (high - low) * f64::from(step) / f64::from(STEPS);
        let density = (freedom * (log - (2.0 * log).exp_m1() / 2.0)).exp();
        sum += density * within(width * log.exp(), count);
        total += density;
    }
    (sum / total).min(1.0)
}
