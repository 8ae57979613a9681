//! Reports and pictures, as HTML, Markdown and SVG that need nothing else to be shown.
//!
//! ```
//! use failfirst_report::{Block, Page};
//!
//! let page = Page { title: "Nightly".into(), blocks: vec![Block::Text("<b> failed".into())] };
//! let mut html = Vec::new();
//! page.write_html(&mut html)?;
//! assert!(String::from_utf8_lossy(&html).contains("&lt;b&gt; failed"));
//! assert!(page.markdown().contains("Nightly"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod diagram;
mod page;
mod plot;

pub use diagram::{Highlight, TooLarge, draw};
pub use page::{Block, Page, Tests, numeric_columns};
pub use plot::{Axis, Figure};

/// Text that stays text in XML and HTML, without the characters that XML forbids.
fn escaped(text: &str) -> String {
    let is_allowed = |&letter: &char| {
        letter == '\t' || !letter.is_control() && !matches!(letter, '\u{fffe}' | '\u{ffff}')
    };
    quick_xml::escape::escape(text.chars().filter(is_allowed).collect::<String>()).into()
}
