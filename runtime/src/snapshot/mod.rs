//! Snapshots: all of a simulation's state in one file, which every later release reads. docs/files.md has the format.

mod contents;
mod fit;
mod frame;
mod pieces;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use contents::Contents;
use fit::Fitter;
use frame::{FrameWriter, Unframed};

use crate::replacement::{Replacement, cannot_write};
use crate::transfer::{column_pieces, rereadable};
use crate::{Error, Result, Simulation};

impl Simulation {
    /// Saves all state, the step count and the failed checks. The file is replaced whole or not at all.
    ///
    /// After a fault this gives the fault, and writes nothing.
    pub fn snapshot(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.wait()?;
        Replacement::write_with(path.as_ref(), |out| self.write_snapshot(out))
    }

    /// The same as [`snapshot`](Self::snapshot), into any writer.
    pub fn snapshot_to(&mut self, mut out: impl Write) -> Result<()> {
        self.wait()?;
        self.write_snapshot(&mut out).map_err(|error| cannot_write(Path::new("the snapshot"), error))
    }

    /// Goes on from a snapshot made on any device, instead of running `start`. This also recovers from a fault.
    ///
    /// Fields are matched by name. Those that the program has gained keep their initial values, and are returned as
    /// places. If the file is damaged or does not fit, nothing has changed.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let name = path.as_ref().display().to_string();
        let mut file = File::open(path).map_err(|error| cannot_resume(&name, &error.to_string()))?;
        if !self.is_split() {
            return self.read_snapshot(&mut file, &name);
        }
        let mut file = rereadable(file).map_err(|error| cannot_resume(&name, &error.to_string()))?;
        self.resume_in_pieces(&mut file, &name)
    }

    /// The same as [`resume`](Self::resume), from any reader. It reads no further than the snapshot's end.
    pub fn resume_from(&mut self, mut input: impl Read) -> Result<Vec<String>> {
        self.read_snapshot(&mut input, "the snapshot")
    }

    fn write_snapshot(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let contents = Contents::of(self).map_err(io::Error::other)?;
        let words = contents.words().ok_or_else(|| io::Error::other("the state is too large"))?;
        let mut frame = FrameWriter::new(out, contents.format(), &serde_json::to_vec(&contents)?, words)?;
        let program = self.program.clone();
        for global in program.globals.handles() {
            frame.write_words(&self.engine.read_global(global).map_err(Error::from).map_err(io::Error::other)?)?;
        }
        for (id, table) in program.tables.iter() {
            let rows = self.engine.row_count(id).map_err(Error::from).map_err(io::Error::other)?;
            for (offset, piece) in column_pieces(table, rows) {
                let words = self.engine.read_cells(id, offset, piece).map_err(Error::from);
                frame.write_words(&words.map_err(io::Error::other)?)?;
            }
        }
        frame.finish()
    }

    fn read_snapshot(&mut self, input: &mut dyn Read, name: &str) -> Result<Vec<String>> {
        let refuse = |cause: String| cannot_resume(name, &cause);
        if let Some(table) = self.program.vast_lattice() {
            return Err(refuse(format!("`{}` is so large that it can be read only from a file", table.name)));
        }
        let Unframed { contents, words, count } = frame::read(input, |_, _| vec![]).map_err(refuse)?;
        let contents = Contents::parse(&contents, count).map_err(refuse)?;
        let mut fitter = Fitter::new(&self.program, &mut self.texts, &contents, &words, true).map_err(refuse)?;
        let (state, gained) = (fitter.state().map_err(refuse)?, fitter.gained);
        drop(words);
        self.restore(&state)?;
        self.started = contents.started;
        Ok(gained)
    }
}

/// The capacity that a table with `capacity = loaded` needs to go on from a snapshot, if the snapshot has the table.
pub fn capacity_in(path: &Path, table: &str) -> Result<Option<u32>> {
    let refuse = |cause: String| cannot_resume(&path.display().to_string(), &cause);
    let mut file = File::open(path).map_err(|error| refuse(error.to_string()))?;
    let read = frame::read(&mut file, |_, count| std::iter::once(0..count).collect()).map_err(refuse)?;
    let contents = Contents::parse(&read.contents, read.count).map_err(refuse)?;
    Ok(contents
        .tables
        .iter()
        .find(|stored| stored.name == table)
        .map(|stored| stored.capacity.unwrap_or(stored.rows as u32)))
}

fn cannot_resume(name: &str, cause: &str) -> Error {
    Error::refused(format!("cannot resume from {name}: {cause}"))
}
