//! Every path from the initial state, depth first.

use super::routes::Routes;
use crate::{Allowance, Explosion, Graph};

/// A path ends in a final state, and where it cannot go on without taking a transition more than
/// `loops` times or taking more than `most_steps`. `meaning` gives the transition that an edge stands for,
/// and whether it is a step.
pub(crate) fn all(
    graph: &Graph,
    routes: &Routes,
    (loops, most_steps): (u32, usize),
    meaning: impl Fn(usize) -> (usize, bool),
    mut steps: Allowance,
) -> Result<Vec<Vec<usize>>, Explosion> {
    let transitions = (0..routes.arcs.len()).map(|arc| meaning(arc).0 + 1).max().unwrap_or(0);
    let (mut paths, mut path, mut taken) = (Vec::new(), Vec::<usize>::new(), vec![0; transitions]);
    let mut open = vec![(routes.exits[routes.start].iter(), 0, false)];
    while let Some((exits, length, led_on)) = open.last_mut() {
        let longer = |arc: usize| *length + usize::from(meaning(arc).1);
        if let Some(&arc) =
            exits.find(|&&arc| taken[meaning(arc).0] < loops && longer(arc) <= most_steps)
        {
            let length = longer(arc);
            *led_on = true;
            taken[meaning(arc).0] += 1;
            path.push(arc);
            open.push((routes.exits[routes.arcs[arc].1].iter(), length, false));
            continue;
        }
        if !*led_on || path.last().is_some_and(|&arc| graph.nodes[routes.arcs[arc].1].is_final) {
            steps.spend(path.len())?;
            paths.push(path.clone());
        }
        path.pop().into_iter().for_each(|arc| taken[meaning(arc).0] -= 1);
        open.pop();
    }
    Ok(paths)
}
