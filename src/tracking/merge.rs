//! Brings another store's map and ledger into this one.

use anyhow::Result;
use failfirst_core::Catalog;
use failfirst_store::Writer;

use super::{LEDGER, MAP, Tracked, reader};
use crate::project::Project;
use failfirst_runners::checkout::Snapshot;

/// `ran` are the tests of the runs that came with them. Joining two maps needs their sources; without
/// those the later map is kept, and what it lacks makes tests run.
pub(crate) fn merge(
    writer: &mut Writer<'_>,
    theirs: Tracked,
    ran: &Catalog,
    project: &Project,
) -> Result<()> {
    let (map, ledger) = match writer.document(MAP)? {
        None => (theirs.map, theirs.ledger),
        Some(_) if ran.is_empty() => return Ok(()),
        Some(map) => {
            let ours = Tracked { map, ledger: writer.document(LEDGER)?.unwrap_or_default() };
            let files = Snapshot::take(&project.root, ours.map.paths().chain(theirs.map.paths()))?;
            let both = [&ours, &theirs].map(|tracked| (&tracked.map, &tracked.ledger));
            let ran_there = |id: &str| ran.find(id).is_some();
            match failfirst_impact::merge(both, &ran_there, &files.tree, &reader(&project.root)) {
                Some(joined) => joined,
                None if theirs.map.generation > ours.map.generation => (theirs.map, theirs.ledger),
                None => return Ok(()),
            }
        }
    };
    writer.put_document(MAP, &map)?;
    Ok(writer.put_document(LEDGER, &ledger)?)
}
