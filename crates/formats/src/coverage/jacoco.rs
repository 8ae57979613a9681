//! JaCoCo's XML. A file is named by its package, with no source root.

use super::{Coverage, Place, within};
use crate::FormatError;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

struct Jacoco<'a> {
    coverage: &'a mut Coverage,
    package: String,
}

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    xml::walk(text, &mut Jacoco { coverage, package: String::new() })
}

impl Visitor for Jacoco<'_> {
    type Open = Option<Place>;

    fn enter(
        &mut self,
        tag: Tag<'_>,
        parent: Option<Self::Open>,
    ) -> Result<Self::Open, FormatError> {
        match (tag.name(), parent.flatten()) {
            ("package", _) => self.package = tag.attributes(["name"])?[0].to_string(),
            ("sourcefile", _) => {
                let [name] = tag.attributes(["name"])?;
                return Ok(Some(self.coverage.place_in(&within(&self.package, name))));
            }
            ("line", Some(place)) => {
                let [line, hits] = tag.attributes(["nr", "ci"])?;
                self.coverage.hit_written_line(place, line, hits);
            }
            _ => {}
        }
        Ok(None)
    }
}
