//! Rows that the host inserts and erases.

use std::ops::Range;

use lusine_compiler::interpret::Erasure;
use lusine_compiler::program::{DefaultWord, GlobalWord, TableId, Type};
use serde_json::Value;

use super::Simulation;
use super::encode::Encoder;
use crate::place::{Place, Root};
use crate::{Error, Result};

/// Each costs a GPU a copy in every column, so for more it is quicker to rewrite the table.
const MOST_QUEUED_ERASURES: usize = 1024;

impl Simulation {
    /// The number of rows that a table has now.
    pub fn count(&mut self, table: &str) -> Result<u32> {
        let table = self.table(table)?;
        self.wait()?;
        Ok(self.engine.row_count(table)?)
    }

    /// The position of the row that a place such as `components["water"]` names.
    pub fn index(&mut self, row: &str) -> Result<u32> {
        match self.place(row)? {
            Place { root: Root::Row(table, name), .. } => self.wait().and_then(|()| self.find_row(table, &name)),
            _ => Err(Error::usage(format!("`{row}` is not a row, such as `components[\"water\"]`"))),
        }
    }

    /// Adds rows at the end of a table, and gives their positions. If this fails, nothing has changed.
    ///
    /// Each row is an object as for [`set`](Self::set), whose missing fields take their defaults, and whose relations
    /// name rows that are there already. Rows that do not fit are an error, or with `full = drop` are left out.
    pub fn insert(&mut self, table: &str, rows: &[Value]) -> Result<Range<u32>> {
        let (id, first) = self.changing_table(table)?;
        let program = self.program.clone();
        let (declared, defaults) = (&program.tables[id], self.default_row(id)?);
        let room = (declared.capacity - first) as usize;
        if rows.len() > room && !declared.drop_when_full {
            return Err(Error::usage(format!("`{table}` has room for {room} more rows, not {}", rows.len())));
        }
        let rows = &rows[..rows.len().min(room)];
        let (positions, offsets) = (first..first + rows.len() as u32, 0..defaults.len() as u32);
        let mut words = defaults.repeat(rows.len());
        let mut encoder = Encoder::new(self);
        let encoded = encoder.encode_list(Type::Struct(declared.row), rows.len(), rows, &mut words);
        encoded.map_err(|problem| encoder.error(table, &problem))?;
        self.check_keys(id, positions.clone(), offsets.clone(), &words)?;
        self.engine.set_row_count(id, positions.end)?;
        self.write_rows(id, first, offsets, &words)?;
        Ok(positions)
    }

    /// Removes the rows at some positions, given in any order. The others close ranks, and every relation goes on
    /// naming the same row, or becomes `none`.
    pub fn erase(&mut self, table: &str, positions: &[u32]) -> Result<()> {
        let (id, count) = self.changing_table(table)?;
        let mut rows = positions.to_vec();
        rows.sort_unstable();
        rows.dedup();
        match rows.last() {
            Some(last) if *last >= count => Err(Error::usage(format!("`{table}` has {count} rows, and no row {last}"))),
            Some(_) => self.erase_rows(id, &rows, count),
            None => Ok(()),
        }
    }

    fn erase_rows(&mut self, erased: TableId, rows: &[u32], count: u32) -> Result<()> {
        let program = self.program.clone();
        let mut types = (program.globals.values().map(|global| global.ty))
            .chain(program.tables.values().map(|table| Type::Struct(table.row)));
        if let Some(engine) = self.engine.as_gpu()
            && rows.len() <= MOST_QUEUED_ERASURES
            && !types.any(|ty| program.scalars(ty).contains(&Type::Relation(erased)))
        {
            let starts = std::iter::once(0).chain(rows.iter().map(|row| row + 1));
            let kept = starts.zip(rows.iter().copied().chain([count])).map(|(start, end)| start..end);
            return Ok(engine.keep_rows(erased, &Vec::from_iter(kept.filter(|run| !run.is_empty())))?);
        }
        self.wait()?;
        let erasure = Erasure::new(&program, erased, rows);
        for (global, declared) in program.globals.iter() {
            if program.scalars(declared.ty).contains(&Type::Relation(erased)) {
                let mut words = self.engine.read_global(global)?;
                erasure.follow_values(declared.ty, &mut words);
                self.engine.write_global(GlobalWord { global, offset: 0 }, &words)?;
            }
        }
        for (table, declared) in program.tables.iter() {
            let columns = program.scalars(Type::Struct(declared.row)).into_iter().zip(0..);
            for (scalar, offset) in columns.filter(|column| table == erased || column.0 == Type::Relation(erased)) {
                let mut column = self.read_column(table, offset)?;
                if table == erased {
                    erasure.close_ranks(&mut column);
                }
                erasure.follow_values(scalar, &mut column);
                self.write_rows(table, 0, offset..offset + 1, &column)?;
            }
        }
        Ok(self.engine.set_row_count(erased, count - rows.len() as u32)?)
    }

    /// The words of a row whose fields all have their defaults.
    pub(crate) fn default_row(&mut self, table: TableId) -> Result<Vec<u32>> {
        let word = |default: &DefaultWord| match *default {
            DefaultWord::Constant(word) => Ok(word),
            DefaultWord::Row(global) => Ok(self.engine.read_global(global)?[0]),
        };
        self.program.tables[table].defaults.iter().map(word).collect()
    }

    pub(crate) fn table(&self, name: &str) -> Result<TableId> {
        let table = self.place(name)?.table().filter(|&table| self.program.tables[table].name == name.trim());
        table.ok_or_else(|| Error::usage(format!("`{name}` is not a table")))
    }

    /// A table that is no lattice, and its number of rows.
    fn changing_table(&mut self, name: &str) -> Result<(TableId, u32)> {
        let table = self.table(name)?;
        self.await_rows(table)?;
        match self.program.tables[table].lattice {
            Some(_) => Err(Error::usage(format!("`{name}` is a lattice, whose rows are fixed"))),
            None => Ok((table, self.engine.row_count(table)?)),
        }
    }
}
