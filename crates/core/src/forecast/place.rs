//! Reads the path of a file or the name of a class as folders, a stem and words.

/// Endings of source files, as opposed to the last part of a dotted class name.
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "clj", "cpp", "cs", "cxx", "dart", "erl", "ex", "exs", "feature", "fs", "go",
    "groovy", "h", "hpp", "hs", "java", "js", "jsx", "kt", "lua", "m", "mjs", "ml", "php", "pl",
    "py", "r", "rb", "rs", "scala", "sh", "swift", "t", "ts", "tsx",
];
/// Words that mark a test and say nothing of what it tests.
const TEST_WORDS: &[&str] = &["it", "spec", "specs", "suite", "test", "testing", "tests"];
/// Folders by which a build tool tells tests from sources.
const LAYOUT_FOLDERS: &[&str] = &["java", "kotlin", "lib", "main", "scala", "src", "unit"];
/// Files that stand for their folder.
const FOLDER_FILES: &[&str] = &["__init__", "index", "lib", "main", "mod"];

/// Whether a name ends as a source file's does.
pub fn is_source_file(name: &str) -> bool {
    without_extension(name).len() < name.len()
}

/// The folder or package of a test's home; empty if it has none.
pub(super) fn package(home: &str) -> &str {
    let name = without_extension(home);
    name.rfind(['/', '\\']).or_else(|| name.rfind('.')).map_or("", |end| &name[..end])
}

pub(crate) fn without_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, ending)) if !stem.is_empty() && SOURCE_EXTENSIONS.contains(&ending) => stem,
        _ => name,
    }
}

/// A word or name without its case, as a number that is the same in every process.
pub(crate) type Token = u64;

fn token(text: &str) -> Token {
    // FNV-1a folds the case as it goes, where a library hash would need a lowered copy.
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0000_01b3)
    })
}

/// One token for a sequence of them.
pub(super) fn joined(tokens: &[Token]) -> Token {
    tokens
        .iter()
        .fold(0, |hash, token| (hash.rotate_left(5) ^ token).wrapping_mul(0x517c_c1b7_2722_0a95))
}

fn is_one_of(list: &[&str], text: &str) -> bool {
    list.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The words of `snake_case`, `camelCase` and `HTTPServer` names, in the singular, without those
/// that mark a test.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Token> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .flat_map(camel_case_parts)
        .filter(|word| !is_one_of(TEST_WORDS, word))
        .map(|word| token(word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word)))
}

fn camel_case_parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let starts_word = |&at: &usize| {
            bytes[at].is_ascii_uppercase()
                && (!bytes[at - 1].is_ascii_uppercase()
                    || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
        };
        let part;
        (part, rest) = rest.split_at((1..bytes.len()).find(starts_word).unwrap_or(bytes.len()));
        (!part.is_empty()).then_some(part)
    })
}

/// Where a test or a changed file is.
#[derive(Debug)]
pub(super) struct Place {
    /// Every folder and the file's stem, as written.
    pub(super) segments: Vec<Token>,
    /// The folders that say what the file is about, and not how the build is laid out.
    pub(super) folders: Vec<Token>,
    /// The words of those folders.
    pub(super) folder_words: Vec<Token>,
    /// The words of the file's or class's name.
    pub(super) name_words: Vec<Token>,
}

impl Place {
    /// The place of a file.
    pub(super) fn of_path(path: &str) -> Self {
        let name_start = path.rfind(['/', '\\']).map_or(0, |slash| slash + 1);
        let end = path.rfind('.').filter(|&dot| dot > name_start).unwrap_or(path.len());
        Self::of_segments(path[..end].split(['/', '\\']))
    }

    /// The place of a test's home, which is a path or a dotted class.
    pub(super) fn of_home(home: &str) -> Self {
        let outer = home.split_once('$').map_or(home, |(outer, _nested)| outer);
        if outer.contains('/') || is_source_file(outer) {
            Self::of_path(outer)
        } else {
            Self::of_segments(outer.split(['.', '\\', ':']))
        }
    }

    fn of_segments<'a>(segments: impl Iterator<Item = &'a str>) -> Self {
        let all: Vec<&str> = segments.filter(|segment| !matches!(*segment, "" | ".")).collect();
        let (name, folders) = all.split_last().map_or(("", &[][..]), |(name, rest)| (*name, rest));
        let telling =
            |folder: &&str| !is_one_of(LAYOUT_FOLDERS, folder) && words(folder).next().is_some();
        let folders: Vec<&str> = folders.iter().copied().filter(telling).collect();
        let stands_for_folder = is_one_of(FOLDER_FILES, name) || words(name).next().is_none();
        let name = folders.last().copied().filter(|_| stands_for_folder).unwrap_or(name);
        Self {
            segments: all.iter().map(|segment| token(segment)).collect(),
            folders: folders
                .iter()
                .map(|folder| joined(&words(folder).collect::<Vec<_>>()))
                .collect(),
            folder_words: folders.iter().flat_map(|folder| words(folder)).collect(),
            name_words: words(name).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_the_name_words_of_its_subject() {
        for (home, source) in [
            ("tests/test_html_parser.py", "src/md/html_parser.py"),
            ("org.md.HTMLParserTest$Nested", "src/main/java/org/md/HtmlParser.java"),
            ("web/cart.spec.ts", "web/cart/index.ts"),
            ("src/cart/tests.rs", "src/cart/mod.rs"),
            ("tests/test_options.py", "cli/option.py"),
        ] {
            assert_eq!(
                Place::of_home(home).name_words,
                Place::of_path(source).name_words,
                "{home}"
            );
        }
    }

    #[test]
    fn mirrored_trees_have_the_same_folders() {
        let test = Place::of_home("src/test/java/org/md/CartTest.java");
        assert_eq!(test.folders, Place::of_path("src/main/java/org/md/Price.java").folders);
    }
}
