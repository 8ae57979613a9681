//! The flags that say how to read a sheet.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use failfirst_formats::sheet::{RateUnit, Settings, TimeUnit};
use serde::de::DeserializeOwned;

use crate::project::Project;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct SheetArgs {
    /// The worksheet that has the tests, if several do
    #[arg(long, value_name = "NAME", help_heading = "Sheets")]
    worksheet: Option<String>,
    /// The unit of a sheet's times, where neither heading nor cell has one [default: seconds]
    #[arg(long, value_name = "UNIT", help_heading = "Sheets", value_parser = one_of::<TimeUnit>(&["milliseconds", "seconds", "minutes", "hours"]))]
    time_unit: Option<TimeUnit>,
    /// The unit of a sheet's failure rates that have no % sign
    #[arg(long, value_name = "UNIT", help_heading = "Sheets", value_parser = one_of::<RateUnit>(&["percent", "fraction"]))]
    rate_unit: Option<RateUnit>,
}

/// Reads a flag as the settings file does.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    words: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(words).try_map(|word| toml::Value::String(word).try_into())
}

impl SheetArgs {
    pub(crate) fn settings(&self, project: &Project) -> Settings {
        let file = project.settings.sheet.clone();
        Settings {
            worksheet: self.worksheet.clone().or(file.worksheet),
            time_unit: self.time_unit.or(file.time_unit),
            rate_unit: self.rate_unit.or(file.rate_unit),
            columns: file.columns,
        }
    }
}
