//! Which way each arrow is laid out, so that all of them go down.

use std::collections::BTreeMap;

use failfirst_model::Kind;
use indexmap::IndexSet;

use super::Scene;

/// Uncrossing takes time in proportion to the crowding; so much takes about a second.
const MOST_CROWDING: usize = 600_000;

/// An arrow, its upper and its lower end, and whether it is turned round.
pub(super) type Downward = (usize, usize, usize, bool);

/// The arrows between shapes that lie side by side, from the top; and whether they are too tangled for
/// the library to uncross.
pub(super) fn layered(scene: &Scene, level: &[(usize, usize, usize)]) -> (Vec<Downward>, bool) {
    let deep = by_depth(downwards(scene, level));
    let (arrows, crowding) =
        if deep.1 > MOST_CROWDING { by_depth(outwards(&deep.0)) } else { deep };
    (arrows, crowding > MOST_CROWDING)
}

/// Turns each arrow away from the first shape, by breadth. That takes far fewer layers than following
/// each path to its end, and reads less well.
fn outwards(arrows: &[Downward]) -> Vec<Downward> {
    let mut met = IndexSet::<usize>::new();
    for &(_, start, ..) in arrows {
        let mut next = met.len();
        met.insert(start);
        while let Some(&shape) = met.get_index(next) {
            let forwards =
                arrows.iter().map(
                    |&(_, upper, lower, is_turned)| {
                        if is_turned { (lower, upper) } else { (upper, lower) }
                    },
                );
            met.extend(forwards.filter(|&(from, _)| from == shape).map(|(_, to)| to));
            next += 1;
        }
    }
    arrows.iter().for_each(|&(_, _, lower, _)| _ = met.insert(lower));
    let turn = |&(arrow, upper, lower, is_turned): &Downward| {
        if met.get_index_of(&upper) > met.get_index_of(&lower) {
            (arrow, lower, upper, !is_turned)
        } else {
            (arrow, upper, lower, is_turned)
        }
    };
    arrows.iter().map(turn).collect()
}

/// The arrows by the depth of their upper ends, and their crowding: the sum over the depths of the cube of how many pass.
fn by_depth(mut arrows: Vec<Downward>) -> (Vec<Downward>, usize) {
    let mut depths = BTreeMap::<usize, usize>::new();
    let mut deepen = |&(_, from, to, _): &Downward| {
        let below = depths.get(&from).map_or(1, |depth| depth + 1);
        let depth = depths.entry(to).or_default();
        from != to && below > *depth && (*depth = below, true).1
    };
    while arrows.iter().filter(|arrow| deepen(arrow)).count() > 0 {}
    let depth = |shape: usize| depths.get(&shape).copied().unwrap_or(0);
    arrows.sort_by_key(|&(_, from, ..)| depth(from));
    let mut widths = vec![0_usize; arrows.len() + 1];
    for &(_, from, to, _) in &arrows {
        widths[depth(from)..depth(to)].iter_mut().for_each(|width| *width += 1);
    }
    (arrows, widths.iter().map(|width| width.pow(3)).sum())
}

/// An arrow is turned round if it closes a cycle on a search from the start.
fn downwards(scene: &Scene, level: &[(usize, usize, usize)]) -> Vec<Downward> {
    let mut left = level.to_vec();
    left.sort_by_key(|&(_, from, _)| scene.shapes[from].kind != Kind::Initial);
    let (mut path, mut arrows) = (Vec::<usize>::new(), Vec::new());
    while !left.is_empty() {
        let Some(next) =
            left.iter().position(|&(_, from, _)| path.last().is_none_or(|&at| at == from))
        else {
            path.pop();
            continue;
        };
        let (arrow, from, to) = left.remove(next);
        path.extend(path.is_empty().then_some(from));
        if path.contains(&to) {
            arrows.push((arrow, to, from, from != to));
        } else {
            arrows.push((arrow, from, to, false));
            path.push(to);
        }
    }
    arrows
}
