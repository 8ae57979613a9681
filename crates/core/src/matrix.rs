//! Tests against the elements that they cover or the faults that they reveal, as a source gives them.

use std::fmt::{Display, Write};
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use crate::{Catalog, Rows, TestId, TestName};

/// What the columns of a matrix are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Things that a test runs: lines, branches, transitions.
    Coverage,
    /// Bugs or mutants that a test reveals.
    Faults,
}

/// The names of a matrix's elements, by number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Elements {
    names: String,
    ends: Vec<usize>,
}

impl Elements {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Adds one, and returns its number.
    pub fn push(&mut self, name: impl Display) -> u32 {
        _ = write!(self.names, "{name}");
        self.ends.push(self.names.len());
        self.ends.len() as u32 - 1
    }

    /// The name of one.
    #[inline]
    pub fn name(&self, element: u32) -> &str {
        let start = element.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.names[start..self.ends[element as usize]]
    }
}

/// A sparse matrix with a row for each test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Matrix {
    /// The tests; a test's number is its row.
    pub tests: Catalog,
    /// The elements.
    pub elements: Elements,
    /// Each test's [`Runs`].
    pub runs: Rows,
    /// Whether a test may have elements that its row lacks, as when only first killers were kept.
    pub partial: bool,
}

/// A set of elements as the start and end of each run of consecutive numbers, ascending. Lines that
/// run together are met together, so this is a fraction of the size of a list.
#[derive(Debug)]
pub struct Runs(Vec<u32>);

impl Runs {
    /// From elements in any order, with any repeats.
    pub fn of(elements: &[u32]) -> Self {
        // Each element rewrites the run that it is in, which takes no branch that cannot be foreseen.
        let (mut runs, mut count, mut start, mut end) =
            (vec![0_u64; elements.len()], 0, 0, u32::MAX);
        for &element in elements {
            count += usize::from(element != end);
            (start, end) =
                (std::hint::select_unpredictable(element == end, start, element), element + 1);
            runs[count - 1] = u64::from(start) << 32 | u64::from(end);
        }
        runs.truncate(count);
        runs.sort_unstable();
        let mut bounds: Vec<u32> = Vec::with_capacity(2 * runs.len());
        for (start, end) in runs.into_iter().map(|run| ((run >> 32) as u32, run as u32)) {
            match bounds.last_mut() {
                Some(last) if *last >= start => *last = end.max(*last),
                _ => bounds.extend([start, end]),
            }
        }
        Self(bounds)
    }

    /// Adds elements that are all higher than these.
    pub fn append(&mut self, higher: Self) {
        self.0.extend(higher.0);
    }
}

impl IntoIterator for Runs {
    type Item = u32;
    type IntoIter = std::vec::IntoIter<u32>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Matrix {
    /// These rows, and those of `older` for other tests. Elements of one name are one.
    #[must_use]
    pub fn over(&self, older: &Self) -> Self {
        let mut builder = MatrixBuilder::default();
        for matrix in [self, older] {
            for test in matrix.tests.tests() {
                let element = |element| builder.element(matrix.elements.name(element));
                let row: Vec<u32> = matrix.row(test).map(element).collect();
                builder.add_row(matrix.tests.name(test), Runs::of(&row));
            }
        }
        Self { partial: self.partial || older.partial, ..builder.finish() }
    }

    /// The start and end of each run of a test's elements.
    pub(crate) fn runs_of(&self, test: TestId) -> &[[u32; 2]] {
        self.runs[test.index()].as_chunks().0
    }

    /// A test's elements, ascending.
    pub fn row(&self, test: TestId) -> impl Iterator<Item = u32> {
        self.runs_of(test).iter().flat_map(|&[start, end]| start..end)
    }

    /// For each element, the position in `order` of the first test that has it. `None` in the order
    /// is a test with no row.
    pub fn first_positions(&self, order: &[Option<TestId>]) -> Vec<Option<usize>> {
        let mut positions = vec![None; self.elements.len()];
        for (position, test) in order.iter().enumerate() {
            for element in test.iter().flat_map(|&test| self.row(test)) {
                positions[element as usize].get_or_insert(position);
            }
        }
        positions
    }
}

/// The value and length of the name at the start of `text`, if it is a number of up to seven digits.
/// Most tools number their elements, and such a name needs no hash table.
///
/// All eight bytes are tested and converted at once, in one integer.
#[inline]
fn leading_number(text: &[u8]) -> Option<(usize, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let bytes = text
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|at| text.get(at).copied().unwrap_or(b' ')));
    let digits = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    let not_digits = (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let length = not_digits.trailing_zeros() as usize / 8;
    if length == 0 || bytes.get(length) != Some(&b' ') || length > 1 && bytes[0] == b'0' {
        return None;
    }
    let digits = digits << (64 - 8 * length);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as usize, length))
}

