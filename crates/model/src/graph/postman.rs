//! Walks from the start that take every required arc, in the fewest steps.
//!
//! Starting afresh is a free arc back to the start. The cheapest repeats that give each node as many
//! ways in as out make the arcs one closed tour, which is cut wherever it starts afresh.

use super::circulation::cheapest;
use super::routes::Routes;

/// Arcs that cannot be taken within `most_steps` are passed over. If that cuts a walk short, the total
/// may not be the least.
pub(crate) fn walks(routes: &Routes, required: &[bool], most_steps: usize) -> Vec<Vec<usize>> {
    let is_usable = |&arc: &usize| routes.allows(routes.arcs[arc].0, 1, most_steps);
    let usable: Vec<usize> = (0..routes.arcs.len()).filter(is_usable).collect();
    // Every fresh start passes through one more node, and there is at least one.
    let lobby = routes.exits.len();
    let mut arcs: Vec<_> =
        usable.iter().map(|&arc| (routes.arcs[arc].0, routes.arcs[arc].1, 1)).collect();
    let mut counts: Vec<i64> =
        usable.iter().map(|&arc| i64::from(required[arc])).chain([1]).collect();
    // Only a walk that comes back may end at the start, or the tour could leave out all the rest.
    let may_end_at_start = arcs.is_empty() || arcs.iter().any(|&(_, to, _)| to == routes.start);
    arcs.push((lobby, routes.start, 0));
    arcs.extend(
        (0..lobby)
            .filter(|&node| node != routes.start || may_end_at_start)
            .map(|node| (node, lobby, 0)),
    );
    counts.resize(arcs.len(), 0);

    let mut surpluses = vec![0; lobby + 1];
    for (&(from, to, _), count) in arcs.iter().zip(&counts) {
        surpluses[from] -= count;
        surpluses[to] += count;
    }
    counts
        .iter_mut()
        .zip(cheapest(surpluses, &arcs))
        .for_each(|(count, repeats)| *count += repeats);
    let tour = closed_tour(lobby, &arcs, counts);
    cut(routes, tour.into_iter().map(|arc| usable.get(arc).copied()), required.to_vec(), most_steps)
}

/// Takes each arc as often as its count says, from the last node and back to it.
fn closed_tour(start: usize, arcs: &[(usize, usize, i64)], mut counts: Vec<i64>) -> Vec<usize> {
    let mut exits = vec![Vec::new(); start + 1];
    for (arc, &(from, ..)) in arcs.iter().enumerate().rev().filter(|&(arc, _)| counts[arc] > 0) {
        exits[from].push(arc);
    }
    let (mut path, mut tour) = (Vec::<usize>::new(), Vec::new());
    loop {
        let exits = &mut exits[path.last().map_or(start, |&arc| arcs[arc].1)];
        if let Some(&arc) = exits.last() {
            counts[arc] -= 1;
            exits.pop_if(|_| counts[arc] == 0);
            path.push(arc);
        } else if let Some(arc) = path.pop() {
            tour.push(arc);
        } else {
            tour.reverse();
            return tour;
        }
    }
}

/// A step of `None` starts afresh. Steps that lead to nothing new are dropped.
fn cut(
    routes: &Routes,
    tour: impl Iterator<Item = Option<usize>>,
    mut is_open: Vec<bool>,
    most_steps: usize,
) -> Vec<Vec<usize>> {
    let (mut walks, mut detour, mut goes_on) = (Vec::<Vec<usize>>::new(), Vec::new(), false);
    for step in tour {
        let Some(arc) = step else {
            goes_on = false;
            continue;
        };
        detour.push(arc);
        if is_open[arc] {
            let walk =
                walks.last_mut().filter(|walk| goes_on && walk.len() + detour.len() <= most_steps);
            if let Some(walk) = walk {
                walk.append(&mut detour);
            } else {
                walks.push([routes.way_to(routes.arcs[arc].0), vec![arc]].concat());
                walks[walks.len() - 1].iter().for_each(|&arc| is_open[arc] = false);
            }
            (is_open[arc], goes_on) = (false, true);
            detour.clear();
        }
    }
    walks
}
