//! The two experiments on real programs, which choose a part of a pool of tests and see what it reveals.

use failfirst_core::mutants::minimal_set;
use failfirst_core::{Catalog, Change, History, Matrix, Profile, Suite};
use failfirst_model::sample;
use failfirst_rank::{Options, Technique, cover};
use rayon::prelude::*;

use super::{Finding, Plan, Study, mean_of, those};
use crate::{Analysis, Contest, Entry, Trouble};

const USUAL_REPEATS: usize = 31;

/// What `c profile` and `c mutate` give for a pool of tests.
#[derive(Clone, Debug)]
pub struct Program {
    /// Basic blocks, edges, def-use pairs, edge pairs and prime paths.
    pub coverage: [Matrix; 5],
    /// The mutants that each test kills.
    pub kills: Matrix,
}

/// Faults, each as its tests, ascending, and how many are alike.
struct Kills(Vec<(Vec<usize>, f64)>);

impl Kills {
    fn of(profile: &Profile) -> Self {
        Self(
            profile
                .columns()
                .iter()
                .zip(&profile.sizes)
                .map(|(tests, &size)| {
                    (tests.iter().map(|&test| test as usize).collect(), size.into())
                })
                .collect(),
        )
    }

    fn share(&self, tests: &[usize]) -> f64 {
        let found = self
            .0
            .iter()
            .filter(|(killers, _)| tests.iter().any(|test| killers.binary_search(test).is_ok()));
        found.map(|fault| fault.1).sum::<f64>() / self.0.iter().map(|fault| fault.1).sum::<f64>()
    }
}

/// The suites that one way of choosing gives, one for each repeat.
struct Choices {
    name: &'static str,
    suites: Vec<Vec<usize>>,
    /// One of the same size for each.
    random: Vec<Vec<usize>>,
}

impl Choices {
    fn new(
        name: &'static str,
        pool: usize,
        plan: Plan,
        choose: impl Fn(Options) -> Result<Vec<usize>, Trouble> + Sync,
    ) -> Result<Self, Trouble> {
        let seed = |repeat: usize| crate::seed_of(plan.seed, repeat);
        let repeats = (0..plan.repeats.unwrap_or(USUAL_REPEATS)).into_par_iter();
        let suites: Vec<Vec<usize>> = repeats
            .map(|repeat| choose(Options::seeded(Some(seed(repeat)))))
            .collect::<Result<_, _>>()?;
        let random = suites
            .iter()
            .enumerate()
            .map(|(repeat, suite)| {
                sample((0..pool).collect::<Vec<_>>(), suite.len(), !seed(repeat))
            })
            .collect();
        Ok(Self { name, suites, random })
    }

    fn size(&self) -> f64 {
        crate::mean(self.suites.iter().map(|suite| suite.len() as f64)).unwrap_or(0.0)
    }

    fn against_random(&self, condition: String, kills: &Kills) -> Contest {
        let entry = |name: &str, suites: &[Vec<usize>]| Entry {
            name: name.into(),
            samples: suites.iter().map(|suite| kills.share(suite)).collect(),
            ..Entry::default()
        };
        Contest {
            condition,
            metric: "share of faults",
            is_paired: true,
            entries: vec![entry(self.name, &self.suites), entry("random", &self.random)],
        }
    }
}

/// The first tests of a technique's order that have all the pool's elements.
fn adequate(
    technique: &str,
    catalog: &Catalog,
    coverage: &Profile,
    options: &Options,
) -> Result<Vec<usize>, Trouble> {
    let (tests, history, change): (Vec<_>, _, _) =
        (catalog.tests().collect(), History::default(), Change::default());
    let suite =
        Suite { coverage: Some(coverage), ..Suite::new(&tests, catalog, &history, &change) };
    let ranking =
        Technique::named(technique).map(|technique| technique.rank(&suite, options)).transpose();
    let (mut order, mut is_covered) = (
        ranking.map_err(|lack| Trouble::Lack(technique.into(), lack))?.unwrap_or_default().order,
        vec![false; coverage.classes()],
    );
    let adds = |&test: &usize| {
        coverage.rows[test]
            .iter()
            .filter(|&&class| !std::mem::replace(&mut is_covered[class as usize], true))
            .count()
            > 0
    };
    let adding: Vec<bool> = order.iter().map(adds).collect();
    order.truncate(adding.iter().rposition(|&adds| adds).map_or(0, |last| last + 1));
    Ok(order)
}

