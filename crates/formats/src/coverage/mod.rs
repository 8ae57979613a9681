//! Coverage reports, one module a tool.

mod cobertura;
mod coveragepy;
mod gcov;
mod go;
mod istanbul;
mod jacoco;
mod lcov;
mod llvm;
mod opencover;

use failfirst_core::{Catalog, Matrix, MatrixBuilder, Runs, TestId, TestName};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::limits::Limit;
use crate::{FormatError, Input, Sources, one_line};

formats! {
    Lcov "lcov" "LCOV's trace files.",
    CoveragePySqlite "coverage.py-sqlite" "coverage.py's `.coverage`.",
    CoveragePyJson "coverage.py-json" "`coverage json`.",
    OpenCover "opencover" "OpenCover's XML.",
    Cobertura "cobertura" "Cobertura's XML.",
    Jacoco "jacoco" "JaCoCo's XML.",
    Istanbul "istanbul-json" "Istanbul's `coverage-final.json`.",
    LlvmCov "llvm-cov-json" "`llvm-cov export`.",
    Gcov "gcov-json" "`gcov --json-format`.",
    Go "go-coverprofile" "`go test -coverprofile`.",
}

impl Format {
    pub(crate) fn of_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Self> {
        let first = lines.map(str::trim).find(|line| !line.starts_with('#'))?;
        if matches!(first, "mode: set" | "mode: count" | "mode: atomic") {
            return Some(Self::Go);
        }
        let is_lcov = ["TN:", "SF:", "KF:"].iter().any(|record| first.starts_with(record));
        (is_lcov && !first.contains('\t')).then_some(Self::Lcov)
    }

    /// How to make its tool tell the tests apart.
    pub fn per_test_advice(self) -> &'static str {
        match self {
            Self::Lcov => {
                "capture after each test with `lcov --capture --test-name NAME`; from Python, use `pytest --cov --cov-context=test` and its .coverage file"
            }
            Self::CoveragePySqlite => {
                "run `pytest --cov --cov-context=test`, or set `dynamic_context = test_function`"
            }
            Self::CoveragePyJson => {
                "run `pytest --cov --cov-context=test`, then `coverage json --show-contexts`"
            }
            Self::OpenCover => {
                "run OpenCover with `-coverbytest:*.Tests.dll`; with Coverlet, run each test with `--filter`"
            }
            Self::Cobertura => {
                "Cobertura cannot name tests: run each test alone; from Python, use `pytest --cov --cov-context=test` and its .coverage file"
            }
            Self::Jacoco => {
                "JaCoCo's reports cannot name tests: run each test or class alone, as with `mvn test jacoco:report -Dtest=NAME -Djacoco.append=false`"
            }
            Self::Istanbul => {
                "Istanbul cannot name tests: run each test or file alone, as with `jest FILE --coverage --coverageDirectory=cov/NAME`"
            }
            Self::LlvmCov => {
                "run each test with its own LLVM_PROFILE_FILE, and export each profile"
            }
            Self::Gcov => {
                "run each test with its own GCOV_PREFIX, and call `gcov --json-format` on each"
            }
            Self::Go => {
                "run each test alone, as with `go test -run '^NAME$' -coverpkg=./... -coverprofile=cov/NAME.out`"
            }
        }
    }
}

/// Set in a mark that is a branch or a function. Any other mark is a line's number.
const DETAIL: u32 = 1 << 31;

/// What one test ran in one file.
#[derive(Debug, Default)]
struct Marks {
    list: Vec<u32>,
    /// The length when it last had no repeats.
    tidy_length: usize,
}

impl Marks {
    #[inline]
    fn push(&mut self, mark: u32) {
        self.list.push(mark);
        if self.list.len() > 2 * self.tidy_length + 4096 {
            self.tidy();
        }
    }

    #[expect(clippy::stable_sort_primitive, reason = "it merges the runs that come in order")]
    fn tidy(&mut self) {
        self.list.sort();
        self.list.dedup();
        self.tidy_length = self.list.len();
    }

    fn lines(&self) -> &[u32] {
        &self.list[..self.list.partition_point(|&mark| mark < DETAIL)]
    }
}

/// A test in a file: where hits are noted.
#[derive(Clone, Copy, Debug)]
struct Place {
    file: usize,
    marks: usize,
}

/// The lines, branches and functions that tests ran.
#[derive(Debug, Default)]
pub struct Coverage {
    /// Each file as it is written, with the names of its branches and functions.
    files: IndexMap<Box<str>, IndexSet<Box<str>, RandomState>, RandomState>,
    tests: Catalog,
    /// By test and file. Code that ran outside any test has no test.
    marks: IndexMap<(Option<TestId>, usize), Marks, RandomState>,
    /// The file, first line and last line of each function, where the format gives them.
    functions: Vec<(usize, u32, u32)>,
    /// Why the tests may have run more than is noted, if they may.
    doubt: Option<&'static str>,
}

