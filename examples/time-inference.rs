//! Times fuzzy inference alone, on lines of `seconds percent`. Prints the seconds and the mean priority.

#![expect(clippy::print_stdout, reason = "it is a command")]

use std::time::Instant;

use failfirst_rank::fuzzy::System;

fn main() -> anyhow::Result<()> {
    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap_or_default())?;
    let values: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let (system, start) = (System::default(), Instant::now());
    let total: f64 = values.chunks(2).map(|values| system.priority(values)).sum();
    println!("{} {}", start.elapsed().as_secs_f64(), total / (values.len() / 2) as f64);
    Ok(())
}
