//! Refuses a command line on which one file would overwrite another.

use std::collections::HashMap;
use std::path::{self, Path, PathBuf};

use crate::failure::{Failure, Outcome, Status};

/// An option, and the file that it names.
pub type Named<'a> = (&'static str, &'a Path);

/// The options that may write what another reads, since they bring it up to date.
const UPDATES: [(&str, &str); 2] = [("--save", "--load"), ("--snapshot", "--resume")];

pub fn check(read: &[Named], written: &[Named]) -> Outcome {
    let (read, mut seen) =
        (Vec::from_iter(read.iter().map(|(option, file)| (*option, identity(file)))), HashMap::new());
    for &(option, file) in written {
        let (real, refuse) = (identity(file), |why: &str| {
            Err(Failure::new(Status::Usage, format!("cannot write {}: {why}", file.display())))
        });
        if [file, &real].iter().any(|path| path.extension().is_some_and(|extension| extension == "lus")) {
            return refuse("`.lus` is for programs");
        }
        if let Some((reader, _)) =
            read.iter().find(|(reader, input)| *input == real && !UPDATES.contains(&(option, reader)))
        {
            return refuse(&format!("`{option}` would overwrite the file that `{reader}` reads"));
        }
        if let Some(other) = seen.insert(real, file) {
            let alias = if other == file { String::new() } else { format!(", since it is also {}", other.display()) };
            return refuse(&format!("two options would write it{alias}"));
        }
    }
    Ok(())
}

/// One path for a file however it is named, whether or not it exists yet. Streams that share a terminal stay apart.
fn identity(file: &Path) -> PathBuf {
    let absolute = path::absolute(file).unwrap_or_else(|_| file.to_owned());
    let in_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    let real = if absolute.is_file() { absolute.canonicalize().ok() } else { in_folder() };
    real.unwrap_or(absolute)
}