/// The size of some coverage.
#[derive(Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counts {
    /// The files that are listed, run or not.
    pub source_files: usize,
    /// The lines that ran.
    pub covered_lines: usize,
    /// The branches and functions that ran.
    pub covered_details: usize,
    /// The tests that ran a line.
    pub tests: usize,
    /// The sum of the lines that each test ran.
    pub test_line_pairs: usize,
}

impl Coverage {
    /// Reads a report.
    pub fn read(input: Input, format: Format) -> Result<Self, FormatError> {
        let mut coverage = Self::default();
        let read = match format {
            Format::CoveragePySqlite => {
                return coveragepy::read_sqlite(input, &mut coverage).map(|()| coverage);
            }
            Format::CoveragePyJson => coveragepy::read_json,
            Format::Lcov => lcov::read,
            Format::OpenCover => opencover::read,
            Format::Cobertura => cobertura::read,
            Format::Jacoco => jacoco::read,
            Format::Istanbul => istanbul::read,
            Format::LlvmCov => llvm::read,
            Format::Gcov => gcov::read,
            Format::Go => go::read,
        };
        read(&mut input.into_stream(), &mut coverage).map(|()| coverage)
    }

    /// `None` for an empty name.
    fn test(&mut self, name: &str) -> Option<TestId> {
        let name = name.trim();
        (!name.is_empty()).then(|| self.tests.intern(TestName::loose(&one_line(name))))
    }

    fn file(&mut self, path: &str) -> usize {
        self.files
            .get_index_of(path)
            .unwrap_or_else(|| self.files.insert_full(path.into(), IndexSet::default()).0)
    }

    fn place(&mut self, test: Option<TestId>, file: usize) -> Place {
        let entry = self.marks.entry((test, file));
        let place = Place { file, marks: entry.index() };
        entry.or_default();
        place
    }

    /// The place of a file in a format that names no tests.
    fn place_in(&mut self, path: &str) -> Place {
        let file = self.file(path);
        self.place(None, file)
    }

    /// Tools give code that is on no line a number below 0 or far too high.
    #[inline]
    fn hit_line(&mut self, place: Place, line: impl TryInto<u32>) {
        if let Some(line) = line.try_into().ok().filter(|&line| line < DETAIL) {
            self.marks[place.marks].push(line);
        }
    }

    /// A line and its count, as XML has them.
    fn hit_written_line(&mut self, place: Place, line: &str, count: &str) {
        if let Some(line) = line.parse::<u32>().ok().filter(|_| ran(count)) {
            self.hit_line(place, line);
        }
    }

    fn hit_lines(&mut self, place: Place, lines: std::ops::Range<u32>) -> Result<(), Limit> {
        Limit::BlockLines.check(lines.len())?;
        lines.for_each(|line| self.hit_line(place, line));
        Ok(())
    }

    /// A branch, as its line, a comma and what tells it from others there; or a function, as `name()`.
    fn hit_detail(&mut self, place: Place, name: &str) {
        let details = &mut self.files[place.file];
        let detail =
            details.get_index_of(name).unwrap_or_else(|| details.insert_full(name.into()).0);
        self.marks[place.marks].push(DETAIL | detail as u32);
    }

    /// Whether any of it belongs to a named test.
    pub fn names_tests(&self) -> bool {
        self.marks.keys().any(|(test, _)| test.is_some())
    }

