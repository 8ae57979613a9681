//! Matches the names that coverage and mutation tools give tests to the tests' ids.
//!
//! Those tools drop folders and parameters, rewrite punctuation, or name a whole class. So names
//! are compared by their letters and digits alone, and one may be the tail of the other.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{locate, report_spelling};
use crate::forecast::without_extension;
use crate::{Catalog, Origin, TestId, TestName};

/// How well a test fits a row, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Whole,
    Tail,
}

#[derive(Clone, Copy)]
struct Claim {
    row: TestId,
    fit: Fit,
    /// The function or class through which the test claims the row. Only one family can have it.
    family: u64,
}

/// For each of `tests`, the one of `rows` that is about it. The cases of one function, or the tests
/// of one class, may share a [loose](Origin::Loose) row. A row that fits unrelated tests is no one's.
pub fn rows_for(rows: &Catalog, tests: &Catalog) -> Vec<Option<TestId>> {
    let exact = locate(rows, tests);
    if !exact.contains(&None) || !(rows.has_loose_names() || tests.has_loose_names()) {
        return exact;
    }
    let index = Index::new(rows);
    let claim = |(test, exact): (TestId, Option<TestId>)| {
        let name = tests.name(test);
        let family = xxh3_64(without_parameters(&report_spelling(name)).as_bytes());
        exact.map(|row| Claim { row, fit: Fit::Exact, family }).or_else(|| {
            let either_is_loose =
                |claim: &Claim| [name.origin, rows.name(claim.row).origin].contains(&Origin::Loose);
            index.claim(name, family).filter(either_is_loose)
        })
    };
    let claims: Vec<Option<Claim>> = tests.tests().zip(exact).map(claim).collect();
    let mut owners: Vec<Option<(Fit, Option<u64>)>> = vec![None; rows.len()];
    for &Claim { row, fit, family } in claims.iter().flatten() {
        match &mut owners[row.index()] {
            Some((best, owner)) if *best == fit => *owner = owner.filter(|&owner| owner == family),
            Some((best, _)) if *best < fit => {}
            weaker => *weaker = Some((fit, Some(family))),
        }
    }
    let is_upheld = |claim: &Claim| {
        owners[claim.row.index()].is_some_and(|(_, owner)| owner == Some(claim.family))
    };
    claims.into_iter().map(|claim| Some(claim.filter(is_upheld)?.row)).collect()
}

/// `names`, with each loose one replaced by the `known` tests that it stands for.
pub fn respelled(names: &Catalog, known: &Catalog) -> Catalog {
    if !names.has_loose_names() {
        return names.clone();
    }
    let mut meant = vec![Vec::new(); names.len()];
    for (test, row) in known.tests().zip(rows_for(names, known)) {
        row.into_iter().for_each(|row| meant[row.index()].push(test));
    }
    let mut respelled = Catalog::default();
    for (name, meant) in names.tests().map(|row| names.name(row)).zip(meant) {
        if meant.is_empty() || name.origin != Origin::Loose {
            respelled.intern(name);
        } else {
            meant.into_iter().for_each(|test| _ = respelled.intern(known.name(test)));
        }
    }
    respelled
}

/// Rows by the key of their whole name and of each shorter tail; `None` where several share one.
struct Index {
    wholes: HashMap<u64, Option<TestId>>,
    tails: HashMap<u64, Option<TestId>>,
}

impl Index {
    fn new(rows: &Catalog) -> Self {
        let mut index = Self { wholes: HashMap::default(), tails: HashMap::default() };
        for row in rows.tests() {
            let keys = keys(&report_spelling(rows.name(row)));
            for (place, key) in keys.into_iter().enumerate() {
                let rows = if place == 0 { &mut index.wholes } else { &mut index.tails };
                rows.entry(key).and_modify(|shared| *shared = None).or_insert(Some(row));
            }
        }
        index
    }

    fn claim(&self, name: TestName<'_>, family: u64) -> Option<Claim> {
        let spelling = report_spelling(name);
        let own = [&spelling, name.id, without_parameters(&spelling)].map(|form| (form, family));
        let class = xxh3_64(name.home().as_bytes());
        let homes = [name.home(), without_extension(name.home())].map(|form| (form, class));
        own.into_iter().chain(homes).find_map(|(form, family)| {
            let keys = keys(form);
            let whole = self.wholes.get(keys.first()?).map(|row| (row, Fit::Whole));
            let tail = || {
                let longer_row = || self.tails.get(&keys[0]);
                keys[1..].iter().find_map(|key| self.wholes.get(key)).or_else(longer_row)
            };
            let (row, fit) = whole.or_else(|| Some((tail()?, Fit::Tail)))?;
            Some(Claim { row: (*row)?, fit, family })
        })
    }
}

