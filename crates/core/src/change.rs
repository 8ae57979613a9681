//! What differs from the code that is known to work.

/// The changed files, relative to the project's root, with `/` between folders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    paths: Vec<String>,
    /// The names of the functions and classes that were edited, if they are known.
    pub symbols: Vec<String>,
}

impl Change {
    /// The paths, sorted and each once. A renamed file is there under both names.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The same symbols, with these paths.
    #[must_use]
    pub fn with_paths<S: Into<String>>(&self, paths: impl IntoIterator<Item = S>) -> Self {
        Self { symbols: self.symbols.clone(), ..paths.into_iter().collect() }
    }

    /// Whether no file changed, or none is known to have.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }
}

impl<S: Into<String>> FromIterator<S> for Change {
    fn from_iter<I: IntoIterator<Item = S>>(paths: I) -> Self {
        let mut paths: Vec<String> = paths.into_iter().map(Into::into).collect();
        paths.sort_unstable();
        paths.dedup();
        Self { paths, symbols: Vec::new() }
    }
}
