//! The names of the tests.

use std::collections::BTreeSet;

use failfirst_core::{Catalog, TestId, TestName};

use crate::database::{Transaction, Value};
use crate::{CHUNK, Problem, blob};

const WHAT: &str = "the list of tests";

pub(crate) fn load(db: &Transaction<'_>) -> Result<Catalog, Problem> {
    let mut catalog = Catalog::default();
    db.each("SELECT data, chunk FROM tests WHERE suite = $1 ORDER BY chunk", &[], |row| {
        if Some(catalog.len()) != row.count(1)?.checked_mul(CHUNK) {
            return Err(blob::damaged(WHAT));
        }
        let names: Vec<TestName<'_>> = blob::from_plain(row.bytes(0)?, WHAT)?;
        names.into_iter().for_each(|name| _ = catalog.push(name));
        Ok(())
    })?;
    Ok(catalog)
}

/// The chunks that hold these tests.
pub(crate) fn chunks_of(tests: impl IntoIterator<Item = TestId>) -> BTreeSet<usize> {
    let mut chunks: Vec<usize> = tests.into_iter().map(|test| test.index() / CHUNK).collect();
    chunks.dedup();
    chunks.into_iter().collect()
}

/// Writes the chunks that hold the `changed` tests.
pub(crate) fn save(
    db: &Transaction<'_>,
    catalog: &Catalog,
    changed: impl IntoIterator<Item = TestId>,
) -> Result<(), Problem> {
    for chunk in chunks_of(changed) {
        let tests = chunk * CHUNK..catalog.len().min((chunk + 1) * CHUNK);
        let names: Vec<TestName<'_>> =
            tests.map(|test| catalog.name(TestId(test as u32))).collect();
        db.put(
            "tests",
            &[("chunk", chunk.into())],
            &[("data", Value::Bytes(&blob::plain(&names)))],
        )?;
    }
    Ok(())
}
