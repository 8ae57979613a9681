//! Limits that no real file reaches, past which one is refused before it fills the memory.

use std::io::{self, BufRead, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::bufread::MultiGzDecoder;

use crate::FormatError;

static LIFTED: AtomicBool = AtomicBool::new(false);

/// How far compressed data may grow: by so many times, and then by so many bytes.
const GROWTH: (u64, u64) = (200, 32 << 20);

/// Lets this process read files that are past the limits.
pub fn lift_limits() {
    LIFTED.store(true, Ordering::Relaxed);
}

/// Whether that was done.
pub fn limits_are_lifted() -> bool {
    LIFTED.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Limit {
    #[error("it unpacks to over 200 times its size")]
    Growth,
    #[error("it is nested over 500 levels deep")]
    Depth,
    #[error("a line or tag in it is over 64 MB long")]
    ItemBytes,
    #[error("one block of code in it is over 100,000 lines long")]
    BlockLines,
    #[error("the sheet has over 20 million cells")]
    Cells,
    #[error("it stands for over a million more states or transitions than it spells out")]
    Unwritten,
}

impl Limit {
    pub(crate) fn check(self, amount: usize) -> Result<(), Self> {
        let most = match self {
            Self::Growth => GROWTH.1 as usize,
            Self::Depth => 500,
            Self::ItemBytes => 64 << 20,
            Self::BlockLines => 100_000,
            Self::Cells => 20_000_000,
            Self::Unwritten => 1_000_000,
        };
        if amount <= most || limits_are_lifted() { Ok(()) } else { Err(self) }
    }

    pub(crate) fn check_growth(packed: u64, unpacked: u64) -> Result<(), Self> {
        Self::Growth.check(unpacked.saturating_sub(packed.saturating_mul(GROWTH.0)) as usize)
    }
}

impl From<Limit> for FormatError {
    fn from(limit: Limit) -> Self {
        Self::here(limit).help("if the file is sound, pass --no-limits")
    }
}

impl From<Limit> for io::Error {
    fn from(limit: Limit) -> Self {
        Self::other(limit)
    }
}

/// Unpacks gzip for as long as it grows no more than real files do.
pub(crate) struct Gunzip<R> {
    decoder: MultiGzDecoder<io::Take<R>>,
    unpacked: u64,
}

impl<R: BufRead> Gunzip<R> {
    pub(crate) fn new(packed: R) -> Self {
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), unpacked: 0 }
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.unpacked += length as u64;
        Limit::check_growth(u64::MAX - self.decoder.get_ref().limit(), self.unpacked)?;
        Ok(length)
    }
}
