use super::{Method, Technique};
use crate::{Options, Ranking};

/// The order in which the tests were given.
pub const ORIGINAL: Technique = Technique {
    name: "original",
    summary: "The runner's or the list's own order",
    is_random: false,
    method: Method::Suite(
        |suite, _| Ok(Ranking::by_score(vec![0.0; suite.tests.len()], &Options::default())),
        |_, _, _| vec!["keeps its place".into()],
    ),
};
