//! Finds and writes the files that commands are given.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lusine_compiler::Source;
use lusine_runtime::internal;
use lusine_syntax::{Diagnostic, SourceFile, Sources};

use crate::console;
use crate::failure::{Failure, Outcome, Status};

/// Each file named, and the `.lus` files under each directory, in order. A search leaves out hidden entries and does not
/// follow links to directories.
pub fn programs(paths: &[PathBuf]) -> Outcome<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let before = found.len();
        search(path, &mut found)?;
        if found.len() == before {
            return Err(Failure::new(Status::Refused, format!("there is no `.lus` file under {}", path.display())));
        }
        found[before..].sort();
    }
    Ok(found)
}

fn search(directory: &Path, found: &mut Vec<PathBuf>) -> Outcome {
    let failed = |error| cannot("read", directory, error);
    for entry in directory.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type().map_err(failed)?.is_dir() {
            search(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "lus") {
            found.push(path);
        }
    }
    Ok(())
}

pub fn read(path: &Path) -> Outcome<Source> {
    internal::read_source(path).map_err(|why| cannot("read", path, why))
}

/// Replaces a file's text, all at once or not at all. It keeps its permissions, and a link to it stays a link.
pub fn replace(path: &Path, text: &str) -> Outcome {
    let replace = || -> io::Result<()> {
        let path = path.canonicalize()?;
        let permissions = fs::metadata(&path)?.permissions();
        if permissions.readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        file.write_all(text.as_bytes())?;
        file.as_file().set_permissions(permissions)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    replace().map_err(|error| cannot("write", path, error))
}

pub fn cannot(verb: &str, path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::new(Status::Refused, format!("cannot {verb} {}: {why}", path.display()))
}

/// Shows why one file does not parse.
pub fn refuse(source: Source, errors: &[Diagnostic]) -> Failure {
    let sources = Sources { files: vec![SourceFile { name: source.name, text: source.text, library: false }] };
    console::diagnostics(&lusine_syntax::render(errors, &sources, console::colour()));
    Failure::Reported(Status::Refused)
}

/// Writes the text of a file to standard output, byte for byte.
pub fn print_exactly(text: &str) -> Outcome {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(cannot("write", Path::new("standard output"), error))
        }
        _ => Ok(()),
    }
}
