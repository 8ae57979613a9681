//! The three experiments of Ouriques, Cartaxo and Machado, 2015.

use failfirst_core::words::chance;
use failfirst_model::{Criterion, Goal, Model, Shape, sample};
use failfirst_stats::{jain_sample_size, kruskal_wallis, two_way_anova};
use rayon::prelude::*;

use super::{Finding, Plan, Study, Subject, mean_of, means, those};
use crate::analysis::assumptions;
use crate::{Analysis, Contest, FailureProfile, Faults, SIGNIFICANCE, Trouble};

const TECHNIQUES: [&str; 4] = ["art-jaccard", "art-manhattan", "fixed-weights", "stoop"];
/// Of models, and of fault draws for each.
const PAPERS_COUNT: usize = 31;
const MOST_PATHS: usize = 1000;
const MOST_REPEATS: f64 = 2000.0;

impl Subject {
    /// A model's paths, with each loop at most twice. Returns also whether they had to be capped.
    pub fn of_paths(name: &str, model: &Model, seed: u64) -> Result<(Self, bool), Trouble> {
        let paths = |most_steps| {
            Some((
                model
                    .tests(Goal { criterion: Criterion::Paths(2), most_steps, is_unlimited: false })
                    .ok()?,
                most_steps,
            ))
        };
        let (mut suite, bound) = [None, Some(50), Some(30), Some(15)]
            .into_iter()
            .find_map(paths)
            .ok_or_else(|| Trouble::TooManyPaths(name.into()))?;
        let is_capped = bound.is_some() || suite.tests.len() > MOST_PATHS;
        suite.tests = sample(suite.tests, MOST_PATHS, seed);
        Ok((
            Self::new(name, model.transition_matrix(&suite), None, Some(model.walks(&suite))),
            is_capped,
        ))
    }
}

/// Returns also how many were capped.
fn generated(
    [branches, joins, loops]: [usize; 3],
    count: usize,
    plan: Plan,
) -> Result<(Vec<Subject>, usize), Trouble> {
    let subject = |number: usize| {
        let seed = crate::seed_of(plan.seed, number);
        Subject::of_paths(
            "a random model",
            &Model::Graph(Shape { depth: 25, branches, joins, loops }.generate(seed)),
            seed,
        )
    };
    let (subjects, capped): (Vec<_>, Vec<_>) =
        (0..count).into_par_iter().map(subject).collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
    Ok((subjects, capped.into_iter().filter(|&is_capped| is_capped).count()))
}

/// The user's, or else so many of the paper's usual shape.
fn given_or(given: Vec<Subject>, count: usize, plan: Plan) -> Result<Vec<Subject>, Trouble> {
    if given.is_empty() {
        generated([30, 15, 1], count, plan).map(|(subjects, _)| subjects)
    } else {
        Ok(given)
    }
}

/// The contests of the subjects on which the faults can be planted.
fn on_each(
    subjects: &[Subject],
    techniques: &[&str],
    faults: Faults,
    repeats: usize,
    plan: Plan,
) -> Result<Vec<Contest>, Trouble> {
    let contest = |(number, subject): (usize, &Subject)| {
        subject.contest(techniques, faults, repeats, plan.seed.rotate_left(16) ^ number as u64)
    };
    subjects
        .par_iter()
        .enumerate()
        .map(contest)
        .filter(|contest| !matches!(contest, Err(Trouble::NothingFails)))
        .collect()
}

/// All repeats of all subjects as one sample.
fn pooled(condition: &str, contests: &[Contest]) -> Contest {
    let mut all = Contest::across(condition, contests);
    for (number, entry) in all.entries.iter_mut().enumerate() {
        entry.samples =
            contests.iter().flat_map(|contest| &contest.entries[number].samples).copied().collect();
    }
    all
}

/// The techniques whose scores differ between the conditions.
fn swayed<'a>(contests: &[Contest], techniques: &[&'a str]) -> Vec<&'a str> {
    let differs = |name: &&str| {
        let samples: Vec<&[f64]> =
            contests.iter().filter_map(|contest| Some(&contest.entry(name)?.samples[..])).collect();
        kruskal_wallis(&samples).is_some_and(|test| test.p < SIGNIFICANCE)
    };
    techniques.iter().copied().filter(differs).collect()
}

