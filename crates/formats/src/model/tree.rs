//! An XML file as a tree, since the parts of a model refer to one another.

use quick_xml::events::Event;
use roxmltree::{Document, Node};

use super::LineStarts;
use crate::FormatError;
use crate::limits::Limit;

pub(super) struct Tree<'a> {
    pub(super) document: Document<'a>,
    starts: LineStarts,
    /// The white space before the first tag, which the parser does not allow.
    skipped: usize,
}

impl<'a> Tree<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, FormatError> {
        let (starts, skipped) = (LineStarts::new(text), text.len() - text.trim_start().len());
        check_depth(text)
            .map_err(|(limit, offset)| FormatError::from(limit).at(starts.line(offset)))?;
        let document = Document::parse(text.trim_start());
        let broken = |error: roxmltree::Error| {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at ").map_or(&*cause, |(cause, _)| cause);
            FormatError::here(format!("the XML is broken: {cause}"))
                .at(starts.line(skipped) + u64::from(error.pos().row) - 1)
        };
        Ok(Self { document: document.map_err(broken)?, starts, skipped })
    }

    pub(super) fn line(&self, node: Node<'_, '_>) -> u64 {
        self.starts.line(self.skipped + node.range().start)
    }

    pub(super) fn error(&self, node: Node<'_, '_>, problem: impl std::fmt::Display) -> FormatError {
        FormatError::here(problem).at(self.line(node))
    }
}

/// The parser and the readers recurse.
fn check_depth(text: &str) -> Result<(), (Limit, usize)> {
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(text), 0_usize);
    reader.config_mut().check_end_names = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
        Limit::Depth.check(depth).map_err(|limit| (limit, reader.buffer_position() as usize))?;
    }
}

pub(super) fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub(super) fn children<'a, 'b>(
    node: Node<'a, 'b>,
    name: &'a str,
) -> impl Iterator<Item = Node<'a, 'b>> + Clone {
    node.children().filter(move |&child| tag(child) == name)
}

/// The value of an attribute that has no namespace, or nothing.
pub(super) fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.attributes()
        .find(|attribute| attribute.name() == name && attribute.namespace().is_none())
        .map_or("", |attribute| attribute.value())
}

/// The text directly in an element.
pub(super) fn text(node: Node<'_, '_>) -> String {
    node.children().filter(Node::is_text).filter_map(|part| part.text()).collect()
}