/// Without the arguments of a case, or the number that tells two tests of one name apart.
fn without_parameters(id: &str) -> &str {
    let numbered = id.rsplit_once(" #").filter(|(_, number)| number.parse::<u32>().is_ok());
    let id = numbered.map_or(id, |(id, _)| id);
    let opening = id.find(['[', '(', '{']).filter(|_| id.ends_with([']', ')', '}']));
    id[..opening.unwrap_or(id.len())].trim_end()
}

/// A hash of the words of `name`, and then of those after each folder, package or class in it.
fn keys(name: &str) -> Vec<u64> {
    let address = without_parameters(name).len();
    let (mut keys, mut key, mut in_word) = (Vec::new(), 0_u64, false);
    let mix = |key: u64, code: u32| (key.rotate_left(23) ^ u64::from(code)).wrapping_mul(MIXER);
    for (at, letter) in name.char_indices().rev().chain([(0, '/')]) {
        if letter.is_alphanumeric() {
            key = mix(if in_word { key } else { mix(key, 1) }, letter.into());
        } else if "/\\:.#$+>›".contains(letter) && at < address && keys.last() != Some(&key) {
            keys.extend(Some(key).filter(|&key| key != 0));
        }
        in_word = letter.is_alphanumeric();
    }
    keys.reverse();
    keys
}

const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

#[cfg(test)]
mod tests {
    use super::*;

    fn loose(ids: &[&str]) -> Catalog {
        let mut catalog = Catalog::default();
        ids.iter().for_each(|id| _ = catalog.intern(TestName::loose(id)));
        catalog
    }

    fn fits(row: &str, tests: &[&str]) -> Vec<bool> {
        let rows = rows_for(&loose(&[row]), &tests.iter().copied().collect());
        rows.iter().map(Option::is_some).collect()
    }

    #[test]
    fn each_tools_spelling_finds_its_test() {
        for (row, test) in [
            ("test_price.TestK.test_a", "tests/test_price.py::TestK::test_a"),
            ("api/tests/test_a.py::test_b[x]", "tests/test_a.py::test_b[x]"),
            ("Calc_Half_0", "Calc::Half/0"),
            ("tests_test_a_py__test_b", "tests/test_a.py::test_b"),
            ("demo.CalcTest::table(int, int)[2]", "demo.CalcTest::table{int, int}[2]"),
            ("demo.CalcTest::adds", "demo.CalcTest::adds()"),
            ("App says hello", "src/App.spec.js::App > says hello"),
            ("TestAbs", "example.com/demo::TestAbs"),
        ] {
            assert_eq!(fits(row, &[test, "other::test"]), [true, false], "{row}");
        }
    }

    #[test]
    fn the_cases_of_a_function_and_the_tests_of_a_class_share_a_row() {
        assert_eq!(fits("t.slug", &["t.py::slug[a]", "t.py::slug[b]"]), [true, true]);
        assert_eq!(fits("cart adds", &["cart adds", "cart adds #2"]), [true, true]);
        assert_eq!(fits("ATest", &["p.ATest::x", "p.ATest::y", "p.B::x"]), [true, true, false]);
    }

    #[test]
    fn a_row_is_never_given_on_a_guess() {
        assert_eq!(fits("adds", &["A::adds", "B::adds"]), [false, false]);
        assert_eq!(fits("adds", &["adds", "B::adds"]), [true, false]);
        assert_eq!(fits("adds", &["A::test_adds", "it adds", "A::t[x.adds]"]), [false; 3]);
        let strict = Catalog::from_iter(["a.py::t"]);
        assert_eq!(rows_for(&strict, &Catalog::from_iter(["lib/a.py::t"])), [None]);
    }

    #[test]
    fn a_loose_name_gives_way_to_the_tests_that_it_stands_for() {
        let tests = Catalog::from_iter(["t.py::slug[a]", "t.py::slug[b]"]);
        let ids = |catalog: &Catalog| {
            catalog.tests().map(|test| catalog.id(test)).collect::<Vec<_>>().join(" ")
        };
        let mut known = loose(&["t.slug", "t.gone"]);
        assert_eq!(ids(&respelled(&known, &tests)), "t.py::slug[a] t.py::slug[b] t.gone");
        super::super::join(&mut known, &tests);
        assert_eq!(ids(&known), "t.py::slug[a] t.gone t.py::slug[b]");
    }
}
