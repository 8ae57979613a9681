//! What each test does with no mutant, and how a run with one is judged against that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Options;
use crate::Error;
use crate::workspace::{Ending, Limits, Ran, Sandbox, Test};

/// As `runtime.c` reads them.
pub(super) const NO_MUTANT: u64 = 0;
const MARKING: u64 = 1;
/// Added to what a test takes before the factor is applied, so that short ones have room too.
const SPARE_ROUNDS: f64 = 50_000.0;
const SPARE_TIME: Duration = Duration::from_millis(100);
const SPARE_WORK: Duration = Duration::from_millis(10);

/// How a test told a mutant from the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Symptom {
    /// It printed something else.
    Output,
    /// It ended with another status.
    Status,
    /// A signal ended it.
    Crash,
    /// It took too long.
    TimeOut,
}

pub(super) struct Baseline {
    pub(super) test: Test,
    /// The calls and rounds of loops that it takes.
    pub(super) rounds: i64,
    /// For each unit, the marks that it sets.
    pub(super) marks: Vec<Vec<u32>>,
    /// Hashes, unless the output is ignored.
    output: Option<[u128; 2]>,
    limits: Limits,
    most_rounds: i64,
}

fn hashes(ran: &Ran) -> [u128; 2] {
    ran.output.each_ref().map(|bytes| xxhash_rust::xxh3::xxh3_128(bytes))
}

fn first_difference(one: &Ran, other: &Ran) -> String {
    let [one, other] = [one, other].map(|ran| String::from_utf8_lossy_owned(ran.output.concat()));
    let shorten = |line: &str| line.chars().take(200).collect::<String>();
    let pair = one
        .lines()
        .chain([""])
        .zip(other.lines().chain([""]))
        .find(|(one, other)| one != other)
        .unwrap_or_default();
    format!("\n  {}\n  {}", shorten(pair.0), shorten(pair.1))
}

impl Baseline {
    /// Runs the test through the switched code of every function, and then twice through the plain.
    pub(super) fn new(
        sandbox: &mut Sandbox<'_>,
        test: &Test,
        keys: &[&str],
        options: &Options,
    ) -> Result<Self, Error> {
        let mut limits = Limits {
            time: None,
            work: None,
            memory_megabytes: options.memory_megabytes,
            file_megabytes: Some(options.output_megabytes),
            output_bytes: (!options.ignores_output)
                .then_some(options.output_megabytes.saturating_mul(1 << 20) as usize),
        };
        let (mut runs, mut rounds) = (Vec::<Ran>::new(), 0);
        for mutant in [MARKING, NO_MUTANT, NO_MUTANT] {
            sandbox.command(mutant, i64::MAX, &limits)?;
            let ran = sandbox.run(test, &limits)?;
            rounds = rounds.max(i64::MAX - sandbox.rounds_left()?);
            match (ran.failure(test), runs.first()) {
                (Some(failure), None) => return Err(Error::FailingTest(failure)),
                (Some(failure), Some(_)) => return Err(Error::FlakyTest(failure)),
                (None, Some(first)) if !options.ignores_output && first.output != ran.output => {
                    return Err(Error::UnstableOutput {
                        test: test.id.clone(),
                        lines: first_difference(first, &ran),
                    });
                }
                (None, _) => runs.push(ran),
            }
        }
        let time = runs.iter().map(|ran| ran.time).max().unwrap_or_default();
        limits.time = Some((time + SPARE_TIME).mul_f64(options.timeout_factor));
        limits.work = Some((time + SPARE_WORK).mul_f64(options.timeout_factor));
        // One byte more is a difference already.
        limits.output_bytes =
            limits.output_bytes.map(|_| runs[0].output.iter().map(Vec::len).sum());
        Ok(Self {
            test: test.clone(),
            rounds,
            marks: sandbox.take_marks(keys)?,
            output: (!options.ignores_output).then(|| hashes(&runs[0])),
            limits,
            most_rounds: ((rounds as f64 + SPARE_ROUNDS) * options.timeout_factor) as i64,
        })
    }

    pub(super) fn judge(
        &self,
        sandbox: &mut Sandbox<'_>,
        mutant: u64,
    ) -> Result<Option<Symptom>, Error> {
        sandbox.command(mutant, self.most_rounds, &self.limits)?;
        let ran = sandbox.run(&self.test, &self.limits)?;
        Ok(match ran.ending {
            Ending::WroteTooMuch => Some(Symptom::Output),
            ending if ending == Ending::TimedOut || sandbox.rounds_left()? < 0 => {
                Some(Symptom::TimeOut)
            }
            Ending::Crashed(_) => Some(Symptom::Crash),
            Ending::Exited(0) => {
                self.output.filter(|&output| output != hashes(&ran)).map(|_| Symptom::Output)
            }
            _ => Some(Symptom::Status),
        })
    }
}
