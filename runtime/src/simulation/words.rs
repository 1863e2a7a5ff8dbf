//! Reading and writing a place as words, value after value. Whatever is written here leaves the state valid.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io;
use std::ops::Range;

use lusine_compiler::fault::STEP_OVERFLOW;
use lusine_compiler::program::{GlobalId, GlobalWord, NONE, TableId, Type};
use serde_json::Value;

use super::Simulation;
use super::encode::cell;
use crate::json::key_field;
use crate::place::{Place, Root};
use crate::transfer::pieces;
use crate::{Error, Result};

/// Where a place's values are now.
enum Holder {
    Fixed(Vec<u32>),
    Global(GlobalId),
    Rows(TableId, Range<u64>),
    /// The rows that a column of relations names.
    Gathered(TableId, Vec<u32>),
}

impl Simulation {
    /// The number of values that a place has: one, or one for each row.
    pub(crate) fn value_count(&mut self, place: &Place) -> Result<usize> {
        let Some(table) = place.table() else { return Ok(1) };
        self.await_rows(table)?;
        Ok(self.program.tables[table].cells_or(self.engine.row_count(table)?) as usize)
    }

    /// Whether a table's count and keys can be had without waiting for a GPU.
    pub(super) fn knows_rows(&mut self, table: TableId) -> bool {
        self.engine.as_gpu().is_some_and(|engine| engine.knows_rows(table))
    }

    /// Waits for the steps, if they may change which rows a table has.
    pub(crate) fn await_rows(&mut self, table: TableId) -> Result<()> {
        if self.knows_rows(table) { self.check_fault() } else { self.wait() }
    }

    pub(crate) fn read_words(&mut self, place: &Place) -> Result<Vec<u32>> {
        self.wait()?;
        let holder = self.locate(place, None)?;
        self.read_held(&holder, place.offset, self.program.width(place.ty))
    }

    /// Whether a place has a value for each cell of a lattice in a run in parts, and so should be moved in pieces.
    pub(crate) fn is_in_parts(&self, place: &Place) -> bool {
        self.is_split() && place.table().is_some_and(|table| self.program.tables[table].lattice.is_some())
    }

    /// Some `words` of a table's or a column's value in each of some rows.
    pub(crate) fn read_piece(&mut self, place: &Place, words: Range<u32>, rows: Range<u64>) -> Result<Vec<u32>> {
        let holder = self.locate(place, Some(rows))?;
        self.read_held(&holder, place.offset + words.start, words.len() as u32)
    }

    /// Hands over a table's or a column's values as JSON, reading them a piece at a time.
    pub(crate) fn each_value(
        &mut self,
        place: &Place,
        take: &mut dyn FnMut(Value) -> io::Result<()>,
    ) -> io::Result<()> {
        let width = self.program.width(place.ty);
        for rows in pieces(self.value_count(place).map_err(io::Error::other)? as u64, width as usize) {
            let words = self.read_piece(place, 0..width, rows.clone()).map_err(io::Error::other)?;
            let decoder = self.decoder(place.ty, &words).map_err(io::Error::other)?;
            let mut starts = (0..(rows.end - rows.start) as usize).map(|row| row * width as usize);
            starts.try_for_each(|start| take(decoder.value(place.ty, &words[start..])))?;
        }
        Ok(())
    }

    /// Writes all of a place's values, or if one is not valid, nothing. Floats must be clean, and texts known.
    pub(crate) fn write_words(&mut self, place: &Place, words: &[u32]) -> Result<()> {
        self.write_given(place, words, &vec![true; self.program.width(place.ty) as usize])
    }

