//! coverage.py's database and JSON. A context is a test; code that ran on import has the empty one.

use std::io;

use failfirst_core::TestId;
use foldhash::HashMap;
use indexmap::IndexMap;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;

use super::Coverage;
use crate::text::Text;
use crate::{FormatError, Input, json};

/// With so many tests, some line is all but sure to be shared.
const MANY_TESTS: usize = 5;

/// pytest-cov adds the phase, and a parameter may hold a bar too.
fn test_of(context: &str, coverage: &mut Coverage) -> Option<TestId> {
    let phased =
        context.rsplit_once('|').filter(|(_, phase)| ["setup", "run", "teardown"].contains(phase));
    let test = phased.map_or(context, |(test, _)| test);
    // A static context, such as `py312`, goes before the test.
    let labelled = test.split_once('|').filter(|(label, _)| !label.contains("::"));
    coverage.test(labelled.map_or(test, |(_, test)| test))
}

fn check_sharing(coverage: &mut Coverage) {
    let mut lines = foldhash::HashSet::default();
    coverage.marks.values_mut().for_each(super::Marks::tidy);
    let is_shared =
        coverage.marks.iter().filter(|((test, _), _)| test.is_some()).any(|((_, file), marks)| {
            marks.lines().iter().any(|&line| !lines.insert((*file, line)))
        });
    if !is_shared && coverage.tests.len() >= MANY_TESTS {
        coverage.doubt = Some(
            "no line has more than one test, as when coverage.py's `sysmon` core credits only the first; record it again with COVERAGE_CORE=ctrace",
        );
    }
}

#[derive(Deserialize)]
struct File {
    executed_lines: Vec<i64>,
    /// By line.
    #[serde(default)]
    contexts: IndexMap<i64, Vec<String>>,
}

pub(super) fn read_json(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    json::stream(text, &["files"], &[], |path, File { executed_lines, contexts }| {
        let place = coverage.place_in(path);
        executed_lines
            .into_iter()
            .filter(|&line| line > 0)
            .for_each(|line| coverage.hit_line(place, line));
        for (line, contexts) in contexts.iter().filter(|(line, _)| **line > 0) {
            for context in contexts {
                let test = test_of(context, coverage);
                let place = coverage.place(test, place.file);
                coverage.hit_line(place, *line);
            }
        }
        Ok(())
    })?;
    check_sharing(coverage);
    Ok(())
}

pub(super) fn read_sqlite(input: Input, coverage: &mut Coverage) -> Result<(), FormatError> {
    let name = input.name().to_owned();
    // SQLite needs a file, and this may be a pipe or compressed.
    let copy = tempfile::NamedTempFile::new()
        .and_then(|mut copy| io::copy(&mut input.into_bytes(), &mut copy).map(|_| copy));
    let copy = copy.map_err(|error| FormatError::from(error).of(&name))?;
    Connection::open_with_flags(copy.path(), OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|database| read_tables(&database, coverage))
        .map_err(|error| {
            FormatError::new(
                &name,
                format!("this database is damaged, or is not coverage.py's: {error}"),
            )
            .help("give the .coverage file of coverage.py 5 or later")
        })?;
    check_sharing(coverage);
    Ok(())
}

fn read_tables(database: &Connection, coverage: &mut Coverage) -> rusqlite::Result<()> {
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    let names = |query: &str| -> rusqlite::Result<Vec<(i64, String)>> {
        database.prepare(query)?.query_map([], |row| row.try_into())?.collect()
    };
    let files: HashMap<i64, usize> = names("SELECT id, path FROM file")?
        .iter()
        .map(|(id, path)| (*id, coverage.file(path)))
        .collect();
    let tests: HashMap<i64, Option<TestId>> = names("SELECT id, context FROM context ORDER BY id")?
        .iter()
        .map(|(id, context)| (*id, test_of(context, coverage)))
        .collect();
    let place = |row: &rusqlite::Row<'_>, coverage: &mut Coverage| {
        let known = files.get(&row.get(0)?).zip(tests.get(&row.get(1)?));
        known
            .map(|(&file, &test)| coverage.place(test, file))
            .ok_or(rusqlite::Error::QueryReturnedNoRows)
    };

    let mut statement = database.prepare("SELECT file_id, context_id, numbits FROM line_bits")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (place, bits) = (place(row, coverage)?, row.get_ref(2)?.as_blob()?);
        let lines = (1..8 * bits.len()).filter(|line| bits[line / 8] >> (line % 8) & 1 == 1);
        lines.for_each(|line| coverage.hit_line(place, line));
    }
    let mut statement = database.prepare("SELECT file_id, context_id, fromno, tono FROM arc")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (place, from, to): (_, i64, i64) = (place(row, coverage)?, row.get(2)?, row.get(3)?);
        // A number below 0 is the way into or out of a function.
        [from, to]
            .into_iter()
            .filter(|&line| line > 0)
            .for_each(|line| coverage.hit_line(place, line));
        if from > 0 {
            coverage.hit_detail(place, &format!("{from},{to}"));
        }
    }
    Ok(())
}
