//! Rows that come and go. A pass notes them as it runs, and the tables change when it ends.

use lusine_compiler::flow::{Flow, MAIN_FAULT_REGISTER};
use lusine_compiler::program::TableId;

use super::Runner;
use super::machine::{Machine, Stopped};
use super::workers::split;
use crate::cpu::code::{Insert, Scalar};
use crate::cpu::vector::count_from;

/// About how many nanoseconds it takes to move a word.
const MOVE_PACE: f64 = 0.3;

/// The new rows that one task has made for one table.
pub(super) struct Inserted {
    table: TableId,
    /// The row that made each, and the site at which it did.
    origins: Vec<(u32, u32)>,
    columns: Vec<Vec<u32>>,
}

impl Inserted {
    /// Puts the rows in order, and forgets all but the first of those that cannot fit.
    pub fn tidy(&mut self, flow: &Flow) {
        let most = flow.tables[self.table].capacity as usize + 1;
        if self.origins.len() <= most && self.origins.is_sorted_by_key(|(row, _)| *row) {
            return;
        }
        let mut order: Vec<usize> = (0..self.origins.len()).collect();
        order.sort_by_key(|&entry| self.origins[entry].0);
        order.truncate(most);
        self.origins = order.iter().map(|&entry| self.origins[entry]).collect();
        for column in &mut self.columns {
            *column = order.iter().map(|&entry| column[entry]).collect();
        }
    }
}

impl Machine {
    pub fn insert(&mut self, insert: &Insert, flow: &Flow) {
        let mut all = std::mem::take(&mut self.inserted);
        let position = all.iter().position(|inserted| inserted.table == insert.table).unwrap_or_else(|| {
            all.push(Inserted { table: insert.table, origins: vec![], columns: vec![vec![]; insert.values.len()] });
            all.len() - 1
        });
        let (inserted, rows) = (&mut all[position], self.lanes(insert.rows));
        let columns = inserted.columns.iter_mut().zip(insert.values.iter().map(|&values| self.lanes(values)));
        if let Some(active) = insert.active {
            let mut lanes = Vec::new();
            self.vectors.list_true(self.lanes(active), 0, &mut lanes);
            inserted.origins.extend(lanes.iter().map(|&lane| (rows[lane as usize], insert.site)));
            columns.for_each(|(column, values)| column.extend(lanes.iter().map(|&lane| values[lane as usize])));
        } else {
            inserted.origins.extend(rows.iter().map(|&row| (row, insert.site)));
            columns.for_each(|(column, values)| column.extend_from_slice(values));
        }
        if inserted.origins.len() / 2 > flow.tables[insert.table].capacity.max(1 << 12) as usize {
            inserted.tidy(flow);
        }
        self.inserted = all;
    }
}

impl Runner {
    /// Closes the table's ranks over the `erased` rows, which are in order.
    pub(super) fn erase(&mut self, table: TableId, erased: &[u32]) {
        let (table, memory) = (&self.flow.tables[table], &self.memory);
        let rows = self.main.get(Scalar(table.count.0)) as usize;
        let columns = if erased.is_empty() { &[] } else { &table.columns[..] };
        let words = rows * (columns.len() + usize::from(table.moved.is_some()));
        self.workers.map(split(rows, self.workers.tasks(rows, MOVE_PACE * words as f64)), |old| {
            let [before, until] =
                [old.start, old.end].map(|bound| erased.partition_point(|&row| (row as usize) < bound));
            let ends = || erased[before..until].iter().map(|&row| row as usize).chain([old.end]);
            // Each stretch of rows that stay, and where it goes.
            let stretches = || {
                let starts = [old.start].into_iter().chain(ends().map(|end| end + 1));
                starts.zip(ends()).zip(before..).map(|((start, end), gone)| (start..end, start - gone))
            };
            for &column in columns {
                let (from, to) = (memory.column(column), memory.spare(column));
                for (stretch, first) in stretches() {
                    // SAFETY: no two stretches go to the same rows, and the old buffer is only read.
                    unsafe { to.write(first..first + stretch.len()).copy_from_slice(from.read(stretch)) }
                }
            }
            if let Some(moved) = table.moved {
                // SAFETY: these rows are this task's.
                let moved = unsafe { memory.column(moved).write(old.clone()) };
                moved.fill(u32::MAX);
                for (stretch, first) in stretches() {
                    count_from(first as u32, &mut moved[stretch.start - old.start..stretch.end - old.start]);
                }
            }
        });
        columns.iter().for_each(|&column| self.memory.swap(column));
        self.main.set(Scalar(table.count.0), (rows - erased.len()) as u32);
    }

    pub(super) fn append(&mut self, inserted: &Inserted) -> Result<(), Stopped> {
        let table = &self.flow.tables[inserted.table];
        let rows = self.main.get(Scalar(table.count.0)) as usize;
        let added = inserted.origins.len().min(table.capacity as usize - rows);
        for (&column, values) in table.columns.iter().zip(&inserted.columns) {
            self.memory.words(column)[rows..rows + added].copy_from_slice(&values[..added]);
        }
        self.main.set(Scalar(table.count.0), (rows + added) as u32);
        match inserted.origins.get(added) {
            Some(&(row, site)) if !table.drop_when_full => self.main.record(MAIN_FAULT_REGISTER, site, row, &self.flow),
            _ => Ok(()),
        }
    }
}
