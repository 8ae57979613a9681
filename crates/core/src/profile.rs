//! Matrices in the form that techniques work on.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::identity::rows_for;
use crate::{Catalog, Elements, Matrix, Rows};

/// One or more matrices, pooled, with a row for each test of a suite.
///
/// Elements that the very same tests have are merged into one *class*, which loses nothing and
/// makes real matrices several times smaller.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Each test's classes, ascending.
    pub rows: Rows,
    /// How many elements each class has.
    pub sizes: Vec<u32>,
    /// The tests that no matrix has a row for.
    pub unknown: Vec<usize>,
    /// The tests whose own elements no matrix has in full: the unknown ones, and those whose row is
    /// partial or is shared with other tests.
    pub unsure: Vec<usize>,
    /// Each class's first element, as a matrix and a number in it.
    examples: Vec<(u32, u32)>,
    names: Vec<Elements>,
}

impl Profile {
    /// Pools matrices for `tests`. Elements of different matrices are different, whatever their names.
    pub fn new(tests: &Catalog, matrices: Vec<Matrix>) -> Self {
        let row_numbers: Vec<_> =
            matrices.iter().map(|matrix| rows_for(&matrix.tests, tests)).collect();
        let runs = |matrix: usize, test: usize| {
            row_numbers[matrix][test].map_or(&[][..], |row| matrices[matrix].runs_of(row))
        };

        let mut profile = Self::default();
        let mut classes = HashMap::<u128, u32>::default();
        // For each element of each matrix, and for its end, how many classes began before it.
        let mut earlier_classes: Vec<Vec<u32>> = Vec::new();
        for (number, matrix) in matrices.iter().enumerate() {
            let fingerprints =
                fingerprints(matrix.elements.len(), tests.len(), |test| runs(number, test));
            let mut previous = (0, 0);
            let classify = |(fingerprint, element): (u128, u32)| {
                let count = profile.sizes.len() as u32;
                if fingerprint != 0 {
                    if fingerprint != previous.0 {
                        previous = (fingerprint, *classes.entry(fingerprint).or_insert(count));
                    }
                    if previous.1 == count {
                        profile.sizes.push(0);
                        profile.examples.push((number as u32, element));
                    }
                    profile.sizes[previous.1 as usize] += 1;
                }
                count
            };
            earlier_classes.push(fingerprints.into_iter().zip(0..).map(classify).collect());
        }
        drop(classes);
        // A test that has a class has its first element, so a run of elements is a run of classes.
        profile.rows = Rows::build(tests.len(), |test, classes| {
            for (matrix, earlier) in earlier_classes.iter().enumerate() {
                for &[start, end] in runs(matrix, test) {
                    classes.extend(earlier[start as usize]..earlier[end as usize]);
                }
            }
        });
        profile.unknown = (0..tests.len())
            .filter(|&test| row_numbers.iter().all(|rows| rows[test].is_none()))
            .collect();
        let mut is_sure = vec![false; tests.len()];
        for (matrix, rows) in
            matrices.iter().zip(&row_numbers).filter(|(matrix, _)| !matrix.partial)
        {
            let mut holders = vec![0_u32; matrix.tests.len()];
            rows.iter().flatten().for_each(|row| holders[row.index()] += 1);
            for (is_sure, row) in is_sure.iter_mut().zip(rows) {
                *is_sure |= row.is_some_and(|row| holders[row.index()] == 1);
            }
        }
        profile.unsure = (0..tests.len()).filter(|&test| !is_sure[test]).collect();
        profile.names = matrices.into_iter().map(|matrix| matrix.elements).collect();
        profile
    }

    /// The number of tests.
    pub fn tests(&self) -> usize {
        self.rows.len()
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.sizes.len()
    }

    /// How many elements these classes have together.
    pub fn size_of(&self, classes: &[u32]) -> u32 {
        classes.iter().map(|&class| self.sizes[class as usize]).sum()
    }

    /// Each class's tests, ascending.
    pub fn columns(&self) -> Rows {
        self.rows.transposed(self.classes())
    }

    /// The name of one element of a class.
    pub fn example(&self, class: u32) -> &str {
        let (matrix, element) = self.examples[class as usize];
        self.names[matrix as usize].name(element)
    }
}

/// For each element, the sum of a 128-bit hash of each test that has it; and a 0 after the last. Two
/// different sets of tests have the same sum by a chance of 2⁻¹²⁸.
fn fingerprints<'a>(
    elements: usize,
    tests: usize,
    runs: impl Fn(usize) -> &'a [[u32; 2]],
) -> Vec<u128> {
    // First how each sum differs from the one before, which takes two steps for a whole run.
    let mut sums = vec![0_u128; elements + 1];
    for test in 0..tests {
        let hash = xxh3_128(&(test as u64).to_le_bytes());
        for &[start, end] in runs(test) {
            sums[start as usize] = sums[start as usize].wrapping_add(hash);
            sums[end as usize] = sums[end as usize].wrapping_sub(hash);
        }
    }
    for element in 1..sums.len() {
        sums[element] = sums[element].wrapping_add(sums[element - 1]);
    }
    sums
}
