//! Summaries of samples, significance tests and effect sizes.
//!
//! Values must be finite. A test that is undefined on its data, as on constant samples, gives `None`.
//! Every p-value is two-sided.
//!
//! ```
//! use failfirst_stats::{a12, holm, mann_whitney};
//!
//! let (new, old) = ([0.91, 0.88, 0.95, 0.93, 0.90], [0.71, 0.80, 0.77, 0.69, 0.74]);
//! assert!(mann_whitney(&new, &old).is_some_and(|tested| tested.p < 0.05));
//! assert_eq!(a12(&new, &old), 1.0);
//! assert_eq!(holm(&[0.25, 0.125]), [0.25, 0.25]);
//! ```

mod anova;
mod assumptions;
mod pseudomedian;
mod range;
mod ranks;
mod summary;
mod tails;

pub use anova::{Anova, two_way_anova};
pub use assumptions::{anderson_darling, bartlett, normal_quantiles};
pub use pseudomedian::Pseudomedian;
pub use ranks::{a12, friedman, kruskal_wallis, mann_whitney, wilcoxon};
pub use summary::{BoxPlot, jain_sample_size, mean};

/// What a test gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tested {
    /// Its statistic.
    pub statistic: f64,
    /// The chance of one so extreme if the null hypothesis holds.
    pub p: f64,
}

/// Adjusts p-values so that the chance of any false finding among them is held (Holm, 1979).
pub fn holm(p: &[f64]) -> Vec<f64> {
    let (mut order, mut adjusted, mut highest) =
        ((0..p.len()).collect::<Vec<_>>(), vec![0.0; p.len()], 0.0_f64);
    order.sort_by(|&one, &other| p[one].total_cmp(&p[other]));
    for (place, test) in order.into_iter().enumerate() {
        highest = highest.max((p.len() - place) as f64 * p[test]).min(1.0);
        adjusted[test] = highest;
    }
    adjusted
}
