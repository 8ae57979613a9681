//! The names of tests, each held once.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Origin, TestName};

/// A test's number in its [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId(pub u32);

impl TestId {
    /// The number as an index into per-test tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
struct Entry {
    /// Where the id lies in [`Catalog::ids`].
    id: Range<usize>,
    file: Option<u32>,
    origin: Origin,
}

/// Tests numbered from 0 in the order in which they were first met.
///
/// The ids lie end to end in one string, and are indexed only when one is first searched for, so a
/// catalog of a million tests loads in the time that it takes to copy them.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    ids: String,
    files: IndexSet<Box<str>, RandomState>,
    entries: Vec<Entry>,
    /// Each test with the hash of its id, which spares reading the id when the table grows.
    index: OnceLock<HashTable<(u64, TestId)>>,
    hasher: RandomState,
}

impl Catalog {
    /// The number of tests.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no test.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Every test, in order.
    pub fn tests(&self) -> impl ExactSizeIterator<Item = TestId> + use<> {
        (0..self.len() as u32).map(TestId)
    }

    /// The test with exactly this id.
    pub fn find(&self, id: &str) -> Option<TestId> {
        let index = self.index.get_or_init(|| {
            let mut index = HashTable::with_capacity(self.len());
            for test in self.tests() {
                add_to(&mut index, self.hasher.hash_one(self.id(test)), test);
            }
            index
        });
        let hash = self.hasher.hash_one(id);
        index
            .find(hash, |&(known, test)| known == hash && self.id(test) == id)
            .map(|&(_, test)| test)
    }

    /// Like [`find`](Self::find), but quicker when `guess` is right: suites keep their order from
    /// run to run, so the test after the previous one usually is.
    pub fn find_near(&self, id: &str, guess: TestId) -> Option<TestId> {
        if guess.index() < self.len() && self.id(guess) == id { Some(guess) } else { self.find(id) }
    }

    /// The test with this id, which is added if it is new.
    pub fn intern(&mut self, name: TestName<'_>) -> TestId {
        self.find(name.id).unwrap_or_else(|| self.push(name))
    }

    /// Adds a test whose id is known to be new.
    pub fn push(&mut self, name: TestName<'_>) -> TestId {
        let (test, entry) = (TestId(self.len() as u32), self.entry(name));
        self.entries.push(entry);
        if let Some(index) = self.index.get_mut() {
            add_to(index, self.hasher.hash_one(name.id), test);
        }
        test
    }

    /// Makes one test of those that were pushed with one id, and if there were any, returns each old
    /// number's new one. For many ids that mostly differ, this is far quicker than interning each.
    pub fn merge_repeats(&mut self) -> Option<Vec<TestId>> {
        let hash = |test: u32| self.hasher.hash_one(self.id(TestId(test)));
        let mut hashes: Vec<u64> = (0..self.len() as u32).into_par_iter().map(hash).collect();
        hashes.par_sort_unstable();
        let repeated = hashes.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
        let repeated: foldhash::HashSet<u64> = repeated.collect();
        if repeated.is_empty() {
            return None;
        }
        let (mut merged, mut firsts) = (Self::default(), foldhash::HashMap::default());
        let renumber = |test: TestId| {
            let name = self.name(test);
            if repeated.contains(&hash(test.0)) {
                *firsts.entry(name.id).or_insert_with(|| merged.push(name))
            } else {
                merged.push(name)
            }
        };
        let numbers = self.tests().map(renumber).collect();
        *self = merged;
        Some(numbers)
    }

    /// Whether any name is [loose](Origin::Loose).
    pub fn has_loose_names(&self) -> bool {
        self.entries.iter().any(|entry| entry.origin == Origin::Loose)
    }

    /// Gives a test a name whose id no other test has.
    pub(crate) fn rename(&mut self, test: TestId, name: TestName<'_>) {
        self.entries[test.index()] = self.entry(name);
        self.index.take();
    }

    fn entry(&mut self, name: TestName<'_>) -> Entry {
        let start = self.ids.len();
        self.ids.push_str(name.id);
        let file = name.file.map(|file| {
            self.files.get_index_of(file).unwrap_or_else(|| self.files.insert_full(file.into()).0)
                as u32
        });
        Entry { id: start..self.ids.len(), file, origin: name.origin }
    }

    /// The name of a test of this catalog.
    pub fn name(&self, test: TestId) -> TestName<'_> {
        let Entry { file, origin, .. } = self.entries[test.index()];
        TestName { id: self.id(test), file: file.map(|file| &*self.files[file as usize]), origin }
    }

    /// The id of a test.
    pub fn id(&self, test: TestId) -> &str {
        &self.ids[self.entries[test.index()].id.clone()]
    }

    /// Numbers the homes of `tests` from 0. Returns each test's number, and the homes.
    pub fn homes(&self, tests: &[TestId]) -> (Vec<u32>, Vec<&str>) {
        let mut homes = IndexSet::<&str, RandomState>::default();
        let mut previous = None;
        let numbers = tests.iter().map(|&test| {
            let home = self.name(test).home();
            let number = match previous {
                Some((same, number)) if same == home => number,
                _ => homes.insert_full(home).0 as u32,
            };
            previous = Some((home, number));
            number
        });
        (numbers.collect(), homes.into_iter().collect())
    }
}

impl Serialize for Catalog {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.tests().map(|test| self.name(test)))
    }
}

impl<'de> Deserialize<'de> for Catalog {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut catalog = Self::default();
        Vec::<TestName<'de>>::deserialize(input)?
            .into_iter()
            .for_each(|name| _ = catalog.push(name));
        Ok(catalog)
    }
}

impl<'a> FromIterator<&'a str> for Catalog {
    fn from_iter<I: IntoIterator<Item = &'a str>>(ids: I) -> Self {
        let mut catalog = Self::default();
        for id in ids {
            catalog.intern(TestName::new(id));
        }
        catalog
    }
}

fn add_to(index: &mut HashTable<(u64, TestId)>, hash: u64, test: TestId) {
    index.insert_unique(hash, (hash, test), |&(hash, _)| hash);
}
