//! How close each test is to the change, going by names and by past breakage.

use foldhash::{HashMap, HashSet};

use super::links::Linked;
use super::place::{Place, Token, joined, words};
use super::{Feature, Row};
use crate::{Change, Suite};

/// A word in more changed files' names than this says little, and would make matching quadratic.
const MOST_FILES_PER_WORD: usize = 32;

/// What holds for every test of one home.
struct HomeRelation {
    own_file: bool,
    subject: bool,
    name_words: f32,
    folder: f32,
    path_words: f32,
    file_link: f32,
    folder_link: f32,
}

/// The relations of a suite's homes to its change.
pub(super) struct Relations {
    homes: Vec<HomeRelation>,
    changed: Changed,
    /// A large change touches many tests by chance, so each touch says less.
    dilution: f32,
}

impl Relations {
    /// `None` if nothing changed.
    pub(super) fn new(suite: &Suite<'_>, homes: &[&str]) -> Option<Self> {
        if suite.change.is_empty() {
            return None;
        }
        let places: Vec<Place> = homes.iter().map(|home| Place::of_home(home)).collect();
        let changed = Changed::new(suite.change, Rarity::new(&places));
        let linked = suite.history.learned.links.linked_to(suite.change);
        let homes =
            homes.iter().zip(&places).map(|(home, place)| changed.relate(home, place, &linked));
        let dilution = 1.0 / (1.0 + 0.2 * (suite.change.paths().len() as f32).ln());
        Some(Self { homes: homes.collect(), changed, dilution })
    }

    /// Fills in the features of a test with this home and title.
    pub(super) fn describe(&self, row: &mut Row, home: u32, title: &str) {
        let home = &self.homes[home as usize];
        let mut set = |feature: Feature, value: f32| row[feature as usize] = value * self.dilution;
        set(Feature::OwnFile, home.own_file.into());
        set(Feature::Subject, home.subject.into());
        set(Feature::NameWords, home.name_words.max(self.changed.mention(title)));
        set(Feature::Folder, home.folder);
        set(Feature::PathWords, home.path_words);
        set(Feature::FileLink, home.file_link);
        set(Feature::FolderLink, home.folder_link);
    }
}

/// How rare each word is among the suite's homes: its inverse document frequency.
struct Rarity {
    homes_with: HashMap<Token, u32>,
    homes: f32,
}

impl Rarity {
    fn new(places: &[Place]) -> Self {
        let mut homes_with = HashMap::default();
        for place in places {
            for word in distinct(place.folder_words.iter().chain(&place.name_words)) {
                *homes_with.entry(word).or_default() += 1;
            }
        }
        Self { homes_with, homes: places.len() as f32 }
    }

    fn of(&self, word: Token) -> f32 {
        let homes_with = self.homes_with.get(&word).copied().unwrap_or(0);
        ((self.homes + 1.0) / (homes_with as f32 + 0.5)).ln()
    }

    fn total(&self, words: &[Token]) -> f32 {
        words.iter().map(|&word| self.of(word)).sum()
    }
}

fn distinct<'a>(words: impl IntoIterator<Item = &'a Token>) -> Vec<Token> {
    let mut words: Vec<Token> = words.into_iter().copied().collect();
    words.sort_unstable();
    words.dedup();
    words
}

/// Every ending of a sequence, the longest first.
fn endings(tokens: &[Token]) -> impl Iterator<Item = Token> {
    (0..tokens.len()).map(|start| joined(&tokens[start..]))
}

/// The changed files, indexed so that a home is related without going through them all.
#[derive(Default)]
struct ChangedIndex {
    paths: HashSet<Token>,
    path_endings: HashSet<Token>,
    names: HashSet<Token>,
    folder_endings: HashSet<Token>,
    words: HashSet<Token>,
    /// For each word, the files that have it in their name.
    files_named: HashMap<Token, Vec<usize>>,
    /// For each file, the total rarity of its name.
    name_rarity: Vec<f32>,
}

struct Changed {
    index: ChangedIndex,
    rarity: Rarity,
}

impl Changed {
    fn new(change: &Change, rarity: Rarity) -> Self {
        let mut index = ChangedIndex::default();
        // An edited function or class counts as a file of its name would, but is no test's own file.
        let symbols = change
            .symbols
            .iter()
            .map(|symbol| Place { segments: Vec::new(), ..Place::of_path(symbol) });
        for (file, place) in
            change.paths().iter().map(|path| Place::of_path(path)).chain(symbols).enumerate()
        {
            index.paths.insert(joined(&place.segments));
            index.path_endings.extend(endings(&place.segments));
            index.names.insert(joined(&place.name_words));
            index.folder_endings.extend(endings(&place.folders));
            index.words.extend(place.folder_words.iter().chain(&place.name_words));
            let name = distinct(&place.name_words);
            index.name_rarity.push(rarity.total(&name));
            for word in name {
                index.files_named.entry(word).or_default().push(file);
            }
        }
        index.files_named.retain(|_, files| files.len() <= MOST_FILES_PER_WORD);
        Self { index, rarity }
    }

    fn relate(&self, home: &str, place: &Place, linked: &Linked) -> HomeRelation {
        let Self { index, rarity } = self;
        // A class name ends its file's path; an absolute path from a report ends with the file's.
        let own_file = index.path_endings.contains(&joined(&place.segments))
            || home.starts_with('/')
                && endings(&place.segments).any(|end| index.paths.contains(&end));
        let name = distinct(&place.name_words);
        let name_rarity = rarity.total(&name);
        let all_words = distinct(place.folder_words.iter().chain(&name));
        let shared: Vec<Token> =
            all_words.iter().copied().filter(|word| index.words.contains(word)).collect();
        let mirrored = endings(&place.folders).position(|end| index.folder_endings.contains(&end));
        let (file_link, folder_link) = linked.strengths(home);
        HomeRelation {
            own_file,
            subject: !name.is_empty() && index.names.contains(&joined(&place.name_words)),
            name_words: self.best_match(&name, |shared, file| shared / (file * name_rarity).sqrt()),
            folder: mirrored.map_or(0.0, |unmatched| 1.0 / (1.0 + unmatched as f32)),
            path_words: rarity.total(&shared) / rarity.total(&all_words).max(f32::EPSILON),
            file_link,
            folder_link,
        }
    }

    /// The largest part of a changed file's name that a test's title mentions.
    fn mention(&self, title: &str) -> f32 {
        let named: Vec<Token> =
            words(title).filter(|word| self.index.files_named.contains_key(word)).collect();
        self.best_match(&distinct(&named), |shared, file| shared / file)
    }

    /// The best `likeness` of `words` to a changed file's name, given the rarity that the two share
    /// and the rarity of that name.
    fn best_match(&self, words: &[Token], likeness: impl Fn(f32, f32) -> f32) -> f32 {
        let mut hits: Vec<(usize, f32)> = Vec::new();
        for &word in words {
            let files = self.index.files_named.get(&word).into_iter().flatten();
            hits.extend(files.map(|&file| (file, self.rarity.of(word))));
        }
        hits.sort_by_key(|&(file, _)| file);
        hits.chunk_by(|one, other| one.0 == other.0)
            .map(|hits| {
                likeness(hits.iter().map(|hit| hit.1).sum(), self.index.name_rarity[hits[0].0])
            })
            .fold(0.0, f32::max)
    }
}
