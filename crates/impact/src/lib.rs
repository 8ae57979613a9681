//! What each test depends on, and which tests a change can therefore affect.
//!
//! A collector writes a [`Trace`] of one run. With the sources as they then were, that becomes a
//! [`Map`]. The map holds a hash of every line, so it can be compared with any later [`Tree`]
//! without the commit that it was recorded on; that gives the [`Reach`] of the edits since. The
//! [`Ledger`] remembers on which files and in which environment each test last passed.
//!
//! Nothing here opens a file: the caller passes a function that reads one.
//!
//! ```
//! use failfirst_core::{Catalog, TestId};
//! use failfirst_impact::{Map, Owner, Reach, Trace, Tree};
//!
//! let source = "def add():\n    return 1\ndef tax():\n    return 2\n";
//! let mut trace = Trace::default();
//! let file = trace.file("shop.py");
//! for (test, line) in [(0, 2), (1, 4)] {
//!     trace.function(file, line - 1, line);
//!     let point = trace.point(file, line);
//!     trace.add(Owner::Test(test), [point], false);
//! }
//! let tree = |version| Tree([("shop.py".into(), version)].into());
//! let tests = Catalog::from_iter(["test_add", "test_tax"]);
//! let map = Map::new(trace, &tests, tree(1), &|_| Some(source.into()));
//!
//! let reach = Reach::new(&map, &tree(2), &|_| Some(source.replace('2', "3")));
//! let rows = [Some(TestId(0)), Some(TestId(1))];
//! let impact = reach.impact(&rows, &|_| true, &|_| false).unwrap();
//! let runs_the_edit = |test: usize| impact.exposures[test].iter().any(|to| to.strength >= 1.0);
//! assert_eq!([0, 1].map(runs_the_edit), [false, true]);
//! ```

mod carry;
mod edit;
mod exposure;
mod ledger;
mod loans;
mod map;
mod merge;
mod python;
mod reach;
mod source;
mod trace;
mod tree;
mod users;

pub use edit::changed_lines;
pub use ledger::{Cause, Environment, Ledger, Now, Shadow};
pub use map::Map;
pub use merge::merge;
pub use reach::Reach;
pub use trace::{Owner, Trace};
pub use tree::{CONFIGURATION, Tree, is_configuration};

/// Gives the text of a file of the project, if it is there.
pub type Read<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);