fn small_number(name: &str) -> Option<usize> {
    leading_number(name.as_bytes())
        .filter(|&(_, length)| length == name.len())
        .map(|(value, _)| value)
}

/// Builds a matrix. Elements are numbered as they first appear, and can be looked up from many
/// threads between additions.
#[derive(Debug, Default)]
pub struct MatrixBuilder {
    matrix: Matrix,
    /// By the value of its name, each element's number plus 1.
    by_value: Vec<u32>,
    by_name: HashTable<u32>,
    hasher: RandomState,
}

impl MatrixBuilder {
    /// Calls `found` with each of the names that white space separates, and its element if it has
    /// been met.
    #[inline]
    pub fn find_each<'a>(&self, mut names: &'a str, mut found: impl FnMut(&'a str, Option<u32>)) {
        while !names.is_empty() {
            let number = leading_number(names.as_bytes());
            let end =
                || names.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(names.len());
            let name = &names[..number.map_or_else(end, |(_, length)| length)];
            match number {
                Some((value, _)) => found(name, self.with_value(value)),
                None if name.is_empty() => {}
                None => found(name, self.find(name)),
            }
            names = names.get(name.len() + 1..).unwrap_or_default();
        }
    }

    #[inline]
    fn with_value(&self, value: usize) -> Option<u32> {
        self.by_value.get(value)?.checked_sub(1)
    }

    fn find(&self, name: &str) -> Option<u32> {
        match small_number(name) {
            Some(value) => self.with_value(value),
            None => self
                .by_name
                .find(self.hasher.hash_one(name), |&known| self.matrix.elements.name(known) == name)
                .copied(),
        }
    }

    /// The element with this name, which is added if it is new.
    pub fn element(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let Self { matrix: Matrix { elements, .. }, by_value, by_name, hasher } = self;
            let element = elements.push(name);
            if let Some(value) = small_number(name) {
                by_value.resize(by_value.len().max(value + 1), 0);
                by_value[value] = element + 1;
            } else {
                by_name.insert_unique(hasher.hash_one(name), element, |&known| {
                    hasher.hash_one(elements.name(known))
                });
            }
            element
        })
    }

    /// Adds a test. Returns `false`, and adds nothing, if it already has a row.
    pub fn add_row(&mut self, test: TestName<'_>, elements: Runs) -> bool {
        let is_new = self.matrix.tests.intern(test).index() == self.matrix.runs.len();
        if is_new {
            self.matrix.runs.push(elements.0);
        }
        is_new
    }

    /// The matrix.
    pub fn finish(self) -> Matrix {
        self.matrix
    }
}

/// From tests with the names of their elements; a test that comes again is ignored.
impl<'a, R: IntoIterator<Item: AsRef<str>>> FromIterator<(&'a str, R)> for Matrix {
    fn from_iter<I: IntoIterator<Item = (&'a str, R)>>(rows: I) -> Self {
        let mut builder = MatrixBuilder::default();
        for (test, names) in rows {
            let elements: Vec<u32> =
                names.into_iter().map(|name| builder.element(name.as_ref())).collect();
            builder.add_row(TestName::new(test), Runs::of(&elements));
        }
        builder.finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(7), ..<_>::default() })]
        #[test]
        fn names_are_split_and_read_as_the_standard_library_would(text in "([0-9]{1,9}|[ \t/:é0]| ){0,9}") {
            let mut builder = MatrixBuilder::default();
            let expected: Vec<_> = text.split_ascii_whitespace().map(|name| (name, Some(builder.element(name)))).collect();
            let mut found = Vec::new();
            builder.find_each(&text, |name, element| found.push((name, element)));
            prop_assert_eq!(&found, &expected);
            for (name, element) in found {
                let value = name.parse().ok().filter(|value: &usize| *value < 10_000_000 && value.to_string() == name);
                prop_assert_eq!((small_number(name), builder.matrix.elements.name(element.unwrap())), (value, name));
            }
        }

        #[test]
        fn runs_hold_each_element_once(elements in prop::collection::vec(0..20_u32, 0..20)) {
            let runs = Runs::of(&elements).0;
            let listed = runs.chunks(2).flat_map(|run| run[0]..run[1]);
            prop_assert!(listed.eq(elements.into_iter().collect::<std::collections::BTreeSet<_>>()));
        }
    }
}
