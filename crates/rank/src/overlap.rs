//! How many elements one test shares with each of the others.
//!
//! A rare element is quickest through the list of its tests, and a common one as a bit in every
//! test's bit set. Each class goes the way that is cheaper for it.

use failfirst_core::{Profile, Rows};
use multiversion::multiversion;

/// How many bits can be compared in the time of one step through a list.
const BITS_A_STEP: f64 = 64.0;

pub(crate) struct Overlaps<'a> {
    profile: &'a Profile,
    /// The size of each of the tests.
    pub(crate) sizes: Vec<u32>,
    /// For each rare class, the tests that have it; empty for the others.
    lists: Rows,
    /// The rare classes of each test.
    rare: Rows,
    /// For each 32 common elements, a word for each test.
    planes: Vec<Vec<u32>>,
}

impl<'a> Overlaps<'a> {
    /// Among these tests, which from here on are numbered from 0.
    pub(crate) fn new(profile: &'a Profile, tests: &[usize]) -> Self {
        let rows = || tests.iter().map(|&test| &profile.rows[test]);
        let holders = profile.rows.column_sizes_among(tests.iter().copied(), profile.classes());
        let mut bits = 0;
        let first_bit = |(&holders, &size): (&u32, &u32)| {
            let share = f64::from(holders) / tests.len() as f64;
            (share * share * BITS_A_STEP > f64::from(size)).then(|| {
                bits += size as usize;
                bits - size as usize
            })
        };
        let first_bits: Vec<Option<usize>> =
            holders.iter().zip(&profile.sizes).map(first_bit).collect();
        let mut planes = vec![vec![0; tests.len()]; bits.div_ceil(32)];
        for (test, row) in rows().enumerate() {
            let bits_of = |&class: &u32| {
                first_bits[class as usize]
                    .map(|first| first..first + profile.sizes[class as usize] as usize)
            };
            row.iter()
                .filter_map(bits_of)
                .flatten()
                .for_each(|bit| planes[bit / 32][test] |= 1 << (bit % 32));
        }
        let rare: Rows = rows()
            .map(|row| row.iter().copied().filter(|&class| first_bits[class as usize].is_none()))
            .collect();
        Self {
            profile,
            sizes: rows().map(|row| profile.size_of(row)).collect(),
            lists: rare.transposed(profile.classes()),
            rare,
            planes,
        }
    }

    /// Sets `shared` to the size of the test's intersection with each test.
    pub(crate) fn of(&self, test: usize, shared: &mut Vec<u32>) {
        shared.clear();
        shared.resize(self.sizes.len(), 0);
        for plane in self.planes.iter().filter(|plane| plane[test] != 0) {
            add_common_bits(plane[test], plane, shared);
        }
        for &class in &self.rare[test] {
            let size = self.profile.sizes[class as usize];
            for &other in &self.lists[class as usize] {
                shared[other as usize] += size;
            }
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2", "x86_64+ssse3"))]
fn add_common_bits(word: u32, others: &[u32], shared: &mut [u32]) {
    for (shared, other) in shared.iter_mut().zip(others) {
        *shared += (word & other).count_ones();
    }
}
