//! Numbers and times as people and locales write them.

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// One number of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Known(f64),
    /// Like `1,234`: this many if the comma groups thousands, a thousandth of it if not.
    Ambiguous(f64),
    /// Like `1.234`: this many, unless the file marks its decimals with commas.
    Pointed(f64),
}

impl Number {
    /// Its value in one of the ways to read it.
    pub(crate) fn roughly(self) -> f64 {
        let (Self::Known(value) | Self::Ambiguous(value) | Self::Pointed(value)) = self;
        value
    }
}

/// Whether the mark between these digits could be one that groups thousands.
fn could_group(whole: &str, last: &str) -> bool {
    let are_digits = whole.bytes().chain(last.bytes()).all(|byte| byte.is_ascii_digit());
    last.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') && are_digits
}

/// The seconds of a span with units, such as `1m 30s`, `2 Min.` or `00:01:30`.
pub(crate) fn span_seconds(text: &str) -> Option<f64> {
    let text =
        text.trim().trim_end_matches('.').replace(['\u{a0}', '\u{202f}'], " ").to_lowercase();
    text.parse::<SignedDuration>().ok().map(|span| span.as_secs_f64())
}

/// Reads the numbers of one file, whose plain ones tell how to read the ambiguous ones.
#[derive(Debug, Default)]
pub(crate) struct Numbers {
    decimal_point: bool,
    decimal_comma: bool,
}

impl Numbers {
    /// `None` if the text is not a finite number.
    pub(crate) fn read(&mut self, text: &str) -> Option<Number> {
        let text = text.trim();
        let number = if let Ok(number) = text.parse() {
            self.decimal_point = self.decimal_point || text.contains('.');
            Number::Known(number)
        } else {
            self.read_with_separators(text)?
        };
        number.roughly().is_finite().then_some(number)
    }

    /// For numbers that never group thousands, so that a lone comma can only mark decimals.
    pub(crate) fn read_fraction(&mut self, text: &str) -> Option<Number> {
        match self.read(text)? {
            Number::Ambiguous(thousandths) => Some(Number::Known(thousandths / 1000.0)),
            number => Some(number),
        }
    }

    /// Like [`read`](Self::read), for a person, who may also group thousands with a point.
    pub(crate) fn read_typed(&mut self, text: &str) -> Option<Number> {
        match text.trim().split_once('.') {
            Some((whole, last)) if could_group(whole, last) => {
                text.trim().parse().ok().map(Number::Pointed)
            }
            _ => self.read(text),
        }
    }

    /// Like [`read_typed`](Self::read_typed), but also takes `35 ms`, `1m 30s` and `00:01:30`.
    pub(crate) fn read_seconds(&mut self, text: &str) -> Option<Number> {
        self.read_typed(text).or_else(|| span_seconds(text).map(Number::Known))
    }

    fn read_with_separators(&mut self, text: &str) -> Option<Number> {
        let spaces = [' ', '\u{a0}', '\u{202f}', '\''];
        let text: Cow<'_, str> =
            if text.contains(spaces) { text.replace(spaces, "").into() } else { text.into() };
        let Some((whole, last)) = text.rsplit_once(',') else {
            return text.parse().ok().map(Number::Known);
        };
        let ungrouped = || text.replace(',', "").parse().ok();
        if last.contains('.') || whole.contains(',') {
            let grouped =
                text.split(['.']).next()?.split(',').skip(1).all(|group| group.len() == 3);
            let number = ungrouped().filter(|_| grouped)?;
            self.decimal_point = true;
            return Some(Number::Known(number));
        }
        if could_group(whole, last) {
            return ungrouped().map(Number::Ambiguous);
        }
        let number = format!("{}.{last}", whole.replace('.', "")).parse().ok()?;
        self.decimal_comma = true;
        Some(Number::Known(number))
    }

    /// Whether no number so far has shown how decimals are marked.
    pub(crate) fn is_undecided(&self) -> bool {
        !self.decimal_point && !self.decimal_comma
    }

    /// The value, once the whole file has been read; `None` if nothing in it settles the comma.
    pub(crate) fn settle(&self, number: Number) -> Option<f64> {
        match (number, self.decimal_point, self.decimal_comma) {
            (Number::Pointed(value), false, true) => Some((value * 1000.0).round()),
            (Number::Known(value) | Number::Pointed(value), ..)
            | (Number::Ambiguous(value), true, false) => Some(value),
            (Number::Ambiguous(value), false, true) => Some(value / 1000.0),
            _ => None,
        }
    }
}

/// Milliseconds since 1970 of an ISO 8601 time, which is local if it has no offset. Reports write
/// 1970 for "never".
pub(crate) fn timestamp(text: &str) -> Option<i64> {
    const YEAR_MILLISECONDS: i64 = 365 * 24 * 3600 * 1000;
    let text = text.trim();
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let time = text.parse::<Timestamp>().ok().or_else(local)?;
    Some(time.as_millisecond()).filter(|&time| time > YEAR_MILLISECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(texts: &[&str]) -> Vec<Option<f64>> {
        let mut numbers = Numbers::default();
        let read: Vec<_> = texts.iter().map(|text| numbers.read_seconds(text)).collect();
        read.into_iter().map(|number| numbers.settle(number?)).collect()
    }

    #[test]
    fn separators_are_read_as_the_file_uses_them() {
        assert_eq!(column(&["1,024.12", "1,234"]), [Some(1024.12), Some(1234.0)]);
        assert_eq!(
            column(&["0,014", "1,234", "1.024,5"]),
            [Some(0.014), Some(1.234), Some(1024.5)]
        );
        assert_eq!(column(&["1.200", "2,5"]), [Some(1200.0), Some(2.5)]);
        assert_eq!(column(&["1.200", "25"]), [Some(1.2), Some(25.0)]);
        assert_eq!(column(&["1,234", "7"]), [None, Some(7.0)]);
        assert_eq!(column(&["1 200", "1,2,3", "NaN", ""]), [Some(1200.0), None, None, None]);
    }

    #[test]
    fn durations_may_have_units() {
        assert_eq!(column(&["35 ms", "1m 30s", "00:01:30"]), [Some(0.035), Some(90.0), Some(90.0)]);
    }
}
