//! The experiment of the paper on statechart mutation with AVM.

use failfirst_core::words::chance;
use failfirst_stats::Anova;

use super::{Finding, Plan, Study, Subject, mean_of, means, those};
use crate::analysis::assumptions;
use crate::{Contest, Faults, SIGNIFICANCE, Trouble};

const TECHNIQUES: [&str; 6] =
    ["avm", "fep-additional", "fep-total", "random-search", "total", "additional"];
const PAPERS_COUNT: usize = 100;

/// The techniques from the best, with `>` between neighbours that a test tells apart.
fn ladder(contest: &Contest, p: impl Fn(usize, usize) -> f64) -> String {
    let mut order = (0..TECHNIQUES.len()).collect::<Vec<_>>();
    order.sort_by(|&one, &other| {
        mean_of(contest, TECHNIQUES[other]).total_cmp(&mean_of(contest, TECHNIQUES[one]))
    });
    let steps = order.windows(2).map(|pair| {
        format!(
            " {} {}",
            if p(pair[0], pair[1]) < SIGNIFICANCE { '>' } else { '≈' },
            TECHNIQUES[pair[1]]
        )
    });
    [TECHNIQUES[order[0]].into()].into_iter().chain(steps).collect()
}

/// Which technique orders a statechart's tests best for killing its mutants?
pub fn statechart_mutation(subjects: &[Subject], plan: Plan) -> Result<Study, Trouble> {
    let (repeats, mut contests, mut findings) =
        (plan.repeats.unwrap_or(PAPERS_COUNT), Vec::new(), Vec::new());
    let mut table =
        vec![["model", "F", "p", "assumptions", "Scheffé", "Duncan"].map(String::from).to_vec()];
    for (faults, kind) in [(Faults::Sample(PAPERS_COUNT), "in-sample"), (Faults::Split, "held out")]
    {
        for subject in subjects {
            contests.push(Contest {
                condition: format!("{}, {kind}", subject.name),
                ..subject.contest(&TECHNIQUES, faults, repeats, plan.seed)?
            });
        }
        let these = &contests[contests.len() - subjects.len()..];
        let mut check = |published: &str, higher: &[&str], lower: &[&str]| {
            let holds = |contest: &Contest| {
                higher.iter().all(|high| {
                    lower.iter().all(|low| mean_of(contest, high) > mean_of(contest, low))
                })
            };
            let names: Vec<&str> = subjects
                .iter()
                .zip(these)
                .filter(|(_, contest)| holds(contest))
                .map(|(subject, _)| &*subject.name)
                .collect();
            findings.push(Finding::new(
                published,
                format!("So it is, {kind}, on {}", those(&names, subjects.len())),
                names.len() == subjects.len(),
            ));
        };
        check(
            "avm and fep-additional are above the other four",
            &TECHNIQUES[..2],
            &TECHNIQUES[2..],
        );
        check(
            "fep-total is above random-search, total and additional",
            &TECHNIQUES[2..3],
            &TECHNIQUES[3..],
        );
    }
    for contest in &contests[..subjects.len()] {
        let groups: Vec<&[f64]> = contest.entries.iter().map(|entry| &entry.samples[..]).collect();
        let Some(anova) = Anova::new(&groups) else { continue };
        let checks = if assumptions(&groups) == (true, true) { "hold" } else { "fail" };
        let [scheffe, duncan] = [Anova::scheffe, Anova::duncan]
            .map(|test| ladder(contest, |one, other| test(&anova, one, other)));
        table.push(vec![
            contest.condition.clone(),
            format!("{:.1}", anova.test.statistic),
            chance(anova.test.p),
            checks.into(),
            scheffe,
            duncan,
        ]);
    }
    let method = format!(
        "Each model's tests are those of `model mutate`. In-sample, as in the paper, the techniques order them for {PAPERS_COUNT} mutants and are scored on the same; we draw those anew for each of {repeats} repeats, so that no score is counted twice. Held out, they see half of all mutants and are scored on the rest. avm starts from a shuffle."
    );
    Ok(Study {
        method,
        tables: vec![means("Mean APFD", &contests), ("ANOVA, as in the paper".into(), table)],
        findings,
        contests,
    })
}
