//! Joins the spellings of one test.
//!
//! A runner and its JUnit report name the same test differently: pytest accepts
//! `tests/test_a.py::TestK::test_b` and reports `tests.test_a.TestK` and `test_b`. Every id has
//! one *report spelling*, and two ids that share it are one test, unless that would merge tests
//! that are known to differ.

mod loose;

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

pub use self::loose::{respelled, rows_for};
use crate::{Catalog, Origin, TestId, TestName};

/// How a JUnit report spells this test, as `classname::name`.
pub fn report_spelling(name: TestName<'_>) -> Cow<'_, str> {
    let id = match name.origin {
        Origin::Cargo => return name.id.replacen(' ', "::", 1).into(),
        Origin::Dotted { .. } => return <[&str; 2]>::from(name.split()).join("::").into(),
        Origin::Pytest { rootdir_len } => name.id.get(rootdir_len as usize..).unwrap_or(name.id),
        Origin::File | Origin::Loose | Origin::Runner => name.id,
    };
    let (address, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
    let Some((scope, function)) = address.rsplit_once("::") else { return id.into() };
    let (file, classes) = scope.split_at(scope.find("::").unwrap_or(scope.len()));
    let module = match (file.strip_suffix(".py"), name.origin) {
        (Some(module), _) => module,
        (None, Origin::Pytest { .. }) => file,
        (None, _) => return id.into(),
    };
    format!("{}{}::{function}{parameters}", module.replace('/', "."), classes.replace("::", "."))
        .into()
}

/// The outcome of [`join`].
#[derive(Debug)]
pub struct Joined {
    /// For each incoming test, its number in the known catalog.
    pub tests: Vec<TestId>,
    /// How many of them were known before.
    pub matched: usize,
    /// Known tests that took the name that their runner gave them.
    pub renamed: Vec<TestId>,
}

/// Finds each `incoming` test among the `known` ones. No two are found as one.
pub fn locate(known: &Catalog, incoming: &Catalog) -> Vec<Option<TestId>> {
    let mut guess = TestId(0);
    let mut found: Vec<Option<TestId>> = Vec::with_capacity(incoming.len());
    for test in incoming.tests() {
        let exact = known.find_near(incoming.id(test), guess);
        guess = exact.map_or(guess, |test| TestId(test.0 + 1));
        found.push(exact);
    }
    if !known.is_empty() && found.contains(&None) {
        join_by_spelling(known, incoming, &mut found);
    }
    found
}

/// Finds each `incoming` test among the `known` ones, and adds those that are new.
///
/// Distinct incoming tests always stay distinct.
pub fn join(known: &mut Catalog, incoming: &Catalog) -> Joined {
    let mut found = locate(known, incoming);
    if found.contains(&None) && known.has_loose_names() {
        take_over_loose_names(known, incoming, &mut found);
    }
    let matched = found.iter().flatten().count();
    let mut renamed = Vec::new();
    let tests = incoming.tests().zip(found).map(|(test, found)| {
        let name = incoming.name(test);
        let Some(test) = found else { return known.push(name) };
        let old = known.name(test);
        let file_is_news = name.file.is_some() && name.file != old.file;
        if (name.origin.is_runners() || old.origin == Origin::Loose && name.origin != old.origin)
            && (file_is_news || (name.id, name.origin) != (old.id, old.origin))
        {
            known.rename(test, name);
            renamed.push(test);
        }
        test
    });
    Joined { tests: tests.collect(), matched, renamed }
}

/// Whether each known test has been found.
fn taken(known: &Catalog, found: &[Option<TestId>]) -> Vec<bool> {
    let mut taken = vec![false; known.len()];
    for test in found.iter().flatten() {
        taken[test.index()] = true;
    }
    taken
}

/// A test that is known only by a loose name has no results, so none can go to the wrong test.
fn take_over_loose_names(known: &Catalog, incoming: &Catalog, found: &mut [Option<TestId>]) {
    let mut taken = taken(known, found);
    let unfound =
        found.iter_mut().zip(rows_for(known, incoming)).filter(|(found, _)| found.is_none());
    for (found, row) in unfound {
        *found = row.filter(|&row| {
            known.name(row).origin == Origin::Loose
                && !std::mem::replace(&mut taken[row.index()], true)
        });
    }
}

fn join_by_spelling(known: &Catalog, incoming: &Catalog, found: &mut [Option<TestId>]) {
    let mut taken = taken(known, found);
    // The native matrix writes a space in a name as `%20`.
    for (test, found) in incoming.tests().zip(&mut *found).filter(|(_, found)| found.is_none()) {
        let id = incoming.id(test);
        let respelt =
            [("%20", " "), (" ", "%20")].into_iter().filter(|(from, _)| id.contains(from));
        let mut others = respelt.filter_map(|(from, to)| known.find(&id.replace(from, to)));
        *found = others.find(|other| !std::mem::replace(&mut taken[other.index()], true));
    }
    let free_known = by_spelling(known, |test| !taken[test.index()]);
    if free_known.is_empty() {
        return;
    }
    for (spelling, new) in by_spelling(incoming, |test| found[test.index()].is_none()) {
        if let (Some(new), Some(&Some(old))) = (new, free_known.get(&spelling)) {
            // A runner has one spelling for a test, so two that it gave are two tests.
            if !(incoming.name(new).origin.is_runners() && known.name(old).origin.is_runners()) {
                found[new.index()] = Some(old);
            }
        }
    }
}

/// The chosen tests by report spelling, with `None` for a spelling that several share.
fn by_spelling(
    catalog: &Catalog,
    chosen: impl Fn(TestId) -> bool,
) -> HashMap<Cow<'_, str>, Option<TestId>> {
    let mut tests = HashMap::new();
    for test in catalog.tests().filter(|&test| chosen(test)) {
        let mut spelling = report_spelling(catalog.name(test));
        // A Mac may write `é` as two characters.
        if !spelling.is_ascii() {
            spelling = spelling.nfc().collect();
        }
        tests.entry(spelling).and_modify(|shared| *shared = None).or_insert(Some(test));
    }
    tests
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_runner(origin: Origin, ids: &[&str]) -> Catalog {
        let mut catalog = Catalog::default();
        for id in ids {
            catalog.intern(TestName { id, file: None, origin });
        }
        catalog
    }

    const PYTEST: Origin = Origin::Pytest { rootdir_len: 0 };

    #[test]
    fn a_reported_test_takes_the_runners_id_and_keeps_it() {
        let reported = Catalog::from_iter(["tests.test_a.TestK::test_b[p::q/r.s]"]);
        let id = "tests/test_a.py::TestK::test_b[p::q/r.s]";
        let mut known = reported.clone();
        assert_eq!(join(&mut known, &from_runner(PYTEST, &[id])).renamed, [TestId(0)]);
        assert_eq!(join(&mut known, &reported).tests, [TestId(0)]);
        assert_eq!((known.len(), known.id(TestId(0))), (1, id));
    }

    #[test]
    fn a_report_from_a_package_folder_joins_across_the_prefix() {
        let origin = Origin::Pytest { rootdir_len: 4 };
        let mut known = from_runner(origin, &["api/tests/test_a.py::test_b"]);
        assert_eq!(join(&mut known, &Catalog::from_iter(["tests/test_a.py::test_b"])).matched, 1);
    }

    #[test]
    fn a_nextest_report_joins_the_cargo_id() {
        let mut known = from_runner(Origin::Cargo, &["demo::cli args::empty"]);
        assert_eq!(join(&mut known, &Catalog::from_iter(["demo::cli::args::empty"])).matched, 1);
    }

    #[test]
    fn an_accent_joins_however_it_is_composed() {
        let mut known = Catalog::from_iter(["caf\u{e9}"]);
        assert_eq!(join(&mut known, &Catalog::from_iter(["cafe\u{301}"])).matched, 1);
    }

    #[test]
    fn tests_that_a_runner_tells_apart_stay_two() {
        let mut known = from_runner(PYTEST, &["a.py::B::t"]);
        assert_eq!(join(&mut known, &from_runner(PYTEST, &["a/B.py::t"])).matched, 0);
        assert_eq!(join(&mut known, &Catalog::from_iter(["a.B::t"])).matched, 0);
    }
}
