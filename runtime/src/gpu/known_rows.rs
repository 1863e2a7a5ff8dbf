//! The counts and keys of the tables whose rows only the host inserts and erases. The host keeps a copy of them, so
//! that it can find and write rows without waiting for the device.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use lusine_compiler::program::{Initial, Program, Rows, Statement, StatementKind, Table, TableId};

use crate::json::key_field;

pub(super) struct KnownRows(HashMap<TableId, Known>);

struct Known {
    count: u32,
    /// The key's offset, and its word in each row.
    keys: Option<(u32, Vec<u32>)>,
}

impl KnownRows {
    pub fn new(program: &Program, is_test: bool) -> Self {
        let mut resized = HashSet::new();
        program.functions.values().for_each(|function| find_resized(&function.body, None, &mut resized));
        let known = |id, table: &Table| {
            let keys = key_field(program, id).map(|key| match program.initial(table, key.offset as usize) {
                Initial::Rows(words) => (key.offset, words),
                Initial::Fill { word, rows } => (key.offset, vec![word; rows as usize]),
            });
            (id, Known { count: table.rows, keys })
        };
        let tables = program.tables.iter().filter(|(id, table)| !resized.contains(id) || (table.host && !is_test));
        Self(tables.map(|(id, table)| known(id, table)).collect())
    }

    pub fn count(&self, table: TableId) -> Option<u32> {
        Some(self.0.get(&table)?.count)
    }

    pub fn set_count(&mut self, table: TableId, rows: u32) {
        if let Some(known) = self.0.get_mut(&table) {
            known.count = rows;
            known.keys.iter_mut().for_each(|(_, words)| words.resize(rows as usize, 0));
        }
    }

    /// The words of a column, if it is a key that is known.
    pub fn read(&mut self, column: (TableId, u32), rows: Range<u32>) -> Option<Vec<u32>> {
        Some(self.keys(column)?.get(rows.start as usize..rows.end as usize)?.to_vec())
    }

    pub fn write(&mut self, column: (TableId, u32), first: u32, words: &[u32]) {
        if let Some(keys) = self.keys(column) {
            let rows = first as usize..first as usize + words.len();
            keys.resize(keys.len().max(rows.end), 0);
            keys[rows].copy_from_slice(words);
        }
    }

    pub fn close_ranks(&mut self, table: TableId, kept: &[Range<u32>]) {
        if let Some((_, words)) = self.0.get_mut(&table).and_then(|known| known.keys.as_mut()) {
            *words = kept.iter().flat_map(|run| &words[run.start as usize..run.end as usize]).copied().collect();
        }
    }

    fn keys(&mut self, (table, offset): (TableId, u32)) -> Option<&mut Vec<u32>> {
        let (key, words) = self.0.get_mut(&table)?.keys.as_mut()?;
        (*key == offset).then_some(words)
    }
}

/// `own` is the table of the enclosing row loop.
fn find_resized(body: &[Statement], own: Option<TableId>, resized: &mut HashSet<TableId>) {
    for statement in body {
        match &statement.kind {
            StatementKind::Insert { table, .. } | StatementKind::Erase { table, .. } => _ = resized.insert(*table),
            StatementKind::EraseOwn => resized.extend(own),
            StatementKind::If { branches, otherwise } => {
                let blocks = branches.iter().map(|(_, block)| block).chain([otherwise]);
                blocks.for_each(|block| find_resized(block, own, resized));
            }
            StatementKind::Loop { body, next, .. } => {
                [body, next].into_iter().for_each(|block| find_resized(block, own, resized));
            }
            StatementKind::Rows { over, body, .. } => {
                find_resized(body, if let Rows::Table(table) = over { Some(*table) } else { None }, resized);
            }
            _ => {}
        }
    }
}
