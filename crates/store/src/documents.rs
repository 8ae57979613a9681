//! Values that are read and replaced as a whole, and whose types the store need not know.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::{Transaction, Value};
use crate::{Problem, blob};

pub(crate) fn load<T: DeserializeOwned>(
    db: &Transaction<'_>,
    name: &str,
) -> Result<Option<T>, Problem> {
    let sql = "SELECT data FROM documents WHERE suite = $1 AND name = $2";
    db.one(sql, &[name.into()], |row| blob::from_plain(row.bytes(0)?, name))
}

pub(crate) fn save(
    db: &Transaction<'_>,
    name: &str,
    value: &impl Serialize,
) -> Result<(), Problem> {
    db.put("documents", &[("name", name.into())], &[("data", Value::Bytes(&blob::plain(value)))])
}

/// Checks their checksums.
pub(crate) fn verify(db: &Transaction<'_>) -> Result<(), Problem> {
    let sql = "SELECT data, name FROM documents WHERE suite = $1";
    db.each(sql, &[], |row| blob::from_plain(row.bytes(0)?, &row.text(1)?))
}
