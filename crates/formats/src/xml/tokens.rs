//! Splits XML into batches of tags and text.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::limits::Limit;
use crate::text::Text;
use crate::{FormatError, has_byte};

/// A batch ends when its text or its tokens reach these numbers.
const BATCH_BYTES: usize = 256 * 1024;
const BATCH_TOKENS: usize = 8 * 1024;

pub(super) enum Token {
    /// With its range of [`Batch::parts`], and what is wrong with its attributes.
    Open(Range<u32>, Option<Box<FormatError>>),
    Text([u32; 2]),
    Close,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) tokens: Vec<Token>,
    /// The start and end of names and values in the text.
    pub(super) parts: Vec<[u32; 2]>,
    text: String,
}

impl Batch {
    #[inline]
    pub(super) fn part(&self, [start, end]: [u32; 2]) -> &str {
        &self.text[start as usize..end as usize]
    }

    fn add(&mut self, text: &str) -> [u32; 2] {
        self.text.push_str(text);
        [self.text.len() - text.len(), self.text.len()].map(|bound| bound as u32)
    }

    /// The tag is copied whole, so that only values with escapes need a copy of their own.
    #[inline]
    fn add_parts(&mut self, tag: &BytesStart<'_>) -> Result<(), FormatError> {
        let [start, _] = self.add(tag);
        let within = |part: &str| {
            let offset = start + (part.as_ptr().addr() - tag.as_ptr().addr()) as u32;
            [offset, offset + part.len() as u32]
        };
        self.parts.push(within(tag.local_name().into_inner()));
        let is_plain = !has_byte(tag, |byte| byte == b'&' || byte < b' ');
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(broken)?;
            let value =
                match (!is_plain).then(|| attribute.normalized_value(XmlVersion::Implicit1_0)) {
                    Some(Ok(Cow::Owned(unescaped))) => self.add(&unescaped),
                    // A stray `&` in a name is the writer's fault, and still names the test.
                    _ => within(&attribute.value),
                };
            self.parts.extend([within(attribute.key.0), value]);
        }
        Ok(())
    }
}

fn broken(problem: impl std::fmt::Display) -> FormatError {
    FormatError::here(format!("the XML is broken or cut off: {problem}"))
        .help("the tool may have been stopped while it wrote the file; run it again")
}

pub(super) struct Tokenizer<'a> {
    reader: Reader<&'a mut Text>,
    text_in: &'a [&'a str],
    /// For each open element, whether its text is wanted.
    open: Vec<bool>,
    buffer: Vec<u8>,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(text: &'a mut Text, text_in: &'a [&'a str]) -> Self {
        Self { reader: Reader::from_reader(text), text_in, open: Vec::new(), buffer: Vec::new() }
    }

    /// Replaces the content of the batch. Returns whether more may follow.
    pub(super) fn fill(&mut self, batch: &mut Batch) -> Result<bool, FormatError> {
        batch.tokens.clear();
        batch.parts.clear();
        batch.text.clear();
        while batch.text.len() < BATCH_BYTES && batch.tokens.len() < BATCH_TOKENS {
            if !self.add_next(batch).map_err(|error| self.reader.get_ref().locate(error))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn add_next(&mut self, batch: &mut Batch) -> Result<bool, FormatError> {
        let Self { reader, text_in, open, buffer } = self;
        if open.last() == Some(&true) {
            let text = Token::Text(batch.add(&pass_text(reader.get_mut(), Some(buffer))?));
            batch.tokens.push(text);
        } else if !reader.get_mut().reaches_tag() {
            pass_text(reader.get_mut(), None)?;
        }
        buffer.clear();
        let event = reader.read_event_into(buffer).map_err(|error| match error {
            quick_xml::Error::Io(error) => FormatError::from(&*error),
            error => broken(error),
        })?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                let first = batch.parts.len();
                let fault =
                    batch.add_parts(tag).err().map(|fault| reader.get_ref().locate(fault).into());
                batch.tokens.push(Token::Open(first as u32..batch.parts.len() as u32, fault));
                if matches!(event, Event::Empty(_)) {
                    batch.tokens.push(Token::Close);
                } else {
                    open.push(text_in.contains(&batch.part(batch.parts[first])));
                    Limit::Depth.check(open.len())?;
                }
            }
            Event::End(_) => batch.tokens.extend(open.pop().map(|_| Token::Close)),
            Event::DocType(types) if types.contains("<!ENTITY") => {
                return Err(FormatError::here(
                    "the XML declares entities, which are never expanded",
                )
                .help("remove the DOCTYPE, and write out what they stand for"));
            }
            Event::Eof if open.is_empty() => return Ok(false),
            Event::Eof => return Err(broken("it ends inside an element")),
            _ => {}
        }
        Ok(true)
    }
}

/// Moves to the next tag. The parser would hold all text, and captured output can be most of a file.
#[inline]
fn pass_text(text: &mut Text, mut buffer: Option<&mut Vec<u8>>) -> Result<String, FormatError> {
    let mut content = String::new();
    let mut pass = |text: &mut Text, mark: &[u8]| {
        buffer.iter_mut().for_each(|buffer| buffer.clear());
        text.pass_until(mark, buffer.as_deref_mut())?;
        if let Some(passed) = &buffer {
            let passed = str::from_utf8(passed).map_err(broken)?;
            let unescaped = (mark == b"<").then(|| quick_xml::escape::unescape(passed).ok());
            content.push_str(unescaped.flatten().as_deref().unwrap_or(passed));
            Limit::ItemBytes.check(content.len())?;
        }
        Ok::<(), FormatError>(())
    };
    pass(text, b"<")?;
    while text.take_prefix(b"<![CDATA[")? {
        pass(text, b"]]>")?;
        text.take_prefix(b"]]>")?;
        pass(text, b"<")?;
    }
    Ok(content)
}
