//! A pool of columns that hold nothing from one use to the next.

use super::{ColumnId, Flow, Kind};
use crate::program::TableId;

/// Columns are given back in the opposite order to that in which they were taken, as on a stack.
#[derive(Default)]
pub(crate) struct SpareColumns {
    free: Vec<ColumnId>,
    /// The latest last.
    taken: Vec<ColumnId>,
}

impl SpareColumns {
    /// A free column of this shape, or else a new one, which is given `label`.
    pub fn take(&mut self, flow: &mut Flow, label: &str, kind: Kind, length: u32, table: Option<TableId>) -> ColumnId {
        let fits = |id: &ColumnId| {
            let column = &flow.columns[*id];
            (column.kind, column.length, column.table) == (kind, length, table)
        };
        let column = match self.free.iter().rposition(fits) {
            Some(position) => self.free.remove(position),
            None => flow.add_column(label.into(), kind, length, table),
        };
        self.taken.push(column);
        column
    }

    /// How many are taken.
    pub fn taken(&self) -> usize {
        self.taken.len()
    }

    /// Frees all but the first `kept` of those that are taken.
    pub fn release(&mut self, kept: usize) {
        self.free.extend(self.taken.drain(kept..).rev());
    }

    pub fn contains(&self, column: ColumnId) -> bool {
        self.free.contains(&column) || self.taken.contains(&column)
    }
}
