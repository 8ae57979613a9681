//! One map and ledger from those of two stores, such as the copies that two shards worked on.

use failfirst_core::{Catalog, TestId};

use crate::map::Standing;
use crate::{Ledger, Map, Reach, Read, Trace, Tree};

/// Each test gets the row that is still current, with its pass; if both are, then ours unless it
/// `ran_there` since. `None` unless the files at hand, which `read` gives, are those of one of the maps.
pub fn merge(
    [ours, theirs]: [(&Map, &Ledger); 2],
    ran_there: &dyn Fn(&str) -> bool,
    at_hand: &Tree,
    read: Read<'_>,
) -> Option<(Map, Ledger)> {
    let is_at_hand = |tree: &&Tree| {
        ours.0.paths().chain(theirs.0.paths()).all(|path| tree.0.get(path) == at_hand.0.get(path))
    };
    let tree = [&theirs.0.tree, &ours.0.tree].into_iter().find(is_at_hand)?;
    let reaches = [ours.0, theirs.0].map(|map| Reach::new(map, tree, read));
    let is_current = |reach: &Reach<'_>, row: TestId| {
        reach.map.standings[row.index()] != Standing::Stale && reach.ties[row.index()].is_none()
    };
    let is_theirs = |id: &str| match (ours.0.tests.find(id), theirs.0.tests.find(id)) {
        (Some(our_row), Some(their_row)) => {
            (is_current(&reaches[1], their_row), ran_there(id))
                > (is_current(&reaches[0], our_row), false)
        }
        (_, their_row) => their_row.is_some(),
    };
    let (mut trace, mut tests) = (Trace::default(), Catalog::default());
    ours.0.carry(&mut trace, &mut tests, tree, read, &|id| !is_theirs(id));
    theirs.0.carry(&mut trace, &mut tests, tree, read, &is_theirs);
    let generation = ours.0.generation.max(theirs.0.generation) + 1;
    let map = Map { generation, ..Map::new(trace, &tests, tree.clone(), read) };
    let [mut ledger, other] = [ours, theirs].map(|(old, ledger)| {
        let mut ledger = ledger.clone();
        ledger.follow(old, &map);
        ledger
    });
    ledger.take_passes(other, map.tests.tests().filter(|&test| is_theirs(map.tests.id(test))));
    Some((map, ledger))
}
