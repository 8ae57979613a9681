//! A person's comparisons of tests, and the clusters that they were made for.
//!
//! Lines are only ever added, and a later answer replaces an earlier one, so that the file can be
//! written as the answers come and edited afterwards.

use std::io::{self, Write};

use crate::lists::entries;
use crate::{FormatError, Input};

/// How a new file begins.
pub const HEADING: &str = "\
# Judgements for `failfirst rank --by icp`. Tabs separate the fields.
#   cluster NAME TEST   puts a test in a cluster
#   prefer A N B        says that A's cluster is N times as likely to reveal a fault as B's:
#                       1 equally, 3 moderately, 5 strongly, 7 very strongly, 9 extremely
";

/// One line of the file.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// A test is in a cluster.
    Member {
        /// The cluster's name.
        cluster: String,
        /// The test's id.
        test: String,
    },
    /// One test, with its cluster, is preferred to another.
    Preference {
        /// The id of the preferred one.
        first: String,
        /// How strongly, from 1/9 to 9.
        strength: f64,
        /// The id of the other.
        second: String,
    },
}

/// A strength on Saaty's scale, such as `5` or `1/3`.
pub fn read_strength(text: &str) -> Option<f64> {
    let (number, invert) =
        text.trim().strip_prefix("1/").map_or((text.trim(), false), |number| (number, true));
    let number = number
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|number: &f64| (0.11..=9.0).contains(number))?;
    Some(if invert { number.recip() } else { number })
}

/// Reads the entries in order.
pub fn read(input: Input) -> Result<Vec<Entry>, FormatError> {
    let file = input.name().to_owned();
    let entry = |(line, kind, rest): (u64, &str, Option<&str>)| {
        let fields: Vec<&str> = rest.unwrap_or_default().split('\t').map(str::trim).collect();
        let problem =
            |problem: &str, help: &str| FormatError::new(&file, problem).at(line).help(help);
        match (kind.to_lowercase().as_str(), &fields[..]) {
            ("cluster", &[cluster, test]) => {
                Ok(Entry::Member { cluster: cluster.into(), test: test.into() })
            }
            ("prefer", &[first, strength, second]) => {
                let strength = read_strength(strength).ok_or_else(|| {
                    problem(&format!("`{strength}` is not a strength"), "write 1, 3, 5, 7 or 9")
                })?;
                Ok(Entry::Preference { first: first.into(), strength, second: second.into() })
            }
            _ => Err(problem(
                "this is not a judgement",
                "write `prefer A N B` or `cluster NAME TEST`, with tabs between the fields",
            )),
        }
    };
    entries(&input.into_text()?)
        .filter(|(_, first, _)| !first.starts_with('#'))
        .map(entry)
        .collect()
}

/// Writes one entry.
pub fn write(mut out: impl Write, entry: &Entry) -> io::Result<()> {
    match entry {
        Entry::Member { cluster, test } => writeln!(out, "cluster\t{cluster}\t{test}"),
        Entry::Preference { first, strength, second } => {
            writeln!(out, "prefer\t{first}\t{strength}\t{second}")
        }
    }
}
