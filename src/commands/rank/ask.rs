//! A person as the judge of `icp`: reads their file of answers, and asks for those that it lacks.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use failfirst_core::Profile;
use failfirst_core::words::counted;
use failfirst_formats::Input;
use failfirst_formats::judgements::{self, Entry, read_strength};
use failfirst_rank::Options;
use failfirst_rank::icp::{Clusters, Judge, MOST_INCONSISTENCY};
use foldhash::HashMap;

use crate::inputs::Inputs;
use crate::ui::{self, Ui};

/// How many of the most contradictory pairs to ask again at a time.
const ASKED_AGAIN: usize = 3;
const HOW: &str = "Answer a or b with a strength: 3 moderately, 5 strongly, 7 very strongly, 9 extremely \
                   (such as a5). = is equal, s skips a pair, q stops; what you leave out, coverage decides.";

type Answer = (usize, f64, usize);

/// Makes the answers in `file` the judge, having first asked for more if `ask` is set.
pub(super) fn consult(
    file: &Path,
    ask: bool,
    inputs: &Inputs,
    options: &mut Options,
    ui: Ui,
) -> Result<()> {
    // Without coverage there are no clusters, which the technique will say.
    let Some(coverage) = inputs.suite().coverage else { return Ok(()) };
    let entries =
        if ask && !file.exists() { Vec::new() } else { judgements::read(Input::open(file)?)? };
    let Saved { cluster_names, known_clusters, mut answers } = Saved::new(&entries, inputs);
    if !cluster_names.is_empty()
        && options.icp.clusters.is_some_and(|wanted| wanted.get() != cluster_names.len())
    {
        bail!(
            "{} has {} already\nhelp: leave out --clusters, or start another file",
            file.display(),
            counted(cluster_names.len(), "cluster")
        );
    }
    options.icp.known_clusters = known_clusters;
    if ask {
        let clusters = Clusters::new(coverage, options);
        let open =
            || add_members(file, &clusters, &cluster_names, &options.icp.known_clusters, inputs);
        let out = open().with_context(|| format!("{} cannot be written", file.display()))?;
        Interview { clusters: &clusters, coverage, inputs, out, answers: &mut answers }.hold()?;
        ui.note(format!(
            "the answers are in {}; edit it, or pass it as --judgements",
            file.display()
        ));
        options.icp.known_clusters =
            clusters.of_test.iter().map(|&cluster| Some(cluster as u32)).collect();
    }
    options.icp.judge = Judge::Answers(answers);
    Ok(())
}

/// A file's entries, as far as they are about the present tests.
struct Saved<'a> {
    cluster_names: Vec<&'a str>,
    known_clusters: Vec<Option<u32>>,
    answers: Vec<Answer>,
}

impl<'a> Saved<'a> {
    fn new(entries: &'a [Entry], inputs: &Inputs) -> Self {
        let position = |id: &str| inputs.names().find(id).map(failfirst_core::TestId::index);
        let mut saved = Self {
            cluster_names: Vec::new(),
            known_clusters: vec![None; inputs.names().len()],
            answers: Vec::new(),
        };
        let (mut cluster_of, mut some_member) = (HashMap::default(), HashMap::default());
        for entry in entries {
            let Entry::Member { cluster, test } = entry else { continue };
            let number = saved
                .cluster_names
                .iter()
                .position(|name| name == cluster)
                .unwrap_or(saved.cluster_names.len());
            saved
                .cluster_names
                .extend((number == saved.cluster_names.len()).then_some(cluster.as_str()));
            cluster_of.insert(test, number as u32);
            position(test)
                .into_iter()
                .for_each(|test| saved.known_clusters[test] = Some(number as u32));
        }
        some_member.extend(
            saved
                .known_clusters
                .iter()
                .zip(0..)
                .filter_map(|(&cluster, test)| Some((cluster?, test))),
        );
        // An answer outlives the test that it was given for, as long as its cluster has another.
        let stand_in =
            |id: &String| position(id).or_else(|| some_member.get(cluster_of.get(id)?).copied());
        for entry in entries {
            let Entry::Preference { first, strength, second } = entry else { continue };
            match stand_in(first).zip(stand_in(second)) {
                Some((first, second)) => saved.answers.push((first, *strength, second)),
                None => ui::warn(format!(
                    "the judgement of `{first}` and `{second}` is passed over: one is not among the tests"
                )),
            }
        }
        saved
    }
}

