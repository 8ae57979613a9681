//! Readers and writers of the files that users have. A file is known by its content, may be
//! gzipped, and is read whole or not at all.
//!
//! ```
//! use failfirst_formats::{Input, results};
//!
//! let xml = r#"<testsuite><testcase classname="Cart" name="adds"><failure/></testcase></testsuite>"#;
//! let report = results::read(Input::new("report.xml", xml.as_bytes())?)?;
//! assert_eq!(report.catalog.id(report.results[0].test), "Cart::adds");
//! assert!(report.results[0].failed());
//! # Ok::<(), failfirst_formats::FormatError>(())
//! ```

/// The formats of one kind of report, with the names that `inspect` gives them.
macro_rules! formats {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// The formats that are read.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Format {
            $(#[doc = $meaning] $variant,)*
        }

        impl Format {
            /// Its short name.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

mod batch;
mod commands;
pub mod coverage;
mod error;
mod export;
mod history;
mod input;
mod json;
pub mod judgements;
mod kind;
mod limits;
mod lists;
mod matrices;
mod matrix;
pub mod model;
pub mod mutation;
mod number;
mod ratings;
pub mod results;
pub mod sheet;
mod sources;
mod table;
mod text;
mod words;
mod xml;

pub use batch::{Batch, Recording, group_into_runs};
pub use commands::{read_commands, read_compiled_files};
pub use error::FormatError;
pub use export::HistoryWriter;
pub use history::{OrderWriter, read_changes, read_history};
pub use input::Input;
pub use kind::Kind;
pub use limits::{lift_limits, limits_are_lifted};
pub use lists::{read_list, read_order, read_texts, read_values};
pub use matrices::{Matrices, Named};
pub use matrix::{read_matrix, write_matrix};
pub use ratings::read_ratings;
pub use sources::Sources;

/// Unlike `any`, which stops early, this is vectorised; and so is the end, by overlapping blocks.
#[inline]
fn has_byte(text: &str, is_wanted: impl Fn(u8) -> bool) -> bool {
    let has = |bytes: &[u8]| bytes.iter().fold(false, |found, &byte| found | is_wanted(byte));
    match text.as_bytes().last_chunk::<16>() {
        Some(last) => {
            text.as_bytes().as_chunks::<16>().0.iter().chain([last]).any(|block| has(block))
        }
        None => has(text.as_bytes()),
    }
}

/// An id on one line, so that it can be listed one a line: control characters become escapes.
fn one_line(id: &str) -> std::borrow::Cow<'_, str> {
    if !has_byte(id, |byte| byte.is_ascii_control()) {
        return id.into();
    }
    let escape = |letter: char| {
        if letter.is_ascii_control() {
            letter.escape_default().collect()
        } else {
            String::from(letter)
        }
    };
    id.chars().map(escape).collect::<String>().into()
}