/// The conditions under which the techniques differ.
fn telling(contests: &[Contest]) -> Vec<&str> {
    let differs = |contest: &&Contest| {
        Analysis::new(contest).overall.is_some_and(|test| test.p < SIGNIFICANCE)
    };
    contests.iter().filter(differs).map(|contest| &*contest.condition).collect()
}

/// Does the share of tests that fail matter?
pub fn failure_count(given: Vec<Subject>, plan: Plan) -> Result<Study, Trouble> {
    let (subjects, techniques) =
        (given_or(given, 2, plan)?, [&["optimal", "random"][..], &TECHNIQUES].concat());
    let levels = |repeats: usize| {
        let mut contests = Vec::new();
        for (name, least, most) in [
            ("under 5% fail", 0.0, 0.0499),
            ("5 to 15% fail", 0.0499, 0.15),
            ("over 15% fail", 0.15, 0.5),
        ] {
            let each =
                on_each(&subjects, &techniques, Faults::OnElements(least, most), repeats, plan)?;
            contests.extend((!each.is_empty()).then(|| pooled(name, &each)));
        }
        if contests.is_empty() { Err(Trouble::NothingFails) } else { Ok(contests) }
    };
    let needed = levels(PAPERS_COUNT)?
        .iter()
        .flat_map(|pilot| &pilot.entries)
        .filter_map(|entry| jain_sample_size(&entry.samples, 2.0))
        .fold(0.0, f64::max);
    #[expect(clippy::cast_sign_loss, reason = "it is clamped")]
    let repeats = plan.repeats.unwrap_or(
        (needed / subjects.len() as f64).ceil().clamp(PAPERS_COUNT as f64, MOST_REPEATS) as usize,
    );
    let contests = levels(repeats)?;

    let cells: Vec<Vec<&[f64]>> = contests
        .iter()
        .map(|contest| contest.entries.iter().map(|entry| &entry.samples[..]).collect())
        .collect();
    let anova = two_way_anova(&cells).map(|[level, technique, _]| {
        format!(
            "; it would give p {} for the share and {} for the technique",
            chance(level.p),
            chance(technique.p)
        )
    });
    let is_fit = assumptions(&cells.concat()) == (true, true);
    let leads = |contest: &&Contest| {
        techniques[1..]
            .iter()
            .all(|other| mean_of(contest, "art-jaccard") >= mean_of(contest, other))
    };
    let is_like_random = |contest: &&Contest| {
        let [one, other] = ["art-manhattan", "random"]
            .map(|name| contest.entry(name).map_or(&[][..], |entry| &entry.samples));
        failfirst_stats::mann_whitney(one, other).is_none_or(|test| test.p >= SIGNIFICANCE)
    };
    let levels_where = |published: &str, holds: &dyn Fn(&&Contest) -> bool| {
        let names: Vec<&str> =
            contests.iter().filter(holds).map(|contest| &*contest.condition).collect();
        Finding::new(
            published,
            format!("It is so at {}", those(&names, contests.len())),
            names.len() == contests.len(),
        )
    };
    let swayed = swayed(&contests, &techniques);
    let findings = vec![
        Finding::new(
            "The assumptions of a two-way ANOVA do not hold",
            format!("They {}{}", if is_fit { "hold" } else { "do not" }, anova.unwrap_or_default()),
            !is_fit,
        ),
        Finding::new(
            "Every technique's APFD depends on how many tests fail",
            format!("It does for {}", those(&swayed, techniques.len())),
            swayed.len() == techniques.len(),
        ),
        levels_where("Apart from optimal, art-jaccard is best at every level", &leads),
        levels_where(
            "art-manhattan does no better or worse than random at any level",
            &is_like_random,
        ),
    ];
    let method = format!(
        "Faults are planted on transitions of {} models, {repeats} times for each model and level. From a pilot, Jain's formula asks for {needed:.0} in all to get each mean within 2%; the paper's asked for 815. Its two industrial models and their real faults are not public.",
        subjects.len()
    );
    Ok(Study { method, tables: vec![means("Mean APFD", &contests)], findings, contests })
}

