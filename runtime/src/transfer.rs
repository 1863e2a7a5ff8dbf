//! State as words, for the crate that moves it to and from files. Whoever writes here keeps the state valid.

use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;
use std::sync::Arc;

use lusine_compiler::program::{Field, GlobalId, GlobalWord, Precision, Program, Table, TableId, Type, Unit};
use serde_json::Value;

use crate::place::{Place, Root};
use crate::{Error, Result, Simulation, json};

/// The most words that pass at once where state is moved in pieces.
const PIECE: usize = 1 << 22;

/// A simulation that has settled without a fault.
pub struct Transfer<'s>(&'s mut Simulation);

/// A place, with what a file needs to know of it.
#[derive(Clone)]
pub struct Located {
    /// As typed.
    pub name: String,
    /// The table, if the place is a table or a column.
    pub table: Option<TableId>,
    /// Where the value starts in a row or a global of its own, or `None` if it is reached in any other way.
    pub offset: Option<u32>,
    /// The type of one value.
    pub ty: Type,
    place: Place,
}

impl Located {
    /// Finds a place in a program.
    pub fn new(program: &Program, name: &str) -> Result<Self> {
        let place = Place::parse_vast_too(program, name)?;
        let is_direct = place.through.is_empty() && matches!(place.root, Root::Table(_) | Root::Global(_));
        let offset = is_direct.then_some(place.offset);
        Ok(Self { name: name.trim().to_owned(), table: place.table(), offset, ty: place.ty, place })
    }
}

impl<'s> Transfer<'s> {
    /// Waits for the simulation, and fails if it has met a fault.
    pub fn new(simulation: &'s mut Simulation) -> Result<Self> {
        simulation.wait()?;
        Ok(Self(simulation))
    }

    /// The checked program.
    pub fn program(&self) -> Arc<Program> {
        self.0.program.clone()
    }

    /// The text that a word stands for.
    pub fn text(&self, word: u32) -> &str {
        &self.0.texts.list()[word as usize]
    }

    /// The word of a text, which is added if it is new.
    pub fn text_word(&mut self, text: &str) -> u32 {
        self.0.texts.word(text)
    }

    /// A place's values, one after another.
    pub fn read(&mut self, place: &Located) -> Result<Vec<u32>> {
        self.0.read_words(&place.place)
    }

    /// The number of values that a place has: one, or one for each row.
    pub fn count(&mut self, place: &Located) -> Result<u64> {
        Ok(self.0.value_count(&place.place)? as u64)
    }

    /// Hands over a table's or a column's values as JSON, each made when it is asked for.
    pub fn each_value(&mut self, place: &Located, take: &mut dyn FnMut(Value) -> io::Result<()>) -> io::Result<()> {
        self.0.each_value(&place.place, take)
    }

    /// Whether a place starts at a row whose key no row has. Reading the place would say so too, but more slowly.
    pub fn lacks_key(&mut self, place: &Located) -> Result<bool> {
        let Root::Row(table, name) = &place.place.root else { return Ok(false) };
        Ok(key_field(&self.0.program, *table).is_some() && self.0.keyed_row(*table, name)?.is_none())
    }

    /// The number of rows that a table has now.
    pub fn row_count(&mut self, table: TableId) -> Result<u32> {
        Ok(self.0.engine.row_count(table)?)
    }

    /// Rows that this adds hold anything until they are written.
    pub fn set_row_count(&mut self, table: TableId, rows: u32) -> Result<()> {
        Ok(self.0.engine.set_row_count(table, rows)?)
    }

    /// The word at `offset` in every row.
    pub fn read_column(&mut self, table: TableId, offset: u32) -> Result<Vec<u32>> {
        self.0.read_column(table, offset)
    }

    /// Writes the word at `offset` in every row.
    pub fn write_column(&mut self, table: TableId, offset: u32, words: &[u32]) -> Result<()> {
        if words.is_empty() { Ok(()) } else { Ok(self.0.engine.write_column(table, offset, 0, words)?) }
    }

    /// Whether a place has a value for each cell of a lattice in a run in parts, and so should be moved in [`pieces`].
    pub fn is_in_parts(&self, place: &Located) -> bool {
        self.0.is_in_parts(&place.place)
    }

    /// Some `words` of a table's or a column's value in each of some rows.
    pub fn read_piece(&mut self, place: &Located, words: Range<u32>, rows: Range<u64>) -> Result<Vec<u32>> {
        self.0.read_piece(&place.place, words, rows)
    }

    /// The word at `offset` in some rows.
    pub fn read_cells(&mut self, table: TableId, offset: u32, rows: Range<u64>) -> Result<Vec<u32>> {
        Ok(self.0.engine.read_cells(table, offset, rows)?)
    }

    /// Writes the word at `offset` in some rows.
    pub fn write_cells(&mut self, table: TableId, offset: u32, first_row: u64, words: &[u32]) -> Result<()> {
        Ok(self.0.engine.write_cells(table, offset, first_row, words)?)
    }

    /// All of a global's words.
    pub fn read_global(&mut self, global: GlobalId) -> Result<Vec<u32>> {
        Ok(self.0.engine.read_global(global)?)
    }

    /// Writes all of a global's words.
    pub fn write_global(&mut self, global: GlobalId, words: &[u32]) -> Result<()> {
        Ok(self.0.engine.write_global(GlobalWord { global, offset: 0 }, words)?)
    }
}

/// Cuts so many rows, of `width` words each, into runs that take little memory.
pub fn pieces(rows: u64, width: usize) -> impl DoubleEndedIterator<Item = Range<u64>> {
    let length = (PIECE / width.max(1)).max(1) as u64;
    (0..rows.div_ceil(length)).map(move |piece| piece * length..rows.min((piece + 1) * length))
}

/// A file that can be read again and again: this one, or for a pipe a temporary copy of all that it gives.
pub fn rereadable(mut file: File) -> io::Result<File> {
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    let folder = std::env::temp_dir();
    let copy =
        tempfile::tempfile().and_then(|mut copy| io::copy(&mut file, &mut copy).and(copy.rewind()).map(|()| copy));
    copy.map_err(|error| io::Error::other(format!("{error}, while copying it to {}", folder.display())))
}

/// The pieces of each column in turn of a table that has so many `rows`, each with the column's offset.
pub(crate) fn column_pieces(table: &Table, rows: u32) -> impl Iterator<Item = (u32, Range<u64>)> + use<> {
    let rows = table.cells_or(rows);
    (0..table.defaults.len() as u32).flat_map(move |offset| pieces(rows, 1).map(move |piece| (offset, piece)))
}

/// A table's key, if it has one.
pub fn key_field(program: &Program, table: TableId) -> Option<&Field> {
    json::key_field(program, table)
}

/// The number in `unit` with the fewest digits that reads back to the stored `si`.
pub fn shortest(unit: &Unit, precision: Precision, si: f64) -> f64 {
    json::shortest(unit, precision, si)
}

/// An error of the kind [`Refused`](crate::ErrorKind::Refused).
pub fn refused(sentence: impl Into<String>) -> Error {
    Error::refused(sentence)
}

/// An error of the kind [`Usage`](crate::ErrorKind::Usage).
pub fn usage(sentence: impl Into<String>) -> Error {
    Error::usage(sentence)
}
