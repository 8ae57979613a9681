//! The features of a test, by name.

macro_rules! features {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// One thing that is known of a test before it runs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $(#[doc = $meaning] $variant,)*
        }

        impl Feature {
            /// Every feature, in the order of a [`Row`].
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in a weights file.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

features! {
    New "new" "It has never run.",
    Age "age" "How often it has run.",
    Absence "absence" "How many runs have gone by without it.",
    Duration "duration" "How much longer than the median test it takes.",
    Slowness "slowness" "The same for a test slower than the median, and 0 for a quicker one.",
    FailedLast "failed-last" "It failed the last time.",
    FailedSecondLast "failed-second-last" "It failed the time before.",
    FailedThirdLast "failed-third-last" "It failed the time before that.",
    EverFailed "ever-failed" "It has failed at some time.",
    ShortAverage "short-average" "Its failure average over a few runs.",
    MediumAverage "medium-average" "Its failure average over some tens of runs.",
    LongAverage "long-average" "Its failure average over about a hundred runs.",
    Blame "blame" "Its average share of a run's failures, so that failing alone counts most.",
    PassingStreak "passing-streak" "How often it has passed since it last failed.",
    FailingStreak "failing-streak" "How often in a row it has failed.",
    OnsetRate "onset-rate" "After a pass: how often it has gone on to fail.",
    Persistence "persistence" "After a failure: how often it has gone on failing.",
    Flips "flips" "How often its verdict has changed lately.",
    Neighbours "neighbours" "The failure average of the other tests in its file or package.",
    OwnFile "own-file" "Its own file changed.",
    Subject "subject" "The file, class or function that it is named after changed.",
    NameWords "name-words" "Its name shares words with a changed file's.",
    Folder "folder" "A file changed in its folder, or in the source folder that mirrors it.",
    PathWords "path-words" "Its path shares words with the changed paths.",
    FileLink "file-link" "It broke before when one of these files changed.",
    FolderLink "folder-link" "Its package broke before when one of these folders changed.",
}

/// The number of features.
pub const FEATURES: usize = Feature::ALL.len();

/// A value for each feature, indexed by `Feature as usize`.
pub type Row = [f32; FEATURES];

impl Feature {
    /// Whether it can only make a failure likelier: trouble nearby, or a tie to the change.
    pub fn is_warning_sign(self) -> bool {
        self as usize >= Self::Neighbours as usize
    }

    /// Whether it is 0 for a test that has never failed.
    pub fn is_about_past_failures(self) -> bool {
        (Self::FailedLast as usize..=Self::Persistence as usize).contains(&(self as usize))
    }
}