    /// The same, for only those words of each value that are `given`.
    pub(super) fn write_given(&mut self, place: &Place, words: &[u32], given: &[bool]) -> Result<()> {
        let refuse = |why: &str| Error::usage(format!("`{}` cannot be written: {why}", place.name));
        let holder = self.locate(place, None)?;
        self.check_ranges(place, words, given)?;
        match holder {
            Holder::Fixed(_) if matches!(place.root, Root::Step) => Err(refuse("only steps change it")),
            Holder::Fixed(_) => Err(refuse("it is a constant, which only `--define` or `Compiler::define` replaces")),
            Holder::Gathered(..) => Err(refuse("it is reached through a column of relations")),
            Holder::Global(global) => {
                let mut first = 0;
                for run in given.chunk_by(PartialEq::eq) {
                    let start = GlobalWord { global, offset: place.offset + first as u32 };
                    if run[0] {
                        self.engine.write_global(start, &words[first..][..run.len()])?;
                    }
                    first += run.len();
                }
                Ok(())
            }
            Holder::Rows(table, rows) => {
                let offsets = place.offset..place.offset + self.program.width(place.ty);
                let key = key_field(&self.program, table).and_then(|key| key.offset.checked_sub(place.offset));
                if key.is_some_and(|key| given.get(key as usize) == Some(&true)) {
                    self.check_keys(table, rows.start as u32..rows.end as u32, offsets.clone(), words)?;
                }
                let mut columns = offsets.enumerate().filter(|(word, _)| given[*word]);
                columns.try_for_each(|(word, offset)| {
                    self.write_strided((table, offset), rows.start, words, word, given.len())
                })
            }
        }
    }

    /// Whether [`fill`](Self::fill) spares a wait for a table's count. Keys and relations are checked against its rows.
    pub(super) fn can_fill(&mut self, place: &Place, table: TableId, given: &[bool]) -> bool {
        let key = key_field(&self.program, table).map(|key| key.offset);
        let words = (place.offset..).zip(self.program.scalars(place.ty)).zip(given);
        let mut written = words.filter(|(_, given)| **given).map(|(word, _)| word);
        written.all(|(offset, scalar)| Some(offset) != key && !matches!(scalar, Type::Relation(_)))
            && place.through.is_empty()
            && self.progress.is_none()
            && self.engine.as_gpu().is_some_and(|engine| !engine.knows_rows(table))
    }

    /// Writes the `given` words of one value to every row that a table on a GPU can hold, however many it has.
    pub(super) fn fill(&mut self, place: &Place, table: TableId, words: &[u32], given: &[bool]) -> Result<()> {
        self.check_fault()?;
        let engine = self.engine.as_gpu().expect("only a GPU's columns are filled");
        let mut written = (place.offset..).zip(words).zip(given).filter(|(_, given)| **given);
        Ok(written.try_for_each(|((offset, word), _)| engine.fill_column(table, offset, *word))?)
    }

    /// Writes the words at `offsets` of some rows, which lie row after row in `words`.
    pub(crate) fn write_rows(&mut self, table: TableId, first: u32, offsets: Range<u32>, words: &[u32]) -> Result<()> {
        let width = offsets.len();
        offsets
            .enumerate()
            .try_for_each(|(word, offset)| self.write_strided((table, offset), first.into(), words, word, width))
    }

    /// Writes one word of each value, which has `width` of them, to a column from row `first` on.
    fn write_strided(
        &mut self,
        (table, offset): (TableId, u32),
        first: u64,
        words: &[u32],
        word: usize,
        width: usize,
    ) -> Result<()> {
        let column: Cow<[u32]> =
            if width == 1 { words.into() } else { words.iter().skip(word).step_by(width).copied().collect() };
        if column.is_empty() { Ok(()) } else { Ok(self.engine.write_cells(table, offset, first, &column)?) }
    }

    /// The whole of the column at `offset`.
    pub(crate) fn read_column(&mut self, table: TableId, offset: u32) -> Result<Vec<u32>> {
        let rows = self.engine.row_count(table)?;
        Ok(self.engine.read_column(table, offset, 0..rows)?)
    }

    /// This waits only if the steps may move the place, so that a game can write while the last frame still runs. Of a
    /// table or a column it finds all rows, or `only` some.
    fn locate(&mut self, place: &Place, only: Option<Range<u64>>) -> Result<Holder> {
        match place.root {
            Root::Global(_) if place.through.is_empty() => self.check_fault()?,
            Root::Table(table) | Root::Row(table, _) if place.through.is_empty() => self.await_rows(table)?,
            _ => self.wait()?,
        }
        let mut holder = match &place.root {
            Root::Step => match self.steps_u64()? {
                steps @ ..STEP_OVERFLOW => Holder::Fixed(vec![steps as u32]),
                steps => return Err(Error::usage(format!("`lusine.step` is {steps}, which no integer holds"))),
            },
            Root::Constant(constant) => Holder::Fixed(self.program.constants[*constant].words.clone()),
            Root::Global(global) => Holder::Global(*global),
            Root::Table(table) => Holder::Rows(*table, only.unwrap_or(0..self.engine.row_count(*table)?.into())),
            Root::Row(table, name) => {
                let cell = self.program.tables[*table].lattice.as_ref().and_then(|lattice| cell(lattice, name));
                let row = cell.map_or_else(|| self.find_row(*table, name).map(u64::from), Ok)?;
                Holder::Rows(*table, row..row + 1)
            }
        };
        for &(offset, table) in &place.through {
            let rows = self.read_held(&holder, offset, 1)?;
            if rows.contains(&NONE) {
                return Err(Error::usage(format!("`{}` is reached through a relation that is `none`", place.name)));
            }
            holder = match place.table() {
                Some(_) => Holder::Gathered(table, rows),
                None => Holder::Rows(table, rows[0].into()..u64::from(rows[0]) + 1),
            };
        }
        Ok(holder)
    }

