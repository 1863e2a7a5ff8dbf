//! The `lusine` command.

mod check;
mod console;
mod devices;
mod failure;
mod options;
mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A language for simulations that live on the GPU.
#[derive(Parser)]
#[command(name = "lusine", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Run(run::Run),
    Devices(devices::Devices),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Check(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Devices(command) => command.run(),
    };
    outcome.map_or_else(|failure| failure.report().into(), |()| ExitCode::SUCCESS)
}
