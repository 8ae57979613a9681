//! What each test depends on, with enough of the sources to tell what has changed.

use std::collections::BTreeSet;
use std::ops::Range;

use failfirst_core::{Catalog, Elements, Matrix, Rows, Runs, TestId};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::loans::{self, Loan};
use crate::python::Heading;
use crate::source::{self, Function, Language, Source};
use crate::trace::Row;
use crate::users::Doubt;
use crate::{Owner, Read, Trace, Tree};

/// How far a test's row can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Standing {
    Whole,
    /// It runs other programs, so it may depend on any file.
    Opaque,
    /// Code that it runs has changed since the row was recorded.
    Stale,
}

/// Tests against the lines that they run and the files that they read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Map {
    /// The tests; a test's number is its row.
    pub tests: Catalog,
    /// The files as they were when it was recorded.
    pub tree: Tree,
    /// The names that the code may read from the environment.
    pub variables: BTreeSet<String>,
    /// Counts the recordings, so that a run notices one that was made while it ran.
    pub generation: u64,
    /// By path. Elements are numbered file by file, and line by line.
    pub(crate) sources: Vec<Source>,
    pub(crate) rows: Rows,
    pub(crate) standings: Vec<Standing>,
    /// What ran on behalf of no test: while a file was imported or, with none, for all.
    pub(crate) loads: Vec<(Option<u32>, Vec<u32>)>,
    /// What ran to fill each cache that was watched.
    pub(crate) fills: Vec<(u64, Vec<u32>)>,
    pub(crate) loans: Vec<Loan>,
}

/// Whether a row, as the bounds of its runs, has any of these elements.
#[inline]
pub(crate) fn has_any(row: &[u32], elements: &Range<u32>) -> bool {
    let next = row.partition_point(|&bound| bound <= elements.start);
    !elements.is_empty()
        && (next % 2 == 1 || row.get(next).is_some_and(|&start| start < elements.end))
}

/// The same for ranges that ascend and do not overlap.
pub(crate) fn has_any_of(row: &[u32], ranges: &[Range<u32>]) -> bool {
    if ranges.len() < row.len() {
        return ranges.iter().any(|elements| has_any(row, elements));
    }
    row.chunks(2).any(|run| {
        ranges
            .get(ranges.partition_point(|range| range.end <= run[0]))
            .is_some_and(|range| range.start < run[1])
    })
}

/// Ascending, without empty or overlapping ones.
pub(crate) fn merged(ranges: impl IntoIterator<Item = Range<u32>>) -> Vec<Range<u32>> {
    let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start <= last.end;
        last.end = if overlaps { last.end.max(next.end) } else { last.end };
        overlaps
    });
    ranges
}

