//! The list of a program's tables.

use std::ops::{Index, IndexMut};

use super::{Table, TableId};
use crate::arena::Arena;

/// The tables that are state, followed by the local lattices of procedures, whose columns are all scratch.
///
/// Any of them can be looked up, but only [`Tables::all`] lists the local ones, so that none reaches the host.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    all: Arena<TableId, Table>,
    /// How many are state.
    state: usize,
}

impl Tables {
    pub fn push(&mut self, table: Table) -> TableId {
        assert_eq!(self.state, self.all.len(), "state is declared before any local lattice");
        self.state += 1;
        self.all.push(table)
    }

    /// Adds state to a finished program, whose local lattices then count as state without fields.
    pub(crate) fn push_after_locals(&mut self, table: Table) -> TableId {
        self.state = self.all.len();
        self.push(table)
    }

    pub(crate) fn push_local(&mut self, table: Table) -> TableId {
        self.all.push(table)
    }

    pub fn is_local(&self, table: TableId) -> bool {
        table.0 as usize >= self.state
    }

    pub fn all(&self) -> &Arena<TableId, Table> {
        &self.all
    }

    pub fn len(&self) -> usize {
        self.state
    }

    pub fn is_empty(&self) -> bool {
        self.state == 0
    }

    pub fn handles(&self) -> impl Iterator<Item = TableId> + use<> {
        self.all.handles().take(self.state)
    }

    pub fn iter(&self) -> impl Iterator<Item = (TableId, &Table)> {
        self.all.iter().take(self.state)
    }

    pub fn values(&self) -> std::slice::Iter<'_, Table> {
        self.all.values().as_slice()[..self.state].iter()
    }
}

impl Index<TableId> for Tables {
    type Output = Table;

    fn index(&self, table: TableId) -> &Table {
        &self.all[table]
    }
}

impl IndexMut<TableId> for Tables {
    fn index_mut(&mut self, table: TableId) -> &mut Table {
        &mut self.all[table]
    }
}
