//! Reads what the collector wrote: for each process an index, and the points of its rows end to end.

use std::fs;
use std::path::{Path, PathBuf};

use failfirst_core::{Origin, TestId};
use failfirst_impact::{Owner, Trace};
use foldhash::HashMap;
use serde::Deserialize;

use crate::{Listing, Unordered, project_path};

const LINE_BITS: u32 = 24;

#[derive(Deserialize)]
struct Index {
    files: Vec<File>,
    /// The file of each code object.
    codes: Vec<usize>,
    /// Each one's owner, its number of points, and whether it is opaque.
    rows: Vec<(Option<Name>, usize, bool)>,
}

#[derive(Deserialize)]
struct File {
    path: PathBuf,
    functions: Vec<(u32, u32)>,
    by_name: bool,
    /// If not, it was loaded before the collector, and what ran then is unknown.
    imported: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Name {
    Test(String),
    Module(usize),
    Cached(usize, String),
}

pub(super) fn read(folder: &Path, root: &Path, listing: &Listing) -> Result<Trace, Unordered> {
    let mut indexes: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    indexes.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    indexes.sort();
    let first = listing.catalog.tests().next().map(|test| listing.catalog.name(test));
    let prefix = first.map_or("", |name| {
        if let Origin::Pytest { rootdir_len } = name.origin {
            &name.id[..rootdir_len as usize]
        } else {
            ""
        }
    });
    // xdist may add `@group`.
    let find = |id: &str| {
        let find = |id: &str| listing.catalog.find(&format!("{prefix}{id}")).map(TestId::index);
        find(id).or_else(|| find(id.rsplit_once('@')?.0))
    };
    let mut trace = Trace::default();
    for path in indexes {
        let index: Index = serde_json::from_slice(&fs::read(&path)?)?;
        let files: Vec<u32> =
            index.files.iter().map(|file| add_file(&mut trace, root, file)).collect();
        let bytes = fs::read(path.with_extension("points"))?;
        let (mut hits, mut points) =
            (bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes), HashMap::default());
        for (name, length, is_opaque) in index.rows {
            let mut point = |hit: u64| {
                let file = files.get(*index.codes.get((hit >> LINE_BITS) as usize)?)?;
                Some(
                    *points
                        .entry(hit)
                        .or_insert_with(|| trace.point(*file, hit as u32 % (1 << LINE_BITS))),
                )
            };
            let row: Option<Vec<u32>> = (0..length).map(|_| point(hits.next()?)).collect();
            let row = row.ok_or_else(|| Unordered("the collector's data is cut off".into()))?;
            let owner = match name {
                Some(Name::Test(id)) => find(&id).map(Owner::Test),
                Some(Name::Module(file)) => files.get(file).copied().map(Owner::Import),
                Some(Name::Cached(file, name)) => index
                    .files
                    .get(file)
                    .map(|file| Owner::cache(&project_path(root, &file.path), &name)),
                None => Some(Owner::Everyone),
            };
            owner.into_iter().for_each(|owner| trace.add(owner, row.iter().copied(), is_opaque));
        }
    }
    Ok(trace)
}

fn add_file(trace: &mut Trace, root: &Path, file: &File) -> u32 {
    let number = trace.file(&project_path(root, &file.path));
    file.functions.iter().for_each(|&(first, last)| trace.function(number, first, last));
    if file.by_name || !file.imported {
        trace.loaded_by_name(number);
    }
    number
}
