//! What a contest shows: checks the assumptions, picks the tests, and ranks the contestants.

use failfirst_stats::{self as stats, Anova, Pseudomedian, Tested};

use crate::{Contest, Entry};

/// The chance of a false finding that is put up with.
pub const SIGNIFICANCE: f64 = 0.05;

/// One contestant's place.
#[derive(Clone, Debug)]
pub struct Standing<'a> {
    /// How it did.
    pub entry: &'a Entry,
    /// Of its samples.
    pub mean: f64,
    /// Of its samples.
    pub pseudomedian: Option<Pseudomedian>,
    /// The chance that the leader scores higher than it does.
    pub effect: f64,
    /// That it is as good as the leader, corrected for all pairs. There is none where both have one score.
    pub p: Option<f64>,
    /// Whether the leader is shown to be better.
    pub is_beaten: bool,
}

/// A contest, analysed.
#[derive(Clone, Debug)]
pub struct Analysis<'a> {
    /// From the highest mean.
    pub standings: Vec<Standing<'a>>,
    /// The test of whether any differ, and that of each two.
    pub tests: [&'static str; 2],
    /// Why those.
    pub reason: &'static str,
    /// What the first gave.
    pub overall: Option<Tested>,
}

/// Whether each sample passes for normal, and whether they pass for having one variance.
pub(crate) fn assumptions(groups: &[&[f64]]) -> (bool, bool) {
    let holds = |test: Option<Tested>| test.is_some_and(|test| test.p >= SIGNIFICANCE);
    (
        groups.iter().all(|group| holds(stats::anderson_darling(group))),
        holds(stats::bartlett(groups)),
    )
}

/// The p-value, and whether the first is the higher by the same test.
fn by_ranks(one: &[f64], other: &[f64], is_paired: bool) -> Option<(f64, bool)> {
    let differences: Vec<f64> = match (one, other) {
        ([_], [_]) => return None,
        ([only], many) => many.iter().map(|value| only - value).collect(),
        (many, [only]) => many.iter().map(|value| value - only).collect(),
        _ if is_paired => one.iter().zip(other).map(|(one, other)| one - other).collect(),
        _ => {
            return Some((
                stats::mann_whitney(one, other).map_or(1.0, |test| test.p),
                stats::a12(one, other) > 0.5,
            ));
        }
    };
    // So that rounding neither makes a difference nor breaks a tie.
    let differences: Vec<f64> =
        differences.iter().map(|difference| (difference * 1e12).round()).collect();
    Some(stats::wilcoxon(&differences).map_or((1.0, false), |test| (test.p, test.statistic > 0.0)))
}

