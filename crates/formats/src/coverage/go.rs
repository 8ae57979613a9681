//! Go's profiles: lines of `import/path.go:line.column,line.column statements count`.

use super::{Coverage, ran};
use crate::FormatError;
use crate::text::Text;

pub(super) fn read(text: &mut Text, coverage: &mut Coverage) -> Result<(), FormatError> {
    text.for_each_line(|line| {
        let line = line.trim();
        if line.is_empty() || line.starts_with("mode: ") || line.starts_with('#') {
            return Ok(());
        }
        let (path, [first, last], count) = block(line).ok_or_else(|| {
            FormatError::here("this is not a block of a Go profile")
                .help("the file may be cut off; run the tests again")
        })?;
        let place = coverage.place_in(path);
        if ran(count) {
            coverage.hit_lines(place, first..last.saturating_add(1))?;
        }
        Ok(())
    })
}

fn block(line: &str) -> Option<(&str, [u32; 2], &str)> {
    let (path, numbers) = line.rsplit_once(':')?;
    let mut numbers = numbers.split(['.', ',', ' ']);
    let (first, last) = (numbers.next()?.parse().ok()?, numbers.nth(1)?.parse().ok()?);
    Some((path, [first, last], numbers.nth(2)?))
}
