//! Which tests kill which mutants.

mod baseline;
mod journal;
mod operators;
mod schema;
mod sites;
mod switches;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::baseline::Symptom;
use self::baseline::{Baseline, NO_MUTANT};
use self::journal::Journal;
pub use self::operators::{Choice, Mutant, Operator};
pub(crate) use self::schema::Schema;
use self::schema::{Found, Way};
use crate::compiler::{Compiled, Remark, Task};
use crate::text::Source;
use crate::workspace::{Built, Limits, Sandbox, Setup, Workspace};
use crate::{Error, Progress};

/// So many neighbours go to one worker, which tries first the tests that killed the ones before.
const BATCH: usize = 32;

/// Which mutants to try, and how.
#[derive(Clone, Debug)]
pub struct Options {
    /// Those to make.
    pub choice: Choice,
    /// If only so many are to be tried, their number and the seed.
    pub sample: Option<(usize, u64)>,
    /// Whether to stop at a mutant's first killer.
    pub is_for_score: bool,
    /// Whether only the way in which a test ends counts.
    pub ignores_output: bool,
    /// A mutant may take so many times what the original does.
    pub timeout_factor: f64,
    /// Of a process's data.
    pub memory_megabytes: Option<u64>,
    /// Of a test's output, and of any file that it writes.
    pub output_megabytes: u64,
    /// Whether to build each mutant from the edited text.
    pub builds_each: bool,
    /// Where verdicts are kept as they come.
    pub journal: PathBuf,
}

/// What became of a mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// By these tests, ascending; with what the first of them saw.
    Killed(Vec<usize>, Symptom),
    /// Every test that reaches it passes.
    Survived,
    /// It does not compile.
    Invalid,
}

/// A mutant, and what was learnt of it.
#[derive(Debug)]
pub struct Trial {
    /// The mutant.
    pub mutant: Mutant,
    /// The tests that run its code, ascending.
    pub reached_by: Vec<usize>,
    /// Whether it takes a build of its own.
    pub is_built: bool,
    /// The verdict.
    pub verdict: Verdict,
}

/// All that was learnt.
#[derive(Debug)]
pub struct Outcome {
    /// The tests' ids.
    pub tests: Vec<String>,
    /// The named files, by name.
    pub sources: BTreeMap<String, Source>,
    /// In the order of the text.
    pub trials: Vec<Trial>,
    /// How many verdicts came from the journal.
    pub resumed: usize,
    /// What was left out.
    pub remarks: Vec<Remark>,
}

impl Verdict {
    /// Ascending.
    pub fn killers(&self) -> &[usize] {
        if let Self::Killed(tests, _) = self { tests } else { &[] }
    }
}

/// How a mutant runs, and the units and marks that tell who reaches it.
type Reach = (Way, Vec<(usize, u32)>);

/// The chosen mutants of all units. Those that may compile count as survivors so far.
fn gather(units: &[Compiled<Vec<Found>>], baselines: &[Baseline], options: &Options) -> Vec<Trial> {
    let mut all = BTreeMap::<&Mutant, Reach>::new();
    for (unit, compiled) in units.iter().enumerate() {
        for found in &compiled.content {
            let (way, marks) = all.entry(&found.mutant).or_insert((found.way, Vec::new()));
            *way = found.way.max(*way);
            marks.extend(found.marks.iter().map(|&mark| (unit, mark)));
        }
    }
    let mut chosen: Vec<_> = all.into_iter().collect();
    if let Some((size, seed)) = options.sample {
        chosen.retain(|(_, (way, _))| *way != Way::Invalid);
        chosen = failfirst_model::sample(chosen, size, seed);
    }
    let trial = |(mutant, (way, marks)): (&Mutant, Reach)| {
        let reaches = |test: &usize| {
            options.builds_each
                || marks
                    .iter()
                    .any(|(unit, mark)| baselines[*test].marks[*unit].binary_search(mark).is_ok())
        };
        let (reached_by, is_built) = (
            (0..baselines.len()).filter(reaches).collect(),
            way == Way::Built || options.builds_each,
        );
        let verdict = if way == Way::Invalid && !options.builds_each {
            Verdict::Invalid
        } else {
            Verdict::Survived
        };
        Trial { mutant: mutant.clone(), reached_by, is_built, verdict }
    };
    chosen.into_iter().map(trial).collect()
}

struct Campaign<'a> {
    options: &'a Options,
    units: &'a [Compiled<Vec<Found>>],
    sources: &'a BTreeMap<String, Source>,
    baselines: &'a [Baseline],
    build_limits: Limits,
}

impl Campaign<'_> {
    /// `recent` has the tests that have killed its neighbours, the latest last.
    fn run_tests(
        &self,
        sandbox: &mut Sandbox<'_>,
        trial: &Trial,
        recent: &[usize],
    ) -> Result<Verdict, Error> {
        let (mut tests, mut kills) = (trial.reached_by.clone(), Vec::new());
        if self.options.is_for_score {
            tests.sort_by_key(|test| {
                (
                    std::cmp::Reverse(recent.iter().rposition(|killer| killer == test)),
                    self.baselines[*test].rounds,
                )
            });
        }
        let id = if trial.is_built { NO_MUTANT } else { trial.mutant.id() };
        for test in tests {
            kills.extend(self.baselines[test].judge(sandbox, id)?.map(|symptom| (test, symptom)));
            if self.options.is_for_score && !kills.is_empty() {
                break;
            }
        }
        Ok(kills.first().map_or(Verdict::Survived, |&(_, symptom)| {
            Verdict::Killed(kills.iter().map(|kill| kill.0).collect(), symptom)
        }))
    }

    fn decide(
        &self,
        sandbox: &mut Sandbox<'_>,
        trial: &Trial,
        recent: &[usize],
    ) -> Result<Verdict, Error> {
        if !trial.is_built {
            return self.run_tests(sandbox, trial, recent);
        }
        let file = &trial.mutant.file;
        let stale: Vec<&str> = self
            .units
            .iter()
            .filter(|unit| unit.files.contains(file))
            .map(|unit| &*unit.files[0])
            .collect();
        // The build may run programs of its own.
        sandbox.command(NO_MUTANT, i64::MAX, &self.build_limits)?;
        let (text, work) =
            (trial.mutant.apply(&self.sources[file].bytes), |sandbox: &mut Sandbox<'_>| {
                self.run_tests(sandbox, trial, recent)
            });
        Ok(sandbox
            .with_edit((file, &text), &stale, &self.build_limits, work)?
            .unwrap_or(Verdict::Invalid))
    }
}

