//! Finds a unit's mutants, and decides which of them a running program can switch on.

use std::io;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::operators::{Choice, Mutant, deletion, of_target};
use super::sites::{Shape, Site, Sites};
use super::switches::Switches;
use crate::compiler::{Owner, Place, Remark, Rewriting, Writer};
use crate::syntax::Program;
use crate::text::{Spot, Unit};

/// How a mutant comes to run. Of two ways in different units, the later holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Way {
    Switched,
    /// By a build of its own.
    Built,
    /// The compiler refuses it.
    Invalid,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Found {
    pub(super) mutant: Mutant,
    pub(super) way: Way,
    /// A test that sets none of these does not reach it.
    pub(super) marks: Vec<u32>,
}

/// The first mark says that the unit is loaded. Those of the functions follow, and then the sites'.
pub(crate) struct Schema<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) program: &'a Program,
    pub(super) sites: Vec<Site<'a>>,
    pub(super) counters: Vec<usize>,
    pub(super) found: Vec<Found>,
    /// The token that each mutant changes; a deletion has none.
    pub(super) spots: Vec<Option<Spot>>,
    /// The functions that are left as they are.
    pub(super) refused: HashSet<usize>,
}

impl<'a> Schema<'a> {
    pub(crate) fn new(unit: &'a Unit<'a>, program: &'a Program, choice: &Choice) -> Self {
        let Sites { all: sites, counters, .. } = Sites::new(unit, program);
        let mut schema = Self {
            unit,
            program,
            sites,
            counters,
            found: Vec::new(),
            spots: Vec::new(),
            refused: HashSet::default(),
        };
        let is_wanted = |mutant: &Mutant| choice.has(mutant);
        let mut at_spot = HashMap::default();
        for (spot, mutants) in program.targets.iter().filter_map(|&target| of_target(unit, target))
        {
            at_spot
                .entry(spot)
                .or_insert_with(|| schema.add(mutants.into_iter().filter(is_wanted), Some(spot)));
        }
        let mut site_of = vec![None; unit.tokens.len()];
        for number in 0..schema.sites.len() {
            let span = schema.sites[number].span.clone();
            match schema.sites[number].shape {
                Shape::Statement => {
                    schema.sites[number].mutants =
                        schema.add(deletion(unit, &span).filter(is_wanted), None).collect();
                }
                Shape::Lasting(declared, _) => declared
                    .values
                    .iter()
                    .for_each(|value| site_of[value.span.clone()].fill(Some(number))),
                _ => site_of[span].fill(Some(number)),
            }
        }
        // A token in a macro has a copy wherever that is called.
        for (token, origin) in unit.origins.iter().enumerate() {
            let Some(mutants) = origin.written.and_then(|spot| at_spot.get(&spot)).cloned() else {
                continue;
            };
            if let Some(site) = site_of[token] {
                schema.sites[site].mutants.extend(mutants);
            } else {
                let next = program.functions.partition_point(|function| function.span.end <= token);
                let is_inside = program.functions.get(next).is_some_and(|function| {
                    function.body.as_ref().is_ok_and(|body| body.span.contains(&token))
                });
                mutants.for_each(|mutant| {
                    schema.build_singly(mutant, if is_inside { 1 + next } else { 0 });
                });
            }
        }
        for mutant in unit.consumed.iter().filter_map(|spot| at_spot.get(spot)).cloned().flatten() {
            schema.build_singly(mutant, 0);
        }
        for site in &mut schema.sites {
            site.mutants.sort_unstable();
            site.mutants.dedup();
        }
        schema.sites.retain(|site| !site.mutants.is_empty());
        schema
    }

    fn add(
        &mut self,
        mutants: impl IntoIterator<Item = Mutant>,
        spot: Option<Spot>,
    ) -> Range<usize> {
        let first = self.found.len();
        self.found.extend(mutants.into_iter().map(|mutant| Found {
            mutant,
            way: Way::Switched,
            marks: Vec::new(),
        }));
        self.spots.resize(self.found.len(), spot);
        first..self.found.len()
    }

    fn build_singly(&mut self, mutant: usize, mark: usize) {
        self.found[mutant].way = self.found[mutant].way.max(Way::Built);
        self.found[mutant].marks.push(mark as u32);
    }

    pub(super) fn mark_of_site(&self, site: usize) -> usize {
        1 + self.program.functions.len() + site
    }

    /// Returns whether there was any.
    fn give_up_sites(&mut self, is_chosen: impl Fn(usize, &Site<'_>) -> bool) -> bool {
        let chosen: Vec<usize> = (0..self.sites.len())
            .filter(|&site| {
                !self.sites[site].mutants.is_empty() && is_chosen(site, &self.sites[site])
            })
            .collect();
        for &site in &chosen {
            let mark = self.sites[site].function.map_or(0, |function| 1 + function);
            std::mem::take(&mut self.sites[site].mutants)
                .into_iter()
                .for_each(|mutant| self.build_singly(mutant, mark));
        }
        !chosen.is_empty()
    }
}

impl Rewriting for Schema<'_> {
    type Content = Vec<Found>;

    fn write(&mut self, out: &mut Writer<'_>, place: &Place<'_>) -> io::Result<usize> {
        Switches::new(self, out).write(place);
        Ok(self.mark_of_site(self.sites.len()))
    }

    fn give_up(&mut self, refused: &[(Owner, String)]) -> bool {
        let owners: HashSet<Owner> = refused.iter().map(|(owner, _)| *owner).collect();
        let mut has_changed = self.give_up_sites(|site, _| owners.contains(&Owner::Site(site)));
        for owner in &owners {
            // Where our own code is refused, an error may be ours too.
            if let Owner::Mutant(site, mutant) = *owner
                && !owners.contains(&Owner::Site(site))
            {
                (self.found[mutant].way, has_changed) = (Way::Invalid, true);
            }
        }
        // What is left may come of a constant that has become a variable.
        if has_changed || self.give_up_sites(|_, site| matches!(site.shape, Shape::Lasting(..))) {
            return true;
        }
        let (before, is_refused) =
            (self.refused.len(), |function: &usize| owners.contains(&Owner::Function(*function)));
        self.refused.extend((0..self.program.functions.len()).filter(is_refused));
        self.give_up_sites(|_, site| site.function.as_ref().is_some_and(is_refused));
        self.refused.len() > before
    }

    fn finish(mut self) -> (Vec<Found>, Vec<Remark>) {
        for site in 0..self.sites.len() {
            let mark = self.mark_of_site(site) as u32;
            self.sites[site].mutants.iter().for_each(|&mutant| self.found[mutant].marks.push(mark));
        }
        // A function that is left as it is sets no mark.
        let marks = self.found.iter_mut().flat_map(|found| &mut found.marks);
        marks
            .filter(|mark| self.refused.contains(&(**mark as usize).wrapping_sub(1)))
            .for_each(|mark| *mark = 0);
        (self.found, Vec::new())
    }
}
