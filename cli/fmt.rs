//! `lusine fmt`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lusine_compiler::Source;
use lusine_syntax::{FileId, SOURCE_LIMIT};

use crate::failure::{Failure, Outcome, Status};
use crate::{console, paths};

/// Formats source files in place
#[derive(clap::Args)]
pub struct Fmt {
    /// Files, or directories to search for `.lus` files; `-` reads standard input and writes standard output
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing; list the files that would change, and fail if there are any
    #[arg(long)]
    check: bool,
}

impl Fmt {
    /// Formats every file that it can, whatever is wrong with the others.
    pub fn run(self) -> Outcome {
        let files = paths::programs(&self.paths)?;
        let failures = files.iter().filter_map(|file| self.format(file).err());
        let statuses: Vec<Status> = failures.map(|failure| failure.report()).collect();
        statuses.first().map_or(Ok(()), |&status| Err(Failure::Reported(status)))
    }

    fn format(&self, path: &Path) -> Outcome {
        let piped = path == Path::new("-");
        let source = if piped { standard_input()? } else { paths::read(path)? };
        let formatted = match lusine_syntax::format(FileId(0), &source.text) {
            Ok(formatted) => formatted,
            Err(errors) => return Err(paths::refuse(source, &errors)),
        };
        match (self.check, formatted != source.text) {
            (true, true) => console::print(source.name).and(Err(Failure::Reported(Status::Refused))),
            (false, _) if piped => paths::print_exactly(&formatted),
            (false, true) => paths::replace(path, &formatted),
            (_, false) => Ok(()),
        }
    }
}

fn standard_input() -> Outcome<Source> {
    let name = "standard input";
    // One byte past the limit is enough for the parser to refuse it.
    let text = io::read_to_string(io::stdin().take(SOURCE_LIMIT as u64 + 1));
    let text = text.map_err(|error| paths::cannot("read", Path::new(name), error))?;
    Ok(Source { name: name.to_owned(), identity: name.to_owned(), text })
}