impl<'a> Analysis<'a> {
    /// A single score is what its technique always gives on these faults, and not one of a sample.
    pub fn new(contest: &'a Contest) -> Self {
        let mut entries: Vec<(&Entry, f64)> =
            contest.entries.iter().map(|entry| (entry, stats::mean(&entry.samples))).collect();
        entries.sort_by(|one, other| other.1.total_cmp(&one.1));
        let all: Vec<&[f64]> = entries.iter().map(|(entry, _)| &entry.samples[..]).collect();
        let sampled: Vec<&[f64]> =
            all.iter().copied().filter(|samples| samples.len() > 1).collect();
        let checks = assumptions(&sampled);
        let anova = Anova::new(&all)
            .filter(|_| !contest.is_paired && checks == (true, true) && sampled.len() == all.len());
        let (tests, reason, overall) = match (&anova, checks) {
            (Some(anova), _) => (
                ["ANOVA", "Scheffé"],
                "the samples pass for normal, with one variance",
                Some(anova.test),
            ),
            _ if contest.is_paired => (
                ["Friedman", "Wilcoxon with Holm's correction"],
                "all were scored on the same cases",
                stats::friedman(&sampled),
            ),
            _ if sampled.len() < all.len() => (
                [
                    "Kruskal-Wallis",
                    "Mann-Whitney, or Wilcoxon against a single score, with Holm's correction",
                ],
                "some techniques always give the same order",
                stats::kruskal_wallis(&sampled),
            ),
            (None, (is_normal, _)) => (
                ["Kruskal-Wallis", "Mann-Whitney with Holm's correction"],
                if is_normal { "the variances differ" } else { "not all samples pass for normal" },
                stats::kruskal_wallis(&sampled),
            ),
        };
        // The leader was not chosen beforehand, so the correction is for every pair.
        let pairs =
            (0..all.len()).flat_map(|one| (one + 1..all.len()).map(move |other| (one, other)));
        let tested: Vec<_> = pairs
            .filter_map(|pair| Some((pair, by_ranks(all[pair.0], all[pair.1], contest.is_paired)?)))
            .collect();
        let corrected = stats::holm(&tested.iter().map(|(_, (p, _))| *p).collect::<Vec<_>>());
        let standing = |(place, &(entry, mean)): (usize, &(&'a Entry, f64))| {
            let by_ranks = tested
                .iter()
                .zip(&corrected)
                .find(|((pair, _), _)| *pair == (0, place))
                .map(|((_, (_, is_higher)), &p)| (p, *is_higher));
            let test = anova
                .as_ref()
                .filter(|_| place > 0)
                .map(|anova| (anova.scheffe(0, place), true))
                .or(by_ranks);
            let is_lower = !contest.is_paired && entries[0].1 - mean > 1e-12;
            let is_beaten = test.map_or(is_lower, |(p, is_higher)| p < SIGNIFICANCE && is_higher);
            let (pseudomedian, effect) =
                (Pseudomedian::new(&entry.samples), stats::a12(all[0], &entry.samples));
            Standing { entry, mean, pseudomedian, effect, p: test.map(|(p, _)| p), is_beaten }
        };
        Self {
            standings: entries.iter().enumerate().map(standing).collect(),
            tests,
            reason,
            overall,
        }
    }

    /// One plain sentence.
    pub fn conclusion(&self) -> String {
        let [leader, rest @ ..] = &self.standings[..] else {
            return "Nothing was compared.".into();
        };
        let name = &leader.entry.name;
        let level: Vec<&str> =
            rest.iter().filter(|other| !other.is_beaten).map(|other| &*other.entry.name).collect();
        let finding = match (rest, &level[..]) {
            ([], _) => format!("{name} scores {:.3}", leader.mean),
            ([next, ..], []) if next.p.is_none() => format!(
                "{name} does best on these faults, by {:.3}, which says little about others",
                leader.mean - next.mean
            ),
            ([next, ..], []) => format!(
                "{name} does best, {:.3} ahead of {}",
                leader.mean - next.mean,
                next.entry.name
            ),
            _ if level.len() == rest.len() => {
                format!("{name} has the highest mean, but is not shown to be better than any other")
            }
            _ => format!("{name} has the highest mean and beats all but {}", level.join(", ")),
        };
        format!(
            "{finding}{}.",
            if leader.entry.is_in_sample {
                "; but it saw the faults that it was scored on"
            } else {
                ""
            }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contest(is_paired: bool, samples: &[&[f64]]) -> Contest {
        let entry = |(name, samples): (char, &&[f64])| Entry {
            name: name.into(),
            samples: samples.to_vec(),
            ..Entry::default()
        };
        Contest {
            is_paired,
            entries: ('a'..).zip(samples).map(entry).collect(),
            ..Contest::default()
        }
    }

    #[test]
    fn the_test_suits_the_data() {
        let bell = [-1.5, -1.0, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.0, 1.5];
        let (higher, wider) = (bell.map(|value| value + 0.2), bell.map(|value| 9.0 * value));
        let judge = |is_paired, samples: &[&[f64]]| {
            let contest = contest(is_paired, samples);
            let analysis = Analysis::new(&contest);
            (analysis.tests[0], analysis.standings[1].is_beaten, analysis.standings[1].p.is_some())
        };
        assert_eq!(judge(false, &[&bell, &higher]), ("ANOVA", false, true));
        assert_eq!(judge(true, &[&bell, &higher]), ("Friedman", true, true));
        assert_eq!(judge(false, &[&bell, &wider]), ("Kruskal-Wallis", false, true));
        assert_eq!(judge(false, &[&bell, &[2.0]]), ("Kruskal-Wallis", true, true));
        assert_eq!(judge(false, &[&[1.0], &[2.0]]), ("Kruskal-Wallis", true, false));
        assert_eq!(judge(true, &[&[1.0], &[2.0]]), ("Friedman", false, false));
    }
}
