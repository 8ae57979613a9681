//! Keeps the fold of the runs up to date.
//!
//! A run that arrives in time order is folded onto the stored state. One that is late, or that adds
//! to an earlier run, makes the state wrong from there on. It is then rebuilt, from a checkpoint
//! some runs back if the change lies after it, so that parallel jobs never pay for all history.

use std::collections::BTreeSet;

use failfirst_core::{Catalog, History, TestSummary};

use crate::catalog::chunks_of;
use crate::database::{Transaction, Value};
use crate::runs::{self, Key};
use crate::{CHUNK, Problem, blob};

const WHAT: &str = "the summary of the runs";
/// How many runs lie between the checkpoint and the end, when it is set.
const CHECKPOINT_LAG: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Current = 0,
    Checkpoint = 1,
}

impl From<Slot> for Value<'_> {
    fn from(slot: Slot) -> Self {
        Self::Integer(slot as i64)
    }
}

/// A history, and the last run in it.
#[derive(Debug)]
pub(crate) struct Fold {
    pub(crate) history: History,
    last: Key,
}

impl Fold {
    fn empty() -> Self {
        Self { history: History::default(), last: Key::START }
    }

    /// The stored fold, if this build made it and it ends before `key`.
    fn load(
        db: &Transaction<'_>,
        slot: Slot,
        before: Option<Key>,
    ) -> Result<Option<Self>, Problem> {
        let sql = "SELECT last_time, last_run, data FROM folds
                   WHERE suite = $1 AND slot = $2 AND version = $3";
        let found = db.one(sql, &[slot.into(), i64::from(History::VERSION).into()], |row| {
            let history =
                History { summaries: Vec::new(), learned: blob::from_plain(row.bytes(2)?, WHAT)? };
            Ok(Self { history, last: Key::of_row(row, 0)? })
        })?;
        let Some(mut fold) = found.filter(|fold| before.is_none_or(|key| fold.last < key)) else {
            return Ok(None);
        };
        let summaries = &mut fold.history.summaries;
        let sql = "SELECT data, chunk FROM summaries WHERE suite = $1 AND slot = $2 ORDER BY chunk";
        db.each(sql, &[slot.into()], |row| {
            let chunk = u16::try_from(row.integer(1)?).map_err(|_| blob::damaged(WHAT))?;
            summaries.resize(usize::from(chunk) * CHUNK, TestSummary::default());
            summaries.extend(blob::from_plain::<Vec<TestSummary>>(row.bytes(0)?, WHAT)?);
            Ok(())
        })?;
        Ok(Some(fold))
    }

    /// Folds these runs, and returns the chunks that they changed.
    fn advance(
        &mut self,
        db: &Transaction<'_>,
        catalog: &Catalog,
        keys: &[Key],
    ) -> Result<BTreeSet<usize>, Problem> {
        let mut changed = BTreeSet::new();
        runs::each(db, keys, catalog, |key, run| {
            self.history.fold(catalog, &run);
            self.last = key;
            changed.extend(chunks_of(run.results.iter().map(|result| result.test)));
        })?;
        Ok(changed)
    }

    /// Writes these chunks over the slot's, or all of them in place of it.
    fn save(
        &self,
        db: &Transaction<'_>,
        slot: Slot,
        chunks: Option<&BTreeSet<usize>>,
    ) -> Result<(), Problem> {
        let Self { history: History { summaries, learned }, last } = self;
        if chunks.is_none() {
            db.execute("DELETE FROM summaries WHERE suite = $1 AND slot = $2", &[slot.into()])?;
        }
        for (chunk, summaries) in summaries.chunks(CHUNK).enumerate() {
            if chunks.is_none_or(|chunks| chunks.contains(&chunk)) {
                let keys = [("slot", slot.into()), ("chunk", chunk.into())];
                db.put("summaries", &keys, &[("data", Value::Bytes(&blob::plain(&summaries)))])?;
            }
        }
        let learned = blob::plain(learned);
        let columns = [
            ("version", i64::from(History::VERSION).into()),
            ("last_time", last.time.into()),
            ("last_run", last.id.into()),
            ("data", Value::Bytes(&learned)),
        ];
        db.put("folds", &[("slot", slot.into())], &columns)
    }
}

/// The fold of all runs; made anew if another version of failfirst stored it.
pub(crate) fn current(db: &Transaction<'_>, catalog: &Catalog) -> Result<History, Problem> {
    let mut fold = stored(db)?.unwrap_or_else(Fold::empty);
    fold.advance(db, catalog, &runs::keys_after(db, fold.last)?)?;
    Ok(fold.history)
}

/// The stored fold of all runs, if this version of failfirst made it.
pub(crate) fn stored(db: &Transaction<'_>) -> Result<Option<Fold>, Problem> {
    Fold::load(db, Slot::Current, None)
}

pub(crate) fn verify(db: &Transaction<'_>) -> Result<(), Problem> {
    [Slot::Current, Slot::Checkpoint]
        .into_iter()
        .try_for_each(|slot| Fold::load(db, slot, None).map(drop))
}

pub(crate) fn delete(db: &Transaction<'_>) -> Result<(), Problem> {
    db.execute("DELETE FROM folds WHERE suite = $1", &[])?;
    db.execute("DELETE FROM summaries WHERE suite = $1", &[])
}

/// Brings the `stored` fold up to date, given the earliest run that was added or changed.
pub(crate) fn update(
    db: &Transaction<'_>,
    catalog: &Catalog,
    stored: Option<Fold>,
    earliest: Key,
) -> Result<Fold, Problem> {
    if let Some(mut fold) = stored.filter(|fold| fold.last < earliest) {
        let changed = fold.advance(db, catalog, &runs::keys_after(db, fold.last)?)?;
        return fold.save(db, Slot::Current, Some(&changed)).map(|()| fold);
    }
    let is_first = db.one("SELECT slot FROM folds WHERE suite = $1", &[], |_| Ok(()))?.is_none();
    let checkpoint = Fold::load(db, Slot::Checkpoint, Some(earliest))?;
    let (is_sound, mut fold) = (checkpoint.is_some(), checkpoint.unwrap_or_else(Fold::empty));
    let keys = runs::keys_after(db, fold.last)?;
    let (settled, recent) = keys.split_at(keys.len().saturating_sub(CHECKPOINT_LAG));
    let changed = fold.advance(db, catalog, settled)?;
    if !is_first {
        fold.save(db, Slot::Checkpoint, is_sound.then_some(&changed))?;
    }
    fold.advance(db, catalog, recent)?;
    fold.save(db, Slot::Current, None).map(|()| fold)
}
