//! What a selection would have missed.

use anyhow::{Result, bail};
use failfirst_core::Timeline;
use failfirst_core::words::{counted, grouped};
use failfirst_lab::Misses;
use serde::Serialize;

use crate::project::Project;
use crate::tracking;
use crate::ui::{self, Ui};

const MOST_SHOWN: usize = 10;

#[derive(Serialize)]
struct Miss {
    run: String,
    tests: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Report {
    failing_runs: usize,
    caught: usize,
    /// Failing runs on which there was too little history, so that everything would have run.
    refused: usize,
    /// The share of the test time that would have been spent.
    time_share: Option<f64>,
    missed: Vec<Miss>,
    /// Failing tests that would have been left out of runs that were caught all the same.
    other_missed_tests: Vec<String>,
}

impl Report {
    pub(super) fn of_allowance(misses: Misses, timeline: &Timeline) -> Self {
        let miss = |(place, tests): (usize, Vec<_>)| Miss {
            run: timeline.runs[place].info.name.clone().unwrap_or_else(|| (place + 1).to_string()),
            tests: tests.into_iter().map(|test| timeline.catalog.id(test).into()).collect(),
        };
        Self {
            failing_runs: misses.caught + misses.missed.len(),
            caught: misses.caught,
            refused: misses.refused,
            time_share: (misses.seconds > 0.0).then(|| misses.spent_seconds / misses.seconds),
            missed: misses.missed.into_iter().map(miss).collect(),
            other_missed_tests: Vec::new(),
        }
    }

    /// Past files are not kept, so each whole run has noted what `--affected` would have done.
    pub(super) fn of_affected(project: &Project) -> Result<Self> {
        let shadows = project
            .open_store()?
            .as_ref()
            .map(tracking::ledger)
            .transpose()?
            .unwrap_or_default()
            .shadows;
        if shadows.is_empty() {
            bail!(
                "no whole run has been made since coverage was recorded\nhelp: use `failfirst run --record-coverage` once, and then plain `failfirst run` for a while"
            );
        }
        let (seconds, saved) = shadows.iter().fold((0.0, 0.0), |(all, saved), shadow| {
            (all + shadow.seconds, saved + shadow.saved_seconds)
        });
        let missed =
            (1..).zip(&shadows).filter(|(_, shadow)| !shadow.caught && !shadow.missed.is_empty());
        let missed: Vec<Miss> = missed
            .map(|(number, shadow): (usize, _)| Miss {
                run: number.to_string(),
                tests: shadow.missed.clone(),
            })
            .collect();
        let caught = shadows.iter().filter(|shadow| shadow.caught);
        Ok(Self {
            failing_runs: caught.clone().count() + missed.len(),
            caught: caught.clone().count(),
            refused: 0,
            time_share: (seconds > 0.0).then(|| 1.0 - saved / seconds),
            missed,
            other_missed_tests: caught.flat_map(|shadow| shadow.missed.clone()).collect(),
        })
    }

    pub(super) fn print(&self, ui: Ui) -> Result<()> {
        if ui.json {
            return Ok(ui::print_json(self)?);
        }
        let time = self
            .time_share
            .map_or_default(|share| format!(", in {:.1}% of the test time", 100.0 * share));
        let mut lines = vec![format!(
            "It would have caught {} of {}{time}.",
            grouped(self.caught),
            counted(self.failing_runs, "failing run")
        )];
        lines.extend((self.refused > 0).then(|| {
            format!(
                "On {} more there was too little history, so everything would have run.",
                grouped(self.refused)
            )
        }));
        let miss = |miss: &Miss| {
            let more = (miss.tests.len() > 1)
                .then(|| format!(" and {} more", grouped(miss.tests.len() - 1)));
            format!("Missed in run {}: {}{}", miss.run, miss.tests[0], more.unwrap_or_default())
        };
        lines.extend(self.missed.iter().rev().take(MOST_SHOWN).map(miss));
        lines.extend(
            (self.missed.len() > MOST_SHOWN).then(|| "--json lists the earlier ones.".into()),
        );
        let others = self
            .other_missed_tests
            .first()
            .map(|test| (counted(self.other_missed_tests.len(), "other failure"), test));
        lines.extend(others.map(|(count, test)| {
            format!("In the runs that it caught it would have left out {count}, such as {test}.")
        }));
        Ok(ui::print_lines(lines)?)
    }
}
