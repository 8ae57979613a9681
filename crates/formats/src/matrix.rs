//! The native matrix: lines of `test<TAB>space-separated elements`.
//!
//! These files reach gigabytes, so they are read a block at a time. The lines of a block are split
//! and looked up in parallel; only names that are new are then added one by one.

use std::io::{self, BufRead, Read, Write};

use failfirst_core::{Matrix, MatrixBuilder, Runs, TestName};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rayon::prelude::*;

use crate::lists::{entries, refuse_reports, repeated};
use crate::{FormatError, Input};

const BLOCK_BYTES: u64 = 2 << 20;

/// A line whose known elements have been looked up.
struct Row<'a> {
    line: u64,
    test: &'a str,
    has_tab: bool,
    known: Runs,
    new: Vec<&'a str>,
}

impl<'a> Row<'a> {
    fn new(
        (line, test, names): (u64, &'a str, Option<&'a str>),
        builder: &MatrixBuilder,
        known: &mut Vec<u32>,
    ) -> Self {
        let mut new = Vec::new();
        known.clear();
        builder.find_each(names.unwrap_or_default(), |name, element| match element {
            Some(element) => known.push(element),
            None => new.push(name),
        });
        Self { line, test, has_tab: names.is_some(), known: Runs::of(known), new }
    }
}

/// Reads a matrix. It may have no elements, but must have a test.
pub fn read_matrix(input: Input) -> Result<Matrix, FormatError> {
    // On a thread of the pool, each parallel step starts without a hand-over.
    rayon::scope(|_| read_blocks(input))
}

fn read_blocks(input: Input) -> Result<Matrix, FormatError> {
    let file = refuse_reports(&input, "a matrix")?;
    let mut text = input.into_stream();
    let mut next_block = |spare: String| {
        let mut block = spare.into_bytes();
        block.clear();
        let read = text
            .by_ref()
            .take(BLOCK_BYTES)
            .read_to_end(&mut block)
            .and_then(|_| text.read_until(b'\n', &mut block));
        read.map_err(|error| FormatError::from(error).of(&file))?;
        String::from_utf8(block).map_err(|error| FormatError::new(&file, error))
    };
    let (mut builder, mut lines_before, mut has_tab) = (MatrixBuilder::default(), 0, false);
    let mut stray = None;
    let (mut block, mut spare) = (next_block(String::new())?, String::new());
    while !block.is_empty() {
        let lines: Vec<_> = entries(&block).collect();
        let look_up = |buffer: &mut Vec<u32>, entry| Row::new(entry, &builder, buffer);
        let rows: Vec<Row<'_>> = lines.into_par_iter().map_init(Vec::new, look_up).collect();
        has_tab |= rows.iter().any(|row| row.has_tab);
        let add = || {
            rows.into_iter().try_for_each(|Row { line, test, has_tab, mut known, new }| {
                if !has_tab && test.contains(' ') {
                    stray.get_or_insert(lines_before + line);
                }
                let new: Vec<u32> = new.into_iter().map(|name| builder.element(name)).collect();
                known.append(Runs::of(&new));
                builder
                    .add_row(TestName::new(test), known)
                    .then_some(())
                    .ok_or_else(|| repeated(&file, lines_before + line, test))
            })
        };
        let lines = || memchr::memchr_iter(b'\n', block.as_bytes()).count() as u64;
        let ((added, lines), next) = rayon::join(|| (add(), lines()), || next_block(spare));
        added?;
        lines_before += lines;
        spare = std::mem::replace(&mut block, next?);
    }
    let matrix = builder.finish();
    if !has_tab || stray.is_some() {
        let problem = match has_tab {
            true => "this line has several words and no tab, like a title",
            false if matrix.tests.is_empty() => "it lists no tests",
            false => "no line has a tab",
        };
        return Err(FormatError::new(&file, problem)
            .at(stray.filter(|_| has_tab).unwrap_or(1))
            .help("write each line as a test, a tab, and its elements separated by spaces"));
    }
    Ok(matrix)
}

/// White space in an element's name is percent-encoded.
pub fn write_matrix(out: impl Write, matrix: &Matrix) -> io::Result<()> {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');
    let names: Vec<_> = (0..matrix.elements.len() as u32)
        .map(|element| utf8_percent_encode(matrix.elements.name(element), ESCAPED).to_string())
        .collect();
    let mut out = io::BufWriter::new(out);
    for test in matrix.tests.tests() {
        let row: Vec<&str> = matrix.row(test).map(|element| &*names[element as usize]).collect();
        writeln!(out, "{}\t{}", crate::one_line(matrix.tests.id(test)), row.join(" "))?;
    }
    out.flush()
}
