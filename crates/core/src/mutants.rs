//! Mutation scores.

use crate::{Matrix, Runs, TestName};

/// From each mutant's name and the numbers of its killers. Those with none are left out.
pub fn kill_matrix<'a>(
    tests: impl ExactSizeIterator<Item = &'a str>,
    mutants: impl Iterator<Item = (impl std::fmt::Display, &'a [usize])>,
) -> Matrix {
    let (mut matrix, mut rows) = (Matrix::default(), vec![Vec::new(); tests.len()]);
    for (name, killers) in mutants.filter(|(_, killers)| !killers.is_empty()) {
        let element = matrix.elements.push(name);
        killers.iter().for_each(|&test| rows[test].push(element));
    }
    for (test, row) in tests.zip(rows) {
        matrix.tests.push(TestName::new(test));
        matrix.runs.push(Runs::of(&row));
    }
    matrix
}

/// The minimal set: of mutants that the same tests kill, the first; and none whose killers include all of
/// another's, since any test for that other kills it too. Each has its tests in ascending order.
pub fn minimal_set(killers: &[&[usize]]) -> Vec<usize> {
    let mut killed: Vec<usize> =
        (0..killers.len()).filter(|&mutant| !killers[mutant].is_empty()).collect();
    killed.sort_by_key(|&mutant| killers[mutant].len());
    // Those that are kept, by their first test.
    let mut kept = foldhash::HashMap::<usize, Vec<usize>>::default();
    killed.retain(|&mutant| {
        let own = killers[mutant];
        let mut others = own.iter().filter_map(|test| kept.get(test)).flatten();
        let is_minimal =
            !others.any(|&other| killers[other].iter().all(|test| own.binary_search(test).is_ok()));
        kept.entry(own[0]).or_default().extend(is_minimal.then_some(mutant));
        is_minimal
    });
    killed.sort_unstable();
    killed
}

#[cfg(test)]
mod tests {
    #[test]
    fn repeats_supersets_and_survivors_are_left_out() {
        assert_eq!(
            super::minimal_set(&[&[0, 1, 2], &[1, 2], &[], &[3], &[1, 2], &[0, 3], &[0, 2]]),
            [1, 3, 6]
        );
    }
}
