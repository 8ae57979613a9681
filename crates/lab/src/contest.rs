//! Runs techniques on one suite, again and again, and scores their orders.

use std::time::Instant;

use failfirst_core::metrics::{Detection, score};
use failfirst_core::{Prerequisites, Role, Suite};
use failfirst_rank::{Options, Technique, schedule};
use rayon::prelude::*;

use crate::Trouble;
use crate::faults::{Columns, Faults, Source, profile_of};

/// A curve has a point at each of so many even steps, and one at the start.
const CURVE_STEPS: usize = 100;

/// What orders a suite.
#[derive(Clone, Debug)]
pub enum Contestant {
    /// One of ours.
    Technique(Technique),
    /// Someone's own order of all the tests, with its name.
    Order(String, Vec<usize>),
}

/// How one contestant did.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// A score from each repeat; or a single one, if every repeat would be the same.
    pub samples: Vec<f64>,
    /// What one order took to make, on average.
    pub seconds: Option<f64>,
    /// Whether it saw the faults that it was scored on.
    pub is_in_sample: bool,
    /// The mean share of the faults found, as tests or time are spent.
    pub curve: Vec<f64>,
}

/// How all did under one condition.
#[derive(Clone, Debug, Default)]
pub struct Contest {
    /// The condition, if there are several.
    pub condition: String,
    /// What the samples are, such as `apfd`. Higher is better.
    pub metric: &'static str,
    /// Whether the samples at one place were scored on the same faults.
    pub is_paired: bool,
    /// The contestants.
    pub entries: Vec<Entry>,
}

/// A contest that is yet to be run.
#[derive(Clone, Copy, Debug)]
pub struct Arena<'a> {
    /// The tests. With costs, the metric is APFDc.
    pub suite: &'a Suite<'a>,
    /// What must run before what. Every order is made to obey them.
    pub prerequisites: &'a Prerequisites,
    /// What they are scored on.
    pub faults: Faults,
    /// How many times.
    pub repeats: usize,
    /// For the techniques. Each repeat's seed comes from this one.
    pub options: &'a Options,
}

/// A test for each execution, and the seconds that ordering took.
type Made = (Vec<usize>, Option<f64>);

impl Contestant {
    /// Ours by these names.
    pub fn named(names: &[&str]) -> Vec<Self> {
        names.iter().copied().filter_map(Technique::named).map(Self::Technique).collect()
    }

    fn name(&self) -> &str {
        match self {
            Self::Technique(technique) => technique.name,
            Self::Order(name, _) => name,
        }
    }

    fn sees_faults(&self) -> bool {
        matches!(self, Self::Technique(technique) if technique.needs() == Some(Role::Faults))
    }

    fn is_random(&self) -> bool {
        matches!(self, Self::Technique(technique) if technique.is_random)
    }
}

