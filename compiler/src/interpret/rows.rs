//! Row loops, and rows that come and go.
//!
//! A row loop changes no state until it ends, which is how all its rows run as if at once.

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use super::memory::Input;
use super::sends::Outbox;
use super::state::{Erasure, field_words};
use super::stop::blame_row;
use super::{Machine, Outcome};
use crate::fault::Cause;
use crate::program::{ColumnId, ExpressionId, LocalId, Rows, SENDING_BATCH, Statement, TableId, Type};

/// A running row loop, and what it will do when it ends.
#[derive(Default)]
pub(super) struct RowLoop {
    /// `None` over a range.
    table: Option<TableId>,
    pub row: u32,
    /// The new array of each word of a column that has been assigned.
    assigned: FxHashMap<(ColumnId, usize), Vec<u32>>,
    /// In order.
    erased: Vec<u32>,
    inserted: Vec<Insertions>,
    /// `None` if the loop never sends.
    outbox: Option<Outbox>,
}

/// The rows that a loop has inserted into one table.
pub(super) struct Insertions {
    table: TableId,
    /// Row after row.
    words: Vec<u32>,
    /// The row and the statement that made each.
    origins: Vec<(u32, Span)>,
}

impl<'p> Machine<'p> {
    pub(super) fn row_loop(&mut self, over: Rows, local: LocalId, body: &'p [Statement], span: Span) -> Outcome<()> {
        let (table, rows) = match over {
            Rows::Table(table) => (Some(table), self.row_count(table)),
            Rows::Range(count) => (None, (self.word(count)? as i32).max(0) as u32),
        };
        self.row_loop = Some(RowLoop { table, outbox: Outbox::new(body), ..RowLoop::default() });
        for row in 0..rows {
            self.check_work(span)?;
            self.running_mut().row = row;
            if let Some(outbox) = self.outbox() {
                outbox.begin_row(if table.is_some() { 0 } else { row / SENDING_BATCH });
            }
            let slot = self.slot(local);
            match table {
                Some(table) => self.set_row(local, table, row),
                None => self.stack[slot] = row,
            }
            self.block(body).map_err(|stop| blame_row(stop, row))?;
        }
        self.end_row_loop()
    }

    fn end_row_loop(&mut self) -> Outcome<()> {
        let RowLoop { table, assigned, erased, mut inserted, outbox, .. } =
            self.row_loop.take().expect("a row loop runs");
        for ((column, word), array) in assigned {
            *self.array_mut(column, word) = array;
        }
        if let Some(outbox) = outbox {
            self.deliver(outbox)?;
        }
        if let Some(table) = table {
            self.erase(table, &erased, &mut inserted);
        }
        for Insertions { table, words, origins } in inserted {
            let width = self.state.tables[table].columns.len();
            for (position, (row, span)) in origins.into_iter().enumerate() {
                self.append(table, &words[position * width..][..width], span).map_err(|stop| blame_row(stop, row))?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn running(&self) -> &RowLoop {
        self.row_loop.as_ref().expect("a row loop runs")
    }

    #[inline]
    fn running_mut(&mut self) -> &mut RowLoop {
        self.row_loop.as_mut().expect("a row loop runs")
    }

    /// That of the running row loop, if it sends.
    pub(super) fn outbox(&mut self) -> Option<&mut Outbox> {
        self.row_loop.as_mut()?.outbox.as_mut()
    }

    pub(super) fn own_column(&mut self, column: ColumnId) {
        for word in 0..self.program.columns[column].outside.len() {
            self.stack.push(self.own_word(column, word));
        }
    }

    #[inline]
    pub(super) fn own_word(&self, column: ColumnId, word: usize) -> u32 {
        let RowLoop { assigned, row, .. } = self.running();
        assigned.get(&(column, word)).unwrap_or_else(|| self.array(column, word))[*row as usize]
    }

    pub(super) fn write_own(&mut self, column: ColumnId, word: usize, value: u32) {
        let mut running = self.row_loop.take().expect("a row loop runs");
        let array = running.assigned.entry((column, word)).or_insert_with(|| self.array(column, word).clone());
        array[running.row as usize] = value;
        self.row_loop = Some(running);
    }

    pub(super) fn insert(&mut self, table: TableId, row: ExpressionId, span: Span) -> Outcome<()> {
        let start = self.stack.len();
        self.push(row)?;
        self.trap_nan(Type::Struct(self.program.tables[table].row), start, span)?;
        let Some(RowLoop { inserted, row, .. }) = &mut self.row_loop else {
            let words = self.stack.split_off(start);
            return self.append(table, &words, span);
        };
        let position = inserted.iter().position(|insertions| insertions.table == table).unwrap_or_else(|| {
            inserted.push(Insertions { table, words: Vec::new(), origins: Vec::new() });
            inserted.len() - 1
        });
        let insertions = &mut inserted[position];
        // Whatever is erased, nothing after the first row beyond the capacity can matter.
        if insertions.origins.len() <= self.program.tables[table].capacity as usize {
            insertions.words.extend_from_slice(&self.stack[start..]);
            insertions.origins.push((*row, span));
        }
        self.stack.truncate(start);
        Ok(())
    }

    fn append(&mut self, table: TableId, words: &[u32], span: Span) -> Outcome<()> {
        let declared = &self.program.tables[table];
        let key = declared.key.map(|field| words[field_words(self.program, table, field).start]);
        if key.is_some_and(|key| self.state.find(self.program, table, key).is_some()) {
            return Err(self.fault(Cause::RepeatedKey(table), span));
        }
        if self.state.tables[table].rows < declared.capacity {
            self.state.append(table, words, key);
            self.memory.note_write(Input::Rows(table));
        } else if !declared.drop_when_full {
            return Err(self.fault(Cause::FullTable(table), span));
        }
        Ok(())
    }

    pub(super) fn erase_own(&mut self) {
        let running = self.running_mut();
        if running.erased.last() != Some(&running.row) {
            running.erased.push(running.row);
        }
    }

    /// Erases rows, given in order, and makes every relation follow: in state, in locals and in `inserted`.
    pub(super) fn erase(&mut self, table: TableId, rows: &[u32], inserted: &mut [Insertions]) {
        if rows.is_empty() {
            return;
        }
        let erasure = Erasure::new(self.program, table, rows);
        self.state.erase(&erasure);
        for Insertions { table, words, .. } in inserted {
            erasure.follow_values(Type::Struct(self.program.tables[*table].row), words);
        }
        for (column, arrays) in &mut self.scratch {
            let scalars = self.program.scalars(self.program.columns[*column].ty);
            scalars.into_iter().zip(arrays).for_each(|(scalar, array)| erasure.follow_values(scalar, array));
        }
        for frame in self.callers.iter().chain([&self.frame]) {
            for (id, local) in frame.function.iter().flat_map(|function| function.locals.iter()) {
                let words = self.span_of(*frame, id);
                erasure.follow_values(local.ty, &mut self.stack[words]);
            }
        }
        self.memory.forget();
    }
}
