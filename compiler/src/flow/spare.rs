//! Columns that hold nothing from one use to the next.

use rustc_hash::FxHashMap;

use super::{ColumnId, Flow, Kind};

/// For each kind and length, the columns that there are and how many of them are taken.
#[derive(Default)]
pub(crate) struct SpareColumns(FxHashMap<(Kind, u32), (Vec<ColumnId>, usize)>);

impl SpareColumns {
    /// One that has not been taken since the last release. A new one is given `label`.
    pub fn take(&mut self, flow: &mut Flow, label: &str, kind: Kind, length: u32) -> ColumnId {
        let (columns, taken) = self.0.entry((kind, length)).or_default();
        if *taken == columns.len() {
            columns.push(flow.add_column(label.into(), kind, length, None));
        }
        *taken += 1;
        columns[*taken - 1]
    }

    pub fn release(&mut self) {
        self.0.values_mut().for_each(|(_, taken)| *taken = 0);
    }

    pub fn contains(&self, column: ColumnId) -> bool {
        self.0.values().any(|(columns, _)| columns.contains(&column))
    }
}
