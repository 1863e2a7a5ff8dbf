//! Resumes a run in parts without ever holding a whole lattice.

use std::fs::File;

use lusine_compiler::interpret::State;
use lusine_compiler::program::{Program, TableId};

use super::cannot_resume;
use super::contents::Contents;
use super::fit::Fitter;
use super::frame::{self, Unframed};
use crate::transfer::pieces;
use crate::{Result, Simulation};

impl Simulation {
    /// Reads the cells three times: for the checksum, to see that they fit, and only then to write them.
    pub(super) fn resume_in_pieces(&mut self, file: &mut File, name: &str) -> Result<Vec<String>> {
        let (program, refuse) = (self.program.clone(), |cause: String| cannot_resume(name, &cause));
        let cells = |contents: &[u8], count| {
            let Ok(contents) = Contents::parse(contents, count) else { return vec![] };
            contents.cells().map(|(table, field, first)| first..first + field.words(table.rows).unwrap_or(0)).collect()
        };
        let read = frame::read(file, cells).map_err(refuse)?;
        let contents = Contents::parse(&read.contents, read.count).map_err(refuse)?;
        let mut fitter = Fitter::new(&program, &mut self.texts, &contents, &read.words, false).map_err(refuse)?;
        let state = fitter.state().map_err(refuse)?;
        let mut cells =
            Cells { program: &program, file, name, read: &read, contents: &contents, fitter: &fitter, state: &state };
        cells.each_piece(|_, _, _, _| Ok(()))?;
        self.restore(&state)?;
        cells.each_piece(|table, offset, first, words| Ok(self.engine.write_cells(table, offset, first, words)?))?;
        self.started = contents.started;
        Ok(fitter.gained)
    }
}

struct Cells<'a> {
    program: &'a Program,
    file: &'a mut File,
    name: &'a str,
    read: &'a Unframed,
    contents: &'a Contents,
    fitter: &'a Fitter<'a>,
    state: &'a State,
}

impl Cells<'_> {
    /// Hands over each piece of each column of each lattice, with its offset in a row and its first row.
    fn each_piece(&mut self, mut take: impl FnMut(TableId, u32, u64, &[u32]) -> Result<()>) -> Result<()> {
        for (id, table) in self.program.tables.iter().filter(|(_, table)| table.lattice.is_some()) {
            for rows in pieces(table.cells_or(0), table.defaults.len()) {
                let mut stored = Vec::new();
                for (_, field, first) in self.contents.cells().filter(|(holder, ..)| holder.name == table.name) {
                    let mut words = Vec::new();
                    for column in 0..field.words(1).unwrap_or(0) {
                        let first = first + column * table.cells_or(0) + rows.start;
                        let piece = self.read.read_again(self.file, first, (rows.end - rows.start) as usize);
                        words.extend(piece.map_err(|error| cannot_resume(self.name, &error.to_string()))?);
                    }
                    stored.push((field, words));
                }
                let columns = self.fitter.piece(id, rows.clone(), &stored, self.state);
                for (words, offset) in columns.map_err(|cause| cannot_resume(self.name, &cause))?.iter().zip(0..) {
                    take(id, offset, rows.start, words)?;
                }
            }
        }
        Ok(())
    }
}
