//! The experiment of the paper on fuzzy inference.

use failfirst_core::{Prerequisites, Suite};
use failfirst_rank::{Options, Technique, schedule};

use super::{Finding, Plan, Study, mean_of};
use crate::{Analysis, Arena, Contestant, Faults, Trouble};

const TECHNIQUES: [&str; 4] = ["original", "fuzzy", "auto", "random"];
const USUAL_REPEATS: usize = 500;

/// Does a test plan find its failures sooner when it is ranked?
pub fn fuzzy(
    suite: &Suite<'_>,
    prerequisites: &Prerequisites,
    plan: Plan,
) -> Result<Study, Trouble> {
    let (options, repeats) = (
        Options::seeded(Some(plan.seed).filter(|&seed| seed > 0)),
        plan.repeats.unwrap_or(USUAL_REPEATS),
    );
    let contest =
        Arena { suite, prerequisites, faults: Faults::Stated, repeats, options: &options }
            .run(&Contestant::named(&TECHNIQUES))?;
    let (mut table, mut lengths) = (
        vec![["order", "executions", "seconds", "mean APFDc"].map(String::from).to_vec()],
        Vec::new(),
    );
    for technique in TECHNIQUES.into_iter().filter_map(Technique::named) {
        let executions = technique
            .rank(suite, &options)
            .and_then(|ranking| schedule(&ranking.order, suite.tests.len(), prerequisites));
        let executions = executions.map_err(|lack| Trouble::Lack(technique.name.into(), lack))?;
        let seconds: f64 = executions
            .iter()
            .map(|execution| suite.costs.map_or(1.0, |costs| costs[execution.test]))
            .sum();
        table.push(vec![
            technique.name.into(),
            executions.len().to_string(),
            format!("{seconds:.0}"),
            format!("{:.3}", mean_of(&contest, technique.name)),
        ]);
        lengths.push(format!("{} in {seconds:.0} s", executions.len()));
    }
    let two = crate::Contest { entries: contest.entries[..2].into(), ..contest.clone() };
    let standings = Analysis::new(&two).standings;
    let scores = format!(
        "APFDc is {:.3} against {:.3}",
        mean_of(&contest, "fuzzy"),
        mean_of(&contest, "original")
    );
    let findings = vec![
        Finding {
            published: "Its 20 tests take 32 executions in 725 s unsorted, and 27 in 630 s ranked, by a rule for reruns that it does not state".into(),
            ours: format!("Unsorted, {}; ranked, {}", lengths[0], lengths[1]),
            agrees: None,
        },
        Finding::new("The ranked order is better than the unsorted", scores, standings[1].entry.name == "original" && standings[1].is_beaten),
    ];
    let method = format!(
        "Each of the sheet's {} tests fails as often as its failure rate says, in {repeats} draws. Prerequisites run first, and again only where they are used up.",
        suite.tests.len()
    );
    Ok(Study { method, tables: vec![("Orders".into(), table)], findings, contests: vec![contest] })
}
