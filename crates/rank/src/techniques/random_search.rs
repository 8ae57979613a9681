use failfirst_core::{Profile, Role, Suite};
use rayon::prelude::*;

use super::{Method, Technique};
use crate::moves::Faults;
use crate::{Lack, Options, Ranking};

/// How many entries of the matrix, and tests, the shuffles may go through together.
const WORK: u64 = 400_000_000;

/// The best of n shuffles by APFD, or of fewer where n would take long. The statechart paper calls
/// this Random.
pub(super) const RANDOM_SEARCH: Technique = Technique {
    name: "random-search",
    summary: "The best of many shuffles, by the faults",
    is_random: true,
    method: Method::Matrix(Role::Faults, rank),
};

fn rank(profile: &Profile, suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    let faults = Faults::new(profile, suite.costs.filter(|_| options.weigh_costs));
    let count = profile.tests();
    let affordable = WORK / (1 + count + profile.rows.items().len()) as u64;
    let shuffles = options.evaluations.unwrap_or(affordable.min(count as u64)).max(1);
    let waits = (0..shuffles)
        .into_par_iter()
        .map(|stream| (faults.wait(&options.shuffled(count, stream)), stream));
    let best = waits.min_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
    Ok(Ranking::of_order(options.shuffled(count, best.map_or(0, |(_, stream)| stream))))
}