/// Of all that a verdict depends on.
fn fingerprint(workspace: &Workspace<'_>, setup: &Setup<'_>, options: &Options) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    let variables = ["CC", "CFLAGS", "CPPFLAGS", "LDFLAGS"].map(std::env::var_os);
    (
        env!("CARGO_PKG_VERSION"),
        workspace.fingerprint,
        variables,
        &setup.folder,
        &setup.build,
        &setup.tests,
    )
        .hash(&mut hasher);
    let Options {
        is_for_score,
        ignores_output,
        timeout_factor,
        memory_megabytes,
        output_megabytes,
        builds_each,
        ..
    } = options;
    (
        is_for_score,
        ignores_output,
        timeout_factor.to_bits(),
        memory_megabytes,
        output_megabytes,
        builds_each,
    )
        .hash(&mut hasher);
    hasher.finish()
}

/// Builds the project once with all mutants in it, and runs each against the tests that reach it.
pub fn mutate(
    setup: &Setup<'_>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Outcome, Error> {
    let workspace = Workspace::new(setup, Task::Mutate(options.choice.clone()), progress)?;
    let read = |name: &String| Ok((name.clone(), Source::read(&setup.root, name, true)?));
    let sources = setup.sources.iter().map(read).collect::<std::io::Result<_>>()?;
    let Built { units, remarks, time } = workspace.build::<Vec<Found>>(progress)?;
    let (tests, mut crew) = (workspace.tests()?, workspace.crew());
    let memory_megabytes =
        options.memory_megabytes.filter(|_| !units.iter().any(|unit| unit.has_shadow_memory));
    let (options, keys): (_, Vec<&str>) = (
        &Options { memory_megabytes, ..options.clone() },
        units.iter().map(|unit| &*unit.key).collect(),
    );
    progress.begin("tests run without mutants", Some(tests.len()));
    let baselines = crew.each(&tests, |sandbox, test| {
        Baseline::new(sandbox, test, &keys, options).inspect(|_| progress.advance(1))
    })?;
    if baselines.iter().all(|baseline| baseline.marks.iter().all(Vec::is_empty)) {
        return Err(Error::NotRun);
    }

    let (mut trials, journal) = (
        gather(&units, &baselines, options),
        Journal::open(&options.journal, fingerprint(&workspace, setup, options))?,
    );
    let is_open = |trial: &Trial| {
        trial.verdict != Verdict::Invalid && (trial.is_built || !trial.reached_by.is_empty())
    };
    let (built, switched): (Vec<usize>, Vec<usize>) = (0..trials.len())
        .filter(|&trial| is_open(&trials[trial]))
        .partition(|&trial| trials[trial].is_built);
    let batches: Vec<&[usize]> = switched
        .chunks(if options.is_for_score { BATCH } else { 1 })
        .chain(built.chunks(1))
        .collect();
    let build_limits = Limits {
        time: Some((time + Duration::from_secs(1)).mul_f64(options.timeout_factor)),
        ..Limits::default()
    };
    let campaign =
        Campaign { options, units: &units, sources: &sources, baselines: &baselines, build_limits };
    progress.begin("mutants tried", Some(built.len() + switched.len()));
    let verdicts = crew.each(&batches, |sandbox, batch| {
        fix_addresses();
        let mut recent = Vec::new();
        let decide = |&number: &usize| {
            let trial = &trials[number];
            let verdict = match journal.earlier(&trial.mutant) {
                Some(verdict) => verdict,
                None => campaign.decide(sandbox, trial, &recent).and_then(|verdict| {
                    Ok(journal.add(&trial.mutant, &verdict).map(|()| verdict)?)
                })?,
            };
            recent.extend(verdict.killers());
            progress.advance(1);
            Ok((number, verdict))
        };
        batch.iter().map(decide).collect::<Result<Vec<_>, Error>>()
    })?;
    let resumed = built
        .iter()
        .chain(&switched)
        .filter(|&&trial| journal.earlier(&trials[trial].mutant).is_some())
        .count();
    verdicts.into_iter().flatten().for_each(|(trial, verdict)| trials[trial].verdict = verdict);
    Ok(Outcome {
        tests: tests.into_iter().map(|test| test.id).collect(),
        sources,
        trials,
        resumed,
        remarks,
    })
}

/// So that a mutant which reads what it should not gets the same verdict each time. It holds for the
/// children of this thread, where the system allows it.
fn fix_addresses() {
    #[cfg(target_os = "linux")]
    {
        use nix::sys::personality::{Persona, get, set};
        _ = get().and_then(|persona| set(persona | Persona::ADDR_NO_RANDOMIZE));
    }
}
