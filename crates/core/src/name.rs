//! What names a test, and the parts of an id.

use serde::{Deserialize, Serialize};

/// Who spelled a test's id, which decides how [other spellings](crate::identity) join it.
///
/// Stores keep the position of each variant, so new ones go last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A report, a history or a list.
    #[default]
    File,
    /// pytest itself.
    Pytest {
        /// How many leading bytes of the id lead from the project's root to pytest's `rootdir`.
        rootdir_len: u32,
    },
    /// `cargo test` or nextest: the binary's id, a space, and the test's name.
    Cargo,
    /// A report of .NET, with the class, a dot and the method, as `dotnet test` takes it.
    Dotted {
        /// How many leading bytes of the id are the class.
        class_len: u32,
    },
    /// A coverage or mutation tool, whose name for a test may lack parts of the id.
    Loose,
    /// Another runner, which has one spelling.
    Runner,
}

impl Origin {
    /// Whether the id is the one that the test's runner accepts.
    pub fn is_runners(self) -> bool {
        !matches!(self, Self::File | Self::Loose)
    }
}

/// All that names a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestName<'a> {
    /// The full id.
    pub id: &'a str,
    /// The source file, where the id does not begin with it.
    pub file: Option<&'a str>,
    /// Who spelled the id.
    pub origin: Origin,
}

impl<'a> TestName<'a> {
    /// A name of which only the id is known.
    pub fn new(id: &'a str) -> Self {
        Self { id, file: None, origin: Origin::File }
    }

    /// A name as a coverage or mutation tool gives it.
    pub fn loose(id: &'a str) -> Self {
        Self { id, file: None, origin: Origin::Loose }
    }

    /// The file or class that holds the test; the id itself where a whole class counts as a test.
    pub fn home(&self) -> &'a str {
        self.file.unwrap_or_else(|| self.split().0)
    }

    /// The part of the id that tells the test from the others in its home, without parameters.
    pub fn title(&self) -> &'a str {
        let title = self.split().1;
        title.split_once('[').map_or(title, |(plain, _)| plain)
    }

    pub(crate) fn split(&self) -> (&'a str, &'a str) {
        let id = self.id;
        match self.origin {
            Origin::Cargo => return id.split_once(' ').unwrap_or((id, "")),
            Origin::Dotted { class_len } => {
                let (class, method) = id.split_at_checked(class_len as usize).unwrap_or((id, ""));
                return (class, method.trim_prefix('.'));
            }
            _ => {}
        }
        let explicit = id.match_indices(':').find(|&(at, _)| id[at..].starts_with("::"));
        explicit
            .map(|(at, _)| (&id[..at], &id[at + 2..]))
            .or_else(|| id.split_once('#'))
            .or_else(|| split_dotted_method(id))
            .unwrap_or((id, ""))
    }
}

/// Splits `org.shop.CartTest.addsItem`, but neither `org.shop.CartTest` nor `shop/CartTest.java`.
fn split_dotted_method(id: &str) -> Option<(&str, &str)> {
    let (class, method) = id.rsplit_once('.')?;
    let is_method = !id.contains('/')
        && class.rsplit('.').next()?.starts_with(char::is_uppercase)
        && method.starts_with(char::is_lowercase)
        && !crate::forecast::is_source_file(id);
    is_method.then_some((class, method))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_is_the_file_or_class_in_every_spelling() {
        for (id, home, title) in [
            ("tests/test_a.py::TestK::test_b[p::q]", "tests/test_a.py", "TestK::test_b"),
            ("org.shop.CartTest#adds", "org.shop.CartTest", "adds"),
            ("org.shop.CartTest.adds", "org.shop.CartTest", "adds"),
            ("org.shop.CartTest", "org.shop.CartTest", ""),
            ("CartTest.java", "CartTest.java", ""),
            ("org/shop/CartTest.java", "org/shop/CartTest.java", ""),
            ("1193", "1193", ""),
        ] {
            let name = TestName::new(id);
            assert_eq!((name.home(), name.title()), (home, title), "{id}");
        }
    }
}