/// Do a model's branches, joins and loops matter?
pub fn model_structure(plan: Plan) -> Result<Study, Trouble> {
    let (count, mut contests, mut findings, mut caps) =
        (plan.repeats.unwrap_or(PAPERS_COUNT), Vec::new(), Vec::new(), Vec::new());
    let factors = [
        ("branches", [0, 0, 0], [10, 30, 80]),
        ("joins", [50, 0, 0], [10, 20, 50]),
        ("loops", [30, 15, 0], [1, 3, 9]),
    ];
    for (place, (factor, mut shape, levels)) in factors.into_iter().enumerate() {
        for level in levels {
            shape[place] = level;
            let ((subjects, capped), condition) =
                (generated(shape, count, plan)?, format!("{factor}: {level}"));
            caps.extend((capped > 0).then(|| format!("{capped} with {level} {factor}")));
            contests.push(Contest::across(
                &condition,
                &on_each(&subjects, &TECHNIQUES, Faults::Rate(0.1), count, plan)?,
            ));
        }
        let swayed = swayed(&contests[3 * place..], &TECHNIQUES);
        let ours = format!("It does for {}", those(&swayed, TECHNIQUES.len()));
        findings.push(Finding::new(
            &format!("No technique's APFD depends on the number of {factor}"),
            ours,
            swayed.is_empty(),
        ));
    }
    let telling = telling(&contests);
    findings.push(Finding::new(
        "The techniques do not differ at any level",
        format!("They do at {}", those(&telling, contests.len())),
        telling.is_empty(),
    ));
    let mut method = format!(
        "At each level, {count} random models of depth 25, and {count} draws for each of the 10% of its paths that fail. A model's mean is one sample. Each test is at the 5% level, so about one in 20 finds a difference by chance."
    );
    if !caps.is_empty() {
        method = format!(
            "{method} The paths of some models were capped to a sample of {MOST_PATHS}, and cut short where they could not be listed: {}.",
            caps.join(", ")
        );
    }
    Ok(Study { method, tables: vec![means("Mean APFD", &contests)], findings, contests })
}

/// Does the kind of test that fails matter?
pub fn failure_profile(given: Vec<Subject>, plan: Plan) -> Result<Study, Trouble> {
    let (count, mut contests) = (plan.repeats.unwrap_or(PAPERS_COUNT), Vec::new());
    let (subjects, techniques) =
        (given_or(given, count, plan)?, [&TECHNIQUES[..], &["hybrid"]].concat());
    for (name, profile) in FailureProfile::ALL {
        match &on_each(&subjects, &techniques, Faults::Profile(profile), count, plan)?[..] {
            [] => {}
            only @ [_] => contests.push(pooled(name, only)),
            each => contests.push(Contest::across(name, each)),
        }
    }
    let (telling, swayed) = (telling(&contests), swayed(&contests, &TECHNIQUES));
    let worst =
        |name: &str| contests.iter().map(|contest| mean_of(contest, name)).fold(1.0, f64::min);
    let safest = TECHNIQUES.into_iter().map(worst).fold(0.0, f64::max);
    let ours = format!(
        "The best of the paper's has {safest:.2} on its worst profile; our hybrid has {:.2}",
        worst("hybrid")
    );
    let findings = vec![
        Finding::new(
            "The techniques differ on every profile",
            format!("They do on {}", those(&telling, contests.len())),
            telling.len() == contests.len(),
        ),
        Finding::new(
            "Every technique's APFD depends on the profile",
            format!("It does for {}", those(&swayed, TECHNIQUES.len())),
            swayed.len() == TECHNIQUES.len(),
        ),
        Finding::new("None of its techniques is good on every profile", ours, safest < 0.5),
    ];
    let method = format!(
        "On each of {} models, one path of the given kind fails, drawn {count} times. With several models, a model's mean is one sample.",
        subjects.len()
    );
    Ok(Study { method, tables: vec![means("Mean APFD", &contests)], findings, contests })
}
