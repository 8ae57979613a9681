//! OpenCover's XML. Points refer by number to tests, which may be listed in a later module.

use foldhash::HashMap;

use super::{Coverage, ran};
use crate::FormatError;
use crate::text::Text;
use crate::xml::{self, Tag, Visitor};

#[derive(Default)]
struct OpenCover {
    /// With each test named by its number.
    numbered: Coverage,
    names: HashMap<String, String>,
    /// By number. Coverlet starts them afresh in each module, before they are used.
    files: HashMap<String, usize>,
    method_file: Option<usize>,
    /// The name of the current point, if it is a branch.
    branch: Option<String>,
}

/// The file and line of a point that ran.
type Point = Option<(usize, u32)>;

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    let mut reader = OpenCover::default();
    xml::walk(text, &mut reader)?;
    coverage.absorb(&reader.numbered, |number| reader.names.get(number?).map(String::as_str));
    Ok(())
}

/// `Shop.CartTests.Adds` for `System.Void Shop.CartTests::Adds(System.Int32)`.
fn test_name(signature: &str) -> String {
    let method = signature.split('(').next().unwrap_or(signature);
    method.rsplit(' ').next().unwrap_or(method).replace("::", ".").replace('/', "+")
}

impl OpenCover {
    fn hit(&mut self, test: &str, (file, line): (usize, u32)) {
        let test = self.numbered.test(test);
        let place = self.numbered.place(test, file);
        match &self.branch {
            Some(branch) => self.numbered.hit_detail(place, branch),
            None => self.numbered.hit_line(place, line),
        }
    }
}

impl Visitor for OpenCover {
    type Open = Point;

    fn enter(&mut self, tag: Tag<'_>, parent: Option<Point>) -> Result<Point, FormatError> {
        match (tag.name(), parent.flatten()) {
            ("File", _) => {
                let [number, path] = tag.attributes(["uid", "fullPath"])?;
                self.files.insert(number.into(), self.numbered.file(path));
            }
            ("Method", _) => self.method_file = None,
            ("FileRef", _) => {
                self.method_file = self.files.get(tag.attributes(["uid"])?[0]).copied();
            }
            ("TrackedMethod", _) => {
                let [number, signature] = tag.attributes(["uid", "name"])?;
                self.names.insert(number.into(), test_name(signature));
            }
            (kind @ ("SequencePoint" | "BranchPoint"), _) => {
                let [count, line, file, offset, path] =
                    tag.attributes(["vc", "sl", "fileid", "offset", "path"])?;
                self.branch = (kind == "BranchPoint").then(|| format!("{line},{offset},{path}"));
                let file = self.files.get(file).copied().or(self.method_file);
                // The compiler puts hidden code on the line 0xfeefee.
                let line = line.parse().ok().filter(|&line| line != 0xfe_efee && ran(count));
                return Ok(file.zip(line).inspect(|&point| self.hit("", point)));
            }
            ("TrackedMethodRefs", point) => return Ok(point),
            ("TrackedMethodRef", Some(point)) => self.hit(tag.attributes(["uid"])?[0], point),
            _ => {}
        }
        Ok(None)
    }
}