fn beats_random(contest: &Contest) -> bool {
    let standings = Analysis::new(contest).standings;
    standings[1].entry.name == "random" && standings[1].is_beaten
}

fn percent(share: f64) -> String {
    format!("{:.1}", 100.0 * share)
}

/// Is it worth covering suspicious combinations of elements? (Masri and El-Ghali.)
pub fn combinations(program: &Program, plan: Plan) -> Result<Study, Trouble> {
    const PUBLISHED: [&str; 8] = [
        "5.3, 55.0",
        "9.6, 65.6",
        "6.5, 78.7",
        "10.2, 87.5",
        "11.7, 81.2",
        "14.1, 87.5",
        "12.4, 94.8",
        "14.1, 100.0",
    ];
    let (catalog, pool) = (&program.coverage[0].tests, program.coverage[0].tests.len());
    let faults = Profile::new(catalog, vec![program.kills.clone()]);
    let mut kills = Kills::of(&faults);
    kills.0.retain(|(tests, _)| 10 * tests.len() <= pool.max(10));
    if kills.0.is_empty() {
        return Err(Trouble::NothingFails);
    }
    let mut all = Vec::new();
    for (names, matrices) in [
        (["BB", "BBcomb"], 0..1),
        (["BBE", "BBEcomb"], 1..2),
        (["DUP", "DUPcomb"], 2..3),
        (["ALL", "ALLcomb"], 0..3),
    ] {
        let coverage = Profile::new(catalog, program.coverage[matrices].into());
        all.push(Choices::new(names[0], pool, plan, |options| {
            adequate("additional", catalog, &coverage, &options)
        })?);
        all.push(Choices::new(names[1], pool, plan, |options| {
            Ok(cover::filter(&coverage, None, None, &options).tests)
        })?);
    }
    let contests: Vec<Contest> =
        all.iter().map(|choices| choices.against_random(choices.name.into(), &kills)).collect();
    let revealed: Vec<f64> =
        contests.iter().map(|contest| mean_of(contest, &contest.condition)).collect();
    let mut table = vec![
        [
            "profile",
            "tests kept, %",
            "faults revealed, %",
            "by as many at random",
            "the paper's JTidy",
        ]
        .map(String::from)
        .to_vec(),
    ];
    for (number, choices) in all.iter().enumerate() {
        let shares =
            [choices.size() / pool as f64, revealed[number], mean_of(&contests[number], "random")]
                .map(percent);
        table.push(
            [choices.name.into()]
                .into_iter()
                .chain(shares)
                .chain([PUBLISHED[number].into()])
                .collect(),
        );
    }
    let gains: Vec<&str> = (0..4)
        .filter(|pair| revealed[2 * pair + 1] > revealed[2 * pair])
        .map(|pair| all[2 * pair].name)
        .collect();
    let better: Vec<&str> = contests
        .iter()
        .filter(|contest| beats_random(contest))
        .map(|contest| &*contest.condition)
        .collect();
    let findings = vec![
        Finding::new(
            "Combinations reveal more faults than their elements alone",
            format!("They do for {}", those(&gains, 4)),
            gains.len() == 4,
        ),
        Finding::new(
            "On JTidy, every profile beats a random sample of its size",
            format!("So do {}", those(&better, 8)),
            better.len() == 8,
        ),
        Finding::new(
            "ALLcomb reveals every fault",
            format!("It reveals {}%", percent(revealed[7])),
            revealed[7] >= 1.0,
        ),
    ];
    let faults = kills.0.iter().map(|fault| fault.1).sum::<f64>();
    let method = format!(
        "Of a pool of {pool} tests, those are kept that cover a profile greedily, with ties drawn anew each time. The faults are the {faults} mutants that at most a tenth of the pool kills; the paper had real ones."
    );
    Ok(Study { method, tables: vec![("Means".into(), table)], findings, contests })
}