    fn read_held(&mut self, holder: &Holder, offset: u32, width: u32) -> Result<Vec<u32>> {
        let part = |words: &[u32]| words[offset as usize..][..width as usize].to_vec();
        let offsets = offset..offset + width;
        match holder {
            Holder::Fixed(words) => Ok(part(words)),
            Holder::Global(global) => Ok(part(&self.engine.read_global(*global)?)),
            Holder::Rows(table, rows) => {
                interleave(offsets, |offset| Ok(self.engine.read_cells(*table, offset, rows.clone())?))
            }
            Holder::Gathered(table, rows) => interleave(offsets, |offset| {
                let column = self.read_column(*table, offset)?;
                Ok(rows.iter().map(|&row| column[row as usize]).collect())
            }),
        }
    }

    /// Checks that every relation names a row, and every enum a member.
    fn check_ranges(&mut self, place: &Place, words: &[u32], given: &[bool]) -> Result<()> {
        let scalars = self.program.scalars(place.ty);
        for (offset, &scalar) in scalars.iter().enumerate().filter(|(offset, _)| given[*offset]) {
            let column = || words.iter().skip(offset).step_by(scalars.len());
            let (count, kind, name) = match scalar {
                // The count may have to be waited for.
                Type::Relation(_) if column().all(|word| *word == NONE) => continue,
                Type::Relation(table) => (self.engine.row_count(table)?, "row", &self.program.tables[table].name),
                Type::Enum(id) => (self.program.enums[id].members.len() as u32, "member", &self.program.enums[id].name),
                _ => continue,
            };
            let is_outside = |word: &&u32| **word >= count && !(**word == NONE && matches!(scalar, Type::Relation(_)));
            if let Some(&word) = column().find(is_outside) {
                return Err(Error::usage(format!("`{}`: `{name}` has no {kind} {}", place.name, word as i32)));
            }
        }
        Ok(())
    }

    /// Checks that keys stay unique if `words` are written at `offsets` of `rows`, which may be new ones at the end.
    pub(crate) fn check_keys(
        &mut self,
        table: TableId,
        rows: Range<u32>,
        offsets: Range<u32>,
        words: &[u32],
    ) -> Result<()> {
        let program = self.program.clone();
        let Some(field) = key_field(&program, table).filter(|field| offsets.contains(&field.offset)) else {
            return Ok(());
        };
        let before = self.read_column(table, field.offset)?;
        let mut seen: HashSet<u32> =
            before.into_iter().zip(0..).filter(|it| !rows.contains(&it.1)).map(|it| it.0).collect();
        let mut keys = words.iter().skip((field.offset - offsets.start) as usize).step_by(offsets.len());
        match keys.find(|&&key| !seen.insert(key)) {
            Some(&key) => {
                let key = self.decoder(field.ty, &[key])?.value(field.ty, &[key]);
                Err(Error::usage(format!("`{}` would have two rows with the key {key}", program.tables[table].name)))
            }
            None => Ok(()),
        }
    }
}

/// The columns at `offsets`, row after row.
pub(crate) fn interleave(offsets: Range<u32>, mut read: impl FnMut(u32) -> Result<Vec<u32>>) -> Result<Vec<u32>> {
    let (width, mut words) = (offsets.len(), Vec::new());
    if width == 1 {
        return read(offsets.start);
    }
    for (word, offset) in offsets.enumerate() {
        let column = read(offset)?;
        words.resize(column.len() * width, 0);
        words.iter_mut().skip(word).step_by(width).zip(column).for_each(|(to, from)| *to = from);
    }
    Ok(words)
}
