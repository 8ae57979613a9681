//! Splits a suite into shards of equal weight.
//!
//! Every machine must come to the same split, so it depends only on the set of ids, their weights
//! and their bundles, and is worked out in whole numbers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use failfirst_core::{Bundles, Catalog, TestId};

/// How uneven shards may stay, in thousandths of their ideal weight, before a file is split.
const SLACK_BY_TIME: u64 = 5;
const SLACK_BY_COUNT: u64 = 100;

/// A test, or a bundle.
struct Piece<'a> {
    /// Its least id.
    id: &'a str,
    file: &'a str,
    weight: u64,
    tests: Vec<usize>,
}

/// The shard, from 0, of each test. Files are kept whole as far as the balance allows, and no shard
/// is empty while there are enough bundles. With no `seconds`, every test weighs the same.
pub fn shards(
    tests: &Catalog,
    seconds: Option<&[f64]>,
    bundles: &Bundles,
    count: usize,
) -> Vec<usize> {
    #[expect(clippy::cast_sign_loss, reason = "a negative time counts as none")]
    let weight =
        |test: usize| seconds.map_or(1, |seconds| (seconds[test].min(1e7) * 1e6) as u64 + 1);
    let mut pieces = BTreeMap::<usize, Piece<'_>>::new();
    for (test, name) in (0..tests.len()).map(|test| (test, tests.name(TestId(test as u32)))) {
        let piece = pieces.entry(bundles.of(test)).or_insert(Piece {
            id: name.id,
            file: name.home(),
            weight: 0,
            tests: Vec::new(),
        });
        (piece.id, piece.file) = (piece.id, piece.file).min((name.id, name.home()));
        piece.weight += weight(test);
        piece.tests.push(test);
    }
    let mut pieces: Vec<Piece<'_>> = pieces.into_values().collect();
    pieces.sort_unstable_by_key(|piece| (piece.file, piece.id));
    let total: u64 = pieces.iter().map(|piece| piece.weight).sum();
    let slack = if seconds.is_some() { SLACK_BY_TIME } else { SLACK_BY_COUNT };
    let (ideal, count) = (total.div_ceil(count as u64), count.min(pieces.len()));
    let room = ideal + ideal * slack / 1000;

    // The heaviest goes to the lightest shard. A file that would overfill it is halved instead.
    let part = |start: usize, end: usize| {
        (pieces[start..end].iter().map(|piece| piece.weight).sum::<u64>(), Reverse(start), end)
    };
    let (mut parts, mut start) = (BinaryHeap::new(), 0);
    for file in pieces.chunk_by(|one, next| one.file == next.file) {
        parts.push(part(start, start + file.len()));
        start += file.len();
    }
    // A test that is long in itself must be placed early, or nothing could even it out.
    let is_long = |piece: &Piece<'_>| seconds.is_some() && piece.weight > ideal / 20;
    let mut loads: BinaryHeap<Reverse<(u64, usize)>> =
        (0..count).map(|shard| Reverse((0, shard))).collect();
    let (mut shards, mut empty, mut unplaced) = (vec![0; tests.len()], count, pieces.len());
    while let Some(((weight, Reverse(start), end), mut lightest)) =
        parts.pop().zip(loads.peek_mut())
    {
        let (load, shard) = lightest.0;
        let starves_others = unplaced - (end - start) < empty.saturating_sub(1);
        let is_lumpy = || weight > ideal / 4 && pieces[start..end].iter().any(is_long);
        if end - start > 1 && (load + weight > room || starves_others || is_lumpy()) {
            parts.extend([part(start, start.midpoint(end)), part(start.midpoint(end), end)]);
            continue;
        }
        pieces[start..end]
            .iter()
            .flat_map(|piece| &piece.tests)
            .for_each(|&test| shards[test] = shard);
        (empty, unplaced) = (empty.saturating_sub(1), unplaced - (end - start));
        lightest.0.0 += weight;
    }
    shards
}