/// Which adequacy criterion kills most mutants for its tests? (The paper on incremental clustering.)
pub fn criteria(program: &Program, plan: Plan) -> Result<Study, Trouble> {
    let (catalog, pool) = (&program.coverage[0].tests, program.coverage[0].tests.len());
    let faults = Profile::new(catalog, vec![program.kills.clone()]);
    let full = Some(Kills::of(&faults))
        .filter(|kills| !kills.0.is_empty())
        .ok_or(Trouble::NothingFails)?;
    let minimal = minimal_set(&full.0.iter().map(|(tests, _)| &tests[..]).collect::<Vec<_>>());
    let minimal = Kills(minimal.into_iter().map(|fault| (full.0[fault].0.clone(), 1.0)).collect());
    let mut table = vec![
        [
            "criterion",
            "tests",
            "score, %",
            "at random",
            "minimal set, %",
            "at random",
            "minimal score a test",
            "the paper's scores",
        ]
        .map(String::from)
        .to_vec(),
    ];
    let (mut contests, mut scores) = (Vec::new(), Vec::new());
    let all = [
        ("icp", "icp", 4, "98, 79"),
        ("prime-paths", "additional", 4, "97, 78"),
        ("edge-pairs", "additional", 3, "95, 71"),
        ("edges", "additional", 1, "95, 68"),
    ];
    for (name, technique, matrix, published) in all {
        let coverage = Profile::new(catalog, vec![program.coverage[matrix].clone()]);
        let choices = Choices::new(name, pool, plan, |options| {
            adequate(technique, catalog, &coverage, &options)
        })?;
        let both = [("all mutants", &full), ("minimal set", &minimal)]
            .map(|(set, kills)| choices.against_random(format!("{name}, {set}"), kills));
        let (shares, score) = (
            both.iter()
                .flat_map(|contest| [name, "random"].map(|name| percent(mean_of(contest, name)))),
            mean_of(&both[1], name),
        );
        table.push(
            [name.into(), format!("{:.1}", choices.size())]
                .into_iter()
                .chain(shares)
                .chain([percent(score / choices.size()), published.into()])
                .collect(),
        );
        scores.push((name, score, score / choices.size(), beats_random(&both[1])));
        contests.extend(both);
    }
    let (by_score, cheapest) = (
        scores.iter().map(|score| percent(score.1)).collect::<Vec<_>>(),
        scores.iter().max_by(|one, other| one.2.total_cmp(&other.2)),
    );
    let (cheapest, better): (_, Vec<&str>) = (
        cheapest.map_or("", |score| score.0),
        scores.iter().filter(|score| score.3).map(|score| score.0).collect(),
    );
    let findings = vec![
        Finding::new(
            "icp, prime paths, edge pairs and edges score in that order",
            format!("On the minimal set: {}", by_score.join(", ")),
            scores.is_sorted_by(|one, next| one.1 >= next.1),
        ),
        Finding::new(
            "Prime paths kill most for the tests that they take",
            format!("The best by that is {cheapest}"),
            cheapest == "prime-paths",
        ),
        Finding {
            published: "It has no random suites".into(),
            ours: format!("A random suite of the same size is beaten by {}", those(&better, 4)),
            agrees: None,
        },
    ];
    let method = format!(
        "From a pool of {pool} tests, a suite is chosen that covers all that the pool does. Scores are of the mutants that the pool kills. icp's clusters are judged by coverage; the paper's suites were made by hand."
    );
    Ok(Study { method, tables: vec![("Means".into(), table)], findings, contests })
}
