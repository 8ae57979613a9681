//! What tests say, as a matrix: tests that share words probably share faults.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::forecast::words;
use crate::{Catalog, Matrix, MatrixBuilder, Runs, TestId};

/// Texts that are shorter on average are commands or titles, where single letters and their order
/// matter; longer ones are source code.
const SHORT_TEXT_BYTES: usize = 400;
const SHINGLE_BYTES: usize = 5;

/// The words of each test's name, and its file or class as a whole.
pub fn name_matrix(tests: &Catalog) -> Matrix {
    matrix_of(tests, |test| {
        let id = tests.id(test);
        let home = Some(tests.name(test).home()).filter(|home| home.len() < id.len());
        let group = home.or_else(|| Some(id.rsplit_once('/')?.0));
        words(id).chain(group.map(|group| xxh3_64(group.as_bytes()))).collect()
    })
}

/// The words of each test's text or, if the texts are short, every few letters in a row.
pub fn text_matrix(tests: &Catalog, texts: &[String]) -> Matrix {
    let are_short = texts.iter().map(String::len).sum::<usize>() < SHORT_TEXT_BYTES * texts.len();
    matrix_of(tests, |test| {
        let text = &texts[test.index()];
        if are_short {
            text.as_bytes().windows(SHINGLE_BYTES.min(text.len()).max(1)).map(xxh3_64).collect()
        } else {
            words(text).collect()
        }
    })
}

/// No one is shown these elements, so they are named by number.
fn matrix_of(tests: &Catalog, tokens: impl Fn(TestId) -> Vec<u64> + Sync) -> Matrix {
    let (mut builder, mut known) = (MatrixBuilder::default(), foldhash::HashMap::default());
    for some in tests.tests().collect::<Vec<_>>().chunks(4096) {
        for (&test, tokens) in
            some.iter().zip(some.par_iter().map(|&test| tokens(test)).collect::<Vec<_>>())
        {
            let element = |token| {
                let next = known.len();
                *known.entry(token).or_insert_with(|| builder.element(&next.to_string()))
            };
            let elements: Vec<u32> = tokens.into_iter().map(element).collect();
            builder.add_row(tests.name(test), Runs::of(&elements));
        }
    }
    builder.finish()
}