impl Map {
    /// From a trace whose tests are numbered as in `tests`, made on `tree`, whose files `read` gives.
    pub fn new(mut trace: Trace, tests: &Catalog, tree: Tree, read: Read<'_>) -> Self {
        let listed = trace.rows.keys().filter_map(|owner| {
            if let Owner::Test(test) = owner { Some(TestId(*test as u32)) } else { None }
        });
        let mut listed: Vec<TestId> = listed.collect();
        listed.sort_unstable();
        let homes = tests.homes(&listed).1.into_iter().filter(|home| tree.0.contains_key(*home));
        let homes: Vec<u32> = homes.map(|home| trace.file(home)).collect();
        let (mut sources, places, elements) = number(&trace);
        homes.iter().for_each(|&home| sources[places[home as usize] as usize].is_code = true);

        let is_text =
            |source: &Source| source.is_code || Language::of(&source.path) == Language::JavaScript;
        let texts: Vec<String> = sources
            .par_iter()
            .map(|source| is_text(source).then(|| read(&source.path)).flatten().unwrap_or_default())
            .collect();
        let lines: Vec<Vec<&str>> = texts.iter().map(|text| text.lines().collect()).collect();
        for ((source, text), lines) in sources.iter_mut().zip(&texts).zip(&lines) {
            let (file, language) = (&trace.files[&source.path], Language::of(&source.path));
            source.lines = if source.is_code { source::line_hashes(text) } else { Vec::new() };
            let may_be_compiled = |function: &Function| {
                language == Language::Python
                    && source.elements(function.lines()).is_empty()
                    && Heading::of(function, lines).is_some_and(|heading| heading.is_handed_over())
            };
            source.functions = file
                .functions
                .iter()
                .filter_map(|&span| Function::new(span, lines, language))
                .filter(|function| !may_be_compiled(function))
                .collect();
        }
        find_importers(&mut sources, &texts);

        let runs = |row: &Row| {
            Runs::of(&row.points.iter().map(|&point| elements[point as usize]).collect::<Vec<_>>())
        };
        let row_of = |test: TestId| &trace.rows[&Owner::Test(test.index())];
        let (loans, caches) = loans::find(&sources, &lines, &trace);
        let mut map = Self {
            rows: Rows::build(listed.len(), |place, row| row.extend(runs(row_of(listed[place])))),
            variables: texts
                .iter()
                .flat_map(|text| source::variables(text))
                .map(String::from)
                .collect(),
            loans,
            tree,
            ..Self::default()
        };
        let mut opaque_loads = Vec::new();
        for (owner, row) in trace.rows.iter().filter(|(owner, _)| !matches!(owner, Owner::Test(_)))
        {
            let bounds = runs(row).into_iter().collect();
            let file = match *owner {
                // If its readers cannot be found, any test may be one.
                Owner::Cache(key) if caches.contains(owner) => {
                    map.fills.push((key, bounds));
                    continue;
                }
                Owner::Import(file) => Some(places[file as usize]),
                _ => None,
            };
            map.loads.push((file, bounds));
            opaque_loads.extend(row.is_opaque.then(|| (file.map(|file| file as usize), 0)));
        }
        let (escapes, escaping_files) = find_escapes(&sources, &lines);
        // A cached value may be what another program said.
        let opaque_fills =
            map.fills.iter().filter(|(key, _)| trace.rows[&Owner::Cache(*key)].is_opaque);
        let opaque_loans = map
            .loans
            .iter()
            .filter(|loan| opaque_fills.clone().any(|(_, row)| has_any(row, &loan.filling)));
        let escapes =
            merged(escapes.into_iter().chain(opaque_loans.flat_map(|loan| loan.reading.clone())));
        for (&test, row) in listed.iter().zip(map.rows.iter()) {
            let name = tests.name(test);
            map.tests.push(name);
            map.standings.push(match row_of(test) {
                Row { is_stale: true, .. } => Standing::Stale,
                own if own.is_opaque
                    || has_any_of(row, &escapes)
                    || escaping_files.contains(&name.home()) =>
                {
                    Standing::Opaque
                }
                _ => Standing::Whole,
            });
        }
        map.sources = sources;
        map.doubt_users(opaque_loads);
        map
    }

    /// What a file defines may come from a program that it ran as it was loaded.
    fn doubt_users(&mut self, opaque_loads: Vec<Doubt>) {
        let users = self.users(&self.homes(), opaque_loads);
        for (standing, cause) in self.standings.iter_mut().zip(users) {
            if cause.is_some() && *standing == Standing::Whole {
                *standing = Standing::Opaque;
            }
        }
    }

    pub(crate) fn source(&self, path: &str) -> Option<usize> {
        self.sources.binary_search_by(|source| source.path.as_str().cmp(path)).ok()
    }

    /// The files that tests run or read.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|source| source.path.as_str())
    }

    /// How many tests may depend on any file, since they run other programs.
    pub fn opaque_tests(&self) -> usize {
        self.standings.iter().filter(|&&standing| standing == Standing::Opaque).count()
    }

    /// As a matrix for the techniques. A test whose row is not whole has none.
    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix { elements: Elements::default(), ..Matrix::default() };
        for source in &self.sources {
            source
                .covered
                .iter()
                .for_each(|line| _ = matrix.elements.push(format_args!("{}:{line}", source.path)));
        }
        for test in
            self.tests.tests().filter(|test| self.standings[test.index()] == Standing::Whole)
        {
            matrix.tests.push(self.tests.name(test));
            matrix.runs.push(self.rows[test.index()].iter().copied());
        }
        matrix
    }
}

