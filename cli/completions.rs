//! `lusine completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Outcome;
use crate::{Cli, paths};

/// Prints a script that completes `lusine` commands in a shell
#[derive(clap::Args)]
pub struct Completions {
    /// The shell to write for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "lusine", &mut script);
        paths::print_exactly(&String::from_utf8_lossy(&script))
    }
}
