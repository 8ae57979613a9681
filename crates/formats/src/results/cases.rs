//! The cases of a report as they are written, which is all that its reader has to find.

use failfirst_core::{Catalog, Origin, Outcome, TestId, TestName};
use xxhash_rust::xxh3::xxh3_64;

use crate::number::{Number, Numbers};
use crate::one_line;

#[derive(Clone, Copy, Debug)]
pub(super) struct Case {
    /// `None` where the case stands for a file that did not load.
    pub(super) test: Option<TestId>,
    /// A hash of its class and name.
    pub(super) written_name: u64,
    /// The index of its suite in [`Cases::suites`].
    pub(super) suite: u32,
    pub(super) outcome: Outcome,
    pub(super) retries: u8,
    pub(super) seconds: Option<Number>,
}

/// What tells apart the cases of one name in different suites.
#[derive(Debug, Default)]
pub(super) struct SuiteName {
    pub(super) name: String,
    pub(super) host: String,
    pub(super) file: String,
}

/// What it means when an id comes again within a suite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Repeats {
    /// Another test.
    #[default]
    AreTests,
    /// A retry if it follows a failure, and else another test.
    FollowFailures,
    /// Another attempt.
    AreAttempts,
    /// Another attempt, after one that failed whatever is written.
    AsInPytest,
}

#[derive(Debug, Default)]
pub(super) struct Cases {
    pub(super) catalog: Catalog,
    pub(super) list: Vec<Case>,
    /// When each case started, in a report that is read for that.
    pub(super) starts: Vec<Option<i64>>,
    pub(super) suites: Vec<SuiteName>,
    pub(super) numbers: Numbers,
    pub(super) repeats: Repeats,
    pub(super) time: Option<i64>,
    pub(super) symptoms: foldhash::HashMap<TestId, String>,
    /// Failures and stops that belong to no case.
    pub(super) other_errors: usize,
    /// Whether the report says that the run failed, which some case should then explain.
    pub(super) run_failed: bool,
    /// Whether some names look like Go's subtests.
    pub(super) has_subtests: bool,
    /// Whether the durations were parts of the names, and not written as such.
    pub(super) times_in_names: bool,
    /// Tests whose results were only shown again, from an earlier run.
    pub(super) replayed: Vec<TestId>,
}

impl Cases {
    /// Adds a case to the latest suite.
    pub(super) fn add(
        &mut self,
        name: TestName<'_>,
        outcome: Outcome,
        seconds: Option<Number>,
    ) -> &mut Case {
        if self.suites.is_empty() {
            self.suites.push(SuiteName::default());
        }
        let id = one_line(name.id.trim());
        let id = if id.is_empty() { "(unnamed)" } else { &id };
        self.list.push_mut(Case {
            test: Some(self.catalog.intern(TestName { id, ..name })),
            written_name: xxh3_64(id.as_bytes()),
            suite: self.suites.len() as u32 - 1,
            outcome,
            retries: 0,
            seconds,
        })
    }

    /// Adds a case of .NET, whose name may or may not begin with its class.
    pub(super) fn add_dotted(
        &mut self,
        class: &str,
        name: &str,
        outcome: Outcome,
        seconds: Option<Number>,
    ) -> &mut Case {
        let (class, name) = (one_line(class.trim()), one_line(name.trim()));
        let is_full = class.is_empty()
            || name.strip_prefix(&*class).is_some_and(|rest| rest.starts_with(['.', '(', '<']));
        let id = if is_full { name } else { [&*class, &*name].join(".").into() };
        let class_len = if is_full { last_dot(&id) } else { Some(class.len()) };
        let origin =
            class_len.map_or(Origin::File, |length| Origin::Dotted { class_len: length as u32 });
        self.add(TestName { id: &id, file: None, origin }, outcome, seconds)
    }

    /// Starts the suite of an assembly, which is named without its folder.
    pub(super) fn enter_assembly(&mut self, path: &str) {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        if self.suites.last().is_none_or(|suite| suite.name != name) {
            self.suites.push(SuiteName { name: name.into(), ..SuiteName::default() });
        }
    }

    /// Notes when some part of the run started.
    pub(super) fn started(&mut self, time: Option<i64>) {
        self.time = self.time.into_iter().chain(time).min();
    }
}

/// The dot before the method in `Shop.Cart(1.5).Adds("a.b")`.
fn last_dot(name: &str) -> Option<usize> {
    let (mut depth, mut quoted, mut escaped, mut dot) = (0_usize, false, false, None);
    for (at, byte) in name.bytes().enumerate() {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'<' | b'[' => depth += 1,
            b')' | b'>' | b']' => depth = depth.saturating_sub(1),
            b'.' if depth == 0 => dot = Some(at),
            _ => {}
        }
    }
    dot
}