/// The files by path; the place there of each of the trace's; and the element of each of its points.
fn number(trace: &Trace) -> (Vec<Source>, Vec<u32>, Vec<u32>) {
    let mut by_path: Vec<_> = trace.files.iter().zip(0_usize..).collect();
    by_path.sort_unstable_by_key(|((path, _), _)| *path);
    let (mut sources, mut places) = (Vec::new(), vec![0; by_path.len()]);
    for ((path, file), number) in by_path {
        places[number] = sources.len() as u32;
        let (is_code, is_loaded_by_name) = (!file.functions.is_empty(), file.is_loaded_by_name);
        sources.push(Source {
            path: path.clone(),
            is_code,
            is_loaded_by_name,
            ..Source::default()
        });
    }
    let mut points: Vec<_> = trace
        .points
        .iter()
        .zip(0_usize..)
        .map(|(&(file, line), point)| (places[file as usize], line, point))
        .collect();
    points.par_sort_unstable();
    let mut elements = vec![0; points.len()];
    for ((file, line, point), element) in points.into_iter().zip(0..) {
        let source = &mut sources[file as usize];
        source.first_element =
            if source.covered.is_empty() { element } else { source.first_element };
        source.covered.push(line);
        source.is_code |= line > 0;
        elements[point] = element;
    }
    for owner in trace.rows.keys() {
        if let Owner::Import(file) = owner {
            sources[places[*file as usize] as usize].is_code = true;
        }
    }
    (sources, places, elements)
}

/// Any mention counts, so that no form of import is missed. A module also imports its packages.
fn find_importers(sources: &mut [Source], texts: &[String]) {
    let mut named = HashMap::<&str, Vec<usize>>::default();
    for (file, source) in sources.iter().enumerate().filter(|(_, source)| source.is_code) {
        named.entry(source::module_name(&source.path)).or_default().push(file);
    }
    let imported = |(source, text): (&Source, &String)| {
        let folders = source
            .path
            .rsplit('/')
            .skip(1)
            .filter(|_| Language::of(&source.path) == Language::Python);
        let names: BTreeSet<&str> =
            source::words(text).chain(folders).filter(|word| named.contains_key(word)).collect();
        let is_meant = |&file: &usize| {
            source::test_stem(&sources[file].path).is_none_or(|stem| text.contains(stem))
        };
        names.into_iter().flat_map(|name| &named[name]).copied().filter(is_meant).collect()
    };
    let imports: Vec<Vec<usize>> = sources.par_iter().zip(texts).map(imported).collect();
    for (importer, imported) in imports.into_iter().enumerate() {
        for file in imported.into_iter().filter(|&file| file != importer) {
            sources[file].importers.push(importer as u32);
        }
    }
}

/// The elements that show that a test runs what cannot be followed; and the files, not followed
/// line by line, whose tests do.
fn find_escapes<'a>(sources: &'a [Source], lines: &[Vec<&str>]) -> (Vec<Range<u32>>, Vec<&'a str>) {
    let (mut elements, mut files) = (Vec::new(), Vec::new());
    for (source, lines) in sources
        .iter()
        .zip(lines)
        .filter(|(source, _)| Language::of(&source.path) != Language::Python)
    {
        for line in source::escapes(lines) {
            let around =
                source.functions.iter().map(Function::lines).filter(|lines| lines.contains(&line));
            match around.min_by_key(ExactSizeIterator::len) {
                Some(function) => elements.push(source.elements(function)),
                None if lines[line as usize - 1].trim_start().starts_with("//") => {}
                None => {
                    elements.push(source.elements(0..u32::MAX));
                    files.push(source.path.as_str());
                }
            }
        }
    }
    (merged(elements), files)
}
