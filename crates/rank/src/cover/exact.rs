//! Branch and bound. Every branch is an instance of its own, reduced and bounded anew.

use super::Effort;
use super::bound::{QUICK, Relaxation};
use super::instance::Instance;

/// A search that goes deeper would not end.
const DEEPEST: usize = 200;
/// Copying and reducing an instance take about as long as so many passes over it.
const PASSES_A_BRANCH: usize = 60;

/// Replaces `best` by a cheaper cover if there is one. Returns whether it is now proved cheapest.
pub(super) fn improve(
    root: &Relaxation<'_>,
    best: &mut Vec<usize>,
    effort: &mut Effort<'_>,
) -> bool {
    let mut search = Search { root: root.instance, best, effort };
    search.branch(root, &(0..root.instance.sets.len()).collect::<Vec<_>>(), &[], 0)
}

struct Search<'a, 'limit> {
    root: &'a Instance,
    best: &'a mut Vec<usize>,
    effort: &'a mut Effort<'limit>,
}

impl Search<'_, '_> {
    /// What the rest of a cover may cost, to be of any use.
    fn allowance(&self, taken: &[usize]) -> f64 {
        self.root.cost_of(self.best) - self.root.cost_of(taken)
    }

    /// Tries each set of the element that has fewest, and rules it out for the later ones. `in_root`
    /// gives each set's number in the root, as `taken` has them.
    fn branch(
        &mut self,
        relaxation: &Relaxation<'_>,
        in_root: &[usize],
        taken: &[usize],
        depth: usize,
    ) -> bool {
        let instance = relaxation.instance;
        let mut hopeful = relaxation.hopeful_sets(self.allowance(taken));
        let hopeful_sets_of = |sets: &[u32]| {
            sets.iter().map(|&set| set as usize).filter(|&set| hopeful[set]).collect::<Vec<_>>()
        };
        let choices = instance.elements.iter().map(hopeful_sets_of).zip(&relaxation.prices);
        let fewest = choices
            .min_by(|one, other| one.0.len().cmp(&other.0.len()).then(other.1.total_cmp(one.1)));
        let mut choices = fewest.map_or_default(|(sets, _)| sets);
        choices.sort_by(|&one, &other| {
            relaxation.reduced_costs[one].total_cmp(&relaxation.reduced_costs[other])
        });
        for set in choices {
            if depth > DEEPEST
                || !self.effort.spend(PASSES_A_BRANCH * (instance.sets.items().len() + 200))
            {
                return false;
            }
            hopeful[set] = false;
            let Some(rest) =
                Instance::clone(instance).renumbered().only(&hopeful, &instance.left_by(&[set]))
            else {
                continue;
            };
            let (rest, needed) = rest.reduced();
            let taken: Vec<usize> = taken
                .iter()
                .copied()
                .chain([set].into_iter().chain(needed).map(|set| in_root[set]))
                .collect();
            let in_root: Vec<usize> = rest.ids.iter().map(|&set| in_root[set]).collect();

            let mut relaxation = Relaxation::new(&rest);
            let mut cover = relaxation.greedy_cover();
            relaxation.tighten(&mut cover, QUICK, self.effort);
            if rest.could_beat(rest.cost_of(&cover), self.allowance(&taken)) {
                *self.best = taken
                    .iter()
                    .copied()
                    .chain(cover.into_iter().map(|set| in_root[set]))
                    .collect();
            }
            if !self.branch(&relaxation, &in_root, &taken, depth + 1) {
                return false;
            }
        }
        true
    }
}
