//! A file as a stream of UTF-8 that knows which line it is on.

use std::io::{self, BufRead, Read};

use xxhash_rust::xxh3::Xxh3Default;

use crate::FormatError;
use crate::limits::Limit;

const BUFFER_BYTES: usize = 128 * 1024;

pub(crate) struct Text {
    name: String,
    source: Box<dyn Read + Send>,
    /// Its unread part is `start..end`.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// How many lines ended before the buffer.
    lines_before: u64,
    /// How much has been fetched since the current line or tag began.
    item_bytes: usize,
    digest: Xxh3Default,
}

fn line_ends(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

impl Text {
    pub(crate) fn new(name: String, source: Box<dyn Read + Send>) -> Self {
        let (buffer, digest) = (vec![0; BUFFER_BYTES], Xxh3Default::new());
        Self { name, source, buffer, start: 0, end: 0, lines_before: 0, item_bytes: 0, digest }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// A hash of what has been read.
    pub(crate) fn digest(&self) -> u128 {
        self.digest.digest128()
    }

    /// Puts an error at the place that has been reached.
    pub(crate) fn locate(&self, error: impl Into<FormatError>) -> FormatError {
        error
            .into()
            .of(&self.name)
            .at(self.lines_before + line_ends(&self.buffer[..self.start]) + 1)
    }

    /// Adds to the unread part. Returns whether there was more.
    fn fetch(&mut self) -> io::Result<bool> {
        if self.start > 0 {
            self.lines_before += line_ends(&self.buffer[..self.start]);
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.buffer.resize(self.buffer.len().max(self.end + BUFFER_BYTES / 2), 0);
        let length = self.source.read(&mut self.buffer[self.end..])?;
        self.digest.update(&self.buffer[self.end..self.end + length]);
        self.end += length;
        self.item_bytes += length;
        Limit::ItemBytes.check(self.item_bytes)?;
        Ok(length > 0)
    }

    /// Passes over white space, and returns whether an opening or closing tag is known to follow.
    #[inline]
    pub(crate) fn reaches_tag(&mut self) -> bool {
        let rest = self.buffer[self.start..self.end].trim_ascii_start();
        (self.start, self.item_bytes) = (self.end - rest.len(), 0);
        matches!(rest, [b'<', next, ..] if *next != b'!')
    }

    /// Passes over `prefix` if it comes next.
    #[inline]
    pub(crate) fn take_prefix(&mut self, prefix: &[u8]) -> io::Result<bool> {
        while self.end - self.start < prefix.len() && self.fetch()? {}
        let is_next = self.buffer[self.start..self.end].starts_with(prefix);
        self.start += if is_next { prefix.len() } else { 0 };
        Ok(is_next)
    }

    /// Moves up to `mark` or to the end. What is passed is held only if it is `kept`.
    #[inline]
    pub(crate) fn pass_until(
        &mut self,
        mark: &[u8],
        mut kept: Option<&mut Vec<u8>>,
    ) -> io::Result<()> {
        loop {
            let unread = &self.buffer[self.start..self.end];
            let found = match mark {
                [byte] => memchr::memchr(*byte, unread),
                _ => memchr::memmem::find(unread, mark),
            };
            let passed = found.unwrap_or(unread.len().saturating_sub(mark.len() - 1));
            self.start += passed;
            self.item_bytes = kept.as_mut().map_or(0, |kept| {
                kept.extend_from_slice(&unread[..passed]);
                kept.len()
            });
            if found.is_some() || !self.fetch()? {
                return Ok(());
            }
        }
    }

    /// Calls `read` with each line that is not empty, without its ending.
    #[inline]
    pub(crate) fn for_each_line(
        &mut self,
        mut read: impl FnMut(&str) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        loop {
            let searched = self.end - self.start;
            let more = self.fetch().map_err(|error| self.locate(error))?;
            let last_end = memchr::memrchr2(b'\n', b'\r', &self.buffer[searched..self.end]);
            let length = match last_end {
                Some(last_end) => searched + last_end + 1,
                None if more => continue,
                None => self.end,
            };
            let lines = str::from_utf8(&self.buffer[..length])
                .map_err(|error| self.locate(FormatError::here(error)))?;
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', lines.as_bytes()).chain([length]) {
                if let Some(Err(error)) = (start < end).then(|| read(&lines[start..end])) {
                    self.start = start;
                    return Err(self.locate(error));
                }
                start = end + 1;
            }
            (self.start, self.item_bytes) = (length, 0);
            if !more {
                return Ok(());
            }
        }
    }
}

impl Read for Text {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.item_bytes = 0;
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Text {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.start == self.end {
            self.fetch()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.start += length;
    }
}
