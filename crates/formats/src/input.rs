//! Opens a file, and turns its bytes into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::Event;

use crate::limits::Gunzip;
use crate::text::Text;
use crate::{FormatError, Kind};

/// How much of a file decides its kind and, from its first letter beyond ASCII, its encoding.
const SAMPLE_BYTES: usize = 64 * 1024;

/// An open file, past any compression.
pub struct Input {
    name: String,
    kind: Kind,
    sample: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Input {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        let name = path.display().to_string();
        Self::new(&name, File::open(path).map_err(|error| FormatError::from(error).of(&name))?)
    }

    /// Starts on bytes that messages will call `name`.
    pub fn new(name: &str, bytes: impl Read + Send + 'static) -> Result<Self, FormatError> {
        let start = || {
            let mut bytes = BufReader::new(bytes);
            let gzipped = bytes.fill_buf()?.starts_with(&[0x1f, 0x8b]);
            let mut rest: Box<dyn Read + Send> =
                if gzipped { Box::new(Gunzip::new(bytes)) } else { Box::new(bytes) };
            let mut sample = Vec::new();
            rest.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
            Ok(Self { name: name.into(), kind: Kind::of(&sample), sample, rest })
        };
        start().map_err(|error: io::Error| FormatError::from(error).of(name))
    }

    /// The name for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the file holds.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// How the file begins, as text.
    pub(crate) fn sample(&self) -> Cow<'_, str> {
        self.encoding().decode(&self.sample).0
    }

    /// Says why the file is no report or history.
    pub fn not_results(&self) -> FormatError {
        let formats = "give a report of results (JUnit XML, TRX, NUnit, xUnit.net, TAP, `go test -json`, CTRF), coverage or mutants; a sheet of tests; or a CSV history with the columns run, test, outcome and duration";
        let unfinished =
            "the runner may have been stopped before it wrote the report; run the tests again";
        let (problem, help) = match &self.kind {
            Kind::Empty => ("the file is empty".into(), unfinished),
            Kind::BrokenXml => ("the XML breaks off before its first element".into(), unfinished),
            Kind::Matrix => (
                "this is not a test report or a history".into(),
                "if it is a matrix, pass it as --coverage or as --faults",
            ),
            Kind::OtherXml(root) => {
                (format!("this XML starts with <{root}>, as no known report does"), formats)
            }
            Kind::OtherJson => ("this JSON has the keys of no known report".into(), formats),
            kind => match kind.content() {
                Some(content) => (format!("this holds {content}"), "give test results here"),
                None => ("this is neither a test report nor a history".into(), formats),
            },
        };
        FormatError::new(&self.name, problem).at(1).help(help)
    }

    /// The whole file as text.
    pub fn into_text(mut self) -> Result<String, FormatError> {
        self.rest
            .read_to_end(&mut self.sample)
            .map_err(|error| FormatError::from(error).of(&self.name))?;
        let text = likely_encoding(&self.sample, true).decode(&self.sample).0;
        if text.contains('\0') {
            return Err(FormatError::new(&self.name, "this is not a text file")
                .help("save it as CSV or plain text"));
        }
        let Cow::Borrowed(unchanged) = text else { return Ok(text.into_owned()) };
        // A history may be gigabytes, and need not be held twice.
        self.sample.drain(..self.sample.len() - unchanged.len());
        String::from_utf8(self.sample).map_err(|error| FormatError::new(&self.name, error))
    }

    /// The file's own bytes.
    pub(crate) fn into_bytes(self) -> impl Read + Send {
        Cursor::new(self.sample).chain(self.rest)
    }

    /// The file as UTF-8, for when it may be too large to hold.
    pub(crate) fn into_stream(self) -> Text {
        let (name, encoding) = (self.name.clone(), self.encoding());
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding))
            .bom_override(true)
            .build_with_buffer(self.into_bytes(), vec![0; SAMPLE_BYTES]);
        Text::new(name, Box::new(decoded.expect("the buffer holds more than one letter")))
    }

    /// What XML declares, or other text seems to be in. A byte-order mark outranks either.
    fn encoding(&self) -> &'static Encoding {
        match quick_xml::Reader::from_reader(self.sample.trim_ascii_start()).read_event() {
            // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            Ok(Event::Decl(declaration)) => {
                declaration.encoder().map_or(UTF_8, Encoding::output_encoding)
            }
            Ok(Event::Start(_)) => UTF_8,
            _ => likely_encoding(&self.sample, self.sample.len() < SAMPLE_BYTES),
        }
    }
}

fn likely_encoding(bytes: &[u8], is_whole: bool) -> &'static Encoding {
    let beyond_ascii = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(2)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(
        &beyond_ascii[..beyond_ascii.len().min(SAMPLE_BYTES)],
        is_whole && beyond_ascii.len() <= SAMPLE_BYTES,
    );
    detector.guess(None, Utf8Detection::Allow)
}
