//! `failfirst model`.

mod draw;
mod generate;
mod mutate;
mod simulate;
mod steps;
mod suite;

use std::io::Write;

use anyhow::Result;
use clap::value_parser;
use failfirst_formats::model::write_dot;
use failfirst_model::Shape;
use serde_json::json;

use crate::ui::{self, Ui};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print tests that cover a model
    Tests(generate::Args),
    /// Print the states that a model goes through on some events
    Simulate(simulate::Args),
    /// Make the mutants of a statechart, and print ordered tests that kill them
    Mutate(Box<mutate::Args>),
    /// Draw a model as SVG
    Draw(draw::Args),
    /// Print a random model in DOT
    Random(RandomArgs),
}

const MOST_PARTS: i64 = 1_000_000;

#[derive(Debug, clap::Args)]
pub(crate) struct RandomArgs {
    /// The transitions of the chain that it starts as
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = value_parser!(u32).range(2..=MOST_PARTS))]
    depth: u32,
    /// Pairs of new leaves under a state of the chain
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(..=MOST_PARTS))]
    branches: u32,
    /// New states under two of the chain
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = value_parser!(u32).range(..=MOST_PARTS))]
    joins: u32,
    /// Transitions back up the chain
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(..=MOST_PARTS))]
    loops: u32,
    /// The same seed gives the same model
    #[arg(long, env = "FAILFIRST_SEED", value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub(crate) fn model(command: &Command, ui: Ui) -> Result<()> {
    match command {
        Command::Tests(args) => generate::tests(args, ui),
        Command::Simulate(args) => simulate::simulate(args, ui),
        Command::Mutate(args) => mutate::mutate(args, ui),
        Command::Draw(args) => draw::draw(args, ui),
        Command::Random(args) => random(args, ui),
    }
}

fn random(args: &RandomArgs, ui: Ui) -> Result<()> {
    let [depth, branches, joins, loops] =
        [args.depth, args.branches, args.joins, args.loops].map(|count| count as usize);
    let (graph, mut dot) =
        (Shape { depth, branches, joins, loops }.generate(args.seed), Vec::new());
    write_dot(&mut dot, &graph)?;
    if ui.json {
        return Ok(ui::print_json(
            &json!({ "states": graph.nodes.len(), "transitions": graph.edges.len(), "dot": String::from_utf8(dot)? }),
        )?);
    }
    Ok(std::io::stdout().write_all(&dot)?)
}
