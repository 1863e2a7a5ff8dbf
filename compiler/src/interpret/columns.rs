//! Where the words of a column are: in the state, or with the code that declared it.

use super::Machine;
use super::memory::Input;
use crate::program::{ColumnId, Lifetime, NONE, TableId};

impl Machine<'_> {
    #[inline]
    pub(super) fn row_count(&self, table: TableId) -> u32 {
        match &self.program.tables[table] {
            declared if declared.lattice.is_some() => declared.capacity,
            _ => self.state.tables[table].rows,
        }
    }

    pub(super) fn begin_column(&mut self, id: ColumnId) {
        let column = &self.program.columns[id];
        self.scratch.push((id, vec![vec![0; self.row_count(column.table) as usize]; column.outside.len()]));
        self.memory.note_write(Input::Column(id));
    }

    fn scratch_position(&self, id: ColumnId) -> usize {
        self.scratch.iter().rposition(|living| living.0 == id).expect("a column is used only while it lives")
    }

    /// One word of a column, in every row.
    #[inline]
    pub(super) fn array(&self, id: ColumnId, word: usize) -> &Vec<u32> {
        let column = &self.program.columns[id];
        match column.lifetime {
            Lifetime::State { offset } => &self.state.tables[column.table].columns[offset as usize + word],
            Lifetime::Scratch => &self.scratch[self.scratch_position(id)].1[word],
        }
    }

    pub(super) fn array_mut(&mut self, id: ColumnId, word: usize) -> &mut Vec<u32> {
        self.memory.note_write(Input::Column(id));
        let column = &self.program.columns[id];
        match column.lifetime {
            Lifetime::State { offset } => &mut self.state.tables[column.table].columns[offset as usize + word],
            Lifetime::Scratch => {
                let position = self.scratch_position(id);
                &mut self.scratch[position].1[word]
            }
        }
    }

    /// Pushes a column's value in a row, or its value past the edge if the row is [`NONE`].
    pub(super) fn push_column(&mut self, column: ColumnId, row: u32) {
        for (word, &outside) in self.program.columns[column].outside.iter().enumerate() {
            self.stack.push(match row {
                NONE => self.state.default_word(outside),
                _ => self.array(column, word)[row as usize],
            });
        }
    }
}
