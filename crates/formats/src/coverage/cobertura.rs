//! Cobertura's XML, which most tools can write. Only the lines of a class count: those of its
//! methods repeat them.

use super::{Coverage, Place, within};
use crate::FormatError;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

struct Cobertura<'a> {
    coverage: &'a mut Coverage,
    roots: Vec<String>,
}

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    xml::walk(text, &mut Cobertura { coverage, roots: Vec::new() })
}

impl Visitor for Cobertura<'_> {
    type Open = Option<Place>;
    const TEXT_IN: &'static [&'static str] = &["source"];

    fn enter(
        &mut self,
        tag: Tag<'_>,
        parent: Option<Self::Open>,
    ) -> Result<Self::Open, FormatError> {
        match (tag.name(), parent.flatten()) {
            ("class", _) => {
                let [path] = tag.attributes(["filename"])?;
                // Of several roots, only the project's files can tell which is meant.
                let root = if let [only] = &self.roots[..] { only } else { "" };
                return Ok(Some(self.coverage.place_in(&within(root, path))));
            }
            ("lines", class) => return Ok(class),
            ("line", Some(place)) => {
                let [line, hits] = tag.attributes(["number", "hits"])?;
                self.coverage.hit_written_line(place, line, hits);
            }
            _ => {}
        }
        Ok(None)
    }

    fn text(&mut self, _: Option<Place>, root: &str) {
        self.roots.push(root.trim().into());
    }
}
