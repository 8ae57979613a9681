//! Keeps each verdict as it comes, so that a run that is cut short can go on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use foldhash::HashMap;

use super::{Mutant, Verdict};

/// A line of JSON for each mutant, after one that says what they hold for.
pub(super) struct Journal {
    file: File,
    earlier: HashMap<String, Verdict>,
}

impl Journal {
    /// What was written with another fingerprint is dropped.
    pub(super) fn open(path: &Path, fingerprint: u64) -> io::Result<Self> {
        let (head, text) =
            (format!("\"{fingerprint:016x}\"\n"), fs::read_to_string(path).unwrap_or_default());
        // The last line may be cut short.
        let whole = text.rfind('\n').filter(|_| text.starts_with(&head)).map_or(0, |end| end + 1);
        let earlier = text[..whole]
            .lines()
            .skip(1)
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect();
        let mut file = File::options().append(true).create(true).open(path)?;
        file.set_len(whole as u64)?;
        if whole == 0 {
            file.write_all(head.as_bytes())?;
        }
        Ok(Self { file, earlier })
    }

    pub(super) fn earlier(&self, mutant: &Mutant) -> Option<Verdict> {
        self.earlier.get(&mutant.to_string()).cloned()
    }

    pub(super) fn add(&self, mutant: &Mutant, verdict: &Verdict) -> io::Result<()> {
        (&self.file)
            .write_all((serde_json::to_string(&(mutant.to_string(), verdict))? + "\n").as_bytes())
    }
}
