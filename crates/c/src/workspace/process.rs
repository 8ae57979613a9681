//! Runs a command in a process group of its own, under limits. There is no thread for it, since it
//! is done thousands of times a second.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::Error;

/// A child that is starting holds all our open files, and no program can run while one has it open for writing.
pub(super) static SPAWNING: RwLock<()> = RwLock::new(());
/// How often a silent child is looked at, in milliseconds.
const TICK: u8 = 10;
/// Of output that is not limited, the end is kept.
const KEPT_BYTES: usize = 1 << 16;
const LINES_SHOWN: usize = 20;

/// What a run may use.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) time: Option<Duration>,
    /// On a processor, of the first thread. A busy machine adds nothing to it, so it can be far shorter.
    pub(crate) work: Option<Duration>,
    pub(crate) memory_megabytes: Option<u64>,
    /// Of any one file.
    pub(crate) file_megabytes: Option<u64>,
    /// Of standard output and error together.
    pub(crate) output_bytes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(i32),
    Crashed(i32),
    TimedOut,
    WroteTooMuch,
}

pub(crate) struct Ran {
    pub(crate) ending: Ending,
    /// Standard output and standard error.
    pub(crate) output: [Vec<u8>; 2],
    pub(crate) time: Duration,
}

impl Ran {
    /// How it ended and what it last said, unless all went well.
    pub(crate) fn trouble(&self) -> Option<(String, String)> {
        let how = match self.ending {
            Ending::Exited(0) => return None,
            Ending::Exited(code) => format!("exits with {code}"),
            Ending::Crashed(signal) => format!(
                "crashes with {}",
                Signal::try_from(signal).map_or("a signal", Signal::as_str)
            ),
            Ending::TimedOut => "does not end".into(),
            Ending::WroteTooMuch => "writes more than --output-limit".into(),
        };
        let texts = self.output.each_ref().map(|bytes| String::from_utf8_lossy(bytes));
        let ends = texts
            .iter()
            .flat_map(|text| text.lines().skip(text.lines().count().saturating_sub(LINES_SHOWN)));
        Some((how, ends.flat_map(|line| ["\n  ", line]).collect()))
    }
}

/// Nothing of the group is left when it returns.
pub(super) fn run(mut command: Command, limits: &Limits, stop: &AtomicBool) -> Result<Ran, Error> {
    let ((out, into_out), (errors, into_errors), start) =
        (io::pipe()?, io::pipe()?, Instant::now());
    command.stdin(Stdio::null()).stdout(into_out).stderr(into_errors).process_group(0);
    let mut child = {
        let _no_program_is_being_written = SPAWNING.read();
        command.spawn()?
    };
    super::launch::limit(&child, limits);
    drop(command);
    let mut output = [Vec::new(), Vec::new()];
    let ending = follow(&mut child, vec![(0, out), (1, errors)], &mut output, limits, stop);
    _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
    child.wait()?;
    Ok(Ran { ending: ending?, output, time: start.elapsed() })
}

fn follow(
    child: &mut Child,
    mut pipes: Vec<(usize, PipeReader)>,
    output: &mut [Vec<u8>; 2],
    limits: &Limits,
    stop: &AtomicBool,
) -> Result<Ending, Error> {
    let (start, mut buffer, mut pause) = (Instant::now(), [0; 1 << 14], Duration::from_micros(5));
    loop {
        let mut polled: Vec<_> =
            pipes.iter().map(|(_, pipe)| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
        let is_silent = polled.is_empty() || poll(&mut polled, TICK) == Ok(0);
        if let Some(ready) = polled.iter().position(|pipe| pipe.any() == Some(true)) {
            let (stream, length) = (&mut output[pipes[ready].0], pipes[ready].1.read(&mut buffer)?);
            stream.extend(&buffer[..length]);
            if limits.output_bytes.is_none() && stream.len() > 2 * KEPT_BYTES {
                stream.drain(..KEPT_BYTES);
            }
            (length == 0).then(|| pipes.remove(ready));
        }
        if stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        } else if limits.output_bytes.is_some_and(|most| output[0].len() + output[1].len() > most) {
            return Ok(Ending::WroteTooMuch);
        } else if !is_silent && limits.time.is_none_or(|time| start.elapsed() < time) {
            continue;
        }
        // A process that it left behind may hold the pipes open for ever.
        match child.try_wait()? {
            Some(status)
                if is_silent && (pipes.is_empty() || std::mem::take(&mut pause).is_zero()) =>
            {
                return Ok(ending(status));
            }
            _ if limits.time.is_some_and(|time| {
                start.elapsed() >= time + Duration::from_millis(2 * u64::from(TICK))
            }) =>
            {
                return Ok(Ending::TimedOut);
            }
            None if limits
                .work
                .is_some_and(|most| start.elapsed() > most && work_of(child) > Some(most)) =>
            {
                return Ok(Ending::TimedOut);
            }
            None if pipes.is_empty() => {
                std::thread::sleep(pause);
                pause = (2 * pause).min(Duration::from_millis(TICK.into()));
            }
            _ => {}
        }
    }
}

/// Only Linux tells.
fn work_of(child: &Child) -> Option<Duration> {
    let counts = std::fs::read_to_string(format!("/proc/{}/schedstat", child.id())).ok()?;
    counts.split(' ').next()?.parse().ok().map(Duration::from_nanos)
}

/// A shell reports its child's signal as 128 more.
fn ending(status: ExitStatus) -> Ending {
    match status.code() {
        Some(code @ 129..=159) => Ending::Crashed(code - 128),
        Some(code) => Ending::Exited(code),
        None => Ending::Crashed(status.signal().unwrap_or(0)),
    }
}
