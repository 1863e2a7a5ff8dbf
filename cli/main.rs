//! The `lusine` command.

mod bench;
mod build;
mod check;
mod completions;
mod console;
mod derivatives;
mod devices;
mod doc;
mod explain;
mod failure;
mod files;
mod fit;
mod fmt;
mod lsp;
mod new;
mod options;
mod outline;
mod paths;
mod printing;
mod processes;
mod prove;
mod run;
mod serve;
mod test;
mod trial;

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
    Fit(fit::Fit),
    Build(build::Build),
    Test(test::Test),
    Prove(prove::Prove),
    Bench(bench::Bench),
    Explain(explain::Explain),
    Devices(devices::Devices),
    New(new::New),
    Fmt(fmt::Fmt),
    Doc(doc::Doc),
    Completions(completions::Completions),
    Lsp(lsp::Lsp),
}

fn main() -> ExitCode {
    quieten_mesa();
    let outcome = match Cli::parse().command {
        Command::Check(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Fit(command) => command.run(),
        Command::Build(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Prove(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Devices(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Fmt(command) => command.run(),
        Command::Doc(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Lsp(command) => command.run(),
    };
    outcome.map_or_else(|failure| failure.report().into(), |()| ExitCode::SUCCESS)
}

/// Without a desktop session, Mesa's layer that prefers the display's GPU has nothing to do but print errors.
fn quieten_mesa() {
    let is_unset = |name| std::env::var_os(name).is_none();
    if cfg!(target_os = "linux") && ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].into_iter().all(is_unset)
    {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}
