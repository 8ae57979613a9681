use failfirst_core::{Profile, Role, Suite};

use super::{Method, Technique};
use crate::greedy::{Greedy, per_cost};
use crate::{Lack, Options, Ranking};

/// Repeatedly the test with most elements that are not yet covered or, given costs, most for its
/// cost. When none adds any, it starts afresh.
///
/// **Source.** Rothermel, Untch, Chu and Harrold, IEEE TSE 27(10), 2001.
///
/// **Complexity.** A few passes over the waiting tests for each fresh start.
pub(super) const ADDITIONAL: Technique = Technique {
    name: "additional",
    summary: "Most elements not yet covered first, for the cost if there are --costs",
    is_random: false,
    method: Method::Matrix(Role::Coverage, rank),
};

/// [`ADDITIONAL`] over faults.
pub(super) const FEP_ADDITIONAL: Technique = Technique {
    name: "fep-additional",
    summary: "Most faults not yet revealed first",
    is_random: false,
    method: Method::Matrix(Role::Faults, rank),
};

fn rank(profile: &Profile, suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    Ok(Ranking::of_order(order(profile, suite.costs, options)))
}

pub(super) fn order(profile: &Profile, costs: Option<&[f64]>, options: &Options) -> Vec<usize> {
    Greedy::counting(profile)
        .scaled(costs.map_or_default(per_cost))
        .order(&options.ties(profile.tests()))
}
