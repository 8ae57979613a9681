//! LCOV, versions 1 and 2. A test's name lasts until the next one.

use super::{Coverage, Place, ran};
use crate::FormatError;
use crate::text::Text;

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    let (mut test, mut place) = (None, None::<Place>);
    let mut function = String::new();
    text.for_each_line(|line| {
        // Nearly every line is one of these.
        if let (Some(fields), Some(place)) = (line.strip_prefix("DA:"), place) {
            if let Some(number) = line_that_ran(fields) {
                coverage.hit_line(place, number);
            }
            return Ok(());
        }
        let line = line.trim_ascii();
        let colon = line.bytes().position(|byte| byte == b':');
        let (record, fields) =
            colon.map_or((line, ""), |colon| (&line[..colon], &line[colon + 1..]));
        match (record, place) {
            ("BRDA", Some(place)) => {
                let comma = fields.bytes().rposition(|byte| byte == b',');
                if let Some(comma) = comma.filter(|&comma| ran(&fields[comma + 1..])) {
                    coverage.hit_detail(place, &fields[..comma]);
                }
            }
            ("FNDA" | "FNA", Some(place)) => {
                let mut fields = fields.splitn(if record == "FNA" { 3 } else { 2 }, ',');
                if let Some((_, name)) = fields
                    .nth((record == "FNA").into())
                    .filter(|count| ran(count))
                    .zip(fields.next())
                {
                    function.clear();
                    function.extend([name, "()"]);
                    coverage.hit_detail(place, &function);
                }
            }
            ("DA", Some(place)) => line_that_ran(fields)
                .into_iter()
                .for_each(|number| coverage.hit_line(place, number)),
            ("DA", None) => {
                return Err(FormatError::here("this line count belongs to no source file").help(
                    "a record starts with SF:PATH; the file may have been cut or joined badly",
                ));
            }
            ("SF" | "KF", _) => {
                let file = coverage.file(fields);
                place = Some(coverage.place(test, file));
            }
            // `,diff` marks data that lcov has carried over an edit.
            ("TN", _) => test = coverage.test(fields.trim_end_matches(",diff")),
            ("end_of_record", _) => place = None,
            _ => {}
        }
        Ok(())
    })?;
    if place.is_some() {
        coverage.doubt = Some("it ends inside a record, so it may be cut off");
    }
    Ok(())
}

/// From `line,count` and perhaps a checksum.
#[inline]
fn line_that_ran(fields: &str) -> Option<u32> {
    let comma = fields.bytes().position(|byte| byte == b',')?;
    let rest = &fields[comma + 1..];
    let count = &rest[..rest.bytes().position(|byte| byte == b',').unwrap_or(rest.len())];
    ran(count).then(|| fields[..comma].trim_ascii().parse().ok())?
}
