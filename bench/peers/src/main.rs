//! Reads a file with another crate, and prints a count: `peers junit|lcov FILE`.

use std::error::Error;
use std::fs::File;
use std::io::BufReader;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, format, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: peers junit|lcov FILE".into());
    };
    let file = BufReader::with_capacity(1 << 16, File::open(file)?);
    let mut count = 0;
    if format == "junit" {
        count = junit_parser::from_reader(file)?.suites.iter().map(|suite| suite.cases.len()).sum();
    } else {
        for record in lcov::Reader::new(file) {
            count += usize::from(matches!(record?, lcov::Record::LineData { count: 1.., .. }));
        }
    }
    println!("{count}");
    // Freeing the report is no part of reading it.
    std::process::exit(0)
}
