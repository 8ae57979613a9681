use failfirst_core::{Profile, Role, Suite, Walk};

use super::{Method, Technique};
use crate::{Lack, Options, Ranking};

/// Descending mean, over a test's elements, of the number of tests that have the element. In a model,
/// a transition counts each time that it is taken.
///
/// **Complexity.** Linear in the matrix, and a sort.
pub(super) const STOOP: Technique = Technique {
    name: "stoop",
    summary: "Tests whose elements most other tests share first",
    is_random: false,
    method: Method::Matrix(Role::Coverage, rank),
};

fn rank(profile: &Profile, suite: &Suite<'_>, options: &Options) -> Result<Ranking, Lack> {
    if let Some(walks) = suite.walks {
        return Ok(Ranking::by_score(of_walks(walks), options));
    }
    let holders = profile.rows.column_sizes(profile.classes());
    let mean = |row: &[u32]| {
        let sum: u64 = row
            .iter()
            .map(|&class| {
                u64::from(holders[class as usize]) * u64::from(profile.sizes[class as usize])
            })
            .sum();
        sum as f64 / f64::from(profile.size_of(row).max(1))
    };
    Ok(Ranking::by_score(profile.rows.iter().map(mean).collect(), options))
}

fn of_walks(walks: &[Walk]) -> Vec<f64> {
    // For each transition, how many tests take it and the last that did.
    let mut holders = foldhash::HashMap::<usize, (f64, Option<usize>)>::default();
    for (test, walk) in walks.iter().enumerate() {
        for &edge in &walk.steps {
            let (count, last) = holders.entry(edge).or_default();
            *count += f64::from(u8::from(last.replace(test) != Some(test)));
        }
    }
    let mean = |walk: &Walk| {
        walk.steps.iter().map(|edge| holders[edge].0).sum::<f64>() / walk.steps.len().max(1) as f64
    };
    walks.iter().map(mean).collect()
}
