//! `lusine check`.

use std::path::PathBuf;

use crate::failure::{Failure, Outcome};
use crate::options::CompileOptions;

/// Compiles programs and reports their errors; needs no device
#[derive(clap::Args)]
pub struct Check {
    /// The programs or libraries to check
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    compile: CompileOptions,
}

impl Check {
    /// Reports on every file, whatever is wrong with the ones before it.
    pub fn run(self) -> Outcome {
        let errors = self.files.iter().filter_map(|file| self.compile.compile(file).err());
        let worst = errors.map(|error| Failure::from(error).report()).min_by_key(|&status| status as u8);
        worst.map_or(Ok(()), |status| Err(Failure::Reported(status)))
    }
}
