use failfirst_core::Walk;

use super::{Method, Technique};
use crate::{Options, Ranking};

/// Descending sum of the weights of the states and transitions along a test.
///
/// **Complexity.** A sort.
pub(super) const FIXED_WEIGHTS: Technique = Technique {
    name: "fixed-weights",
    summary: "The tests through the most tangled parts of a model first",
    is_random: false,
    method: Method::Model(|walks, _, options| Ok(rank(walks, options))),
};

pub(super) fn rank(walks: &[Walk], options: &Options) -> Ranking {
    Ranking::by_score(walks.iter().map(|walk| walk.weight).collect(), options)
}
