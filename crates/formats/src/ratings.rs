//! Experts' ratings of sample values: CSV with `variable,value,term`.

use crate::history::ambiguous_comma;
use crate::number::Numbers;
use crate::table::Table;
use crate::{FormatError, Input};

/// Reads each rating as the variable, the value and the term, with names in lower case.
pub fn read_ratings(input: Input) -> Result<Vec<(String, f64, String)>, FormatError> {
    let file = input.name().to_owned();
    let text = input.into_text()?;
    let missing = || {
        FormatError::new(&file, "there is no header with `variable`, `value` and `term`")
            .at(1)
            .help("write a row for each rating, such as time,45,high")
    };
    let mut table =
        Table::find(&file, &text, &["variable", "value", "term"]).ok_or_else(missing)?;
    let (variable, value, term) =
        (table.column("variable")?, table.column("value")?, table.column("term")?);
    let (mut numbers, mut ratings) = (Numbers::default(), Vec::new());
    while table.advance()? {
        let cell = table.filled(value)?;
        let number = numbers.read_seconds(cell.trim_end_matches('%'));
        let number = number.ok_or_else(|| {
            table
                .error(format!("`{cell}` is not a number"))
                .help("write times in seconds, and rates in percent")
        })?;
        ratings.push((
            table.filled(variable)?.to_lowercase(),
            number,
            table.filled(term)?.to_lowercase(),
            table.line(),
        ));
    }
    let settle = |(variable, number, term, line)| {
        Ok((variable, numbers.settle(number).ok_or_else(|| ambiguous_comma(&file).at(line))?, term))
    };
    ratings.into_iter().map(settle).collect()
}
