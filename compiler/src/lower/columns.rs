//! The program's columns, each of which is one column of `Flow` for every word.

use super::Lowerer;
use super::state::named_words;
use crate::flow::ColumnId;
use crate::program::{self, Lifetime, TableId};

impl Lowerer<'_> {
    /// Gives a scratch column words of its own, until the enclosing scope ends. A later pass shares their memory.
    pub(super) fn begin_column(&mut self, id: program::ColumnId) {
        let (column, flow) = (&self.program.columns[id], &mut *self.build.flow);
        let word = |(label, kind)| {
            let length = self.program.tables[column.table].capacity;
            let word = flow.add_column(label, kind, length, Some(column.table));
            flow.columns[word].local = true;
            word
        };
        let words = named_words(self.program, &column.name, column.ty).into_iter().map(word).collect();
        self.scratch.push((id, words));
    }

    pub(super) fn columns_of(&self, id: program::ColumnId) -> Vec<ColumnId> {
        let column = &self.program.columns[id];
        match column.lifetime {
            Lifetime::State { offset } => {
                self.build.flow.tables[column.table].columns[offset as usize..][..column.outside.len()].to_vec()
            }
            Lifetime::Scratch => {
                let living = self.scratch.iter().rfind(|living| living.0 == id);
                living.expect("a column is used only while it lives").1.clone()
            }
        }
    }

    /// A table's fields, and then the scratch columns that are alive on it.
    pub(super) fn living_columns(&self, table: TableId) -> Vec<program::ColumnId> {
        let scratch = self.scratch.iter().map(|living| living.0).filter(|&id| self.program.columns[id].table == table);
        self.program.tables[table].columns.iter().copied().chain(scratch).collect()
    }
}
