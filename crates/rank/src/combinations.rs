//! Finds suspicious combinations: sets of elements that only a few tests cover together.
//!
//! **Source.** Masri and El-Ghali, "Test case filtering and prioritization based on coverage of
//! combinations of program elements".

use failfirst_core::{Profile, Rows};
use foldhash::HashSet;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::Options;

const POPULATION: usize = 50;
/// A population soon converges, so each has few children, and many are bred.
const CHILDREN: usize = 50;
/// How many classes are drawn for a chromosome of the first generation.
const FOUNDER_GENES: usize = 3;
/// The chance that a child takes a gene from its fitter parent.
const FROM_FITTER: f64 = 0.7;

/// A combination of classes, and the tests that exercise it, ascending.
struct Chromosome {
    genes: Vec<u32>,
    tests: Vec<u32>,
}

impl Chromosome {
    /// Higher is fitter: the fewer tests the better, but none is useless.
    fn fitness(&self) -> usize {
        if self.tests.is_empty() { 0 } else { usize::MAX - self.tests.len() }
    }
}

struct Breeder<'a> {
    profile: &'a Profile,
    columns: &'a Rows,
    most_tests: usize,
}

/// For each combination, the tests that exercise it. The first are the profile's own classes, and
/// the others are suspicious; no two have the same tests.
pub(crate) struct Combinations {
    pub(crate) tests_of: Rows,
    pub(crate) most_tests: usize,
}

/// Each population has a random stream of its own, so the threads change nothing.
pub(crate) fn search(profile: &Profile, options: &Options) -> Combinations {
    let most_tests = options.max_failures.map_or((profile.tests() / 10).max(1), usize::from);
    let columns = profile.columns();
    let breeder = Breeder { profile, columns: &columns, most_tests };
    let evaluations =
        options.evaluations.unwrap_or((profile.tests() as u64 * 30).clamp(2000, 300_000));
    let populations = evaluations.div_ceil((POPULATION + CHILDREN) as u64);
    let found: Vec<Rows> = (0..populations)
        .into_par_iter()
        .map(|stream| breeder.breed(options.random(stream + 1)))
        .collect();

    let mut met: HashSet<&[u32]> = columns.iter().collect();
    let new = found.iter().flat_map(Rows::iter).filter(|tests| met.insert(tests));
    Combinations {
        tests_of: columns.iter().chain(new).map(|tests| tests.iter().copied()).collect(),
        most_tests,
    }
}

impl Breeder<'_> {
    /// The tests of every suspicious combination that one population meets.
    fn breed(&self, mut random: ChaCha8Rng) -> Rows {
        let mut suspicious = Rows::default();
        let mut born = |genes: Vec<u32>| {
            let chromosome = Chromosome { tests: self.exercising(&genes), genes };
            if chromosome.genes.len() > 1 && (1..=self.most_tests).contains(&chromosome.tests.len())
            {
                suspicious.push(chromosome.tests.iter().copied());
            }
            chromosome
        };
        let mut population: Vec<Chromosome> =
            (0..POPULATION).map(|_| born(self.founder(&mut random))).collect();
        for _ in 0..CHILDREN {
            let one = random.random_range(0..POPULATION);
            let mut parents = [one, (one + random.random_range(1..POPULATION)) % POPULATION];
            parents.sort_by_key(|&parent| population[parent].fitness());
            let [worse, fitter] = parents.map(|parent| &population[parent].genes);
            let mut genes: Vec<u32> = fitter
                .iter()
                .copied()
                .filter(|gene| worse.contains(gene) || random.random_bool(FROM_FITTER))
                .collect();
            genes.extend(
                worse
                    .iter()
                    .filter(|gene| !fitter.contains(gene) && random.random_bool(1.0 - FROM_FITTER)),
            );
            population[parents[0]] = born(genes);
        }
        suspicious
    }

    /// A few of the classes of one test: drawn from the whole program, they would seldom run together.
    fn founder(&self, random: &mut ChaCha8Rng) -> Vec<u32> {
        let covered = &self.profile.rows[random.random_range(0..self.profile.tests())];
        let draws = (0..FOUNDER_GENES).filter(|_| !covered.is_empty());
        let mut genes: Vec<u32> =
            draws.map(|_| covered[random.random_range(0..covered.len())]).collect();
        genes.sort_unstable();
        genes.dedup();
        genes
    }

    fn exercising(&self, genes: &[u32]) -> Vec<u32> {
        let mut columns: Vec<&[u32]> =
            genes.iter().map(|&gene| &self.columns[gene as usize]).collect();
        columns.sort_by_key(|column| column.len());
        let Some((rarest, others)) = columns.split_first() else { return Vec::new() };
        let mut tests = rarest.to_vec();
        for mut column in others.iter().copied() {
            tests.retain(|test| {
                // Doubling the reach finds a near test in few steps, and a far one in few more.
                let reach = (0..usize::BITS)
                    .map(|step| 1 << step)
                    .find(|&reach| column.get(reach).is_none_or(|far| far >= test))
                    .unwrap_or(0);
                column = &column
                    [column[..reach.min(column.len())].partition_point(|near| near < test)..];
                column.first() == Some(test)
            });
        }
        tests
    }
}
