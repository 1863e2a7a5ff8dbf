//! Writing a file so that it appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{PathPersistError, TempPath};

use crate::{Error, Result};

/// The next contents of a file. They are written beside it, and take its name only in [`commit`](Self::commit).
///
/// A link is followed, and an old file's permissions are kept. A pipe or a device is written directly.
pub struct Replacement {
    out: BufWriter<File>,
    /// The file being written and the one that it will replace, until it has.
    pending: Option<(TempPath, PathBuf)>,
}

impl Replacement {
    /// Replaces the file at `path` with what `fill` writes, or leaves it as it was.
    pub fn write_with(path: &Path, fill: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        let written = Self::create(path).and_then(|mut out| fill(&mut out).and_then(|()| out.commit()));
        written.map_err(|error| cannot_write(path, error))
    }

    /// Fails if `path` could not be written now, so that a long run need not find out at its end.
    pub fn probe(path: &Path) -> Result<()> {
        if is_stream(path) { Ok(()) } else { Self::create(path).map(drop).map_err(|error| cannot_write(path, error)) }
    }

    /// Starts the next contents of the file at `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        if is_stream(path) || path.is_dir() {
            return Ok(Self { out: BufWriter::new(File::options().append(true).open(path)?), pending: None });
        }
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        // A spreadsheet that has the file open on Windows lets no one else write it, nor take its name.
        if old.is_some() {
            File::options().write(true).open(path)?;
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().unwrap_or(Path::new("."));
        // `create_new` gives the permissions of any new file, where the crate's own are private.
        let made =
            tempfile::Builder::new().prefix(".lusine-").suffix(".partial").make_in(folder, |it| File::create_new(it));
        let (file, temporary) = match made {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(io::Error::other("its folder does not exist"));
            }
            made => made?.into_parts(),
        };
        if let Some(old) = old {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self { out: BufWriter::with_capacity(1 << 16, file), pending: Some((temporary, target)) })
    }

    /// Puts all that was written in the file's place, once it is on the disk. If the file will not be replaced, what was
    /// written stays beside it, under a name that the error gives.
    pub fn commit(mut self) -> io::Result<()> {
        self.out.flush()?;
        if self.pending.is_some() {
            self.out.get_ref().sync_all()?;
        }
        let Some((temporary, target)) = self.pending.take() else { return Ok(()) };
        let Err(PathPersistError { error, path }) = temporary.persist(&target) else { return Ok(()) };
        let kept = match spare_name(&target) {
            Some(spare) => path.persist(&spare).map(|()| spare).or_else(|refused| refused.path.keep()),
            None => path.keep(),
        };
        match kept {
            Ok(kept) if kept.exists() => {
                Err(io::Error::other(format!("{error}; its new contents are in {}", kept.display())))
            }
            _ => Err(error),
        }
    }
}

/// A free name like a file's own: `bodies.new-1.csv`.
fn spare_name(path: &Path) -> Option<PathBuf> {
    let extension = path.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
    (1..1000).map(|number| path.with_extension(format!("new-{number}{extension}"))).find(|spare| !spare.exists())
}

/// An open descriptor is a stream even if the shell has pointed it at a file, which others go on writing to.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name));
    is_descriptor || path.metadata().is_ok_and(|old| !old.is_file() && !old.is_dir())
}

/// The error for a file that could not be written. One of this crate's errors, carried by `cause`, comes out as it is.
pub fn cannot_write(path: &Path, cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::refused(format!("cannot write {}: {cause}", path.display())))
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
