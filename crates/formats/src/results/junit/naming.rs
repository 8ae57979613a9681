//! Gives a case the id that its runner accepts, as far as the report reveals it.

use failfirst_core::forecast::is_source_file;
use failfirst_core::{Catalog, Origin, TestId, TestName};

use crate::one_line;
use crate::results::cases::SuiteName;

/// The writers that need more than the common rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Generic,
    Pytest,
    Nextest,
    Playwright,
    /// Jest, Mocha and Vitest, which write each test once, whatever its retries and its name.
    JavaScript,
}

impl Dialect {
    /// Recognises a writer by the name that it gives the root or a suite.
    pub(super) fn of_suite(name: &str, root_has_id: bool) -> Self {
        match name {
            "pytest" | "pytest tests" => Self::Pytest,
            "nextest-run" => Self::Nextest,
            "jest tests" | "Mocha Tests" | "vitest tests" => Self::JavaScript,
            "" if root_has_id => Self::Playwright,
            _ => Self::Generic,
        }
    }
}

/// The attributes that name a case.
pub(super) struct Naming<'a> {
    pub(super) class: &'a str,
    pub(super) name: &'a str,
    pub(super) file: &'a str,
    pub(super) suite: &'a SuiteName,
}

/// Spells ids, remembering what the cases of one class have in common.
#[derive(Debug, Default)]
pub(super) struct Namer {
    id: String,
    /// The class and file of the previous pytest case, and the length of what they put in `id`.
    scope: (String, String, usize),
}

impl Namer {
    /// Adds the case's test to the catalog, even if it is there. `None` for a case that stands for a
    /// file that could not be loaded.
    pub(super) fn push(
        &mut self,
        dialect: Dialect,
        case: &Naming<'_>,
        catalog: &mut Catalog,
    ) -> Option<TestId> {
        let Self { id, scope } = self;
        let (mut file, mut origin) = (None, Origin::File);
        match dialect {
            Dialect::Pytest if case.class.is_empty() => return None,
            Dialect::Pytest => {
                if scope.0 != case.class || scope.1 != case.file {
                    *id = pytest_scope(case);
                    *scope = (case.class.into(), case.file.into(), id.len());
                }
                id.truncate(scope.2);
                id.push_str(case.name);
            }
            Dialect::Nextest => {
                *id = [case.class, " ", case.name].concat();
                origin = Origin::Cargo;
            }
            _ if case.class == "Test suite failed to run" => return None,
            _ => {
                id.clear();
                common_id(dialect, case, id);
                let names = [case.file, &case.suite.file, &case.suite.name];
                file = names.into_iter().find(|name| is_source_file(name));
            }
        }
        let file = file.map(|file| file.trim_start_matches("./").replace('\\', "/"));
        Some(catalog.push(TestName { id: &one_line(id.trim()), file: file.as_deref(), origin }))
    }
}

fn common_id(dialect: Dialect, case: &Naming<'_>, id: &mut String) {
    let class = if case.class.is_empty() { &case.suite.name } else { case.class };
    // Mocha writes the full title as the name, and its last part as the class.
    let name_is_full =
        class == case.name || dialect == Dialect::JavaScript && case.name.ends_with(class);
    match (class, case.name) {
        ("", "") => id.push_str("(unnamed)"),
        (only, "") | ("", only) => id.push_str(only),
        (_, name) if name_is_full => id.push_str(name),
        (class, name) => id.extend([class, "::", name]),
    }
    // Playwright runs one test in several browsers, and writes the browser as the host.
    if dialect == Dialect::Playwright && !case.suite.host.is_empty() {
        id.extend([" [", &case.suite.host, "]"]);
    }
}

/// Turns `tests.test_a.TestK` into `tests/test_a.py::TestK::`.
///
/// Unless the report names the file, this goes by convention. A wrong guess has the same report
/// spelling as the true id, so the first real run corrects it.
fn pytest_scope(case: &Naming<'_>) -> String {
    let file = case.file.replace('\\', "/");
    let module = file.trim_suffix(".py").replace('/', ".");
    // The file is where the function is written, which for an inherited test is another one.
    let is_whole =
        |classes: &&str| !file.is_empty() && (classes.is_empty() || classes.starts_with('.'));
    if let Some(classes) = case.class.strip_prefix(&module).filter(is_whole) {
        return format!("{file}{}::", classes.replace('.', "::"));
    }
    let mut module = case.class;
    while let Some((outer, _)) =
        module.rsplit_once('.').filter(|(_, last)| last.starts_with(char::is_uppercase))
    {
        module = outer;
    }
    format!("{}.py{}::", module.replace('.', "/"), case.class[module.len()..].replace('.', "::"))
}