/// Opens the file for adding to, and adds the tests that it does not yet put in a cluster.
fn add_members(
    file: &Path,
    clusters: &Clusters,
    names: &[&str],
    known: &[Option<u32>],
    inputs: &Inputs,
) -> io::Result<File> {
    let start = if file.exists() { "\n" } else { judgements::HEADING };
    let mut out = BufWriter::new(File::options().create(true).append(true).open(file)?);
    out.write_all(start.as_bytes())?;
    for (members, number) in clusters.members.iter().zip(1..) {
        let old_name = members
            .iter()
            .find_map(|&test| known[test])
            .map(|label| names[label as usize].to_owned());
        let cluster = old_name.unwrap_or_else(|| number.to_string());
        for &test in members.iter().filter(|&&test| known[test].is_none()) {
            judgements::write(
                &mut out,
                &Entry::Member { cluster: cluster.clone(), test: inputs.id(test).into() },
            )?;
        }
    }
    Ok(out.into_inner()?)
}

struct Interview<'a> {
    clusters: &'a Clusters,
    coverage: &'a Profile,
    inputs: &'a Inputs,
    out: File,
    answers: &'a mut Vec<Answer>,
}

impl Interview<'_> {
    /// Asks for the missing pairs, then for the most contradictory ones while that helps.
    fn hold(&mut self) -> io::Result<()> {
        let (_, mut pairs) = self.clusters.judged(self.answers, self.coverage);
        let portraits: Vec<String> =
            (0..self.clusters.members.len()).map(|cluster| self.portrait(cluster)).collect();
        let mut ratio = f64::INFINITY;
        ui::prompt(format_args!("{HOW}\n"));
        loop {
            for (&(one, other), number) in pairs.iter().zip(1..) {
                ui::prompt(format_args!(
                    "\n[{number}/{}] Which is likelier to reveal a fault?\n  a: {}\n  b: {}\n",
                    pairs.len(),
                    portraits[one],
                    portraits[other]
                ));
                if !self.take_answer(one, other)? {
                    return Ok(());
                }
            }
            let (comparisons, unanswered) = self.clusters.judged(self.answers, self.coverage);
            let earlier = std::mem::replace(&mut ratio, comparisons.consistency_ratio());
            if ratio <= MOST_INCONSISTENCY || ratio >= earlier || !unanswered.is_empty() {
                return Ok(());
            }
            ui::prompt(format_args!(
                "\nThe answers contradict each other (consistency ratio {ratio:.2}, above {MOST_INCONSISTENCY}), these most:\n"
            ));
            pairs = comparisons.most_inconsistent(ASKED_AGAIN);
        }
    }

    fn portrait(&self, cluster: usize) -> String {
        let members = &self.clusters.members[cluster];
        let others: Vec<&str> =
            members[1..].iter().take(2).map(|&test| self.inputs.id(test)).collect();
        let hallmarks: Vec<&str> = self
            .clusters
            .hallmarks(cluster, self.coverage, 5)
            .into_iter()
            .map(|class| self.coverage.example(class))
            .collect();
        let size = self.coverage.size_of(&self.coverage.rows[members[0]]);
        let mut lines = vec![format!(
            "{}, which covers {}",
            self.inputs.id(members[0]),
            counted(size as usize, "element")
        )];
        lines.extend((!others.is_empty()).then(|| {
            format!("stands for {}, such as {}", counted(members.len(), "test"), others.join(", "))
        }));
        lines.extend(
            (!hallmarks.is_empty()).then(|| format!("set apart by {}", hallmarks.join(", "))),
        );
        lines.join("\n     ")
    }

    /// Returns whether the person wants to go on.
    fn take_answer(&mut self, one: usize, other: usize) -> io::Result<bool> {
        let (one, other) = (self.clusters.members[one][0], self.clusters.members[other][0]);
        let (first, strength, second) = loop {
            ui::prompt("> ");
            let mut line = String::new();
            let ended = io::stdin().read_line(&mut line)? == 0;
            let line = line.trim().to_lowercase();
            let strength = |letter| line.strip_prefix(letter).and_then(read_strength);
            match (line.as_str(), strength('a'), strength('b')) {
                _ if ended => return Ok(false),
                ("q", ..) => return Ok(false),
                ("s", ..) => return Ok(true),
                ("=" | "1", ..) => break (one, 1.0, other),
                (_, Some(strength), _) => break (one, strength, other),
                (_, _, Some(strength)) => break (other, strength, one),
                _ => ui::prompt(format_args!("{HOW}\n")),
            }
        };
        let mut line = Vec::new();
        judgements::write(
            &mut line,
            &Entry::Preference {
                first: self.inputs.id(first).into(),
                strength,
                second: self.inputs.id(second).into(),
            },
        )?;
        self.out.write_all(&line)?;
        self.answers.push((first, strength, second));
        Ok(true)
    }
}
