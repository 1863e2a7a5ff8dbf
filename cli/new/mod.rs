//! `lusine new`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crate::failure::{Failure, Outcome, Status};
use crate::{console, paths};

const PROGRAM: &str = include_str!("program.lus");

/// Writes a small program to start from, with panels and a test
#[derive(clap::Args)]
pub struct New {
    /// The file to write; `.lus` is added if it is missing
    name: PathBuf,
}

impl New {
    pub fn run(self) -> Outcome {
        let path = self.path()?;
        let failed = |error| paths::cannot("write", &path, error);
        fs::create_dir_all(path.with_file_name("")).map_err(failed)?;
        let mut file = File::create_new(&path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Failure::new(Status::Refused, format!("{} is there already; choose another name", path.display()))
            }
            _ => failed(error),
        })?;
        file.write_all(PROGRAM.as_bytes()).map_err(failed)?;
        let shown = path.display();
        console::print(&shown)?;
        console::note(format_args!("`lusine run {shown}` shows its panels, and `lusine test {shown}` runs its test"));
        Ok(())
    }

    fn path(&self) -> Outcome<PathBuf> {
        if self.name.file_name().is_none() {
            let sentence = format!("`{}` is not the name of a file; try `lusine new balls`", self.name.display());
            return Err(Failure::new(Status::Usage, sentence));
        }
        let is_whole = self.name.extension().is_some_and(|extension| extension == "lus");
        Ok(if is_whole { self.name.clone() } else { self.name.with_added_extension("lus") })
    }
}
