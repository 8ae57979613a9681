//! CTest's tests as shell lines.

use std::collections::BTreeSet;

use failfirst_runners::CtestTest;

use super::{Test, quoted};

/// A test with no others than these is run directly, which is ten times as quick as through `ctest`.
const PLAIN_PROPERTIES: [&str; 7] =
    ["WORKING_DIRECTORY", "ENVIRONMENT", "LABELS", "TIMEOUT", "COST", "PROCESSORS", "RUN_SERIAL"];

fn line(test: &CtestTest, all: &[CtestTest], ctest: &str) -> String {
    if test.property_names().all(|name| PLAIN_PROPERTIES.contains(&name))
        && !test.command.is_empty()
    {
        let folder =
            test.value("WORKING_DIRECTORY").and_then(|folder| folder.as_str()).unwrap_or(".");
        let variables = test
            .list("ENVIRONMENT")
            .flat_map(|variable| ["export ".into(), quoted(variable), " && ".into()]);
        let words: Vec<String> = test.command.iter().map(|word| quoted(word)).collect();
        return format!(
            "cd {} && {}exec {}",
            quoted(folder),
            variables.collect::<String>(),
            words.join(" ")
        );
    }
    let (mut needed, mut open) = (BTreeSet::new(), vec![&*test.name]);
    while let Some(name) = open.pop() {
        if needed.insert(regex_lite::escape(name)) {
            open.extend(
                all.iter()
                    .filter(|other| other.name == name)
                    .flat_map(|other| other.list("DEPENDS")),
            );
        }
    }
    format!(
        "{ctest} --quiet -R {}",
        quoted(&format!("^({})$", needed.into_iter().collect::<Vec<_>>().join("|")))
    )
}

/// `ctest` is the command that listed them. It runs their fixtures itself.
pub(super) fn tests(all: &[CtestTest], ctest: &str) -> Vec<Test> {
    let is_run = |test: &&CtestTest| {
        !test.is_fixture() && test.value("DISABLED").is_none_or(|value| value == false)
    };
    all.iter()
        .filter(is_run)
        .map(|test| Test { id: test.name.clone(), line: line(test, all, ctest) })
        .collect()
}
