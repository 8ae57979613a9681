use failfirst_core::{Profile, Role, Suite};

use super::{Method, Technique};
use crate::{Lack, Options, Ranking};

/// Most elements first; overlap between tests is ignored.
///
/// **Source.** Rothermel, Untch, Chu and Harrold, IEEE TSE 27(10), 2001.
///
/// **Complexity.** Linear in the matrix, and a sort.
pub(super) const TOTAL: Technique = Technique {
    name: "total",
    summary: "Most covered elements first",
    is_random: false,
    method: Method::Matrix(Role::Coverage, rank),
};

/// [`TOTAL`] over faults: the fault-exposing potential.
pub(super) const FEP_TOTAL: Technique = Technique {
    name: "fep-total",
    summary: "Most revealed faults first",
    is_random: false,
    method: Method::Matrix(Role::Faults, rank),
};

fn rank(profile: &Profile, _: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    Ok(Ranking::by_score(
        profile.rows.iter().map(|row| profile.size_of(row).into()).collect(),
        options,
    ))
}
