//! Turns cases into one result a test. Cases that share an id are either attempts of one test or
//! different tests, and only their pattern tells which.

use std::collections::BTreeMap;

use failfirst_core::{Catalog, Outcome, TestId, TestName, TestResult};

use super::cases::{Case, Cases, Repeats, SuiteName};
use super::{Report, Written, go};
use crate::one_line;

pub(super) fn resolve(all: Cases) -> Report {
    let Cases { mut catalog, list: mut cases, suites, numbers, repeats, .. } = all;
    let seconds = |case: &Case| case.seconds.and_then(|number| numbers.settle(number));
    let written = Written {
        outcomes: cases.iter().map(|case| case.outcome).collect(),
        names: cases.iter().map(|case| case.written_name).collect(),
        seconds: cases
            .iter()
            .filter_map(seconds)
            .filter(|&seconds| seconds > 0.0 && seconds.is_finite() && !all.times_in_names)
            .fold(0.0, |sum, seconds| sum + seconds),
    };
    let ambiguous_times =
        cases.iter().filter(|case| case.seconds.is_some() && seconds(case).is_none()).count();
    let unloaded =
        cases.iter().filter(|case| case.test.is_none() && case.outcome == Outcome::Failed).count();
    let loaded = all.starts.iter().zip(&cases).filter(|(_, case)| case.test.is_some());
    let case_starts: Vec<Option<i64>> = loaded.map(|(start, _)| *start).collect();
    cases.retain(|case| case.test.is_some());
    if cases.len() > catalog.len() && matches!(repeats, Repeats::AreTests | Repeats::FollowFailures)
    {
        catalog = tell_apart(&catalog, &mut cases, &suites, repeats);
    }

    // Tests are numbered as they first appear, so a number is also a place in the results.
    let (mut results, mut starts) = (Vec::<TestResult>::with_capacity(catalog.len()), Vec::new());
    for (place, (case, test)) in
        cases.iter().filter_map(|case| Some((case, case.test?))).enumerate()
    {
        let result = TestResult {
            retries: case.retries,
            ..TestResult::new(test, case.outcome, seconds(case))
        };
        match results.get_mut(test.index()) {
            Some(earlier) if repeats == Repeats::AsInPytest => add_pytest_case(earlier, result),
            Some(earlier) => earlier.retry(result),
            None => {
                results.push(result);
                starts.extend(case_starts.get(place));
            }
        }
    }
    let unexplained = all.run_failed && written.count(Outcome::Failed) == 0;
    let mut report = Report {
        catalog,
        results,
        starts,
        symptoms: all.symptoms,
        time: all.time,
        load_errors: (all.other_errors + unloaded).max(unexplained.into()),
        replayed: all.replayed.len(),
        ambiguous_times,
        written,
        digest: 0,
    };
    if all.has_subtests {
        let mut kept = go::fold_subtests(&report.catalog, &mut report.results);
        all.replayed.iter().for_each(|test| kept[test.index()] = false);
        keep_only(&mut report, &kept);
    }
    report
}

fn keep_only(report: &mut Report, kept: &[bool]) {
    let all = std::mem::take(&mut report.catalog);
    report.results.retain(|result| kept[result.test.index()]);
    for result in &mut report.results {
        result.test = report.catalog.push(all.name(result.test));
    }
}

/// pytest writes a failed attempt that was retried as a bare case, which looks passed, and an error
/// in the teardown of a failed test as a second case.
fn add_pytest_case(earlier: &mut TestResult, later: TestResult) {
    if earlier.failed() && later.failed() {
        earlier.micros = earlier.micros.into_iter().chain(later.micros).reduce(u64::saturating_add);
        return;
    }
    if earlier.outcome == Outcome::Passed {
        earlier.outcome = Outcome::Failed;
    }
    earlier.retry(later);
}

/// Gives different tests that share an id their own: the suite's name or host if they are in
/// different suites, and a number if they are in one.
fn tell_apart(
    catalog: &Catalog,
    cases: &mut [Case],
    suites: &[SuiteName],
    repeats: Repeats,
) -> Catalog {
    let mut sharing = vec![Vec::new(); catalog.len()];
    for (place, test) in
        cases.iter().enumerate().filter_map(|(place, case)| Some((place, case.test?)))
    {
        sharing[test.index()].push(place);
    }
    let mut suffixes = vec![String::new(); cases.len()];
    for places in sharing.iter().filter(|places| places.len() > 1) {
        let suite = |place: usize| &suites[cases[place].suite as usize];
        let differ = |part: fn(&SuiteName) -> &str| {
            places.iter().any(|&place| part(suite(place)) != part(suite(places[0])))
        };
        let parts: [fn(&SuiteName) -> &str; 3] =
            [|suite| &suite.name, |suite| &suite.file, |suite| &suite.host];
        let telling = parts.into_iter().find(|&part| differ(part));
        let mut contexts = BTreeMap::<String, Vec<usize>>::new();
        for &place in places {
            let context = telling.map(|part| format!(" [{}]", one_line(part(suite(place)))));
            contexts.entry(context.unwrap_or_default()).or_default().push(place);
        }
        for (context, places) in contexts {
            // Only a failure is retried, so an id that comes again after anything else is shared.
            let retried = repeats == Repeats::FollowFailures
                && places[..places.len() - 1]
                    .iter()
                    .all(|&place| cases[place].outcome == Outcome::Failed);
            for (&place, number) in places.iter().zip(1..) {
                suffixes[place] = if retried || number == 1 {
                    context.clone()
                } else {
                    format!("{context} #{number}")
                };
            }
        }
    }
    let mut apart = Catalog::default();
    for (case, suffix) in cases.iter_mut().zip(suffixes) {
        let name = catalog.name(case.test.unwrap_or(TestId(0)));
        let mut id = format!("{}{suffix}", name.id);
        while !suffix.is_empty() && catalog.find(&id).is_some() {
            id.push('\'');
        }
        case.test = Some(apart.intern(TestName { id: &id, ..name }));
    }
    apart
}
