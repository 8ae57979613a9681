use super::{Method, Technique};
use crate::Ranking;

/// A uniform shuffle, the baseline that any technique should beat.
pub(super) const RANDOM: Technique = Technique {
    name: "random",
    summary: "A shuffle, fixed by --seed",
    is_random: true,
    method: Method::Suite(
        |suite, options| Ok(Ranking::of_order(options.shuffled(suite.tests.len(), 0))),
        |_, _, _| vec!["drawn at random".into()],
    ),
};

#[cfg(test)]
mod tests {
    #[test]
    fn a_seed_gives_the_same_shuffle_in_every_release() {
        assert_eq!(crate::Options::seeded(Some(1)).shuffled(8, 0), [3, 4, 5, 2, 7, 1, 6, 0]);
    }
}