impl Arena<'_> {
    fn seed(&self, repeat: usize) -> u64 {
        crate::seed_of(self.options.seed.unwrap_or(0), repeat)
    }

    /// Only a technique that cannot do without faults is shown any.
    fn order(
        &self,
        contestant: &Contestant,
        seen: &Columns,
        repeat: usize,
    ) -> Result<Made, Trouble> {
        let lack = |lack| Trouble::Lack(contestant.name().into(), lack);
        let (order, seconds) = match contestant {
            Contestant::Order(_, order) => (order.clone(), None),
            Contestant::Technique(technique) => {
                let faults =
                    contestant.sees_faults().then(|| profile_of(seen, self.suite.tests.len()));
                let seed =
                    if technique.is_random { Some(self.seed(repeat)) } else { self.options.seed };
                let (options, start) = (Options { seed, ..self.options.clone() }, Instant::now());
                let ranking = technique
                    .rank(&Suite { faults: faults.as_ref(), ..*self.suite }, &options)
                    .map_err(lack)?;
                (ranking.order, Some(start.elapsed().as_secs_f64()))
            }
        };
        let executions = schedule(&order, order.len(), self.prerequisites).map_err(lack)?;
        Ok((executions.iter().map(|execution| execution.test).collect(), seconds))
    }

    /// The score and the curve. There are none with no fault.
    fn judge(&self, order: &[usize], faults: &Columns) -> Option<(f64, Vec<f64>)> {
        let mut places = vec![usize::MAX; self.suite.tests.len()];
        order.iter().enumerate().rev().for_each(|(place, &test)| places[test] = place);
        let found = |(tests, count): &(Vec<u32>, u32)| {
            Some(Detection {
                position: tests.iter().map(|&test| places[test as usize]).min()?,
                severity: f64::from(*count),
            })
        };
        let given = self.suite.costs.filter(|costs| costs.iter().any(|&cost| cost > 0.0));
        let costs: Vec<f64> =
            order.iter().map(|&test| given.map_or(1.0, |costs| costs[test])).collect();
        let found: Vec<Detection> = faults.iter().filter_map(found).collect();
        let spent: Vec<f64> =
            costs.iter().scan(0.0, |spent, cost| (*spent += cost, Some(*spent)).1).collect();
        let events = found
            .iter()
            .map(|fault| (spent[fault.position] / spent[spent.len() - 1], fault.severity));
        // With equal costs, and each fault weighing as many as are like it, APFDc is APFD.
        Some((score(&costs, &found)?.apfdc, curve(events)))
    }

    /// Runs it.
    pub fn run(&self, contestants: &[Contestant]) -> Result<Contest, Trouble> {
        let (source, is_paired) =
            (Source::new(self.suite, self.faults)?, self.faults != Faults::Given);
        let varies = |contestant: &Contestant| {
            contestant.is_random() || is_paired && contestant.sees_faults()
        };
        let first = source.draw(self.seed(0)).scored;
        let once = |contestant| {
            (!varies(contestant)).then(|| self.order(contestant, &first, 0)).transpose()
        };
        let fixed: Vec<Option<Made>> =
            contestants.par_iter().map(once).collect::<Result<_, _>>()?;
        let repeat = |repeat: usize| {
            let drawn = source.draw(self.seed(repeat));
            let attempt = |(contestant, fixed): (&Contestant, &Option<Made>)| {
                if drawn.scored.is_empty() || repeat > 0 && !is_paired && fixed.is_some() {
                    return Ok(None);
                }
                let make =
                    || self.order(contestant, drawn.seen.as_ref().unwrap_or(&drawn.scored), repeat);
                let (order, seconds) = fixed.clone().map_or_else(make, Ok)?;
                Ok(self.judge(&order, &drawn.scored).map(|judged| (judged, seconds)))
            };
            contestants.iter().zip(&fixed).map(attempt).collect::<Result<Vec<_>, Trouble>>()
        };
        let repeats: Vec<_> =
            (0..self.repeats).into_par_iter().map(repeat).collect::<Result<_, _>>()?;
        let entry = |(number, contestant): (usize, &Contestant)| {
            let results = || repeats.iter().filter_map(|all| all[number].as_ref());
            Entry {
                name: contestant.name().into(),
                samples: results().map(|((score, _), _)| *score).collect(),
                seconds: crate::mean(results().filter_map(|(_, seconds)| *seconds)),
                is_in_sample: contestant.sees_faults() && self.faults != Faults::Split,
                curve: mean_curve(&results().map(|((_, curve), _)| &curve[..]).collect::<Vec<_>>()),
            }
        };
        let entries: Vec<Entry> = contestants.iter().enumerate().map(entry).collect();
        if entries.iter().any(|entry| entry.samples.is_empty()) {
            return Err(Trouble::NothingFails);
        }
        Ok(Contest {
            condition: String::new(),
            metric: if self.suite.costs.is_some() { "apfdc" } else { "apfd" },
            is_paired,
            entries,
        })
    }
}

/// The share of some weights that has come at each step, from the share of the way at which each comes.
pub fn curve(events: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
    let mut curve = vec![0.0; CURVE_STEPS + 1];
    for (share, weight) in events {
        #[expect(clippy::cast_sign_loss, reason = "shares are not negative")]
        let step = (share * CURVE_STEPS as f64 - 1e-9).ceil() as usize;
        curve[step.min(CURVE_STEPS)] += weight;
    }
    let total: f64 = curve.iter().sum();
    curve.iter().scan(0.0, |sum, weight| (*sum += weight, Some(*sum / total)).1).collect()
}

fn mean_curve(curves: &[&[f64]]) -> Vec<f64> {
    (0..=CURVE_STEPS)
        .filter_map(|step| crate::mean(curves.iter().filter_map(|curve| curve.get(step).copied())))
        .collect()
}

impl Contest {
    /// One sample from each subject, its mean: repeats on one subject say little about another.
    pub fn across(condition: &str, subjects: &[Self]) -> Self {
        let entry = |(number, first): (usize, &Entry)| {
            let entries = || subjects.iter().map(|subject| &subject.entries[number]);
            Entry {
                samples: entries().map(|entry| failfirst_stats::mean(&entry.samples)).collect(),
                seconds: crate::mean(entries().filter_map(|entry| entry.seconds)),
                curve: mean_curve(&entries().map(|entry| &entry.curve[..]).collect::<Vec<_>>()),
                ..first.clone()
            }
        };
        let first = subjects.first().cloned().unwrap_or_default();
        Self {
            condition: condition.into(),
            is_paired: true,
            entries: first.entries.iter().enumerate().map(entry).collect(),
            ..first
        }
    }

    /// The entry with this name.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }
}