    /// Why the tests may have run more than is noted, if they may.
    pub fn doubt(&self) -> Option<&'static str> {
        self.doubt
    }

    /// Each file as it is written, with the lines that ran in it, whoever ran them.
    pub fn lines(&mut self) -> impl Iterator<Item = (&str, Vec<u32>)> {
        let unions = self.unions();
        self.files.keys().zip(unions).map(|(path, union)| (&**path, union.lines().to_vec()))
    }

    /// The file, first line and last line of each function, where the format gives them.
    pub fn functions(&self) -> impl Iterator<Item = (&str, u32, u32)> {
        self.functions.iter().filter_map(|&(file, first, last)| {
            Some((&**self.files.get_index(file)?.0, first, last))
        })
    }

    /// Adds other coverage. `credit` turns the name of each of its tests, or no test, into ours.
    pub(crate) fn absorb<'a>(
        &mut self,
        other: &'a Self,
        credit: impl Fn(Option<&'a str>) -> Option<&'a str>,
    ) {
        let files: Vec<usize> = other.files.keys().map(|path| self.file(path)).collect();
        for (&(test, file), marks) in &other.marks {
            let test =
                credit(test.map(|test| other.tests.id(test))).and_then(|test| self.test(test));
            let (place, details) = (self.place(test, files[file]), &other.files[file]);
            for &mark in &marks.list {
                match mark.checked_sub(DETAIL) {
                    Some(detail) => self.hit_detail(place, &details[detail as usize]),
                    None => self.hit_line(place, mark),
                }
            }
        }
        self.doubt = self.doubt.or(other.doubt);
    }

    /// For each file, all that ran in it.
    fn unions(&mut self) -> Vec<Marks> {
        let mut unions: Vec<Marks> = self.files.keys().map(|_| Marks::default()).collect();
        let mut seen = foldhash::HashSet::default();
        let mut places: Vec<usize> = (0..self.marks.len()).collect();
        let file_of = |place: usize| self.marks.get_index(place).map_or(0, |((_, file), _)| *file);
        places.sort_by_key(|&place| file_of(place));
        for same_file in places.chunk_by(|&one, &other| file_of(one) == file_of(other)) {
            same_file.iter().for_each(|&place| seen.extend(&self.marks[place].list));
            unions[file_of(same_file[0])].list = seen.drain().collect();
        }
        self.marks.values_mut().chain(&mut unions).for_each(Marks::tidy);
        unions
    }

    /// Counts it.
    pub fn counts(&mut self) -> Counts {
        let unions = self.unions();
        let covered_lines = unions.iter().map(|union| union.lines().len()).sum();
        let mut lines = vec![0; self.tests.len()];
        for (test, marks) in
            self.marks.iter().filter_map(|((test, _), marks)| test.zip(Some(marks)))
        {
            lines[test.index()] += marks.lines().len();
        }
        Counts {
            source_files: self.files.len(),
            covered_lines,
            covered_details: unions.iter().map(|union| union.list.len()).sum::<usize>()
                - covered_lines,
            tests: lines.iter().filter(|&&lines| lines > 0).count(),
            test_line_pairs: lines.iter().sum(),
        }
    }

    /// The files, relative to the project where they can be found in it.
    pub fn paths(&self, sources: &Sources) -> Vec<String> {
        sources.resolve(&self.files.keys().map(|path| &**path).collect::<Vec<_>>())
    }

    /// A row for each test, with elements such as `src/cart.c:12`.
    pub fn into_matrix(mut self, sources: &Sources) -> Matrix {
        self.marks.retain(|(test, _), _| test.is_some());
        let (paths, unions) = (self.paths(sources), self.unions());
        let mut builder = MatrixBuilder::default();
        let mut elements: Vec<Vec<u32>> = Vec::new();
        for ((path, union), details) in paths.iter().zip(&unions).zip(self.files.values()) {
            let name = |&mark: &u32| match mark.checked_sub(DETAIL) {
                Some(detail) => format!("{path}:{}", details[detail as usize]),
                None => format!("{path}:{mark}"),
            };
            elements.push(union.list.iter().map(|mark| builder.element(&name(mark))).collect());
        }
        let mut parts: Vec<Vec<(usize, Marks)>> = self.tests.tests().map(|_| Vec::new()).collect();
        for ((test, file), marks) in self.marks {
            test.into_iter()
                .zip([marks])
                .for_each(|(test, marks)| parts[test.index()].push((file, marks)));
        }
        let mut row = Vec::new();
        for (test, parts) in self.tests.tests().zip(parts) {
            row.clear();
            for (file, marks) in parts {
                let mut all = unions[file].list.iter().zip(&elements[file]);
                row.extend(
                    marks
                        .list
                        .iter()
                        .filter_map(|mark| Some(all.find(|(known, _)| *known == mark)?.1)),
                );
            }
            builder.add_row(self.tests.name(test), Runs::of(&row));
        }
        Matrix { partial: self.doubt.is_some(), ..builder.finish() }
    }
}

/// `path` within `folder`, unless it is absolute.
fn within(folder: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    if is_absolute || folder.is_empty() {
        return path.into();
    }
    format!("{}/{path}", folder.trim_end_matches(['/', '\\']))
}

/// Whether a count is above 0. Counts that overflowed are written in many ways.
#[inline]
fn ran(count: &str) -> bool {
    match count.as_bytes() {
        [b'0' | b'-'] => false,
        [b'1'..=b'9', ..] => true,
        _ => count.trim().parse().is_ok_and(|count: f64| count > 0.0),
    }
}
