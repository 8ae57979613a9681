//! The `failfirst` command line: flags, settings, messages and exit codes.

mod cli;
mod commands;
mod evidence;
mod exit;
mod inputs;
mod project;
mod selection;
mod settings;
mod tracking;
mod ui;

use clap::Parser;

fn main() {
    // Windows gives the main thread 1 MB of stack, too little for the nesting that our limits allow.
    if cfg!(windows) {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run);
        std::process::exit(thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(101));
    }
    std::process::exit(run());
}

fn run() -> i32 {
    #[cfg(unix)]
    let shim = failfirst_c::act_as_compiler().or_else(failfirst_runners::act_as_shim);
    #[cfg(not(unix))]
    let shim = failfirst_runners::act_as_shim();
    let outcome = if let Some(shim) = shim {
        shim.map_err(anyhow::Error::from)
    } else {
        commands::dispatch(cli::Cli::parse())
    };
    outcome.unwrap_or_else(|error| exit::report(&error))
}
